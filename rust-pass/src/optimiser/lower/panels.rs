//! Packing. Where each iteration of an outer loop would compute the same values in the core again,
//! they are kept in *panels*, in the order in which the core reads them (Goto and van de Geijn, 2008).
//!
//! A panel is filled on first use, and a tag says which of its iterations it holds. So only what the
//! nest reads is ever copied, and a factorisation can pack rows that it has only just finished.

use std::rc::Rc;

use itertools::Itertools;

use super::block::{Block, Cluster};
use super::body::{Body, Copy};
use super::memory::PART_BYTES;
use super::polyhedra::Member;
use super::{Lowered, Lowerer};
use crate::math::{Linear, Var, projection};
use crate::model::LoopId;
use crate::optimiser::kernel::{NodeId, Op};
use crate::optimiser::loops::{Reg, Shape};
use crate::optimiser::obstacle::{Instances, Obstacle};
use crate::optimiser::schedule::Entry;

/// A tag has a key, and the first and the last iteration that its panel holds.
const TAG_BYTES: i64 = 32;
/// No block's key is this.
const EMPTY: i64 = -1;
/// The bytes of the vectors that transpose rows into a panel.
const WIDEST_FILL: u32 = 32;

/// The tags that are to be emptied before a loop.
pub struct Reset {
    level: Var,
    tags: Reg,
    count: i64,
}

/// The panel of one value, for the present iteration of the loops around the block.
pub struct Panel {
    entry: Rc<Entry>,
    node: NodeId,
    shape: Shape,
    copies: Vec<Copy>,
    /// Where the innermost loop's iteration 0 would be.
    origin: Reg,
    innermost: Var,
}

impl Panel {
    fn copy_bytes(&self) -> i64 {
        (self.shape.lanes * self.shape.ty.bytes()).into()
    }

    fn iteration_bytes(&self) -> i64 {
        self.copy_bytes() * self.copies.len() as i64
    }
}

/// For one iteration of the first `depth` levels, where a level's values start and how many there can be.
fn window(member: &Member, var: Var, depth: usize) -> Option<(Linear, i64)> {
    let mut others = member.entry.levels[depth..].iter().rev().filter(|own| own.var != var);
    let all = member
        .entry
        .ties
        .iter()
        .filter(|own| own.vars().all(crate::optimiser::schedule::is_variable));
    let all = all.chain(member.domain.iter()).cloned().collect_vec();
    let constraints =
        others.try_fold(all, |all, own| projection::eliminate(&all, own.var).map(|own| own.0))?;
    let [lower, upper] =
        [1, -1].map(|sign| constraints.iter().filter(move |own| own.factor(var) == sign));
    let windows = lower.cartesian_product(upper).filter_map(|(lower, upper)| {
        Some((
            &Linear::from(var) - lower,
            i64::try_from((lower + upper).as_constant()? + 1).ok()?.max(1),
        ))
    });
    windows.min_by_key(|own| own.1)
}

impl Lowerer<'_> {
    pub fn empty_panels(&mut self, level: Var, source: LoopId) -> Lowered {
        for Reset { tags, count, .. } in
            self.resets.extract_if(.., |own| own.level == level).collect_vec()
        {
            let [first, last, empty] = [0, count - 1, EMPTY].map(|own| self.out.code.number(own));
            self.repeat([first, last], source, |this, number| {
                let offset = this.out.code.times(number, TAG_BYTES);
                let tag = this.out.code.offset(tags, vec![offset]);
                this.out.code.store(empty, tag);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whether the loop at a depth may write what a node reads, both before and after a read.
    fn writes_around(&mut self, entry: &Entry, node: NodeId, depth: usize) -> [bool; 2] {
        let (kernel, places) = (self.kernel, self.schedule.places());
        let reads = kernel
            .slice([node])
            .into_iter()
            .flat_map(|own| kernel.accesses_of(own))
            .copied()
            .collect_vec();
        let mut found = [false; 2];
        for dependence in &self.checker.dependences.all {
            for (side, (read, write)) in
                [(dependence.to, dependence.from), (dependence.from, dependence.to)]
                    .into_iter()
                    .enumerate()
            {
                let ends = [dependence.from, dependence.to].map(|own| places[own.statement]);
                if read.statement == entry.statement
                    && reads.contains(&read.access)
                    && kernel.accesses[write.access].writes
                    && self.schedule.common_depth(ends[0], ends[1]) > depth
                {
                    let together =
                        Instances::together(ends.map(|at| &self.schedule.entries[at]), depth);
                    found[side] |= self.checker.allows(dependence, together);
                }
            }
        }
        found
    }

    pub fn fill_panels(
        &mut self,
        block: &Block,
        cluster: &Cluster,
        body: &mut Body,
    ) -> Lowered<Vec<Panel>> {
        let (kernel, mut panels) = (self.kernel, Vec::<Panel>::new());
        let Some(innermost) = block.innermost() else { return Ok(panels) };
        for member in &cluster.members {
            let entry = &member.entry;
            // An edge has other levels than those whose loops empty the tags.
            let scheduled = &self.schedule.entries[self.schedule.places()[entry.statement]];
            let is_as_scheduled = scheduled.depth() == entry.depth();
            for depth in (0..block.depth).filter(|&at| entry.levels[at].packs && is_as_scheduled) {
                let is_repeated = |this: &mut Self, id: NodeId| {
                    let variables = this.variables(entry, id);
                    let mut own = entry.levels[depth..]
                        .iter()
                        .filter(|own| own.source == entry.levels[depth].source);
                    kernel.nodes[id].ty.is_dense()
                        && !matches!(kernel.nodes[id].op, Op::Index(_))
                        && variables.contains(&innermost)
                        && !own.any(|own| variables.contains(&own.var))
                        && this.is_steady(body, id)
                        && this.writes_around(entry, id, depth) != [true; 2]
                };
                for node in self.largest_parts(entry, is_repeated) {
                    if !panels
                        .iter()
                        .any(|own| own.node == node && own.entry.statement == entry.statement)
                    {
                        panels.extend(self.panel(block, cluster, member, node, depth, body)?);
                    }
                }
            }
        }
        self.has_panels |= !panels.is_empty();
        Ok(panels)
    }

    /// Absent if no tile bounds it.
    fn panel(
        &mut self,
        block: &Block,
        cluster: &Cluster,
        member: &Member,
        node: NodeId,
        depth: usize,
        body: &Body,
    ) -> Lowered<Option<Panel>> {
        let (entry, &(innermost, ends)) =
            (&member.entry, block.loops.last().expect("it has a loop"));
        let variables = self.variables(entry, node);
        let moving =
            entry.levels[depth..=block.depth].iter().filter(|own| variables.contains(&own.var));
        let windows: Option<Vec<_>> =
            moving.map(|own| Some((own.var, window(member, own.var, depth)?))).collect();
        let Some(((_, (start, length)), outer)) = windows.as_deref().and_then(<[_]>::split_last)
        else {
            return Ok(None);
        };
        let lanes = block.lanes.filter(|own| variables.contains(&own.0)).map_or(1, |own| own.1);
        let shape = Shape { ty: self.kernel.nodes[node].ty, lanes };
        let copies = body.copies(|var| variables.contains(&var));
        let mut panel =
            Panel { entry: entry.clone(), node, shape, copies, origin: ends[0], innermost };
        let (mut number, mut count) = (Linear::default(), 1i64);
        for (var, (start, length)) in outer {
            number = &number.scaled((*length).into()).ok_or(Obstacle::TooLarge)?
                + &(&Linear::from(*var) - start);
            count = count.saturating_mul(*length);
        }
        let bytes = panel.iteration_bytes().saturating_mul(*length);
        let tags =
            self.buffer(i128::from(count) * i128::from(TAG_BYTES)).ok_or(Obstacle::LargePanels)?;
        let all =
            self.buffer(i128::from(count) * i128::from(bytes)).ok_or(Obstacle::LargePanels)?;
        self.resets.push(Reset { level: entry.levels[depth].var, tags, count });
        let (number, start, code) =
            (self.value_of(&number)?, self.value_of(start)?, &mut self.out.code);
        let terms = vec![code.times(number, bytes), code.times(start, -panel.iteration_bytes())];
        panel.origin = code.offset(all, terms);

        // A block that is shifted another way has other values in its lanes.
        let shifts = cluster
            .padding
            .iter()
            .flat_map(|own| &own.shifts)
            .filter(|own| variables.contains(&own.0));
        let key = shifts.fold(code.number(0), |key, shift| {
            let (higher, digit) = (code.times(key, 512), code.plus(shift.1, 256));
            code.add(higher, digit)
        });
        let tag = code.times(number, TAG_BYTES);
        let fields = [0, 8, 16].map(|own| {
            let field = code.number(own);
            code.offset(tags, vec![tag, field])
        });
        let is_known = code.load(Shape::INDEX, fields[0]);
        let is_known = code.equals(is_known, key);
        let [from, to] = [1, 2].map(|at| {
            self.only_if(is_known, Shape::INDEX, |this| {
                this.out.code.load(Shape::INDEX, fields[at])
            })
        });
        let code = &mut self.out.code;
        let next = code.plus(to, 1);
        let joins = [is_known, code.at_most(from, ends[0]), code.at_most(ends[0], next)];
        let joins = code.all(joins);
        let (from, missing) =
            (code.select(joins, from, ends[0]), code.select(joins, next, ends[0]));
        let is_missing = code.at_most(missing, ends[1]);
        let is_lasting = self.is_lasting(block, cluster, &panel, depth)?;
        self.when(is_missing, |this| {
            this.fill(block, &panel, body, [missing, ends[1]])?;
            let (code, empty) = (&mut this.out.code, EMPTY);
            let empty = code.number(empty);
            let key = code.select(is_lasting, key, empty);
            [key, from, ends[1]]
                .into_iter()
                .zip(fields)
                .for_each(|(value, field)| code.store(value, field));
            Ok(())
        })?;
        Ok(Some(panel))
    }

    /// A copy that is missing here may exist in a later iteration, by when its value may have been written.
    fn is_lasting(
        &mut self,
        block: &Block,
        cluster: &Cluster,
        panel: &Panel,
        depth: usize,
    ) -> Lowered<Reg> {
        let (entry, variables) = (&panel.entry, self.variables(&panel.entry, panel.node));
        let is_written =
            cluster.padding.is_some() && self.writes_around(entry, panel.node, depth) != [false; 2];
        let has = |own: &Linear, is_wanted: bool| {
            entry.levels[depth..].iter().any(|level| {
                own.factor(level.var) != 0 && variables.contains(&level.var) == is_wanted
            })
        };
        let exist = cluster
            .padding
            .iter()
            .flat_map(|own| &own.exist)
            .filter(|own| is_written && has(own, true) && has(own, false));
        let hardest: Option<Vec<_>> = exist.map(|own| block.extreme(own, true)).collect();
        self.holds(&hardest.ok_or(Obstacle::NoBounds)?)
    }

    fn slot(&mut self, panel: &Panel, copy: usize, later: i64) -> Reg {
        let code = &mut self.out.code;
        let within =
            code.number(later * panel.iteration_bytes() + copy as i64 * panel.copy_bytes());
        let iteration = code.times(self.bound[&panel.innermost], panel.iteration_bytes());
        code.offset(panel.origin, vec![iteration, within])
    }

    /// Where the lanes walk across rows, it takes several iterations at once, which can be transposed.
    fn fill(
        &mut self,
        block: &Block,
        panel: &Panel,
        body: &Body,
        [first, last]: [Reg; 2],
    ) -> Lowered {
        let (kernel, entry, innermost) = (self.kernel, &*panel.entry, panel.innermost);
        let (source, lanes) =
            (entry.levels[block.depth].source, block.lanes.filter(|_| panel.shape.lanes > 1));
        let reads = kernel.slice([panel.node]).into_iter().flat_map(|id| {
            kernel.accesses_of(id).iter().map(move |&own| (own, kernel.nodes[id].ty))
        });
        let sides = reads.filter_map(|(read, ty)| {
            let line = self.line(entry, read);
            (line.step(innermost) == Some(ty.bytes().into())
                && line.moves_with(lanes?.0)
                && line.step(lanes?.0).is_none_or(|own| own.abs() > 2 * i128::from(ty.bytes())))
            .then(|| i64::from(PART_BYTES / ty.bytes()))
        });
        let side = sides.max().unwrap_or(1);
        let copy = |this: &mut Self, lanes, count: i64, skipped: Reg| {
            let mut own = Body::new(this, lanes, vec![(innermost, count)]);
            own.conflicts = body.conflicts.clone();
            for ((at, copy), later) in panel.copies.iter().enumerate().cartesian_product(0..count) {
                own.copy = copy.iter().copied().chain([(innermost, later)]).collect();
                let (value, slot) =
                    (this.value(&mut own, entry, panel.node), this.slot(panel, at, later));
                let (value, slot) = (
                    this.out.code.widen(value, own.width()),
                    this.out.code.offset(slot, vec![skipped]),
                );
                this.out.code.store(value, slot);
            }
        };
        let code = &mut self.out.code;
        let (zero, back) = (code.number(0), code.times(first, -1));
        let count = code.sum(vec![last, back]);
        let count = code.plus(count, 1);
        let groups = code.floor(count, side);
        let (ends, done) = ([zero, code.plus(groups, -1)], code.times(groups, side));
        let rest = code.add(first, done);
        let whole_groups = |this: &mut Self, lanes, skipped| {
            this.repeat(ends, source, |this, group| {
                let done = this.out.code.times(group, side);
                this.bound.insert(innermost, this.out.code.add(first, done));
                copy(this, lanes, side, skipped);
                Ok(())
            })
        };
        let Some((var, count)) = lanes.filter(|_| side > 1) else {
            return whole_groups(self, lanes, zero);
        };
        // Few rows are walked at once, as more could evict each other.
        let (shift, size) = (self.bound[&var], panel.shape.ty.bytes());
        let width = count.min((self.machine.vector_bytes.min(WIDEST_FILL) / size).max(side as u32));
        let in_parts = |this: &mut Self, width: u32, work: &dyn Fn(&mut Self, Reg) -> Lowered| {
            let last_part = this.out.code.number((count / width - 1).into());
            this.repeat([zero, last_part], source, |this, part| {
                let lane = this.out.code.times(part, width.into());
                this.bound.insert(var, this.out.code.add(shift, lane));
                let skipped = this.out.code.times(lane, size.into());
                work(this, skipped)
            })
        };
        in_parts(self, width, &|this, skipped| whole_groups(this, Some((var, width)), skipped))?;
        self.repeat([rest, last], source, |this, iteration| {
            this.bound.insert(innermost, iteration);
            in_parts(this, 1, &|this, skipped| {
                copy(this, None, 1, skipped);
                Ok(())
            })
        })?;
        self.bound.insert(var, shift);
        Ok(())
    }

    /// Gives the packed values to the present copy, if it is the first that needs them.
    pub fn read_panels(&mut self, panels: &[Panel], body: &mut Body) -> Lowered {
        for panel in panels {
            let is_it = |own: &Copy| {
                body.copy.iter().all(|part| {
                    own.contains(part) || part.1 == 0 && own.iter().all(|own| own.0 != part.0)
                })
            };
            if let Some(at) = panel.copies.iter().position(is_it) {
                let slot = self.slot(panel, at, 0);
                let value = self.out.code.load(panel.shape, slot);
                self.provide(body, &panel.entry, panel.node, value);
            }
        }
        Ok(())
    }
}
