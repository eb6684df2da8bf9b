//! Writes a plan's loops and tests.

use llvm_sys::LLVMIntPredicate::{LLVMIntSLE, LLVMIntSLT};
use rust_pass::transform::plan::{self, Effort, Step};

use super::Writer;
use super::numbers::Overflow;
use crate::ir::Value;
use crate::loops::Latches;
use crate::metadata::Module;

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
    pub(super) fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Define(name, value) => {
                    let value = self.number(value, Overflow::Impossible);
                    self.written.names.insert(*name, value);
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
        self.written.names.insert(own.counter, counter);
        let group = own.is_parallel.then(|| module.identity(&[]));
        self.written.parallel.extend(group);
        self.steps(&own.body);
        self.written.parallel.retain(|&outer| Some(outer) != group);

        self.code.locate(source);
        counter
            .add_incoming(self.code.exact_add(counter, self.code.number(1)), self.code.current());
        let latch = self.code.branch(self.code.compare(LLVMIntSLT, counter, last), header, next);
        let suits = |property: &Value| {
            property.key().is_none_or(|key| plan::is_inherited(&key, own.inherits_hints))
        };
        Latches::of(latch).edit(module, |properties| {
            properties.extend(restraints(module, own.effort));
            properties.extend(self.latches[own.source].properties().into_iter().filter(suits));
            properties.extend(
                group.map(|group| {
                    module.node(&[module.string("llvm.loop.parallel_accesses"), group])
                }),
            );
        });
        self.code.enter(next);
    }
}
