//! What directives and the optimiser both do to a nest: judge it as written, and replace it.

use index_vec::IndexVec;
use rust_pass::Analysis;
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

/// Hands over the verdict on a loop and on each one inside it.
pub fn judge(
    host: &ffi::Host,
    reporter: &ffi::Reporter,
    id: LoopId,
    options: &Options,
    as_written: &[Remark],
    mut take: impl FnMut(Remark, &Names),
) {
    let mut subject = Subject::read(host, Detail::Whole);
    let mut function = std::mem::take(&mut subject.function);
    let names = Names { function: host.function().into(), handles: &subject.handles, reporter };
    let mut remarks = driver::verdicts(&mut function, &subject, &names, id, options.budget())
        .unwrap_or_else(|| {
            report::remarks(&mut Analysis::new(&function, &subject, options.budget()), &names, &[])
        });
    report::correct(&mut remarks, as_written);
    remarks
        .into_iter()
        .filter(|remark| function.contains(id, function.loops[remark.id].header))
        .for_each(|remark| take(remark, &names));
}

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
        let machine = Machine::new(&subject.environment(), registers, self.options.cache_bytes());
        let may_allocate = may_allocate && subject.can_allocate();
        let settings = Settings { machine, steps: self.options.budget(), may_allocate };
        let names = Names {
            function: self.host.function().into(),
            handles: &subject.handles,
            reporter: self.reporter,
        };
        let mut driver =
            Driver::new(&mut self.function, subject, &names, settings, self.options.printed());
        let result = work(&mut driver);
        eprint!("{}", driver.text);
        result
    }

    /// Gives the fault of each that could not be written. The host's analyses are then out of date.
    pub fn replace(&self, replacements: &[&Replacement]) -> Vec<Option<String>> {
        let (function, module) = (&self.function, Module::of(self.host.function().into()));
        let blocks = replacements.iter().flat_map(|own| &own.blocks);
        let replaced: Vec<_> = blocks.filter_map(|&block| function.headed_by(block)).collect();
        // Afterwards neither copy shows the source's iterations, so a listener gets its verdicts first.
        if self.reporter.hasListener() && self.options.runs_on(self.host.function()) {
            let outermost: std::collections::BTreeSet<_> =
                replaced.iter().filter_map(|&id| function.outwards(Some(id)).last()).collect();
            for id in outermost.into_iter().filter(|&id| !function.loops[id].judged) {
                let as_written = verdicts::as_written(self.host, self.options);
                judge(self.host, self.reporter, id, self.options, &as_written, |remark, names| {
                    verdicts::deliver(&remark, names)
                });
                let inside = function
                    .loops
                    .iter_enumerated()
                    .filter(|inner| function.contains(id, inner.1.header));
                inside.for_each(|inner| self.latches[inner.0].mark(module, JUDGED));
            }
        }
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
