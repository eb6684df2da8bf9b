//! What a function has beside its code: attributes, a section and a comdat.

use std::ffi::CStr;

use llvm_sys::LLVMAttributeFunctionIndex as FUNCTION;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMCall, LLVMInvoke};
use llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMAttributeRef, LLVMComdatRef};

use crate::ffi;
use crate::ir::{Value, text};
use crate::metadata::Module;

/// LLVM keeps one of each, so equal attributes have equal addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attribute(pub LLVMAttributeRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Comdat(LLVMComdatRef);

// SAFETY, throughout: the handles are live, and each value is a function.
impl Attribute {
    /// One that has no value: LLVM's own if it has one of this name, and else a string.
    pub fn named(module: Module, name: &str) -> Self {
        unsafe {
            match LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) {
                0 => Self::string(module, name, ""),
                kind => Self(LLVMCreateEnumAttribute(module.context(), kind, 0)),
            }
        }
    }

    /// LLVM 21 has replaced `nocapture` with `captures`, whose value zero means none.
    pub fn not_captured(module: Module) -> Self {
        let old = "nocapture";
        // SAFETY: the pointer and the length describe one string.
        let has_old =
            unsafe { LLVMGetEnumAttributeKindForName(old.as_ptr().cast(), old.len()) } != 0;
        Self::named(module, if has_old { old } else { "captures" })
    }

    pub fn string(module: Module, name: &str, text: &str) -> Self {
        let [name, text] = [name, text].map(|own| (own.as_ptr().cast(), own.len() as u32));
        Self(unsafe { LLVMCreateStringAttribute(module.context(), name.0, name.1, text.0, text.1) })
    }

    pub fn name(self) -> String {
        unsafe { ffi::attributeName(self.0 as usize) }
    }

    /// The value of a string attribute. That of any other is empty.
    pub fn text(self) -> String {
        unsafe {
            if LLVMIsStringAttribute(self.0) == 0 {
                return String::new();
            }
            let mut length = 0;
            let start = LLVMGetStringAttributeValue(self.0, &mut length);
            String::from_utf8_lossy(text(|own| (*own = length as usize, start).1)).into()
        }
    }
}

impl Value {
    pub fn attributes(self) -> Vec<Attribute> {
        unsafe {
            let count = LLVMGetAttributeCountAtIndex(self.raw(), FUNCTION) as usize;
            let mut all = vec![std::ptr::null_mut(); count];
            LLVMGetAttributesAtIndex(self.raw(), FUNCTION, all.as_mut_ptr());
            all.into_iter().map(Attribute).collect()
        }
    }

    pub fn attribute(self, name: &str) -> Option<Attribute> {
        let start = name.as_ptr().cast();
        let found = unsafe {
            match LLVMGetEnumAttributeKindForName(start, name.len()) {
                0 => LLVMGetStringAttributeAtIndex(self.raw(), FUNCTION, start, name.len() as u32),
                kind => LLVMGetEnumAttributeAtIndex(self.raw(), FUNCTION, kind),
            }
        };
        (!found.is_null()).then_some(Attribute(found))
    }

    pub fn add_attribute(self, attribute: Attribute) {
        unsafe { LLVMAddAttributeAtIndex(self.raw(), FUNCTION, attribute.0) }
    }

    pub fn remove_string_attribute(self, name: &str) {
        let (start, length) = (name.as_ptr().cast(), name.len() as u32);
        unsafe { LLVMRemoveStringAttributeAtIndex(self.raw(), FUNCTION, start, length) }
    }

    pub fn section(self) -> &'static CStr {
        let name = unsafe { LLVMGetSection(self.raw()) };
        if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } }
    }

    pub fn set_section(self, name: &CStr) {
        unsafe { LLVMSetSection(self.raw(), name.as_ptr()) }
    }

    pub fn comdat(self) -> Option<Comdat> {
        let comdat = unsafe { LLVMGetComdat(self.raw()) };
        (!comdat.is_null()).then_some(Comdat(comdat))
    }

    pub fn set_comdat(self, comdat: Option<Comdat>) {
        unsafe { LLVMSetComdat(self.raw(), comdat.map_or(std::ptr::null_mut(), |own| own.0)) }
    }

    pub fn is_internal(self) -> bool {
        unsafe { LLVMGetLinkage(self.raw()) == LLVMInternalLinkage }
    }

    pub fn calling_convention(self) -> u32 {
        unsafe { LLVMGetFunctionCallConv(self.raw()) }
    }

    pub fn has_collector(self) -> bool {
        unsafe { !LLVMGetGC(self.raw()).is_null() }
    }

    /// The instructions that call this function by its name.
    pub fn calls(self) -> impl Iterator<Item = Value> {
        self.users().filter(move |user| {
            user.is_instruction()
                && matches!(user.opcode(), LLVMCall | LLVMInvoke)
                && user.callee() == Some(self)
        })
    }
}
