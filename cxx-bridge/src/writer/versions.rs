//! Writes one version of a nest, with the memory for its buffers.

use std::ffi::CStr;

use llvm_sys::LLVMOpcode::LLVMOr;
use llvm_sys::prelude::LLVMTypeRef;
use rust_pass::optimiser::loops::{Buffer, Version};
use rust_pass::optimiser::machine::environment::is_elf;

use super::Writer;
use super::builder::Callee;
use crate::ir::{Block, Value};

/// A wider alignment would cost a register, to realign the stack.
const STACK_ALIGNMENT: u32 = 16;

impl Writer<'_> {
    pub(super) fn version(&mut self, own: &Version) {
        let next = self.code.block(c"xtool.next");
        self.leave_if(self.code.not(self.value(own.condition)), next);
        let on_heap = Vec::from_iter(
            own.buffers
                .iter()
                .filter(|&&id| matches!(self.source.buffers[id], Buffer::Heap { .. })),
        );
        if !on_heap.is_empty() {
            self.leave_if_null(&[self.malloc().address, self.free().address], next);
        }
        let slot = own.slot.map(|size| (self.claim_slot(size, next), size));
        for &id in &own.buffers {
            let (code, byte) = (&self.code, self.code.integer_type(8));
            let start = match self.source.buffers[id] {
                Buffer::Stack { bytes } => {
                    let start =
                        code.aside(self.start, self.start.end(), || code.allocate(byte, bytes));
                    start.set_alignment(STACK_ALIGNMENT);
                    code.pointer_to(byte, start)
                }
                Buffer::Slot { offset } => code.element(
                    byte,
                    slot.expect("it was just claimed").0,
                    code.number(offset.into()),
                    true,
                ),
                Buffer::Heap { bytes } => code.call(self.malloc(), &[self.value(bytes)]),
            };
            self.written.buffers.insert(id, start);
        }
        let allocated = Vec::from_iter(on_heap.into_iter().map(|id| self.written.buffers[id]));
        let release = |this: &Self| {
            slot.inspect(|&(slot, size)| this.release_slot(slot, size));
            allocated.iter().for_each(|&start| _ = this.code.call(this.free(), &[start]));
        };
        if !allocated.is_empty() {
            let no_memory = self.code.block(c"xtool.nomemory");
            self.leave_if_null(&allocated, no_memory);
            self.code.aside(no_memory, None, || (release(self), self.code.jump(next)));
        }
        self.steps(&own.body);
        for (&variable, slot) in own.results.iter().zip(self.result_slots.clone()) {
            let place = self.variable(variable);
            self.code.store(self.code.load(self.ty(self.source.variables[variable]), place), slot);
        }
        release(self);
        self.code.give_back(self.code.module.integer(1, 1));
        self.code.enter(next);
    }

    fn leave_if_null(&mut self, pointers: &[Value], target: Block) {
        let tests = pointers.iter().map(|&own| self.code.is_null(own));
        let any = tests.reduce(|a, b| self.code.binary(LLVMOr, a, b)).expect("there is a pointer");
        self.leave_if(any, target);
    }

    fn malloc(&self) -> Callee {
        self.library(c"malloc", self.code.null().ty(), self.code.integer_type(64))
    }

    fn free(&self) -> Callee {
        self.library(c"free", self.code.void_type(), self.code.null().ty())
    }

    fn library(&self, name: &CStr, result: LLVMTypeRef, parameter: LLVMTypeRef) -> Callee {
        self.code.declare(name, result, parameter, is_elf(&self.site.environment))
    }
}
