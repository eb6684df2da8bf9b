//! Says what became of a directive.

use itertools::Itertools;

use super::{MOST_LISTED, Message, Writer};
use crate::directive::Directive;
use crate::model::AccessId;
use crate::model::{EffectKind, LoopId, Source, ValueId};
use crate::optimiser::machine::environment::Unfamiliar;
use crate::optimiser::obstacle::{Obstacle, Uncertainty};
use crate::optimiser::schedule::Request;
use crate::pair::Analysis;
use crate::pair::answer::Doubt;
use crate::verdict::{Condition, Conflict, Reason};

/// An obstacle, once the analysis has looked for an example.
pub(crate) enum Cause {
    Conflict(Box<Conflict>),
    Doubt(AccessId, AccessId, Doubt),
    Other(Obstacle),
}

impl Cause {
    pub fn has_example(&self) -> bool {
        match self {
            Self::Conflict(conflict) => conflict.is_sure,
            _ => matches!(self, Self::Other(Obstacle::Scalar(..))),
        }
    }
}

pub fn fault(what: &str) -> String {
    format!("internal error, please report it: {what}")
}

pub(crate) fn applied(
    analysis: &mut Analysis,
    source: &dyn Source,
    request: &Request,
    conditions: &[Condition],
) -> Message {
    let mut writer = Writer::about(analysis, source, request.loops[0]);
    let message = Message::of("applied ").quoted("Directive", &request.directive);
    message.then(writer.checks(conditions))
}

/// The requests come in the order in which they apply.
pub(crate) fn optimised(
    analysis: &mut Analysis,
    source: &dyn Source,
    requests: &[Request],
    conditions: &[Condition],
) -> Message {
    let mut message = Message::of("optimised this nest");
    let Some(outermost) = requests.last() else { return message };
    let mut writer = Writer::about(analysis, source, outermost.loops[0]);
    message = message.then(writer.checks(conditions));
    let place = |key, id| match source.nearby_location(id) {
        Some(location) => Message::of("line ").value(key, location.line),
        None => Message::default().value("Loop", source.loop_label(id)),
    };
    message = match outermost.loops[..] {
        [first, .., last] => message
            .text("; to keep the plan, write before a block around the loops from ")
            .then(place("Line", first))
            .text(" to ")
            .then(place("LastLine", last)),
        _ => message
            .text("; to keep the plan, write before ")
            .then(place("Line", outermost.loops[0])),
    };
    // clang 14 drops the ends of lines, so each starts with spaces.
    let lines = requests.iter().rev();
    lines.fold(message.text(":"), |all, own| {
        all.text("\n  #pragma xTool ").value("Directive", &own.directive)
    })
}

pub fn not_optimised(kind: &str, cause: &str) -> Message {
    Message::of("not optimised: ").text(cause).extra("Refusal", Some(kind))
}

/// With no obstacle, nothing would pay.
pub(crate) fn left_alone(
    analysis: &mut Analysis,
    source: &dyn Source,
    id: LoopId,
    obstacle: Option<Cause>,
) -> Message {
    let Some(obstacle) = obstacle else {
        return not_optimised("Unprofitable", "no change would pay");
    };
    let mut writer = Writer::about(analysis, source, id);
    let lead = match obstacle {
        _ if writer.is_proof(&obstacle) => {
            not_optimised("Illegal", "a faster order would change the result: ")
        }
        Cause::Other(Obstacle::Skips(_)) => {
            not_optimised("Unprofitable", "no change is sure to pay: ")
        }
        _ => not_optimised("Unproved", "could not prove it safe: "),
    };
    let request = Request { directive: Directive::Parallel, loops: vec![id] };
    lead.then(writer.obstacle(obstacle, &request))
}

pub(crate) fn function_left_alone(what: Unfamiliar) -> Message {
    not_optimised("Unproved", "could not prove it safe: ").then(unfamiliar(what))
}

fn unfamiliar(what: Unfamiliar) -> Message {
    match what {
        Unfamiliar::Target(triple) => {
            Message::of("loops are transformed only for x86-64 and AArch64, and not for ")
                .quoted("Target", triple)
        }
        Unfamiliar::NoVectorUnit => {
            Message::of("the function is compiled without vector registers")
        }
        Unfamiliar::Convention => Message::of("the function is not called in the ordinary way"),
        Unfamiliar::Attribute(name) => {
            Message::of("the function is marked ").quoted("Attribute", name)
        }
    }
}

pub fn cannot_apply(directive: impl ToString) -> Message {
    Message::of("cannot apply ").quoted("Directive", directive).text(": ")
}

pub(crate) fn fell_with(directive: &Directive, refused: &Directive) -> Message {
    cannot_apply(directive)
        .text("it is stacked with ")
        .quoted("Refused", refused)
        .text(", which was not applied")
}

pub(crate) fn refused(
    analysis: &mut Analysis,
    source: &dyn Source,
    request: &Request,
    obstacle: Cause,
    remedy: Option<Directive>,
) -> Message {
    let mut writer = Writer::about(analysis, source, request.loops[0]);
    let is_proof = writer.is_proof(&obstacle);
    let (kind, lead) = match obstacle {
        _ if is_proof && *request.directive.bare() == Directive::Parallel => {
            ("Illegal", "the loop carries a dependence: ")
        }
        _ if is_proof => ("Illegal", "it would change the result: "),
        Cause::Other(
            Obstacle::TooShallow(_)
            | Obstacle::Kept
            | Obstacle::UndoesParallel
            | Obstacle::NothingToFuse
            | Obstacle::NoSuchLoop(_)
            | Obstacle::NoVectors
            | Obstacle::NoAlignment
            | Obstacle::NothingToPack
            | Obstacle::LargePanels
            | Obstacle::InnerConditions
            | Obstacle::MixedProcessors
            | Obstacle::NotInARow,
        ) => ("Misplaced", ""),
        _ => ("Unproved", "could not prove it safe: "),
    };
    let message = cannot_apply(&request.directive)
        .text(lead)
        .then(writer.obstacle(obstacle, request))
        .extra("Refusal", Some(kind));
    match remedy {
        Some(remedy) => {
            message.text("; ").quoted("Remedy", remedy).text(" first would make it legal")
        }
        None => message,
    }
}

impl Writer<'_, '_> {
    fn checks(&mut self, conditions: &[Condition]) -> Message {
        let conditions = conditions
            .iter()
            .map(|condition| self.condition(condition))
            .unique_by(Message::to_string)
            .collect_vec();
        Message::of(if conditions.is_empty() { "" } else { ", behind a run-time check that " })
            .list(conditions, MOST_LISTED, ", and ")
    }

    /// Whether it comes with an example that some valid call has.
    fn is_proof(&mut self, obstacle: &Cause) -> bool {
        match obstacle {
            Cause::Conflict(conflict) => {
                conflict.is_sure
                    && !self
                        .judge
                        .are_in_other_arrays(conflict.earlier.access, conflict.later.access)
            }
            &Cause::Other(Obstacle::Scalar(value, _)) => !self.judge.is_used_selectively(value),
            _ => false,
        }
    }

    fn obstacle(&mut self, obstacle: Cause, request: &Request) -> Message {
        let id = request.loops[0];
        match obstacle {
            Cause::Conflict(ref conflict) if !self.is_proof(&obstacle) => self
                .located("Source", conflict.earlier.access)
                .text(" may meet ")
                .then(self.located("Sink", conflict.later.access))
                .text(", and no check before the nest rules that out"),
            Cause::Conflict(mut conflict) => {
                for instance in [&mut conflict.earlier, &mut conflict.later] {
                    instance.location = self.judge.source.effect_location(
                        self.judge.analysis.function.accesses[instance.access].effect,
                    );
                }
                self.example(&conflict)
            }
            Cause::Doubt(a, b, Doubt::MayOverlap) => self
                .located("Source", a)
                .text(" may overlap ")
                .then(self.located("Sink", b))
                .text(", and that cannot be checked before the nest"),
            Cause::Doubt(a, b, doubt) => self.reason(Reason::Pair(a, b, doubt), id),
            Cause::Other(obstacle) => self.other(obstacle, request),
        }
    }

    fn other(&mut self, obstacle: Obstacle, request: &Request) -> Message {
        let id = request.loops[0];
        match obstacle {
            Obstacle::Scalar(value, _) if self.judge.is_used_selectively(value) => self
                .scalar(value)
                .text(" is used in only some iterations, and their order may matter"),
            Obstacle::Scalar(value, [earlier, later]) => {
                let [earlier, later] =
                    [earlier, later].map(|iterations| self.iterations(&iterations, &[]));
                let at = |text: String, otherwise: &str| {
                    if text.is_empty() { otherwise.into() } else { format!("at {text}") }
                };
                self.scalar(value)
                    .text(" is used ")
                    .value("SinkIteration", at(later, "outside the loop"))
                    .text(", which must follow its use ")
                    .value("SourceIteration", at(earlier, "outside the loop"))
            }
            Obstacle::Effect(effect)
                if self.judge.analysis.function.effects[effect].kind == EffectKind::Lifetime =>
            {
                Message::of("the nest has a local array or struct that is kept in memory")
            }
            Obstacle::Unsteady(load, store) => self
                .located("Source", store)
                .text(" may change ")
                .then(self.located("Sink", load))
                .text(", on which an address or a bound depends"),
            Obstacle::Effect(effect) => self.reason(Reason::Effect(effect), id),
            Obstacle::NothingToFuse => Message::of("its block has only one loop"),
            Obstacle::Allocates => Message::of("the nest allocates stack memory"),
            Obstacle::Unfamiliar(what) => unfamiliar(what),
            Obstacle::AddressSpace(access) => {
                self.located("Source", access).text(" is in another address space")
            }
            Obstacle::Immovable(value, intrinsic) => {
                let subject =
                    intrinsic.map_or("a call or an 'asm'".into(), |name| format!("'{name}'"));
                self.a_value(&subject, value).text(" cannot be moved to another function")
            }
            Obstacle::Rounding(value, why) => {
                let (subject, rest) = match why {
                    Uncertainty::Contraction => (
                        "a multiply-add",
                        " is rounded once or twice as later passes choose; -ffp-contract=off would settle that",
                    ),
                    Uncertainty::Library => (
                        "a call",
                        " may round another way if LLVM folds it, or takes it from a vector library",
                    ),
                    Uncertainty::Liberty => (
                        "an operation",
                        " has a flag, such as -freciprocal-math, that lets its result depend on the loops' order",
                    ),
                };
                self.a_value(subject, value).text(rest)
            }
            Obstacle::Irreducible => self.reason(Reason::Irreducible, id),
            Obstacle::Uncounted(id) => self.a_loop(id).text(
                " does not run a number of times that is linear in the counters around it, \
                 or has another way out",
            ),
            Obstacle::Outlives(id) => Message::of("a value from the last iteration of ")
                .then(self.a_loop(id))
                .text(" is used after it"),
            Obstacle::NotInARow => {
                Message::of("control does not simply pass from each loop to the next")
            }
            Obstacle::UndoesParallel => {
                Message::of("a loop that is marked 'parallel' would then carry a dependence")
            }
            Obstacle::Kept => Message::of("the nest has a loop that is marked 'keep'"),
            Obstacle::TooShallow(depth) => Message::of(&format!(
                "it needs a nest of {} loops, and this one has {depth}",
                request.directive.depth()
            )),
            Obstacle::NoRoom(value) => Message::of("it needs a copy of ")
                .then(self.scalar(value))
                .text(" for each iteration, and has no memory for them; 'tile' would need fewer"),
            Obstacle::LargeFrame => Message::of(
                "the new loops might need over 4 KiB of stack; smaller jams would need less",
            ),
            Obstacle::NoBounds => {
                Message::of("the new loops' bounds cannot be worked out before the nest")
            }
            Obstacle::Skips(id) => Message::of("one test may skip all of ").then(self.a_loop(id)),
            Obstacle::NoSuchLoop(name) => Message::of(&format!("the nest has no loop {name}")),
            Obstacle::NoVectors => Message::of(
                "a statement in the loop is in vectors already, or computes a pointer or another value that no vector can hold",
            ),
            Obstacle::NoAlignment => {
                Message::of("its statements do not all work on the elements of one array")
            }
            Obstacle::NothingToPack => Message::of(
                "the loop repeats no reads that a tile bounds; first 'tile' the loops inside it, in multiples of their jams and widths",
            ),
            Obstacle::LargePanels => {
                Message::of("its panels need over 1 MiB; smaller tiles would need less")
            }
            Obstacle::InnerConditions => {
                Message::of("'when' must stand before the outermost loop that has directives")
            }
            Obstacle::MixedProcessors => {
                Message::of("either all plans of a nest must say 'cpu(avx2)', or none")
            }
            Obstacle::Reordered(_) => Message::of("two accesses may change their order"),
            Obstacle::TooLarge => Message::of("the nest is too large"),
        }
    }

    fn a_value(&self, subject: &str, value: ValueId) -> Message {
        Message::of(subject)
            .then(self.at("SourceLocation", self.judge.source.value_location(value)))
    }

    fn scalar(&self, value: ValueId) -> Message {
        self.judge.source.variable(value).map_or(Message::of("a scalar"), |variable| {
            Message::default().quoted("Variable", variable.name)
        })
    }

    fn a_loop(&self, id: LoopId) -> Message {
        Message::of("a loop").then(self.at("SourceLocation", self.judge.source.nearby_location(id)))
    }
}
