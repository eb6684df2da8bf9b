//! Makes a tree of loops that visits a schedule's instances in its order.
//!
//! A loop takes as bounds what holds of every statement in it. Whatever else a statement needs becomes
//! a test, as far out as it can stand.

use itertools::Itertools;

use super::body::Body;
use super::polyhedra::{Member, classes};
use super::{Lowered, Lowerer, MOST_INSTRUCTIONS};
use crate::math::{Interval, Linear, projection};
use crate::model::LoopId;
use crate::optimiser::loops::{Reg, Step};
use crate::optimiser::obstacle::Obstacle;

/// The range of one loop.
pub struct Bounds {
    pub ends: [Reg; 2],
    /// What holds within it.
    pub constraints: Vec<Linear>,
}

pub fn without(members: &[Member], seen_to: &[Linear]) -> Vec<Member> {
    let mut members = members.to_vec();
    members.iter_mut().for_each(|own| own.pending.retain(|own| !seen_to.contains(own)));
    members
}

impl Lowerer<'_> {
    pub fn when(&mut self, test: Reg, work: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        match self.out.code.as_number(test) {
            Some(0) => Ok(()),
            Some(_) => work(self),
            None => {
                self.out.code.open(false);
                work(self).map(|()| self.out.code.close_if(test))
            }
        }
    }

    pub fn either(
        &mut self,
        test: Reg,
        mut work: impl FnMut(&mut Self, bool) -> Lowered,
    ) -> Lowered {
        if let Some(bits) = self.out.code.as_number(test) {
            return work(self, bits != 0);
        }
        let mut arm = |holds| {
            self.out.code.open(false);
            work(self, holds).map(|()| self.out.code.close())
        };
        let step = Step::If(test, arm(true)?, arm(false)?);
        self.out.code.push(step);
        Ok(())
    }

    pub fn repeat(
        &mut self,
        ends: [Reg; 2],
        source: LoopId,
        work: impl FnOnce(&mut Self, Reg) -> Lowered,
    ) -> Lowered {
        let counter = self.out.code.open_loop();
        work(self, counter)?;
        let own = self.out.code.close_loop(counter, ends, source);
        self.out.code.push(Step::Loop(own.into()));
        Ok(())
    }

    pub fn scan_all(&mut self) -> Lowered {
        let entries = self.schedule.entries.clone();
        if entries.iter().any(|own| own.levels.len() >= u64::BITS as usize) {
            return Err(Obstacle::TooLarge);
        }
        let members: Vec<_> = entries.into_iter().map(|entry| self.member(entry)).try_collect()?;
        self.scan(&members.into_iter().flatten().collect_vec(), 0)
    }

    /// The members share their first `depth` levels, whose loops have been made.
    pub fn scan(&mut self, members: &[Member], depth: usize) -> Lowered {
        if self.out.code.code.instructions.len() > MOST_INSTRUCTIONS {
            return Err(Obstacle::TooLarge);
        }
        let var = |member: &Member| member.entry.levels.get(depth).map(|level| level.var);
        let is_joined =
            |a: &Member, b: &Member| var(a) == var(b) && (var(a).is_some() || a.is_like(b));
        for group in members.chunk_by(is_joined) {
            self.guarded(group, depth, |this, group| {
                let has_work = this.may_have_work(group, depth);
                this.when(has_work, |this| this.descend(group, depth))
            })?;
        }
        Ok(())
    }

    /// Under a test of all that the members need and the first `depth` levels settle.
    pub fn guarded(
        &mut self,
        group: &[Member],
        depth: usize,
        work: impl FnOnce(&mut Self, &[Member]) -> Lowered,
    ) -> Lowered {
        let (guards, seen_to) = self.common(group, |needed| needed <= depth);
        let (test, group) = (self.holds(&guards)?, without(group, &seen_to));
        self.when(test, |this| this.assuming(&guards, |this| work(this, &group)))
    }

    /// What holds of all the members, of their constraints at some depths: the part of it that is news, and all of it.
    fn common(
        &self,
        members: &[Member],
        is_wanted: impl Fn(usize) -> bool,
    ) -> (Vec<Linear>, Vec<Linear>) {
        let (classes, mut news) = (classes(members), Vec::new());
        let candidates = classes
            .iter()
            .flat_map(|class| class.pending.iter().filter(|own| is_wanted(class.depth_of(own))));
        let holds = |own: &&Linear| {
            classes.iter().all(|class| self.context.implies(class.pending.iter(), own))
        };
        let all = candidates.unique().filter(holds).cloned().collect_vec();
        all.iter().for_each(|own| projection::add(&mut news, own.clone()));
        (self.context.essential(news, &[]), all)
    }

    /// Also gives the members as they are inside the loop.
    pub fn bounds(&mut self, group: &[Member], depth: usize) -> Lowered<(Bounds, Vec<Member>)> {
        let var = group[0].entry.levels[depth].var;
        let (constraints, seen_to) = self.common(group, |needed| needed == depth + 1);
        let mut ends = Vec::new();
        for sign in [1, -1] {
            let mut each = Vec::from_iter(self.end(&constraints, var, sign)?);
            for class in classes(group)
                .into_iter()
                .filter(|_| constraints.iter().all(|own| own.factor(var).signum() != sign))
            {
                let own = class
                    .domain
                    .iter()
                    .filter(|own| class.depth_of(own) == depth + 1)
                    .cloned()
                    .collect_vec();
                each.push(self.end(&own, var, sign)?.ok_or(Obstacle::NoBounds)?);
            }
            let range = each.iter().map(|own| own.1).reduce(Interval::hull);
            ends.extend(self.out.code.extreme(sign < 0, each.iter().map(|own| own.0)).zip(range));
        }
        let [(mut first, low), (mut last, high)] = ends[..] else { return Err(Obstacle::NoBounds) };
        if group[0].entry.levels[depth].copies().is_none() {
            self.context.ranges.insert(var, Interval::new(low.lo, high.hi.max(low.lo)));
        }
        if let Some(&[from, to]) = self.clipped.get(&var) {
            (first, last) = (self.out.code.max(first, from), self.out.code.min(last, to));
        }
        Ok((Bounds { ends: [first, last], constraints }, without(group, &seen_to)))
    }

    fn descend(&mut self, group: &[Member], depth: usize) -> Lowered {
        let entry = &group[0].entry;
        let Some(level) = entry.levels.get(depth) else {
            let mut body = Body::new(self, None, Vec::new());
            group.iter().for_each(|own| self.run(&mut body, &own.entry));
            return Ok(());
        };
        let variables = |own: &Member| own.entry.levels.iter().map(|level| level.var).collect_vec();
        if group.iter().map(variables).all_equal() {
            if !self.is_compact && self.is_block(group, depth) {
                return self.block(group, depth);
            }
            if depth + 1 == entry.levels.len() && entry.lanes().is_some() {
                return self.partial_vector(group, depth);
            }
        }
        let (bounds, inner) = self.bounds(group, depth)?;
        let counter = self.out.code.open_loop();
        self.bound.insert(level.var, counter);
        self.assuming(&bounds.constraints, |this| this.scan(&inner, depth + 1))?;
        let own = self.out.code.close_loop(counter, bounds.ends, level.source);
        self.empty_panels(level.var, level.source)?;
        self.out.code.push(Step::Loop(own.into()));
        Ok(())
    }
}
