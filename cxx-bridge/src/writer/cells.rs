//! The memory that holds the instances of scalars. LLVM turns single cells back into registers.

use rust_pass::transform::plan::Count;

use super::Writer;
use crate::ir::Value;

/// What `malloc` promises on every target.
const ALIGNMENT: u32 = 8;
const LINE: u32 = 64;
/// These few can become registers. More take their stack only while the nest runs, and not during
/// the function's calls.
const MOST_IN_FRAME: u32 = 64;

impl Writer<'_> {
    pub(super) fn allocate(&mut self) {
        let (code, entry) = (&self.code, self.handles.blocks[0]);
        for cells in &self.plan.cells {
            let ty = self.handles.values[cells.like].ty();
            self.cells.push(match cells.count {
                Count::OnStack(count) if count > MOST_IN_FRAME => {
                    self.stack.get_or_insert_with(|| code.stack_intrinsic("llvm.stacksave", &[]));
                    let start = code.allocate(ty, count);
                    start.set_alignment(start.alignment().max(LINE));
                    start
                }
                Count::OnStack(count) => {
                    code.aside(entry, entry.first_instruction(), || code.allocate(ty, count))
                }
                Count::OnHeap(count) => {
                    let size = code.integer_type(self.host.valueFacts(code.null().cxx()).width);
                    let end = code.element(ty, code.null(), self.names[&count], false);
                    let start = code.malloc(code.cast_pointer(end, size));
                    self.failures.push(code.is_null(start));
                    start
                }
            });
        }
    }

    pub(super) fn release(&self) {
        if let Some(stack) = self.stack {
            self.code.stack_intrinsic("llvm.stackrestore", &[stack]);
        }
        let on_heap = self
            .plan
            .cells
            .iter()
            .zip(&self.cells)
            .filter(|cells| matches!(cells.0.count, Count::OnHeap(_)));
        on_heap.for_each(|cells| self.code.free(*cells.1));
    }

    pub(super) fn read(&self, cells: usize, index: Value) -> Value {
        let ty = self.handles.values[self.plan.cells[cells].like].ty();
        aligned(self.code.load(ty, self.code.element(ty, self.cells[cells], index, true)))
    }

    pub(super) fn write(&self, cells: usize, index: Value, value: Value) {
        aligned(
            self.code.store(value, self.code.element(value.ty(), self.cells[cells], index, true)),
        );
    }
}

fn aligned(access: Value) -> Value {
    access.set_alignment(access.alignment().min(ALIGNMENT));
    access
}
