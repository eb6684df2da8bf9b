//! Foretells which separate products and sums the back end will fuse, where `contract` lets it. That
//! is flang's default, and clang's under `-ffp-contract=fast`.
//!
//! It fuses a product that has one use, a sum in the same block. So a product that LICM hoists away
//! from its sum is not fused, and nor is one that is merged with an equal one.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Contraction, MOST_LANES, MOST_UNROLLED, Nest};
use crate::model::{AccessId, BlockId, Form, LoopId, Op, Operator, Type, ValueId};
use crate::symbolic::atoms::Traits;

/// Whether a value changes from one iteration of a loop to the next, in LLVM's eyes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variation {
    Hoisted,
    Unsure,
    Varies,
}

/// The operations that may be contracted, and the uses of all values.
struct Arithmetic {
    sums: Vec<ValueId>,
    products: Vec<ValueId>,
    users: FxHashMap<ValueId, Vec<ValueId>>,
}

impl Nest<'_, '_, '_> {
    /// What becomes of each sum that matters. The error is an operation whose fate is open.
    pub(super) fn contractions(
        &mut self,
        contracting: &[ValueId],
    ) -> Result<Vec<(ValueId, Contraction)>, ValueId> {
        let function = self.space.analysis.function;
        let is_sum = |id: &ValueId| {
            matches!(
                function.values[*id].op,
                Op::Arithmetic(Operator::FloatAdd | Operator::FloatSub, _)
            )
        };
        let mut users: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, value) in function.values.iter_enumerated() {
            value.operands.iter().for_each(|&used| users.entry(used).or_default().push(id));
        }
        let arithmetic = Arithmetic {
            sums: contracting.iter().copied().filter(is_sum).collect(),
            products: contracting.iter().copied().filter(|&id| self.is_product(id)).collect(),
            users,
        };
        let mut any_escapes = false;
        for &product in &arithmetic.products {
            any_escapes |= self.escapes(product, &arithmetic).ok_or(product)?;
        }
        let mut contractions = Vec::new();
        for &sum in &arithmetic.sums {
            let (mut fused, mut is_near_product) = (Vec::new(), any_escapes);
            for (side, &term) in function.values[sum].operands.iter().enumerate() {
                if self.is_product(term) {
                    is_near_product = true;
                    fused.extend(self.is_fused(term, sum, &arithmetic).ok_or(sum)?.then_some(side));
                }
            }
            match fused[..] {
                [] if !is_near_product => {}
                _ if function.values[sum].ty == Type::Vector => return Err(sum),
                [] => contractions.push((sum, Contraction::Apart)),
                [product] => contractions.push((sum, Contraction::Fused { product })),
                // Which of two it takes depends on an order that later passes change.
                _ => return Err(sum),
            }
        }
        Ok(contractions)
    }

    pub(super) fn is_product(&self, id: ValueId) -> bool {
        let analysis = &self.space.analysis;
        matches!(analysis.function.values[id].op, Op::Arithmetic(Operator::FloatMul, _))
            && analysis.host.details(id).float.is_some_and(|flags| flags.contracts)
    }

    /// Whether a product goes into memory or into a loop's variable, from where new loops could bring
    /// it to a sum. Absent if LLVM may do so in the nest as written.
    fn escapes(&mut self, product: ValueId, arithmetic: &Arithmetic) -> Option<bool> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let (mut pending, mut seen, mut escapes) =
            (vec![(product, None)], FxHashSet::default(), false);
        while let Some((id, skipped)) = pending.pop() {
            let users = arithmetic.users.get(&id).into_iter().flatten();
            for &user in
                users.filter(|&&user| !skipped.is_some_and(|own| function.is_defined_in(user, own)))
            {
                let block = function.values[user].block.filter(|&block| region.holds(block))?;
                let entered =
                    function.headed_by(block).filter(|&own| !function.is_defined_in(id, own));
                match (&function.values[user].op, entered) {
                    _ if arithmetic.sums.contains(&user) => (id == product).then_some(())?,
                    // If the loop has no iterations, the product goes straight to what follows it.
                    (Op::Phi(_), Some(own)) if self.unrolled_trips(own).is_none() => {
                        escapes = true;
                        pending.extend(seen.insert(user).then_some((user, Some(own))));
                    }
                    (&Op::Store(store), _) => {
                        escapes = true;
                        pending.extend(
                            self.forwarded_to(store)
                                .into_iter()
                                .filter(|&load| seen.insert(load))
                                .map(|load| (load, None)),
                        );
                    }
                    (op, _) => {
                        let passes_it_on = matches!(op, Op::Phi(_) | Op::Select | Op::Shuffle)
                            || self.space.analysis.host.details(user).form == Form::Negation;
                        pending.extend(
                            Some((user, None)).filter(|_| passes_it_on && seen.insert(user)),
                        );
                    }
                }
            }
        }
        Some(escapes)
    }

    /// The innermost loop around a block that is too long for LLVM to unroll completely, if it gives
    /// the first this many lanes.
    fn lasting_loop(&mut self, block: BlockId, mut lanes: i128) -> Option<LoopId> {
        let mut copies = 1i128;
        let around = self.space.region.loops_around(self.space.analysis.function, block);
        around.into_iter().rfind(|&id| {
            let (trips, lanes) = (self.space.most_trips(id), std::mem::replace(&mut lanes, 1));
            copies = trips.map_or(i128::MAX, |trips| copies.saturating_mul((trips / lanes).max(1)));
            copies > MOST_UNROLLED
        })
    }

    /// The loads that LLVM may give a store's value directly, in the block of that value.
    fn forwarded_to(&mut self, store: AccessId) -> Vec<ValueId> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let (own, written) =
            (self.lasting_loop(function.block_of(store), MOST_LANES), &function.accesses[store]);
        let base = |access: AccessId| function.base_of(function.accesses[access].address);
        let is_before = |load: AccessId| {
            function.block_of(load) == function.block_of(store)
                && function.accesses[load].effect < written.effect
        };
        let loads = region.accesses(function).filter(|&load| !function.accesses[load].writes);
        let near = loads
            .filter(|&load| self.lasting_loop(function.block_of(load), MOST_LANES) == own)
            .collect_vec();
        let is_unrolled = function.blocks[function.block_of(store)].owner != own;
        near.into_iter()
            .filter(|&load| {
                base(load) == base(store)
                    || self.footprints.group(load) == self.footprints.group(store)
            })
            .filter(|&load| {
                is_unrolled || !is_before(load) || !self.is_same_moving_place(load, store)
            })
            .filter_map(|load| function.accesses[load].instruction)
            .collect()
    }

    /// As in `a[i] = (a[i] + x) * y`, where no iteration reads what another wrote.
    fn is_same_moving_place(&mut self, a: AccessId, b: AccessId) -> bool {
        let function = self.space.analysis.function;
        let [left, right] =
            [a, b].map(|own| self.footprints.footprint(own).map(|own| &own.address));
        left.is_some()
            && left == right
            && function.blocks[function.block_of(a)].owner.is_some_and(|id| self.moves(a, id))
    }

    /// Absent if that depends on what later passes choose to do.
    fn is_fused(
        &mut self,
        product: ValueId,
        sum: ValueId,
        arithmetic: &Arithmetic,
    ) -> Option<bool> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let block = function.values[sum].block?;
        let (loops, mut has_varied) = (region.loops_around(function, block), false);
        // A sum that must stay in order is not vectorised.
        let lanes = if self.accumulates(sum, *loops.last()?) { 1 } else { MOST_LANES };
        let lasting = self.lasting_loop(block, lanes);
        // A sum under a test may become a sum of a choice, and may be hoisted if its loads can be.
        let latch = region.loops[loops.last()?].latch;
        let is_chosen = |user: &ValueId| matches!(function.values[*user].op, Op::Select);
        if !self.space.analysis.symbols().flow.dominates(block, latch)
            || self.has_adjacent_stores(block)
            || arithmetic.users.get(&sum).is_some_and(|users| users.iter().any(is_chosen))
        {
            return None;
        }
        for &id in loops.iter().rev() {
            self.needs_each_iteration(sum, id, &arithmetic.users).then_some(())?;
            let known = &mut FxHashMap::default();
            match [product, sum].map(|own| self.variation(own, id, known)) {
                [Variation::Hoisted, Variation::Hoisted] => continue,
                // On AArch64, LLVM may sink the product back to its sum.
                [Variation::Hoisted, Variation::Varies] if !has_varied && !self.is_arm() => {
                    return Some(false);
                }
                [Variation::Varies, _] => has_varied = true,
                _ => return None,
            }
            (self.accumulates(sum, id) || !self.may_be_shuffled(sum, id)).then_some(())?;
            if lasting? == id {
                break;
            }
            // The SLP vectoriser may make a vector of an unrolled sum's products alone.
            (!self.accumulates(sum, id)).then_some(())?;
            let mut around = loops.iter().take_while(|&&own| own != id);
            let is_unrolled = self.unrolled_trips(id).is_some();
            around
                .all(|&outer| !is_unrolled || self.tells_apart(product, [id, outer]))
                .then_some(())?;
        }
        let own = &function.values[product];
        let is_alone =
            arithmetic.users[&product] == [sum] && !self.has_twin(product, &arithmetic.products);
        let may_fold = own.operands.iter().all(|&factor| self.may_be_constant(factor));
        (has_varied && own.block == Some(block) && is_alone && !may_fold && !self.may_be_split(sum))
            .then_some(true)
    }

    fn variation(
        &mut self,
        value: ValueId,
        id: LoopId,
        known: &mut FxHashMap<ValueId, Variation>,
    ) -> Variation {
        let (function, region) = (self.space.analysis.function, self.space.region);
        if !function.is_defined_in(value, id) {
            return Variation::Hoisted;
        }
        if let Some(&known) = known.get(&value) {
            return known;
        }
        let own = &function.values[value];
        let found = match own.op {
            Op::Phi(_) if own.block == Some(function.loops[id].header) => Variation::Varies,
            Op::Phi(_) => Variation::Unsure,
            Op::Load(access) if self.moves(access, id) => {
                let address = self.footprints.footprint(access).map(|own| &own.address);
                // Neighbouring iterations may read one element, as in `a[i / 2]`.
                let may_repeat = address.is_none_or(|address| {
                    let atoms = self.space.atoms();
                    let moving =
                        address.only(|var, _| atoms[var].summary.depth >= function.loops[id].depth);
                    atoms.summary(&moving).has(Traits::PIECEWISE) && !self.steps_evenly(access, id)
                });
                if may_repeat { Variation::Unsure } else { Variation::Varies }
            }
            Op::Load(access) => {
                let (block, latch) = (function.block_of(access), region.loops[&id].latch);
                let always_runs = self.space.analysis.symbols().flow.dominates(block, latch);
                if always_runs && self.is_unwritten(access, id) {
                    Variation::Hoisted
                } else {
                    Variation::Unsure
                }
            }
            _ => {
                let operands =
                    own.operands.iter().map(|&operand| self.variation(operand, id, known));
                let most = operands.max().unwrap_or(Variation::Hoisted);
                // A quotient, a test or a choice may be the same for several iterations, and a division
                // or a call is not always hoisted.
                use Operator::{And, Div, Rem, ShiftRight};
                match own.op {
                    Op::Arithmetic(And | Div(_) | Rem(_) | ShiftRight(_), _) | Op::Compare(_)
                        if most == Variation::Varies =>
                    {
                        Variation::Unsure
                    }
                    Op::Arithmetic(Div(_) | Rem(_), _) | Op::Input(_) => {
                        most.max(Variation::Unsure)
                    }
                    _ => most,
                }
            }
        };
        *known.entry(value).or_insert(found)
    }

    /// Whether a loop's counter is a factor in some term of an address, and under no floor or choice.
    fn steps_evenly(&mut self, access: AccessId, id: LoopId) -> bool {
        let (counter, atoms) = (self.space.counter(id), &*self.space.atoms());
        self.footprints.footprint(access).is_some_and(|own| {
            let mut moving = own.address.vars().filter(|&var| atoms.mentions(&var.into(), counter));
            moving.all(|var| atoms.factors(var).contains(&counter))
        })
    }
}
