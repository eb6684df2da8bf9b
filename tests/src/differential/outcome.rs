//! The counts and the failing seeds of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::loop_passes::Transformed;
use super::stack_counts::{StackCounts, some_of};
use super::suite::{BATCH, Suite};

const MOST_LISTED: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    WrongResult,
    DeepStack,
    /// An answer that is missing, repeated or an internal error.
    BadAnswer,
    /// The kernel could not be compiled or run.
    Crash,
    /// Plain clang differs from `-O0` where it may not. This is no failure of ours.
    PlainIsWrong,
}

const TITLES: [(Finding, &str); 5] = [
    (Finding::WrongResult, "wrong results"),
    (Finding::DeepStack, "stacks too deep"),
    (Finding::BadAnswer, "bad answers"),
    (Finding::Crash, "failed builds"),
    (Finding::PlainIsWrong, "counted apart, as plain clang differs from -O0"),
];

/// Of kernels, but for the calls.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub kernels: usize,
    pub changed: usize,
    /// Their new loops were seen to run.
    pub entered: usize,
    /// And that with a loop longer than the planner's longest tile.
    pub entered_past_tiles: usize,
    /// Of the entered, those whose plans have `vectorize`, and those whose plans have `pack`.
    pub entered_vectorised: usize,
    pub entered_packed: usize,
    pub calls: usize,
}

impl Counts {
    fn add(&mut self, more: Self) {
        self.kernels += more.kernels;
        self.changed += more.changed;
        self.entered += more.entered;
        self.entered_past_tiles += more.entered_past_tiles;
        self.entered_vectorised += more.entered_vectorised;
        self.entered_packed += more.entered_packed;
        self.calls += more.calls;
    }

    /// Code that changed nothing, or never ran, would keep every result too.
    fn prove_little(&self) -> bool {
        self.kernels >= BATCH as usize
            && (self.changed * 20 < self.kernels
                || self.entered * 2 < self.changed
                || self.entered_past_tiles == 0)
    }
}

#[derive(Default)]
pub struct Outcome {
    suites: BTreeMap<Suite, Counts>,
    /// The first thing of each kind that was found in a seed.
    findings: BTreeMap<(Finding, u64), String>,
    pub stacks: StackCounts,
    /// The seeds of the whole plans that were refused, by the kind of message.
    pub refused_plans: BTreeMap<String, BTreeSet<u64>>,
    pub transformed: Transformed,
    /// For each target, how many kernels plain clang compiled.
    pub targets: BTreeMap<String, usize>,
}

impl Outcome {
    pub(super) fn counts_mut(&mut self, suite: Suite) -> &mut Counts {
        self.suites.entry(suite).or_default()
    }

    pub(super) fn note(&mut self, finding: Finding, seed: u64, what: String) {
        self.findings.entry((finding, seed)).or_insert(what);
    }

    pub(super) fn merge(&mut self, more: Self) {
        more.suites.into_iter().for_each(|(suite, counts)| self.counts_mut(suite).add(counts));
        self.findings.extend(more.findings);
        self.stacks.merge(more.stacks);
        for (kind, seeds) in more.refused_plans {
            self.refused_plans.entry(kind).or_default().extend(seeds);
        }
        self.transformed += more.transformed;
        for (target, count) in more.targets {
            *self.targets.entry(target).or_default() += count;
        }
    }

    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.suites.values().for_each(|&counts| total.add(counts));
        total
    }

    pub fn failing_kernels(&self) -> usize {
        self.findings.keys().filter(|key| key.0 != Finding::PlainIsWrong).count()
    }

    fn idle_suites(&self) -> impl Iterator<Item = Suite> {
        let idle =
            self.suites.iter().filter(|own| own.0.must_run_new_loops() && own.1.prove_little());
        idle.map(|own| *own.0)
    }

    pub fn failures(&self) -> usize {
        self.failing_kernels() + self.idle_suites().count()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "suite              kernels  changed  entered  past tiles  vectorised  packed    calls"
        )?;
        let rows = self.suites.iter().map(|(suite, &counts)| (suite.to_string(), counts));
        let total = (self.suites.len() > 1).then(|| ("all".into(), self.total()));
        for (name, counts) in rows.chain(total) {
            let Counts { kernels, changed, entered, entered_past_tiles: past, .. } = counts;
            let Counts { entered_vectorised: vectorised, entered_packed: packed, calls, .. } =
                counts;
            write!(f, "{name:17} {kernels:8} {changed:8} {entered:8} {past:11} ")?;
            writeln!(f, "{vectorised:11} {packed:7} {calls:8}")?;
        }
        if self.suites.keys().any(|suite| suite.tests_loop_passes()) {
            let Transformed { interchanged, jammed, fused } = self.transformed;
            writeln!(f, "{interchanged} loops interchanged, {jammed} jammed, {fused} fused")?;
        }
        if !self.targets.is_empty() {
            writeln!(f, "{} targets", self.targets.len())?;
        }
        for (target, _) in self.targets.iter().filter(|own| *own.1 == 0) {
            writeln!(f, "  plain clang compiled no kernel with {target}")?;
        }
        write!(f, "{}", self.stacks)?;
        for (kind, seeds) in &self.refused_plans {
            writeln!(f, "{} plans refused with \"{kind}\": {}", seeds.len(), some_of(seeds))?;
        }
        for (finding, title) in TITLES {
            let found = self.findings.range((finding, 0)..=(finding, u64::MAX));
            writeln!(f, "{title}: {}", found.clone().count())?;
            for ((_, seed), what) in found.take(MOST_LISTED) {
                writeln!(f, "  {seed}: {what}")?;
            }
        }
        self.idle_suites().try_for_each(|suite| writeln!(f, "too few new loops ran in {suite}"))
    }
}
