//! Scalar expansion: how many instances of a scalar a schedule keeps alive at once.
//!
//! A loop that holds every use of the scalar, and that only its own counters steer, runs whole
//! lifetimes. If such a loop fixes a counter, instances that differ in it can share an element. If it
//! keeps the counter within a tile, a tile's worth of elements is enough.

use itertools::Itertools;

use super::{Entry, Level, Schedule};
use crate::math::{Linear, Term, Var};
use crate::optimiser::kernel::{Array, ArrayId, Kernel};
use crate::symbolic::atoms::{Atoms, Kind};

#[derive(Default)]
pub struct Expansion {
    /// The one with the smallest stride comes last.
    pub dimensions: Vec<Dimension>,
    /// It lives within one copy, or one lane, of an iteration.
    pub is_private: bool,
    /// How many levels run whole lifetimes.
    pub depth: usize,
}

/// One of a scalar's counters, less the start of its tile if it has a window.
#[derive(PartialEq)]
pub struct Dimension {
    pub counter: Var,
    window: Option<Window>,
}

/// A level whose variable is `sign * floor(of / size) + shift`.
#[derive(PartialEq)]
struct Window {
    var: Var,
    of: Linear,
    size: i128,
    sign: i128,
    shift: i128,
}

impl Dimension {
    /// The size of its tile.
    pub fn window(&self) -> Option<i128> {
        self.window.as_ref().map(|own| own.size)
    }

    /// In the variables of an entry's levels.
    pub fn index(&self, kernel: &Kernel, entry: &Entry) -> Option<Linear> {
        let Some(Window { var, of, size, sign, shift }) = &self.window else {
            return entry.in_levels(kernel, &self.counter.into());
        };
        Some(&(Linear::from(*var) - *shift).scaled(-size * sign)? + &entry.in_levels(kernel, of)?)
    }
}

fn window(level: &Level, atoms: &Atoms) -> Option<Window> {
    let &[Term(floor, sign @ (1 | -1))] = level.value.terms() else { return None };
    let Kind::Floor { of, by, .. } = &atoms[floor].kind else { return None };
    Some(Window { var: level.var, of: of.clone(), size: *by, sign, shift: level.value.constant })
}

impl Schedule {
    pub fn expansion(&self, kernel: &Kernel, atoms: &Atoms, array: ArrayId) -> Expansion {
        let Array::Scalar { scope, .. } = &kernel.arrays[array] else {
            return Expansion::default();
        };
        let uses = |entry: &Entry| {
            kernel.statements[entry.statement]
                .accesses
                .iter()
                .any(|&own| kernel.accesses[own].array == array)
        };
        let users = self.entries.iter().positions(uses).collect_vec();
        let (Some(&first), Some(&last)) = (users.first(), users.last()) else {
            return Expansion::default();
        };
        let counters = scope.iter().map(|&id| kernel.nest[id].counter).collect_vec();
        let depth = kernel.nest.depth + counters.len() as u32;
        let entry = &self.entries[first];
        let shared = entry.levels[..self.common_depth(first, last)].iter().enumerate();
        let around = shared.take_while(|(at, level)| {
            atoms.summary(&level.value).depth <= depth
                && users.iter().all(|&user| self.entries[user].levels[*at].value == level.value)
        });
        let around = around.map(|level| level.1).collect_vec();
        let mut dimensions = Vec::new();
        for (at, &counter) in counters.iter().enumerate() {
            // The counters further out are known from the other dimensions.
            let is_known = |var| counters[..=at].contains(&var) || !kernel.nest.varies(atoms, var);
            let settles = |value: &Linear| value.factor(counter) != 0 && value.vars().all(is_known);
            if !around.iter().any(|level| settles(&level.value)) {
                let windows = around.iter().filter_map(|level| window(level, atoms));
                let window = windows.filter(|own| settles(&own.of)).min_by_key(|own| own.size);
                dimensions.push(Dimension { counter, window });
            }
        }
        let is_private = around.len() == entry.levels.len()
            && users.iter().all(|&own| self.entries[own].levels.len() == around.len());
        if is_private {
            return Expansion { dimensions: Vec::new(), is_private, depth: around.len() };
        }
        // Neighbouring elements go to neighbouring lanes, or else to neighbouring iterations of the innermost loop.
        let busiest = users
            .iter()
            .map(|&own| &self.entries[own])
            .max_by_key(|own| own.levels.len())
            .unwrap_or(entry);
        dimensions.sort_by_key(|own| {
            let index = own.index(kernel, busiest).unwrap_or_default();
            let has_lanes = busiest.lanes().is_some_and(|lanes| index.factor(lanes.0) != 0);
            (
                has_lanes,
                busiest.levels[..busiest.depth()]
                    .iter()
                    .rposition(|level| index.factor(level.var) != 0),
            )
        });
        Expansion { dimensions, is_private, depth: around.len() }
    }
}
