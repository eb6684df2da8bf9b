//! Counts the lines that miss each level of the cache.
//!
//! A *footprint* is what some inner loops touch. If that of one iteration of a loop fits a cache, the
//! loop as a whole misses each line of its own footprint once.

use smallvec::SmallVec;

use super::model::is_symbolic;
use crate::optimiser::loops::LINE_BYTES;
use crate::optimiser::lower::is_colliding;

const LINE: f64 = LINE_BYTES as f64;
/// The shares of the caches that a loop can count on.
const USABLE: [f64; 3] = [0.9, 0.75, 0.5];
/// Rows that collide keep to the sets of this many bytes of a cache.
const PAGE_BYTES: f64 = 4096.0;
/// The prefetchers follow so many rows at once, if each is walked for so many bytes.
const FOLLOWED_ROWS: f64 = 16.0;
const FOLLOWED_BYTES: f64 = 256.0;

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
    /// How many rows it has at once, as a stencil has several.
    pub rows: f64,
    pub writes: bool,
    /// A buffer of ours. It is dense, and the levels before this one use it again and again.
    pub buffer_depth: Option<usize>,
}

#[derive(Clone)]
pub struct Axis {
    pub stride: i64,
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
        let mut more_rows = self.rows - 1.0;
        for axis in &self.axes {
            let extent = axis.extent(from, extents);
            if self.buffer_depth.is_some() {
                own.run_bytes *= extent;
            } else if axis.is_near() {
                own.run_bytes += (extent - 1.0) * axis.stride.abs() as f64;
            } else {
                let extent = extent + std::mem::take(&mut more_rows);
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
        own.lines = (own.rows + more_rows) * per_row.min(pitch / LINE);
        own.is_dense = pitch <= own.run_bytes.max(LINE);
        own
    }

    pub fn moves_with(&self, level: usize) -> bool {
        self.axes.iter().flat_map(|own| &own.loops).any(|own| own.contains(&level))
    }

    /// Whether the prefetchers see its lines coming, as the levels from one on walk it.
    pub fn is_followed(&self, from: usize, serial: usize, footprints: &[Footprint]) -> bool {
        let near = self
            .axes
            .iter()
            .filter(|axis| axis.is_near())
            .flat_map(|axis| axis.loops.iter().flatten());
        let walker = near.filter(|&&at| (from..serial).contains(&at)).max();
        self.buffer_depth.is_some()
            || footprints[serial].is_dense
            || walker.is_some_and(|&at| {
                footprints[at + 1].rows <= FOLLOWED_ROWS
                    && (footprints[at].run_bytes >= FOLLOWED_BYTES || footprints[at].is_dense)
            })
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
