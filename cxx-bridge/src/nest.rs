//! What directives and the optimiser both do to a nest: judge it as written, and replace it.

use index_vec::IndexVec;
use rust_pass::model::{Function, LoopId};
use rust_pass::report::{self, Remark};
use rust_pass::transform::plan::{DONE, JUDGED, Plan, TRANSFORMED};
use rust_pass::{Analysis, transform};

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
    let mut remarks = transform::verdicts(&mut function, &subject, &names, id, options.budget())
        .unwrap_or_else(|| {
            let plain = Subject::read(host, Detail::Whole);
            report::remarks(
                &mut Analysis::new(&plain.function, &plain, options.budget()),
                &names,
                &[],
            )
        });
    report::correct(&mut remarks, as_written);
    remarks
        .into_iter()
        .filter(|remark| function.contains(id, function.loops[remark.id].header))
        .for_each(|remark| take(remark, &names));
}

/// Afterwards neither copy shows the source's iterations, so a listener gets its verdicts first.
pub fn replace(
    plan: &Plan,
    function: &Function,
    names: &Names,
    latches: &IndexVec<LoopId, Latches>,
    host: &ffi::Host,
    options: &Options,
) {
    let module = Module::of(names.function);
    let replaced: Vec<_> =
        plan.blocks.iter().filter_map(|&block| function.headed_by(block)).collect();
    if names.reporter.hasListener() && options.runs_on(host.function()) {
        let outermost: std::collections::BTreeSet<_> =
            replaced.iter().filter_map(|&id| function.outwards(Some(id)).last()).collect();
        for id in outermost.into_iter().filter(|&id| !function.loops[id].judged) {
            let as_written = verdicts::as_written(host, options);
            judge(host, names.reporter, id, options, &as_written, |remark, names| {
                verdicts::deliver(&remark, names)
            });
            let inside = function
                .loops
                .iter_enumerated()
                .filter(|inner| function.contains(id, inner.1.header));
            inside.for_each(|inner| latches[inner.0].mark(module, JUDGED));
        }
    }
    for (&id, key) in replaced.iter().flat_map(|id| [(id, DONE), (id, TRANSFORMED)]) {
        latches[id].mark(module, key);
    }
    writer::write(plan, function, names.handles, latches, host);
}
