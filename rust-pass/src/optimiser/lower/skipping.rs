//! A test around a loop of the source has become a guard of the statements in it. Here it goes back
//! outside, so that a loop which the source skips takes no time.

use itertools::Itertools;

use super::Lowerer;
use super::body::Body;
use super::polyhedra::{Member, classes};
use crate::model::Operation;
use crate::optimiser::kernel::{NodeId, Op};
use crate::optimiser::loops::{Reg, Shape};
use crate::optimiser::schedule::Role;

impl Lowerer<'_> {
    /// Whether a group may have work to do in its levels from `depth` on.
    pub fn may_have_work(&mut self, group: &[Member], depth: usize) -> Reg {
        let (kernel, first) = (self.kernel, &group[0]);
        let tests = |own: &Member| {
            kernel.statements[own.entry.statement]
                .guard
                .map_or(Vec::new(), |own| kernel.conjuncts(own))
        };
        let mut holds = self.out.code.truth(true);
        for (at, id) in tests(first).into_iter().enumerate().filter(|_| depth < first.entry.depth())
        {
            if group.iter().any(|own| tests(own).get(at) != Some(&id))
                || !self.is_settled(group, id, depth)
            {
                break;
            }
            let test = self.value(&mut Body::new(self, None, Vec::new()), &first.entry, id);
            // It may be poison if the loop has no iterations.
            let test = self.out.code.apply(Operation::Freeze, Shape::BOOL, &[test]);
            holds = self.out.code.all([holds, test]);
        }
        holds
    }

    /// Whether the first `depth` levels settle a test, and it is safe to make there.
    fn is_settled(&mut self, group: &[Member], test: NodeId, depth: usize) -> bool {
        let (kernel, first) = (self.kernel, &group[0]);
        let outer = &first.entry.levels[..depth];
        let is_bound = |id| {
            outer.iter().any(|own| own.source == id && own.step == 1 && own.role == Role::Serial)
        };
        let exists = classes(group).len() == 1
            && !first.entry.is_aligned
            && first.pending.iter().all(|own| first.depth_of(own) > depth);
        let is_safe = |id: NodeId| match (&kernel.nodes[id].op, kernel.nodes[id].guard) {
            (_, Some(_)) | (Op::Foreign { .. }, _) => false,
            (Op::Apply(own), _) => !own.may_trap(),
            (&Op::Load(own), _) => {
                exists
                    && !kernel.is_scalar(own)
                    && kernel.accesses[own].loops.iter().copied().all(is_bound)
            }
            _ => true,
        };
        kernel.slice([test]).into_iter().all(is_safe)
            && self
                .variables(&first.entry, test)
                .iter()
                .all(|var| outer.iter().map(|own| &own.var).contains(var))
            && self.is_steady(&mut Body::new(self, None, Vec::new()), test)
    }
}
