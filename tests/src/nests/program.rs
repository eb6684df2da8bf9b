//! A generated function, as a tree that can be executed and written as IR or as C.
//!
//! The cells in the tree record what execution saw. The writers read them, so that a program
//! carries a flag or an alignment only where no enumerated input violates it.

use std::cell::Cell;
use std::fmt;

pub const MAX_DEPTH: usize = 4;

/// A global array is entered in its middle, so that subscripts may be negative.
pub const GLOBAL_REACH: i128 = 1 << 15;

/// The contents of the table that `Expr::Lookup` reads.
pub const TABLE: [i32; 16] = [3, 0, 5, 1, 1, 6, 2, 0, 4, 7, 3, 3, 0, 2, 6, 1];

/// The offset and size of each field of `struct { i32; i16; i8; i8; i32[4]; }`.
pub const FIELDS: [(i128, u32); 5] = [(0, 4), (4, 2), (6, 1), (7, 1), (8, 4)];
pub const RECORD_SIZE: i128 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    pub bits: u32,
    pub signed: bool,
}

impl Int {
    pub const fn signed(bits: u32) -> Self {
        Self { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false }
    }

    /// The value of this type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits;
        if self.signed { (value << spare) >> spare } else { value & ((1 << self.bits) - 1) }
    }

    pub fn largest(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var {
    pub id: usize,
    pub letter: char,
    /// `None` for a pointer.
    pub ty: Option<Int>,
}

impl fmt::Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.letter, self.id)
    }
}

pub const ARRAYS: [Var; 2] =
    [Var { id: 0, letter: 'a', ty: None }, Var { id: 1, letter: 'a', ty: None }];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Min,
    Max,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Const(Int, i128),
    Var(Var),
    Binary(Box<Binary>),
    Cast(Int, Box<Expr>),
    Select(Box<(Cond, Expr, Expr)>),
    Address(Box<Address>),
    /// An element of `TABLE`, whose contents the analysis cannot see.
    Lookup(Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub op: Op,
    pub ty: Int,
    pub left: Expr,
    pub right: Expr,
    pub signed_wrap: Cell<bool>,
    pub unsigned_wrap: Cell<bool>,
}

#[derive(Clone, Debug)]
pub struct Address {
    pub base: Expr,
    pub shape: Shape,
    /// None is wider than a pointer.
    pub indices: Vec<Expr>,
    /// The arithmetic left every possible object, so it is not `inbounds`.
    pub strays: Cell<bool>,
    /// An index had its top bit set. C would take an unsigned one as huge.
    pub negative: Cell<bool>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// Elements of `size` bytes, with the extent of each dimension but the first.
    Array { size: u32, extents: Vec<Expr> },
    /// One of `FIELDS` in an array of records. The last field takes a second index.
    Field(usize),
}

impl Expr {
    /// `None` for a pointer.
    pub fn ty(&self) -> Option<Int> {
        match self {
            Self::Const(ty, _) | Self::Cast(ty, _) => Some(*ty),
            Self::Var(var) => var.ty,
            Self::Binary(binary) => Some(binary.ty),
            Self::Select(select) => select.1.ty(),
            Self::Address(_) => None,
            Self::Lookup(_) => Some(Int::signed(32)),
        }
    }

    pub fn int(&self) -> Int {
        self.ty().expect("an integer")
    }

    pub fn constant(ty: Int, value: i128) -> Self {
        Self::Const(ty, ty.wrap(value))
    }

    pub fn cast(self, ty: Int) -> Self {
        if self.int() == ty { self } else { Self::Cast(ty, Box::new(self)) }
    }

    pub fn binary(self, op: Op, right: Self) -> Self {
        let ty = self.int();
        Self::Binary(Box::new(Binary {
            op,
            ty,
            left: self,
            right: right.cast(ty),
            signed_wrap: Cell::default(),
            unsigned_wrap: Cell::default(),
        }))
    }

    pub fn by(self, op: Op, constant: i128) -> Self {
        let right = Self::constant(self.int(), constant);
        self.binary(op, right)
    }

    pub fn plus(self, constant: i128) -> Self {
        match constant {
            0 => self,
            1.. => self.by(Op::Add, constant),
            _ => self.by(Op::Sub, -constant),
        }
    }

    pub fn address(self, shape: Shape, indices: Vec<Self>) -> Self {
        Self::Address(Box::new(Address {
            base: self,
            shape,
            indices,
            strays: Cell::default(),
            negative: Cell::default(),
        }))
    }

    pub fn element(self, size: u32, index: Self) -> Self {
        self.address(Shape::Array { size, extents: Vec::new() }, vec![index])
    }

    pub fn compare(self, relation: Relation, right: Self) -> Cond {
        Cond::Compare(relation, self, right)
    }

    pub fn compare_to(self, relation: Relation, constant: i128) -> Cond {
        let right = Self::constant(self.int(), constant);
        self.compare(relation, right)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

#[derive(Clone, Debug)]
pub enum Cond {
    Compare(Relation, Expr, Expr),
    And(Box<Cond>, Box<Cond>),
    Or(Box<Cond>, Box<Cond>),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Set(Var, Expr),
    Access(Access),
    If(Cond, Vec<Stmt>, Vec<Stmt>),
    Loop(Loop),
    /// `if (skip) goto second; first: ...; second: ...; if (again) goto first;`
    /// A cycle with two entries is not a loop, and adds no level.
    Cycle {
        skip: Cond,
        first: Vec<Stmt>,
        second: Vec<Stmt>,
        again: Cond,
    },
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub test: Cond,
    /// The test follows the body, which therefore runs at least once.
    pub rotated: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub id: usize,
    pub pointer: Expr,
    pub action: Action,
    pub misaligned: Cell<bool>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Load(Datum),
    Store(Datum),
    Fill {
        length: Expr,
    },
    /// `memcpy`, or `memmove` if the ranges of one call were seen to overlap.
    Copy {
        source: Expr,
        length: Expr,
        overlaps: Cell<bool>,
    },
    /// A call to an unknown function, which writes `CALL_SIZE` bytes.
    Call,
}

pub const CALL_SIZE: i128 = 4;

impl Access {
    /// The start and length of each range, and whether it is written. A read comes first.
    pub fn ranges(&self) -> Vec<(&Expr, Expr, bool)> {
        let bytes = |count| Expr::constant(Int::unsigned(64), count);
        let size = |datum: &Datum| bytes((datum.size * datum.lanes).into());
        match &self.action {
            Action::Load(datum) => vec![(&self.pointer, size(datum), false)],
            Action::Store(datum) => vec![(&self.pointer, size(datum), true)],
            Action::Call => vec![(&self.pointer, bytes(CALL_SIZE), true)],
            Action::Fill { length } => vec![(&self.pointer, length.clone(), true)],
            Action::Copy { source, length, .. } => {
                vec![(source, length.clone(), false), (&self.pointer, length.clone(), true)]
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Datum {
    /// The size of one lane in bytes.
    pub size: u32,
    pub lanes: u32,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Plain,
    Volatile,
    Atomic,
}

/// Which of the flags that hold are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flags {
    None,
    /// `inbounds`, and `nsw` on signed arithmetic.
    LikeC,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Restrict,
    Global,
    /// Plain pointer arguments, into one object.
    Overlapping,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub pointer_bits: u32,
    pub flags: Flags,
    pub storage: Storage,
    /// Minima and maxima are intrinsics in IR, and `&&` and `||` are selects.
    pub canonical: bool,
    pub parameters: Vec<Var>,
    pub locals: Vec<Var>,
    pub body: Vec<Stmt>,
}

/// An access, and the loops around it, outermost first.
pub struct Site<'a> {
    pub access: &'a Access,
    pub loops: Vec<&'a Loop>,
}

impl Site<'_> {
    pub fn common_levels(&self, other: &Self) -> usize {
        let both = self.loops.iter().zip(&other.loops);
        both.take_while(|(a, b)| std::ptr::eq(**a, **b)).count()
    }
}

/// Calls `visit` on every statement, with the loops around it.
pub fn walk<'a>(
    body: &'a [Stmt],
    loops: &mut Vec<&'a Loop>,
    visit: &mut impl FnMut(&'a Stmt, &[&'a Loop]),
) {
    for statement in body {
        visit(statement, loops);
        match statement {
            Stmt::Set(..) | Stmt::Access(_) => {}
            Stmt::If(_, first, second) | Stmt::Cycle { first, second, .. } => {
                walk(first, loops, visit);
                walk(second, loops, visit);
            }
            Stmt::Loop(inner) => {
                loops.push(inner);
                walk(&inner.body, loops, visit);
                loops.pop();
            }
        }
    }
}

impl Program {
    /// Indexed by `Access::id`.
    pub fn sites(&self) -> Vec<Site<'_>> {
        let mut sites = Vec::new();
        walk(&self.body, &mut Vec::new(), &mut |statement, loops| {
            if let Stmt::Access(access) = statement {
                sites.push(Site { access, loops: loops.to_vec() });
            }
        });
        sites.sort_by_key(|site| site.access.id);
        sites
    }

    pub fn is_irreducible(&self) -> bool {
        let mut found = false;
        walk(&self.body, &mut Vec::new(), &mut |statement, _| {
            found |= matches!(statement, Stmt::Cycle { .. });
        });
        found
    }

    pub fn variables(&self) -> usize {
        ARRAYS.len() + self.parameters.len() + self.locals.len()
    }
}
