//! What directives and the optimiser both do to a nest: judge it as written, and replace it.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use rust_pass::driver::marks::{self, DONE, JUDGED, TRANSFORMED};
use rust_pass::driver::{self, Driver, Replacement};
use rust_pass::faults::contain;
use rust_pass::model::Host;
use rust_pass::model::{Function, LoopId};
use rust_pass::optimiser::Settings;
use rust_pass::optimiser::machine::{Machine, Registers};
use rust_pass::report::{self, Remark};

use crate::flags::Options;
use crate::host::Subject;
use crate::loops::Latches;
use crate::metadata::Module;
use crate::reader::Detail;
use crate::source::Names;
use crate::{ffi, verdicts, writer};

/// One reading of a function, for all its nests.
pub struct Reading<'a> {
    pub function: Function,
    pub subject: Subject<'a>,
    pub latches: IndexVec<LoopId, Latches>,
    host: &'a ffi::Host,
    reporter: &'a ffi::Reporter,
    options: &'a Options,
}

impl<'a> Reading<'a> {
    pub fn new(host: &'a ffi::Host, reporter: &'a ffi::Reporter, options: &'a Options) -> Self {
        let mut subject = Subject::read(host, Detail::Whole);
        let mut function = std::mem::take(&mut subject.function);
        let latches = Latches::find(&function, &subject.handles);
        for (own, latches) in function.loops.iter_mut().zip(&latches) {
            own.has_hints = latches.keys().any(|key| marks::is_hint(&key));
        }
        Self { function, subject, latches, host, reporter, options }
    }

    pub fn drive<T>(&mut self, may_allocate: bool, work: impl FnOnce(&mut Driver) -> T) -> T {
        let (facts, subject) = (self.host.targetFacts(), &self.subject);
        let registers =
            Registers { vector_bytes: facts.vector_bytes, count: facts.vector_registers };
        let mut machine =
            Machine::new(&subject.environment(), registers, self.options.cache_bytes());
        machine.may_dispatch &= self.options.dispatches();
        let may_allocate = may_allocate && subject.can_allocate();
        let settings = Settings { machine, steps: self.options.budget(), may_allocate };
        let names = Names::new(self.host, &subject.handles, self.reporter);
        let mut driver =
            Driver::new(&mut self.function, subject, &names, settings, self.options.printed());
        let result = work(&mut driver);
        eprint!("{}", driver.text);
        result
    }

    /// Those on some loops and on all inside them, given any from an earlier point in the pipeline.
    pub fn verdicts(&mut self, loops: &[LoopId], earlier: &[Remark]) -> Vec<Remark> {
        let (subject, steps) = (&self.subject, self.options.budget());
        let names = Names::new(self.host, &subject.handles, self.reporter);
        let judge = |&id| driver::verdicts(&mut self.function, subject, &names, id, steps);
        let mut remarks = Vec::from_iter(loops.iter().flat_map(judge));
        report::correct(&mut remarks, earlier);
        remarks
    }

    /// Afterwards neither copy of a nest shows the source's iterations, so a listener gets its verdicts first.
    fn judge(&mut self, replaced: &[LoopId]) {
        let outermost = replaced.iter().filter_map(|&id| self.function.outwards(Some(id)).last());
        let outermost =
            BTreeSet::from_iter(outermost.filter(|&id| !self.function.loops[id].judged));
        if outermost.is_empty() {
            return;
        }
        let as_written = verdicts::as_written(self.host, self.options);
        let remarks = self.verdicts(&Vec::from_iter(outermost.iter().copied()), &as_written);
        let names = Names::new(self.host, &self.subject.handles, self.reporter);
        remarks.iter().for_each(|remark| verdicts::deliver(remark, &names));
        for (id, latches) in self.latches.iter_enumerated() {
            if self.function.outwards(Some(id)).any(|own| outermost.contains(&own)) {
                latches.mark(Module::of(names.function), JUDGED);
            }
        }
    }

    /// Gives the fault of each that could not be written. The host's analyses are then out of date.
    pub fn replace(&mut self, replacements: &[&Replacement]) -> Vec<Option<String>> {
        let blocks = replacements.iter().flat_map(|own| &own.blocks);
        let replaced: Vec<_> = blocks.filter_map(|&block| self.function.headed_by(block)).collect();
        if self.reporter.hasListener() && self.options.runs_on(self.host.function()) {
            self.judge(&replaced);
        }
        let (function, module) = (&self.function, Module::of(self.host.function().into()));
        for (&id, key) in replaced.iter().flat_map(|id| [(id, DONE), (id, TRANSFORMED)]) {
            self.latches[id].mark(module, key);
        }
        let environment = self.subject.environment();
        let site = writer::Site {
            function,
            handles: &self.subject.handles,
            latches: &self.latches,
            host: self.host,
            environment,
        };
        // The last comes first: writing a nest reroutes the later uses of its results.
        let mut faults = Vec::from_iter(
            replacements.iter().rev().map(|own| contain(|| writer::write(own, &site)).err()),
        );
        faults.reverse();
        faults
    }
}
