//! Reads the instructions that touch memory.

use llvm_sys::LLVMAtomicOrdering::{LLVMAtomicOrderingNotAtomic, LLVMAtomicOrderingUnordered};
use llvm_sys::LLVMOpcode::*;
use rust_pass::model::{Access, BlockId, Effect, EffectKind, Scope, ScopeId, Size, Tags, TagsId};
use smallvec::SmallVec;

use super::intrinsics::{self, Intrinsic};
use super::{Detail, Reader};
use crate::ffi::{self, TypeKind, ValueKind};
use crate::ir::Value;

/// One of an instruction's ranges of bytes, before it has a number.
#[derive(Clone, Copy)]
struct Range {
    address: Value,
    size: Size,
    writes: bool,
    lanes: u32,
    partial: bool,
}

impl Range {
    fn new(address: Value, size: Size, writes: bool) -> Self {
        Self { address, size, writes, lanes: 1, partial: false }
    }
}

impl Reader<'_> {
    pub(super) fn read_effect(&mut self, instruction: Value, block: BlockId, is_whole: bool) {
        let mut ranges: SmallVec<[Range; 2]> = SmallVec::new();
        let mut returns = true;
        let opcode = instruction.opcode();
        let kind = match opcode {
            LLVMLoad | LLVMStore if instruction.is_volatile() => EffectKind::Volatile,
            LLVMLoad | LLVMStore
                if !matches!(
                    instruction.ordering(),
                    LLVMAtomicOrderingNotAtomic | LLVMAtomicOrderingUnordered
                ) =>
            {
                EffectKind::Atomic
            }
            LLVMLoad | LLVMStore => {
                let writes = opcode == LLVMStore;
                let data = if writes { instruction.operand(0) } else { instruction };
                ranges.push(self.range_of(instruction.operand(writes.into()), data, writes));
                EffectKind::Plain
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => EffectKind::Atomic,
            LLVMCall
                if let Some(kind) = intrinsics::called_by(instruction)
                    .and_then(|known| self.intrinsic(known, instruction, block, &mut ranges)) =>
            {
                kind
            }
            LLVMCall | LLVMInvoke | LLVMCallBr | LLVMVAArg | LLVMCatchPad | LLVMCatchRet => {
                let facts = ffi::callFacts(instruction.cxx());
                returns = facts.returns;
                if returns && !facts.reads && !facts.writes {
                    return;
                }
                EffectKind::Call { reads: facts.reads, writes: facts.writes }
            }
            _ => return,
        };
        let effect = self.handles.effects.push(instruction);
        let first = self.function.accesses.len() as u32;
        for Range { address, size, writes, lanes, partial } in ranges {
            let (address, tags) = (self.value(address), self.tags(instruction));
            let instruction = (is_whole && opcode != LLVMCall).then(|| self.value(instruction));
            self.function.accesses.push(Access {
                effect,
                address,
                size,
                writes,
                lanes,
                partial,
                instruction,
                tags,
            });
        }
        let instruction = (self.detail == Detail::Whole).then(|| self.value(instruction));
        self.function.effects.push(Effect {
            instruction,
            block,
            kind,
            accesses: first..self.function.accesses.len() as u32,
            returns,
        });
    }

    /// Notes where a scope starts, if that is what the instruction says.
    pub(super) fn read_declaration(&mut self, instruction: Value, block: BlockId) {
        if instruction.opcode() == LLVMCall
            && matches!(intrinsics::called_by(instruction), Some(Intrinsic::ScopeDeclaration))
        {
            for scope in self.scopes(ffi::declaredScopes(instruction.cxx())) {
                self.function.scopes[scope].declared_in.push(block);
            }
        }
    }

    /// The bytes at `address` that hold a value of the type of `data`.
    fn range_of(&self, address: Value, data: Value, writes: bool) -> Range {
        let bytes = self.host.storeSize(data.cxx());
        let mut range = Range::new(
            address,
            if bytes == u64::MAX { Size::Unknown } else { Size::Bytes(bytes) },
            writes,
        );
        if self.detail >= Detail::Everything
            && let facts = self.host.valueFacts(data.cxx())
            && facts.type_kind == TypeKind::Vector
        {
            range.lanes = facts.width;
            range.partial =
                !writes && bytes != u64::MAX && !self.uses_every_lane(data, facts.width);
        }
        range
    }

    fn uses_every_lane(&self, vector: Value, lanes: u32) -> bool {
        let mut used = vec![false; lanes as usize];
        let mut mark = |lane: i64| {
            usize::try_from(lane).ok().and_then(|lane| used.get_mut(lane)).map(|used| *used = true)
        };
        for user in vector.users() {
            match user.opcode() {
                LLVMShuffleVector => {
                    for (index, first) in [(0, 0), (1, i64::from(lanes))] {
                        let picks =
                            (0..user.mask_length()).filter(|_| user.operand(index) == vector);
                        picks.for_each(|place| _ = mark(i64::from(user.mask_lane(place)) - first));
                    }
                }
                LLVMExtractElement => {
                    let facts = self.host.valueFacts(user.operand(1).cxx());
                    (facts.kind == ValueKind::Integer && facts.width <= 64)
                        .then(|| mark(user.operand(1).integer()));
                }
                _ => return true,
            }
        }
        !used.contains(&false)
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        call: Value,
        block: BlockId,
        ranges: &mut SmallVec<[Range; 2]>,
    ) -> Option<EffectKind> {
        match intrinsic {
            Intrinsic::Copy | Intrinsic::Set if call.operand(3).integer() != 0 => {
                return Some(EffectKind::Volatile);
            }
            Intrinsic::Copy | Intrinsic::Set => {
                let length = call.operand(2);
                let facts = self.host.valueFacts(length.cxx());
                let size = match facts.kind == ValueKind::Integer
                    && facts.width <= 64
                    && length.integer() >= 0
                {
                    true => Size::Bytes(length.integer() as u64),
                    false => Size::Value(self.value(length)),
                };
                ranges.extend(
                    matches!(intrinsic, Intrinsic::Copy)
                        .then(|| Range::new(call.operand(1), size, false)),
                );
                ranges.push(Range::new(call.operand(0), size, true));
            }
            Intrinsic::MaskedLoad => {
                ranges.push(Range { partial: true, ..self.range_of(call.operand(0), call, false) })
            }
            Intrinsic::MaskedStore => ranges.push(Range {
                partial: true,
                ..self.range_of(call.operand(1), call.operand(0), true)
            }),
            Intrinsic::Gather | Intrinsic::Scatter => {
                let writes = matches!(intrinsic, Intrinsic::Scatter);
                let mut base = call.operand(writes.into());
                while self.host.valueFacts(base.cxx()).type_kind == TypeKind::Vector {
                    base = Some(base)
                        .filter(|base| base.is_instruction() && base.opcode() == LLVMGetElementPtr)?
                        .operand(0);
                    // Unreachable code can hold an instruction that uses itself.
                    (block == 0 || !self.host.blockFacts(call.parent().cxx()).dominator.is_null())
                        .then_some(())?;
                }
                let data = if writes { call.operand(0) } else { call };
                ranges.push(Range {
                    size: Size::Unknown,
                    partial: true,
                    ..self.range_of(base, data, writes)
                });
            }
            Intrinsic::Lifetime => {
                ranges.push(Range::new(
                    call.operand(call.argument_count() - 1),
                    Size::Unknown,
                    true,
                ));
                return Some(EffectKind::Lifetime);
            }
            Intrinsic::ScopeDeclaration => {
                self.read_declaration(call, block);
                return Some(EffectKind::Hint);
            }
            Intrinsic::Hint => return Some(EffectKind::Hint),
            Intrinsic::Arithmetic(_) | Intrinsic::AcrossLanes(_) | Intrinsic::Identity => {
                return None;
            }
        }
        Some(EffectKind::Plain)
    }

    fn tags(&mut self, instruction: Value) -> TagsId {
        let nodes = match self.detail {
            Detail::Outline => ffi::AliasTags { type_tag: 0, member_of: 0, apart_from: 0 },
            _ => ffi::aliasTags(instruction.cxx()),
        };
        if let Some(&known) = self.tags.get(&nodes) {
            return known;
        }
        let type_tag = (nodes.type_tag != 0).then(|| {
            *self
                .type_tags
                .entry(nodes.type_tag)
                .or_insert_with(|| self.handles.type_tags.push(nodes.type_tag))
        });
        let tags = Tags {
            type_tag,
            member_of: self.scopes(nodes.member_of),
            apart_from: self.scopes(nodes.apart_from),
        };
        *self.tags.entry(nodes).or_insert(self.function.tags.push(tags))
    }

    fn scopes(&mut self, list: usize) -> SmallVec<[ScopeId; 4]> {
        if list == 0 {
            return SmallVec::new();
        }
        // SAFETY: `list` came from the metadata of an instruction.
        let scopes = unsafe { ffi::aliasScopes(list) };
        let ids = scopes.into_iter().map(|node| {
            *self.scopes.entry(node.scope).or_insert_with(|| {
                let next = self.domains.len() as u32;
                let domain = *self.domains.entry(node.domain).or_insert(next);
                self.function.scopes.push(Scope { domain, declared_in: SmallVec::new() })
            })
        });
        ids.collect()
    }
}
