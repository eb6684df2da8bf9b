//! Replaces verdicts by those that the same loops got earlier, when they were nearer to the source.

use itertools::Itertools;

use super::Remark;
use crate::model::{Location, Source};

/// From the best verdict to the worst.
const SEVERITY: [&str; 5] = ["Parallel", "Reduction", "Conditional", "Unknown", "Carried"];

/// Tells a source loop from others, in any copy of its function.
#[derive(Debug)]
pub(super) struct Identity {
    /// The file, line and column, and the calls through which the loop was inlined.
    place: (String, u32, u32, u64),
    /// The loops of a macro or of an array assignment share a place: how many of them are around
    /// this one, and how deep they nest.
    nesting: usize,
    levels: usize,
}

impl Identity {
    pub fn new(location: Location, nesting: usize, levels: usize, source: &dyn Source) -> Self {
        let calls = source.call_path(&location);
        Self { place: (location.file, location.line, location.column, calls), nesting, levels }
    }

    /// Where some levels have gone since, we cannot tell which.
    fn may_come_from(&self, earlier: &Self) -> bool {
        let gone = earlier.levels.saturating_sub(self.levels);
        let nesting = self.nesting.min(earlier.levels - 1);
        (nesting..=nesting + gone).contains(&earlier.nesting)
    }
}

/// Passes can hide or distort a dependence, but a verdict from before them holds of the source. So
/// it stands, unless it is "unknown" and two accesses have since been shown to meet.
pub fn correct(remarks: &mut [Remark], earlier: &[Remark]) {
    let identities =
        earlier.iter().flat_map(|remark| remark.identities.iter().map(move |own| (own, remark)));
    let by_place = identities.into_group_map_by(|entry| &entry.0.place);
    for remark in remarks {
        let candidates = remark.identities.iter().flat_map(|own| {
            let here = by_place.get(&own.place).into_iter().flatten();
            here.filter(|entry| own.may_come_from(entry.0)).map(|entry| entry.1)
        });
        let worst = candidates.max_by_key(|own| SEVERITY.iter().position(|&name| name == own.name));
        // With no locations, a loop can be recognised only if its function had no other.
        let only = earlier.iter().exactly_one().ok();
        let found =
            worst.or(only.filter(|only| only.location.is_none() && remark.location.is_none()));
        if let Some(found) = found.filter(|found| found.name != "Unknown" || !remark.has_conflict) {
            remark.take_verdict(found);
        }
    }
}

impl Remark {
    fn take_verdict(&mut self, other: &Self) {
        let is_about_the_ir = |key: &str| matches!(key, "Copies" | "Header");
        let own = std::mem::replace(&mut self.message, other.message.clone());
        (self.name, self.has_conflict) = (other.name, other.has_conflict);
        self.message.extras.retain(|piece| !is_about_the_ir(piece.key));
        self.message
            .extras
            .extend(own.extras.into_iter().filter(|piece| is_about_the_ir(piece.key)));
    }
}
