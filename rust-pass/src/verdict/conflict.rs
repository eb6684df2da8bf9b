//! Decides whether a loop carries a dependence between two footprints, and finds an example.

use std::rc::Rc;

use super::conditions::{Assumptions, Strides};
use super::examples::{believable, is_input};
use super::opaque::Tests;
use super::pattern::Question;
use super::{Condition, Judge};
use crate::budget::{Budget, GaveUp};
use crate::domain::footprint::Footprint;
use crate::domain::{Domains, Fact};
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Var};
use crate::model::{AccessId, Location, LoopId};
use crate::pair::answer::Doubt;
use crate::pair::meeting::{Meeting, Pair};
use crate::solver::{Point, Problem};
use crate::symbolic::atoms::{Kind, Traits};
use crate::symbolic::exits::Precision;

/// Inputs up to this size are ordinary use. A wrap that they can cause is a dependence like any other.
const ORDINARY: i128 = 1 << 15;
/// No access is larger than the address space.
const LARGEST_OBJECT: i128 = 1 << 57;
/// The steps for each question that only improves an answer.
const OPTIONAL_STEPS: u64 = 5000;

/// Two instances that touch the same byte in different iterations of a loop.
#[derive(Debug)]
pub struct Conflict {
    pub earlier: Instance,
    pub later: Instance,
    /// The shortest distance.
    pub distance: i128,
    /// Longer ones occur too.
    pub varies: bool,
    /// Values of the loop's inputs with which the example happens.
    pub inputs: Vec<(Var, i128)>,
    /// It happens only if tests on data let both instances run.
    pub needs_data: bool,
    /// It happens with rows that fit their strides, and on no tests that may exclude each other.
    pub is_sure: bool,
    pub in_vector_code: bool,
    /// The iterations are the source's, of which the loop now runs this many at once.
    pub rerolled_by: i128,
    /// The iterations are the loop's own, each this many of the source's, if we know.
    pub widened_by: Option<i128>,
    /// Absent if the solver did not find it.
    pub(super) question: Option<Question>,
}

#[derive(Debug)]
pub struct Instance {
    pub access: AccessId,
    pub writes: bool,
    /// Absent if it cannot be written in terms of the iterations below.
    pub address: Option<Linear>,
    pub location: Option<Location>,
    /// Iteration numbers, outermost loop first.
    pub iterations: Vec<(LoopId, i128)>,
    /// What the other simple atoms are in that instance.
    pub values: Vec<(Var, i128)>,
}

impl Instance {
    pub(super) fn iteration_of(&mut self, id: LoopId) -> &mut i128 {
        &mut self
            .iterations
            .iter_mut()
            .find(|entry| entry.0 == id)
            .expect("a conflict names its loop's iteration")
            .1
    }
}

impl Conflict {
    /// The instances at a point of their meeting, with the source as the earlier. It has no distance yet.
    pub fn at(
        point: &Point,
        lowering: &Lowering,
        domains: &Domains,
        pair: Pair,
        accesses: [AccessId; 2],
        shared: u32,
    ) -> Self {
        let (function, atoms, variables) =
            (domains.symbols.function, &domains.symbols.atoms, &lowering.variables);
        let [earlier, later] =
            [(Side::Src, pair.src), (Side::Dst, pair.dst)].map(|(side, footprint)| {
                let access = accesses[side as usize];
                let own = variables
                    .iter()
                    .filter(|entry| entry.1 == side || atoms[entry.0].summary.depth <= shared);
                let (mut iterations, mut values) = (Vec::new(), Vec::new());
                for &(atom, _, var) in own.filter(|entry| atoms[entry.0].summary.weight == 1) {
                    match atoms[atom].kind {
                        Kind::Counter(id) => iterations.push((id, point[var.index()])),
                        _ => values.push((atom, point[var.index()])),
                    }
                }
                iterations.sort();
                let (writes, address) =
                    (function.accesses[access].writes, Some(footprint.address.clone()));
                Instance { access, writes, address, location: None, iterations, values }
            });
        let in_addresses = atoms.summary(&pair.src.address).join(atoms.summary(&pair.dst.address));
        let inputs = variables.iter().filter(|entry| {
            entry.1 == Side::Src
                && is_input(&atoms[entry.0])
                && atoms[entry.0].summary.mask & in_addresses.mask != 0
        });
        Self {
            earlier,
            later,
            distance: 0,
            varies: false,
            inputs: inputs.map(|entry| (entry.0, point[entry.2.index()])).collect(),
            needs_data: pair.precision(shared) != Precision::Exact
                || in_addresses.has(Traits::PATH),
            in_vector_code: accesses.iter().any(|&access| function.accesses[access].lanes > 1),
            is_sure: true,
            rerolled_by: 1,
            widened_by: Some(1),
            question: None,
        }
    }

    pub fn sure_if(self, is_sure: bool) -> Self {
        Self { is_sure, ..self }
    }

    /// The least is the one to show: sure, in the source's terms, the shortest, and a flow if there is one.
    pub fn rank(&self) -> impl Ord + use<> {
        (
            self.widened_by.unwrap_or(i128::MAX),
            self.needs_data,
            self.distance,
            self.later.writes,
            !self.earlier.writes,
            self.in_vector_code,
        )
    }
}

pub(super) struct Search<'s, 'a, 'f> {
    pub judge: &'s mut Judge<'a, 'f>,
    pub accesses: [AccessId; 2],
    pub footprints: &'s [Rc<Footprint>; 2],
    pub counters: &'s [Var],
}

impl<'s> Search<'s, '_, '_> {
    pub fn pair(&self) -> Pair<'s> {
        Pair { src: &self.footprints[0], dst: &self.footprints[1], counters: self.counters }
    }

    pub fn shared(&self) -> u32 {
        self.counters.len() as u32 - 1
    }

    /// The conditions under which nothing is carried, or else a conflict.
    pub fn run(
        &mut self,
        budget: &mut Budget,
    ) -> Result<Result<Vec<Condition>, Box<Conflict>>, Doubt> {
        let plain = Assumptions::default();
        let may_wrap = self.may_wrap();
        // Wraps of products are hard to decide, and the next question says more.
        let limit = if may_wrap { OPTIONAL_STEPS } else { u64::MAX };
        let unconditional = budget.lend(limit, |budget| self.conflict(&plain, budget));
        if let Ok(None) | Err(Doubt::MayOverlap | Doubt::BaseVaries | Doubt::Indirect) =
            unconditional
        {
            return unconditional.map(|_| Ok(Vec::new()));
        }
        let mut best = unconditional;
        let mut assumptions = plain;
        if may_wrap {
            assumptions.without_wraps = true;
            match self.conflict(&assumptions, budget) {
                Ok(None) => {
                    let ordinary = Assumptions { ordinary_inputs: true, ..Assumptions::default() };
                    return Ok(
                        match budget.lend(OPTIONAL_STEPS, |budget| self.conflict(&ordinary, budget))
                        {
                            Ok(Some(conflict)) => Err(conflict),
                            _ => Ok(vec![Condition::NoWrap(self.accesses[0])]),
                        },
                    );
                }
                natural => best = natural.or(best),
            }
        }
        let (mut conditions, mut are_possible) = (Vec::new(), true);
        for strides in [Strides::Inner, Strides::Outer] {
            let rows = self.assume_rows(strides, &mut assumptions, budget);
            if rows.conditions.is_empty() {
                continue;
            }
            conditions.extend(rows.conditions);
            are_possible &= rows.are_possible;
            // An example in which rows run into each other, or have no length, is of no valid call.
            best = self.conflict(&assumptions, budget);
            if let Ok(None) = best {
                conditions.extend(may_wrap.then_some(Condition::NoWrap(self.accesses[0])));
                return if are_possible { Ok(Ok(conditions)) } else { Err(Doubt::NotAffine) };
            }
        }
        best.map(|conflict| conflict.map_or(Ok(Vec::new()), Err))
    }

    fn may_wrap(&mut self) -> bool {
        let (pair, shared) = (self.pair(), self.shared());
        let domains = self.judge.analysis.domains();
        let atoms = &domains.symbols.atoms;
        let gap = &pair.src.address - &pair.dst.address;
        let varies = |address: &Linear| {
            atoms.summary(&address.only(|var, _| atoms[var].summary.depth > shared))
        };
        let slips =
            |fact: &Fact| matches!(fact.formula, Formula::Any(_)) && fact.summary.has(Traits::WRAP);
        !pair.src.walks_with(pair.dst, shared, atoms)
            || atoms.summary(&gap).join(varies(&pair.src.address)).has(Traits::WRAP)
            || pair.src.facts.iter().any(|&id| slips(&domains.facts[id]))
    }

    fn conflict(
        &mut self,
        assumptions: &Assumptions,
        budget: &mut Budget,
    ) -> Result<Option<Box<Conflict>>, Doubt> {
        let (pair, shared) = (self.pair(), self.shared());
        let domains = &*self.judge.analysis.domains();
        let Some(mut meeting) = pair.meeting(domains, shared, assumptions.view())? else {
            return Ok(None);
        };
        let atoms = &domains.symbols.atoms;
        pair.confirm(domains, &mut meeting.lowering)?;
        assumptions.impose(&mut meeting.lowering).ok_or(Doubt::Solver(GaveUp::Overflow))?;
        let Meeting { lowering, distances, doubt } = &mut meeting;
        for (side, footprint) in [(Side::Src, pair.src), (Side::Dst, pair.dst)] {
            let fits = Formula::at_most(&footprint.size, &LARGEST_OBJECT.into());
            lowering.require(side, &fits).ok_or(Doubt::Solver(GaveUp::Overflow))?;
        }
        let (problem, variables) = (&mut lowering.problem, &lowering.variables);
        let small = |floor| {
            let inputs = variables.iter().filter(|entry| is_input(&atoms[entry.0]));
            Formula::all(
                inputs
                    .map(|entry| Formula::within(&entry.2.into(), Interval::new(floor, ORDINARY))),
            )
        };
        if assumptions.ordinary_inputs {
            problem.require(small(-ORDINARY));
            for entry in
                variables.iter().filter(|entry| matches!(atoms[entry.0].kind, Kind::Counter(_)))
            {
                problem
                    .require(Formula::at_most(&entry.2.into(), &(ORDINARY * ORDINARY / 4).into()));
            }
        }

        let mut search = |problem: &mut Problem| {
            nearest(problem, &distances[0], &small(0), doubt.is_none(), budget)
        };
        let Some(mut found) = search(problem)? else { return Ok(None) };
        if let Some(doubt) = *doubt {
            return Err(doubt);
        }
        let valid = believable(&domains.symbols, lowering, pair);
        if !valid.holds_at(&found.point) {
            lowering.problem.require(valid);
            found = search(&mut lowering.problem)?.ok_or(Doubt::NotAffine)?;
        }
        let Nearest { distance, varies, first, point } = found;

        let mut conflict = Conflict::at(&point, lowering, domains, pair, self.accesses, shared);
        drop(meeting);
        let function = self.judge.analysis.function;
        for instance in [&mut conflict.earlier, &mut conflict.later] {
            instance.location =
                self.judge.source.effect_location(function.accesses[instance.access].effect);
        }
        if first == Side::Dst {
            std::mem::swap(&mut conflict.earlier, &mut conflict.later);
        }
        let tests = Tests::before(self.judge.analysis.domains(), self.accesses);
        if tests.may_exclude_each_other(self.judge.analysis.symbols()) {
            return Err(Doubt::NotAffine);
        }
        conflict.needs_data |= tests.need_data();
        let question = Question {
            footprints: self.footprints.clone(),
            assumptions: assumptions.clone(),
            earlier: first,
        };
        Ok(Some(Box::new(Conflict { distance, varies, question: Some(question), ..conflict })))
    }
}

struct Nearest {
    distance: i128,
    varies: bool,
    first: Side,
    point: Point,
}

/// The two instances that are the fewest iterations apart, whichever comes first.
fn nearest(
    problem: &mut Problem,
    distance: &Linear,
    nice: &Formula,
    is_wanted: bool,
    budget: &mut Budget,
) -> Result<Option<Nearest>, Doubt> {
    let (mut best, mut undecided) = (None::<Nearest>, None);
    for (first, distance) in [(Side::Src, distance.clone()), (Side::Dst, -distance.clone())] {
        match shortest(problem, &distance, nice.clone(), is_wanted, budget) {
            Ok(Some((distance, varies, point)))
                if best.as_ref().is_none_or(|best| distance < best.distance) =>
            {
                best = Some(Nearest { distance, varies, first, point })
            }
            Ok(_) => {}
            Err(why) => undecided = Some(Doubt::Solver(why)),
        }
    }
    undecided.filter(|_| best.is_none()).map_or(Ok(best), Err)
}

/// The least positive value of `distance`, whether it has others, and a point, with `nice` inputs if possible.
fn shortest(
    problem: &mut Problem,
    distance: &Linear,
    nice: Formula,
    is_wanted: bool,
    budget: &mut Budget,
) -> Result<Option<(i128, bool, Point)>, GaveUp> {
    let within = |lo, hi| Formula::within(distance, Interval::new(lo, hi));
    let Some(mut point) = problem.solve_with(Formula::positive(distance.clone()), budget)? else {
        return Ok(None);
    };
    let value = |point: &Point| distance.value_at(point).ok_or(GaveUp::Overflow);
    let (mut impossible, mut least) = (0, value(&point)?);
    if !is_wanted {
        return Ok(Some((least, true, point)));
    }
    let mut optional =
        |formula| budget.lend(OPTIONAL_STEPS, |budget| problem.solve_with(formula, budget));
    // Most distances are the only one, so first ask whether any is shorter.
    let mut probe = least - 1;
    while probe > impossible {
        match optional(within(impossible + 1, probe)) {
            Ok(Some(nearer)) => (least, point) = (value(&nearer)?, nearer),
            _ => impossible = probe,
        }
        probe = (impossible + least) / 2;
    }
    let varies = optional(Formula::positive(distance.clone() - least)) != Ok(None);
    if !nice.holds_at(&point)
        && let Ok(Some(nicer)) = optional(Formula::all([within(least, least), nice]))
    {
        point = nicer;
    }
    Ok(Some((least, varies, point)))
}
