//! Products of two unknowns, such as a row length and a number of rows.
//!
//! A product `m = stride * count` is a free variable until a point gets it wrong. The search then
//! splits at a value `a` of the count. At `a` the product is linear. On either side,
//! `(stride - b) * (count - a')` has a known sign, which is a linear bound on `m`.
//!
//! For `n*di + dj = 0` with `|dj| < n`, the first split is at `di = 0`. There `dj = 0`. Above it
//! `m >= n`, and below it `m <= -n`, so no `dj` fits. That recovers the two dimensions of
//! `A[i*n + j]` from the bounds alone, and it stays exact when `j` does run into the next row.

use super::{Outcome, Point, Problem};
use crate::budget::{Budget, GaveUp};
use crate::math::{self, Formula, Linear, Var};

/// After this many splits of one product, we try single strides instead.
const MOST_ROUNDS: u32 = 4;
/// A stride with no more values than this can be tried at each of them.
const FEW_STRIDES: i128 = 32;

#[derive(Clone)]
pub struct Product {
    var: Var,
    stride: Linear,
    /// One variable, so that a projection need keep no more.
    count: Linear,
    given_count: Linear,
    rounds: u32,
}

impl Product {
    pub fn holds_at(&self, point: &Point) -> bool {
        let factors = self.stride.value_at(point).zip(self.count.value_at(point));
        factors.and_then(|(a, b)| math::product(a, b)) == Some(point[self.var.index()])
    }

    pub fn uses(&self, var: Var) -> bool {
        self.var == var || self.stride.factor(var) != 0 || self.count.factor(var) != 0
    }

    /// `(stride - b) * (count - a)`, which is linear once the product is a variable.
    fn around(&self, b: i128, a: i128) -> Option<Linear> {
        let mut tangent = Linear::from(self.var);
        tangent.add_scaled(&self.stride, -a)?;
        tangent.add_scaled(&(self.count.clone() - a), -b)?;
        Some(tangent)
    }

    /// Cases that cover every point: the count at `a`, and the four quadrants beside it.
    fn split(&self, b: i128, a: i128) -> Option<Vec<Formula>> {
        let at_count = [self.count.clone() - a, self.around(0, a)?].map(Formula::zero);
        let mut cases = vec![Formula::all(at_count)];
        for (stride_sign, stride_edge) in [(1, b), (-1, b - 1)] {
            for count_sign in [1, -1] {
                cases.push(self.quadrant(stride_edge, stride_sign, a + count_sign, count_sign)?);
            }
        }
        Some(cases)
    }

    /// The points from `b` and `a` on, in the directions of the signs.
    fn quadrant(&self, b: i128, stride_sign: i128, a: i128, count_sign: i128) -> Option<Formula> {
        let bounds = [
            self.around(b, a)?.scaled(stride_sign * count_sign)?,
            (self.stride.clone() - b).scaled(stride_sign)?,
            (self.count.clone() - a).scaled(count_sign)?,
        ];
        Some(Formula::all(bounds.map(Formula::non_negative)))
    }

    fn at_stride(&self, b: i128) -> Option<Formula> {
        Some(Formula::all([self.stride.clone() - b, self.around(b, 0)?].map(Formula::zero)))
    }
}

impl Problem {
    /// A variable that equals `stride * count`.
    pub fn product(&mut self, stride: Linear, count: Linear) -> Var {
        if let Some(known) =
            self.products.iter().find(|p| p.stride == stride && p.given_count == count)
        {
            return known.var;
        }
        let var = self.variable(self.range(&stride) * self.range(&count));
        let named = if count.terms().len() > 1 { self.name(&count).into() } else { count.clone() };
        self.products.push(Product { var, stride, count: named, given_count: count, rounds: 0 });
        var
    }

    /// Drops each product whose count can only be zero. Returns whether there was one.
    pub(super) fn settle_products(&mut self, budget: &mut Budget) -> bool {
        let before = self.products.len();
        // An outer product comes after those in its count, and must go first.
        for index in (0..before).rev() {
            let product = self.products.remove(index);
            let least_stride = self.range(&product.stride).lo;
            let sides = [1, -1]
                .into_iter()
                .map(|sign| product.quadrant(least_stride.max(1), 1, sign, sign));
            let mut is_empty = |side: Option<Formula>| {
                let Some(side) = side.map(|side| self.simplify(side)) else { return false };
                self.assuming(side, |problem| {
                    problem.contradictory || problem.solve_plain(budget) == Ok(None)
                })
            };
            if least_stride > 0 && sides.into_iter().all(&mut is_empty) {
                self.require(Formula::zero(product.count));
                self.require(Formula::zero(product.var.into()));
            } else {
                self.products.insert(index, product);
            }
        }
        self.products.len() < before
    }

    pub(super) fn refine_product(
        &mut self,
        index: usize,
        point: &Point,
        budget: &mut Budget,
    ) -> Outcome {
        let product = &self.products[index];
        let value =
            |e: &Linear| e.value_at(point).filter(|v| v.abs() < 1 << 100).ok_or(GaveUp::Overflow);
        let (stride, count) = (value(&product.stride)?, value(&product.count)?);
        let strides = self.range(&product.stride);
        let mut complete = true;
        let cases = match product.rounds {
            0 => product.split(strides.lo.max(0), 0),
            rounds if rounds < MOST_ROUNDS => product.split(stride, count),
            _ if strides.hi.saturating_sub(strides.lo) < FEW_STRIDES => {
                (strides.lo..=strides.hi).map(|b| product.at_stride(b)).collect()
            }
            _ => {
                complete = false;
                product.at_stride(stride).map(|case| vec![case])
            }
        };
        let cases = cases.ok_or(GaveUp::Overflow)?;
        self.products[index].rounds += 1;
        let outcome = self.solve_any(cases.into_iter(), budget);
        self.products[index].rounds -= 1;
        match outcome {
            Ok(None) if !complete => Err(GaveUp::Nonlinear),
            outcome => outcome,
        }
    }
}
