//! Runs the analysis on a function's loops and hands each verdict to LLVM.

use rust_pass::Analysis;
use rust_pass::options::without_signature;
use rust_pass::report::{self, Message, Remark};
use rustc_hash::FxHashMap;

use crate::ffi::{self, Argument};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::Value;
use crate::reader::Detail;
use crate::source::Names;
use rust_pass::faults::contain;

/// A function with more blocks than this takes megabytes to judge.
const LARGE: usize = 500;

/// What one pipeline found in each function before the vectoriser, by the function's symbol.
#[derive(Default)]
pub struct Notes(FxHashMap<Vec<u8>, Vec<Remark>>);

pub fn new_notes() -> Box<Notes> {
    Box::default()
}

impl Notes {
    pub fn cover(&self, function: &ffi::Value) -> bool {
        self.0.contains_key(Value::from(function).name())
    }

    /// Keeps a function's verdicts for later. With `speaks`, it reports them too.
    pub fn take(
        &mut self,
        host: &ffi::Host,
        reporter: &ffi::Reporter,
        options: &Options,
        speaks: bool,
    ) {
        let remarks = judge(host, reporter, options, &as_written(host, options), speaks);
        self.0.insert(Value::from(host.function()).name().into(), remarks);
    }

    /// Reports a function's verdicts, corrected by any that were kept.
    pub fn report(&mut self, host: &ffi::Host, reporter: &ffi::Reporter, options: &Options) {
        let kept = self.0.remove(Value::from(host.function()).name());
        let earlier = kept.unwrap_or_else(|| as_written(host, options));
        judge(host, reporter, options, &earlier, true);
    }
}

/// The verdicts on a function's loops as the source has them, if the pipeline kept a copy.
pub fn as_written(host: &ffi::Host, options: &Options) -> Vec<Remark> {
    let copy = ffi::asWritten(host.function());
    copy.as_ref()
        .map_or(Vec::new(), |copy| judge(copy.host(), copy.reporter(), options, &[], false))
}

fn judge(
    host: &ffi::Host,
    reporter: &ffi::Reporter,
    options: &Options,
    earlier: &[Remark],
    speaks: bool,
) -> Vec<Remark> {
    let function = Value::from(host.function());
    let remarks = contain(|| {
        let subject = Subject::read(host, Detail::Whole);
        let names = Names::new(host, &subject.handles, reporter);
        let remarks = contain(|| {
            report::remarks(
                &mut Analysis::new(&subject.function, &subject, options.budget()),
                &names,
                earlier,
            )
        });
        let remarks = remarks.unwrap_or_else(|fault| {
            subject
                .function
                .loops
                .indices()
                .map(|id| Remark::of_fault(id, &names, &fault))
                .collect()
        });
        if speaks {
            report::distinct(&remarks).for_each(|remark| deliver(remark, &names));
        }
        remarks
    });
    if function.block_count() > LARGE {
        // SAFETY: it only hands free pages back, which the compiler's own allocator could not reuse.
        unsafe { libmimalloc_sys::mi_collect(true) };
    }
    remarks.unwrap_or_else(|fault| {
        eprintln!("myAnalysis: warning: internal error, so a function has no verdicts; please report it: {fault}");
        Vec::new()
    })
}

pub fn deliver(remark: &Remark, names: &Names) {
    names.reporter.print(&line(remark, names.function));
    names.reporter.remark(
        names.handles.headers[remark.id].cxx(),
        remark.name,
        &arguments(&remark.message),
    );
}

pub fn line(remark: &Remark, function: Value) -> String {
    let file = String::from_utf8_lossy(function.source_file());
    remark.line(&file, &without_signature(&function.source_name()))
}

pub fn arguments(message: &Message) -> Vec<Argument<'_>> {
    let groups = [(&message.pieces, false), (&message.extras, true)];
    let arguments = groups.into_iter().flat_map(|(pieces, is_extra)| {
        pieces.iter().map(move |piece| Argument { key: piece.key, text: &piece.text, is_extra })
    });
    arguments.collect()
}
