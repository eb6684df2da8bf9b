//! Places a call's arrays in the harness's memory.

use std::array::from_fn;
use std::ops::Range;

use super::extents::{Extents, hull};
use crate::differential::kernel::{
    ARRAYS, Arguments, GLOBAL_COLUMNS, GLOBAL_ROWS, Kernel, Storage,
};

/// These two are as in the harness.
const AREA_BYTES: i64 = 8 << 20;
const WINDOW_ALIGNMENT: i64 = 32;
/// A stray write this near to an array shows.
const MARGIN: i64 = 256;

/// All but the area are in bytes from its start.
#[derive(Clone)]
pub struct Placement {
    /// The first three lie between guard pages, and the next three are the global arrays.
    pub area: i64,
    pub origin: i64,
    /// What the harness fills and hashes.
    pub window: Range<i64>,
}

/// An array's pointer is that of another, plus some bytes.
#[derive(Clone, Copy)]
pub struct Overlap {
    pub array: usize,
    pub other: usize,
    pub distance: i64,
}

/// Which end of each array meets a guard page.
#[derive(Clone, Copy)]
pub enum Guarded {
    Start,
    End,
}

/// There is none if the arrays do not fit.
pub fn place(
    kernel: &Kernel,
    arguments: &Arguments,
    extents: &Extents,
    overlap: Option<Overlap>,
    guarded: Guarded,
) -> Option<[Placement; ARRAYS]> {
    // Each array is at some distance from the one whose area it is in.
    let homes: [_; ARRAYS] = from_fn(|array| match overlap {
        Some(overlap) if overlap.array == array => (overlap.other, overlap.distance),
        _ => (array, 0),
    });
    let bytes: [_; ARRAYS] = from_fn(|array| {
        let (size, distance) = (kernel.element_of(array).bytes(), homes[array].1);
        let elements = extents.elements(array, kernel.pitch(array, arguments))?;
        Some(distance + size * elements.start..distance + size * elements.end)
    });
    let place_one = |array: usize| {
        let (home, distance) = homes[array];
        let sharers = (0..ARRAYS).filter(|&other| homes[other].0 == home);
        let used = sharers.filter_map(|other| bytes[other].clone()).reduce(hull).unwrap_or(0..0);
        let alignment = kernel.element.bytes();
        let (area, size, base) = match (kernel.arrays[home], guarded) {
            (Storage::Global, _) => (ARRAYS + home, GLOBAL_ROWS * GLOBAL_COLUMNS * alignment, 0),
            (_, Guarded::Start) => (home, AREA_BYTES, -round_down(used.start, alignment)),
            (_, Guarded::End) => (home, AREA_BYTES, round_down(AREA_BYTES - used.end, alignment)),
        };
        let own = bytes[array].clone().unwrap_or(used.start..used.start);
        let start = round_down(base + own.start - MARGIN, WINDOW_ALIGNMENT).max(0);
        let end = (base + own.end + MARGIN).min(size);
        let window = start..round_down(end, WINDOW_ALIGNMENT);
        let fits = base + own.start >= 0 && base + own.end <= window.end;
        fits.then_some(Placement { area: area as i64, origin: base + distance, window })
    };
    Some([place_one(0)?, place_one(1)?, place_one(2)?])
}

fn round_down(value: i64, multiple: i64) -> i64 {
    value - value.rem_euclid(multiple)
}
