//! The commands. This file has `apply` and `revert`, whose parts `rebase` shares.

pub mod export;
pub mod rebase;
mod report;
pub mod status;

use anyhow::{Result, bail};
use git2::Oid;

pub use report::{Outcome, Report};

use crate::applied::Applied;
use crate::draft::changes_to;
use crate::entry::Entry;
use crate::file::{Changes, Snapshot};
use crate::git::Landing;
use crate::kit::{Kit, Payload};
use crate::plan::{Planner, Stop};
use crate::refusal::Refusal;
use crate::tree::{Store, Tree};

#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    /// Fail or succeed as the real run would, and write nothing.
    pub dry_run: bool,
    /// Only add commits, even where ours could be dropped.
    pub keep_history: bool,
}

/// A finished plan.
#[derive(Default)]
struct Proposal {
    /// The commit beneath ours, if they are to be dropped.
    onto: Option<Oid>,
    entries: Vec<Entry>,
    /// The net change to the tree.
    changes: Changes,
    stop: Option<Stop>,
    notes: Vec<String>,
}

pub fn apply(tree: &Tree, kit: &Kit, options: RunOptions) -> Result<Report> {
    let _lock = begin(tree, options)?;
    let current = tree.store.snapshot()?;
    let applied = tree.applied(kit)?;
    let applied_series = applied.as_ref().map(|applied| applied.origin.series.as_str());
    let payload = kit.payload(&kit.series_for(tree.info.major, applied_series)?, &*current)?;
    let mut proposal = propose(tree, applied.as_ref(), &payload, options)?;
    if let Some(Stop { attempt, patches }) = &proposal.stop {
        let conflicts = attempt.conflicts(&patches[0].name, &*current)?;
        let advice = if tree.info.git {
            "'myanalysis patch rebase' stops at each conflict and lets you resolve it."
        } else {
            "To resolve it, put the tree under git and run 'myanalysis patch rebase'."
        };
        bail!(Refusal::Conflict { conflicts, advice });
    }
    let outcome = Outcome::of_installing(applied.is_some(), &proposal);
    if outcome != Outcome::UpToDate {
        land(tree, applied, &mut proposal, options, "apply")?;
    }
    Ok(Report::new(tree, outcome, Some(&payload.origin), &proposal, options).noting(&payload))
}

pub fn revert(tree: &Tree, kit: &Kit, options: RunOptions) -> Result<Report> {
    let _lock = begin(tree, options)?;
    let Some(mut applied) = tree.applied(kit)? else {
        return Ok(Report::new(tree, Outcome::NotApplied, None, &Proposal::default(), options));
    };
    let notes = applied.disown_amendments();
    let mut proposal = plan(tree, options, |planner, is_fresh| {
        if !is_fresh {
            planner.remove(&applied)?;
        }
        Ok(None)
    })?;
    let origin = applied.origin.clone();
    land(tree, Some(applied), &mut proposal, options, "revert")?;
    Ok(Report { notes, ..Report::new(tree, Outcome::Reverted, Some(&origin), &proposal, options) })
}

fn begin(tree: &Tree, options: RunOptions) -> Result<Option<std::fs::File>> {
    let lock = if options.dry_run { None } else { Some(tree.lock()?) };
    tree.ensure_not_interrupted()?;
    if let Store::Git(checkout) = &tree.store {
        rebase::ensure_none_in_progress(checkout)?;
        checkout.ensure_idle()?;
    }
    Ok(lock)
}

/// Plans the way from `applied` to `payload`.
fn propose(
    tree: &Tree,
    applied: Option<&Applied>,
    payload: &Payload,
    options: RunOptions,
) -> Result<Proposal> {
    let Some(applied) = applied else {
        let options = RunOptions { keep_history: true, ..options };
        return plan(tree, options, |planner, _| planner.install(payload, &[]));
    };
    let comparison = applied.compare(&payload.patches, &*tree.store.snapshot()?)?;
    if comparison.is_complete(payload) && applied.sources.digest() == payload.sources_digest {
        return Ok(Proposal::default());
    }
    plan(tree, options, |planner, is_fresh| match is_fresh {
        true => planner.install(payload, &comparison.kept),
        false => planner.update(applied, &comparison, payload),
    })
}

/// Lets `build` plan from beneath our commits if they can be dropped, and says whether it does.
fn plan(
    tree: &Tree,
    options: RunOptions,
    build: impl FnOnce(&mut Planner, bool) -> Result<Option<Stop>>,
) -> Result<Proposal> {
    let current = tree.store.snapshot()?;
    let (mut onto, mut beneath, mut files) = (None, None, std::collections::BTreeMap::new());
    if let Store::Git(checkout) = &tree.store
        && !options.keep_history
        && let Some(base) = checkout.base_if_droppable()?
    {
        let undoing = checkout.changes_between(checkout.head()?, base)?;
        files.extend(undoing.into_iter().map(|(path, change)| (path, change.after)));
        (onto, beneath) = (Some(base), Some(checkout.at(base)?));
    }
    let base = beneath.as_ref().map_or(&*current, |base| base as &dyn Snapshot);
    let mut planner = Planner::new(base, &*current);
    let stop = build(&mut planner, onto.is_some())?;
    let notes = planner.draft.notes();
    files.extend(planner.draft.files);
    Ok(Proposal {
        onto,
        entries: planner.entries,
        changes: changes_to(&*current, files)?,
        stop,
        notes,
    })
}

fn land(
    tree: &Tree,
    applied: Option<Applied>,
    proposal: &mut Proposal,
    options: RunOptions,
    action: &str,
) -> Result<()> {
    match &tree.store {
        Store::Git(checkout) => {
            if !proposal.entries.is_empty() {
                checkout.committer()?;
            }
            let landing = Landing { changes: proposal.changes.clone(), ..Landing::default() };
            if options.dry_run {
                return checkout.check(&landing);
            }
            let head = checkout.head()?;
            let target = checkout.commit(proposal.onto.unwrap_or(head), &mut proposal.entries)?;
            checkout.land(landing, head, target, action)
        }
        Store::Tarball(_) if options.dry_run => Ok(()),
        Store::Tarball(tarball) => {
            let applied = Applied::after(applied, proposal.entries.iter().cloned())?;
            tarball.land(&proposal.changes, applied.as_ref())
        }
    }
}
