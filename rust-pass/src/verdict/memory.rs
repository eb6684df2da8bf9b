//! Checks every pair of a loop's accesses for a dependence that the loop carries.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::conditions::SHORTEST_ROW;
use super::conflict::Search;
use super::{Condition, Conflict, Inquiry, Judge, Reason, Touch};
use crate::budget::GaveUp;
use crate::model::{AccessId, EffectKind, Size, ValueId};
use crate::pair::answer::Doubt;
use crate::pair::{Likeness, Screening};

/// We look at this many conflicts for the one with the shortest distance.
const MOST_CONFLICTS: usize = 24;

/// What is carried over from one pair to the next.
#[derive(Default)]
struct Progress {
    conflicts: Vec<Conflict>,
    /// Pairs that were found to carry nothing, on no condition.
    cleared: FxHashSet<Likeness>,
    overlapping: FxHashSet<(ValueId, ValueId)>,
    reducing: FxHashMap<AccessId, usize>,
}

impl Judge<'_, '_> {
    pub(super) fn check_memory(&mut self, inquiry: &mut Inquiry) -> Option<Conflict> {
        let mut progress = Progress {
            reducing: inquiry.reducing.iter().copied().collect(),
            ..Progress::default()
        };
        if self.check_pairs(inquiry, &mut progress).is_err() {
            inquiry.unknown.get_or_insert(Reason::Budget);
        }
        if progress.conflicts.is_empty() {
            return None;
        }
        let copies = self.copies(inquiry.id);
        let conflicts = progress
            .conflicts
            .into_iter()
            .map(|conflict| self.in_source_iterations(conflict, &copies));
        conflicts.min_by_key(Conflict::rank)
    }

    /// Pairs on one object come first: only they can prove a dependence.
    fn check_pairs(
        &mut self,
        inquiry: &mut Inquiry,
        progress: &mut Progress,
    ) -> Result<(), GaveUp> {
        let function = self.analysis.function;
        let mut by_roots: Vec<_> = inquiry
            .touches
            .iter()
            .map(|&touch| (self.analysis.aliases.target(touch.access).roots, touch))
            .collect();
        by_roots.sort_by_key(|entry| entry.0);
        let mut groups: Vec<Vec<Touch>> = Vec::new();
        for group in by_roots.chunk_by(|a, b| a.0 == b.0) {
            let mut touches = group.iter().map(|entry| entry.1).collect_vec();
            match self.analysis.aliases.roots(group[0].0).to_vec()[..] {
                [slot] if self.lives_for_one_iteration(&touches) => {
                    inquiry.require(Condition::Private(slot))
                }
                _ => {
                    touches.sort_by_key(|touch| {
                        (
                            !function.accesses[touch.access].writes,
                            function.accesses[touch.access].lanes,
                        )
                    });
                    groups.push(touches);
                }
            }
        }
        let writes = |touch: &&Touch| function.accesses[touch.access].writes;
        for group in &groups {
            self.check_group(group, inquiry, progress)?;
            if progress.conflicts.len() == MOST_CONFLICTS {
                return Ok(());
            }
        }
        for (index, group) in groups.iter().enumerate() {
            for &store in group.iter().take_while(writes) {
                for (other_index, others) in
                    groups.iter().enumerate().filter(|other| other.0 != index)
                {
                    if inquiry.unknown.is_some() || !progress.conflicts.is_empty() {
                        return Ok(());
                    }
                    for other in others.iter().filter(|other| other_index > index || !writes(other))
                    {
                        self.check_pair(store, *other, inquiry, progress)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Checks the accesses to one object, again each time that a part of it proves to be a work array.
    fn check_group(
        &mut self,
        group: &[Touch],
        inquiry: &mut Inquiry,
        progress: &mut Progress,
    ) -> Result<(), GaveUp> {
        loop {
            let (conflicts, conditions) = (progress.conflicts.len(), inquiry.conditions.len());
            let unknown = inquiry.unknown.take();
            let outcome = self.check_each_pair(group, inquiry, progress);
            let doubt = inquiry.unknown;
            inquiry.unknown = unknown.or(doubt);
            outcome?;
            let suspect = match (progress.conflicts.get(conflicts), doubt) {
                (Some(conflict), _) => conflict.earlier.access,
                (None, Some(Reason::Pair(store, ..))) => store,
                _ => return Ok(()),
            };
            let assumed = inquiry.conditions.split_off(conditions);
            if inquiry.private.contains(&suspect) || !self.privatise(suspect, group, inquiry) {
                inquiry.conditions.extend(assumed);
                return Ok(());
            }
            progress.conflicts.truncate(conflicts);
            inquiry.unknown = unknown;
        }
    }

    /// The stores come first in the group.
    fn check_each_pair(
        &mut self,
        group: &[Touch],
        inquiry: &mut Inquiry,
        progress: &mut Progress,
    ) -> Result<(), GaveUp> {
        let accesses = &self.analysis.function.accesses;
        let stores = group.iter().take_while(|touch| accesses[touch.access].writes);
        for (index, &store) in stores.enumerate() {
            // Scalar code reads more like the source, so its conflicts should be found first.
            for &other in group[index..].iter().sorted_by_key(|other| accesses[other.access].lanes)
            {
                if progress.conflicts.len() == MOST_CONFLICTS {
                    return Ok(());
                }
                if ![store, other].iter().all(|touch| inquiry.private.contains(&touch.access)) {
                    self.check_pair(store, other, inquiry, progress)?;
                }
            }
        }
        Ok(())
    }

    /// Whether every use of a stack slot comes after a lifetime marker in the same iteration.
    fn lives_for_one_iteration(&mut self, touches: &[Touch]) -> bool {
        let function = self.analysis.function;
        let first = &function.effects[function.accesses[touches[0].access].effect];
        let flow = &self.analysis.symbols().flow;
        let is_marker = |touch: &Touch| {
            function.effects[function.accesses[touch.access].effect].kind == EffectKind::Lifetime
        };
        is_marker(&touches[0])
            && touches.iter().all(|touch| {
                is_marker(touch) || flow.dominates(first.block, function.block_of(touch.access))
            })
    }

    fn check_pair(
        &mut self,
        a: Touch,
        b: Touch,
        inquiry: &mut Inquiry,
        progress: &mut Progress,
    ) -> Result<(), GaveUp> {
        inquiry.budget.spend(1)?;
        if progress
            .reducing
            .get(&a.access)
            .is_some_and(|group| progress.reducing.get(&b.access) == Some(group))
        {
            return Ok(());
        }
        let outcome = match self.analysis.screen(a.access, b.access, inquiry.shared) {
            Screening::Apart => return Ok(()),
            Screening::MayOverlap => Err(Doubt::MayOverlap),
            Screening::Compare { .. } => self.compare(a, b, inquiry, progress),
        };
        let function = self.analysis.function;
        let mut is_based_outside = |touch: &Touch| {
            !function.is_defined_in(self.analysis.aliases.target(touch.access).base, inquiry.id)
        };
        // An address that is too intricate to follow looks like a new pointer.
        let outcome = match outcome {
            Err(Doubt::BaseVaries) if [a, b].iter().all(&mut is_based_outside) => {
                Err(Doubt::NotAffine)
            }
            outcome => outcome,
        };
        match outcome {
            Ok(()) => {}
            Err(Doubt::MayOverlap) if self.bound_the_loop(a.access, b.access, inquiry) => {
                inquiry.unknown.get_or_insert(Reason::Pair(a.access, b.access, Doubt::MayOverlap));
            }
            Err(Doubt::MayOverlap)
                if [a, b].iter().all(|touch| self.has_fixed_base(touch.access, inquiry.shared)) =>
            {
                let [left, right] =
                    [a, b].map(|touch| self.analysis.aliases.target(touch.access).base);
                if progress.overlapping.insert((left.min(right), left.max(right))) {
                    inquiry.conditions.push(Condition::NoOverlap(a.access, b.access));
                }
            }
            Err(Doubt::MayOverlap) => {
                _ = inquiry.unknown.get_or_insert(Reason::Pair(
                    a.access,
                    b.access,
                    Doubt::BaseVaries,
                ))
            }
            Err(doubt) => {
                _ = inquiry.unknown.get_or_insert(Reason::Pair(a.access, b.access, doubt))
            }
        }
        Ok(())
    }

    /// Whether the loop runs from one access's pointer to the other's, so that they cannot be apart.
    fn bound_the_loop(&mut self, a: AccessId, b: AccessId, inquiry: &Inquiry) -> bool {
        let Ok(pointers) = self
            .analysis
            .addresses(a, b)
            .map(|both| both.map(|address| address.pointer.vars().next()))
        else {
            return false;
        };
        let symbols = self.analysis.symbols();
        let iterations = symbols.iterations(inquiry.id);
        iterations.limits.iter().any(|limit| {
            pointers.iter().all(|pointer| {
                pointer.is_some_and(|pointer| symbols.atoms.mentions(&limit.room, pointer))
            })
        })
    }

    /// Whether two accesses through one pointer look like arrays of different types in one struct: they
    /// move at different speeds, from starts that are several elements apart.
    fn may_be_two_members(&mut self, a: AccessId, b: AccessId) -> bool {
        let function = self.analysis.function;
        let size = |access: AccessId| match function.accesses[access].size {
            Size::Bytes(bytes) => i128::from(bytes),
            _ => i128::MAX / SHORTEST_ROW,
        };
        self.analysis.types_differ(a, b)
            && self.analysis.addresses(a, b).is_ok_and(|[left, right]| {
                let (left, right) = (&left.expression, &right.expression);
                left.terms() != right.terms()
                    && (left.constant - right.constant).abs() >= SHORTEST_ROW * size(a).max(size(b))
            })
    }

    pub(crate) fn has_fixed_base(&mut self, access: AccessId, shared: u32) -> bool {
        self.analysis.address(access).is_some_and(|address| address.pointer_depth <= shared)
    }

    fn compare(
        &mut self,
        a: Touch,
        b: Touch,
        inquiry: &mut Inquiry,
        progress: &mut Progress,
    ) -> Result<(), Doubt> {
        if !self.analysis.may_meet(a.access, b.access, inquiry.shared)? {
            return Ok(());
        }
        let mut footprint = |touch: Touch| match touch.lag {
            0 => self.analysis.footprint(touch.access),
            lag => {
                let footprint =
                    self.analysis.domains().footprint(touch.access, Some((inquiry.id, lag)));
                footprint.map(Rc::new).ok_or(Doubt::Opaque)
            }
        };
        let footprints = [footprint(a)?, footprint(b)?];
        let function = self.analysis.function;
        let is_partial = [a, b].iter().any(|touch| function.accesses[touch.access].partial);
        let likeness =
            Some(self.analysis.likeness(a.access, b.access)?).filter(|_| a.lag + b.lag == 0);
        if likeness.is_some_and(|likeness| progress.cleared.contains(&likeness)) {
            return Ok(());
        }
        let counters = self.analysis.counters(Some(inquiry.id));
        let share = self.analysis.steps / 4 + 1;
        let mut search = Search {
            judge: self,
            accesses: [a.access, b.access],
            footprints: &footprints,
            counters: &counters,
        };
        match inquiry.budget.lend(share, |budget| search.run(budget))? {
            Ok(conditions) => {
                let is_general = conditions.is_empty()
                    && footprints.iter().all(|footprint| footprint.spare_facts.is_empty());
                progress.cleared.extend(likeness.filter(|_| is_general));
                conditions.into_iter().for_each(|condition| inquiry.require(condition));
            }
            Err(_)
                if self.may_be_two_members(a.access, b.access)
                    || self.are_in_other_arrays(a.access, b.access) =>
            {
                inquiry.require(Condition::NoOverlap(a.access, b.access))
            }
            Err(_) if is_partial => return Err(Doubt::Partial),
            Err(conflict) => progress.conflicts.push(*conflict),
        }
        Ok(())
    }
}
