//! Slices a statement out of one iteration of its loops.
//!
//! We walk the blocks backwards from the write, and keep an instruction if something kept uses it, and
//! a branch if its successors lead to different kept blocks. So the copy runs only what the original
//! ran. A loop that is not around the statement counts as one block, whose results come from scalars.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Obstacle;
use super::evaluate::Evaluator;
use super::plan::{Action, Copy, Piece};
use super::reach::Reaches;
use super::scalars::Scalar;
use super::statements::{Goal, Place, Position, Statement, Touch, step_of};
use crate::model::{BlockId, Exit, Function, LoopId, Op, ValueId};

pub struct Cook<'c, 'a, 'f> {
    pub evaluator: &'c mut Evaluator<'a, 'f>,
    pub reaches: &'c Reaches,
    pub scalars: &'c [Scalar],
    pub of_phi: &'c FxHashMap<ValueId, usize>,
    pub savings: &'c FxHashMap<ValueId, usize>,
}

/// One statement, as far as the walk has come. Pieces and actions are in reverse.
struct Slice {
    loops: Vec<LoopId>,
    position: Position,
    needed: FxHashSet<ValueId>,
    /// Blocks from which a needed phi takes a value.
    pinned: FxHashSet<BlockId>,
    touches: Vec<Touch>,
    actions: Vec<Action>,
    pieces: Vec<Piece>,
    /// The first kept piece from each block on. Absent if the write cannot be reached.
    next: FxHashMap<BlockId, usize>,
}

impl Cook<'_, '_, '_> {
    pub fn statement(
        &mut self,
        goal: Goal,
        goal_block: BlockId,
        step: usize,
    ) -> Result<Statement, Obstacle> {
        let (function, region) =
            (self.evaluator.space.analysis.function, self.evaluator.space.region);
        let (loops, position) =
            (region.loops_around(function, goal_block), (region.rank(goal_block), step));
        let mut slice = Slice {
            loops,
            position,
            needed: FxHashSet::default(),
            pinned: FxHashSet::default(),
            touches: Vec::new(),
            actions: Vec::new(),
            pieces: Vec::new(),
            next: FxHashMap::default(),
        };
        match goal {
            Goal::Effect(value) => self.copy(value, goal_block, position, &mut slice),
            Goal::Assign { scalar, value } => {
                let depth = slice.loops.len();
                slice.touches.push(Touch {
                    place: Place::Scalar(scalar),
                    writes: true,
                    depth,
                    position,
                    value: None,
                });
                slice.actions.push(Action::Write { value, cells: scalar });
                slice.needed.insert(value);
            }
        }
        if region.holds(goal_block) {
            self.take_instructions(goal_block, &mut slice);
        }
        slice.keep(goal_block, None, vec![None]);
        for &block in region.blocks[..position.0 - 1].iter().rev() {
            match self.loop_beside(block, &slice) {
                None => self.take_block(block, &mut slice),
                Some(id) if function.loops[id].header == block => self.take_loop(id, &mut slice)?,
                Some(_) => {}
            }
        }

        let last = slice.pieces.len() - 1;
        for piece in &mut slice.pieces {
            piece.successors.iter_mut().flatten().for_each(|next| *next = last - *next);
            for action in &mut piece.actions {
                if let Action::Merge(_, incoming) = action {
                    incoming
                        .iter_mut()
                        .for_each(|(from, _)| *from = last - slice.next[&BlockId::new(*from)]);
                }
            }
        }
        slice.pieces.reverse();
        Ok(Statement { loops: slice.loops, position, touches: slice.touches, recipe: slice.pieces })
    }

    /// The outermost loop that is around a block but not around the statement.
    fn loop_beside(&self, block: BlockId, slice: &Slice) -> Option<LoopId> {
        let space = &self.evaluator.space;
        space
            .region
            .loops_around(space.analysis.function, block)
            .into_iter()
            .find(|id| !slice.loops.contains(id))
    }

    fn take_block(&mut self, block: BlockId, slice: &mut Slice) {
        let (function, region) =
            (self.evaluator.space.analysis.function, self.evaluator.space.region);
        let own = &function.blocks[block];
        // The statement runs only in iterations that pass the loop's own test.
        let exit = function.headed_by(block).map(|id| region.loops[&id].exit);
        let stays = own.successors.iter().find(|&&next| Some(next) != exit);
        let successors =
            own.successors.iter().map(|next| stays.filter(|_| Some(*next) == exit).unwrap_or(next));
        let mut successors = successors.map(|next| slice.next.get(next).copied()).collect_vec();
        let decides = !successors.iter().all_equal();
        match own.exit {
            Exit::Branch(test) | Exit::Switch(test, _) if decides => _ = slice.needed.insert(test),
            _ => successors.truncate(1),
        }
        self.take_instructions(block, slice);
        slice.keep(block, decides.then_some(block), successors);
    }

    fn take_instructions(&mut self, block: BlockId, slice: &mut Slice) {
        let (function, region) =
            (self.evaluator.space.analysis.function, self.evaluator.space.region);
        let depth = region.loops_around(function, block).len();
        for (index, &value) in function.blocks[block].instructions.iter().enumerate().rev() {
            if !slice.needed.contains(&value) {
                continue;
            }
            let position = (region.rank(block), step_of(index));
            if let Some(&scalar) = self.savings.get(&value).filter(|_| position != slice.position) {
                slice.read(value, scalar, depth, (position.0, position.1 + 1), None);
            } else if let Some(&scalar) = self.of_phi.get(&value) {
                slice.read(value, scalar, depth, (position.0, 0), Some(value));
            } else if !matches!(function.values[value].op, Op::Phi(_)) {
                self.copy(value, block, position, slice);
            } else if function.headed_by(block).is_some() {
                let closed = self
                    .evaluator
                    .closed_form(value, block)
                    .expect("other phis of headers are scalars");
                slice.actions.push(Action::Compute(value, closed));
            } else {
                let node = |from| {
                    self.loop_beside(from, slice).map_or(from, |id| function.loops[id].header)
                };
                let incoming = function
                    .incoming(value)
                    .map(|(from, operand)| (node(from), operand))
                    .unique()
                    .collect_vec();
                slice.pinned.extend(incoming.iter().map(|incoming| incoming.0));
                slice.needed.extend(incoming.iter().map(|incoming| incoming.1));
                slice.actions.push(Action::Merge(
                    value,
                    incoming.into_iter().map(|(from, operand)| (from.index(), operand)).collect(),
                ));
            }
        }
    }

    fn copy(&mut self, value: ValueId, block: BlockId, position: Position, slice: &mut Slice) {
        let (function, region) =
            (self.evaluator.space.analysis.function, self.evaluator.space.region);
        let (own, invariant) = (&function.values[value], self.evaluator.invariants.get(&value));
        let mut operands = &invariant.map_or(&own.operands, |invariant| &invariant.operands)[..];
        let loops = region.loops_around(function, block);
        let effect = function
            .effects_in(block)
            .map(|id| &function.effects[id])
            .find(|effect| effect.instruction == Some(value));
        // Nothing in the region writes what an invariant load reads.
        for access in
            effect.iter().filter(|_| invariant.is_none()).flat_map(|effect| effect.accesses())
        {
            let (writes, value) =
                (function.accesses[access].writes, matches!(own.op, Op::Load(_)).then_some(value));
            slice.touches.push(Touch {
                place: Place::Memory(access),
                writes,
                depth: loops.len(),
                position,
                value,
            });
        }
        let mut address = None;
        if let Op::Load(access) | Op::Store(access) = own.op {
            // LLVM's later passes read an address in the counters better than the source's arithmetic.
            let ty = function.values[function.accesses[access].address].ty;
            address = self
                .reaches
                .footprint(access)
                .and_then(|known| self.evaluator.closed(&known.address, ty, &loops));
            if let Some(closed) = &mut address {
                closed.in_bounds = closed.base.is_some_and(|base| {
                    stays_in_bounds(function, function.accesses[access].address, base)
                });
            }
            operands = &operands[..operands.len() - usize::from(address.is_some())];
        }
        slice.needed.extend(operands);
        let is_reordered = self.scalars.iter().any(|scalar| scalar.fold.contains(&value));
        slice.actions.push(Action::Copy(Copy { value, address, is_reordered }));
    }

    /// Takes what the statement needs from a loop that has ended before it.
    fn take_loop(&mut self, id: LoopId, slice: &mut Slice) -> Result<(), Obstacle> {
        let (function, region) =
            (self.evaluator.space.analysis.function, self.evaluator.space.region);
        let (shape, header) = (region.loops[&id], function.loops[id].header);
        let is_inside = |value: &&ValueId| {
            self.evaluator.home(**value).is_some_and(|block| function.contains(id, block))
        };
        for value in slice.needed.iter().filter(is_inside).copied().sorted() {
            let ends_as = |phi: ValueId| {
                if shape.tests_first {
                    phi == value
                } else {
                    function.incoming(phi).contains(&(shape.latch, value))
                }
            };
            let phis = function.blocks[header].instructions.iter().filter(|&&phi| ends_as(phi));
            if let Some(&scalar) = phis.filter_map(|phi| self.of_phi.get(phi)).next() {
                let depth = region.loops_around(function, shape.exit).len();
                slice.read(value, scalar, depth, (region.rank(shape.exit), 0), None);
            } else if self.evaluator.invariants.contains_key(&value) {
                self.evaluator.make_available(value).ok_or(Obstacle::Outlives(id))?;
            } else {
                let closed =
                    self.evaluator.closed_form(value, shape.exit).ok_or(Obstacle::Outlives(id))?;
                slice.actions.push(Action::Compute(value, closed));
            }
        }
        let successors = vec![slice.next.get(&shape.exit).copied()];
        slice.keep(header, None, successors);
        Ok(())
    }
}

/// Whether the source promises that each step from a base to an address stays in one object.
fn stays_in_bounds(function: &Function, mut address: ValueId, base: ValueId) -> bool {
    while address != base
        && let Op::Offset { in_bounds: true, .. } | Op::Copy = function.values[address].op
    {
        address = function.values[address].operands[0];
    }
    address == base
}

impl Slice {
    fn read(
        &mut self,
        value: ValueId,
        scalar: usize,
        depth: usize,
        position: Position,
        savable: Option<ValueId>,
    ) {
        self.touches.push(Touch {
            place: Place::Scalar(scalar),
            writes: false,
            depth,
            position,
            value: savable,
        });
        self.actions.push(Action::Read { value, cells: scalar });
    }

    /// Ends a block. If it does nothing for the statement, control goes straight past it.
    fn keep(&mut self, block: BlockId, branch: Option<BlockId>, successors: Vec<Option<usize>>) {
        if self.actions.is_empty() && branch.is_none() && !self.pinned.contains(&block) {
            self.next.extend(successors[0].map(|next| (block, next)));
            return;
        }
        self.next.insert(block, self.pieces.len());
        let actions = self.actions.drain(..).rev().collect();
        self.pieces.push(Piece { actions, branch, successors });
    }
}
