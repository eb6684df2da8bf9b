//! Runs the analysis on a function's loops and hands each verdict to LLVM.

use rust_pass::Analysis;
use rust_pass::options::without_signature;
use rust_pass::report::{self, Remark};

use crate::faults::contain;
use crate::ffi::{self, Argument};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::Value;
use crate::reader::Detail;
use crate::source::Names;

pub fn report(host: &ffi::Host, reporter: &ffi::Reporter, options: &Options) {
    if let Err(fault) = contain(|| report_loops(host, reporter, options)) {
        eprintln!(
            "myAnalysis: warning: internal error, so a function has no verdicts; please report it: {fault}"
        );
    }
}

fn report_loops(host: &ffi::Host, reporter: &ffi::Reporter, options: &Options) {
    let function = Value::from(host.function());
    let subject = Subject::read(host, Detail::Everything);
    let names = Names { function, handles: &subject.handles, reporter };
    let remarks = contain(|| {
        report::remarks(&mut Analysis::new(&subject.function, &subject, options.budget()), &names)
    });
    let remarks = remarks.unwrap_or_else(|fault| {
        subject.function.loops.indices().map(|id| Remark::of_fault(id, &names, &fault)).collect()
    });

    let (file, name) = (
        String::from_utf8_lossy(function.source_file()),
        without_signature(&function.source_name()),
    );
    for remark in &remarks {
        reporter.print(&remark.line(&file, &name));
        let groups = [(&remark.message.pieces, false), (&remark.message.extras, true)];
        let arguments = groups.into_iter().flat_map(|(pieces, is_extra)| {
            pieces.iter().map(move |piece| Argument { key: piece.key, text: &piece.text, is_extra })
        });
        reporter.remark(
            subject.handles.headers[remark.id].cxx(),
            remark.name,
            &arguments.collect::<Vec<_>>(),
        );
    }
}
