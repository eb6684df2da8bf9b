//! Decides which proofs of parallelism LLVM's vectoriser may be given.
//!
//! In a loop that is marked parallel it forgets all dependences, those within one iteration too. It
//! then gathers strided loads at the first of them, and strided stores at the last. That is wrong if
//! a store comes before another access to the same place, and either of the two is strided.

use itertools::Itertools;

use super::legality::{Asks, Checker, Question};
use super::schedule::{Entry, Schedule};
use super::statements::{Place, Touch};

/// Takes the mark off each parallel loop in which the vectoriser could reorder such a pair.
pub fn withhold_proofs(schedule: &mut Schedule, checker: &mut Checker) {
    let count = schedule.entries.len();
    for (a, b) in (0..count).cartesian_product(0..count) {
        for at in 0..schedule.common_depth(a, b) {
            let entries = [a, b].map(|index| &schedule.entries[index]);
            if entries.iter().all(|entry| entry.levels[at].is_parallel)
                && may_be_reordered(checker, entries, at)
            {
                // A loop is marked only if all its statements are.
                schedule.entries[a].levels[at].is_parallel = false;
            }
        }
    }
}

fn may_be_reordered(checker: &mut Checker, entries: [&Entry; 2], at: usize) -> bool {
    let program = checker.program;
    let [earlier, later] = entries.map(|entry| {
        let touches = program.statements[entry.statement].touches.iter();
        let in_memory = touches.filter(|touch| matches!(touch.place, Place::Memory(_)));
        in_memory.map(|touch| (touch, is_strided(checker, entry, touch, at))).collect_vec()
    });
    let pairs = earlier.iter().filter(|store| store.0.writes).cartesian_product(&later);
    pairs.filter(|(store, other)| store.1 || other.1).any(|(store, other)| {
        let question = Question {
            earlier: (entries[0].statement, store.0),
            later: (entries[1].statement, other.0),
            levels: (0..=at).map(|at| entries.map(|own| own.levels[at].value.clone())).collect(),
            asks: Asks::Together,
        };
        checker.ask(&question).is_err()
    })
}

/// An outer loop becomes an innermost one if LLVM unrolls those in it, so there any access may be.
fn is_strided(checker: &mut Checker, entry: &Entry, touch: &Touch, at: usize) -> bool {
    let Place::Memory(access) = touch.place else { return false };
    let loops = &checker.program.statements[entry.statement].loops;
    entry.depth() != at + 1 || checker.reaches.is_strided(checker.space, access, loops, entry, at)
}
