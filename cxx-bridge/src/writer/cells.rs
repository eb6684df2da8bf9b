//! The memory that holds the instances of scalars. LLVM turns single cells back into registers.

use std::ffi::CStr;

use llvm_sys::prelude::LLVMTypeRef;
use rust_pass::transform::plan::Count;

use super::Writer;
use super::builder::Callee;
use crate::ir::{Block, Value};

/// What `malloc` promises on every target.
const ALIGNMENT: u32 = 8;

impl Writer<'_> {
    pub(super) fn allocate(&mut self, refusal: Block) {
        if self.plan.cells.iter().any(|cells| matches!(cells.count, Count::OnHeap(_))) {
            let missing =
                [self.malloc(), self.free()].map(|callee| self.code.is_null(callee.address));
            self.written.failures.extend(missing);
            self.leave_on_failure(refusal);
        }
        if self.plan.cells.iter().any(|cells| matches!(cells.count, Count::InSlot { .. })) {
            self.written.slot = Some(self.claim_slot(refusal));
        }
        for cells in &self.plan.cells {
            let (code, ty) = (&self.code, self.handles.values[cells.like].ty());
            let start = match cells.count {
                Count::OnStack(count) => {
                    code.aside(self.start, self.start.end(), || code.allocate(ty, count))
                }
                Count::InSlot { offset } => {
                    let slot = self.written.slot.expect("it was just claimed");
                    code.element(code.integer_type(8), slot, code.number(offset.into()), true)
                }
                Count::OnHeap(count) => {
                    let end = code.element(ty, code.null(), self.written.names[&count], false);
                    let bytes = code.cast_pointer(end, code.integer_type(64));
                    let start = code.call(self.malloc(), &[bytes]);
                    code.promise_no_alias(start);
                    self.written.failures.push(code.is_null(start));
                    start
                }
            };
            self.written.cells.push(start);
        }
        if !self.written.failures.is_empty() {
            let no_memory = self.code.block(c"xtool.nomemory");
            self.leave_on_failure(no_memory);
            self.code.aside(no_memory, None, || (self.release(), self.code.jump(refusal)));
        }
    }

    pub(super) fn release(&self) {
        self.written.slot.inspect(|&slot| self.release_slot(slot));
        for (cells, &start) in self.plan.cells.iter().zip(&self.written.cells) {
            if let Count::OnHeap(_) = cells.count {
                self.code.call(self.free(), &[start]);
            }
        }
    }

    fn malloc(&self) -> Callee {
        self.library(c"malloc", self.code.null().ty(), self.code.integer_type(64))
    }

    fn free(&self) -> Callee {
        self.library(c"free", self.code.void_type(), self.code.null().ty())
    }

    fn library(&self, name: &CStr, result: LLVMTypeRef, parameter: LLVMTypeRef) -> Callee {
        self.code.declare(name, result, parameter, self.plan.is_elf)
    }

    pub(super) fn read(&self, cells: usize, index: Value) -> Value {
        let ty = self.handles.values[self.plan.cells[cells].like].ty();
        let address = self.code.element(ty, self.written.cells[cells], index, true);
        self.describe(cells, self.code.load(ty, address))
    }

    pub(super) fn write(&self, cells: usize, index: Value, value: Value) {
        let address = self.code.element(value.ty(), self.written.cells[cells], index, true);
        self.describe(cells, self.code.store(value, address));
    }

    fn describe(&self, cells: usize, access: Value) -> Value {
        access.set_alignment(access.alignment().min(ALIGNMENT));
        self.put_in_scope(access, self.plan.scopes.of_cells.get(&cells));
        access
    }
}
