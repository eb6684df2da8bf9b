//! The loop IR: new code as structured steps over typed registers. The host translates it and
//! decides nothing.
//!
//! A register is defined once, and is visible in the rest of its list of steps. A value that a loop
//! carries, or that leaves an `if`, goes through a variable.

mod builder;
mod frame;
mod text;

use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

pub use self::builder::{Builder, ScopeId};
pub use super::kernel::{Flags, Origin, Probe, Type};
use crate::model::{LoopId, Operation, Order, ValueId};

define_index_type! { pub struct Reg = u32; }
define_index_type! { pub struct Variable = u32; }
define_index_type! { pub struct BufferId = u32; }

/// The sizes of a slot of scratch memory. There is a pool of slots for each.
pub const SLOT_BYTES: [u32; 2] = [32 << 10, 1 << 20];
/// A slot starts on a line of the cache, and so does each buffer in it.
pub const LINE_BYTES: u32 = 64;

pub struct Program {
    /// It runs in the user's function, and refuses inputs that are too small for a call to pay.
    pub size_tests: Code,
    /// A function of its own. It refuses at its end.
    pub nest: Code,
    /// Each of the deepest statements has straight code for whole blocks, and is not left to the edges.
    pub has_cores: bool,
    /// The function is for AVX2, and the size tests ask whether the processor has that.
    pub uses_avx2: bool,
}

#[derive(Default)]
pub struct Code {
    pub steps: Vec<Step>,
    pub instructions: IndexVec<Reg, Instruction>,
    pub variables: IndexVec<Variable, Shape>,
    pub buffers: IndexVec<BufferId, Buffer>,
}

/// A scalar has one lane. A vector may be wider than the machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub ty: Type,
    pub lanes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    pub shape: Shape,
    pub operands: SmallVec<[Reg; 3]>,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every lane. It needs no step, and nor do the next two.
    Constant(u64),
    /// 0, 1, 2 and so on.
    LaneNumbers,
    /// A value from outside the nest, or a hoisted one.
    Input(ValueId),
    /// An input that is an integer or a pointer, frozen and extended to 64 bits.
    Parameter(ValueId, Order),
    /// The number of the iteration of a loop around the nest.
    Iteration(LoopId),
    /// That of a [`Loop`].
    Counter,
    Buffer(BufferId),
    HiddenOne,
    IsFused(Probe),
    HasAvx2,
    Apply(Operation),
    /// Whether a sum or a product does not fit in a signed integer.
    Overflows(Operation),
    /// The origin's own instruction, with the operands in place of these values.
    Foreign(Vec<ValueId>),
    /// A pointer plus a number of bytes.
    Offset,
    Get(Variable),
    /// From an address. A second operand is a mask, and the lanes that it leaves out are zero.
    Load {
        alignment: u32,
    },
    Splat,
    /// Picks lanes from two vectors, numbered through both.
    Shuffle(Vec<u32>),
    /// The first operand, with the second in this lane.
    Insert(u32),
    Extract(u32),
    /// Joins all lanes, in any order.
    Reduce(Operation),
}

#[derive(Debug)]
pub enum Step {
    Define(Reg),
    Set(Variable, Reg),
    Store(Store),
    Loop(Box<Loop>),
    If(Reg, Vec<Self>, Vec<Self>),
    /// Works out once an instruction of the nest whose value never changes.
    Hoist(ValueId),
    /// The original runs if this is true.
    RefuseIf(Reg),
    Version(Box<Version>),
    /// A store that a later one has made needless.
    Nothing,
}

#[derive(Debug)]
pub struct Store {
    pub address: Reg,
    pub value: Reg,
    pub mask: Option<Reg>,
    pub alignment: u32,
    pub origin: Option<ValueId>,
}

/// It counts by one. LLVM is to leave it as it is, unless it inherits hints.
#[derive(Debug)]
pub struct Loop {
    pub counter: Reg,
    pub first: Reg,
    pub last: Reg,
    pub body: Vec<Step>,
    /// The loop of the source that it stands for.
    pub source: LoopId,
    /// The user's hints on the source loop still suit it.
    pub inherits_hints: bool,
}

/// If the condition holds and its buffers can be had, it runs, and the nest is done.
#[derive(Debug)]
pub struct Version {
    pub condition: Reg,
    pub buffers: Vec<BufferId>,
    /// Which of [`SLOT_BYTES`] it needs.
    pub slot: Option<usize>,
    pub body: Vec<Step>,
    /// Their values at the end are those of the kernel's results.
    pub results: Vec<Variable>,
}

#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Stack { bytes: u32 },
    Slot { offset: u32 },
    Heap { bytes: Reg },
}

impl Shape {
    pub const BOOL: Self = Self::scalar(Type::BOOL);
    pub const INDEX: Self = Self::scalar(Type::INDEX);
    pub const ADDRESS: Self = Self::scalar(Type::Address);

    pub const fn scalar(ty: Type) -> Self {
        Self { ty, lanes: 1 }
    }
}

impl Op {
    pub fn needs_step(&self) -> bool {
        !matches!(self, Self::Constant(_) | Self::LaneNumbers | Self::Input(_))
    }
}

impl Step {
    /// Whether one of some steps, at any depth, passes a test.
    pub fn any(steps: &[Self], test: &impl Fn(&Self) -> bool) -> bool {
        steps.iter().any(|step| test(step) || step.inner().iter().any(|own| Self::any(own, test)))
    }

    /// The lists of steps inside it.
    pub fn inner(&self) -> [&[Self]; 2] {
        match self {
            Self::Loop(own) => [&own.body, &[]],
            Self::If(_, then, otherwise) => [then, otherwise],
            Self::Version(own) => [&own.body, &[]],
            _ => [&[], &[]],
        }
    }
}

impl Code {
    /// Whether an address may be among the values that it leaves behind.
    pub fn may_keep_addresses(&self) -> bool {
        Step::any(&self.steps, &|step| match *step {
            Step::Set(_, value) | Step::Store(Store { value, .. }) => {
                !matches!(self.instructions[value].shape.ty, Type::Number(_))
            }
            _ => false,
        })
    }

    /// Whether LLVM's loop passes have work to do on it.
    pub fn has_hints(&self) -> bool {
        Step::any(&self.steps, &|step| matches!(step, Step::Loop(own) if own.inherits_hints))
    }
}
