//! Checks the kernels that share a file: their answers, their results and their stack.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};

use super::answers::{self, Answers, Fate};
use super::changes::Changes;
use super::compile::{Compiler, Way};
use super::generate::Audience;
use super::harness::{Call, Return, make_calls};
use super::inputs::{self, LONGEST_TILE, Needs};
use super::kernel::Kernel;
use super::outcome::{Finding, Outcome};
use super::stack_counts::Stack;
use super::suite::{Build, Suite};
use super::write::Source;
use super::{enumerate, loop_passes, targets};

/// New loops may take this much more stack than the original.
const MOST_EXTRA_STACK: u64 = 4096;

pub struct Batch<'a> {
    compiler: &'a Compiler<'a>,
    build: &'a Build,
    folder: &'a Path,
    kernels: Vec<Kernel>,
    source: Source,
    outcome: Outcome,
}

impl<'a> Batch<'a> {
    /// Writes its files.
    pub fn new(
        compiler: &'a Compiler,
        build: &'a Build,
        seeds: Range<u64>,
        folder: &'a Path,
    ) -> Result<Self> {
        let kernels = Vec::from_iter(seeds.map(|seed| build.kernel(seed)));
        let source = Source::of(&kernels, build.language());
        for (name, text) in source.files() {
            fs::write(folder.join(name), text)?;
        }
        let mut outcome = Outcome::default();
        outcome.counts_mut(build.suite).kernels = kernels.len();
        Ok(Self { compiler, build, folder, kernels, source, outcome })
    }

    pub fn compile_for(mut self, target: &str) -> Result<Outcome> {
        let messages = targets::compile(self.compiler, self.build, target, self.folder)?;
        *self.outcome.targets.entry(target.into()).or_default() += usize::from(messages.is_some());
        let changed = self.read_remarks(&messages.unwrap_or_default());
        self.outcome.counts_mut(self.build.suite).changed = changed.all.len();
        Ok(self.outcome)
    }

    pub fn run(mut self) -> Result<Outcome> {
        let mut changed = Changes::default();
        let truth = if self.build.suite.tests_loop_passes() {
            self.outcome.transformed =
                loop_passes::program(self.compiler, self.build, self.folder)?;
            Way::Unoptimised
        } else {
            let messages =
                self.compiler.program(&self.source, self.build, Way::Tested, self.folder)?;
            changed = self.read_remarks(&messages);
            self.count_answers(&messages)?;
            Way::Plain
        };
        let kernels = std::mem::take(&mut self.kernels);
        let calls = Vec::from_iter(kernels.iter().flat_map(|kernel| {
            inputs::of(kernel, self.needs(kernel.seed, &changed))
                .into_iter()
                .map(move |input| Call { kernel, input })
        }));
        let found = self.make_calls(Way::Tested, &calls)?;
        let expected = self.returns(truth, &calls)?;
        self.count_entries(&changed, &calls, &found);
        self.compare_results(&calls, &found, &expected)?;
        if truth == Way::Plain {
            self.compare_stacks(&calls, &found, &expected);
        }
        Ok(self.outcome)
    }

    fn returns(&self, way: Way, calls: &[Call]) -> Result<Vec<Return>> {
        self.compiler.program(&self.source, self.build, way, self.folder)?;
        self.make_calls(way, calls)
    }

    fn make_calls(&self, way: Way, calls: &[Call]) -> Result<Vec<Return>> {
        make_calls(&self.folder.join(way.name()), self.build.platform(), calls)
    }

    fn needs(&self, seed: u64, changed: &Changes) -> Needs {
        let Build { audience, has_small_caches, .. } = *self.build;
        let is_changed = changed.all.contains(&seed);
        Needs {
            least_trips: changed.least_trips.get(&seed).cloned().unwrap_or_default(),
            has_size_guards: is_changed && self.build.has_size_guards(),
            has_blocks: is_changed && audience == Audience::Blocks
                || changed.vectorised.contains(&seed),
            has_large_panels: changed.packed.contains(&seed)
                && audience.is_planned()
                && !has_small_caches,
        }
    }

    fn note(&mut self, finding: Finding, seed: u64, what: String) {
        self.outcome.note(finding, seed, format!("{}: {what}", self.build));
    }

    fn note_call(&mut self, finding: Finding, Call { kernel, input }: &Call, what: &str) {
        let Kernel { seed, style, element, .. } = kernel;
        self.note(finding, *seed, format!("{style:?}, {element:?}: {what} at {input}"));
    }

    fn read_remarks(&mut self, messages: &str) -> Changes {
        let (mut changed, mut line) = (Changes::default(), 0);
        for message in messages.lines() {
            // The lines of a plan have no place of their own.
            line = answers::line_of(message).unwrap_or(line);
            let at = self.source.kernel_at(line);
            let seed = self.kernels.get(at).unwrap_or(&self.kernels[0]).seed;
            if message.contains("internal error") {
                self.note(Finding::BadAnswer, seed, message.into());
            } else {
                changed.read(seed, message);
            }
        }
        changed
    }

    fn count_answers(&mut self, messages: &str) -> Result<()> {
        let mut answers = Answers::read(messages);
        let stacks = self.source.stacks.iter();
        let fates = Vec::from_iter(stacks.map(|stack| (stack.seed, answers.claim(stack))));
        if let Some(answer) = answers.unclaimed() {
            bail!("an answer is at a line with no directive: {answer}");
        }
        for (seed, fate) in fates {
            let kernel = &self.kernels[(seed - self.kernels[0].seed) as usize];
            match fate {
                Ok(Fate::Refused(kind)) if self.build.audience == Audience::Blocks => {
                    self.outcome.refused_plans.entry(kind).or_default().insert(seed);
                }
                // Other suites have flags under which a legal stack may have to be refused.
                Ok(_) if self.build.suite != Suite::Pragmas => {}
                Ok(fate) => self.outcome.stacks.count(Stack {
                    seed,
                    fate,
                    legality: enumerate::legality(kernel),
                    may_contract: self.build.contracts() && !kernel.is_exact(),
                }),
                Err(fault) => self.note(Finding::BadAnswer, seed, fault),
            }
        }
        Ok(())
    }

    fn count_entries(&mut self, changed: &Changes, calls: &[Call], found: &[Return]) {
        let entered_with = |trips| {
            let entries = calls.iter().zip(found).filter(|(_, found)| found.ran_new_loops);
            let long = entries.filter(|(call, _)| call.input.longest_loop > trips);
            BTreeSet::from_iter(long.map(|(call, _)| call.kernel.seed))
        };
        let counts = self.outcome.counts_mut(self.build.suite);
        // A link changes nests too, with no remark.
        counts.changed = changed.all.union(&entered_with(0)).count();
        counts.entered = entered_with(0).len();
        counts.entered_past_tiles = entered_with(LONGEST_TILE).len();
        counts.entered_vectorised = entered_with(0).intersection(&changed.vectorised).count();
        counts.entered_packed = entered_with(0).intersection(&changed.packed).count();
        counts.calls = calls.len();
    }

    fn compare_results(
        &mut self,
        calls: &[Call],
        found: &[Return],
        expected: &[Return],
    ) -> Result<()> {
        let is_suspect =
            |&at: &usize| found[at].result != expected[at].result || expected[at].result.is_err();
        let suspects = Vec::from_iter((0..calls.len()).filter(is_suspect));
        if suspects.is_empty() {
            return Ok(());
        }
        let unoptimised = self.returns(Way::Unoptimised, calls)?;
        for at in suspects {
            let [found, plain, unoptimised] =
                [found, expected, &unoptimised].map(|all| &all[at].result);
            let kernel = calls[at].kernel;
            // x87 rounds where it spills, so there even sums differ from those of -O0.
            let has_excess_precision =
                self.build.suite == Suite::X87 && kernel.element.is_floating();
            let is_exact = kernel.is_exact() && !has_excess_precision;
            let (finding, what) = match (found, plain, unoptimised) {
                (.., Err(signal)) => {
                    (Finding::Crash, format!("the generator is at fault: at -O0, {signal}"))
                }
                _ if plain != unoptimised && (is_exact || plain.is_err()) => {
                    let ours = match found {
                        _ if found == unoptimised => "is right",
                        _ if found == plain => "does the same",
                        _ => "differs from both",
                    };
                    (Finding::PlainIsWrong, format!("the tested program {ours}"))
                }
                (Err(signal), ..) => (Finding::WrongResult, signal.clone()),
                _ if found == unoptimised => (Finding::WrongResult, "the bits of -O0".into()),
                _ => (Finding::WrongResult, "other bits".into()),
            };
            self.note_call(finding, &calls[at], &what);
        }
        Ok(())
    }

    fn compare_stacks(&mut self, calls: &[Call], found: &[Return], expected: &[Return]) {
        // The original may return early without a frame, so its deepest call is what counts.
        for ((call, found), at) in calls.iter().zip(found).zip(0..) {
            if found.stack_bytes <= expected[at].stack_bytes + MOST_EXTRA_STACK {
                continue;
            }
            let own =
                calls.iter().zip(expected).filter(|own| own.0.kernel.seed == call.kernel.seed);
            let original = own.map(|own| own.1.stack_bytes).max().unwrap_or(0);
            if found.stack_bytes > original + MOST_EXTRA_STACK {
                let what = format!("{} bytes against {original}", found.stack_bytes);
                self.note_call(Finding::DeepStack, call, &what);
            }
        }
    }
}
