//! Counts the lines that miss each level of the cache.
//!
//! A *footprint* is what some inner loops touch. If that of one iteration of a loop fits a cache, the
//! loop as a whole misses each line of its own footprint once.

use itertools::Itertools;
use smallvec::SmallVec;

use super::model::is_symbolic;
use crate::optimiser::loops::LINE_BYTES;
use crate::optimiser::lower::is_colliding;

const LINE: f64 = LINE_BYTES as f64;
/// The shares of the caches that a loop can count on.
const USABLE: [f64; 3] = [0.9, 0.75, 0.5];
/// Rows that collide keep to the sets of this many bytes of a cache.
const PAGE_BYTES: f64 = 4096.0;
/// The prefetchers follow so many rows at once.
const FOLLOWED_ROWS: f64 = 16.0;

/// A stencil is looked for within so many steps, along so many axes.
const WIDEST_HALO: i64 = 2;
const MOST_AXES: usize = 4;

pub type PerLevel = SmallVec<[f64; 12]>;

/// The loops of a group, at one size.
#[derive(Default)]
pub struct Extents {
    /// For each level, its iterations, and the iterations of its source loop that it covers.
    pub trips: PerLevel,
    pub spans: PerLevel,
}

/// Accesses to one array that move together.
#[derive(Clone)]
pub struct Region {
    /// Regions with the same key are the same bytes, whichever group they are in.
    pub key: (usize, i64),
    pub bytes: f64,
    pub axes: SmallVec<[Axis; 4]>,
    /// Where its accesses start, but for those that are a few steps from another.
    pub origins: SmallVec<[i64; 2]>,
    pub writes: bool,
    /// A buffer of ours. It is dense, and the levels before this one use it again and again.
    pub buffer_depth: Option<usize>,
}

#[derive(Clone)]
pub struct Axis {
    pub stride: i64,
    /// How many steps before and after their origin the accesses lie, as in a stencil.
    pub halo: [i64; 2],
    /// For each source loop that walks it, its levels.
    pub loops: SmallVec<[SmallVec<[usize; 3]>; 2]>,
}

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub lines: f64,
    /// The rows that share a few sets.
    pub colliding: f64,
    rows: f64,
    run_bytes: f64,
    /// It has no gaps of a whole line.
    is_dense: bool,
}

impl Axis {
    fn is_near(&self) -> bool {
        self.stride.unsigned_abs() < LINE_BYTES.into()
    }

    /// Loops that walk one axis add up, as `i` and `k` do in `a[i + k]`.
    fn extent(&self, from: usize, extents: &Extents) -> f64 {
        let spans = self.loops.iter().filter_map(|levels| levels.iter().find(|&&at| at >= from));
        1.0 + spans.map(|&at| extents.spans[at] - 1.0).sum::<f64>()
    }
}

impl Region {
    /// Adds an access that moves as the others do.
    pub fn include(&mut self, origin: i64) {
        let reach = |axis: &Axis| if axis.is_near() { 0..=0 } else { -WIDEST_HALO..=WIDEST_HALO };
        let axes = &self.axes[..self.axes.len().min(MOST_AXES)];
        let leads_there = |steps: &Vec<i64>| {
            let moves = axes.iter().zip(steps).map(|(axis, &own)| axis.stride.wrapping_mul(own));
            let start = moves.fold(origin, i64::wrapping_sub);
            self.origins
                .iter()
                .any(|&own| start.wrapping_sub(own).unsigned_abs() < 4 * u64::from(LINE_BYTES))
        };
        let all = std::iter::once(vec![0; axes.len()])
            .chain(axes.iter().map(reach).multi_cartesian_product());
        match all.into_iter().find(leads_there) {
            Some(steps) => self.axes.iter_mut().zip(steps).for_each(|(axis, own)| {
                axis.halo = [axis.halo[0].min(own), axis.halo[1].max(own)];
            }),
            None => self.origins.push(origin),
        }
    }

    /// All that the nest touches of one row, if it walks along that.
    fn row_bytes(&self, extents: &Extents) -> Option<f64> {
        let near = self.axes.iter().filter(|axis| axis.is_near());
        near.map(|axis| axis.extent(0, extents) * axis.stride.abs() as f64).reduce(f64::max)
    }

    /// Of the levels from one on.
    pub fn footprint(&self, from: usize, extents: &Extents, collides: bool) -> Footprint {
        let from = from.max(self.buffer_depth.unwrap_or(0));
        let mut own =
            Footprint { colliding: 1.0, rows: 1.0, run_bytes: self.bytes, ..Footprint::default() };
        for axis in &self.axes {
            let extent = axis.extent(from, extents);
            if self.buffer_depth.is_some() {
                own.run_bytes *= extent;
            } else if axis.is_near() {
                own.run_bytes += (extent - 1.0) * axis.stride.abs() as f64;
            } else {
                let extent = extent + (axis.halo[1] - axis.halo[0]) as f64;
                let collides =
                    if is_symbolic(axis.stride) { collides } else { is_colliding(axis.stride) };
                (own.rows, own.colliding) =
                    (own.rows * extent, own.colliding * if collides { extent } else { 1.0 });
            }
        }
        let per_row = own.run_bytes / LINE
            + if self.buffer_depth.is_some() { 0.0 } else { (1.0 - self.bytes / LINE).max(0.0) };
        // Rows may lie side by side, and short ones then share lines.
        let pitch = self.row_bytes(extents).filter(|_| !collides).unwrap_or(f64::INFINITY);
        own.rows *= self.origins.len() as f64;
        own.lines = own.rows * per_row.min(pitch / LINE);
        own.is_dense = pitch <= own.run_bytes.max(LINE);
        own
    }

    pub fn moves_with(&self, level: usize) -> bool {
        self.axes.iter().flat_map(|own| &own.loops).any(|own| own.contains(&level))
    }

    /// The share of its lines that the prefetchers see coming, as the levels from one on walk it. They
    /// miss the first `ramp` lines of each run.
    pub fn followed(&self, from: usize, serial: usize, footprints: &[Footprint], ramp: f64) -> f64 {
        let near = self.axes.iter().filter(|axis| axis.is_near());
        let walkers = near.flat_map(|axis| axis.loops.iter().flatten());
        match walkers.filter(|&&at| (from..serial).contains(&at)).max() {
            _ if self.buffer_depth.is_some() || footprints[serial].is_dense => 1.0,
            Some(&at) if footprints[at + 1].rows > FOLLOWED_ROWS => 0.0,
            Some(&at) if footprints[at].is_dense => 1.0,
            Some(&at) => (1.0 - ramp * LINE / footprints[at].run_bytes).max(0.0),
            None => 0.0,
        }
    }
}

/// Whether some footprints fit a level of the cache together.
pub fn fit(footprints: impl Iterator<Item = Footprint>, cache_bytes: [u32; 3]) -> [bool; 3] {
    let (lines, rows) = footprints.fold((0.0, 0.0), |sums, own| {
        (sums.0 + own.lines, sums.1 + if own.colliding > 1.0 { own.colliding } else { 0.0 })
    });
    [0, 1, 2].map(|at| {
        (lines * LINE).max(rows * PAGE_BYTES * 0.85) <= f64::from(cache_bytes[at]) * USABLE[at]
    })
}
