//! The constraints on a schedule's variables, and what the enclosing loops and tests make sure of.
//! Each constraint is an expression that is at least zero.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Lowered, Lowerer};
use crate::budget::Budget;
use crate::math::projection::{self, substituted};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::optimiser::kernel::Names;
use crate::optimiser::loops::Reg;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::{Entry, is_variable};
use crate::solver::Problem;

/// Each is at least zero.
type Constraints = Vec<Linear>;

/// With a larger parameter the original runs. That keeps the new loops' arithmetic from overflowing.
const LARGEST_PARAMETER: i128 = 1 << 36;
const LARGEST_VALUE: i128 = 1 << 62;
const MOST_CONSTRAINTS: usize = 300;
const STEPS: u64 = 20_000;

#[derive(Default)]
pub struct Context {
    pub known: Vec<Linear>,
    /// Each sum of parameters has a variable.
    parameters: Vec<(Linear, Var)>,
    /// A level's variable has its range once its loop is made.
    pub ranges: FxHashMap<Var, Interval>,
    projections: FxHashMap<(Constraints, Vec<Var>), Rc<Constraints>>,
}

/// A statement, as far as the scan has come.
#[derive(Clone)]
pub struct Member {
    pub entry: Rc<Entry>,
    /// Its domain, with what follows from that for each of its outer levels. Equal domains share this.
    pub domain: Rc<Vec<Linear>>,
    /// The part of that which no enclosing loop or test has seen to.
    pub pending: Vec<Linear>,
}

impl Member {
    /// How many of its levels it takes to test a constraint.
    pub fn depth_of(&self, constraint: &Linear) -> usize {
        self.entry
            .levels
            .iter()
            .rposition(|own| constraint.factor(own.var) != 0)
            .map_or(0, |at| at + 1)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.domain, &other.domain)
    }
}

/// One member for each domain.
pub fn classes(members: &[Member]) -> Vec<&Member> {
    members.iter().unique_by(|own| Rc::as_ptr(&own.domain)).collect()
}

impl Context {
    /// False only if no point of the context meets the constraints.
    pub fn is_feasible<'l>(&'l self, constraints: impl Iterator<Item = &'l Linear>) -> bool {
        let (mut problem, mut columns) = (Problem::default(), Vec::new());
        for constraint in constraints.chain(&self.known) {
            let mut own = Linear::from(constraint.constant);
            for &Term(var, factor) in constraint.terms() {
                let column = columns.iter().position(|&own| own == var).unwrap_or_else(|| {
                    let is_parameter = self.parameters.iter().any(|own| own.1 == var);
                    columns.push(var);
                    problem
                        .variable(if is_parameter { self.ranges[&var] } else { Interval::ALL })
                        .index()
                });
                own.add_term(Var::new(column), factor);
            }
            problem.require(Formula::non_negative(own));
        }
        problem.solve(&mut Budget::new(STEPS)) != Ok(None)
    }

    pub fn implies<'l>(
        &'l self,
        others: impl Iterator<Item = &'l Linear> + Clone,
        constraint: &Linear,
    ) -> bool {
        let all = || others.clone().chain(&self.known);
        if all().any(|own| own.terms() == constraint.terms() && own.constant <= constraint.constant)
        {
            return true;
        }
        // Nothing else keeps a variable from going far that way.
        let is_free = |&Term(var, factor): &Term| {
            self.parameters.iter().all(|own| own.1 != var)
                && all().all(|own| own.factor(var).signum() != factor.signum())
        };
        let broken = -constraint.clone() - 1;
        !constraint.terms().iter().any(is_free)
            && !self.is_feasible(others.collect_vec().into_iter().chain([&broken]))
    }

    /// Drops what follows from the rest, and from `given`. Later constraints are the more derived, and go first.
    pub fn essential(&self, mut constraints: Vec<Linear>, given: &[Linear]) -> Vec<Linear> {
        for index in (0..constraints.len()).rev() {
            let others = constraints[..index].iter().chain(&constraints[index + 1..]).chain(given);
            if self.implies(others, &constraints[index]) {
                constraints.remove(index);
            }
        }
        constraints
    }

    /// Bounds on each variable in those before it, which together say what the domain does. They hold in any context.
    fn project(&mut self, domain: Vec<Linear>, variables: Vec<Var>) -> Option<Rc<Vec<Linear>>> {
        let key = (domain, variables);
        if let Some(known) = self.projections.get(&key) {
            return Some(known.clone());
        }
        let (context, mut outer, mut all) =
            (std::mem::take(&mut self.known), key.0.clone(), Vec::new());
        let is_done = key.1.iter().rev().try_for_each(|&var| {
            let (own, rest): (Vec<_>, Vec<_>) =
                outer.drain(..).partition(|own| own.factor(var) != 0);
            let own = self.essential(own, &rest);
            outer = projection::eliminate(&[&rest[..], &own].concat(), var)?.0;
            all.extend(own);
            (outer.len() <= MOST_CONSTRAINTS).then_some(())
        });
        all.extend(self.essential(outer, &[]));
        self.known = context;
        is_done.map(|()| self.projections.entry(key).or_insert(all.into()).clone())
    }

    /// The reverse of [`Lowerer::translate`].
    pub fn with_parameters(&self, constraint: &Linear) -> Option<Linear> {
        self.parameters
            .iter()
            .try_fold(constraint.clone(), |own, (sum, var)| substituted(&own, *var, sum))
    }
}

impl Lowerer<'_> {
    /// Puts one variable in the place of a constraint's parameters.
    pub fn translate(&mut self, constraint: &Linear) -> Linear {
        let rest = constraint.only(|var, _| !is_variable(var));
        let Some(&Term(_, leading)) = rest.terms().first() else { return constraint.clone() };
        let (mut result, unit) = (constraint - &rest, rest.content() * leading.signum());
        let sum = rest.map_numbers(|factor| factor / unit);
        let known = self.context.parameters.iter().find(|own| own.0 == sum).map(|own| own.1);
        let var = known.unwrap_or_else(|| {
            let (names, var) =
                (Names { kernel: self.kernel, atoms: self.checker.atoms }, self.schedule.fresh());
            let ordinary = Interval::new(-LARGEST_PARAMETER, LARGEST_PARAMETER);
            self.out.require(names, &names.atoms.simplify(Formula::within(&sum, ordinary)));
            self.bound.insert(var, self.out.at_entry(names, &sum));
            self.context.ranges.insert(var, ordinary.meet(names.atoms.range(&sum)));
            self.context.parameters.push((sum, var));
            var
        });
        result.add_term(var, unit);
        result
    }

    /// Absent if it has no instances.
    pub fn member(&mut self, entry: Entry) -> Lowered<Option<Member>> {
        let mut constraints = Vec::new();
        for constraint in entry.domain(self.kernel).ok_or(Obstacle::NoBounds)? {
            projection::add(&mut constraints, self.translate(&constraint));
        }
        if !self.context.is_feasible(constraints.iter()) {
            return Ok(None);
        }
        for level in &entry.levels {
            self.context.ranges.extend(
                level
                    .copies()
                    .map(|own| (level.var, Interval::new(-2 * own.0 as i128, 2 * own.0 as i128))),
            );
        }
        let variables = entry.levels.iter().map(|own| own.var).collect();
        let domain = self.context.project(constraints, variables).ok_or(Obstacle::NoBounds)?;
        let pending =
            domain.iter().filter(|own| !self.context.known.contains(own)).cloned().collect();
        Ok(Some(Member { entry: entry.into(), domain, pending }))
    }

    pub fn assuming<T>(&mut self, constraints: &[Linear], work: impl FnOnce(&mut Self) -> T) -> T {
        self.context.known.extend_from_slice(constraints);
        let result = work(self);
        self.context.known.truncate(self.context.known.len() - constraints.len());
        result
    }

    /// An expression in the variables that are bound.
    pub fn value_of(&mut self, expression: &Linear) -> Lowered<Reg> {
        let range = |var| self.context.ranges.get(&var).copied().unwrap_or(Interval::ALL);
        let sizes = expression
            .terms()
            .iter()
            .map(|&Term(var, factor)| range(var).scale(factor).magnitude().max(factor.abs()));
        if sizes.fold(expression.constant.abs(), i128::saturating_add) >= LARGEST_VALUE {
            return Err(Obstacle::NoBounds);
        }
        let code = &mut self.out.code;
        let mut terms = vec![code.number(expression.constant as i64)];
        terms.extend(
            expression
                .terms()
                .iter()
                .map(|&Term(var, factor)| code.times(self.bound[&var], factor as i64)),
        );
        Ok(code.sum(terms))
    }

    pub fn holds(&mut self, constraints: &[Linear]) -> Lowered<Reg> {
        let mut tests = Vec::new();
        for constraint in constraints {
            // What changes most often stands alone, so that the other side can leave its loop.
            let inner = constraint.vars().max_by_key(|var| self.out.code.depth(self.bound[var]));
            let own = constraint.only(|var, _| Some(var) == inner);
            let sides = match own.terms().iter().all(|term| term.1 > 0) {
                true => [&own - constraint, own],
                false => [-own.clone(), constraint - &own],
            };
            let (small, large) = (self.value_of(&sides[0])?, self.value_of(&sides[1])?);
            tests.push(self.out.code.at_most(small, large));
        }
        Ok(self.out.code.all(tests))
    }

    /// The first value that some constraints allow a variable if the sign is positive, and else its
    /// last, with a range for that.
    pub fn end(
        &mut self,
        constraints: &[Linear],
        var: Var,
        sign: i128,
    ) -> Lowered<Option<(Reg, Interval)>> {
        let (mut ends, mut ranges) = (Vec::new(), Vec::new());
        for bound in constraints.iter().filter(|own| own.factor(var).signum() == sign) {
            let (factor, rest) =
                (bound.factor(var).abs(), bound.only(|own, _| own != var) + bound.constant);
            let scaled = if sign > 0 { -rest + (factor - 1) } else { rest };
            let of = self.value_of(&scaled)?;
            ends.push(self.out.code.floor(of, factor.try_into().map_err(|_| Obstacle::NoBounds)?));
            ranges
                .push(scaled.range(|own| self.context.ranges[&own]).floor_div(factor).scale(sign));
        }
        let range = ranges.into_iter().reduce(|a, b| Interval::new(a.lo.max(b.lo), a.hi.max(b.hi)));
        Ok(self.out.code.extreme(sign > 0, ends).zip(range.map(|own| own.scale(sign))))
    }

    /// Both ends, which the constraints must have.
    pub fn ends(&mut self, constraints: &[Linear], var: Var) -> Lowered<[Reg; 2]> {
        let (first, last) = (self.end(constraints, var, 1)?, self.end(constraints, var, -1)?);
        first.zip(last).map(|(first, last)| [first.0, last.0]).ok_or(Obstacle::NoBounds)
    }
}
