//! Mathematical integers: ranges, linear expressions and formulas over them.

mod formula;
mod interval;
mod linear;
pub mod projection;

pub use formula::Formula;
pub use interval::Interval;
pub use linear::{Linear, Term, Var};

/// `a * b`, with a short cut around the slow 128-bit overflow test.
pub fn product(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        (Ok(1), _) => Some(b),
        (_, Ok(1)) => Some(a),
        _ => a.checked_mul(b),
    }
}

/// `a / b` rounded down, for a positive `b`.
pub fn floor_div(a: i128, b: i128) -> i128 {
    if b.count_ones() == 1 { a >> b.trailing_zeros() } else { a.div_euclid(b) }
}

pub fn gcd(a: i128, b: i128) -> i128 {
    match (u64::try_from(a.unsigned_abs()), u64::try_from(b.unsigned_abs())) {
        (Ok(a), Ok(b)) => num_integer::gcd(a, b).into(),
        _ => num_integer::gcd(a, b),
    }
}
