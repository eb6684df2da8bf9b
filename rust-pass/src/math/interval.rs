use std::ops::{Add, Mul};

use super::{floor_div, product};

/// The integers from `lo` to `hi`, both included. Arithmetic only ever widens the true range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub lo: i128,
    pub hi: i128,
}

const INFINITY: i128 = i128::MAX;

impl Interval {
    pub const ALL: Self = Self::new(-INFINITY, INFINITY);

    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub const fn at_least(lo: i128) -> Self {
        Self::new(lo, INFINITY)
    }

    pub const fn at_most(hi: i128) -> Self {
        Self::new(-INFINITY, hi)
    }

    pub fn lower(self) -> Option<i128> {
        (self.lo != -INFINITY).then_some(self.lo)
    }

    pub fn upper(self) -> Option<i128> {
        (self.hi != INFINITY).then_some(self.hi)
    }

    pub fn as_point(self) -> Option<i128> {
        (self.lo == self.hi && self.lo.abs() != INFINITY).then_some(self.lo)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn contains(self, value: i128) -> bool {
        self.lo <= value && value <= self.hi
    }

    pub fn covers(self, other: Self) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    pub fn magnitude(self) -> i128 {
        self.lo.abs().max(self.hi.abs())
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn scale(self, factor: i128) -> Self {
        match factor {
            1 => return self,
            -1 => return Self::new(-self.hi, -self.lo),
            _ => {}
        }
        let (a, b) = (saturating_product(self.lo, factor), saturating_product(self.hi, factor));
        if factor < 0 { Self::new(b, a) } else { Self::new(a, b) }
    }

    /// The integers whose multiples of a positive divisor are in the range.
    pub fn exact_quotients(self, divisor: i128) -> Self {
        Self::new(-self.scale(-1).floor_div(divisor).hi, self.floor_div(divisor).hi)
    }

    /// The quotients, rounded down, by a positive divisor.
    pub fn floor_div(self, divisor: i128) -> Self {
        Self::new(
            self.lower().map_or(-INFINITY, |lo| floor_div(lo, divisor)),
            self.upper().map_or(INFINITY, |hi| floor_div(hi, divisor)),
        )
    }
}

fn saturating_product(a: i128, b: i128) -> i128 {
    let saturated = if (a < 0) == (b < 0) { INFINITY } else { -INFINITY };
    product(a, b).unwrap_or(saturated).max(-INFINITY)
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: Option<i128>, b: Option<i128>| Some(a?.saturating_add(b?).max(-INFINITY));
        Self::new(
            sum(self.lower(), other.lower()).unwrap_or(-INFINITY),
            sum(self.upper(), other.upper()).unwrap_or(INFINITY),
        )
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.scale(other.lo).hull(self.scale(other.hi))
    }
}
