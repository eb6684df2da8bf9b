//! Finds the definitions of a file: functions, classes, CMake commands and the like.
//!
//! It goes by indentation, which C++, LLVM IR, TableGen, CMake and Python have in common, and which
//! no macro or `#if` unbalances. A definition is a line of code with the deeper lines after it, the
//! line that closes it, and the comment just above it.

use std::ops::Range;

pub struct Outline {
    pub definitions: Vec<Definition>,
    /// For each line, the namespaces and the innermost `#if` around it.
    pub scopes: Vec<String>,
}

pub struct Definition {
    pub lines: Range<usize>,
    /// The lines of the signature.
    pub header: Range<usize>,
    pub indent: usize,
    pub is_in_namespace: bool,
    /// With its namespaces. Overloads share it.
    pub name: String,
    /// With its scope, and without white space.
    pub signature: String,
    /// The methods of a class. A function has none.
    pub members: Vec<Definition>,
}

impl Outline {
    /// The lines have no line ends.
    pub fn of(lines: &[&[u8]]) -> Self {
        let mut parser = Parser { lines, conditions: conditions(lines), scopes: Vec::new() };
        parser.scopes.clone_from(&parser.conditions);
        let definitions = parser.definitions(0..lines.len());
        Self { definitions, scopes: parser.scopes }
    }

    /// Where the namespace or `#if` around a line ends for the last time, or else the file.
    pub fn end_of_scope(&self, line: usize) -> usize {
        let last = self.scopes.iter().rposition(|scope| Some(scope) == self.scopes.get(line));
        last.map_or(self.scopes.len(), |last| last + 1)
    }
}

struct Parser<'a> {
    lines: &'a [&'a [u8]],
    conditions: Vec<String>,
    scopes: Vec<String>,
}

impl Parser<'_> {
    fn definitions(&mut self, range: Range<usize>) -> Vec<Definition> {
        let (mut definitions, mut namespaces) = (Vec::<Definition>::new(), Vec::new());
        let mut first = range.start;
        while first < range.end {
            let line = self.lines[first];
            let prefix = namespaces.concat();
            self.scopes[first] = format!("{prefix}{}", self.conditions[first]);
            let mut end = first + 1;
            if let Some(namespace) = opened_namespace(line) {
                namespaces.push(namespace);
            } else if line.trim_ascii().starts_with(b"}") {
                namespaces.pop();
            } else if is_statement(line) {
                end = self.end_of(first, range.end);
            }
            if end > first + 1 {
                let free = definitions.last().map_or(range.start, |last| last.lines.end);
                let code = (free..first).rfind(|&above| !is_comment(self.lines[above]));
                let start = code.map_or(free, |code| code + 1);
                definitions.push(self.definition(start..end, first, &prefix));
            }
            first = end;
        }
        definitions
    }

    fn definition(&mut self, lines: Range<usize>, first: usize, prefix: &str) -> Definition {
        let mut depth = 0;
        let last = (first..lines.end - 1).find(|&line| {
            let count = |wanted| self.lines[line].iter().filter(|&&byte| byte == wanted).count();
            depth += count(b'(') as isize - count(b')') as isize;
            depth <= 0
        });
        let first_argument = first + usize::from(self.lines[first].ends_with(b"("));
        let header = first..last.unwrap_or(first_argument) + 1;
        let text = self.lines[first..last.map_or(lines.end, |last| last + 1)].join(&b' ');
        let name = name_in(&text);
        // The parentheses of a list, such as a CMake command's, hold its content and no parameters.
        let signature = if last.is_some() { squeezed(&text) } else { name.clone() };
        let has_members = has_members(&text);
        Definition {
            members: if has_members { self.definitions(header.end..lines.end) } else { Vec::new() },
            indent: indent(self.lines[first]),
            is_in_namespace: !prefix.is_empty(),
            name: format!("{prefix}{name}"),
            signature: format!("{}{signature}", self.scopes[first]),
            lines,
            header,
        }
    }

    fn end_of(&self, first: usize, limit: usize) -> usize {
        let (own_indent, mut end) = (indent(self.lines[first]), first + 1);
        for index in (first + 1..limit).filter(|&index| is_code(self.lines[index])) {
            let (line, code) = (self.lines[index], self.lines[index].trim_ascii());
            let is_level = indent(line) == own_indent;
            let goes_on = code == b"{" || code.starts_with(b"else") || code.starts_with(b") ");
            if indent(line) > own_indent || is_level && goes_on {
                end = index + 1;
            } else {
                // After a single line, a brace closes the namespace around it.
                let is_open = end > first + 1 || self.lines[first].trim_ascii().ends_with(b"{");
                let is_closed = self.lines[end - 1].trim_ascii().ends_with(b");")
                    && !self.lines[first..end].iter().any(|line| line.contains(&b'{'));
                let closes = is_level && is_open && !is_closed && is_closer(code);
                return if closes { index + 1 } else { end };
            }
        }
        end
    }
}

fn conditions(lines: &[&[u8]]) -> Vec<String> {
    let mut open = Vec::new();
    let innermost = |line: &&[u8]| {
        let code = line.trim_ascii();
        if code.starts_with(b"#if") {
            open.push(squeezed(code));
        } else if code.starts_with(b"#endif") {
            open.pop();
        } else if let Some(last) = open.last_mut().filter(|_| code.starts_with(b"#el")) {
            last.push_str(&squeezed(code));
        }
        open.last().cloned().unwrap_or_default()
    };
    lines.iter().map(innermost).collect()
}

/// What the line adds to the names after it. Namespaces are no definitions: LLVM does not indent
/// them, and opens each many times.
fn opened_namespace(line: &[u8]) -> Option<String> {
    let code = line.trim_ascii();
    let rest = code.strip_prefix(b"inline ").unwrap_or(code).strip_prefix(b"namespace ");
    let rest =
        rest.or_else(|| code.ends_with(b"\" {").then_some(code)?.strip_prefix(b"extern \"C\""));
    let rest = squeezed(rest.filter(|rest| !rest.iter().any(|byte| b";}".contains(byte)))?);
    let name = rest.split('{').next().unwrap_or_default();
    Some(if name.is_empty() { String::new() } else { format!("{name}::") })
}

fn has_members(header: &[u8]) -> bool {
    let header = String::from_utf8_lossy(header);
    let is_class = |word| matches!(word, "class" | "struct" | "union");
    let mut words = header.split([' ', '\t', '(']).filter(|word| !word.is_empty());
    match words.next() {
        Some("if" | "foreach" | "let" | "multiclass" | "class") => true,
        first => !header.contains('(') && first.into_iter().chain(words).any(is_class),
    }
}

/// The part of a signature that stays when parameters, attributes or base classes change.
pub fn name_in(signature: &[u8]) -> String {
    let text = String::from_utf8_lossy(signature);
    let Some((before, arguments)) = text.split_once('(') else {
        return squeezed(text.split(" : ").next().unwrap_or_default().as_bytes());
    };
    let words: Vec<_> =
        before.split([' ', '\t', '*', '&']).filter(|word| !word.is_empty()).collect();
    // A constructor has no return type either, and a function may have it on the line before.
    let is_command = |word: &str| {
        let is_one_case = word == word.to_lowercase() || word == word.to_uppercase();
        is_one_case
            && !word.contains("::")
            && (word == word.to_uppercase() || !arguments.contains('&'))
    };
    match words[..] {
        // A macro or a command is named by its arguments: `TEST(Suite, Case) {`, `set(NAME`.
        [word] if is_command(word) && text.trim_end().ends_with('{') => squeezed(signature),
        [word] if is_command(word) => {
            let mut arguments = arguments.split([' ', '\t', ',', ')']);
            format!("{word}({}", arguments.find(|word| !word.is_empty()).unwrap_or_default())
        }
        _ => format!("{}()", words.last().unwrap_or(&"")),
    }
}

/// Whether two functions may have this name. Those of LLVM IR may not.
pub fn may_be_overloaded(name: &str) -> bool {
    name.ends_with("()") && !name.starts_with('@')
}

/// Without white space, and without the brace that opens a body and what follows it.
pub fn squeezed(text: &[u8]) -> String {
    let text: String = String::from_utf8_lossy(text).split_whitespace().collect();
    let end = text.rfind("{//").or_else(|| text.strip_suffix('{').map(str::len));
    text[..end.unwrap_or(text.len())].to_owned()
}

pub fn indent(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

/// Whether a definition could start with the line.
pub fn is_statement(line: &[u8]) -> bool {
    is_code(line) && !is_closer(line.trim_ascii()) && line.trim_ascii() != b"{"
}

fn is_closer(code: &[u8]) -> bool {
    let words = ["endif", "endfunction", "endmacro", "endforeach", "endwhile"];
    code.first().is_some_and(|byte| b"})]".contains(byte))
        || words.iter().any(|word| code.starts_with(word.as_bytes()))
}

/// The indentation of comments, directives and labels says nothing.
fn is_code(line: &[u8]) -> bool {
    let word = line.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let is_label = word.ends_with(b":") && !word.ends_with(b"::");
    !(word.is_empty() || is_label || word.starts_with(b"#") || is_comment(line))
}

fn is_comment(line: &[u8]) -> bool {
    let code = line.trim_ascii();
    ["//", "/*", "* ", "*/", ";", "# "].iter().any(|mark| code.starts_with(mark.as_bytes()))
        || code == b"*"
}
