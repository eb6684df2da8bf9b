//! Finds the arrays that iterations share only as scratch space, so that each could have its own.

use itertools::Itertools;

use super::filling::Extent;
use super::{Condition, Holder, Inquiry, Judge, Touch};
use crate::model::{AccessId, EffectKind, Layout, Member, Op, Origin, ValueId};

/// The steps for one array.
const STEPS: u64 = 50_000;

impl Judge<'_, '_> {
    /// Takes the array of `suspect` as private if that can be proved, and says whether it did.
    /// `group` has all the loop's accesses to its object.
    pub(super) fn privatise(
        &mut self,
        suspect: AccessId,
        group: &[Touch],
        inquiry: &mut Inquiry,
    ) -> bool {
        let function = self.analysis.function;
        let roots = self.analysis.aliases.target(suspect).roots;
        let &[root] = self.analysis.aliases.roots(roots) else { return false };
        if function.is_defined_in(root, inquiry.id) || group.iter().any(|touch| touch.lag > 0) {
            return false;
        }
        let member = self.member(root, suspect);
        let offset = member.as_ref().map(|member| member.offset);
        let mut accesses = group.iter().map(|touch| touch.access).collect_vec();
        accesses.retain(|&access| {
            offset.is_none() || self.member(root, access).map(|own| own.offset) == offset
        });
        let is_local = matches!(function.values[root].op, Op::Input(Origin::Local));
        let whole = self.whole_extent(root, suspect).filter(|_| member.is_none());
        let outlives = !is_local || self.may_be_read_outside(root, inquiry);
        let is_read = accesses.iter().any(|&access| !function.accesses[access].writes);
        // One place that others can see is a shared variable, and an array that only later code
        // reads is the loop's result.
        let is_candidate = match self.is_one_place(&accesses, inquiry.shared) {
            true => is_local,
            false => is_read || !outlives,
        };
        let is_private = is_candidate
            && inquiry.budget.lend(STEPS, |budget| {
                self.fills_before_reading(inquiry.id, &accesses, whole, budget)
            });
        if is_private {
            let member = member.map(|member| member.name);
            inquiry.require(Condition::WorkArray { access: suspect, member, outlives });
            inquiry.reductions.retain(
                |own| !matches!(own.holder, Holder::Memory(cell) if accesses.contains(&cell)),
            );
            inquiry.private.extend(accesses);
        }
        is_private
    }

    fn is_one_place(&mut self, accesses: &[AccessId], shared: u32) -> bool {
        let extents = accesses.iter().map(|&access| self.extent(access)).collect_vec();
        let atoms = &self.analysis.symbols().atoms;
        let stays = |extent: &Extent| atoms.summary(&extent.start).depth <= shared;
        extents.iter().all_equal() && extents[0].as_ref().is_some_and(stays)
    }

    /// The member of a struct that an access starts in.
    fn member(&mut self, root: ValueId, access: AccessId) -> Option<Member> {
        let layout = self.source.debug_type(self.object_type(root)?).layout;
        let Layout::Record(members) = layout else { return None };
        let offset = u64::try_from(self.extent(access)?.start.constant).ok()?;
        members.into_iter().find(|member| {
            let own = self.source.debug_type(member.ty);
            matches!(own.layout, Layout::Array { .. })
                && (member.offset..member.offset + own.bytes).contains(&offset)
        })
    }

    fn whole_extent(&mut self, root: ValueId, access: AccessId) -> Option<Extent> {
        let variable = self.source.variable(root).filter(|variable| variable.is_address)?;
        let bytes = Some(self.source.debug_type(variable.ty?).bytes).filter(|&bytes| bytes > 0)?;
        let address = self.extent(access)?.start;
        let start = self.analysis.symbols().atoms.pointer_part(&address);
        (self.analysis.aliases.target(access).base == root)
            .then(|| Extent { start, size: i128::from(bytes).into() })
    }

    /// Whether code outside the loop loads from a stack slot, or gets its address.
    fn may_be_read_outside(&self, slot: ValueId, inquiry: &Inquiry) -> bool {
        let function = self.analysis.function;
        let is_marker = |user: ValueId, block| {
            function.effects_in(block).map(|id| &function.effects[id]).any(|effect| {
                effect.kind == EffectKind::Lifetime && effect.instruction == Some(user)
            })
        };
        let mut pointers = vec![slot];
        while let Some(pointer) = pointers.pop() {
            for &user in
                self.users[pointer].iter().filter(|&&own| !function.is_defined_in(own, inquiry.id))
            {
                let own = &function.values[user];
                match own.op {
                    Op::Offset { .. } | Op::Copy
                        if own.block.is_some_and(|own| function.is_reachable(own)) =>
                    {
                        pointers.push(user)
                    }
                    Op::Store(_) if own.operands[0] != pointer => {}
                    _ if own.block.is_some_and(|block| is_marker(user, block)) => {}
                    _ => return true,
                }
            }
        }
        false
    }
}
