//! What became of the stacks of directives, against what enumeration says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::answers::Fate;
use super::enumerate::Legality;

const MOST_LISTED: usize = 20;

#[derive(Default)]
pub struct StackCounts(Vec<(u64, Fate, Legality)>);

impl StackCounts {
    pub(super) fn count(&mut self, seed: u64, fate: Fate, legality: Legality) {
        self.0.push((seed, fate, legality));
    }

    pub(super) fn merge(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// How many were applied, and how many there are.
    fn applied(&self, is_wanted: impl Fn(Legality) -> bool) -> (usize, usize) {
        let wanted = || self.0.iter().filter(|stack| is_wanted(stack.2));
        (wanted().filter(|stack| matches!(stack.1, Fate::Applied { .. })).count(), wanted().count())
    }

    pub fn percent_of_legal_applied(&self) -> f64 {
        let (applied, legal) = self.applied(|legality| legality == Legality::Legal);
        100.0 * applied as f64 / legal.max(1) as f64
    }
}

impl fmt::Display for StackCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let [all, legal, illegal] = [None, Some(Legality::Legal), Some(Legality::Illegal)]
            .map(|wanted| self.applied(|legality| wanted.is_none_or(|own| own == legality)))
            .map(|(applied, count)| format!("{applied} of {count}"));
        let percent = self.percent_of_legal_applied();
        writeln!(f, "stacks applied: {all}; legal: {legal} ({percent:.1}%); illegal: {illegal}")?;
        let mut surprises = BTreeMap::<_, BTreeSet<_>>::new();
        for (seed, fate, legality) in &self.0 {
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
            let listed = Vec::from_iter(seeds.iter().take(MOST_LISTED).map(u64::to_string));
            writeln!(f, "  {} {title}: {}", seeds.len(), listed.join(" "))?;
        }
        Ok(())
    }
}
