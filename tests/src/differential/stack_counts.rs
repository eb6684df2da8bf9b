//! What became of the stacks of directives, against what enumeration says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::answers::Fate;
use super::enumerate::Legality;

const MOST_LISTED: usize = 20;

pub struct Stack {
    pub seed: u64,
    pub fate: Fate,
    pub legality: Legality,
    /// Enumeration knows only dependences, and such a stack may be refused for its roundings too.
    pub may_contract: bool,
}

#[derive(Default)]
pub struct StackCounts(Vec<Stack>);

struct Share {
    applied: usize,
    all: usize,
}

impl StackCounts {
    pub(super) fn count(&mut self, stack: Stack) {
        self.0.push(stack);
    }

    pub(super) fn merge(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    fn share(&self, is_wanted: impl Fn(&Stack) -> bool) -> Share {
        let wanted = || self.0.iter().filter(|stack| is_wanted(stack));
        let applied = wanted().filter(|stack| matches!(stack.fate, Fate::Applied { .. })).count();
        Share { applied, all: wanted().count() }
    }

    fn legal(&self, may_contract: bool) -> Share {
        self.share(|stack| stack.legality == Legality::Legal && stack.may_contract == may_contract)
    }

    /// Of those on integers or under `-ffp-contract=off`.
    pub fn percent_of_legal_applied(&self) -> f64 {
        self.legal(false).percent()
    }
}

pub fn some_of(seeds: &BTreeSet<u64>) -> String {
    Vec::from_iter(seeds.iter().take(MOST_LISTED).map(u64::to_string)).join(" ")
}

impl Share {
    fn percent(&self) -> f64 {
        100.0 * self.applied as f64 / self.all.max(1) as f64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} ({:.1}%)", self.applied, self.all, self.percent())
    }
}

impl fmt::Display for StackCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        writeln!(f, "stacks applied: {}", self.share(|_| true))?;
        writeln!(f, "  of the legal, with nothing to contract: {}", self.legal(false))?;
        writeln!(f, "  of the legal, in contracted floating point: {}", self.legal(true))?;
        let illegal = self.share(|stack| stack.legality == Legality::Illegal);
        writeln!(f, "  of the illegal: {illegal}")?;
        let mut surprises = BTreeMap::<_, BTreeSet<_>>::new();
        for Stack { seed, fate, legality, .. } in &self.0 {
            let title = match (legality, fate) {
                (Legality::Legal, Fate::Refused(kind)) => format!("legal, refused with \"{kind}\""),
                // A run-time check may always pick the original.
                (Legality::Illegal, &Fate::Applied { is_checked }) => {
                    let how = if is_checked { "behind a check" } else { "with no check" };
                    format!("illegal, applied {how}")
                }
                _ => continue,
            };
            surprises.entry(title).or_default().insert(*seed);
        }
        for (title, seeds) in surprises {
            writeln!(f, "  {} {title}: {}", seeds.len(), some_of(&seeds))?;
        }
        Ok(())
    }
}
