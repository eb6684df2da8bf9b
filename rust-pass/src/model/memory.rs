use smallvec::SmallVec;

use super::{AccessId, BlockId, EffectId, ScopeId, TagsId, TypeTag, ValueId};

/// An instruction that touches memory, or after which the next one may not run.
#[derive(Debug)]
pub struct Effect {
    pub block: BlockId,
    pub kind: EffectKind,
    pub accesses: std::ops::Range<u32>,
    /// It neither throws nor stops the program.
    pub returns: bool,
    /// Where the model holds every instruction.
    pub instruction: Option<ValueId>,
}

impl Effect {
    pub fn accesses(&self) -> impl Iterator<Item = AccessId> + Clone + use<> {
        self.accesses.clone().map(AccessId::from_raw)
    }

    /// Whether the program may stop here, or show that it is still running.
    pub fn may_stall(&self) -> bool {
        use EffectKind::{Atomic, Call, Volatile};
        !self.returns || matches!(self.kind, Volatile | Atomic | Call { writes: true, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// Its accesses say all that it does.
    Plain,
    /// Starts or ends the life of a stack slot, which counts as writing all of it.
    Lifetime,
    /// A hint to the optimiser that only pretends to touch memory.
    Hint,
    Call {
        reads: bool,
        writes: bool,
    },
    Volatile,
    Atomic,
}

/// A range of bytes that an instruction reads or writes.
#[derive(Debug)]
pub struct Access {
    pub effect: EffectId,
    pub address: ValueId,
    pub size: Size,
    pub writes: bool,
    /// The elements of a vector access, or 1.
    pub lanes: u32,
    /// A mask or a later shuffle may leave some of the bytes unused.
    pub partial: bool,
    /// The load or store itself, where the model holds every instruction.
    pub instruction: Option<ValueId>,
    pub tags: TagsId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bytes(u64),
    Value(ValueId),
    /// Any part of the object.
    Unknown,
}

/// What an access promises about aliasing.
#[derive(Debug, Default)]
pub struct Tags {
    pub type_tag: Option<TypeTag>,
    pub member_of: SmallVec<[ScopeId; 4]>,
    pub apart_from: SmallVec<[ScopeId; 4]>,
}

/// The accesses made through one `restrict` pointer.
#[derive(Debug)]
pub struct Scope {
    pub domain: u32,
    /// Where the promise starts afresh.
    pub declared_in: SmallVec<[BlockId; 2]>,
}
