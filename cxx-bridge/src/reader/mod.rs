//! Reads a function into the model. It translates, and decides nothing.

mod effects;
mod intrinsics;
mod values;

use index_vec::IndexVec;
use llvm_sys::LLVMOpcode;
use rust_pass::model::{
    self, BlockId, EffectId, EffectKind, Exit, Function, LoopId, ScopeId, TagsId, TypeTag, ValueId,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::ffi;
use crate::ir::{Block, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Each loop as far as its first call, with the branches and addresses up to there. It has no alias tags.
    Outline,
    /// Only what branches, and the addresses in loops, are computed from.
    Loops,
    /// The addresses outside loops too.
    Addresses,
    /// Every instruction of every loop too, with all its operands.
    Everything,
    /// Every instruction of every block, in order.
    Whole,
}

/// What the model's numbers stand for in the IR.
#[derive(Default)]
pub struct Handles {
    pub values: IndexVec<ValueId, Value>,
    pub blocks: IndexVec<BlockId, Block>,
    pub effects: IndexVec<EffectId, Value>,
    pub headers: IndexVec<LoopId, Block>,
    pub type_tags: IndexVec<TypeTag, usize>,
    pub effect_ids: FxHashMap<Value, EffectId>,
}

struct Reader<'a> {
    host: &'a ffi::Host,
    detail: Detail,
    function: Function,
    handles: Handles,
    blocks: FxHashMap<Block, BlockId>,
    values: FxHashMap<Value, ValueId>,
    tags: FxHashMap<ffi::AliasTags, TagsId>,
    type_tags: FxHashMap<usize, TypeTag>,
    scopes: FxHashMap<usize, ScopeId>,
    domains: FxHashMap<usize, u32>,
    /// For an outline, the loops in which a call has been read.
    calling: FxHashSet<LoopId>,
}

pub fn read(host: &ffi::Host, detail: Detail) -> (Function, Handles) {
    let function = Value::from(host.function());
    let count = function.block_count();
    let mut reader = Reader {
        host,
        detail,
        function: Function { optimised: host.isOptimised(), ..Function::default() },
        handles: Handles::default(),
        blocks: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
        values: FxHashMap::with_capacity_and_hasher(6 * count, FxBuildHasher),
        tags: FxHashMap::default(),
        type_tags: FxHashMap::default(),
        scopes: FxHashMap::default(),
        domains: FxHashMap::default(),
        calling: FxHashSet::default(),
    };
    reader.blocks.extend(function.blocks().zip((0..).map(BlockId::new)));
    reader.function.blocks.reserve(count);
    reader.handles.blocks.reserve(count);
    reader.function.effects.reserve(2 * count);
    reader.function.accesses.reserve(2 * count);
    reader.handles.values.reserve(6 * count);
    let loops = reader.read_loops();
    function.blocks().for_each(|block| reader.read_block(block, &loops));
    if detail == Detail::Loops && !reader.scopes.is_empty() {
        for (id, block) in (0..).map(BlockId::new).zip(function.blocks()) {
            let is_unread = reader.function.blocks[id].owner.is_none();
            block
                .instructions()
                .take_while(|_| is_unread)
                .for_each(|instruction| reader.read_declaration(instruction, id));
        }
    }
    reader.handles.effect_ids.extend(
        reader.handles.effects.iter_enumerated().map(|(id, &instruction)| (instruction, id)),
    );
    reader.read_values();
    (reader.function, reader.handles)
}

impl Reader<'_> {
    /// Returns the loop of each header.
    fn read_loops(&mut self) -> FxHashMap<Block, LoopId> {
        let mut around: Vec<LoopId> = Vec::new();
        for facts in self.host.loops() {
            let header = Block::from_cxx(facts.header).expect("a loop has a header");
            around.truncate(facts.depth as usize - 1);
            around.push(self.function.loops.push(model::Loop {
                header: self.blocks[&header],
                parent: around.last().copied(),
                depth: facts.depth,
                must_progress: facts.must_progress,
                vectorised: facts.vectorised,
                peeled: facts.peeled,
                transformed: facts.transformed,
                judged: facts.judged,
                has_hints: false,
                shared_stores: facts.shared_stores,
            }));
            self.handles.headers.push(header);
        }
        self.handles.headers.iter_enumerated().map(|(id, &header)| (header, id)).collect()
    }

    fn read_block(&mut self, block: Block, loops: &FxHashMap<Block, LoopId>) {
        let facts = self.host.blockFacts(block.cxx());
        let owner = Block::from_cxx(facts.owner).map(|header| loops[&header]);
        let dominator = Block::from_cxx(facts.dominator).map(|dominator| self.blocks[&dominator]);
        let (id, first_effect) = (self.function.blocks.next_idx(), self.function.effects.len());
        let is_listed = self.detail == Detail::Whole;
        let is_whole = is_listed || self.detail == Detail::Everything && owner.is_some();
        let mut instructions = Vec::new();
        let is_open = owner.is_some_and(|own| !self.calling.contains(&own));
        let is_wanted = is_open || self.detail > Detail::Loops;
        for instruction in block.instructions().take_while(|_| is_wanted) {
            self.read_effect(instruction, id, is_whole);
            if is_whole {
                instructions.extend(Some(self.value(instruction)).filter(|_| is_listed));
            }
        }
        let mut effects = self.function.effects.raw[first_effect..].iter();
        if self.detail == Detail::Outline
            && effects.any(|own| matches!(own.kind, EffectKind::Call { .. }))
        {
            self.calling.extend(self.function.outwards(owner));
        }
        let terminator = block.terminator();
        let successors = (0..terminator.successor_count())
            .map(|index| self.blocks[&terminator.successor(index)])
            .collect::<smallvec::SmallVec<_>>();
        let exit = match terminator.opcode() {
            _ if !is_open && self.detail == Detail::Outline => Exit::Other,
            LLVMOpcode::LLVMBr if successors.len() == 2 => {
                Exit::Branch(self.value(terminator.operand(0)))
            }
            LLVMOpcode::LLVMSwitch => {
                Exit::Switch(self.value(terminator.operand(0)), ffi::switchCases(terminator.cxx()))
            }
            _ => Exit::Other,
        };
        let effects = first_effect..self.function.effects.len();
        self.function.blocks.push(model::Block {
            owner,
            dominator,
            successors,
            exit,
            effects,
            instructions,
        });
        self.handles.blocks.push(block);
    }
}
