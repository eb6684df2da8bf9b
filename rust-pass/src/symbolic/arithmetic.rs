//! The meaning of each instruction that computes an integer or an address.

use super::atoms::{reduced, type_range};
use super::{Reading, SIGNED, Symbols, UNSIGNED, other};
use crate::math::{Formula, Linear};
use crate::model::{BlockId, Flags, Op, Operator, Order, Type, ValueId};

/// A mask with more runs of ones than this is not modelled.
const MOST_RUNS: u32 = 3;

impl Symbols<'_> {
    pub(super) fn compute(&mut self, id: ValueId, reading: Reading) -> Option<Linear> {
        let value = &self.function.values[id];
        let user = self.place(id);
        let operands = &value.operands;
        match value.op {
            Op::Copy => self.number(operands[0], reading, user),
            Op::SignExtend | Op::ZeroExtend { non_negative: true } => {
                let number = self.number(operands[0], SIGNED, user)?;
                let reading = if matches!(value.op, Op::SignExtend) { reading } else { SIGNED };
                self.read_as(number, id, Order::Signed, reading)
            }
            Op::ZeroExtend { .. } => self.number(operands[0], UNSIGNED, user),
            Op::Truncate => self.with_flags(id, Flags::empty(), reading, |symbols, reading| {
                symbols.number(operands[0], reading, user)
            }),
            Op::Phi(_) => self.phi(id, reading),
            Op::Offset { in_bounds, constant, ref scales } => {
                let flags = if in_bounds { Flags::NO_UNSIGNED_WRAP } else { Flags::empty() };
                self.with_flags(id, flags, reading, |symbols, reading| {
                    let mut address =
                        symbols.number(operands[0], reading, user)? + i128::from(constant);
                    for (&index, &scale) in operands[1..].iter().zip(scales) {
                        let width = symbols.function.values[index].ty.width()?;
                        let extends = reading != Reading::Modular || width < symbols.width(id);
                        let mut index =
                            symbols.number(index, if extends { SIGNED } else { reading }, user)?;
                        if extends && width > symbols.width(id) {
                            index = symbols.atoms.wrap(index, symbols.width(id), Order::Signed)?;
                        }
                        address.add_scaled(&index, scale.into())?;
                    }
                    Some(address)
                })
            }
            Op::Compare(_)
            | Op::Select
            | Op::Arithmetic(Operator::And | Operator::Or | Operator::Xor, _)
                if value.ty == Type::Integer(1) && !self.is_inversion(id) =>
            {
                let truth = self.logic(id)?;
                self.atoms.choice(truth, &if reading == SIGNED { -1 } else { 1 }.into(), &0.into())
            }
            Op::Select => {
                let then = self.number(operands[1], reading, user)?;
                let otherwise = self.number(operands[2], reading, user)?;
                if self.atoms.pointer_part(&then) != self.atoms.pointer_part(&otherwise) {
                    return None;
                }
                let when = self.truth(operands[0], user)?;
                self.atoms.choice(when, &then, &otherwise)
            }
            Op::Arithmetic(operator, flags) => self.arithmetic(id, operator, flags, reading),
            _ => None,
        }
    }

    fn is_inversion(&self, id: ValueId) -> bool {
        let values = &self.function.values;
        matches!(values[id].op, Op::Arithmetic(Operator::Xor, _))
            && matches!(values[values[id].operands[1]].op, Op::Constant(-1))
    }

    /// The block in which a value's operands are used. Constants use theirs at the entry.
    pub(super) fn place(&self, id: ValueId) -> BlockId {
        self.function.values[id].block.unwrap_or(BlockId::new(0))
    }

    /// Reads the result of an operation that is exact in the orders that `flags` promise.
    fn with_flags(
        &mut self,
        id: ValueId,
        flags: Flags,
        reading: Reading,
        operation: impl FnOnce(&mut Self, Reading) -> Option<Linear>,
    ) -> Option<Linear> {
        let Reading::Exact(order) = reading else {
            return Some(reduced(operation(self, reading)?, self.width(id)));
        };
        let promised = |order| match order {
            Order::Signed => flags.contains(Flags::NO_SIGNED_WRAP),
            Order::Unsigned => flags.contains(Flags::NO_UNSIGNED_WRAP),
        };
        let exact = if promised(order) {
            operation(self, reading).filter(Linear::is_modest)
        } else if promised(other(order)) {
            let number = self.number_at_definition(id, Reading::Exact(other(order)));
            self.read_as(number, id, other(order), reading)
        } else {
            None
        };
        exact.or_else(|| {
            let number = self.number_at_definition(id, Reading::Modular);
            self.atoms.wrap(number, self.width(id), order)
        })
    }

    fn operands(&mut self, id: ValueId, reading: Reading) -> Option<(Linear, Linear)> {
        let (operands, user) = (&self.function.values[id].operands, self.place(id));
        Some((self.number(operands[0], reading, user)?, self.number(operands[1], reading, user)?))
    }

    /// `2^amount` for a shift by a constant amount that is in range.
    fn shift_factor(&mut self, id: ValueId) -> Option<i128> {
        let amount = self.number(self.function.values[id].operands[1], UNSIGNED, self.place(id))?;
        amount
            .as_constant()
            .filter(|&amount| amount < i128::from(self.width(id)))
            .map(|amount| 1 << amount)
    }

    fn arithmetic(
        &mut self,
        id: ValueId,
        operator: Operator,
        flags: Flags,
        reading: Reading,
    ) -> Option<Linear> {
        let (first, user) = (self.function.values[id].operands[0], self.place(id));
        let (number, order) = match operator {
            Operator::Add | Operator::Sub | Operator::Mul | Operator::ShiftLeft => {
                return self.with_flags(id, flags, reading, |symbols, reading| {
                    if operator == Operator::ShiftLeft {
                        let factor = symbols.shift_factor(id)?;
                        return symbols.number(first, reading, user)?.scaled(factor);
                    }
                    let (left, right) = symbols.operands(id, reading)?;
                    match operator {
                        Operator::Add => Some(&left + &right),
                        Operator::Sub => Some(&left - &right),
                        _ => symbols.atoms.multiply(&left, &right),
                    }
                });
            }
            Operator::And | Operator::Or | Operator::Xor => {
                return self.bitwise(id, operator, reading);
            }
            Operator::ShiftRight(order) => {
                let factor = self.shift_factor(id)?;
                let shifted = self.number(first, Reading::Exact(order), user)?;
                let quotient = self.atoms.floor(&shifted, factor)?;
                if order == Order::Unsigned && factor > 1 {
                    return Some(quotient);
                }
                (quotient, order)
            }
            Operator::Div(order) | Operator::Rem(order) => {
                let (dividend, divisor) = self.operands(id, Reading::Exact(order))?;
                let divisor = divisor.as_constant().filter(|&divisor| divisor != 0)?;
                let size = divisor.abs();
                // Signed division rounds towards zero, so a negative dividend is raised first.
                let negative = if order == Order::Signed {
                    Formula::negative(dividend.clone())
                } else {
                    Formula::FALSE
                };
                let bias = self.atoms.choice(negative, &(size - 1).into(), &0.into())?;
                let quotient = self.atoms.floor(&(&dividend + &bias), size)?;
                let result = match operator {
                    Operator::Div(_) => quotient.scaled(divisor.signum())?,
                    _ => &dividend - &quotient.scaled(size)?,
                };
                if order == Order::Unsigned
                    && (2..=type_range(self.width(id), Order::Signed).hi).contains(&size)
                {
                    return Some(result);
                }
                (result, order)
            }
            Operator::Min(order) | Operator::Max(order) => {
                let (a, b) = self.operands(id, Reading::Exact(order))?;
                let least = matches!(operator, Operator::Min(_));
                (
                    if least { self.atoms.minimum(&a, &b) } else { self.atoms.maximum(&a, &b) }?,
                    order,
                )
            }
            Operator::Abs => {
                let number = self.number(first, SIGNED, user)?;
                (self.atoms.maximum(&number, &-number.clone())?, Order::Unsigned)
            }
            Operator::SubToZero => {
                let (a, b) = self.operands(id, UNSIGNED)?;
                (self.atoms.maximum(&(&a - &b), &0.into())?, Order::Unsigned)
            }
            _ => return None,
        };
        self.read_as(number, id, order, reading)
    }

    /// `a | b` is `a + b - (a & b)` and `a ^ b` is `a + b - 2(a & b)`, in every reading.
    fn bitwise(&mut self, id: ValueId, operator: Operator, reading: Reading) -> Option<Linear> {
        let both = self.common_bits(id, reading)?;
        if operator == Operator::And {
            return Some(both);
        }
        let (left, right) = self.operands(id, reading)?;
        Some(&(&left + &right) - &both.scaled(if operator == Operator::Or { 1 } else { 2 })?)
    }

    /// The "and" of a value's operands, if one is a constant or their bits cannot meet.
    fn common_bits(&mut self, id: ValueId, reading: Reading) -> Option<Linear> {
        let width = self.width(id);
        let (left, right) = self.operands(id, Reading::Modular)?;
        for (index, number, mask) in [(0, &left, &right), (1, &right, &left)] {
            if let Some(mask) = reduced(mask.clone(), width).as_constant() {
                if mask >= 0 {
                    return self.masked(number, mask);
                }
                let operand = self.function.values[id].operands[index];
                let whole = self.number(operand, reading, self.place(id))?;
                return Some(&whole - &self.masked(number, !mask)?);
            }
        }
        let below = |high: &Linear, low: &Linear| {
            let zeros = (high.content() | high.constant).trailing_zeros().min(width);
            zeros > 0 && type_range(zeros, Order::Unsigned).covers(self.atoms.range(low))
        };
        (below(&left, &right) || below(&right, &left)).then(Linear::default)
    }

    /// Each run of ones from bit `lo` up to bit `hi` keeps `x mod 2^hi - x mod 2^lo`.
    fn masked(&mut self, number: &Linear, mut mask: i128) -> Option<Linear> {
        if (mask & !(mask << 1)).count_ones() > MOST_RUNS {
            return None;
        }
        let mut kept = Linear::default();
        while mask != 0 {
            let lo = mask.trailing_zeros();
            let hi = lo + (mask >> lo).trailing_ones();
            kept = &kept + &self.atoms.wrap(number.clone(), hi, Order::Unsigned)?;
            kept = &kept - &self.atoms.remainder(number, 1 << lo)?;
            mask &= -1 << hi;
        }
        Some(kept)
    }
}
