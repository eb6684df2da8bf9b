//! What the record says of a loop beside its verdict: its shape, a pattern to draw, and fixes.

use itertools::Itertools;

use super::Writer;
use super::message::Message;
use super::wording::sets_errno;
use crate::model::{AccessId, LoopId};
use crate::verdict::{Carry, Condition, Fold, PLACES, Pattern, Verdict};

impl Writer<'_, '_> {
    pub(super) fn shape(&mut self, id: LoopId) -> Message {
        let function = self.judge.analysis.function;
        let symbols = self.judge.analysis.symbols();
        let shape = symbols.flow.loops[id].clone();
        let effects = || shape.effects(function).map(|effect| &function.effects[effect]);
        let is_plain =
            symbols.iterations(id).early_exit.is_none() && !effects().any(|own| own.may_stall());
        let deepest = shape.blocks.iter().map(|&block| function.block_depth(block)).max();
        Message::default()
            .extra("Depth", Some(function.loops[id].depth))
            .extra("NestDepth", deepest)
            .extra("Accesses", Some(effects().flat_map(|own| own.accesses()).count()))
            .extra("Counted", Some(is_plain))
    }

    pub(super) fn pattern(&mut self, carry: &Carry, id: LoopId) -> Message {
        let (pattern, width) = match carry {
            Carry::Memory(conflict) => (self.judge.pattern(conflict, id), conflict.rerolled_by),
            Carry::Register(_) => {
                let arrows = (0..PLACES[0]).map(|from| [vec![from], vec![from + 1]]).collect();
                let is_plain = self.judge.copies(id).widening() == Some(1);
                (is_plain.then(|| Pattern { loops: vec![id], arrows }), 1)
            }
        };
        let Some(Pattern { loops, arrows }) = pattern else { return Message::default() };
        self.rerolled = Some((id, width));
        let mut message = Message::default();
        for id in loops {
            let named = self.induction(id).and_then(|induction| {
                Some((induction.name, induction.start.as_constant()?, induction.step))
            });
            let (name, start, step) = named.unwrap_or_else(|| (self.counter_name(id), 0, 1));
            message = message.extra("Axis", Some(format!("{name} {start} {step}")));
        }
        self.rerolled = None;
        let written =
            |arrow: &[Vec<i128>; 2]| arrow.iter().map(|end| end.iter().join(",")).join(">");
        message.extra("Pairs", Some(arrows.iter().map(written).join(" ")))
    }

    /// Changes that are sure to remove one of the things that the verdicts name.
    pub(super) fn fixes(&mut self, verdicts: &[(LoopId, Verdict)]) -> Message {
        let (mut overlaps, mut rounds, mut errno) = (Vec::new(), false, false);
        for (id, verdict) in verdicts {
            match verdict {
                Verdict::Carried(_) => return Message::default(),
                Verdict::Unknown(_) if self.only_maths_stalls(*id) => errno = true,
                Verdict::Unknown(_) => return Message::default(),
                Verdict::Parallel { reductions, conditions } => {
                    rounds |= reductions.iter().any(|reduction| {
                        reduction.is_ordered && matches!(reduction.fold, Fold::Sum | Fold::Product)
                    });
                    overlaps.extend(conditions.iter().filter_map(|condition| match *condition {
                        Condition::NoOverlap(a, b) => Some([a, b]),
                        _ => None,
                    }));
                }
            }
        }
        if errno {
            return Message::default().extra("Fix", Some("NoMathErrno"));
        }
        self.restrict(&overlaps).unwrap_or_default().extra("Fix", rounds.then_some("Reassociate"))
    }

    fn restrict(&mut self, overlaps: &[[AccessId; 2]]) -> Option<Message> {
        let parameters =
            self.judge.parameters_for_restrict(overlaps).filter(|all| !all.is_empty())?;
        let source = self.judge.source;
        parameters.into_iter().try_fold(
            Message::default().extra("Fix", Some("Restrict")),
            |message, id| {
                let named = message.extra("Parameter", Some(source.variable(id)?.name));
                Some(named.extra("ParameterLocation", source.value_location(id)))
            },
        )
    }

    /// Whether a loop calls functions that set `errno`, and has no other call or early exit.
    fn only_maths_stalls(&mut self, id: LoopId) -> bool {
        let function = self.judge.analysis.function;
        let symbols = self.judge.analysis.symbols();
        let (shape, exit) = (symbols.flow.loops[id].clone(), symbols.iterations(id).early_exit);
        let stalls = shape.effects(function).filter(|&id| function.effects[id].may_stall());
        let is_maths = |id| self.judge.source.callee(id).is_some_and(|name| sets_errno(&name));
        function.optimised && exit.is_none() && stalls.map(is_maths).all_equal_value() == Ok(true)
    }
}
