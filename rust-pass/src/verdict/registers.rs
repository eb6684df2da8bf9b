//! What one iteration hands to the next in registers.

use itertools::Itertools;

use super::{Carry, Condition, Conflict, Holder, Inquiry, Instance, Judge, Reduction, Touch};
use crate::math::Linear;
use crate::model::{AccessId, LoopId, Op, Operator, Type, ValueId};
use crate::symbolic::Reading;

/// How many iterations a loaded value may be passed along.
const MOST_LAG: u32 = 8;

impl Judge<'_, '_> {
    /// Sorts the header's phis. Returns a dependence if one is not an induction, a reduction or a reload.
    pub(super) fn check_registers(&mut self, inquiry: &mut Inquiry) -> Option<Carry> {
        let id = inquiry.id;
        let mut carry = None;
        for phi in self.phis[id].clone() {
            if self.is_induction(phi, id)
                || self.is_reload(phi, inquiry)
                || self.is_reduction(phi, inquiry)
            {
                continue;
            }
            if let Some(conflict) = self.forwarded_store(phi, id) {
                return Some(Carry::Memory(Box::new(conflict)));
            }
            let is_named = |&phi: &ValueId| self.source.variable(phi).is_some();
            carry = carry.filter(is_named).or(Some(phi).filter(is_named)).or(carry).or(Some(phi));
        }
        carry.map(Carry::Register)
    }

    /// The one value that a phi gets from inside its loop, or from outside.
    fn only_source(&self, phi: ValueId, id: LoopId, inside: bool) -> Option<ValueId> {
        let function = self.analysis.function;
        let edges = function.incoming(phi).filter(|edge| function.contains(id, edge.0) == inside);
        edges.map(|edge| edge.1).all_equal_value().ok()
    }

    /// Whether each iteration could compute the phi from its own number.
    fn is_induction(&mut self, phi: ValueId, id: LoopId) -> bool {
        let function = self.analysis.function;
        let (header, depth) = (function.loops[id].header, function.loops[id].depth);
        let symbols = self.analysis.symbols();
        if let Some(number) = symbols.number(phi, Reading::Modular, header) {
            return symbols.atoms.summary(&number).data_depth < depth;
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
        self.load_behind(self.only_source(phi, id, false)?)
            .filter(|_| self.source.variable(phi).is_none())
    }

    fn load_behind(&self, value: ValueId) -> Option<AccessId> {
        let value = &self.analysis.function.values[value];
        match value.op {
            Op::Load(access) => Some(access),
            Op::Shuffle => value.operands.iter().find_map(|&lane| {
                match self.analysis.function.values[lane].op {
                    Op::Load(access) => Some(access),
                    _ => None,
                }
            }),
            _ => None,
        }
    }

    /// An access's address `lag` iterations ago.
    fn lagged(&mut self, access: AccessId, id: LoopId, lag: u32) -> Option<Linear> {
        let address = self.analysis.footprint(access).ok()?;
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(id);
        symbols.atoms.as_line(&address.address, counter)?;
        symbols.atoms.substitute(
            &address.address,
            counter,
            &(Linear::from(counter) - i128::from(lag)),
        )
    }

    /// Whether a phi starts with the last element that `access` would have touched `lag` iterations before the loop.
    fn starts_like(
        &mut self,
        phi: ValueId,
        id: LoopId,
        access: AccessId,
        lag: u32,
    ) -> Option<bool> {
        let first = self.load_behind(self.only_source(phi, id, false)?)?;
        let (loaded, own) =
            (self.analysis.footprint(first).ok()?, self.analysis.footprint(access).ok()?);
        let lagged = self.lagged(access, id, lag)?;
        let domains = self.analysis.domains();
        let counter = domains.symbols.counter(id);
        let expected =
            domains.symbols.atoms.substitute(&(&lagged + &own.size), counter, &0.into())?;
        let domain = domains.of(domains.symbols.function.loops[id].header);
        Some(domains.settle(&domain, &(&loaded.address + &loaded.size)) == expected)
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
        let lag = phis.len() as u32;
        let is_the_authors = self.source.variable(phi).is_some();
        if is_the_authors || self.starts_like(phi, id, access, lag) != Some(true) {
            return false;
        }
        // The optimiser gives its phi the place of the load that it replaced.
        if self.source.value_location(phi).is_none() && function.values[phi].ty != Type::Vector {
            inquiry.require(Condition::Reloaded(phi));
        }
        inquiry.touches.push(Touch { access, lag });
        true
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
        let store = stores
            .collect_vec()
            .into_iter()
            .find(|&store| self.starts_like(phi, id, store, 1) == Some(true))?;
        let copies = self.copies(id);
        let (address, width) = match self.rerolled(&copies, store) {
            Some(address) => (address, copies.width),
            None => (self.lagged(store, id, 0)?, 1),
        };
        let symbols = self.analysis.symbols();
        let counter = symbols.counter(id);
        let previous = symbols.atoms.substitute(&address, counter, &(Linear::from(counter) - 1))?;
        let location = self.source.effect_location(function.accesses[store].effect);
        Some(Conflict {
            earlier: Instance {
                access: store,
                writes: true,
                address: Some(address),
                location,
                iterations: vec![(id, 0)],
            },
            later: Instance {
                access: store,
                writes: false,
                address: Some(previous),
                location: self.source.value_location(phi),
                iterations: vec![(id, 1)],
            },
            distance: 1,
            varies: false,
            inputs: Vec::new(),
            needs_data: false,
            in_vector_code: false,
            rerolled_by: width,
            widened_by: copies.width / width,
        })
    }
}
