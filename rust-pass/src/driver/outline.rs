//! A first look at every loop of a function, to find those that are worth planning for.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::{BlockId, EffectKind, Exit, Function, LoopId, Op, Origin, ValueId};

const MOST_FUSED: usize = 4;
/// How many blocks may stand between two neighbours, and how many loads behind an array's pointer.
const MOST_STEPS: usize = 6;
const MOST_VISITS: usize = 32;

#[derive(Clone, Default)]
pub struct Outline {
    /// It has a call, a volatile or atomic access, or a second way out.
    pub is_opaque: bool,
    /// Its length, or that of a loop in it, depends on what it reads as it goes.
    pub ends_on_data: bool,
    pub is_nest: bool,
    /// Some address in it comes from such a read.
    is_irregular: bool,
    writes: usize,
    exits: Vec<BlockId>,
}

impl Outline {
    fn is_counted(&self) -> bool {
        !self.is_opaque && !self.ends_on_data
    }

    /// Only a nest can gain on addresses that come from data.
    fn is_regular(&self) -> bool {
        self.is_counted() && (self.is_nest || !self.is_irregular)
    }

    pub fn is_promising(&self) -> bool {
        self.is_regular() && (self.is_nest || self.writes > 1)
    }
}

/// The innermost loop that moves a read from which a value is computed, if a short search finds one.
/// Stack slots do not count, as they may yet become registers.
fn loop_of_data(function: &Function, value: ValueId, user: BlockId) -> Option<LoopId> {
    // Each with whether it is part of an address.
    let (mut pending, mut seen, mut found) = (vec![(value, false)], FxHashSet::default(), None);
    while let Some((id, is_address)) = pending.pop().filter(|_| seen.len() < MOST_VISITS) {
        let value = &function.values[id];
        let Some(block) = value.block.filter(|&own| function.common_depth(own, user) > 0) else {
            continue;
        };
        match value.op {
            _ if !seen.insert((id, is_address)) => {}
            Op::Load(access) => {
                let address = function.accesses[access].address;
                let is_local =
                    function.values[function.base_of(address)].op == Op::Input(Origin::Local);
                pending.extend((!is_local).then_some((address, true)));
            }
            Op::Phi(_) if is_address && let Some(id) = function.headed_by(block) => {
                found = found.max(function.common_loop(Some(id), function.blocks[user].owner));
            }
            Op::Input(_) => {}
            _ => pending.extend(value.operands.iter().map(|&own| (own, is_address))),
        }
    }
    found
}

/// Notes where data steers the exit or the addresses of a block.
fn look_for_data(function: &Function, id: BlockId, outlines: &mut IndexVec<LoopId, Outline>) {
    let block = &function.blocks[id];
    let Some(owner) = block.owner.filter(|&own| !outlines[own].is_opaque) else { return };
    if let Exit::Branch(test) = block.exit
        && block.successors.iter().any(|&next| !function.contains(owner, next))
    {
        let steered = function.outwards(loop_of_data(function, test, id));
        steered.for_each(|own| outlines[own].ends_on_data = true);
    }
    let mut accesses = function.effects_in(id).flat_map(|own| function.effects[own].accesses());
    outlines[owner].is_irregular = outlines[owner].is_irregular
        || accesses
            .any(|own| loop_of_data(function, function.accesses[own].address, id) == Some(owner));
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
    function.blocks.indices().for_each(|id| look_for_data(function, id, &mut outlines));
    outlines
}

/// Runs of loops that follow each other directly, where each seems to use an array of an earlier
/// one. The longest come first.
pub fn neighbours(function: &Function, outlines: &IndexVec<LoopId, Outline>) -> Vec<Vec<LoopId>> {
    let next = |&id: &LoopId| {
        let onwards =
            |&block: &BlockId| function.blocks[block].successors.iter().copied().exactly_one().ok();
        let exit = outlines[id].exits.first().copied().filter(|_| outlines[id].is_regular());
        std::iter::successors(exit, onwards)
            .take(MOST_STEPS)
            .find_map(|block| function.headed_by(block))
            .filter(|&next| next != id && outlines[next].is_regular())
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
