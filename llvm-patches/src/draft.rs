//! A tree with changes that exist only in memory.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::file::{Change, Changes, File, Snapshot, blob_id};
use crate::merge::{self, Merged, Unmerged};
use crate::patch::FileDiff;
use crate::refusal::Conflict;
use crate::text;

pub struct Draft<'a> {
    base: &'a dyn Snapshot,
    pub files: BTreeMap<String, Option<File>>,
    /// What earlier patches make of upstream's files: the merge bases of later patches.
    upstream_results: Vec<Vec<u8>>,
    /// For each file, the functions that hunks were put into and do not name in full.
    unconfirmed: BTreeMap<String, BTreeSet<String>>,
}

/// What came of one change. The draft holds the files that merged, and not the others.
#[derive(Default)]
pub struct Attempt {
    pub changes: Changes,
    pub unmerged: BTreeMap<String, Unmerged>,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a dyn Snapshot) -> Self {
        Self {
            base,
            files: BTreeMap::new(),
            upstream_results: Vec::new(),
            unconfirmed: BTreeMap::new(),
        }
    }

    pub fn carry(&mut self, changes: &Changes) -> Result<Attempt> {
        let mut attempt = Attempt::default();
        for (path, change) in changes {
            let merged = merge::carry(change, self.read(path)?.as_ref())?;
            self.record(path, merged, &mut attempt)?;
        }
        Ok(attempt)
    }

    pub fn undo(&mut self, changes: &Changes) -> Result<Attempt> {
        self.carry(
            &changes.iter().map(|(path, change)| (path.clone(), change.reversed())).collect(),
        )
    }

    pub fn apply(&mut self, diffs: &[FileDiff]) -> Result<Attempt> {
        let mut attempt = Attempt::default();
        for diff in diffs {
            let mut path = diff.path();
            if let Some(old_path) = diff.old_path.as_deref().filter(|&old_path| old_path != path) {
                let moved = Change { before: None, after: self.read(old_path)? };
                if moved.after.is_some() {
                    let arrival = merge::carry(&moved, self.read(path)?.as_ref())?;
                    if matches!(arrival, Merged::Conflict(_)) {
                        self.record(path, arrival, &mut attempt)?;
                        continue;
                    }
                    self.record(old_path, Merged::Clean(None), &mut attempt)?;
                    self.record(path, arrival, &mut attempt)?;
                } else if self.read(path)?.is_none() {
                    path = old_path;
                }
            }
            let merged = self.merge_diff(diff, self.read(path)?)?;
            self.record(path, merged, &mut attempt)?;
        }
        Ok(attempt)
    }

    fn merge_diff(&mut self, diff: &FileDiff, current: Option<File>) -> Result<Merged> {
        let executable = current.as_ref().is_some_and(|file| file.executable);
        let set_mode =
            |bytes| File { bytes, executable: diff.set_executable.unwrap_or(executable) };
        let upstream = self.upstream_file(diff, current.as_ref());
        let exact = upstream.and_then(|old| Some((merge::apply_exactly(&diff.hunks, &old)?, old)));
        let (new, old) = match (exact, &current) {
            (Some(exact), _) => exact,
            (None, Some(current)) => {
                let (ours, mut unconfirmed) = (set_mode(current.bytes.clone()), Vec::new());
                let merged = merge::apply_to_drifted(&diff.hunks, &ours, &mut unconfirmed);
                if !unconfirmed.is_empty() {
                    self.unconfirmed.entry(diff.path().into()).or_default().extend(unconfirmed);
                }
                return Ok(merged);
            }
            // With no file at all, the hunks are all that can be shown.
            (None, None) => {
                let old = diff.hunks.iter().flat_map(|hunk| hunk.old_lines.concat());
                let new = diff.hunks.iter().flat_map(|hunk| hunk.reversed(0).old_lines.concat());
                (new.collect(), old.collect())
            }
        };
        self.upstream_results.push(new.clone());
        let change = Change {
            before: diff.old_path.is_some().then_some(File { bytes: old, executable }),
            after: diff.new_path.is_some().then(|| set_mode(new)),
        };
        merge::carry(&change, current.as_ref())
    }

    /// The content that the diff was made against, if it can be had.
    fn upstream_file(&self, diff: &FileDiff, current: Option<&File>) -> Option<Vec<u8>> {
        if diff.old_path.is_none() || diff.new_path.is_none() {
            return Some(diff.hunks.iter().flat_map(|hunk| hunk.old_lines.concat()).collect());
        }
        let id = diff.old_id.as_deref()?;
        let forms =
            current.into_iter().flat_map(|file| [file.bytes.clone(), text::to_lf(&file.bytes)]);
        let mut at_hand = forms.chain(self.upstream_results.iter().rev().cloned());
        let found = at_hand.find(|bytes| blob_id(bytes).starts_with(id));
        found.or_else(|| self.base.blob(id)).or_else(|| merge::original_of(diff, &current?.bytes))
    }

    fn record(&mut self, path: &str, merged: Merged, attempt: &mut Attempt) -> Result<()> {
        match merged {
            Merged::Conflict(unmerged) => {
                attempt.unmerged.insert(path.to_owned(), unmerged);
            }
            Merged::Clean(after) => {
                let earlier = attempt.changes.remove(path);
                let before = earlier.map_or_else(|| self.read(path), |change| Ok(change.before))?;
                self.files.insert(path.to_owned(), after.clone());
                if before != after {
                    attempt.changes.insert(path.to_owned(), Change { before, after });
                }
            }
        }
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |(path, functions): (&String, &BTreeSet<String>)| {
            let functions = Vec::from_iter(functions.iter().map(String::as_str)).join(", ");
            format!("{path}: hunks that do not name their function in full went into {functions}")
        };
        self.unconfirmed.iter().map(note).collect()
    }

    /// What the draft changes in its base.
    pub fn changes(&self) -> Result<Changes> {
        changes_to(self.base, self.files.clone())
    }
}

impl Snapshot for Draft<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        self.files.get(path).map_or_else(|| self.base.read(path), |file| Ok(file.clone()))
    }

    fn has(&self, path: &str) -> bool {
        self.files.get(path).map_or_else(|| self.base.has(path), Option::is_some)
    }
}

impl Attempt {
    /// Lines are counted in the files of `shown`, which are those that the user can open.
    pub fn conflicts(&self, name: &str, shown: &dyn Snapshot) -> Result<Vec<Conflict>> {
        let describe = |(path, unmerged): (&String, &Unmerged)| {
            let lines = shown.read(path)?.map(|file| unmerged.lines_in(&file)).unwrap_or_default();
            Ok(Conflict { patch: name.into(), file: path.clone(), lines, reason: unmerged.reason })
        };
        self.unmerged.iter().map(describe).collect()
    }
}

pub fn changes_to(
    from: &dyn Snapshot,
    files: impl IntoIterator<Item = (String, Option<File>)>,
) -> Result<Changes> {
    let mut changes = Changes::new();
    for (path, after) in files {
        let before = from.read(&path)?;
        if before != after {
            changes.insert(path, Change { before, after });
        }
    }
    Ok(changes)
}
