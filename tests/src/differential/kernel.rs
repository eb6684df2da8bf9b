//! A kernel as a tree, which the generator makes and all else reads.

use std::ops::{Add, Div, Index, IndexMut, Mul, Sub};

use super::stack::Directive;

pub const DEEPEST: usize = 4;
pub const ARRAYS: usize = 3;
/// As in `prelude.h`.
pub const GLOBAL_ROWS: i64 = 1100;
pub const GLOBAL_COLUMNS: i64 = 140;

pub struct Kernel {
    pub seed: u64,
    pub style: Style,
    pub element: Element,
    pub size_type: Integer,
    pub passing: Passing,
    pub arrays: [Storage; ARRAYS],
    /// Otherwise all arrays have the first one's stride.
    pub has_own_strides: bool,
    /// Its pointers are `restrict`, or Fortran's dummy arguments.
    pub is_restrict: bool,
    /// Its bounds and strides are constants, so that it may need no run-time check.
    pub has_fixed_sizes: bool,
    pub retyping: Option<Retyping>,
    /// The value of [`Parameter::Modulus`], a power of two.
    pub modulus: i64,
    pub surroundings: Vec<Surrounding>,
    pub nest: Node,
    pub depth: usize,
    pub stacks: usize,
    pub is_affine: bool,
    pub takes_negative_sizes: bool,
}

impl Kernel {
    /// Those that its function takes.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        use Parameter::*;
        let strides = if self.has_own_strides { ARRAYS } else { 1 };
        let lane = (self.style == Style::Interleaved).then_some(Lane);
        (0..3).map(Size).chain((0..strides).map(Stride)).chain(lane).chain([Modulus, Weight])
    }

    pub fn stride_of(&self, array: usize) -> Parameter {
        Parameter::Stride(if self.has_own_strides { array } else { 0 })
    }

    /// How many elements lie from one row of an array to the next.
    pub fn pitch(&self, array: usize, arguments: &Arguments) -> i64 {
        match self.arrays[array] {
            Storage::Global => GLOBAL_COLUMNS,
            Storage::Vector => 0,
            Storage::Packed(size) => arguments[size],
            Storage::Pitched(pitch) => pitch,
            Storage::Strided | Storage::VariableLength | Storage::Accessor => {
                arguments[self.stride_of(array)]
            }
        }
    }

    pub fn element_of(&self, array: usize) -> Element {
        self.retyping.filter(|_| array == 0).map_or(self.element, |retyping| retyping.stored)
    }

    /// The parameters that its caller fixes.
    pub fn constants(&self) -> &[(Parameter, i64)] {
        match &self.passing {
            Passing::Inlined(constants) => constants,
            _ => &[],
        }
    }

    /// Whether it has no multiply-add to contract, so that `-O0` must give the same bits.
    pub fn is_exact(&self) -> bool {
        !self.element.is_floating() || self.retyping.is_some()
    }
}

/// What a kernel is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A little of everything.
    Mixed,
    /// Sums of products over rectangles, which the planner changes most.
    Algebra,
    /// A matrix product, a triangular solve or a factorisation.
    Textbook,
    /// Accesses such as `p[2 * i + 1]` and `p[2 * i + lane]`, which meet within an iteration.
    Interleaved,
    /// Subscripts that wrap, such as `i & 3`.
    Ring,
    /// One buffer, read as one type and overwritten as another.
    Retyped,
    /// Constant strides and simple bounds, as LLVM's own loop passes need.
    Regular,
}

/// The names, and their order, are those of `prelude.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Unsigned,
    Byte,
    Wide,
    Double,
    Float,
}

impl Element {
    pub fn is_floating(self) -> bool {
        matches!(self, Self::Double | Self::Float)
    }

    pub fn bytes(self) -> i64 {
        match self {
            Self::Byte => 1,
            Self::Unsigned | Self::Float => 4,
            Self::Wide | Self::Double => 8,
        }
    }
}

/// How the parameters reach the nest.
#[derive(Clone, PartialEq, Eq)]
pub enum Passing {
    Arguments,
    /// The nest reads them through a pointer.
    Struct,
    /// These are constants, which show only once the kernel is inlined into its caller.
    Inlined(Vec<(Parameter, i64)>),
}

/// The first array is only written, with a type of its own, and the second is only read.
#[derive(Clone, Copy)]
pub struct Retyping {
    pub stored: Element,
    /// Both come from one pointer, and not from two parameters.
    pub is_one_pointer: bool,
}

/// Other code in the nest's function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surrounding {
    /// The nest, and what stands right beside it, are under an `if`.
    Branch,
    Alloca,
    ReturnAddress,
    CallBefore,
    CallAfter,
    /// A `goto` runs the nest twice, from a label whose address is taken.
    Label,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Integer {
    Int,
    Long,
    Unsigned,
    Size,
}

impl Integer {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int | Self::Long)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// `A[i][j]`, of a fixed size.
    Global,
    /// `p[i]`.
    Vector,
    /// `p[i * stride + j]`.
    Strided,
    /// `p[i * m + j]`, where `m` is this size.
    Packed(Parameter),
    /// `p[i * 4 + j]`, with this constant.
    Pitched(i64),
    /// `p[i][j]`, of a parameter `p[][stride]`.
    VariableLength,
    /// `*at(p, stride, i, j)`.
    Accessor,
}

impl Storage {
    pub fn has_stride(self) -> bool {
        matches!(self, Self::Strided | Self::VariableLength | Self::Accessor)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// One of three.
    Size(usize),
    /// That of an array.
    Stride(usize),
    /// The kernel masks it to 0 or 1.
    Lane,
    Modulus,
    /// A factor in values.
    Weight,
}

impl Parameter {
    /// Its place in what the harness passes.
    pub fn position(self) -> usize {
        match self {
            Self::Size(index) => index,
            Self::Stride(array) => 3 + array,
            Self::Lane => 6,
            Self::Modulus => 7,
            Self::Weight => 8,
        }
    }

    pub fn name(self) -> &'static str {
        ["n", "m", "h", "stride", "qstride", "rstride", "lane", "modulus", "w"][self.position()]
    }
}

/// A value for each parameter.
#[derive(Clone, Copy, Default)]
pub struct Arguments(pub [i64; 9]);

impl Arguments {
    pub fn with_sizes(sizes: [i64; 3]) -> Self {
        let mut arguments = Self::default();
        arguments.0[..3].copy_from_slice(&sizes);
        arguments
    }
}

impl Index<Parameter> for Arguments {
    type Output = i64;

    fn index(&self, parameter: Parameter) -> &i64 {
        &self.0[parameter.position()]
    }
}

impl IndexMut<Parameter> for Arguments {
    fn index_mut(&mut self, parameter: Parameter) -> &mut i64 {
        &mut self.0[parameter.position()]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    /// That of the enclosing loop at this level.
    Counter(usize),
    Parameter(Parameter),
}

#[derive(Clone, Default)]
pub struct Affine {
    pub terms: Vec<(i64, Variable)>,
    pub constant: i64,
}

impl Affine {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn of(variable: Variable) -> Self {
        Self::default().plus_term(1, variable)
    }

    pub fn parameter(parameter: Parameter) -> Self {
        Self::of(Variable::Parameter(parameter))
    }

    pub fn plus(self, offset: i64) -> Self {
        Self { constant: self.constant + offset, ..self }
    }

    pub fn plus_term(mut self, factor: i64, variable: Variable) -> Self {
        self.terms.push((factor, variable));
        self
    }

    pub fn has_counter(&self) -> bool {
        self.terms.iter().any(|term| matches!(term.1, Variable::Counter(_)))
    }
}

pub enum Node {
    Loop(Loop),
    /// Loops in braces, under a stack that starts with `fuse`.
    Block(Vec<Directive>, Vec<Loop>),
    Statement(Statement),
}

pub struct Loop {
    /// In the order of application: the line nearest the loop is first.
    pub stack: Vec<Directive>,
    pub guard: Option<Condition>,
    pub header: Header,
    pub body: Vec<Node>,
}

#[derive(Clone)]
pub struct Header {
    pub counter_type: Integer,
    pub start: Affine,
    pub limit: Affine,
    pub step: i64,
    pub test: Test,
    pub is_while: bool,
}

impl Header {
    /// The counter's value in the first iteration.
    pub fn first(&self) -> Affine {
        self.start.clone().plus(-i64::from(self.test == Test::PostDecrement))
    }

    /// The counter goes no further in the body.
    pub fn last(&self) -> Affine {
        let reaches_limit = matches!(self.test, Test::Inclusive | Test::PostDecrement);
        self.limit.clone().plus(if reaches_limit { 0 } else { -self.step.signum() })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Strict,
    Inclusive,
    NotEqual,
    /// `i-- > limit`.
    PostDecrement,
}

pub struct Statement {
    /// Unique in the kernel.
    pub id: usize,
    pub guard: Option<Condition>,
    pub action: Action,
}

impl Statement {
    /// Without the read of an update.
    pub fn for_each_read<'a>(&'a self, mut visit: impl FnMut(&'a Place)) {
        if let Some(Condition::Data(place) | Condition::RareData(place)) = &self.guard {
            visit(place);
        }
        if let Action::Assign(_, _, value) = &self.action {
            value.for_each_read(&mut visit);
        }
    }

    pub fn target(&self) -> Option<&Place> {
        match &self.action {
            Action::Assign(target, ..) | Action::Fill(target) => Some(target),
            Action::Continue | Action::Break => None,
        }
    }
}

/// How many elements an [`Action::Fill`] sets.
pub const FILLED: i64 = 3;

pub enum Action {
    Assign(Place, Update, Value),
    /// A `memset` from this element on.
    Fill(Place),
    Continue,
    Break,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Declare,
    Set,
    Add,
    /// Scales the old value and adds, so that even in integers the order shows.
    Blend,
    Subtract,
    Maximum,
    /// For integers only, as is the next.
    Xor,
    /// By an odd number, so that the product never becomes zero.
    Multiply,
}

#[derive(Clone)]
pub enum Place {
    Element(usize, Vec<Subscript>),
    /// A scalar that is declared inside `depth` loops.
    Private {
        id: usize,
        depth: usize,
    },
    /// One of two scalars that are used after the nest.
    Returned(usize),
}

#[derive(Clone)]
pub enum Subscript {
    Affine(Affine),
    Remainder(Affine, Affine),
    Masked(Affine, Affine),
    Quotient(Affine, i64),
    Loaded(Affine),
}

/// Of the kernel's element type.
pub enum Value {
    Read(Place),
    Converted(Variable),
    /// The first is for integers, and the second for floating point.
    Literal(u8, f32),
    Binary(Box<Value>, char, Box<Value>),
    /// Divides by this, which the statement's guard keeps from zero.
    Reciprocal(Subscript),
}

impl Value {
    pub fn for_each_read<'a>(&'a self, visit: &mut impl FnMut(&'a Place)) {
        match self {
            Self::Read(place) => visit(place),
            Self::Binary(left, _, right) => {
                left.for_each_read(visit);
                right.for_each_read(visit);
            }
            Self::Converted(_) | Self::Literal(..) | Self::Reciprocal(_) => {}
        }
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $sign:literal) => {
        impl $name for Value {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                Self::Binary(self.into(), $sign, right.into())
            }
        }
    };
}
operator!(Add, add, '+');
operator!(Sub, sub, '-');
operator!(Mul, mul, '*');
operator!(Div, div, '/');

pub enum Condition {
    Compare(Affine, Comparison, Affine),
    /// It holds for about half of all values.
    Data(Place),
    /// One that often held would hold in the last iteration, which is the last in any order.
    RareData(Place),
    NonZero(Subscript),
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    AtLeast,
    Equal,
    NotEqual,
}
