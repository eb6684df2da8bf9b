//! Finds the source loop that each loop comes from.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{Function, Location, LoopId, Source};

/// Where each loop is in the source, and the loop that carries that place in the IR.
pub type Origins = IndexVec<LoopId, Option<(Location, LoopId)>>;

/// A remainder has no place of its own, but most of its code has the places of the loop that it finishes.
pub fn origins(function: &Function, source: &dyn Source) -> Origins {
    let mut origins: Origins =
        function.loops.indices().map(|id| Some((source.loop_location(id)?, id))).collect();
    if origins.iter().all(Option::is_some) {
        return origins;
    }
    let located = function.values.iter_enumerated().filter_map(|(id, value)| {
        Some((function.blocks[value.block?].owner?, source.value_location(id)?))
    });
    let (placed, unplaced): (Vec<_>, Vec<_>) =
        located.partition(|entry| origins[entry.0].is_some());
    let owners: FxHashMap<_, _> = placed
        .into_iter()
        .map(|(id, location)| ((function.loops[id].depth, location), id))
        .collect();
    let mut code = unplaced.into_iter().into_group_map();
    for id in function.loops.indices() {
        let Some(locations) = code.remove(&id) else { continue };
        let count = locations.len();
        let votes = locations.into_iter().filter_map(|location| {
            origins[*owners.get(&(function.loops[id].depth, location))?].clone()
        });
        let winner = votes
            .sorted()
            .dedup_by_with_count(|a, b| a.0 == b.0)
            .find(|(votes, _)| 2 * votes > count);
        origins[id] =
            winner.map(|winner| winner.1).or_else(|| Some((source.nearby_location(id)?, id)));
    }
    origins
}
