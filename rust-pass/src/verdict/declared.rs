//! Tells from debug information that two accesses stay in different arrays of one object.
//!
//! In the IR, `s->a[i] = s->b[i]` and `m[0][i] = m[1][i]` both look like `p[i] = p[i + 100]`. They
//! meet only where `i` has left its array, as it does in no valid call.

use std::ops::Range;

use itertools::Itertools;

use super::Judge;
use super::filling::Extent;
use crate::math::{Linear, Term};
use crate::model::{AccessId, DebugType, Layout, Source, TypeId, ValueId};
use crate::symbolic::atoms::Kind;

impl Judge<'_, '_> {
    pub fn are_in_other_arrays(&mut self, a: AccessId, b: AccessId) -> bool {
        let [Some(left), Some(right)] = [a, b].map(|access| self.declared_array(access)) else {
            return false;
        };
        left.end <= right.start || right.end <= left.start
    }

    /// The bytes, from the start of the object, of the innermost array that an access walks along.
    fn declared_array(&mut self, access: AccessId) -> Option<Range<i128>> {
        let Extent { start: address, size } = self.extent(access)?;
        let is_guarded = self.is_behind_a_test_on_counters(self.analysis.function.block_of(access));
        let atoms = &self.analysis.symbols().atoms;
        let pointer = atoms.pointer_part(&address);
        let offset = &address - &pointer;
        let Kind::Value { id, .. } = atoms[pointer.vars().next()?].kind else { return None };
        // Only then is the constant the first place that it touches.
        let has_only_counters =
            offset.vars().all(|var| matches!(atoms[var].kind, Kind::Counter(_)));
        (has_only_counters && !is_guarded).then_some(())?;

        let ty = self.object_type(id)?;
        // More rows may follow a row. What follows a struct may be its flexible member, or a payload.
        let start = match self.source.debug_type(ty) {
            DebugType { layout: Layout::Array { .. }, bytes, .. } => {
                offset.constant - offset.constant.checked_rem_euclid(bytes.into())?
            }
            _ => 0,
        };
        let array = array_at(self.source, ty, start, offset.constant, size.as_constant()?)?;
        let is_along =
            offset.terms().iter().all(|term| term.1 > 0 && term.1 < array.end - array.start);
        (is_along && self.surely_reaches(&offset) < array.end).then_some(array)
    }

    /// The declared type of what a pointer points at.
    pub(super) fn object_type(&self, pointer: ValueId) -> Option<TypeId> {
        let variable = self.source.variable(pointer)?;
        match self.source.debug_type(variable.ty?).layout {
            Layout::Pointer { to, .. } if !variable.is_address => to,
            _ => variable.ty,
        }
    }

    /// How far an offset gets in the loops whose lengths are constants.
    fn surely_reaches(&mut self, offset: &Linear) -> i128 {
        let symbols = self.analysis.symbols();
        let moves = offset.terms().iter().filter_map(|&Term(var, step)| {
            let Kind::Counter(id) = symbols.atoms[var].kind else { return None };
            symbols.iterations(id).last(&mut symbols.atoms)?.as_constant()?.checked_mul(step)
        });
        moves.fold(offset.constant, i128::saturating_add)
    }
}

/// The innermost array that has a scalar of this size at an offset, in a type that begins at `start`.
fn array_at(
    source: &dyn Source,
    ty: TypeId,
    start: i128,
    offset: i128,
    size: i128,
) -> Option<Range<i128>> {
    let bytes = |ty| i128::from(source.debug_type(ty).bytes);
    let holds = |&(ty, start): &(TypeId, i128)| (start..start + bytes(ty)).contains(&offset);
    holds(&(ty, start)).then_some(())?;
    match source.debug_type(ty).layout {
        Layout::Record(members) => {
            let members = members.iter().map(|own| (own.ty, start + i128::from(own.offset)));
            // Several hold it in a union.
            let (ty, start) = members.filter(holds).exactly_one().ok()?;
            array_at(source, ty, start, offset, size)
        }
        Layout::Array { of, lengths } => {
            let start_of = |bytes: i128| Some(offset - (offset - start).checked_rem(bytes)?);
            if let Layout::Array { .. } | Layout::Record(_) = source.debug_type(of).layout {
                return array_at(source, of, start_of(bytes(of))?, offset, size);
            }
            let row = bytes(of) * i128::from((*lengths.last()?)?);
            (bytes(of) == size).then_some(start_of(row)?..start_of(row)? + row)
        }
        Layout::Scalar | Layout::Pointer { .. } => None,
    }
}
