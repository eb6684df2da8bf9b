//! Looks for a dependence of the source loop that no copy carries any more.
//!
//! Unrolling can put both ends of one into a single iteration. Peeling and remainders can put them
//! into different loops, or outside any. Either way "parallel" would be wrong of the source.

use itertools::{Itertools, iproduct};

use super::{Condition, Inquiry, Judge, Reason};
use crate::budget::GaveUp;
use crate::model::{AccessId, LoopId};
use crate::pair::Screening;
use crate::pair::meeting::{Pair, View};
use crate::symbolic::atoms::Traits;

impl Judge<'_, '_> {
    pub(super) fn hidden_dependence(
        &mut self,
        inquiry: &mut Inquiry,
        copies: &[LoopId],
    ) -> Option<Reason> {
        if self.source.is_as_written() {
            return None;
        }
        let found = self.within_an_iteration(inquiry).and_then(|found| match found {
            None => self.beyond_the_loop(inquiry, copies),
            found => Ok(found),
        });
        found.map_or(Some(Reason::Budget), |found| found.map(Reason::Hidden))
    }

    /// Whether the verdict already speaks of an access, as part of a reduction or of a private slot.
    pub(super) fn is_accounted_for(&mut self, access: AccessId, inquiry: &Inquiry) -> bool {
        let roots = self.analysis.aliases.target(access).roots;
        let is_private = |condition: &Condition| matches!(condition, Condition::Private(slot) if self.analysis.aliases.roots(roots) == [*slot]);
        inquiry.reducing.iter().any(|entry| entry.0 == access)
            || inquiry.private.contains(&access)
            || inquiry.conditions.iter().any(is_private)
    }

    fn within_an_iteration(&mut self, inquiry: &mut Inquiry) -> Result<Option<AccessId>, GaveUp> {
        let function = self.analysis.function;
        let copies = self.copies(inquiry.id);
        let is_unrolled = copies.width > 1
            || (copies.is_obscure && copies.groups.iter().any(|group| group.len() > 1));
        let lane =
            |group: &[AccessId], place: usize| place as i128 * copies.width / group.len() as i128;
        for stores in
            copies.groups.iter().filter(|group| is_unrolled && function.accesses[group[0]].writes)
        {
            if self.is_accounted_for(stores[0], inquiry) {
                continue;
            }
            // A copy of a store goes missing when a later one overwrites it.
            let elements = stores
                .iter()
                .map(|&store| i128::from(function.accesses[store].lanes))
                .sum::<i128>();
            if elements % copies.width != 0 || (copies.is_obscure && elements < copies.step) {
                return Ok(Some(stores[0]));
            }
            for others in &copies.groups {
                for ((place, &store), (other_place, &other)) in
                    iproduct!(stores.iter().enumerate(), others.iter().enumerate())
                {
                    if lane(stores, place) != lane(others, other_place)
                        && self.surely_meet(store, other, inquiry.shared + 1, inquiry)?
                    {
                        return Ok(Some(store));
                    }
                }
            }
        }
        Ok(None)
    }

    fn beyond_the_loop(
        &mut self,
        inquiry: &mut Inquiry,
        copies: &[LoopId],
    ) -> Result<Option<AccessId>, GaveUp> {
        let (function, source) = (self.analysis.function, self.source);
        let own = inquiry.touches.iter().map(|touch| touch.access).unique().collect_vec();
        let own =
            own.into_iter().filter(|&access| !self.is_accounted_for(access, inquiry)).collect_vec();
        let location = |access: AccessId| source.effect_location(function.accesses[access].effect);
        // More than two copies may come from unrolling the loop around them, and so run it anew.
        let other_copy = copies
            .iter()
            .copied()
            .find(|&id| id != inquiry.id)
            .filter(|_| copies.len() == 2 && self.is_split(copies));
        let by_location = self.accesses_by_location.get_or_insert_with(|| {
            function
                .accesses
                .indices()
                .filter_map(|access| Some((location(access)?, access)))
                .into_group_map()
        });
        let twins = own
            .iter()
            .filter_map(|&access| location(access))
            .unique()
            .flat_map(|location| by_location[&location].clone());
        let outside = twins.filter(|&access| {
            let block = function.block_of(access);
            let owner = function.blocks[block].owner;
            (owner == function.loops[inquiry.id].parent || (owner.is_some() && owner == other_copy))
                && function.is_reachable(block)
                && !self.superseded.effects[function.accesses[access].effect]
        });
        for (&inner, outer) in iproduct!(&own, outside.collect_vec()) {
            let writes = function.accesses[inner].writes || function.accesses[outer].writes;
            let can_both_run = self
                .analysis
                .symbols()
                .flow
                .can_both_run(function.block_of(inner), function.block_of(outer));
            if writes && can_both_run && self.surely_meet(inner, outer, inquiry.shared, inquiry)? {
                return Ok(Some(inner));
            }
        }
        Ok(None)
    }

    /// Whether two loops are a widened one and its remainder, and not two runs of the same loop.
    fn is_split(&mut self, copies: &[LoopId]) -> bool {
        let (function, flow) = (self.analysis.function, &self.analysis.symbols().flow);
        let size = |id: LoopId| {
            let effects = flow.loops[id].effects(function);
            effects
                .flat_map(|effect| function.effects[effect].accesses())
                .map(|access| function.accesses[access].lanes)
                .sum::<u32>()
        };
        size(copies[0]) != size(copies[1])
            && function.loops[copies[0]].parent == function.loops[copies[1]].parent
    }

    /// Whether two accesses are proved to meet in one iteration of their `shared` loops, on no stride of zero.
    fn surely_meet(
        &mut self,
        a: AccessId,
        b: AccessId,
        shared: u32,
        inquiry: &mut Inquiry,
    ) -> Result<bool, GaveUp> {
        inquiry.budget.spend(1)?;
        let function = self.analysis.function;
        let assumes_strides = inquiry.conditions.iter().any(|condition| {
            matches!(condition, Condition::RowFits(..) | Condition::StrideNotZero(..))
        });
        if assumes_strides
            || [a, b].iter().any(|&access| function.accesses[access].partial)
            || !matches!(self.analysis.screen(a, b, shared), Screening::Compare { .. })
        {
            return Ok(false);
        }
        let (Ok(src), Ok(dst)) = (self.analysis.footprint(a), self.analysis.footprint(b)) else {
            return Ok(false);
        };
        let counters = self.analysis.counters(function.ancestor(src.owner, shared));
        let domains = &*self.analysis.domains();
        let is_sure = [&src, &dst].iter().all(|footprint| {
            !domains.symbols.atoms.summary(&footprint.address).has(Traits::PATH | Traits::DERIVED)
        });
        let pair = Pair { src: &src, dst: &dst, counters: &counters };
        let Ok(Some(mut meeting)) = pair.meeting(domains, shared, View::WithoutWraps) else {
            return Ok(false);
        };
        Ok(is_sure
            && meeting.doubt.is_none()
            && pair.confirm(domains, &mut meeting.lowering).is_ok()
            && matches!(meeting.lowering.problem.solve(&mut inquiry.budget), Ok(Some(_))))
    }
}
