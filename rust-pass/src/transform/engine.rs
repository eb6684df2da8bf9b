//! Takes one region from directives to a plan: edits the schedule, checks it, and generates code.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::evaluate::Evaluator;
use super::invariants::Invariants;
use super::legality::{Asks, Assumed, Checker, Finding, Question};
use super::plan::{Plan, Preparation, Rounding, Test};
use super::reach::Reaches;
use super::region::Region;
use super::scan;
use super::schedule::Schedule;
use super::scopes::Classes;
use super::space::Space;
use super::statements::{Place, Program, Touch};
use super::understood::is_elf;
use super::{Obstacle, Request, edit, frame, interleaving, rounding, storage, wrapping};
use crate::model::{LoopId, ValueId};
use crate::pair::answer::Doubt;
use crate::pair::{Analysis, Screening};
use crate::verdict::Condition;

pub struct Engine<'a, 'f> {
    pub evaluator: Evaluator<'a, 'f>,
    pub reaches: Reaches,
    rounding: Rounding,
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
        let rounding = rounding::settle(&mut space, &reaches)?;
        Ok(Self { evaluator: Evaluator::new(space, invariants), reaches, rounding, plain: None })
    }

    fn checker<'c>(&'c mut self, program: &'c Program, assumed: Assumed) -> Checker<'c, 'a, 'f> {
        Checker { space: &mut self.evaluator.space, reaches: &self.reaches, program, assumed }
    }

    fn program(&mut self, saved: &FxHashSet<ValueId>) -> Result<(Rc<Program>, Assumed), Obstacle> {
        let mut saved = saved.clone();
        let program = loop {
            let program = Program::new(&mut self.evaluator, &self.reaches, &saved)?;
            let (count, evaluator) = (saved.len(), &mut self.evaluator);
            let repeated = program.repeated_freezes(evaluator).into_iter();
            saved.extend(repeated.filter(|&id| evaluator.make_available(id).is_none()));
            if saved.len() == count {
                break program;
            }
        };
        let assumed = self.check_invariants(&program)?;
        Ok((program.into(), assumed))
    }

    /// No store may change what an invariant load reads.
    fn check_invariants(&mut self, program: &Program) -> Result<Assumed, Obstacle> {
        let mut assumed = Assumed::default();
        let invariants = self.evaluator.invariants.iter();
        for (load, id) in invariants.filter_map(|(&id, own)| Some((own.load?, id))).sorted() {
            let place = Place::Memory(load);
            let read = Touch { place, writes: false, depth: 0, position: (0, 0), value: None };
            for (statement, own) in program.statements.iter().enumerate() {
                for touch in own.touches.iter().filter(|touch| touch.writes) {
                    let Place::Memory(store) = touch.place else { continue };
                    let question = Question {
                        earlier: (statement, touch),
                        later: (statement, &read),
                        levels: Vec::new(),
                        asks: Asks::Ever,
                    };
                    // No valid load follows a store of another type, so one before all stores is right.
                    let analysis = &mut *self.evaluator.space.analysis;
                    if analysis.types_differ(load, store)
                        && (analysis.screen_objects(load, store, 0) == Screening::Apart
                            || self.evaluator.make_available(id).is_some())
                    {
                        continue;
                    }
                    let mut checker = self.checker(program, assumed);
                    checker.ask(&question).map_err(|_| Obstacle::Unsteady(load, store))?;
                    assumed = checker.assumed;
                }
            }
        }
        Ok(assumed)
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
        let mut checker = self.checker(&program, assumed);
        interleaving::withhold_proofs(&mut schedule, &mut checker);
        let mut assumed = checker.assumed;

        let Self { mut evaluator, reaches, rounding, .. } = self;
        let (region, environment) =
            (evaluator.space.region, evaluator.space.analysis.host.environment());
        if !frame::fits(&mut evaluator.space, &reaches, &program, &schedule) {
            return Err(Obstacle::LargeFrame);
        }
        for &separation in &assumed.separations {
            reaches.separate(&mut evaluator, separation).map_err(Obstacle::NoExtent)?;
        }
        // Two pointers of different types may be to one buffer, which a store gives its new type.
        let classes = Classes::new(&mut evaluator, &reaches).map_err(Obstacle::NoExtent)?;
        for &separation in &classes.differ_in_type {
            if assumed.separations.insert(separation) {
                reaches.separate(&mut evaluator, separation).map_err(Obstacle::NoExtent)?;
            }
        }
        let mut conditions = reaches.conditions(&assumed.separations);
        for ([a, b], check) in assumed.members {
            if !evaluator.space.assume(check, &[]) {
                return Err(Obstacle::Doubt(a, b, Doubt::MayOverlap));
            }
            conditions.push(Condition::NoOverlap(a, b));
        }
        for (access, fit) in assumed.rows {
            if evaluator.space.assume(fit.check, &[]) {
                conditions.push(Condition::RowFits(access, fit.stride));
            } else {
                return Err(Obstacle::Doubt(access, access, Doubt::NotAffine));
            }
        }

        let (mut cells, mut indices) = (Vec::new(), vec![Vec::new(); schedule.entries.len()]);
        let mut room = storage::Room::new(&environment, may_allocate);
        for (index, scalar) in program.scalars.iter().enumerate() {
            let (own, users) =
                storage::allot(&mut evaluator, &program, &schedule, index, &mut room)
                    .ok_or(Obstacle::NoRoom(scalar.value))?;
            cells.push(own);
            users.into_iter().for_each(|(user, value)| indices[user].push((index, value)));
        }
        let body = scan::generate(&mut evaluator, &program, &schedule, indices)
            .ok_or(Obstacle::NoBounds)?;
        for check in std::mem::take(&mut evaluator.space.checks) {
            evaluator.require(&check).ok_or(Obstacle::NoBounds)?;
        }
        let recipes = program.statements.iter().map(|statement| statement.recipe.clone()).collect();
        let scopes = classes.scopes(&evaluator, &assumed.separations, &cells);
        let plan = Plan {
            entry: region.entry,
            exit: region.exit,
            blocks: region.blocks.clone(),
            scopes,
            rounding,
            wrapping: wrapping::values(&mut evaluator.space, &reaches, &program),
            is_elf: is_elf(&environment),
            prologue: evaluator.prologue,
            cells,
            body,
            recipes,
            results: program.results.clone(),
        };
        Ok(Success { plan, conditions })
    }
}
