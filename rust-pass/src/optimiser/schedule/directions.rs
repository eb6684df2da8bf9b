//! A quick test of a schedule by bounds on the distances of its dependences. The planner uses it to
//! pass over most orders with no solver. It is no proof: the legality check has the last word.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Checker, Entry, Role, Schedule};
use crate::model::LoopId;
use crate::optimiser::dependences::Distances;
use crate::optimiser::kernel::StatementId;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Bounded {
    statements: [StatementId; 2],
    loops: Vec<LoopId>,
    distances: Distances,
    starts_with_write: bool,
    is_folded: bool,
    is_reduction: bool,
    /// A pass of LLVM may take it away, by sinking a store or by passing a value from lane to lane.
    is_removable: bool,
}

/// For the schedules that come from one by interchange, tiling, jamming and vectorising.
pub struct Directions(Vec<Bounded>);

impl Directions {
    pub fn new(base: &Schedule, checker: &Checker) -> Self {
        let (kernel, dependences, places) = (checker.kernel, checker.dependences, base.places());
        let (mut known, mut all) = (FxHashMap::default(), Vec::new());
        for dependence in &dependences.all {
            let statements = [dependence.from.statement, dependence.to.statement];
            let [a, b] = statements.map(|own| &base.entries[places[own]]);
            let shared = a
                .levels
                .iter()
                .filter_map(|own| Some((own, b.levels.iter().find(|other| other.var == own.var)?)));
            let shared = shared.filter(|own| own.0.step == 1);
            let (loops, values): (Vec<_>, Vec<_>) =
                shared.map(|(a, b)| (a.source, [a.value.clone(), b.value.clone()])).unzip();
            let [from, to] = statements.map(|own| &kernel.statements[own].loops);
            let common = from
                .iter()
                .zip(to)
                .take_while(|(a, b)| a == b)
                .map(|own| [(); 2].map(|()| kernel.nest[*own.0].variable()));
            let boxes = match common.eq(values.iter().cloned()) {
                true => &dependences.distances[dependence.relation],
                false => known.entry((dependence.relation, values)).or_insert_with_key(|key| {
                    dependences.relations[dependence.relation].distances(
                        checker.atoms,
                        &key.1,
                        dependences.steps,
                    )
                }),
            };
            all.extend(boxes.iter().map(|distances| {
                Bounded {
                    statements,
                    loops: loops.clone(),
                    distances: distances.clone(),
                    starts_with_write: kernel.accesses[dependence.from.access].writes,
                    is_folded: a.statement == b.statement
                        && kernel.statements[a.statement]
                            .folds([dependence.from.access, dependence.to.access]),
                    is_reduction: dependence.is_reduction,
                    is_removable: dependence.from == dependence.to
                        || kernel.is_scalar(dependence.from.access) && a.statement != b.statement,
                }
            }));
        }
        Self(all.into_iter().unique().collect())
    }

    /// Those that keep LLVM from vectorising, as far as we can be sure.
    pub fn that_bind_llvm(mut self) -> Self {
        self.0.retain(|own| !own.is_removable);
        self
    }

    /// Of the dependences among some entries.
    pub fn allow(&self, schedule: &Schedule, scope: Range<usize>) -> bool {
        let places = schedule.places();
        self.0.iter().all(|own| {
            let [a, b] = own.statements.map(|id| places[id]);
            !(scope.contains(&a) && scope.contains(&b))
                || own.is_kept(
                    [a, b].map(|at| &schedule.entries[at]),
                    schedule.common_depth(a, b),
                    a.cmp(&b),
                )
        })
    }
}

impl Bounded {
    fn is_kept(&self, entries: [&Entry; 2], depth: usize, order: std::cmp::Ordering) -> bool {
        let leads_up = order.is_gt() || order.is_eq() && self.starts_with_write && !self.is_folded;
        for level in entries[0].levels[..depth].iter().filter(|_| !self.is_reduction) {
            let Some(at) = self.loops.iter().position(|&own| own == level.source) else {
                return false;
            };
            let distance = self.distances[at];
            let is_in_vector = matches!(level.role, Role::Lanes(2.., _))
                && !entries.iter().any(|own| own.is_pinned());
            if distance.lo < 0 || is_in_vector && leads_up && distance.hi > 0 {
                return false;
            }
            if distance.lo >= i128::from(level.step) {
                return true;
            }
        }
        order.is_le()
    }
}
