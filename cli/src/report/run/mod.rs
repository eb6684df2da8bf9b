//! Runs the pass on every file of a plan, on all cores.

mod driver;
mod ir;
mod source;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use rayon::prelude::*;

use self::driver::Drivers;
use super::input::{Job, Kind, Plan};
use super::model::Failure;
use super::record::Remark;

/// LLVM's own flags that keep a loop as it was written: not made into `memset` or a formula, and
/// with no load turned into a register, which would look like a value that iterations hand on,
/// and no store moved out of the loop, which would hide that every iteration makes it.
const AS_WRITTEN: [&str; 4] = [
    "-disable-loop-idiom-all",
    "-replexitval=never",
    "-enable-gvn-memdep=false",
    "-disable-licm-promotion",
];

/// Our own options to the same end. The optimiser only says what it would do.
const ALWAYS: [&str; 3] = ["at=before-vectorizer", "directives=off", "optimize=advise"];

/// The remarks on one file, and what is needed to place them.
pub struct Record {
    pub file: PathBuf,
    pub directory: PathBuf,
    pub system_folders: Vec<PathBuf>,
    pub remarks: Vec<Remark>,
}

pub struct Outcome {
    pub records: Vec<Record>,
    /// How many different files they are of.
    pub analysed: usize,
    pub failures: Vec<Failure>,
    pub notes: Vec<String>,
}

pub fn all(
    plan: Plan,
    budget: Option<NonZero<u64>>,
    threads: Option<NonZero<usize>>,
) -> Result<Outcome> {
    let Plan { mut jobs, mut failures, mut notes } = plan;
    let warn = |failure: &Failure| {
        eprintln!("myanalysis: warning: cannot analyse '{}': {}", failure.file, failure.message);
    };
    failures.iter().for_each(warn);
    // A large file that started last would leave the other cores idle.
    jobs.sort_by_cached_key(|job| {
        std::cmp::Reverse(job.file.metadata().map_or(0, |own| own.len()))
    });

    let progress = ProgressBar::new(jobs.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?);
    progress.enable_steady_tick(std::time::Duration::from_millis(500));
    let drivers = Drivers::default();
    let attempt = |(index, job): (usize, &Job)| {
        progress.set_message(job.file.file_name().unwrap_or_default().display().to_string());
        let result = one(job, budget, &drivers).map_err(|error| Failure::new(&job.file, &error));
        progress.inc(1);
        (index, result.inspect_err(|failure| progress.suspend(|| warn(failure))))
    };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZero::get)).build()?;
    let results: Vec<_> =
        pool.install(|| jobs.iter().enumerate().par_bridge().map(attempt).collect());
    progress.finish_and_clear();

    let in_order = results.into_iter().sorted_by_key(|result| (&jobs[result.0].file, result.0));
    let (records, failed): (Vec<Record>, Vec<_>) =
        in_order.map(|result| result.1).partition_result();
    failures.extend(failed);
    let lacking: BTreeSet<_> = drivers.lacking();
    if !lacking.is_empty() {
        notes.push(format!("Flags left out as clang lacks them: {}", lacking.iter().join(" ")));
    }
    let analysed = records.iter().map(|record| &record.file).unique().count();
    Ok(Outcome { records, analysed, failures, notes })
}

fn one(job: &Job, budget: Option<NonZero<u64>>, drivers: &Drivers) -> Result<Record> {
    ensure!(job.directory.is_dir(), "its directory '{}' does not exist", job.directory.display());
    let scratch = tempfile::tempdir()?;
    let scratch = std::path::absolute(scratch.path())?;
    let with_ours = |given: &[String]| -> Vec<String> {
        let ours = budget.map(|steps| format!("budget={steps}"));
        let all = given.iter().cloned().chain(ours).chain(ALWAYS.map(String::from));
        // Older majors refuse an option that is given twice.
        all.rev().unique_by(|option| option.split('=').next().map(String::from)).collect()
    };
    let (driver, remarks) = match &job.kind {
        Kind::Source { flags, foreign, options } => {
            let driver = drivers.ask(job, flags, foreign)?;
            let accepted = flags.iter().filter(|flag| !driver.lacking.contains(flag));
            let remarks = source::analyse(job, accepted, &with_ours(options), &scratch)?;
            (driver, remarks)
        }
        Kind::Ir => {
            let as_cxx = ["-x".into(), "c++".into()];
            (drivers.ask(job, &as_cxx, &[])?, ir::analyse(job, &with_ours(&[]), &scratch)?)
        }
    };
    let (file, directory) = (job.file.clone(), job.directory.clone());
    Ok(Record { file, directory, system_folders: driver.system_folders, remarks })
}
