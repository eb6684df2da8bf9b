//! Nests that the planner leaves, though a change may be legal and look fast.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::profile::Profile;
use crate::model::{Exit, LoopId, Op, ValueId};
use crate::transform::Obstacle;
use crate::transform::engine::Engine;
use crate::transform::space::Space;
use crate::transform::statements::Statement;
use crate::transform::wrapping::wraps;

/// Each pair of arrays may need a run-time check.
const MOST_ARRAYS: usize = 24;
/// To skip a loop that is no longer than this saves little.
const SHORT: f64 = 16.0;

pub fn check(engine: &mut Engine, profile: &Profile) -> Result<(), Obstacle> {
    let streams = profile.statements.iter().flat_map(|work| &work.streams);
    let arrays = streams.filter(|stream| stream.scalar.is_none()).map(|stream| stream.array);
    if arrays.unique().count() > MOST_ARRAYS {
        return Err(Obstacle::TooLarge);
    }
    let program = engine.plain_program()?.0;
    for statement in &program.statements {
        if let Some(id) = skipped_loop(&engine.evaluator.space, profile, statement) {
            return Err(Obstacle::Skips(id));
        }
    }
    // LLVM makes no vectors of a loop with such an access, which the estimates do not know.
    let (space, reaches) = (&mut engine.evaluator.space, &engine.reaches);
    let mut accesses = space.region.accesses(space.analysis.function);
    accesses
        .find(|&access| wraps(space, reaches, access))
        .map_or(Ok(()), |own| Err(Obstacle::Ring(own)))
}

/// A long loop that one test can skip whole. In another order, that test may run at every point.
fn skipped_loop(space: &Space, profile: &Profile, statement: &Statement) -> Option<LoopId> {
    statement.recipe.iter().filter_map(|piece| piece.branch).find_map(|block| {
        let (Exit::Branch(test) | Exit::Switch(test, _)) =
            space.analysis.function.blocks[block].exit
        else {
            return None;
        };
        let depth = depth_of(space, test, &statement.loops);
        let is_long = |id: &LoopId| profile.trips.get(id).is_none_or(|&trips| trips > SHORT);
        statement.loops[depth..].iter().copied().find(is_long).filter(|_| depth > 0)
    })
}

/// How many of these loops it takes to know a value.
fn depth_of(space: &Space, value: ValueId, loops: &[LoopId]) -> usize {
    let function = space.analysis.function;
    let (mut depth, mut pending, mut seen) = (0, vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let own = &function.values[value];
        match own.block.filter(|&block| space.region.holds(block) && seen.insert(value)) {
            Some(block) if matches!(own.op, Op::Phi(_)) => {
                depth = depth.max(loops.iter().filter(|&&id| function.contains(id, block)).count());
            }
            Some(_) => pending.extend(&own.operands),
            None => {}
        }
    }
    depth
}
