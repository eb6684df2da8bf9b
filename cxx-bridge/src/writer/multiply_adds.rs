//! Writes a sum of a product so that LLVM has no say in how often it is rounded.

use llvm_sys::LLVMOpcode::LLVMFSub;
use rust_pass::transform::plan::Contraction;

use super::Writer;
use crate::ir::Value;

impl Writer<'_> {
    /// What stands in for the copy of a sum, which is then dead.
    pub(super) fn contract(&self, sum: Value, contraction: Contraction, with_fma: bool) -> Value {
        let (code, ty) = (&self.code, sum.ty());
        let signed = |side: usize, value: Value| {
            if side == 1 && sum.opcode() == LLVMFSub { code.negate(value) } else { value }
        };
        let term = |side: usize| signed(side, sum.operand(side as u32));
        let operands = match contraction {
            Contraction::Fused { product: side } => {
                let product = sum.operand(side as u32);
                [signed(side, product.operand(0)), product.operand(1), term(1 - side)]
            }
            // Multiplying by one is exact, and leaves no addition that could be fused.
            Contraction::Apart => {
                let one = || code.to_float(code.opaque(code.module.integer(32, 1)), ty);
                [term(0), code.aside(self.start, self.start.end(), one), term(1)]
            }
            Contraction::AsWritten => [0, 1, 2].map(|index| sum.operand(index)),
        };
        let name = if with_fma { "llvm.fma" } else { "llvm.fmuladd" };
        code.intrinsic(name, &mut [ty], &operands)
    }
}
