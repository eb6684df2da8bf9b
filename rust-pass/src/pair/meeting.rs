//! The problem "these two footprints share a byte", for instances in the same outer iterations.

use smallvec::SmallVec;

use super::answer::Doubt;
use crate::budget::GaveUp;
use crate::domain::footprint::Footprint;
use crate::domain::{Domains, FactId};
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Var, gcd};
use crate::symbolic::atoms::{Atoms, Kind, Summary, Traits, reduced};
use crate::symbolic::exits::Precision;

pub struct Meeting<'a> {
    pub lowering: Lowering<'a>,
    /// For each common loop that is not shared, the destination's counter minus the source's.
    pub distances: SmallVec<[Linear; 4]>,
    /// Why a point of the problem might not be a real meeting.
    pub doubt: Option<Doubt>,
}

/// Two footprints, and the counters of the loops around both, outermost first.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub src: &'a Footprint,
    pub dst: &'a Footprint,
    pub counters: &'a [Var],
}

/// How a problem departs from the truth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Exact,
    /// No wide integer wraps. It has fewer points.
    WithoutWraps,
    /// Only plain bounds on counters are kept. It has more points, and is quick to solve.
    Rough,
}

/// The difference of two addresses, split by which instance each part belongs to.
struct Gap {
    shared: Linear,
    src: Linear,
    dst: Linear,
}

impl Gap {
    fn new(atoms: &Atoms, src: &Linear, dst: &Linear, shared: u32) -> Self {
        let own = |address: &Linear| address.only(|var, _| atoms[var].summary.depth > shared);
        let (own_src, own_dst) = (own(src), own(dst));
        Self { shared: &(src - &own_src) - &(dst - &own_dst), src: own_src, dst: own_dst }
    }

    fn parts(&self) -> [&Linear; 3] {
        [&self.shared, &self.src, &self.dst]
    }
}

impl<'a> Pair<'a> {
    /// Whether sharing the loop at this depth tells more than that its counters are equal.
    pub fn has_data_at(&self, domains: &Domains, depth: u32) -> bool {
        let is_tied = |summary: Summary| {
            summary.data_depth >= depth
                || summary.traits.contains(Traits::PRODUCT | Traits::PIECEWISE)
        };
        [self.src, self.dst].iter().any(|footprint| {
            is_tied(domains.symbols.atoms.summary(&footprint.address))
                || footprint.facts.iter().any(|&id| is_tied(domains.facts[id].summary))
        })
    }

    /// The problem, or `None` if a cheap test shows that it has no point.
    pub fn meeting(
        &self,
        domains: &'a Domains,
        shared: u32,
        view: View,
    ) -> Result<Option<Meeting<'a>>, Doubt> {
        let (atoms, src, dst) = (&domains.symbols.atoms, self.src, self.dst);
        let mut gap = Gap::new(atoms, &src.address, &dst.address, shared);
        if src.width != dst.width || !atoms.pointer_part(&gap.shared).is_zero() {
            return Err(Doubt::MayOverlap);
        }
        if [&gap.src, &gap.dst].iter().any(|own| !atoms.pointer_part(own).is_zero()) {
            return Err(Doubt::BaseVaries);
        }
        let wraps = view != View::WithoutWraps && !src.walks_with(dst, shared, atoms);
        if wraps {
            gap.shared = reduced(gap.shared, src.width);
        }

        // The bytes meet if the gap is in this window, give or take whole address spaces.
        let sizes = [src, dst]
            .map(|footprint| footprint.ranges.of(atoms, &footprint.size).hi.clamp(0, 1 << 64));
        let window = Interval::new(1 - sizes[0], sizes[1] - 1);
        let range = src.ranges.of(atoms, &gap.shared)
            + src.ranges.of(atoms, &gap.src)
            + dst.ranges.of(atoms, &gap.dst).scale(-1);
        let misses = range + window.scale(-1);
        let laps = match wraps {
            true => misses.exact_quotients(1 << src.width),
            false => Interval::point(0).meet(misses),
        };
        let lap = if laps == Interval::point(0) { 0 } else { 1 << src.width };
        let unit = gap.parts().iter().fold(lap, |unit, part| gcd(unit, part.content()));
        let is_between_units =
            unit > 1 && (gap.shared.constant - window.lo).rem_euclid(unit) > window.hi - window.lo;
        if laps.is_empty() || is_between_units || src.ranges.conflict(&dst.ranges, atoms, shared) {
            return Ok(None);
        }

        let doubt = self.doubt(atoms, &gap, shared);
        let has_counter =
            || gap.parts().iter().any(|part| atoms.summary(part).has(Traits::COUNTER));
        let is_indirect = [&gap.src, &gap.dst]
            .map(|own| atoms.summary(own))
            .iter()
            .any(|own| own.data_depth > shared && own.has(Traits::DATA | Traits::DERIVED));
        if is_indirect && (self.precision(shared) != Precision::Exact || !has_counter()) {
            return Err(doubt.unwrap_or(Doubt::Indirect));
        }
        // A product that may wrap can be nearly anywhere, and showing that takes long.
        if lap != 0
            && [&gap.src, &gap.dst].iter().any(|own| atoms.summary(own).has(Traits::PRODUCT))
        {
            return Err(doubt.unwrap_or(Doubt::NotAffine));
        }
        if view == View::Rough && (gap.shared.as_constant().is_none() || is_indirect) {
            return Err(doubt.unwrap_or(Doubt::NotAffine));
        }
        let mut meeting = self.instances(domains, shared, view)?;
        meeting.doubt = doubt.or((view == View::Rough).then_some(Doubt::NotAffine));
        let lowering = &mut meeting.lowering;
        let overlap = (|| {
            let mut difference = lowering.difference(&(&gap.shared + &gap.src), &gap.dst)?;
            if lap != 0 {
                difference.add_term(lowering.problem.variable(laps), -lap);
            }
            let sizes = [
                lowering.expression(Side::Src, &src.size)?,
                lowering.expression(Side::Dst, &dst.size)?,
            ];
            let (above, below) = (
                Formula::positive(&difference + &sizes[0]),
                Formula::positive(&sizes[1] - &difference),
            );
            lowering.problem.require_between(above, below);
            sizes.into_iter().for_each(|size| lowering.problem.require(Formula::positive(size)));
            Some(())
        })();
        overlap.ok_or(Doubt::Solver(GaveUp::Overflow))?;
        Ok(Some(meeting))
    }

    /// Adds the spare facts that could conflict with the other side, so that a point is a real meeting.
    pub fn confirm(&self, domains: &Domains, lowering: &mut Lowering) -> Result<(), Doubt> {
        for (side, own, other) in [(Side::Src, self.src, self.dst), (Side::Dst, self.dst, self.src)]
        {
            let others = other
                .facts
                .iter()
                .chain(&other.spare_facts)
                .filter(|id| !own.spare_facts.contains(id));
            let mask = others.fold(
                domains.symbols.atoms.summary(&other.address).mask | other.ranges.mask(),
                |mask, &id| mask | domains.facts[id].summary.mask,
            );
            for fact in own
                .spare_facts
                .iter()
                .map(|&id| &domains.facts[id])
                .filter(|fact| fact.summary.mask & mask != 0)
            {
                lowering.require(side, &fact.formula).ok_or(Doubt::Solver(GaveUp::Overflow))?;
            }
        }
        Ok(())
    }

    /// The problem "both run", wherever their addresses are.
    pub fn instances(
        &self,
        domains: &'a Domains,
        shared: u32,
        view: View,
    ) -> Result<Meeting<'a>, Doubt> {
        let mut lowering =
            Lowering::new(&domains.symbols.atoms, [&self.src.ranges, &self.dst.ranges], shared);
        lowering.without_wraps = view == View::WithoutWraps;
        let mut distances = SmallVec::new();
        let lowered = (|| {
            for &counter in &self.counters[shared as usize..] {
                let (src, dst) = (
                    lowering.variable(Side::Src, counter)?,
                    lowering.variable(Side::Dst, counter)?,
                );
                distances.push(&Linear::from(dst) - &src.into());
            }
            let is_kept =
                |&&id: &&FactId| view != View::Rough || domains.facts[id].is_plain_bound();
            for &id in self.src.facts.iter().filter(is_kept) {
                lowering.require(Side::Src, &domains.facts[id].formula)?;
            }
            for id in self.dst.facts.iter().filter(is_kept) {
                let fact = &domains.facts[*id];
                if fact.summary.depth > shared || !self.src.facts.contains(id) {
                    lowering.require(Side::Dst, &fact.formula)?;
                }
            }
            Some(())
        })();
        lowered.ok_or(Doubt::Solver(GaveUp::Overflow))?;
        Ok(Meeting { lowering, distances, doubt: None })
    }

    fn doubt(&self, atoms: &Atoms, gap: &Gap, shared: u32) -> Option<Doubt> {
        let own =
            [&gap.src, &gap.dst, &self.src.size, &self.dst.size].map(|part| atoms.summary(part));
        let own = own.into_iter().reduce(|a, b| a.join(b))?;
        if own.data_depth > shared && own.has(Traits::DATA | Traits::DERIVED) {
            return Some(if own.has(Traits::DATA) { Doubt::Indirect } else { Doubt::NotAffine });
        }
        // One value that we cannot see into is as good as a parameter. Two may be tied together.
        let is_value = |&var: &Var| matches!(atoms[var].kind, Kind::Value { .. } | Kind::Last(_));
        let is_tied = atoms.summary(&gap.shared).has(Traits::DERIVED)
            && gap.shared.vars().any(|var| is_value(&var));
        (is_tied || self.precision(shared) == Precision::Loose).then_some(Doubt::NotAffine)
    }

    /// Whether the loops inside the `shared` ones, or else the innermost, have known iterations.
    pub fn loops_are_counted(&self, shared: u32) -> bool {
        self.src.uncounted.max(self.dst.uncounted)
            <= shared.min(self.counters.len().max(1) as u32 - 1)
    }

    pub fn precision(&self, shared: u32) -> Precision {
        let levels = [self.src, self.dst]
            .into_iter()
            .flat_map(|footprint| &footprint.precision[shared as usize..]);
        levels.copied().max().unwrap_or_default()
    }
}
