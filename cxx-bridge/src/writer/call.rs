//! All that changes in the user's function: it calls the new one, and runs the original if that refuses.

use std::panic::{self, AssertUnwindSafe};

use super::nest_function::NestFunction;
use super::{Writer, verify};
use crate::ffi;
use crate::ir::{Block, Value};

impl Writer<'_> {
    /// A stack slot for each value of the region that later code uses.
    pub(super) fn result_slots(&self) -> Vec<Value> {
        let entry = self.site.handles.blocks[0];
        self.code.enter_before(entry.first_instruction().expect("a block has a terminator"));
        self.originals().map(|old| self.code.allocate(old.ty(), 1)).collect()
    }

    fn originals(&self) -> impl Iterator<Item = Value> {
        self.plan.results.iter().map(|&id| self.site.handles.values[id])
    }

    pub(super) fn call(&mut self, nest: NestFunction, slots: &[Value]) {
        let (own, plan) = (Value::from(self.site.host.function()), self.plan);
        let split = |from: Block, to: Block| Block::from(ffi::splitEdge(from.cxx(), to.cxx()));
        let [before, header, last, after] = [plan.entry.0, plan.entry.1, plan.exit.0, plan.exit.1]
            .map(|id| self.site.handles.blocks[id]);
        let (start, end) = (split(before, header), split(last, after));
        let (fallback, join) = (split(start, header), split(end, after));
        self.move_to(start, &plan.program.size_tests);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let [tests, small, outcome, done] =
                [c"xtool.check", c"xtool.small", c"xtool.outcome", c"xtool.done"]
                    .map(|name| self.code.block(name));
            self.code.enter(small);
            self.code.jump(outcome);
            self.code.enter(tests);
            self.refusal = Some(small);
            self.steps(&plan.program.size_tests.steps);
            // With these marks, the nests of one function share their slots.
            slots.iter().for_each(|&slot| self.code.mark_lifetime("llvm.lifetime.start", slot));
            let ran = self.code.call_function(nest.function, &nest.arguments);
            self.code.hide_from_inliner(ran);
            let results = Vec::from_iter(
                self.originals().zip(slots).map(|(old, &slot)| self.code.load(old.ty(), slot)),
            );
            slots.iter().for_each(|&slot| self.code.mark_lifetime("llvm.lifetime.end", slot));
            let called = self.code.current();
            self.code.jump(outcome);
            self.code.enter(outcome);
            let or_zero = |value: Value| {
                let phi = self.code.phi(value.ty());
                phi.add_incoming(value, called);
                phi.add_incoming(self.code.zero(value.ty()), small);
                phi
            };
            let (has_run, results) =
                (or_zero(ran), Vec::from_iter(results.into_iter().map(or_zero)));
            self.code.branch(self.code.unrelated(has_run), done, fallback);
            self.code.enter(done);
            self.merge_results(&results, end, join);
            start.terminator().set_successor(0, tests);
            self.written.calls.iter().chain([&ran]).for_each(|own| ffi::joinFunclet(own.cxx()));
            verify(own);
        }));
        if let Err(fault) = outcome {
            start.terminator().set_successor(0, fallback);
            for &block in self.code.blocks.iter().filter(|block| block.end().is_none()) {
                self.code.enter(block);
                self.code.unreachable();
            }
            ffi::eraseUnreachable(own.cxx());
            panic::resume_unwind(fault);
        }
    }

    /// Gives later code its values from whichever side ran.
    fn merge_results(&self, results: &[Value], end: Block, join: Block) {
        self.code.jump(join);
        for (old, &new) in self.originals().zip(results) {
            let users: Vec<_> =
                old.users().filter(|user| !self.region.contains(&user.parent())).collect();
            let phi = join.insert_phi(old);
            phi.add_incoming(old, end);
            phi.add_incoming(new, self.code.current());
            for user in users {
                (0..user.operand_count())
                    .filter(|&index| user.operand(index) == old)
                    .for_each(|index| user.set_operand(index, phi));
            }
        }
    }
}
