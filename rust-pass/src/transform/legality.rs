//! The one legality check: whenever two instances touch one place and one of them writes, the
//! schedule runs them in their original order.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::reach::{Reaches, Separation};
use super::rows::{self, RowFit};
use super::schedule::Schedule;
use super::space::Space;
use super::statements::{Place, Program, Touch};
use crate::budget::{Budget, GaveUp};
use crate::domain::footprint::Footprint;
use crate::domain::ranges::Ranges;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Linear};
use crate::model::{AccessId, LoopId, ValueId};
use crate::pair::Screening;
use crate::pair::answer::Doubt;
use crate::pair::meeting::{Pair, View};
use crate::solver::Point;
use crate::verdict::Conflict;
use crate::verdict::conditions::Row;
use crate::verdict::examples::believable;
use crate::verdict::opaque::Tests;

/// An array of four dimensions has this many strides.
const MOST_ROWS: usize = 3;

/// Why two instances may not be reordered.
pub enum Finding {
    Conflict(Box<Conflict>),
    /// A scalar, with the iterations of its earlier and its later use.
    Scalar(ValueId, [Vec<(LoopId, i128)>; 2]),
    Doubt(Place, Place, Doubt),
}

/// What the answers so far have taken for granted.
#[derive(Clone, Default)]
pub struct Assumed {
    pub separations: BTreeSet<Separation>,
    pub rows: Vec<(AccessId, RowFit)>,
    /// Arrays of different types behind one pointer, as in a struct, with the check that they do not meet.
    pub members: Vec<([AccessId; 2], Formula)>,
}

/// A question about an instance of one touch, and an instance of another that the original runs later.
pub struct Question<'q> {
    pub earlier: (usize, &'q Touch),
    pub later: (usize, &'q Touch),
    /// The values of the loops that the schedule has around both, as each side has them.
    pub levels: Vec<[Linear; 2]>,
    pub asks: Asks,
}

pub enum Asks {
    /// Whether the later can come first, or the two can be in different iterations of a parallel level.
    Broken { later_is_above: bool, may_swap: bool, parallel: Vec<usize> },
    /// Whether the two can be in one iteration of all the levels.
    Together,
    /// Whether they meet at all, in any order.
    Ever,
}

pub struct Checker<'c, 'a, 'f> {
    pub space: &'c mut Space<'a, 'f>,
    pub reaches: &'c Reaches,
    pub program: &'c Program,
    pub assumed: Assumed,
}

/// All that a question requires of the counters.
struct Setting<'q> {
    question: &'q Question<'q>,
    bounds: [Vec<Linear>; 2],
    common: Vec<[Linear; 2]>,
}

impl Checker<'_, '_, '_> {
    /// The first dependence that the schedule breaks, and a value that might be saved to mend it.
    pub fn check(&mut self, schedule: &Schedule) -> Result<(), (Finding, Option<ValueId>)> {
        let mut doubt = None;
        for (a, b) in (0..schedule.entries.len()).cartesian_product(0..schedule.entries.len()) {
            let depth = schedule.common_depth(a, b);
            let is_parallel = |at: &usize| {
                [a, b].iter().any(|&entry| schedule.entries[entry].levels[*at].is_parallel)
            };
            let parallel = (0..depth).filter(is_parallel).collect_vec();
            let asks = |may_swap| Asks::Broken {
                later_is_above: b < a,
                may_swap,
                parallel: parallel.clone(),
            };
            match self.between(schedule, [a, b], depth, asks) {
                Err((finding @ Finding::Doubt(..), None)) => {
                    doubt = doubt.or(Some((finding, None)))
                }
                outcome => outcome?,
            }
        }
        doubt.map_or(Ok(()), Err)
    }

    /// Whether the second entry must stay after the first, within one iteration of `depth` loops.
    pub fn depends(&mut self, schedule: &Schedule, entries: [usize; 2], depth: usize) -> bool {
        self.between(schedule, entries, depth, |_| Asks::Together).is_err()
    }

    fn between(
        &mut self,
        schedule: &Schedule,
        entries: [usize; 2],
        depth: usize,
        asks: impl Fn(bool) -> Asks,
    ) -> Result<(), (Finding, Option<ValueId>)> {
        let program = self.program;
        let [a, b] = entries.map(|entry| &schedule.entries[entry]);
        let touches = |statement: usize| {
            program.statements[statement].touches.iter().map(move |touch| (statement, touch))
        };
        for (earlier, later) in touches(a.statement)
            .cartesian_product(touches(b.statement))
            .filter(|(a, b)| a.1.writes || b.1.writes)
        {
            let is_fold = match (earlier.1.place, later.1.place) {
                (Place::Memory(_), Place::Memory(_)) => false,
                (Place::Scalar(own), Place::Scalar(other)) if own == other => {
                    a.statement == b.statement && !program.scalars[own].fold.is_empty()
                }
                _ => continue,
            };
            let levels =
                (0..depth).map(|at| [a, b].map(|entry| entry.levels[at].value.clone())).collect();
            let question = Question { earlier, later, levels, asks: asks(!is_fold) };
            self.ask(&question).map_err(|finding| {
                (finding, [earlier, later].into_iter().find_map(|touch| self.savable(touch)))
            })?;
        }
        Ok(())
    }

    /// A statement repeats the reads that it needs. That may be too late if the original made one
    /// further out, or before another statement.
    fn savable(&self, (statement, touch): (usize, &Touch)) -> Option<ValueId> {
        let own = &self.program.statements[statement];
        let is_passed = self.program.statements[..statement]
            .last()
            .is_some_and(|before| before.position >= touch.position);
        touch.value.filter(|_| touch.depth < own.loops.len() || is_passed)
    }

    pub fn ask(&mut self, question: &Question) -> Result<(), Finding> {
        let sides = [question.earlier, question.later];
        let loops = sides.map(|(statement, _)| &self.program.statements[statement].loops[..]);
        let around = |side: usize| &loops[side][..sides[side].1.depth];
        let common = around(0).iter().zip(around(1)).take_while(|(a, b)| a == b);
        let common =
            common.map(|(&id, _)| [(); 2].map(|()| self.space.counter(id).into())).collect();
        let setting =
            Setting { question, bounds: loops.map(|loops| self.space.constraints(loops)), common };
        let doubt = |doubt| Finding::Doubt(sides[0].1.place, sides[1].1.place, doubt);
        match sides.map(|side| side.1.place) {
            [Place::Memory(a), Place::Memory(b)] => match self.in_memory([a, b], &setting) {
                Ok(conflict) => {
                    conflict.map_or(Ok(()), |conflict| Err(Finding::Conflict(conflict)))
                }
                // What we cannot see into does not matter if its order stays.
                Err(_) if matches!(self.anywhere(0, &setting), Ok(None)) => Ok(()),
                Err(Doubt::MayOverlap) if let Some(separation) = self.reaches.separation(a, b) => {
                    self.assumed.separations.insert(separation);
                    Ok(())
                }
                Err(why) => Err(doubt(why)),
            },
            [Place::Scalar(scalar), _] | [_, Place::Scalar(scalar)] => {
                let scalar = &self.program.scalars[scalar];
                let iterations = self
                    .anywhere(scalar.scope.len(), &setting)
                    .map_err(|why| doubt(Doubt::Solver(why)))?;
                iterations
                    .map_or(Ok(()), |iterations| Err(Finding::Scalar(scalar.value, iterations)))
            }
        }
    }

    /// Two instances that answer the question, wherever their addresses are, in one iteration of `shared` loops.
    #[expect(clippy::type_complexity, reason = "it is the payload of Finding::Scalar")]
    fn anywhere(
        &mut self,
        shared: usize,
        setting: &Setting,
    ) -> Result<Option<[Vec<(LoopId, i128)>; 2]>, GaveUp> {
        let sides = [setting.question.earlier, setting.question.later];
        let counters = sides.map(|(statement, touch)| {
            self.program.statements[statement].loops[..touch.depth]
                .iter()
                .map(|&id| (id, self.space.counter(id)))
                .collect_vec()
        });
        let (anything, budget) = (Ranges::default(), &mut Budget::new(self.space.analysis.steps));
        let shared = self.space.region.depth + shared as u32;
        let mut lowering = Lowering::new(self.space.atoms(), [&anything; 2], shared);
        setting.impose(&mut lowering).ok_or(GaveUp::Overflow)?;
        let Some(point) = lowering.problem.solve(budget)? else { return Ok(None) };
        let mut iterations = |side: Side| -> Option<Vec<_>> {
            counters[side as usize]
                .iter()
                .map(|&(id, counter)| {
                    Some((id, *point.get(lowering.variable(side, counter)?.index())?))
                })
                .collect()
        };
        Ok(Some([
            iterations(Side::Src).unwrap_or_default(),
            iterations(Side::Dst).unwrap_or_default(),
        ]))
    }

    fn in_memory(
        &mut self,
        accesses: [AccessId; 2],
        setting: &Setting,
    ) -> Result<Option<Box<Conflict>>, Doubt> {
        match self.space.analysis.screen(accesses[0], accesses[1], self.space.region.depth) {
            Screening::Apart => return Ok(None),
            Screening::MayOverlap => return Err(Doubt::MayOverlap),
            Screening::Compare { .. } => {}
        }
        let [Some(src), Some(dst)] = accesses.map(|access| self.reaches.footprint(access)) else {
            return Err(Doubt::Opaque);
        };
        let unconditional = self.meet(accesses, [src, dst], &[], setting);
        if let Ok(None) | Err(Doubt::MayOverlap | Doubt::BaseVaries) = unconditional {
            return unconditional;
        }
        // As few as will do: each further check can fail where the first would not.
        let rows = rows::that_may_fit(self.space, accesses, [src, dst]);
        let mut outcome = unconditional;
        for chosen in (1..=MOST_ROWS).flat_map(|count| rows.iter().cloned().combinations(count)) {
            if chosen.len() > 1 && !rows::may_fit_together(self.space, accesses, &chosen) {
                continue;
            }
            let imposed = chosen.iter().map(|fit| fit.row.clone()).collect_vec();
            match self.meet(accesses, [src, dst], &imposed, setting) {
                Ok(None) => {
                    self.assumed.rows.extend(chosen.into_iter().map(|row| (accesses[0], row)));
                    return Ok(None);
                }
                // An example within the rows says more than one that runs over them.
                Ok(conflict) if chosen[0].stride == rows[0].stride => outcome = Ok(conflict),
                _ => {}
            }
        }
        if self.space.analysis.types_differ(accesses[0], accesses[1])
            && let Some(check) = self.reaches.keep_apart(self.space, accesses)
        {
            self.assumed.members.push((accesses, check));
            return Ok(None);
        }
        Ok(outcome?.map(|conflict| self.of_a_valid_call(conflict, accesses, [src, dst], setting)))
    }

    /// An example that a valid call can have, or else this one, marked as not sure.
    fn of_a_valid_call(
        &mut self,
        mut conflict: Box<Conflict>,
        accesses: [AccessId; 2],
        footprints: [&Footprint; 2],
        setting: &Setting,
    ) -> Box<Conflict> {
        let rows = rows::of_valid_calls(self.space, accesses, footprints);
        if !rows[1].is_empty() {
            conflict.is_sure = false;
            let mut examples = rows
                .iter()
                .filter_map(|rows| self.meet(accesses, footprints, rows, setting).ok()?);
            conflict = examples.find(|example| example.is_sure).unwrap_or(conflict);
        }
        let tests = Tests::before(self.space.analysis.domains(), accesses);
        conflict.is_sure &= !tests.may_exclude_each_other(self.space.analysis.symbols());
        conflict
    }

    fn meet(
        &mut self,
        accesses: [AccessId; 2],
        footprints: [&Footprint; 2],
        rows: &[Row],
        setting: &Setting,
    ) -> Result<Option<Box<Conflict>>, Doubt> {
        let (shared, budget) =
            (self.space.region.depth, &mut Budget::new(self.space.analysis.steps));
        let counters = self
            .space
            .analysis
            .counters(self.space.analysis.function.blocks[self.space.region.entry.0].owner);
        let domains = &*self.space.analysis.domains();
        // Most pairs are settled by the bounds alone, which are far simpler than all that is known.
        let plain = footprints
            .map(|footprint| Footprint { facts: Default::default(), ..footprint.clone() });
        for (is_exact, [src, dst]) in [(false, plain.each_ref()), (true, footprints)] {
            let pair = Pair { src, dst, counters: &counters };
            let Some(mut meeting) = pair.meeting(domains, shared, View::Exact)? else {
                return Ok(None);
            };
            let lowering = &mut meeting.lowering;
            if is_exact {
                pair.confirm(domains, lowering)?;
            }
            let imposed = setting
                .impose(lowering)
                .and_then(|()| rows.iter().try_for_each(|row| row.impose(lowering)));
            imposed.ok_or(Doubt::Solver(GaveUp::Overflow))?;
            match (lowering.problem.solve(budget), meeting.doubt) {
                (Ok(None), _) => break,
                _ if !is_exact => {}
                (Err(why), _) => return Err(Doubt::Solver(why)),
                (_, Some(doubt)) => return Err(doubt),
                (Ok(Some(point)), None) => {
                    lowering.problem.require(believable(&domains.symbols, lowering, pair));
                    let sure = smaller(lowering, budget)
                        .or_else(|| lowering.problem.solve(budget).ok()?);
                    let (is_sure, point) = (sure.is_some(), sure.unwrap_or(point));
                    let conflict = Conflict::at(&point, lowering, domains, pair, accesses, shared);
                    return Ok(Some(Box::new(conflict.sure_if(is_sure))));
                }
            }
        }
        Ok(None)
    }
}

/// An example that is easier to read, if there is one.
fn smaller(lowering: &mut Lowering, budget: &mut Budget) -> Option<Point> {
    [3, 300].into_iter().find_map(|most| {
        let small = lowering.small_integers(most);
        lowering.problem.solve_with(small, budget).ok()?
    })
}

impl Setting<'_> {
    fn impose(&self, lowering: &mut Lowering) -> Option<()> {
        for (side, bounds) in [Side::Src, Side::Dst].into_iter().zip(&self.bounds) {
            bounds.iter().try_for_each(|bound| {
                lowering.require(side, &Formula::non_negative(bound.clone()))
            })?;
        }
        let question = self.question;
        // By how much the earlier is ahead of the later.
        let mut leads = |levels: &[[Linear; 2]]| {
            levels
                .iter()
                .map(|[earlier, later]| lowering.difference(earlier, later))
                .collect::<Option<Vec<_>>>()
        };
        let (original, new) = (leads(&self.common)?, leads(&question.levels)?);
        let ties = |depth| Formula::all(new[..depth].iter().cloned().map(Formula::zero));
        let asked = match &question.asks {
            Asks::Ever => return Some(()),
            Asks::Together => ties(new.len()),
            Asks::Broken { later_is_above, may_swap, parallel } => {
                let carried = parallel
                    .iter()
                    .map(|&at| Formula::all([ties(at), Formula::zero(new[at].clone()).negated()]));
                Formula::any(carried.chain(
                    may_swap.then(|| first_is_positive(new.iter().cloned(), *later_is_above)),
                ))
            }
        };
        let is_in_order = question.earlier.1.position < question.later.1.position;
        for formula in
            [first_is_positive(original.into_iter().map(|lead| -lead), is_in_order), asked]
        {
            lowering.problem.require(lowering.problem.simplify(formula));
        }
        Some(())
    }
}

/// The first of some numbers that is not zero is positive.
fn first_is_positive(numbers: impl DoubleEndedIterator<Item = Linear>, if_none: bool) -> Formula {
    numbers.rfold(Formula::Constant(if_none), |rest, number| {
        Formula::any([
            Formula::positive(number.clone()),
            Formula::all([Formula::zero(number), rest]),
        ])
    })
}
