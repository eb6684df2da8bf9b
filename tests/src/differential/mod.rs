//! The differential test: generated nests must leave the same bits with our passes as without.
//!
//! ```text
//! seed -> generate -> kernel -> write -> compile -> harness -> batch -> outcome
//!                           \-> inputs -----------/
//! ```
//!
//! The truth is the same source under plain clang or flang, with the same flags. For LLVM's own
//! loop passes it is the source at `-O0`. Each directive must also get one answer, and an
//! enumeration that shares nothing with the engine says which stacks should have been applied.

mod answers;
mod batch;
mod changes;
mod compile;
mod enumerate;
mod generate;
mod harness;
mod inputs;
mod kernel;
mod loop_passes;
mod outcome;
mod stack;
mod stack_counts;
mod suite;
mod targets;
mod walk;
mod write;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::parallel;
use crate::toolchain::Toolchain;
use batch::Batch;
use compile::Compiler;
pub use compile::Host;
use outcome::Finding;
pub use outcome::Outcome;
pub use suite::{BATCH, Suite};

/// The source of one kernel, after a line on how it is compiled.
pub fn source(suite: Suite, seed: u64) -> String {
    let build = suite.build(seed);
    let kernels = [build.kernel(seed)];
    let comment = if build.audience.is_c() { "//" } else { "!" };
    let mut text = format!("{comment} {build}");
    let source = write::Source::of(&kernels, build.language());
    if build.audience == generate::Audience::Pragmas {
        text += &format!("; enumeration says {:?}", enumerate::legality(&kernels[0]));
    }
    source.files().into_iter().fold(text + "\n", |text, file| text + &file.1)
}

pub struct Run<'a> {
    compiler: Compiler<'a>,
    suite: Suite,
    /// Empty but for that suite.
    targets: Vec<String>,
    /// Where each batch's files stay, in a folder named after its first seed.
    pub keep: Option<&'a Path>,
}

impl<'a> Run<'a> {
    pub fn new(llvm: &'a Toolchain, host: &Host, suite: Suite) -> Result<Self> {
        let compiler = Compiler::new(llvm, host)?;
        compiler.prepare(suite)?;
        let targets = if suite == Suite::Targets { targets::all(llvm)? } else { Vec::new() };
        Ok(Self { compiler, suite, targets, keep: None })
    }

    /// So many seeds in a row meet every target.
    pub fn targets(&self) -> u64 {
        self.targets.len() as u64
    }

    /// Runs on all cores, and shows `progress` the outcome so far after each batch.
    pub fn check(&self, seeds: Range<u64>, progress: impl Fn(&Outcome) + Sync) -> Outcome {
        // In a shared file, one kernel's undefined symbols would hide another's.
        let size = if self.suite == Suite::Targets { 1 } else { BATCH };
        let batches = (seeds.start / size..seeds.end.div_ceil(size))
            .map(|batch| seeds.start.max(batch * size)..seeds.end.min((batch + 1) * size));
        let all = Mutex::new(Outcome::default());
        parallel::map(batches.filter(|batch| !batch.is_empty()), |batch| {
            let (outcome, _) = self.check_or_bisect(batch);
            let mut all = all.lock().expect("no worker panics");
            all.merge(outcome);
            progress(&all);
        });
        all.into_inner().expect("no worker panics")
    }

    /// Also returns whether the batch failed to build or run.
    fn check_or_bisect(&self, seeds: Range<u64>) -> (Outcome, bool) {
        let error = match self.check_batch(seeds.clone()) {
            Ok(outcome) => return (outcome, false),
            Err(error) => error,
        };
        let (Range { start, end }, build) = (seeds.clone(), self.suite.build(seeds.start));
        let mut outcome = Outcome::default();
        if end - start == 1 {
            outcome.counts_mut(build.suite).kernels = 1;
            outcome.note(Finding::Crash, start, format!("{build}: {error:#}"));
            return (outcome, true);
        }
        let middle = start.midpoint(end);
        let halves = [start..middle, middle..end].map(|half| self.check_or_bisect(half));
        if halves.iter().all(|half| !half.1) {
            let what = format!("{build}: only with all of {seeds:?}, {error:#}");
            outcome.note(Finding::Crash, start, what);
        }
        halves.into_iter().for_each(|half| outcome.merge(half.0));
        (outcome, true)
    }

    fn check_batch(&self, seeds: Range<u64>) -> Result<Outcome> {
        let (first, temporary) = (seeds.start, tempfile::tempdir()?);
        let folder = self.keep.unwrap_or(temporary.path()).join(first.to_string());
        fs::create_dir_all(&folder)?;
        let build = self.suite.build(first);
        let batch = Batch::new(&self.compiler, &build, seeds, &folder)?;
        if self.suite != Suite::Targets {
            return batch.run();
        }
        let target = &self.targets[(first % self.targets()) as usize];
        batch.compile_for(target).with_context(|| target.clone())
    }
}
