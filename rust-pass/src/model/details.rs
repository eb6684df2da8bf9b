//! What only a transformation needs to know of a function and its values.

use super::{Number, Operation, Order};

/// Where a function's code will run, and how it is called.
#[derive(Debug)]
pub struct Environment {
    /// Empty if the module names no target.
    pub triple: String,
    pub pointer_bits: u32,
    /// Their names, with their values where those are text.
    pub attributes: Vec<(String, String)>,
    /// LLVM's number for it.
    pub calling_convention: u32,
    pub has_collector: bool,
    /// A caller may yet take in a copy, in which the parameters are constants.
    pub may_be_inlined: bool,
    /// A link may do that too, or pass constants to the function itself.
    pub is_for_lto: bool,
}

impl Environment {
    pub fn may_learn_parameters(&self) -> bool {
        self.may_be_inlined || self.is_for_lto
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|own| own.0 == name).map(|own| own.1.as_str())
    }
}

#[derive(Debug)]
pub struct Details {
    pub form: Form,
    /// Present for a floating-point value, or a vector of them.
    pub float: Option<FastMath>,
    /// As an element of an array. All ones if that is not fixed.
    pub bytes: u64,
    /// Its type, if a vector can hold it.
    pub number: Option<Number>,
    /// What it does to its operands as the model lists them, if they and it are all numbers.
    pub operation: Option<Operation>,
    /// Of a load or a store.
    pub alignment: u32,
    /// Of a pointer.
    pub address_space: u32,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Argument,
    /// With its value, if it is zero or a floating-point number that a `double` holds.
    Constant(Option<f64>),
    /// The address of memory whose contents the compiler may know.
    ConstantGlobal,
    Call(Call),
    /// Converts its operand, read in this order, to floating point.
    FromInteger(Order),
    Negation,
    Freeze,
    Phi,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// Its full name, such as `llvm.fmuladd.f64`.
    pub intrinsic: Option<String>,
    /// It is convergent, is assembly, or may not be copied for another reason.
    pub is_tied_to_its_place: bool,
    /// The vectoriser may call another function in its place.
    pub has_vector_variant: bool,
}

/// The liberties that LLVM may take with an operation.
#[derive(Clone, Copy, Debug)]
pub struct FastMath {
    pub reassociates: bool,
    pub contracts: bool,
    pub ignores_sign_of_zero: bool,
    /// It may multiply by a reciprocal, or use a rougher function.
    pub approximates: bool,
}
