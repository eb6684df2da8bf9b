//! Makes a program from a seed. This file chooses its family, types and statements.

mod accesses;
mod loops;
mod sizes;

use fastrand::Rng;

use super::program::*;

/// What a program dwells on. Most families borrow a little from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Family {
    /// Coupled subscripts in rectangular nests
    Coupled,
    /// Triangular, min and max bounds
    Bounds,
    /// Affine guards
    Guards,
    /// Imperfect nests and sibling loops
    Siblings,
    /// Mixed widths, struct fields and vectors
    Bytes,
    /// memcpy, memmove and memset
    Intrinsics,
    /// Pointer induction
    Pointers,
    /// Division, remainder, shifts and masks
    Division,
    /// Narrow and wrapping indices and counters, and huge coefficients
    Wrapping,
    /// Symbolic bounds and offsets
    Symbolic,
    /// `A[i*n + j]`
    Flattened,
    /// Variable-length arrays
    Vla,
    /// Calls, volatile and atomic accesses, unknown data, overlap and irreducible flow
    Opaque,
}

/// What is not affine in a program of the opaque family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Obstacle {
    Call,
    Ordered,
    DataGuard,
    DataBound,
    Indirect,
    Overlap,
    VaryingBase,
    Product,
    Cycle,
}

pub struct Generated {
    pub program: Program,
    /// Huge parameters could wrap, and so show more than enumeration does.
    pub unbounded: bool,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    family: Family,
    obstacle: Option<Obstacle>,
    program: Program,
    counter_type: Int,
    index_type: Int,
    element_size: u32,
    /// The constant extents of the arrays, but for the first dimension.
    extents: Vec<i128>,
    /// For each dimension, coefficients that many accesses share, which gives constant distances.
    template: [[i128; MAX_DEPTH]; 3],
    depth: usize,
    counters: Vec<Var>,
    pointers: Vec<Var>,
    accesses: usize,
}

/// The program may be unfit to run: it is for the caller to try again.
pub fn generate(rng: &mut Rng, family: Family, pointer_bits: u32) -> Generated {
    let mut builder = Builder::new(rng, family, pointer_bits);
    let body = match family {
        Family::Flattened | Family::Vla => builder.sized_nest(),
        _ => builder.plain_nests(),
    };
    let unbounded = builder.guard_parameters(body);
    Generated { program: builder.program, unbounded }
}

impl<'a> Builder<'a> {
    fn new(rng: &'a mut Rng, family: Family, pointer_bits: u32) -> Self {
        let (int, long) = (Int::signed(32), Int::signed(pointer_bits));
        let mut builder = Self {
            rng,
            family,
            obstacle: None,
            program: Program {
                pointer_bits,
                flags: Flags::LikeC,
                storage: Storage::Restrict,
                canonical: false,
                parameters: Vec::new(),
                locals: Vec::new(),
                body: Vec::new(),
            },
            counter_type: int,
            index_type: int,
            element_size: 4,
            extents: Vec::new(),
            template: Default::default(),
            depth: 1,
            counters: Vec::new(),
            pointers: Vec::new(),
            accesses: 0,
        };
        let b = &mut builder;
        b.program.flags = b.pick(&[Flags::None, Flags::LikeC, Flags::LikeC, Flags::All]);
        b.program.canonical = b.chance(50);
        b.counter_type = b.pick(&[int, int, long, long, Int::unsigned(pointer_bits)]);
        b.index_type = b.counter_type;
        b.element_size = b.pick(&[1, 2, 4, 4, 4, 8]);
        b.depth = b.pick(&[1, 1, 2, 2, 2, 2, 3, 3]);
        if !matches!(family, Family::Symbolic | Family::Flattened | Family::Vla) {
            b.vary_types();
        }
        match family {
            Family::Coupled if b.chance(8) => b.depth = 4,
            Family::Bounds => b.depth = b.depth.max(2),
            Family::Wrapping | Family::Division => b.depth = b.pick(&[1, 1, 2]),
            Family::Opaque => b.choose_obstacle(),
            _ => {}
        }
        let dimensions = match family {
            Family::Coupled => b.pick(&[1, 2, 2, 3]),
            Family::Bounds | Family::Guards | Family::Siblings => b.pick(&[1, 1, 2]),
            Family::Division => b.pick(&[1, 1, 1, 2]),
            _ => 1,
        };
        b.extents = (1..dimensions).map(|_| b.pick(&[4, 7, 10, 32, 100])).collect();
        b.template = std::array::from_fn(|_| b.coefficients());
        builder
    }

    fn vary_types(&mut self) {
        if self.chance(25) {
            let bits = self.pick(&[8, 16, 32, 64]);
            self.counter_type = Int { bits, signed: self.chance(50) };
            self.index_type = if bits < 32 { Int::signed(32) } else { self.counter_type };
        }
        if self.chance(20) {
            self.index_type = Int::signed(self.pick(&[32, 64]));
        }
    }

    fn choose_obstacle(&mut self) {
        use Obstacle::*;
        let all =
            [Call, Ordered, DataGuard, DataBound, Indirect, Overlap, VaryingBase, Product, Cycle];
        self.obstacle = Some(self.pick(&all));
        self.depth = self.depth.min(2);
        if self.obstacle == Some(Overlap) {
            self.program.storage = Storage::Overlapping;
        }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.u32(..choices.len() as u32) as usize]
    }

    fn between(&mut self, low: i128, high: i128) -> i128 {
        self.rng.i128(low..=high)
    }

    /// True with `percent` in `family`, and with `elsewhere` in the others.
    fn favours(&mut self, family: Family, percent: u32, elsewhere: u32) -> bool {
        self.chance(if self.family == family { percent } else { elsewhere })
    }

    fn meets(&mut self, obstacle: Obstacle) -> bool {
        self.obstacle == Some(obstacle) && self.chance(55)
    }

    fn local(&mut self, letter: char, ty: Option<Int>) -> Var {
        let var = Var { id: self.program.variables(), letter, ty };
        self.program.locals.push(var);
        var
    }

    fn parameter(&mut self, ty: Int) -> Var {
        let var = Var { id: self.program.variables(), letter: 'n', ty: Some(ty) };
        self.program.parameters.push(var);
        var
    }

    fn any_parameter(&mut self) -> Option<Expr> {
        let parameters = self.program.parameters.clone();
        (!parameters.is_empty()).then(|| Expr::Var(self.pick(&parameters)))
    }

    fn any_counter(&mut self) -> Option<Expr> {
        let counters = self.counters.clone();
        (!counters.is_empty()).then(|| Expr::Var(self.pick(&counters)))
    }

    fn coefficients(&mut self) -> [i128; MAX_DEPTH] {
        let choices: &[i128] = match self.family {
            Family::Symbolic => &[0, 0, 1, 1, 1, 1, -1, 2],
            _ => &[0, 0, 0, 1, 1, 1, 1, 1, -1, -1, 2, 2, -2, 3, -3, 4, 5, 8],
        };
        std::array::from_fn(|_| self.pick(choices))
    }

    /// The counters in scope times `coefficients`, plus `constant`.
    fn affine(&self, ty: Int, coefficients: &[i128], constant: i128) -> Expr {
        let mut sum = None;
        for (counter, &coefficient) in self.counters.iter().zip(coefficients) {
            let term = match coefficient.abs() {
                0 => continue,
                1 => Expr::Var(*counter).cast(ty),
                factor => Expr::Var(*counter).cast(ty).by(Op::Mul, factor),
            };
            sum = Some(match (sum, coefficient > 0) {
                (None, true) => term.plus(constant),
                (None, false) => Expr::constant(ty, constant).binary(Op::Sub, term),
                (Some(sum), true) => Expr::binary(sum, Op::Add, term),
                (Some(sum), false) => Expr::binary(sum, Op::Sub, term),
            });
        }
        sum.unwrap_or(Expr::constant(ty, constant))
    }

    fn plain_nests(&mut self) -> Vec<Stmt> {
        let family = self.family;
        match family {
            Family::Symbolic => {
                let count = if self.depth == 3 { 1 } else { self.between(1, 2) };
                for _ in 0..count {
                    self.parameter(self.counter_type);
                }
            }
            Family::Division if self.counter_type.bits >= 32 && self.chance(15) => {
                self.depth = 1;
                self.parameter(self.counter_type);
            }
            Family::Wrapping if self.chance(12) => {
                let signed = self.chance(50);
                self.parameter(Int { bits: 8, signed });
            }
            _ if self.obstacle == Some(Obstacle::Cycle) => {
                self.parameter(Int::signed(32));
            }
            _ => {}
        }
        self.block()
    }

    /// The statements of the function, or of the innermost open loop.
    fn block(&mut self) -> Vec<Stmt> {
        let mut body = Vec::new();
        if self.counters.len() == self.depth {
            let count = if self.accesses < 3 { self.between(2, 4) } else { self.between(1, 2) };
            for _ in 0..count {
                body.extend(self.statement());
            }
            return body;
        }
        let stray = if self.counters.is_empty() { 12 } else { 45 };
        if self.favours(Family::Siblings, stray, stray / 4) {
            body.extend(self.statement());
        }
        body.extend(self.maybe_guarded(20, Self::counted_loop));
        if self.accesses < 6 && self.favours(Family::Siblings, 55, 8) {
            body.extend(self.maybe_guarded(20, Self::counted_loop));
        }
        if self.favours(Family::Siblings, stray, stray / 4) {
            body.extend(self.statement());
        }
        body
    }

    fn statement(&mut self) -> Vec<Stmt> {
        if self.meets(Obstacle::Cycle) {
            return self.cycle();
        }
        if self.meets(Obstacle::DataGuard) {
            let (set, datum) = self.lookup();
            let test = datum.compare_to(Relation::Gt, 2);
            return vec![set, Stmt::If(test, self.access(), Vec::new())];
        }
        self.maybe_guarded(65, Self::access)
    }

    fn maybe_guarded(&mut self, percent: u32, make: fn(&mut Self) -> Vec<Stmt>) -> Vec<Stmt> {
        if self.counters.is_empty() || !self.favours(Family::Guards, percent, percent / 8) {
            return make(self);
        }
        let mut test = self.comparison();
        while self.chance(28) {
            let join = self.pick(&[Cond::And, Cond::Or]);
            test = join(Box::new(test), Box::new(self.comparison()));
        }
        let then = make(self);
        let otherwise = if self.chance(30) { self.access() } else { Vec::new() };
        vec![Stmt::If(test, then, otherwise)]
    }

    fn comparison(&mut self) -> Cond {
        use Relation::*;
        let ty = Int::signed(self.index_type.bits);
        let mut coefficients = [0; MAX_DEPTH].map(|_| self.pick(&[0, 0, 0, 1, 1, -1, 2]));
        if coefficients[..self.counters.len()].iter().all(|c| *c == 0) {
            coefficients[self.counters.len() - 1] = 1;
        }
        let left = self.affine(ty, &coefficients, 0);
        let relation = self.pick(&[Lt, Le, Gt, Ge, Eq, Ne]);
        if self.favours(Family::Division, 60, 0) {
            let (op, by) = self.pick(&[(Op::Rem, 2), (Op::Rem, 3), (Op::And, 1), (Op::And, 3)]);
            return left.by(op, by).compare_to(self.pick(&[Eq, Ne]), 0);
        }
        match self.any_parameter() {
            Some(parameter) if self.chance(50) => left.compare(relation, parameter.cast(ty)),
            _ => left.compare_to(relation, self.between(0, 5)),
        }
    }

    /// A statement that reads the table, and the value it read.
    fn lookup(&mut self) -> (Stmt, Expr) {
        let (coefficients, constant) = (self.coefficients(), self.between(0, 15));
        let index = self.affine(Int::signed(32), &coefficients, constant).by(Op::And, 15);
        let datum = self.local('x', Some(Int::signed(32)));
        (Stmt::Set(datum, Expr::Lookup(Box::new(index))), Expr::Var(datum))
    }

    fn cycle(&mut self) -> Vec<Stmt> {
        let ty = Int::signed(32);
        let counter = self.local('k', Some(ty));
        let skip = Expr::Var(self.program.parameters[0]).compare_to(Relation::Gt, 1);
        self.counters.push(counter);
        let (first, mut second) = (self.access(), self.access());
        self.counters.pop();
        second.push(Stmt::Set(counter, Expr::Var(counter).plus(1)));
        let again = Expr::Var(counter).compare_to(Relation::Lt, self.between(2, 4));
        vec![Stmt::Set(counter, Expr::constant(ty, 0)), Stmt::Cycle { skip, first, second, again }]
    }
}
