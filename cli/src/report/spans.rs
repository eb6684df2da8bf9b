//! Widens the one column that debug information has into something to underline.

use std::ops::Range;

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A keyword or a name, or else one character.
pub fn word(line: &str, at: usize) -> Range<usize> {
    let rest = &line[at..];
    let length = rest.len() - rest.trim_start_matches(is_in_word).len();
    at..at + length.max(rest.chars().next().map_or(0, char::len_utf8))
}

/// The declaration of `name`. Debug information has only its line.
pub fn declared(line: &str, name: &str) -> Range<usize> {
    let is_whole =
        |&at: &usize| !line[..at].ends_with(is_in_word) && word(line, at).len() == name.len();
    let mut uses = line.match_indices(name).map(|found| found.0).filter(is_whole);
    uses.next().map_or(0..line.len(), |at| at..at + name.len())
}

/// An access such as `p->cells[i]`, or a test or a sum. A load points at its start or its last
/// member, a store at the operator after it, and a computed value at its operator.
pub fn access(line: &str, at: usize) -> Range<usize> {
    let (before, rest) = (line[..at].trim_end(), &line[at..]);
    let after =
        rest.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^', '<', '>', '=', '!']);
    let operator = &rest[..rest.len() - after.len()];
    let left = start_of_operand(before)..before.len();
    let is_test = matches!(operator, "==" | "!=" | "<=" | ">=");
    let is_store = operator.contains('=') && !is_test || matches!(operator, "++" | "--");
    let span = if before.ends_with('.') || before.ends_with("->") {
        left.start..end_of_operand(line, at)
    } else if matches!(&line[word(line, at)], "for" | "while" | "if" | "switch") {
        word(line, at)
    } else if operator.is_empty() || left.is_empty() {
        at..end_of_operand(line, at)
    } else if is_store {
        left
    } else if operator == "*" && !rest.starts_with("* ") {
        // After a cast or an `if`, this follows a pointer.
        at..end_of_operand(line, at)
    } else {
        left.start..end_of_operand(line, line.len() - after.trim_start().len())
    };
    if span.is_empty() { word(line, at) } else { span }
}

/// For a place that has no column.
pub fn whole(line: &str, _: usize) -> Range<usize> {
    line.trim_end().len() - line.trim().len()..line.trim_end().len()
}

fn end_of_operand(line: &str, start: usize) -> usize {
    let body = line[start..].trim_start_matches(['*', '+', '-', '!']);
    let mut depth = 0;
    let length = body.char_indices().find_map(|(at, c)| {
        let is_arrow = body[at..].starts_with("->") || (c == '>' && body[..at].ends_with('-'));
        match c {
            '[' | '(' => depth += 1,
            ']' | ')' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_in_word(c) || c == '.' || is_arrow => {}
            _ => return Some(at),
        }
        None
    });
    line.len() - body.len() + length.unwrap_or(body.len())
}

/// Where the operand starts that `text` ends with.
fn start_of_operand(text: &str) -> usize {
    let mut depth = 0;
    let start = text.char_indices().rev().find_map(|(at, c)| {
        let (before, after) = text.split_at(at + c.len_utf8());
        let is_arrow = before.ends_with("->") || text[at..].starts_with("->");
        // As in "*p++ = 0".
        let is_step = matches!(c, '+' | '-') && after.len() < 2;
        match c {
            // A bracket before a name closes a cast or an `if`.
            ')' if depth == 0 && after.starts_with(is_in_word) => return Some(before.len()),
            ']' | ')' => depth += 1,
            '[' | '(' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_in_word(c) || c == '.' || is_arrow || is_step => {}
            _ => return Some(before.len()),
        }
        None
    });
    text[..start.unwrap_or(0)].trim_end_matches('*').len()
}
