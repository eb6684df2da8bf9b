//! Shows the planner each nest of a function, and writes the plans that it makes.

use std::sync::atomic::{AtomicU64, Ordering};

use index_vec::IndexVec;
use rust_pass::model::{Function, LoopId};
use rust_pass::options::Mode;
use rust_pass::report::{Message, not_optimised};
use rust_pass::transform::plan::JUDGED;
use rust_pass::transform::planner::{self, Outcome, Settings, Target};
use rustc_hash::FxHashSet;

use crate::faults::contain;
use crate::ffi::{self, NoticeKind};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::{Block, Value};
use crate::loops::Latches;

use crate::nest;
use crate::reader::Detail;
use crate::shared_stores::SHARED_STORES;
use crate::source::Names;
use crate::verdicts::arguments;

/// Each nest takes a reading of its function. Past this many values in all, the rest stay as they are.
const MOST_READ: usize = 2_000_000;
/// Attempts at fusion come first, and leave the rest to the nests.
const MOST_READ_TO_FUSE: usize = MOST_READ / 4;

/// The nests that this process has changed, for `optimize-limit`.
static CHANGED: AtomicU64 = AtomicU64::new(0);

/// The work on one function.
#[derive(Default)]
pub struct Optimiser {
    /// The headers of the loops that have had their turn.
    seen: FxHashSet<Block>,
    /// The first header and the length of each run of loops that has had its turn.
    runs_seen: FxHashSet<(Block, usize)>,
    read: usize,
}

pub fn new_optimiser() -> Box<Optimiser> {
    Box::default()
}

/// Whether the author, or an earlier pass, has had a say on a loop or on one inside it.
fn spoken_for(
    function: &Function,
    latches: &IndexVec<LoopId, Latches>,
    mode: Mode,
) -> IndexVec<LoopId, bool> {
    // A report compiles with -fno-unroll-loops, which marks every loop.
    let is_neutral = |key: &str| {
        matches!(key, "llvm.loop.mustprogress" | "xTool.clause" | JUDGED | SHARED_STORES)
            || mode == Mode::Advise && key == "llvm.loop.unroll.disable"
    };
    let mut taken = index_vec::index_vec![false; latches.len()];
    for (id, own) in latches.iter_enumerated() {
        if own.keys().any(|key| !is_neutral(&key)) {
            function.outwards(Some(id)).for_each(|around| taken[around] = true);
        }
    }
    taken
}

fn tell(host: &ffi::Host, header: Block, kind: NoticeKind, message: &Message) {
    host.remarkOnNest(header.cxx(), kind, &arguments(message));
}

/// A first look, which most functions do not get past.
pub fn has_promising_nests(host: &ffi::Host, options: &Options) -> bool {
    let subject = Subject::read(host, Detail::Loops);
    let (function, handles) = (&subject.function, &subject.handles);
    let (outlines, taken) = (
        planner::outlines(function),
        spoken_for(function, &Latches::find(function, handles), options.mode_at(3)),
    );
    let free = || outlines.iter_enumerated().filter(|own| !taken[own.0]);
    let nests = || free().filter(|(id, own)| own.is_nest && function.loops[*id].parent.is_none());
    let refuse = |id: LoopId, message: &Message| {
        tell(host, handles.headers[id], NoticeKind::Missed, message)
    };
    if let Some(message) = planner::refusal_of_function(&subject) {
        nests().for_each(|own| refuse(own.0, &message));
        return false;
    }
    for (id, _) in nests().filter(|own| own.1.is_opaque) {
        let cause = "could not prove it safe: it has a call, a volatile or atomic access, or a second way out";
        refuse(id, &not_optimised("Unproved", cause));
    }
    free().any(|own| own.1.is_promising())
        || planner::neighbours(function, &outlines).iter().flatten().any(|&id| !taken[id])
}

impl Optimiser {
    /// Goes on until it has changed a nest, which it says. The host's analyses are then out of date.
    pub fn change_a_nest(
        &mut self,
        host: &ffi::Host,
        reporter: &ffi::Reporter,
        options: &Options,
    ) -> bool {
        loop {
            let mut subject = Subject::read(host, Detail::Whole);
            let (latches, mut function) = (
                Latches::find(&subject.function, &subject.handles),
                std::mem::take(&mut subject.function),
            );
            let (outlines, taken, headers) = (
                planner::outlines(&function),
                spoken_for(&function, &latches, options.mode_at(3)),
                &subject.handles.headers,
            );
            self.read += function.values.len();
            let is_free = |id: LoopId| !taken[id] && !self.seen.contains(&headers[id]);
            let is_next = |id: LoopId| outlines[id].is_promising() && is_free(id);
            let runs = planner::neighbours(&function, &outlines);
            let run = runs.iter().find(|run| {
                self.read < MOST_READ_TO_FUSE
                    && run.iter().all(|&id| is_free(id))
                    && !function.loops[run[0]].parent.is_some_and(is_next)
                    && self.runs_seen.insert((headers[run[0]], run.len()))
            });
            let nest = || Some(vec![function.loops.indices().find(|&id| is_next(id))?]);
            let Some(loops) = run.cloned().or_else(nest).filter(|_| self.read < MOST_READ) else {
                return false;
            };
            let id = loops[0];
            let inside: Vec<_> = function
                .loops
                .indices()
                .filter(|&inner| function.outwards(Some(inner)).any(|own| loops.contains(&own)))
                .collect();

            let (own, facts, mode) =
                (Value::from(host.function()), host.targetFacts(), options.mode_at(3));
            let target = Target {
                vector_bytes: facts.vector_bytes,
                vector_registers: facts.vector_registers,
                line_bytes: facts.line_bytes,
                cache_bytes: [facts.first_cache, facts.second_cache],
            };
            let settings =
                Settings { target, steps: options.budget(), is_eager: mode == Mode::Eager };
            let names = Names { function: own, handles: &subject.handles, reporter };
            let fault = |fault| {
                not_optimised("Fault", &format!("internal error, please report it: {fault}"))
            };
            let outcome =
                contain(|| planner::optimise(&mut function, &subject, &names, &loops, settings))
                    .unwrap_or_else(|why| Outcome::Left(fault(why)));
            let done = match outcome {
                Outcome::Left(_) | Outcome::Unfit(_) if loops.len() > 1 => &[],
                Outcome::Unfit(_) => &inside[..1],
                _ => &inside[..],
            };
            self.seen.extend(done.iter().map(|&id| headers[id]));
            match outcome {
                Outcome::Left(message) | Outcome::Unfit(message)
                    if loops.len() == 1 && outlines[id].is_nest =>
                {
                    tell(host, headers[id], NoticeKind::Missed, &message)
                }
                Outcome::Left(_) | Outcome::Unfit(_) => {}
                Outcome::Changed(_, message) if mode == Mode::Advise => {
                    tell(host, headers[id], NoticeKind::Applied, &message)
                }
                Outcome::Changed(..)
                    if CHANGED.fetch_add(1, Ordering::Relaxed) >= options.most_optimised() =>
                {
                    tell(
                        host,
                        headers[id],
                        NoticeKind::Missed,
                        &not_optimised("Limit", "it is past -myanalysis-optimize-limit"),
                    );
                }
                Outcome::Changed(plan, message) => {
                    match contain(|| {
                        nest::replace(&plan, &function, &names, &latches, host, options)
                    }) {
                        Ok(()) => tell(host, headers[id], NoticeKind::Applied, &message),
                        Err(why) => tell(host, headers[id], NoticeKind::Missed, &fault(why)),
                    }

                    return true;
                }
            }

            // Nothing has changed, so it takes no new reading to see that no work is left.
            let is_free = |id: LoopId| !taken[id] && !self.seen.contains(&headers[id]);
            let is_new = |run: &Vec<LoopId>| {
                run.iter().all(|&id| is_free(id))
                    && !self.runs_seen.contains(&(headers[run[0]], run.len()))
            };
            if !outlines.iter_enumerated().any(|(id, own)| own.is_promising() && is_free(id))
                && !runs.iter().any(is_new)
            {
                return false;
            }
        }
    }
}
