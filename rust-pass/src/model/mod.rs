//! A function as plain data. The host fills it in; nothing here knows LLVM.

mod details;
mod host;
mod memory;
mod operation;
mod value;

use index_vec::{IndexVec, define_index_type};
use smallvec::{SmallVec, smallvec};

pub use self::details::{Call, Details, Environment, FastMath, Form};
pub use self::host::{DebugType, Host, Layout, Location, Member, Source, TypeId, Variable};
pub use self::memory::{Access, Effect, EffectKind, Scope, Size, Tags};
pub use self::operation::{INTRINSICS, Number, Operation, Outcomes};
pub use self::value::{Flags, Op, Operator, Order, Origin, Predicate, Type, Value};

define_index_type! { pub struct ValueId = u32; }
define_index_type! { pub struct BlockId = u32; }
define_index_type! { pub struct LoopId = u32; }
define_index_type! { pub struct EffectId = u32; }
define_index_type! { pub struct AccessId = u32; }
define_index_type! { pub struct TagsId = u32; }
define_index_type! { pub struct TypeTag = u32; }
define_index_type! { pub struct ScopeId = u32; }

#[derive(Debug, Default)]
pub struct Function {
    /// The entry comes first.
    pub blocks: IndexVec<BlockId, Block>,
    /// A loop comes before the loops inside it.
    pub loops: IndexVec<LoopId, Loop>,
    pub values: IndexVec<ValueId, Value>,
    pub effects: IndexVec<EffectId, Effect>,
    pub accesses: IndexVec<AccessId, Access>,
    pub tags: IndexVec<TagsId, Tags>,
    pub scopes: IndexVec<ScopeId, Scope>,
    pub optimised: bool,
}

#[derive(Debug)]
pub struct Block {
    /// The innermost loop that holds the block.
    pub owner: Option<LoopId>,
    /// The immediate dominator. The entry and unreachable blocks have none.
    pub dominator: Option<BlockId>,
    pub successors: SmallVec<[BlockId; 2]>,
    pub exit: Exit,
    pub effects: std::ops::Range<usize>,
    /// In order, where the model holds every instruction.
    pub instructions: Vec<ValueId>,
}

/// How a block picks among its successors.
#[derive(Debug)]
pub enum Exit {
    /// The first successor if the value is true, else the second.
    Branch(ValueId),
    /// The successor after the default, in the order of the cases.
    Switch(ValueId, Vec<i64>),
    Other,
}

#[derive(Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Running for ever with no visible effect is undefined.
    pub must_progress: bool,
    /// The vectoriser made this loop, or left it to finish a vector loop's work.
    pub vectorised: bool,
    /// Some iterations of the source loop now stand outside this one.
    pub peeled: bool,
    /// It is the work of a transformation of ours, or runs only where that cannot.
    pub transformed: bool,
    /// Its verdict was given before that.
    pub judged: bool,
    /// Its author has told LLVM how to vectorise or unroll it.
    pub has_hints: bool,
    /// How many places all its iterations wrote, when it was compiled for LTO.
    pub shared_stores: u32,
}

impl Function {
    pub fn depth(&self, level: Option<LoopId>) -> u32 {
        level.map_or(0, |id| self.loops[id].depth)
    }

    pub fn block_depth(&self, block: BlockId) -> u32 {
        self.depth(self.blocks[block].owner)
    }

    /// A loop and those around it, innermost first.
    pub fn outwards(&self, level: Option<LoopId>) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(level, |&id| self.loops[id].parent)
    }

    /// The loop at `depth` among a loop and those around it.
    pub fn ancestor(&self, level: Option<LoopId>, depth: u32) -> Option<LoopId> {
        self.outwards(level).find(|&id| self.loops[id].depth == depth)
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.outwards(self.blocks[block].owner).find(|&inner| inner <= id) == Some(id)
    }

    /// The innermost loop around both.
    pub fn common_loop(&self, a: Option<LoopId>, b: Option<LoopId>) -> Option<LoopId> {
        let (mut a, mut b) = (a?, b?);
        while a != b {
            (a, b) = (a.min(b), self.loops[a.max(b)].parent?);
        }
        Some(a)
    }

    pub fn common_depth(&self, a: BlockId, b: BlockId) -> u32 {
        self.depth(self.common_loop(self.blocks[a].owner, self.blocks[b].owner))
    }

    /// The loop whose header this is.
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.blocks[block].owner.filter(|&id| self.loops[id].header == block)
    }

    /// A block and those that dominate it, nearest first.
    pub fn dominators(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(Some(block), |&block| self.blocks[block].dominator)
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        block == 0 || self.blocks[block].dominator.is_some()
    }

    pub fn effects_in(&self, block: BlockId) -> impl Iterator<Item = EffectId> + use<> {
        self.blocks[block].effects.clone().map(EffectId::new)
    }

    pub fn block_of(&self, access: AccessId) -> BlockId {
        self.effects[self.accesses[access].effect].block
    }

    pub fn is_defined_in(&self, value: ValueId, id: LoopId) -> bool {
        self.values[value].block.is_some_and(|block| self.contains(id, block))
    }

    /// Whether a short search finds that a value comes from a load or a call in a loop.
    pub fn is_computed_from_data(&self, value: ValueId, id: LoopId) -> bool {
        const MOST_VISITS: usize = 16;
        let mut seen: SmallVec<[ValueId; MOST_VISITS]> = smallvec![value];
        for visited in 0..MOST_VISITS {
            let Some(&value) = seen.get(visited) else { break };
            let (is_inside, value) = (self.is_defined_in(value, id), &self.values[value]);
            if is_inside && matches!(value.op, Op::Load(_) | Op::Input(_) | Op::Other) {
                return true;
            }
            for &operand in
                value.operands.iter().filter(|&&operand| self.is_defined_in(operand, id))
            {
                if seen.len() < MOST_VISITS && !seen.contains(&operand) {
                    seen.push(operand);
                }
            }
        }
        false
    }

    /// A pointer without its offsets.
    pub fn base_of(&self, mut pointer: ValueId) -> ValueId {
        // Unreachable code can hold an instruction that uses itself.
        while let Op::Offset { .. } | Op::Copy = self.values[pointer].op
            && self.values[pointer].block.is_none_or(|block| self.is_reachable(block))
            && let Type::Pointer(_) = self.values[self.values[pointer].operands[0]].ty
        {
            pointer = self.values[pointer].operands[0];
        }
        pointer
    }

    /// Each value of a phi with the block that it comes from.
    pub fn incoming(&self, phi: ValueId) -> impl Iterator<Item = (BlockId, ValueId)> + Clone + '_ {
        let value = &self.values[phi];
        let blocks = if let Op::Phi(blocks) = &value.op { &blocks[..] } else { &[] };
        let pairs = blocks.iter().copied().zip(value.operands.iter().copied());
        pairs.filter(|&(block, _)| self.is_reachable(block))
    }
}
