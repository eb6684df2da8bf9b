//! Writes one instance of a statement.

use llvm_sys::LLVMOpcode::{LLVMLoad, LLVMStore};
use rust_pass::model::ValueId;
use rust_pass::transform::plan::{self, Action, Piece};
use rustc_hash::FxHashMap;

use super::Writer;
use crate::ffi;
use crate::ir::{Block, Value};

/// These speak of the original's iterations, or belong to its function. Type tags go too: they
/// would let LLVM reorder what we have kept in order.
const STALE: [&str; 8] = [
    "alias.scope",
    "noalias",
    "llvm.access.group",
    "llvm.mem.parallel_loop_access",
    "tbaa",
    "tbaa.struct",
    "invariant.group",
    "DIAssignID",
];

type Copies = FxHashMap<Value, Value>;

impl Writer<'_> {
    pub(super) fn run(&mut self, recipe: &[Piece]) {
        let mut blocks = vec![self.code.current()];
        blocks.extend(recipe[1..].iter().map(|_| self.code.block(c"xtool.statement")));
        let end = (recipe.len() > 1).then(|| self.code.block(c"xtool.next"));
        let mut copies = Copies::default();
        for (index, piece) in recipe.iter().enumerate() {
            self.code.enter(blocks[index]);
            for action in &piece.actions {
                if let Some((id, new)) = self.act(action, &copies, |from| {
                    (
                        blocks[from],
                        recipe[from].successors.iter().filter(|&&next| next == Some(index)).count(),
                    )
                }) {
                    copies.insert(self.handles.values[id], new);
                }
            }
            let Some(end) = end else { return };
            let successors: Vec<_> =
                piece.successors.iter().map(|next| next.map_or(end, |next| blocks[next])).collect();
            if let Some(block) = piece.branch {
                let branch = self.copy(self.handles.blocks[block].terminator(), &copies, None);
                assert_eq!(branch.successor_count() as usize, successors.len());
                (0..).zip(successors).for_each(|(index, next)| branch.set_successor(index, next));
            } else {
                self.code.jump(successors[0]);
            }
            self.code.enter(end);
        }
    }

    /// `edges` gives a piece's block, and how many of its edges lead here.
    fn act(
        &mut self,
        action: &Action,
        copies: &Copies,
        edges: impl Fn(usize) -> (Block, usize),
    ) -> Option<(ValueId, Value)> {
        let own = |id: ValueId| self.handles.values[id];
        Some(match *action {
            Action::Copy(ref copy) => (copy.value, self.repeat(copy, copies)),
            Action::Compute(id, ref closed) => (id, self.closed(closed, own(id).ty(), false)),
            Action::Merge(id, ref incoming) => {
                let phi = self.code.phi(own(id).ty());
                for &(from, value) in incoming {
                    let (block, count) = edges(from);
                    (0..count).for_each(|_| phi.add_incoming(self.now(own(value), copies), block));
                }
                (id, phi)
            }
            Action::Read { value, cells } => {
                (value, self.read(cells, self.written.names[&plan::index_of(cells)]))
            }
            Action::Write { value, cells } => {
                self.write(
                    cells,
                    self.written.names[&plan::index_of(cells)],
                    self.now(own(value), copies),
                );
                return None;
            }
        })
    }

    fn repeat(&mut self, copy: &plan::Copy, copies: &Copies) -> Value {
        let own = self.handles.values[copy.value];
        if let Some(&hoisted) = self.written.hoisted.get(&own) {
            return hoisted;
        }
        let (last, wraps) =
            (own.operand(own.operand_count() - 1), self.plan.wrapping.contains(&copy.value));
        let address = copy.address.as_ref().map(|closed| self.closed(closed, last.ty(), wraps));
        let new = self.copy(own, copies, address);
        if copy.is_reordered {
            ffi::dropPromises(new.cxx(), false);
        }
        if let Some(&contraction) = self.plan.rounding.sums.get(&copy.value) {
            return self.contract(
                new,
                contraction,
                self.plan.rounding.with_fma.contains(&copy.value),
            );
        }
        if !matches!(new.opcode(), LLVMLoad | LLVMStore) {
            return if wraps { self.code.opaque(new) } else { new };
        }
        self.put_in_scope(new, self.plan.scopes.classes.get(&copy.value));
        if !self.written.parallel.is_empty() {
            let groups = if let [only] = self.written.parallel[..] {
                only
            } else {
                self.code.module.node(&self.written.parallel)
            };
            new.attach("llvm.access.group", Some(groups));
        }
        new
    }

    /// `last` stands in for the instruction's last operand.
    pub(super) fn copy(&self, own: Value, copies: &Copies, last: Option<Value>) -> Value {
        let kept = own.operand_count() - u32::from(last.is_some());
        let operands: Vec<_> =
            (0..kept).map(|index| self.now(own.operand(index), copies)).chain(last).collect();
        let new = self.code.copy(own);
        (0..).zip(operands).for_each(|(index, operand)| new.set_operand(index, operand));
        STALE.iter().for_each(|kind| new.attach(kind, None));
        new
    }

    fn now(&self, value: Value, copies: &Copies) -> Value {
        copies.get(&value).copied().unwrap_or_else(|| self.outside(value))
    }

    /// A value as all the new code sees it.
    pub(super) fn outside(&self, value: Value) -> Value {
        self.written.hoisted.get(&value).copied().unwrap_or_else(|| {
            assert!(
                !value.is_instruction() || !self.region.contains(&value.parent()),
                "a value of the original is used"
            );
            value
        })
    }
}
