//! Finds our commits. Only history that has our sources is walked, never upstream's.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use git2::{Commit, Oid};

use super::Checkout;
use crate::applied::Applied;
use crate::entry::{Entry, Role, Trailers, fingerprint};
use crate::file::{Changes, Snapshot};
use crate::kit::MARKER;
use crate::patch::Mail;

/// Looking into a commit's tree costs far more than stepping over the commit.
const STEPS_BETWEEN_LOOKS: usize = 64;

/// How far behind ours another machine's clock may be.
const CLOCK_SKEW_SECONDS: i64 = 24 * 60 * 60;

impl Checkout {
    pub fn applied(&self) -> Result<Option<Applied>> {
        let mut entries = Vec::new();
        for commit in self.commits_since_sources()? {
            // A removal that the walk got past has itself been reverted.
            entries.extend(self.entry_of(&commit)?.filter(|entry| entry.role != Role::Removal));
        }
        Applied::after(None, entries)
    }

    fn entry_of(&self, commit: &Commit) -> Result<Option<Entry>> {
        let Some(trailers) = trailers_of(commit) else { return Ok(None) };
        let changes = self.changes_of(commit)?;
        let foreign = trailers.foreign_files(&changes);
        let ours = changes.iter().filter(|(path, _)| !foreign.contains(*path));
        Ok(Some(Entry {
            amended: fingerprint(ours) != trailers.fingerprint,
            foreign,
            commit: Some(commit.id()),
            ..Entry::new(trailers.role, &trailers.origin, Mail::of_commit(commit)?, changes)
        }))
    }

    fn has_sources(&self, commit: Oid) -> Result<bool> {
        Ok(self.at(commit)?.has(MARKER))
    }

    /// Parents come before children, and the sides of a merge are in the order of time.
    fn commits_since_sources(&self) -> Result<Vec<Commit<'_>>> {
        enum Step<'repo> {
            Enter { id: Oid, unchecked_steps: usize },
            Leave(Commit<'repo>),
        }
        let mut stack = vec![Step::Enter { id: self.head()?, unchecked_steps: 0 }];
        let (mut seen, mut times, mut commits) = (HashSet::new(), HashMap::new(), Vec::new());
        while let Some(step) = stack.pop() {
            match step {
                Step::Enter { id, unchecked_steps } => {
                    if !seen.insert(id) || (unchecked_steps == 0 && !self.has_sources(id)?) {
                        continue;
                    }
                    let commit = self.repo.find_commit(id)?;
                    let is_plain = commit.parent_count() == 1 && trailers_of(&commit).is_none();
                    let unchecked_steps =
                        if is_plain { (unchecked_steps + 1) % STEPS_BETWEEN_LOOKS } else { 0 };
                    let parents: Vec<_> = commit.parent_ids().rev().collect();
                    stack.push(Step::Leave(commit));
                    stack.extend(parents.into_iter().map(|id| Step::Enter { id, unchecked_steps }));
                }
                Step::Leave(commit) => {
                    let of_parents = commit.parent_ids().filter_map(|id| times.get(&id).copied());
                    let time = of_parents.fold(commit.time().seconds(), i64::max);
                    times.insert(commit.id(), time);
                    commits.push(commit);
                }
            }
        }
        commits.sort_by_key(|commit| times[&commit.id()]);
        Ok(commits)
    }

    /// The commit beneath ours, if they may be dropped: they are on top, as we made them, and
    /// no tag or remote branch has them.
    pub fn base_if_droppable(&self) -> Result<Option<Oid>> {
        let mut commit = self.repo.find_commit(self.head()?)?;
        let mut ours = HashSet::new();
        while self.entry_of(&commit)?.is_some_and(|entry| entry.is_as_made()) {
            let parent = commit.parent(0)?;
            // Our record of a change covers only the LLVM tree.
            if self.changes_outside_llvm(&parent, &commit)? {
                break;
            }
            ours.insert(commit.id());
            if !self.has_sources(parent.id())? {
                let is_published = self.is_published(&ours, &commit)?;
                return Ok((!is_published).then(|| parent.id()));
            }
            commit = parent;
        }
        Ok(None)
    }

    fn changes_outside_llvm(&self, parent: &Commit, commit: &Commit) -> Result<bool> {
        let mut paths = Vec::new();
        self.differing_paths([Some(parent.tree_id()), Some(commit.tree_id())], "", &mut paths)?;
        Ok(paths.iter().any(|path| !path.starts_with(&self.prefix)))
    }

    fn is_published(&self, ours: &HashSet<Oid>, oldest: &Commit) -> Result<bool> {
        let mut stack = Vec::new();
        for glob in ["refs/remotes/*", "refs/tags/*"] {
            for reference in self.repo.references_glob(glob)? {
                stack.extend(reference?.peel_to_commit().ok());
            }
        }
        let earliest = oldest.time().seconds() - CLOCK_SKEW_SECONDS;
        let mut seen: HashSet<_> = oldest.parent_ids().collect();
        while let Some(commit) = stack.pop() {
            if ours.contains(&commit.id()) {
                return Ok(true);
            }
            if seen.insert(commit.id())
                && (commit.time().seconds() >= earliest || self.has_sources(commit.id())?)
            {
                stack.extend(commit.parents());
            }
        }
        Ok(false)
    }

    /// Every commit from our first on that is not a merge, oldest first, and whether it is ours.
    pub fn commits_after_sources(&self) -> Result<Vec<(Oid, bool)>> {
        let commits = self.commits_since_sources()?.into_iter();
        let commits = commits.skip_while(|commit| trailers_of(commit).is_none());
        let commits = commits.filter(|commit| commit.parent_count() == 1);
        Ok(commits.map(|commit| (commit.id(), trailers_of(&commit).is_some())).collect())
    }

    pub fn read_commit(&self, id: Oid) -> Result<(Mail, Changes)> {
        let commit = self.repo.find_commit(id)?;
        Ok((Mail::of_commit(&commit)?, self.changes_of(&commit)?))
    }

    /// The commits that git's `COMMIT` or `FROM..TO` names.
    pub fn resolve(&self, revision: &str) -> Result<Vec<Oid>> {
        let resolve = || -> Result<_> {
            if !revision.contains("..") {
                return Ok(vec![self.repo.revparse_single(revision)?.peel_to_commit()?.id()]);
            }
            let mut walk = self.repo.revwalk()?;
            walk.push_range(revision)?;
            Ok(walk.collect::<Result<_, _>>()?)
        };
        resolve().with_context(|| format!("'{revision}' is not a commit or a range of commits"))
    }
}

/// At the edge of a shallow clone a commit has no parent, and its change cannot be known.
fn trailers_of(commit: &Commit) -> Option<Trailers> {
    let message = String::from_utf8_lossy(commit.message_bytes());
    Trailers::parse(&message).filter(|_| commit.parent_count() == 1)
}
