//! Bounds the stack that new loops take beside their cells.
//!
//! LLVM hoists out of an innermost loop all that does not change in it, as whole vectors, and gives
//! each stream of addresses pointers of its own. What the registers cannot hold goes on the stack.
//! Jamming multiplies both kinds. The figures here cover what LLVM's frames were measured to be.

use itertools::Itertools;

use super::reach::Reaches;
use super::schedule::{Entry, Role, Schedule};
use super::space::Space;
use super::statements::{Place, Program, Touch};
use super::storage::STACK_BYTES;
use super::understood::has_feature;

/// All that new code may add to the stack.
const MOST_BYTES: i128 = 4096;
/// Return addresses, saved registers, arguments, bounds and alignment.
const FIXED_BYTES: i128 = 512;
/// The addresses and the scalar that lead to a hoisted vector.
const BYTES_BESIDE_VECTOR: i128 = 12;
const BYTES_OF_STREAM: i128 = 24;

pub fn fits(space: &mut Space, reaches: &Reaches, program: &Program, schedule: &Schedule) -> bool {
    let environment = space.analysis.host.environment();
    let widths = [("+avx512f", 64), ("+avx", 32)];
    let vector_bytes =
        widths.iter().find(|own| has_feature(&environment, own.0)).map_or(16, |own| own.1);
    let innermost = |entry: &Entry| entry.levels[..entry.depth()].last().map(|level| level.var);
    schedule.entries.chunk_by(|a, b| innermost(a) == innermost(b)).all(|entries| {
        let mut streams = Vec::new();
        for entry in entries.iter().filter(|entry| entry.depth() > 0) {
            for touch in &program.statements[entry.statement].touches {
                let moves = (0..entry.levels.len())
                    .map(|at| moves(space, reaches, program, entry, touch, at))
                    .collect_vec();
                let copies =
                    entry.levels.iter().zip(&moves).map(|(level, &moves)| match level.role {
                        Role::Copies(count) if moves => i128::from(count),
                        _ => 1,
                    });
                let each = if moves[entry.depth() - 1] {
                    BYTES_OF_STREAM
                } else {
                    vector_bytes + BYTES_BESIDE_VECTOR
                };
                let key = match touch.place {
                    Place::Memory(access) => {
                        Ok(reaches.footprint(access).map(|own| own.address.clone()).ok_or(access))
                    }
                    Place::Scalar(scalar) => Err(scalar),
                };
                streams.push((key, copies.fold(each, i128::saturating_mul)));
            }
        }
        let spilled =
            streams.into_iter().unique().fold(0, |sum: i128, own| sum.saturating_add(own.1));
        spilled <= MOST_BYTES - FIXED_BYTES - STACK_BYTES
    })
}

/// Whether a level of the schedule takes a read or a write to another place.
fn moves(
    space: &mut Space,
    reaches: &Reaches,
    program: &Program,
    entry: &Entry,
    touch: &Touch,
    at: usize,
) -> bool {
    let loops = program.statements[entry.statement].loops.iter().zip(&entry.counters);
    loops.filter(|own| own.1.factor(entry.levels[at].var) != 0).any(|(&id, _)| match touch.place {
        Place::Scalar(scalar) => program.scalars[scalar].scope.contains(&id),
        Place::Memory(access) => reaches.moves(space, access, id),
    })
}
