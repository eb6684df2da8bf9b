//! The calls that a kernel gets: empty, small, square and skinny shapes, rows that overlap, and
//! arrays that do. A call that would be invalid C, or slow, is shrunk or dropped.

pub mod effective_types;
mod extents;
mod layout;

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;

use super::kernel::{ARRAYS, Arguments, GLOBAL_COLUMNS, Kernel, Parameter, Storage};
use extents::Extents;
use layout::{Guarded, Overlap, Placement};

/// The planner's longest tile.
pub const LONGEST_TILE: i64 = 512;

const SMALL: [[i64; 3]; 8] =
    [[11, 13, 7], [13, 7, 9], [8, 12, 16], [0, 5, 3], [5, 0, 2], [4, 3, 0], [1, 1, 1], [2, 3, 1]];
const NEGATIVE: [[i64; 3]; 2] = [[-1, 6, 3], [6, -3, 2]];
/// Past most guards.
const MEDIUM: [i64; 3] = [71, 68, 67];
/// The planner's panels are at most 384 deep.
const PAST_PANELS: [[i64; 3]; 2] = [[233, 229, 227], [45, 421, 397]];
/// Rows of so many elements fall into the same sets of the cache.
const COLLIDING: i64 = 1024;

/// How much a call may cost.
#[derive(Clone, Copy)]
struct Budget {
    statements: i64,
    bytes: i64,
}

const USUAL: Budget = Budget { statements: 100_000, bytes: 1 << 20 };
const LARGE: Budget = Budget { statements: 700_000, bytes: 8 << 20 };
const HUGE: Budget = Budget { statements: 40_000_000, ..LARGE };
/// We run such a call ourselves first, to see that it is valid.
const RETYPED: Budget = Budget { statements: 12_000, ..USUAL };

pub struct Input {
    pub parameters: Arguments,
    pub arrays: [Placement; ARRAYS],
    pub longest_loop: i64,
}

#[derive(Clone, Copy)]
struct Request {
    sizes: [i64; 3],
    /// By default, the rows just fit.
    stride: Option<i64>,
    /// An array, another, and the rows and columns from that one to the first.
    overlap: Option<(usize, usize, [i64; 2])>,
    budget: Budget,
}

impl Request {
    fn of(sizes: [i64; 3]) -> Self {
        Self { sizes, stride: None, overlap: None, budget: USUAL }
    }
}

/// What a kernel's new code has that the usual calls would not get into.
pub struct Needs {
    pub has_size_guards: bool,
    /// What those ask of its loops.
    pub least_trips: BTreeSet<i64>,
    /// Register blocks, with their remainders.
    pub has_blocks: bool,
    /// Panels that are sized for real caches.
    pub has_large_panels: bool,
}

/// Whole blocks alone, many remainders, several tiles in every loop, and strides that collide.
fn block_requests(kernel: &Kernel, rng: &mut Rng) -> Vec<Request> {
    let mut requests = vec![Request::of([96, 96, 48]), Request::of([48, 64, 96])];
    requests.extend((0..10).map(|_| Request::of([(); 3].map(|()| rng.i64(1..50)))));
    let several_tiles = if kernel.depth < 3 { 130..300 } else { 70..88 };
    requests.extend((0..2).map(|_| Request::of([(); 3].map(|()| rng.i64(several_tiles.clone())))));
    requests.push(Request { stride: Some(COLLIDING), ..Request::of([51, 70, 45]) });
    for long in 0..kernel.depth.min(3) {
        let mut sizes = [(); 3].map(|()| rng.i64(17..26));
        sizes[long] = COLLIDING;
        requests.push(Request::of(sizes));
    }
    requests.into_iter().map(|request| Request { budget: LARGE, ..request }).collect()
}

/// For guards that turn the medium call away. Each size in turn passes the highest, and the others
/// pass the next.
fn requests_past(least_trips: &BTreeSet<i64>, kernel: &Kernel) -> Vec<Request> {
    // A loop may be a little shorter than its size.
    let mut sizes = least_trips.iter().rev().map(|trips| trips + 9);
    let Some(highest) = sizes.next().filter(|&size| size > MEDIUM[0]) else { return Vec::new() };
    let next = sizes.next().unwrap_or(highest);
    let request = |long| {
        let sizes = std::array::from_fn(|at| if at == long { highest } else { next });
        Request { budget: HUGE, ..Request::of(sizes) }
    };
    (0..if next == highest { 1 } else { kernel.depth.min(3) }).map(request).collect()
}

pub fn of(kernel: &Kernel, needs: Needs) -> Vec<Input> {
    let Needs { has_size_guards, least_trips, has_blocks, has_large_panels } = needs;
    let rng = &mut Rng::with_seed(!kernel.seed);
    let mut requests = Vec::from(SMALL.map(Request::of));
    requests.extend([[37, 35, 34], MEDIUM].map(Request::of));
    for long in 0..kernel.depth.min(3) {
        for (least, others) in [(LONGEST_TILE / 2, 17..40), (LONGEST_TILE, 3..12)] {
            let mut sizes = [(); 3].map(|()| rng.i64(others.clone()));
            sizes[long] = least + rng.i64(0..40);
            requests.push(Request::of(sizes));
        }
    }
    if has_size_guards {
        let sizes = if kernel.depth == 1 { [70_000; 3] } else { [531, 523, 519] };
        requests.push(Request { budget: LARGE, ..Request::of(sizes) });
    }
    requests.extend(requests_past(&least_trips, kernel));
    if has_blocks {
        requests.extend(block_requests(kernel, rng));
    }
    if has_large_panels {
        requests.extend(PAST_PANELS.map(|sizes| Request { budget: HUGE, ..Request::of(sizes) }));
    }
    if kernel.takes_negative_sizes {
        requests.extend(NEGATIVE.map(Request::of));
    }
    // Some of the calls that a check must turn away are large enough to get as far as that check.
    let mut awkward =
        || Request::of(if has_size_guards && rng.bool() { MEDIUM } else { [7, 9, 6] });
    for stride in [7, 6, 1, 0, -3] {
        if stride >= 0 || kernel.takes_negative_sizes {
            requests.push(Request { stride: Some(stride), ..awkward() });
        }
    }
    if !kernel.is_restrict {
        for shift in [[0, 0], [0, 1], [0, -1], [1, 1], [-1, 0], [-1, 2], [6, 5], [-6, -5]] {
            let pairs: &[_] =
                if kernel.retyping.is_some() { &[(0, 1)] } else { &[(0, 1), (2, 0), (2, 1)] };
            let request =
                |&(array, other)| Request { overlap: Some((array, other, shift)), ..awkward() };
            requests.extend(pairs.iter().map(request));
        }
    }
    requests.into_iter().filter_map(|request| shrink_to_fit(kernel, request, rng)).collect()
}

fn shrink_to_fit(kernel: &Kernel, mut request: Request, rng: &mut Rng) -> Option<Input> {
    if let Some(retyping) = kernel.retyping {
        if retyping.is_one_pointer {
            request.overlap = Some((0, 1, [0, 0]));
        }
        if request.overlap.is_some() {
            request.budget = RETYPED;
        }
    }
    loop {
        if let Some(input) = fit(kernel, request, rng) {
            let distance = input.arrays[0].origin - input.arrays[1].origin;
            let is_valid = kernel.retyping.is_none()
                || request.overlap.is_none()
                || effective_types::are_respected(kernel, &input.parameters, distance);
            return is_valid.then_some(input);
        }
        if request.sizes.iter().all(|&size| size < 16) {
            return None;
        }
        request.sizes = request.sizes.map(|size| size - size / 4);
    }
}

fn fit(kernel: &Kernel, request: Request, rng: &mut Rng) -> Option<Input> {
    let mut parameters = Arguments::with_sizes(request.sizes);
    parameters[Parameter::Lane] = rng.i64(0..=1);
    parameters[Parameter::Modulus] = kernel.modulus;
    parameters[Parameter::Weight] = rng.i64(1..10);
    for &(parameter, value) in kernel.constants() {
        parameters[parameter] = value;
    }
    let extents = Extents::of(kernel, &parameters);
    let columns = |array| extents.shape(array)[1];
    let padding = rng.i64(0..=1) * rng.i64(1..=3);
    for array in (0..ARRAYS).filter(|&array| kernel.arrays[array].has_stride()) {
        let stride = &mut parameters[kernel.stride_of(array)];
        *stride = request.stride.unwrap_or((columns(array) + padding).max(*stride).max(1));
    }
    // No subscript may pass the row of a true array.
    let rows_fit = (0..ARRAYS).all(|array| match kernel.arrays[array] {
        Storage::Global => columns(array) <= GLOBAL_COLUMNS,
        Storage::VariableLength => columns(array).max(1) <= kernel.pitch(array, &parameters),
        _ => true,
    });
    let overlap = request.overlap.map(|(array, other, [rows, columns])| {
        let elements = rows * kernel.pitch(other, &parameters) + columns;
        let distance = elements * kernel.element.bytes();
        // A pointer can be aimed at a global array, but not the reverse.
        match kernel.arrays[array] {
            Storage::Global => Overlap { array: other, other: array, distance: distance.abs() },
            _ => Overlap { array, other, distance },
        }
    });
    if overlap.is_some_and(|overlap| kernel.arrays[overlap.array] == Storage::Global) {
        return None;
    }
    let guarded = if rng.u8(..4) == 0 { Guarded::Start } else { Guarded::End };
    let arrays = layout::place(kernel, &parameters, &extents, overlap, guarded)?;
    let bytes: i64 = arrays.iter().map(|array| array.window.end - array.window.start).sum();
    let is_cheap = extents.work <= request.budget.statements && bytes <= request.budget.bytes;
    let longest_loop = extents.longest_loop;
    (rows_fit && is_cheap).then_some(Input { parameters, arrays, longest_loop })
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [n, m, h, strides @ .., lane, _, w] = self.parameters.0;
        write!(f, "n={n} m={m} h={h} strides={strides:?} lane={lane} w={w}")?;
        for (array, other) in [(0, 1), (0, 2), (1, 2)] {
            let [own, others] = [array, other].map(|index| &self.arrays[index]);
            if own.area == others.area {
                let [name, others_name] = [array, other].map(|index| ["p", "q", "r"][index]);
                write!(f, " {name}={others_name}{:+} bytes", own.origin - others.origin)?;
            }
        }
        Ok(())
    }
}
