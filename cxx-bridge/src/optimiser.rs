//! Shows the optimiser a function, and writes the plans that it makes.

use std::sync::atomic::{AtomicU64, Ordering};

use rust_pass::driver::{self, marks};
use rust_pass::options::Mode;
use rust_pass::report::{self, Message, not_optimised};

use crate::ffi::{self, NoticeKind};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::Block;
use crate::loops::Latches;
use crate::nest::Reading;
use crate::reader::Detail;
use crate::verdicts::arguments;

/// The nests that this process has changed, for `optimize-limit`.
static CHANGED: AtomicU64 = AtomicU64::new(0);

fn is_marked(latches: &Latches, options: &Options) -> bool {
    latches.keys().any(|key| !marks::is_neutral(&key, options.mode_at(3) == Mode::Advise))
}

fn tell(host: &ffi::Host, header: Block, kind: NoticeKind, message: &Message) {
    host.remarkOnNest(header.cxx(), kind, &arguments(message));
}

pub fn has_promising_nests(host: &ffi::Host, options: &Options) -> bool {
    let subject = Subject::read(host, Detail::Outline);
    let latches = Latches::find(&subject.function, &subject.handles);
    let (is_promising, refusals) =
        driver::first_look(&subject.function, &subject, &|id| is_marked(&latches[id], options));
    for (id, message) in refusals {
        tell(host, subject.handles.headers[id], NoticeKind::Missed, &message);
    }
    is_promising
}

/// The host's analyses are out of date afterwards.
pub fn optimise(host: &ffi::Host, reporter: &ffi::Reporter, options: &Options) {
    let (mut reading, mode) = (Reading::new(host, reporter, options), options.mode_at(3));
    let marked = Vec::from_iter(reading.latches.iter().map(|own| is_marked(own, options)));
    let mut found = reading
        .drive(false, |driver| driver.optimise(&|id| marked[id.index()], mode == Mode::Eager));
    for (_, new, message) in found.iter_mut().filter(|own| own.1.is_some() && mode != Mode::Advise)
    {
        if CHANGED.fetch_add(1, Ordering::Relaxed) >= options.most_optimised() {
            (*new, *message) =
                (None, not_optimised("Limit", "it is past -myanalysis-optimize-limit"));
        }
    }
    let written = Vec::from_iter(
        found.iter().filter_map(|own| own.1.as_ref()).filter(|_| mode != Mode::Advise),
    );
    let mut faults = reading.replace(&written).into_iter();
    for (id, new, message) in &found {
        let header = reading.subject.handles.headers[*id];
        match new.as_ref().map(|_| faults.next().flatten()) {
            Some(Some(fault)) => tell(
                host,
                header,
                NoticeKind::Missed,
                &not_optimised("Fault", &report::fault(&fault)),
            ),
            Some(None) => tell(host, header, NoticeKind::Applied, message),
            None => tell(host, header, NoticeKind::Missed, message),
        }
    }
}
