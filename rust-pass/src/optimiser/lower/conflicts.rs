//! Which accesses can touch one place, one of them writing, while a register block runs. All that a
//! block moves or keeps in registers rests on this.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use super::polyhedra::Member;
use crate::math::{Formula, Linear};
use crate::optimiser::dependences::Dependences;
use crate::optimiser::kernel::{AccessId, StatementId};
use crate::optimiser::obstacle::Instances;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    /// They have one address, and two copies that differ in it share no byte.
    SamePlace,
    Anywhere,
}

#[derive(Default)]
pub struct Conflicts {
    /// Each pair is there both ways round.
    pairs: FxHashMap<AccessId, FxHashMap<AccessId, Conflict>>,
    statements: FxHashSet<(StatementId, StatementId)>,
}

impl Conflicts {
    pub fn anywhere(dependences: &Dependences) -> Self {
        let mut all = Self::default();
        dependences
            .all
            .iter()
            .for_each(|own| all.add([own.from.access, own.to.access], Conflict::Anywhere));
        all
    }

    fn add(&mut self, [a, b]: [AccessId; 2], conflict: Conflict) {
        for (a, b) in [(a, b), (b, a)] {
            let known = self.pairs.entry(a).or_default().entry(b).or_insert(conflict);
            *known = conflict.max(*known);
        }
    }

    pub fn between(&self, a: AccessId, b: AccessId) -> Option<Conflict> {
        self.pairs.get(&a)?.get(&b).copied()
    }

    pub fn of(&self, access: AccessId) -> impl Iterator<Item = (AccessId, Conflict)> {
        self.pairs.get(&access).into_iter().flatten().map(|(&other, &conflict)| (other, conflict))
    }

    pub fn are_independent(&self, a: &[Member], b: &[Member]) -> bool {
        itertools::iproduct!(a, b)
            .all(|(a, b)| !self.statements.contains(&(a.entry.statement, b.entry.statement)))
    }
}

impl Lowerer<'_> {
    /// Within one iteration of the first `depth` levels, where some constraints hold.
    pub fn conflicts(
        &mut self,
        group: &[Member],
        depth: usize,
        region: &[Linear],
    ) -> Option<Conflicts> {
        let (kernel, mut found) = (self.kernel, Conflicts::default());
        let mut members = FxHashMap::default();
        for member in group {
            let own = region
                .iter()
                .map(|own| member.entry.in_counters(&self.context.with_parameters(own)?));
            let own: Vec<_> =
                own.map(|own| own.map(Formula::non_negative)).collect::<Option<_>>()?;
            members.insert(member.entry.statement, (&*member.entry, own));
        }
        for dependence in &self.checker.dependences.all {
            let (from, to) = (dependence.from, dependence.to);
            let Some((a, b)) = members.get(&from.statement).zip(members.get(&to.statement)) else {
                continue;
            };
            let mut instances = Instances::together([a.0, b.0], depth);
            instances.each = [a.1.clone(), b.1.clone()];
            let [left, right] = [(a.0, from), (b.0, to)]
                .map(|(entry, own)| self.place(entry, own.access, &Default::default()));
            let [first, second] = [from, to].map(|own| &kernel.accesses[own.access].size);
            let is_same = left.is_some() && left == right && first == second;
            // Two instances of a scalar may share an element, which no dependence shows.
            let is_evident =
                kernel.is_scalar(from.access) || is_same && from.statement == to.statement;
            if !is_evident && !self.checker.allows(dependence, instances.clone()) {
                continue;
            }
            let line = self.line(a.0, from.access);
            let copies = (depth..a.0.levels.len()).filter(|&at| {
                a.0.levels[at].copies().is_some() && line.moves_with(a.0.levels[at].var)
            });
            let differ = copies.map(|at| {
                Formula::zero(
                    instances.distance([a.0, b.0].map(|own| own.levels[at].value.clone())),
                )
                .negated()
            });
            let differ = Formula::any(differ.collect::<Vec<_>>());
            instances.between.push(differ);
            let is_injective = is_same && !self.checker.allows(dependence, instances);
            found.add(
                [from.access, to.access],
                if is_injective { Conflict::SamePlace } else { Conflict::Anywhere },
            );
            found
                .statements
                .extend([(from.statement, to.statement), (to.statement, from.statement)]);
        }
        Some(found)
    }
}
