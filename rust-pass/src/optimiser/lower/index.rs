//! Turns integer expressions into code. What does not change in the nest is worked out once, at its
//! entry, where an overflow sends control to the original.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::model::{Operation, Order, ValueId};
use crate::optimiser::kernel::{Names, Type};
use crate::optimiser::loops::{Builder, Op, Reg, Shape, Step};
use crate::symbolic::atoms::Kind;

#[derive(Default)]
pub struct Emitter {
    pub code: Builder,
    parameters: FxHashMap<Var, Reg>,
    hoisted: FxHashSet<ValueId>,
    /// Whether a test has failed since control last could leave for the original.
    has_failed: Option<Reg>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    /// In the parameters alone.
    Checked,
    /// The kernel's assumptions rule out an overflow.
    Exact,
    /// Only the low 64 bits count.
    Wrapping,
}

/// The values of the counters, and of data, that an expression has.
pub type Bindings<'a> = &'a [(Var, Reg)];

fn fits(range: Interval) -> bool {
    Interval::new(i64::MIN.into(), i64::MAX.into()).covers(range)
}

impl Emitter {
    pub fn fail_if(&mut self, test: Reg) {
        self.has_failed = Some(self.code.any(self.has_failed.into_iter().chain([test])));
    }

    pub fn require(&mut self, names: Names, condition: &Formula) {
        let holds = self.test(names, condition, Arithmetic::Checked, &[]);
        let fails = self.code.not(holds);
        self.fail_if(fails);
    }

    /// Goes no further if a test so far has failed.
    pub fn decide(&mut self) {
        let fails = self.code.any(self.has_failed.take());
        if self.code.as_number(fails) != Some(0) {
            self.code.push_at_entry(Step::RefuseIf(fails));
        }
    }

    fn hoist(&mut self, names: Names, id: ValueId) {
        let own = names.kernel.hoisted.iter().find(|own| own.value == id);
        if let Some(own) = own.filter(|_| self.hoisted.insert(id)) {
            own.operands.iter().for_each(|&operand| self.hoist(names, operand));
            self.require(names, &own.condition);
            self.decide();
            self.code.push_at_entry(Step::Hoist(id));
        }
    }

    pub fn input(&mut self, names: Names, id: ValueId, ty: Type) -> Reg {
        self.hoist(names, id);
        self.code.pure(Op::Input(id), Shape::scalar(ty), &[], None)
    }

    pub fn at_entry(&mut self, names: Names, expression: &Linear) -> Reg {
        self.sum(names, expression, Arithmetic::Checked, &[])
    }

    pub fn sum(
        &mut self,
        names: Names,
        expression: &Linear,
        arithmetic: Arithmetic,
        bindings: Bindings,
    ) -> Reg {
        let is_checked = arithmetic == Arithmetic::Checked;
        if is_checked && !fits(Interval::point(expression.constant)) {
            let fails = self.code.truth(true);
            self.fail_if(fails);
        }
        let mut terms = vec![(
            self.code.number(expression.constant as i64),
            Interval::point(expression.constant),
        )];
        for &Term(var, factor) in expression.terms() {
            if is_checked && !fits(Interval::point(factor)) {
                self.require(names, &Formula::zero(var.into()));
            } else if factor as i64 != 0 {
                let atom = (self.atom(names, var, arithmetic, bindings), names.atoms[var].range);
                let factor = (self.code.number(factor as i64), Interval::point(factor));
                terms.push(self.combine(Operation::Mul, atom, factor, is_checked));
            }
        }
        terms.sort_by_key(|own| self.code.depth(own.0));
        terms
            .into_iter()
            .reduce(|a, b| self.combine(Operation::Add, a, b, is_checked))
            .expect("it has a constant")
            .0
    }

    /// Each operand comes with its range, which often shows that no check is needed.
    fn combine(
        &mut self,
        operation: Operation,
        a: (Reg, Interval),
        b: (Reg, Interval),
        is_checked: bool,
    ) -> (Reg, Interval) {
        let (reg, range) = match operation {
            Operation::Add => (self.code.add(a.0, b.0), a.1 + b.1),
            _ => (self.code.multiply(a.0, b.0), a.1 * b.1),
        };
        if is_checked && !fits(range) && reg != a.0 && reg != b.0 {
            let fails = self.code.pure(Op::Overflows(operation), Shape::BOOL, &[a.0, b.0], None);
            self.fail_if(fails);
        }
        (reg, range)
    }

    fn atom(&mut self, names: Names, var: Var, arithmetic: Arithmetic, bindings: Bindings) -> Reg {
        if let Some(bound) = bindings.iter().find(|own| own.0 == var) {
            return bound.1;
        }
        let is_plain = matches!(names.atoms[var].kind, Kind::Product(_) | Kind::Value { .. });
        if names.kernel.nest.varies(names.atoms, var)
            || is_plain && arithmetic == Arithmetic::Wrapping
        {
            return self.definition(
                names,
                var,
                if is_plain { arithmetic } else { Arithmetic::Exact },
                bindings,
            );
        }
        if !self.parameters.contains_key(&var) {
            let reg = self.definition(names, var, Arithmetic::Checked, &[]);
            self.parameters.insert(var, reg);
        }
        self.parameters[&var]
    }

    fn definition(
        &mut self,
        names: Names,
        var: Var,
        arithmetic: Arithmetic,
        bindings: Bindings,
    ) -> Reg {
        let is_checked = arithmetic == Arithmetic::Checked;
        match &names.atoms[var].kind {
            &Kind::Value { id, signed, .. } => {
                self.hoist(names, id);
                let order = if signed { Order::Signed } else { Order::Unsigned };
                let reg = self.code.pure(Op::Parameter(id, order), Shape::INDEX, &[], None);
                if is_checked && !fits(names.atoms[var].range) {
                    let below = self.code.number(-1);
                    let fails = self.code.at_most(reg, below);
                    self.fail_if(fails);
                }
                reg
            }
            &Kind::Counter(id) => self.code.pure(Op::Iteration(id), Shape::INDEX, &[], None),
            Kind::Product(factors) => {
                let each = factors.iter().map(|&own| {
                    (self.atom(names, own, arithmetic, bindings), names.atoms[own].range)
                });
                let each = Vec::from_iter(each).into_iter();
                each.reduce(|a, b| self.combine(Operation::Mul, a, b, is_checked))
                    .expect("it has factors")
                    .0
            }
            Kind::Floor { of, by, .. } => match i64::try_from(*by) {
                Ok(by) => {
                    let of = self.sum(names, of, arithmetic, bindings);
                    self.code.floor(of, by)
                }
                Err(_) => {
                    let is_negative =
                        self.test(names, &Formula::negative(of.clone()), arithmetic, bindings);
                    let [below, zero] = [-1, 0].map(|own| self.code.number(own));
                    self.code.select(is_negative, below, zero)
                }
            },
            Kind::Choice { when, then, otherwise, .. } => {
                let test = self.test(names, when, arithmetic, bindings);
                let [then, otherwise] =
                    [then, otherwise].map(|arm| self.sum(names, arm, arithmetic, bindings));
                self.code.select(test, then, otherwise)
            }
            Kind::Path(..) | Kind::Last(_) => unreachable!("a kernel has no such atom in its code"),
        }
    }

    pub fn test(
        &mut self,
        names: Names,
        formula: &Formula,
        arithmetic: Arithmetic,
        bindings: Bindings,
    ) -> Reg {
        // Each part is joined at once, so that few are alive together.
        let mut join = |parts: &[Formula], needs_all: bool| {
            parts.iter().fold(self.code.truth(needs_all), |so_far, own| {
                let both = [so_far, self.test(names, own, arithmetic, bindings)];
                if needs_all { self.code.all(both) } else { self.code.any(both) }
            })
        };
        match formula {
            &Formula::Constant(holds) => self.code.truth(holds),
            Formula::All(parts) => join(parts, true),
            Formula::Any(parts) => join(parts, false),
            Formula::Zero(gap) => {
                join(&[gap.clone(), -gap.clone()].map(Formula::non_negative), true)
            }
            Formula::NonNegative(margin) => {
                // Where the constant decides, the terms are still checked for overflow.
                let terms = self.sum(names, &margin.only(|_, _| true), arithmetic, bindings);
                match i64::try_from(-margin.constant) {
                    Ok(least) => {
                        let least = self.code.number(least);
                        self.code.at_most(least, terms)
                    }
                    Err(_) => self.code.truth(margin.constant > 0),
                }
            }
        }
    }
}
