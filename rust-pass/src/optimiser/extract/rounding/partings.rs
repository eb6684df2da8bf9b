//! The ways in which unrolling and vectorising can part a product from the sum that it stands beside.

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Nest;
use crate::domain::footprint::Footprint;
use crate::model::{AccessId, BlockId, LoopId, Op, Operator, ValueId};

/// How far we look behind a factor for what makes it equal to another.
const MOST_COMPARED: usize = 6;
/// The widest stride, in elements, that the vectoriser loads as whole vectors.
const MOST_INTERLEAVED: i128 = 16;

fn are_adjacent(a: &Footprint, b: &Footprint) -> bool {
    (&a.address - &b.address).as_constant().is_some_and(|gap| gap.abs() == a.size.constant)
}

impl Nest<'_, '_, '_> {
    /// The loads of the region that a value is computed from.
    fn loads_behind(&self, id: ValueId, depth: usize) -> Vec<AccessId> {
        let own = &self.space.analysis.function.values[id];
        match own.op {
            _ if depth == 0 || !own.block.is_some_and(|block| self.space.region.holds(block)) => {
                Vec::new()
            }
            Op::Load(access) => vec![access],
            Op::Phi(_) => Vec::new(),
            _ => own.operands.iter().flat_map(|&own| self.loads_behind(own, depth - 1)).collect(),
        }
    }

    /// Whether a product has a load that only one of two loops moves. If not, as in
    /// `a[i + k] * b[i + k]`, it can recur in their unrolled iterations and so have several uses.
    pub(super) fn tells_apart(&mut self, product: ValueId, [a, b]: [LoopId; 2]) -> bool {
        let loads = self.loads_behind(product, MOST_COMPARED);
        loads.into_iter().any(|load| self.moves(load, a) != self.moves(load, b))
    }

    /// Whether a loop runs backwards over one of a sum's loads, or picks every few elements. Its vectors
    /// are then shuffled, and LLVM may move that shuffle to between the product and the sum.
    pub(super) fn may_be_shuffled(&mut self, sum: ValueId, id: LoopId) -> bool {
        let counter = self.space.counter(id);
        self.loads_behind(sum, MOST_COMPARED)
            .into_iter()
            .filter_map(|load| self.footprints.footprint(load))
            .any(|own| {
                let (step, size) = (own.address.factor(counter), own.size.constant);
                step != 0 && step != size && step.abs() <= MOST_INTERLEAVED * size
            })
    }

    /// Whether another product may turn out equal to this one, in this iteration or in a neighbour, or
    /// reads the next element, so that the SLP vectoriser may make one vector of the two.
    pub(super) fn has_twin(&self, product: ValueId, products: &[ValueId]) -> bool {
        let footprints = |id| {
            self.loads_behind(id, MOST_COMPARED)
                .into_iter()
                .filter_map(|load| self.footprints.footprint(load))
        };
        let own = self.likeness(product, MOST_COMPARED);
        products.iter().filter(|&&other| other != product).any(|&other| {
            self.likeness(other, MOST_COMPARED) == own
                || footprints(product)
                    .cartesian_product(footprints(other))
                    .any(|(a, b)| are_adjacent(a, b))
        })
    }

    /// The SLP vectoriser makes one vector of such stores, and may pad its products with ones.
    pub(super) fn has_adjacent_stores(&self, block: BlockId) -> bool {
        let function = self.space.analysis.function;
        let accesses = function.effects_in(block).flat_map(|id| function.effects[id].accesses());
        let stores = accesses.filter(|&id| function.accesses[id].writes);
        stores
            .filter_map(|id| self.footprints.footprint(id))
            .array_combinations()
            .any(|[a, b]| are_adjacent(a, b))
    }

    /// Whether a sum is stored in a new place, or leads to the next, in each iteration of a loop. If
    /// only the last counts, LLVM may work that out after the loop, and delete the loop.
    pub(super) fn needs_each_iteration(
        &mut self,
        sum: ValueId,
        id: LoopId,
        users: &FxHashMap<ValueId, Vec<ValueId>>,
    ) -> bool {
        let function = self.space.analysis.function;
        let (mut pending, mut seen) = (vec![sum], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let is_needed = match function.values[value].op {
                Op::Store(access) => self.moves(access, id),
                Op::Arithmetic(Operator::FloatAdd | Operator::FloatSub, _) => {
                    self.accumulates(value, id)
                }
                _ => false,
            };
            let inside = users
                .get(&value)
                .into_iter()
                .flatten()
                .filter(|&&own| function.is_defined_in(own, id));
            if is_needed || inside.clone().contains(&sum) {
                return true;
            }
            pending.extend(inside.filter(|&&own| seen.insert(own)));
        }
        false
    }

    /// Equal for values that differ only in the order of operands, and in constant shifts of addresses.
    fn likeness(&self, id: ValueId, depth: usize) -> u64 {
        fn hash(key: impl Hash) -> u64 {
            FxBuildHasher.hash_one(key).rotate_left(29)
        }
        let (function, region) = (self.space.analysis.function, self.space.region);
        let own = &function.values[id];
        match own.op {
            Op::Load(access) if let Some(footprint) = self.footprints.footprint(access) => {
                hash(footprint.address.terms())
            }
            Op::Constant(_) => 0,
            Op::Phi(_) => hash(id),
            _ if !own.block.is_some_and(|block| region.holds(block)) => hash(id),
            // An integer that is only shifted, such as a counter.
            Op::Arithmetic(Operator::Add | Operator::Sub, _) if depth > 0 => own
                .operands
                .iter()
                .fold(0, |sum, &operand| sum.wrapping_add(self.likeness(operand, depth - 1))),
            _ if depth == 0 => 1,
            _ => hash(
                own.operands
                    .iter()
                    .map(|&operand| self.likeness(operand, depth - 1))
                    .sorted()
                    .collect_vec(),
            ),
        }
    }
}
