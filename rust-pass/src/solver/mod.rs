//! Decides formulas over the integers, and names a point that satisfies them.
//!
//! Only plain constraints go to the Omega test. Alternatives, far-away bounds (such as a type's
//! range) and products wait until a point breaks them, so most are never looked at twice.

mod number;
mod omega;
mod products;
mod rows;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;
use smallvec::SmallVec;

use self::number::Number;
use self::omega::System;
use self::products::Product;
use self::rows::Rows;
use crate::budget::{Budget, GaveUp};
use crate::math::{Formula, Interval, Linear, Var};

/// A value for each variable.
pub type Point = SmallVec<[i128; 12]>;
/// A point, a proof that there is none, or neither.
pub type Outcome = Result<Option<Point>, GaveUp>;

/// A bound this far from the origin waits until a point crosses it.
const FAR: i128 = 1 << 24;
/// A variable with fewer values than this can be tried at each of them.
const FEW_VALUES: i128 = 1024;
/// Limits the depth of the search, and so the stack.
const MOST_SPLITS: u32 = 100;

#[derive(Default)]
pub struct Problem {
    ranges: IndexVec<Var, Interval>,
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
            Formula::Zero(e) => self.equalities.push(e),
            Formula::NonNegative(e) if e.constant < FAR => self.inequalities.push(e),
            Formula::All(parts) => parts.iter().for_each(|part| self.require(part.clone())),
            waits => self.waiting.push((waits, false)),
        }
    }

    /// Requires a lower and an upper bound, which are one equality if they leave no room.
    pub fn require_between(&mut self, above: Formula, below: Formula) {
        match (above, below) {
            (Formula::NonNegative(a), Formula::NonNegative(b)) if (&a + &b).is_zero() => self.equalities.push(a),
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
        let lengths = (self.equalities.len(), self.inequalities.len(), self.waiting.len());
        let contradictory = self.contradictory;
        self.require(formula);
        let result = work(self);
        self.equalities.truncate(lengths.0);
        self.inequalities.truncate(lengths.1);
        self.waiting.truncate(lengths.2);
        self.contradictory = contradictory;
        result
    }

    pub fn solve_with(&mut self, formula: Formula, budget: &mut Budget) -> Outcome {
        self.assuming(self.simplify(formula), |problem| problem.solve(budget))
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

    fn solve_plain(&mut self, budget: &mut Budget) -> Outcome {
        let mut outcome = self.solve_as::<i64>(budget);
        if outcome == Err(GaveUp::Overflow) {
            outcome = self.solve_as::<i128>(budget);
        }
        if outcome == Err(GaveUp::Overflow) {
            outcome = self.solve_as::<ethnum::I256>(budget);
        }
        outcome.or_else(|why| self.solve_by_values(why, budget))
    }

    /// Tries each value of the narrowest variable. Large factors defeat elimination, but not this.
    fn solve_by_values(&mut self, why: GaveUp, budget: &mut Budget) -> Outcome {
        let used = self.equalities.iter().chain(&self.inequalities).flat_map(Linear::vars);
        let sizes = used.map(|var| (self.ranges[var].hi.saturating_sub(self.ranges[var].lo), var));
        let (_, var) = sizes.filter(|(size, _)| (1..FEW_VALUES).contains(size)).min().ok_or(why)?;
        let range = self.ranges[var];
        let mut outcome = Ok(None);
        for value in range.lo..=range.hi {
            budget.spend(1).inspect_err(|_| self.ranges[var] = range)?;
            self.ranges[var] = Interval::point(value);
            self.equalities.push(Linear::from(var) - value);
            outcome = self.solve_plain(budget);
            self.equalities.pop();
            if outcome != Ok(None) {
                break;
            }
        }
        self.ranges[var] = range;
        outcome
    }

    fn solve_as<T: Number>(&self, budget: &mut Budget) -> Outcome {
        let width = self.ranges.len() + 1;
        let table = |expressions: &[Linear], spare| {
            let mut rows = Rows::new(width, expressions.len() + spare);
            for expression in expressions {
                let row = rows.push_zeros();
                row[0] = T::from_wide(expression.constant)?;
                for &(var, factor) in expression.terms() {
                    row[var.index() + 1] = T::from_wide(factor)?;
                }
            }
            Ok(rows)
        };
        let mut system = System {
            equalities: table(&self.equalities, 0)?,
            inequalities: table(&self.inequalities, 2 * width)?,
        };
        for (index, range) in self.ranges.iter().enumerate() {
            for (constant, factor) in [(-range.lo, 1), (range.hi, -1)] {
                if constant < FAR {
                    let row = system.inequalities.push_zeros();
                    (row[0], row[index + 1]) = (T::from_wide(constant)?, T::from_wide(factor)?);
                }
            }
        }
        let point = system.solve(budget)?;
        point.map(|point| point[1..].iter().map(|value| value.to_wide()).collect()).transpose()
    }
}
