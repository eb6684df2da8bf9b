//! A generated function. Its subscripts and bounds are text, which reads the same in C and in Rust.

use std::{fmt, ops};

/// The run-time sizes that a kernel may take.
pub const SIZES: [&str; 4] = ["n", "m", "l", "p"];

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    U8,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// A linear function of the sizes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Length {
    factors: [i64; SIZES.len()],
    constant: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Dense,
    /// The distance between its rows is an argument.
    Pitched,
    /// The distance between its elements is.
    Stepped,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Random,
    /// Zeros, and a share of positive numbers that the case chooses.
    Sparse,
    /// Near the identity matrix, so that a solver can run again and again on its own results.
    Dominant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Complex {
    Struct,
    Interleaved,
}

#[derive(Clone)]
pub struct Array {
    pub name: char,
    pub element: Type,
    pub lengths: Vec<Length>,
    pub layout: Layout,
    pub contents: Contents,
    pub complex: Option<Complex>,
    pub is_written: bool,
}

/// Every value has the kernel's `arithmetic` type. Loads and stores convert.
#[derive(Clone)]
pub enum Value {
    Number(f64),
    Variable(String),
    Index(String),
    /// The `part` of a real number is 0.
    Element {
        array: usize,
        index: String,
        part: usize,
    },
    Binary(&'static str, Box<[Value; 2]>),
    Call(&'static str, Vec<Value>),
}

#[derive(Clone)]
pub struct Loop {
    pub counter: String,
    pub start: String,
    pub end: String,
    pub step: i64,
    pub is_reversed: bool,
    /// The counter's range is no longer than any of these.
    pub spans: Vec<Length>,
}

#[derive(Clone)]
pub enum Statement {
    For(Loop, Vec<Statement>),
    If(Value, Vec<Statement>),
    Let(Value, Value),
    Assign(Value, Value),
    Add(Value, Value),
}

pub struct Kernel {
    pub seed: u64,
    pub family: &'static str,
    pub arithmetic: Type,
    /// The C type of sizes and counters.
    pub index_type: &'static str,
    pub is_restrict: bool,
    /// How many of [`SIZES`] it takes.
    pub sizes: usize,
    pub arrays: Vec<Array>,
    pub body: Vec<Statement>,
}

impl Type {
    pub fn bytes(self) -> i64 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl Length {
    pub fn size(number: usize) -> Self {
        Self { factors: std::array::from_fn(|at| i64::from(at == number)), constant: 0 }
    }

    pub fn at(self, sizes: &[i64]) -> i64 {
        self.factors.iter().zip(sizes).map(|(factor, size)| factor * size).sum::<i64>()
            + self.constant
    }

    pub fn is_constant(self) -> bool {
        self == self.constant.into()
    }
}

impl From<i64> for Length {
    fn from(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl<T: Into<Length>> ops::Add<T> for Length {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let factors = std::array::from_fn(|at| self.factors[at] + other.factors[at]);
        Self { factors, constant: self.constant + other.constant }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let terms = self.factors.iter().zip(SIZES).filter_map(|(factor, name)| match factor {
            0 => None,
            1 => Some(name.into()),
            _ => Some(format!("{factor}*{name}")),
        });
        let constant = (self.constant != 0).then(|| self.constant.to_string());
        out.write_str(&Vec::from_iter(terms.chain(constant)).join(" + "))
    }
}

impl Array {
    /// The name of the argument that its layout needs.
    pub fn stride(&self) -> Option<String> {
        match self.layout {
            Layout::Dense => None,
            Layout::Pitched => Some(format!("ld{}", self.name)),
            Layout::Stepped => Some(format!("inc{}", self.name)),
        }
    }

    pub fn parts(&self) -> i64 {
        if self.complex.is_some() { 2 } else { 1 }
    }
}

impl Value {
    pub fn binary(self, operator: &'static str, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $sign:literal),*) => {$(
        impl ops::$name for Value {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary($sign, other)
            }
        }
    )*};
}

operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/");

impl Loop {
    pub fn around(self, body: impl Into<Vec<Statement>>) -> Statement {
        Statement::For(self, body.into())
    }

    pub fn starting(self, start: impl ToString) -> Self {
        Self { start: start.to_string(), ..self }
    }

    pub fn ending(self, end: impl ToString) -> Self {
        Self { end: end.to_string(), ..self }
    }

    pub fn most_trips(&self, sizes: &[i64]) -> f64 {
        let span = self.spans.iter().map(|span| span.at(sizes)).min().expect("a loop has a span");
        (span as f64 / self.step as f64).ceil()
    }
}

/// An upper bound on the statements that run.
pub fn work(body: &[Statement], sizes: &[i64]) -> f64 {
    let each = body.iter().map(|statement| match statement {
        Statement::For(header, body) => header.most_trips(sizes) * work(body, sizes),
        Statement::If(_, body) => work(body, sizes),
        _ => 1.0,
    });
    each.sum()
}

/// In the order in which they are written.
pub fn loops(body: &[Statement]) -> Vec<&Loop> {
    let each = body.iter().flat_map(|statement| match statement {
        Statement::For(header, body) => [vec![header], loops(body)].concat(),
        Statement::If(_, body) => loops(body),
        _ => Vec::new(),
    });
    each.collect()
}

impl Kernel {
    /// The names of its integer arguments.
    pub fn integers(&self) -> impl Iterator<Item = String> {
        let sizes = SIZES[..self.sizes].iter().map(|&name| name.into());
        sizes.chain(self.arrays.iter().filter_map(Array::stride))
    }
}
