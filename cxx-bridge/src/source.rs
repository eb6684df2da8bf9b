//! Names and places, from debug information where there is any.

use std::hash::{Hash, Hasher};

use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMCall, LLVMCallBr, LLVMInvoke};
use llvm_sys::debuginfo::{
    LLVMDILocationGetColumn, LLVMDILocationGetInlinedAt, LLVMDILocationGetLine,
};
use rust_pass::model::{
    DebugType, EffectId, Layout, Location, LoopId, Member, Source, TypeId, ValueId, Variable,
};
use rust_pass::options::without_signature;

use crate::ffi::{self, LayoutKind, Whence};
use crate::ir::Value;
use crate::reader::Handles;

pub struct Names<'a> {
    pub function: Value,
    pub handles: &'a Handles,
    pub reporter: &'a ffi::Reporter,
}

impl<'a> Names<'a> {
    pub fn new(host: &ffi::Host, handles: &'a Handles, reporter: &'a ffi::Reporter) -> Self {
        Self { function: host.function().into(), handles, reporter }
    }
}

fn location(place: ffi::Place) -> Option<Location> {
    let ffi::Place { file, line, column, inlined_at } = place;
    (line != 0).then_some(Location { file, line, column, inlined_at })
}

fn type_id(node: usize) -> Option<TypeId> {
    (node != 0).then_some(TypeId(node))
}

fn callee(call: Value) -> Option<String> {
    let is_call =
        call.is_instruction() && matches!(call.opcode(), LLVMCall | LLVMInvoke | LLVMCallBr);
    Some(without_signature(&is_call.then(|| call.callee())??.source_name()))
}

impl Source for Names<'_> {
    fn loop_location(&self, id: LoopId) -> Option<Location> {
        location(self.reporter.loopPlace(self.handles.headers[id].cxx(), false))
    }

    fn nearby_location(&self, id: LoopId) -> Option<Location> {
        location(self.reporter.loopPlace(self.handles.headers[id].cxx(), true))
    }

    fn effect_location(&self, id: EffectId) -> Option<Location> {
        location(ffi::place(self.handles.effects[id].cxx()))
    }

    fn value_location(&self, id: ValueId) -> Option<Location> {
        location(ffi::place(self.handles.values[id].cxx()))
    }

    fn variable(&self, id: ValueId) -> Option<Variable> {
        let value = self.handles.values[id];
        let ffi::VariableFacts { name, debug_type, is_address } =
            self.reporter.variable(value.cxx());
        (!name.is_empty()).then_some(Variable { name, ty: type_id(debug_type), is_address })
    }

    fn label(&self, id: ValueId) -> String {
        let value = self.handles.values[id];
        if !value.name().is_empty() && (value.is_global() || value.is_argument()) {
            return value.source_name();
        }
        if let Some(index) = self.function.parameters().position(|parameter| parameter == value) {
            return format!("arg{}", index + 1);
        }
        // The IR's own numbering means something only to someone who is reading the IR.
        let reads_source = self
            .handles
            .headers
            .indices()
            .next()
            .is_some_and(|id| self.nearby_location(id).is_some());
        match (callee(value), self.value_location(id)) {
            _ if !reads_source || !value.is_instruction() => self.reporter.operandText(value.cxx()),
            (Some(callee), Some(at)) => format!("<{callee}() of line {}>", at.line),
            (_, Some(at)) => format!("<value of line {}>", at.line),
            _ if value.opcode() == LLVMAlloca => "<local>".into(),
            _ => "<pointer>".into(),
        }
    }

    fn loop_label(&self, id: LoopId) -> String {
        self.reporter.operandText(self.handles.headers[id].as_value().cxx())
    }

    fn callee(&self, id: EffectId) -> Option<String> {
        callee(self.handles.effects[id])
    }

    fn is_as_written(&self) -> bool {
        self.reporter.isAsWritten()
    }

    fn was_written_in(&self, store: EffectId, id: LoopId) -> Option<bool> {
        let whence =
            self.reporter.whence(self.handles.effects[store].cxx(), self.handles.headers[id].cxx());
        (whence != Whence::Lost).then_some(whence == Whence::InsideTheLoop)
    }

    fn call_path(&self, location: &Location) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        let mut call = location.inlined_at as llvm_sys::prelude::LLVMMetadataRef;
        while !call.is_null() {
            // SAFETY: `inlined_at` is a location that LLVM gave us.
            unsafe {
                (LLVMDILocationGetLine(call), LLVMDILocationGetColumn(call)).hash(&mut hasher);
                call = LLVMDILocationGetInlinedAt(call);
            }
        }
        hasher.finish()
    }

    fn debug_type(&self, id: TypeId) -> DebugType {
        // SAFETY: every `TypeId` is a node that LLVM gave us.
        let facts = unsafe { ffi::typeFacts(id.0) };
        let element = type_id(facts.element);
        let layout = match (facts.kind, element) {
            (LayoutKind::Pointer | LayoutKind::Reference, to) => {
                Layout::Pointer { to, is_reference: facts.kind == LayoutKind::Reference }
            }
            (LayoutKind::Array, Some(of)) => Layout::Array {
                of,
                lengths: facts.lengths.iter().map(|&length| length.try_into().ok()).collect(),
            },
            (LayoutKind::Record, _) => {
                let member = |facts: ffi::MemberFacts| {
                    Some(Member {
                        name: facts.name,
                        offset: facts.offset,
                        ty: type_id(facts.debug_type)?,
                    })
                };
                Layout::Record(facts.members.into_iter().filter_map(member).collect())
            }
            _ => Layout::Scalar,
        };
        DebugType { bytes: facts.bytes, layout }
    }
}
