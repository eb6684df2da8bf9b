//! Takes one region from directives to a plan: edits the schedule, checks it, and generates code.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::evaluate::Evaluator;
use super::invariants::Invariants;
use super::legality::{Asks, Assumed, Checker, Finding, Question};
use super::plan::{Plan, Preparation, Test};
use super::reach::Reaches;
use super::region::Region;
use super::scan;
use super::schedule::Schedule;
use super::space::Space;
use super::statements::{Place, Program, Touch};
use super::{Obstacle, Request, edit, storage};
use crate::model::{LoopId, ValueId};
use crate::pair::Analysis;
use crate::pair::answer::Doubt;
use crate::verdict::Condition;

pub struct Engine<'a, 'f> {
    pub evaluator: Evaluator<'a, 'f>,
    pub reaches: Reaches,
    /// The statements with no value saved, and what they take for granted.
    plain: Option<(Rc<Program>, Assumed)>,
}

/// A schedule that the legality check has passed.
pub struct Proof {
    program: Rc<Program>,
    schedule: Schedule,
    assumed: Assumed,
}

pub struct Success {
    pub plan: Plan,
    /// The chief of what the prologue checks.
    pub conditions: Vec<Condition>,
}

impl<'a, 'f> Engine<'a, 'f> {
    pub fn new(
        analysis: &'a mut Analysis<'f>,
        region: &'a Region,
        invariants: &'a Invariants,
    ) -> Result<Self, Obstacle> {
        if region.blocks.iter().any(|&block| analysis.symbols().flow.is_repeated(block)) {
            return Err(Obstacle::Irreducible);
        }
        let mut space = Space::new(analysis, region).map_err(Obstacle::Uncounted)?;
        let reaches = Reaches::new(&mut space);
        Ok(Self { evaluator: Evaluator::new(space, invariants), reaches, plain: None })
    }

    fn checker<'c>(&'c mut self, program: &'c Program, assumed: Assumed) -> Checker<'c, 'a, 'f> {
        Checker { space: &mut self.evaluator.space, reaches: &self.reaches, program, assumed }
    }

    fn program(&mut self, saved: &FxHashSet<ValueId>) -> Result<(Rc<Program>, Assumed), Obstacle> {
        let (program, invariants) =
            (Program::new(&mut self.evaluator, &self.reaches, saved)?, self.evaluator.invariants);
        let mut checker = self.checker(&program, Assumed::default());
        check_invariants(&mut checker, invariants)?;
        let assumed = checker.assumed;
        Ok((program.into(), assumed))
    }

    pub fn plain_program(&mut self) -> Result<(Rc<Program>, Assumed), Obstacle> {
        let plain = self.plain.take().map_or_else(|| self.program(&FxHashSet::default()), Ok)?;
        Ok(self.plain.insert(plain).clone())
    }

    /// For a schedule of the plain program.
    pub fn scope(&self, schedule: &Schedule, loops: &[LoopId]) -> Option<(usize, Range<usize>)> {
        edit::scope(&self.evaluator.space, &self.plain.as_ref()?.0, schedule, loops)
    }

    /// Edits a schedule of the plain program, and proves nothing.
    pub fn edit(&mut self, schedule: &mut Schedule, request: &Request) -> Result<(), Obstacle> {
        let (program, assumed) = self.plain_program()?;
        edit::apply(request, schedule, &mut self.checker(&program, assumed))
    }

    /// The requests come in the order in which they apply.
    pub fn prove(&mut self, requests: &[&Request]) -> Result<Proof, Obstacle> {
        let mut saved = FxHashSet::default();
        loop {
            let (program, needed) =
                if saved.is_empty() { self.plain_program() } else { self.program(&saved) }?;
            let mut checker = self.checker(&program, Assumed::default());
            let mut schedule = Schedule::original(&program, checker.space);
            requests
                .iter()
                .try_for_each(|request| edit::apply(request, &mut schedule, &mut checker))?;
            // What distribution took for granted is asked again of the result.
            checker.assumed = needed;
            return match checker.check(&schedule) {
                Err((_, Some(value))) if saved.insert(value) => continue,
                Err((Finding::Doubt(Place::Memory(a), Place::Memory(b), doubt), _)) => {
                    Err(Obstacle::Doubt(a, b, doubt))
                }
                Err((Finding::Doubt(..), _)) => Err(Obstacle::TooLarge),
                Err((Finding::Conflict(conflict), _)) => Err(Obstacle::Conflict(conflict)),
                Err((Finding::Scalar(value, iterations), _)) => {
                    Err(Obstacle::Scalar(value, iterations))
                }
                Ok(()) => {
                    let assumed = checker.assumed;
                    Ok(Proof { program, schedule, assumed })
                }
            };
        }
    }

    /// Makes some tests pick the original as soon as the first `after` steps of the prologue have run.
    pub fn require_first(&mut self, tests: Vec<Test>, after: usize) {
        let steps =
            tests.into_iter().flat_map(|test| [Preparation::Require(test), Preparation::Decide]);
        self.evaluator.prologue.splice(after..after, steps);
    }

    pub fn finish(mut self, proof: Proof, may_allocate: bool) -> Result<Success, Obstacle> {
        let Proof { program, mut schedule, mut assumed } = proof;
        let mut checker = self.checker(&program, assumed.clone());
        if schedule.remainders().all(|remainder| checker.check(&remainder).is_ok()) {
            (schedule.has_plain_remainders, assumed) = (true, checker.assumed);
        }
        let Self { mut evaluator, reaches, .. } = self;
        let region = evaluator.space.region;
        let mut conditions = reaches.conditions(&assumed.separations);
        let apart =
            reaches.separate(&mut evaluator, &assumed.separations).map_err(Obstacle::NoExtent)?;
        for (access, fit) in assumed.rows {
            if evaluator.space.assume(fit.check, &[]) {
                conditions.push(Condition::RowFits(access, fit.stride));
            } else {
                return Err(Obstacle::Doubt(access, access, Doubt::NotAffine));
            }
        }

        let (mut cells, mut indices) = (Vec::new(), vec![Vec::new(); schedule.entries.len()]);
        for (index, scalar) in program.scalars.iter().enumerate() {
            let (own, users) =
                storage::allot(&mut evaluator, &program, &schedule, index, may_allocate)
                    .ok_or(Obstacle::NoRoom(scalar.value))?;
            cells.push(own);
            users.into_iter().for_each(|(user, value)| indices[user].push((index, value)));
        }
        let body = scan::generate(&mut evaluator, &program, &schedule, indices)
            .ok_or(Obstacle::NoBounds)?;
        for check in std::mem::take(&mut evaluator.space.checks) {
            evaluator.require(&check).ok_or(Obstacle::NoBounds)?;
        }
        let prologue: Vec<Preparation> = evaluator.prologue;
        let recipes = program.statements.iter().map(|statement| statement.recipe.clone()).collect();
        let plan = Plan {
            entry: region.entry,
            exit: region.exit,
            blocks: region.blocks.clone(),
            prologue,
            cells,
            body,
            recipes,
            results: program.results.clone(),
            apart,
        };
        Ok(Success { plan, conditions })
    }
}

/// No store may change what an invariant load reads.
fn check_invariants(checker: &mut Checker, invariants: &Invariants) -> Result<(), Obstacle> {
    let program = checker.program;
    for load in invariants.values().filter_map(|invariant| invariant.load).sorted() {
        let read = Touch {
            place: Place::Memory(load),
            writes: false,
            depth: 0,
            position: (0, 0),
            value: None,
        };
        for (statement, touch) in program
            .statements
            .iter()
            .enumerate()
            .flat_map(|(index, own)| own.touches.iter().map(move |touch| (index, touch)))
        {
            let (Place::Memory(store), true) = (touch.place, touch.writes) else { continue };
            let question = Question {
                earlier: (statement, touch),
                later: (statement, &read),
                levels: Vec::new(),
                asks: Asks::Ever,
            };
            checker.ask(&question).map_err(|_| Obstacle::Unsteady(load, store))?;
        }
    }
    Ok(())
}
