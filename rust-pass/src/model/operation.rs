//! The arithmetic that new code can do on scalars and on vectors alike.

use super::Order;

/// A type that a lane of a vector can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// Of this many bits, at most 64.
    Integer(u8),
    Float,
    Double,
}

/// Each means what LLVM's instruction of that name does. A conversion gives the type of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div(Order),
    Rem(Order),
    ShiftLeft,
    ShiftRight(Order),
    And,
    Or,
    Xor,
    Min(Order),
    Max(Order),
    Abs,
    Compare(Outcomes, Order),
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    Negate,
    FloatCompare(Outcomes),
    Select,
    Freeze,
    /// Extends or truncates an integer.
    Resize(Order),
    ToFloat(Order),
    ToInteger(Order),
    ResizeFloat,
    /// The same bits under another type.
    Reinterpret,
    /// One of [`INTRINSICS`].
    Intrinsic(&'static str),
}

/// The intrinsics that work lane by lane, on operands of the result's type, with one right result.
pub const INTRINSICS: [&str; 25] = [
    "fmuladd",
    "fma",
    "sqrt",
    "fabs",
    "copysign",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "nearbyint",
    "round",
    "roundeven",
    "minnum",
    "maxnum",
    "minimum",
    "maximum",
    "sadd.sat",
    "uadd.sat",
    "ssub.sat",
    "usub.sat",
    "ctpop",
    "bswap",
    "bitreverse",
    "fshl",
    "fshr",
];

bitflags::bitflags! {
    /// The orders of two operands for which a comparison is true. The bits are those of LLVM's `fcmp`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Outcomes: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }
}

impl Operation {
    pub const EQUAL: Self = Self::Compare(Outcomes::EQUAL, Order::Signed);
    pub const LESS: Self = Self::Compare(Outcomes::LESS, Order::Signed);
    pub const AT_MOST: Self = Self::Compare(Outcomes::LESS.union(Outcomes::EQUAL), Order::Signed);

    /// Whether some operands make it undefined behaviour.
    pub fn may_trap(self) -> bool {
        matches!(self, Self::Div(_) | Self::Rem(_))
    }
}
