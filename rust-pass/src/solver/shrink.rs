//! Shrinks a problem to the few variables that many questions will be asked about.
//!
//! Only exact eliminations are made, so the answers stay the same. Far bounds of the variables
//! that go are dropped, which can only add points, and none while all other numbers are small.

use smallvec::SmallVec;

use super::{FAR, Problem};
use crate::budget::{Budget, GaveUp};
use crate::math::{Formula, Linear, Term, Var};

const MOST_ROUNDS: usize = 3;

impl Problem {
    /// Afterwards, only the values of `kept` mean anything in a point. Not for use while assuming.
    pub fn project(&mut self, kept: &[Var], budget: &mut Budget) {
        for _ in 0..MOST_ROUNDS {
            let fixed = self.fixed_count();
            if self.contradictory
                || self.has_large_numbers()
                || self.eliminate_all_but(kept, budget).is_err()
            {
                return;
            }
            self.narrow_by_equalities();
            let is_simpler = self.settle_products(budget) || self.fixed_count() > fixed;
            if !is_simpler || self.equalities.len() + self.inequalities.len() == 0 {
                return;
            }
        }
    }

    fn fixed_count(&self) -> usize {
        self.ranges.iter().filter(|range| range.lo == range.hi).count()
    }

    fn has_large_numbers(&self) -> bool {
        let is_large = |e: &Linear| {
            e.constant.abs() >= FAR || e.terms().iter().any(|term| term.1.abs() >= FAR)
        };
        self.equalities.iter().chain(&self.inequalities).any(is_large)
            || self.ranges.iter().any(|range| range.lo >= FAR || range.hi <= -FAR)
    }

    fn eliminate_all_but(&mut self, kept: &[Var], budget: &mut Budget) -> Result<(), GaveUp> {
        let (mut system, columns) = self.system::<i64>()?;
        let waits_on = |var: Var| {
            let uses =
                |formula: &Formula| formula.fold(false, &|seen, e| seen || e.factor(var) != 0);
            self.waiting.iter().any(|entry| uses(&entry.0))
                || self.products.iter().any(|product| product.uses(var))
        };
        let is_free = columns.iter().map(|&var| !kept.contains(&var) && !waits_on(var));
        let is_free: SmallVec<[bool; 16]> = [false].into_iter().chain(is_free).collect();
        self.contradictory = !system.project(&is_free, budget)?;
        let expression = |row: &[i64]| {
            let mut expression = Linear::from(i128::from(row[0]));
            columns
                .iter()
                .zip(&row[1..])
                .filter(|term| *term.1 != 0)
                .for_each(|(&var, &factor)| expression.add_term(var, factor.into()));
            expression
        };
        self.equalities.clear();
        self.inequalities.clear();
        system.equalities.iter().for_each(|row| self.require(Formula::zero(expression(row))));
        system
            .inequalities
            .iter()
            .for_each(|row| self.require(Formula::non_negative(expression(row))));
        Ok(())
    }

    /// In `512*t + d = 0` with `|d| < 512`, this finds `t = 0`.
    fn narrow_by_equalities(&mut self) {
        for index in 0..self.equalities.len() {
            let equality = self.equalities[index].clone();
            let mut terms = SmallVec::<[_; 4]>::from_slice(equality.terms());
            terms.sort_by_key(|term| -term.1.abs());
            for Term(var, factor) in terms {
                let rest = equality.range_without(var, |other| self.ranges[other]);
                self.narrow(var, rest.scale(-factor.signum()).exact_quotients(factor.abs()));
            }
        }
    }
}
