//! Turns expressions over atoms into code. What does not change in the region is worked out once,
//! in the prologue, where an overflow sends control to the original.

use rustc_hash::FxHashSet;

use super::invariants::Invariants;
use super::plan::{Closed, Expression, Name, Preparation, Test};
use super::space::Space;
use crate::math::{Formula, Linear, Term, Var};
use crate::model::{AccessId, BlockId, LoopId, Order, Type, ValueId};
use crate::symbolic::atoms::Kind;

/// The names below this are the prologue's own, and far below those, the schedule's variables.
const FIRST_ATOM: Name = 1 << 30;

pub fn name_of(atom: Var) -> Name {
    FIRST_ATOM + atom.index()
}

pub struct Evaluator<'a, 'f> {
    pub space: Space<'a, 'f>,
    pub invariants: &'a Invariants,
    pub prologue: Vec<Preparation>,
    defined: FxHashSet<Var>,
    hoisted: FxHashSet<ValueId>,
    hoisting: FxHashSet<ValueId>,
    /// The hoisted loads that the original may never make, and what is computed from them.
    speculated: FxHashSet<ValueId>,
}

/// What code may take for granted where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Setting<'l> {
    Prologue,
    /// In these loops, where only the low 64 bits count.
    Wrapping(&'l [LoopId]),
    /// In these loops, as part of a division or a test.
    Exact(&'l [LoopId]),
}

impl<'a, 'f> Evaluator<'a, 'f> {
    pub fn new(space: Space<'a, 'f>, invariants: &'a Invariants) -> Self {
        Self {
            space,
            invariants,
            prologue: Vec::new(),
            defined: FxHashSet::default(),
            hoisted: FxHashSet::default(),
            hoisting: FxHashSet::default(),
            speculated: FxHashSet::default(),
        }
    }

    /// For an expression in the parameters.
    pub fn before(&mut self, expression: &Linear) -> Option<Expression> {
        self.sum(expression, Setting::Prologue)
    }

    /// Works a value out in the prologue.
    pub fn define(&mut self, value: Expression) -> Name {
        let name = FIRST_ATOM - 1 - self.prologue.len();
        self.prologue.push(Preparation::Define(name, value));
        name
    }

    pub fn require(&mut self, condition: &Formula) -> Option<()> {
        let test = self.test(condition, Setting::Prologue)?;
        self.prologue.push(Preparation::Require(test));
        Some(())
    }

    /// A value inside some loops, from their counters.
    pub fn closed(&mut self, expression: &Linear, ty: Type, loops: &[LoopId]) -> Option<Closed> {
        let (mut number, mut base) = (expression.clone(), None);
        if let Type::Pointer(_) = ty {
            let atoms = self.space.atoms();
            let &[Term(pointer, 1)] = atoms.pointer_part(expression).terms() else { return None };
            let Kind::Value { id, .. } = atoms[pointer].kind else { return None };
            (!self.space.varies(pointer)).then_some(())?;
            self.make_available(id)?;
            number.add_term(pointer, -1);
            base = Some(id);
        }
        Some(Closed {
            base,
            number: self.sum(&number, Setting::Wrapping(loops))?,
            in_bounds: false,
        })
    }

    fn sum(&mut self, expression: &Linear, setting: Setting) -> Option<Expression> {
        let number = |number: i128| match setting {
            Setting::Wrapping(_) => Some(number as i64),
            _ => number.try_into().ok(),
        };
        if let Setting::Exact(loops) = setting {
            for end in [expression.clone(), -expression.clone()] {
                for peak in self.space.peaks(&end, loops)? {
                    let value = self.before(&peak)?;
                    // It is worked out only to see that it does not overflow.
                    self.define(value);
                }
            }
        }
        let mut terms = vec![Expression::Constant(number(expression.constant)?)];
        for &Term(var, factor) in expression.terms() {
            match number(factor) {
                Some(0) => {}
                Some(factor) => terms.push(Expression::Product(vec![
                    self.atom(var, setting)?,
                    Expression::Constant(factor),
                ])),
                None if setting == Setting::Prologue => self.require(&Formula::zero(var.into()))?,
                None => return None,
            }
        }
        Some(Expression::Sum(terms))
    }

    fn atom(&mut self, var: Var, setting: Setting) -> Option<Expression> {
        let kind = self.space.atoms()[var].kind.clone();
        let is_wrapping = matches!(setting, Setting::Wrapping(_));
        match (&kind, setting) {
            (Kind::Product(_), Setting::Wrapping(_)) => self.definition(kind, setting),
            (&Kind::Value { id, signed, .. }, _) if !self.space.varies(var) => {
                self.make_available(id)?;
                let input =
                    Expression::Input(id, if signed { Order::Signed } else { Order::Unsigned });
                let is_wide = self.space.atoms()[var].range.hi > i128::from(i64::MAX);
                if is_wide && !is_wrapping && self.defined.insert(var) {
                    self.prologue.push(Preparation::Require(Test::AtMost(
                        Expression::Constant(0),
                        input.clone(),
                    )));
                }
                Some(input)
            }
            _ if !self.space.varies(var) => {
                if !self.defined.contains(&var) {
                    let value = self.definition(kind, Setting::Prologue)?;
                    self.prologue.push(Preparation::Define(name_of(var), value));
                    self.defined.insert(var);
                }
                Some(Expression::Name(name_of(var)))
            }
            (_, Setting::Prologue) => None,
            (Kind::Counter(id), Setting::Wrapping(loops) | Setting::Exact(loops)) => {
                loops.contains(id).then(|| Expression::Name(name_of(var)))
            }
            (_, Setting::Wrapping(loops) | Setting::Exact(loops)) => {
                self.definition(kind, Setting::Exact(loops))
            }
        }
    }

    fn definition(&mut self, kind: Kind, setting: Setting) -> Option<Expression> {
        Some(match kind {
            Kind::Counter(id)
                if self.space.analysis.function.contains(id, self.space.region.entry.0) =>
            {
                Expression::Iteration(id)
            }
            Kind::Product(factors) => Expression::Product(
                factors.iter().map(|&factor| self.atom(factor, setting)).collect::<Option<_>>()?,
            ),
            Kind::Floor { of, by, .. } => match i64::try_from(by) {
                Ok(by) => Expression::Floor(Box::new(self.sum(&of, setting)?), by),
                Err(_) => Expression::Select(Box::new((
                    self.test(&Formula::negative(of), setting)?,
                    Expression::Constant(-1),
                    Expression::Constant(0),
                ))),
            },
            Kind::Choice { when, then, otherwise, .. } => Expression::Select(Box::new((
                self.test(&when, setting)?,
                self.sum(&then, setting)?,
                self.sum(&otherwise, setting)?,
            ))),
            _ => return None,
        })
    }

    fn test(&mut self, formula: &Formula, setting: Setting) -> Option<Test> {
        let mut each = |parts: &[Formula]| {
            parts.iter().map(|part| self.test(part, setting)).collect::<Option<Vec<_>>>()
        };
        Some(match formula {
            Formula::Constant(true) => Test::All(Vec::new()),
            Formula::Constant(false) => Test::Any(Vec::new()),
            Formula::All(parts) => Test::All(each(parts)?),
            Formula::Any(parts) => Test::Any(each(parts)?),
            Formula::Zero(e) => Test::All(each(&[
                Formula::non_negative(e.clone()),
                Formula::non_negative(-e.clone()),
            ])?),
            Formula::NonNegative(e) if -e.constant > i128::from(i64::MAX) => {
                // It is false provided that the terms do not overflow.
                let terms = self.sum(&(e.clone() - e.constant), setting)?;
                Test::All(vec![Test::AtMost(Expression::Constant(0), terms), Test::Any(Vec::new())])
            }
            Formula::NonNegative(e) => {
                let least = (-e.constant).max(i64::MIN.into()) as i64;
                Test::AtMost(
                    Expression::Constant(least),
                    self.sum(&(e.clone() - e.constant), setting)?,
                )
            }
        })
    }

    /// Sees to it that the prologue, and all after it, can use a value.
    pub fn make_available(&mut self, id: ValueId) -> Option<()> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        let Some(invariant) = self.invariants.get(&id) else {
            let flow = &self.space.analysis.symbols().flow;
            return function.values[id]
                .block
                .is_none_or(|block| flow.dominates(block, region.entry.0))
                .then_some(());
        };
        if self.hoisted.contains(&id) {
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
        if !(invariant.is_harmless || is_safe_load) {
            // Whether one of its places is reached may depend on the value itself.
            self.hoisting.insert(id).then_some(())?;
            let mut blocks = [&invariant.block].into_iter().chain(&invariant.twins);
            let runs = blocks
                .find_map(|&block| self.when_it_runs(block).and_then(|runs| self.require(&runs)));
            self.hoisting.remove(&id);
            runs?;
        }
        self.prologue.push(Preparation::Hoist(id));
        self.hoisted.insert(id);
        Some(())
    }

    /// The loads that the prologue makes for the loops.
    pub fn hoisted_loads(&self) -> FxHashSet<AccessId> {
        self.hoisted.iter().filter_map(|id| self.invariants[id].load).collect()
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
        let (constraints, is_exact) = self.space.without(&loops, &loops)?;
        // The bounds are right only where the checks on them hold.
        let checks = loops.iter().flat_map(|id| self.space.checks_of_bounds[id].iter().cloned());
        is_exact
            .then(|| Formula::all(checks.chain(constraints.into_iter().map(Formula::non_negative))))
    }
}
