//! What each operation does to one lane. A value is its bits, with zeros above them.

use super::Fault;
use crate::model::{Number, Operation, Order, Outcomes};
use crate::optimiser::kernel::Type;

fn width(ty: Type) -> u32 {
    if let Type::Number(Number::Integer(bits)) = ty { bits.into() } else { 8 * ty.bytes() }
}

pub fn truncated(bits: u64, ty: Type) -> u64 {
    bits & u64::MAX >> (64 - width(ty))
}

fn integer(bits: u64, ty: Type, order: Order) -> i128 {
    let spare = 64 - width(ty);
    if order == Order::Signed { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
}

fn float(bits: u64, ty: Type) -> f64 {
    if ty == Type::Number(Number::Float) {
        f32::from_bits(bits as u32).into()
    } else {
        f64::from_bits(bits)
    }
}

/// A `double` has enough bits for one operation on `float`s to round as it would there. All NaNs are one.
pub fn from_float(value: f64, ty: Type) -> u64 {
    let value = if value.is_nan() { f64::NAN } else { value };
    if ty == Type::Number(Number::Float) {
        (value as f32).to_bits().into()
    } else {
        value.to_bits()
    }
}

fn outcome(order: Option<std::cmp::Ordering>) -> Outcomes {
    order.map_or(Outcomes::UNORDERED, |own| {
        [Outcomes::LESS, Outcomes::EQUAL, Outcomes::GREATER][(own as i8 + 1) as usize]
    })
}

/// `from` is the type of the last operand.
pub fn apply(operation: Operation, from: Type, to: Type, operands: &[u64]) -> Result<u64, Fault> {
    use Operation::*;
    let (int, real) = (
        |at: usize, order| integer(operands[at], from, order),
        |at: usize| float(operands[at], from),
    );
    let (a, b) = (operands[0], operands.get(1).copied().unwrap_or(0));
    let bits = match operation {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div(order) => int(0, order).checked_div(int(1, order)).ok_or(Fault::DivisionByZero)? as u64,
        Rem(order) => int(0, order).checked_rem(int(1, order)).ok_or(Fault::DivisionByZero)? as u64,
        ShiftLeft => a << (b % 64),
        ShiftRight(order) => (int(0, order) >> (b % 64)) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Min(order) => int(0, order).min(int(1, order)) as u64,
        Max(order) => int(0, order).max(int(1, order)) as u64,
        Abs => int(0, Order::Signed).unsigned_abs() as u64,
        Compare(outcomes, order) => {
            outcomes.intersects(outcome(int(0, order).partial_cmp(&int(1, order)))).into()
        }
        FloatCompare(outcomes) => {
            outcomes.intersects(outcome(real(0).partial_cmp(&real(1)))).into()
        }
        Select => operands[if a == 0 { 2 } else { 1 }],
        Freeze | Reinterpret => a,
        Resize(order) => int(0, order) as u64,
        ToInteger(_) => real(0) as i128 as u64,
        ToFloat(order) => from_float(int(0, order) as f64, to),
        ResizeFloat => from_float(real(0), to),
        FloatAdd => from_float(real(0) + real(1), to),
        FloatSub => from_float(real(0) - real(1), to),
        FloatMul => from_float(real(0) * real(1), to),
        FloatDiv => from_float(real(0) / real(1), to),
        Negate => from_float(-real(0), to),
        Intrinsic("fmuladd" | "fma") => from_float(real(0).mul_add(real(1), real(2)), to),
        Intrinsic("sqrt") => from_float(real(0).sqrt(), to),
        Intrinsic("fabs") => from_float(real(0).abs(), to),
        Intrinsic(_) => return Err(Fault::Foreign),
    };
    Ok(truncated(bits, to))
}
