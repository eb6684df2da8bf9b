//! The innermost loop and its register block.
//!
//! Most iterations have every copy and every lane of the main statements. They get straight code with
//! no tests: the *core*. What lies before and after the core, the *edges*, gets small loops.
//!
//! ```text
//! for k in 0..i { x[i][j] -= l[i][k] * x[k][j] }    with four copies of i, from i0
//!
//! core:  for k in 0..i0       all four copies, with x[i][j] in registers
//! edge:  for k in i0..i0+3    the copies that have k < i
//! ```

use std::rc::Rc;

use itertools::Itertools;

use super::body::Body;
use super::conflicts::Conflicts;
use super::padding::Padding;
use super::polyhedra::{Member, classes};
use super::{Lowered, Lowerer};
use crate::math::projection::{self, substituted};
use crate::math::{Linear, Var};
use crate::optimiser::kernel::NodeId;
use crate::optimiser::loops::{Reg, Step};
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::Entry;

/// Loops with constant bounds are unrolled while the body then has no more nodes than this.
pub const MOST_UNROLLED_NODES: i64 = 400;
pub const MOST_UNROLLED_TRIPS: i64 = 9;

pub struct Block {
    /// How many levels are around it.
    pub depth: usize,
    /// Its serial levels, with their ranges. If there are several, they are independent of each other
    /// and of the copies, and no place that the block writes moves with them.
    pub loops: Vec<(Var, [Reg; 2])>,
    /// With their counts, the lanes last.
    pub copies: Vec<(Var, i64)>,
    pub lanes: Option<(Var, u32)>,
}

/// Statements that run together in the core.
pub struct Cluster {
    pub members: Vec<Member>,
    /// What it takes for all their copies to exist: constraints on the innermost loop, and the others.
    pub range: Vec<Linear>,
    pub tests: Vec<Linear>,
    pub padding: Option<Padding>,
}

struct Core {
    clusters: Vec<Cluster>,
    /// The other statements that may have instances there. They are independent of the clusters.
    beside: Vec<Member>,
    conflicts: Rc<Conflicts>,
}

impl Block {
    pub fn innermost(&self) -> Option<Var> {
        self.loops.last().map(|own| own.0)
    }

    pub fn has_copies(&self, constraint: &Linear) -> bool {
        self.copies.iter().any(|own| constraint.factor(own.0) != 0)
    }

    pub fn has_innermost(&self, constraint: &Linear) -> bool {
        self.innermost().is_some_and(|own| constraint.factor(own) != 0)
    }

    /// A constraint for the copy that finds it hardest to meet, or else easiest.
    pub fn extreme(&self, constraint: &Linear, is_hardest: bool) -> Option<Linear> {
        self.copies.iter().try_fold(constraint.clone(), |own, &(var, count)| {
            let number = if (own.factor(var) > 0) == is_hardest { 0 } else { count - 1 };
            substituted(&own, var, &i128::from(number).into())
        })
    }

    pub fn unrolled(&self) -> Vec<(Var, i64)> {
        self.copies[..self.copies.len() - usize::from(self.lanes.is_some())].to_vec()
    }
}

impl Lowerer<'_> {
    /// Whether the levels from `depth` on make one block. The members have the same levels.
    pub fn is_block(&mut self, group: &[Member], depth: usize) -> bool {
        let (first, levels) = (&group[0], &group[0].entry.levels);
        let Some(serial @ [_, _, ..]) = levels.get(depth..first.entry.depth()) else { return true };
        let is_serial = |var: Var| serial.iter().any(|own| own.var == var);
        let is_inner = |var: &Var| levels[depth..].iter().any(|own| own.var == *var);
        let is_plain =
            |own: &Linear| !own.vars().any(is_serial) || own.vars().filter(is_inner).count() == 1;
        let kernel = self.kernel;
        classes(group).len() == 1
            && first.pending.iter().all(is_plain)
            && levels
                .iter()
                .all(|own| !own.packs && own.copies().is_none_or(|own| !is_serial(own.1)))
            && group.iter().all(|member| {
                kernel.statements[member.entry.statement].store.is_some_and(|own| {
                    self.is_private(own)
                        || !serial
                            .iter()
                            .any(|level| self.line(&member.entry, own).moves_with(level.var))
                })
            })
    }

    pub fn block(&mut self, group: &[Member], depth: usize) -> Lowered {
        let entry = &group[0].entry;
        let serial = depth..entry.depth().max(depth);
        let copies = entry.levels[serial.end..]
            .iter()
            .filter_map(|own| Some((own.var, own.copies()?.0)))
            .collect();
        let lanes = entry.lanes().map(|(var, count)| (var, count as u32));
        let (mut block, mut inner, mut known) =
            (Block { depth, loops: Vec::new(), copies, lanes }, group.to_vec(), Vec::new());
        for at in serial {
            let (bounds, members) = self.bounds(&inner, at)?;
            block.loops.push((entry.levels[at].var, bounds.ends));
            known.extend(bounds.constraints);
            inner = members;
        }
        let Some(mut core) = self.assuming(&known, |this| this.core(&block, &inner)) else {
            return self.compactly(group, depth);
        };

        // Where the core runs.
        let (whole, mut tests) = (block.loops.last().map(|own| own.1), Vec::new());
        let mut range = whole;
        for cluster in &mut core.clusters {
            let (test, own) = self.assuming(&known, |this| this.admit(&block, cluster))?;
            tests.push(test);
            if let Some([first, last]) = &mut range {
                let code = &mut self.out.code;
                (*first, *last) = (
                    own[0].map_or(*first, |own| code.max(*first, own)),
                    own[1].map_or(*last, |own| code.min(*last, own)),
                );
            }
        }
        let is_sure = self.out.code.all(tests.clone());
        let is_sure = self.out.code.as_number(is_sure) == Some(1);
        block.loops.last_mut().into_iter().for_each(|own| own.1 = range.unwrap_or(own.1));
        tests.extend(
            block.loops.iter().map(|&(_, [first, last])| self.out.code.at_most(first, last)),
        );
        let runs = self.out.code.all(tests);
        let is_plain = core.clusters.iter().map(|own| own.members.len()).sum::<usize>()
            == group.len()
            && core.clusters.iter().all(|own| own.padding.is_none());
        let run_core = |this: &mut Self| {
            for cluster in &core.clusters {
                this.assuming(&known, |this| this.cluster(&block, cluster, &core.conflicts))?;
            }
            let beside = group.iter().filter(|own| {
                core.beside.iter().any(|other| other.entry.statement == own.entry.statement)
            });
            this.within(&block, range, |this| this.compactly(&beside.cloned().collect_vec(), depth))
        };
        let Some(([first, last], [from, to])) = whole.zip(range).filter(|own| own.0 != own.1)
        else {
            return match is_sure {
                true => self.when(runs, run_core),
                false => self.either(runs, |this, runs| {
                    if runs { run_core(this) } else { this.edge(&block, group, is_plain) }
                }),
            };
        };
        let code = &mut self.out.code;
        let (before, after) = (code.plus(from, -1), code.plus(to, 1));
        if from == first {
            let start = code.select(runs, after, first);
            self.when(runs, run_core)?;
            return self
                .within(&block, Some([start, last]), |this| this.edge(&block, group, is_plain));
        }
        // One copy of the code serves the edges on both sides.
        let past = code.plus(last, 1);
        let (before, after) = (code.select(runs, before, last), code.select(runs, after, past));
        let sides = [code.number(0), code.number(1)];
        self.repeat(sides, entry.levels[depth].source, |this, side| {
            let code = &mut this.out.code;
            let is_before = code.equals(side, sides[0]);
            let (ends, runs) = (
                [code.select(is_before, first, after), code.select(is_before, before, last)],
                code.all([is_before, runs]),
            );
            this.within(&block, Some(ends), |this| this.edge(&block, group, is_plain))?;
            this.when(runs, run_core)
        })
    }

    /// Keeps the innermost loop within some ends.
    fn within(
        &mut self,
        block: &Block,
        ends: Option<[Reg; 2]>,
        work: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let Some((var, ends)) = block.innermost().zip(ends) else { return work(self) };
        let (outer, is_open) =
            (self.clipped.insert(var, ends), self.out.code.at_most(ends[0], ends[1]));
        self.when(is_open, work)?;
        match outer {
            Some(outer) => self.clipped.insert(var, outer),
            None => self.clipped.remove(&var),
        };
        Ok(())
    }

    /// Absent if no iteration has all its copies, or the other statements stand in the way.
    fn core(&mut self, block: &Block, group: &[Member]) -> Option<Core> {
        let kernel = self.kernel;
        let weight = |class: &&Member| {
            let members = group.iter().filter(|own| own.is_like(class));
            std::cmp::Reverse(
                members
                    .map(|own| kernel.statements[own.entry.statement].nodes.len())
                    .sum::<usize>(),
            )
        };
        // Each with the constraints for all its copies.
        let mut found: Vec<(Vec<&Member>, Vec<Linear>)> = Vec::new();
        for class in
            classes(group).into_iter().filter(|own| !own.entry.is_pinned()).sorted_by_key(weight)
        {
            let mut own = Vec::new();
            class.pending.iter().try_for_each(|constraint| {
                block.extreme(constraint, true).map(|hardest| projection::add(&mut own, hardest))
            })?;
            if !self.context.is_feasible(own.iter()) {
                continue;
            }
            match found
                .iter_mut()
                .find(|other| self.context.is_feasible(own.iter().chain(&other.1)))
            {
                Some(other) => (other.0.push(class), other.1.extend(own)).1,
                None => found.push((vec![class], own)),
            }
        }
        let clusters = found.into_iter().map(|(classes, constraints)| {
            let members = group
                .iter()
                .filter(|own| classes.iter().any(|class| class.is_like(own)))
                .cloned()
                .collect();
            let (range, tests) = constraints.into_iter().partition(|own| block.has_innermost(own));
            let [range, tests] = [range, tests].map(|own| self.context.essential(own, &[]));
            Cluster { members, range, tests, padding: None }
        });
        let mut clusters = clusters.collect_vec();
        let ranges = clusters.iter().flat_map(|own| own.range.clone()).collect_vec();
        let has_tests = clusters.iter().any(|own| !own.tests.is_empty());
        if has_tests && !block.loops.is_empty() && self.context.is_feasible(ranges.iter()) {
            let conflicts = self.conflicts(group, block.depth, &ranges)?;
            let paddings: Option<Vec<_>> =
                clusters.iter().map(|own| self.padding(block, own, &conflicts)).collect();
            let beside = self.beside(group, &clusters, &ranges, &conflicts);
            if let Some((paddings, beside)) = paddings.zip(beside) {
                clusters
                    .iter_mut()
                    .zip(paddings)
                    .for_each(|(own, padding)| own.padding = Some(padding));
                return Some(Core { clusters, beside, conflicts: conflicts.into() });
            }
        }
        clusters.truncate(1);
        let region = clusters.first().map(|own| [&own.range[..], &own.tests].concat())?;
        let conflicts = self.conflicts(group, block.depth, &region)?;
        let beside = self.beside(group, &clusters, &region, &conflicts)?;
        Some(Core { clusters, beside, conflicts: conflicts.into() })
    }

    fn beside(
        &self,
        group: &[Member],
        clusters: &[Cluster],
        region: &[Linear],
        conflicts: &Conflicts,
    ) -> Option<Vec<Member>> {
        let is_left = |own: &&Member| {
            !clusters.iter().flat_map(|own| &own.members).any(|other| other.is_like(own))
                && self.context.is_feasible(own.pending.iter().chain(region))
        };
        let beside = group.iter().filter(is_left).cloned().collect_vec();
        let parts = clusters.iter().map(|own| &own.members).chain([&beside]);
        let are_independent =
            parts.array_combinations().all(|[a, b]| conflicts.are_independent(a, b));
        are_independent.then_some(beside)
    }

    /// Whether a cluster lets the core run, and its limits on the innermost loop.
    fn admit(&mut self, block: &Block, cluster: &mut Cluster) -> Lowered<(Reg, [Option<Reg>; 2])> {
        let (test, mut range) = match &mut cluster.padding {
            Some(padding) => self.shift(block, padding)?,
            None => (self.holds(&cluster.tests)?, Vec::new()),
        };
        range.extend(cluster.range.iter().cloned());
        let Some(var) = block.innermost() else { return Ok((test, [None; 2])) };
        Ok((
            test,
            [self.end(&range, var, 1)?, self.end(&range, var, -1)?].map(|own| own.map(|own| own.0)),
        ))
    }

    fn cluster(&mut self, block: &Block, cluster: &Cluster, conflicts: &Rc<Conflicts>) -> Lowered {
        let is_there =
            cluster.padding.as_ref().map_or(self.out.code.truth(true), |own| own.is_there);
        self.in_cores.extend(cluster.members.iter().map(|own| own.entry.statement));
        self.when(is_there, |this| {
            let mut body = Body::new(this, block.lanes, block.unrolled());
            body.conflicts = conflicts.clone();
            let accumulators = this.accumulators(block, &cluster.members, &mut body);
            this.exchange(block, cluster, &accumulators, &body, true)?;
            this.bind_copies(block, cluster.padding.as_ref());
            if !block.loops.is_empty() {
                this.hoist(block, &cluster.members, &mut body);
            }
            let panels = this.fill_panels(block, cluster, &mut body)?;
            let nodes = cluster
                .members
                .iter()
                .map(|own| this.kernel.statements[own.entry.statement].nodes.len() as i64);
            let size =
                nodes.sum::<i64>() * block.unrolled().iter().map(|own| own.1).product::<i64>();
            let mut iteration = |this: &mut Self| {
                let mut body = body.clone();
                body.scope = this.out.code.scope();
                body.memory.clear();
                for copy in body.copies(|_| true) {
                    body.copy = copy;
                    this.read_panels(&panels, &mut body)?;
                    cluster.members.iter().for_each(|own| this.run(&mut body, &own.entry));
                }
                Ok(())
            };
            this.loops(block, 0, &cluster.members, size, &mut iteration)?;
            this.exchange(block, cluster, &accumulators, &body, false)
        })
    }

    fn loops(
        &mut self,
        block: &Block,
        at: usize,
        members: &[Member],
        size: i64,
        iteration: &mut dyn FnMut(&mut Self) -> Lowered,
    ) -> Lowered {
        let Some(&(var, ends)) = block.loops.get(at) else { return iteration(self) };
        let (kernel, level) = (self.kernel, &members[0].entry.levels[block.depth + at]);
        let trips = |this: &Self, ends: [Reg; 2]| {
            Some(this.out.code.as_number(ends[1])? - this.out.code.as_number(ends[0])? + 1)
        };
        let all = block.loops[at..].iter().try_fold(size, |all, own| {
            trips(self, own.1)
                .filter(|&own| own <= MOST_UNROLLED_TRIPS)
                .map(|own| all.saturating_mul(own))
        });
        let inherits_hints = at + 1 == block.loops.len()
            && members.iter().all(|own| own.entry.keeps_hints(kernel, self.checker.atoms));
        if let Some(count) = trips(self, ends)
            .filter(|_| !inherits_hints && all.is_some_and(|own| own <= MOST_UNROLLED_NODES))
        {
            return (0..count).try_for_each(|number| {
                self.bound.insert(var, self.out.code.plus(ends[0], number));
                self.loops(block, at + 1, members, size, iteration)
            });
        }
        let counter = self.out.code.open_loop();
        self.bound.insert(var, counter);
        self.loops(block, at + 1, members, size, iteration)?;
        let own = self.out.code.close_loop(counter, ends, level.source);
        self.out
            .code
            .push(Step::Loop(crate::optimiser::loops::Loop { inherits_hints, ..own }.into()));
        if self.out.code.code.instructions.len() > super::MOST_INSTRUCTIONS {
            Err(Obstacle::TooLarge)
        } else {
            Ok(())
        }
    }

    /// The largest parts of a statement that pass a test.
    pub fn largest_parts(
        &mut self,
        entry: &Entry,
        mut is_wanted: impl FnMut(&mut Self, NodeId) -> bool,
    ) -> Vec<NodeId> {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[entry.statement]);
        let address = statement.store.into_iter().flat_map(|own| kernel.address_nodes(own));
        let mut needed: rustc_hash::FxHashSet<_> =
            address.chain(statement.guard).chain([statement.value]).collect();
        let mut parts = Vec::new();
        for &id in statement.nodes.iter().rev() {
            match needed.contains(&id) {
                true if is_wanted(self, id) => parts.push(id),
                true => needed.extend(kernel.inputs_of(id)),
                false => {}
            }
        }
        parts
    }

    /// Works out before the loops what does not change in them.
    fn hoist(&mut self, block: &Block, members: &[Member], body: &mut Body) {
        for Member { entry, .. } in members {
            let parts = self.largest_parts(entry, |this, id| {
                this.is_steady(body, id)
                    && block.loops.iter().all(|own| !this.variables(entry, id).contains(&own.0))
            });
            for (id, copy) in parts.into_iter().cartesian_product(body.copies(|_| true)) {
                body.copy = copy;
                self.value(body, entry, id);
            }
        }
    }
}
