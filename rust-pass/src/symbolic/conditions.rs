//! When a condition is true, and when control gets from one block to another.

use super::atoms::{Kind, Traits};
use super::{Provisional, Reading, SIGNED, Symbols, UNSIGNED, is_worth_keeping};
use crate::math::{Formula, Interval, Linear, Term};
use crate::model::{BlockId, Exit, Op, Operator, Order, Predicate, Type, ValueId};

/// A larger condition is left as an unknown bit.
const MOST_COMPARISONS: usize = 24;
const MOST_EDGES: usize = 8;

impl Symbols<'_> {
    /// When a one-bit value is true, as `user` sees it.
    pub fn truth(&mut self, id: ValueId, user: BlockId) -> Option<Formula> {
        let value = &self.function.values[id];
        let is_local = value.block.is_none_or(|block| {
            self.function.blocks[block]
                .owner
                .is_none_or(|owner| self.function.contains(owner, user))
        });
        if value.ty != Type::Integer(1) {
            return None;
        }
        if is_local && let Some(truth) = self.logic(id) {
            return Some(truth);
        }
        let bit = self.number(id, UNSIGNED, user)?;
        Some(match bit.terms() {
            &[Term(var, 1)] if bit.constant == 0 => match &self.atoms[var].kind {
                Kind::Choice { when, then, otherwise, .. }
                    if *then == 1.into() && otherwise.is_zero() =>
                {
                    when.clone()
                }
                _ => Formula::positive(bit),
            },
            _ => self.atoms.simplify(Formula::positive(bit)),
        })
    }

    /// The meaning of a comparison or of a combination of bits.
    pub(super) fn logic(&mut self, id: ValueId) -> Option<Formula> {
        if let Some(known) = self.truths.get(&id) {
            return Some(known.clone());
        }
        let truth = self.nested(|symbols| symbols.compute_logic(id))?;
        let truth = Some(self.atoms.simplify(truth)).filter(|t| {
            t.comparisons() <= MOST_COMPARISONS && is_worth_keeping(self.atoms.formula_summary(t))
        })?;
        self.truths.insert(id, truth.clone());
        self.remember(Provisional::Truth(id));
        Some(truth)
    }

    fn compute_logic(&mut self, id: ValueId) -> Option<Formula> {
        let (value, user) = (&self.function.values[id], self.place(id));
        let operands = &value.operands;
        let mut operand = |index: usize| self.truth(operands[index], user);
        let either = |when: Formula, then: Formula, otherwise: Formula| match (&then, &otherwise) {
            (Formula::Constant(true), _) => Formula::any([when, otherwise]),
            (_, Formula::Constant(true)) => Formula::any([when.negated(), then]),
            _ => Formula::select(when, then, otherwise),
        };
        Some(match value.op {
            Op::Copy => operand(0)?,
            Op::Arithmetic(Operator::And, _) => Formula::all([operand(0)?, operand(1)?]),
            Op::Arithmetic(Operator::Or, _) => Formula::any([operand(0)?, operand(1)?]),
            Op::Arithmetic(Operator::Xor, _) => {
                let left = operand(0)?;
                either(operand(1)?, left.negated(), left)
            }
            Op::Select => either(operand(0)?, operand(1)?, operand(2)?),
            Op::Compare(predicate)
                if let Some(truth) = self.test_of_union(predicate, operands, user) =>
            {
                truth
            }
            Op::Compare(Predicate::Equal) => {
                Formula::zero(self.difference(operands[0], operands[1], user)?)
            }
            Op::Compare(Predicate::NotEqual) => {
                Formula::zero(self.difference(operands[0], operands[1], user)?).negated()
            }
            Op::Compare(predicate @ (Predicate::Less(order) | Predicate::AtMost(order))) => {
                let small = self.number(operands[0], Reading::Exact(order), user)?;
                let large = self.number(operands[1], Reading::Exact(order), user)?;
                Formula::non_negative(
                    &large - &small - i128::from(predicate == Predicate::Less(order)),
                )
            }
            _ => return None,
        })
    }

    /// The optimiser writes `a == 0 && b == 0` as `(a | b) == 0`, and `a < 0 || b < 0` as `(a | b) < 0`.
    fn test_of_union(
        &mut self,
        predicate: Predicate,
        operands: &[ValueId],
        user: BlockId,
    ) -> Option<Formula> {
        let values = &self.function.values;
        let (union, is_negated) =
            match (predicate, &values[operands[0]].op, &values[operands[1]].op) {
                (Predicate::Equal, _, Op::Constant(0))
                | (Predicate::Less(Order::Signed), Op::Constant(-1), _) => {
                    (operands[usize::from(predicate != Predicate::Equal)], false)
                }
                (Predicate::NotEqual | Predicate::Less(Order::Signed), _, Op::Constant(0)) => {
                    (operands[0], true)
                }
                _ => return None,
            };
        matches!(values[union].op, Op::Arithmetic(Operator::Or, _)).then_some(())?;
        let (mut parts, mut work) = (Vec::new(), vec![union]);
        while let Some(part) = work.pop() {
            match values[part].op {
                Op::Arithmetic(Operator::Or, _) if parts.len() + work.len() < MOST_EDGES => {
                    work.extend(&values[part].operands)
                }
                _ if matches!(predicate, Predicate::Less(_)) => {
                    parts.push(Formula::non_negative(self.number(part, SIGNED, user)?))
                }
                _ => parts.push(Formula::zero(self.number(part, SIGNED, user)?)),
            }
        }
        let all = Formula::all(parts);
        Some(if is_negated { all.negated() } else { all })
    }

    /// An expression that is zero just when two values are equal, in the simpler reading.
    pub(super) fn difference(&mut self, a: ValueId, b: ValueId, user: BlockId) -> Option<Linear> {
        let mut best: Option<((u32, usize), Linear)> = None;
        let is_pointer = matches!(self.function.values[a].ty, Type::Pointer(_));
        for reading in if is_pointer { [UNSIGNED, SIGNED] } else { [SIGNED, UNSIGNED] } {
            let difference = &self.number(a, reading, user)? - &self.number(b, reading, user)?;
            let pieces = difference.only(|var, _| self.atoms[var].summary.has(Traits::PIECEWISE));
            if pieces.is_zero() {
                return Some(difference);
            }
            let cost = (self.atoms.summary(&pieces).depth, pieces.terms().len());
            if best.as_ref().is_none_or(|best| cost < best.0) {
                best = Some((cost, difference));
            }
        }
        best.map(|best| best.1)
    }

    /// When a block goes on to one of the successors that pass the test.
    pub(super) fn goes_to(
        &mut self,
        from: BlockId,
        is_target: impl Fn(BlockId) -> bool,
    ) -> Option<Formula> {
        let block = &self.function.blocks[from];
        if block.successors.iter().all(|&next| is_target(next)) {
            return Some(Formula::TRUE);
        }
        let first = is_target(block.successors[0]);
        match &block.exit {
            Exit::Branch(condition) => {
                let truth = self.truth(*condition, from)?;
                Some(if first { truth } else { truth.negated() })
            }
            Exit::Switch(value, cases) => {
                let differing = cases
                    .iter()
                    .zip(&block.successors[1..])
                    .filter(|case| is_target(*case.1) != first);
                if differing.clone().count() > MOST_EDGES {
                    return None;
                }
                let order = self.likely_order(*value);
                let number = self.number(*value, Reading::Exact(order), from)?;
                let width = self.width(*value);
                let matches: Option<Vec<_>> = differing
                    .map(|(&case, _)| {
                        Some(Formula::zero(
                            &number - &self.atoms.wrap(i128::from(case).into(), width, order)?,
                        ))
                    })
                    .collect();
                let matches = matches?.into_iter();
                Some(if first {
                    Formula::all(matches.map(|m| m.negated()))
                } else {
                    Formula::any(matches)
                })
            }
            Exit::Other => None,
        }
    }

    /// A bit that says whether control gets to a block through one edge, or else through any.
    pub(super) fn unknown_path(&mut self, edge: Option<BlockId>, to: BlockId) -> Formula {
        let from = edge.or(self.function.blocks[to].dominator).unwrap_or(to);
        let entered = self.function.headed_by(to).is_some();
        let depth = self
            .function
            .common_depth(from, to)
            .min(self.function.block_depth(to) - u32::from(entered));
        let bit = self.atoms.simple(Kind::Path(edge, to), Interval::new(0, 1), depth, Traits::PATH);
        Formula::positive(bit.into())
    }

    /// When control gets from a block's immediate dominator to the block.
    pub fn guard(&mut self, block: BlockId) -> Formula {
        let Some(dominator) = self.function.blocks[block].dominator else { return Formula::TRUE };
        if self.function.blocks[dominator].successors[..] == [block]
            || self.bypasses.contains_key(&block)
        {
            return Formula::TRUE;
        }
        if let Some(known) = self.guards.get(&block) {
            return known.clone();
        }
        let guard = self.nested(|symbols| {
            let predecessors = symbols.flow.predecessors[block].clone();
            if predecessors.len() > 1 && symbols.flow.always_reaches(dominator, block) {
                return Some(Formula::TRUE);
            }
            let is_tangled = predecessors.len() > 1
                && predecessors.iter().any(|&from| symbols.flow.tangled[from]);
            (predecessors.len() <= MOST_EDGES && !is_tangled)
                .then(|| Formula::any(predecessors.iter().map(|&from| symbols.path(from, block))))
        });
        let guard = guard.filter(|guard| guard.comparisons() <= MOST_COMPARISONS);
        let guard = guard.unwrap_or_else(|| self.unknown_path(None, block));
        self.guards.insert(block, guard.clone());
        self.remember(Provisional::Guard(block));
        guard
    }

    /// When control gets from the immediate dominator of `to` through the edge from `from`.
    pub(super) fn path(&mut self, from: BlockId, to: BlockId) -> Formula {
        self.known_path(from, to).unwrap_or_else(|| self.unknown_path(Some(from), to))
    }

    fn known_path(&mut self, from: BlockId, to: BlockId) -> Option<Formula> {
        let function = self.function;
        let dominator = function.blocks[to].dominator?;
        // The outermost loop around a block that has ended by the time we get to `to`.
        let ended = |block: BlockId| {
            function
                .outwards(function.blocks[block].owner)
                .take_while(|&id| !function.contains(id, to))
                .last()
        };
        let mut path = match ended(from) {
            None => self.goes_to(from, |next| next == to)?,
            Some(id) if self.flow.loops[id].exits.len() == 1 => Formula::TRUE,
            Some(_) => return None,
        };
        let mut block = from;
        for _ in 0..MOST_COMPARISONS {
            if self.flow.tangled[block] && block != dominator {
                return None;
            }
            if let Some(id) = ended(block) {
                block = if function.contains(id, dominator) {
                    dominator
                } else {
                    function.loops[id].header
                };
            }
            if block == dominator {
                return Some(path).filter(|path| path.comparisons() <= MOST_COMPARISONS);
            }
            path = Formula::all([self.guard(block), path]);
            block = function.blocks[block].dominator?;
        }
        None
    }
}
