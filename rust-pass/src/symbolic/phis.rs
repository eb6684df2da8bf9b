//! Values that depend on where control came from: recurrences of loops, and merges.

use itertools::Itertools;
use smallvec::SmallVec;

use super::atoms::{Kind, Summary, reduced};
use super::{Reading, Symbols, is_worth_keeping, other};
use crate::math::{Formula, Linear, Term, Var};
use crate::model::{BlockId, LoopId, Order, ValueId};

/// A merge of more values than this is not modelled.
const MOST_ARMS: usize = 4;
/// The test that picks an arm is worked out only if at most this many blocks lead to it.
const NEAR: usize = 3;

impl Symbols<'_> {
    pub(super) fn phi(&mut self, id: ValueId, reading: Reading) -> Option<Linear> {
        let block = self.place(id);
        let Some(owner) = self.function.headed_by(block) else {
            (!self.flow.tangled[block]).then_some(())?;
            let bypass = self.bypasses.get(&block).copied();
            return self.merge_edges(id, block, reading, |from| {
                bypass.is_none_or(|bypass| from == bypass)
            });
        };
        let Reading::Exact(order) = reading else {
            (!self.function.is_computed_from_data(id, owner)).then_some(())?;
            return self.recurrence(id, owner, reading, false);
        };
        let modular = self.number_at_definition(id, Reading::Modular);
        if self.atoms.summary(&modular).data_depth == self.own_depth(id) {
            return None;
        }
        let counter = self.counter(owner);
        let is_line = self.atoms.as_line(&modular, counter).is_some();
        if let Some(exact) = self.recurrence(id, owner, reading, is_line) {
            return Some(exact);
        }
        match self.recurrence(id, owner, Reading::Exact(other(order)), is_line) {
            Some(exact) => self.read_as(exact, id, other(order), reading),
            None => self.atoms.wrap(modular, self.width(id), order),
        }
    }

    /// The value of a phi on the edges that pass the test.
    fn merge_edges(
        &mut self,
        id: ValueId,
        block: BlockId,
        reading: Reading,
        on: impl Fn(BlockId) -> bool,
    ) -> Option<Linear> {
        let mut arms: SmallVec<[(BlockId, Linear); 2]> = SmallVec::new();
        for (from, value) in self.function.incoming(id).filter(|edge| on(edge.0)) {
            let number = self.number(value, reading, block)?;
            if arms.len() == MOST_ARMS && arms.iter().any(|arm| arm.1 != number) {
                return None;
            }
            if arms.len() < MOST_ARMS {
                arms.push((from, number));
            }
        }
        if arms.iter().map(|arm| &arm.1).all_equal() {
            return arms.pop().map(|arm| arm.1);
        }
        let is_backwards =
            self.function.headed_by(block).is_some_and(|id| self.function.contains(id, arms[0].0));
        // Arms that differ by more than arithmetic tell nothing that is worth the cost.
        let depth = self.function.block_depth(block).max(1);
        let unknown_parts = arms.iter().map(|(_, number)| {
            (
                self.atoms.pointer_part(number),
                number.only(|var, _| self.atoms[var].summary.data_depth >= depth),
            )
        });
        if is_backwards || !unknown_parts.into_iter().all_equal() {
            return None;
        }
        let is_regular =
            self.function.blocks[block].owner.is_none_or(|id| self.flow.loops[id].exits.len() == 1);
        let dominator = self.function.blocks[block].dominator?;
        let (_, mut merged) = arms.pop()?;
        for (from, number) in arms {
            let is_near = self.function.dominators(from).take(NEAR).contains(&dominator);
            let mut taken = (is_regular && is_near).then(|| self.path(from, block));
            let arms = self.atoms.summary(&number).join(self.atoms.summary(&merged));
            taken.take_if(|taken| {
                !is_worth_keeping(
                    Summary { weight: arms.weight + 1, ..arms }
                        .join(self.atoms.formula_summary(taken)),
                )
            });
            let taken = taken.unwrap_or_else(|| self.unknown_path(Some(from), block));
            merged = self.atoms.choice(taken, &number, &merged)?;
        }
        Some(merged)
    }

    /// Evaluates the next iteration's value in terms of a placeholder for this one's.
    fn recurrence(
        &mut self,
        id: ValueId,
        owner: LoopId,
        reading: Reading,
        only_lines: bool,
    ) -> Option<Linear> {
        let (function, header) = (self.function, self.place(id));
        let order = if let Reading::Exact(order) = reading { order } else { self.likely_order(id) };
        let depth = function.loops[owner].depth;
        let current = self.value_atom(id, order, depth, self.own_traits(id));

        let mark = self.provisional.len();
        self.pending.push((id, order));
        let next = self.merge_edges(id, header, reading, |from| function.contains(owner, from));
        self.pending.pop();
        self.forget(mark, self.atoms[current].summary.mask);

        let shortest = |number| {
            if reading == Reading::Modular { reduced(number, self.width(id)) } else { number }
        };
        let next = shortest(next?);
        let step = shortest(&next - &current.into());
        let is_induction = self.atoms.summary(&step).depth < depth;
        let lags = self.atoms.summary(&next).data_depth < depth;
        let feeds_itself = || next.factor(current) != 0;
        if !is_induction && (only_lines || !(lags || feeds_itself())) {
            return None;
        }
        let start =
            self.merge_edges(id, header, reading, |from| !function.contains(owner, from))?;
        let counter = self.counter(owner);
        if is_induction {
            return Some(&start + &self.atoms.multiply(&step, &counter.into())?);
        }
        let later = match self.ring(&next, current) {
            _ if lags => self.atoms.substitute(&next, counter, &(Linear::from(counter) - 1))?,
            // Only the low bits of the start matter, so any reading of it will do.
            Some((step, size)) => {
                self.atoms.remainder(&(&start + &Linear::term(counter, step)), size)?
            }
            None => return self.toggle(&next, current, start, counter),
        };
        if self.atoms.substitute(&later, counter, &0.into()).as_ref() == Some(&start) {
            return Some(later);
        }
        if self.atoms.pointer_part(&start) != self.atoms.pointer_part(&later) {
            return None;
        }
        self.atoms.choice(Formula::zero(counter.into()), &start, &later)
    }

    /// A value that is back where it started after every second iteration, as with `t = 1 - t`.
    fn toggle(
        &mut self,
        next: &Linear,
        current: Var,
        start: Linear,
        counter: Var,
    ) -> Option<Linear> {
        let Kind::Value { id, signed, .. } = self.atoms[current].kind else { return None };
        let (width, order) = (self.width(id), if signed { Order::Signed } else { Order::Unsigned });
        let first = self.atoms.wrap(start, width, order)?;
        let second = self.atoms.substitute(next, current, &first)?;
        let second = self.atoms.wrap(second, width, order)?;
        let third = self.atoms.substitute(next, current, &second)?;
        // Any other value of this loop would make the steps differ.
        let is_alone = self.atoms.summary(&second).join(self.atoms.summary(&third)).depth
            < self.atoms[current].summary.depth;
        (is_alone && reduced(&third - &first, width).is_zero()).then_some(())?;
        let is_odd = Formula::positive(self.atoms.remainder(&counter.into(), 2)?);
        self.atoms.choice(is_odd, &second, &first)
    }

    /// The step and size of a counter that goes round a ring: `next = (current + step) & mask`.
    fn ring(&mut self, next: &Linear, current: Var) -> Option<(i128, i128)> {
        let &[Term(_, 1), Term(_, size)] = next.terms() else { return None };
        let size = -size;
        let is_mask = size > 1 && size.count_ones() == 1;
        let step = next.constant;
        let advanced = Linear::from(current) + step;
        let masked =
            is_mask.then(|| self.atoms.wrap(advanced, size.trailing_zeros(), Order::Unsigned));
        (masked.flatten().as_ref() == Some(next)).then_some((step, size))
    }
}
