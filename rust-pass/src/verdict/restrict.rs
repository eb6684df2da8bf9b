//! Finds the parameters that `restrict` would keep apart from other pointers.

use rustc_hash::FxHashSet;

use super::Judge;
use crate::model::{AccessId, EffectKind, Layout, Op, Operator, Origin, Size, ValueId};

impl Judge<'_, '_> {
    /// A few parameters that settle every pair of accesses, if there are such.
    pub fn parameters_for_restrict(&mut self, pairs: &[[AccessId; 2]]) -> Option<Vec<ValueId>> {
        let mut chosen = Vec::new();
        for pair in pairs {
            let [Some(a), Some(b)] = pair.map(|access| self.only_root(access)) else { return None };
            // The first access is a store, and one written pointer often settles many pairs.
            let candidates = [(a, b), (b, a)]
                .into_iter()
                .filter(|&(own, other)| self.is_parameter(own) && self.would_part(own, other));
            let best = candidates.map(|pair| pair.0).min_by_key(|own| !chosen.contains(own))?;
            if !chosen.contains(&best) {
                chosen.push(best);
            }
        }
        Some(chosen)
    }

    fn only_root(&mut self, access: AccessId) -> Option<ValueId> {
        let target = self.analysis.aliases.target(access);
        let &[root] = self.analysis.aliases.roots(target.roots) else { return None };
        // Any other root may be made from the parameter, in a way that we did not follow.
        matches!(self.analysis.function.values[root].op, Op::Input(_) | Op::Load(_)).then_some(root)
    }

    /// Whether a value is an argument or a global, which no parameter can have been copied into.
    fn is_named_from_outside(&self, value: ValueId) -> bool {
        self.analysis.function.values[value].block.is_none()
    }

    /// Whether the source declares a value as a pointer parameter, and not yet as `restrict`.
    fn is_parameter(&self, value: ValueId) -> bool {
        self.is_named_from_outside(value)
            && matches!(self.analysis.function.values[value].op, Op::Input(Origin::Unknown))
            // A struct that holds one pointer is passed as that pointer.
&& self.source.variable(value).and_then(|variable| variable.ty).is_some_and(|ty| matches!(self.source.debug_type(ty).layout, Layout::Pointer { .. }))
&& self.source.value_location(value).is_some()
    }

    /// Whether `restrict` on a parameter would tell it from another root, and could be true.
    fn would_part(&self, parameter: ValueId, other: ValueId) -> bool {
        let values = &self.analysis.function.values;
        let family = self.made_from(parameter);
        let is_foreign = |operand: &ValueId| {
            !family.contains(operand)
                && !matches!(values[*operand].op, Op::Constant(_) | Op::Undefined)
        };
        let mut escapes = false;
        for &member in &family {
            for user in self.users[member].iter().map(|&user| &values[user]) {
                // Pointers that are compared, subtracted or merged are in one array.
                let peers = match user.op {
                    Op::Compare(_) | Op::Phi(_) | Op::Arithmetic(Operator::Sub, _) => {
                        &user.operands[..]
                    }
                    Op::Select => &user.operands[1..],
                    _ => &[],
                };
                if peers.iter().any(is_foreign) {
                    return false;
                }
                escapes |= match user.op {
                    Op::Offset { .. } | Op::Phi(_) | Op::Select | Op::Load(_) | Op::Compare(_) => {
                        false
                    }
                    Op::Copy => user.ty != values[member].ty,
                    Op::Store(_) => user.operands[0] == member,
                    _ => true,
                };
            }
        }
        self.is_named_from_outside(other) || !(escapes || self.may_escape_unseen(parameter))
    }

    /// Outside loops, the model does not say what is passed to a call or stored.
    fn may_escape_unseen(&self, pointer: ValueId) -> bool {
        let function = self.analysis.function;
        let bits = u64::from(function.values[pointer].ty.width().unwrap_or(0));
        let could_store_it = |access: AccessId| {
            let access = &function.accesses[access];
            access.writes && !matches!(access.size, Size::Bytes(bytes) if bytes < bits / 8)
        };
        let mut outside =
            function.effects.iter().filter(|effect| function.blocks[effect.block].owner.is_none());
        outside.any(|effect| match effect.kind {
            EffectKind::Lifetime => false,
            _ => effect.may_stall() || effect.accesses().any(could_store_it),
        })
    }

    /// A pointer, with those that are made from it, and the same as integers.
    fn made_from(&self, pointer: ValueId) -> FxHashSet<ValueId> {
        let values = &self.analysis.function.values;
        let (mut pending, mut family) = (vec![pointer], FxHashSet::from_iter([pointer]));
        while let Some(member) = pending.pop() {
            let passes_on = |user: &ValueId| {
                matches!(values[*user].op, Op::Offset { .. } | Op::Phi(_) | Op::Select | Op::Copy)
            };
            let users = self.users[member].iter().copied().filter(passes_on);
            pending.extend(users.filter(|&user| family.insert(user)));
        }
        family
    }
}
