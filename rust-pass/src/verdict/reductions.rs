//! Finds values that a loop only folds into, with one operation, and never looks at.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Inquiry, Judge};
use crate::model::{AccessId, Flags, LoopId, Op, Operator, Predicate, Size, Type, ValueId};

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

#[derive(Clone, Copy, Debug)]
pub enum Holder {
    Register(ValueId),
    Memory(AccessId),
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub holder: Holder,
    pub fold: Fold,
    /// Another order would round differently, and the IR does not allow that.
    pub is_ordered: bool,
}

/// All that a loop computes from an accumulator.
pub(super) struct Chain {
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

impl Judge<'_, '_> {
    /// Follows the uses of an accumulator. `None` if any of them does more than fold or move it.
    pub(super) fn chain(&self, seeds: &[ValueId], id: LoopId) -> Option<Chain> {
        let values = &self.analysis.function.values;
        let members = seeds.iter().copied().collect();
        let mut chain =
            Chain { members, stores: Vec::new(), fold: None, is_ordered: false, operation: None };
        let mut order = seeds.to_vec();
        let mut visited = 0;
        while let Some(&member) = order.get(visited) {
            visited += 1;
            for user in self.users_in(member, id) {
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
                    let only_selects = self.users_in(member, id).all(|user| {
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
                    converts = true;
                    continue;
                }
                Op::Shuffle => continue,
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
        let values = &self.analysis.function.values;
        let &[test, then, otherwise] = &values[select].operands[..] else { return None };
        if values[select].ty == Type::Integer(1) {
            return match (&values[then].op, &values[otherwise].op) {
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

    /// Finds cells at a fixed address that the loop only loads, folds into and stores back.
    pub(super) fn find_memory_reductions(&mut self, inquiry: &mut Inquiry) {
        let function = self.analysis.function;
        let mut cells: Vec<Vec<AccessId>> = Vec::new();
        let mut known = FxHashMap::default();
        for access in
            inquiry.touches.iter().filter(|touch| touch.lag == 0).map(|touch| touch.access)
        {
            if let Size::Bytes(size) = function.accesses[access].size
                && let Some(address) = self.analysis.address(access)
                && address.summary.depth <= inquiry.shared
            {
                let index = *known.entry((address.expression.clone(), size)).or_insert(cells.len());
                cells.resize_with(cells.len().max(index + 1), Vec::new);
                cells[index].push(access);
            }
        }
        for cell in cells {
            let (stores, loads): (Vec<AccessId>, Vec<_>) =
                cell.iter().partition(|&&access| function.accesses[access].writes);
            let seeds: Option<Vec<_>> =
                loads.iter().map(|&load| function.accesses[load].instruction).collect();
            let Some(seeds) = seeds.filter(|seeds| !seeds.is_empty() && !stores.is_empty()) else {
                continue;
            };
            let Some(mut chain) = self.chain(&seeds, inquiry.id) else { continue };
            chain.stores.sort();
            let stays_in_memory =
                self.phis[inquiry.id].iter().all(|phi| !chain.members.contains(phi));
            if let Some(fold) = chain.fold.filter(|_| {
                stays_in_memory && itertools::equal(&chain.stores, itertools::sorted(&stores))
            }) {
                inquiry.reducing.extend(cell.iter().map(|&access| (access, stores[0].index())));
                inquiry.reductions.push(Reduction {
                    holder: Holder::Memory(stores[0]),
                    fold,
                    is_ordered: chain.is_ordered,
                });
            }
        }
    }
}
