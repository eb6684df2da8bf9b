use std::cmp::Ordering;
use std::ops::{Add, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use super::{Interval, floor_div, gcd, product};

index_vec::define_index_type! {
    /// An integer unknown: an atom of a function, or a column of a problem.
    pub struct Var = u32;
}

/// Products stay below this, which leaves room for any sum that we then form.
const LARGEST: i128 = 1 << 112;

/// A variable and its factor. Packing lets an expression be moved without a call to `memcpy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Term(pub Var, pub i128);

/// A constant plus multiples of variables. Terms are sorted, and none is zero.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    terms: SmallVec<[Term; 4]>,
    pub constant: i128,
}

impl Clone for Linear {
    fn clone(&self) -> Self {
        Self { terms: SmallVec::from_slice(&self.terms), constant: self.constant }
    }
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

impl From<Var> for Linear {
    fn from(var: Var) -> Self {
        Self::term(var, 1)
    }
}

impl Linear {
    pub fn term(var: Var, factor: i128) -> Self {
        let terms = if factor == 0 { SmallVec::new() } else { smallvec![Term(var, factor)] };
        Self { terms, constant: 0 }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> + '_ {
        self.terms.iter().map(|term| term.0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn factor(&self, var: Var) -> i128 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    pub fn add_term(&mut self, var: Var, factor: i128) {
        let at = self.terms.iter().take_while(|term| term.0 < var).count();
        match self.terms.get_mut(at) {
            Some(term) if term.0 == var => {
                term.1 += factor;
                if term.1 == 0 {
                    self.terms.remove(at);
                }
            }
            _ if factor == 0 => {}
            Some(_) => self.terms.insert(at, Term(var, factor)),
            None => self.terms.push(Term(var, factor)),
        }
    }

    /// `self * factor`, unless a number grows too large.
    pub fn scaled(&self, factor: i128) -> Option<Self> {
        let mut result = Self::default();
        result.add_scaled(self, factor)?;
        Some(result)
    }

    /// Adds `other * factor`. On failure `self` is left meaningless.
    #[must_use]
    pub fn add_scaled(&mut self, other: &Self, factor: i128) -> Option<()> {
        let scale = |value| product(value, factor).filter(|p| (-LARGEST..LARGEST).contains(p));
        self.constant += scale(other.constant)?;
        for &Term(var, value) in &other.terms {
            self.add_term(var, scale(value)?);
        }
        Some(())
    }

    /// Small enough to keep: sums of a few such expressions cannot overflow.
    pub fn is_modest(&self) -> bool {
        let small = |value: i128| value.abs() < LARGEST;
        self.terms.len() <= 32 && small(self.constant) && self.terms.iter().all(|t| small(t.1))
    }

    /// The greatest common divisor of the factors, or 0 if there are none.
    pub fn content(&self) -> i128 {
        let mut common = 0;
        for &Term(_, factor) in &self.terms {
            common = if factor.abs() == 1 { 1 } else { gcd(common, factor) };
            if common == 1 {
                break;
            }
        }
        common
    }

    /// Divides by a positive divisor of every factor. The constant is rounded down.
    pub fn divided(self, divisor: i128) -> Self {
        self.map_numbers(|value| floor_div(value, divisor))
    }

    pub fn map_numbers(mut self, map: impl Fn(i128) -> i128) -> Self {
        self.constant = map(self.constant);
        self.terms.iter_mut().for_each(|term| term.1 = map(term.1));
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// The terms that pass the test, without the constant.
    pub fn only(&self, keep: impl Fn(Var, i128) -> bool) -> Self {
        let terms = self.terms.iter().copied().filter(|&Term(var, factor)| keep(var, factor));
        Self { terms: terms.collect(), constant: 0 }
    }

    /// The terms without their multiples of a stride. A factor near one, as on a diagonal, leaves the difference.
    pub fn beside_multiples(&self, stride: i128) -> Self {
        let mut rest = Self::default();
        for &Term(var, factor) in self.terms() {
            let near = (factor + stride / 2).rem_euclid(stride) - stride / 2;
            rest.add_term(var, if 8 * near.abs() <= stride { near } else { factor });
        }
        rest
    }

    pub fn range(&self, range_of: impl Fn(Var) -> Interval) -> Interval {
        let ranges = self.terms.iter().map(|&Term(var, factor)| range_of(var).scale(factor));
        ranges.fold(Interval::point(self.constant), Add::add)
    }

    /// The range of everything but one variable's term.
    pub fn range_without(&self, var: Var, range_of: impl Fn(Var) -> Interval) -> Interval {
        self.range(|other| if other == var { Interval::point(0) } else { range_of(other) })
    }

    pub fn value_at(&self, point: &[i128]) -> Option<i128> {
        self.terms.iter().try_fold(self.constant, |sum, &Term(var, factor)| {
            sum.checked_add(product(point[var.index()], factor)?)
        })
    }

    fn merged(&self, other: &Self, signed: impl Fn(i128) -> i128) -> Self {
        let mut sum = Self::from(self.constant + signed(other.constant));
        let (mut left, mut right) = (self.terms(), other.terms());
        while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
            let term;
            (term, left, right) = match a.0.cmp(&b.0) {
                Ordering::Less => (*a, left_rest, right),
                Ordering::Greater => (Term(b.0, signed(b.1)), left, right_rest),
                Ordering::Equal => (Term(a.0, a.1 + signed(b.1)), left_rest, right_rest),
            };
            if term.1 != 0 {
                sum.terms.push(term);
            }
        }
        left.iter().for_each(|&term| sum.terms.push(term));
        right.iter().for_each(|&Term(var, factor)| sum.terms.push(Term(var, signed(factor))));
        sum
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: Self) -> Linear {
        self.merged(other, |value| value)
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: Self) -> Linear {
        self.merged(other, Neg::neg)
    }
}

impl Add<i128> for Linear {
    type Output = Self;

    fn add(mut self, constant: i128) -> Self {
        self.constant += constant;
        self
    }
}

impl Sub<i128> for Linear {
    type Output = Self;

    fn sub(mut self, constant: i128) -> Self {
        self.constant -= constant;
        self
    }
}

impl Neg for Linear {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.constant = -self.constant;
        self.terms.iter_mut().for_each(|term| term.1 = -term.1);
        self
    }
}
