//! Finds the parameters that `restrict` would keep apart from other pointers.

use rustc_hash::FxHashSet;

use super::Judge;
use crate::model::{AccessId, Op, Origin, ValueId};

impl Judge<'_, '_> {
    /// A few parameters that settle every pair of accesses, if there are such.
    pub fn to_restrict(&mut self, pairs: &[[AccessId; 2]]) -> Option<Vec<ValueId>> {
        let mut chosen = Vec::new();
        for pair in pairs {
            let [Some(a), Some(b)] = pair.map(|access| self.only_root(access)) else { return None };
            // The first access is a store, and one written pointer often settles many pairs.
            let candidates = [(a, b), (b, a)].into_iter().filter(|&(own, other)| {
                self.is_parameter(own) && (self.is_named_from_outside(other) || !self.escapes(own))
            });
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

    /// Whether the source declares a value as a parameter, and not yet as `restrict`.
    fn is_parameter(&self, value: ValueId) -> bool {
        self.is_named_from_outside(value)
            && matches!(self.analysis.function.values[value].op, Op::Input(Origin::Unknown))
            && self.source.value_location(value).is_some()
    }

    /// Whether a pointer is used for more than addresses, and comparisons within its own array.
    fn escapes(&self, pointer: ValueId) -> bool {
        let values = &self.analysis.function.values;
        let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            for &user in &self.users[pointer] {
                match values[user].op {
                    Op::Offset { .. } | Op::Phi(_) | Op::Select => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    // A typed pointer's cast is followed, but not one to an integer.
                    Op::Copy if values[user].ty == values[pointer].ty => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    Op::Store(_) if values[user].operands[0] != pointer => {}
                    Op::Load(_) => {}
                    Op::Compare(_)
                        if values[user]
                            .operands
                            .iter()
                            .all(|own| *own == pointer || seen.contains(own)) => {}
                    _ => return true,
                }
            }
        }
        false
    }
}
