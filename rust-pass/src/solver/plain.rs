//! Hands a problem's plain constraints to the Omega test, in the narrowest integers that work.

use smallvec::{SmallVec, smallvec};

use super::number::Number;
use super::omega::System;
use super::rows::Rows;
use super::{FAR, Outcome, Point, Problem};
use crate::budget::{Budget, GaveUp};
use crate::math::{Interval, Linear, Term, Var};

/// A variable with fewer values than this can be tried at each of them.
const FEW_VALUES: i128 = 1024;
/// The steps that elimination gets before that is tried.
const PATIENCE: u64 = 4000;

/// The variable of each column after the first.
pub type Columns = SmallVec<[Var; 16]>;

impl Problem {
    pub(super) fn solve_plain(&mut self, budget: &mut Budget) -> Outcome {
        let mut outcome = budget.lend(PATIENCE, |budget| self.eliminate(budget));
        if outcome.is_err() {
            let used = self.equalities.iter().chain(&self.inequalities).flat_map(Linear::vars);
            let sizes =
                used.map(|var| (self.ranges[var].hi.saturating_sub(self.ranges[var].lo), var));
            outcome = match sizes.filter(|(size, _)| (1..FEW_VALUES).contains(size)).min() {
                Some((_, narrowest)) => self.solve_by_values(narrowest, budget),
                None => self.eliminate(budget),
            };
        }
        outcome
    }

    fn eliminate(&self, budget: &mut Budget) -> Outcome {
        let mut outcome = self.solve_as::<i64>(budget);
        if outcome == Err(GaveUp::Overflow) {
            outcome = self.solve_as::<i128>(budget);
        }
        if outcome == Err(GaveUp::Overflow) {
            outcome = self.solve_as::<ethnum::I256>(budget);
        }
        outcome
    }

    /// Tries each value of a variable. Large factors and dense rows defeat elimination, but not this.
    fn solve_by_values(&mut self, var: Var, budget: &mut Budget) -> Outcome {
        for value in self.ranges[var].lo..=self.ranges[var].hi {
            budget.spend(1)?;
            if let Some(point) = self
                .assuming_in(var, Interval::point(value), |problem| problem.solve_plain(budget))?
            {
                return Ok(Some(point));
            }
        }
        Ok(None)
    }

    fn solve_as<T: Number>(&self, budget: &mut Budget) -> Outcome {
        budget.spend(1)?;
        let mut point: Point =
            self.ranges.iter().map(|range| range.lo.max(range.hi.min(0))).collect();
        let value = |expression: &Linear| expression.value_at(&point);
        if self.equalities.iter().all(|e| value(e) == Some(0))
            && self.inequalities.iter().all(|e| value(e) >= Some(0))
        {
            return Ok(Some(point));
        }
        let (system, columns) = self.system::<T>()?;
        let Some(values) = system.solve(budget)? else { return Ok(None) };
        for (var, value) in columns.into_iter().zip(&values[1..]) {
            point[var.index()] = value.to_wide()?;
        }
        Ok(Some(point))
    }

    /// The constraints as tables. A variable that is fixed, or that none of them uses, gets no column.
    pub(super) fn system<T: Number>(&self) -> Result<(System<T>, Columns), GaveUp> {
        let mut columns = Columns::new();
        let mut column_of: SmallVec<[u32; 32]> = smallvec![0; self.ranges.len()];
        for var in self.equalities.iter().chain(&self.inequalities).flat_map(Linear::vars) {
            if column_of[var.index()] == 0 && self.ranges[var].lo != self.ranges[var].hi {
                columns.push(var);
                column_of[var.index()] = columns.len() as u32;
            }
        }
        let width = columns.len() + 1;
        let table = |expressions: &[Linear], spare| {
            let mut rows = Rows::new(width, expressions.len() + spare);
            for expression in expressions {
                let row = rows.push_zeros();
                row[0] = T::from_wide(expression.constant)?;
                for &Term(var, factor) in expression.terms() {
                    let factor = T::from_wide(factor)?;
                    match column_of[var.index()] {
                        0 => {
                            row[0] =
                                row[0].plus(factor.times(T::from_wide(self.ranges[var].lo)?)?)?
                        }
                        column => row[column as usize] = factor,
                    }
                }
            }
            Ok(rows)
        };
        let mut system = System {
            equalities: table(&self.equalities, 1)?,
            inequalities: table(&self.inequalities, 2 * width)?,
        };
        for (index, &var) in columns.iter().enumerate() {
            for (constant, factor) in [(-self.ranges[var].lo, 1), (self.ranges[var].hi, -1)] {
                if constant < FAR {
                    let row = system.inequalities.push_zeros();
                    (row[0], row[index + 1]) = (T::from_wide(constant)?, T::from_wide(factor)?);
                }
            }
        }
        Ok((system, columns))
    }
}
