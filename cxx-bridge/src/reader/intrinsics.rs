//! The intrinsics that we know the meaning of.

use std::sync::LazyLock;

use rust_pass::model::Operator::{self, *};
use rust_pass::model::Order::{Signed, Unsigned};
use rustc_hash::FxHashMap;

use crate::ir::{self, Value};

#[derive(Clone, Copy)]
pub enum Intrinsic {
    Arithmetic(Operator),
    AcrossLanes(Operator),
    /// It returns its first argument.
    Identity,
    Copy,
    Set,
    MaskedLoad,
    MaskedStore,
    Gather,
    Scatter,
    Lifetime,
    ScopeDeclaration,
    Hint,
}

const KNOWN: &[(&str, Intrinsic)] = &[
    ("smin", Intrinsic::Arithmetic(Min(Signed))),
    ("smax", Intrinsic::Arithmetic(Max(Signed))),
    ("umin", Intrinsic::Arithmetic(Min(Unsigned))),
    ("umax", Intrinsic::Arithmetic(Max(Unsigned))),
    ("abs", Intrinsic::Arithmetic(Abs)),
    ("usub.sat", Intrinsic::Arithmetic(SubToZero)),
    ("fmuladd", Intrinsic::Arithmetic(FloatMulAdd)),
    ("fma", Intrinsic::Arithmetic(FloatMulAdd)),
    ("minnum", Intrinsic::Arithmetic(FloatMin)),
    ("maxnum", Intrinsic::Arithmetic(FloatMax)),
    ("minimum", Intrinsic::Arithmetic(FloatMin)),
    ("maximum", Intrinsic::Arithmetic(FloatMax)),
    ("vector.reduce.add", Intrinsic::AcrossLanes(Add)),
    ("vector.reduce.mul", Intrinsic::AcrossLanes(Mul)),
    ("vector.reduce.and", Intrinsic::AcrossLanes(And)),
    ("vector.reduce.or", Intrinsic::AcrossLanes(Or)),
    ("vector.reduce.xor", Intrinsic::AcrossLanes(Xor)),
    ("vector.reduce.smin", Intrinsic::AcrossLanes(Min(Signed))),
    ("vector.reduce.smax", Intrinsic::AcrossLanes(Max(Signed))),
    ("vector.reduce.umin", Intrinsic::AcrossLanes(Min(Unsigned))),
    ("vector.reduce.umax", Intrinsic::AcrossLanes(Max(Unsigned))),
    ("vector.reduce.fadd", Intrinsic::AcrossLanes(FloatAdd)),
    ("vector.reduce.fmul", Intrinsic::AcrossLanes(FloatMul)),
    ("vector.reduce.fmin", Intrinsic::AcrossLanes(FloatMin)),
    ("vector.reduce.fmax", Intrinsic::AcrossLanes(FloatMax)),
    ("expect", Intrinsic::Identity),
    ("memcpy", Intrinsic::Copy),
    ("memcpy.inline", Intrinsic::Copy),
    ("memmove", Intrinsic::Copy),
    ("memset", Intrinsic::Set),
    ("memset.inline", Intrinsic::Set),
    ("masked.load", Intrinsic::MaskedLoad),
    ("masked.store", Intrinsic::MaskedStore),
    ("masked.gather", Intrinsic::Gather),
    ("masked.scatter", Intrinsic::Scatter),
    ("lifetime.start", Intrinsic::Lifetime),
    ("lifetime.end", Intrinsic::Lifetime),
    ("experimental.noalias.scope.decl", Intrinsic::ScopeDeclaration),
    ("assume", Intrinsic::Hint),
    ("prefetch", Intrinsic::Hint),
    ("fake.use", Intrinsic::Hint),
    ("pseudoprobe", Intrinsic::Hint),
];

pub fn called_by(call: Value) -> Option<Intrinsic> {
    static BY_ID: LazyLock<FxHashMap<u32, Intrinsic>> = LazyLock::new(|| {
        // A major that lacks a name finds the intrinsic that it starts with, which comes first above.
        KNOWN
            .iter()
            .rev()
            .map(|&(name, meaning)| (ir::intrinsic_id(&format!("llvm.{name}")), meaning))
            .collect()
    });
    let id = call.callee()?.intrinsic_id();
    BY_ID.get(&id).copied().filter(|_| id != 0)
}
