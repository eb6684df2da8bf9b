//! Settles a function's directives, stack by stack.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::examples::explain;
use super::{Driver, Printer, Replacement, Subject, place, replacement};
use crate::directive::Directive;
use crate::model::{Function, Source, ValueId};
use crate::optimiser::dependences::Rows;
use crate::optimiser::extract::{Extractor, Region};
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::Request;
use crate::optimiser::{Compiled, Engine, Settings};
use crate::pair::Analysis;
use crate::report::{self, Cause, Message};

pub enum Notice {
    Applied(Message),
    Refused(Message),
}

type Notices = Vec<(usize, Notice)>;

/// Tries lists of requests on one region.
struct Trials<'t, 'a, 'f> {
    extractor: Extractor<'a, 'f>,
    region: &'a Region,
    source: &'t dyn Source,
    settings: Settings,
    printer: Printer<'t>,
    /// By whether rows are guessed, and by the values that are saved.
    engines: FxHashMap<(bool, Vec<ValueId>), Engine>,
}

/// The requests that change code, by their loops, inner ones first.
fn stacks(function: &Function, requests: &[Request]) -> Vec<Vec<usize>> {
    let changes = requests.iter().positions(|request| request.directive.changes_code());
    let key = |&index: &usize| {
        let loops = &requests[index].loops;
        (
            std::cmp::Reverse(function.loops[loops[0]].depth),
            loops.len(),
            std::cmp::Reverse(loops[0]),
        )
    };
    let sorted = changes.sorted_by_key(key).collect_vec();
    sorted.chunk_by(|a, b| key(a) == key(b)).map(<[usize]>::to_vec).collect()
}

/// A stack stands or falls as a whole.
fn refusal(
    analysis: &mut Analysis,
    source: &dyn Source,
    requests: &[Request],
    stack: &[usize],
    (culprit, cause, remedy): (usize, Cause, Option<Directive>),
) -> Notices {
    let refused = &requests[stack[culprit]];
    let cause = report::refused(analysis, source, refused, cause, remedy);
    let message = |index: usize| match index == stack[culprit] {
        true => cause.clone(),
        false => report::fell_with(&requests[index].directive, &refused.directive),
    };
    stack.iter().map(|&index| (index, Notice::Refused(message(index)))).collect()
}

impl Driver<'_> {
    /// Within a stack, requests come in the order in which they apply. Each that changes code gets a
    /// notice. A replacement comes with the requests that it serves, and after those whose results it uses.
    pub fn settle(&mut self, requests: &[Request]) -> (Vec<(Replacement, Vec<usize>)>, Notices) {
        let (mut open, mut replacements, mut notices) =
            (stacks(self.function, requests), Vec::new(), Notices::new());
        let start =
            |stack: &Vec<usize>| requests[stack[0]].loops.iter().map(|&id| self.rank(id)).min();
        let order = open.iter().rev().cloned().sorted_by_key(start).collect_vec();
        for root in order {
            if !open.contains(&root) {
                continue;
            }
            let outcome = self.with_region(&requests[root[0]].loops, |subject| {
                decide(subject, requests, &open, &root)
            });
            let (new, told) = outcome.unwrap_or_else(|fault| {
                let message = |index: usize| {
                    report::cannot_apply(&requests[index].directive).text(&report::fault(&fault))
                };
                (None, root.iter().map(|&index| (index, Notice::Refused(message(index)))).collect())
            });
            open.retain(|stack| told.iter().all(|own| own.0 != stack[0]));
            if let Some(new) = new {
                self.replaced.extend(&new.blocks);
                let applied = told.iter().filter(|own| matches!(own.1, Notice::Applied(_)));
                replacements.push((new, applied.map(|own| own.0).collect()));
            }
            notices.extend(told);
        }
        (replacements, notices)
    }
}

/// Settles one stack, and if it is applied, those inside it.
fn decide(
    subject: Subject,
    requests: &[Request],
    open: &[Vec<usize>],
    root: &[usize],
) -> (Option<Replacement>, Notices) {
    let Subject { analysis, prepared, source, settings, printer } = subject;
    let refuse = |analysis: &mut Analysis, obstacle| {
        (None, refusal(analysis, source, requests, root, (0, Cause::Other(obstacle), None)))
    };
    let (region, invariants) = match prepared {
        Ok(prepared) => prepared,
        Err(obstacle) => return refuse(analysis, obstacle),
    };
    let is_inside =
        |request: &Request| request.loops.iter().any(|id| region.loops.contains_key(id));
    if requests.iter().any(|own| own.directive == Directive::Keep && is_inside(own)) {
        return refuse(analysis, Obstacle::Kept);
    }
    let extractor = match Extractor::new(analysis, &region, &invariants) {
        Ok(extractor) => extractor,
        Err(obstacle) => return refuse(analysis, obstacle),
    };
    let mut trials = Trials {
        extractor,
        region: &region,
        source,
        settings,
        printer,
        engines: FxHashMap::default(),
    };
    let inner = open.iter().filter(|stack| stack[..] != *root && is_inside(&requests[stack[0]]));
    let stacks = inner.map(|own| &own[..]).chain([root]).collect_vec();
    let chosen = |indices: &[usize]| indices.iter().map(|&own| requests[own].clone()).collect_vec();
    let (mut accepted, mut notices) = (stacks.concat(), Vec::new());
    let mut outcome = trials.run(&chosen(&accepted)).ok();
    let one_by_one = if outcome.is_none() { stacks } else { Vec::new() };
    accepted.retain(|_| one_by_one.is_empty());
    for stack in one_by_one {
        let before = accepted.clone();
        match trials.run(&chosen(&[&before, stack].concat())) {
            Ok(compiled) => (accepted, outcome) = ([&before, stack].concat(), Some(compiled)),
            Err(cause) => {
                let blame = trials.blame(&chosen(&before), &chosen(stack), cause);
                let refused = refusal(trials.extractor.analysis(), source, requests, stack, blame);
                // The inner stacks may do better in smaller regions.
                if stack == root {
                    return (None, refused);
                }
                notices.extend(refused);
            }
        }
    }
    let compiled = outcome.expect("the outermost stack was accepted");
    trials.printer.print_all(
        &place(source, requests[root[0]].loops[0]),
        &compiled,
        &mut trials.extractor,
    );
    let (new, conditions) = replacement(&region, compiled);
    let applied = |index: usize| {
        Notice::Applied(report::applied(
            trials.extractor.analysis(),
            source,
            &requests[index],
            &conditions,
        ))
    };
    notices.extend(accepted.iter().copied().zip(accepted.iter().copied().map(applied)));
    (Some(new), notices)
}

impl Trials<'_, '_, '_> {
    /// Rows that only a step suggests are a last resort: their check may fail where none was needed.
    fn run(&mut self, requests: &[Request]) -> Result<Compiled, Cause> {
        match self.compile(requests, false) {
            Err(Obstacle::Reordered(_) | Obstacle::Unsteady(..)) => self.compile(requests, true),
            outcome => outcome,
        }
        .map_err(|obstacle| explain(&mut self.extractor, self.region, obstacle))
    }

    fn compile(&mut self, requests: &[Request], guesses: bool) -> Result<Compiled, Obstacle> {
        let mut saved = FxHashSet::default();
        loop {
            let key = (guesses, saved.iter().copied().sorted().collect_vec());
            if !self.engines.contains_key(&key) {
                let mut kernel = self.extractor.kernel(&saved)?;
                self.printer.label(&mut kernel, self.extractor.analysis(), self.source);
                let rows = if guesses { Rows::Guessed } else { Rows::Evident };
                self.engines.insert(key.clone(), Engine::new(kernel, rows, self.settings));
            }
            let engine = self.engines.get_mut(&key).expect("it was just made");
            match engine.compile(self.extractor.atoms(), requests) {
                Err(violation) if violation.adds_to(&mut saved) => {}
                outcome => return outcome.map_err(|own| own.obstacle),
            }
        }
    }

    /// The directive of a stack that is at fault, why, and one that would make it legal.
    fn blame(
        &mut self,
        before: &[Request],
        stack: &[Request],
        cause: Cause,
    ) -> (usize, Cause, Option<Directive>) {
        let up_to = |count: usize| [before, &stack[..count]].concat();
        let is_heading = |own: &Request| matches!(own.directive, Directive::When(_));
        // The lines of a later plan mean nothing without their heading.
        let is_whole = |&count: &usize| {
            !stack[count..].iter().any(is_heading)
                || !stack[..count].iter().any(is_heading)
                || is_heading(&stack[count - 1])
        };
        let earlier = (1..stack.len())
            .filter(is_whole)
            .find_map(|count| Some((count - 1, self.run(&up_to(count)).err()?)));
        // A later directive may undo what an earlier one breaks.
        let earlier = earlier.filter(|earlier| {
            !matches!(earlier.1, Cause::Other(Obstacle::NothingToPack))
                && (!earlier.1.has_example() || cause.has_example())
        });
        let (culprit, cause) = earlier.unwrap_or((stack.len() - 1, cause));
        let (mut requests, own) = (up_to(culprit + 1), stack[culprit].directive.bare());
        let unmarked = requests
            .iter()
            .filter(|own| *own.directive.bare() != Directive::Parallel)
            .cloned()
            .collect_vec();
        if *own != Directive::Parallel
            && unmarked.len() < requests.len()
            && self.run(&unmarked).is_ok()
        {
            return (culprit, Cause::Other(Obstacle::UndoesParallel), None);
        }
        let may_help = matches!(cause, Cause::Conflict(_)) && stack[culprit].directive.depth() > 1;
        let place = requests.len() - 1;
        requests.insert(place, stack[0].clone());
        let remedy = (1..=2).map(Directive::Skew).filter(|_| may_help).find(|skew| {
            requests[place].directive = skew.clone();
            self.run(&requests).is_ok()
        });
        (culprit, cause, remedy)
    }
}
