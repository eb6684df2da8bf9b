//! Dependences between two instructions.

mod address;
pub mod answer;
mod directions;
pub mod meeting;

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::address::Address;
use self::answer::{Answer, Doubt, Level};
use self::directions::Meetings;
use self::meeting::Pair;
use crate::alias::{Aliases, Relation};
use crate::budget::Budget;
use crate::domain::Domains;
use crate::domain::footprint::Footprint;
use crate::math::Var;
use crate::model::{AccessId, EffectId, EffectKind, Function, Host, LoopId};
use crate::symbolic::Symbols;
use crate::symbolic::exits::Precision;

/// Where data steers the loops or the addresses, no answer is exact, so a pair gets only this part of the budget.
const IRREGULAR_SHARE: u64 = 500;

/// The analysis of one function. It works things out when they are first asked for.
pub struct Analysis<'f> {
    pub function: &'f Function,
    pub(crate) host: &'f dyn Host,
    pub(crate) aliases: Aliases<'f>,
    /// The steps that one question may take.
    pub(crate) steps: u64,
    /// The access of each reachable instruction that has exactly one.
    only_accesses: IndexVec<EffectId, Option<AccessId>>,
    domains: Option<Box<Domains<'f>>>,
    addresses: IndexVec<AccessId, Option<Option<Box<Address>>>>,
    footprints: IndexVec<AccessId, Option<Option<Rc<Footprint>>>>,
    /// The number of each access's shape, and its shift from that.
    placements: IndexVec<AccessId, Option<(u32, i128)>>,
    shapes: FxHashMap<Footprint, u32>,
    meetings: FxHashMap<(Likeness, u32), Meetings>,
}

/// Two shapes and the gap between them. Pairs that are alike in this get the same answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Likeness(u32, u32, i128);

impl Likeness {
    fn reversed(self) -> Self {
        Self(self.1, self.0, -self.2)
    }
}

/// What the objects behind two accesses say about them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Screening {
    Apart,
    /// Their addresses decide, among instances that share fewer outer iterations than this.
    Compare {
        apart_within: u32,
    },
    MayOverlap,
}

impl<'f> Analysis<'f> {
    pub fn new(function: &'f Function, host: &'f dyn Host, steps: u64) -> Self {
        Self {
            function,
            host,
            aliases: Aliases::new(function, host),
            steps,
            only_accesses: function
                .effects
                .iter()
                .map(|effect| {
                    effect
                        .accesses()
                        .exactly_one()
                        .ok()
                        .filter(|_| function.is_reachable(effect.block))
                })
                .collect(),
            domains: None,
            addresses: function.accesses.iter().map(|_| None).collect(),
            footprints: index_vec![None; function.accesses.len()],
            placements: index_vec![None; function.accesses.len()],
            shapes: FxHashMap::default(),
            meetings: FxHashMap::default(),
        }
    }

    #[inline]
    pub(crate) fn domains(&mut self) -> &mut Domains<'f> {
        self.domains
            .get_or_insert_with(|| Box::new(Domains::new(Symbols::new(self.function, self.host))))
    }

    pub(crate) fn symbols(&mut self) -> &mut Symbols<'f> {
        &mut self.domains().symbols
    }

    /// How the instances of one instruction meet those of another.
    #[inline]
    pub fn depends(&mut self, src: EffectId, dst: EffectId) -> Answer {
        // Most pairs are a load and a store whose objects decide.
        if let (Some(a), Some(b)) = (self.only_accesses[src], self.only_accesses[dst]) {
            match self.screen(a, b, 0) {
                Screening::Apart => return Answer::Independent,
                Screening::MayOverlap => return Answer::Unknown(Doubt::MayOverlap, None),
                Screening::Compare { .. } => {}
            }
        }
        self.effects_meet(src, dst)
    }

    #[inline(never)]
    fn effects_meet(&mut self, src: EffectId, dst: EffectId) -> Answer {
        let function = self.function;
        let effects = [src, dst].map(|id| &function.effects[id]);
        let touches_nothing = EffectKind::Call { reads: false, writes: false };
        if effects
            .iter()
            .any(|effect| effect.kind == touches_nothing || !function.is_reachable(effect.block))
        {
            return Answer::Independent;
        }
        if !effects
            .iter()
            .all(|effect| matches!(effect.kind, EffectKind::Plain | EffectKind::Lifetime))
        {
            return Answer::Unknown(Doubt::Opaque, None);
        }
        let block = effects[0].block;
        if src == dst && function.block_depth(block) == 0 && !self.symbols().flow.is_repeated(block)
        {
            return Answer::Independent;
        }
        let writes = |access: AccessId| function.accesses[access].writes;
        // Of an instruction with several accesses, only what involves a write matters.
        let is_single = effects.iter().all(|effect| effect.accesses.len() == 1);
        let mut answer = Answer::Independent;
        for a in effects[0].accesses() {
            for b in effects[1].accesses().filter(|&b| is_single || writes(a) || writes(b)) {
                match self.screen(a, b, 0) {
                    Screening::Apart => {}
                    Screening::MayOverlap => return Answer::Unknown(Doubt::MayOverlap, None),
                    Screening::Compare { apart_within } => {
                        if let Err(doubt) = self.compare(a, b, apart_within, &mut answer) {
                            return Answer::Unknown(doubt, None);
                        }
                    }
                }
            }
        }
        answer
    }

    /// Adds the meetings of two accesses to an answer.
    fn compare(
        &mut self,
        a: AccessId,
        b: AccessId,
        apart_within: u32,
        answer: &mut Answer,
    ) -> Result<(), Doubt> {
        let function = self.function;
        let blocks = [a, b].map(|access| function.block_of(access));
        if blocks.iter().any(|&block| self.symbols().flow.is_repeated(block)) {
            return Err(Doubt::Irreducible);
        }
        if !self.may_meet(a, b, 0)? {
            return Ok(());
        }
        let found = match self.meet_outside_affine_code(a, b, apart_within)? {
            Some(found) => found,
            None => self.footprints_meet(a, b, apart_within)?,
        };
        let (mut vector, mut doubt) = (found.carried, found.doubt);
        let [a, b] = [a, b].map(|access| &function.accesses[access]);
        if let Some(within) = found.within_iteration
            && a.effect != b.effect
            && self.symbols().flow.can_both_run(blocks[0], blocks[1])
        {
            vector.include(std::iter::repeat(Level::at(0)));
            vector.same_iteration = true;
            doubt = doubt.or(within);
        }
        answer.include(vector, doubt.or((a.partial || b.partial).then_some(Doubt::Partial)));
        Ok(())
    }

    fn footprints_meet(
        &mut self,
        a: AccessId,
        b: AccessId,
        apart_within: u32,
    ) -> Result<Meetings, Doubt> {
        let (src, dst) = (self.footprint(a)?, self.footprint(b)?);
        let key = (self.likeness(a, b)?, apart_within);
        if let Some(known) = self.meetings.get(&key) {
            return Ok(known.clone());
        }
        if let Some(known) = self.meetings.get(&(key.0.reversed(), apart_within)) {
            return Ok(known.reversed());
        }
        let counters = self.counters(self.function.common_loop(src.owner, dst.owner));
        let pair = Pair { src: &src, dst: &dst, counters: &counters };
        let atoms = &self.symbols().atoms;
        let is_direct =
            [&src, &dst].iter().all(|footprint| atoms.summary(&footprint.address).data_depth == 0);
        let share =
            if is_direct && pair.precision(0) == Precision::Exact { 1 } else { IRREGULAR_SHARE };
        let mut budget = Budget::new(self.steps / share);
        let found = directions::find(
            self.domains(),
            pair,
            key.0 == key.0.reversed(),
            apart_within,
            &mut budget,
        );
        self.meetings.insert(key, found.clone());
        Ok(found)
    }

    /// Looks at objects and tags, for instances in the same `shared` outer iterations.
    #[inline(always)]
    pub(crate) fn screen(&mut self, a: AccessId, b: AccessId, shared: u32) -> Screening {
        let (left, right) = (self.aliases.target(a), self.aliases.target(b));
        // In C, a store gives allocated memory a new type. So between accesses that come from one
        // pointer, it is for their addresses to decide.
        if self.aliases.types_differ(left, right)
            && (!self.aliases.share_a_root(left, right) || self.are_other_members(a, b))
        {
            return Screening::Apart;
        }
        self.screen_objects(a, b, shared)
    }

    /// The same, whatever their types.
    #[inline(always)]
    pub(crate) fn screen_objects(&mut self, a: AccessId, b: AccessId, shared: u32) -> Screening {
        let (left, right) = (self.aliases.target(a), self.aliases.target(b));
        let relation = self.aliases.relation(left, right);
        if relation == Relation::Apart {
            return Screening::Apart;
        }
        let mut apart_within = u32::MAX;
        // Those tests know only natural loops, and another cycle could start a scope afresh.
        if Aliases::has_more_to_say(left, right) && self.symbols().flow.has_only_natural_loops() {
            apart_within = self.aliases.apart_within(a, b).unwrap_or(u32::MAX);
            if apart_within <= shared || self.aliases.bases_apart_within(a, b, shared) {
                return Screening::Apart;
            }
        }
        match relation {
            Relation::Related => Screening::Compare { apart_within },
            _ => Screening::MayOverlap,
        }
    }

    pub(crate) fn types_differ(&mut self, a: AccessId, b: AccessId) -> bool {
        let (left, right) = (self.aliases.target(a), self.aliases.target(b));
        self.aliases.types_differ(left, right)
    }

    pub(crate) fn footprint(&mut self, access: AccessId) -> Result<Rc<Footprint>, Doubt> {
        if self.footprints[access].is_none() {
            let footprint = self.domains().footprint(access, None).map(Rc::new);
            self.footprints[access] = Some(footprint);
        }
        self.footprints[access].clone().flatten().ok_or(Doubt::Opaque)
    }

    /// For accesses through one pointer.
    pub(crate) fn likeness(&mut self, a: AccessId, b: AccessId) -> Result<Likeness, Doubt> {
        let (a, b) = (self.placement(a)?, self.placement(b)?);
        Ok(Likeness(a.0, b.0, a.1 - b.1))
    }

    fn placement(&mut self, access: AccessId) -> Result<(u32, i128), Doubt> {
        if let Some(known) = self.placements[access] {
            return Ok(known);
        }
        let (shape, shift) = self.footprint(access)?.shape(&self.symbols().atoms);
        let next = self.shapes.len() as u32;
        Ok(*self.placements[access].insert((*self.shapes.entry(shape).or_insert(next), shift)))
    }

    /// The counters of a loop and those around it, outermost first.
    pub(crate) fn counters(&mut self, level: Option<LoopId>) -> SmallVec<[Var; 4]> {
        let function = self.function;
        let mut counters: SmallVec<_> =
            function.outwards(level).map(|id| self.symbols().counter(id)).collect();
        counters.reverse();
        counters
    }
}
