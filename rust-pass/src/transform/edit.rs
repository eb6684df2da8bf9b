//! Applies one directive to a schedule. Distribution and fusion ask about dependences to do so.

use std::ops::Range;

use itertools::Itertools;

use super::legality::Checker;
use super::schedule::{Entry, Overflow, Schedule};
use super::space::Space;
use super::statements::{Place, Program, Touch};
use super::{Obstacle, Request};
use crate::directive::Directive;
use crate::model::LoopId;

impl From<Overflow> for Obstacle {
    fn from(_: Overflow) -> Self {
        Self::TooLarge
    }
}

/// The depth of some sibling loops, and the entries that are in them.
pub fn scope(
    space: &Space,
    program: &Program,
    schedule: &Schedule,
    loops: &[LoopId],
) -> Option<(usize, Range<usize>)> {
    let at = (space.analysis.function.loops[loops[0]].depth - 1 - space.region.depth) as usize;
    let is_inside = |entry: &Entry| {
        program.statements[entry.statement].loops.get(at).is_some_and(|id| loops.contains(id))
    };
    let (first, last) = schedule.entries.iter().positions(is_inside).minmax().into_option()?;
    Some((at, first..last + 1))
}

pub fn apply(
    request: &Request,
    schedule: &mut Schedule,
    checker: &mut Checker,
) -> Result<(), Obstacle> {
    if request.directive == Directive::Fuse && request.loops.len() < 2 {
        return Err(Obstacle::NothingToFuse);
    }
    let Some((at, scope)) = scope(checker.space, checker.program, schedule, &request.loops) else {
        return Ok(());
    };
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
