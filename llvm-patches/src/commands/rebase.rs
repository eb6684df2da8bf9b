//! Applies a series as far as it merges, and leaves the first conflict to the user and to git.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use git2::Oid;
use serde::{Deserialize, Serialize};

use super::{Outcome, Proposal, Report, RunOptions, begin, propose};
use crate::draft::{Draft, changes_to};
use crate::entry::{Entry, Origin};
use crate::file::{Change, Changes, File, Snapshot};
use crate::git::{Checkout, Landing};
use crate::kit::Kit;
use crate::patch::Patch;
use crate::plan::Planner;
use crate::refusal::Refusal;
use crate::text;
use crate::transaction::{Write, load_json, to_json};
use crate::tree::Tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Resume {
    Continue,
    Skip,
    Abort,
}

/// A rebase that waits for the user. It has its own copy of the patches, and needs no kit.
#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    original_head: String,
    stopped_at: String,
    origin: Origin,
    /// The patch in conflict, and those after it.
    pub patches: Vec<Patch>,
    /// The paths that the patch in conflict has changed so far.
    touched: BTreeSet<String>,
}

impl Waiting {
    fn path(checkout: &Checkout) -> PathBuf {
        checkout.state_folder().join("rebase.json")
    }

    pub fn load(checkout: &Checkout) -> Result<Option<Self>> {
        load_json(&Self::path(checkout))
    }
}

pub(super) fn ensure_none_in_progress(checkout: &Checkout) -> Result<()> {
    ensure!(
        !Waiting::path(checkout).exists(),
        "a rebase of the series is in progress\n\
         Run 'myanalysis patch rebase' with --continue, --skip or --abort."
    );
    Ok(())
}

pub fn rebase(tree: &Tree, kit: &Kit, options: RunOptions) -> Result<Report> {
    let checkout = tree.checkout()?;
    let _lock = begin(tree, options)?;
    let head = checkout.head()?;
    let applied = tree.applied(kit)?;
    let payload = kit.payload(&kit.series_nearest(tree.info.major)?, &checkout.at(head)?)?;
    let proposal = propose(tree, applied.as_ref(), &payload, options)?;
    if proposal.stop.is_some() {
        // Whatever is staged would end up in the commit of the resolved patch.
        let (staged, unmerged) = checkout.staged()?;
        Refusal::unless_none_uncommitted(staged.into_keys().chain(unmerged).collect())?;
    }
    let outcome = Outcome::of_installing(applied.is_some(), &proposal);
    let report = if outcome == Outcome::UpToDate {
        Report::new(tree, outcome, Some(&payload.origin), &proposal, options)
    } else {
        advance(tree, outcome, proposal, Landing::default(), &head.to_string(), &payload.origin)?
    };
    Ok(report.noting(&payload))
}

pub fn resume(tree: &Tree, how: Resume) -> Result<Report> {
    let checkout = tree.checkout()?;
    let _lock = tree.lock()?;
    checkout.ensure_idle()?;
    let waiting = Waiting::load(checkout)?.context("no rebase of the series is in progress")?;
    let head = checkout.head()?;
    let has_moved = head.to_string() != waiting.stopped_at;
    if how == Resume::Abort {
        return abort(tree, &waiting, has_moved);
    }
    ensure!(
        !has_moved,
        "HEAD has moved since the rebase stopped\n\
         If you committed the resolution, run 'git reset --soft {}' and try again.",
        waiting.stopped_at
    );
    let (patch, later) = waiting.patches.split_first().context("the rebase has no patch left")?;
    let current = checkout.at(head)?;
    let mut planner = Planner::new(&current, &current);
    let mut landing = Landing::default();
    let mut in_index = Draft::new(&current);
    if how == Resume::Continue {
        let resolution = resolution(checkout, &waiting)?;
        in_index.carry(&resolution)?;
        planner.draft.carry(&resolution)?;
        planner.entries.push(Entry::new(
            patch.role(),
            &waiting.origin,
            patch.mail.clone(),
            resolution,
        ));
    } else {
        landing.discarded = waiting.touched.clone();
    }
    let stop = planner.apply(later, &waiting.origin)?;
    let mut changes = changes_to(&in_index, planner.draft.files.clone())?;
    restore(&mut changes, &landing.discarded, &current)?;
    let notes = planner.draft.notes();
    let proposal = Proposal { onto: None, entries: planner.entries, changes, stop, notes };
    let outcome = if proposal.stop.is_some() { Outcome::Stopped } else { Outcome::Applied };
    advance(tree, outcome, proposal, landing, &waiting.original_head, &waiting.origin)
}

/// What the user has staged for the patch in conflict.
fn resolution(checkout: &Checkout, waiting: &Waiting) -> Result<Changes> {
    let (staged, mut unresolved) = checkout.staged()?;
    for (path, change) in &staged {
        let has_markers = |side: &Option<File>| {
            let mut lines = side.iter().flat_map(|file| text::lines(&file.bytes));
            lines.any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
        };
        if has_markers(&change.after) && !has_markers(&change.before) {
            unresolved.push(path.clone());
        }
    }
    if !unresolved.is_empty() {
        bail!(
            "these files still have conflicts: {}\nResolve them, 'git add' them, and try again.",
            unresolved.join(", ")
        );
    }
    ensure!(
        !staged.is_empty(),
        "nothing is staged for {}\nUse 'git add', or leave the patch out with --skip.",
        waiting.patches[0].name
    );
    Ok(staged)
}

/// Adds a change for each path that has none, so that it is written as `tree` has it.
fn restore(changes: &mut Changes, paths: &BTreeSet<String>, tree: &dyn Snapshot) -> Result<()> {
    for path in paths {
        let file = tree.read(path)?;
        changes.entry(path.clone()).or_insert(Change { before: file.clone(), after: file });
    }
    Ok(())
}

/// Commits what merged, and leaves the conflict if there is one.
fn advance(
    tree: &Tree,
    outcome: Outcome,
    mut proposal: Proposal,
    mut landing: Landing,
    original_head: &str,
    origin: &Origin,
) -> Result<Report> {
    let checkout = tree.checkout()?;
    let head = checkout.head()?;
    let target = checkout.commit(proposal.onto.unwrap_or(head), &mut proposal.entries)?;
    let mut report = Report::new(tree, outcome, Some(origin), &proposal, RunOptions::default());
    let mut waiting = None;
    if let Some(stop) = proposal.stop {
        report.conflicts = stop.attempt.conflicts(&stop.patches[0].name, &checkout.at(target)?)?;
        landing.unmerged = stop.attempt.unmerged;
        waiting = Some(to_json(&Waiting {
            original_head: original_head.to_owned(),
            stopped_at: target.to_string(),
            origin: origin.clone(),
            patches: stop.patches,
            touched: stop.attempt.changes.keys().chain(landing.unmerged.keys()).cloned().collect(),
        })?);
    }
    landing.changes = proposal.changes;
    landing.state.push(Write { path: Waiting::path(checkout), file: waiting });
    checkout.land(landing, head, target, "rebase")?;
    Ok(report)
}

fn abort(tree: &Tree, waiting: &Waiting, has_moved: bool) -> Result<Report> {
    let checkout = tree.checkout()?;
    let head = checkout.head()?;
    let (mut target, mut landing) = (head, Landing::default());
    if !has_moved {
        target = Oid::from_str_ext(&waiting.original_head, head.object_format())?;
        landing.changes = checkout.changes_between(head, target)?;
        landing.discarded = waiting.touched.clone();
        restore(&mut landing.changes, &landing.discarded, &checkout.at(head)?)?;
    }
    let proposal = Proposal { changes: landing.changes.clone(), ..Proposal::default() };
    landing.state.push(Write { path: Waiting::path(checkout), file: None });
    checkout.land(landing, head, target, "rebase --abort")?;
    let mut report = Report::new(tree, Outcome::Aborted, None, &proposal, RunOptions::default());
    if has_moved {
        let original = &waiting.original_head;
        report.notes.push(format!("HEAD had moved, so it stays; the rebase began at {original}"));
    }
    Ok(report)
}
