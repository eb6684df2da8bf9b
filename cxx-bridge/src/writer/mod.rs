//! Writes a plan into the IR. It translates, and decides nothing.
//!
//! ```text
//! the user's function:   size tests -> call -> it ran? -> its results -> join
//!                             \------------------\-----> the original --/
//! a new function:        all checks -> new loops -> return true
//!                             \-> return false
//! ```
//!
//! The new loops need every register and some stack. Small inputs, which take the original, should
//! not pay to set those up, and nor should the function's other callees.

mod builder;
mod call;
mod cells;
mod loops;
mod multiply_adds;
mod nest_function;
mod numbers;
mod probes;
mod recipes;
mod scratch;

use index_vec::IndexVec;
use llvm_sys::LLVMOpcode::{LLVMLoad, LLVMOr};
use rust_pass::model::{Function, LoopId, ValueId};
use rust_pass::transform::plan::{Name, Plan, Preparation};
use rustc_hash::{FxHashMap, FxHashSet};

use self::builder::Builder;
use self::numbers::Overflow;
use crate::ffi;
use crate::ir::{Block, Value};
use crate::loops::Latches;
use crate::reader::Handles;

/// Writes into one function.
struct Writer<'a> {
    plan: &'a Plan,
    function: &'a Function,
    handles: &'a Handles,
    latches: &'a IndexVec<LoopId, Latches>,
    host: &'a ffi::Host,
    region: &'a FxHashSet<Block>,
    /// The counters that loops around the region have been given.
    iterations: &'a mut FxHashMap<LoopId, Value>,
    code: Builder,
    /// It comes before all that is written, and has its terminator.
    start: Block,
    written: Written,
}

#[derive(Default)]
struct Written {
    names: FxHashMap<Name, Value>,
    hoisted: FxHashMap<Value, Value>,
    frozen: FxHashMap<ValueId, Value>,
    /// The tests that send control to the original, since the last branch there.
    failures: Vec<Value>,
    cells: Vec<Value>,
    /// The slot of scratch memory that has been claimed.
    slot: Option<Value>,
    /// For each class of accesses, its scope and those that it is apart from.
    scopes: Vec<Option<[Value; 2]>>,
    /// The access groups of the parallel loops that we are in.
    parallel: Vec<Value>,
}

/// After a panic, the function does what it did before.
pub fn write(
    plan: &Plan,
    function: &Function,
    handles: &Handles,
    latches: &IndexVec<LoopId, Latches>,
    host: &ffi::Host,
) {
    let mut writer = Writer {
        plan,
        function,
        handles,
        latches,
        host,
        region: &plan.blocks.iter().map(|&id| handles.blocks[id]).collect(),
        iterations: &mut FxHashMap::default(),
        code: Builder::new(host.function().into()),
        start: handles.blocks[0],
        written: Written::default(),
    };
    let slots = writer.result_slots();
    let nest = writer.nest_function(&slots);
    writer.call(nest, &slots);
}

impl Writer<'_> {
    /// Goes on in another function, which has none of the values written so far.
    fn move_to(&mut self, start: Block) {
        (self.code, self.start) = (Builder::new(start.function()), start);
        self.written = Written::default();
        self.code.locate(self.handles.blocks[self.plan.entry.1].terminator());
    }

    fn prepare(&mut self, steps: &[Preparation], fallback: Block) {
        for step in steps {
            match step {
                Preparation::Define(name, value) => {
                    let value = self.number(value, Overflow::PicksOriginal);
                    self.written.names.insert(*name, value);
                }
                Preparation::Require(test) => {
                    let holds = self.test(test, Overflow::PicksOriginal);
                    self.written.failures.push(self.code.not(holds));
                }
                Preparation::Decide => self.leave_on_failure(fallback),
                Preparation::Hoist(id) => {
                    self.leave_on_failure(fallback);
                    self.hoist(self.handles.values[*id]);
                }
            }
        }
        self.leave_on_failure(fallback);
    }

    /// The original may never run it, or run only a twin that promises less.
    fn hoist(&mut self, own: Value) {
        let new = self.copy(own, &FxHashMap::default(), None);
        ffi::dropPromises(new.cxx(), true);
        if new.opcode() == LLVMLoad {
            new.set_alignment(1);
        }
        self.written.hoisted.insert(own, new);
    }

    fn leave_on_failure(&mut self, target: Block) {
        let failures = self.written.failures.drain(..);
        let Some(fails) = failures.reduce(|a, b| self.code.binary(LLVMOr, a, b)) else { return };
        // It has no weights: the original is the usual path for small sizes, and must not be laid out as cold.
        let next = self.code.block(c"xtool.check");
        self.code.branch(fails, target, next);
        self.code.enter(next);
    }
}

fn verify(function: Value) {
    let complaint = ffi::verify(function.cxx());
    assert!(complaint.is_empty(), "{}", complaint.replace('\n', " "));
}
