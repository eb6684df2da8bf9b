//! Puts myAnalysis into an llvm-project tree, keeps it up to date, and takes it out again.
//!
//! ```text
//! kit + what is applied -> plan (in memory) -> transaction -> commits, or a tarball's record
//! ```
//!
//! Nothing is written until the whole plan is known to work.

mod applied;
mod commands;
mod draft;
mod entry;
mod file;
mod git;
mod kit;
mod merge;
mod patch;
mod plan;
mod refusal;
mod tarball;
mod text;
mod transaction;
mod tree;

pub use commands::export::{Exported, OwnCommits, export};
pub use commands::rebase::{Resume, rebase, resume};
pub use commands::status::{PatchState, State, Status, status};
pub use commands::{Outcome, Report, RunOptions, apply, revert};
pub use kit::{Kit, KitId};
pub use refusal::{Conflict, Refusal};
pub use tree::{Tree, TreeInfo};
