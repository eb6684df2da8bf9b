//! What one iteration hands to the next in registers.

use itertools::Itertools;

use super::{
    Carry, Condition, Conflict, Holder, Inquiry, Instance, Judge, Reason, Reduction, Touch,
};
use crate::math::Linear;
use crate::model::{AccessId, LoopId, Op, Operator, Type, ValueId};
use crate::symbolic::Reading;

/// How many iterations a loaded value may be passed along.
const MOST_LAG: u32 = 8;
const MOST_SOURCES: usize = 16;
const MOST_AHEAD: i128 = 256;

impl Judge<'_, '_> {
    /// Sorts the header's phis. Returns a dependence if one is not an induction, a reduction or a reload.
    pub(super) fn check_registers(&mut self, inquiry: &mut Inquiry) -> Option<Carry> {
        let id = inquiry.id;
        let (mut forwarded, mut others) = (Vec::new(), Vec::new());
        for phi in self.phis[id].clone() {
            if !(self.is_induction(phi, inquiry)
                || self.is_reload(phi, inquiry)
                || self.is_reduction(phi, inquiry))
            {
                match self.forwarded_store(phi, id) {
                    Some(conflict) => forwarded.push(conflict),
                    None if let Some(load) = self.cached_load(phi, id) => {
                        inquiry.unknown.get_or_insert(Reason::Cached(load));
                    }
                    None => others.push(phi),
                }
            }
        }
        let in_memory = forwarded
            .into_iter()
            .min_by_key(Conflict::rank)
            .map(|conflict| Carry::Memory(Box::new(conflict)));
        in_memory.or_else(|| {
            others
                .into_iter()
                .min_by_key(|&phi| self.source.variable(phi).is_none())
                .map(Carry::Register)
        })
    }

    /// The one value that a phi gets from inside its loop, or from outside.
    fn only_source(&self, phi: ValueId, id: LoopId, inside: bool) -> Option<ValueId> {
        let function = self.analysis.function;
        let edges = function.incoming(phi).filter(|edge| function.contains(id, edge.0) == inside);
        edges.map(|edge| edge.1).all_equal_value().ok()
    }

    /// Whether each iteration could compute the phi from its own number.
    fn is_induction(&mut self, phi: ValueId, inquiry: &mut Inquiry) -> bool {
        let (function, id) = (self.analysis.function, inquiry.id);
        let (header, depth) = (function.loops[id].header, function.loops[id].depth);
        let symbols = self.analysis.symbols();
        if let Some(number) = symbols.number(phi, Reading::Modular, header) {
            let (counter, follows) =
                (symbols.counter(id), symbols.atoms.summary(&number).data_depth < depth);
            if follows && symbols.atoms.as_line(&number, counter).is_none() {
                inquiry.require(Condition::Recomputed(phi));
            }
            return follows;
        }
        // Vectors and very wide integers: the next value is this one plus what does not change.
        let mut next = self.only_source(phi, id, true);
        while let Some(value) =
            next.filter(|&value| value != phi && function.is_defined_in(value, id))
        {
            let value = &function.values[value];
            let varying =
                value.operands.iter().filter(|&&operand| function.is_defined_in(operand, id));
            next = varying
                .exactly_one()
                .ok()
                .copied()
                .filter(|_| matches!(value.op, Op::Arithmetic(Operator::Add, _)));
        }
        next.is_some()
    }

    fn is_reduction(&mut self, phi: ValueId, inquiry: &mut Inquiry) -> bool {
        let (function, id) = (self.analysis.function, inquiry.id);
        let Some(chain) = self.chain(&[phi], id) else { return false };
        let mut sources = function.incoming(phi).filter(|edge| function.contains(id, edge.0));
        let is_unused = chain.members.len() == 1 && chain.stores.is_empty();
        let feeds_another =
            self.phis[id].iter().any(|&other| other != phi && chain.members.contains(&other));
        if feeds_another || !(is_unused || sources.all(|edge| chain.members.contains(&edge.1))) {
            return false;
        }
        // The running value may be stored, to one place: only the last of those stores counts.
        if !chain.stores.iter().all(|&store| {
            self.analysis
                .address(store)
                .is_some_and(|address| address.summary.depth <= inquiry.shared)
        }) {
            return false;
        }
        if let Some(fold) = chain.fold {
            let holder = match chain.stores.first() {
                Some(&store) if self.source.variable(phi).is_none() => Holder::Memory(store),
                _ => self.promoted_from(phi, id).map_or(Holder::Register(phi), Holder::Memory),
            };
            inquiry
                .reducing
                .extend(chain.stores.iter().map(|&store| (store, chain.stores[0].index())));
            inquiry.reductions.push(Reduction { holder, fold, is_ordered: chain.is_ordered });
        }
        true
    }

    /// The load that gives an unnamed phi its first value: the optimiser moved that cell to a register.
    fn promoted_from(&self, phi: ValueId, id: LoopId) -> Option<AccessId> {
        match self.analysis.function.values[self.only_source(phi, id, false)?].op {
            Op::Load(access) if self.source.variable(phi).is_none() => Some(access),
            _ => None,
        }
    }

    /// Whether a phi's first value was loaded from the array of `access`, or stored there. In a
    /// remainder loop it is merged from the values that the other copies of the loop leave.
    fn starts_in_array(&mut self, phi: ValueId, id: LoopId, access: AccessId) -> bool {
        let function = self.analysis.function;
        let roots = self.analysis.aliases.target(access).roots;
        let Some(first) = self.only_source(phi, id, false) else { return false };
        let (mut seen, mut visited) = (vec![first], 0);
        while let Some(&value) = seen.get(visited).filter(|_| visited < MOST_SOURCES) {
            visited += 1;
            let stores = self.users[value]
                .iter()
                .filter(|_| value != first)
                .map(|&user| &function.values[user].op);
            let accesses = stores.chain([&function.values[value].op]).filter_map(|op| match *op {
                Op::Load(access) | Op::Store(access) => Some(access),
                _ => None,
            });
            if accesses
                .collect_vec()
                .into_iter()
                .any(|access| self.analysis.aliases.target(access).roots == roots)
            {
                continue;
            }
            match function.values[value].op {
                Op::Phi(_) | Op::Shuffle => {}
                Op::Undefined | Op::Constant(_) if value != first => {}
                _ => return false,
            }
            let sources =
                function.values[value].operands.iter().filter(|source| !seen.contains(source));
            seen.extend(sources.copied().collect_vec());
        }
        visited == seen.len()
            && seen.iter().any(|&value| matches!(function.values[value].op, Op::Load(_)))
    }

    /// The optimiser turns `a[i] + a[i+1]` into one load and a phi. Such a phi stands for a load.
    fn is_reload(&mut self, phi: ValueId, inquiry: &mut Inquiry) -> bool {
        let (function, id) = (self.analysis.function, inquiry.id);
        let mut phis = vec![phi];
        let access = loop {
            match phis.last().and_then(|&last| self.only_source(last, id, true)) {
                Some(next) if self.phis[id].contains(&next) && phis.len() < MOST_LAG as usize => {
                    phis.push(next)
                }
                Some(next)
                    if function.is_defined_in(next, id)
                        && let Op::Load(access) = function.values[next].op =>
                {
                    break access;
                }
                _ => return false,
            }
        };
        // Only an address that follows from the counter can be worked out for an earlier iteration.
        if self
            .analysis
            .address(access)
            .is_none_or(|address| address.summary.data_depth > inquiry.shared)
        {
            return false;
        }
        let lag = phis.len() as u32;
        // The optimiser gives its phi the place of the load that it replaced, or copies one load
        // to before the loop. In `x = a[i]`, such a phi has a name too.
        let has_place = self.source.value_location(phi).is_some();
        let is_named = self.source.variable(phi).is_some();
        let is_the_authors = is_named && !has_place && !self.starts_from_a_copy(phi, id, access);
        if is_the_authors || !self.starts_in_array(phi, id, access) {
            return false;
        }
        if is_named || !has_place && function.values[phi].ty != Type::Vector {
            inquiry.require(Condition::Reloaded(phi));
        }
        inquiry.touches.push(Touch { access, lag });
        true
    }

    /// Whether a phi's first value has the place of `load`, as when a loop's test is copied to its entry.
    fn starts_from_a_copy(&self, phi: ValueId, id: LoopId, load: AccessId) -> bool {
        let place = self.source.effect_location(self.analysis.function.accesses[load].effect);
        let first = self.only_source(phi, id, false);
        place.is_some() && first.and_then(|first| self.source.value_location(first)) == place
    }

    /// The optimiser turns `a[i] = a[i-1] + 1` into a store and a phi. This is the source's dependence.
    fn forwarded_store(&mut self, phi: ValueId, id: LoopId) -> Option<Conflict> {
        let function = self.analysis.function;
        let next =
            self.only_source(phi, id, true).filter(|_| self.source.variable(phi).is_none())?;
        let stores = self.users_in(next, id).filter_map(|user| match function.values[user].op {
            Op::Store(access) if function.values[user].operands[0] == next => Some(access),
            _ => None,
        });
        let store =
            stores.collect_vec().into_iter().find(|&store| self.starts_in_array(phi, id, store))?;
        self.analysis
            .address(store)
            .filter(|address| address.summary.data_depth < function.loops[id].depth)?;
        let copies = self.copies(id);
        let (address, distance, width) =
            match self.rerolled(&copies, store).zip(self.promoted_from(phi, id)) {
                Some((address, first))
                    if let Some(distance) = self.iterations_ahead(&address, first, id) =>
                {
                    (address, distance, copies.width)
                }
                _ => (self.analysis.footprint(store).ok()?.address.clone(), 1, 1),
            };
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(id);
        let loaded =
            symbols.atoms.substitute(&address, counter, &(Linear::from(counter) - distance))?;
        let instance = |writes, address, location, iteration| Instance {
            access: store,
            writes,
            address: Some(address),
            location,
            iterations: vec![(id, iteration)],
            values: Vec::new(),
        };
        Some(Conflict {
            earlier: instance(
                true,
                address,
                self.source.effect_location(function.accesses[store].effect),
                0,
            ),
            later: instance(false, loaded, self.source.value_location(phi), distance),
            distance,
            varies: false,
            inputs: Vec::new(),
            needs_data: false,
            is_sure: true,
            in_vector_code: copies.is_vector,
            rerolled_by: width,
            widened_by: copies.widening().map(|widening| widening / width),
            question: None,
        })
    }

    /// By how many iterations a store is ahead of the load that stands for the first iteration's.
    fn iterations_ahead(&mut self, store: &Linear, first: AccessId, id: LoopId) -> Option<i128> {
        let (loaded, lanes) = (
            self.analysis.footprint(first).ok()?,
            i128::from(self.analysis.function.accesses[first].lanes),
        );
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(id);
        let (start, stride) = symbols.atoms.as_line(store, counter)?;
        // A reversed vector has its first iteration in its last lane.
        let last_lane = if stride.constant < 0 {
            loaded.size.constant - loaded.size.constant / lanes
        } else {
            0
        };
        let gap = &start - &symbols.atoms.without_wraps(&loaded.address) - last_lane;
        (1..=MOST_AHEAD).find(|&distance| stride.scaled(distance).as_ref() == Some(&gap))
    }
}
