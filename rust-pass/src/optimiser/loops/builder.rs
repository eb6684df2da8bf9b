//! Makes loop IR. It folds arithmetic on indices, makes each pure instruction once, and puts it
//! outside the loops in which it does not change.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{Code, Instruction, Loop, Op, Origin, Reg, Shape, Step, Type, Variable};
use crate::model::{LoopId, Number, Operation, Order};

/// One of the lists of steps that are being written: how deep it is, and which it is.
#[derive(Clone, Copy, PartialEq)]
pub struct ScopeId(usize, usize);

struct Scope {
    number: usize,
    is_loop: bool,
    steps: Vec<Step>,
}

pub struct Builder {
    pub code: Code,
    scopes: Vec<Scope>,
    opened: usize,
    homes: IndexVec<Reg, ScopeId>,
    known: FxHashMap<Instruction, Reg>,
}

impl Default for Builder {
    fn default() -> Self {
        let scopes = vec![Scope { number: 0, is_loop: false, steps: Vec::new() }];
        Self {
            code: Code::default(),
            scopes,
            opened: 0,
            homes: IndexVec::new(),
            known: FxHashMap::default(),
        }
    }
}

impl Builder {
    pub fn finish(mut self) -> Code {
        self.code.steps = self.close();
        self.code
    }

    pub fn open(&mut self, is_loop: bool) {
        self.opened += 1;
        self.scopes.push(Scope { number: self.opened, is_loop, steps: Vec::new() });
    }

    pub fn close(&mut self) -> Vec<Step> {
        self.scopes.pop().expect("a scope is open").steps
    }

    pub fn scope(&self) -> ScopeId {
        let depth = self.scopes.len() - 1;
        ScopeId(depth, self.scopes[depth].number)
    }

    pub fn is_visible(&self, reg: Reg) -> bool {
        let ScopeId(depth, number) = self.homes[reg];
        self.scopes.get(depth).is_some_and(|own| own.number == number)
    }

    pub fn depth(&self, reg: Reg) -> usize {
        self.homes[reg].0
    }

    pub fn shape(&self, reg: Reg) -> Shape {
        self.code.instructions[reg].shape
    }

    /// Gives the step's place in its list.
    pub fn push(&mut self, step: Step) -> usize {
        let steps = &mut self.scopes.last_mut().expect("a scope is open").steps;
        steps.push(step);
        steps.len() - 1
    }

    pub fn cancel(&mut self, place: usize) {
        self.scopes.last_mut().expect("a scope is open").steps[place] = Step::Nothing;
    }

    /// Before all that is still open.
    pub fn push_at_entry(&mut self, step: Step) {
        self.scopes[0].steps.push(step);
    }

    fn define(&mut self, instruction: Instruction, depth: usize) -> Reg {
        let has_step = instruction.op.needs_step() && instruction.op != Op::Counter;
        let (reg, scope) = (self.code.instructions.push(instruction), &mut self.scopes[depth]);
        self.homes.push(ScopeId(depth, scope.number));
        scope.steps.extend(has_step.then_some(Step::Define(reg)));
        reg
    }

    /// An instruction that runs just here.
    pub fn ordered(
        &mut self,
        op: Op,
        shape: Shape,
        operands: &[Reg],
        origin: Option<Origin>,
    ) -> Reg {
        self.define(
            Instruction { op, shape, operands: operands.into(), origin },
            self.scopes.len() - 1,
        )
    }

    /// An instruction with no operands, before all that is still open in the present version.
    pub fn in_version(&mut self, op: Op, shape: Shape) -> Reg {
        self.define(Instruction { op, shape, operands: Default::default(), origin: None }, 1)
    }

    /// An instruction that may run anywhere.
    pub fn pure(&mut self, op: Op, shape: Shape, operands: &[Reg], origin: Option<Origin>) -> Reg {
        let instruction = Instruction { op, shape, operands: operands.into(), origin };
        if let Some(&known) = self.known.get(&instruction).filter(|&&own| self.is_visible(own)) {
            return known;
        }
        let depth = match operands.iter().map(|&own| self.depth(own)).max() {
            None | Some(0) => 0,
            Some(needed) => {
                needed + self.scopes[needed + 1..].iter().take_while(|own| !own.is_loop).count()
            }
        };
        let reg = self.define(instruction.clone(), depth);
        self.known.insert(instruction, reg);
        reg
    }

    pub fn constant(&mut self, shape: Shape, bits: u64) -> Reg {
        self.pure(Op::Constant(bits), shape, &[], None)
    }

    pub fn number(&mut self, number: i64) -> Reg {
        self.constant(Shape::INDEX, number as u64)
    }

    pub fn truth(&mut self, holds: bool) -> Reg {
        self.constant(Shape::BOOL, holds.into())
    }

    pub fn as_number(&self, reg: Reg) -> Option<i64> {
        if let Op::Constant(bits) = self.code.instructions[reg].op {
            Some(bits as i64)
        } else {
            None
        }
    }

    pub fn apply(&mut self, operation: Operation, shape: Shape, operands: &[Reg]) -> Reg {
        self.pure(Op::Apply(operation), shape, operands, None)
    }

    pub fn add(&mut self, a: Reg, b: Reg) -> Reg {
        match [a, b].map(|own| self.as_number(own)) {
            [Some(a), Some(b)] => self.number(a.wrapping_add(b)),
            [Some(0), _] => b,
            [_, Some(0)] => a,
            _ => self.apply(Operation::Add, Shape::INDEX, &[a, b]),
        }
    }

    pub fn plus(&mut self, a: Reg, number: i64) -> Reg {
        let number = self.number(number);
        self.add(a, number)
    }

    pub fn multiply(&mut self, a: Reg, b: Reg) -> Reg {
        match [a, b].map(|own| self.as_number(own)) {
            [Some(a), Some(b)] => self.number(a.wrapping_mul(b)),
            [Some(1), _] | [_, Some(0)] => b,
            [_, Some(1)] | [Some(0), _] => a,
            _ => self.apply(Operation::Mul, Shape::INDEX, &[a, b]),
        }
    }

    pub fn times(&mut self, a: Reg, number: i64) -> Reg {
        let number = self.number(number);
        self.multiply(a, number)
    }

    /// Adds what changes least often first, so that the most can leave a loop.
    pub fn sum(&mut self, mut terms: Vec<Reg>) -> Reg {
        terms.sort_by_key(|&own| self.depth(own));
        let zero = self.number(0);
        terms.into_iter().fold(zero, |sum, term| self.add(sum, term))
    }

    /// By a positive number, rounded down.
    pub fn floor(&mut self, of: Reg, by: i64) -> Reg {
        let shift = |this: &mut Self, of, bits: u32| {
            let bits = this.number(bits.into());
            this.apply(Operation::ShiftRight(Order::Signed), Shape::INDEX, &[of, bits])
        };
        match self.as_number(of) {
            Some(of) => self.number(of.div_euclid(by)),
            None if by == 1 => of,
            None if by.count_ones() == 1 => shift(self, of, by.trailing_zeros()),
            None => {
                let by = self.number(by);
                let [quotient, rest] =
                    [Operation::Div(Order::Signed), Operation::Rem(Order::Signed)]
                        .map(|own| self.apply(own, Shape::INDEX, &[of, by]));
                let borrow = shift(self, rest, 63);
                self.add(quotient, borrow)
            }
        }
    }

    /// The greatest of some indices, or else the least.
    pub fn extreme(
        &mut self,
        is_greatest: bool,
        all: impl IntoIterator<Item = Reg>,
    ) -> Option<Reg> {
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|&own| self.depth(own));
        all.into_iter().reduce(|a, b| match [a, b].map(|own| self.as_number(own)) {
            _ if a == b => a,
            [Some(x), Some(y)] => {
                if (x > y) == is_greatest {
                    a
                } else {
                    b
                }
            }
            _ if is_greatest => self.apply(Operation::Max(Order::Signed), Shape::INDEX, &[a, b]),
            _ => self.apply(Operation::Min(Order::Signed), Shape::INDEX, &[a, b]),
        })
    }

    pub fn max(&mut self, a: Reg, b: Reg) -> Reg {
        self.extreme(true, [a, b]).expect("there are two")
    }

    pub fn min(&mut self, a: Reg, b: Reg) -> Reg {
        self.extreme(false, [a, b]).expect("there are two")
    }

    pub fn at_most(&mut self, a: Reg, b: Reg) -> Reg {
        match [a, b].map(|own| self.as_number(own)) {
            [Some(a), Some(b)] => self.truth(a <= b),
            _ => self.apply(Operation::AT_MOST, Shape::BOOL, &[a, b]),
        }
    }

    pub fn equals(&mut self, a: Reg, b: Reg) -> Reg {
        self.apply(Operation::EQUAL, Shape::BOOL, &[a, b])
    }

    pub fn not(&mut self, test: Reg) -> Reg {
        let yes = self.truth(true);
        match self.as_number(test) {
            Some(bits) => self.truth(bits == 0),
            None => self.apply(Operation::Xor, Shape::BOOL, &[test, yes]),
        }
    }

    fn joined(&mut self, tests: impl IntoIterator<Item = Reg>, neutral: bool) -> Reg {
        let (operation, unit) =
            (if neutral { Operation::And } else { Operation::Or }, self.truth(neutral));
        let mut tests = Vec::from_iter(tests.into_iter().filter(|&own| own != unit));
        tests.sort_by_key(|&own| (self.depth(own), own));
        tests.dedup();
        let decisive = tests.iter().copied().find(|&own| self.as_number(own).is_some());
        decisive
            .or_else(|| {
                tests.into_iter().reduce(|a, b| self.apply(operation, Shape::BOOL, &[a, b]))
            })
            .unwrap_or(unit)
    }

    pub fn all(&mut self, tests: impl IntoIterator<Item = Reg>) -> Reg {
        self.joined(tests, true)
    }

    pub fn any(&mut self, tests: impl IntoIterator<Item = Reg>) -> Reg {
        self.joined(tests, false)
    }

    pub fn select(&mut self, test: Reg, then: Reg, otherwise: Reg) -> Reg {
        match self.as_number(test) {
            Some(bits) => {
                if bits & 1 == 0 {
                    otherwise
                } else {
                    then
                }
            }
            None => self.apply(Operation::Select, self.shape(then), &[test, then, otherwise]),
        }
    }

    /// A pointer plus some numbers of bytes. What changes least often is added first, and constants last.
    pub fn offset(&mut self, mut pointer: Reg, mut terms: Vec<Reg>) -> Reg {
        let key =
            |this: &Self, own: Reg| this.as_number(own).map_or(this.depth(own), |_| usize::MAX);
        terms.sort_by_key(|&own| key(self, own));
        for part in Vec::from_iter(terms.chunk_by(|&a, &b| key(self, a) == key(self, b))) {
            let bytes = self.sum(part.to_vec());
            if self.as_number(bytes) != Some(0) {
                pointer = self.pure(Op::Offset, Shape::ADDRESS, &[pointer, bytes], None);
            }
        }
        pointer
    }

    /// A scalar in all of so many lanes, or a vector as it is.
    pub fn widen(&mut self, reg: Reg, lanes: u32) -> Reg {
        match (self.shape(reg), self.as_number(reg)) {
            (shape, _) if shape.lanes == lanes => reg,
            (Shape { ty, .. }, Some(bits)) => self.constant(Shape { ty, lanes }, bits as u64),
            (Shape { ty, .. }, None) => self.pure(Op::Splat, Shape { ty, lanes }, &[reg], None),
        }
    }

    /// A mask of the lanes from one number to another. Both are small.
    pub fn lanes_between(&mut self, ends: [Reg; 2], lanes: u32) -> Reg {
        let (ty, mask) = (Type::Number(Number::Integer(32)), Shape { ty: Type::BOOL, lanes });
        let [first, last] = ends.map(|own| {
            let own = self.apply(Operation::Resize(Order::Signed), Shape::scalar(ty), &[own]);
            self.widen(own, lanes)
        });
        let numbers = self.pure(Op::LaneNumbers, Shape { ty, lanes }, &[], None);
        let tests = [[first, numbers], [numbers, last]]
            .map(|own| self.apply(Operation::AT_MOST, mask, &own));
        self.apply(Operation::And, mask, &tests)
    }

    /// Of two factors. A multiply-add negates a vector for free, but a scalar would not load straight
    /// into its lanes.
    pub fn negate_vector_instead(&mut self, factors: &mut [Reg]) {
        for (scalar, vector) in [(0, 1), (1, 0)] {
            let (own, shape) =
                (&self.code.instructions[factors[scalar]], self.shape(factors[vector]));
            if own.op == Op::Apply(Operation::Negate) && own.shape.lanes < shape.lanes {
                factors[scalar] = own.operands[0];
                factors[vector] = self.apply(Operation::Negate, shape, &[factors[vector]]);
            }
        }
    }

    /// One lane of a vector, or a scalar as it is.
    pub fn lane(&mut self, reg: Reg, lane: u32) -> Reg {
        let Shape { ty, lanes } = self.shape(reg);
        if lanes == 1 { reg } else { self.pure(Op::Extract(lane), Shape::scalar(ty), &[reg], None) }
    }

    pub fn gather(&mut self, ty: Type, scalars: &[Reg]) -> Reg {
        let shape = Shape { ty, lanes: scalars.len() as u32 };
        let empty = self.constant(shape, 0);
        (0..)
            .zip(scalars)
            .fold(empty, |all, (lane, &own)| self.pure(Op::Insert(lane), shape, &[all, own], None))
    }

    pub fn shuffle(&mut self, vectors: [Reg; 2], lanes: impl IntoIterator<Item = u32>) -> Reg {
        let lanes = Vec::from_iter(lanes);
        let shape = Shape { ty: self.shape(vectors[0]).ty, lanes: lanes.len() as u32 };
        self.pure(Op::Shuffle(lanes), shape, &vectors, None)
    }

    pub fn concatenate(&mut self, parts: &[Reg]) -> Reg {
        let [_, _, ..] = parts else { return parts[0] };
        let (left, right) = parts.split_at(parts.len() / 2);
        let halves = [left, right].map(|own| self.concatenate(own));
        self.shuffle(halves, 0..2 * self.shape(halves[0]).lanes)
    }

    pub fn variable(&mut self, shape: Shape) -> Variable {
        self.code.variables.push(shape)
    }

    pub fn get(&mut self, variable: Variable) -> Reg {
        self.ordered(Op::Get(variable), self.code.variables[variable], &[], None)
    }

    pub fn load(&mut self, shape: Shape, address: Reg) -> Reg {
        self.ordered(Op::Load { alignment: shape.ty.bytes() }, shape, &[address], None)
    }

    pub fn store(&mut self, value: Reg, address: Reg) {
        let alignment = self.shape(value).ty.bytes();
        self.push(Step::Store(super::Store {
            address,
            value,
            mask: None,
            alignment,
            origin: None,
        }));
    }

    /// Gives its counter.
    pub fn open_loop(&mut self) -> Reg {
        self.open(true);
        self.ordered(Op::Counter, Shape::INDEX, &[], None)
    }

    pub fn close_loop(&mut self, counter: Reg, [first, last]: [Reg; 2], source: LoopId) -> Loop {
        Loop { counter, first, last, body: self.close(), source, inherits_hints: false }
    }

    pub fn close_if(&mut self, test: Reg) {
        let then = self.close();
        if !then.is_empty() {
            self.push(Step::If(test, then, Vec::new()));
        }
    }
}
