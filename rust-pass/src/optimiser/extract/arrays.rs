//! Sorts a region's accesses into arrays, and finds those that may overlap.

use itertools::Itertools;

use super::graph::Graph;
use super::inputs::Setting;
use crate::math::{Formula, Linear, Term, Var, gcd};
use crate::model::{self, BlockId, Operation, Order, ValueId};
use crate::optimiser::kernel::{Access, AccessId, Address, Array, NodeId, Type};
use crate::optimiser::obstacle::Obstacle;
use crate::pair::Screening;
use crate::symbolic::atoms::{Kind, Traits};
use crate::verdict::conditions::declared_strides;

impl Graph<'_, '_, '_> {
    /// The pointer of a strided array, and the offset from it.
    fn split_address(&mut self, id: model::AccessId) -> Option<(Var, Linear)> {
        let address = &self.footprints.group(id).and(self.footprints.footprint(id))?.address;
        let pointer = self.inputs.space.atoms().pointer_part(address);
        let &[Term(var, 1)] = pointer.terms() else { return None };
        Some((var, address - &pointer))
    }

    pub fn add_arrays(&mut self) {
        let (function, depth) = (self.function, self.region.depth);
        let mut classes: Vec<(Result<Var, ValueId>, Vec<_>)> = Vec::new();
        for id in self.region.accesses(function) {
            let split = self.split_address(id);
            let (analysis, base) =
                (&mut *self.inputs.space.analysis, function.base_of(function.accesses[id].address));
            let key = split.as_ref().map(|own| own.0).ok_or(base);
            let atoms = &analysis.symbols().atoms;
            let place = split.map(|(_, own)| {
                let moving = own.only(|var, _| atoms[var].summary.depth > depth);
                (&own - &moving, moving.content())
            });
            // Members of different types that start at different places of one struct are arrays of
            // their own. Those of an array of structs interleave, so no check could part them.
            let interleaves = |other: &Option<(Linear, i128)>| {
                let Some((a, b)) = place.as_ref().zip(other.as_ref()) else {
                    return place == *other;
                };
                let gap = &a.0 - &b.0;
                gap.is_zero()
                    || gap
                        .constant
                        .checked_rem(gcd(gcd(a.1, b.1), gap.content()))
                        .is_some_and(|own| own != 0)
            };
            let is_kin = |class: &mut (_, Vec<(model::AccessId, _)>)| {
                class.0 == key
                    && class
                        .1
                        .iter()
                        .any(|own| interleaves(&own.1) || !analysis.types_differ(own.0, id))
            };
            let kin = classes.extract_if(.., is_kin).flat_map(|class| class.1).collect_vec();
            classes.push((key, [kin, vec![(id, place)]].concat()));
        }
        for (key, members) in classes.into_iter().sorted_by_key(|class| class.1[0].0) {
            let strides = members.iter().flat_map(|own| declared_strides(function, own.0));
            let array = key.map_or(Array::Indirect, |pointer| Array::Strided {
                pointer,
                declared_strides: strides.unique().collect(),
            });
            let array = self.kernel.arrays.push(array);
            self.array_of.extend(members.iter().map(|own| (own.0, array)));
        }
    }

    /// The bytes that an access touches, with no way yet to find them.
    fn describe(&mut self, id: model::AccessId, block: Option<BlockId>) -> Access {
        let loops = block.map_or(Vec::new(), |own| self.region.loops_around(self.function, own));
        let mut access = Access::new(self.array_of[&id], Type::INDEX, loops, (0, 0));
        (access.writes, access.source) = (self.function.accesses[id].writes, Some(id));
        (access.address, access.is_checkable) = (Address::Hidden, false);
        if let Some(((pointer, offset), known)) =
            self.split_address(id).zip(self.footprints.footprint(id))
        {
            let parts = [&pointer.into(), &offset, &known.size];
            access.is_checkable =
                parts.iter().all(|own| self.inputs.admit_parameters(own).is_some());
            (access.offset, access.size) = (offset, known.size.clone());
            access.ranges = known.ranges.clone();
        }
        access
    }

    pub fn access(
        &mut self,
        id: model::AccessId,
        instruction: ValueId,
        block: BlockId,
    ) -> Result<AccessId, Obstacle> {
        let mut access = self.describe(id, Some(block));
        (access.position, access.value) = (self.position(instruction), Some(instruction));
        let is_guarded = self.guard(block)?.is_some();
        access.facts = self.facts(id, is_guarded);
        if let model::Op::Load(_) | model::Op::Store(_) = self.function.values[instruction].op {
            access.alignment = self.inputs.space.analysis.host.details(instruction).alignment;
            access.address = match self.data_in(&access, block) {
                Some(data) => {
                    let nodes = data.into_iter().map(|var| Ok((var, self.datum(var, block)?)));
                    Address::Offset(nodes.collect::<Result<_, _>>()?)
                }
                None => Address::Computed(self.value(self.function.accesses[id].address, block)?),
            };
        }
        Ok(self.kernel.accesses.push(access))
    }

    /// With no guard, the loops' bounds say all that holds of the counters.
    fn facts(&mut self, id: model::AccessId, is_guarded: bool) -> Vec<Formula> {
        let (domains, depth) = (&*self.inputs.space.analysis.domains(), self.region.depth);
        let facts = self.footprints.footprint(id).into_iter().flat_map(|own| &own.facts);
        let facts = facts.map(|&own| &domains.facts[own]).filter(|own| {
            is_guarded || own.summary.depth <= depth && !own.summary.has(Traits::PIECEWISE)
        });
        facts.map(|own| own.formula.clone()).collect()
    }

    /// The data in an offset, if new code can work that offset out.
    fn data_in(&mut self, access: &Access, block: BlockId) -> Option<Vec<Var>> {
        let (function, depth) = (self.function, self.region.depth);
        let symbols = self.inputs.space.analysis.symbols();
        let is_at_hand = |&var: &Var| {
            let Kind::Value { id, .. } = symbols.atoms[var].kind else { return false };
            let is_before = |home| {
                symbols.flow.dominates(home, block)
                    && function.blocks[home].owner.is_some_and(|own| function.contains(own, block))
            };
            symbols.atoms[var].summary.depth > depth
                && function.values[id].block.is_some_and(is_before)
        };
        let factors = access.offset.vars().flat_map(|var| symbols.atoms.factors(var));
        let data = factors.filter(is_at_hand).unique().collect_vec();
        access.is_checkable.then_some(())?;
        self.inputs.admit(&access.offset, Setting::Wrapping(&access.loops, &data))?;
        Some(data)
    }

    fn datum(&mut self, var: Var, block: BlockId) -> Result<NodeId, Obstacle> {
        let Kind::Value { id, signed, .. } = self.inputs.space.atoms()[var].kind else {
            unreachable!()
        };
        let (node, order) =
            (self.value(id, block)?, if signed { Order::Signed } else { Order::Unsigned });
        self.apply(Operation::Resize(order), Type::INDEX, &[node])
    }

    /// Types part no two arrays here: in C, a store gives allocated memory a new type.
    pub fn find_overlaps(&mut self) {
        let depth = self.region.depth;
        let all = self.kernel.accesses.iter_enumerated();
        let all = all.filter_map(|(id, own)| Some((id, own.source?))).collect_vec();
        let writes =
            all.iter().copied().filter(|own| self.kernel.accesses[own.0].writes).collect_vec();
        let mut overlaps = std::collections::BTreeSet::new();
        let mut may_overlap = |graph: &mut Self, a: model::AccessId, b: model::AccessId| {
            let (left, right) = (graph.array_of[&a], graph.array_of[&b]);
            let pair = (left.min(right), left.max(right));
            let is_known = left == right || overlaps.contains(&pair);
            let analysis = &mut *graph.inputs.space.analysis;
            is_known
                || analysis.screen_objects(a, b, depth) != Screening::Apart && overlaps.insert(pair)
        };
        for (write, other) in writes.iter().cartesian_product(&all) {
            may_overlap(self, write.1, other.1);
        }
        let invariants = self.inputs.invariants.iter();
        for (load, id) in invariants.filter_map(|(&id, own)| Some((own.load?, id))).sorted() {
            let mut read = None;
            for &(write, store) in &writes {
                // No valid load follows a store of another type, so one before all stores is right.
                let is_exempt = self.inputs.space.analysis.types_differ(load, store)
                    && self.inputs.make_available(id).is_some();
                if !is_exempt && may_overlap(self, load, store) {
                    let read = *read.get_or_insert_with(|| {
                        let access = self.describe(load, None);
                        self.kernel.accesses.push(access)
                    });
                    self.kernel.steady.push((read, write));
                }
            }
        }
        self.kernel.overlaps = overlaps.into_iter().collect();
    }
}
