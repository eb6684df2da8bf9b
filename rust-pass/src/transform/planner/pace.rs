//! How fast the processor can run an innermost loop, caches aside.
//!
//! We play a few iterations of its unrolled body on symbolic addresses, and count what is left of the
//! loads and stores once LLVM has kept values in registers. Chains through them give the latency.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Target;
use super::profile::{Offset, Stream, Work};

const PLAYED: i64 = 3;
/// What a core does in one cycle.
const LOADS: f64 = 2.0;
const OPERATIONS: f64 = 2.0;
const INSTRUCTIONS: f64 = 4.0;
/// The operations that move one lane of a scattered vector.
const LANE: f64 = 1.5;
/// The registers that are not free to hold a value for the whole loop.
const TEMPORARIES: f64 = 3.0;
const POINTERS: f64 = 11.0;

/// One stream of one copy of a statement.
pub struct Use<'p> {
    pub stream: &'p Stream,
    pub work: &'p Work,
    pub start: Offset,
    pub step: Offset,
}

pub struct Pace {
    /// The cycles that each iteration adds to the longest chain.
    pub latency: f64,
    /// The cycles to issue one iteration, without and with vectors.
    pub scalar: f64,
    pub vector: Option<f64>,
    pub lanes: f64,
    /// The values that are loaded before the loop.
    pub held: f64,
    pub instructions: f64,
    pub carries: bool,
}

#[derive(Default)]
struct Counts {
    /// Of contiguous and of scattered memory.
    loads: [f64; 2],
    stores: [f64; 2],
    operations: f64,
    branches: f64,
}

#[derive(Default)]
struct Cell {
    array: usize,
    ready: f64,
    written_in: Option<i64>,
    in_register: bool,
    /// A later store would make the last one needless.
    is_unseen: bool,
    stays: bool,
}

pub fn pace(uses: &[Use], target: Target) -> Pace {
    let mut cells: FxHashMap<Offset, Cell> = FxHashMap::default();
    let (mut counts, mut ends, mut carries, mut blocks_vectors) =
        (Counts::default(), [0.0f64; PLAYED as usize], false, false);
    let written = uses
        .iter()
        .filter(|own| own.stream.writes)
        .map(|own| own.stream.array)
        .dedup()
        .collect_vec();
    for iteration in 0..PLAYED {
        counts = Counts::default();
        cells
            .values_mut()
            .filter(|cell| !cell.stays)
            .for_each(|cell| (cell.in_register, cell.is_unseen) = (false, false));
        let mut time = 0.0f64;
        for own in uses {
            let (address, stream) = (own.start.plus(own.step, iteration), own.stream);
            let stays = own.step == Offset::default();
            let is_scattered = usize::from(
                !stays
                    && (own.step.symbolic != 0 || own.step.bytes.abs() != stream.bytes)
                    && stream.scalar.is_none(),
            );
            let cell = cells.entry(address).or_insert(Cell {
                array: stream.array,
                stays,
                ..Cell::default()
            });
            let reaches_memory = !if stream.writes { cell.is_unseen } else { cell.in_register };
            if cell.written_in.is_some_and(|earlier| earlier < iteration)
                && (stays || !stream.writes)
            {
                carries = true;
                blocks_vectors |= !(own.work.folds && stays && !reaches_memory);
            }
            cell.in_register = true;
            if stream.writes {
                (cell.ready, cell.written_in, cell.is_unseen) =
                    (std::mem::take(&mut time), Some(iteration), true);
                ends[iteration as usize] = ends[iteration as usize].max(cell.ready);
                counts.stores[is_scattered] += f64::from(reaches_memory);
                counts.operations += own.work.operations;
                counts.branches += own.work.branches;
            } else {
                time = time.max(cell.ready + stream.latency);
                counts.loads[is_scattered] += f64::from(reaches_memory);
            }
            // LLVM cannot tell two places of one array apart unless they differ by a constant.
            if stream.scalar.is_none()
                && (stream.writes || reaches_memory)
                && written.contains(&stream.array)
            {
                for (_, other) in cells.iter_mut().filter(|other| {
                    other.1.array == stream.array && other.0.symbolic != address.symbolic
                }) {
                    other.is_unseen = false;
                    other.in_register &= !stream.writes;
                }
            }
        }
    }
    let held = cells.values().filter(|cell| cell.stays).count() as f64;
    let moving = uses.iter().filter(|own| own.step != Offset::default());
    let pointers = moving.clone().map(|own| own.start.symbolic).unique().count() as f64;
    let spilled = (held + TEMPORARIES - f64::from(target.vector_registers)).max(0.0);
    let spilled_sums =
        (cells.values().filter(|cell| cell.stays && cell.written_in.is_some()).count() as f64
            + 2.0 * TEMPORARIES
            - f64::from(target.vector_registers))
        .max(0.0);
    counts.loads[0] += spilled + (pointers - POINTERS).max(0.0);
    counts.stores[0] += spilled_sums;

    let widest = moving
        .map(|own| own.stream.bytes)
        .chain(uses.iter().map(|own| own.stream.bytes.min(4)))
        .max()
        .unwrap_or(1)
        .max(1);
    let lanes = (f64::from(target.vector_bytes) / widest as f64).max(1.0);
    let latency = ends[ends.len() - 1] - ends[ends.len() - 2];
    let has_masks = target.vector_bytes >= 32;
    Pace {
        latency,
        scalar: counts.cycles(1.0),
        vector: (!blocks_vectors && (has_masks || counts.branches == 0.0))
            .then(|| counts.cycles(lanes) / lanes),
        lanes,
        held,
        instructions: counts.operations + counts.loads.iter().chain(&counts.stores).sum::<f64>(),
        carries,
    }
}

impl Counts {
    /// A scattered vector is moved lane by lane.
    fn cycles(&self, lanes: f64) -> f64 {
        let [loads, stores] = [self.loads, self.stores].map(|[near, far]| near + far * lanes);
        let operations = self.operations
            + 2.0 * self.branches
            + (self.loads[1] + self.stores[1]) * (lanes - 1.0) * LANE;
        let most = (loads / LOADS).max(stores).max(operations / OPERATIONS);
        most.max((loads + stores + operations + 1.0) / INSTRUCTIONS)
    }
}
