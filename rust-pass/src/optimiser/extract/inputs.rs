//! Decides which expressions new code can work out, and lists what it must hoist for them.

use rustc_hash::FxHashSet;

use super::bounds::Space;
use super::invariants::Invariants;
use crate::math::{Formula, Linear, Term, Var};
use crate::model::{BlockId, Host, LoopId, ValueId};
use crate::optimiser::kernel::{Hoisted, Type};
use crate::symbolic::atoms::Kind;

pub struct Inputs<'a, 'f> {
    pub space: Space<'a, 'f>,
    pub invariants: &'a Invariants,
    pub hoisted: Vec<Hoisted>,
    pub must_fit: Vec<Linear>,
    hoisting: FxHashSet<ValueId>,
    /// The hoisted loads that the original may never make, and what is computed from them.
    speculated: FxHashSet<ValueId>,
}

/// Where an expression is worked out.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting<'l> {
    /// Before the nest, where an overflow sends control to the original.
    Entry,
    /// In these loops, where only the low 64 bits count. These atoms of data are at hand.
    Wrapping(&'l [LoopId], &'l [Var]),
    /// In these loops, as part of a division or a test.
    Exact(&'l [LoopId]),
}

pub fn type_of(host: &dyn Host, id: ValueId) -> Type {
    let details = host.details(id);
    let bytes = details.bytes.try_into().unwrap_or(u32::MAX);
    details.number.map_or(Type::Other { like: id, bytes }, Type::Number)
}

impl<'a, 'f> Inputs<'a, 'f> {
    pub fn new(space: Space<'a, 'f>, invariants: &'a Invariants) -> Self {
        let (hoisting, speculated) = Default::default();
        Self { space, invariants, hoisted: Vec::new(), must_fit: Vec::new(), hoisting, speculated }
    }

    /// Where an instruction of the region stands.
    pub fn home(&self, value: ValueId) -> Option<BlockId> {
        let block = self.invariants.get(&value).map(|invariant| invariant.block);
        block
            .or(self.space.analysis.function.values[value].block)
            .filter(|&block| self.space.region.holds(block))
    }

    pub fn admit(&mut self, expression: &Linear, setting: Setting) -> Option<()> {
        if let Setting::Exact(loops) = setting {
            for end in [expression.clone(), -expression.clone()] {
                for bound in self.space.upper_bounds(&end, loops)? {
                    self.admit(&bound, Setting::Entry)?;
                    self.must_fit.extend(Some(bound).filter(|own| !self.must_fit.contains(own)));
                }
            }
            let factors = expression.terms().iter().map(|term| term.1);
            factors
                .chain([expression.constant])
                .all(|own| i64::try_from(own).is_ok())
                .then_some(())?;
        }
        let is_wrapping = matches!(setting, Setting::Wrapping(..));
        let mut terms = expression.terms().iter().filter(|term| !is_wrapping || term.1 as i64 != 0);
        terms.try_for_each(|&Term(var, _)| self.admit_atom(var, setting))
    }

    pub fn admit_formula(&mut self, formula: &Formula, setting: Setting) -> Option<()> {
        let mut admit = |side: &Linear| self.admit(&side.only(|_, _| true), setting);
        formula.map(&mut |side| admit(side).map(|()| side.clone())).map(drop)
    }

    /// Admits the parameters in an expression, whatever else it has.
    pub fn admit_parameters(&mut self, expression: &Linear) -> Option<()> {
        expression.vars().try_for_each(|var| match self.space.atoms()[var].kind.clone() {
            _ if !self.space.varies(var) => self.admit_atom(var, Setting::Entry),
            Kind::Product(factors) => {
                factors.into_iter().try_for_each(|own| self.admit_parameters(&own.into()))
            }
            Kind::Floor { of, .. } => self.admit_parameters(&of),
            Kind::Choice { then, otherwise, .. } => {
                [then, otherwise].iter().try_for_each(|arm| self.admit_parameters(arm))
            }
            _ => Some(()),
        })
    }

    fn admit_atom(&mut self, var: Var, setting: Setting) -> Option<()> {
        let (function, entry) = (self.space.analysis.function, self.space.region.entry.0);
        let inner = match setting {
            _ if !self.space.varies(var) => Setting::Entry,
            Setting::Entry => return None,
            Setting::Wrapping(_, data) if data.contains(&var) => return Some(()),
            Setting::Wrapping(loops, _) | Setting::Exact(loops) => Setting::Exact(loops),
        };
        match (self.space.atoms()[var].kind.clone(), inner) {
            (Kind::Value { id, .. }, Setting::Entry) => self.make_available(id),
            (Kind::Counter(id), Setting::Exact(loops)) => loops.contains(&id).then_some(()),
            (Kind::Counter(id), _) => function.contains(id, entry).then_some(()),
            (Kind::Product(factors), _) => {
                factors.into_iter().try_for_each(|own| self.admit_atom(own, setting))
            }
            (Kind::Floor { of, .. }, _) => self.admit(&of, inner),
            (Kind::Choice { when, then, otherwise, .. }, _) => {
                self.admit_formula(&when, inner)?;
                [then, otherwise].iter().try_for_each(|arm| self.admit(arm, inner))
            }
            _ => None,
        }
    }

    pub fn is_hoisted(&self, id: ValueId) -> bool {
        self.hoisted.iter().any(|own| own.value == id)
    }

    /// Sees to it that the checks, and all after them, can use a value.
    pub fn make_available(&mut self, id: ValueId) -> Option<()> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let Some(invariant) = self.invariants.get(&id) else {
            let flow = &self.space.analysis.symbols().flow;
            return function.values[id]
                .block
                .is_none_or(|block| flow.dominates(block, region.entry.0))
                .then_some(());
        };
        if self.is_hoisted(id) {
            return Some(());
        }
        invariant.operands.iter().try_for_each(|&operand| self.make_available(operand))?;
        // What a load says of its pointer, such as that it can be read, holds only where the load runs.
        let rests_on_guess = invariant.operands.iter().any(|own| self.speculated.contains(own));
        let is_safe_load = invariant.load.is_some()
            && !rests_on_guess
            && self.space.analysis.host.can_always_load(id);
        if is_safe_load || invariant.is_harmless && rests_on_guess {
            self.speculated.insert(id);
        }
        let mut condition = Formula::TRUE;
        if !(invariant.is_harmless || is_safe_load) {
            // Whether one of its places is reached may depend on the value itself.
            self.hoisting.insert(id).then_some(())?;
            let runs = [&invariant.block].into_iter().chain(&invariant.twins).find_map(|&block| {
                self.when_it_runs(block)
                    .filter(|own| self.admit_formula(own, Setting::Entry).is_some())
            });
            self.hoisting.remove(&id);
            condition = runs?;
        }
        let operands = invariant.operands.iter().copied().filter(|&own| self.is_hoisted(own));
        self.hoisted.push(Hoisted { value: id, operands: operands.collect(), condition });
        Some(())
    }

    /// A condition on the parameters under which the original runs a block at least once.
    fn when_it_runs(&mut self, block: BlockId) -> Option<Formula> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        // A header runs whenever its loop is entered.
        let mut block = function.headed_by(block).map_or(block, |id| region.loops[&id].preheader);
        let loops = region.loops_around(function, block);
        let flow = &self.space.analysis.symbols().flow;
        for shape in loops.iter().rev().map(|id| region.loops[id]) {
            flow.dominates(block, shape.latch).then_some(())?;
            block = shape.preheader;
        }
        flow.dominates(block, region.exit.0).then_some(())?;
        let (constraints, is_exact) = self.space.nest.without(&loops, &loops)?;
        // The bounds are right only where the checks on them hold.
        let checks = loops.iter().flat_map(|id| self.space.checks_of_bounds[id].iter().cloned());
        is_exact
            .then(|| Formula::all(checks.chain(constraints.into_iter().map(Formula::non_negative))))
    }
}
