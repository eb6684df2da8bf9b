//! Chooses directives for nests that have none. The engine checks and applies them like any others.

mod choice;
mod cost;
mod pace;
mod profile;
mod search;

use itertools::Itertools;

use self::profile::Profile;
use self::search::Search;
use super::engine::Engine;
use super::plan::Plan;
use super::{Obstacle, prepare};
use crate::model::{EffectKind, Function, Host, LoopId, Source};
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

/// Whether a nest is worth a closer look, from its outline alone. This is asked of every loop.
pub fn outlines(function: &Function) -> index_vec::IndexVec<LoopId, Outline> {
    let mut outlines = index_vec::index_vec![Outline::default(); function.loops.len()];
    for (id, block) in function.blocks.iter_enumerated().filter(|block| block.1.owner.is_some()) {
        let effects = || function.effects_in(id).map(|effect| &function.effects[effect]);
        let is_opaque = effects().any(|effect| {
            matches!(
                effect.kind,
                EffectKind::Call { .. } | EffectKind::Volatile | EffectKind::Atomic
            )
        });
        let plain = effects().filter(|effect| effect.kind == EffectKind::Plain);
        let writes = plain
            .flat_map(|effect| effect.accesses())
            .filter(|&access| function.accesses[access].writes)
            .count();
        for around in function.outwards(block.owner) {
            let outline = &mut outlines[around];
            outline.is_opaque |= is_opaque;
            outline.is_nest |= Some(around) != block.owner;
            outline.writes += writes;
            outline.exits +=
                block.successors.iter().filter(|&&next| !function.contains(around, next)).count();
        }
    }
    for (id, own) in function.loops.iter_enumerated().rev() {
        outlines[id].is_opaque |= outlines[id].exits != 1;
        if let Some(parent) = own.parent {
            outlines[parent].is_opaque |= outlines[id].is_opaque;
        }
    }
    outlines
}

#[derive(Clone, Default)]
pub struct Outline {
    /// It has a call, a volatile or atomic access, or a second way out.
    pub is_opaque: bool,
    pub is_nest: bool,
    writes: usize,
    exits: usize,
}

impl Outline {
    pub fn is_promising(&self) -> bool {
        !self.is_opaque && (self.is_nest || self.writes > 1)
    }
}

/// The model is of no further use afterwards.
pub fn optimise(
    function: &mut Function,
    host: &dyn Host,
    source: &dyn Source,
    id: LoopId,
    settings: Settings,
) -> Outcome {
    let prepared = prepare(function, &[id]);
    let analysis = &mut Analysis::new(function, host, settings.steps);
    let planned = prepared.and_then(|(region, invariants)| {
        let mut engine = Engine::new(analysis, &region, &invariants)?;
        let sizes = profile::sizes(&mut engine)?;
        let profile = Profile::new(&mut engine, &sizes, settings.target)?;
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
        Ok(Ok((success, requests))) => {
            let lines = requests
                .iter()
                .map(|request| (request.loops[0], request.directive.clone()))
                .collect_vec();
            Outcome::Changed(
                Box::new(success.plan),
                report::optimised(analysis, source, &lines, &success.conditions),
            )
        }
        Ok(Err(obstacle)) => Outcome::Left(report::left_alone(analysis, source, id, obstacle)),
        Err(obstacle) => {
            Outcome::Unfit(report::left_alone(analysis, source, id, Some::<Obstacle>(obstacle)))
        }
    }
}
