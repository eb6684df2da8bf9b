//! Puts each kind of finding into words.

use itertools::Itertools;

use super::Writer;
use super::message::Message;
use crate::budget::GaveUp;
use crate::math::{Linear, Var};
use crate::model::{AccessId, BlockId, EffectId, EffectKind, Exit, Location, LoopId, Op, ValueId};
use crate::pair::answer::Doubt;
use crate::verdict::{Carry, Condition, Conflict, Fold, Holder, Instance, Reason, Reduction};

const OUT_OF_BUDGET: &str = "the work budget ran out; a larger 'budget' option may decide it";

const SET_ERRNO: &[&str] = &[
    "sqrt", "exp", "exp2", "log", "log2", "log10", "pow", "sin", "cos", "tan", "asin", "acos",
    "atan2", "sinh", "cosh", "hypot", "fmod",
];

pub(super) fn sets_errno(callee: &str) -> bool {
    SET_ERRNO.iter().any(|known| matches!(callee.strip_prefix(known), Some("" | "f" | "l")))
}

impl Writer<'_, '_> {
    pub(super) fn reduction(&mut self, reduction: &Reduction) -> Message {
        let fold = match reduction.fold {
            Fold::Sum => "sum",
            Fold::Product => "product",
            Fold::And => "and",
            Fold::Or => "or",
            Fold::Xor => "xor",
            Fold::Minimum => "minimum",
            Fold::Maximum => "maximum",
            Fold::Latest => "last assignment",
        };
        let name = match reduction.holder {
            Holder::Register(phi) => self.judge.source.variable(phi).map(|variable| variable.name),
            Holder::Memory(access) => Some(self.access(access)),
        };
        let kind = if reduction.is_ordered {
            "a floating-point "
        } else if fold.starts_with(['a', 'o', 'x']) {
            "a bitwise "
        } else {
            "a "
        };
        let message = Message::of(kind).value("Operation", fold);
        match name {
            Some(name) => message.text(" in ").quoted("Reduction", name),
            None => message,
        }
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> Message {
        let (kind, message) = match condition {
            &Condition::NoOverlap(a, b) => {
                let mut names = [a, b].map(|access| self.array(access));
                if names[0] == names[1] {
                    names = [a, b].map(|access| self.access(access));
                }
                names.sort();
                let [a, b] = names;
                (
                    "NoOverlap",
                    Message::default()
                        .quoted("Array", a)
                        .text(" and ")
                        .quoted("OtherArray", b)
                        .text(" do not overlap"),
                )
            }
            &Condition::NoWrap(access) => (
                "NoWrap",
                Message::of("no subscript of ")
                    .quoted("Array", self.array(access))
                    .text(" wraps around"),
            ),
            Condition::RowFits(access, stride) => {
                let (length, unit) = self.stride(*access, stride);
                let message = Message::of("each row of ").quoted("Array", self.array(*access));
                ("RowFits", message.text(" fits its stride of ").value("Stride", length).text(unit))
            }
            Condition::StrideNotZero(access, stride) => {
                let message = Message::of("the stride ")
                    .quoted("Stride", self.expression_at(*access, stride));
                (
                    "StrideNotZero",
                    message.text(" of ").quoted("Array", self.array(*access)).text(" is not zero"),
                )
            }
            &Condition::Private(slot) => (
                "Private",
                Message::of("each iteration has its own ")
                    .quoted("Variable", self.value_name(slot)),
            ),
            Condition::WorkArray { access, member, outlives } => (
                "Private",
                Message::of("each iteration has its own ")
                    .quoted("Variable", self.member_of_array(*access, member.as_deref()))
                    .text(if *outlives { " (with the last values copied back)" } else { "" }),
            ),
            &Condition::Recomputed(phi) => {
                let lead = Message::of("each iteration works out ");
                let named = match self.judge.source.variable(phi) {
                    Some(variable) => lead.quoted("Variable", variable.name),
                    None => lead.text("a scalar"),
                };
                ("Recomputed", named.text(" from its own number"))
            }
            Condition::Peeled => (
                "Peeled",
                Message::of("the iterations that the optimiser peeled off stay in order"),
            ),
            Condition::Reloaded(_) => (
                "Reloaded",
                Message::of("each iteration loads for itself what the one before loaded"),
            ),
        };
        message.extra("Condition", Some(kind))
    }

    fn expression_at(&mut self, access: AccessId, expression: &Linear) -> String {
        let function = self.judge.analysis.function;
        let expression =
            self.in_variables(expression, function.blocks[function.block_of(access)].owner);
        self.expression(&expression)
    }

    fn stride(&mut self, access: AccessId, bytes: &Linear) -> (String, &'static str) {
        let size = self.element_size(access);
        match bytes.content() % size == 0 && bytes.constant % size == 0 {
            true => (self.expression_at(access, &bytes.clone().divided(size)), " elements"),
            false => (self.expression_at(access, bytes), " bytes"),
        }
    }

    pub(super) fn carry(&mut self, carry: &Carry, id: LoopId) -> Message {
        match carry {
            Carry::Memory(conflict) => {
                self.rerolled = Some((id, conflict.rerolled_by));
                let message = self.conflict(conflict);
                self.rerolled = None;
                message
            }
            &Carry::Register(phi) => self.register(phi, id),
        }
    }

    /// " (line 7)", with the whole place in the record.
    pub(super) fn at(&self, key: &'static str, location: Option<Location>) -> Message {
        let text = location.as_ref().map_or_else(String::new, |location| {
            match Some(&location.file) == self.file.as_ref() {
                true => format!(" (line {})", location.line),
                false => format!(" ({}:{})", location.file, location.line),
            }
        });
        Message::of(&text).extra(key, location)
    }

    /// The two instances, and the kind of their dependence.
    pub(super) fn example(&mut self, conflict: &Conflict) -> Message {
        let (kind, verb) = match (conflict.earlier.writes, conflict.later.writes) {
            (true, false) => ("flow", " reads what "),
            (false, _) => ("anti", " overwrites what "),
            (true, true) => ("output", " overwrites what "),
        };
        let mut describe = |instance: &Instance, keys: [&'static str; 3], did: &str| {
            let message = Message::default()
                .quoted(keys[0], self.access_at(instance.access, instance.address.as_ref()));
            let iterations = self.iterations(&instance.iterations, &instance.values);
            message
                .then(self.at(keys[1], instance.location.clone()))
                .text(did)
                .text(" at ")
                .value(keys[2], iterations)
        };
        let later = describe(&conflict.later, ["Sink", "SinkLocation", "SinkIteration"], "");
        let earlier = describe(
            &conflict.earlier,
            ["Source", "SourceLocation", "SourceIteration"],
            if conflict.earlier.writes { " wrote" } else { " read" },
        );
        let mut message = later.text(verb).then(earlier);
        let inputs = conflict
            .inputs
            .iter()
            .sorted()
            .map(|&(var, value)| (self.atom(var), value))
            .filter(|input| !input.0.contains("..."));
        let inputs = inputs.map(|(name, value)| format!("{name}={value}")).unique().join(", ");
        if !inputs.is_empty() {
            message = message.text(" when ").value("Inputs", inputs);
        }
        if conflict.needs_data {
            message = message.text(", if the data lets both run");
        }
        message.text("; ").value("Kind", kind).text(" dependence")
    }

    fn conflict(&mut self, conflict: &Conflict) -> Message {
        let mut message =
            self.example(conflict).text(", distance ").value("Distance", conflict.distance);
        if conflict.varies {
            message = message.text(" or more");
        }
        match conflict.widened_by {
            Some(1) => message,
            Some(width) => message
                .text(" in the optimised loop, which runs ")
                .value("Width", width)
                .text(" iterations at once"),
            None => message.text(" in the optimised loop"),
        }
    }

    /// "r=2, c=0", or iteration numbers where the source has no variable for them.
    pub(super) fn iterations(
        &mut self,
        iterations: &[(LoopId, i128)],
        inputs: &[(Var, i128)],
    ) -> String {
        let mut known = inputs.to_vec();
        let mut parts = Vec::new();
        for &(id, iteration) in iterations {
            let named = self.induction(id).and_then(|induction| {
                let start = known.iter().try_fold(induction.start, |start, &(var, value)| {
                    self.atoms().substitute(&start, var, &value.into())
                })?;
                let owner = self.judge.analysis.function.loops[id].parent;
                let value =
                    self.in_variables(&(start + induction.step.checked_mul(iteration)?), owner);
                Some(format!("{}={}", induction.name, self.expression(&value)))
                    .filter(|text| !text.contains("..."))
            });
            parts.push(named.unwrap_or_else(|| format!("{}={iteration}", self.counter_name(id))));
            known.push((self.judge.analysis.symbols().counter(id), iteration));
        }
        parts.join(", ")
    }

    pub(super) fn located(&mut self, key: &'static str, access: AccessId) -> Message {
        let location =
            self.judge.source.effect_location(self.judge.analysis.function.accesses[access].effect);
        Message::default().quoted(key, self.access(access)).then(
            self.at(if key == "Source" { "SourceLocation" } else { "SinkLocation" }, location),
        )
    }

    pub(super) fn reason(&mut self, reason: Reason, id: LoopId) -> Message {
        let (name, message) = match reason {
            Reason::Unoptimised => (
                "Unoptimised",
                Message::of(
                    "this code is not optimised, so its variables still live in memory (as at -O0); compile with -O2 or -O3",
                ),
            ),
            Reason::Irreducible | Reason::Pair(.., Doubt::Irreducible) => (
                "Irreducible",
                Message::of("it holds a cycle with several entries (irreducible control flow)"),
            ),
            Reason::Budget | Reason::Pair(.., Doubt::Solver(GaveUp::Budget)) => {
                ("Budget", Message::of(OUT_OF_BUDGET))
            }
            Reason::Transformed => (
                "Transformed",
                Message::of("it is, or holds, a nest that myAnalysis has transformed"),
            ),
            Reason::Effect(effect) => self.effect(effect),
            Reason::EarlyExit(block) => ("EarlyExit", self.early_exit(block)),
            Reason::VectorRegister => (
                "VectorRegister",
                Message::of("the vector code passes a value from each iteration to the next"),
            ),
            Reason::Cached(load) => (
                "Cached",
                Message::of("a register keeps ")
                    .then(self.located("Source", load))
                    .text(" between iterations, perhaps only to save a load"),
            ),
            Reason::Hidden(access) => (
                "Hidden",
                Message::of("the optimiser regrouped iterations that may share ")
                    .then(self.located("Source", access)),
            ),
            Reason::Deleted => (
                "Moved",
                Message::of("the optimiser may have deleted a store that every iteration made"),
            ),
            Reason::Moved(store) => (
                "Moved",
                Message::of("the optimiser may have moved a store to ")
                    .then(self.located("Source", store))
                    .text(" out of the loop"),
            ),
            Reason::Pair(a, b, doubt) => self.doubt(a, b, doubt, id),
        };
        let function = self.judge.analysis.function;
        let is_vectorised = function
            .loops
            .iter()
            .any(|inner| inner.vectorised && function.contains(id, inner.header));
        let may_help = match reason {
            Reason::Hidden(_) => true,
            Reason::Pair(..) | Reason::VectorRegister | Reason::Budget => {
                is_vectorised && name != "BaseVaries"
            }
            _ => false,
        };
        message
            .text(if may_help { "; 'at=before-vectorizer' may see more" } else { "" })
            .extra("Reason", Some(name))
    }

    fn early_exit(&mut self, block: BlockId) -> Message {
        let function = self.judge.analysis.function;
        let test: Option<ValueId> = match function.blocks[block].exit {
            Exit::Branch(test) | Exit::Switch(test, _) => Some(test),
            Exit::Other => None,
        };
        let operands = test.iter().flat_map(|&test| &function.values[test].operands);
        let loaded = operands
            .filter(|&&operand| {
                function.blocks[block].owner.is_some_and(|id| function.is_defined_in(operand, id))
            })
            .find_map(|&operand| match function.values[operand].op {
                Op::Load(access) => Some(access),
                _ => None,
            });
        let place =
            self.at("SourceLocation", test.and_then(|test| self.judge.source.value_location(test)));
        let message = Message::of("the number of iterations is not known in advance: an exit test")
            .then(place)
            .text(" depends on ");
        match loaded {
            Some(access) => message.quoted("Source", self.access(access)),
            None => message.text("what the loop does"),
        }
    }

    fn effect(&mut self, id: EffectId) -> (&'static str, Message) {
        let effect = &self.judge.analysis.function.effects[id];
        let place = self.at("SourceLocation", self.judge.source.effect_location(id));
        let does = match effect.kind {
            EffectKind::Volatile => {
                return ("Volatile", Message::of("it has a volatile access").then(place));
            }
            EffectKind::Atomic => {
                return ("Atomic", Message::of("it has an atomic operation").then(place));
            }
            EffectKind::Call { writes: true, .. } => " may write memory",
            _ if effect.returns => " may read what the loop writes",
            _ => " may not return",
        };
        let callee = self.judge.source.callee(id);
        let does = if callee.as_deref().is_some_and(sets_errno) {
            " may set errno; -fno-math-errno prevents that"
        } else {
            does
        };
        let call = match callee {
            Some(name) => Message::of("the call to ").quoted("Callee", name),
            None => Message::of("a call"),
        };
        ("Call", call.then(place).text(does))
    }

    fn doubt(
        &mut self,
        a: AccessId,
        b: AccessId,
        doubt: Doubt,
        id: LoopId,
    ) -> (&'static str, Message) {
        let mut message = Message::of("cannot tell whether ").then(self.located("Source", a));
        message = match self.access(a) == self.access(b) {
            true => message.text(" is another place in each iteration: "),
            false => message.text(" meets ").then(self.located("Sink", b)).text(": "),
        };
        let (name, cause) = match doubt {
            Doubt::MayOverlap => {
                ("SameArray", "their pointers also bound the loop, so they are in one array")
            }
            Doubt::BaseVaries => {
                let shared = self.judge.analysis.function.loops[id].depth - 1;
                let moving = if self.judge.has_fixed_base(a, shared) { b } else { a };
                return (
                    "BaseVaries",
                    message
                        .text("the pointer ")
                        .quoted("Array", self.array(moving))
                        .text(" may change in the loop"),
                );
            }
            Doubt::Indirect | Doubt::Opaque => ("Indirect", "a subscript depends on data"),
            Doubt::Partial => {
                ("Partial", "the vector code may not use every element that it touches")
            }
            _ => ("NotAffine", "a subscript, a bound or a test is not affine"),
        };
        (name, message.text(cause))
    }
}
