//! Cuts a region into statements. Each makes one write: a store of the source, or an assignment to
//! a scalar that carries a value from one statement to another.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::footprints::Footprints;
use super::graph::{Graph, step_of};
use super::inputs::{Inputs, type_of};
use super::rounding::Rounding;
use super::scalars::Carried;
use crate::model::{self, BlockId, Form, LoopId, Operation, Operator, ValueId};
use crate::optimiser::kernel::{
    Access, Array, ArrayId, Kernel, Op, Position, Reduction, Statement, Type,
};
use crate::optimiser::obstacle::Obstacle;
use crate::reduction::{Chain, Uses};

const MOST_STATEMENTS: usize = 100;
/// A statement may repeat the work of so many others.
const MOST_REPEATED: usize = 3;

enum Goal {
    Effect(ValueId),
    Assign(ArrayId, ValueId),
    Save(ArrayId, ValueId),
}

/// The operation that joins two partial results.
fn joining(operator: Operator) -> Option<Operation> {
    Some(match operator {
        Operator::Add => Operation::Add,
        Operator::Mul => Operation::Mul,
        Operator::And => Operation::And,
        Operator::Or => Operation::Or,
        Operator::Xor => Operation::Xor,
        Operator::Min(order) => Operation::Min(order),
        Operator::Max(order) => Operation::Max(order),
        Operator::FloatAdd => Operation::FloatAdd,
        Operator::FloatMul => Operation::FloatMul,
        _ => return None,
    })
}

impl<'g, 'a, 'f> Graph<'g, 'a, 'f> {
    pub fn build(
        inputs: &'g mut Inputs<'a, 'f>,
        footprints: &'g Footprints,
        rounding: &'g Rounding,
        saved: &FxHashSet<ValueId>,
    ) -> Result<Kernel, Obstacle> {
        let mut graph = Self::new(inputs, footprints, rounding);
        let (function, region) = (graph.function, graph.region);
        let mut users: FxHashMap<ValueId, Vec<ValueId>> = FxHashMap::default();
        for &user in function.blocks.iter().flat_map(|block| &block.instructions) {
            let own =
                graph.operands(user).iter().filter(|&&used| graph.inputs.home(used).is_some());
            own.for_each(|&used| users.entry(used).or_default().push(user));
        }
        let carried = Carried::new(function, region, &graph.open_phis(&users));
        // The kernel numbers these scalars as `carried` does.
        for scalar in &carried.scalars {
            graph.add_scalar(scalar.phis[0].1, scalar.scope.clone())?;
        }
        graph.of_phi.extend(carried.of_phi.iter().map(|(&phi, &at)| (phi, ArrayId::new(at))));
        let goals = graph.goals(&carried, saved, &users)?;
        if goals.len() - graph.savings.len() > MOST_STATEMENTS {
            return Err(Obstacle::TooLarge);
        }
        graph.add_arrays();
        let reductions =
            goals.iter().map(|own| graph.reduction(own, &carried, &users)).collect_vec();
        for ((goal, block, position), reduction) in goals.into_iter().zip(reductions) {
            graph.add_statement(goal, block, position, reduction)?;
        }
        graph.find_overlaps();
        Ok(graph.kernel)
    }

    /// The phis at the top of loops that have no closed form, outermost first.
    fn open_phis(&mut self, users: &FxHashMap<ValueId, Vec<ValueId>>) -> Vec<(LoopId, ValueId)> {
        let (function, region) = (self.function, self.region);
        let mut phis = Vec::new();
        for (id, header) in
            region.blocks.iter().filter_map(|&own| Some((function.headed_by(own)?, own)))
        {
            let own = function.blocks[header].instructions.iter().copied();
            for phi in own.take_while(|&phi| matches!(function.values[phi].op, model::Op::Phi(_))) {
                let is_used_after = users
                    .get(&phi)
                    .into_iter()
                    .flatten()
                    .any(|&user| !function.is_defined_in(user, id));
                if self.closed_form(phi, header).is_none()
                    || is_used_after && self.closed_form(phi, region.loops[&id].exit).is_none()
                {
                    phis.push((id, phi));
                }
            }
        }
        phis
    }

    fn add_scalar(&mut self, value: ValueId, scope: Vec<LoopId>) -> Result<ArrayId, Obstacle> {
        match type_of(self.inputs.space.analysis.host, value) {
            Type::Other { bytes: u32::MAX, .. } => Err(Obstacle::NoRoom(value)),
            ty => Ok(self.kernel.arrays.push(Array::Scalar { value, ty, scope })),
        }
    }

    /// What the statements are to do, in order.
    fn goals(
        &mut self,
        carried: &Carried,
        saved: &FxHashSet<ValueId>,
        users: &FxHashMap<ValueId, Vec<ValueId>>,
    ) -> Result<Vec<(Goal, BlockId, Position)>, Obstacle> {
        let (function, region) = (self.function, self.region);
        let assigned_in = |block| {
            let own = carried.assignments.iter().filter(move |own| own.2 == block);
            own.map(|&(scalar, value, _)| Goal::Assign(ArrayId::new(scalar), value))
        };
        let first = assigned_in(region.entry.0).map(|goal| (goal, region.entry.0, (0, 0)));
        let mut goals = first.collect_vec();
        for &block in &region.blocks {
            let instructions = &function.blocks[block].instructions;
            let at = |index| (region.rank(block), step_of(index));
            for (index, &value) in instructions.iter().enumerate() {
                if self.source_accesses(value).any(|id| function.accesses[id].writes) {
                    goals.push((Goal::Effect(value), block, at(index)));
                } else if saved.contains(&value) {
                    let scalar = self.add_scalar(value, region.loops_around(function, block))?;
                    self.savings.insert(value, scalar);
                    goals.push((Goal::Save(scalar, value), block, at(index)));
                }
            }
            let last = assigned_in(block).zip(instructions.len()..);
            goals.extend(last.map(|(goal, index)| (goal, block, at(index))));
        }
        for value in region.instructions(function) {
            if users.get(&value).into_iter().flatten().all(|&user| self.inputs.home(user).is_some())
            {
                continue;
            }
            // LLVM may have noted that memory never holds the address of some static variable.
            let base = function.base_of(value);
            if let (model::Type::Pointer(_), None) =
                (function.values[value].ty, function.values[base].block)
                && let Some(id) = function.blocks[region.exit.0].owner
                && self.inputs.space.analysis.host.details(base).form != Form::Argument
            {
                return Err(Obstacle::Outlives(id));
            }
            let (scalar, block) = (self.add_scalar(value, Vec::new())?, region.exit.1);
            let position = (region.rank(block), step_of(self.kernel.results.len()));
            goals.push((Goal::Assign(scalar, value), block, position));
            self.kernel.results.push((value, scalar));
        }
        Ok(goals)
    }

    /// The value that a goal reads of the place that it writes, and how it folds others into that.
    fn reduction(
        &mut self,
        (goal, block, _): &(Goal, BlockId, Position),
        carried: &Carried,
        users: &FxHashMap<ValueId, Vec<ValueId>>,
    ) -> Option<(ValueId, Operation)> {
        let function = self.function;
        let owner = function.blocks[*block].owner?;
        let chain = |seed: ValueId| {
            let inside = |value| {
                let all = users.get(&value).into_iter().flatten().copied();
                all.filter(|&user| function.is_defined_in(user, owner)).collect()
            };
            let is_simple = |&own: &ValueId| {
                let (value, home) = (&function.values[own], self.inputs.home(own));
                let is_carried = self.of_phi.contains_key(&own) && own != seed;
                !is_carried
                    && home.is_some_and(|home| function.blocks[home].owner == Some(owner))
                    && value.ty != model::Type::Vector
            };
            let found = Uses { function, users: &inside }.chain(&[seed]);
            found.filter(|own: &Chain| own.members.iter().all(is_simple))
        };
        let (seed, chain) = match *goal {
            Goal::Assign(scalar, next) => {
                let &(id, phi) = carried.scalars.get(scalar.index())?.phis.last()?;
                let own =
                    chain(phi).filter(|own| own.stores.is_empty() && own.members.contains(&next));
                (phi, own.filter(|_| id == owner)?)
            }
            Goal::Effect(store) => {
                let model::Op::Store(written) = function.values[store].op else { return None };
                let address = |id| self.footprints.footprint(id).map(|own| &own.address);
                let is_old = |&&own: &&ValueId| {
                    matches!(function.values[own].op, model::Op::Load(read)
                        if address(read).is_some() && address(read) == address(written))
                };
                let load = *function.blocks[*block].instructions.iter().find(is_old)?;
                let stored = function.values[store].operands[0];
                let [from, to] =
                    [load, stored].map(|id| type_of(self.inputs.space.analysis.host, id));
                (load, chain(load).filter(|own| own.stores == [written] && from == to)?)
            }
            Goal::Save(..) => return None,
        };
        let operation = joining(chain.free_operator()?)?;
        self.reordered.extend(chain.members);
        Some((seed, operation))
    }

    fn add_statement(
        &mut self,
        goal: Goal,
        block: BlockId,
        position: Position,
        reduction: Option<(ValueId, Operation)>,
    ) -> Result<(), Obstacle> {
        let loops = self.region.loops_around(self.function, block);
        let (value, store) = match goal {
            Goal::Effect(id) => match self.function.values[id].op {
                model::Op::Store(access) => {
                    let value = self.value(self.function.values[id].operands[0], block)?;
                    (value, Some(self.access(access, id, block)?))
                }
                _ => (self.instruction(id, block)?, None),
            },
            Goal::Assign(scalar, id) | Goal::Save(scalar, id) => {
                let value = match goal {
                    Goal::Save(..) => self.instruction(id, block)?,
                    _ => self.value(id, block)?,
                };
                let place =
                    Access::new(scalar, self.kernel.nodes[value].ty, loops.clone(), position);
                (value, Some(self.kernel.accesses.push(Access { writes: true, ..place })))
            }
        };
        let (value, guard) = match goal {
            Goal::Assign(scalar, _) => self.where_it_changes(scalar, value, block)?,
            _ => (value, self.guard(block)?),
        };
        let reduction = reduction.and_then(|(seed, operation)| {
            let old = self.value(seed, block).ok()?;
            let Op::Load(read) = self.kernel.nodes[old].op else { return None };
            let [from, to] = [read, store?].map(|own| self.kernel.accesses[own].array);
            let is_used = self.kernel.slice([value]).contains(&old);
            (from == to && is_used).then_some(Reduction { read, operation })
        });
        let statement = Statement::new(loops, position, value);
        self.kernel.add_statement(Statement { guard, store, reduction, ..statement });
        Ok(())
    }
}

/// The freezes that the statements would run more often than the original does. Two runs of one may
/// give different values.
pub fn repeated_freezes(kernel: &Kernel, inputs: &Inputs) -> Vec<ValueId> {
    let (function, region) = (inputs.space.analysis.function, inputs.space.region);
    let (mut seen, mut repeated) = (FxHashSet::default(), Vec::new());
    for statement in &kernel.statements {
        let nodes = statement.nodes.iter().map(|&id| &kernel.nodes[id]);
        for id in nodes.filter_map(|node| Some(node.origin?.value)) {
            let depth = |block| region.loops_around(function, block).len();
            if function.values[id].op == model::Op::Other
                && inputs.space.analysis.host.details(id).form == Form::Freeze
                && (!seen.insert(id) || inputs.home(id).map(depth) != Some(statement.loops.len()))
            {
                repeated.push(id);
            }
        }
    }
    repeated
}

/// Where each statement builds on what the last has stored, repeating that would take quadratic work.
/// Gives the stored values of such chains.
pub fn long_chains(kernel: &Kernel) -> Vec<ValueId> {
    let (mut stored, mut found) = (FxHashMap::default(), Vec::new());
    for statement in &kernel.statements {
        let repeated =
            statement.nodes.iter().filter_map(|id| stored.get(id)).copied().collect_vec();
        found.extend(repeated.iter().filter(|_| repeated.len() > MOST_REPEATED));
        let node = &kernel.nodes[statement.value];
        if let (Op::Apply(_), Some(origin)) = (&node.op, node.origin) {
            stored.insert(statement.value, origin.value);
        }
    }
    found
}
