//! Writes the instructions that define registers.

use llvm_sys::LLVMRealPredicate::{self, *};
use llvm_sys::prelude::LLVMTypeRef;
use rust_pass::model::{Number, Operation, Order};
use rust_pass::optimiser::loops::{Flags, Instruction, Op, Origin, Reg, Shape, Type};

use super::Writer;
use crate::ffi;
use crate::ir::Value;
use crate::operations::{NAMES, OPCODES, PREDICATES};

/// In the order of their numbers.
const FLOAT_PREDICATES: [LLVMRealPredicate; 16] = [
    LLVMRealPredicateFalse,
    LLVMRealOEQ,
    LLVMRealOGT,
    LLVMRealOGE,
    LLVMRealOLT,
    LLVMRealOLE,
    LLVMRealONE,
    LLVMRealORD,
    LLVMRealUNO,
    LLVMRealUEQ,
    LLVMRealUGT,
    LLVMRealUGE,
    LLVMRealULT,
    LLVMRealULE,
    LLVMRealUNE,
    LLVMRealPredicateTrue,
];

fn name_of(operation: Operation) -> Option<&'static str> {
    match operation {
        Operation::Intrinsic(name) => Some(name),
        _ => NAMES.iter().find(|own| own.0 == operation).map(|own| own.1),
    }
}

impl Writer<'_> {
    pub(super) fn ty(&self, shape: Shape) -> LLVMTypeRef {
        let element = match shape.ty {
            Type::Number(Number::Integer(bits)) => self.code.integer_type(bits.into()),
            Type::Number(number) => self.code.float_type(number == Number::Double),
            Type::Address => self.code.null().ty(),
            Type::Other { like, .. } => self.site.handles.values[like].ty(),
        };
        self.code.vector_type(element, shape.lanes)
    }

    fn constant(&self, shape: Shape, lanes: impl Iterator<Item = u64>) -> Value {
        let bits = match shape.ty {
            Type::Number(Number::Integer(bits)) => bits.into(),
            Type::Number(_) => 8 * shape.ty.bytes(),
            _ => return self.code.zero(self.ty(shape)),
        };
        // Some majors object to bits beyond the type's.
        let each = lanes
            .map(|own| self.code.module.integer(bits, (own << (64 - bits)) as i64 >> (64 - bits)));
        self.code.vector(each.map(|own| self.code.bit_cast(own, self.ty(Shape::scalar(shape.ty)))))
    }

    pub(super) fn value(&self, reg: Reg) -> Value {
        let own = &self.source.instructions[reg];
        match own.op {
            Op::Constant(bits) => self.constant(own.shape, (0..own.shape.lanes).map(|_| bits)),
            Op::LaneNumbers => self.constant(own.shape, 0..own.shape.lanes.into()),
            Op::Input(id) => self.outside(self.site.handles.values[id]),
            _ => self.written.registers[&reg],
        }
    }

    pub(super) fn instruction(&mut self, own: &Instruction) -> Value {
        let origin = own.origin.map(|own| self.site.handles.values[own.value]);
        origin.inspect(|&own| self.code.locate(own));
        let (operands, ty) =
            (Vec::from_iter(own.operands.iter().map(|&own| self.value(own))), self.ty(own.shape));
        let (code, lane) = (&self.code, |lane: u32| self.code.module.integer(32, lane.into()));
        let new = match &own.op {
            &Op::Parameter(id, order) => return self.parameter(id, order),
            &Op::Iteration(id) => return self.iteration(id),
            &Op::Get(variable) => {
                let place = self.variable(variable);
                return self.code.load(ty, place);
            }
            Op::Buffer(id) => self.written.buffers[id],
            Op::HiddenOne => code.to_float(code.opaque(lane(1)), ty),
            Op::HasAvx2 => return self.has_avx2(),
            &Op::IsFused(probe) => self.is_fused(probe),
            &Op::Apply(operation) => self.apply(operation, ty, &operands),
            Op::Overflows(operation) => {
                let name = if *operation == Operation::Add {
                    "llvm.sadd.with.overflow"
                } else {
                    "llvm.smul.with.overflow"
                };
                code.field(code.intrinsic(name, &mut [operands[0].ty()], &operands), 1)
            }
            Op::Foreign(replaces) => {
                let old = replaces.iter().map(|&id| self.site.handles.values[id]);
                self.copy(
                    origin.expect("it is a copy"),
                    &Vec::from_iter(old.zip(operands.iter().copied())),
                )
            }
            Op::Offset => code.element(code.integer_type(8), operands[0], operands[1], false),
            &Op::Load { alignment } => match (code.pointer_to(ty, operands[0]), operands.get(1)) {
                (address, Some(&mask)) => code.masked(
                    "llvm.masked.load",
                    ty,
                    vec![address, mask, code.zero(ty)],
                    0,
                    alignment,
                ),
                (address, None) => Some(code.load(ty, address))
                    .inspect(|own| own.set_alignment(alignment))
                    .expect("it is there"),
            },
            Op::Splat => {
                let first = code.insert(code.zero(ty), operands[0], lane(0));
                code.shuffle(
                    first,
                    first,
                    code.zero(code.vector_type(lane(0).ty(), own.shape.lanes)),
                )
            }
            Op::Shuffle(lanes) => {
                code.shuffle(operands[0], operands[1], code.vector(lanes.iter().copied().map(lane)))
            }
            &Op::Insert(at) => code.insert(operands[0], operands[1], lane(at)),
            &Op::Extract(at) => code.extract(operands[0], lane(at)),
            &Op::Reduce(operation) => self.reduce(operation, own.shape, operands[0]),
            Op::Constant(_) | Op::LaneNumbers | Op::Input(_) | Op::Counter => {
                unreachable!("it has no step")
            }
        };
        // The builder may have folded it to a constant or to an operand.
        if let Some((Origin { flags: flags @ (Flags::All | Flags::WithoutPromises), .. }, old)) =
            own.origin.zip(origin)
            && new.is_instruction()
            && !operands.contains(&new)
        {
            ffi::copyFlags(new.cxx(), old.cxx());
            if flags == Flags::WithoutPromises {
                ffi::dropPromises(new.cxx(), false);
            }
        }
        new
    }

    fn apply(&self, operation: Operation, ty: LLVMTypeRef, operands: &[Value]) -> Value {
        let (code, first) = (&self.code, operands[0]);
        match operation {
            _ if let Some(name) = name_of(operation) => {
                let flag = (operation == Operation::Abs).then(|| code.module.integer(1, 0));
                code.intrinsic(
                    &format!("llvm.{name}"),
                    &mut [ty],
                    &[operands, flag.as_slice()].concat(),
                )
            }
            Operation::Compare(outcomes, order) => {
                let known = PREDICATES.iter().find(|own| (own.0, own.1) == (outcomes, order));
                code.compare(known.expect("it was read from one of these").2, first, operands[1])
            }
            Operation::FloatCompare(outcomes) => code.compare_floats(
                FLOAT_PREDICATES[usize::from(outcomes.bits())],
                first,
                operands[1],
            ),
            Operation::Negate => code.negate(first),
            Operation::Select => code.select(first, operands[1], operands[2]),
            Operation::Freeze => code.freeze(first),
            Operation::Resize(order) => code.resize(first, ty, order == Order::Signed),
            Operation::ResizeFloat => code.resize_float(first, ty),
            Operation::Reinterpret if code.is_pointer(first) => code.cast_pointer(first, ty),
            _ => {
                let opcode =
                    OPCODES.iter().find(|own| own.0 == operation).expect("all others are there").1;
                operands.get(1).map_or_else(
                    || code.convert(opcode, first, ty),
                    |&second| code.binary(opcode, first, second),
                )
            }
        }
    }

    /// Floating-point lanes are joined in their order, which is one of those allowed.
    fn reduce(&self, operation: Operation, shape: Shape, vector: Value) -> Value {
        let start = |own: f64| {
            let bits = if shape.ty == Type::Number(Number::Float) {
                (own as f32).to_bits().into()
            } else {
                own.to_bits()
            };
            self.constant(shape, [bits].into_iter())
        };
        let (name, start) = match operation {
            Operation::FloatAdd => ("fadd".into(), Some(start(-0.0))),
            Operation::FloatMul => ("fmul".into(), Some(start(1.0))),
            _ => (name_of(operation).map_or_else(|| operation.to_string(), String::from), None),
        };
        self.code.intrinsic(
            &format!("llvm.vector.reduce.{name}"),
            &mut [vector.ty()],
            &[start.as_slice(), &[vector]].concat(),
        )
    }
}
