//! Vectorises the innermost loops that no directive has, as LLVM would. That serves the estimate of
//! what LLVM makes of the original, too.

use std::ops::Range;

use super::model::Model;
use super::profile::Author;
use super::weights::Weights;
use crate::optimiser::schedule::{Role, Schedule};
use crate::symbolic::atoms::Atoms;

/// The length at which the choice is made, if a loop's is no constant.
const USUAL_TRIPS: f64 = 203.0;
/// LLVM unrolls the loops at the bottom of a nest while each, and all together, are this short.
const SHORT_LOOP: f64 = 16.0;
const SHORT_LOOPS: f64 = 100.0;

impl Model<'_> {
    /// `is_legal` judges the dependences among some entries.
    pub fn vectorise(
        &self,
        schedule: &mut Schedule,
        atoms: &mut Atoms,
        author: Author,
        mut is_legal: impl FnMut(&Schedule, Range<usize>, &mut Atoms) -> bool,
    ) {
        let (kernel, weights) = (self.kernel, Weights::default());
        let scenario = self.sizes.scenario(&vec![USUAL_TRIPS; self.sizes.classes]);
        for scope in schedule.innermost_loops().into_iter().filter(|_| !self.machine.is_for_size) {
            let entries = &schedule.entries[scope.clone()];
            let (statements, at) =
                (Vec::from_iter(entries.iter().map(|own| own.statement)), entries[0].depth() - 1);
            let is_free = entries.iter().all(|own| {
                !own.levels.iter().any(|own| matches!(own.role, Role::Lanes(..)))
                    && (author == Author::Llvm
                        || kernel.fits_vectors(own.statement) && !own.keeps_hints(kernel, atoms))
            });
            if !is_free || entries[0].levels[at].step > 1 {
                continue;
            }
            let cycles = |schedule: &Schedule, atoms: &Atoms| {
                self.profile(schedule, atoms, author, |own| statements.contains(&own))
                    .cycles(&scenario, &weights)
            };
            let widest = statements.iter().map(|&own| kernel.widest_bytes(own)).max().unwrap_or(1);
            let lanes = i64::from(self.machine.vector_bytes / widest.min(8));
            let (mut least, mut best) = (None, None);
            for width in [lanes, 2 * lanes, 4 * lanes] {
                let (mut wider, copy) = {
                    let mut own = schedule.clone();
                    let copy = own.fresh();
                    (own, copy)
                };
                let is_made = wider.entries[scope.clone()]
                    .iter_mut()
                    .all(|own| own.block(at, width, copy, true, atoms).is_some());
                if width > 128 || !is_made || !is_legal(&wider, scope.clone(), atoms) {
                    break;
                }
                let own = cycles(&wider, atoms);
                if own >= 0.97 * *least.get_or_insert_with(|| cycles(schedule, atoms)) {
                    break;
                }
                (least, best) = (Some(own), Some(wider));
            }
            best.into_iter().for_each(|own| *schedule = own);
        }
    }

    /// The source's schedule, with short loops unrolled as LLVM will.
    pub fn as_llvm_unrolls(&self, mut schedule: Schedule) -> Schedule {
        let sizes = |id| &self.sizes.loops[self.kernel.nest.position(id)];
        let has_long_loop_inside = |id| {
            self.kernel.nest.loops.iter().any(|own| {
                let path = self.kernel.nest.path(own.id);
                let inner = path.iter().skip_while(|&&own| own != id).map(|&own| sizes(own));
                inner.clone().any(|own| own.class.is_some() || own.most > SHORT_LOOP)
                    || inner.map(|own| own.most).product::<f64>() > SHORT_LOOPS
            })
        };
        for level in schedule.entries.iter_mut().flat_map(|own| &mut own.levels) {
            if !has_long_loop_inside(level.source) {
                level.role = Role::Unrolled(sizes(level.source).most as i64, level.var);
            }
        }
        schedule
    }
}
