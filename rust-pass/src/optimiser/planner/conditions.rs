//! Finds the calls for which a plan pays: the least length of each loop, the least work, and the strides.
//!
//! It starts from lengths at which the plan pays, and lowers each for as long as the plan still pays
//! with all the others at their least, in the cache and far beyond it.

use itertools::{Itertools, iproduct};

use super::model::Model;
use super::profile::Profile;
use super::sizes::Scenario;
use super::throughput::Throughput;
use super::weights::Weights;
use crate::directive::Conditions;

const LENGTHS: [f64; 17] = [
    1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0, 128.0, 256.0, 512.0, 1024.0,
    1e5,
];
/// The last is tried only where there are few combinations.
const LONG: [f64; 3] = [301.0, 4001.0, 1101.0];
/// A plan must be estimated to take less than this share of the time, wherever it runs.
const SURE: f64 = 0.75;
/// A short call is mostly edges and entries, of which the model knows least.
const SURE_IF_SHORT: f64 = 0.6;
const SHORT_CYCLES: f64 = 1e4;
/// Where both wait for memory, neither can gain much.
const SURE_IF_HUGE: f64 = 0.8;
const HUGE_CYCLES: f64 = 3e6;
/// That share shrinks by this for each part of the estimates that is known to be rough.
const IN_DOUBT: f64 = 0.5;
/// A call that is shorter than this has too little to gain.
const LEAST_CYCLES: f64 = 300.0;
const FEWEST_BLOCKS: f64 = 4.0;
const WIDE_BLOCK: f64 = 16.0;
/// No one waits for more iterations than this.
const MOST_WORK: f64 = 1e11;
/// With more classes of lengths, only one at a time is long.
const MOST_COMBINED: usize = 3;

pub struct Race<'a> {
    pub model: &'a Model<'a>,
    pub original: &'a Profile,
    pub plan: &'a Profile,
    /// For each loop, the copies or lanes of its register block.
    pub blocks: Vec<f64>,
}

impl Race<'_> {
    fn work(&self, scenario: &Scenario) -> f64 {
        let kernel = self.model.kernel;
        kernel.deepest_loops().iter().map(|&id| scenario.trips[kernel.nest.position(id)]).product()
    }

    fn margin(&self, has_tests: bool) -> f64 {
        let any = |profile: &Profile, test: fn(&Throughput) -> bool| {
            profile.groups.iter().any(|own| test(&own.throughput))
        };
        let doubts = [
            // LLVM may turn a test into a select, and a branch predictor may learn it.
            has_tests,
            // It may find one instruction for many of these.
            any(self.original, |own| own.has_narrow_sum || own.adjacent_copies > 2.0),
            // Lanes that are stored one by one fill the store buffer.
            any(self.plan, |own| own.scatters),
        ];
        IN_DOUBT.powi(doubts.iter().filter(|own| **own).count() as i32)
    }

    fn pays(&self, lengths: &[f64], strides: &[bool], least_work: f64) -> bool {
        let (mut scenario, weights) = (self.model.sizes.scenario(lengths), Weights::default());
        let has_tests = self.model.kernel.statements.iter().any(|own| own.guard.is_some());
        let tests = &[true, false][..=usize::from(has_tests)];
        let margin = self.margin(has_tests);
        !(least_work..MOST_WORK).contains(&self.work(&scenario))
            || iproduct!([weights, weights.pessimistic()], strides, tests).all(
                |(weights, &collides, &passes)| {
                    (scenario.has_colliding_strides, scenario.passes_tests) = (collides, passes);
                    let original = self.original.cycles(&scenario, &weights);
                    let share = match original {
                        ..SHORT_CYCLES => SURE_IF_SHORT,
                        ..HUGE_CYCLES => SURE,
                        _ => SURE_IF_HUGE,
                    };
                    self.plan.cycles(&scenario, &weights) < original * share * margin
                },
            )
    }

    fn block(&self, class: usize) -> f64 {
        let own = self
            .model
            .sizes
            .loops
            .iter()
            .zip(&self.blocks)
            .filter(|own| own.0.class == Some(class));
        own.map(|own| *own.1).fold(1.0, f64::max)
    }

    /// In a triangle of few blocks, most are partial. And a wide block that is not padded leaves much to slow edges.
    fn shortest(&self, class: usize) -> f64 {
        let is_triangle =
            self.model.sizes.loops.iter().any(|own| own.is_slanted && own.class == Some(class));
        let is_padded = self.plan.groups.iter().any(|own| own.is_padded);
        let block = self.block(class);
        match is_triangle {
            true => block * FEWEST_BLOCKS,
            false if !is_padded && block >= WIDE_BLOCK => 2.0 * block,
            false => block,
        }
    }

    /// The least length from this one on that leaves the most copies over.
    fn most_awkward(&self, class: usize, length: f64) -> f64 {
        let block = self.block(class);
        (length / block).floor() * block + block - 1.0
    }

    /// Whether it pays for all lengths from these on, with that of one class at its least.
    fn pays_from(
        &self,
        least: &[f64],
        class: Option<usize>,
        strides: &[bool],
        least_work: f64,
    ) -> bool {
        let long = &LONG[..if least.len() < MOST_COMBINED { 3 } else { 2 }];
        let each = least.iter().enumerate().map(|(own, &length)| {
            let awkward = self.most_awkward(own, length);
            match class {
                Some(class) if class == own => {
                    [length, (length + 1.0).min(awkward), awkward].into_iter().dedup().collect_vec()
                }
                _ => [awkward]
                    .into_iter()
                    .chain(long.iter().copied().filter(|&own| own > awkward))
                    .collect_vec(),
            }
        });
        let is_tried = |lengths: &Vec<f64>| {
            least.len() <= MOST_COMBINED
                || lengths.iter().filter(|own| LONG.contains(own)).count() <= 1
        };
        least.is_empty() && self.pays(&[], strides, least_work)
            || !least.is_empty()
                && each
                    .multi_cartesian_product()
                    .filter(is_tried)
                    .all(|own| self.pays(&own, strides, least_work))
    }

    fn lengths(&self, strides: &[bool], least_work: f64) -> Option<Vec<f64>> {
        let classes = self.model.sizes.classes;
        let is_start = |&at: &usize| {
            let least = vec![LENGTHS[at]; classes];
            (0..classes).all(|own| LENGTHS[at] >= self.shortest(own))
                && (classes == 0 || self.work(&self.model.sizes.scenario(&least)) < MOST_WORK)
                && self.pays_from(&least, None, strides, least_work)
        };
        // Only a lone loop is often that long.
        let may_be_huge = self.model.kernel.deepest_loops().len() == 1;
        let starts = [9, 11, 13, 15].into_iter().chain(may_be_huge.then_some(16));
        let starts = starts.take(if classes == 0 { 1 } else { usize::MAX });
        let (mut places, mut open) =
            (vec![starts.into_iter().find(is_start)?; classes], (0..classes).collect_vec());
        while !open.is_empty() {
            open.retain(|&class| {
                let mut lower = places.clone();
                lower[class] = lower[class].saturating_sub(1);
                let pays = lower != places
                    && LENGTHS[lower[class]] >= self.shortest(class)
                    && self.pays_from(
                        &lower.iter().map(|&at| LENGTHS[at]).collect_vec(),
                        Some(class),
                        strides,
                        least_work,
                    );
                places = if pays { lower } else { places.clone() };
                pays
            });
        }
        Some(places.into_iter().map(|at| LENGTHS[at]).collect())
    }

    /// Absent if it is sure to pay nowhere.
    pub fn conditions(&self) -> Option<Conditions> {
        let sizes = &self.model.sizes;
        let small = sizes.scenario(&vec![16.0; sizes.classes]);
        let cycles = self.original.cycles(&small, &Weights::default());
        let least_work = (LEAST_CYCLES * self.work(&small) / cycles).ceil();
        (sizes.classes > 0 || cycles >= LEAST_CYCLES).then_some(())?;
        let choices: &[(&[bool], _)] = match self.original.has_symbolic_strides() {
            true => &[(&[false, true], None), (&[false], Some(false)), (&[true], Some(true))],
            false => &[(&[false], None)],
        };
        let (lengths, has_colliding_strides) =
            choices.iter().find_map(|own| Some((self.lengths(own.0, least_work)?, own.1)))?;
        let least = sizes.scenario(&lengths);
        let mut trips = sizes
            .loops
            .iter()
            .zip(&least.trips)
            .map(
                |(own, &trips)| if own.class.is_some() || own.is_capped { trips as i64 } else { 1 },
            )
            .collect_vec();
        trips.truncate(trips.iter().rposition(|&own| own > 1).map_or(0, |at| at + 1));
        let work = if least_work > self.work(&least) { least_work as i64 } else { 0 };
        Some(Conditions { trips, work, has_colliding_strides, ..Conditions::default() })
    }
}
