//! Finds the phis that the optimiser makes to save a load.
//!
//! In `for (i = 0; i < m->n; i++) if (a[i]) f();` it loads `m->n` again only after the call, and
//! hands the value on in a register otherwise. An author could write the same, so such a phi proves nothing.

use super::Judge;
use crate::model::{AccessId, Function, LoopId, Op, ValueId};

const MOST_VISITS: usize = 512;

impl Judge<'_, '_> {
    /// A load that gives the phi new values, if all of those come from places that the loop does not step through.
    pub(super) fn cached_load(&self, phi: ValueId, id: LoopId) -> Option<AccessId> {
        let function = self.analysis.function;
        let mut walk = Walk { function, id, path: Vec::new(), load: None, visits: 0 };
        walk.is_fresh(phi).then_some(walk.load).flatten()
    }
}

struct Walk<'f> {
    function: &'f Function,
    id: LoopId,
    /// The instructions whose operands we are in.
    path: Vec<ValueId>,
    load: Option<AccessId>,
    visits: usize,
}

impl Walk<'_> {
    /// Whether a value is computed from loads and invariants alone, never from its own earlier value.
    fn is_fresh(&mut self, value: ValueId) -> bool {
        let mut merged = vec![value];
        let mut visited = 0;
        while let Some(&value) = merged.get(visited) {
            visited += 1;
            self.visits += 1;
            if self.visits > MOST_VISITS || self.path.contains(&value) {
                return false;
            }
            if !self.function.is_defined_in(value, self.id) {
                continue;
            }
            let own = &self.function.values[value];
            let operands = match own.op {
                Op::Phi(_) => {
                    for &source in &own.operands {
                        if !merged.contains(&source) {
                            merged.push(source);
                        }
                    }
                    continue;
                }
                Op::Load(access) => {
                    self.load.get_or_insert(access);
                    std::slice::from_ref(&self.function.accesses[access].address)
                }
                Op::Input(_) | Op::Other => return false,
                _ => &own.operands[..],
            };
            self.path.push(value);
            if !operands.iter().all(|&operand| self.is_fresh(operand)) {
                return false;
            }
            self.path.pop();
        }
        true
    }
}
