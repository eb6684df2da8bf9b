//! Writes a plan into the IR. It translates, and decides nothing.
//!
//! ```text
//! start -> checks -> new loops ------------> join
//!             \----> fallback -> original --/
//! ```

mod builder;
mod cells;
mod numbers;
mod recipes;

use std::panic::{self, AssertUnwindSafe};

use index_vec::IndexVec;
use llvm_sys::LLVMIntPredicate::{LLVMIntSLE, LLVMIntSLT};
use llvm_sys::LLVMOpcode::LLVMOr;
use rust_pass::model::{Function, LoopId, ValueId};
use rust_pass::transform::plan::{self, Effort, Name, Plan, Preparation, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use self::builder::Builder;
use self::numbers::Overflow;

use crate::ffi;
use crate::ir::{Block, Value};
use crate::loops::Latches;
use crate::metadata::Module;
use crate::reader::Handles;

struct Writer<'a> {
    plan: &'a Plan,
    function: &'a Function,
    handles: &'a Handles,
    latches: &'a IndexVec<LoopId, Latches>,
    host: &'a ffi::Host,
    code: Builder,
    region: FxHashSet<Block>,
    start: Block,
    names: FxHashMap<Name, Value>,
    hoisted: FxHashMap<Value, Value>,
    frozen: FxHashMap<ValueId, Value>,
    iterations: FxHashMap<LoopId, Value>,
    /// The tests that send control to the original, since the last branch there.
    failures: Vec<Value>,
    cells: Vec<Value>,
    /// The stack pointer from before the cells.
    stack: Option<Value>,
    /// For each group of accesses, its scope and those that it is apart from.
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
    let own = Value::from(host.function());
    let split = |from: Block, to: Block| Block::from(ffi::splitEdge(from.cxx(), to.cxx()));
    let [before, header, last, after] =
        [plan.entry.0, plan.entry.1, plan.exit.0, plan.exit.1].map(|id| handles.blocks[id]);
    let (start, end) = (split(before, header), split(last, after));
    let (fallback, join) = (split(start, header), split(end, after));
    let mut writer = Writer {
        plan,
        function,
        handles,
        latches,
        host,
        code: Builder::new(own),
        region: plan.blocks.iter().map(|&id| handles.blocks[id]).collect(),
        start,
        names: FxHashMap::default(),
        hoisted: FxHashMap::default(),
        frozen: FxHashMap::default(),
        iterations: FxHashMap::default(),
        failures: Vec::new(),
        cells: Vec::new(),
        stack: None,
        scopes: Vec::new(),
        parallel: Vec::new(),
    };
    let checks = writer.code.block(c"xtool.check");
    writer.code.enter(checks);
    writer.code.locate(header.terminator());
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        writer.prologue(fallback);
        writer.steps(&plan.body);
        writer.finish(end, join);
        start.terminator().set_successor(0, checks);
        let complaint = ffi::verify(own.cxx());
        assert!(complaint.is_empty(), "{}", complaint.replace('\n', " "));
    }));
    if let Err(fault) = outcome {
        start.terminator().set_successor(0, fallback);
        for &block in writer.code.blocks.iter().filter(|block| block.end().is_none()) {
            writer.code.enter(block);
            writer.code.unreachable();
        }
        ffi::eraseUnreachable(own.cxx());
        panic::resume_unwind(fault);
    }
}

fn restraints(module: Module, effort: Effort) -> Vec<Value> {
    let flag = |key| module.node(&[module.string(key)]);
    let one_vector =
        module.node(&[module.string("llvm.loop.interleave.count"), module.integer(32, 1)]);
    match effort {
        Effort::Nothing => vec![flag("llvm.loop.disable_nonforced")],
        Effort::Vectorise => vec![flag("llvm.loop.unroll.runtime.disable"), one_vector],
        Effort::Interleave => vec![flag("llvm.loop.unroll.runtime.disable")],
        Effort::Usual => Vec::new(),
    }
}

impl Writer<'_> {
    fn prologue(&mut self, fallback: Block) {
        for preparation in &self.plan.prologue {
            match preparation {
                Preparation::Define(name, value) => {
                    let value = self.number(value, Overflow::PicksOriginal);
                    self.names.insert(*name, value);
                }
                Preparation::Require(test) => {
                    let holds = self.test(test, Overflow::PicksOriginal);
                    self.failures.push(self.code.not(holds));
                }
                Preparation::Decide => self.leave_on_failure(fallback),
                Preparation::Hoist(id) => {
                    self.leave_on_failure(fallback);
                    let own = self.handles.values[*id];
                    let new = self.copy(own, &FxHashMap::default(), None);
                    ffi::dropPromises(new.cxx(), true);
                    self.hoisted.insert(own, new);
                }
            }
        }
        self.leave_on_failure(fallback);
        self.allocate();
        if !self.failures.is_empty() {
            let no_memory = self.code.block(c"xtool.nomemory");
            self.leave_on_failure(no_memory);
            self.code.aside(no_memory, None, || (self.release(), self.code.jump(fallback)));
        }
        self.declare_scopes();
    }

    fn leave_on_failure(&mut self, target: Block) {
        let Some(fails) = self.failures.drain(..).reduce(|a, b| self.code.binary(LLVMOr, a, b))
        else {
            return;
        };
        // It has no weights: the original is the usual path for small sizes, and must not be laid out as cold.
        let next = self.code.block(c"xtool.check");
        self.code.branch(fails, target, next);
        self.code.enter(next);
    }

    /// Tells LLVM what the checks have shown, so that it neither asks again nor gives up.
    fn declare_scopes(&mut self) {
        let module = self.code.module;
        let domain = module.identity(&[module.string("xTool")]);
        let scopes: Vec<_> = self.plan.apart.iter().map(|_| module.identity(&[domain])).collect();
        for (&scope, apart) in scopes.iter().zip(&self.plan.apart) {
            self.scopes.push((!apart.is_empty()).then(|| {
                let own = module.node(&[scope]);
                self.code.intrinsic("llvm.experimental.noalias.scope.decl", &mut [], &[own]);
                [own, module.node(&apart.iter().map(|&other| scopes[other]).collect::<Vec<_>>())]
            }));
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Define(name, value) => {
                    let value = self.number(value, Overflow::Impossible);
                    self.names.insert(*name, value);
                }
                Step::Run(statement) => self.run(&self.plan.recipes[*statement]),
                Step::Loop(own) => self.iterate(own),
                Step::If(test, then, otherwise) => {
                    let test = self.test(test, Overflow::Impossible);
                    let [yes, no, next] = [c"xtool.then", c"xtool.else", c"xtool.next"]
                        .map(|name| self.code.block(name));
                    self.code.branch(test, yes, no);
                    for (block, steps) in [(yes, then), (no, otherwise)] {
                        self.code.enter(block);
                        self.steps(steps);
                        self.code.jump(next);
                    }
                    self.code.enter(next);
                }
            }
        }
    }

    fn iterate(&mut self, own: &plan::Loop) {
        let (module, source) = (self.code.module, self.handles.headers[own.source].terminator());
        self.code.locate(source);
        let [first, last] =
            [&own.first, &own.last].map(|end| self.number(end, Overflow::Impossible));
        let (before, header, next) =
            (self.code.current(), self.code.block(c"xtool.loop"), self.code.block(c"xtool.next"));
        self.code.branch(self.code.compare(LLVMIntSLE, first, last), header, next);
        self.code.enter(header);
        let counter = self.code.phi(first.ty());
        counter.add_incoming(first, before);
        self.names.insert(own.counter, counter);
        let group = own.is_parallel.then(|| module.identity(&[]));
        self.parallel.extend(group);
        self.steps(&own.body);
        self.parallel.retain(|&outer| Some(outer) != group);

        self.code.locate(source);
        counter
            .add_incoming(self.code.exact_add(counter, self.code.number(1)), self.code.current());
        let latch = self.code.branch(self.code.compare(LLVMIntSLT, counter, last), header, next);
        let suits = |property: &Value| {
            property.key().is_none_or(|key| plan::is_inherited(&key, own.inherits_hints))
        };
        Latches::of(latch).edit(module, |properties| {
            properties.extend(restraints(module, own.effort));
            properties.extend(
                self.plan.is_guarded().then(|| module.node(&[module.string("xTool.guarded")])),
            );
            properties.extend(self.latches[own.source].properties().into_iter().filter(suits));
            properties.extend(
                group.map(|group| {
                    module.node(&[module.string("llvm.loop.parallel_accesses"), group])
                }),
            );
        });
        self.code.enter(next);
    }

    /// Gives later code its values from whichever side ran.
    fn finish(&mut self, end: Block, join: Block) {
        let results: Vec<_> = self
            .plan
            .results
            .iter()
            .map(|&(id, cells)| (self.handles.values[id], self.read(cells, self.code.number(0))))
            .collect();
        self.release();
        self.code.jump(join);
        let from = self.code.current();
        for (old, new) in results {
            let users: Vec<_> =
                old.users().filter(|user| !self.region.contains(&user.parent())).collect();
            let phi = join.insert_phi(old);
            phi.add_incoming(old, end);
            phi.add_incoming(new, from);
            for user in users {
                (0..user.operand_count())
                    .filter(|&index| user.operand(index) == old)
                    .for_each(|index| user.set_operand(index, phi));
            }
        }
    }
}
