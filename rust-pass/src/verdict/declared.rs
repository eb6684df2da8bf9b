//! Tells from debug information that two accesses stay in different arrays of one object.
//!
//! In the IR, `s->a[i] = s->b[i]` and `m[0][i] = m[1][i]` both look like `p[i] = p[i + 100]`. They
//! meet only where `i` has left its array, as it does in no valid call.

use std::ops::Range;

use super::Judge;
use crate::model::{AccessId, Layout, Source, TypeId};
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
        let address = self.extent(access)?.start;
        let atoms = &self.analysis.symbols().atoms;
        let pointer = atoms.pointer_part(&address);
        let offset = &address - &pointer;
        let Kind::Value { id, .. } = atoms[pointer.vars().next()?].kind else { return None };
        // With any other term, the constant need not be where the walk starts.
        offset.vars().all(|var| matches!(atoms[var].kind, Kind::Counter(_))).then_some(())?;
        let variable = self.source.variable(id)?;
        let ty = match self.source.debug_type(variable.ty?).layout {
            Layout::Pointer { to, .. } if !variable.is_address => to?,
            _ => variable.ty?,
        };
        let bytes = i128::from(self.source.debug_type(ty).bytes);
        let within = offset.constant.checked_rem_euclid(bytes)?;
        let array = array_at(self.source, ty, within)?;
        let (start, length) = (offset.constant - within + array.start, array.end - array.start);
        // A walk that starts near the end may be one of the next array, as `b[i - 1]` is.
        let is_early = 2 * (offset.constant - start) < length;
        let is_along = offset.terms().iter().all(|term| term.1 > 0 && term.1 < length);
        (is_early && is_along).then_some(start..start + length)
    }
}

/// The innermost array of a type that holds an offset.
fn array_at(source: &dyn Source, ty: TypeId, offset: i128) -> Option<Range<i128>> {
    let bytes = |ty| i128::from(source.debug_type(ty).bytes);
    let inside = |ty, start: i128| {
        array_at(source, ty, offset - start).map(|own| own.start + start..own.end + start)
    };
    match source.debug_type(ty).layout {
        Layout::Record(members) => {
            let mut holders = members.iter().map(|own| (own.ty, i128::from(own.offset)));
            let holds =
                |&(ty, start): &(TypeId, i128)| (start..start + bytes(ty)).contains(&offset);
            let (ty, start) = holders.find(holds)?;
            // The members of a union share their bytes.
            holders.all(|other| !holds(&other)).then(|| inside(ty, start))?
        }
        Layout::Array { of, lengths } => {
            let row = bytes(of) * i128::from((*lengths.last()?)?);
            let start = offset - offset.checked_rem(row)?;
            inside(of, offset - offset % bytes(of)).or(Some(start..start + row))
        }
        Layout::Scalar | Layout::Pointer { .. } => None,
    }
}
