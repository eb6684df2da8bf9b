//! Shows the planner each nest of a function that has no pragmas.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::examples::explain;
use super::outline::{neighbours, outlines};
use super::{Driver, Replacement, Subject, place, replacement};
use crate::model::{Function, Host, LoopId};
use crate::optimiser::dependences::Rows;
use crate::optimiser::extract::Extractor;
use crate::optimiser::machine::environment;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::{Checker, Schedule};
use crate::optimiser::{Engine, Selection, Stage};
use crate::report::{self, Cause, Message, not_optimised};

/// Each nest takes a look at its whole function. Past this many values in all, the rest stay as they are.
const MOST_VALUES: usize = 4_000_000;
/// Attempts at fusion leave the rest to the nests.
const MOST_VALUES_TO_FUSE: usize = MOST_VALUES / 4;

enum Outcome {
    Changed(Box<Replacement>, Message),
    /// The loops inside it are no better on their own.
    Left(Message),
    /// The loops inside it may do better on their own.
    Unfit(Option<Message>),
}

/// Whether the author, or an earlier pass, has had a say on each loop or on one inside it.
fn spoken_for(function: &Function, is_marked: &dyn Fn(LoopId) -> bool) -> IndexVec<LoopId, bool> {
    let mut taken = index_vec::index_vec![false; function.loops.len()];
    let marked = function.loops.indices().filter(|&id| is_marked(id));
    marked.flat_map(|id| function.outwards(Some(id))).for_each(|around| taken[around] = true);
    taken
}

/// Whether a function is worth a closer look, which most are not, and why some of its nests are not.
pub fn first_look(
    function: &Function,
    host: &dyn Host,
    is_marked: &dyn Fn(LoopId) -> bool,
) -> (bool, Vec<(LoopId, Message)>) {
    let (outlines, taken) = (outlines(function), spoken_for(function, is_marked));
    let free = || outlines.iter_enumerated().filter(|own| !taken[own.0]);
    let nests = free().filter(|(id, own)| own.is_nest && function.loops[*id].parent.is_none());
    let is_promising = free().any(|own| own.1.is_promising())
        || neighbours(function, &outlines).iter().flatten().any(|&id| !taken[id]);
    if (is_promising || nests.clone().next().is_some())
        && let Err(what) = environment::check(&host.environment())
    {
        let message = report::function_left_alone(what);
        return (false, nests.map(|own| (own.0, message.clone())).collect());
    }
    let refusals = nests.filter_map(|(id, own)| {
        let cause = match own.is_opaque {
            true => "it has a call, a volatile or atomic access, or a second way out",
            false => own
                .ends_on_data
                .then_some("the length of a loop in it depends on data that it reads")?,
        };
        Some((id, not_optimised("Unproved", &format!("could not prove it safe: {cause}"))))
    });
    (is_promising, refusals.collect())
}

impl Driver<'_> {
    /// What became of each nest. A replacement comes after those whose results it uses. If it
    /// `is_eager`, any legal change will do, at any size.
    pub fn optimise(
        &mut self,
        is_marked: &dyn Fn(LoopId) -> bool,
        is_eager: bool,
    ) -> Vec<(LoopId, Option<Replacement>, Message)> {
        let (outlines, mut taken) = (outlines(self.function), spoken_for(self.function, is_marked));
        let (runs, mut found, mut looks) = (neighbours(self.function, &outlines), Vec::new(), 0);
        for id in self.function.loops.indices().sorted_by_cached_key(|&id| self.rank(id)) {
            let own = outlines[id].is_promising().then(|| vec![id]);
            for loops in runs.iter().filter(|run| run[0] == id).cloned().chain(own) {
                let most = if loops.len() > 1 { MOST_VALUES_TO_FUSE } else { MOST_VALUES };
                if loops.iter().any(|&own| taken[own]) || looks * self.function.values.len() > most
                {
                    continue;
                }
                looks += 1;
                let outcome = self.with_region(&loops, |subject| plan(subject, &loops, is_eager));
                let (new, message, is_done) = match outcome.unwrap_or_else(|fault| {
                    Outcome::Left(not_optimised("Fault", &report::fault(&fault)))
                }) {
                    Outcome::Changed(new, message) => (Some(*new), Some(message), true),
                    _ if loops.len() > 1 => continue,
                    Outcome::Left(message) => (None, Some(message), true),
                    Outcome::Unfit(message) => (None, message, false),
                };
                self.replaced.extend(new.iter().flat_map(|own| &own.blocks));
                for inner in self.function.loops.indices().filter(|_| is_done) {
                    taken[inner] |=
                        self.function.outwards(Some(inner)).any(|own| loops.contains(&own));
                }
                found.extend(
                    message
                        .filter(|_| new.is_some() || outlines[id].is_nest)
                        .map(|message| (id, new, message)),
                );
            }
        }
        found
    }
}

/// An engine whose statements may run in the source's order, with as few saved values as that takes.
fn engine(
    extractor: &mut Extractor,
    subject: (&super::Printer, &dyn crate::model::Source),
    settings: crate::optimiser::Settings,
) -> Result<Engine, Obstacle> {
    let mut saved = FxHashSet::default();
    loop {
        let mut kernel = extractor.kernel(&saved)?;
        subject.0.label(&mut kernel, extractor.analysis(), subject.1);
        let (mut engine, atoms) = (Engine::new(kernel, Rows::Guessed, settings), extractor.atoms());
        let own = engine.analysed(atoms, true)?;
        match Checker::new(&own.kernel, &own.dependences, atoms)
            .check(&Schedule::original(&own.kernel))
        {
            Err(violation) if violation.adds_to(&mut saved) => {}
            outcome => return outcome.map(|()| engine).map_err(|own| own.obstacle),
        }
    }
}

fn plan(subject: Subject, loops: &[LoopId], is_eager: bool) -> Outcome {
    let Subject { analysis, prepared, source, settings, mut printer } = subject;
    let (function, id) = (analysis.function, loops[0]);
    let unfit = |analysis: &mut _, cause| {
        Outcome::Unfit(Some(report::left_alone(analysis, source, id, Some(cause))))
    };
    let (region, invariants) = match prepared {
        Ok(prepared) => prepared,
        Err(obstacle) => return unfit(analysis, Cause::Other(obstacle)),
    };
    let mut extractor = match Extractor::new(analysis, &region, &invariants) {
        Ok(extractor) => extractor,
        Err(obstacle) => return unfit(analysis, Cause::Other(obstacle)),
    };
    let mut log = printer.stages.contains(&Stage::Candidates).then(String::new);
    let selection = engine(&mut extractor, (&printer, source), settings)
        .and_then(|mut own| own.select(extractor.atoms(), loops, is_eager, log.as_mut()));
    let place = if printer.stages.is_empty() { String::new() } else { place(source, id) };
    printer.print(Stage::Candidates, &place, || log.unwrap_or_default());
    match selection {
        Ok(Selection::Plan(requests, compiled)) => {
            printer.print_all(&place, &compiled, &mut extractor);
            let (new, conditions) = replacement(&region, compiled);
            Outcome::Changed(
                new.into(),
                report::optimised(extractor.analysis(), source, &requests, &conditions),
            )
        }
        Ok(Selection::Inside) => Outcome::Unfit(None),
        Ok(Selection::Nothing(obstacle)) => {
            let cause = obstacle.map(|own| explain(&mut extractor, &region, own));
            let message = report::left_alone(extractor.analysis(), source, id, cause);
            // The plans were built around one statement, so the nests beside that one have had no look.
            let parents = region
                .loops
                .keys()
                .filter_map(|&own| function.loops[own].parent)
                .filter(|&own| own != id && region.loops.contains_key(&own));
            if parents.unique().count() > 1 {
                Outcome::Unfit(Some(message))
            } else {
                Outcome::Left(message)
            }
        }
        Err(obstacle) => {
            let cause = explain(&mut extractor, &region, obstacle);
            unfit(extractor.analysis(), cause)
        }
    }
}
