//! Picks among the planner's candidates: the best that can be proved and generated, and that is sure
//! to pay for some calls. A second plan may serve the calls that the first does not.

use std::fmt::Write;

use itertools::Itertools;

use super::engine::{Analysed, Compiled, Engine};
use super::obstacle::Obstacle;
use super::planner::{
    Candidate, Model, Planner, Scenario, WORTH_IT, Weights, check_hazards, is_tiled,
};
use super::schedule::{Checker, Request, Schedule};
use crate::directive::{Conditions, Directive};
use crate::model::LoopId;
use crate::symbolic::atoms::Atoms;

/// How many candidates are tried before a nest is left.
const MOST_TRIED: usize = 6;
/// A plan for calls that are seldom made must take less than this share of the time.
const WORTH_MORE_CODE: f64 = 0.6;
/// Small calls are this long in each loop, and longer where a vector has over 32 bytes.
const SMALL: f64 = 28.0;

pub enum Selection {
    /// The requests come in the order in which they apply.
    Plan(Vec<Request>, Compiled),
    /// The best plan leaves the outermost loop as it is.
    Inside,
    /// With no obstacle, nothing would pay.
    Nothing(Option<Obstacle>),
}

struct Selector<'a> {
    engine: &'a mut Engine,
    atoms: &'a mut Atoms,
    roots: &'a [LoopId],
    /// Any legal change will do, at any size.
    is_eager: bool,
    /// The plans so far, the one that is tried last first.
    requests: Vec<Request>,
    compiled: Option<Compiled>,
    obstacle: Option<Obstacle>,
    log: Option<&'a mut String>,
}

fn covers(conditions: &Conditions, scenario: &Scenario) -> bool {
    conditions.trips.iter().zip(&scenario.trips).all(|(&least, &trips)| trips >= least as f64)
        && conditions.has_colliding_strides.is_none_or(|own| own == scenario.has_colliding_strides)
}

impl Engine {
    /// Plans for one nest, or to fuse several. `log` takes the candidates, as text.
    pub fn select(
        &mut self,
        atoms: &mut Atoms,
        roots: &[LoopId],
        is_eager: bool,
        log: Option<&mut String>,
    ) -> Result<Selection, Obstacle> {
        if !is_eager && is_tiled(&self.kernel) {
            return Ok(Selection::Inside);
        }
        let has_steps = !self.kernel.steps.is_empty();
        let mut selector = Selector {
            engine: self,
            atoms,
            roots,
            is_eager,
            requests: Vec::new(),
            compiled: None,
            obstacle: None,
            log,
        };
        let kinds = if has_steps { &[Some(true), Some(false)][..] } else { &[None] };
        for &has_unit_steps in kinds.iter().take(if roots.len() > 1 { 1 } else { kinds.len() }) {
            if selector.add_plans(has_unit_steps)? && selector.compiled.is_none() {
                return Ok(Selection::Inside);
            }
        }
        Ok(match selector.compiled {
            Some(compiled) => Selection::Plan(selector.requests, compiled),
            None => Selection::Nothing(selector.obstacle),
        })
    }

    /// The planner's candidates for a nest with unit steps, and its estimate of the original.
    pub fn candidates(
        &mut self,
        atoms: &mut Atoms,
        roots: &[LoopId],
    ) -> Result<(Vec<Candidate>, super::planner::Profile), Obstacle> {
        let (analysed, machine) = (self.analysed(atoms, true)?, self.settings.machine);
        let model = Model::new(&analysed.kernel, &analysed.dependences, atoms, &machine)?;
        check_hazards(&model)?;
        let mut checker = Checker::new(&analysed.kernel, &analysed.dependences, atoms);
        let mut planner = Planner::new(&mut checker, &model, &machine, roots);
        Ok((planner.candidates(false), planner.original))
    }
}

impl Selector<'_> {
    fn requests(&self, directives: impl IntoIterator<Item = Directive>) -> Vec<Request> {
        directives
            .into_iter()
            .map(|directive| Request { directive, loops: self.roots.to_vec() })
            .collect()
    }

    /// Says whether the loops inside do better by themselves.
    fn add_plans(&mut self, has_unit_steps: Option<bool>) -> Result<bool, Obstacle> {
        let analysed = self.engine.analysed(self.atoms, has_unit_steps == Some(true))?;
        let target = self.engine.settings.machine;
        let machine = target.dispatched();
        let Analysed { kernel, dependences } = &*analysed;
        let model = Model::new(kernel, dependences, self.atoms, &machine)?;
        check_hazards(&model)?;
        let mut checker = Checker::new(kernel, dependences, self.atoms);
        let mut planner = Planner::new(&mut checker, &model, &target, self.roots);
        let mut candidates = planner.candidates(self.is_eager);
        if let Some(log) = &mut self.log {
            for own in &candidates {
                let shares = planner.shares(&own.profile).map(|own| format!("{own:.3}")).join(" ");
                _ = writeln!(
                    log,
                    "{:.3} ({shares}): {}",
                    own.share,
                    own.directives.iter().format("; ")
                );
            }
        }
        let is_seldom = has_unit_steps == Some(false) && self.compiled.is_some();
        // With other steps, what a test guards stays in branches, whose cost the model cannot know.
        let has_tests = kernel.statements.iter().any(|own| own.guard.is_some());
        let most = match (has_unit_steps == Some(false) && has_tests, is_seldom) {
            (true, _) => 0.0,
            (_, true) => WORTH_MORE_CODE,
            _ => WORTH_IT,
        };
        candidates.retain(|own| self.is_eager || own.share < most);
        if !self.is_eager
            && candidates.first().is_some_and(|own| own.is_inside)
            && kernel.deepest_loops().len() > 2
        {
            return Ok(true);
        }
        let forbidden = planner.forbidden.take().filter(|own| own.0 < WORTH_IT);
        let length = SMALL * f64::from(machine.vector_bytes.div_ceil(32));
        let (small, weights) =
            (model.sizes.scenario(&vec![length; model.sizes.classes]), Weights::default());
        let small_original = planner.original.cycles(&small, &weights);
        let mut first: Option<Conditions> = None;
        let (mut tried, mut candidates) = (0, candidates.into_iter());
        let (original, mut too_large) = (planner.original, f64::INFINITY);
        while tried < MOST_TRIED
            && let Some(candidate) = candidates.next()
        {
            if candidate.profile.size >= too_large
                || first.is_some()
                    && candidate.profile.cycles(&small, &weights) > WORTH_MORE_CODE * small_original
            {
                continue;
            }
            tried += 1;
            let conditions = if self.is_eager {
                Some(Conditions::default())
            } else {
                candidate.conditions(&model, &original)
            };
            let Some(conditions) = conditions.filter(|own| first.is_none() || covers(own, &small))
            else {
                continue;
            };
            let conditions =
                Conditions { has_unit_steps, may_use_avx2: target.may_dispatch, ..conditions };
            let heading = (conditions != Conditions::default() || candidate.directives.is_empty())
                .then(|| Directive::When(conditions.clone()));
            let requests = [
                self.requests(candidate.directives.into_iter().chain(heading)),
                self.requests.clone(),
            ]
            .concat();
            match self.engine.compile(self.atoms, &requests) {
                // The estimate was of cores.
                Ok(compiled) if !compiled.program.has_cores && !self.is_eager => continue,
                Ok(compiled) => (self.requests, self.compiled) = (requests, Some(compiled)),
                Err(violation) => {
                    if let Obstacle::LargeFrame = violation.obstacle {
                        too_large = candidate.profile.size;
                    }
                    self.obstacle.get_or_insert(violation.obstacle);
                    continue;
                }
            }
            if first.is_some() || covers(&conditions, &small) || self.roots.len() > 1 {
                break;
            }
            first = Some(conditions);
        }
        if let Some((_, directives)) =
            forbidden.filter(|_| self.compiled.is_none() && self.obstacle.is_none())
        {
            let (requests, mut schedule) = (self.requests(directives), Schedule::original(kernel));
            let mut checker = Checker::new(kernel, dependences, self.atoms);
            requests.iter().try_for_each(|own| schedule.apply(own, &mut checker))?;
            self.obstacle = checker.check(&schedule).err().map(|own| own.obstacle);
        }
        Ok(false)
    }
}
