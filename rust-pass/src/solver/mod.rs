//! Decides formulas over the integers, and names a point that satisfies them.
//!
//! Only plain constraints go to the Omega test. Alternatives, far-away bounds (such as a type's
//! range) and products wait until a point breaks them, so most are never looked at twice.

mod number;
mod omega;
mod plain;
mod products;

mod rows;
mod shrink;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;
use smallvec::SmallVec;

use self::products::Product;
use crate::budget::{Budget, GaveUp};
use crate::math::{Formula, Interval, Linear, Term, Var, floor_div};

/// A value for each variable.
pub type Point = SmallVec<[i128; 12]>;
/// A point, a proof that there is none, or neither.
pub type Outcome = Result<Option<Point>, GaveUp>;

/// A bound this far from the origin waits until a point crosses it.
const FAR: i128 = 1 << 24;
/// A factor this large is likely the length of a row.
const LARGE_FACTOR: i128 = 8;
/// Limits the depth of the search, and so the stack.
const MOST_SPLITS: u32 = 100;

#[derive(Default)]
pub struct Problem {
    ranges: IndexVec<Var, Interval>,
    /// The ranges that requirements have narrowed, as they were before.
    narrowed: Vec<(Var, Interval)>,
    equalities: Vec<Linear>,
    inequalities: Vec<Linear>,
    /// Each with whether the search has taken it up.
    waiting: Vec<(Formula, bool)>,
    products: Vec<Product>,
    contradictory: bool,
    splits: u32,
}

impl Problem {
    pub fn variable(&mut self, range: Interval) -> Var {
        self.ranges.push(range)
    }

    pub fn range(&self, expression: &Linear) -> Interval {
        expression.range(|var| self.ranges[var])
    }

    pub fn require(&mut self, formula: Formula) {
        match formula {
            Formula::Constant(holds) => self.contradictory |= !holds,
            Formula::Zero(e) if let &[Term(var, factor @ (1 | -1))] = e.terms() => {
                self.narrow(var, Interval::point(-factor * e.constant))
            }
            Formula::NonNegative(e) if let &[Term(var, 1)] = e.terms() => {
                self.narrow(var, Interval::at_least(-e.constant))
            }
            Formula::NonNegative(e) if let &[Term(var, -1)] = e.terms() => {
                self.narrow(var, Interval::at_most(e.constant))
            }
            Formula::Zero(e) => self.equalities.push(e),
            Formula::NonNegative(e) if e.constant < FAR => self.inequalities.push(e),
            Formula::All(parts) => parts.iter().for_each(|part| self.require(part.clone())),
            waits => self.waiting.push((waits, false)),
        }
    }

    pub fn narrow(&mut self, var: Var, range: Interval) {
        let (old, new) = (self.ranges[var], self.ranges[var].meet(range));
        if new.is_empty() {
            self.contradictory = true;
        } else if new != old {
            self.narrowed.push((var, old));
            self.ranges[var] = new;
        }
    }

    /// Requires an equality. Its large factors are first gathered on variables of their own, as
    /// rows are in `512*(i - i') + (j - j') = 0`, which keeps elimination exact for the others.
    fn require_zero(&mut self, mut expression: Linear) {
        let mut gathered = Linear::default();
        loop {
            let sizes = expression.terms().iter().map(|term| term.1.abs());
            let largest = sizes.clone().max().unwrap_or(0);
            let Some(unit) =
                sizes.filter(|&size| size >= LARGE_FACTOR && size > largest / LARGE_FACTOR).min()
            else {
                break;
            };
            let rows = expression
                .only(|_, _| true)
                .map_numbers(|factor| floor_div(factor + unit / 2, unit));
            let Some(taken) = rows.scaled(unit) else { break };
            expression = &expression - &taken;
            match *rows.terms() {
                [Term(var, factor)] => gathered.add_term(var, factor * unit),
                _ => gathered.add_term(self.name(&rows), unit),
            }
        }
        self.require(Formula::zero(&expression + &gathered));
    }

    /// A new variable that equals an expression.
    pub fn name(&mut self, expression: &Linear) -> Var {
        let var = self.variable(self.range(expression));
        self.equalities.push(expression - &var.into());
        var
    }

    /// Requires a lower and an upper bound, which are one equality if they leave no room.
    pub fn require_between(&mut self, above: Formula, below: Formula) {
        match (above, below) {
            (Formula::NonNegative(a), Formula::NonNegative(b)) if (&a + &b).is_zero() => {
                self.require_zero(a)
            }
            (above, below) => {
                self.require(above);
                self.require(below);
            }
        }
    }

    pub fn simplify(&self, formula: Formula) -> Formula {
        formula.simplified(&|var| self.ranges[var])
    }

    /// Runs `work` with one more requirement, then forgets what was required meanwhile.
    pub fn assuming<T>(&mut self, formula: Formula, work: impl FnOnce(&mut Self) -> T) -> T {
        let lengths = (
            self.equalities.len(),
            self.inequalities.len(),
            self.waiting.len(),
            self.narrowed.len(),
        );
        let contradictory = self.contradictory;
        self.require(formula);
        let result = work(self);
        self.equalities.truncate(lengths.0);
        self.inequalities.truncate(lengths.1);
        self.waiting.truncate(lengths.2);
        for (var, range) in self.narrowed.drain(lengths.3..).rev() {
            self.ranges[var] = range;
        }
        self.contradictory = contradictory;
        result
    }

    pub fn solve_with(&mut self, formula: Formula, budget: &mut Budget) -> Outcome {
        self.assuming(self.simplify(formula), |problem| problem.solve(budget))
    }

    /// Looks for a point at which a variable is in a range.
    pub fn solve_in(&mut self, var: Var, range: Interval, budget: &mut Budget) -> Outcome {
        self.assuming_in(var, range, |problem| problem.solve(budget))
    }

    pub fn assuming_in<T>(
        &mut self,
        var: Var,
        range: Interval,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.assuming(Formula::TRUE, |problem| {
            problem.narrow(var, range);
            work(problem)
        })
    }

    pub fn solve(&mut self, budget: &mut Budget) -> Outcome {
        if self.contradictory {
            return Ok(None);
        }
        let Some(point) = self.solve_plain(budget)? else {
            return Ok(None);
        };
        budget.spend(self.waiting.len())?;
        if self.splits == MOST_SPLITS {
            return Err(GaveUp::Budget);
        }
        self.splits += 1;
        let outcome = self.repair(point, budget);
        self.splits -= 1;
        outcome
    }

    /// Takes up the first waiting requirement that a point breaks.
    fn repair(&mut self, point: Point, budget: &mut Budget) -> Outcome {
        let broken = |(formula, taken): &(Formula, bool)| !taken && !formula.holds_at(&point);
        if let Some(index) = self.waiting.iter().position(broken) {
            self.waiting[index].1 = true;
            let outcome = match self.waiting[index].0.clone() {
                Formula::Any(cases) => self.solve_any(cases.iter().cloned(), budget),
                Formula::NonNegative(far) => self.solve_within(far, budget),
                _ => unreachable!("nothing else waits"),
            };
            self.waiting[index].1 = false;
            return outcome;
        }
        for (var, range) in self.ranges.iter_enumerated() {
            let value = point[var.index()];
            if !range.contains(value) {
                let bound = Linear::from(var) - value.min(range.hi).max(range.lo);
                return self.solve_within(if value < range.lo { bound } else { -bound }, budget);
            }
        }
        match self.products.iter().position(|product| !product.holds_at(&point)) {
            Some(index) => self.refine_product(index, &point, budget),
            None => Ok(Some(point)),
        }
    }

    fn solve_within(&mut self, bound: Linear, budget: &mut Budget) -> Outcome {
        self.inequalities.push(bound);
        let outcome = self.solve(budget);
        self.inequalities.pop();
        outcome
    }

    fn solve_any(&mut self, cases: impl Iterator<Item = Formula>, budget: &mut Budget) -> Outcome {
        let mut outcome = Ok(None);
        for case in cases {
            match self.solve_with(case, budget) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(GaveUp::Budget) if budget.is_spent() => return Err(GaveUp::Budget),
                undecided => outcome = undecided,
            }
        }
        outcome
    }
}
