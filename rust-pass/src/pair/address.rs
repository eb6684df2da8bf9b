//! The tests that need nothing but two addresses. They settle most pairs of ordinary code.

use super::Analysis;
use super::answer::{Directions, Doubt};
use super::directions::Meetings;
use crate::math::{Interval, Linear};
use crate::model::{AccessId, Size};
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Summary, Traits};

/// An address modulo the address space, with nothing assumed of where it is used.
pub struct Address {
    pub expression: Linear,
    pub summary: Summary,
    /// The depth of the innermost loop in which the pointer itself changes.
    pub pointer_depth: u32,
    pub pointer: Linear,
    /// The bytes that may be touched, counted from the pointer.
    reach: Interval,
    /// The low zero bits of this are those of every term but the pointer and the constant.
    unit: i128,
    size: Option<i128>,
    width: u32,
}

impl Address {
    /// For addresses that differ by a constant, whether they share a byte.
    pub fn overlaps_at_fixed_gap(&self, other: &Self) -> Option<bool> {
        (self.expression.terms() == other.expression.terms())
            .then(|| self.overlaps_modulo(other, 1 << self.width))?
    }

    /// `modulus` is a power of two.
    fn overlaps_modulo(&self, other: &Self, modulus: i128) -> Option<bool> {
        let ahead = |from: &Self, to: &Self| {
            Some((to.expression.constant - from.expression.constant) & (modulus - 1) < from.size?)
        };
        Some(ahead(self, other)? || ahead(other, self)?)
    }

    /// False if instances in the same `shared` outer iterations cannot meet.
    pub fn may_meet(&self, other: &Self, shared: u32) -> Result<bool, Doubt> {
        if self.pointer_depth.max(other.pointer_depth) > shared {
            return Err(Doubt::BaseVaries);
        }
        if self.pointer != other.pointer || self.width != other.width {
            return Err(Doubt::MayOverlap);
        }
        if self.summary.depth <= shared
            && let Some(overlaps) = self.overlaps_at_fixed_gap(other)
        {
            return Ok(overlaps);
        }
        let is_near = self.reach.hull(other.reach).magnitude() < 1 << (self.width - 1);
        let modulus = 1 << (self.unit | other.unit).trailing_zeros().min(self.width);
        Ok(!(is_near && self.reach.meet(other.reach).is_empty())
            && self.overlaps_modulo(other, modulus) != Some(false))
    }
}

impl Analysis<'_> {
    pub(crate) fn address(&mut self, access: AccessId) -> Option<&Address> {
        if self.addresses[access].is_none() {
            self.addresses[access] = Some(self.find_address(access).map(Box::new));
        }
        self.addresses[access].as_ref()?.as_deref()
    }

    pub(crate) fn addresses(&mut self, a: AccessId, b: AccessId) -> Result<[&Address; 2], Doubt> {
        self.address(a).ok_or(Doubt::NotAffine)?;
        self.address(b).ok_or(Doubt::NotAffine)?;
        Ok([a, b].map(|access| {
            self.addresses[access]
                .iter()
                .flatten()
                .next()
                .map(Box::as_ref)
                .expect("it was just found")
        }))
    }

    pub(crate) fn may_meet(
        &mut self,
        a: AccessId,
        b: AccessId,
        shared: u32,
    ) -> Result<bool, Doubt> {
        let [a, b] = self.addresses(a, b)?;
        a.may_meet(b, shared)
    }

    /// Whether two accesses are at fixed and different places behind one pointer, as `p->x` and `p->y`
    /// are. If a loop loads that pointer anew, it is another pointer.
    pub(super) fn are_other_members(&mut self, a: AccessId, b: AccessId) -> bool {
        let (left, right) = (self.aliases.target(a), self.aliases.target(b));
        left.base == right.base
            && self.aliases.roots(left.roots) == [left.base]
            && self.addresses(a, b).is_ok_and(|[a, b]| {
                a.expression.terms() == a.pointer.terms()
                    && a.overlaps_at_fixed_gap(b) == Some(false)
            })
    }

    fn find_address(&mut self, id: AccessId) -> Option<Address> {
        let function = self.function;
        let access = &function.accesses[id];
        let symbols = self.symbols();
        let expression = symbols.number(access.address, Reading::Modular, function.block_of(id))?;
        let atoms = &symbols.atoms;
        let pointer = atoms.pointer_part(&expression);
        let offset = &expression - &pointer;
        let size =
            if let Size::Bytes(bytes) = access.size { Some(i128::from(bytes)) } else { None };
        Some(Address {
            summary: atoms.summary(&expression),
            pointer_depth: atoms.summary(&pointer).depth,
            reach: size
                .map_or(Interval::ALL, |size| atoms.range(&offset) + Interval::new(0, size - 1)),
            unit: offset.terms().iter().fold(0, |unit, term| unit | term.1),
            width: function.values[access.address].ty.width()?,
            expression,
            pointer,
            size,
        })
    }

    /// A safe answer, at once, for a pair on which the solver could add little: no counter
    /// alone moves the addresses, and data decides where they point or how long their loops run.
    pub(super) fn meet_outside_affine_code(
        &mut self,
        a: AccessId,
        b: AccessId,
        apart_within: u32,
    ) -> Result<Option<Meetings>, Doubt> {
        let function = self.function;
        let [left, right] = self.addresses(a, b)?;
        let summary = left.summary.join(right.summary);
        let apart_within = match left.overlaps_at_fixed_gap(right) {
            Some(false) => apart_within.min(summary.depth),
            _ => apart_within,
        };
        let blocks = [a, b].map(|access| function.block_of(access));
        let depth = function.common_depth(blocks[0], blocks[1]);
        let mut around =
            blocks.iter().flat_map(|&block| function.outwards(function.blocks[block].owner));
        let moves_by_data_alone = summary.depth > 0 && !summary.has(Traits::COUNTER);
        let moves_by_counters_alone = summary.data_depth == 0 && summary.depth > 0;
        if moves_by_counters_alone
            || (!moves_by_data_alone && around.all(|id| self.symbols().is_counted(id)))
        {
            return Ok(None);
        }
        let mut found = Meetings::none(depth);
        (0..depth.min(apart_within)).for_each(|shared| {
            found.cover(shared, Directions::FORWARD | Directions::BACKWARD, Doubt::Indirect)
        });
        found.within_iteration = (depth < apart_within).then_some(Some(Doubt::Indirect));
        Ok(Some(found))
    }
}
