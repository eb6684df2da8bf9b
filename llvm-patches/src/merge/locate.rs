//! Finds where an edit belongs in a file that has drifted, when the old file is not at hand.
//!
//! A *site* has the edit's *core*: the lines that it removes, and one line of context on each side.
//! That is what a three-way merge needs unchanged, too. Most of the hunk's other lines must be near
//! by. Code repeats itself, so a site must be in the function that the hunk names, and no other
//! function that it may name can look like the hunk. In doubt there is no answer.

use std::cmp::Reverse;
use std::ops::Range;

use super::outline::{Definition, Outline};
use super::owner::{self, Evidence};
use crate::patch::{Edit, Hunk};
use crate::text::{self, is_telling};

/// How many lines a fork may have added among a hunk's lines, on each side.
const SLACK: usize = 8;

pub struct Search<'a> {
    /// Without line ends, as are `old_lines`.
    file: &'a [&'a [u8]],
    old_lines: Vec<&'a [u8]>,
    outline: &'a Outline,
    hunk: &'a Hunk,
    /// All hunks of the file, this one included.
    siblings: &'a [Hunk],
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
    pub fn new(
        file: &'a [&'a [u8]],
        outline: &'a Outline,
        hunk: &'a Hunk,
        siblings: &'a [Hunk],
        expected_start: usize,
    ) -> Self {
        let old_lines = hunk.old_lines.iter().map(|line| text::without_line_end(line)).collect();
        Self { file, old_lines, outline, hunk, siblings, expected_start }
    }

    /// The index of the line at which the edit certainly starts.
    pub fn site_of(&self, edit: &Edit) -> Option<usize> {
        let sites = self.sites(edit);
        let site = self.choose(edit, &sites)?;
        let has_rival = match self.path(edit, site).last() {
            Some(function) => self.has_rival_function(edit, site, function, &sites),
            None => self.has_rival_place(edit, site, &sites),
        };
        (!has_rival && !self.may_be_survivor(edit, site)).then_some(site)
    }

    /// The name of the function around a site, if the hunk does not name it in full.
    pub fn unconfirmed_function(&self, edit: &Edit, site: usize) -> Option<String> {
        let function = self.path(edit, site).pop()?;
        (self.evidence(edit, site) != Evidence::Named).then(|| function.name.clone())
    }

    /// Whether some place still awaits the edit, even one that is in doubt.
    pub fn is_pending(&self, edit: &Edit) -> bool {
        let added: Vec<_> = edit.added.iter().map(|line| text::without_line_end(line)).collect();
        // The neighbours of a function meet when it is deleted, but also when it is moved.
        let is_to_go = |path: &Vec<&Definition>| {
            let function = path[path.len() - 1];
            let lines = &self.file[function.header.clone()];
            let is_in = |text: &[&[u8]]| text.windows(lines.len()).any(|window| window == lines);
            is_in(&self.old_lines[edit.removed.clone()]) && !is_in(&added)
        };
        !self.sites(edit).is_empty()
            || owner::all_paths(&self.outline.definitions).iter().any(is_to_go)
    }

    /// The sites that nothing in the hunk speaks against.
    fn sites(&self, edit: &Edit) -> Vec<usize> {
        let start_of = |site: usize| site.saturating_sub(edit.removed.start);
        let mut sites: Vec<_> = (0..=self.file.len())
            .filter(|&site| self.has_core(edit, site))
            .filter(|&site| self.is_exact(edit, site) || self.resembles(start_of(site)))
            .filter(|&site| self.evidence(edit, site) != Evidence::Against)
            .collect();
        // Outside any definition the heading is one more line of context.
        let is_headed = |site| self.is_exact(edit, site) && self.is_under_heading(start_of(site));
        if sites.iter().any(|&site| is_headed(site)) {
            sites.retain(|&site| {
                self.is_under_heading(start_of(site)) || !self.path(edit, site).is_empty()
            });
        }
        // A core of braces and blank lines often recurs within the lines of an exact match.
        let exact: Vec<_> =
            sites.iter().copied().filter(|&site| self.is_exact(edit, site)).collect();
        let is_echo =
            |site| exact.iter().any(|&other| self.is_one_place(start_of(site), start_of(other)));
        sites.retain(|&site| exact.contains(&site) || !is_echo(site));
        sites
    }

    /// The site that stands out. Only within one function may the line number decide.
    fn choose(&self, edit: &Edit, sites: &[usize]) -> Option<usize> {
        // A patch may make one change in several look-alikes. With as many sites, each gets it.
        let changes = |hunk: &'a Hunk| {
            let change = |edit: &'a Edit| (&hunk.old_lines[edit.removed.clone()], &edit.added);
            (&hunk.heading, hunk.edits.iter().map(change).collect::<Vec<_>>())
        };
        let own = changes(self.hunk);
        let copies: Vec<_> = self.siblings.iter().filter(|other| changes(other) == own).collect();
        if copies.len() == sites.len() {
            return Some(sites[copies.iter().position(|copy| copy.start == self.hunk.start)?]);
        }
        let function = |site| self.path(edit, site).last().map(|function| function.lines.start);
        let distance = |site: usize| site.abs_diff(self.expected_start + edit.removed.start);
        let nearest = sites.iter().copied().min_by_key(|&site| distance(site))?;
        let is_one_function = function(nearest).is_some()
            && sites.iter().all(|&site| function(site) == function(nearest));
        let exact_count = sites.iter().filter(|&&site| self.is_exact(edit, site)).count();
        let stands_out =
            self.is_exact(edit, nearest) && (exact_count == 1 || distance(nearest) == 0);
        (sites.len() == 1 || is_one_function && stands_out).then_some(nearest)
    }

    /// Whether the site may be a look-alike that stood above the edit's own place, which is gone.
    /// The less the hunk says of its function, the less far up it may have moved.
    fn may_be_survivor(&self, edit: &Edit, site: usize) -> bool {
        let expected = self.expected_start + edit.removed.start;
        let is_headed = self.is_under_heading(site.saturating_sub(edit.removed.start));
        let end = match (self.path(edit, site).last(), self.evidence(edit, site)) {
            (_, Evidence::Named) => return false,
            (Some(function), Evidence::Partial) => {
                self.outline.end_of_scope(function.header.start).max(function.lines.end)
            }
            (Some(function), _) => function.lines.end,
            (None, _) if is_headed => self.outline.end_of_scope(site.saturating_sub(1)),
            (None, _) => site,
        };
        end < expected && site + self.old_lines.len() <= expected
    }

    /// Outside any definition, whether another place has drifted from the hunk or has the change.
    fn has_rival_place(&self, edit: &Edit, site: usize, sites: &[usize]) -> bool {
        let start_of = |site: usize| site.saturating_sub(edit.removed.start);
        let is_headed = self.is_under_heading(start_of(site));
        self.possible_starts().into_iter().any(|other| {
            (!is_headed || self.is_under_heading(other))
                && self.resembles(other)
                && sites.iter().all(|&site| !self.is_one_place(start_of(site), other))
        })
    }

    /// Whether the hunk may as well be for another function, which has drifted or has the change.
    fn has_rival_function(
        &self,
        edit: &Edit,
        site: usize,
        function: &Definition,
        sites: &[usize],
    ) -> bool {
        let is_context =
            |old: &usize| !self.hunk.edits.iter().any(|edit| edit.removed.contains(old));
        // The likeness of the context, and that of all the lines.
        let likeness = |definition: &Definition| {
            let common = text::align(&self.old_lines, &self.file[definition.lines.clone()]);
            let context: Vec<_> =
                common.iter().copied().filter(|(old, _)| is_context(old)).collect();
            [self.likeness(&context), self.likeness(&common)]
        };
        let (own, expected) = (likeness(function), self.expected_start + edit.removed.start);
        let is_rival = |path: &Vec<&Definition>| {
            let other = path[path.len() - 1];
            // The same part of the other function: its start, or its body.
            let site =
                if site <= function.header.start { other.lines.start } else { other.lines.end };
            let evidence = owner::evidence(self.file, path, self.hunk, edit, site);
            // A namesake where the hunk is expected needs no likeness: it may have been rewritten.
            let is_expected = evidence >= Evidence::Partial && other.lines.contains(&expected);
            let is_alike =
                || likeness(other).into_iter().zip(own).any(|(its, own)| its > 0 && 2 * its >= own);
            !other.lines.contains(&function.header.start)
                && !sites.iter().any(|site| other.lines.contains(site))
                && other.members.is_empty() == function.members.is_empty()
                && evidence != Evidence::Against
                && (is_expected || is_alike())
        };
        owner::all_paths(&self.outline.definitions).iter().any(is_rival)
    }

    /// The definitions around a site, outermost first.
    fn path(&self, edit: &Edit, site: usize) -> Vec<&'a Definition> {
        owner::path(&self.outline.definitions, edit, site)
    }

    fn evidence(&self, edit: &Edit, site: usize) -> Evidence {
        owner::evidence(self.file, &self.path(edit, site), self.hunk, edit, site)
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

    fn is_under_heading(&self, start: usize) -> bool {
        let found = self.file[..start].iter().rfind(|line| owner::may_be_heading(line));
        found.map_or(self.hunk.heading.is_empty(), |line| {
            owner::is_heading(line, &self.hunk.heading)
        })
    }
}
