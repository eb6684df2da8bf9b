use smallvec::SmallVec;

use super::{AccessId, BlockId, ValueId};

#[derive(Clone, Debug)]
pub struct Value {
    pub op: Op,
    pub ty: Type,
    /// Where an instruction stands. Constants and arguments stand nowhere.
    pub block: Option<BlockId>,
    pub operands: SmallVec<[ValueId; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Of this many bits, at most 64.
    Integer(u8),
    /// With offsets of this many bits.
    Pointer(u8),
    Vector,
    Other,
}

impl Type {
    /// The width of a type that we compute with.
    pub fn width(self) -> Option<u32> {
        match self {
            Self::Integer(width) | Self::Pointer(width) => Some(width.into()),
            Self::Vector | Self::Other => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    /// Sign-extended.
    Constant(i64),
    /// May be another value at each use.
    Undefined,
    /// Comes from outside our arithmetic.
    Input(Origin),
    Load(AccessId),
    /// Of the first operand.
    Store(AccessId),
    Arithmetic(Operator, Flags),
    /// Folds the lanes of a vector into one value.
    AcrossLanes(Operator, Flags),
    Compare(Predicate),
    ZeroExtend {
        non_negative: bool,
    },
    SignExtend,
    Truncate,
    /// The same bits under another type.
    Copy,
    Select,
    /// One operand for each of these blocks.
    Phi(SmallVec<[BlockId; 4]>),
    /// The first operand, plus the constant, plus each other operand times its scale.
    Offset {
        in_bounds: bool,
        constant: i64,
        scales: SmallVec<[i64; 2]>,
    },
    /// Rearranges the lanes of vectors.
    Shuffle,
    Other,
}

/// What is known of the memory behind an input that is a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A stack slot.
    Local,
    /// A global, a fresh allocation or a `restrict` argument.
    Object,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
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
    /// Unsigned subtraction that stops at zero.
    SubToZero,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatMulAdd,
    FloatDiv,
    FloatMin,
    FloatMax,
}

impl Operator {
    pub fn divides(self) -> bool {
        matches!(self, Self::Div(_) | Self::Rem(_))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 2;
        /// Floating-point operations may be regrouped.
        const REASSOCIATE = 4;
    }
}

/// The host swaps operands so that these are enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Equal,
    NotEqual,
    Less(Order),
    AtMost(Order),
    FloatLess,
}
