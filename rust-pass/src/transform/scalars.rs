//! The values that pass from one statement to another. Each is a variable with one instance for each
//! iteration of the loops around it, and its dependences count as those through memory do.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::region::Region;
use crate::model::{Flags, Function, LoopId, Op, Operator, Predicate, ValueId};

pub struct Scalar {
    /// The outermost phi, or the value itself.
    pub value: ValueId,
    pub scope: Vec<LoopId>,
    /// The instructions of a fold whose steps can come in any order, or nothing.
    pub fold: FxHashSet<ValueId>,
}

/// The phis at the top of loops that have no closed form, and what they take at each end.
#[derive(Default)]
pub struct Carried {
    pub scalars: Vec<Scalar>,
    pub of_phi: FxHashMap<ValueId, usize>,
    /// A scalar, and the value that it takes at the end of a block.
    pub assignments: Vec<(usize, ValueId, crate::model::BlockId)>,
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
            let fold = fold(function, region, &chain, next.0).unwrap_or_default();
            carried.scalars.push(Scalar {
                value: outermost.1,
                scope: region.loops_around(function, start.1),
                fold,
            });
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

/// The instructions from the innermost phi to its next value, if they only fold others into it by one
/// exact operation, and nothing in the loops sees a partial result.
fn fold(
    function: &Function,
    region: &Region,
    chain: &[(LoopId, ValueId)],
    next: ValueId,
) -> Option<FxHashSet<ValueId>> {
    let (outermost, innermost) = (chain[0].0, chain[chain.len() - 1].0);
    let mut partial: FxHashSet<_> = chain.iter().map(|link| link.1).collect();
    let (mut steps, mut tests, mut operation) = (FxHashSet::default(), FxHashSet::default(), None);
    for &block in region.blocks.iter().filter(|&&block| function.contains(outermost, block)) {
        for &id in &function.blocks[block].instructions {
            let value = &function.values[id];
            let is_partial =
                value.operands.iter().map(|operand| partial.contains(operand)).collect_vec();
            if partial.contains(&id) || !is_partial.contains(&true) {
                continue;
            }
            let uses_test = |operand: &ValueId| tests.contains(operand);
            value.operands[usize::from(matches!(value.op, Op::Select))..]
                .iter()
                .all(|operand| !uses_test(operand))
                .then_some(())?;
            let in_body = function.blocks[block].owner == Some(innermost);
            let own = match (&value.op, &is_partial[..]) {
                (Op::Phi(_), _)
                    if !is_partial.contains(&false) && (in_body || is_partial.len() == 1) =>
                {
                    None
                }
                (Op::Select, [false, true, true]) if in_body => None,
                (Op::Select, [true, ..]) if in_body && is_partial[1] != is_partial[2] => {
                    Some(extreme(function, id)?)
                }
                // Its result is partial too, so only such a select can use it.
                (Op::Compare(_), [true, false] | [false, true]) if in_body => {
                    tests.insert(id);
                    None
                }
                (&Op::Arithmetic(operator, flags), _) if in_body => {
                    Some(exact_fold(operator, flags, &is_partial)?)
                }
                _ => return None,
            };
            (own.is_none() || *operation.get_or_insert(own) == own).then_some(())?;
            partial.insert(id);
            steps.insert(id);
        }
    }
    steps.contains(&next).then_some(steps)
}

/// The minimum or maximum that a select of two integers by their comparison is.
fn extreme(function: &Function, select: ValueId) -> Option<Operator> {
    let &[test, then, otherwise] = &function.values[select].operands[..] else { return None };
    let test = &function.values[test];
    let Op::Compare(Predicate::Less(order) | Predicate::AtMost(order)) = test.op else {
        return None;
    };
    match test.operands[..] {
        [low, high] if [low, high] == [then, otherwise] => Some(Operator::Min(order)),
        [low, high] if [high, low] == [then, otherwise] => Some(Operator::Max(order)),
        _ => None,
    }
}

fn exact_fold(operator: Operator, flags: Flags, is_partial: &[bool]) -> Option<Operator> {
    use Operator::*;
    let may_regroup = flags.contains(Flags::REASSOCIATE);
    match (operator, is_partial) {
        (Add | Mul | And | Or | Xor | Min(_) | Max(_), [true, false] | [false, true]) => {
            Some(operator)
        }
        (Sub, [true, false]) => Some(Add),
        (FloatAdd | FloatMul, [true, false] | [false, true]) if may_regroup => Some(operator),
        (FloatSub, [true, false]) | (FloatMulAdd, [false, false, true]) if may_regroup => {
            Some(FloatAdd)
        }
        _ => None,
    }
}
