//! Reads an unrolled or vectorised loop as the source loop that it came from.
//!
//! The copies of one source access keep its location, and stand in the order of their iterations.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Conflict, Judge};
use crate::math::{Linear, gcd};
use crate::model::{AccessId, LoopId, Op, Type, ValueId};
use crate::symbolic::Reading;

pub struct Copies {
    id: LoopId,
    /// How many iterations of the source one iteration runs.
    pub width: i128,
    pub is_vector: bool,
    /// Vectors that did not come from the loop vectoriser hide how many iterations there are.
    pub is_obscure: bool,
    /// What the steps of all its counters are a multiple of.
    pub(super) step: i128,
    /// The accesses of the loop itself, grouped by the source access that they copy.
    pub(super) groups: Vec<Vec<AccessId>>,
}

impl Copies {
    /// The width, if it is known.
    pub fn widening(&self) -> Option<i128> {
        (!self.is_obscure).then_some(self.width)
    }

    /// An access's group, and its place there.
    fn find(&self, access: AccessId) -> Option<(&[AccessId], usize)> {
        self.groups.iter().find_map(|group| {
            Some((&group[..], group.iter().position(|&member| member == access)?))
        })
    }
}

impl Judge<'_, '_> {
    pub fn copies(&mut self, id: LoopId) -> Rc<Copies> {
        let known = self.known_copies[id].clone().unwrap_or_else(|| Rc::new(self.find_copies(id)));
        self.known_copies[id].insert(known).clone()
    }

    fn find_copies(&mut self, id: LoopId) -> Copies {
        let function = self.analysis.function;
        let mut copies = Copies {
            id,
            width: 1,
            is_vector: false,
            is_obscure: false,
            step: 1,
            groups: Vec::new(),
        };
        let shape = self.analysis.symbols().flow.loops[id].clone();
        // LLVM widens only innermost loops, and that multiplies the step of every counter.
        let steps: Vec<_> = self.phis[id]
            .clone()
            .into_iter()
            .filter_map(|phi| Some((phi, self.step(phi, id)?)))
            .collect();
        let step = steps.iter().fold(0, |common, step| gcd(common, step.1));
        if !shape.children.is_empty() || (step < 2 && !self.vectorised[id]) {
            return copies;
        }
        let mut known = FxHashMap::default();
        for effect in shape.effects(function) {
            let Some(location) = self.source.effect_location(effect) else { continue };
            for access in function.effects[effect].accesses() {
                let index = *known
                    .entry((location.clone(), function.accesses[access].writes))
                    .or_insert(copies.groups.len());
                copies.groups.resize_with(copies.groups.len().max(index + 1), Vec::new);
                copies.groups[index].push(access);
            }
        }
        let mut accesses =
            shape.effects(function).flat_map(|effect| function.effects[effect].accesses());
        let has_vectors = self.phis[id].iter().any(|&phi| function.values[phi].ty == Type::Vector)
            || accesses.any(|access| function.accesses[access].lanes > 1);
        // A vector body can end up with scalar accesses only. Its one counter still starts at 0.
        let starts_at_zero = |phi| {
            function.incoming(phi).any(|edge| matches!(function.values[edge.1].op, Op::Constant(0)))
        };
        let is_scalarised = self.vectorised[id]
            && matches!(steps[..], [(phi, _)] if starts_at_zero(phi))
            && copies.groups.iter().any(|group| group.len() > 1);
        let is_packed = (has_vectors || is_scalarised) && steps.iter().any(|step| step.1.abs() > 1);
        (copies.is_vector, copies.is_obscure, copies.step) =
            (is_packed && self.vectorised[id], is_packed && !self.vectorised[id], step);
        if copies.is_vector {
            // The vectoriser counts elements; unrolling its loop adds a counter with a shorter step.
            let counts =
                steps.iter().filter(|step| matches!(function.values[step.0].ty, Type::Integer(_)));
            copies.width = counts.map(|step| step.1.abs()).max().unwrap_or(step);
            return copies;
        }
        for group in &copies.groups {
            let count = group.len() as i128;
            if count > copies.width
                && step > 1
                && step % count == 0
                && self.advances_evenly(group, id) != Some(false)
            {
                copies.width = count;
            }
        }
        copies
    }

    /// The constant step of an induction.
    pub(crate) fn step(&mut self, phi: ValueId, id: LoopId) -> Option<i128> {
        let header = self.analysis.function.loops[id].header;
        let symbols = self.analysis.symbols();
        let (number, counter) =
            (symbols.number(phi, Reading::Modular, header)?, symbols.counter(id));
        symbols.atoms.as_line(&number, counter)?.1.as_constant()
    }

    /// Where an access starts, and how far it moves in an iteration.
    pub(super) fn line(&mut self, access: AccessId, id: LoopId) -> Option<(Linear, Linear)> {
        let footprint = self.analysis.footprint(access).ok()?;
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(id);
        let address = symbols.atoms.without_wraps(&footprint.address);
        symbols.atoms.as_line(&address, counter)
    }

    /// Whether the members of a group divide one iteration's move among them, if they move in a line.
    fn advances_evenly(&mut self, group: &[AccessId], id: LoopId) -> Option<bool> {
        let ((first, stride), (second, _)) = (self.line(group[0], id)?, self.line(group[1], id)?);
        Some((&second - &first).scaled(group.len() as i128)? == stride)
    }

    /// The address of an access's original, with the loop's counter counting source iterations.
    pub(super) fn rerolled(&mut self, copies: &Copies, access: AccessId) -> Option<Linear> {
        let (group, _) = copies.find(access).filter(|_| copies.width > 1 && !copies.is_obscure)?;
        let first = &self.analysis.function.accesses[group[0]];
        let (mut start, stride) = self.line(group[0], copies.id)?;
        if stride.content() % copies.width != 0 || stride.constant % copies.width != 0 {
            return None;
        }
        let stride = stride.divided(copies.width);
        if copies.is_vector {
            let (lanes, size) = (
                i128::from(first.lanes),
                self.analysis.footprint(group[0]).ok()?.size.as_constant()?,
            );
            if lanes > 1 && stride.as_constant()?.abs() * lanes != size {
                return None;
            }
            // A reversed vector has its first iteration in its last lane.
            start.constant += if stride.constant < 0 { size - size / lanes } else { 0 };
        }
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(copies.id);
        Some(&start + &symbols.atoms.multiply(&stride, &counter.into())?)
    }

    /// Restates a conflict in iterations of the source loop, where both accesses move as one.
    pub(super) fn in_source_iterations(
        &mut self,
        mut conflict: Conflict,
        copies: &Copies,
    ) -> Conflict {
        conflict.widened_by = copies.widening();
        // A touch that lags has an address of its own, which its group does not tell.
        let lags = [&conflict.earlier, &conflict.later].iter().any(|instance| {
            self.analysis
                .footprint(instance.access)
                .is_ok_and(|own| Some(&own.address) != instance.address.as_ref())
        });
        let rerolled = (|| {
            (!lags).then_some(())?;
            let earlier = self.rerolled(copies, conflict.earlier.access)?;
            let later = self.rerolled(copies, conflict.later.access)?;
            let counter = self.analysis.symbols().counter(copies.id);
            let (gap, stride) = ((&earlier - &later).as_constant()?, earlier.factor(counter));
            let distance = match stride {
                0 if gap == 0 && self.line(conflict.earlier.access, copies.id)?.1.is_zero() => 1,
                _ => {
                    gap.checked_div(stride).filter(|&distance| distance > 0 && gap % stride == 0)?
                }
            };
            Some((earlier, later, distance, stride == 0))
        })();
        let instances = [&mut conflict.earlier, &mut conflict.later];
        if let Some((earlier, later, distance, varies)) = rerolled {
            for (instance, (address, iteration)) in
                instances.into_iter().zip([(earlier, 0), (later, distance)])
            {
                instance.address = Some(address);
                *instance.iteration_of(copies.id) = iteration;
            }
            return Conflict {
                distance,
                varies,
                rerolled_by: copies.width,
                widened_by: Some(1),
                ..conflict
            };
        }
        // Otherwise a copy's place in a whole group still tells which iteration it runs.
        let lanes = instances.each_ref().map(|instance| {
            copies.find(instance.access).filter(|found| found.0.len() as i128 == copies.width)
        });
        let ([Some((_, first)), Some((_, second))], false, 2..) =
            (lanes, copies.is_vector || copies.is_obscure || lags, copies.width)
        else {
            return conflict;
        };
        let [earlier, later] = instances;
        let [from, to] = [(earlier, first), (later, second)].map(|(instance, lane)| {
            instance.address = None;
            let iteration = instance.iteration_of(copies.id);
            *iteration = *iteration * copies.width + lane as i128;
            *iteration
        });
        Conflict { distance: to - from, rerolled_by: copies.width, widened_by: Some(1), ..conflict }
    }
}
