//! What we ask the host only when we need it, because the answers are costly.

use std::fmt;

use super::{Details, EffectId, Environment, LoopId, TypeTag, ValueId};

pub trait Host {
    /// Whether any byte reached through one pointer may be reached through the other.
    fn may_overlap(&self, a: ValueId, b: ValueId) -> bool;
    fn types_may_alias(&self, a: TypeTag, b: TypeTag) -> bool;
    /// Whether the function calls `setjmp` or its like.
    fn may_return_twice(&self) -> bool;
    /// A bound on how often a loop goes round again.
    fn most_repeats(&self, id: LoopId) -> Option<u64>;
    /// Whether a load's address is known to be valid, whether or not the load runs.
    fn can_always_load(&self, load: ValueId) -> bool;
    /// Whether new code may call `malloc`.
    fn can_allocate(&self) -> bool;
    fn environment(&self) -> Environment;
    /// Whether the function may be inlined into one that is for a processor with other features.
    fn may_gain_features(&self) -> bool;
    fn details(&self, id: ValueId) -> Details;
    /// Whether two instructions differ only in their operands.
    fn is_same_operation(&self, a: ValueId, b: ValueId) -> bool;
}

/// How the program looked to its author.
pub trait Source {
    /// Where the front end said that a loop starts.
    fn loop_location(&self, id: LoopId) -> Option<Location>;
    /// A guess for any other loop, such as one made with `goto`.
    fn nearby_location(&self, id: LoopId) -> Option<Location>;
    fn effect_location(&self, id: EffectId) -> Option<Location>;
    fn value_location(&self, id: ValueId) -> Option<Location>;
    fn variable(&self, id: ValueId) -> Option<Variable>;
    /// How the IR spells a value, for when no variable holds it.
    fn label(&self, id: ValueId) -> String;
    fn loop_label(&self, id: LoopId) -> String;
    fn callee(&self, id: EffectId) -> Option<String>;
    fn debug_type(&self, id: TypeId) -> DebugType;
    /// Whether no pass can have moved a store or merged iterations.
    fn is_as_written(&self) -> bool;
    /// Whether the source has a store in a loop that it now stands outside, if that can be told.
    fn was_written_in(&self, store: EffectId, id: LoopId) -> Option<bool>;
    /// A number for the calls through which some code was inlined, the same in a copy of the module.
    fn call_path(&self, location: &Location) -> u64;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Tells apart the calls into which this code was inlined; 0 if there is none.
    pub inlined_at: usize,
}

impl Location {
    /// The same for every inlined copy.
    pub fn in_source(&self) -> (&str, u32, u32) {
        (&self.file, self.line, self.column)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Option<TypeId>,
    /// The value is the variable's address, not its contents.
    pub is_address: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeId(pub usize);

#[derive(Debug)]
pub struct DebugType {
    pub bytes: u64,
    pub layout: Layout,
}

#[derive(Debug)]
pub enum Layout {
    Scalar,
    Pointer {
        to: Option<TypeId>,
        is_reference: bool,
    },
    /// With the length of each dimension that has a fixed one.
    Array {
        of: TypeId,
        lengths: Vec<Option<u64>>,
    },
    Record(Vec<Member>),
}

#[derive(Debug)]
pub struct Member {
    /// Empty for a base class.
    pub name: String,
    pub offset: u64,
    pub ty: TypeId,
}
