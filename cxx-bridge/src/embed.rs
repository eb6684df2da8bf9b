//! Keeps a module's bitcode in its own object file, for `myanalysis link`.

use std::fmt::Write;
use std::hash::BuildHasher;

use llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use llvm_sys::core::{
    LLVMAppendModuleInlineAsm, LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart,
};
use llvm_sys::prelude::LLVMModuleRef;
use rust_pass::options::{BITCODE_SECTION, STAMP_SECTION};
use rustc_hash::FxBuildHasher;

use crate::ffi;

/// The bitcode's section is left out of every link. The stamp's is kept, and so shows afterwards
/// which objects a link took. Assembly is the one way to mark both so on every major.
///
/// # Safety
/// `module` must be live, and not in use elsewhere.
pub unsafe fn embed_bitcode(module: *mut ffi::Module) {
    let module: LLVMModuleRef = module.cast();
    unsafe {
        let buffer = LLVMWriteBitcodeToMemoryBuffer(module);
        let bytes = std::slice::from_raw_parts(
            LLVMGetBufferStart(buffer).cast(),
            LLVMGetBufferSize(buffer),
        );
        let text = assembly(bytes);
        LLVMDisposeMemoryBuffer(buffer);
        LLVMAppendModuleInlineAsm(module, text.as_ptr().cast(), text.len());
    }
}

fn assembly(bitcode: &[u8]) -> String {
    let stamp = FxBuildHasher.hash_one(bitcode);
    let mut text = format!(
        ".pushsection {STAMP_SECTION},\"\"\n.8byte {stamp:#x}\n.popsection\n\
         .pushsection {BITCODE_SECTION},\"e\"\n"
    );
    for line in bitcode.chunks(1024) {
        text += ".ascii \"";
        line.iter().for_each(|byte| _ = write!(text, "\\{byte:o}"));
        text += "\"\n";
    }
    text + ".popsection\n"
}
