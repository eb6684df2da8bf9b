//! What a run did, or in a dry run would do.

use serde::Serialize;

use super::{Proposal, RunOptions};
use crate::entry::{Origin, Role};
use crate::kit::{KitId, Payload};
use crate::refusal::Conflict;
use crate::tree::{Tree, TreeInfo};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Applied,
    Updated,
    UpToDate,
    Reverted,
    NotApplied,
    /// A rebase has left conflicts to resolve.
    Stopped,
    Aborted,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub outcome: Outcome,
    pub dry_run: bool,
    pub llvm: TreeInfo,
    pub kit: Option<KitId>,
    pub series: Option<String>,
    /// Our earlier commits were taken off the branch.
    pub dropped_commits: bool,
    pub changes: Vec<ReportedChange>,
    /// Every file that was written or deleted.
    pub files: Vec<String>,
    pub conflicts: Vec<Conflict>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ReportedChange {
    pub subject: String,
    pub commit: Option<String>,
}

impl Outcome {
    pub(super) fn of_installing(was_applied: bool, proposal: &Proposal) -> Self {
        match proposal {
            Proposal { stop: Some(_), .. } => Self::Stopped,
            Proposal { entries, .. } if entries.is_empty() => Self::UpToDate,
            _ if was_applied => Self::Updated,
            _ => Self::Applied,
        }
    }
}

impl Report {
    pub(super) fn new(
        tree: &Tree,
        outcome: Outcome,
        origin: Option<&Origin>,
        proposal: &Proposal,
        options: RunOptions,
    ) -> Self {
        let changes = proposal.entries.iter().map(|entry| ReportedChange {
            subject: entry.mail.subject.clone(),
            commit: entry.commit.map(|id| id.to_string()),
        });
        let patches =
            proposal.entries.iter().filter(|entry| matches!(entry.role, Role::Patch { .. }));
        let idle = patches.filter(|entry| entry.changes.is_empty());
        Self {
            outcome,
            dry_run: options.dry_run,
            llvm: tree.info.clone(),
            kit: origin.map(|origin| origin.kit.clone()),
            series: origin.map(|origin| origin.series.clone()),
            dropped_commits: proposal.onto.is_some(),
            changes: changes.collect(),
            files: proposal.changes.keys().cloned().collect(),
            conflicts: Vec::new(),
            notes: idle
                .map(|entry| format!("{} has nothing to change here", entry.name()))
                .chain(proposal.notes.iter().cloned())
                .collect(),
        }
    }

    pub(super) fn noting(mut self, payload: &Payload) -> Self {
        let note =
            |project| format!("the tree has no {project}/, so the changes to it are left out");
        self.notes.extend(payload.absent_projects.iter().map(note));
        self
    }
}
