//! The integer types that the solver tries in turn: small ones are fast, large ones are right.

use std::ops::{Div, Rem};

use ethnum::I256;

use crate::budget::GaveUp;

pub trait Number: Copy + Ord + Div<Output = Self> + Rem<Output = Self> {
    const ZERO: Self;
    const ONE: Self;

    fn from_wide(value: i128) -> Result<Self, GaveUp>;
    fn to_wide(self) -> Result<i128, GaveUp>;
    fn low_bits(self) -> u64;
    fn plus(self, other: Self) -> Result<Self, GaveUp>;
    fn minus(self, other: Self) -> Result<Self, GaveUp>;
    fn times(self, other: Self) -> Result<Self, GaveUp>;
    /// The quotient, rounded down, by a positive divisor.
    fn floor_div(self, divisor: Self) -> Self;

    /// `self + a * b`. Most cells of a table are zero.
    fn plus_product(self, a: Self, b: Self) -> Result<Self, GaveUp> {
        if a == Self::ZERO { Ok(self) } else { self.plus(a.times(b)?) }
    }

    fn negated(self) -> Result<Self, GaveUp> {
        Self::ZERO.minus(self)
    }

    fn magnitude(self) -> Result<Self, GaveUp> {
        if self < Self::ZERO { self.negated() } else { Ok(self) }
    }

    /// Of two numbers that are not negative.
    fn gcd(mut self, mut other: Self) -> Self {
        while other != Self::ZERO {
            (self, other) = (other, self % other);
        }
        self
    }
}

macro_rules! number {
    ($type:ty, $zero:expr, $one:expr, $low_bits:expr, $times:expr) => {
        impl Number for $type {
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            fn from_wide(value: i128) -> Result<Self, GaveUp> {
                value.try_into().map_err(|_| GaveUp::Overflow)
            }
            fn to_wide(self) -> Result<i128, GaveUp> {
                self.try_into().map_err(|_| GaveUp::Overflow)
            }
            fn low_bits(self) -> u64 {
                $low_bits(self)
            }
            fn plus(self, other: Self) -> Result<Self, GaveUp> {
                self.checked_add(other).ok_or(GaveUp::Overflow)
            }
            fn minus(self, other: Self) -> Result<Self, GaveUp> {
                self.checked_sub(other).ok_or(GaveUp::Overflow)
            }
            fn times(self, other: Self) -> Result<Self, GaveUp> {
                $times(self, other).ok_or(GaveUp::Overflow)
            }
            fn floor_div(self, divisor: Self) -> Self {
                if divisor == $one { self } else { self.div_euclid(divisor) }
            }
        }
    };
}

number!(i64, 0, 1, |value| value as u64, i64::checked_mul);
number!(i128, 0, 1, |value| value as u64, crate::math::product);
number!(I256, I256::ZERO, I256::ONE, I256::as_u64, I256::checked_mul);
