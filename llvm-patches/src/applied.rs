//! What a tree holds of myAnalysis: the net effect of our changes so far.

use anyhow::Result;

use crate::draft::Draft;
use crate::entry::{Entry, Origin, Role};
use crate::file::{Change, Changes, Snapshot, digest, same_text};
use crate::kit::{MARKER, Payload};
use crate::merge::{self, Merged};
use crate::patch::{self, Patch};
use crate::plan;

#[derive(Clone)]
pub struct Applied {
    /// Creates the kit's files as they are after all updates, without the vendor's edits.
    pub sources: Entry,
    pub patches: Vec<Entry>,
    /// Of the latest change.
    pub origin: Origin,
}

impl Applied {
    /// The state after some more entries, oldest first.
    pub fn after(
        mut state: Option<Self>,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<Option<Self>> {
        for entry in entries {
            if entry.changes.get(MARKER).is_some_and(|change| change.before.is_none()) {
                let origin = entry.origin.clone();
                state = Some(Self { sources: entry, patches: Vec::new(), origin });
            } else if entry.role == Role::Removal {
                state = None;
            } else if let Some(applied) = &mut state {
                applied.push(entry)?;
            }
        }
        Ok(state)
    }

    fn push(&mut self, entry: Entry) -> Result<()> {
        self.origin = entry.origin.clone();
        match &entry.role {
            Role::Sources { .. } => self.update_sources(entry)?,
            Role::Withdrawal { digests } => {
                self.patches.retain(|patch| !digests.iter().any(|digest| digest == patch.digest()));
            }
            // A merge of a branch with its own rebased copy has each patch twice.
            _ => match self.patches.iter_mut().find(|patch| patch.digest() == entry.digest()) {
                Some(twin) => *twin = entry,
                None => self.patches.push(entry),
            },
        }
        Ok(())
    }

    fn update_sources(&mut self, update: Entry) -> Result<()> {
        let mut files = std::mem::take(&mut self.sources.changes);
        for (path, change) in &update.changes {
            let old = files.remove(path).and_then(|change| change.after);
            let after = match merge::carry(change, old.as_ref())? {
                Merged::Clean(file) => file,
                Merged::Conflict(_) => change.after.clone(),
            };
            if after.is_some() {
                files.insert(path.clone(), Change { before: None, after });
            }
        }
        let amended = self.sources.amended || update.amended;
        let foreign = &self.sources.foreign | &update.foreign;
        self.sources = Entry { changes: files, amended, foreign, ..update };
        Ok(())
    }

    /// Leaves out the files that were amended into our commits, and says what undoing the rest does.
    pub fn disown_amendments(&mut self) -> Vec<String> {
        let mut notes = Vec::new();
        for entry in std::iter::once(&mut self.sources).chain(&mut self.patches) {
            let name = entry.name().to_owned();
            for path in &entry.foreign {
                entry.changes.remove(path);
                notes.push(format!("kept your change to {path}, which was amended into '{name}'"));
            }
            if entry.amended {
                notes.push(format!(
                    "'{name}' was amended in our own files, and that is undone with it; \
                     the history still has the commit"
                ));
            }
        }
        notes
    }

    /// Recognises a kit by the tree's content alone. That serves where the commits are out of
    /// sight: in a shallow clone, after a squash, or in an archive of a patched fork.
    pub fn recognise(payload: &Payload, tree: &dyn Snapshot) -> Result<Option<Self>> {
        let mut draft = Draft::new(tree);
        let mut patches = Vec::new();
        for patch in payload.patches.iter().rev() {
            let mut reversed = Vec::new();
            for diff in &patch.files {
                // A merge would be in doubt wherever the lines that we replaced occur elsewhere too.
                let file = draft.read(diff.path())?.filter(|_| diff.old_path == diff.new_path);
                let fitted = file.and_then(|file| merge::fitted_reversal(diff, &file.bytes));
                reversed.push(fitted.unwrap_or_else(|| diff.reversed()));
            }
            let undone = draft.apply(&reversed)?;
            if !undone.unmerged.is_empty() {
                return Ok(None);
            }
            if !undone.changes.is_empty() || reversed.is_empty() {
                let changes =
                    undone.changes.into_iter().map(|(path, undo)| (path, undo.reversed()));
                let mail = patch.mail.clone();
                patches
                    .insert(0, Entry::new(patch.role(), &payload.origin, mail, changes.collect()));
            }
        }
        let mut files = Changes::new();
        for (path, file) in &payload.sources {
            let after = draft.read(path)?;
            if !same_text(after.as_ref(), Some(file)) {
                return Ok(None);
            }
            files.insert(path.clone(), Change { before: None, after });
        }
        let sources = plan::first_sources_entry(payload, files);
        Ok(Some(Self { sources, patches, origin: payload.origin.clone() }))
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        std::iter::once(&self.sources).chain(&self.patches)
    }

    /// The digests of the patches that someone has taken out again, as with `git revert`.
    pub fn undone_patches(&self, tree: &dyn Snapshot) -> Result<Vec<&str>> {
        let mut draft = Draft::new(tree);
        let mut undone = Vec::new();
        for patch in self.patches.iter().rev().filter(|patch| !patch.changes.is_empty()) {
            let attempt = draft.undo(&patch.changes)?;
            if attempt.changes.is_empty() && attempt.unmerged.is_empty() {
                undone.push(patch.digest());
            }
        }
        Ok(undone)
    }

    /// Splits our patches into those that are the start of `series` and those that must go.
    pub fn compare(&self, series: &[Patch], tree: &dyn Snapshot) -> Result<Comparison<'_>> {
        let undone = self.undone_patches(tree)?;
        let mut comparison = Comparison::default();
        for entry in &self.patches {
            let next = series.get(comparison.kept.len()).filter(|_| comparison.stale.is_empty());
            if next.is_some_and(|patch| is_same(entry, patch)) && !undone.contains(&entry.digest())
            {
                comparison.kept.push(entry);
            } else if !entry.changes.is_empty()
                || series.iter().any(|patch| patch.digest == entry.digest())
            {
                comparison.stale.push(entry);
            }
        }
        Ok(comparison)
    }
}

#[derive(Default)]
pub struct Comparison<'a> {
    pub kept: Vec<&'a Entry>,
    pub stale: Vec<&'a Entry>,
}

impl Comparison<'_> {
    pub fn is_complete(&self, payload: &Payload) -> bool {
        self.stale.is_empty() && self.kept.len() == payload.patches.len()
    }
}

/// Whether the commit was made from the patch, or the patch was exported from the commit.
pub fn is_same(entry: &Entry, patch: &Patch) -> bool {
    let exported = || patch::render(&entry.mail, &entry.changes);
    entry.digest() == patch.digest || exported().is_ok_and(|bytes| digest(&bytes) == patch.digest)
}
