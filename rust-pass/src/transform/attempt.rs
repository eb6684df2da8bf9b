//! Applies directives to one region: edits the schedule, checks it, and makes the plan.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::evaluate::Evaluator;
use super::invariants::Invariants;
use super::legality::{Asks, Assumed, Checker, Finding, Question};
use super::plan::{Plan, Preparation};
use super::reach::Reaches;
use super::region::Region;
use super::scan::{self, Names};
use super::schedule::{Overflow, Schedule};
use super::space::Space;
use super::statements::{Place, Program, Touch};
use super::{Obstacle, Request, storage};
use crate::directive::Directive;
use crate::pair::Analysis;
use crate::pair::answer::Doubt;
use crate::verdict::Condition;

pub struct Success {
    pub plan: Plan,
    /// The chief of what the prologue checks.
    pub conditions: Vec<Condition>,
}

impl From<Overflow> for Obstacle {
    fn from(_: Overflow) -> Self {
        Self::TooLarge
    }
}

/// The requests come in the order in which they apply.
pub fn attempt(
    analysis: &mut Analysis,
    region: &Region,
    invariants: &Invariants,
    requests: &[&Request],
) -> Result<Success, Obstacle> {
    let mut space = Space::new(analysis, region).map_err(Obstacle::Uncounted)?;
    let reaches = Reaches::new(&mut space);
    let mut evaluator = Evaluator::new(space, invariants);
    let mut saved = FxHashSet::default();
    loop {
        let program = Program::new(&mut evaluator, &reaches, &saved)?;
        let mut checker = Checker {
            space: &mut evaluator.space,
            reaches: &reaches,
            program: &program,
            assumed: Assumed::default(),
        };
        check_invariants(&mut checker, invariants)?;
        let needed = std::mem::take(&mut checker.assumed);
        let mut schedule = Schedule::original(&program, checker.space);
        requests.iter().try_for_each(|request| apply(request, &mut schedule, &mut checker))?;
        // What distribution took for granted is asked again of the result.
        checker.assumed = needed;
        match checker.check(&schedule) {
            Err((_, Some(value))) if saved.insert(value) => {}
            Err((Finding::Doubt(Place::Memory(a), Place::Memory(b), doubt), _)) => {
                return Err(Obstacle::Doubt(a, b, doubt));
            }
            Err((Finding::Doubt(..), _)) => return Err(Obstacle::TooLarge),
            Err((Finding::Conflict(conflict), _)) => return Err(Obstacle::Conflict(conflict)),
            Err((Finding::Scalar(value, iterations), _)) => {
                return Err(Obstacle::Scalar(value, iterations));
            }
            Ok(()) => {
                let assumed = checker.assumed;
                return finish(evaluator, &reaches, program, &schedule, assumed);
            }
        }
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

fn apply(
    request: &Request,
    schedule: &mut Schedule,
    checker: &mut Checker,
) -> Result<(), Obstacle> {
    let (function, region, program) =
        (checker.space.analysis.function, checker.space.region, checker.program);
    let at = (function.loops[request.loops[0]].depth - 1 - region.depth) as usize;
    let is_inside = |entry: &super::schedule::Entry| {
        program.statements[entry.statement]
            .loops
            .get(at)
            .is_some_and(|id| request.loops.contains(id))
    };
    let Some((first, last)) = schedule.entries.iter().positions(is_inside).minmax().into_option()
    else {
        return Ok(());
    };
    let scope = first..last + 1;
    let depth =
        schedule.entries[scope.clone()].iter().map(|entry| entry.depth() - at).max().unwrap_or(0);
    if depth < request.directive.depth() {
        return Err(Obstacle::TooShallow(depth));
    }
    match request.directive {
        Directive::Distribute => {
            let parts = parts(schedule, checker, scope.clone(), at);
            schedule.distribute(scope, at, &parts)?;
        }
        Directive::Fuse => {
            // What stands between the loops goes before them, unless it needs something that cannot.
            let mut goes_first: Vec<bool> = Vec::new();
            for entry in scope.clone() {
                let mut staying = scope.clone().zip(&goes_first).filter(|earlier| !earlier.1);
                let is_free = schedule.entries[entry].depth() == at
                    && !staying.any(|(earlier, _)| checker.depends(schedule, [earlier, entry], at));
                goes_first.push(is_free);
            }
            schedule.fuse(scope, at, &goes_first)?;
        }
        ref directive => schedule.apply(directive, scope, at, checker.space.atoms())?,
    }
    Ok(())
}

/// The cycles of the dependences among some entries, in an order that keeps the dependences between them.
fn parts(
    schedule: &Schedule,
    checker: &mut Checker,
    scope: Range<usize>,
    at: usize,
) -> Vec<Vec<usize>> {
    let (program, entries) = (checker.program, scope.collect_vec());
    let statement = |entry: usize| &program.statements[schedule.entries[entry].statement];
    // Parting a temporary from its use would only move it through memory.
    let share_temporary = |a: usize, b: usize| {
        let is_temporary = |touch: &&Touch| matches!(touch.place, Place::Scalar(scalar) if program.scalars[scalar].scope == statement(a).loops);
        statement(a).loops == statement(b).loops
            && statement(a)
                .touches
                .iter()
                .filter(is_temporary)
                .any(|own| statement(b).touches.iter().any(|other| other.place == own.place))
    };
    let mut leads_to: Vec<Vec<bool>> = Vec::new();
    for &a in &entries {
        leads_to.push(
            entries
                .iter()
                .map(|&b| a == b || share_temporary(a, b) || checker.depends(schedule, [a, b], at))
                .collect(),
        );
    }
    let count = entries.len();
    for (via, from, to) in itertools::iproduct!(0..count, 0..count, 0..count) {
        leads_to[from][to] |= leads_to[from][via] && leads_to[via][to];
    }
    let (mut left, mut parts) = ((0..count).collect_vec(), Vec::new());
    while let Some(&ready) = left
        .iter()
        .find(|&&own| left.iter().all(|&other| !leads_to[other][own] || leads_to[own][other]))
    {
        parts.push(
            left.extract_if(.., |other| leads_to[*other][ready])
                .map(|index| entries[index])
                .collect(),
        );
    }
    parts
}

fn finish(
    mut evaluator: Evaluator,
    reaches: &Reaches,
    program: Program,
    schedule: &Schedule,
    assumed: Assumed,
) -> Result<Success, Obstacle> {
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
    let mut names = Names::new(schedule);
    let (mut cells, mut indices) = (Vec::new(), vec![Vec::new(); schedule.entries.len()]);
    for (index, scalar) in program.scalars.iter().enumerate() {
        let (own, users) = storage::allot(&mut evaluator, &mut names, &program, schedule, index)
            .ok_or(Obstacle::NoRoom(scalar.value))?;
        cells.push(own);
        users.into_iter().for_each(|(user, value)| indices[user].push((index, value)));
    }
    let body = scan::generate(&mut evaluator, names, &program, schedule, indices)
        .ok_or(Obstacle::NoBounds)?;
    for check in std::mem::take(&mut evaluator.space.checks) {
        evaluator.require(&check).ok_or(Obstacle::NoBounds)?;
    }
    let prologue: Vec<Preparation> = evaluator.prologue;
    let recipes = program.statements.into_iter().map(|statement| statement.recipe).collect();
    let plan = Plan {
        entry: region.entry,
        exit: region.exit,
        blocks: region.blocks.clone(),
        prologue,
        cells,
        body,
        recipes,
        results: program.results,
        apart,
    };
    Ok(Success { plan, conditions })
}
