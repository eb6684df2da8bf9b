//! What the planner may do to a loop, and the directives that say so.

use super::profile::Profile;
use crate::directive::Directive;
use crate::model::LoopId;
use crate::transform::Request;
use crate::transform::engine::Engine;
use crate::transform::schedule::{Role, Schedule};

/// Each loop is put among those inside it, so the choices of a nest can make any order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Choice {
    /// How many of the loops inside it move out past it.
    pub sinks: usize,
    /// The loop over the tiles of the next one does too.
    pub passes_tiles: bool,
    pub jam: Option<i64>,
    pub tile: Option<i64>,
    pub skews: bool,
    pub distributes: bool,
    pub is_parallel: bool,
}

/// The directives for the choices of [`Profile::loops`], and the schedule that they make. One more
/// choice fuses the roots.
pub fn carry_out(
    engine: &mut Engine,
    profile: &Profile,
    choices: &[Choice],
) -> Option<(Vec<Request>, Schedule)> {
    let (mut requests, mut schedule) = (Vec::new(), profile.original.clone());
    for (&id, choice) in profile.loops.iter().zip(choices).rev() {
        let first = [
            choice.is_parallel.then_some(Directive::Parallel),
            choice.skews.then_some(Directive::Skew(1)),
            choice.distributes.then_some(Directive::Distribute),
            choice.jam.map(Directive::UnrollAndJam),
            choice.tile.map(|size| Directive::Tile(vec![size])),
        ];
        for directive in first.into_iter().map(Some).chain([None]) {
            let directive = directive.unwrap_or_else(|| sinking(engine, &schedule, id, choice));
            if let Some(directive) = directive {
                requests.push(Request { directive, loops: vec![id] });
                engine.edit(&mut schedule, requests.last()?).ok()?;
            }
        }
    }
    if let Some(choice) = choices.get(profile.loops.len()) {
        let outermost = || schedule.entries.iter().filter_map(|entry| entry.levels.first());
        let are_alike = outermost().all(|level| level.role == Role::Plain)
            && profile.have_equal_trips(outermost().map(|level| level.source));
        are_alike.then_some(())?;
        let stack = [
            Some(Directive::Fuse),
            choice.is_parallel.then_some(Directive::Parallel),
            choice.jam.map(Directive::UnrollAndJam),
        ];
        for directive in stack.into_iter().flatten() {
            requests.push(Request { directive, loops: profile.roots.clone() });
            engine.edit(&mut schedule, requests.last()?).ok()?;
        }
    }
    Some((requests, schedule))
}

fn sinking(engine: &Engine, schedule: &Schedule, id: LoopId, choice: &Choice) -> Option<Directive> {
    let (at, scope) = engine.scope(schedule, &[id])?;
    let deepest = schedule.entries[scope].iter().max_by_key(|entry| entry.depth())?;
    let own = usize::from(choice.tile.is_some());
    let inner = &deepest.levels[at + own + 1..deepest.depth()];
    let mut passed = 0;
    for _ in 0..choice.sinks {
        passed += 1 + inner[passed..].iter().position(|level| level.role != Role::Tile)?;
    }
    passed += usize::from(
        choice.passes_tiles && inner.get(passed).is_some_and(|level| level.role == Role::Tile),
    );
    (passed > 0).then(|| {
        Directive::Interchange((0..own).chain(own + 1..=own + passed).chain([own]).collect())
    })
}
