//! Makes instructions.

use std::ffi::CStr;

use llvm_sys::LLVMAtomicOrdering::{
    LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingRelease,
};
use llvm_sys::LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg;
use llvm_sys::comdat::{LLVMGetOrInsertComdat, LLVMSetComdat};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::{LLVMBuilderRef, LLVMTypeRef};
use llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMInlineAsmDialect, LLVMIntPredicate, LLVMLinkage, LLVMOpcode,
    LLVMRealPredicate, LLVMTypeKind, LLVMVisibility,
};

use crate::ffi;
use crate::function::Attribute;
use crate::ir::{self, Block, Value};
use crate::metadata::Module;

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

#[expect(deprecated, reason = "its successor is missing before LLVM 17")]
unsafe fn array_type(element: LLVMTypeRef, count: u32) -> LLVMTypeRef {
    unsafe { LLVMArrayType(element, count) }
}

#[derive(Clone, Copy)]
pub struct Callee {
    pub address: Value,
    ty: LLVMTypeRef,
}

pub struct Builder {
    raw: LLVMBuilderRef,
    pub module: Module,
    function: Value,
    /// All that it has made.
    pub blocks: Vec<Block>,
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: the builder is ours alone.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

/// Defines methods that each make one instruction, or fold it.
macro_rules! instructions {
    ($($name:ident($raw:ident $(, $argument:ident: $type:ty)*) = $call:expr;)*) => {
        $(pub fn $name(&self $(, $argument: $type)*) -> Value {
            let $raw = self.raw;
            Value::new(unsafe { $call })
        })*
    };
}

// SAFETY, throughout: the handles are live, and the verifier checks the result before it is used.
impl Builder {
    instructions! {
        binary(raw, opcode: LLVMOpcode, a: Value, b: Value) = LLVMBuildBinOp(raw, opcode, a.raw(), b.raw(), UNNAMED);
        exact_add(raw, a: Value, b: Value) = LLVMBuildNSWAdd(raw, a.raw(), b.raw(), UNNAMED);
        convert(raw, opcode: LLVMOpcode, value: Value, ty: LLVMTypeRef) = LLVMBuildCast(raw, opcode, value.raw(), ty, UNNAMED);
        resize_float(raw, value: Value, ty: LLVMTypeRef) = LLVMBuildFPCast(raw, value.raw(), ty, UNNAMED);
        compare_floats(raw, predicate: LLVMRealPredicate, a: Value, b: Value) = LLVMBuildFCmp(raw, predicate, a.raw(), b.raw(), UNNAMED);
        insert(raw, vector: Value, value: Value, lane: Value) = LLVMBuildInsertElement(raw, vector.raw(), value.raw(), lane.raw(), UNNAMED);
        extract(raw, vector: Value, lane: Value) = LLVMBuildExtractElement(raw, vector.raw(), lane.raw(), UNNAMED);
        shuffle(raw, a: Value, b: Value, lanes: Value) = LLVMBuildShuffleVector(raw, a.raw(), b.raw(), lanes.raw(), UNNAMED);
        compare(raw, predicate: LLVMIntPredicate, a: Value, b: Value) = LLVMBuildICmp(raw, predicate, a.raw(), b.raw(), UNNAMED);
        select(raw, test: Value, a: Value, b: Value) = LLVMBuildSelect(raw, test.raw(), a.raw(), b.raw(), UNNAMED);
        not(raw, test: Value) = LLVMBuildNot(raw, test.raw(), UNNAMED);
        is_null(raw, pointer: Value) = LLVMBuildIsNull(raw, pointer.raw(), UNNAMED);
        freeze(raw, value: Value) = LLVMBuildFreeze(raw, value.raw(), UNNAMED);
        field(raw, pair: Value, index: u32) = LLVMBuildExtractValue(raw, pair.raw(), index, UNNAMED);
        resize(raw, value: Value, ty: LLVMTypeRef, signed: bool) = LLVMBuildIntCast2(raw, value.raw(), ty, signed.into(), UNNAMED);
        cast_pointer(raw, pointer: Value, ty: LLVMTypeRef) = LLVMBuildPointerCast(raw, pointer.raw(), ty, UNNAMED);
        allocate(raw, ty: LLVMTypeRef, count: u32) = LLVMBuildAlloca(raw, if count == 1 { ty } else { array_type(ty, count) }, UNNAMED);
        load(raw, ty: LLVMTypeRef, pointer: Value) = LLVMBuildLoad2(raw, ty, pointer.raw(), UNNAMED);
        store(raw, value: Value, pointer: Value) = LLVMBuildStore(raw, value.raw(), pointer.raw());
        phi(raw, ty: LLVMTypeRef) = LLVMBuildPhi(raw, ty, UNNAMED);
        jump(raw, to: Block) = LLVMBuildBr(raw, to.raw());
        branch(raw, test: Value, yes: Block, no: Block) = LLVMBuildCondBr(raw, test.raw(), yes.raw(), no.raw());
        negate(raw, value: Value) = LLVMBuildFNeg(raw, value.raw(), UNNAMED);
        to_float(raw, value: Value, ty: LLVMTypeRef) = LLVMBuildSIToFP(raw, value.raw(), ty, UNNAMED);
        acquire(raw, pointer: Value, value: Value) = LLVMBuildAtomicRMW(raw, LLVMAtomicRMWBinOpXchg, pointer.raw(), value.raw(), LLVMAtomicOrderingAcquire, 0);
        bit_cast(raw, value: Value, ty: LLVMTypeRef) = LLVMBuildBitCast(raw, value.raw(), ty, UNNAMED);
        give_back(raw, value: Value) = LLVMBuildRet(raw, value.raw());
        unreachable(raw) = LLVMBuildUnreachable(raw);
    }

    pub fn new(function: Value) -> Self {
        let module = Module::of(function);
        Self {
            raw: unsafe { LLVMCreateBuilderInContext(module.context()) },
            module,
            function,
            blocks: Vec::new(),
        }
    }

    pub fn block(&mut self, name: &CStr) -> Block {
        let block = self.function.append_block(name);
        self.blocks.push(block);
        block
    }

    pub fn current(&self) -> Block {
        Block::new(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    pub fn enter(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.raw()) }
    }

    pub fn enter_before(&self, instruction: Value) {
        unsafe { LLVMPositionBuilderBefore(self.raw, instruction.raw()) }
    }

    /// Works before an instruction, or at the end of a block that lacks one, and then comes back.
    pub fn aside<T>(&self, block: Block, before: Option<Value>, work: impl FnOnce() -> T) -> T {
        let (here, place) = (self.current(), unsafe { LLVMGetCurrentDebugLocation2(self.raw) });
        unsafe {
            LLVMPositionBuilder(
                self.raw,
                block.raw(),
                before.map_or(std::ptr::null_mut(), Value::raw),
            )
        };
        let result = work();
        self.enter(here);
        unsafe { LLVMSetCurrentDebugLocation2(self.raw, place) };
        result
    }

    /// Gives what follows the source location of an instruction, or line 0 of its function: under
    /// debug information, a call must have one.
    pub fn locate(&self, like: Value) {
        unsafe {
            let (own, scope) = (
                LLVMInstructionGetDebugLoc(like.raw()),
                LLVMGetSubprogram(like.parent().function().raw()),
            );
            let place = match own.is_null() && !scope.is_null() {
                true => LLVMDIBuilderCreateDebugLocation(self.module.context(), 0, 0, scope, own),
                false => own,
            };
            LLVMSetCurrentDebugLocation2(self.raw, place)
        }
    }

    pub fn copy(&self, instruction: Value) -> Value {
        unsafe {
            let copy = LLVMInstructionClone(instruction.raw());
            LLVMInsertIntoBuilder(self.raw, copy);
            LLVMInstructionSetDebugLoc(copy, LLVMInstructionGetDebugLoc(instruction.raw()));
            Value::new(copy)
        }
    }

    pub fn number(&self, number: i64) -> Value {
        self.module.integer(64, number)
    }

    pub fn integer_type(&self, bits: u32) -> LLVMTypeRef {
        unsafe { LLVMIntTypeInContext(self.module.context(), bits) }
    }

    pub fn as_float(&self, bits: Value) -> Value {
        self.bit_cast(bits, unsafe { LLVMFloatTypeInContext(self.module.context()) })
    }

    pub fn float_type(&self, is_double: bool) -> LLVMTypeRef {
        let make = if is_double { LLVMDoubleTypeInContext } else { LLVMFloatTypeInContext };
        unsafe { make(self.module.context()) }
    }

    pub fn vector_type(&self, element: LLVMTypeRef, lanes: u32) -> LLVMTypeRef {
        if lanes == 1 { element } else { unsafe { LLVMVectorType(element, lanes) } }
    }

    pub fn zero(&self, ty: LLVMTypeRef) -> Value {
        Value::new(unsafe { LLVMConstNull(ty) })
    }

    /// Of constants. One alone stays a scalar.
    pub fn vector(&self, lanes: impl IntoIterator<Item = Value>) -> Value {
        let mut lanes: Vec<_> = lanes.into_iter().map(Value::raw).collect();
        Value::new(match lanes[..] {
            [only] => only,
            _ => unsafe { LLVMConstVector(lanes.as_mut_ptr(), lanes.len() as u32) },
        })
    }

    /// LLVM 14's pointers have types.
    pub fn pointer_to(&self, ty: LLVMTypeRef, pointer: Value) -> Value {
        self.cast_pointer(pointer, unsafe { LLVMPointerType(ty, 0) })
    }

    pub fn is_pointer(&self, value: Value) -> bool {
        unsafe { LLVMGetTypeKind(value.ty()) == LLVMTypeKind::LLVMPointerTypeKind }
    }

    /// A masked load or store. Before LLVM 22 the alignment is an operand, which follows the address.
    pub fn masked(
        &self,
        name: &str,
        ty: LLVMTypeRef,
        mut arguments: Vec<Value>,
        address: usize,
        alignment: u32,
    ) -> Value {
        let callee = self.declare_intrinsic(name, &mut [ty, arguments[address].ty()]);
        if callee.parameters().count() > arguments.len() {
            arguments.insert(address + 1, self.module.integer(32, alignment.into()));
        }
        self.call_function(callee, &arguments)
    }

    pub fn void_type(&self) -> LLVMTypeRef {
        unsafe { LLVMVoidTypeInContext(self.module.context()) }
    }

    /// An integer or a pointer as 64 bits.
    pub fn widen(&self, value: Value, bits: u32, signed: bool) -> Value {
        let value = if self.is_pointer(value) {
            self.cast_pointer(value, self.integer_type(bits))
        } else {
            value
        };
        self.resize(value, self.integer_type(64), signed)
    }

    /// The address of an element. LLVM 14's pointers have types, so it casts too.
    pub fn element(&self, ty: LLVMTypeRef, start: Value, index: Value, in_bounds: bool) -> Value {
        let build = if in_bounds { LLVMBuildInBoundsGEP2 } else { LLVMBuildGEP2 };
        unsafe {
            let start = self
                .cast_pointer(start, LLVMPointerType(ty, LLVMGetPointerAddressSpace(start.ty())));
            Value::new(build(self.raw, ty, start.raw(), &mut index.raw(), 1, UNNAMED))
        }
    }

    pub fn null(&self) -> Value {
        Value::new(unsafe { LLVMConstNull(LLVMPointerType(self.integer_type(8), 0)) })
    }

    /// `overloads` are the types in the intrinsic's full name.
    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &mut [LLVMTypeRef],
        arguments: &[Value],
    ) -> Value {
        self.call_function(self.declare_intrinsic(name, overloads), arguments)
    }

    fn declare_intrinsic(&self, name: &str, overloads: &mut [LLVMTypeRef]) -> Value {
        let (id, count) = (ir::intrinsic_id(name), overloads.len());
        Value::new(unsafe {
            LLVMGetIntrinsicDeclaration(self.module.0, id, overloads.as_mut_ptr(), count)
        })
    }

    /// Before LLVM 22 the mark takes a size too.
    pub fn mark_lifetime(&self, name: &str, slot: Value) {
        let callee = self.declare_intrinsic(name, &mut [slot.ty()]);
        self.call_function(callee, &[self.number(-1), slot][2 - callee.parameters().count()..]);
    }

    /// The same truth, from which LLVM learns nothing unless it is a constant. It would otherwise copy
    /// the guards of the original loops into each way there, and then no longer unroll those loops.
    pub fn unrelated(&self, test: Value) -> Value {
        let is_constant = self.intrinsic("llvm.is.constant", &mut [test.ty()], &[test]);
        let hidden =
            self.intrinsic("llvm.expect", &mut [test.ty()], &[test, self.module.integer(1, 0)]);
        self.select(is_constant, test, hidden)
    }

    /// Keeps a call from counting against the inlining of the function that makes it.
    pub fn hide_from_inliner(&self, call: Value) {
        let cost = Attribute::string(self.module, "call-inline-cost", "0");
        unsafe { LLVMAddCallSiteAttribute(call.raw(), LLVMAttributeFunctionIndex, cost.0) }
    }

    /// The same integer, of which LLVM then knows nothing. It takes no instruction.
    pub fn opaque(&self, value: Value) -> Value {
        let (code, constraints) = (c"".as_ptr(), c"=r,0");
        let call = unsafe {
            let ty = LLVMFunctionType(value.ty(), &mut value.ty(), 1, 0);
            let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
            let (start, length) = (constraints.as_ptr(), constraints.count_bytes());
            let address =
                Value::new(LLVMGetInlineAsm(ty, code, 0, start, length, 0, 0, dialect, 0));
            self.call(Callee { address, ty }, &[value])
        };
        for name in ["nounwind", "willreturn"] {
            let promise = Attribute::named(self.module, name);
            unsafe { LLVMAddCallSiteAttribute(call.raw(), LLVMAttributeFunctionIndex, promise.0) };
        }
        ffi::promiseNoAccess(call.cxx());
        call
    }

    /// Lets a load or a store meet those of other threads, with no order among them.
    pub fn relaxed(&self, access: Value) -> Value {
        unsafe { LLVMSetOrdering(access.raw(), LLVMAtomicOrderingMonotonic) };
        access
    }

    pub fn release(&self, pointer: Value, value: Value) {
        unsafe { LLVMSetOrdering(self.store(value, pointer).raw(), LLVMAtomicOrderingRelease) }
    }

    /// Zero-filled memory that all objects of one program or library share. ELF linkers can be
    /// told to object to a common symbol, and other formats would put any other kind in the file.
    pub fn shared_memory(&self, name: &CStr, bytes: u32, alignment: u32, is_elf: bool) -> Value {
        unsafe {
            ir::value(LLVMGetNamedGlobal(self.module.0, name.as_ptr())).unwrap_or_else(|| {
                let ty = array_type(self.integer_type(8), bytes);
                let new = LLVMAddGlobal(self.module.0, ty, name.as_ptr());
                LLVMSetInitializer(new, LLVMConstNull(ty));
                if is_elf {
                    LLVMSetLinkage(new, LLVMLinkage::LLVMLinkOnceODRLinkage);
                    LLVMSetComdat(new, LLVMGetOrInsertComdat(self.module.0, name.as_ptr()));
                } else {
                    LLVMSetLinkage(new, LLVMLinkage::LLVMCommonLinkage);
                }
                LLVMSetVisibility(new, LLVMVisibility::LLVMHiddenVisibility);
                LLVMSetAlignment(new, alignment);
                Value::new(new)
            })
        }
    }

    /// A library's function. If it is weak, a program links without it, and its address is then null.
    pub fn declare(
        &self,
        name: &CStr,
        result: LLVMTypeRef,
        mut parameter: LLVMTypeRef,
        is_weak: bool,
    ) -> Callee {
        unsafe {
            let ty = LLVMFunctionType(result, &mut parameter, 1, 0);
            let known = ir::value(LLVMGetNamedFunction(self.module.0, name.as_ptr()));
            let function = known.unwrap_or_else(|| {
                let new = LLVMAddFunction(self.module.0, name.as_ptr(), ty);
                if is_weak {
                    LLVMSetLinkage(new, LLVMLinkage::LLVMExternalWeakLinkage);
                }
                Value::new(new)
            });
            Callee { address: self.cast_pointer(function, LLVMPointerType(ty, 0)), ty }
        }
    }

    pub fn call_function(&self, function: Value, arguments: &[Value]) -> Value {
        let ty = unsafe { LLVMGlobalGetValueType(function.raw()) };
        self.call(Callee { address: function, ty }, arguments)
    }

    pub fn call(&self, callee: Callee, arguments: &[Value]) -> Value {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw()).collect();
        Value::new(unsafe {
            LLVMBuildCall2(
                self.raw,
                callee.ty,
                callee.address.raw(),
                arguments.as_mut_ptr(),
                arguments.len() as u32,
                UNNAMED,
            )
        })
    }
}
