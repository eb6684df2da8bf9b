//! `#pragma xTool report`: prints the verdicts on the loops that follow it.

use rust_pass::directive::Directive;
use rust_pass::model::{Location, LoopId};
use rust_pass::report::Remark;

use super::markers::marked_functions;
use super::record::{PENDING, Record};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::Value;
use crate::loops::Latches;
use crate::metadata::Module;
use crate::nest::Reading;
use crate::reader::Detail;
use crate::{ffi, verdicts};

/// Whether a module has the pragma, or has markers that are yet to be read.
///
/// # Safety
/// `module` must be live.
pub unsafe fn asks_for_a_report(module: *const ffi::Module) -> bool {
    let pending = Module(module.cast_mut().cast()).list(PENDING);
    let mut records = pending.into_iter().filter_map(Record::from_node);
    records.any(|record| record.directive() == Ok(Directive::Report))
        || !unsafe { marked_functions(module) }.is_empty()
}

pub fn print(
    host: &ffi::Host,
    reading: &mut Reading,
    loops: &[LoopId],
    record: &Record,
    options: &Options,
) {
    let print = |mut remark: Remark| {
        let ffi::Place { file, line, column, inlined_at } = record.place.clone();
        let pragma = (line != 0).then_some(Location { file, line, column, inlined_at });
        remark.location = remark.location.or(pragma);
        eprintln!("{}", verdicts::line(&remark, Value::from(host.function())));
    };
    // The directive tells which loops of the copy are meant, so this needs no debug information.
    let copy = ffi::asWritten(host.function());
    if let Some(copy) = copy.as_ref()
        && let marked @ [_, ..] = &holders(copy.host(), record)[..]
    {
        let mut reading = Reading::new(copy.host(), copy.reporter(), options);
        return reading.verdicts(marked, &[]).into_iter().for_each(print);
    }
    let as_written = verdicts::as_written(host, options);
    reading.verdicts(loops, &as_written).into_iter().for_each(print);
}

/// The first outermost loops that hold a directive: inlining may have brought more.
fn holders(host: &ffi::Host, record: &Record) -> Vec<LoopId> {
    let Subject { function, handles, .. } = Subject::read(host, Detail::Loops);
    let latches = Latches::find(&function, &handles);
    let key = |own: &Record| (own.text.clone(), own.place.line, own.place.column);
    let holds = |id: LoopId| {
        let mut records = latches[id].properties().into_iter().filter_map(Record::from_node);
        records.any(|own| key(&own) == key(record) && own.place.file == record.place.file)
    };
    let is_outermost =
        |&id: &LoopId| holds(id) && !function.outwards(function.loops[id].parent).any(holds);
    function.loops.indices().filter(is_outermost).take(record.loops as usize).collect()
}
