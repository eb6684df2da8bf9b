//! Asks at run time how the back end has compiled a multiply-add, where the IR does not say.

use llvm_sys::LLVMOpcode::{LLVMFAdd, LLVMFMul};
use rust_pass::optimiser::loops::Probe;

use super::Writer;
use crate::ir::Value;

impl Writer<'_> {
    /// True if it was fused. The square of this factor is inexact, and the addend is minus its rounded value.
    pub(super) fn is_fused(&self, probe: Probe) -> Value {
        let (code, factor) = (&self.code, 1.0 + f32::EPSILON);
        let hidden = code.opaque(code.module.integer(32, factor.to_bits().into()));
        let addend = code.module.integer(32, (-factor * factor).to_bits().cast_signed().into());
        let [factor, addend] = [hidden, addend].map(|bits| code.as_float(bits));
        let sum = match probe {
            Probe::MultiplyAdd => {
                code.intrinsic("llvm.fmuladd", &mut [factor.ty()], &[factor, factor, addend])
            }
            Probe::Separate => code.binary(LLVMFAdd, code.binary(LLVMFMul, factor, factor), addend),
        };
        code.not(code.is_null(code.bit_cast(sum, hidden.ty())))
    }
}
