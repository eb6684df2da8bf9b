//! The right-hand sides, with each shape of multiply-add that a compiler may contract or fold.

use std::mem::take;

use super::{Generator, pick};
use crate::differential::kernel::{Parameter, Place, Style, Value, Variable};

impl Generator {
    pub(super) fn value(&mut self) -> Value {
        let style = self.kernel.style;
        let mut value = match style {
            // With no product, -O0 gives the same bits, and can show where plain clang is wrong.
            Style::Retyped if self.rng.bool() => self.read(1),
            Style::Retyped => self.read(1) + self.operand(),
            Style::Ring if self.stays_plain() => self.read(1),
            Style::Ring => self.read(1) + self.common_value(),
            Style::Algebra => self.products(),
            Style::Mixed if self.one_in(5) => self.products(),
            _ => self.common_value(),
        };
        for scalar in take(&mut self.unread).into_iter().map(Value::Read) {
            let is_scaled = self.kernel.retyping.is_none() && self.rng.bool();
            value = match self.rng.u8(..4) {
                0 if self.kernel.element.is_floating() => value / scalar,
                _ if is_scaled => scalar * self.literal() + value,
                _ => scalar + value,
            };
        }
        value
    }

    fn common_value(&mut self) -> Value {
        let value = match self.rng.u8(..8) {
            0 => self.literal(),
            1..5 => self.operand(),
            5 => self.operand() * self.operand() + self.literal(),
            _ => self.operand() * self.literal() + self.operand() * self.literal() + self.literal(),
        };
        // So that iterations differ.
        if self.rng.bool() { value + self.counter() } else { value }
    }

    fn products(&mut self) -> Value {
        let innermost = self.scope.len() - 1;
        let may_be_unrolled = self.scope[innermost].greatest().terms.is_empty();
        match self.rng.u8(..16) {
            _ if may_be_unrolled && self.rng.bool() => self.line(innermost) * self.read(1),
            0..4 => self.read(1) * self.read(2),
            4 | 5 => self.invariant_product(),
            6 => self.invariant_product() + self.read(1),
            7 => self.read(1) * self.read(2) + self.read(2) * self.factor(),
            8 => self.read(1) * self.factor() - self.invariant_product(),
            9 => self.read(1) * self.read(2) * self.factor(),
            10 => self.line(innermost) * self.read(1),
            11 | 12 => self.read(1),
            13 => {
                let level = self.rng.usize(..self.scope.len());
                self.read(1) + self.line(level)
            }
            14 => (self.factor() * self.factor() + self.literal()) * self.read(1),
            _ => self.read(1) * self.factor() + self.operand(),
        }
    }

    /// One that stays the same in some loop.
    fn invariant_product(&mut self) -> Value {
        let still = self.rng.usize(..self.scope.len());
        let [left, right] =
            [1, 2].map(|array| self.element_following(array, |level| level != still));
        Value::Read(left) * Value::Read(right)
    }

    /// A multiply-add on a counter, which unrolling makes one on constants.
    fn line(&mut self, level: usize) -> Value {
        let slope = self.factor() * Value::Converted(Variable::Counter(level));
        if self.rng.bool() { slope - self.literal() } else { slope + self.literal() }
    }

    fn factor(&mut self) -> Value {
        let weight = Value::Converted(Variable::Parameter(Parameter::Weight));
        if self.one_in(3) { weight * self.literal() } else { self.literal() }
    }

    /// Fractions keep floating values from overflowing, and none of these is exact in binary.
    pub(super) fn literal(&mut self) -> Value {
        let (integer, fraction) = pick(&mut self.rng, &[(3, 0.3), (7, 0.7), (5, 0.1), (9, 0.4)]);
        Value::Literal(integer, fraction)
    }

    pub(super) fn counter(&mut self) -> Value {
        Value::Converted(Variable::Counter(self.rng.usize(..self.scope.len())))
    }

    fn read(&mut self, array: usize) -> Value {
        Value::Read(self.element(array))
    }

    fn operand(&mut self) -> Value {
        if self.one_in(if self.kernel.style == Style::Regular { 12 } else { 50 }) {
            return Value::Read(self.returned());
        }
        let array = self.readable_array();
        self.read(array)
    }

    pub(super) fn readable_array(&mut self) -> usize {
        self.rng.usize(usize::from(self.kernel.retyping.is_some())..3)
    }

    pub(super) fn returned(&mut self) -> Place {
        Place::Returned(usize::from(self.one_in(3)))
    }
}
