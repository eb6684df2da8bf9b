//! Estimates the cycles that a schedule takes at some size: those of computing, and those of waiting for memory.

use itertools::Itertools;
use smallvec::SmallVec;

use super::model::is_symbolic;
use super::profile::{Author, Group, Profile};
use super::sizes::Scenario;
use super::traffic::{self, Extents, Footprint, Region};
use super::weights::Weights;

/// A branch predictor learns the length of a loop up to about this.
const PREDICTED_TRIPS: f64 = 40.0;
/// More rows than this overflow a set of any cache.
const CROWDED_ROWS: f64 = 16.0;
/// At best, LLVM sums products of narrow integers without widening them, in this share of the work.
const NARROWED: f64 = 0.15;

impl Group {
    fn extents(&self, scenario: &Scenario) -> Extents {
        let mut extents = Extents::default();
        for (at, level) in self.levels.iter().enumerate() {
            let whole =
                (scenario.trips[level.source] / if level.is_slanted { 2.0 } else { 1.0 }).max(1.0);
            let outer = self.levels[..at].iter().rfind(|own| own.source == level.source);
            let span = outer.map_or(whole, |own| own.step.min(whole));
            extents.spans.push(span);
            extents.trips.push((span / level.step).max(1.0));
        }
        extents
    }

    /// The cycles in the core and at the edges, and for packing.
    fn computing(
        &self,
        profile: &Profile,
        extents: &Extents,
        scenario: &Scenario,
        weights: &Weights,
    ) -> f64 {
        let (machine, own, is_ours) =
            (&profile.machine, &self.throughput, profile.author == Author::Us);
        let mut work = own.work[0];
        work += own.work[1].times(scenario.passes_tests.into());
        let share = work.instructions() / (own.work[0].instructions() + own.work[1].instructions());
        for (applies, share) in [
            (own.has_pairs, weights.llvm_pairing),
            (own.has_narrow_sum, NARROWED),
            (true, 1.0 / own.adjacent_copies),
        ] {
            work = work.times(if applies && !is_ours { share } else { 1.0 });
        }
        // At an edge, a chain goes through memory.
        let [scalar, vector] = own.alone.map(|alone| {
            share * alone.cycles(machine, weights) + if is_ours { weights.edge } else { 0.5 }
        });
        if let Some(loops) = &self.own_loops {
            return self.lanes.map_or(scalar, |_| vector / self.hardware_lanes)
                * loops
                    .iter()
                    .map(|&(at, is_slanted)| {
                        scenario.trips[at] / if is_slanted { 2.0 } else { 1.0 }
                    })
                    .product::<f64>();
        }
        // The whole blocks of each level, and the copies that are left over.
        let (mut trips, mut left) =
            (extents.trips.clone(), SmallVec::<[(usize, f64, f64); 3]>::new());
        for (at, level) in self.levels.iter().enumerate() {
            let Some((count, Some(owner))) = level.copies else { continue };
            let whole = scenario.trips[level.source];
            let is_uneven = level.is_slanted
                || self.has_diagonal
                || self.triangular.contains(&at) && Some(owner + 1) == Some(self.serial);
            let (span, tiles) = (extents.spans[owner], (whole / extents.spans[owner]).max(1.0));
            let rest =
                if is_uneven { (count - 1.0).min(span) } else { (whole % count / tiles).min(span) };
            trips[owner] = (span - rest) / count;
            left.push((at, rest, if is_uneven { 1.5 } else { (rest > 0.0) as u8 as f64 / tiles }));
        }
        let owner = |at: usize| self.levels[at].copies.and_then(|own| own.1).expect("it is a copy");
        let count = |at: usize| self.levels[at].copies.map_or(1.0, |own| own.0);
        let (mut staged, mut edges) = (0.0, 0.0);
        let whole_blocks: f64 = trips[..self.accumulates_from].iter().product();
        let instances: f64 = extents.trips[..self.serial].iter().product::<f64>()
            * (self.serial..self.levels.len()).map(|at| extents.spans[at]).product::<f64>();
        if self.is_padded {
            left.iter().for_each(|&(at, _, partial)| trips[owner(at)] += partial);
            staged = (trips[..self.accumulates_from].iter().product::<f64>() - whole_blocks)
                * (self.serial..self.levels.len()).map(count).product::<f64>()
                * if self.is_masked { 2.0 / self.hardware_lanes } else { 0.6 };
        }
        for &(at, rest, _) in &left {
            let (span, is_lanes) = (extents.spans[owner(at)], Some(at) == self.lanes);
            let is_short = scenario.trips[self.levels[at].source] < count(at);
            let lanes = if is_lanes { rest % self.hardware_lanes } else { 0.0 };
            let each = match self.lanes {
                None => scalar.max(own.chain[0].min(4.0)),
                Some(_) if is_lanes => {
                    (lanes * scalar
                        + (rest - lanes) / self.hardware_lanes * vector
                        + weights.block_entry * f64::from(is_ours))
                        / rest.max(1.0)
                }
                Some(_) => vector / self.hardware_lanes,
            };
            edges += instances * rest / span * each * f64::from(!self.is_padded || is_short);
        }
        for &at in self.triangular.iter().filter(|&&at| owner(at) + 1 != self.serial) {
            let each = if self.lanes.is_none() || Some(at) == self.lanes {
                weights.corner * scalar
            } else {
                0.6 * vector / self.hardware_lanes
            };
            let length = scenario.trips[self.levels[self.serial - 1].source] / 2.0;
            edges += instances * (count(at) / 2.0 / length).min(1.0) * each
                / self.triangular.len() as f64;
        }

        let entries = |depth: usize| trips[..depth].iter().product::<f64>();
        let (iterations, runs) = (entries(self.serial), entries(self.accumulates_from));
        // The chains of short loops run side by side, as the next starts before the last has ended.
        let window = if is_ours { weights.window } else { weights.llvm_window };
        let overlap =
            (window / (iterations / runs.max(1e-9) * work.instructions() + 10.0)).max(1.0);
        let forwarding = if own.scatters { weights.scattering } else { weights.forwarding };
        let chain = (own.chain[0] + own.chain[1] * forwarding * f64::from(is_ours)) / overlap;
        let is_skipped = !scenario.passes_tests && own.work[1].instructions() > 0.0;
        let chain = if is_skipped { 0.0 } else { chain };
        let mut cycles = iterations
            * work.cycles(machine, weights).max(if self.is_innermost { chain } else { 0.0 });
        let entry = if is_ours { weights.entry } else { weights.llvm_entry };
        for at in (self.accumulates_from..self.unrolled_from).filter(|_| self.is_innermost) {
            let is_surprise = trips[at] > PREDICTED_TRIPS || self.levels[at].is_slanted;
            cycles += entries(at)
                * (if at == self.accumulates_from { entry } else { entry / 3.0 }
                    + weights.surprise * f64::from(is_surprise));
        }
        let setting_up = weights.block_entry
            * f64::from(is_ours && !left.is_empty())
            * if self.is_innermost { 1.0 + own.packed.len() as f64 / 2.0 } else { 0.3 };
        let folding = 8.0 * f64::from(own.has_reduction);
        let runs = if self.is_innermost { runs } else { iterations };
        cycles += runs
            * (own.hoisted * weights.load
                + own.exchange.cycles(machine, weights) * weights.exchange
                + setting_up
                + folding);
        for packed in &own.packed {
            let is_first = |&at: &usize| {
                packed.levels >> at & 1 == 1
                    || self.levels[at..].iter().zip(at..).any(|(own, other)| {
                        own.source == self.levels[at].source && packed.levels >> other & 1 == 1
                    })
            };
            let elements = extents.trips[..packed.depth].iter().product::<f64>()
                * (packed.depth..self.levels.len())
                    .filter(is_first)
                    .map(|at| extents.trips[at])
                    .product::<f64>();
            let lanes = f64::from(machine.vector_bytes / packed.ty.bytes());
            cycles += elements
                * match self.lanes.is_some_and(|at| packed.levels >> at & 1 == 1) {
                    true if packed.is_transposed => weights.transposing / lanes,
                    true => weights.packing / lanes,
                    false => weights.scalar_packing,
                };
        }
        cycles + edges + staged * weights.staging
    }
}

impl Profile {
    pub fn cycles(&self, scenario: &Scenario, weights: &Weights) -> f64 {
        let (caches, collides) = (self.machine.cache_bytes, scenario.has_colliding_strides);
        let extents = self.groups.iter().map(|own| own.extents(scenario)).collect_vec();
        // For each group, region and level.
        let footprints = self.groups.iter().zip(&extents).map(|(group, extents)| {
            let each = |own: &Region| {
                (0..=group.serial)
                    .map(|from| own.footprint(from, extents, collides))
                    .collect::<SmallVec<[Footprint; 9]>>()
            };
            group.regions.iter().filter(|_| group.own_loops.is_none()).map(each).collect_vec()
        });
        let footprints = footprints.collect_vec();
        let costs = [
            [weights.scatter_1, weights.scatter_2, weights.scatter_3],
            [weights.stream_1, weights.stream_2, weights.stream_3],
        ];
        let mut cycles = if self.author == Author::Us {
            let packs = self.groups.iter().any(|own| !own.sources.is_empty());
            weights.call + weights.check * self.checks + weights.panels * f64::from(packs)
        } else {
            0.0
        };
        let mut together: Vec<((usize, i64), Footprint)> = Vec::new();
        for (index, (group, extents)) in self.groups.iter().zip(&extents).enumerate() {
            // The outermost level from which on all fits each cache.
            let mut fitting = [group.serial; 3];
            for from in (0..group.serial).rev() {
                together.clear();
                for other in (0..self.groups.len())
                    .filter(|&other| other == index || self.shared[index][other] >= from)
                {
                    for (region, all) in self.groups[other].regions.iter().zip(&footprints[other]) {
                        let own = all[from.min(all.len() - 1)];
                        match together.iter_mut().find(|known| known.0 == region.key) {
                            Some(known) => {
                                known.1 = if own.lines > known.1.lines { own } else { known.1 }
                            }
                            None => together.push((region.key, own)),
                        }
                    }
                }
                let fits = traffic::fit(together.iter().map(|own| own.1), caches);
                (0..3).filter(|&at| fits[at]).for_each(|at| fitting[at] = from);
                if !fits[2] {
                    break;
                }
            }
            // Rows that evict each other within one iteration miss in every iteration.
            let moving = group.regions.iter().zip(&footprints[index]);
            let moving = moving.filter(|own| own.0.moves_with(group.serial.wrapping_sub(1)));
            if !traffic::fit(moving.map(|own| own.1[group.serial]), caches)[0] {
                fitting[0] = group.serial + 1;
            }
            let (mut waiting, mut packing) = (0.0, 0.0);
            for (cache, &inner) in fitting.iter().enumerate().filter(|own| *own.1 > 0) {
                let (from, repeats) =
                    (inner - 1, extents.trips[..inner - 1].iter().product::<f64>());
                for (region, all) in group.regions.iter().zip(&footprints[index]) {
                    // An earlier statement has just brought it in.
                    let is_warm = (0..index).any(|other| {
                        self.shared[index][other] >= inner
                            && self.groups[other].own_loops.is_none()
                            && self.groups[other].regions.iter().any(|own| own.key == region.key)
                    });
                    // A buffer that fits is not pushed out by what streams past it.
                    let is_resident = region.buffer_depth.is_some()
                        && traffic::fit([all[0]].into_iter(), caches)[cache]
                        && cache > 0
                        || from == group.serial && all[from].colliding <= 1.0;
                    let followed = region.followed(from, group.serial, all, weights.ramp);
                    let cost = costs[0][cache] * (1.0 - followed) + costs[1][cache] * followed;
                    let is_crowded = all[from].colliding > CROWDED_ROWS;
                    waiting += repeats
                        * if is_crowded { weights.collision } else { 1.0 }
                        * all[from].lines
                        * cost
                        * if region.writes { weights.writing } else { 1.0 }
                        * f64::from(!is_warm && !is_resident);
                }
                for (region, depth) in &group.sources {
                    let from = from.min(*depth);
                    packing += extents.trips[..from].iter().product::<f64>()
                        * region.footprint(from, extents, collides).lines
                        * costs[0][cache];
                }
            }
            for (region, _) in group.sources.iter().filter(|_| fitting[2] == 0 || collides) {
                let whole = region.footprint(0, extents, collides);
                let fits = traffic::fit([whole].into_iter(), caches);
                packing += (0..3)
                    .filter(|&at| fitting[at] == 0 && !fits[at])
                    .map(|at| whole.lines * costs[0][at])
                    .sum::<f64>();
            }
            let computing = group.computing(self, extents, scenario, weights);
            cycles += computing.max(waiting) + weights.exposed * computing.min(waiting) + packing;
        }
        cycles
    }

    /// Whether a row whose length is a parameter is walked across.
    pub fn has_symbolic_strides(&self) -> bool {
        self.groups
            .iter()
            .flat_map(|own| &own.regions)
            .flat_map(|own| &own.axes)
            .any(|own| is_symbolic(own.stride))
    }
}
