//! Finds where an edit belongs in a file that has drifted, when the old file is not at hand.
//!
//! A *site* has the edit's *core*: the lines that it removes, and one line of context on each side.
//! That is what a three-way merge needs unchanged, too. Most of the hunk's other lines must be near
//! by. Code repeats itself, so the hunk's heading decides between sites, and vetoes a site when the
//! function that it names still looks like the hunk. In doubt there is no answer.

use std::cmp::Reverse;
use std::ops::Range;

use crate::patch::{Edit, Hunk};
use crate::text;

/// How many lines a fork may have added among a hunk's lines, on each side.
const SLACK: usize = 8;

pub struct Search<'a> {
    /// Without line ends, as are `old_lines`.
    file: &'a [&'a [u8]],
    old_lines: Vec<&'a [u8]>,
    heading: &'a [u8],
    /// Where the hunk would start if it had moved as far as the one before it.
    expected_start: usize,
}

/// The lines of the file that stand where some of the hunk's old lines were.
pub struct Region {
    pub in_file: Range<usize>,
    pub in_hunk: Range<usize>,
}

/// Pairs of a line of the hunk and the same line in the file.
type Alignment = Vec<(usize, usize)>;

impl<'a> Search<'a> {
    pub fn new(file: &'a [&'a [u8]], hunk: &'a Hunk, expected_start: usize) -> Self {
        let old_lines = hunk.old_lines.iter().map(|line| text::without_line_end(line)).collect();
        Self { file, old_lines, heading: &hunk.heading, expected_start }
    }

    /// The index of the line at which the edit certainly starts.
    pub fn site_of(&self, edit: &Edit) -> Option<usize> {
        let start_of = |site: usize| site.saturating_sub(edit.removed.start);
        let mut sites: Vec<_> = (0..=self.file.len())
            .filter(|&site| self.has_core(edit, site))
            .filter(|&site| self.is_exact(edit, site) || self.resembles(start_of(site)))
            .collect();
        if sites.iter().any(|&site| self.is_under_heading(start_of(site))) {
            sites.retain(|&site| self.is_under_heading(start_of(site)));
        } else {
            let is_rival = |&start: &usize| self.is_under_heading(start) && self.resembles(start);
            let rivals: Vec<_> = self.possible_starts().into_iter().filter(is_rival).collect();
            sites.retain(|&site| {
                rivals.iter().all(|&rival| self.is_one_place(rival, start_of(site)))
            });
        }
        // A core of braces and blank lines often recurs within the lines of an exact match.
        let exact: Vec<_> =
            sites.iter().copied().filter(|&site| self.is_exact(edit, site)).collect();
        let is_echo =
            |site| exact.iter().any(|&other| self.is_one_place(start_of(site), start_of(other)));
        sites.retain(|&site| exact.contains(&site) || !is_echo(site));
        if let [only] = sites[..] {
            return Some(only);
        }
        let distance = |site: usize| start_of(site).abs_diff(self.expected_start);
        let nearest = sites.iter().copied().min_by_key(|&site| distance(site))?;
        let stands_out = exact.len() == 1 || distance(nearest) == 0;
        (exact.contains(&nearest) && stands_out).then_some(nearest)
    }

    /// Whether the edit has a site whose context is unbroken up to a telling line on each side.
    /// Next to a blank line, lines that were rewritten would pass for lines that were deleted.
    pub fn has_firm_site(&self, edit: &Edit) -> bool {
        let Range { start, end } = edit.removed;
        let first = (0..start).rfind(|&old| is_telling(self.old_lines[old])).unwrap_or(0);
        let last = (end..self.old_lines.len()).find(|&old| is_telling(self.old_lines[old]));
        let wanted = &self.old_lines[first..last.map_or(self.old_lines.len(), |last| last + 1)];
        let line = self.site_of(edit).and_then(|site| site.checked_sub(start - first));
        line.is_some_and(|line| self.file[line..].starts_with(wanted))
    }

    /// The likeliest place for an edit that has no site. It is only ever shown as a conflict.
    /// `context` is the part of the hunk between the neighbouring edits.
    pub fn likeliest_region(&self, edit: &Edit, context: Range<usize>) -> Region {
        let best = self.possible_starts().into_iter().max_by_key(|&start| {
            let likeness = self.likeness(&self.align(start));
            let bonus = 2 * usize::from(self.is_under_heading(start));
            (likeness + bonus, Reverse(start.abs_diff(self.expected_start)))
        });
        let common = best.map(|start| self.align(start)).unwrap_or_default();
        let within =
            |range: Range<usize>| common.iter().filter(move |(old, _)| range.contains(old));
        let above = within(context.start..edit.removed.start).next_back();
        let above = above.map(|&(old, line)| (old + 1, line + 1));
        let below = within(edit.removed.end..context.end).next().copied();
        let length = edit.removed.len();
        let guess = (best.unwrap_or(self.expected_start) + edit.removed.start).min(self.file.len());
        let (first_old, first) = above.unwrap_or_else(|| {
            (edit.removed.start, below.map_or(guess, |(_, line)| line.saturating_sub(length)))
        });
        let (end_old, end) =
            below.unwrap_or((edit.removed.end, (first + length).min(self.file.len())));
        Region { in_file: first..end, in_hunk: first_old..end_old }
    }

    /// An edit with no context on one side is at that end of the file.
    fn has_core(&self, edit: &Edit, site: usize) -> bool {
        let Range { start, end } = edit.removed;
        let site_end = site + edit.removed.len();
        let above = |lines: &[&'a [u8]], index: usize| index.checked_sub(1).map(|i| lines[i]);
        above(self.file, site) == above(&self.old_lines, start)
            && self.file.get(site..site_end) == Some(&self.old_lines[start..end])
            && self.file.get(site_end) == self.old_lines.get(end)
    }

    fn is_exact(&self, edit: &Edit, site: usize) -> bool {
        let start = site.checked_sub(edit.removed.start);
        start.is_some_and(|start| self.file[start..].starts_with(&self.old_lines))
    }

    fn resembles(&self, start: usize) -> bool {
        let telling_count = self.old_lines.iter().filter(|line| is_telling(line)).count();
        let likeness = self.likeness(&self.align(start));
        likeness >= 2 && 2 * likeness > telling_count
    }

    /// Lines added inside a hunk give one place several starts.
    fn is_one_place(&self, start: usize, other_start: usize) -> bool {
        let (common, other) = (self.align(start), self.align(other_start));
        2 * common.iter().filter(|pair| other.contains(pair)).count() > common.len()
    }

    fn likeness(&self, common: &Alignment) -> usize {
        common.iter().filter(|&&(old, _)| is_telling(self.old_lines[old])).count()
    }

    fn align(&self, start: usize) -> Alignment {
        let end = (start + self.old_lines.len() + SLACK).min(self.file.len());
        let first = start.saturating_sub(SLACK);
        let common = text::align(&self.old_lines, &self.file[first..end]);
        common.into_iter().map(|(old, line)| (old, first + line)).collect()
    }

    /// Every start that would put one of the hunk's telling lines in its place.
    fn possible_starts(&self) -> Vec<usize> {
        let mut starts = Vec::new();
        for (old, wanted) in self.old_lines.iter().enumerate().filter(|(_, line)| is_telling(line))
        {
            let matches = (0..self.file.len()).filter(|&line| self.file[line] == *wanted);
            starts.extend(matches.map(|line| line.saturating_sub(old)));
        }
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    /// Git's heading is the start of the last line above that begins like an identifier.
    fn is_under_heading(&self, start: usize) -> bool {
        let begins_name = |byte: &u8| byte.is_ascii_alphabetic() || b"_$".contains(byte);
        let found = self.file[..start].iter().rfind(|line| line.first().is_some_and(begins_name));
        !self.heading.is_empty() && found.is_some_and(|line| line.starts_with(self.heading))
    }
}

/// Blank lines and lone braces are everywhere, and say nothing about a place.
fn is_telling(line: &[u8]) -> bool {
    line.iter().any(u8::is_ascii_alphanumeric)
}
