//! Safe views of LLVM's values and blocks. They are valid while the function is unchanged.
//!
//! We call only the part of the C API that every supported major has.

use std::ffi::CStr;
use std::iter::successors;
use std::ptr::NonNull;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMTypeRef, LLVMValueRef};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMBasicBlock, LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate,
    LLVMTypeKind, LLVMValue,
};

use crate::ffi;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(NonNull<LLVMValue>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(NonNull<LLVMBasicBlock>);

pub fn value(raw: LLVMValueRef) -> Option<Value> {
    NonNull::new(raw).map(Value)
}

fn block(raw: LLVMBasicBlockRef) -> Option<Block> {
    NonNull::new(raw).map(Block)
}

impl From<&ffi::Value> for Value {
    fn from(value: &ffi::Value) -> Self {
        Self(NonNull::from(value).cast())
    }
}

impl From<&ffi::BasicBlock> for Block {
    fn from(block: &ffi::BasicBlock) -> Self {
        Self(NonNull::from(block).cast())
    }
}

/// Defines methods that each make one call. Each is for the kind of value that the C API expects.
macro_rules! calls {
    ($($name:ident($raw:ident $(, $argument:ident: $type:ty)*) -> $result:ty = $call:expr;)*) => {
        $(pub fn $name(self $(, $argument: $type)*) -> $result {
            let $raw = self.0.as_ptr();
            // SAFETY: the handle is live, and callers have checked its kind.
            unsafe { $call }
        })*
    };
}

impl Value {
    calls! {
        cxx(raw) -> &'static ffi::Value = &*raw.cast();
        opcode(raw) -> LLVMOpcode = LLVMGetInstructionOpcode(raw);
        expression_opcode(raw) -> LLVMOpcode = LLVMGetConstOpcode(raw);
        parent(raw) -> Block = block(LLVMGetInstructionParent(raw)).expect("an instruction in a block");
        operand_count(raw) -> u32 = LLVMGetNumOperands(raw) as u32;
        argument_count(raw) -> u32 = LLVMGetNumArgOperands(raw);
        operand(raw, index: u32) -> Value = value(LLVMGetOperand(raw, index)).expect("an operand");
        integer(raw) -> i64 = LLVMConstIntGetSExtValue(raw);
        incoming_block(raw, index: u32) -> Block = block(LLVMGetIncomingBlock(raw, index)).expect("a block");
        successor_count(raw) -> u32 = LLVMGetNumSuccessors(raw);
        successor(raw, index: u32) -> Block = block(LLVMGetSuccessor(raw, index)).expect("a successor");
        integer_predicate(raw) -> LLVMIntPredicate = LLVMGetICmpPredicate(raw);
        float_predicate(raw) -> LLVMRealPredicate = LLVMGetFCmpPredicate(raw);
        mask_length(raw) -> u32 = LLVMGetNumMaskElements(raw);
        mask_lane(raw, index: u32) -> i32 = LLVMGetMaskValue(raw, index);
        is_volatile(raw) -> bool = LLVMGetVolatile(raw) != 0;
        ordering(raw) -> LLVMAtomicOrdering = LLVMGetOrdering(raw);
        is_instruction(raw) -> bool = !LLVMIsAInstruction(raw).is_null();
        is_argument(raw) -> bool = !LLVMIsAArgument(raw).is_null();
        is_global(raw) -> bool = !LLVMIsAGlobalValue(raw).is_null();
        callee(raw) -> Option<Value> = value(LLVMIsAFunction(LLVMGetCalledValue(raw)));
        intrinsic_id(raw) -> u32 = LLVMGetIntrinsicID(raw);
        block_count(raw) -> usize = LLVMCountBasicBlocks(raw) as usize;
        first_block(raw) -> Option<Block> = block(LLVMGetFirstBasicBlock(raw));
        first_parameter(raw) -> Option<Value> = value(LLVMGetFirstParam(raw));
        next_parameter(raw) -> Option<Value> = value(LLVMGetNextParam(raw));
        next_instruction(raw) -> Option<Value> = value(LLVMGetNextInstruction(raw));
        name(raw) -> &'static [u8] = text(|length| LLVMGetValueName2(raw, length));
        source_file(raw) -> &'static [u8] = text(|length| LLVMGetSourceFileName(LLVMGetGlobalParent(raw), length));
        ty(raw) -> LLVMTypeRef = LLVMTypeOf(raw);
        is_zero(raw) -> bool = LLVMIsNull(raw) != 0;
        is_constant_global(raw) -> bool = !LLVMIsAGlobalVariable(raw).is_null() && LLVMIsGlobalConstant(raw) != 0;
        append_block(raw, name: &CStr) -> Block = Block::new(LLVMAppendBasicBlockInContext(LLVMGetTypeContext(LLVMTypeOf(raw)), raw, name.as_ptr()));
        alignment(raw) -> u32 = LLVMGetAlignment(raw);
        set_alignment(raw, bytes: u32) -> () = LLVMSetAlignment(raw, bytes);
        set_operand(raw, index: u32, operand: Value) -> () = LLVMSetOperand(raw, index, operand.raw());
        set_successor(raw, index: u32, next: Block) -> () = LLVMSetSuccessor(raw, index, next.raw());
        add_incoming(raw, value: Value, from: Block) -> () = LLVMAddIncoming(raw, &mut value.raw(), &mut from.raw(), 1);
        replace_and_erase(raw, with: Value) -> () = { LLVMReplaceAllUsesWith(raw, with.raw()); LLVMInstructionEraseFromParent(raw) };
    }

    pub fn new(raw: LLVMValueRef) -> Self {
        value(raw).expect("LLVM made a value")
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    pub fn from_cxx(raw: *const ffi::Value) -> Option<Self> {
        value(raw.cast_mut().cast())
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| block.next())
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        successors(self.first_parameter(), |parameter| parameter.next_parameter())
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        // SAFETY: every value has a list of uses, and each use has a user.
        let uses =
            successors(NonNull::new(unsafe { LLVMGetFirstUse(self.0.as_ptr()) }), |previous| {
                NonNull::new(unsafe { LLVMGetNextUse(previous.as_ptr()) })
            });
        uses.filter_map(|edge| value(unsafe { LLVMGetUser(edge.as_ptr()) }))
    }

    /// The value of a floating-point constant, if a `double` holds it.
    pub fn as_double(self) -> Option<f64> {
        // SAFETY: only such a constant is asked.
        let constant = value(unsafe { LLVMIsAConstantFP(self.raw()) })?;
        let mut loses_bits = 0;
        let number = unsafe { LLVMConstRealGetDouble(constant.raw(), &mut loses_bits) };
        (loses_bits == 0).then_some(number)
    }

    /// Of a pointer. Any other value has 0.
    pub fn address_space(self) -> u32 {
        // SAFETY: every value has a type, and only a pointer's is asked for more.
        unsafe {
            let is_pointer = LLVMGetTypeKind(self.ty()) == LLVMTypeKind::LLVMPointerTypeKind;
            if is_pointer { LLVMGetPointerAddressSpace(self.ty()) } else { 0 }
        }
    }

    /// The name as the author wrote it.
    pub fn source_name(self) -> String {
        ffi::demangled(self.name())
    }
}

impl Block {
    calls! {
        cxx(raw) -> &'static ffi::BasicBlock = &*raw.cast();
        as_value(raw) -> Value = value(LLVMBasicBlockAsValue(raw)).expect("a block is a value");
        next(raw) -> Option<Block> = block(LLVMGetNextBasicBlock(raw));
        first_instruction(raw) -> Option<Value> = value(LLVMGetFirstInstruction(raw));
        end(raw) -> Option<Value> = value(LLVMGetBasicBlockTerminator(raw));
        function(raw) -> Value = Value::new(LLVMGetBasicBlockParent(raw));
    }

    pub fn new(raw: LLVMBasicBlockRef) -> Self {
        block(raw).expect("LLVM made a block")
    }

    pub fn raw(self) -> LLVMBasicBlockRef {
        self.0.as_ptr()
    }

    /// A phi of the same type as another value.
    pub fn insert_phi(self, like: Value) -> Value {
        ffi::insertPhi(self.cxx(), like.cxx()).into()
    }

    pub fn terminator(self) -> Value {
        self.end().expect("a well-formed block")
    }

    pub fn from_cxx(raw: *const ffi::BasicBlock) -> Option<Self> {
        block(raw.cast_mut().cast())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first_instruction(), |instruction| instruction.next_instruction())
    }
}

/// # Safety
/// `get` must return bytes that stay as they are, and set their length.
pub unsafe fn text(get: impl FnOnce(&mut usize) -> *const std::ffi::c_char) -> &'static [u8] {
    let mut length = 0;
    let start = get(&mut length);
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

/// The number of the intrinsic with this name, or 0 if this LLVM has none.
pub fn intrinsic_id(name: &str) -> u32 {
    // SAFETY: the pointer and the length describe one string.
    unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) }
}
