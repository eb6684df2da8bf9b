//! Writes a plan's expressions and tests.

use llvm_sys::LLVMIntPredicate::{LLVMIntSLE, LLVMIntSLT};
use llvm_sys::LLVMOpcode::{LLVMAShr, LLVMAdd, LLVMAnd, LLVMMul, LLVMOr, LLVMSDiv, LLVMSRem};
use llvm_sys::prelude::LLVMTypeRef;
use rust_pass::model::{LoopId, Order, ValueId};
use rust_pass::transform::plan::{Closed, Expression, Test};

use super::Writer;
use crate::ffi;
use crate::ir::Value;

/// What an overflow means.
#[derive(Clone, Copy, PartialEq)]
pub enum Overflow {
    PicksOriginal,
    Impossible,
    Wraps,
}

impl Writer<'_> {
    pub(super) fn number(&mut self, expression: &Expression, overflow: Overflow) -> Value {
        let mut each = |parts: &[Expression]| {
            parts.iter().map(|part| self.number(part, overflow)).collect::<Vec<_>>().into_iter()
        };
        match expression {
            Expression::Constant(number) => self.code.number(*number),
            Expression::Name(name) => self.written.names[name],
            Expression::Input(id, order) => self.input(*id, *order),
            Expression::Iteration(id) => self.iteration(*id),
            Expression::Sum(parts) | Expression::Product(parts) => {
                let (parts, multiplies) =
                    (each(parts), matches!(expression, Expression::Product(_)));
                let neutral = self.code.number(multiplies.into());
                parts
                    .filter(|&part| part != neutral)
                    .reduce(|a, b| self.combine(multiplies, a, b, overflow))
                    .unwrap_or(neutral)
            }
            Expression::Least(parts) | Expression::Greatest(parts) => {
                let (parts, is_least) = (each(parts), matches!(expression, Expression::Least(_)));
                let pick = |a, b| {
                    self.code.select(
                        self.code.compare(LLVMIntSLT, a, b),
                        if is_least { a } else { b },
                        if is_least { b } else { a },
                    )
                };
                parts.reduce(pick).expect("an extreme of something")
            }
            Expression::Floor(of, by) => {
                let (of, code) = (self.number(of, overflow), &self.code);
                if by.count_ones() == 1 {
                    return code.binary(LLVMAShr, of, code.number(by.trailing_zeros().into()));
                }
                let [quotient, rest] =
                    [LLVMSDiv, LLVMSRem].map(|opcode| code.binary(opcode, of, code.number(*by)));
                code.exact_add(quotient, code.binary(LLVMAShr, rest, code.number(63)))
            }
            Expression::Select(choice) => {
                let (test, then, otherwise) = (
                    self.test(&choice.0, overflow),
                    self.number(&choice.1, overflow),
                    self.number(&choice.2, overflow),
                );
                self.code.select(test, then, otherwise)
            }
        }
    }

    pub(super) fn test(&mut self, test: &Test, overflow: Overflow) -> Value {
        match test {
            Test::AtMost(a, b) => {
                let (a, b) = (self.number(a, overflow), self.number(b, overflow));
                self.code.compare(LLVMIntSLE, a, b)
            }
            Test::All(parts) | Test::Any(parts) => {
                let (parts, is_all) = (
                    parts.iter().map(|part| self.test(part, overflow)).collect::<Vec<_>>(),
                    matches!(test, Test::All(_)),
                );
                let joined = parts
                    .into_iter()
                    .reduce(|a, b| self.code.binary(if is_all { LLVMAnd } else { LLVMOr }, a, b));
                joined.unwrap_or(self.code.module.integer(1, is_all.into()))
            }
        }
    }

    /// Only the number is ever hidden: LLVM must still see which object a pointer is into.
    pub(super) fn closed(&mut self, closed: &Closed, ty: LLVMTypeRef, is_hidden: bool) -> Value {
        let number = self.number(&closed.number, Overflow::Wraps);
        let number = if is_hidden { self.code.opaque(number) } else { number };
        let Some(base) = closed.base else { return self.code.resize(number, ty, true) };
        let base = self.outside(self.handles.values[base]);
        self.code.cast_pointer(
            self.code.element(self.code.integer_type(8), base, number, closed.in_bounds),
            ty,
        )
    }

    fn combine(&mut self, multiplies: bool, a: Value, b: Value, overflow: Overflow) -> Value {
        let code = &self.code;
        match overflow {
            Overflow::Wraps => code.binary(if multiplies { LLVMMul } else { LLVMAdd }, a, b),
            Overflow::Impossible if multiplies => code.exact_mul(a, b),
            Overflow::Impossible => code.exact_add(a, b),
            Overflow::PicksOriginal => {
                let name =
                    if multiplies { "llvm.smul.with.overflow" } else { "llvm.sadd.with.overflow" };
                let pair = code.intrinsic(name, &mut [a.ty()], &[a, b]);
                self.written.failures.push(code.field(pair, 1));
                code.field(pair, 0)
            }
        }
    }

    /// Frozen once, as early as it can be, so that every use sees one number.
    fn input(&mut self, id: ValueId, order: Order) -> Value {
        let (own, code) = (self.handles.values[id], &self.code);
        let value = self.outside(own);
        let block = if value == own { self.start } else { value.parent() };
        let bits = self.function.values[id].ty.width().expect("an input is a number");
        // The inliner cannot see a constant through a freeze.
        let freeze = || {
            if ffi::isNeverPoison(value.cxx()) {
                value
            } else {
                code.aside(block, block.end(), || code.freeze(value))
            }
        };
        let frozen = *self.written.frozen.entry(id).or_insert_with(freeze);
        code.widen(frozen, bits, order == Order::Signed)
    }

    /// Gives a loop around the region a counter.
    fn iteration(&mut self, id: LoopId) -> Value {
        let (function, handles, code) = (self.function, self.handles, &self.code);
        *self.iterations.entry(id).or_insert_with(|| {
            let header = handles.headers[id];
            let phi = header.insert_phi(code.number(0));
            let next =
                code.aside(header, header.end(), || code.binary(LLVMAdd, phi, code.number(1)));
            // A constant uses a block too, if the block's address is taken.
            let edges = header.as_value().users().filter(|user| user.is_instruction());
            for from in edges.map(Value::parent).collect::<Vec<_>>() {
                let known = handles.blocks.position(|&block| block == from);
                let repeats = known.is_none_or(|block| function.contains(id, block));
                phi.add_incoming(if repeats { next } else { code.number(0) }, from);
            }
            phi
        })
    }
}
