//! Chooses directives for nests that have none. The engine checks and applies them like any others.

mod choice;
mod cost;
mod hazards;
mod outline;
mod pace;
mod profile;
mod search;

pub use self::outline::{Outline, neighbours, outlines};
use self::profile::Profile;
use self::search::Search;
use super::engine::Engine;
use super::plan::Plan;
use super::{Obstacle, prepare, understood};
use crate::model::{Function, Host, LoopId, Source};
use crate::pair::Analysis;
use crate::report::{self, Message};

/// The machine, as the host describes it.
#[derive(Clone, Copy)]
pub struct Target {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    pub line_bytes: u32,
    /// The first two levels.
    pub cache_bytes: [u32; 2],
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub target: Target,
    pub steps: u64,
    /// Any legal change will do, at any size. This is for testing.
    pub is_eager: bool,
}

pub enum Outcome {
    Changed(Box<Plan>, Message),
    /// The loops inside it are no better on their own.
    Left(Message),
    /// The loops inside it may do better on their own.
    Unfit(Message),
}

/// Why no nest of the host's function can be changed, if so.
pub fn refusal_of_function(host: &dyn Host) -> Option<Message> {
    understood::check_environment(&host.environment()).err().map(report::function_left_alone)
}

/// Plans for one nest, or to fuse some [`neighbours`]. The model is of no further use afterwards.
pub fn optimise(
    function: &mut Function,
    host: &dyn Host,
    source: &dyn Source,
    loops: &[LoopId],
    settings: Settings,
) -> Outcome {
    let (id, prepared) = (loops[0], prepare(function, host, loops));
    let analysis = &mut Analysis::new(function, host, settings.steps);
    let planned = prepared.and_then(|(region, invariants)| {
        let mut engine = Engine::new(analysis, &region, &invariants)?;
        let sizes = profile::sizes(&mut engine)?;
        let profile = Profile::new(&mut engine, loops, &sizes, settings.target)?;
        hazards::check(&mut engine, &profile)?;
        let found = match Search::new(&mut engine, &profile, settings.is_eager).run() {
            Ok(found) => found,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        if !settings.is_eager {
            engine.require_first(
                sizes.guard(&found.busiest, found.least_trips, found.least_work),
                sizes.defined_by,
            );
        }
        Ok(Ok((engine.finish(found.proof, false)?, found.requests)))
    });
    match planned {
        Ok(Ok((success, requests))) => Outcome::Changed(
            Box::new(success.plan),
            report::optimised(analysis, source, &requests, &success.conditions),
        ),
        Ok(Err(obstacle)) => Outcome::Left(report::left_alone(analysis, source, id, obstacle)),
        Err(obstacle) => {
            Outcome::Unfit(report::left_alone(analysis, source, id, Some::<Obstacle>(obstacle)))
        }
    }
}
