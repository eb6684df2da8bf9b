//! The one legality check: the schedule runs the two instances of each dependence in their order.
//!
//! A vector runs one statement for all its lanes before the next. So among the lanes of one vector,
//! a dependence must also lead down the list of statements, or from a read to its own statement's write.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Entry, Schedule};
use crate::math::{Formula, Linear};
use crate::model::ValueId;
use crate::optimiser::dependences::{Dependence, Dependences, RelationId, Use, first_is_positive};
use crate::optimiser::kernel::{Address, Array, Kernel};
use crate::optimiser::obstacle::{Instances, Obstacle, Reordering};
use crate::symbolic::atoms::Atoms;

/// Asks the solver about the dependences of one kernel.
pub struct Checker<'a> {
    pub kernel: &'a Kernel,
    pub dependences: &'a Dependences,
    pub atoms: &'a mut Atoms,
    answers: FxHashMap<(RelationId, Instances), bool>,
}

/// A dependence that a schedule breaks.
pub struct Violation {
    pub obstacle: Obstacle,
    /// It might be mended if these values were read once, where the source reads them.
    pub savable: Vec<ValueId>,
}

impl Violation {
    /// Adds them to those that are saved, and says whether any is new.
    pub fn adds_to(&self, saved: &mut FxHashSet<ValueId>) -> bool {
        let count = saved.len();
        saved.extend(&self.savable);
        saved.len() > count
    }
}

impl Instances {
    /// How far the later instance is ahead in each of the first levels.
    pub fn along(&mut self, entries: [&Entry; 2], depth: usize) -> Vec<Linear> {
        (0..depth)
            .map(|at| self.distance(entries.map(|own| own.levels[at].value.clone())))
            .collect()
    }

    /// Both are in one iteration of the first levels.
    pub fn together(entries: [&Entry; 2], depth: usize) -> Self {
        let mut instances = Self::default();
        instances.between =
            instances.along(entries, depth).into_iter().map(Formula::zero).collect();
        instances
    }
}

impl<'a> Checker<'a> {
    pub fn new(kernel: &'a Kernel, dependences: &'a Dependences, atoms: &'a mut Atoms) -> Self {
        Self { kernel, dependences, atoms, answers: FxHashMap::default() }
    }

    /// False only if no pair of a dependence's instances meets a condition.
    pub fn allows(&mut self, dependence: &Dependence, instances: Instances) -> bool {
        let (relation, steps) =
            (&self.dependences.relations[dependence.relation], self.dependences.steps);
        let entry = self.answers.entry((dependence.relation, instances));
        *entry.or_insert_with_key(|key| relation.allows(self.atoms, &key.1, steps))
    }

    /// For each two of some entries, whether the second must stay after the first within one
    /// iteration of `depth` levels.
    pub fn graph(
        &mut self,
        schedule: &Schedule,
        scope: Range<usize>,
        depth: usize,
    ) -> Vec<Vec<bool>> {
        let (places, mut leads_to) =
            (schedule.places(), vec![vec![false; scope.len()]; scope.len()]);
        for dependence in &self.dependences.all {
            let [a, b] = [dependence.from, dependence.to].map(|own| places[own.statement]);
            if scope.contains(&a)
                && scope.contains(&b)
                && !leads_to[a - scope.start][b - scope.start]
            {
                let together = Instances::together([a, b].map(|at| &schedule.entries[at]), depth);
                leads_to[a - scope.start][b - scope.start] = self.allows(dependence, together);
            }
        }
        leads_to
    }

    /// The pairs of instances that entries `a` and `b` would run in the wrong order.
    fn broken(
        &self,
        schedule: &Schedule,
        dependence: &Dependence,
        [a, b]: [usize; 2],
    ) -> Instances {
        let (entries, depth) =
            ([a, b].map(|at| &schedule.entries[at]), schedule.common_depth(a, b));
        let mut instances = Instances::default();
        let ahead = instances.along(entries, depth);
        let carries = |at: usize| {
            let equal = ahead[..at].iter().cloned().map(Formula::zero);
            Formula::all(equal.chain([Formula::zero(ahead[at].clone()).negated()]))
        };
        let statement = &self.kernel.statements[dependence.from.statement];
        // A vector keeps a partial result in each lane.
        let is_folded = a == b
            && statement.folds([dependence.from.access, dependence.to.access])
            && !self.moves_with_lanes(entries[0]);
        let is_in_vector = entries
            .iter()
            .all(|own| own.lanes().is_some() && own.levels.len() == depth && !own.is_pinned());
        let leads_up =
            b < a || a == b && self.kernel.accesses[dependence.from.access].writes && !is_folded;
        let parallel =
            (0..depth).filter(|&at| entries.iter().any(|own| own.levels[at].is_parallel));
        let forbidden = parallel.chain((is_in_vector && leads_up).then(|| depth - 1)).map(carries);
        let swapped = first_is_positive(ahead.iter().map(|own| -own.clone()), b < a);
        instances
            .between
            .push(Formula::any(forbidden.chain((!dependence.is_reduction).then_some(swapped))));
        instances
    }

    /// Whether the lanes of a statement may write different places.
    pub fn moves_with_lanes(&self, entry: &Entry) -> bool {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[entry.statement]);
        let Some(((lanes, _), store)) = entry.lanes().zip(statement.store) else { return true };
        let (access, loops) =
            (&kernel.accesses[store], statement.loops.iter().zip(&entry.counters));
        let mut moved =
            loops.filter(|own| own.1.factor(lanes) != 0).map(|own| &kernel.nest[*own.0]);
        match (&kernel.arrays[access.array], &access.address) {
            (Array::Scalar { scope, .. }, _) => moved.any(|own| scope.contains(&own.id)),
            (_, Address::Offset(data)) if data.is_empty() && statement.guard.is_none() => {
                moved.any(|own| self.atoms.depends_on(&access.offset, own.counter))
            }
            _ => true,
        }
    }

    /// Whether the schedule keeps the dependences among some of its entries.
    pub fn keeps(&mut self, schedule: &Schedule, scope: Range<usize>) -> bool {
        self.breaches(schedule, scope).next().is_none()
    }

    fn breaches(
        &mut self,
        schedule: &Schedule,
        scope: Range<usize>,
    ) -> impl Iterator<Item = (&'a Dependence, Instances)> {
        let (places, dependences) = (schedule.places(), self.dependences);
        dependences.all.iter().filter_map(move |dependence| {
            let ends = [dependence.from, dependence.to].map(|own| places[own.statement]);
            ends.iter().all(|own| scope.contains(own)).then_some(())?;
            let instances = self.broken(schedule, dependence, ends);
            self.allows(dependence, instances.clone()).then_some((dependence, instances))
        })
    }

    pub fn check(&mut self, schedule: &Schedule) -> Result<(), Violation> {
        let kernel = self.kernel;
        // A dependence that we can see into says more than one that we only suspect.
        let is_evident = |own: &Dependence| {
            let [a, b] = [own.from, own.to].map(|end| kernel.accesses[end.access].array);
            a == b && !matches!(kernel.arrays[a], Array::Indirect)
        };
        let (mut first, mut values) = (None, Vec::new());
        for (dependence, instances) in self.breaches(schedule, 0..schedule.entries.len()) {
            let value =
                [dependence.from, dependence.to].into_iter().find_map(|own| savable(kernel, own));
            let is_final = value.is_none() && is_evident(dependence);
            if values.is_empty() && (is_final || value.is_some() || first.is_none()) {
                first = Some((dependence, instances));
            }
            values.extend(value);
            if is_final {
                break;
            }
        }
        first.map_or(Ok(()), |(dependence, instances)| {
            Err(Violation { obstacle: self.obstacle(dependence, instances), savable: values })
        })
    }

    fn obstacle(&self, dependence: &Dependence, instances: Instances) -> Obstacle {
        let (kernel, relation) = (self.kernel, &self.dependences.relations[dependence.relation]);
        let accesses = [dependence.from, dependence.to].map(|own| &kernel.accesses[own.access]);
        if let Array::Scalar { value, .. } = kernel.arrays[accesses[0].array] {
            let counters = accesses
                .map(|own| Vec::from_iter(own.loops.iter().map(|&id| kernel.nest[id].counter)));
            return match relation.example(
                self.atoms,
                &instances,
                &counters.each_ref().map(|own| &own[..]),
                self.dependences.steps,
            ) {
                Ok(Some(values)) => Obstacle::Scalar(
                    value,
                    [0, 1].map(|side| {
                        accesses[side]
                            .loops
                            .iter()
                            .copied()
                            .zip(values[side].iter().copied())
                            .collect()
                    }),
                ),
                _ => Obstacle::TooLarge,
            };
        }
        let sources = accesses.map(|own| own.source);
        Obstacle::Reordered(Box::new(Reordering {
            accesses: sources,
            conditions: [relation.order.clone(), instances],
        }))
    }
}

/// A statement repeats the reads that it needs. That may be too late if the source makes one further
/// out, or before another statement.
fn savable(kernel: &Kernel, Use { statement, access }: Use) -> Option<ValueId> {
    let (own, access) = (&kernel.statements[statement], &kernel.accesses[access]);
    let before = kernel.statements[..statement].last();
    let is_early = access.loops.len() < own.loops.len()
        || before.is_some_and(|own| own.position >= access.position);
    access
        .value
        .filter(|_| is_early && !access.writes && !matches!(access.address, Address::Hidden))
}
