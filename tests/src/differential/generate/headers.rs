//! Loop headers. No counter wraps or is negative in a body, whatever the sizes.

use super::{Generator, pick};
use crate::differential::kernel::{Affine, Header, Integer, Parameter, Style, Test, Variable};

impl Generator {
    pub(super) fn header(&mut self) -> Header {
        if self.stays_plain() {
            let (start, limit) = (Affine::constant(0), self.upper_bound());
            let counter_type = self.kernel.size_type;
            return Header {
                counter_type,
                start,
                limit,
                step: 1,
                test: Test::Strict,
                is_while: false,
            };
        }
        let (low, high) = self.range();
        let is_signed = self.kernel.size_type.is_signed();
        let step = pick(&mut self.rng, &[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3]);
        let is_from_zero = low.terms.is_empty() && low.constant == 0;
        let always_meets = is_from_zero && high.constant >= 0 && step == 1;
        let (start, limit, step, test) = match self.rng.u8(..16) {
            0 | 1 if is_signed => (high.plus(-1), low, -step, Test::Inclusive),
            0 | 1 => (high, low, -1, Test::PostDecrement),
            2 => (high, low.plus(step - 1), -step, Test::Strict),
            3 if always_meets => (high, low, -1, Test::NotEqual),
            4 | 5 if always_meets => (low, high, 1, Test::NotEqual),
            6 | 7 => (low, high, step, Test::Inclusive),
            _ => (low, high, step, Test::Strict),
        };
        self.kernel.takes_negative_sizes &= test != Test::NotEqual;
        let is_while = self.one_in(12);
        Header { counter_type: self.counter_type(), start, limit, step, test, is_while }
    }

    fn range(&mut self) -> (Affine, Affine) {
        let low = Affine::constant(pick(&mut self.rng, &[0, 0, 0, 1, 1, 2]));
        let high = self.upper_bound();
        let is_shorter = self.kernel.size_type.is_signed() && self.one_in(8);
        let high = high.plus(-i64::from(is_shorter));
        let level = self.scope.len();
        if level == 0 || !self.one_in(5) {
            return (low, high);
        }
        let outer = Affine::of(Variable::Counter(self.rng.usize(..level)));
        match self.rng.u8(..7) {
            0 if level == 1 => (outer.clone(), outer.plus(4)),
            0..4 => (outer.plus(self.rng.i64(0..=1)), high),
            _ => (low, outer.plus(self.rng.i64(0..=1))),
        }
    }

    /// LLVM unrolls a short constant loop whole, and then folds what depends on its counter.
    fn upper_bound(&mut self) -> Affine {
        let level = self.scope.len();
        if self.kernel.has_fixed_sizes {
            let sizes = if self.kernel.depth < 3 { 64..=72 } else { 32..=40 };
            return Affine::constant(self.rng.i64(sizes));
        }
        let constant_one_in = match self.kernel.style {
            Style::Regular => 2,
            Style::Algebra if level + 1 == self.kernel.depth => 4,
            _ => 10,
        };
        if self.one_in(constant_one_in) {
            return Affine::constant(pick(&mut self.rng, &[7, 9, 12, 16, 17, 20, 20]));
        }
        let is_usual = self.stays_plain() || !self.one_in(5);
        let other = Parameter::Size(self.rng.usize(..3));
        Affine::parameter(if is_usual { self.usual_sizes[level] } else { other })
    }

    /// Mostly that of the sizes, and always of the same signedness.
    fn counter_type(&mut self) -> Integer {
        if !self.one_in(12) {
            return self.kernel.size_type;
        }
        match self.kernel.size_type {
            Integer::Int => Integer::Long,
            Integer::Long => Integer::Int,
            Integer::Unsigned => Integer::Size,
            Integer::Size => Integer::Unsigned,
        }
    }
}

impl Header {
    /// No value of the counter in the body is less.
    pub(super) fn least(&self) -> i64 {
        if self.step > 0 { self.start.constant } else { self.limit.constant }
    }

    /// No value of the counter in the body is greater.
    pub(super) fn greatest(&self) -> Affine {
        if self.step > 0 { self.last() } else { self.first() }
    }
}
