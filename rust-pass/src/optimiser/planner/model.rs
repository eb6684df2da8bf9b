//! What the cost model knows of a kernel, whatever its schedule.
//!
//! Each parameter gets a large made-up value, so an address is a plain number. Equal numbers then mean
//! equal addresses, and a small difference is a constant one.

use std::hash::BuildHasher;

use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::sizes::Sizes;
use crate::math::{Linear, Var};
use crate::model::LoopId;
use crate::optimiser::dependences::Dependences;
use crate::optimiser::kernel::{AccessId, Address, Array, Kernel, NodeId, Op};
use crate::optimiser::machine::Machine;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::{Entry, is_variable};
use crate::symbolic::atoms::Atoms;

/// A number beyond this has a parameter in it.
const LARGEST_CONSTANT: u64 = 1 << 32;

pub fn is_symbolic(number: i64) -> bool {
    number.unsigned_abs() > LARGEST_CONSTANT
}

fn made_up(key: impl std::hash::Hash) -> i64 {
    (FxBuildHasher.hash_one((key, 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20 | 1 << 44) as i64
}

fn sample(expression: &Linear) -> i64 {
    let terms = expression.terms().iter().filter(|own| !is_variable(own.0));
    terms.fold(expression.constant as i64, |sum, term| {
        sum.wrapping_add(made_up(term.0).wrapping_mul(term.1 as i64))
    })
}

/// An address or an index, in the counters of the loops around it.
#[derive(Clone, Default)]
pub struct Sample {
    start: i64,
    pub slopes: SmallVec<[i64; 4]>,
    /// The depths of the loops that move it by no fixed step, one bit each.
    irregular: u32,
}

#[derive(Clone)]
pub struct Model<'a> {
    pub kernel: &'a Kernel,
    pub machine: &'a Machine,
    pub sizes: Sizes,
    pub accesses: IndexVec<AccessId, Sample>,
    /// Those of the nodes that are indices.
    pub indices: IndexVec<NodeId, Sample>,
    /// The reads that a write may change at any time, so that each copy makes its own.
    pub unsteady: FxHashSet<AccessId>,
    pub checks: usize,
    /// LLVM must load a size or a pointer again after each store, and so vectorises nothing.
    pub has_reloads: bool,
    /// It stands for LLVM, which moves the members of neighbouring structs in whole vectors.
    pub interleaves: bool,
}

impl Sample {
    fn new(kernel: &Kernel, atoms: &mut Atoms, expression: &Linear, loops: &[LoopId]) -> Self {
        let (slopes, rest) = kernel.nest.slopes(atoms, expression, loops);
        let data_depth = atoms.summary(&rest).data_depth.saturating_sub(kernel.nest.depth) as usize;
        let is_irregular = |&at: &usize| {
            at + 1 == data_depth || atoms.depends_on(&rest, kernel.nest[loops[at]].counter)
        };
        let irregular = (0..loops.len()).filter(is_irregular).fold(0, |all, at| all | 1 << at);
        Self { start: sample(&rest), slopes: slopes.iter().map(sample).collect(), irregular }
    }

    /// By how much one step of a level moves it.
    pub fn step(&self, entry: &Entry, var: Var) -> i64 {
        let moved = self.slopes.iter().zip(&entry.counters).enumerate();
        moved.fold(0, |sum: i64, (at, (&slope, counter))| {
            let slope = if self.irregular >> at & 1 == 1 {
                slope ^ made_up((at, self.start))
            } else {
                slope
            };
            sum.wrapping_add(slope.wrapping_mul(counter.factor(var) as i64))
        })
    }

    /// The same, but for what moves it by no fixed step.
    pub fn regular_step(&self, entry: &Entry, var: Var) -> i64 {
        Self { irregular: 0, ..self.clone() }.step(entry, var)
    }

    /// How many loops it takes to know it.
    pub fn depth(&self) -> usize {
        self.slopes
            .iter()
            .enumerate()
            .rposition(|(at, &slope)| slope != 0 || self.irregular >> at & 1 == 1)
            .map_or(0, |at| at + 1)
    }

    pub fn moves_with_all(&self, depth: usize) -> bool {
        self.slopes.len() == depth && !self.slopes.contains(&0)
    }

    /// At a point where the levels are far apart, so that `a[i]` is not taken for `a[j]`.
    pub fn origin(&self, entry: &Entry) -> i64 {
        let start = self.slopes.iter().zip(&entry.counters);
        let start = start.fold(self.start, |sum, (slope, own)| {
            sum.wrapping_add(slope.wrapping_mul(sample(own)))
        });
        entry.levels.iter().zip(1..).fold(start, |sum, (level, number)| {
            sum.wrapping_add(self.step(entry, level.var).wrapping_mul(number * number * 1009))
        })
    }
}

impl<'a> Model<'a> {
    pub fn new(
        kernel: &'a Kernel,
        dependences: &Dependences,
        atoms: &mut Atoms,
        machine: &'a Machine,
    ) -> Result<Self, Obstacle> {
        let accesses = kernel.accesses.iter_enumerated().map(|(id, access)| {
            let mut own = match (&kernel.arrays[access.array], &access.address) {
                (Array::Scalar { scope, .. }, _) => Sample {
                    slopes: (0..scope.len()).map(|at| made_up((at, access.array))).collect(),
                    ..Sample::default()
                },
                (Array::Indirect, _) | (_, Address::Hidden) => Sample {
                    start: made_up(id),
                    slopes: access.loops.iter().map(|_| 0).collect(),
                    irregular: u32::MAX,
                },
                _ => Sample::new(kernel, atoms, &access.offset, &access.loops),
            };
            own.start = own.start.wrapping_add(made_up((access.array, ())).wrapping_mul(977));
            own
        });
        let (accesses, mut indices): (IndexVec<AccessId, Sample>, _) =
            (accesses.collect(), index_vec::index_vec![Sample::default(); kernel.nodes.len()]);
        for statement in &kernel.statements {
            for &id in &statement.nodes {
                if let Op::Index(index) = &kernel.nodes[id].op {
                    indices[id] = Sample::new(kernel, atoms, index, &statement.loops);
                }
            }
        }
        let checks =
            dependences.separations.len() + dependences.row_checks.len() + kernel.assumptions.len();
        let has_reloads = kernel
            .steady
            .iter()
            .any(|own| kernel.accesses[own.0].array != kernel.accesses[own.1].array);
        let inner = dependences.all.iter().filter(|own| {
            let [from, to] = [own.from, own.to].map(|end| &kernel.accesses[end.access]);
            from.loops == to.loops
                && accesses[own.from.access].slopes != accesses[own.to.access].slopes
        });
        let pairs: FxHashSet<_> = inner.map(|own| (own.from.access, own.to.access)).collect();
        let both_ways =
            pairs.iter().filter(|&&(a, b)| !kernel.accesses[a].writes && pairs.contains(&(b, a)));
        let unsteady = both_ways.map(|own| own.0).collect();
        Ok(Self {
            kernel,
            machine,
            sizes: Sizes::new(kernel, atoms)?,
            accesses,
            indices,
            unsteady,
            checks,
            has_reloads,
            interleaves: false,
        })
    }
}
