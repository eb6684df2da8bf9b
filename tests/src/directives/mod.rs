//! The differential test of `#pragma xTool`: generated nests, under random stacks of directives,
//! must compute what they compute at `-O0`, and each directive must get one answer.
//!
//! An enumeration that shares nothing with the engine says which stacks should have been applied.
//!
//! In automatic mode, the same nests have no directives, and the optimiser chooses its own.

mod answers;
mod compile;
mod enumerate;
mod generate;
mod kernel;
mod mode;
mod outcome;
mod stack;
mod write_c;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};

use crate::toolchain::Toolchain;
use crate::{optimiser, parallel};
use answers::Answers;
pub use compile::Host;
use compile::{Compiler, HARNESS};
use kernel::Kernel;
pub use mode::Mode;
pub use outcome::Outcome;
use write_c::Source;

/// Kernels in one file, to hide the compiler's start-up.
const BATCH: u64 = 40;

/// A whole program that prints one hash for each kernel.
pub fn program(mode: Mode, seeds: Range<u64>) -> String {
    let kernels = Vec::from_iter(seeds.map(generate::kernel));
    let notes = kernels.iter().map(|kernel| {
        let (seed, legality) = (kernel.seed, enumerate::legality(kernel));
        format!("// kernel{seed}: {}, {legality:?}\n", mode.flags(seed).join(" "))
    });
    format!("{}\n{}\n{HARNESS}", Source::of(&kernels, mode).text(), notes.collect::<String>())
}

/// Runs on all cores.
pub fn check(llvm: &Toolchain, host: Host, mode: Mode, seeds: Range<u64>) -> Result<Outcome> {
    let run = Run { compiler: Compiler::new(llvm, host)?, mode, outcome: Mutex::default() };
    let batches = (seeds.start / BATCH..seeds.end.div_ceil(BATCH))
        .map(|batch| seeds.start.max(batch * BATCH)..seeds.end.min((batch + 1) * BATCH));
    parallel::map(batches.filter(|batch| !batch.is_empty()), |batch| run.check_or_bisect(batch));
    Ok(run.outcome.into_inner().expect("no worker panics"))
}

struct Run<'a> {
    compiler: Compiler<'a>,
    mode: Mode,
    outcome: Mutex<Outcome>,
}

impl Run<'_> {
    /// Returns whether the batch crashed.
    fn check_or_bisect(&self, seeds: Range<u64>) -> bool {
        let Err(error) = self.check_batch(seeds.clone()) else { return false };
        let Range { start, end } = seeds;
        let mut what = format!("{}: {error:#}", self.mode.flags(start).join(" "));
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
        let (source, flags) = (Source::of(&kernels, self.mode), self.mode.flags(seeds.start));
        let runs = self.compiler.run_both_ways(&source.text(), &flags)?;
        ensure!(
            runs.expected.len() == kernels.len() && runs.found.len() == kernels.len(),
            "the harness did not print a line for each kernel"
        );
        if let Some(signal) = runs.expected.iter().find(|line| !line.starts_with("0x")) {
            bail!("the generator is at fault: at -O0, {signal}");
        }
        let flags = flags.join(" ");
        match self.mode {
            Mode::Pragmas => self.count_answers(&kernels, &source, &runs.messages, &flags)?,
            Mode::Automatic => self.count_changes(&source, &runs.messages)?,
        }
        let mut outcome = self.outcome.lock().expect("no worker panics");
        outcome.kernels += kernels.len();
        for (seed, (expected, found)) in seeds.zip(runs.expected.iter().zip(&runs.found)) {
            if expected != found {
                outcome.wrong.insert(seed, format!("{flags}: {found}"));
            }
        }
        Ok(())
    }

    fn count_changes(&self, source: &Source, messages: &str) -> Result<()> {
        let remarks = optimiser::changed_nests(messages)?;
        let lines = remarks.iter().filter_map(|remark| remark.split(':').nth(1)?.parse().ok());
        let kernels = BTreeSet::from_iter(lines.map(|line| source.kernel_at(line)));
        let mut outcome = self.outcome.lock().expect("no worker panics");
        outcome.changed_nests += remarks.len();
        outcome.changed_kernels += kernels.len();
        Ok(())
    }

    fn count_answers(
        &self,
        kernels: &[Kernel],
        source: &Source,
        messages: &str,
        flags: &str,
    ) -> Result<()> {
        let mut answers = Answers::read(messages);
        let fates =
            Vec::from_iter(source.stacks.iter().map(|stack| (stack.seed, answers.claim(stack))));
        if let Some(answer) = answers.unclaimed() {
            bail!("an answer is at a line with no directive: {answer}");
        }
        let legalities = Vec::from_iter(kernels.iter().map(enumerate::legality));

        let mut outcome = self.outcome.lock().expect("no worker panics");
        for (seed, fate) in fates {
            match fate {
                Ok(fate) => {
                    outcome.count_stack(seed, fate, legalities[(seed - kernels[0].seed) as usize])
                }
                Err(fault) => _ = outcome.badly_answered.insert(seed, format!("{flags}: {fault}")),
            }
        }
        Ok(())
    }
}
