//! Counts the objects that every iteration of a loop writes at the same places.
//!
//! Threads would race on those. If nothing reads the last value, LLVM deletes such a store, so a
//! link that finds fewer than there were at compile time must not call the loop parallel.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use crate::model::{AccessId, EffectKind, Function, LoopId, Op, Origin, ValueId};

/// An address that takes more steps to follow is taken to move.
const MOST_VISITS: usize = 64;

pub fn counts(function: &Function) -> IndexVec<LoopId, u32> {
    let mut objects: IndexVec<LoopId, FxHashSet<ValueId>> =
        function.loops.iter().map(|_| FxHashSet::default()).collect();
    for access in function.accesses.indices() {
        for id in function.outwards(function.blocks[function.block_of(access)].owner) {
            objects[id].extend(shared_object(function, access, id));
        }
    }
    objects.iter().map(|own| own.len() as u32).collect()
}

/// What a store goes through, if the loop does not move it. Locals are judged by their lifetimes.
pub(super) fn shared_object(function: &Function, store: AccessId, id: LoopId) -> Option<ValueId> {
    let own = &function.accesses[store];
    (own.writes && function.effects[own.effect].kind == EffectKind::Plain).then_some(())?;
    let base = function.base_of(own.address);
    let is_local = matches!(function.values[base].op, Op::Input(Origin::Local));
    (!is_local && !moves(function, own.address, id)).then_some(base)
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
