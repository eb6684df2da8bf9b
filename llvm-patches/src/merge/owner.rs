//! Says whether a definition is the one that an edit was made in, from the hunk alone.
//!
//! A hunk names its function in one of two ways. If the signature is among its lines, that counts,
//! and the heading is of the function before. Otherwise the heading counts. Git takes for it the
//! last line above that begins like an identifier, so it may be a label or a class, and say little.

use super::outline::{self, Definition};
use crate::patch::{Edit, Hunk};
use crate::text;

/// Git cuts a heading to this many bytes, and then drops white space and half a character.
const HEADING_LIMIT: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The hunk names another definition.
    Against,
    /// The hunk does not say, as for a method under the heading `private:`.
    Open,
    /// It gives the name, but not the namespace or not all the parameters.
    Partial,
    Named,
}

/// The definitions around a site, outermost first.
pub fn path<'a>(mut level: &'a [Definition], edit: &Edit, site: usize) -> Vec<&'a Definition> {
    let mut path = Vec::new();
    while let Some(definition) = level.iter().find(|definition| holds(definition, edit, site)) {
        path.push(definition);
        level = &definition.members;
    }
    path
}

/// The path to every definition.
pub fn all_paths(level: &[Definition]) -> Vec<Vec<&Definition>> {
    let mut paths = Vec::new();
    for definition in level {
        paths.push(vec![definition]);
        let inner = all_paths(&definition.members).into_iter();
        paths.extend(inner.map(|path| [vec![definition], path].concat()));
    }
    paths
}

fn holds(definition: &Definition, edit: &Edit, site: usize) -> bool {
    let lines = &definition.lines;
    if !edit.removed.is_empty() {
        return lines.contains(&site);
    }
    // In Python no line closes a function, so it can grow at its end.
    let is_deeper =
        |line: &Vec<u8>| outline::is_statement(line) && outline::indent(line) > definition.indent;
    lines.start < site
        && (site < lines.end || site == lines.end && edit.added.first().is_some_and(is_deeper))
}

/// The weakest evidence for any of the definitions around the site.
pub fn evidence(
    file: &[&[u8]],
    path: &[&Definition],
    hunk: &Hunk,
    edit: &Edit,
    site: usize,
) -> Evidence {
    let old: Vec<_> = hunk.old_lines.iter().map(|line| text::without_line_end(line)).collect();
    let for_one = |(depth, definition): (usize, &&Definition)| {
        let header = &file[definition.header.clone()];
        let opens = |&index: &usize| {
            outline::is_statement(old[index]) && outline::indent(old[index]) <= definition.indent
        };
        let is_ahead = site <= definition.header.start;
        let shown = match is_ahead {
            true => (edit.removed.start..old.len()).find(opens),
            false => (0..edit.removed.start).rfind(opens),
        };
        match shown {
            Some(first) if shows_header(header, &old[first..]) => Evidence::Named,
            Some(_) => Evidence::Against,
            None if is_ahead => Evidence::Open,
            None if ends_otherwise(file, definition, &old[..edit.removed.start], site) => {
                Evidence::Against
            }
            None if names(header, &hunk.heading) => {
                let is_whole = outline::squeezed(&header.concat())
                    == outline::squeezed(&hunk.heading)
                    || is_sole_namesake(header, &hunk.heading);
                if is_whole && !definition.is_in_namespace {
                    Evidence::Named
                } else {
                    Evidence::Partial
                }
            }
            None if depth > 0 || hunk.heading.is_empty() => Evidence::Open,
            None => {
                // A label, an indenting namespace, or a name that git has cut short.
                let above = &file[..=definition.header.start];
                let first = above.iter().rposition(|line| may_be_heading(line)).unwrap_or(0);
                let fits = file[first..site].iter().any(|line| is_heading(line, &hunk.heading));
                if fits { Evidence::Open } else { Evidence::Against }
            }
        }
    };
    path.iter().enumerate().map(for_one).min().unwrap_or(Evidence::Open)
}

/// Whether `shown` starts with the header, as far as it goes.
fn shows_header(header: &[&[u8]], shown: &[&[u8]]) -> bool {
    let mut pairs = header.iter().zip(shown);
    pairs.all(|(own, shown)| outline::squeezed(own) == outline::squeezed(shown))
        || is_sole_namesake(header, shown[0])
}

/// Whether the hunk starts within a signature that ends unlike this one: that of an overload.
fn ends_otherwise(file: &[&[u8]], definition: &Definition, above: &[&[u8]], site: usize) -> bool {
    let Some(count) = (definition.header.end + above.len()).checked_sub(site) else { return false };
    let opens_body = |line: &&[u8]| line.ends_with(b"{");
    definition.header.len() > 1
        && site < definition.lines.end
        && above.get(..count).is_some_and(|shown| {
            shown.last().is_some_and(opens_body) && !file[..definition.header.end].ends_with(shown)
        })
}

fn names(header: &[&[u8]], heading: &[u8]) -> bool {
    let has_name = header[0].len() <= HEADING_LIMIT || heading.contains(&b'(');
    // `MACRO(` has its name on the next line.
    let is_bare = heading.ends_with(b"(") && !heading.iter().any(|byte| b" :".contains(byte));
    !is_bare
        && (is_heading(header[0].trim_ascii_start(), heading) && has_name
            || outline::squeezed(&header.concat()) == outline::squeezed(heading)
            || is_sole_namesake(header, heading))
}

/// Where there is no overloading, the name is enough.
fn is_sole_namesake(header: &[&[u8]], line: &[u8]) -> bool {
    let name = outline::name_in(line);
    !outline::may_be_overloaded(&name)
        && !name.ends_with('(')
        && name == outline::name_in(&header.join(&b' '))
}

pub fn may_be_heading(line: &[u8]) -> bool {
    line.first().is_some_and(|byte| byte.is_ascii_alphabetic() || b"_$".contains(byte))
}

/// Whether git would give the line this heading.
pub fn is_heading(line: &[u8], heading: &[u8]) -> bool {
    // A label of LLVM IR has its predecessors in a comment, and they change.
    let label =
        |line| <[u8]>::split(line, |&byte| byte == b' ').next().filter(|word| word.ends_with(b":"));
    let Some(rest) = line.strip_prefix(heading) else {
        return label(line).is_some() && label(line) == label(heading);
    };
    let cut = &rest[..rest.len().min(HEADING_LIMIT.saturating_sub(heading.len()))];
    !heading.is_empty()
        && (cut.trim_ascii().is_empty() || line.len() > HEADING_LIMIT && cut.len() < 4)
}
