//! Finds the source loop that each loop comes from.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Function, Location, LoopId, Op, Source, Value};

/// Where each loop is in the source, and the loop that carries that place in the IR.
pub type Origins = IndexVec<LoopId, Option<(Location, LoopId)>>;

/// A remainder has no place of its own, but most of its code has the places of the loop that it finishes.
pub fn origins(function: &Function, source: &dyn Source) -> Origins {
    let mut origins: Origins =
        function.loops.indices().map(|id| Some((source.loop_location(id)?, id))).collect();
    if origins.iter().all(Option::is_some) {
        return origins;
    }
    // Stores keep their places best, so they alone vote in a loop that has any.
    let owner = |value: &Value| function.blocks[value.block?].owner;
    let is_store = |value: &&Value| matches!(value.op, Op::Store(_));
    let storing: FxHashSet<_> = function.values.iter().filter(is_store).filter_map(owner).collect();
    let voters = function.values.iter_enumerated().filter(|(_, value)| {
        is_store(value) || owner(value).is_some_and(|id| !storing.contains(&id))
    });
    let located =
        voters.filter_map(|(id, value)| Some((owner(value)?, source.value_location(id)?)));
    let (placed, unplaced): (Vec<_>, Vec<_>) =
        located.partition(|entry| origins[entry.0].is_some());
    let mut owners: FxHashMap<_, _> = placed
        .into_iter()
        .map(|(id, location)| ((function.loops[id].depth, location), id))
        .collect();
    let mut code = unplaced.into_iter().into_group_map();
    for id in function.loops.indices() {
        let Some(locations) = code.remove(&id) else { continue };
        let keys = locations
            .into_iter()
            .map(|location| (function.loops[id].depth, location))
            .collect_vec();
        let votes = keys.iter().filter_map(|key| origins[*owners.get(key)?].clone());
        let winner = votes
            .sorted()
            .dedup_by_with_count(|a, b| a.0 == b.0)
            .find(|(votes, _)| 2 * votes > keys.len());
        origins[id] =
            winner.map(|winner| winner.1).or_else(|| Some((source.nearby_location(id)?, id)));
        keys.into_iter().for_each(|key| _ = owners.entry(key).or_insert(id));
    }
    origins
}
