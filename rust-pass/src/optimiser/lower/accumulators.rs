//! The places that a block's loops write again and again. They are read before the loops, kept in
//! registers, and written after them.

use std::rc::Rc;

use itertools::Itertools;

use super::block::{Block, Cluster};
use super::body::{Body, Copy};
use super::conflicts::{Conflict, Conflicts};
use super::polyhedra::Member;
use super::storage::Home;
use super::{Lowered, Lowerer};
use crate::optimiser::kernel::{AccessId, Type};
use crate::optimiser::loops::{Shape, Step, Variable};
use crate::optimiser::schedule::Entry;

pub struct Accumulator {
    pub entry: Rc<Entry>,
    pub store: AccessId,
    pub ty: Type,
    /// One for each copy that has a place of its own.
    pub variables: Vec<(Copy, Variable)>,
}

impl Lowerer<'_> {
    /// Whether the place that a statement writes can stay in registers throughout a block's loops.
    pub fn can_promote(
        &mut self,
        block: &Block,
        members: &[Member],
        entry: &Entry,
        conflicts: &Conflicts,
    ) -> bool {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[entry.statement]);
        let Some(store) =
            statement.store.filter(|&own| self.place(entry, own, &Copy::new()).is_some())
        else {
            return false;
        };
        let (line, ty) = (self.line(entry, store), kernel.nodes[statement.value].ty);
        let statements = || members.iter().map(|own| &kernel.statements[own.entry.statement]);
        let loads = statements()
            .flat_map(|own| &own.nodes)
            .flat_map(|&id| kernel.accesses_of(id).iter().map(move |&own| (own, id)));
        let accesses =
            loads.chain(statements().filter_map(|own| Some((own.store?, own.value)))).collect_vec();
        let is_alike = |(other, conflict): (AccessId, Conflict)| {
            conflict == Conflict::SamePlace
                && accesses.iter().all(|own| own.0 != other || kernel.nodes[own.1].ty == ty)
        };
        // In a vector, only a reduction can have all lanes in one place, and nothing else may see that.
        let is_shared = block.lanes.is_some_and(|own| !line.moves_with(own.0));
        let is_folded = !self.checker.moves_with_lanes(entry)
            && statement.folds([store; 2])
            && conflicts.of(store).all(|own| statement.folds([own.0; 2]))
            && statements()
                .filter(|own| own.accesses.iter().any(|&own| statement.folds([own; 2])))
                .count()
                == 1;
        (statement.guard.is_none() || kernel.is_scalar(store))
            && !block.loops.is_empty()
            && !self.is_private(store)
            && block.loops.iter().all(|own| !line.moves_with(own.0))
            && conflicts.of(store).all(is_alike)
            && (!is_shared || is_folded)
    }

    pub fn accumulators(
        &mut self,
        block: &Block,
        members: &[Member],
        body: &mut Body,
    ) -> Vec<Accumulator> {
        let mut all = Vec::new();
        for Member { entry, .. } in members {
            let statement = &self.kernel.statements[entry.statement];
            let Some(store) = statement
                .store
                .filter(|_| self.can_promote(block, members, entry, &body.conflicts))
            else {
                continue;
            };
            let (line, ty, mut variables) =
                (self.line(entry, store), self.kernel.nodes[statement.value].ty, Vec::new());
            for copy in body.copies(|var| line.moves_with(var)) {
                let place = self.place(entry, store, &copy).expect("it can be promoted");
                let shape = Shape { ty, lanes: body.width() };
                body.promoted
                    .entry(place)
                    .or_insert_with(|| variables.push_mut((copy, self.out.code.variable(shape))).1);
            }
            all.extend((!variables.is_empty()).then(|| Accumulator {
                entry: entry.clone(),
                store,
                ty,
                variables,
            }));
        }
        all
    }

    /// Moves the accumulators into their registers, or else back out.
    pub fn exchange(
        &mut self,
        block: &Block,
        cluster: &Cluster,
        all: &[Accumulator],
        body: &Body,
        is_in: bool,
    ) -> Lowered {
        let is_whole = match cluster.padding {
            Some(_) => self.holds(&cluster.tests)?,
            None => self.out.code.truth(true),
        };
        self.either(is_whole, |this, is_whole| {
            if let Some(padding) = cluster.padding.as_ref().filter(|_| !is_whole) {
                return all
                    .iter()
                    .try_for_each(|own| this.exchange_part(block, padding, own, is_in));
            }
            this.bind_copies(block, None);
            for own in all {
                for (copy, variable) in &own.variables {
                    let mut plain = Body::new(this, body.lanes, Vec::new());
                    plain.copy = copy.clone();
                    if is_in {
                        let value = this.read(&mut plain, &own.entry, own.store, own.ty, None);
                        let value = this.out.code.widen(value, body.width());
                        this.out.code.push(Step::Set(*variable, value));
                    } else {
                        let value = this.out.code.get(*variable);
                        this.write(&mut plain, &own.entry, own.store, value, None);
                    }
                }
            }
            Ok(())
        })
    }

    pub fn is_in_buffer(&self, id: AccessId) -> bool {
        matches!(self.storage.homes.get(&self.kernel.accesses[id].array), Some(Home::Buffer { .. }))
    }
}
