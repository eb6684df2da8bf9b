//! Keeps the function of a nest beside its caller: in its section and its comdat, and compiled for
//! its processor. Inlining can give it other callers than the one that it was written for.

use std::ffi::CStr;

use rust_pass::driver::marks::{NEST_FUNCTION, USES_AVX2};
use rust_pass::optimiser::machine::environment::{PLACING_ATTRIBUTES, nest_features};

use crate::ffi;
use crate::function::{Attribute, Comdat};
use crate::ir::Value;
use crate::metadata::Module;

#[derive(PartialEq)]
pub struct Placement {
    section: &'static CStr,
    comdat: Option<Comdat>,
    attributes: Vec<Option<Attribute>>,
}

impl Placement {
    pub fn of(function: Value) -> Self {
        Self {
            section: function.section(),
            // Its calls are bound to end up outside its comdat.
            comdat: function.comdat().filter(|_| function.attribute("alwaysinline").is_none()),
            attributes: PLACING_ATTRIBUTES.iter().map(|name| function.attribute(name)).collect(),
        }
    }

    /// For a function that may yet be called from outside it.
    pub fn without_comdat(self) -> Self {
        Self { comdat: None, ..self }
    }

    pub fn give_to(&self, function: Value) {
        function.set_section(self.section);
        function.set_comdat(self.comdat);
        for (name, attribute) in PLACING_ATTRIBUTES.iter().zip(&self.attributes) {
            function.remove_string_attribute(name);
            let mut text = attribute.map(Attribute::text).unwrap_or_default();
            if *name == "target-features" {
                text = nest_features(&text, function.attribute(USES_AVX2).is_some());
            }
            if attribute.is_some() || !text.is_empty() {
                function.add_attribute(Attribute::string(Module::of(function), name, &text));
            }
        }
    }
}

pub fn is_nest_function(function: &ffi::Value) -> bool {
    Value::from(function).attribute(NEST_FUNCTION).is_some()
}

/// Callers that differ get a copy each. Says whether the module has any such function.
///
/// # Safety
/// `module` must be live.
pub unsafe fn place_nest_functions(module: *mut ffi::Module) -> bool {
    let module = Module(module.cast());
    crate::cpuid::define(module);
    let nests: Vec<_> =
        module.functions().filter(|own| is_nest_function(own.cxx()) && own.is_internal()).collect();
    for &nest in &nests {
        let mut copies: Vec<(Placement, Value)> = Vec::new();
        for call in nest.calls().collect::<Vec<_>>() {
            let caller = call.parent().function();
            let wanted = Placement::of(caller);
            if wanted.comdat.is_some() {
                // The linker may drop the comdat, so a later optimiser must not carry the call out of it.
                caller.add_attribute(Attribute::named(module, "noinline"));
            }
            let known = copies.iter().find(|copy| copy.0 == wanted).map(|copy| copy.1);
            let callee = known.unwrap_or_else(|| {
                let copy =
                    if copies.is_empty() { nest } else { ffi::cloneFunction(nest.cxx()).into() };
                wanted.give_to(copy);
                // Equal functions in different comdats must not be merged.
                let owner = wanted.comdat.map(|_| String::from_utf8_lossy(caller.name()));
                copy.add_attribute(Attribute::string(
                    module,
                    NEST_FUNCTION,
                    &owner.unwrap_or_default(),
                ));
                copies.push((wanted, copy));
                copy
            });
            call.set_operand(call.operand_count() - 1, callee);
        }
    }
    !nests.is_empty()
}
