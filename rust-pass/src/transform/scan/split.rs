//! Gives code without tests to the iterations that have every statement, and every copy of it.

use itertools::Itertools;

use super::{Member, Scanner};
use crate::math::{Linear, Var};
use crate::transform::plan::{Effort, Expression, Step};
use crate::transform::projection::{self, substituted};
use crate::transform::schedule::Role;

impl Scanner {
    /// One loop, or for an innermost one, its whole iterations and the edges before and after them.
    pub(super) fn split(
        &mut self,
        group: &[Member],
        depth: usize,
        first: Expression,
        last: Expression,
    ) -> Option<Vec<Step>> {
        let level = &group[0].entry.levels[depth];
        let is_innermost = group.iter().all(|member| member.entry.depth() == depth + 1)
            && level.role == Role::Plain;
        let (mut whole, cut) = self.whole(group, depth, is_innermost)?;
        whole.retain(|constraint| !is_innermost || constraint.factor(level.var) != 0);
        let mut body = self.assuming(&whole, |scanner| scanner.steps(group, depth + 1))?;
        if whole.is_empty() {
            return Some(vec![self.make_loop(group, depth, [first, last], body, false)]);
        }
        if !is_innermost {
            body = vec![Step::If(self.test(&whole)?, body, self.remainder(group, depth, &cut)?)];
            return Some(vec![self.make_loop(group, depth, [first, last], body, false)]);
        }
        let [low, high] = [1, -1].map(|sign| self.end(&whole, level.var, sign).map(|end| end.0));
        let has =
            |sign| whole.iter().any(|constraint| constraint.factor(level.var).signum() == sign);
        (low.is_some() == has(1) && high.is_some() == has(-1)).then_some(())?;
        let start = Expression::Greatest(low.into_iter().chain([first.clone()]).collect());
        let end = Expression::Least(high.into_iter().chain([last.clone()]).collect());
        let next =
            |end: &Expression, by| Expression::Sum(vec![end.clone(), Expression::Constant(by)]);
        let before = [first, Expression::Least(vec![next(&start, -1), last.clone()])];
        let after = [Expression::Greatest(vec![next(&end, 1), start.clone()]), last];
        let mut steps = vec![self.make_loop(group, depth, [start, end], body, false)];
        for (sign, ends) in [(1, before), (-1, after)].into_iter().filter(|edge| has(edge.0)) {
            let body = self.remainder(group, depth, &cut)?;
            steps.insert(
                if sign > 0 { 0 } else { steps.len() },
                self.make_loop(group, depth, ends, body, !cut.is_empty()),
            );
        }
        Some(steps)
    }

    /// What must hold in an iteration for no copy to be missing, and the copies that can be.
    fn whole(
        &self,
        group: &[Member],
        depth: usize,
        counts_statements: bool,
    ) -> Option<(Vec<Linear>, Vec<Var>)> {
        let (mut whole, mut cut) = (Vec::new(), Vec::new());
        for member in group {
            let jams = member.entry.levels[..=depth].iter().filter_map(|level| {
                if let Role::Jammed(copy, count) = level.role { Some((copy, count)) } else { None }
            });
            let is_ahead = |copy: &Var| {
                !self.partial.contains(copy)
                    && member.entry.levels[depth + 1..].iter().any(|level| level.var == *copy)
            };
            let jams = jams.filter(|jam| is_ahead(&jam.0)).collect_vec();
            for constraint in &member.constraints {
                let own = jams.iter().filter(|jam| constraint.factor(jam.0) != 0).collect_vec();
                let hardest =
                    own.iter().try_fold(constraint.clone(), |hardest, &&(copy, count)| {
                        substituted(
                            &hardest,
                            copy,
                            &i128::from(if constraint.factor(copy) > 0 { 0 } else { count - 1 })
                                .into(),
                        )
                    })?;
                if (counts_statements || !own.is_empty())
                    && self.is_known(&hardest, member, depth + 1)
                    && !self.implies([].iter(), &hardest)
                {
                    projection::add(&mut whole, hardest);
                    cut.extend(own.iter().map(|jam| jam.0));
                }
            }
        }
        Some((self.essential(whole), cut))
    }

    /// The body of an iteration in which some of these copies may be missing.
    fn remainder(&mut self, group: &[Member], depth: usize, cut: &[Var]) -> Option<Vec<Step>> {
        let is_jammed =
            |member: &Member| matches!(member.entry.levels[depth].role, Role::Jammed(..));
        if self.has_plain_remainders && group.iter().all(is_jammed) {
            let mut plain = group.to_vec();
            for member in &mut plain {
                member.entry = member.entry.unjammed(depth);
                self.project_again(member)?;
            }
            let effort = std::mem::replace(&mut self.effort, Effort::Vectorise);
            let steps = self.steps(&plain, depth + 1);
            self.effort = effort;
            return steps;
        }
        self.partial.extend(cut);
        let steps = self.steps(group, depth + 1);
        self.partial.truncate(self.partial.len() - cut.len());
        steps
    }

    /// Projection drops what the context implies, and its results must hold without one.
    fn project_again(&mut self, member: &mut Member) -> Option<()> {
        let context = std::mem::take(&mut self.context);
        let done = self.project(member);
        self.context = context;
        done
    }
}
