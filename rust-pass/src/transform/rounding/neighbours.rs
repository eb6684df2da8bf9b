//! The multiply-adds beside a region, in a loop around it. New code makes that loop larger and puts a
//! call in it, which can keep LLVM from unrolling it and from hoisting out of it.

use super::{MOST_LANES, MOST_UNROLLED, Nest};
use crate::model::{Form, Op, Operator, ValueId};
use crate::transform::understood::is_of_family;

impl Nest<'_, '_, '_> {
    /// One whose rounding depends on that.
    pub(super) fn disturbed_neighbour(&mut self) -> Option<ValueId> {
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
