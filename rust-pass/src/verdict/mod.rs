//! Says of a loop whether its iterations depend on one another.

mod cached;
pub mod conditions;
mod conflict;
pub mod copies;
mod declared;
pub mod examples;
mod filling;
mod memory;
pub mod opaque;
mod origins;
mod pattern;
mod reductions;
mod registers;
mod remainders;
mod restrict;
pub mod shared_stores;
mod splits;
mod traces;
mod work_arrays;

use std::collections::HashMap;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use self::conflict::{Conflict, Instance};
pub use self::pattern::{PLACES, Pattern};
pub use self::reductions::{Holder, Reduction};
use crate::budget::Budget;
use crate::math::Linear;
use crate::model::{
    AccessId, BlockId, EffectId, EffectKind, Exit, Location, LoopId, Op, Origin, Source, Type,
    ValueId,
};
use crate::pair::Analysis;
use crate::pair::answer::Doubt;
pub use crate::reduction::Fold;

#[derive(Debug)]
pub enum Verdict {
    /// No iteration depends on another, but for the reductions and given the conditions.
    Parallel {
        reductions: Vec<Reduction>,
        conditions: Vec<Condition>,
    },
    Carried(Carry),
    Unknown(Reason),
}

#[derive(Debug)]
pub enum Carry {
    Memory(Box<Conflict>),
    /// A header phi hands a value from each iteration to the next.
    Register(ValueId),
}

/// Something that holds in ordinary use, and that could be tested before the loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    NoOverlap(AccessId, AccessId),
    NoWrap(AccessId),
    /// The part of the address below this stride, in bytes, spans no more than the stride.
    RowFits(AccessId, Linear),
    StrideNotZero(AccessId, Linear),
    /// A stack slot that lives for one iteration.
    Private(ValueId),
    /// An array that each iteration fills before it reads it. Later code may read it too, if it `outlives`.
    WorkArray {
        access: AccessId,
        member: Option<String>,
        outlives: bool,
    },
    /// A phi holds what the last iteration loaded, which this one could load itself.
    Reloaded(ValueId),
    /// A phi follows from the iteration's number, but not by equal steps.
    Recomputed(ValueId),
    /// Iterations that the optimiser moved out of the loop, where we do not see them, keep their order.
    Peeled,
}

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    Unoptimised,
    Irreducible,
    /// It is, or holds, a loop that we have transformed, and so no longer shows the source's iterations.
    Transformed,
    /// A call, or a volatile or atomic access.
    Effect(EffectId),
    EarlyExit(BlockId),
    Pair(AccessId, AccessId, Doubt),
    /// Iterations of the source loop touch the same memory, but not in two iterations of one copy.
    Hidden(AccessId),
    /// A register holds what this load gave in an earlier iteration, which may be the optimiser's doing.
    Cached(AccessId),
    /// A store outside the loop that every iteration may have made.
    Moved(AccessId),
    /// Every iteration made a store that has been deleted since.
    Deleted,
    VectorRegister,
    Budget,
}

/// An access as one iteration sees it. With a lag, the iteration gets from a register what an
/// earlier one loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Touch {
    access: AccessId,
    lag: u32,
}

/// What has been found about one loop so far.
struct Inquiry {
    id: LoopId,
    /// How many loops are around it.
    shared: u32,
    budget: Budget,
    /// Those that remain to be checked against each other, in program order.
    touches: Vec<Touch>,
    /// Accesses that are part of a reduction, each with a number that its fellows share.
    reducing: Vec<(AccessId, usize)>,
    /// The accesses of work arrays.
    private: Vec<AccessId>,
    reductions: Vec<Reduction>,
    conditions: Vec<Condition>,
    unknown: Option<Reason>,
}

impl Inquiry {
    fn require(&mut self, condition: Condition) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }
}

/// Gives verdicts. The model must hold every instruction of the loops.
pub struct Judge<'a, 'f> {
    pub analysis: &'a mut Analysis<'f>,
    pub source: &'a dyn Source,
    users: IndexVec<ValueId, SmallVec<[ValueId; 4]>>,
    /// The phis of each loop's header.
    pub phis: IndexVec<LoopId, Vec<ValueId>>,
    known_copies: IndexVec<LoopId, Option<Rc<copies::Copies>>>,
    accesses_by_location: Option<HashMap<Location, Vec<AccessId>>>,
    pub origins: origins::Origins,
    pub superseded: remainders::Superseded,
    /// The loops that the vectoriser made or left, and their other copies.
    vectorised: IndexVec<LoopId, bool>,
}

impl<'a, 'f> Judge<'a, 'f> {
    pub fn new(analysis: &'a mut Analysis<'f>, source: &'a dyn Source) -> Self {
        let function = analysis.function;
        let origins = origins::origins(function, source);
        let places: FxHashSet<_> = function
            .loops
            .iter()
            .zip(&origins)
            .filter(|own| own.0.vectorised)
            .filter_map(|own| Some(&own.1.as_ref()?.0))
            .collect();
        let vectorised = function
            .loops
            .iter()
            .zip(&origins)
            .map(|(own, origin)| {
                own.vectorised || origin.as_ref().is_some_and(|origin| places.contains(&origin.0))
            })
            .collect();
        let superseded = remainders::take_bypasses(analysis.symbols(), source, &origins);
        let mut users = index_vec![SmallVec::new(); function.values.len()];
        let mut phis = index_vec![Vec::new(); function.loops.len()];
        for (id, value) in function.values.iter_enumerated() {
            for &operand in &value.operands {
                if users[operand].last() != Some(&id) {
                    users[operand].push(id);
                }
            }
            if let (Op::Phi(_), Some(owner)) =
                (&value.op, value.block.and_then(|block| function.headed_by(block)))
            {
                phis[owner].push(id);
            }
        }
        Self {
            analysis,
            source,
            users,
            phis,
            known_copies: index_vec![None; function.loops.len()],
            superseded,
            accesses_by_location: None,
            origins,
            vectorised,
        }
    }

    /// `copies` are all the loops that run parts of the same source loop, this one among them.
    pub fn verdict(&mut self, id: LoopId, copies: &[LoopId]) -> Verdict {
        let function = self.analysis.function;
        let shape = self.analysis.symbols().flow.loops[id].clone();
        if !function.optimised
            || shape.exits.iter().any(|edge| self.tests_a_stack_slot(edge.0, &shape.blocks))
        {
            return Verdict::Unknown(Reason::Unoptimised);
        }
        if shape
            .blocks
            .iter()
            .filter_map(|&block| function.headed_by(block))
            .any(|inner| function.loops[inner].transformed)
        {
            return Verdict::Unknown(Reason::Transformed);
        }
        if shape.irreducible {
            return Verdict::Unknown(Reason::Irreducible);
        }
        let effects = || shape.effects(function);
        let accesses = effects()
            .filter(|&effect| !self.superseded.effects[effect])
            .flat_map(|effect| function.effects[effect].accesses());
        let mut inquiry = Inquiry {
            id,
            shared: function.loops[id].depth - 1,
            budget: Budget::new(self.analysis.steps),
            touches: accesses.map(|access| Touch { access, lag: 0 }).collect(),
            reducing: Vec::new(),
            private: Vec::new(),
            reductions: Vec::new(),
            conditions: Vec::new(),
            unknown: None,
        };
        if inquiry.budget.spend(1 + inquiry.touches.len()).is_err() {
            return Verdict::Unknown(Reason::Budget);
        }
        let stores = inquiry.touches.iter().any(|touch| function.accesses[touch.access].writes);
        let is_barrier = |&effect: &EffectId| match function.effects[effect].kind {
            EffectKind::Call { reads: true, .. } if stores => true,
            _ => function.effects[effect].may_stall(),
        };
        let early_exit = self.analysis.symbols().iterations(id).early_exit;
        inquiry.unknown =
            effects().find(is_barrier).map(Reason::Effect).or(early_exit.map(Reason::EarlyExit));

        match self.check_registers(&mut inquiry) {
            // Vector code may compute an induction or a reduction in a way that we do not know.
            Some(Carry::Register(phi))
                if function.values[phi].ty == Type::Vector && self.vectorised[id] =>
            {
                inquiry.unknown.get_or_insert(Reason::VectorRegister);
            }
            Some(carry) => return Verdict::Carried(carry),
            None => {}
        }
        if function.loops[id].peeled && stores {
            inquiry.require(Condition::Peeled);
        }
        self.find_memory_reductions(&mut inquiry);
        if let Some(conflict) = self.check_memory(&mut inquiry) {
            return Verdict::Carried(Carry::Memory(Box::new(conflict)));
        }
        let unknown = inquiry.unknown.or_else(|| self.hidden_dependence(&mut inquiry, copies));
        match unknown.or_else(|| self.trace_of_a_race(&inquiry, copies)) {
            Some(reason) => Verdict::Unknown(reason),
            None => {
                Verdict::Parallel { reductions: inquiry.reductions, conditions: inquiry.conditions }
            }
        }
    }

    /// Whether a loop has no phi and its exit test loads a local variable, as before `mem2reg`.
    fn tests_a_stack_slot(&self, block: BlockId, blocks: &[BlockId]) -> bool {
        let function = self.analysis.function;
        let Exit::Branch(test) = function.blocks[block].exit else { return false };
        let loads_slot = |&operand: &ValueId| {
            matches!(function.values[operand].op, Op::Load(access)
                if matches!(function.values[function.accesses[access].address].op, Op::Input(Origin::Local)))
        };
        let has_call = |&block: &BlockId| {
            function.effects_in(block).any(|id| function.effects[id].may_stall())
        };
        function.blocks[block].owner.is_some_and(|id| self.phis[id].is_empty())
            && function.values[test].operands.iter().any(loads_slot)
            && !blocks.iter().any(has_call)
    }

    pub fn users_in(&self, value: ValueId, id: LoopId) -> impl Iterator<Item = ValueId> + '_ {
        self.users[value]
            .iter()
            .copied()
            .filter(move |&user| self.analysis.function.is_defined_in(user, id))
    }
}
