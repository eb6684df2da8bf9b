//! LLVM's instructions for each [`Operation`], in both directions.

use llvm_sys::LLVMIntPredicate::{self, *};
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::LLVMTypeKind::{LLVMDoubleTypeKind, LLVMFloatTypeKind, LLVMIntegerTypeKind};
use llvm_sys::core::{LLVMGetIntTypeWidth, LLVMGetTypeKind};
use rust_pass::model::Order::{Signed, Unsigned};
use rust_pass::model::{INTRINSICS, Number, Operation, Order, Outcomes};

use crate::ir::Value;

/// Those with two operands, and the conversions.
pub const OPCODES: [(Operation, LLVMOpcode); 22] = [
    (Operation::Add, LLVMAdd),
    (Operation::Sub, LLVMSub),
    (Operation::Mul, LLVMMul),
    (Operation::Div(Signed), LLVMSDiv),
    (Operation::Div(Unsigned), LLVMUDiv),
    (Operation::Rem(Signed), LLVMSRem),
    (Operation::Rem(Unsigned), LLVMURem),
    (Operation::ShiftLeft, LLVMShl),
    (Operation::ShiftRight(Signed), LLVMAShr),
    (Operation::ShiftRight(Unsigned), LLVMLShr),
    (Operation::And, LLVMAnd),
    (Operation::Or, LLVMOr),
    (Operation::Xor, LLVMXor),
    (Operation::FloatAdd, LLVMFAdd),
    (Operation::FloatSub, LLVMFSub),
    (Operation::FloatMul, LLVMFMul),
    (Operation::FloatDiv, LLVMFDiv),
    (Operation::ToFloat(Signed), LLVMSIToFP),
    (Operation::ToFloat(Unsigned), LLVMUIToFP),
    (Operation::ToInteger(Signed), LLVMFPToSI),
    (Operation::ToInteger(Unsigned), LLVMFPToUI),
    (Operation::Reinterpret, LLVMBitCast),
];

/// Beside [`INTRINSICS`].
pub const NAMES: [(Operation, &str); 5] = [
    (Operation::Min(Signed), "smin"),
    (Operation::Min(Unsigned), "umin"),
    (Operation::Max(Signed), "smax"),
    (Operation::Max(Unsigned), "umax"),
    (Operation::Abs, "abs"),
];

pub const PREDICATES: [(Outcomes, Order, LLVMIntPredicate); 6] = [
    (Outcomes::EQUAL, Signed, LLVMIntEQ),
    (Outcomes::LESS.union(Outcomes::GREATER), Signed, LLVMIntNE),
    (Outcomes::LESS, Signed, LLVMIntSLT),
    (Outcomes::LESS, Unsigned, LLVMIntULT),
    (Outcomes::LESS.union(Outcomes::EQUAL), Signed, LLVMIntSLE),
    (Outcomes::LESS.union(Outcomes::EQUAL), Unsigned, LLVMIntULE),
];

pub fn number(value: Value) -> Option<Number> {
    // SAFETY: the type is live, and only an integer is asked for its width.
    unsafe {
        match LLVMGetTypeKind(value.ty()) {
            LLVMFloatTypeKind => Some(Number::Float),
            LLVMDoubleTypeKind => Some(Number::Double),
            LLVMIntegerTypeKind => u8::try_from(LLVMGetIntTypeWidth(value.ty()))
                .ok()
                .filter(|&bits| bits <= 64)
                .map(Number::Integer),
            _ => None,
        }
    }
}

/// The model swaps the operands of `>` and `>=`, so those come back as `<` and `<=`.
pub fn operation(value: Value) -> Option<Operation> {
    let opcode = value.is_instruction().then(|| value.opcode())?;
    let count = if opcode == LLVMCall { value.argument_count() } else { value.operand_count() };
    (0..count)
        .map(|index| value.operand(index))
        .chain([value])
        .try_for_each(|own| number(own).map(drop))?;
    Some(match opcode {
        LLVMICmp => {
            let predicate = match value.integer_predicate() {
                LLVMIntSGT => LLVMIntSLT,
                LLVMIntUGT => LLVMIntULT,
                LLVMIntSGE => LLVMIntSLE,
                LLVMIntUGE => LLVMIntULE,
                own => own,
            };
            PREDICATES
                .iter()
                .find(|own| own.2 == predicate)
                .map(|own| Operation::Compare(own.0, own.1))?
        }
        LLVMFCmp => {
            let (outcomes, both) = (
                Outcomes::from_bits(value.float_predicate() as u8)?,
                Outcomes::LESS | Outcomes::GREATER,
            );
            Operation::FloatCompare(if outcomes & both == Outcomes::GREATER {
                outcomes ^ both
            } else {
                outcomes
            })
        }
        LLVMFNeg => Operation::Negate,
        LLVMSelect => Operation::Select,
        LLVMFreeze => Operation::Freeze,
        LLVMSExt | LLVMTrunc => Operation::Resize(Signed),
        LLVMZExt => Operation::Resize(Unsigned),
        LLVMFPExt | LLVMFPTrunc => Operation::ResizeFloat,
        LLVMCall => {
            let name = str::from_utf8(value.callee()?.name())
                .ok()?
                .strip_prefix("llvm.")?
                .rsplit_once('.')?
                .0;
            let all = INTRINSICS.iter().map(|&own| (Operation::Intrinsic(own), own));
            all.chain(NAMES).find(|own| own.1 == name)?.0
        }
        _ => OPCODES.iter().find(|own| own.1 == opcode)?.0,
    })
}
