//! Finds values that a loop only folds into, with one operation, and never looks at. Verdicts name
//! such reductions, and the optimiser may reorder them.

use rustc_hash::FxHashSet;

use crate::model::{AccessId, Flags, Function, Op, Operator, Predicate, Type, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    And,
    Or,
    Xor,
    Minimum,
    Maximum,
    /// The value of the last iteration that assigns one.
    Latest,
}

/// All that a loop computes from an accumulator.
pub struct Chain {
    pub members: FxHashSet<ValueId>,
    pub stores: Vec<AccessId>,
    pub fold: Option<Fold>,
    pub is_ordered: bool,
    /// What must agree between all steps, such as the order of a minimum.
    operation: Option<Step>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Arithmetic(Operator),
    Comparison(Predicate, Fold),
}

/// The uses that one loop makes of values.
pub struct Uses<'a> {
    pub function: &'a Function,
    pub users: &'a dyn Fn(ValueId) -> Vec<ValueId>,
}

impl Chain {
    /// The operation with which it folds, if every order of its steps gives the same result.
    pub fn free_operator(&self) -> Option<Operator> {
        match self.operation? {
            Step::Arithmetic(Operator::FloatMin | Operator::FloatMax) | Step::Comparison(..) => {
                None
            }
            Step::Arithmetic(operator) => Some(operator).filter(|_| !self.is_ordered),
        }
    }
}

impl Uses<'_> {
    /// Follows the uses of an accumulator. `None` if any of them does more than fold or move it.
    pub fn chain(&self, seeds: &[ValueId]) -> Option<Chain> {
        let values = &self.function.values;
        let members = seeds.iter().copied().collect();
        let mut chain =
            Chain { members, stores: Vec::new(), fold: None, is_ordered: false, operation: None };
        let mut order = seeds.to_vec();
        let mut visited = 0;
        while let Some(&member) = order.get(visited) {
            visited += 1;
            for user in (self.users)(member) {
                match values[user].op {
                    Op::Store(access) if values[user].operands[1] != member => {
                        chain.stores.push(access)
                    }
                    Op::Store(_) | Op::Other | Op::Load(_) | Op::Input(_) | Op::Offset { .. } => {
                        return None;
                    }
                    _ if chain.members.insert(user) => order.push(user),
                    _ => {}
                }
            }
        }
        let (mut resets, mut converts) = (false, false);
        for &member in &order[seeds.len()..] {
            let value = &values[member];
            let inside = |index: usize| chain.members.contains(&value.operands[index]);
            let count = (0..value.operands.len()).filter(|&index| inside(index)).count();
            let (fold, step) = match value.op {
                Op::Arithmetic(operator, flags) | Op::AcrossLanes(operator, flags) => {
                    let (fold, operator) = self.fold_of(operator, count, &inside)?;
                    chain.is_ordered |= matches!(operator, Operator::FloatAdd | Operator::FloatMul)
                        && !flags.contains(Flags::REASSOCIATE);
                    (fold, Step::Arithmetic(operator))
                }
                Op::Select if inside(0) => self.extremum(member)?,
                Op::Compare(_) => {
                    let only_selects = (self.users)(member).into_iter().all(|user| {
                        matches!(values[user].op, Op::Select) && values[user].operands[0] == member
                    });
                    only_selects.then_some(())?;
                    continue;
                }
                Op::Select | Op::Phi(_) => {
                    resets |=
                        count < value.operands.len() - usize::from(matches!(value.op, Op::Select));
                    continue;
                }
                Op::ZeroExtend { .. } | Op::SignExtend | Op::Truncate => {
                    // Partial results would be joined in more bits than the steps keep.
                    if let (Type::Integer(own), Type::Integer(seed)) =
                        (value.ty, values[seeds[0]].ty)
                    {
                        (own >= seed).then_some(())?;
                    }
                    converts = true;
                    continue;
                }
                Op::Shuffle => {
                    let last = value.operands.len() - 1;
                    let is_lane_number = values[value.operands[last]].ty != Type::Vector;
                    (!(is_lane_number && inside(last))).then_some(())?;
                    continue;
                }
                _ => return None,
            };
            if *chain.operation.get_or_insert(step) != step {
                return None;
            }
            chain.fold = Some(fold);
        }
        let survives_conversion = matches!(
            chain.fold,
            None | Some(Fold::Sum | Fold::Product | Fold::And | Fold::Or | Fold::Xor)
        );
        if (converts && !survives_conversion) || (resets && chain.fold.is_some()) {
            return None;
        }
        chain.fold = chain.fold.or(resets.then_some(Fold::Latest));
        Some(chain)
    }

    /// What an operation folds with, given which of its operands hold the accumulator.
    fn fold_of(
        &self,
        operator: Operator,
        count: usize,
        inside: &dyn Fn(usize) -> bool,
    ) -> Option<(Fold, Operator)> {
        use Operator::*;
        let fold = match operator {
            Sub if inside(0) => return self.fold_of(Add, count, inside),
            FloatSub if inside(0) => return self.fold_of(FloatAdd, count, inside),
            FloatMulAdd if inside(2) => return self.fold_of(FloatAdd, count, inside),
            Add | FloatAdd if count == 1 => Fold::Sum,
            Mul | FloatMul if count == 1 => Fold::Product,
            Xor if count == 1 => Fold::Xor,
            And => Fold::And,
            Or => Fold::Or,
            Min(_) | FloatMin => Fold::Minimum,
            Max(_) | FloatMax => Fold::Maximum,
            _ => return None,
        };
        Some((fold, operator))
    }

    /// Reads `a < b ? a : b` and its mirror image. On bits, `a ? true : b` is an "or".
    fn extremum(&self, select: ValueId) -> Option<(Fold, Step)> {
        let values = &self.function.values;
        let &[test, then, otherwise] = &values[select].operands[..] else { return None };
        if values[select].ty == Type::Integer(1) {
            return match (&values[then].op, &values[otherwise].op) {
                _ if matches!(values[test].op, Op::Compare(_)) => None,
                (Op::Constant(-1), _) => Some((Fold::Or, Step::Arithmetic(Operator::Or))),
                (_, Op::Constant(0)) => Some((Fold::And, Step::Arithmetic(Operator::And))),
                _ => None,
            };
        }
        let fold = match values[test].operands[..] {
            [small, large] if [small, large] == [then, otherwise] => Fold::Minimum,
            [small, large] if [large, small] == [then, otherwise] => Fold::Maximum,
            _ => return None,
        };
        match values[test].op {
            Op::Compare(Predicate::Less(order) | Predicate::AtMost(order)) => {
                let operator =
                    if fold == Fold::Minimum { Operator::Min(order) } else { Operator::Max(order) };
                Some((fold, Step::Arithmetic(operator)))
            }
            Op::Compare(predicate @ Predicate::FloatLess) => {
                Some((fold, Step::Comparison(predicate, fold)))
            }
            _ => None,
        }
    }
}
