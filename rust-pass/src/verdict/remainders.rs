//! Sees through the vectoriser, by way of the scalar loop that it leaves behind.
//!
//! That loop resumes where the vector code stopped, or runs every iteration if the vector code is
//! bypassed. Read as always bypassed, it is the source's loop, and the vector code can be ignored.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::origins::Origins;
use crate::model::{BlockId, EffectId, LoopId, Source};
use crate::symbolic::Symbols;

/// How many blocks may lie between a remainder loop and the merge at which it resumes.
const MOST_STEPS: usize = 8;

/// The vector code for which a scalar loop speaks.
pub struct Superseded {
    pub loops: IndexVec<LoopId, bool>,
    pub effects: IndexVec<EffectId, bool>,
}

/// Tells `symbols`, which must not have been used yet, to take every such bypass.
pub fn take_bypasses(symbols: &mut Symbols, source: &dyn Source, origins: &Origins) -> Superseded {
    let (function, flow) = (symbols.function, &symbols.flow);
    let mut superseded = Superseded {
        loops: index_vec![false; function.loops.len()],
        effects: index_vec![false; function.effects.len()],
    };
    let is_vector = |effect: EffectId| {
        function.effects[effect].accesses().any(|access| function.accesses[access].lanes > 1)
    };
    for (id, own) in function.loops.iter_enumerated().filter(|own| own.1.vectorised) {
        let effects = || flow.loops[id].effects(function);
        let (Some((start, _)), false) = (&origins[id], effects().any(is_vector)) else {
            continue;
        };
        let locations: FxHashSet<_> =
            effects().filter_map(|effect| source.effect_location(effect)).collect();
        let is_twin = |&effect: &EffectId| {
            source.effect_location(effect).is_some_and(|location| locations.contains(&location))
        };
        let mut merges = function
            .dominators(own.header)
            .skip(1)
            .take(MOST_STEPS)
            .take_while(|&block| function.blocks[block].owner == own.parent);
        let found = merges.find_map(|merge| {
            let fork =
                function.blocks[merge].dominator.filter(|_| flow.predecessors[merge].len() > 1)?;
            let between = flow.between(fork, merge);
            let twins: Vec<_> = between
                .iter()
                .flat_map(|&block| function.effects_in(block))
                .filter(is_twin)
                .collect();
            twins.iter().copied().any(is_vector).then_some((merge, between, twins))
        });
        let Some((merge, between, twins)) = found else { continue };
        // A bypass comes before all the vector code.
        let is_before_twins = |from: &&BlockId| {
            twins.iter().all(|&twin| flow.rank[**from] < flow.rank[function.effects[twin].block])
        };
        let Some(&bypass) = flow.predecessors[merge].iter().find(is_before_twins) else { continue };
        symbols.bypasses.insert(merge, bypass);
        twins.into_iter().for_each(|twin| superseded.effects[twin] = true);
        for copy in between.into_iter().filter_map(|block| function.headed_by(block)) {
            superseded.loops[copy] =
                origins[copy].as_ref().is_some_and(|origin| origin.0 == *start);
        }
    }
    superseded
}
