//! Counts the places that every iteration of a loop writes.
//!
//! Threads would race on those. If nothing reads the last value, LLVM deletes such a store, so a
//! link that finds fewer than there were at compile time must not call the loop parallel.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::{AccessId, EffectKind, Function, LoopId, Op, Origin, ValueId};

/// An address that takes more steps to follow is taken to move.
const MOST_VISITS: usize = 64;

/// An object, with the offset of a member if that is a constant.
type Place = (ValueId, Option<i64>);

pub fn counts(function: &Function) -> IndexVec<LoopId, u32> {
    let mut places: IndexVec<LoopId, FxHashSet<Place>> =
        function.loops.iter().map(|_| FxHashSet::default()).collect();
    for access in function.accesses.indices() {
        for id in function.outwards(function.blocks[function.block_of(access)].owner) {
            places[id].extend(shared_place(function, access, id));
        }
    }
    places.iter().map(|own| own.len() as u32).collect()
}

/// What a store writes, if the loop does not move it. Locals are judged by their lifetimes.
pub(super) fn shared_place(function: &Function, store: AccessId, id: LoopId) -> Option<Place> {
    let own = &function.accesses[store];
    (own.writes && function.effects[own.effect].kind == EffectKind::Plain).then_some(())?;
    let base = function.base_of(own.address);
    let is_local = matches!(function.values[base].op, Op::Input(Origin::Local));
    (!is_local && !moves(function, own.address, id)).then(|| place_of(function, store))
}

pub(super) fn place_of(function: &Function, access: AccessId) -> Place {
    let address = function.accesses[access].address;
    let base = function.base_of(address);
    let steps =
        std::iter::successors(Some(address), |&own| function.values[own].operands.first().copied());
    let mut offsets =
        steps.take_while(|&own| own != base).map(|own| match &function.values[own].op {
            Op::Offset { constant, scales, .. } => scales.is_empty().then_some(*constant),
            _ => Some(0),
        });
    (base, offsets.fold_options(0, i64::wrapping_add))
}

fn moves(function: &Function, address: ValueId, id: LoopId) -> bool {
    let (mut pending, mut seen) = (vec![address], FxHashSet::default());
    while let Some(next) = pending.pop() {
        let value = &function.values[next];
        if !function.is_defined_in(next, id) || !seen.insert(next) {
            continue;
        }
        match value.op {
            _ if seen.len() > MOST_VISITS => return true,
            Op::Phi(_) if value.block == Some(function.loops[id].header) => return true,
            Op::Input(_) | Op::Other => return true,
            Op::Load(access) => pending.push(function.accesses[access].address),
            _ => pending.extend(&value.operands),
        }
    }
    false
}
