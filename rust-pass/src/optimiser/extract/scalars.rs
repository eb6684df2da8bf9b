//! The variables that loops carry. Each becomes a scalar of the kernel.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::region::Region;
use crate::model::{BlockId, Function, LoopId, Op, ValueId};

pub struct Scalar {
    pub scope: Vec<LoopId>,
    /// Its phis with their loops, the outermost first.
    pub phis: Vec<(LoopId, ValueId)>,
}

/// The phis at the top of loops that have no closed form, and what they take at each end.
#[derive(Default)]
pub struct Carried {
    pub scalars: Vec<Scalar>,
    pub of_phi: FxHashMap<ValueId, usize>,
    /// A scalar, and the value that it takes at the end of a block.
    pub assignments: Vec<(usize, ValueId, BlockId)>,
}

impl Carried {
    /// `phis` come outermost first.
    pub fn new(function: &Function, region: &Region, phis: &[(LoopId, ValueId)]) -> Self {
        let mut carried = Self::default();
        let ends = |(id, phi): (LoopId, ValueId)| {
            let shape = region.loops[&id];
            [shape.preheader, shape.latch].map(|from| {
                let incoming = function.incoming(phi).find(|incoming| incoming.0 == from);
                (incoming.expect("a header's phi has a value for each edge").1, from)
            })
        };
        for &outermost in phis {
            if carried.of_phi.contains_key(&outermost.1) {
                continue;
            }
            // An accumulator that is handed to an inner loop and taken back is one variable.
            let inner = |&(outer, phi): &(LoopId, ValueId)| {
                phis.iter()
                    .copied()
                    .filter(|inner| function.loops[inner.0].parent == Some(outer))
                    .find(|&inner| {
                        let [start, next] = ends(inner);
                        let result =
                            if region.loops[&inner.0].tests_first { inner.1 } else { next.0 };
                        start.0 == phi
                            && through_single_phis(function, ends((outer, phi))[1].0) == result
                    })
            };
            let chain = std::iter::successors(Some(outermost), inner).collect_vec();
            let (index, innermost) = (carried.scalars.len(), chain[chain.len() - 1]);
            let ([start, _], [_, next]) = (ends(outermost), ends(innermost));
            carried.assignments.extend([start, next].map(|(value, block)| (index, value, block)));
            carried.of_phi.extend(chain.iter().map(|link| (link.1, index)));
            let scope = region.loops_around(function, start.1);
            carried.scalars.push(Scalar { scope, phis: chain });
        }
        carried
    }
}

fn through_single_phis(function: &Function, mut value: ValueId) -> ValueId {
    while let (Op::Phi(_), &[only]) =
        (&function.values[value].op, &function.values[value].operands[..])
    {
        value = only;
    }
    value
}
