//! Puts into words a value that each iteration hands to the next.

use super::Writer;
use super::message::Message;
use crate::model::{Location, LoopId, Op, ValueId};

/// How many values are looked at for the one that has a place in the source.
const MOST_VISITS: usize = 16;

impl Writer<'_, '_> {
    pub(super) fn register(&mut self, phi: ValueId, id: LoopId) -> Message {
        self.rerolled = Some((id, self.judge.copies(id).width));
        let [earlier, later] = [0, 1].map(|iteration| self.iterations(&[(id, iteration)], &[]));
        self.rerolled = None;
        let subject = match self.register_name(phi, id) {
            Some(name) => Message::default().quoted("Variable", name),
            None => Message::of("a scalar"),
        };
        subject
            .text(" at ")
            .value("SinkIteration", later)
            .text(" has the value computed at ")
            .value("SourceIteration", earlier)
            .then(self.at("SourceLocation", self.computed_at(phi, id)))
            .text("; ")
            .value("Kind", "flow")
            .text(" dependence through a register, distance ")
            .value("Distance", 1)
    }

    /// The optimiser may hand on a wider form of a variable, or in `p = p->next` the address to
    /// load it from. Then the variable holds what the header makes of the phi.
    fn register_name(&self, phi: ValueId, id: LoopId) -> Option<String> {
        let function = self.judge.analysis.function;
        let is_other_form = |&user: &ValueId| {
            let value = &function.values[user];
            let is_its_only_use = self.judge.users_in(phi, id).count() == 1;
            value.block == Some(function.loops[id].header)
                && match value.op {
                    Op::Truncate | Op::Copy => true,
                    Op::Load(_) | Op::ZeroExtend { .. } | Op::SignExtend => is_its_only_use,
                    _ => false,
                }
        };
        let forms = [phi].into_iter().chain(self.judge.users_in(phi, id).filter(is_other_form));
        // Or the name is kept only where the loop steps to the next node.
        let follows_phi = |&next: &ValueId| matches!(function.values[next].op, Op::Load(access) if function.base_of(function.accesses[access].address) == phi);
        forms
            .chain(function.incoming(phi).map(|edge| edge.1).filter(follows_phi))
            .find_map(|form| Some(self.judge.source.variable(form)?.name))
    }

    /// Where the loop works out a phi's next value, past any phis that only merge it.
    fn computed_at(&self, phi: ValueId, id: LoopId) -> Option<Location> {
        let function = self.judge.analysis.function;
        let mut seen = vec![phi];
        for visited in 0..MOST_VISITS {
            for (_, value) in function.incoming(*seen.get(visited)?) {
                if seen.contains(&value) || !function.is_defined_in(value, id) {
                    continue;
                }
                match self.judge.source.value_location(value) {
                    None => seen.push(value),
                    found => return found,
                }
            }
        }
        None
    }
}
