//! Loops: their bounds, steps, exit tests and induction pointers.

use super::{Builder, Family, Obstacle};
use crate::nests::program::*;

pub struct Header {
    pub counter: Var,
    pub first: Expr,
    pub step: i128,
    pub test: Cond,
}

impl Builder<'_> {
    pub(super) fn counted_loop(&mut self) -> Vec<Stmt> {
        let mut before = Vec::new();
        let mut header = if self.favours(Family::Wrapping, 35, 0) {
            self.wrapping_header()
        } else {
            self.header(&mut before)
        };
        let mut steps = Vec::new();
        let outer_pointers = self.pointers.len();
        if self.favours(Family::Pointers, 85, 0) || self.favours(Family::Symbolic, 8, 0) {
            self.induction_pointer(&mut header, &mut before, &mut steps);
        }
        if self.meets(Obstacle::VaryingBase) {
            self.wandering_pointer(&mut before, &mut steps);
        }
        self.counters.push(header.counter);
        let mut body = self.block();
        self.counters.pop();
        self.pointers.truncate(outer_pointers);
        body.extend(steps);
        before.extend(self.close_loop(header, body));
        before
    }

    pub(super) fn close_loop(&mut self, header: Header, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let Header { counter, first, step, test } = header;
        body.push(Stmt::Set(counter, Expr::Var(counter).plus(step)));
        let rotated = self.chance(50);
        // With symbolic sizes, a body that runs even when the size is 0 would spoil most rows.
        let guarded = rotated && (!self.program.parameters.is_empty() || self.chance(75));
        let mut statement = Stmt::Loop(Loop { test: test.clone(), rotated, body });
        if guarded {
            statement = Stmt::If(test, vec![statement], Vec::new());
        }
        vec![Stmt::Set(counter, first), statement]
    }

    fn trips(&mut self) -> i128 {
        match (self.family, self.depth) {
            _ if self.chance(3) => 1,
            _ if !self.program.parameters.is_empty() => self.between(2, 4),
            (Family::Wrapping, 1) if self.chance(40) => self.between(100, 600),
            (_, 1) => self.between(3, 40),
            (_, 2) => self.between(2, 12),
            (_, 3) => self.between(2, 7),
            _ => self.between(2, 4),
        }
    }

    fn header(&mut self, before: &mut Vec<Stmt>) -> Header {
        let ty = self.counter_type;
        let counter = self.local('i', Some(ty));
        let symbolic = self.program.parameters.iter().any(|parameter| parameter.ty == Some(ty))
            && !matches!(self.family, Family::Wrapping | Family::Opaque);
        let strides: &[i128] =
            if symbolic { &[1, 1, 1, 1, 2, 3] } else { &[1, 1, 1, 1, 1, 2, 2, 3, 4, 7] };
        let stride = self.pick(strides);
        let descends = self.chance(25);
        // An unsigned counter that descends needs room to stop above 0.
        let floor = if !ty.signed && descends { stride } else { 0 };
        let start = floor + self.pick(&[0, 0, 0, 1, 2, if ty.signed { -3 } else { 3 }]);
        let span = stride * self.trips();
        let (mut low, mut high) = (Expr::constant(ty, start), Expr::constant(ty, start + span));
        if symbolic && self.chance(75) {
            let offset = self.pick(&[0, 0, 0, 1, if ty.signed { -1 } else { 2 }]);
            high = self.any_parameter().expect("there is one").plus(offset);
        } else if symbolic && self.chance(40) {
            low = self.any_parameter().expect("there is one").plus(floor);
        }
        if let Some(outer) = self.any_counter()
            && self.favours(Family::Bounds, 85, 15)
        {
            (low, high) = self.dependent_bounds(outer.cast(ty).plus(floor), low, high);
        }
        if self.meets(Obstacle::DataBound) {
            let (set, datum) = self.lookup();
            before.push(set);
            high = datum.cast(ty);
        }
        let lands = matches!((&low, &high), (Expr::Const(..), Expr::Const(..)))
            || matches!((&low, &high), (Expr::Const(_, 0), Expr::Var(_)))
                && stride == 1
                && !ty.signed;
        let relation = match (descends, self.chance(30)) {
            _ if lands && self.chance(25) => Relation::Ne,
            (false, false) => Relation::Lt,
            (false, true) => Relation::Le,
            (true, false) => Relation::Gt,
            (true, true) => Relation::Ge,
        };
        let (first, limit, step) =
            if descends { (high, low, -stride) } else { (low, high, stride) };
        Header { counter, first, step, test: Expr::Var(counter).compare(relation, limit) }
    }

    fn dependent_bounds(&mut self, outer: Expr, low: Expr, high: Expr) -> (Expr, Expr) {
        let outer = if self.chance(15) { outer.by(Op::Mul, 2) } else { outer };
        let back = if outer.int().signed { self.between(0, 3) } else { 0 };
        let ahead = outer.clone().plus(self.between(1, 4));
        let behind = outer.clone().plus(-back);
        match self.between(0, 8) {
            0 => (outer.plus(self.between(0, 1)), high),
            1 | 2 => (low, outer.plus(self.between(0, 1))),
            3 => (behind, ahead),
            4 if outer.int().signed => (low, high.binary(Op::Sub, outer)),
            4 | 5 => (outer, ahead.binary(Op::Min, high)),
            6 => (behind.binary(Op::Max, low), high),
            7 => (low, ahead.binary(Op::Max, high)),
            _ => (behind.binary(Op::Max, low), ahead.binary(Op::Min, high)),
        }
    }

    /// A counter that passes the end of its type.
    fn wrapping_header(&mut self) -> Header {
        let ty = Int { bits: self.pick(&[8, 8, 8, 16, 32]), signed: self.chance(40) };
        let counter = self.local('i', Some(ty));
        let step = self.pick(&[1, 1, 1, 2, 3, 5, -1, -1, -3, (1 << (ty.bits - 3)) + 1]);
        let trips = self.trips().max(2);
        let start = ty.largest() + i128::from(step < 0) - step * self.between(0, trips - 1);
        let test = match self.chance(80) {
            true => Expr::Var(counter).compare_to(Relation::Ne, start + step * trips),
            // It is the wrap that ends this loop.
            false if step > 0 => Expr::Var(counter).compare_to(Relation::Ge, start),
            false => Expr::Var(counter).compare_to(Relation::Le, start),
        };
        Header { counter, first: Expr::constant(ty, start), step, test }
    }

    fn induction_pointer(
        &mut self,
        header: &mut Header,
        before: &mut Vec<Stmt>,
        steps: &mut Vec<Stmt>,
    ) {
        let long = Int::signed(self.program.pointer_bits);
        let size = self.element_size;
        let start = match self.pointers.last().copied() {
            Some(outer) if self.chance(70) => Expr::Var(outer),
            _ => Expr::Var(ARRAYS[0]).element(size, self.subscript(0)),
        };
        let pointer = self.local('p', None);
        let step = self.pick(&[1, 1, 1, 2, 3, -1, -2, 8]);
        let advanced = |by| Expr::Var(pointer).element(size, Expr::constant(long, by));
        before.push(Stmt::Set(pointer, start));
        steps.push(Stmt::Set(pointer, advanced(step)));
        if self.chance(40) {
            let end = self.local('e', None);
            before.push(Stmt::Set(end, advanced(step * self.trips())));
            // Without `inbounds`, the order of two pointers depends on where the array lies.
            let relation = match self.program.flags == Flags::None || self.chance(50) {
                true => Relation::Ne,
                false if step > 0 => Relation::Lt,
                false => Relation::Gt,
            };
            header.test = Expr::Var(pointer).compare(relation, Expr::Var(end));
        }
        self.pointers.push(pointer);
    }

    /// A pointer that changes array, moves by unknown amounts, or is moved by an inner loop.
    fn wandering_pointer(&mut self, before: &mut Vec<Stmt>, steps: &mut Vec<Stmt>) {
        let size = self.element_size;
        if let Some(&outer) = self.pointers.last() {
            let next = Expr::Var(outer).element(size, Expr::constant(Int::signed(32), 1));
            steps.push(Stmt::Set(outer, next));
            return;
        }
        let pointer = self.local('p', None);
        before.push(Stmt::Set(pointer, Expr::Var(ARRAYS[0])));
        if self.chance(50) {
            let (other, spare) = (self.local('p', None), self.local('p', None));
            before.push(Stmt::Set(other, Expr::Var(ARRAYS[1])));
            steps.push(Stmt::Set(spare, Expr::Var(pointer)));
            steps.push(Stmt::Set(pointer, Expr::Var(other)));
            steps.push(Stmt::Set(other, Expr::Var(spare)));
            self.pointers.push(other);
        } else {
            let (set, datum) = self.lookup();
            steps.extend([
                set,
                Stmt::Set(pointer, Expr::Var(pointer).element(size, datum.plus(-2))),
            ]);
        }
        self.pointers.push(pointer);
    }
}
