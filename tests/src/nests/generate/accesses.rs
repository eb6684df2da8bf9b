//! Accesses: their subscripts, addresses and widths.

use std::cell::Cell;

use super::{Builder, Family, Obstacle};
use crate::nests::program::*;

impl Builder<'_> {
    pub(super) fn access(&mut self) -> Vec<Stmt> {
        let mut statements = Vec::new();
        let (pointer, size) = self.place(&mut statements);
        let mut datum = Datum { size, lanes: 1, order: Order::Plain };
        if self.favours(Family::Bytes, 35, 0) || self.favours(Family::Pointers, 10, 0) {
            datum.size = self.pick(&[1, 2, 4, 8]);
        }
        if self.favours(Family::Bytes, 25, 0) {
            datum.lanes = self.pick(&[2, 4, 8]);
        }
        if self.meets(Obstacle::Ordered) {
            let lock_free = size * 8 <= self.program.pointer_bits;
            datum.order =
                if lock_free && self.chance(40) { Order::Atomic } else { Order::Volatile };
        }
        let action = if self.meets(Obstacle::Call) {
            Action::Call
        } else if self.favours(Family::Intrinsics, 30, 0) {
            Action::Fill { length: self.length() }
        } else if self.favours(Family::Intrinsics, 50, 0) {
            let source = self.place(&mut statements).0;
            Action::Copy { source, length: self.length(), overlaps: Cell::default() }
        } else {
            self.load_or_store(datum)
        };
        statements.push(self.numbered(pointer, action));
        statements
    }

    pub(super) fn load_or_store(&mut self, datum: Datum) -> Action {
        if self.chance(55) { Action::Store(datum) } else { Action::Load(datum) }
    }

    pub(super) fn numbered(&mut self, pointer: Expr, action: Action) -> Stmt {
        let id = self.accesses;
        self.accesses += 1;
        Stmt::Access(Access { id, pointer, action, misaligned: Cell::default() })
    }

    fn length(&mut self) -> Expr {
        let ty = Int::unsigned(self.program.pointer_bits);
        let size = i128::from(self.element_size);
        match self.any_counter() {
            Some(counter) if self.chance(40) => {
                counter.cast(ty).plus(self.between(0, 3)).by(Op::Mul, size)
            }
            _ if self.chance(30) => Expr::constant(ty, self.between(0, 20)),
            _ => Expr::constant(ty, size * self.between(1, 6)),
        }
    }

    /// An address, and the size of what lies there.
    fn place(&mut self, before: &mut Vec<Stmt>) -> (Expr, u32) {
        let mut size = self.element_size;
        let pointers = self.pointers.clone();
        if !pointers.is_empty() && self.chance(75) {
            let pointer = Expr::Var(self.pick(&pointers));
            let index = match self.between(0, 4) {
                0 | 1 => return (pointer, size),
                2 => self.subscript(0),
                _ => Expr::constant(Int::signed(32), self.between(-3, 3)),
            };
            return (pointer.element(size, index), size);
        }
        // Two distinct arrays are too easy to be worth many pairs.
        let second = self.meets(Obstacle::Overlap) || self.favours(Family::Intrinsics, 12, 3);
        let mut base = Expr::Var(ARRAYS[usize::from(second)]);
        if !self.counters.is_empty() && self.meets(Obstacle::VaryingBase) {
            let other = Expr::Var(ARRAYS[1]).element(size, self.subscript(0));
            base = Expr::Select(Box::new((self.comparison(), base, other)));
        }
        if self.meets(Obstacle::Indirect) {
            let (set, datum) = self.lookup();
            before.push(set);
            base = base.element(size, datum);
            if self.chance(50) {
                return (base, size);
            }
        }
        if self.favours(Family::Bytes, if size >= 4 { 60 } else { 10 }, 0) {
            let field = self.pick(&[0, 1, 2, 3, 4, 4]);
            let indices = (0..=field / 4).map(|dimension| self.subscript(dimension)).collect();
            return (base.address(Shape::Field(field), indices), FIELDS[field].1);
        }
        if self.favours(Family::Bytes, 30, 0) {
            size = self.pick(&[1, 2, 4, 8]);
        }
        let extent = |extent: &i128| Expr::constant(Int::signed(32), *extent);
        let extents = self.extents.iter().map(extent).collect();
        let indices = (0..=self.extents.len()).map(|dimension| self.subscript(dimension)).collect();
        let mut pointer = base.address(Shape::Array { size, extents }, indices);
        if self.favours(Family::Bytes, 25, 0) {
            pointer = pointer.element(1, Expr::constant(Int::signed(32), self.between(-3, 7)));
        }
        (pointer, size)
    }

    pub(super) fn subscript(&mut self, dimension: usize) -> Expr {
        let coefficients =
            if self.chance(60) { self.template[dimension] } else { self.coefficients() };
        let family = self.family;
        let constant = match family {
            Family::Symbolic => self.between(-2, 2),
            _ if self.chance(15) => self.between(-12, 20),
            _ => self.pick(&[0, 0, 0, 1, 1, 2, 3, 4, -1, -2]),
        };
        let mut index = self.affine(self.index_type, &coefficients, constant);
        match family {
            Family::Division if self.chance(85) => index = self.divided(index),
            Family::Wrapping if self.chance(85) => index = self.wrapped(coefficients, constant),
            Family::Symbolic if self.chance(30) => {
                let op = self.pick(&[Op::Add, Op::Add, Op::Sub]);
                index = index.binary(op, self.any_parameter().expect("there is one"));
            }
            _ => {}
        }
        if self.meets(Obstacle::Product)
            && let Some(counter) = self.any_counter()
        {
            index = index.binary(Op::Mul, counter);
        }
        if index.int().bits > self.program.pointer_bits {
            index = index.cast(Int::signed(self.program.pointer_bits));
        }
        index
    }

    fn divided(&mut self, mut index: Expr) -> Expr {
        if self.program.parameters.is_empty() && self.chance(25) {
            let Int { bits, signed } = index.int();
            index = index.cast(Int { bits, signed: !signed });
        }
        let negative = if index.int().signed { -3 } else { 6 };
        let (op, by) = match self.between(0, 9) {
            0..=1 => (Op::Div, self.pick(&[2, 2, 3, 4, 5, 8, negative])),
            2..=4 => (Op::Rem, self.pick(&[2, 3, 4, 5, 7, 8, 16, negative])),
            5 => (Op::Shl, self.between(1, 3)),
            6 => (Op::Shr, self.between(1, 3)),
            _ => (Op::And, self.pick(&[1, 3, 3, 7, 7, 15, -2, -4, 6, 12, 5])),
        };
        let index = index.by(op, by);
        match (self.between(0, 9), self.any_counter()) {
            (0, _) => self.divided(index),
            (1, _) => index.plus(self.between(-2, 3)),
            (2, Some(counter)) => index.binary(Op::Add, counter),
            (3, Some(counter)) => index.by(Op::Mul, 4).binary(Op::Add, counter.by(Op::Rem, 4)),
            _ => index,
        }
    }

    fn wrapped(&mut self, mut coefficients: [i128; MAX_DEPTH], mut constant: i128) -> Expr {
        let bits = self.pick(&[8, 8, 8, 16, 16, 32, 32, 64]);
        let ty = Int { bits, signed: self.chance(50) };
        if self.chance(if bits == 8 { 40 } else { 75 }) {
            let level = self.between(0, self.counters.len().max(1) as i128 - 1) as usize;
            // At 64 bits, either the address wraps back into the array or the array is vast.
            let below =
                self.pick(if bits == 64 { &[1, 2, 3, 12, 24, 32] } else { &[1, 2, 2, 3, 3, 4] });
            coefficients[level] = (1 << (bits - below)) + self.pick(&[0, 0, 0, 1, -1]);
        } else if bits < 64 && self.chance(60) {
            constant += ty.largest() - self.between(0, 6);
        }
        let wide = if bits < 32 && self.chance(50) { Int::signed(32) } else { ty };
        let mut index = self.affine(wide, &coefficients, constant);
        if let Some(parameter) = self.any_parameter()
            && self.chance(60)
        {
            index = index.binary(Op::Add, parameter);
        }
        let index = index.cast(ty);
        if bits >= 32 && self.chance(20) { index.by(Op::Shr, i128::from(bits) - 4) } else { index }
    }
}
