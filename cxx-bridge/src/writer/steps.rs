//! Writes steps: stores, loops and tests.

use llvm_sys::LLVMIntPredicate::{LLVMIntNE, LLVMIntSLE};
use rust_pass::driver::marks;
use rust_pass::model::Operation;
use rust_pass::optimiser::loops::{Loop, Op, Step, Store, Variable};

use super::Writer;
use crate::ir::Value;
use crate::loops::Latches;

impl Writer<'_> {
    pub(super) fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                &Step::Define(reg) => {
                    let own = &self.source.instructions[reg];
                    let mut value = self.instruction(own);
                    if self.written.is_in_outer_loop
                        && matches!(own.op, Op::Offset | Op::Apply(Operation::Mul))
                    {
                        value = self.code.freeze(value);
                    }
                    self.written.registers.insert(reg, value);
                }
                &Step::Set(variable, value) => {
                    let (value, place) = (self.value(value), self.variable(variable));
                    self.code.store(value, place);
                }
                Step::Store(own) => self.store(own),
                Step::Loop(own) => self.iterate(own),
                Step::If(test, then, otherwise) => {
                    let [yes, next] =
                        [c"xtool.then", c"xtool.next"].map(|name| self.code.block(name));
                    let no =
                        if otherwise.is_empty() { next } else { self.code.block(c"xtool.else") };
                    self.code.branch(self.value(*test), yes, no);
                    for (block, steps) in
                        [(yes, then), (no, otherwise)].into_iter().filter(|own| own.0 != next)
                    {
                        self.code.enter(block);
                        self.steps(steps);
                        self.code.jump(next);
                    }
                    self.code.enter(next);
                }
                &Step::Hoist(id) => self.hoist(id),
                &Step::RefuseIf(test) => {
                    self.leave_if(self.value(test), self.refusal.expect("it has been set"))
                }
                Step::Version(own) => self.version(own),
                Step::Nothing => {}
            }
        }
    }

    /// A stack slot, which LLVM turns into registers.
    pub(super) fn variable(&mut self, id: Variable) -> Value {
        let (code, start, ty) = (&self.code, self.start, self.ty(self.source.variables[id]));
        *self
            .written
            .variables
            .entry(id)
            .or_insert_with(|| code.aside(start, start.end(), || code.allocate(ty, 1)))
    }

    fn store(&mut self, own: &Store) {
        own.origin.inspect(|&id| self.code.locate(self.site.handles.values[id]));
        let (code, value) = (&self.code, self.value(own.value));
        let address = code.pointer_to(value.ty(), self.value(own.address));
        match own.mask {
            Some(mask) => {
                _ = code.masked(
                    "llvm.masked.store",
                    value.ty(),
                    vec![value, address, self.value(mask)],
                    1,
                    own.alignment,
                )
            }
            None => code.store(value, address).set_alignment(own.alignment),
        }
    }

    fn iterate(&mut self, own: &Loop) {
        let (module, source) =
            (self.code.module, self.site.handles.headers[own.source].terminator());
        self.code.locate(source);
        let [first, last] = [own.first, own.last].map(|end| match self.value(end) {
            end if self.written.is_in_outer_loop && end.is_instruction() => self.code.freeze(end),
            end => end,
        });
        let (before, header, next) =
            (self.code.current(), self.code.block(c"xtool.loop"), self.code.block(c"xtool.next"));
        let end = self.code.exact_add(last, self.code.number(1));
        self.code.branch(self.code.compare(LLVMIntSLE, first, last), header, next);
        self.code.enter(header);
        let counter = self.code.phi(first.ty());
        counter.add_incoming(first, before);
        self.written.registers.insert(own.counter, counter);
        let is_outer = Step::any(&own.body, &|step| matches!(step, Step::Loop(_)));
        let was = std::mem::replace(
            &mut self.written.is_in_outer_loop,
            is_outer && !self.source.has_hints(),
        );
        self.steps(&own.body);
        self.written.is_in_outer_loop = was;

        self.code.locate(source);
        let following = self.code.exact_add(counter, self.code.number(1));
        counter.add_incoming(following, self.code.current());
        let latch = self.code.branch(self.code.compare(LLVMIntNE, following, end), header, next);
        let suits = |property: &Value| {
            property.key().is_none_or(|key| marks::is_inherited(&key, own.inherits_hints))
        };
        Latches::of(latch).edit(module, |properties| {
            properties.extend(
                (!own.inherits_hints)
                    .then(|| module.node(&[module.string("llvm.loop.disable_nonforced")])),
            );
            properties.extend(self.site.latches[own.source].properties().into_iter().filter(suits));
        });
        self.code.enter(next);
    }
}
