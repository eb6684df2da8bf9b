//! Proves that addresses do not wrap where no flag says so, as with `size_t` subscripts.
//!
//! Every access lies inside the object that its pointer is based on. An address that moves by a
//! modest step in each iteration therefore cannot wrap: it would have left the object long before.

use super::ranges::Ranges;
use super::{Domain, Domains, Fact, Role};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::model::{AccessId, LoopId, Op, Size};
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Atoms, Kind, reduced};

/// How many of its first iterations a guard may keep an access out of.
const MOST_SKIPPED: i128 = 2;
/// How many rows a step may cross and still be compared with one.
const MOST_ROWS: i128 = 4;

/// No object is larger. LLVM allows half the address space, and no machine gives a process more.
pub fn largest_object(width: u32) -> i128 {
    1 << (width - 1).min(56)
}

/// Offsets up to this can be added a few times without wrapping.
pub fn modest(width: u32) -> i128 {
    1 << width.saturating_sub(6)
}

/// An address that is `origin` plus exact multiples of the counters deeper than `depth`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Walk {
    pub depth: u32,
    pub origin: Linear,
}

impl Walk {
    pub fn starts_near_its_pointer(&self, atoms: &Atoms, ranges: &Ranges, width: u32) -> bool {
        let pointer = atoms.pointer_part(&self.origin);
        !pointer.is_zero()
            && ranges.of(atoms, &(&self.origin - &pointer)).magnitude() <= modest(width)
    }
}

impl Domains<'_> {
    /// The width of an access's address, if it is sure to touch the object behind its pointer.
    fn stays_in_one_object(&self, id: AccessId) -> Option<u32> {
        let function = self.symbols.function;
        let access = &function.accesses[id];
        let width = function.values[access.address].ty.width()?;
        // On a small machine, a pointer made from an integer can run through all of memory.
        let is_from_integer = || {
            matches!(
                function.values[function.base_of(access.address)].op,
                Op::Other | Op::Constant(_)
            )
        };
        let is_confined = width == 64 || (width >= 32 && !is_from_integer());
        (is_confined && !access.partial && matches!(access.size, Size::Bytes(1..))).then_some(width)
    }

    /// A bound on a loop's counter, from an access that steps through memory in every iteration.
    pub(super) fn most_steps(&mut self, domain: &Domain, id: LoopId) -> Option<i128> {
        let function = self.symbols.function;
        let counter = self.symbols.counter(id);
        let known = domain.ranges.of_atom(&self.symbols.atoms, counter).hi;
        for block in self.symbols.flow.loops[id].blocks.clone() {
            if !self.symbols.flow.runs_each_iteration(id, block) {
                continue;
            }
            for access in
                function.effects_in(block).flat_map(|effect| function.effects[effect].accesses())
            {
                let Some(width) = self.stays_in_one_object(access) else { continue };
                if known < 1 << (width * 5 / 8) {
                    return None;
                }
                let address =
                    self.symbols.number(function.accesses[access].address, Reading::Modular, block);
                let line = address.and_then(|address| {
                    self.symbols.atoms.as_line(&reduced(address, width), counter)
                });
                if let Some(step) =
                    line.and_then(|line| line.1.as_constant()).filter(|&step| step != 0)
                {
                    return Some(largest_object(width) / step.abs() + 1);
                }
            }
        }
        None
    }

    /// Follows an address back along its loops, from the inside, for as long as each step is exact.
    /// What that shows about the sizes of the loops goes into `ranges`.
    pub(super) fn walk(
        &mut self,
        domain: &Domain,
        ranges: &mut Ranges,
        access: AccessId,
        address: &Linear,
    ) -> Walk {
        let function = self.symbols.function;
        let owner = function.blocks[function.block_of(access)].owner;
        let mut walk = Walk { depth: function.depth(owner), origin: address.clone() };
        let Some(width) = self.stays_in_one_object(access) else { return walk };
        let mut legs: Vec<Leg> = Vec::new();
        for id in function.outwards(owner) {
            let counter = self.symbols.counter(id);
            let line =
                self.symbols.atoms.as_line(legs.last().map_or(address, |leg| &leg.origin), counter);
            let Some((origin, step)) =
                line.filter(|_| self.ran_in_earlier_iterations(domain, counter))
            else {
                break;
            };
            legs.push(Leg { span: self.span(domain, id, &step), origin, step, longest_step: None });
        }
        // A loop whose step is exact spans less than an object, which may bound another's step.
        let atoms = &self.symbols.atoms;
        while let Some((index, longest)) = (0..legs.len()).find_map(|index| {
            Some((index, legs[index].newly_bounded(&legs, atoms, ranges, width)?))
        }) {
            legs[index].longest_step = Some(longest);
            if let Some((span, most)) = legs[index].bounded_span(width) {
                Formula::within(span, Interval::new(-most, most))
                    .conjuncts()
                    .iter()
                    .for_each(|fact| ranges.learn(atoms, fact));
            }
        }
        for leg in legs.into_iter().take_while(|leg| leg.longest_step.is_some()) {
            walk = Walk { depth: walk.depth - 1, origin: leg.origin };
        }
        walk
    }

    /// Whether the block also ran in the earlier iterations of a loop, with inner counters at 0.
    fn ran_in_earlier_iterations(&self, domain: &Domain, counter: Var) -> bool {
        let atoms = &self.symbols.atoms;
        let depth = atoms[counter].summary.depth;
        let facts = domain.facts.iter().map(|&id| &self.facts[id]);
        let mut guards = facts.filter(|fact| fact.is_guard() && fact.summary.depth >= depth);
        domain.forgotten < depth
            && guards.all(|guard| {
                let Formula::NonNegative(margin) = &guard.formula else { return false };
                let inner =
                    margin.only(|var, _| var != counter && atoms[var].summary.depth >= depth);
                let shrinks = |&Term(var, factor): &Term| {
                    factor < 0 && matches!(atoms[var].kind, Kind::Counter(_))
                };
                let slope = margin.factor(counter);
                let start = &(margin - &inner) - &Linear::term(counter, slope);
                inner.terms().iter().all(shrinks)
                    && (slope <= 0 || domain.ranges.of(atoms, &start).lo >= -MOST_SKIPPED * slope)
            })
    }

    /// In a loop that is sure to run an access each time: what it spans times some number, and that number.
    fn span(&mut self, domain: &Domain, id: LoopId, step: &Linear) -> Option<(Linear, i128)> {
        let depth = self.symbols.function.loops[id].depth;
        let iterations = self.symbols.iterations(id);
        let mut guards =
            domain.facts.iter().map(|&id| &self.facts[id]).filter(|fact| fact.is_guard());
        // Passing the loop's own test is no obstacle: it fails only in the last iteration.
        let exit = self.symbols.flow.loops[id].exits.first()?.0;
        let is_obstacle = |guard: &Fact| {
            guard.summary.depth >= depth
                && guard.role != (Role::Guard { tested_in: exit })
                && !self.passes_at_first(guard, depth)
        };
        let limit =
            iterations.sure_limit().filter(|limit| limit.step <= 64 && !guards.any(is_obstacle))?;
        let slips = self.settle_formula(domain, &limit.slips);
        self.rules_out(domain, &slips).then_some(())?;
        let room = self.settle(domain, &limit.room);
        Some((self.symbols.atoms.multiply(step, &room)?, limit.step))
    }

    /// Whether a guard only shrinks with counters deeper than `depth`, so that it holds when they are 0.
    fn passes_at_first(&self, guard: &Fact, depth: u32) -> bool {
        let atoms = &self.symbols.atoms;
        let Formula::NonNegative(margin) = &guard.formula else { return false };
        margin.terms().iter().all(|&Term(var, factor)| match atoms[var].summary.depth {
            own if own > depth => factor < 0 && matches!(atoms[var].kind, Kind::Counter(_)),
            own => own < depth,
        })
    }
}

/// How an address moves along one loop, with the counters of inner loops at 0.
struct Leg {
    origin: Linear,
    step: Linear,
    span: Option<(Linear, i128)>,
    /// Present once the step is known to be too short to wrap.
    longest_step: Option<i128>,
}

impl Leg {
    /// The last two steps may lead to no access, so they do not have to fit in the object.
    fn bounded_span(&self, width: u32) -> Option<(&Linear, i128)> {
        let (span, times) = self.span.as_ref()?;
        Some((span, times * (largest_object(width) + 2 * self.longest_step?)))
    }

    /// A first bound on the step: its own range, or a few times what another loop spans.
    fn newly_bounded(
        &self,
        legs: &[Leg],
        atoms: &Atoms,
        ranges: &Ranges,
        width: u32,
    ) -> Option<i128> {
        let spans = legs.iter().filter_map(|leg| leg.bounded_span(width));
        let by_spans = itertools::iproduct!(spans, -MOST_ROWS..=MOST_ROWS).filter_map(
            |((span, most), times)| {
                let rest = &self.step - &span.scaled(times)?;
                Some(ranges.of(atoms, &rest).magnitude().saturating_add(times.abs() * most))
            },
        );
        let own = std::iter::once_with(|| ranges.of(atoms, &self.step).magnitude());
        self.longest_step
            .is_none()
            .then(|| own.chain(by_spans).find(|&bound| bound <= 4 * modest(width)))?
    }
}
