//! Puts each timing beside the profile that should predict it.

use anyhow::{Context, Result};
use rust_pass::optimiser::planner::{Profile, Scenario, Weights};

use super::planner::{self, Planned};
use super::timings::{TimedKernel, Timings};
use crate::timed::generate;

/// One kernel in so many is kept from the fit, to judge it.
const HELD_OUT: u64 = 5;

#[derive(Default)]
pub struct Samples {
    pub fitted: Vec<Subject>,
    pub held_out: Vec<Subject>,
}

/// A kernel on one processor.
pub struct Subject {
    original: Profile,
    /// Each with its lines. It has no profile if the engine no longer accepts them.
    plans: Vec<(String, Option<Profile>)>,
    calls: Vec<Call>,
}

struct Call {
    description: String,
    scenario: Scenario,
    original: f64,
    plans: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Cycles {
    pub original: f64,
    pub plan: f64,
}

/// One plan at one size.
pub struct Sample<'a> {
    pub case: &'a str,
    pub plan: &'a str,
    pub measured: Cycles,
    pub estimated: Cycles,
}

impl Cycles {
    pub fn share(self) -> f64 {
        self.plan / self.original
    }
}

impl Sample<'_> {
    /// The logarithm of how many times too good the plan looks.
    pub fn error(&self) -> f64 {
        (self.measured.share() / self.estimated.share()).ln()
    }

    /// The same for the cycles of the original, and for those of the plan.
    pub fn errors_in_cycles(&self) -> [f64; 2] {
        let Self { measured, estimated, .. } = self;
        [measured.original / estimated.original, measured.plan / estimated.plan].map(f64::ln)
    }
}

impl Subject {
    fn new(timed: &TimedKernel, timings: &Timings) -> Result<Option<Self>> {
        let kernel = generate::kernel(timed.seed);
        let Some(mut planned) = Planned::new(&kernel, &timings.processor)? else { return Ok(None) };
        let plans = timed.plans.iter().map(|lines| (lines.join("; "), planned.profile(lines)));
        let (plans, cases) = (plans.collect(), planner::cases(&kernel));
        let calls = timed.cases.iter().map(|timed| {
            let case =
                cases.iter().find(|own| own.number == timed.number && own.sizes == timed.sizes);
            let case = case.context("the generator has changed since these timings were taken")?;
            Ok(Call {
                description: format!("{case}, {}-byte vectors", timings.processor.vector_bytes),
                scenario: planner::scenario(case),
                original: timed.original,
                plans: timed.plans.clone(),
            })
        });
        Ok(Some(Self { original: planned.original, plans, calls: calls.collect::<Result<_>>()? }))
    }

    pub fn samples(&self, weights: &Weights) -> impl Iterator<Item = Sample<'_>> {
        self.calls.iter().flat_map(move |call| {
            let original = self.original.cycles(&call.scenario, weights);
            let timed = self.plans.iter().zip(&call.plans).filter(|own| !own.1.is_nan());
            timed.filter_map(move |((lines, profile), &plan)| {
                let estimate = profile.as_ref()?.cycles(&call.scenario, weights);
                Some(Sample {
                    case: &call.description,
                    plan: lines,
                    measured: Cycles { original: call.original, plan },
                    estimated: Cycles { original, plan: estimate },
                })
            })
        })
    }
}

impl Samples {
    pub fn add(&mut self, timings: &Timings) -> Result<()> {
        for timed in &timings.kernels {
            let is_held_out = timed.seed % HELD_OUT == 0;
            let group = if is_held_out { &mut self.held_out } else { &mut self.fitted };
            group.extend(Subject::new(timed, timings)?);
        }
        Ok(())
    }
}
