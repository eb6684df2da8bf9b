//! The bytes that an access touches in each iteration. Equal footprints get equal answers.

use smallvec::SmallVec;

use super::ranges::Ranges;
use super::walk::{Walk, modest};
use super::{Domain, Domains, FactId, FactList, related};
use crate::math::{Formula, Linear};
use crate::model::{AccessId, Flags, LoopId, Op, Operator, Order, Size};
use crate::symbolic::atoms::{Atoms, Traits, reduced, type_range};
use crate::symbolic::exits::Precision;
use crate::symbolic::{SIGNED, UNSIGNED};

/// How many tests that have no bearing on the address are kept, to tell apart versions of a loop.
const MOST_UNRELATED: usize = 6;
const MOST_OPERATIONS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub owner: Option<LoopId>,
    pub address: Linear,
    pub size: Linear,
    /// The address is right only modulo `2^width`.
    pub wraps: bool,
    pub walk: Option<Walk>,
    pub width: u32,
    pub facts: FactList,
    /// The facts that bear on nothing else here. They can matter beside another footprint's.
    pub spare_facts: FactList,
    pub ranges: Ranges,
    /// The depth of the deepest loop around the access that data can end, or 0.
    pub uncounted: u32,
    /// How well the facts say when the access runs, for each loop around it, outermost first.
    pub precision: SmallVec<[Precision; 8]>,
}

impl Footprint {
    /// The footprint without its pointer, and without a small constant, which is returned. Two
    /// pairs on one pointer each get the same answer if their shapes and the gaps between them agree.
    pub fn shape(&self, atoms: &Atoms) -> (Self, i128) {
        let shift = if self.address.constant.abs() < modest(self.width) >> 8 {
            self.address.constant
        } else {
            0
        };
        let start = atoms.pointer_part(&self.address) + shift;
        let mut shape = Self { spare_facts: FactList::new(), ..self.clone() };
        shape.address = &self.address - &start;
        shape.walk.iter_mut().for_each(|walk| walk.origin = &walk.origin - &start);
        (shape, shift)
    }

    /// Whether two wrapping addresses differ by what their expressions do, in given iterations.
    pub fn walks_with(&self, other: &Self, shared: u32, atoms: &Atoms) -> bool {
        let reaches = |from: &Self, to: &Self| {
            let Some(walk) = &from.walk else { return false };
            let meets = |other: &Walk| {
                walk.depth.max(other.depth) <= shared
                    && walk.passes(&other.origin, atoms, &from.ranges, from.width)
            };
            to.walk.as_ref().is_some_and(meets)
                || (from.wraps
                    && !to.wraps
                    && walk.passes_its_pointer(atoms, &from.ranges, from.width))
        };
        !(self.wraps || other.wraps) || reaches(self, other) || reaches(other, self)
    }
}

impl Domains<'_> {
    /// With a `lag`, the footprint has the address that the access had so many iterations of a loop ago.
    pub fn footprint(&mut self, id: AccessId, lag: Option<(LoopId, u32)>) -> Option<Footprint> {
        let function = self.symbols.function;
        let (access, block) = (&function.accesses[id], function.block_of(id));
        let width = function.values[access.address].ty.width()?;
        let size = match access.size {
            Size::Bytes(bytes) => i128::from(bytes).into(),
            Size::Value(size) => self.symbols.number(size, UNSIGNED, block)?,
            Size::Unknown => return None,
        };
        let mut address = self.symbols.number(access.address, UNSIGNED, block)?;
        if let Some((id, lag)) = lag {
            let counter = self.symbols.counter(id);
            address = self.symbols.atoms.substitute(
                &address,
                counter,
                &(Linear::from(counter) - i128::from(lag)),
            )?;
        }
        let domain = self.of(block);
        let size = self.settle(&domain, &size);
        let address = self.settle(&domain, &address);
        let mut ranges = domain.ranges.clone();
        let (address, wraps, walk) = self.unwrapped(&domain, &mut ranges, id, address, width);

        let owner = function.blocks[block].owner;
        let mut mask =
            self.symbols.atoms.summary(&address).join(self.symbols.atoms.summary(&size)).mask;
        for id in function.outwards(owner) {
            let counter = self.symbols.counter(id);
            mask |= self.symbols.atoms[counter].summary.mask;
        }
        let (facts, mask, precision) = self.facts_about(&domain, mask);
        let ranges = ranges.only(&self.symbols.atoms, |atom| atom.mask & mask != 0);
        let is_spare = |id: &FactId| {
            !facts.contains(id) && !ranges.imply(&self.symbols.atoms, &self.facts[*id].formula)
        };
        let spare_facts = domain.facts.iter().copied().filter(is_spare).collect();
        let uncounted = function
            .depth(function.outwards(owner).find(|&id| !self.symbols.tests_only_counters(id)));
        Some(Footprint {
            owner,
            address,
            size,
            wraps,
            walk,
            width,
            facts,
            spare_facts,
            ranges,
            uncounted,
            precision,
        })
    }

    /// Takes out the terms that are multiples of the address space, where that helps, and says
    /// whether what is left may wrap.
    fn unwrapped(
        &mut self,
        domain: &Domain,
        ranges: &mut Ranges,
        access: AccessId,
        address: Linear,
        width: u32,
    ) -> (Linear, bool, Option<Walk>) {
        let wraps = address.only(|_, factor| factor.trailing_zeros() >= width);
        if wraps.is_zero() {
            return (address, false, None);
        }
        let (terms, wraps) = (&wraps, self.symbols.atoms.summary(&wraps));
        let short = reduced(address.clone(), width);
        let walk = self.walk(domain, ranges, access, &short);
        // With every offset `inbounds`, the pointer itself is in the object too.
        if !wraps.has(Traits::POINTER)
            && (walk.passes_its_pointer(&self.symbols.atoms, ranges, width)
                || self.starts_unwrapped(ranges, access, terms, &walk))
        {
            (short, false, Some(walk))
        } else if wraps.has(Traits::POINTER | Traits::PRODUCT) || walk.depth == 0 {
            (short, true, Some(walk))
        } else {
            (address, false, None)
        }
    }

    /// Whether the wraps of an address are all zero where its walk starts, as flags on products may show.
    fn starts_unwrapped(
        &mut self,
        ranges: &Ranges,
        access: AccessId,
        wraps: &Linear,
        walk: &Walk,
    ) -> bool {
        let function = self.symbols.function;
        let block = function.block_of(access);
        let mut wraps = Some(wraps.clone()).filter(|_| walk.starts_at_origin && walk.depth == 0);
        for id in function.outwards(function.blocks[block].owner) {
            let counter = self.symbols.counter(id);
            wraps =
                wraps.and_then(|wraps| self.symbols.atoms.substitute(&wraps, counter, &0.into()));
        }
        let Some(wraps) = wraps else { return false };
        // The access runs, so nothing that its address is computed from is poison.
        let mut ranges = ranges.only(&self.symbols.atoms, |atom| atom.depth == 0);
        let mut work = vec![function.accesses[access].address];
        for _ in 0..MOST_OPERATIONS {
            let Some(id) = work.pop() else { break };
            let value = &function.values[id];
            if let (Op::Arithmetic(Operator::Mul, flags), Some(width)) =
                (&value.op, value.ty.width())
                && flags.contains(Flags::NO_SIGNED_WRAP)
                && let Some(product) = self.symbols.number(id, SIGNED, block)
                && self.symbols.atoms.summary(&product).depth == 0
            {
                let fits = Formula::within(&product, type_range(width, Order::Signed));
                fits.conjuncts().iter().for_each(|fact| ranges.learn(&self.symbols.atoms, fact));
            }
            if matches!(value.op, Op::Arithmetic(..) | Op::Offset { .. } | Op::SignExtend) {
                work.extend(&value.operands);
            }
        }
        ranges.of(&self.symbols.atoms, &wraps).as_point() == Some(0)
    }

    /// The facts that bear on some atoms, a mask of all their atoms, and what leaving out the rest loses.
    fn facts_about(&self, domain: &Domain, mask: u64) -> (FactList, u64, SmallVec<[Precision; 8]>) {
        let bounds = domain
            .facts
            .iter()
            .map(|&id| &self.facts[id])
            .filter(|fact| fact.summary.has(Traits::COUNTER));
        let own = bounds.fold(mask, |mask, fact| mask | fact.summary.mask);
        let related = related(&self.facts, &domain.facts, mask);
        let (mut kept, mut mask, mut precision) =
            (FactList::new(), related, domain.precision.clone());
        let mut spare = MOST_UNRELATED;
        for &id in domain.facts.iter().rev() {
            let fact = &self.facts[id];
            let is_related = fact.summary.mask & related != 0 || fact.summary.mask == 0;
            // Alternatives multiply the solver's work, so they must bear on the access itself.
            let is_related =
                is_related && (fact.summary.mask & !own == 0 || fact.formula.comparisons() <= 2);
            let is_kept = is_related
                || (fact.formula.comparisons() <= 2
                    && spare > 0
                    && fact.summary.depth < precision.len().max(1) as u32
                    && !fact.summary.has(Traits::PIECEWISE));
            if is_kept {
                spare -= usize::from(!is_related);
                mask |= fact.summary.mask;
                kept.extend(
                    (!domain.ranges.imply(&self.symbols.atoms, &fact.formula)).then_some(id),
                );
            }
            if fact.is_guard() && fact.summary.data_depth > 0 {
                let level = &mut precision[fact.summary.data_depth as usize - 1];
                *level = Precision::without(fact.summary).max(*level);
            }
        }
        if let Some(level) = domain.forgotten.checked_sub(1) {
            precision[level as usize] = precision[level as usize].max(Precision::UpToData);
        }
        (kept, mask, precision)
    }
}
