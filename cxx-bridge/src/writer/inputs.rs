//! What new code takes from the user's function: its values, and copies of its instructions.

use llvm_sys::LLVMOpcode::{LLVMAdd, LLVMLoad};
use rust_pass::model::{LoopId, Order, ValueId};

use super::Writer;
use crate::ffi;
use crate::ir::Value;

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

impl Writer<'_> {
    /// The original may never run it, or run only a twin that promises less.
    pub(super) fn hoist(&mut self, id: ValueId) {
        let own = self.site.handles.values[id];
        let new = self.copy(own, &[]);
        ffi::dropPromises(new.cxx(), true);
        if new.opcode() == LLVMLoad {
            new.set_alignment(1);
        }
        self.written.hoisted.insert(own, new);
    }

    /// With the second of each pair in the place of the first.
    pub(super) fn copy(&self, own: Value, replaced: &[(Value, Value)]) -> Value {
        let now = |old| {
            replaced
                .iter()
                .find(|pair| pair.0 == old)
                .map_or_else(|| self.outside(old), |pair| pair.1)
        };
        let operands: Vec<_> =
            (0..own.operand_count()).map(|index| now(own.operand(index))).collect();
        let new = self.code.copy(own);
        (0..).zip(operands).for_each(|(index, operand)| new.set_operand(index, operand));
        STALE.iter().for_each(|kind| new.attach(kind, None));
        new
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

    /// Frozen once, as early as it can be, so that every use sees one number.
    pub(super) fn parameter(&mut self, id: ValueId, order: Order) -> Value {
        let (own, code) = (self.site.handles.values[id], &self.code);
        let value = self.outside(own);
        let block = if value == own { self.start } else { value.parent() };
        let bits = self.site.function.values[id].ty.width().expect("an input is a number");
        // The inliner cannot see a constant through a freeze.
        let freeze = || {
            if ffi::isNeverPoison(value.cxx()) {
                value
            } else {
                code.aside(block, block.end(), || code.freeze(value))
            }
        };
        let frozen = *self.written.frozen.entry(id).or_insert_with(freeze);
        code.widen(frozen, bits, order == Order::Signed)
    }

    /// Gives a loop around the region a counter.
    pub(super) fn iteration(&mut self, id: LoopId) -> Value {
        let (function, handles, code) = (self.site.function, self.site.handles, &self.code);
        *self.iterations.entry(id).or_insert_with(|| {
            let header = handles.headers[id];
            let phi = header.insert_phi(code.number(0));
            let next =
                code.aside(header, header.end(), || code.binary(LLVMAdd, phi, code.number(1)));
            // A constant uses a block too, if the block's address is taken.
            let edges = header.as_value().users().filter(|user| user.is_instruction());
            for from in edges.map(Value::parent).collect::<Vec<_>>() {
                // A block that is new stands on an edge out of a nest inside the loop.
                let known = handles.blocks.position(|&block| block == from);
                let repeats = known.is_none_or(|block| function.contains(id, block));
                phi.add_incoming(if repeats { next } else { code.number(0) }, from);
            }
            phi
        })
    }
}
