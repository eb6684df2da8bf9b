//! Answers the analysis's questions from LLVM's own analyses.

use llvm_sys::LLVMOpcode::{
    LLVMCall, LLVMFNeg, LLVMFreeze, LLVMLoad, LLVMPHI, LLVMSIToFP, LLVMStore, LLVMUIToFP,
};
use rust_pass::model::{
    Call, Details, Environment, FastMath, Form, Function, Host, LoopId, Order, TypeTag, ValueId,
};
use rustc_hash::FxHashSet;

use crate::ffi;
use crate::ir::Value;
use crate::metadata::Module;
use crate::operations;
use crate::reader::{self, Detail, Handles};

/// A function's model, and the way back to its IR.
pub struct Subject<'a> {
    pub function: Function,
    pub handles: Handles,
    llvm: &'a ffi::Host,
}

impl<'a> Subject<'a> {
    pub fn read(llvm: &'a ffi::Host, detail: Detail) -> Self {
        let (function, handles) = reader::read(llvm, detail);
        Self { function, handles, llvm }
    }

    fn own(&self) -> Value {
        self.llvm.function().into()
    }
}

impl Host for Subject<'_> {
    fn may_overlap(&self, a: ValueId, b: ValueId) -> bool {
        self.llvm.mayOverlap(self.handles.values[a].cxx(), self.handles.values[b].cxx())
    }

    fn types_may_alias(&self, a: TypeTag, b: TypeTag) -> bool {
        self.llvm.typesMayAlias(self.handles.type_tags[a], self.handles.type_tags[b])
    }

    fn may_return_twice(&self) -> bool {
        self.llvm.mayReturnTwice()
    }

    fn most_repeats(&self, id: LoopId) -> Option<u64> {
        Some(self.llvm.mostRepeats(self.handles.headers[id].cxx())).filter(|&most| most != u64::MAX)
    }

    fn can_always_load(&self, load: ValueId) -> bool {
        self.llvm.canAlwaysLoad(self.handles.values[load].cxx())
    }

    fn can_allocate(&self) -> bool {
        self.llvm.canAllocate()
    }

    fn environment(&self) -> Environment {
        let (function, module) = (self.own(), Module::of(self.own()));
        Environment {
            triple: module.triple(),
            pointer_bits: module.pointer_bits(),
            attributes: function.attributes().iter().map(|own| (own.name(), own.text())).collect(),
            calling_convention: function.calling_convention(),
            has_collector: function.has_collector(),
            may_be_inlined: inliners(function).next().is_some(),
            is_for_lto: module.is_for_lto(),
        }
    }

    fn may_gain_features(&self) -> bool {
        let features = |function: Value| function.attribute("target-features");
        let (mut seen, mut pending) = (FxHashSet::default(), vec![self.own()]);
        while let Some(function) = pending.pop() {
            if features(function) != features(self.own()) {
                return true;
            }
            pending.extend(inliners(function).filter(|&caller| seen.insert(caller)));
        }
        false
    }

    fn details(&self, id: ValueId) -> Details {
        let value = self.handles.values[id];
        let form = match value.is_instruction().then(|| value.opcode()) {
            Some(LLVMCall) => Form::Call(Call {
                intrinsic: value
                    .callee()
                    .filter(|callee| callee.intrinsic_id() != 0)
                    .map(|callee| String::from_utf8_lossy(callee.name()).into()),
                is_tied_to_its_place: ffi::isTiedToItsPlace(value.cxx()),
                has_vector_variant: self.llvm.hasVectorVariant(value.cxx()),
            }),
            Some(LLVMSIToFP) => Form::FromInteger(Order::Signed),
            Some(LLVMUIToFP) => Form::FromInteger(Order::Unsigned),
            Some(LLVMFNeg) => Form::Negation,
            Some(LLVMFreeze) => Form::Freeze,
            Some(LLVMPHI) => Form::Phi,
            Some(_) => Form::Other,
            None if value.is_argument() => Form::Argument,
            None if value.is_constant_global() => Form::ConstantGlobal,
            None => Form::Constant(value.is_zero().then_some(0.0).or_else(|| value.as_double())),
        };
        let facts = ffi::floatFacts(value.cxx());
        let float = facts.is_float.then_some(FastMath {
            reassociates: facts.reassociates,
            contracts: facts.contracts,
            ignores_sign_of_zero: facts.ignores_sign_of_zero,
            approximates: facts.approximates,
        });
        let bytes = self.llvm.allocationSize(value.cxx());
        let is_access = value.is_instruction() && matches!(value.opcode(), LLVMLoad | LLVMStore);
        Details {
            form,
            float,
            bytes,
            number: operations::number(value),
            operation: operations::operation(value),
            alignment: if is_access { value.alignment() } else { 1 },
            address_space: value.address_space(),
        }
    }

    fn is_same_operation(&self, a: ValueId, b: ValueId) -> bool {
        let [a, b] = [a, b].map(|id| self.handles.values[id]);
        ffi::isSameOperation(a.cxx(), b.cxx())
    }
}

/// The functions that may take in a copy of this one.
fn inliners(function: Value) -> impl Iterator<Item = Value> {
    let is_inlinable = function.attribute("noinline").is_none();
    function.calls().take_while(move |_| is_inlinable).map(|call| call.parent().function())
}
