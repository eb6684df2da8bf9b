//! Reads the instructions and constants that compute values.

use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::LLVMRealPredicate::*;
use rust_pass::model::Order::{Signed, Unsigned};
use rust_pass::model::{self, Flags, Op, Operator, Origin, Predicate, Type, ValueId};
use smallvec::{SmallVec, smallvec};

use super::intrinsics::{self, Intrinsic};
use super::{Detail, Reader};
use crate::ffi::{self, TypeKind, ValueFacts, ValueKind};
use crate::ir::Value;

type Operands = SmallVec<[Value; 4]>;

fn type_of(facts: &ValueFacts) -> Type {
    match (facts.type_kind, facts.width) {
        (TypeKind::Integer, width @ 1..=64) => Type::Integer(width as u8),
        (TypeKind::Pointer, width @ 1..=64) => Type::Pointer(width as u8),
        (TypeKind::Vector, _) => Type::Vector,
        _ => Type::Other,
    }
}

fn flags_of(facts: &ValueFacts) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::NO_SIGNED_WRAP, facts.no_signed_wrap || facts.disjoint);
    flags.set(Flags::NO_UNSIGNED_WRAP, facts.no_unsigned_wrap || facts.disjoint);
    flags.set(Flags::REASSOCIATE, facts.reassociate);
    flags
}

fn operator(opcode: LLVMOpcode) -> Option<Operator> {
    Some(match opcode {
        LLVMAdd => Operator::Add,
        LLVMSub => Operator::Sub,
        LLVMMul => Operator::Mul,
        LLVMSDiv => Operator::Div(Signed),
        LLVMUDiv => Operator::Div(Unsigned),
        LLVMSRem => Operator::Rem(Signed),
        LLVMURem => Operator::Rem(Unsigned),
        LLVMShl => Operator::ShiftLeft,
        LLVMAShr => Operator::ShiftRight(Signed),
        LLVMLShr => Operator::ShiftRight(Unsigned),
        LLVMAnd => Operator::And,
        LLVMOr => Operator::Or,
        LLVMXor => Operator::Xor,
        LLVMFAdd => Operator::FloatAdd,
        LLVMFSub => Operator::FloatSub,
        LLVMFMul => Operator::FloatMul,
        LLVMFDiv => Operator::FloatDiv,
        _ => return None,
    })
}

/// A comparison's predicate, and whether its operands must be swapped.
fn predicate(compare: Value, opcode: LLVMOpcode) -> Option<(Predicate, bool)> {
    if opcode == LLVMFCmp {
        return match compare.float_predicate() {
            LLVMRealOLT | LLVMRealOLE | LLVMRealULT | LLVMRealULE => {
                Some((Predicate::FloatLess, false))
            }
            LLVMRealOGT | LLVMRealOGE | LLVMRealUGT | LLVMRealUGE => {
                Some((Predicate::FloatLess, true))
            }
            _ => None,
        };
    }
    Some(match compare.integer_predicate() {
        LLVMIntEQ => (Predicate::Equal, false),
        LLVMIntNE => (Predicate::NotEqual, false),
        LLVMIntSLT => (Predicate::Less(Signed), false),
        LLVMIntSGT => (Predicate::Less(Signed), true),
        LLVMIntSLE => (Predicate::AtMost(Signed), false),
        LLVMIntSGE => (Predicate::AtMost(Signed), true),
        LLVMIntULT => (Predicate::Less(Unsigned), false),
        LLVMIntUGT => (Predicate::Less(Unsigned), true),
        LLVMIntULE => (Predicate::AtMost(Unsigned), false),
        LLVMIntUGE => (Predicate::AtMost(Unsigned), true),
    })
}

impl Reader<'_> {
    /// The number of a value. [`Self::read_values`] fills it in later, so chains need no recursion.
    pub(super) fn value(&mut self, value: Value) -> ValueId {
        *self.values.entry(value).or_insert_with(|| self.handles.values.push(value))
    }

    pub(super) fn read_values(&mut self) {
        self.function.values.reserve(4 * self.handles.values.len());
        self.values.reserve(2 * self.values.len());
        while let Some(&value) = self.handles.values.get(self.function.values.next_idx()) {
            let facts = self.host.valueFacts(value.cxx());
            let ty = type_of(&facts);
            let block =
                (facts.kind == ValueKind::Instruction).then(|| self.blocks[&value.parent()]);
            let is_whole = self.detail >= Detail::Everything && block.is_some();
            let (op, operands) = match facts.kind {
                ValueKind::Integer if ty.width().is_some() => {
                    (Op::Constant(value.integer()), Operands::new())
                }
                ValueKind::Null => (Op::Constant(0), Operands::new()),
                ValueKind::Undefined => (Op::Undefined, Operands::new()),
                _ if ty.width().is_none() && !is_whole => (Op::Other, Operands::new()),
                ValueKind::Instruction
                    if self.detail == Detail::Outline
                        && matches!(ty, Type::Integer(_))
                        && block.is_some_and(|own| self.function.blocks[own].owner.is_none()) =>
                {
                    (Op::Other, Operands::new())
                }
                ValueKind::Instruction => self.operation(value, value.opcode(), &facts, is_whole),
                ValueKind::Expression => {
                    self.operation(value, value.expression_opcode(), &facts, false)
                }
                _ => (input(value, ty), Operands::new()),
            };
            let operands = operands.into_iter().map(|operand| self.value(operand)).collect();
            self.function.values.push(model::Value { op, ty, block, operands });
        }
    }

    fn operation(
        &mut self,
        value: Value,
        opcode: LLVMOpcode,
        facts: &ValueFacts,
        is_whole: bool,
    ) -> (Op, Operands) {
        let first = |count| (0..count).map(|index| value.operand(index)).collect::<Operands>();
        let all = || first(value.operand_count());
        let ty = type_of(facts);
        let source = || self.host.valueFacts(value.operand(0).cxx());
        let op = match opcode {
            LLVMOr if facts.disjoint => Op::Arithmetic(Operator::Add, flags_of(facts)),
            _ if let Some(operator) = operator(opcode) => Op::Arithmetic(operator, flags_of(facts)),
            LLVMICmp | LLVMFCmp
                if facts.kind == ValueKind::Instruction
                    && let Some((predicate, swap)) = predicate(value, opcode) =>
            {
                return (
                    Op::Compare(predicate),
                    smallvec![value.operand(swap.into()), value.operand((!swap).into())],
                );
            }
            LLVMZExt => Op::ZeroExtend { non_negative: facts.non_negative },
            LLVMSExt => Op::SignExtend,
            LLVMTrunc => Op::Truncate,
            LLVMSelect => Op::Select,
            LLVMBitCast | LLVMPtrToInt
                if ty.width().is_some() && type_of(&source()).width() == ty.width() =>
            {
                Op::Copy
            }
            LLVMFreeze if ffi::isNeverPoison(value.operand(0).cxx()) => Op::Copy,
            LLVMPHI => Op::Phi(
                (0..value.operand_count())
                    .map(|index| self.blocks[&value.incoming_block(index)])
                    .collect(),
            ),
            LLVMGetElementPtr if let Some(offset) = self.offset(value, facts) => return offset,
            LLVMCall
                if let Some(intrinsic) = intrinsics::called_by(value)
                    && let Some(op) = computed_by(intrinsic, facts) =>
            {
                let count = if matches!(op, Op::Copy) { 1 } else { value.argument_count() };
                return (op, first(count));
            }
            LLVMCall
                if let Some(returned) = Value::from_cxx(ffi::returnedArgument(value.cxx())) =>
            {
                return (
                    Op::Copy,
                    [returned]
                        .into_iter()
                        .chain(if is_whole { all() } else { Operands::new() })
                        .collect(),
                );
            }
            _ => {
                let access = || {
                    self.handles
                        .effect_ids
                        .get(&value)
                        .and_then(|&id| self.function.effects[id].accesses().next())
                };
                let op = match opcode {
                    LLVMLoad
                        if (is_whole || self.detail == Detail::Outline)
                            && let Some(access) = access() =>
                    {
                        Op::Load(access)
                    }
                    LLVMLoad => Op::Input(Origin::Unknown),
                    LLVMStore if let Some(access) = access() => Op::Store(access),
                    LLVMInsertElement | LLVMExtractElement | LLVMShuffleVector => Op::Shuffle,
                    LLVMAlloca => Op::Input(Origin::Local),
                    LLVMCall | LLVMInvoke => input(value, ty),
                    _ => Op::Other,
                };
                return (op, if is_whole { all() } else { Operands::new() });
            }
        };
        (op, all())
    }

    fn offset(&self, value: Value, facts: &ValueFacts) -> Option<(Op, Operands)> {
        type_of(facts).width()?;
        let mut strides: SmallVec<[i64; 4]> = smallvec![0; value.operand_count() as usize - 1];
        let mut constant = 0;
        self.host.offsetScales(value.cxx(), &mut strides, &mut constant).then_some(())?;
        let (mut operands, mut scales): (Operands, SmallVec<_>) =
            (smallvec![value.operand(0)], SmallVec::new());
        for (index, stride) in (1..).zip(strides).filter(|step| step.1 != 0) {
            operands.push(value.operand(index));
            scales.push(stride);
        }
        Some((Op::Offset { in_bounds: facts.in_bounds, constant, scales }, operands))
    }
}

fn input(value: Value, ty: Type) -> Op {
    let is_object = matches!(ty, Type::Pointer(_)) && ffi::isObject(value.cxx());
    Op::Input(if is_object { Origin::Object } else { Origin::Unknown })
}

fn computed_by(intrinsic: Intrinsic, facts: &ValueFacts) -> Option<Op> {
    match intrinsic {
        Intrinsic::Arithmetic(operator) => Some(Op::Arithmetic(operator, flags_of(facts))),
        Intrinsic::AcrossLanes(operator) => Some(Op::AcrossLanes(operator, flags_of(facts))),
        Intrinsic::Identity => Some(Op::Copy),
        _ => None,
    }
}
