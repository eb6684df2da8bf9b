//! Nests that the planner leaves, though a change may be legal and look fast.

use itertools::Itertools;

use super::model::Model;
use crate::model::Operation;
use crate::optimiser::kernel::{Address, Kernel, Loop, Node, NodeId, Op, Statement, Type};
use crate::optimiser::obstacle::Obstacle;

/// Each pair of arrays may need a run-time check.
const MOST_ARRAYS: usize = 24;
/// Each length that is no constant multiplies the sizes to be tried.
const MOST_CLASSES: usize = 7;
/// To skip a loop that is no longer than this saves little.
const SHORT: f64 = 16.0;

/// Whether its author has tiled it. The loops over one tile are then planned for by themselves, as
/// only they know how much of the tile is there.
pub fn is_tiled(kernel: &Kernel) -> bool {
    let is_in_tile = |own: &Loop| {
        own.bounds.len() > 1 && own.head_start.terms().iter().any(|term| term.1.abs() > 1)
    };
    kernel.nest.loops.iter().any(is_in_tile)
}

pub fn check_hazards(model: &Model) -> Result<(), Obstacle> {
    let kernel = model.kernel;
    let accesses = kernel.statements.iter().flat_map(|own| &own.accesses);
    let arrays =
        accesses.filter(|&&own| !kernel.is_scalar(own)).map(|&own| kernel.accesses[own].array);
    if arrays.unique().count() > MOST_ARRAYS || model.sizes.classes > MOST_CLASSES {
        return Err(Obstacle::TooLarge);
    }
    // One test can skip a long loop whole. In another order, that test may run at every point.
    for statement in &kernel.statements {
        for test in model.tests(statement) {
            let depth = model.depth(test);
            let is_input = |id: NodeId| kernel.accesses_of(id).is_empty();
            // New code makes such a test before its loops.
            if depth == 0 && kernel.slice([test]).into_iter().all(is_input) {
                continue;
            }
            let mut inside = statement.loops.iter().skip(depth);
            if let Some(&id) =
                inside.find(|&&id| model.sizes.loops[kernel.nest.position(id)].most > SHORT)
            {
                return Err(Obstacle::Skips(id));
            }
        }
    }
    Ok(())
}

impl Model<'_> {
    /// The tests on which it depends whether a statement, or a read of it, is needed.
    fn tests(&self, statement: &Statement) -> impl Iterator<Item = NodeId> {
        let kernel = self.kernel;
        let chooses = |node: &&Node| {
            let is_chosen = |&own: &NodeId| self.depth(own) > self.depth(node.operands[0]);
            matches!(node.op, Op::Apply(Operation::Select))
                && node.ty != Type::BOOL
                && node.operands[1..].iter().any(is_chosen)
        };
        let nodes = statement.nodes.iter().map(|&id| &kernel.nodes[id]);
        let choices = nodes.clone().filter(chooses).map(|own| own.operands[0]).collect_vec();
        let guards = nodes.filter_map(|own| own.guard).chain(statement.guard).chain(choices);
        guards.unique().flat_map(|own| kernel.conjuncts(own)).collect_vec().into_iter()
    }

    /// How many loops it takes to know a node's value.
    fn depth(&self, id: NodeId) -> usize {
        let kernel = self.kernel;
        let each = kernel.slice([id]).into_iter().map(|id| match kernel.nodes[id].op {
            Op::Index(_) => self.indices[id].depth(),
            Op::Load(own)
                if kernel.is_scalar(own)
                    || !matches!(kernel.accesses[own].address, Address::Offset(_)) =>
            {
                kernel.accesses[own].loops.len()
            }
            Op::Load(own) => self.accesses[own].depth(),
            _ => 0,
        });
        each.max().unwrap_or(0)
    }
}
