//! Asks the processor whether it has AVX2. That takes no library, and is done once for a program.

use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use rust_pass::optimiser::machine::environment::is_elf;

use super::Writer;
use crate::ir::Value;

/// A byte that is 0 until the answer is known. Threads that race all write the same.
const SYMBOL: &std::ffi::CStr = c"__myanalysis_has_avx2";
const YES: i64 = 2;

/// Gives 1 for no and 2 for yes, by the steps in volume 1 of Intel's manual, "Detection of Intel AVX2".
/// Leaf 1 must list SSE3 to SSE4.2, POPCNT, AVX and OSXSAVE, and the system must save the wide registers.
/// `rbx` may be the frame's base, so it cannot be listed as clobbered.
const QUESTION: [&str; 2] = [
    "movq %rbx, %r11; movl $$1, $0
     xorl %eax, %eax; cpuid; cmpl $$7, %eax; jb 7f
     movl $$1, %eax; cpuid; notl %ecx; testl $$0x18980201, %ecx; jnz 7f
     xorl %ecx, %ecx; xgetbv; notl %eax; testl $$6, %eax; jnz 7f
     movl $$7, %eax; xorl %ecx, %ecx; cpuid; btl $$5, %ebx; adcl $$0, $0
     7: movq %r11, %rbx",
    "={r10},~{rax},~{rcx},~{rdx},~{r11},~{flags}",
];

impl Writer<'_> {
    pub(super) fn has_avx2(&mut self) -> Value {
        let [ask, known] = [c"xtool.ask", c"xtool.known"].map(|name| self.code.block(name));
        let (code, byte) = (&self.code, self.code.integer_type(8));
        let memory = code.shared_memory(SYMBOL, 1, 1, is_elf(&self.site.environment));
        let memory = code.pointer_to(byte, memory);
        let (kept, before) = (code.relaxed(code.load(byte, memory)), code.current());
        code.branch(code.is_null(kept), ask, known);

        code.enter(ask);
        let reply = code.assembly(QUESTION, code.integer_type(32), &[], true);
        let reply = code.resize(reply, byte, false);
        code.relaxed(code.store(reply, memory));
        code.jump(known);

        code.enter(known);
        let answer = code.phi(byte);
        answer.add_incoming(kept, before);
        answer.add_incoming(reply, ask);
        code.compare(LLVMIntEQ, answer, code.module.integer(8, YES))
    }
}
