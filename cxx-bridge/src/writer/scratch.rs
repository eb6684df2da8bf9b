//! Claims a slot of the program's scratch memory, for buffers that are too large for the stack.
//!
//! A slot is taken with one atomic exchange, and nobody waits for one. So new code is safe in many
//! threads at once and in a signal handler.

use llvm_sys::LLVMIntPredicate::LLVMIntNE;
use llvm_sys::LLVMOpcode::{LLVMAdd, LLVMAnd, LLVMLShr, LLVMMul};
use rust_pass::driver::marks::JUDGED;
use rust_pass::optimiser::loops::{LINE_BYTES, SLOT_BYTES};
use rust_pass::optimiser::machine::environment::is_elf;

use super::Writer;
use crate::ir::{Block, Value};
use crate::loops::Latches;

/// One for each size of slot. Objects share a symbol, so another layout needs another name.
const SYMBOLS: [&std::ffi::CStr; 2] = [c"__myanalysis_scratch_1", c"__myanalysis_scratch_2"];
const SLOTS: u32 = 64;
/// The most that every object format gives a common symbol.
const ALIGNMENT: u32 = 32;

impl Writer<'_> {
    /// The start of a free slot. If there is none, control goes to `refusal`.
    pub(super) fn claim_slot(&mut self, size: usize, refusal: Block) -> Value {
        let [search, next, found] =
            [c"xtool.search", c"xtool.taken", c"xtool.found"].map(|name| self.code.block(name));
        // Each slot is followed by a line that says whether it is taken.
        let stride = SLOT_BYTES[size] + LINE_BYTES;
        let (code, byte) = (&self.code, self.code.integer_type(8));
        let with = |opcode, value, number: i64| code.binary(opcode, value, code.number(number));
        let memory = code.shared_memory(
            SYMBOLS[size],
            SLOTS * stride + ALIGNMENT,
            ALIGNMENT,
            is_elf(&self.site.environment),
        );
        let misalignment = with(LLVMAnd, code.widen(memory, 64, false), ALIGNMENT.into());
        let memory = code.element(byte, memory, misalignment, true);
        // Threads have different stacks, and so begin their searches at different slots.
        let local = code.aside(self.start, self.start.end(), || code.allocate(byte, 1));
        let stack = with(LLVMLShr, code.widen(local, 64, false), 16);
        let first = with(LLVMLShr, with(LLVMMul, stack, 0x9e37_79b9), 26);
        let before = code.current();
        code.jump(search);

        code.enter(search);
        let tries = code.phi(first.ty());
        let index = with(LLVMAnd, code.binary(LLVMAdd, first, tries), (SLOTS - 1).into());
        let slot = code.element(byte, memory, with(LLVMMul, index, stride.into()), true);
        let was_taken = code.acquire(self.flag_of(slot, size), code.module.integer(8, 1));
        code.branch(code.is_null(was_taken), found, next);

        code.enter(next);
        let more = with(LLVMAdd, tries, 1);
        let again =
            code.branch(code.compare(LLVMIntNE, more, code.number(SLOTS.into())), search, refusal);
        Latches::of(again).mark(code.module, "llvm.loop.disable_nonforced");
        Latches::of(again).mark(code.module, JUDGED);
        tries.add_incoming(code.number(0), before);
        tries.add_incoming(more, next);
        code.enter(found);
        slot
    }

    pub(super) fn release_slot(&self, slot: Value, size: usize) {
        self.code.release(self.flag_of(slot, size), self.code.module.integer(8, 0));
    }

    fn flag_of(&self, slot: Value, size: usize) -> Value {
        self.code.element(
            self.code.integer_type(8),
            slot,
            self.code.number(SLOT_BYTES[size].into()),
            true,
        )
    }
}
