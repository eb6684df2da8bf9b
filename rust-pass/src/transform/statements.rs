//! Cuts a region into statements. Each makes one write, and works out for itself all that it needs:
//! it repeats the loads and the branches that lead to the write, and nothing else.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Obstacle;
use super::evaluate::Evaluator;
use super::plan::{Action, Closed, Piece};
use super::reach::Reaches;
use super::recipe::Cook;
use super::scalars::{Carried, Scalar};
use crate::model::{AccessId, BlockId, Form, LoopId, Op, Type, ValueId};
use crate::symbolic::Reading;

const MOST_STATEMENTS: usize = 100;

/// A place in one iteration: the rank of a block, and a step within it.
pub type Position = (usize, usize);

pub struct Statement {
    pub loops: Vec<LoopId>,
    pub position: Position,
    pub touches: Vec<Touch>,
    pub recipe: Vec<Piece>,
}

/// A read or a write, and where the original makes it. That may be further out than its statement.
#[derive(Clone, Copy)]
pub struct Touch {
    pub place: Place,
    pub writes: bool,
    /// How many of its statement's loops are around it.
    pub depth: usize,
    pub position: Position,
    /// The value read, if a scalar could hold it for the statement.
    pub value: Option<ValueId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Memory(AccessId),
    Scalar(usize),
}

pub enum Goal {
    Effect(ValueId),
    Assign { scalar: usize, value: ValueId },
}

pub struct Program {
    /// In the original order.
    pub statements: Vec<Statement>,
    pub scalars: Vec<Scalar>,
    pub results: Vec<(ValueId, usize)>,
    /// The phis that scalars stand for.
    pub phis: Vec<ValueId>,
}

/// The step of a block's instruction. A read of what it has just saved is one later.
pub fn step_of(index: usize) -> usize {
    2 * index + 1
}

impl Evaluator<'_, '_> {
    /// A value as `user` sees it, from the counters.
    pub fn closed_form(&mut self, value: ValueId, user: BlockId) -> Option<Closed> {
        let function = self.space.analysis.function;
        let loops = self.space.region.loops_around(function, user);
        let number = self.space.analysis.symbols().number(value, Reading::Modular, user)?;
        let number = self.space.unwrapped(&number, &loops).unwrap_or(number);
        self.closed(&number, function.values[value].ty, &loops)
    }

    /// Where an instruction of the region stands.
    pub fn home(&self, value: ValueId) -> Option<BlockId> {
        let block = self.invariants.get(&value).map(|invariant| invariant.block);
        block
            .or(self.space.analysis.function.values[value].block)
            .filter(|&block| self.space.region.holds(block))
    }
}

impl Program {
    /// The `saved` values are read once, where the original reads them, and kept in scalars.
    pub fn new(
        evaluator: &mut Evaluator,
        reaches: &Reaches,
        saved: &FxHashSet<ValueId>,
    ) -> Result<Self, Obstacle> {
        let (function, region) = (evaluator.space.analysis.function, evaluator.space.region);
        let mut phis = Vec::new();
        for (id, header) in
            region.blocks.iter().filter_map(|&block| Some((function.headed_by(block)?, block)))
        {
            let own = function.blocks[header]
                .instructions
                .iter()
                .take_while(|&&phi| matches!(function.values[phi].op, Op::Phi(_)));
            let mut is_open = |phi: ValueId| {
                let after = function
                    .values
                    .iter()
                    .filter(|user| user.block.is_some_and(|block| !function.contains(id, block)));
                evaluator.closed_form(phi, header).is_none()
                    || after.flat_map(|user| &user.operands).any(|&used| used == phi)
                        && evaluator.closed_form(phi, region.loops[&id].exit).is_none()
            };
            phis.extend(own.filter(|&&phi| is_open(phi)).map(|&phi| (id, phi)));
        }
        let Carried { mut scalars, of_phi, assignments } = Carried::new(function, region, &phis);
        let mut add_scalar = |value, block| {
            scalars.push(Scalar {
                value,
                scope: region.loops_around(function, block),
                fold: FxHashSet::default(),
            });
            scalars.len() - 1
        };

        let (mut goals, mut savings) = (Vec::new(), FxHashMap::default());
        for &block in &region.blocks {
            let instructions = &function.blocks[block].instructions;
            let effects = function.effects_in(block).map(|id| &function.effects[id]);
            let writers: Vec<_> = effects
                .filter(|effect| effect.accesses().any(|id| function.accesses[id].writes))
                .map(|effect| effect.instruction)
                .collect();
            for (index, &value) in instructions.iter().enumerate() {
                if writers.contains(&Some(value)) {
                    goals.push((Goal::Effect(value), block, step_of(index)));
                } else if saved.contains(&value) {
                    let scalar = add_scalar(value, block);
                    savings.insert(value, scalar);
                    goals.push((Goal::Assign { scalar, value }, block, step_of(index)));
                }
            }
            for (index, &(scalar, value, _)) in
                assignments.iter().filter(|assignment| assignment.2 == block).enumerate()
            {
                goals.push((
                    Goal::Assign { scalar, value },
                    block,
                    step_of(instructions.len() + index),
                ));
            }
        }
        // A loop's first values come before the region's first block.
        let first = assignments.iter().filter(|assignment| !region.holds(assignment.2));
        let first: Vec<_> =
            first.map(|&(scalar, value, _)| Statement::first_value(scalar, value)).collect();

        let mut results: Vec<(ValueId, usize)> = Vec::new();
        let last_loop = function.blocks[region.exit.0].owner;
        let outside = function.blocks.iter_enumerated().filter(|block| !region.holds(block.0));
        for &value in outside
            .flat_map(|block| &block.1.instructions)
            .flat_map(|&user| &function.values[user].operands)
        {
            if evaluator.home(value).is_some() && results.iter().all(|result| result.0 != value) {
                // LLVM may have noted that memory never holds the address of some static variable.
                let base = function.base_of(value);
                if let (Type::Pointer(_), None, Some(id)) =
                    (function.values[value].ty, function.values[base].block, last_loop)
                    && evaluator.space.analysis.host.details(base).form != Form::Argument
                {
                    return Err(Obstacle::Outlives(id));
                }
                let scalar = add_scalar(value, region.exit.1);
                goals.push((Goal::Assign { scalar, value }, region.exit.1, step_of(results.len())));
                results.push((value, scalar));
            }
        }
        if goals.len() > MOST_STATEMENTS {
            return Err(Obstacle::TooLarge);
        }
        let mut cook =
            Cook { evaluator, reaches, scalars: &scalars, of_phi: &of_phi, savings: &savings };
        let rest = goals.into_iter().map(|(goal, block, step)| cook.statement(goal, block, step));
        let statements = first.into_iter().map(Ok).chain(rest).collect::<Result<_, _>>()?;
        Ok(Self { statements, scalars, results, phis: phis.iter().map(|own| own.1).collect() })
    }

    /// The freezes that the statements would run more often than the original does. Two runs of one
    /// may give different values.
    pub fn repeated_freezes(&self, evaluator: &Evaluator) -> Vec<ValueId> {
        let (analysis, region) = (&evaluator.space.analysis, evaluator.space.region);
        let copies = self.statements.iter().flat_map(|statement| {
            let actions = statement.recipe.iter().flat_map(|piece| &piece.actions);
            actions.filter_map(move |action| match action {
                Action::Copy(copy) => Some((copy.value, statement.loops.len())),
                _ => None,
            })
        });
        let mut seen = FxHashSet::default();
        let repeated = copies.filter(|&(id, depth)| {
            let home = |block| region.loops_around(analysis.function, block).len();
            analysis.function.values[id].op == Op::Other
                && analysis.host.details(id).form == Form::Freeze
                && (!seen.insert(id) || evaluator.home(id).map(home) != Some(depth))
        });
        repeated.map(|copy| copy.0).collect()
    }
}

impl Statement {
    fn first_value(scalar: usize, value: ValueId) -> Self {
        let position = (0, 0);
        let touch =
            Touch { place: Place::Scalar(scalar), writes: true, depth: 0, position, value: None };
        let piece = Piece {
            actions: vec![Action::Write { value, cells: scalar }],
            branch: None,
            successors: vec![None],
        };
        Self { loops: Vec::new(), position, touches: vec![touch], recipe: vec![piece] }
    }
}
