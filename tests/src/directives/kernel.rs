//! A kernel as a tree, which the generator makes and the C writer and the enumerator read.

use super::stack::Directive;

pub const DEEPEST: usize = 4;

pub struct Kernel {
    pub seed: u64,
    pub element: Element,
    pub size_type: Integer,
    pub sizes_in_struct: bool,
    pub arrays: [Storage; 3],
    pub nest: Node,
    pub depth: usize,
    pub stacks: usize,
    pub is_affine: bool,
    pub takes_negative_sizes: bool,
}

/// The names are those of `prelude.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Unsigned,
    Byte,
    Wide,
    Double,
    Float,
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
    /// `p[i * m + j]`.
    Packed,
    /// `p[i][j]`, of a parameter `p[][stride]`.
    VariableLength,
    /// `*at(p, stride, i, j)`.
    Accessor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    /// That of the enclosing loop at this level.
    Counter(usize),
    N,
    M,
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

pub enum Action {
    Assign(Place, Update, Value),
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
}

#[derive(Clone)]
pub enum Place {
    Element(usize, Vec<Subscript>),
    /// A scalar that is declared inside `depth` loops.
    Private {
        id: usize,
        depth: usize,
    },
    Returned,
}

#[derive(Clone)]
pub enum Subscript {
    Affine(Affine),
    Remainder(Affine, i64),
    Quotient(Affine, i64),
    Loaded(Affine),
}

#[derive(Default)]
pub struct Value {
    pub operands: Vec<Place>,
    pub is_product: bool,
    /// A counter to add, so that iterations differ.
    pub counter: Option<usize>,
    /// The statement's guard keeps this from zero.
    pub divisor: Option<Subscript>,
}

pub enum Condition {
    Compare(Affine, Comparison, Affine),
    Data(Place),
    NonZero(Subscript),
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    AtLeast,
    Equal,
    NotEqual,
}
