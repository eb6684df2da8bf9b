//! Proves that addresses do not wrap where no flag says so, as with `size_t` subscripts.
//!
//! Every access lies inside the object that its pointer is based on. If a path of modest steps
//! leads from one instance to another, the address cannot have wrapped between them: it would
//! have left the object long before.

use smallvec::SmallVec;

use super::ranges::Ranges;
use super::{Domain, Domains, Fact, Role};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::model::{AccessId, BlockId, LoopId, Op, Size};
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Atoms, Kind, reduced};

/// How many of its first iterations a guard may keep an access out of.
const MOST_SKIPPED: i128 = 2;
/// How many rows a step may cross and still be compared with one.
const MOST_ROWS: i128 = 4;

/// No object is larger. LLVM allows half the address space, and no machine gives a process more.
fn largest_object(width: u32) -> i128 {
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
    /// The access runs at the origin itself.
    pub starts_at_origin: bool,
    /// Offsets from the origin at which it is sure to run too: the ends of its first row, plane...
    ends: Vec<Linear>,
}

impl Walk {
    /// Whether the walk passes within a modest step of an address.
    pub fn passes(&self, address: &Linear, atoms: &Atoms, ranges: &Ranges, width: u32) -> bool {
        let offset = address - &self.origin;
        let is_modest = |gap: &Linear| ranges.of(atoms, gap).magnitude() <= modest(width);
        is_modest(&offset) || self.ends.iter().any(|end| is_modest(&(&offset - end)))
    }

    pub fn passes_its_pointer(&self, atoms: &Atoms, ranges: &Ranges, width: u32) -> bool {
        let pointer = atoms.pointer_part(&self.origin);
        !pointer.is_zero() && self.passes(&pointer, atoms, ranges, width)
    }
}

/// How an address moves along one loop, with the counters of inner loops at 0.
struct Leg {
    depth: u32,
    origin: Linear,
    step: Linear,
    /// A guard may keep the access out of the first iterations.
    skips: bool,
    span: Option<Span>,
    /// Present once the step is known not to wrap.
    longest_step: Option<i128>,
}

/// How far an access that runs in every iteration moves from the first to the last.
struct Span {
    /// That distance times `times`, give or take two steps.
    rough: Linear,
    times: i128,
    exact: Option<Linear>,
}

impl Leg {
    fn bounded_span(&self, width: u32) -> Option<(&Linear, i128)> {
        let span = self.span.as_ref()?;
        Some((&span.rough, span.times * (largest_object(width) + 2 * self.longest_step?)))
    }
}

/// Where the exact legs before `count` end, counted from their origin, if they end alike below `depth`.
fn end_of(legs: &[Leg], count: usize, depth: u32, atoms: &Atoms) -> Option<Linear> {
    legs[..count].iter().try_fold(Linear::default(), |end, leg| {
        let span = leg.span.as_ref()?.exact.as_ref()?;
        (leg.longest_step.is_some() && atoms.summary(span).depth <= depth).then(|| &end + span)
    })
}

/// A bound on a leg's step that shows that it does not wrap.
fn bound_step(
    legs: &[Leg],
    index: usize,
    atoms: &Atoms,
    ranges: &Ranges,
    width: u32,
) -> Option<i128> {
    let leg = &legs[index];
    let size = |step: &Linear| ranges.of(atoms, step).magnitude();
    // It may be short itself, or within a few times what another loop spans.
    let spans = legs.iter().filter_map(|leg| leg.bounded_span(width));
    let by_spans =
        itertools::iproduct!(spans, -MOST_ROWS..=MOST_ROWS).filter_map(|((span, most), times)| {
            Some(size(&(&leg.step - &span.scaled(times)?)).saturating_add(times.abs() * most))
        });
    let short =
        std::iter::once(size(&leg.step)).chain(by_spans).find(|&bound| bound <= 4 * modest(width));
    // However long it is, it may only lead from the end of one row to the start of the next.
    short.or_else(|| {
        let end = end_of(legs, index, leg.depth - 1, atoms).filter(|_| !leg.skips)?;
        (size(&(&leg.step - &end)) <= modest(width)).then(|| largest_object(width) + modest(width))
    })
}

impl Domains<'_> {
    /// The width of an access's address, if the access is sure to touch memory there.
    fn touches_its_address(&self, id: AccessId) -> Option<u32> {
        let access = &self.symbols.function.accesses[id];
        let width = self.symbols.function.values[access.address].ty.width()?;
        (width >= 32 && !access.partial && matches!(access.size, Size::Bytes(1..))).then_some(width)
    }

    /// On a small machine, a pointer made from an integer can run through all of memory.
    fn stays_in_one_object(&self, address: &Linear, width: u32) -> bool {
        let (atoms, values) = (&self.symbols.atoms, &self.symbols.function.values);
        let is_given = |var| matches!(atoms[var].kind, Kind::Value { id, .. } if matches!(values[id].op, Op::Input(_) | Op::Load(_)));
        width == 64 || atoms.pointer_part(address).vars().any(is_given)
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
                let Some(width) = self.touches_its_address(access) else { continue };
                if known < 1 << (width * 5 / 8) {
                    return None;
                }
                let address =
                    self.symbols.number(function.accesses[access].address, Reading::Modular, block);
                let line =
                    address.filter(|address| self.stays_in_one_object(address, width)).and_then(
                        |address| self.symbols.atoms.as_line(&reduced(address, width), counter),
                    );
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
        let block = function.block_of(access);
        let mut walk = Walk {
            depth: function.block_depth(block),
            origin: address.clone(),
            starts_at_origin: true,
            ends: Vec::new(),
        };
        let Some(width) = self
            .touches_its_address(access)
            .filter(|&width| self.stays_in_one_object(address, width))
        else {
            return walk;
        };
        let mut legs: SmallVec<[Leg; 3]> = SmallVec::new();
        for id in function.outwards(function.blocks[block].owner) {
            let counter = self.symbols.counter(id);
            let line =
                self.symbols.atoms.as_line(legs.last().map_or(address, |leg| &leg.origin), counter);
            let Some(((origin, step), skips)) =
                line.zip(self.skips_first_iterations(domain, counter))
            else {
                break;
            };
            let span = self.span(domain, id, block, &step);
            legs.push(Leg {
                depth: function.loops[id].depth,
                origin,
                step,
                skips,
                span,
                longest_step: None,
            });
        }
        // A loop whose step is exact spans less than an object, which may bound another's step.
        let atoms = &self.symbols.atoms;
        let newly_bounded = |legs: &[Leg], ranges: &Ranges| {
            let mut open = (0..legs.len()).filter(|&index| legs[index].longest_step.is_none());
            open.find_map(|index| Some((index, bound_step(legs, index, atoms, ranges, width)?)))
        };
        while let Some((index, longest)) = newly_bounded(&legs, ranges) {
            legs[index].longest_step = Some(longest);
            if let Some((span, most)) = legs[index].bounded_span(width) {
                Formula::within(span, Interval::new(-most, most))
                    .conjuncts()
                    .iter()
                    .for_each(|fact| ranges.learn(atoms, fact));
            }
        }
        let exact = legs.iter().take_while(|leg| leg.longest_step.is_some()).count();
        if let Some(last) = legs[..exact].last() {
            let ends = (1..=exact).map_while(|count| {
                end_of(&legs, count, last.depth - 1, atoms).filter(|_| !last.skips)
            });
            walk = Walk {
                depth: last.depth - 1,
                origin: last.origin.clone(),
                starts_at_origin: !last.skips,
                ends: ends.collect(),
            };
        }
        walk
    }

    /// `None` unless the block also ran in the earlier iterations of a loop, with inner counters at
    /// 0. It may have skipped the very first ones.
    fn skips_first_iterations(&self, domain: &Domain, counter: Var) -> Option<bool> {
        let atoms = &self.symbols.atoms;
        let depth = atoms[counter].summary.depth;
        let facts = domain.facts.iter().map(|&id| &self.facts[id]);
        let mut guards = facts.filter(|fact| fact.is_guard() && fact.summary.depth >= depth);
        (domain.forgotten < depth).then_some(())?;
        guards.try_fold(false, |skips, guard| {
            let (start, slope) = self.along(guard, counter)?;
            let least = domain.ranges.of(atoms, &start).lo;
            (slope <= 0 || least >= -MOST_SKIPPED * slope)
                .then_some(skips || (slope > 0 && least < 0))
        })
    }

    /// A guard's margin as a line in one counter, if the counters of inner loops only shrink it.
    fn along(&self, guard: &Fact, counter: Var) -> Option<(Linear, i128)> {
        let atoms = &self.symbols.atoms;
        let Formula::NonNegative(margin) = &guard.formula else { return None };
        let inner = margin.only(|var, _| {
            var != counter && atoms[var].summary.depth >= atoms[counter].summary.depth
        });
        let shrinks =
            |&Term(var, factor): &Term| factor < 0 && matches!(atoms[var].kind, Kind::Counter(_));
        let slope = margin.factor(counter);
        inner
            .terms()
            .iter()
            .all(shrinks)
            .then(|| (&(margin - &inner) - &Linear::term(counter, slope), slope))
    }

    /// What an access in `block` spans along a loop that is sure to run it in each iteration.
    fn span(&mut self, domain: &Domain, id: LoopId, block: BlockId, step: &Linear) -> Option<Span> {
        let (counter, iterations) = (self.symbols.counter(id), self.symbols.iterations(id));
        let depth = self.symbols.function.loops[id].depth;
        let exit = self.symbols.flow.loops[id].exits.first()?.0;
        // Passing the loop's own test is no obstacle: it fails only in the last iteration.
        let is_obstacle = |guard: &Fact| {
            guard.summary.depth >= depth
                && guard.role != (Role::Guard { tested_in: exit })
                && self.along(guard, counter).is_none_or(|line| line.1 != 0)
        };
        let mut guards =
            domain.facts.iter().map(|&id| &self.facts[id]).filter(|fact| fact.is_guard());
        let limit =
            iterations.sure_limit().filter(|limit| limit.step <= 64 && !guards.any(is_obstacle))?;
        let slips = self.settle_formula(domain, &limit.slips);
        self.rules_out(domain, &slips).then_some(())?;
        let room = self.settle(domain, &limit.room);
        let rough = self.symbols.atoms.multiply(step, &room)?;
        let follows_test = block != exit && self.symbols.flow.dominates(exit, block);
        let exact =
            (limit.step == 1).then(|| if follows_test { &rough - step } else { rough.clone() });
        Some(Span { rough, times: limit.step, exact })
    }
}
