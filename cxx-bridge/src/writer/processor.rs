//! Tests whether the processor has AVX2. A program asks it only once.

use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use rust_pass::optimiser::machine::environment::is_elf;

use super::Writer;
use crate::cpuid;
use crate::ir::Value;

/// A byte that is 0 until the answer is known. Threads that race all write the same.
const SYMBOL: &std::ffi::CStr = c"__myanalysis_has_avx2";

impl Writer<'_> {
    pub(super) fn has_avx2(&mut self) -> Value {
        let [ask, known] = [c"xtool.ask", c"xtool.known"].map(|name| self.code.block(name));
        let (code, byte) = (&self.code, self.code.integer_type(8));
        let memory = code.shared_memory(SYMBOL, 1, 1, is_elf(&self.site.environment));
        let memory = code.pointer_to(byte, memory);
        let (kept, before) = (code.relaxed(code.load(byte, memory)), code.current());
        code.branch(code.is_null(kept), ask, known);

        code.enter(ask);
        let reply = code.call_function(cpuid::declare(code.module), &[]);
        code.hide_from_inliner(reply);
        self.written.calls.push(reply);
        code.relaxed(code.store(reply, memory));
        code.jump(known);

        code.enter(known);
        let answer = code.phi(byte);
        answer.add_incoming(kept, before);
        answer.add_incoming(reply, ask);
        code.compare(LLVMIntEQ, answer, code.module.integer(8, cpuid::YES))
    }
}
