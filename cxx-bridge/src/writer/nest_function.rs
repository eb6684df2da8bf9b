//! Makes the function that holds a nest's checks and its new loops.
//!
//! Its parameters are known only once it is written. So it begins as a draft with none, whose code
//! uses the values of the user's function as if they were its own.

use llvm_sys::LLVMAttributeReturnIndex;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMBitCast, LLVMGetElementPtr};
use llvm_sys::LLVMUnnamedAddr::LLVMGlobalUnnamedAddr;
use llvm_sys::core::*;
use rust_pass::driver::marks::{NEST_FUNCTION, USES_AVX2};
use rust_pass::optimiser::loops::Program;
use rust_pass::optimiser::machine::environment::{
    FINAL_ATTRIBUTE, OWN_ATTRIBUTES, is_inherited_attribute,
};
use rustc_hash::FxHashMap;

use super::{Writer, verify};
use crate::ffi;
use crate::function::Attribute;
use crate::ir::Value;
use crate::metadata::Module;
use crate::placement::Placement;

/// A function that is erased with this, unless something calls it by then.
pub struct NestFunction {
    pub function: Value,
    /// The values of the user's function that it takes.
    pub arguments: Vec<Value>,
}

impl Drop for NestFunction {
    fn drop(&mut self) {
        if self.function.users().next().is_none() {
            // SAFETY: nothing refers to it.
            unsafe { LLVMDeleteFunction(self.function.raw()) }
        }
    }
}

fn is_borrowed(value: Value, draft: Value) -> bool {
    value.is_argument() || value.is_instruction() && value.parent().function() != draft
}

fn is_offset_of_global(mut pointer: Value) -> bool {
    while pointer.is_instruction() && matches!(pointer.opcode(), LLVMGetElementPtr | LLVMBitCast) {
        pointer = pointer.operand(0);
    }
    !pointer.is_instruction() && !pointer.is_argument()
}

impl NestFunction {
    /// It has no code yet. It returns whether the new loops ran.
    fn new(module: Module, arguments: Vec<Value>) -> Self {
        let mut types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        // SAFETY: the module and the types are live.
        let function = unsafe {
            let flag = LLVMInt1TypeInContext(module.context());
            let ty = LLVMFunctionType(flag, types.as_mut_ptr(), types.len() as u32, 0);
            let function = LLVMAddFunction(module.0, c"".as_ptr(), ty);
            LLVMSetLinkage(function, LLVMInternalLinkage);
            LLVMSetUnnamedAddress(function, LLVMGlobalUnnamedAddr);
            let widened = Attribute::named(module, "zeroext");
            LLVMAddAttributeAtIndex(function, LLVMAttributeReturnIndex, widened.0);
            Value::new(function)
        };
        Self { function, arguments }
    }

    /// Takes the draft's code, with a parameter for each value that the draft borrows.
    fn from_draft(draft: Value) -> Self {
        let (mut arguments, mut positions, mut uses) =
            (Vec::new(), FxHashMap::default(), Vec::new());
        let blocks: Vec<_> = draft.blocks().collect();
        for user in blocks.iter().flat_map(|block| block.instructions()) {
            for index in 0..user.operand_count() {
                let used = user.operand(index);
                if is_borrowed(used, draft) {
                    let position = *positions.entry(used).or_insert(arguments.len());
                    arguments.extend((position == arguments.len()).then_some(used));
                    uses.push((user, index, position));
                }
            }
        }
        let nest = Self::new(Module::of(draft), arguments);
        let parameters: Vec<_> = nest.function.parameters().collect();
        for (user, index, position) in uses {
            user.set_operand(index, parameters[position]);
        }
        for block in blocks {
            // SAFETY: the block goes straight from one function to the other.
            unsafe {
                LLVMRemoveBasicBlockFromParent(block.raw());
                LLVMAppendExistingBasicBlock(nest.function.raw(), block.raw());
            }
        }
        nest
    }

    fn take_after(&self, owner: Value, program: &Program) {
        let (function, name) = (self.function, [owner.name(), b".nest"].concat());
        // SAFETY: the pointer and the length describe one string.
        unsafe { LLVMSetValueName2(function.raw(), name.as_ptr().cast(), name.len()) };
        let inherited = owner.attributes().into_iter();
        let own = OWN_ATTRIBUTES
            .iter()
            .chain([&NEST_FUNCTION])
            .chain(program.uses_avx2.then_some(&USES_AVX2))
            .chain((!program.nest.has_hints()).then_some(&FINAL_ATTRIBUTE));
        inherited
            .filter(|attribute| is_inherited_attribute(&attribute.name()))
            .chain(own.map(|name| Attribute::named(Module::of(owner), name)))
            .for_each(|attribute| function.add_attribute(attribute));
        Placement::of(owner).without_comdat().give_to(function);
        ffi::describeAsPartOf(function.cxx(), owner.cxx());
    }
}

impl Writer<'_> {
    /// It leaves the region's results in `slots`.
    pub(super) fn nest_function(&mut self, slots: &[Value]) -> NestFunction {
        let module = self.code.module;
        let draft = NestFunction::new(module, Vec::new());
        self.move_to(draft.function.append_block(c"xtool.start"), &self.plan.program.nest);
        let [checks, refusal] = [c"xtool.check", c"xtool.refuse"].map(|name| self.code.block(name));
        self.code.enter(self.start);
        self.code.jump(checks);
        self.code.enter(refusal);
        self.code.give_back(module.integer(1, 0));

        self.code.enter(checks);
        (self.refusal, self.result_slots) = (Some(refusal), slots.to_vec());
        self.steps(&self.plan.program.nest.steps);
        self.code.jump(refusal);

        self.repeat_offsets_of_globals();
        let nest = NestFunction::from_draft(draft.function);
        nest.take_after(self.site.host.function().into(), &self.plan.program);
        // The checks look at addresses, but that changes no result. What escapes would cost the caller
        // its tail calls, and its variables their registers.
        let keeps_none = !self.plan.program.nest.may_keep_addresses();
        for (&argument, index) in nest.arguments.iter().zip(1..) {
            if self.code.is_pointer(argument) && (keeps_none || slots.contains(&argument)) {
                // SAFETY: the function has a parameter for each argument.
                unsafe {
                    LLVMAddAttributeAtIndex(
                        nest.function.raw(),
                        index,
                        Attribute::not_captured(module).0,
                    )
                };
            }
        }
        verify(nest.function);
        nest
    }

    /// LLVM may have noted that no function is ever given the address of some static variable, and does
    /// not look again. So the new function works out such an address for itself.
    fn repeat_offsets_of_globals(&self) {
        let (draft, mut copies) = (self.start.function(), FxHashMap::default());
        self.code.enter_before(self.start.first_instruction().expect("it has its terminator"));
        for user in draft.blocks().flat_map(|block| block.instructions()).collect::<Vec<_>>() {
            for index in 0..user.operand_count() {
                let used = user.operand(index);
                if is_borrowed(used, draft) && is_offset_of_global(used) {
                    user.set_operand(index, self.repeat_offset(used, &mut copies));
                }
            }
        }
    }

    fn repeat_offset(&self, pointer: Value, copies: &mut FxHashMap<Value, Value>) -> Value {
        if pointer.is_instruction() && !copies.contains_key(&pointer) {
            let base = self.repeat_offset(pointer.operand(0), copies);
            let copy = self.code.copy(pointer);
            copy.set_operand(0, base);
            copies.insert(pointer, copy);
        }
        copies.get(&pointer).copied().unwrap_or(pointer)
    }
}
