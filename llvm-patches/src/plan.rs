//! Works out, in memory, the changes that bring a tree to a kit or back to what it was.

use anyhow::{Result, bail};

use crate::applied::{Applied, Comparison};
use crate::draft::{Attempt, Draft};
use crate::entry::{Entry, Origin, Role};
use crate::file::{Change, Changes, Snapshot};
use crate::kit::Payload;
use crate::patch::{Mail, Patch};
use crate::refusal::Refusal;

const RESTORE_ADVICE: &str = "Undo the edits to those places, and try again.";

pub struct Planner<'a> {
    pub draft: Draft<'a>,
    /// The tree as the user sees it, which the draft's base is not when commits are replaced.
    shown: &'a dyn Snapshot,
    pub entries: Vec<Entry>,
}

/// The first patch that does not merge, and those after it.
pub struct Stop {
    pub attempt: Attempt,
    pub patches: Vec<Patch>,
}

impl<'a> Planner<'a> {
    pub fn new(base: &'a dyn Snapshot, shown: &'a dyn Snapshot) -> Self {
        Self { draft: Draft::new(base), shown, entries: Vec::new() }
    }

    /// Starts from a base with nothing applied. `kept` are earlier commits of the first patches,
    /// which are used again since they may hold resolved conflicts.
    pub fn install(&mut self, payload: &Payload, kept: &[&Entry]) -> Result<Option<Stop>> {
        let files = source_changes(&Changes::new(), payload);
        self.carry(first_sources_entry(payload, files))?;
        for (entry, patch) in kept.iter().zip(&payload.patches) {
            let changes = entry.changes.clone();
            self.carry(Entry::new(patch.role(), &payload.origin, entry.mail.clone(), changes))?;
        }
        self.apply(&payload.patches[kept.len()..], &payload.origin)
    }

    /// Adds to what is applied, leaving its commits alone.
    pub fn update(
        &mut self,
        applied: &Applied,
        Comparison { kept, stale }: &Comparison,
        payload: &Payload,
    ) -> Result<Option<Stop>> {
        let has_new_sources = applied.sources.digest() != payload.sources_digest;
        let mut replaced = stale.iter().copied().chain(has_new_sources.then_some(&applied.sources));
        if let Some(amended) = replaced.find(|entry| !entry.is_as_made()) {
            bail!(
                "the commit of '{}' was amended, and the update would undo that\n\
                 Run 'myanalysis patch revert' first, which keeps that commit in the history.",
                amended.name()
            );
        }
        if !stale.is_empty() {
            let digests = stale.iter().map(|entry| entry.digest().to_owned()).collect();
            let names: Vec<_> = stale.iter().map(|entry| entry.name()).collect();
            let body =
                format!("The series no longer has these in this form:\n\n{}", names.join("\n"));
            let mail = Mail::own("Withdraw the outdated patches of myAnalysis", &body);
            let changes = self.undo(stale.iter().copied())?;
            self.entries.push(Entry::new(
                Role::Withdrawal { digests },
                &payload.origin,
                mail,
                changes,
            ));
        }
        if has_new_sources {
            let mail = Mail::own("Update the sources of myAnalysis", SOURCES_BODY);
            let changes = source_changes(&applied.sources.changes, payload);
            self.carry(Entry { mail, ..first_sources_entry(payload, changes) })?;
        }
        self.apply(&payload.patches[kept.len()..], &payload.origin)
    }

    pub fn remove(&mut self, applied: &Applied) -> Result<()> {
        let mail =
            Mail::own("Remove myAnalysis", "This undoes its patches, and deletes its sources.");
        let changes = self.undo(applied.entries())?;
        self.entries.push(Entry::new(Role::Removal, &applied.origin, mail, changes));
        Ok(())
    }

    pub fn apply(&mut self, patches: &[Patch], origin: &Origin) -> Result<Option<Stop>> {
        for (index, patch) in patches.iter().enumerate() {
            let attempt = self.draft.apply(&patch.files)?;
            if !attempt.unmerged.is_empty() {
                return Ok(Some(Stop { attempt, patches: patches[index..].to_vec() }));
            }
            self.entries.push(Entry::new(
                patch.role(),
                origin,
                patch.mail.clone(),
                attempt.changes,
            ));
        }
        Ok(None)
    }

    fn carry(&mut self, entry: Entry) -> Result<()> {
        let attempt = self.draft.carry(&entry.changes)?;
        let changes = self.require_merged(attempt, entry.name())?;
        self.entries.push(Entry { changes, ..entry });
        Ok(())
    }

    /// Undoing comes first in a plan, so all that the draft changes is the result.
    fn undo<'e>(&mut self, entries: impl DoubleEndedIterator<Item = &'e Entry>) -> Result<Changes> {
        for entry in entries.rev() {
            let attempt = self.draft.undo(&entry.changes)?;
            self.require_merged(attempt, &format!("undoing {}", entry.name()))?;
        }
        self.draft.changes()
    }

    fn require_merged(&self, attempt: Attempt, name: &str) -> Result<Changes> {
        if !attempt.unmerged.is_empty() {
            let conflicts = attempt.conflicts(name, self.shown)?;
            bail!(Refusal::Conflict { conflicts, advice: RESTORE_ADVICE });
        }
        Ok(attempt.changes)
    }
}

const SOURCES_BODY: &str = "'myanalysis patch' copies these files from its kit.";

pub fn first_sources_entry(payload: &Payload, changes: Changes) -> Entry {
    let role = Role::Sources { digest: payload.sources_digest.clone() };
    let mail = Mail::own("Add the sources of myAnalysis", SOURCES_BODY);
    Entry::new(role, &payload.origin, mail, changes)
}

/// From the files that `old` created to those of the kit.
fn source_changes(old: &Changes, payload: &Payload) -> Changes {
    let change = |path: &String| {
        let before = old.get(path).and_then(|change| change.after.clone());
        let after = payload.sources.get(path).cloned();
        (before != after).then(|| (path.clone(), Change { before, after }))
    };
    old.keys().chain(payload.sources.keys()).filter_map(change).collect()
}
