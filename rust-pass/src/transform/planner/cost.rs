//! Estimates the cycles that a schedule takes: the pace of each innermost loop, and its cache misses.

use std::ops::Range;

use itertools::Itertools;

use super::pace::{Use, pace};
use super::profile::{Offset, Profile, Stream, Work};
use crate::model::LoopId;
use crate::transform::frame::{SHORT_LOOP, SHORT_LOOPS};
use crate::transform::schedule::{Entry, Role, Schedule};

/// Cells should stay in the first level of the cache.
const MOST_CELLS: f64 = 2048.0;
const MOST_COPIES: f64 = 16.0;
const MOST_INSTRUCTIONS: f64 = 160.0;
/// The cycles to enter and leave a loop.
const ENTRY: f64 = 8.0;
/// The instructions that a core looks ahead.
const WINDOW: f64 = 160.0;
/// The bytes that arrive in a cycle from the second level of cache, and from beyond.
const BANDWIDTH: [f64; 2] = [32.0, 12.0];
/// The cycles for a line that no prefetcher saw coming, though several are under way at once.
const MISS: f64 = 3.0;

/// More streams than this outrun the prefetchers and the ways of the cache.
const STREAMS: f64 = 8.0;

#[derive(Clone, Default)]
pub struct Estimate {
    pub cycles: f64,
    /// The loops of the statement that takes longest, its innermost last.
    pub busiest: Vec<LoopId>,
    /// The innermost loops that the estimate takes to be vectorised and to carry nothing.
    pub parallel: Vec<LoopId>,
    /// The cycles in loops that are vectorised and walk along their rows.
    pub in_good_loops: f64,
}

/// One innermost loop.
struct Run {
    cycles: f64,
    is_parallel: bool,
    is_good: bool,
}

pub struct Model<'p> {
    pub profile: &'p Profile,
    /// Stands for each trip count that is not a constant.
    pub size: f64,
    /// The innermost loops that cannot be vectorised, whatever their addresses suggest.
    pub scalar_only: &'p [LoopId],
}

impl Model<'_> {
    pub fn estimate(&self, schedule: &Schedule) -> Estimate {
        let (mut estimate, mut longest) = (Estimate::default(), 0.0);
        let all = schedule
            .entries
            .iter()
            .enumerate()
            .filter(|entry| entry.1.depth() > 0)
            .map(|(index, entry)| (index, self.innermost(entry)))
            .collect_vec();
        for group in all.chunk_by(|a, b| a.1 == b.1 && schedule.common_depth(a.0, b.0) > a.1) {
            let (entries, at) =
                (group.iter().map(|member| &schedule.entries[member.0]).collect_vec(), group[0].1);
            let Run { cycles, is_parallel, is_good } = self.innermost_loop(schedule, &entries, at);
            let loops = || entries[0].levels.iter().map(|level| level.source);
            estimate.cycles += cycles;
            estimate.in_good_loops += if is_good { cycles } else { 0.0 };
            estimate.parallel.extend(loops().nth(at).filter(|_| is_parallel));
            if cycles > longest {
                (longest, estimate.busiest) = (cycles, loops().chain(loops().nth(at)).collect());
            }
        }
        let sizes = self.profile.scalar_bytes.iter().enumerate();
        let each = sizes.map(|(scalar, bytes)| (self.cells(schedule, scalar), bytes));
        let (cells, bytes) = each
            .filter(|own| own.0 > 1.0)
            .fold((0.0, 0.0), |sums, (count, bytes)| (sums.0 + count, sums.1 + count * bytes));
        if cells > MOST_CELLS || bytes > self.profile.room_bytes {
            estimate.cycles *= 1e3 * cells.log2();
        }
        estimate
    }

    fn trips(&self, entry: &Entry, at: usize, unknown: f64) -> f64 {
        let level = &entry.levels[at];
        let whole = self.profile.mean_trips_at(level.source, unknown);
        let tile = entry
            .levels
            .iter()
            .find_map(|other| other.tile_size.filter(|_| other.source == level.source));
        let points = tile.map_or(whole, |size| whole.min(size as f64));
        match level.role {
            Role::Plain => points,
            Role::Tile => whole / points,
            Role::Jammed(_, factor) => whole / factor as f64,
            Role::Copies(factor) => factor as f64,
        }
    }

    fn innermost(&self, entry: &Entry) -> usize {
        let (mut at, mut copies) = (entry.depth() - 1, 1.0);
        while at > 0 && entry.levels[at].role == Role::Plain {
            let trips = self.trips(entry, at, f64::INFINITY);
            copies *= trips;
            if trips > SHORT_LOOP as f64 || copies > SHORT_LOOPS as f64 {
                break;
            }
            at -= 1;
        }
        at
    }

    fn users(&self, schedule: &Schedule, scalar: usize) -> impl Iterator<Item = usize> {
        schedule.entries.iter().positions(move |entry| {
            self.profile.statements[entry.statement]
                .streams
                .iter()
                .any(|stream| stream.scalar == Some(scalar))
        })
    }

    /// How many instances of a scalar are alive at once.
    fn cells(&self, schedule: &Schedule, scalar: usize) -> f64 {
        let Some((first, last)) = self.users(schedule, scalar).minmax().into_option() else {
            return 0.0;
        };
        let (entry, scope) = (&schedule.entries[first], &self.profile.scopes[scalar]);
        let is_own = |at: &usize| scope.contains(&entry.levels[*at].source);
        let around =
            (0..schedule.common_depth(first, last).min(entry.depth())).take_while(is_own).count();
        (around..entry.levels.len()).filter(is_own).map(|at| self.trips(entry, at, 1e6)).product()
    }

    /// How a level moves a stream.
    fn step(entry: &Entry, stream: &Stream, at: usize) -> Offset {
        let factors =
            entry.counters.iter().map(|counter| counter.factor(entry.levels[at].var) as i64);
        stream
            .steps
            .iter()
            .zip(factors)
            .fold(Offset::default(), |sum, (&step, factor)| sum.plus(step, factor))
    }

    fn innermost_loop(&self, schedule: &Schedule, entries: &[&Entry], at: usize) -> Run {
        let (first, target) = (entries[0], self.profile.target);
        let (mut uses, mut memory, mut streams, mut seen) = (Vec::new(), 0.0, 0.0, Vec::new());
        for &entry in entries {
            let work: &Work = &self.profile.statements[entry.statement];
            // A scalar that only this loop uses, afresh in each iteration, is no more than a register.
            let is_temporary = |scalar: usize| {
                self.profile.scopes[scalar].contains(&entry.levels[at].source)
                    && self.users(schedule, scalar).all(|user| {
                        entries.iter().any(|own| own.statement == schedule.entries[user].statement)
                    })
            };
            let counts = (at + 1..entry.levels.len())
                .map(|level| self.trips(entry, level, 1.0) as i64)
                .collect_vec();
            let steps = work
                .streams
                .iter()
                .map(|stream| {
                    (0..entry.levels.len())
                        .map(|level| Self::step(entry, stream, level))
                        .collect_vec()
                })
                .collect_vec();
            for copy in counts.iter().map(|&count| 0..count).multi_cartesian_product() {
                for (stream, steps) in work
                    .streams
                    .iter()
                    .zip(&steps)
                    .filter(|own| own.0.writes || !own.0.scalar.is_some_and(is_temporary))
                {
                    let start = steps[at + 1..]
                        .iter()
                        .zip(&copy)
                        .fold(stream.start, |start, (&step, &times)| start.plus(step, times));
                    uses.push(Use { stream, work, start, step: steps[at] });
                    let is_near = |known: &(Offset, Offset)| {
                        known.1 == steps[at]
                            && known.0.symbolic == start.symbolic
                            && known.0.bytes.abs_diff(start.bytes) < target.line_bytes.into()
                    };
                    if stream.scalar.is_some()
                        || steps[at] == Offset::default()
                        || seen.contains(&(start, steps[at]))
                    {
                        continue;
                    }
                    let shares_line = seen.iter().any(is_near);
                    let new_from = usize::from(at > 0 && self.is_warm(schedule, entry, stream));
                    memory += self.traffic(entry, stream, steps, new_from..at, shares_line);
                    streams += f64::from(!shares_line);
                    seen.push((start, steps[at]));
                }
            }
        }
        let pace = pace(&uses, target);
        memory *= 1.0 + (streams / STREAMS - 1.0f64).max(0.0) / 2.0;
        let (trips, source) = (self.trips(first, at, self.size), first.levels[at].source);
        // The chains of short loops run side by side, as the next starts before the last has ended.
        let overlap = (WINDOW / (trips * (pace.instructions + 1.0))).max(1.0);
        let scalar = pace.scalar.max(pace.latency / overlap);
        let vector = pace.vector.filter(|&vector| {
            vector < scalar && trips >= pace.lanes && !self.scalar_only.contains(&source)
        });
        let compute = vector.unwrap_or(scalar);
        let left_over = vector.map_or(0.0, |_| {
            self.profile.trips.get(&source).map_or(pace.lanes / 2.0, |trips| trips % pace.lanes)
                * scalar
        });
        let mut cycles = trips * (compute.max(memory) + compute.min(memory) / 4.0)
            + left_over
            + ENTRY
            + pace.held;
        cycles *= (0..at).map(|level| self.trips(first, level, self.size)).product::<f64>();

        let mut copies = 1.0;
        for level in &first.levels {
            if let Role::Copies(factor) = level.role {
                let (factor, whole) =
                    (factor as f64, self.profile.mean_trips_at(level.source, self.size));
                let remainder = self
                    .profile
                    .trips
                    .get(&level.source)
                    .map_or((factor - 1.0) / 2.0, |trips| trips % factor);
                cycles *= 1.0 + 1.5 * remainder / whole + 0.01 * factor;
                copies *= factor;
            }
        }
        if copies > MOST_COPIES || copies > 1.0 && pace.instructions > MOST_INSTRUCTIONS {
            cycles *= 10.0;
        }
        let is_good = vector.is_some()
            && seen.iter().all(|(_, step)| {
                step.symbolic == 0 && step.bytes.unsigned_abs() < target.line_bytes.into()
            });
        Run { cycles, is_parallel: vector.is_some() && !pace.carries, is_good }
    }

    /// Whether a loop that is fused with this one has just passed over the same part of an array.
    fn is_warm(&self, schedule: &Schedule, entry: &Entry, stream: &Stream) -> bool {
        if self.profile.roots.len() == 1 {
            return false;
        }
        let work = |entry: &Entry| &self.profile.statements[entry.statement];
        let earlier = schedule.entries.iter().take_while(|own| own.statement != entry.statement);
        let mut fused = earlier.filter(|other| {
            other.levels.first().is_some_and(|level| level.var == entry.levels[0].var)
                && work(other).loops[0] != work(entry).loops[0]
        });
        fused.any(|other| {
            work(other).streams.iter().any(|own| {
                own.array == stream.array
                    && Self::step(other, own, 0) == Self::step(entry, stream, 0)
            })
        })
    }

    /// The cycles that one stream waits for memory in each iteration. `around` are the levels around
    /// the innermost that bring it new data.
    fn traffic(
        &self,
        entry: &Entry,
        stream: &Stream,
        steps: &[Offset],
        around: Range<usize>,
        shares_line: bool,
    ) -> f64 {
        let (target, inner) = (self.profile.target, around.end);
        let (line, [first, second]) =
            (f64::from(target.line_bytes), target.cache_bytes.map(f64::from));
        let near = |step: &Offset| {
            Some(step.bytes.unsigned_abs() as f64)
                .filter(|&bytes| step.symbolic == 0 && bytes < line)
        };

        // The bytes of the lines that the loops from each level inwards touch.
        let reach = |from: usize| {
            let moving = (from..steps.len()).filter(|&at| {
                steps[at] != Offset::default() || entry.levels[at].role == Role::Tile
            });
            let touches: f64 = moving.map(|at| self.trips(entry, at, self.size)).product();
            touches
                * steps[from..]
                    .iter()
                    .filter_map(near)
                    .filter(|&bytes| bytes > 0.0)
                    .fold(line, f64::min)
        };
        let is_real = |at: &usize| entry.levels[*at].role != Role::Tile;
        let returns = (0..inner).rev().filter(is_real).find(|&at| near(&steps[at]).is_some());
        let streamed = |bytes: f64, kept: f64| match kept {
            _ if kept <= first / 2.0 => 0.0,
            _ => bytes / BANDWIDTH[usize::from(kept > second)],
        };
        let between = returns.map_or(f64::INFINITY, |at| reach(at + 1));
        let whole = reach(around.start);
        match near(&steps[inner]) {
            Some(_) if shares_line => 0.0,
            Some(bytes) => streamed(bytes, between.min(whole)),
            None => {
                let column = line * self.trips(entry, inner, self.size);
                let misses = !shares_line && between.max(column).min(whole) >= first / 2.0;
                streamed(stream.bytes as f64, whole) + if misses { MISS } else { 0.0 }
            }
        }
    }
}
