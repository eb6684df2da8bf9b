//! Says what is applied, and how that compares with the kit. It writes nothing.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::rebase::Waiting;
use crate::applied::{Applied, is_same};
use crate::entry::{Entry, Origin};
use crate::file::Snapshot;
use crate::kit::{Kit, Payload};
use crate::tree::{Found, Store, Tree, TreeInfo};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NotApplied,
    UpToDate,
    /// `apply` would change something.
    Outdated,
    /// There is no series to compare with.
    Applied,
    /// Our sources are there, from some other kit, with no commits and no record.
    Unknown,
    Rebasing,
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PatchState {
    Applied,
    Amended,
    /// A later commit or edit has taken it out again.
    Undone,
    /// The kit does not have it in this form.
    Outdated,
    Missing,
    Conflict,
}

#[derive(Debug, Serialize)]
pub struct PatchStatus {
    pub name: String,
    pub state: PatchState,
    pub commit: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub state: State,
    pub llvm: TreeInfo,
    pub applied: Option<Origin>,
    pub available: Option<Origin>,
    /// The sources, then the series.
    pub patches: Vec<PatchStatus>,
    /// Files that we changed and that were edited since: in git, without a commit.
    pub edited: Vec<String>,
    pub notes: Vec<String>,
}

pub fn status(tree: &Tree, kit: &Kit) -> Result<Status> {
    let mut status = Status {
        state: State::Interrupted,
        llvm: tree.info.clone(),
        applied: None,
        available: None,
        patches: Vec::new(),
        edited: Vec::new(),
        notes: Vec::new(),
    };
    if tree.is_interrupted() {
        return Ok(status);
    }
    let applied;
    (status.state, applied) = match tree.find(kit)? {
        Found::Nothing => (State::NotApplied, None),
        Found::Unknown => (State::Unknown, None),
        Found::Recorded(applied) => (State::Applied, Some(applied)),
        Found::Recognised(applied) => {
            status.notes.push("it has no commits or record, and was recognised by content".into());
            (State::Applied, Some(applied))
        }
    };
    status.applied = applied.as_ref().map(|applied| applied.origin.clone());

    let current = tree.store.snapshot()?;
    let applied_series = status.applied.as_ref().map(|origin| origin.series.as_str());
    let payload = match kit.series_for(tree.info.major, applied_series) {
        Ok(series) => Some(kit.payload(&series, &*current)?),
        Err(error) => {
            status.notes.push(format!("{error:#}"));
            None
        }
    };
    status.available = payload.as_ref().map(|payload| payload.origin.clone());
    if let Some(applied) = &applied {
        status.patches = patch_states(applied, payload.as_ref(), &*current)?;
        status.edited = edited_files(tree, applied)?;
        if let Some(payload) = &payload {
            let is_current = applied.compare(&payload.patches, &*current)?.is_complete(payload)
                && applied.sources.digest() == payload.sources_digest;
            status.state = if is_current { State::UpToDate } else { State::Outdated };
        }
    }
    if let Store::Git(checkout) = &tree.store
        && let Some(waiting) = Waiting::load(checkout)?
    {
        status.state = State::Rebasing;
        status.patches.retain(|patch| patch.state != PatchState::Missing);
        for (index, patch) in waiting.patches.into_iter().enumerate() {
            let state = if index == 0 { PatchState::Conflict } else { PatchState::Missing };
            status.patches.push(PatchStatus { name: patch.name, state, commit: None });
        }
    }
    Ok(status)
}

fn patch_states(
    applied: &Applied,
    payload: Option<&Payload>,
    tree: &dyn Snapshot,
) -> Result<Vec<PatchStatus>> {
    let undone = applied.undone_patches(tree)?;
    let describe = |entry: &Entry, name: &str, is_current: bool| {
        let state = match () {
            () if undone.contains(&entry.digest()) => PatchState::Undone,
            () if !entry.is_as_made() => PatchState::Amended,
            () if is_current => PatchState::Applied,
            () => PatchState::Outdated,
        };
        PatchStatus { name: name.into(), state, commit: entry.commit.map(|id| id.to_string()) }
    };
    let has_sources = payload.is_none_or(|kit| kit.sources_digest == applied.sources.digest());
    let mut states = vec![describe(&applied.sources, "sources", has_sources)];
    let mut missing: Vec<_> = payload.iter().flat_map(|payload| &payload.patches).collect();
    for entry in &applied.patches {
        let twin = missing.iter().position(|patch| is_same(entry, patch));
        states.push(describe(entry, entry.name(), twin.is_some() || payload.is_none()));
        twin.map(|index| missing.remove(index));
    }
    missing.retain(|patch| applied.patches.iter().all(|entry| entry.name() != patch.name));
    states.extend(missing.into_iter().map(|patch| PatchStatus {
        name: patch.name.clone(),
        state: PatchState::Missing,
        commit: None,
    }));
    Ok(states)
}

fn edited_files(tree: &Tree, applied: &Applied) -> Result<Vec<String>> {
    let changes = applied.entries().flat_map(|entry| &entry.changes);
    let as_left: BTreeMap<_, _> = changes.map(|(path, change)| (path, &change.after)).collect();
    match &tree.store {
        Store::Git(checkout) => checkout.edited(as_left.into_keys()),
        Store::Tarball(tarball) => {
            let mut edited = Vec::new();
            for (path, file) in as_left {
                if tarball.read(path)? != *file {
                    edited.push(path.clone());
                }
            }
            Ok(edited)
        }
    }
}
