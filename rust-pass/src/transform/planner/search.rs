//! Looks for the cheapest legal choices. Estimates are cheap and proofs are not, so it first tries
//! what would be best if all were legal.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::choice::{Choice, carry_out};
use super::cost::{Estimate, Model};
use super::profile::Profile;
use crate::model::LoopId;
use crate::transform::engine::{Engine, Proof};
use crate::transform::{Obstacle, Request};

/// The trip count that we plan for where it is not a constant, and the guards that we choose from.
const USUAL_SIZE: f64 = 600.0;
const GUARDS: [i64; 7] = [16, 24, 32, 48, 64, 256, 512];
/// A plan must be estimated to take less than this share of the time.
const WORTH_IT: f64 = 0.75;
/// Below this size, much of the time goes on entries and remainders, which we estimate worst.
const SMALL: i64 = 48;
const WORTH_IT_IF_SMALL: f64 = 0.6;
/// A fusion must take less than this share of the best time without it.
const WORTH_FUSING: f64 = 0.85;
/// LLVM does more for a good loop than we model, so its time is taken to be less by this share.
/// The second is for a nest that its author has tiled.
const BENEFIT_OF_DOUBT: [f64; 2] = [0.35, 0.8];
/// The cycles that a run of the nest must save, to be sure of paying for its checks.
const LEAST_SAVING: f64 = 400.0;
const MOST_ORDERS: usize = 120;
const MOST_REFINED: usize = 3;
const MOST_PROOFS: usize = 24;
const JAMS: [i64; 3] = [2, 4, 8];
/// Long tiles bound the cells of a scalar. A short one keeps the lines of a column in the cache.
const LONG_TILES: [i64; 2] = [256, 512];
const SHORT_TILE: i64 = 32;

type Choices = Vec<Choice>;

pub struct Found {
    pub requests: Vec<Request>,
    pub proof: Proof,
    pub busiest: Vec<LoopId>,
    pub least_trips: i64,
    /// The product of the trips of those loops.
    pub least_work: i64,
}

pub struct Search<'s, 'a, 'f> {
    engine: &'s mut Engine<'a, 'f>,
    profile: &'s Profile,
    is_eager: bool,
    /// Single loops are fused for long vectors, so their sizes are squared.
    power: u32,
    costs: FxHashMap<Choices, f64>,
    proofs: FxHashMap<Choices, Option<Proof>>,
    /// What stood in the way of the first plan that was tried.
    obstacle: Option<Obstacle>,
}

impl<'s, 'a, 'f> Search<'s, 'a, 'f> {
    pub fn new(engine: &'s mut Engine<'a, 'f>, profile: &'s Profile, is_eager: bool) -> Self {
        Self {
            engine,
            profile,
            is_eager,
            power: if profile.roots.len() > 1 && profile.depth() == 1 { 2 } else { 1 },
            costs: FxHashMap::default(),
            proofs: FxHashMap::default(),
            obstacle: None,
        }
    }

    /// With no obstacle, the error is that nothing would pay.
    pub fn run(mut self) -> Result<Found, Option<Obstacle>> {
        let as_written = self.as_written(self.usual_size(), true);
        if as_written < LEAST_SAVING / (1.0 - WORTH_IT) && !self.is_eager {
            return Err(None);
        }
        let choices = match self.profile.roots.len() {
            1 => self.best(WORTH_IT * as_written, false).1,
            _ => self.best_fusion(),
        };
        choices.and_then(|choices| self.conclude(choices)).ok_or(self.obstacle)
    }

    fn best_fusion(&mut self) -> Option<Choices> {
        if self.is_eager {
            return self.best(f64::INFINITY, true).1;
        }
        self.profile.repeats_a_pass().then_some(())?;
        let unchanged = self.cost(&vec![Choice::default(); self.profile.loops.len()]);
        let (fused, choices) = self.best(WORTH_FUSING * unchanged, true);
        choices.filter(|_| {
            self.proofs.clear();
            self.best(fused / WORTH_FUSING, false).1.is_none()
        })
    }

    /// The cheapest legal choices that cost less than `bar`, after their cost.
    fn best(&mut self, bar: f64, fuses: bool) -> (f64, Option<Choices>) {
        let mut best = (if self.is_eager { f64::INFINITY } else { bar }, None);
        let mut refined = 0;
        for order in self.orders(fuses) {
            if refined == MOST_REFINED || self.proofs.len() >= MOST_PROOFS {
                break;
            }
            let mut choices = self.refine(order.clone(), false);
            if self.cost(&choices) < best.0 && !self.is_legal(&choices) {
                if !self.is_legal(&order) {
                    continue;
                }
                choices = self.refine(order, true);
            }
            refined += 1;
            if self.cost(&choices) < best.0 {
                best = (self.cost(&choices), Some(choices));
            }
        }
        best
    }

    fn usual_size(&self) -> f64 {
        USUAL_SIZE.powi(self.power as i32)
    }

    fn as_written(&self, size: f64, has_doubt: bool) -> f64 {
        let scalar_only = if self.profile.reloads { &self.profile.loops[..] } else { &[] };
        let estimate =
            Model { profile: self.profile, size, scalar_only }.estimate(&self.profile.original);
        let doubt = BENEFIT_OF_DOUBT[usize::from(self.profile.is_tiled())];
        estimate.cycles - f64::from(has_doubt) * doubt * estimate.in_good_loops
    }

    fn estimate(&mut self, choices: &[Choice]) -> Option<Estimate> {
        let (_, schedule) = carry_out(self.engine, self.profile, choices)?;
        let model = Model { profile: self.profile, size: self.usual_size(), scalar_only: &[] };
        Some(model.estimate(&schedule))
    }

    fn cost(&mut self, choices: &Choices) -> f64 {
        if let Some(&known) = self.costs.get(choices) {
            return known;
        }
        let is_idle = self.is_eager
            && !self.fuses(choices)
            && choices.iter().all(|choice| *choice == Choice::default());
        let cost = self
            .estimate(choices)
            .filter(|_| !is_idle)
            .map_or(f64::INFINITY, |estimate| estimate.cycles);
        self.costs.insert(choices.clone(), cost);
        cost
    }

    fn fuses(&self, choices: &Choices) -> bool {
        choices.len() > self.profile.loops.len()
    }

    fn is_legal(&mut self, choices: &Choices) -> bool {
        if !self.proofs.contains_key(choices) {
            let requests = carry_out(self.engine, self.profile, choices).map(|made| made.0);
            let proof = requests.map(|requests| self.engine.prove(&requests.iter().collect_vec()));
            let proof = proof.and_then(|proof| {
                proof.map_err(|obstacle| self.obstacle.get_or_insert(obstacle)).ok()
            });
            self.proofs.insert(choices.clone(), proof);
        }
        self.proofs[choices].is_some()
    }

    /// How many loops the deepest statement has inside each loop.
    fn heights(&self) -> Vec<usize> {
        let inside = |id, loops: &[LoopId]| loops.iter().rev().position(|own| own == id);
        let height = |id| {
            self.profile
                .statements
                .iter()
                .filter_map(|work| inside(id, &work.loops))
                .max()
                .unwrap_or(0)
        };
        self.profile.loops.iter().map(height).collect()
    }

    /// The orders of the loops, the cheapest first. A nest with too many gets those that move fewest loops.
    fn orders(&mut self, fuses: bool) -> Vec<Choices> {
        let count = self.profile.loops.len() + usize::from(fuses);
        let mut orders = vec![vec![Choice::default(); count]];
        for (index, height) in self.heights().into_iter().enumerate().rev() {
            let moved = orders
                .iter()
                .cartesian_product(1..=height)
                .map(|(order, sinks)| with(order, index, |choice| choice.sinks = sinks));
            orders.extend(moved.collect_vec());
            orders.sort_by_key(|order| order.iter().filter(|choice| choice.sinks > 0).count());
            orders.truncate(MOST_ORDERS);
        }
        let has_scalars = !self.profile.scopes.is_empty();
        for order in orders.iter_mut().filter(|_| has_scalars) {
            for index in 0..order.len() {
                let tiled = with(order, index, |choice| choice.tile = Some(LONG_TILES[1]));
                if order[index].sinks > 0 && self.cost(&tiled) < self.cost(order) / 2.0 {
                    *order = tiled;
                }
            }
        }
        let costs = orders.iter().map(|order| self.cost(order)).collect_vec();
        let mut ranked = orders.into_iter().zip(costs).enumerate().collect_vec();
        // The order as written is always worth refining. Among equals, the first moves least.
        ranked.sort_by(|a, b| {
            (a.0 != 0, a.1.1).partial_cmp(&(b.0 != 0, b.1.1)).expect("a cost is a number")
        });
        let second = usize::from(ranked.len() > 1);
        ranked.swap(0, second);
        ranked.into_iter().map(|order| order.1.0).collect()
    }

    /// Takes the best single change until none helps.
    fn refine(&mut self, mut choices: Choices, stays_legal: bool) -> Choices {
        loop {
            let bar = 0.97 * self.cost(&choices);
            let better = self
                .neighbours(&choices)
                .into_iter()
                .map(|next| (self.cost(&next), next))
                .filter(|next| next.0 < bar);
            let better =
                better.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|next| next.1).collect_vec();
            match better.into_iter().find_map(|next| {
                if stays_legal { self.made_legal(&choices, next, bar) } else { Some(next) }
            }) {
                Some(next) => choices = next,
                None => return choices,
            }
        }
    }

    /// Where a new jam is illegal, a skew may let each row start before the one above it has ended.
    fn made_legal(&mut self, old: &Choices, new: Choices, bar: f64) -> Option<Choices> {
        let jammed = itertools::izip!(old, &new, self.heights()).position(|(old, new, height)| {
            height == 1 && *old == Choice::default() && new.jam.is_some()
        });
        let skewed = jammed.map(|index| with(&new, index, |choice| choice.skews = true));
        [new].into_iter().chain(skewed).find(|next| {
            self.cost(next) < bar && self.proofs.len() < MOST_PROOFS && self.is_legal(next)
        })
    }

    fn neighbours(&self, choices: &Choices) -> Vec<Choices> {
        let (profile, mut all) = (self.profile, Vec::new());
        for (index, height) in self.heights().into_iter().enumerate() {
            let (id, own) = (profile.loops[index], choices[index]);
            let fits =
                |size: &i64| profile.trips.get(&id).is_none_or(|&trips| trips >= *size as f64);
            let inside = || profile.statements.iter().filter(|work| work.loops.contains(&id));

            // Jamming an innermost loop would only unroll it.
            let moves_out = || {
                profile.loops.iter().zip(choices).any(|(outer, choice)| {
                    choice.sinks > 0
                        && *outer != id
                        && inside().any(|work| work.loops.contains(outer))
                })
            };
            if own.tile.is_none() && (height > 0 || moves_out()) {
                for factor in JAMS.into_iter().filter(fits) {
                    all.push(with(choices, index, |choice| choice.jam = Some(factor)));
                }
                // Copies are few, so one jam may grow only if another shrinks.
                let doubled = own.jam.map(|factor| 2 * factor);
                if doubled.is_some_and(|factor| JAMS.contains(&factor) && fits(&factor)) {
                    let grown = with(choices, index, |choice| choice.jam = doubled);
                    let larger = choices.iter().positions(|other| other.jam > own.jam);
                    let halve = |choice: &mut Choice| choice.jam = choice.jam.map(|own| own / 2);
                    all.extend(larger.map(|other| with(&grown, other, halve)));
                }
            }
            if own.tile.is_some_and(|size| size != SHORT_TILE) {
                all.extend(
                    LONG_TILES.map(|size| with(choices, index, |choice| choice.tile = Some(size))),
                );
            }
            let parent = inside()
                .find_map(|work| work.loops.iter().take_while(|&&outer| outer != id).last());
            if let (None, None, 0, true, Some(parent)) =
                (own.jam, own.tile, height, fits(&(4 * SHORT_TILE)), parent)
            {
                let tiled = with(choices, index, |choice| choice.tile = Some(SHORT_TILE));
                all.extend(
                    profile
                        .loops
                        .iter()
                        .position(|outer| outer == parent)
                        .map(|outer| with(&tiled, outer, |choice| choice.passes_tiles = true)),
                );
            }
            if !own.distributes
                && inside().filter(|work| work.loops.last() == Some(&id)).count() > 1
            {
                all.push(with(choices, index, |choice| choice.distributes = true));
            }
        }
        if self.fuses(choices) && profile.depth() > 1 {
            let jammed = |factor| with(choices, choices.len() - 1, |own| own.jam = Some(factor));
            all.extend(JAMS.map(jammed));
        }
        all
    }

    /// Proves what it can for the vectoriser, and finds from which size on the plan still pays.
    fn conclude(&mut self, mut choices: Choices) -> Option<Found> {
        let mut scalar_only = Vec::new();
        for id in self.estimate(&choices)?.parallel.into_iter().unique() {
            let index = match self.fuses(&choices) && self.profile.depth() == 1 {
                true => choices.len() - 1,
                false => self.profile.loops.iter().position(|&own| own == id)?,
            };
            let marked = with(&choices, index, |choice| choice.is_parallel = true);
            if self.is_legal(&marked) { choices = marked } else { scalar_only.push(id) }
        }
        let (requests, schedule) = carry_out(self.engine, self.profile, &choices)?;
        let model = |size| Model { profile: self.profile, size, scalar_only: &scalar_only };
        // What LLVM does for good loops, it also does once they are fused.
        let has_doubt = !self.fuses(&choices);
        let pays = |&size: &i64| {
            let share = if size < SMALL { WORTH_IT_IF_SMALL } else { WORTH_IT.sqrt() };
            self.is_eager
                || model(size as f64).estimate(&schedule).cycles
                    < share * self.as_written(size as f64, has_doubt)
        };
        let guards = GUARDS.map(|size| size.pow(self.power));
        let least_trips = guards.into_iter().rev().take_while(pays).last()?;
        let busiest = model(self.usual_size()).estimate(&schedule).busiest;
        let size = least_trips as f64;
        let work: f64 =
            busiest.iter().unique().map(|&id| self.profile.trips_at(id, size)).product();
        let saving =
            (self.as_written(size, has_doubt) - model(size).estimate(&schedule).cycles) / work;
        let least_work = ((LEAST_SAVING / saving) as i64).max(least_trips.pow(2).min(work as i64));
        self.is_legal(&choices).then_some(())?;
        Some(Found {
            requests,
            proof: self.proofs.remove(&choices)??,
            least_trips: least_trips.min(self.profile.trips_at(*busiest.last()?, size) as i64),
            busiest,
            least_work,
        })
    }
}

fn with(choices: &Choices, index: usize, change: impl FnOnce(&mut Choice)) -> Choices {
    let mut changed = choices.clone();
    change(&mut changed[index]);
    changed
}
