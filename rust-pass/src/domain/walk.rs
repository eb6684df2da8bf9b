//! Proves that addresses do not wrap where no flag says so, as with `size_t` subscripts.
//!
//! Every access lies inside the object that its pointer is based on. An address that moves by a
//! modest step in each iteration therefore cannot wrap: it would have left the object long before.

use super::{Domain, Domains, Role};
use crate::math::{Formula, Linear, Var};
use crate::model::{AccessId, LoopId, Op, Size};
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Kind, reduced};

/// How many of its first iterations a guard may keep an access out of.
const MOST_SKIPPED: i128 = 2;

/// No object is larger. LLVM allows half the address space, and no machine has over 57 bits.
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

impl Domains<'_> {
    fn stays_in_one_object(&self, id: AccessId) -> Option<u32> {
        let access = &self.symbols.function.accesses[id];
        let address = &self.symbols.function.values[access.address];
        let width = address.ty.width()?;
        // On a small machine, a pointer made from an integer can run through all of memory.
        let is_confined = width == 64 || matches!(address.op, Op::Offset { in_bounds: true, .. } | Op::Phi(_)) && width == 32;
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
            for access in function.effects_in(block).flat_map(|effect| function.effects[effect].accesses()) {
                let Some(width) = self.stays_in_one_object(access) else { continue };
                if known < 1 << (width * 5 / 8) {
                    return None;
                }
                let address = self.symbols.number(function.accesses[access].address, Reading::Modular, block);
                let line = address.and_then(|address| self.symbols.atoms.as_line(&reduced(address, width), counter));
                if let Some(step) = line.and_then(|line| line.1.as_constant()).filter(|&step| step != 0) {
                    return Some(largest_object(width) / step.abs() + 1);
                }
            }
        }
        None
    }

    /// Follows an address back along its loops, from the inside, for as long as each step is exact.
    pub(super) fn walk(&mut self, domain: &Domain, access: AccessId, address: &Linear) -> Walk {
        let function = self.symbols.function;
        let owner = function.blocks[function.block_of(access)].owner;
        let mut walk = Walk { depth: function.depth(owner), origin: address.clone() };
        let Some(width) = self.stays_in_one_object(access) else { return walk };
        // What the last loop is known to have covered.
        let mut covered = Linear::default();
        for id in function.outwards(owner) {
            let counter = self.symbols.counter(id);
            let Some((origin, step)) = self.symbols.atoms.as_line(&walk.origin, counter) else { break };
            let is_modest = |step: &Linear| domain.ranges.of(&self.symbols.atoms, step).magnitude() <= modest(width);
            let is_small = is_modest(&step) || (width == 64 && is_modest(&(&step - &covered)));
            if !is_small || !self.ran_in_earlier_iterations(domain, counter) {
                break;
            }
            covered = self.covered(domain, id, &step).unwrap_or_default();
            walk = Walk { depth: walk.depth - 1, origin };
        }
        walk
    }

    /// Whether the block also ran in the earlier iterations of a loop, with inner counters at 0.
    fn ran_in_earlier_iterations(&self, domain: &Domain, counter: Var) -> bool {
        let atoms = &self.symbols.atoms;
        let depth = atoms[counter].summary.depth;
        let facts = domain.facts.iter().map(|&id| &self.facts[id]);
        let mut guards = facts.filter(|fact| fact.role == Role::Guard && fact.summary.depth >= depth);
        domain.forgotten < depth
            && guards.all(|guard| {
                let Formula::NonNegative(margin) = &guard.formula else { return false };
                let inner = margin.only(|var, _| var != counter && atoms[var].summary.depth >= depth);
                let shrinks = |&(var, factor): &(Var, i128)| factor < 0 && matches!(atoms[var].kind, Kind::Counter(_));
                let slope = margin.factor(counter);
                let start = &(margin - &inner) - &Linear::term(counter, slope);
                inner.terms().iter().all(shrinks) && (slope <= 0 || domain.ranges.of(atoms, &start).lo >= -MOST_SKIPPED * slope)
            })
    }

    /// The bytes that an access spans in a loop that is sure to run it in every iteration.
    fn covered(&mut self, domain: &Domain, id: LoopId, step: &Linear) -> Option<Linear> {
        let depth = self.symbols.function.loops[id].depth;
        let iterations = self.symbols.iterations(id);
        let mut guards = domain.facts.iter().map(|&id| &self.facts[id]).filter(|fact| fact.role == Role::Guard);
        if !iterations.runs_to_end || guards.any(|guard| guard.summary.depth >= depth) {
            return None;
        }
        let last = iterations.last(&mut self.symbols.atoms)?;
        let last = self.settle(domain, &last);
        self.symbols.atoms.multiply(step, &last)
    }
}
