//! The counts and the failing seeds of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::answers::Fate;
use super::enumerate::Legality;

const MOST_LISTED: usize = 40;

#[derive(Default)]
pub struct Outcome {
    pub kernels: usize,
    /// The seeds whose result changed, each with what it printed.
    pub wrong: BTreeMap<u64, String>,
    /// The seeds with an answer that is missing, repeated or an internal error.
    pub badly_answered: BTreeMap<u64, String>,
    /// The seeds that could not be compiled or run.
    pub crashed: BTreeMap<u64, String>,
    /// By the automatic optimiser.
    pub changed_kernels: usize,
    pub changed_nests: usize,
    stacks: usize,
    applied: usize,
    behind_checks: usize,
    legal_applied: usize,
    /// By the kind of message.
    legal_refused: BTreeMap<String, BTreeSet<u64>>,
    illegal_refused: usize,
    /// By whether there is a run-time check, which may always pick the original.
    illegal_applied: BTreeMap<bool, BTreeSet<u64>>,
}

impl Outcome {
    pub(super) fn count_stack(&mut self, seed: u64, fate: Fate, legality: Legality) {
        self.stacks += 1;
        if let Fate::Applied { is_checked } = fate {
            self.applied += 1;
            self.behind_checks += usize::from(is_checked);
        }
        match (legality, fate) {
            (Legality::Legal, Fate::Applied { .. }) => self.legal_applied += 1,
            (Legality::Legal, Fate::Refused(kind)) => {
                self.legal_refused.entry(kind).or_default().insert(seed);
            }
            (Legality::Illegal, Fate::Applied { is_checked }) => {
                self.illegal_applied.entry(is_checked).or_default().insert(seed);
            }
            (Legality::Illegal, Fate::Refused(_)) => self.illegal_refused += 1,
            (Legality::LeftOut, _) => {}
        }
    }

    pub fn failures(&self) -> usize {
        self.wrong.len() + self.badly_answered.len() + self.crashed.len()
    }

    fn legal(&self) -> usize {
        self.legal_applied + self.legal_refused.values().map(BTreeSet::len).sum::<usize>()
    }

    pub fn percent_of_legal_applied(&self) -> f64 {
        100.0 * self.legal_applied as f64 / self.legal().max(1) as f64
    }

    fn write_stacks(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernels, stacks, applied, behind_checks, .. } = self;
        writeln!(
            f,
            "{kernels} kernels; {applied} of {stacks} stacks applied, {behind_checks} behind a check"
        )?;
        let (legal, percent) = (self.legal(), self.percent_of_legal_applied());
        writeln!(f, "legal: {} of {legal} applied ({percent:.1}%)", self.legal_applied)?;
        for (kind, seeds) in &self.legal_refused {
            writeln!(f, "  {} refused, \"{kind}\": {}", seeds.len(), listed(seeds))?;
        }
        writeln!(f, "illegal: {} refused", self.illegal_refused)?;
        for (&is_checked, seeds) in &self.illegal_applied {
            let how = if is_checked { "behind a check" } else { "with no check" };
            writeln!(f, "  {} applied {how}: {}", seeds.len(), listed(seeds))?;
        }
        Ok(())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.stacks > 0 {
            self.write_stacks(f)?;
        } else {
            let Self { kernels, changed_kernels, changed_nests, .. } = self;
            writeln!(f, "{kernels} kernels; {changed_nests} nests changed in {changed_kernels}")?;
        }
        for (title, failures) in [
            ("wrong results", &self.wrong),
            ("bad answers", &self.badly_answered),
            ("crashes", &self.crashed),
        ] {
            writeln!(f, "{title}: {}", failures.len())?;
            for (seed, what) in failures.iter().take(MOST_LISTED) {
                writeln!(f, "  {seed}: {what}")?;
            }
        }
        Ok(())
    }
}

fn listed(seeds: &BTreeSet<u64>) -> String {
    Vec::from_iter(seeds.iter().take(MOST_LISTED).map(u64::to_string)).join(" ")
}
