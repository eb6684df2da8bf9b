//! The multiply-adds beside a region, whose rounding new code could change from afar.

use itertools::Itertools;

use super::{MOST_LANES, MOST_UNROLLED, Nest};
use crate::model::{Form, Op, Operator, ValueId};
use crate::optimiser::machine::environment::is_of_family;

impl Nest<'_, '_, '_> {
    pub(super) fn disturbed_neighbour(&mut self) -> Option<ValueId> {
        self.neighbour_in_outer_loop().or_else(|| self.neighbour_outside_loops())
    }

    /// LLVM may sink a product past the original to its sum, or merge it with an equal one in the nest
    /// or beyond it. It does neither past a call.
    fn neighbour_outside_loops(&self) -> Option<ValueId> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let values = &function.values;
        let products = values.indices().filter(|&id| self.is_product(id)).collect_vec();
        if products.is_empty() || !self.may_fuse() {
            return None;
        }
        // Loads of one array may be equal, and so may values that are worked out in the same way.
        let kind = |id: &ValueId| match &values[*id].op {
            &Op::Load(access) => (Some(function.base_of(function.accesses[access].address)), true),
            Op::Arithmetic(..) => (None, false),
            _ => (Some(*id), false),
        };
        let factors = |id: ValueId| values[id].operands.iter().map(kind).sorted().collect_vec();
        let counts = products.iter().copied().map(factors).counts();
        let straight = function
            .blocks
            .iter_enumerated()
            .filter(|own| own.1.owner.is_none() && !region.holds(own.0));
        straight.flat_map(|own| own.1.instructions.iter().copied()).find(|&id| {
            matches!(values[id].op, Op::Arithmetic(Operator::FloatAdd | Operator::FloatSub, _))
                && self.space.analysis.host.details(id).float.is_some_and(|own| !own.reassociates)
                && values[id].operands.iter().any(|&term| {
                    self.is_product(term)
                        && (values[term].block != values[id].block || counts[&factors(term)] > 1)
                })
        })
    }

    /// New code makes a loop around it larger and puts a call in it, which can keep LLVM from unrolling
    /// that loop and from hoisting out of it.
    fn neighbour_in_outer_loop(&mut self) -> Option<ValueId> {
        let (function, host, region) =
            (self.space.analysis.function, self.space.analysis.host, self.space.region);
        let around = || function.outwards(function.blocks[region.entry.0].owner);
        let is_within =
            |id, most: i128| host.most_repeats(id).is_some_and(|own| i128::from(own) < most);
        let outermost = around().last()?;
        let blocks = function
            .blocks
            .iter_enumerated()
            .filter(|own| function.contains(outermost, own.0) && !region.holds(own.0));
        let mut instructions = blocks
            .flat_map(|(_, block)| block.instructions.iter().map(move |&id| (id, block.owner)));
        instructions
            .find(|&(id, owner)| {
                use Operator::{FloatAdd, FloatMulAdd, FloatSub};
                let value = &function.values[id];
                let Op::Arithmetic(FloatAdd | FloatSub | FloatMulAdd, _) = value.op else {
                    return false;
                };
                let details = host.details(id);
                let Some(flags) = details.float.filter(|flags| !flags.reassociates) else {
                    return false;
                };
                if let Form::Call(call) = details.form {
                    return call.intrinsic.is_some_and(|own| is_of_family("fmuladd", &own))
                        && around().any(|own| {
                            function.is_defined_in(id, own) && is_within(own, MOST_UNROLLED)
                        })
                        && self.may_be_folded(id);
                }
                // A long loop of its own settles a sum's fate, whatever is around that loop.
                let is_settled = || {
                    owner.is_some_and(|own| {
                        !around().any(|other| other == own)
                            && !is_within(own, MOST_LANES * MOST_UNROLLED)
                    })
                };
                flags.contracts
                    && value.operands.iter().any(|&term| self.is_product(term))
                    && !is_settled()
                    && self.may_fuse()
            })
            .map(|found| found.0)
    }
}
