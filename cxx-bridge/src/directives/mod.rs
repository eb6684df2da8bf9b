//! Carries directives from the pragma to the engine, and its answers back.

pub mod markers;
pub mod pragma;
mod record;
mod report;
pub mod tidy;

use rust_pass::directive::Directive;
use rust_pass::driver::Notice;
use rust_pass::driver::marks::DONE;
use rust_pass::model::{Function, LoopId};
use rust_pass::optimiser::schedule::Request;
use rust_pass::report::{cannot_apply, fault};

pub use self::report::asks_for_a_report;

use self::record::{DIRECTIVE, KEEP, PENDING, Record, SETTLED};
use crate::ffi::{self, NoticeKind};
use crate::flags::Options;
use crate::ir::Value;
use crate::loops::Latches;
use crate::metadata::Module;
use crate::nest::Reading;
use rust_pass::faults::contain;

pub fn has_directives(function: &ffi::Value) -> bool {
    let mut properties = Value::from(function)
        .blocks()
        .flat_map(|block| Latches::of(block.terminator()).properties());
    properties.any(|property| property.key().as_deref() == Some(DIRECTIVE))
}

/// A directive that has had no answer, and the loops that hold it.
struct Open {
    node: Value,
    record: Record,
    loops: Vec<LoopId>,
    /// Loops inside those that hold it only because they were split from them.
    split_off: Vec<LoopId>,
}

struct Session<'a> {
    own: Value,
    host: &'a ffi::Host,
    options: &'a Options,
    reading: Reading<'a>,
}

/// The host's analyses are out of date afterwards.
pub fn settle_directives(host: &ffi::Host, reporter: &ffi::Reporter, options: &Options) {
    let (own, reading) = (Value::from(host.function()), Reading::new(host, reporter, options));
    let mut session = Session { own, host, options, reading };
    let open = session.open_directives(&session.reading.function);
    if let Err(what) = contain(|| session.settle(&open)) {
        open.iter().for_each(|open| open.record.refuse(own, NoticeKind::Refused, &fault(&what)));
    }
    open.iter().for_each(|open| session.close(open));
}

impl Session<'_> {
    fn open_directives(&self, function: &Function) -> Vec<Open> {
        let mut open: Vec<Open> = Vec::new();
        for (id, latches) in self.reading.latches.iter_enumerated() {
            for (node, record) in latches
                .properties()
                .into_iter()
                .filter_map(|node| Some((node, Record::from_node(node)?)))
            {
                // LoopSimplify may make two nested loops of one that has two latches.
                let is_around = |known: &&mut Open| {
                    let header = function.loops[id].header;
                    known.node == node
                        && known.loops.iter().any(|&own| function.contains(own, header))
                };
                if let Some(known) = open.iter_mut().find(is_around) {
                    known.split_off.push(id);
                    continue;
                }
                // Inlining can bring one block into a function twice.
                let lacks_loop = |known: &&mut Open| {
                    let is_sibling =
                        function.loops[known.loops[0]].parent == function.loops[id].parent;
                    known.node == node && is_sibling && known.loops.len() < record.loops as usize
                };
                match open.iter_mut().find(lacks_loop) {
                    Some(known) => known.loops.push(id),
                    None => {
                        open.push(Open { node, record, loops: vec![id], split_off: Vec::new() })
                    }
                }
            }
        }
        open
    }

    fn close(&self, open: &Open) {
        let module = Module::of(self.own);
        open.loops.iter().chain(&open.split_off).for_each(|&id| {
            self.reading.latches[id]
                .edit(module, |properties| properties.retain(|&node| node != open.node))
        });
        module.append(SETTLED, open.node);
    }

    fn settle(&mut self, open: &[Open]) {
        let (mut requests, mut asked) = (Vec::new(), Vec::new());
        for open in open {
            match open.record.directive() {
                Ok(Directive::Report) => report::print(
                    self.host,
                    &mut self.reading,
                    &open.loops,
                    &open.record,
                    self.options,
                ),
                Ok(directive) if directive.changes_code() => {
                    requests.push(Request { directive, loops: open.loops.clone() });
                    asked.push(open);
                }
                Ok(_) => open.record.refuse(self.own, NoticeKind::Refused, "it is not a directive"),
                Err(mistake) => open.record.refuse(self.own, NoticeKind::Refused, &mistake),
            }
        }
        let is_kept = |id: &LoopId| self.reading.latches[*id].keys().any(|key| key == KEEP);
        let kept = self.reading.latches.indices().filter(is_kept);
        requests.extend(kept.map(|id| Request { directive: Directive::Keep, loops: vec![id] }));

        let (replacements, mut notices) =
            self.reading.drive(true, |driver| driver.settle(&requests));
        let faults = self.reading.replace(&Vec::from_iter(replacements.iter().map(|own| &own.0)));
        for ((_, served), what) in replacements.iter().zip(faults) {
            for (index, notice) in notices.iter_mut().filter(|own| served.contains(&own.0)) {
                let message = what
                    .as_ref()
                    .map(|what| cannot_apply(&requests[*index].directive).text(&fault(what)));
                message.into_iter().for_each(|own| *notice = Notice::Refused(own));
            }
        }
        let function = &self.reading.function;
        for (index, notice) in notices {
            let is_inside = |id: &LoopId| {
                asked[index]
                    .loops
                    .iter()
                    .any(|&marked| function.contains(marked, function.loops[*id].header))
            };
            function
                .loops
                .indices()
                .filter(is_inside)
                .for_each(|id| self.reading.latches[id].mark(Module::of(self.own), DONE));
            self.tell(asked[index], &notice);
        }
    }

    fn tell(&self, open: &Open, notice: &Notice) {
        let module = Module::of(self.own);
        match notice {
            Notice::Applied(message) => open.record.tell(self.own, NoticeKind::Applied, message),
            // The copies of a loop, as from inlining, need not repeat a warning.
            Notice::Refused(message) => {
                let told = module.node(&[open.node, module.string(&message.to_string())]);
                if !module.list(SETTLED).contains(&told) {
                    module.append(SETTLED, told);
                    open.record.tell(self.own, NoticeKind::Refused, message);
                }
            }
        }
    }
}

/// Warns of each directive whose loop did not get as far as the engine.
///
/// # Safety
/// `module` must be live.
pub unsafe fn report_lost_directives(module: *mut ffi::Module) {
    let module = Module(module.cast());
    let settled: rustc_hash::FxHashSet<_> = module.list(SETTLED).into_iter().collect();
    // A diagnostic needs a function, though it has a place of its own.
    if let Some(function) = module.functions().find(|function| function.first_block().is_some()) {
        for record in module
            .list(PENDING)
            .into_iter()
            .filter(|node| !settled.contains(node))
            .filter_map(Record::from_node)
        {
            record.refuse(
                function,
                NoticeKind::Refused,
                "its loop never repeats, or was optimised away",
            );
        }
    }
    for name in [PENDING, SETTLED] {
        unsafe { ffi::eraseList(module.0.cast(), name.to_str().unwrap_or_default()) };
    }
}
