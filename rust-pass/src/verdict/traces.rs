//! Looks for signs that passes which ran before we saw the code have hidden a race.
//!
//! LICM makes a store that every iteration repeats just once, before or after the loop. Unrolling
//! turns `a[i / 4] += x` into one update of each element.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::shared_stores::{place_of, shared_place};
use super::{Inquiry, Judge, Reason};
use crate::math::gcd;
use crate::model::{AccessId, EffectKind, Exit, LoopId, Op, Predicate, Type, ValueId};

const MOST_VISITS: usize = 64;

impl Judge<'_, '_> {
    pub(super) fn trace_of_a_race(
        &mut self,
        inquiry: &Inquiry,
        copies: &[LoopId],
    ) -> Option<Reason> {
        if self.source.is_as_written() {
            return None;
        }
        let moved = self.moved_store(inquiry, copies).map(Reason::Moved);
        moved
            .or_else(|| self.merged_store(inquiry, copies).map(Reason::Hidden))
            .or_else(|| self.lacks_a_store(inquiry, copies).then_some(Reason::Deleted))
    }

    /// Whether the compile step saw more shared stores than the verdict accounts for.
    fn lacks_a_store(&self, inquiry: &Inquiry, copies: &[LoopId]) -> bool {
        let function = self.analysis.function;
        let before = copies.iter().map(|&id| function.loops[id].shared_stores).max().unwrap_or(0);
        let left = inquiry.touches.iter();
        let left = left.filter_map(|own| shared_place(function, own.access, inquiry.id));
        // A reduction that was in memory is now stored once, after the loop.
        let is_folded = |&access: &AccessId| {
            !inquiry.reductions.is_empty()
                && function.accesses[access].writes
                && self.stores_a_result(access, &self.stored_sources(access, copies), copies)
        };
        let folded = function.accesses.indices().filter(is_folded);
        before > 0
            && left.chain(folded.map(|own| place_of(function, own))).unique().count()
                < before as usize
    }

    fn moved_store(&mut self, inquiry: &Inquiry, copies: &[LoopId]) -> Option<AccessId> {
        let (function, id) = (self.analysis.function, inquiry.id);
        let is_outside = |access: AccessId| {
            let block = function.block_of(access);
            let is_around =
                |owner| owner != id && function.contains(owner, function.loops[id].header);
            function.is_reachable(block) && function.blocks[block].owner.is_none_or(is_around)
        };
        let stores = function.accesses.iter_enumerated().filter(|(access, own)| {
            own.writes
                && function.effects[own.effect].kind == EffectKind::Plain
                && is_outside(*access)
        });
        // Only one of the copies may have kept the loop's location.
        let located = self.origins[id].as_ref().map_or(id, |origin| origin.1);
        stores.map(|store| store.0).find(|&store| {
            let was_inside = self.source.was_written_in(function.accesses[store].effect, located);
            was_inside != Some(false)
                && self.may_be_moved(store, was_inside.is_some(), inquiry, copies)
        })
    }

    fn may_be_moved(
        &mut self,
        store: AccessId,
        was_inside: bool,
        inquiry: &Inquiry,
        copies: &[LoopId],
    ) -> bool {
        let function = self.analysis.function;
        let sources = self.stored_sources(store, copies);
        // Without locations, that is one sign.
        let is_result = self.stores_a_result(store, &sources, copies);
        if !(was_inside || is_result || self.is_under_the_guard(store, inquiry.id)) {
            return false;
        }
        // The verdict speaks of a reduction whether or not the source kept it in memory.
        let is_folded = |&value: &ValueId| {
            let owner = function.values[value].block.and_then(|block| function.headed_by(block));
            matches!(function.values[value].op, Op::Phi(_))
                && owner.is_some_and(|id| self.step(value, id).is_none())
        };
        if !inquiry.reductions.is_empty() && sources.iter().any(is_folded) {
            return false;
        }
        // Peeling and remainders leave twins of the stores that are still in the loop.
        let mut key = |access: AccessId| {
            let location = self.source.effect_location(function.accesses[access].effect);
            (location, self.analysis.aliases.target(access).roots)
        };
        let wanted = key(store);
        let mut inside = inquiry.touches.iter().filter(|own| function.accesses[own.access].writes);
        (is_result && !was_inside) || !inside.any(|touch| key(touch.access) == wanted)
    }

    /// The instructions of some loops that the value of a store is computed from.
    fn stored_sources(&self, store: AccessId, loops: &[LoopId]) -> Vec<ValueId> {
        let function = self.analysis.function;
        let instruction = function.accesses[store].instruction;
        let stored = instruction.and_then(|own| function.values[own].operands.first());
        stored.map_or(Vec::new(), |&value| self.sources_in(value, loops))
    }

    /// Whether a store with those sources puts a result of the loops in a fixed place.
    fn stores_a_result(&self, store: AccessId, sources: &[ValueId], loops: &[LoopId]) -> bool {
        let address = self.analysis.function.accesses[store].address;
        !sources.is_empty() && self.sources_in(address, loops).is_empty()
    }

    /// The other sign: a store outside all loops that is made only if this one runs.
    fn is_under_the_guard(&mut self, store: AccessId, id: LoopId) -> bool {
        let (function, block) = (self.analysis.function, self.analysis.function.block_of(store));
        if self.origins[id].is_some() || function.blocks[block].owner.is_some() {
            return false;
        }
        let domains = self.analysis.domains();
        let limits = domains.symbols.iterations(id);
        let masks =
            limits.limits.iter().map(|limit| domains.symbols.atoms.summary(&limit.room).mask);
        let bound = masks.fold(0, |all, own| all | own);
        let [own, entered] = [block, function.loops[id].header].map(|block| domains.of(block));
        own.facts.iter().any(|fact| {
            entered.facts.contains(fact) && domains.facts[*fact].summary.mask & bound != 0
        })
    }

    /// The instructions of some loops that a short search finds a value to be computed from.
    fn sources_in(&self, value: ValueId, loops: &[LoopId]) -> Vec<ValueId> {
        let function = self.analysis.function;
        let (mut found, mut seen) = (vec![value], FxHashSet::from_iter([value]));
        for next in 0..MOST_VISITS {
            let Some(&value) = found.get(next) else { break };
            found.extend(function.values[value].operands.iter().filter(|&&own| seen.insert(own)));
        }
        found.retain(|&own| loops.iter().any(|&id| function.is_defined_in(own, id)));
        found
    }

    /// A store that runs less often than the loop's counter steps, in what may be an unrolled loop.
    /// That ends on an equality, as LLVM rewrites the test of a loop that counts by one.
    fn merged_store(&mut self, inquiry: &Inquiry, copies: &[LoopId]) -> Option<AccessId> {
        let (function, id) = (self.analysis.function, inquiry.id);
        let shape = self.analysis.symbols().flow.loops[id].clone();
        let ends_on_equality = shape.exits.iter().any(|edge| {
            matches!(function.blocks[edge.0].exit, Exit::Branch(test)
                if matches!(function.values[test].op, Op::Compare(Predicate::Equal | Predicate::NotEqual)))
        });
        if !ends_on_equality
            || !shape.children.is_empty()
            || self.vectorised[id]
            || copies.len() > 1
        {
            return None;
        }
        let mut counters = self.phis[id].clone();
        counters.retain(|&phi| matches!(function.values[phi].ty, Type::Integer(_)));
        let step = counters.into_iter().filter_map(|phi| self.step(phi, id)).fold(0, gcd);
        let mut stores = inquiry.touches.iter().map(|touch| touch.access).collect_vec();
        stores.retain(|&access| {
            function.accesses[access].writes && !self.is_accounted_for(access, inquiry)
        });
        let by_array = stores
            .iter()
            .copied()
            .into_group_map_by(|&own| self.analysis.aliases.target(own).roots);
        let elements = |stores: &[AccessId]| -> i128 {
            stores.iter().map(|&store| i128::from(function.accesses[store].lanes)).sum()
        };
        by_array.values().filter(|stores| elements(stores) < step).map(|stores| stores[0]).min()
    }
}
