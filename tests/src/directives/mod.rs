//! The differential test of `#pragma xTool`: generated nests, under random stacks of directives,
//! must compute what they compute at `-O0`, and each directive must get one answer.
//!
//! An enumeration that shares nothing with the engine says which stacks should have been applied.

mod answers;
mod compile;
mod enumerate;
mod generate;
mod kernel;
mod outcome;
mod stack;
mod write_c;

use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, bail, ensure};

use crate::toolchain::Toolchain;
use answers::Answers;
pub use compile::Host;
use compile::{Compiler, HARNESS};
pub use outcome::Outcome;
use write_c::Source;

/// Kernels in one file, to hide the compiler's start-up.
const BATCH: u64 = 40;

/// They depend on the seed alone, so that a failure repeats when its kernel runs by itself.
fn flags(seed: u64) -> &'static [&'static str] {
    // The lower levels compile faster.
    const TURNS: [&[&str]; 11] = [
        &["-O1"],
        &["-O2", "-g"],
        &["-O1", "-g"],
        &["-O2"],
        &["-O3"],
        &["-O1"],
        &["-O1", "-g"],
        &["-O2"],
        &["-O1"],
        &["-O3", "-g"],
        &["-O1"],
    ];
    TURNS[(seed / BATCH) as usize % TURNS.len()]
}

/// A whole program that prints one hash for each kernel.
pub fn program(seeds: Range<u64>) -> String {
    let kernels = Vec::from_iter(seeds.map(generate::kernel));
    let notes = kernels.iter().map(|kernel| {
        let (seed, legality) = (kernel.seed, enumerate::legality(kernel));
        format!("// kernel{seed}: {}, {legality:?}\n", flags(seed).join(" "))
    });
    format!("{}\n{}\n{HARNESS}", Source::of(&kernels).text(), notes.collect::<String>())
}

/// Runs on all cores.
pub fn check(llvm: &Toolchain, host: Host, seeds: Range<u64>) -> Result<Outcome> {
    let run = Run { compiler: Compiler::new(llvm, host)?, outcome: Mutex::default() };
    let batches = (seeds.start / BATCH..seeds.end.div_ceil(BATCH))
        .map(|batch| seeds.start.max(batch * BATCH)..seeds.end.min((batch + 1) * BATCH));
    let batches = Mutex::new(batches.filter(|batch| !batch.is_empty()));
    let next_batch = || batches.lock().expect("no worker panics").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(batch) = next_batch() {
                    run.check_or_bisect(batch);
                }
            });
        }
    });
    Ok(run.outcome.into_inner().expect("no worker panics"))
}

struct Run<'a> {
    compiler: Compiler<'a>,
    outcome: Mutex<Outcome>,
}

impl Run<'_> {
    /// Returns whether the batch crashed.
    fn check_or_bisect(&self, seeds: Range<u64>) -> bool {
        let Err(error) = self.check_batch(seeds.clone()) else { return false };
        let Range { start, end } = seeds;
        let mut what = format!("{}: {error:#}", flags(start).join(" "));
        if end - start > 1 {
            let middle = start.midpoint(end);
            if [start..middle, middle..end].map(|half| self.check_or_bisect(half)).contains(&true) {
                return true;
            }
            what = format!("only with all of {seeds:?}, {what}");
        }
        let mut outcome = self.outcome.lock().expect("no worker panics");
        outcome.kernels += usize::from(end - start == 1);
        outcome.crashed.insert(start, what);
        true
    }

    fn check_batch(&self, seeds: Range<u64>) -> Result<()> {
        let kernels = Vec::from_iter(seeds.clone().map(generate::kernel));
        let (source, flags) = (Source::of(&kernels), flags(seeds.start));
        let runs = self.compiler.run_both_ways(&source.text(), flags)?;
        ensure!(
            runs.expected.len() == kernels.len() && runs.found.len() == kernels.len(),
            "the harness did not print a line for each kernel"
        );
        if let Some(signal) = runs.expected.iter().find(|line| !line.starts_with("0x")) {
            bail!("the generator is at fault: at -O0, {signal}");
        }
        let mut answers = Answers::read(&runs.messages);
        let fates =
            Vec::from_iter(source.stacks.iter().map(|stack| (stack.seed, answers.claim(stack))));
        if let Some(answer) = answers.unclaimed() {
            bail!("an answer is at a line with no directive: {answer}");
        }
        let legalities = Vec::from_iter(kernels.iter().map(enumerate::legality));

        let flags = flags.join(" ");
        let mut outcome = self.outcome.lock().expect("no worker panics");
        outcome.kernels += kernels.len();
        for (seed, (expected, found)) in seeds.clone().zip(runs.expected.iter().zip(&runs.found)) {
            if expected != found {
                outcome.wrong.insert(seed, format!("{flags}: {found}"));
            }
        }
        for (seed, fate) in fates {
            match fate {
                Ok(fate) => {
                    outcome.count_stack(seed, fate, legalities[(seed - seeds.start) as usize])
                }
                Err(fault) => _ = outcome.badly_answered.insert(seed, format!("{flags}: {fault}")),
            }
        }
        Ok(())
    }
}
