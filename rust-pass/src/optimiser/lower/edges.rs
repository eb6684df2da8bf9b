//! The iterations of a register block that lack some copies or some lanes. They get little code, in
//! whichever legal order runs that best.

use itertools::Itertools;

use super::block::Block;
use super::body::Body;
use super::polyhedra::{Member, classes};
use super::scan::without;
use super::{Lowered, Lowerer};
use crate::math::Linear;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::{Entry, Level, Role};

impl Lowerer<'_> {
    /// With loops for all copies, in the schedule's order.
    pub fn compactly(&mut self, group: &[Member], depth: usize) -> Lowered {
        let was = std::mem::replace(&mut self.is_compact, true);
        let done = self.scan(group, depth);
        self.is_compact = was;
        done
    }

    /// In a plain block, all statements run in the core, and it has no padding.
    pub fn edge(&mut self, block: &Block, group: &[Member], is_plain: bool) -> Lowered {
        let is_outer = |own: &Level| matches!(own.role, Role::Unrolled(_, owner) if Some(owner) != block.innermost());
        let has_outer = group[0].entry.levels[block.depth..].iter().any(is_outer);
        // Each copy of an outer loop then gets a whole inner loop again.
        if is_plain
            && has_outer
            && !block.loops.is_empty()
            && let Some(members) = self.with_serial(group, block.depth, is_outer)?
        {
            return self.scan(&members, block.depth);
        }
        match self.parts(block, group).filter(|_| !is_plain) {
            Some(parts) => self.part_by_part(block, group, &parts),
            None => self.compactly(group, block.depth),
        }
    }

    /// The members with some copies as serial loops, outside all levels from `depth` on. Absent if that is illegal.
    fn with_serial(
        &mut self,
        group: &[Member],
        depth: usize,
        is_moved: impl Fn(&Level) -> bool,
    ) -> Lowered<Option<Vec<Member>>> {
        let moved = |entry: &Entry| {
            let mut own = entry.clone();
            own.levels[depth..].sort_by_key(|level| !is_moved(level));
            own.levels
                .iter_mut()
                .filter(|level| is_moved(level))
                .for_each(|level| level.role = Role::Serial);
            own
        };
        let (mut schedule, places) = (self.schedule.clone(), self.schedule.places());
        group
            .iter()
            .for_each(|own| schedule.entries[places[own.entry.statement]] = moved(&own.entry));
        let scope =
            places[group[0].entry.statement]..places[group[group.len() - 1].entry.statement] + 1;
        if scope.len() != group.len()
            || !self.has_room_for(&schedule, group)
            || !self.checker.keeps(&schedule, scope)
        {
            return Ok(None);
        }
        let members: Vec<_> =
            group.iter().map(|own| self.member(moved(&own.entry))).try_collect()?;
        Ok(Some(without(&members.into_iter().flatten().collect_vec(), &self.context.known)))
    }

    /// The places in the group of each domain's statements, in an order in which the domains can run
    /// one after another within an iteration of the innermost loop.
    fn parts(&mut self, block: &Block, group: &[Member]) -> Option<Vec<Vec<usize>>> {
        let (kernel, depth, places) = (self.kernel, block.depth + 1, self.schedule.places());
        let (first, is_as_scheduled) = (places[group[0].entry.statement], |own: &Member| {
            self.schedule.entries[places[own.entry.statement]].depth() == own.entry.depth()
        });
        (block.loops.len() == 1 && !block.copies.is_empty() && group.iter().all(is_as_scheduled))
            .then_some(())?;
        let leads_to = self.checker.graph(
            &self.schedule,
            first..places[group[group.len() - 1].entry.statement] + 1,
            depth,
        );
        let arrays = |at: usize| {
            kernel.statements[group[at].entry.statement]
                .accesses
                .iter()
                .map(|&own| kernel.accesses[own].array)
        };
        // A scalar that lives within one copy holds its statements together.
        let is_short_lived =
            |array| self.schedule.expansion(kernel, self.checker.atoms, array).depth > depth;
        let precedes = |a: usize, b: usize| {
            let [from, to] = [a, b].map(|own| places[group[own].entry.statement] - first);
            leads_to[from][to]
                || arrays(a).any(|own| arrays(b).contains(&own) && is_short_lived(own))
        };
        let mut left = classes(group)
            .into_iter()
            .map(|class| group.iter().positions(|own| own.is_like(class)).collect_vec())
            .collect_vec();
        let mut parts = Vec::new();
        while !left.is_empty() {
            let is_ready = |part: &Vec<usize>| {
                let others = left.iter().filter(|own| *own != part).flatten();
                !others.cartesian_product(part).any(|(&a, &b)| precedes(a, b))
            };
            parts.push(left.remove(left.iter().position(is_ready)?));
        }
        Some(parts)
    }

    fn part_by_part(&mut self, block: &Block, group: &[Member], parts: &[Vec<usize>]) -> Lowered {
        let ((bounds, inner), level) =
            (self.bounds(group, block.depth)?, &group[0].entry.levels[block.depth]);
        self.repeat(bounds.ends, level.source, |this, counter| {
            this.bound.insert(level.var, counter);
            this.assuming(&bounds.constraints, |this| {
                parts.iter().try_for_each(|part| {
                    let members = part.iter().map(|&at| inner[at].clone()).collect_vec();
                    this.guarded(&members, block.depth + 1, |this, members| {
                        this.part(block, members)
                    })
                })
            })
        })
    }

    /// In a triangle, most iterations still have all their lanes. Where it cuts across the lanes, they run
    /// one by one, each with all its copies.
    fn part(&mut self, block: &Block, members: &[Member]) -> Lowered {
        let (depth, first) = (block.depth + 1, &members[0]);
        let is_triangle =
            first.pending.iter().any(|own| block.has_copies(own) && block.has_innermost(own));
        let Some((lanes, _)) = block.lanes.filter(|_| is_triangle && !first.entry.is_pinned())
        else {
            return self.compactly(members, depth);
        };
        let is_on_lanes = |own: &&Linear| {
            block.copies.iter().all(|copy| (own.factor(copy.0) != 0) == (copy.0 == lanes))
        };
        let on_lanes = first.pending.iter().filter(is_on_lanes).collect_vec();
        let hardest: Option<Vec<_>> = on_lanes.iter().map(|own| block.extreme(own, true)).collect();
        let hardest = self.context.essential(hardest.ok_or(Obstacle::NoBounds)?, &[]);
        let (has_all_lanes, cuts_lanes) =
            (self.holds(&hardest)?, on_lanes.iter().any(|own| block.has_innermost(own)));
        self.either(has_all_lanes, |this, has_all_lanes| {
            if has_all_lanes {
                return this.assuming(&hardest, |this| this.compactly(members, depth));
            }
            match this.with_serial(members, depth, |own| own.var == lanes)? {
                Some(swapped) if cuts_lanes && block.copies.len() > 1 => this.scan(&swapped, depth),
                _ => this.compactly(members, depth),
            }
        })
    }

    /// Runs the lanes that exist. Where all statements have all lanes of one of the machine's
    /// vectors, or none, that is one vector. The other lanes run one by one.
    pub fn partial_vector(&mut self, group: &[Member], depth: usize) -> Lowered {
        let level = &group[0].entry.levels[depth];
        let (var, count) = group[0].entry.lanes().expect("it has lanes");
        let (bounds, inner) = self.bounds(group, depth)?;
        let scalars = |this: &mut Self, ends| {
            this.repeat(ends, level.source, |this, lane| {
                this.bound.insert(var, lane);
                this.assuming(&bounds.constraints, |this| this.scan(&inner, depth + 1))
            })
        };
        let is_whole =
            bounds.ends.map(|own| self.out.code.as_number(own)) == [Some(0), Some(count - 1)];
        if is_whole && inner.iter().all(|own| own.pending.is_empty() && !own.entry.is_pinned()) {
            self.bound.insert(var, bounds.ends[0]);
            let mut body = Body::new(self, Some((var, count as u32)), Vec::new());
            inner.iter().for_each(|own| self.run(&mut body, &own.entry));
            return Ok(());
        }
        let widest = group
            .iter()
            .map(|own| self.kernel.widest_bytes(own.entry.statement))
            .max()
            .unwrap_or(1);
        let width =
            crate::math::gcd(count.into(), (self.machine.vector_bytes / widest).into()) as i64;
        if width < 2 || group.iter().all(|own| own.entry.is_pinned()) {
            return scalars(self, bounds.ends);
        }
        // The lanes of each domain. If it has none, the last is below all lanes.
        let (classes, mut ranges) = (classes(&inner), Vec::new());
        for class in &classes {
            let (own, others): (Vec<_>, Vec<_>) =
                class.pending.iter().cloned().partition(|own| own.factor(var) != 0);
            let (low, high, is_there) =
                (self.end(&own, var, 1)?, self.end(&own, var, -1)?, self.holds(&others)?);
            let (code, [first, last]) = (&mut self.out.code, bounds.ends);
            let (first, last) = (
                low.map_or(first, |own| code.max(first, own.0)),
                high.map_or(last, |own| code.min(last, own.0)),
            );
            let none = code.number(-1);
            ranges.push([first, code.select(is_there, last, none)]);
        }
        let vectors = bounds.ends.map(|own| self.out.code.floor(own, width));
        self.repeat(vectors, level.source, |this, vector| {
            let code = &mut this.out.code;
            let start = code.times(vector, width);
            let (end, mut whole, mut clean) = (code.plus(start, width - 1), Vec::new(), Vec::new());
            for (class, &[first, last]) in classes.iter().zip(&ranges) {
                let covers = [
                    code.at_most(first, start),
                    code.at_most(end, last),
                    code.truth(!class.entry.is_pinned()),
                ];
                let meets = [code.at_most(first, end), code.at_most(start, last)];
                let (is_whole, meets) = (code.all(covers), code.all(meets));
                let misses = if classes.len() > 1 { code.not(meets) } else { code.truth(false) };
                clean.push(code.any([is_whole, misses]));
                whole.push(if classes.len() > 1 { is_whole } else { code.truth(true) });
            }
            let is_clean = code.all(clean);
            this.either(is_clean, |this, is_clean| {
                if !is_clean {
                    let ends = [
                        this.out.code.max(bounds.ends[0], start),
                        this.out.code.min(bounds.ends[1], end),
                    ];
                    return scalars(this, ends);
                }
                this.bound.insert(var, start);
                let mut body = Body::new(this, Some((var, width as u32)), Vec::new());
                inner.iter().try_for_each(|member| {
                    let class =
                        classes.iter().position(|own| own.is_like(member)).expect("it has a class");
                    this.when(whole[class], |this| {
                        this.run(&mut body, &member.entry);
                        Ok(())
                    })
                })
            })
        })
    }
}
