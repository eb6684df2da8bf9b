//! Writes loop IR as LLVM's. It translates, and decides nothing.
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
mod inputs;
mod instructions;
mod nest_function;
mod probes;
mod processor;
mod scratch;
mod steps;
mod versions;

use index_vec::IndexVec;
use rust_pass::driver::Replacement;
use rust_pass::model::{Environment, Function, LoopId, ValueId};
use rust_pass::optimiser::loops::{BufferId, Code, Reg, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::builder::Builder;
use crate::ffi;
use crate::ir::{Block, Value};
use crate::loops::Latches;
use crate::reader::Handles;

/// The user's function.
pub struct Site<'a> {
    pub function: &'a Function,
    pub handles: &'a Handles,
    pub latches: &'a IndexVec<LoopId, Latches>,
    pub host: &'a ffi::Host,
    pub environment: Environment,
}

/// Writes into one function.
struct Writer<'a> {
    plan: &'a Replacement,
    site: &'a Site<'a>,
    /// The part of the program that goes there.
    source: &'a Code,
    region: &'a FxHashSet<Block>,
    /// The counters that loops around the region have been given.
    iterations: FxHashMap<LoopId, Value>,
    code: Builder,
    /// It comes before all that is written, and has its terminator.
    start: Block,
    /// From here the original runs.
    refusal: Option<Block>,
    result_slots: Vec<Value>,
    written: Written,
}

#[derive(Default)]
struct Written {
    registers: FxHashMap<Reg, Value>,
    variables: FxHashMap<Variable, Value>,
    buffers: FxHashMap<BufferId, Value>,
    hoisted: FxHashMap<Value, Value>,
    frozen: FxHashMap<ValueId, Value>,
    /// In a Windows funclet, each of these needs its bundle.
    calls: Vec<Value>,
    /// Addresses and bounds are frozen there. Else the back end would give each a counter in every
    /// loop around it, which takes long and fills the registers.
    is_in_outer_loop: bool,
}

/// After a panic, the function does what it did before.
pub fn write(plan: &Replacement, site: &Site) {
    let mut writer = Writer {
        plan,
        site,
        source: &plan.program.nest,
        region: &plan.blocks.iter().map(|&id| site.handles.blocks[id]).collect(),
        iterations: FxHashMap::default(),
        code: Builder::new(site.host.function().into()),
        start: site.handles.blocks[0],
        refusal: None,
        result_slots: Vec::new(),
        written: Written::default(),
    };
    let slots = writer.result_slots();
    let nest = writer.nest_function(&slots);
    writer.call(nest, &slots);
}

impl<'a> Writer<'a> {
    /// Goes on in another function, which has none of the values written so far.
    fn move_to(&mut self, start: Block, source: &'a Code) {
        (self.code, self.start, self.source) = (Builder::new(start.function()), start, source);
        self.written = Written::default();
        self.code.locate(self.site.handles.blocks[self.plan.entry.1].terminator());
    }

    /// It has no weights: the original is the usual path for small sizes, and must not be laid out as cold.
    fn leave_if(&mut self, test: Value, target: Block) {
        let next = self.code.block(c"xtool.check");
        self.code.branch(test, target, next);
        self.code.enter(next);
    }
}

fn verify(function: Value) {
    let complaint = ffi::verify(function.cxx());
    assert!(complaint.is_empty(), "{}", complaint.replace('\n', " "));
}
