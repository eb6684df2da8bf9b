//! Lets the core run a register block of which only some copies exist, as at the last rows of a matrix
//! or on its diagonal.
//!
//! A block that writes only accumulators can compute the missing copies too, and throw them away. They
//! must read only what the nest reads somewhere, so the block is first shifted back inside the arrays.
//! The accumulators that exist go in and out through a small buffer, the *stage*.

use itertools::Itertools;

use super::accumulators::Accumulator;
use super::block::{Block, Cluster};
use super::body::Body;
use super::conflicts::Conflicts;
use super::polyhedra::classes;
use super::{Lowered, Lowerer};
use crate::math::{Linear, Var, projection};
use crate::optimiser::kernel::{self, Node};
use crate::optimiser::loops::{Reg, Shape, Step};

pub struct Padding {
    /// What the copies that exist meet, whatever the block's loops do.
    pub exist: Vec<Linear>,
    /// What keeps all reads safe. A copy's variable stands for the shift of the block along it.
    safe: Vec<Linear>,
    pub shifts: Vec<(Var, Reg)>,
    /// Some copy may exist.
    pub is_there: Reg,
    stage: Reg,
}

impl Lowerer<'_> {
    /// Absent if missing copies could do harm.
    pub fn padding(
        &mut self,
        block: &Block,
        cluster: &Cluster,
        conflicts: &Conflicts,
    ) -> Option<Padding> {
        let (kernel, members) = (self.kernel, &cluster.members);
        let first = classes(members).into_iter().exactly_one().ok()?;
        let mut levels = first.entry.levels.iter().filter_map(|own| own.copies());
        levels.all(|own| Some(own.1) != block.innermost()).then_some(())?;
        let (mut safe, mut bytes) = (Vec::new(), 0);
        for entry in members.iter().map(|own| &*own.entry) {
            let statement = &kernel.statements[entry.statement];
            let is_harmless = |node: &Node| match node.op {
                kernel::Op::Apply(own) => {
                    !own.may_trap()
                        || matches!(kernel.nodes[node.operands[1]].op, kernel::Op::Constant(by) if by as i64 > 0)
                }
                kernel::Op::Foreign { .. } => false,
                _ => node.guard.is_none(),
            };
            statement.nodes.iter().all(|&id| is_harmless(&kernel.nodes[id])).then_some(())?;
            let (store, ty) = (statement.store?, kernel.nodes[statement.value].ty);
            if !self.is_private(store) {
                let line = self.line(entry, store);
                let is_own = ty.is_dense() && block.copies.iter().all(|own| line.moves_with(own.0));
                (is_own && self.can_promote(block, members, entry, conflicts)).then_some(())?;
                bytes = bytes.max(
                    block
                        .copies
                        .iter()
                        .fold(ty.bytes().into(), |all: i128, own| all * i128::from(own.1)),
                );
            }
            // What meets a write is an accumulator or a temporary.
            for &read in statement
                .accesses
                .iter()
                .filter(|&&own| own != store && conflicts.of(own).next().is_none())
            {
                let line = self.line(entry, read);
                self.place(entry, read, &Default::default())?;
                if kernel.is_scalar(read) {
                    (!self.is_in_buffer(read)
                        || !block.copies.iter().any(|own| line.moves_with(own.0)))
                    .then_some(())?;
                    continue;
                }
                let offset = &kernel.accesses[read].offset;
                let constraints =
                    kernel.nest.same_values(self.checker.atoms, offset, &statement.loops)?;
                for constraint in constraints {
                    let own = self.translate(&entry.in_levels(kernel, &constraint)?);
                    let shifted = &block.extreme(&own, true)?
                        + &own.only(|var, _| block.copies.iter().any(|own| own.0 == var));
                    let easiest = || first.pending.iter().filter(|own| !block.has_copies(own));
                    if block.has_copies(&own) || !self.context.implies(easiest(), &own) {
                        projection::add(&mut safe, shifted);
                    }
                }
            }
        }
        let mut exist =
            first.pending.iter().filter(|own| !block.has_innermost(own)).cloned().collect_vec();
        for &(var, count) in &block.copies {
            [var.into(), -Linear::from(var) + i128::from(count - 1)]
                .into_iter()
                .for_each(|own| projection::add(&mut exist, own));
        }
        if self.storage.stage.is_none_or(|own| own.1 < bytes) {
            self.storage.stage = Some((self.buffer(bytes)?, bytes));
        }
        let (stage, is_there) = (self.storage.stage?.0, self.out.code.truth(true));
        Some(Padding { exist, safe, shifts: Vec::new(), is_there, stage })
    }

    /// Finds the shifts, and binds them. Gives whether the block is then safe, and what that takes of the innermost loop.
    pub fn shift(&mut self, block: &Block, padding: &mut Padding) -> Lowered<(Reg, Vec<Linear>)> {
        let (range, fixed): (Vec<_>, Vec<_>) =
            padding.safe.iter().cloned().partition(|own| block.has_innermost(own));
        let mut easiest = Vec::new();
        padding
            .exist
            .iter()
            .filter_map(|own| block.extreme(own, false))
            .for_each(|own| projection::add(&mut easiest, own));
        let easiest = self.context.essential(easiest, &[]);
        padding.is_there = self.holds(&easiest)?;
        for &(var, _) in &block.copies {
            let is_own = |own: &&Linear| {
                block.copies.iter().all(|other| (own.factor(other.0) != 0) == (other.0 == var))
            };
            // What the first or the last copy meets anyway is no cause to shift.
            let is_news = |own: &&Linear| {
                !self
                    .context
                    .implies(easiest.iter(), &(own.only(|other, _| other != var) + own.constant))
            };
            let own = fixed.iter().filter(is_own).filter(is_news).cloned().collect_vec();
            let (low, high, code) =
                (self.end(&own, var, 1)?, self.end(&own, var, -1)?, &mut self.out.code);
            let none = code.number(0);
            let shift = high.map_or(none, |own| code.min(none, own.0));
            padding.shifts.push((var, low.map_or(shift, |own| code.max(shift, own.0))));
        }
        self.bind_copies(block, Some(padding));
        let (is_safe, code) = (self.holds(&fixed)?, &mut self.out.code);
        let is_absent = code.not(padding.is_there);
        Ok((code.any([is_safe, is_absent]), range))
    }

    /// Gives each copy's variable the value that the first copy has.
    pub fn bind_copies(&mut self, block: &Block, padding: Option<&Padding>) {
        let none = self.out.code.number(0);
        self.bound.extend(block.copies.iter().map(|own| (own.0, none)));
        self.bound.extend(padding.into_iter().flat_map(|own| &own.shifts).copied());
    }

    /// Moves the copies of an accumulator that exist into its registers, or else back out.
    pub fn exchange_part(
        &mut self,
        block: &Block,
        padding: &Padding,
        accumulator: &Accumulator,
        is_in: bool,
    ) -> Lowered {
        let shape = Shape { ty: accumulator.ty, lanes: block.lanes.map_or(1, |own| own.1) };
        let code = &mut self.out.code;
        let rows = accumulator.variables.iter().zip(0..).map(|(own, row)| {
            let offset = code.number(row * i64::from(shape.lanes * shape.ty.bytes()));
            (own.1, code.offset(padding.stage, vec![offset]))
        });
        let rows = rows.collect_vec();
        for &(variable, address) in &rows {
            // Left-over bits could be denormal numbers, which are slow.
            let value = if is_in { code.constant(shape, 0) } else { code.get(variable) };
            code.store(value, address);
        }
        self.each_copy(block, padding, accumulator, 0, is_in)?;
        for &(variable, address) in rows.iter().filter(|_| is_in) {
            let value = self.out.code.load(shape, address);
            self.out.code.push(Step::Set(variable, value));
        }
        Ok(())
    }

    fn each_copy(
        &mut self,
        block: &Block,
        padding: &Padding,
        accumulator: &Accumulator,
        at: usize,
        is_in: bool,
    ) -> Lowered {
        let Accumulator { entry, store, ty, .. } = accumulator;
        if let Some(&(var, count)) = block.copies.get(at) {
            let is_known =
                |own: &&Linear| block.copies[at + 1..].iter().all(|later| own.factor(later.0) == 0);
            let ends =
                self.ends(&padding.exist.iter().filter(is_known).cloned().collect_vec(), var)?;
            let is_masked = block.lanes.is_some_and(|own| own.0 == var)
                && self.machine.has_cheap_masks()
                && self.line(entry, *store).step(var) == Some(ty.bytes().into());
            if !is_masked {
                return self.repeat(ends, entry.levels[block.depth].source, |this, number| {
                    this.bound.insert(var, number);
                    this.each_copy(block, padding, accumulator, at + 1, is_in)
                });
            }
            let (shift, has_lanes) =
                (padding.shifts[at].1, self.out.code.at_most(ends[0], ends[1]));
            self.bound.insert(var, shift);
            return self.when(has_lanes, |this| {
                let code = &mut this.out.code;
                let back = code.times(shift, -1);
                let ends = ends.map(|own| code.add(own, back));
                let mask = code.lanes_between(ends, count as u32);
                this.through_stage(block, padding, accumulator, Some(mask), is_in);
                Ok(())
            });
        }
        self.through_stage(block, padding, accumulator, None, is_in);
        Ok(())
    }

    /// Moves the present copy's element, or with a mask some of its lanes.
    fn through_stage(
        &mut self,
        block: &Block,
        padding: &Padding,
        Accumulator { entry, store, ty, .. }: &Accumulator,
        mask: Option<Reg>,
        is_in: bool,
    ) {
        let (code, mut terms, mut stride) = (&mut self.out.code, Vec::new(), i64::from(ty.bytes()));
        for (&(var, count), shift) in block.copies.iter().zip(&padding.shifts).rev() {
            terms.extend([code.times(self.bound[&var], stride), code.times(shift.1, -stride)]);
            stride *= count;
        }
        let address = code.offset(padding.stage, terms);
        let mut plain = Body::new(self, block.lanes.filter(|_| mask.is_some()), Vec::new());
        if is_in {
            let value = self.load(&mut plain, entry, *store, *ty, mask);
            self.out.code.store(value, address);
        } else {
            let value = self.out.code.load(Shape { ty: *ty, lanes: plain.width() }, address);
            self.store(&mut plain, entry, *store, value, mask);
        }
    }
}
