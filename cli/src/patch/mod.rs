//! `myanalysis patch`.

mod print;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use llvm_patches::{Kit, Outcome, OwnCommits, Refusal, Report, Resume, RunOptions, Tree};
use serde::Serialize;
use serde_json::json;

use crate::prefix::Prefix;

// Clap exits with 2 for wrong arguments.
const CONFLICT: u8 = 1;
const UNCOMMITTED: u8 = 3;
const FAILURE: u8 = 4;

#[derive(Subcommand)]
pub enum Command {
    /// Apply the sources and the series, or bring them up to date
    Apply(Change),
    /// Say what apply would do, and change nothing
    Check(Change),
    /// Say what is applied, and from which version
    Status(Common),
    /// Take the sources and the series out again
    Revert(Change),
    /// Carry a series to this tree's version of LLVM, stopping at each conflict
    Rebase(Rebase),
    /// Write the commits of the series as patch files
    Export(Export),
}

#[derive(Args)]
pub struct Common {
    /// The root of llvm-project
    #[arg(long, value_name = "DIR", default_value = ".")]
    llvm: PathBuf,
    /// The folder with the sources and the series [default: the one installed with this program]
    #[arg(long, value_name = "DIR")]
    kit: Option<PathBuf>,
    /// A folder of patches to use in place of the kit's series
    #[arg(long, value_name = "DIR")]
    series: Option<PathBuf>,
    /// Treat the tree as an unpacked tarball, even if git tracks it
    #[arg(long)]
    no_git: bool,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    common: Common,
    /// Only add commits: never drop ours, even if they are on top and unpublished
    #[arg(long)]
    keep_history: bool,
}

#[derive(Args)]
pub struct Rebase {
    #[command(flatten)]
    change: Change,
    /// The major whose series to start from [default: the nearest]
    #[arg(long, value_name = "MAJOR", group = "step", conflicts_with = "series")]
    from: Option<u32>,
    /// Commit the staged resolution, and go on
    #[arg(long, group = "step")]
    r#continue: bool,
    /// Leave out the patch in conflict, and go on
    #[arg(long, group = "step")]
    skip: bool,
    /// Go back to where the rebase began
    #[arg(long, group = "step")]
    abort: bool,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    common: Common,
    /// The folder for the series. Other NNNN-*.patch files in it are deleted
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Add a commit of your own, or a range FROM..TO. May be repeated
    #[arg(long, value_name = "REV")]
    include: Vec<String>,
    /// Add all your commits that come after the sources
    #[arg(long, conflicts_with = "include")]
    all: bool,
}

pub fn run(command: &Command) -> ExitCode {
    let common = match command {
        Command::Status(common) | Command::Export(Export { common, .. }) => common,
        Command::Apply(change)
        | Command::Check(change)
        | Command::Revert(change)
        | Command::Rebase(Rebase { change, .. }) => &change.common,
    };
    ExitCode::from(execute(command, common).unwrap_or_else(|error| common.fail(&error)))
}

fn execute(command: &Command, common: &Common) -> Result<u8> {
    let tree = Tree::open(&common.llvm, common.no_git)?;
    let kit = Kit::new(
        common.kit.clone().map_or_else(|| Prefix::own().map(|own| own.kit()), Ok)?,
        common.series.clone(),
    );
    let options =
        |change: &Change, dry_run| RunOptions { dry_run, keep_history: change.keep_history };
    let report: Report = match command {
        Command::Apply(change) => llvm_patches::apply(&tree, &kit, options(change, false))?,
        Command::Check(change) => llvm_patches::apply(&tree, &kit, options(change, true))?,
        Command::Revert(change) => llvm_patches::revert(&tree, &kit, options(change, false))?,
        Command::Rebase(Rebase { r#continue: true, .. }) => {
            llvm_patches::resume(&tree, Resume::Continue)?
        }
        Command::Rebase(Rebase { skip: true, .. }) => llvm_patches::resume(&tree, Resume::Skip)?,
        Command::Rebase(Rebase { abort: true, .. }) => llvm_patches::resume(&tree, Resume::Abort)?,
        Command::Rebase(Rebase { change, from, .. }) => {
            let kit = match from {
                Some(major) => kit.with_series_of(*major)?,
                None => kit,
            };
            llvm_patches::rebase(&tree, &kit, options(change, false))?
        }
        Command::Status(_) => {
            common.show(&llvm_patches::status(&tree, &kit)?, print::status)?;
            return Ok(0);
        }
        Command::Export(Export { to, include, all, .. }) => {
            let own = if *all { OwnCommits::All } else { OwnCommits::Named(include.clone()) };
            common.show(&llvm_patches::export(&tree, &kit, to, &own)?, print::exported)?;
            return Ok(0);
        }
    };
    common.show(&report, print::report)?;
    Ok(if report.outcome == Outcome::Stopped { CONFLICT } else { 0 })
}

impl Common {
    fn show<T: Serialize>(&self, result: &T, as_lines: fn(&T) -> Vec<String>) -> Result<()> {
        let text = if self.json {
            serde_json::to_string_pretty(result)?
        } else {
            as_lines(result).join("\n")
        };
        print_line(&text);
        Ok(())
    }

    fn fail(&self, error: &anyhow::Error) -> u8 {
        let refusal = error.downcast_ref::<Refusal>();
        if self.json {
            let mut details =
                refusal.map_or_else(|| json!({"kind": "failure"}), |refusal| json!(refusal));
            details["message"] = format!("{error:#}").into();
            print_line(&format!("{:#}", json!({"error": details})));
        } else {
            eprintln!("error: {error:#}");
        }
        match refusal {
            Some(Refusal::Conflict { .. }) => CONFLICT,
            Some(Refusal::Uncommitted { .. }) => UNCOMMITTED,
            None => FAILURE,
        }
    }
}

/// The work is done by now, so a reader that has gone away is no failure.
fn print_line(text: &str) {
    writeln!(std::io::stdout(), "{text}").ok();
}
