//! A function that asks the processor whether it has AVX2, and needs no library.
//!
//! LLVM has no intrinsic for `cpuid`. Inline assembly needs a parser, which flang lacks, and breaks
//! under `-masm=intel` with an outside assembler. So its machine code is *prologue data*.

use std::ffi::CStr;

use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::core::*;
use rust_pass::driver::marks::NEST_FUNCTION;

use crate::ffi;
use crate::function::Attribute;
use crate::ir::{self, Value};
use crate::metadata::Module;

const NAME: &CStr = c"xtool.cpuid";
/// The attribute of a declaration that is yet to get its code.
const PENDING: &str = "xTool.cpuid";
/// What it returns if AVX2 may be used. Otherwise it returns 1.
pub const YES: i64 = 2;

/// Leaf 1 must list SSE3 to SSE4.2, POPCNT, AVX and OSXSAVE, the system must save the wide registers,
/// and leaf 7 must list AVX2. It changes only registers that both System V and Windows let it.
const CODE: [&[u8]; 24] = [
    b"\x49\x89\xdb",             // mov r11, rbx
    b"\x41\xba\x01\x00\x00\x00", // mov r10d, 1
    b"\x31\xc0",                 // xor eax, eax
    b"\x0f\xa2",                 // cpuid
    b"\x83\xf8\x07",             // cmp eax, 7
    b"\x72\x2d",                 // jb done
    b"\xb8\x01\x00\x00\x00",     // mov eax, 1
    b"\x0f\xa2",                 // cpuid
    b"\xf7\xd1",                 // not ecx
    b"\xf7\xc1\x01\x02\x98\x18", // test ecx, 0x18980201
    b"\x75\x1c",                 // jnz done
    b"\x31\xc9",                 // xor ecx, ecx
    b"\x0f\x01\xd0",             // xgetbv
    b"\xf7\xd0",                 // not eax
    b"\xa8\x06",                 // test al, 6
    b"\x75\x11",                 // jnz done
    b"\xb8\x07\x00\x00\x00",     // mov eax, 7
    b"\x31\xc9",                 // xor ecx, ecx
    b"\x0f\xa2",                 // cpuid
    b"\x0f\xba\xe3\x05",         // bt ebx, 5
    b"\x41\x83\xd2\x00",         // adc r10d, 0
    b"\x4c\x89\xdb",             // done: mov rbx, r11
    b"\x44\x89\xd0",             // mov eax, r10d
    b"\xc3",                     // ret
];

/// It has no code until the end of the pipeline: inside the inliner, a pass may add no call to a
/// function that the module defines already.
pub fn declare(module: Module) -> Value {
    // SAFETY: the module is live, and the name ends in a null.
    let known = ir::value(unsafe { LLVMGetNamedFunction(module.0, NAME.as_ptr()) });
    known.filter(|own| own.attribute(PENDING).is_some()).unwrap_or_else(|| {
        // SAFETY: as above.
        let new = Value::new(unsafe {
            let byte = LLVMInt8TypeInContext(module.context());
            LLVMAddFunction(module.0, NAME.as_ptr(), LLVMFunctionType(byte, [].as_mut_ptr(), 0, 0))
        });
        for name in [PENDING, "nounwind", "willreturn", "nosync", "nofree", "norecurse"] {
            new.add_attribute(Attribute::named(module, name));
        }
        new
    })
}

/// Gives each declaration its code. It is then placed like the function of a nest.
pub fn define(module: Module) {
    for function in module.functions().filter(|own| own.attribute(PENDING).is_some()) {
        function.remove_string_attribute(PENDING);
        // LLVM infers nothing from the body of a naked function.
        for name in ["naked", "noinline", NEST_FUNCTION] {
            function.add_attribute(Attribute::named(module, name));
        }
        ffi::setPrologue(function.cxx(), &CODE.concat());
        let code = crate::writer::Builder::new(function);
        code.enter(function.append_block(c""));
        code.unreachable();
        // SAFETY: the function is live.
        unsafe { LLVMSetLinkage(function.raw(), LLVMInternalLinkage) };
    }
}
