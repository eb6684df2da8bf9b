//! Reads and makes metadata. Like the C API, we hold a node as a value.

use std::ffi::CStr;

use llvm_sys::core::*;
use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMPointerSize};

use crate::ffi;
use crate::ir::{Value, text, value};

/// Makes the constants and the metadata of one module.
#[derive(Clone, Copy)]
pub struct Module(pub llvm_sys::prelude::LLVMModuleRef);

// SAFETY, throughout: the handles are live, and belong to one context.
impl Module {
    pub fn of(function: Value) -> Self {
        Self(unsafe { LLVMGetGlobalParent(function.raw()) })
    }

    pub fn context(self) -> llvm_sys::prelude::LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.0) }
    }

    pub fn triple(self) -> String {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.0)) }.to_string_lossy().into()
    }

    pub fn pointer_bits(self) -> u32 {
        8 * unsafe { LLVMPointerSize(LLVMGetModuleDataLayout(self.0)) }
    }

    /// Whether the front end has said that a link will optimise it again.
    pub fn is_for_lto(self) -> bool {
        ["EnableSplitLTOUnit", "ThinLTO"].iter().any(|flag| unsafe {
            !LLVMGetModuleFlag(self.0, flag.as_ptr().cast(), flag.len()).is_null()
        })
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        let first = value(unsafe { LLVMGetFirstFunction(self.0) });
        std::iter::successors(first, |last| value(unsafe { LLVMGetNextFunction(last.raw()) }))
    }

    pub fn integer(self, bits: u32, number: i64) -> Value {
        Value::new(unsafe {
            LLVMConstInt(
                LLVMIntTypeInContext(self.context(), bits),
                number as u64,
                i32::from(number < 0),
            )
        })
    }

    pub fn string(self, text: &str) -> Value {
        self.wrap(unsafe {
            LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len())
        })
    }

    pub fn node(self, parts: &[Value]) -> Value {
        let mut parts: Vec<_> =
            parts.iter().map(|part| unsafe { LLVMValueAsMetadata(part.raw()) }).collect();
        self.wrap(unsafe { LLVMMDNodeInContext2(self.context(), parts.as_mut_ptr(), parts.len()) })
    }

    /// A node that equals no other. With any parts it begins with itself, as loops and scopes do.
    pub fn identity(self, parts: &[Value]) -> Value {
        Value::from(ffi::distinctNode(self.node(parts).cxx(), !parts.is_empty()))
    }

    pub fn list(self, name: &CStr) -> Vec<Value> {
        unsafe {
            let mut nodes = vec![
                std::ptr::null_mut();
                LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr()) as usize
            ];
            LLVMGetNamedMetadataOperands(self.0, name.as_ptr(), nodes.as_mut_ptr());
            nodes.into_iter().map(Value::new).collect()
        }
    }

    pub fn append(self, name: &CStr, node: Value) {
        unsafe { LLVMAddNamedMetadataOperand(self.0, name.as_ptr(), node.raw()) }
    }

    fn wrap(self, node: llvm_sys::prelude::LLVMMetadataRef) -> Value {
        Value::new(unsafe { LLVMMetadataAsValue(self.context(), node) })
    }
}

impl Value {
    fn kind_id(self, kind: &str) -> u32 {
        unsafe {
            LLVMGetMDKindIDInContext(
                LLVMGetTypeContext(self.ty()),
                kind.as_ptr().cast(),
                kind.len() as u32,
            )
        }
    }

    /// Of an instruction.
    pub fn attachment(self, kind: &str) -> Option<Value> {
        unsafe {
            (LLVMHasMetadata(self.raw()) != 0)
                .then(|| value(LLVMGetMetadata(self.raw(), self.kind_id(kind))))?
        }
    }

    pub fn attach(self, kind: &str, node: Option<Value>) {
        unsafe {
            LLVMSetMetadata(
                self.raw(),
                self.kind_id(kind),
                node.map_or(std::ptr::null_mut(), Value::raw),
            )
        }
    }

    /// The operands of a node that are not null. Any other value has none.
    pub fn parts(self) -> Vec<Value> {
        if !ffi::isTuple(self.cxx()) {
            return Vec::new();
        }
        unsafe {
            let mut parts =
                vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(self.raw()) as usize];
            LLVMGetMDNodeOperands(self.raw(), parts.as_mut_ptr());
            parts.into_iter().filter_map(value).collect()
        }
    }

    /// The text of a metadata string, or of a global that holds one of C.
    pub fn as_text(self) -> Option<String> {
        let bytes = unsafe {
            if !LLVMIsAMDString(self.raw()).is_null() {
                let mut length = 0;
                let start = LLVMGetMDString(self.raw(), &mut length);
                text(|own| (*own = length as usize, start).1)
            } else {
                let data =
                    value(LLVMGetInitializer(value(LLVMIsAGlobalVariable(self.raw()))?.raw()))?;
                let data = value(LLVMIsAConstantDataArray(data.raw()))
                    .filter(|data| LLVMIsConstantString(data.raw()) != 0)?;
                text(|length| LLVMGetAsString(data.raw(), length)).strip_suffix(&[0])?
            }
        };
        Some(String::from_utf8_lossy(bytes).into())
    }

    pub fn as_number(self) -> Option<u32> {
        unsafe {
            let is_small =
                !LLVMIsAConstantInt(self.raw()).is_null() && LLVMGetIntTypeWidth(self.ty()) <= 64;
            is_small.then(|| self.integer().try_into().ok())?
        }
    }

    /// The string with which a loop's property begins.
    pub fn key(self) -> Option<String> {
        self.parts().first()?.as_text()
    }
}
