//! A first look at every loop of a function, to find those that are worth planning for.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use crate::model::{BlockId, EffectKind, Function, LoopId, Op, ValueId};

const MOST_FUSED: usize = 4;
/// How many blocks may stand between two neighbours, and how many loads behind an array's pointer.
const MOST_STEPS: usize = 6;

#[derive(Clone, Default)]
pub struct Outline {
    /// It has a call, a volatile or atomic access, or a second way out.
    pub is_opaque: bool,
    pub is_nest: bool,
    writes: usize,
    exits: Vec<BlockId>,
}

impl Outline {
    pub fn is_promising(&self) -> bool {
        !self.is_opaque && (self.is_nest || self.writes > 1)
    }
}

pub fn outlines(function: &Function) -> IndexVec<LoopId, Outline> {
    let mut outlines = index_vec![Outline::default(); function.loops.len()];
    for (id, block) in function.blocks.iter_enumerated().filter(|block| block.1.owner.is_some()) {
        let effects = || function.effects_in(id).map(|effect| &function.effects[effect]);
        let is_opaque = effects().any(|effect| {
            matches!(
                effect.kind,
                EffectKind::Call { .. } | EffectKind::Volatile | EffectKind::Atomic
            )
        });
        let plain = effects().filter(|effect| effect.kind == EffectKind::Plain);
        let writes = plain
            .flat_map(|effect| effect.accesses())
            .filter(|&access| function.accesses[access].writes)
            .count();
        for around in function.outwards(block.owner) {
            let outline = &mut outlines[around];
            outline.is_opaque |= is_opaque;
            outline.is_nest |= Some(around) != block.owner;
            outline.writes += writes;
            let leaving = block.successors.iter().filter(|&&next| !function.contains(around, next));
            outline.exits.extend(leaving);
        }
    }
    for (id, own) in function.loops.iter_enumerated().rev() {
        outlines[id].is_opaque |= outlines[id].exits.len() != 1;
        if let Some(parent) = own.parent {
            outlines[parent].is_opaque |= outlines[id].is_opaque;
        }
    }
    outlines
}

/// Runs of loops that follow each other directly, where each seems to use an array of an earlier
/// one. The longest come first.
pub fn neighbours(function: &Function, outlines: &IndexVec<LoopId, Outline>) -> Vec<Vec<LoopId>> {
    let next = |&id: &LoopId| {
        let onwards =
            |&block: &BlockId| function.blocks[block].successors.iter().copied().exactly_one().ok();
        let exit = outlines[id].exits.first().copied().filter(|_| !outlines[id].is_opaque);
        std::iter::successors(exit, onwards)
            .take(MOST_STEPS)
            .find_map(|block| function.headed_by(block))
            .filter(|&next| next != id && !outlines[next].is_opaque)
            .filter(|&next| function.loops[next].parent == function.loops[id].parent)
    };
    if !function.loops.indices().any(|id| next(&id).is_some()) {
        return Vec::new();
    }
    let mut arrays = index_vec![Vec::new(); function.loops.len()];
    for (id, access) in function.accesses.iter_enumerated() {
        let array = array_of(function, access.address);
        for around in function.outwards(function.blocks[function.block_of(id)].owner) {
            arrays[around].push(array);
        }
    }
    let mut runs = Vec::new();
    for first in function.loops.indices() {
        let mut run = vec![first];
        for id in std::iter::successors(next(&first), next).take(MOST_FUSED - 1) {
            if !run.iter().any(|&own| arrays[own].iter().any(|array| arrays[id].contains(array))) {
                break;
            }
            run.push(id);
        }
        runs.extend(run.get(..2).filter(|_| run.len() > 2).map(<[LoopId]>::to_vec));
        runs.extend(Some(run).filter(|run| run.len() > 1));
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    runs
}

/// A guess: all arrays that hang on one object count as one.
fn array_of(function: &Function, address: ValueId) -> ValueId {
    (0..MOST_STEPS).fold(function.base_of(address), |base, _| match function.values[base].op {
        Op::Load(access) => function.base_of(function.accesses[access].address),
        _ => base,
    })
}
