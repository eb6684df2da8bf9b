//! Turns expressions over atoms into a problem for the solver.
//!
//! A problem speaks of two instances, the source and the destination. They are in the same
//! iteration of the outer `shared` loops, so an atom that changes only in those is one variable.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::domain::ranges::Ranges;
use crate::math::{Formula, Interval, Linear, Term, Var, gcd};
use crate::solver::Problem;
use crate::symbolic::atoms::{Atom, Atoms, Factors, Kind, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Src,
    Dst,
}

/// A product of the problem's variables, and its factor.
type Monomial = (Factors, i128);

pub struct Lowering<'a> {
    atoms: &'a Atoms,
    ranges: [&'a Ranges; 2],
    pub shared: u32,
    /// Takes every wrap of a wide integer as not happening.
    pub without_wraps: bool,
    pub problem: Problem,
    /// An atom, its side (the source's if it is shared), and its variable.
    pub variables: SmallVec<[(Var, Side, Var); 16]>,
}

impl<'a> Lowering<'a> {
    pub fn new(atoms: &'a Atoms, ranges: [&'a Ranges; 2], shared: u32) -> Self {
        Self {
            atoms,
            ranges,
            shared,
            without_wraps: false,
            problem: Problem::default(),
            variables: SmallVec::new(),
        }
    }

    pub fn require(&mut self, side: Side, formula: &Formula) -> Option<()> {
        let lowered = self.formula(side, formula)?;
        self.problem.require(lowered);
        Some(())
    }

    pub fn formula(&mut self, side: Side, formula: &Formula) -> Option<Formula> {
        let lowered = formula.map(&mut |expression| self.expression(side, expression))?;
        Some(self.problem.simplify(lowered))
    }

    pub fn expression(&mut self, side: Side, expression: &Linear) -> Option<Linear> {
        self.sum(&[(side, expression)])
    }

    /// The source's expression minus the destination's.
    pub fn difference(&mut self, src: &Linear, dst: &Linear) -> Option<Linear> {
        let is_shared = |var, _| self.atoms[var].summary.depth <= self.shared;
        let common = dst.only(is_shared);
        self.sum(&[(Side::Src, &(src - &common)), (Side::Dst, &(&common - dst))])
    }

    fn sum(&mut self, parts: &[(Side, &Linear)]) -> Option<Linear> {
        let mut linear = Linear::default();
        let mut products: SmallVec<[Monomial; 6]> = SmallVec::new();
        for &(side, expression) in parts {
            linear.constant += expression.constant;
            for &Term(atom, factor) in expression.terms() {
                match &self.atoms[atom].kind {
                    Kind::Product(atoms)
                        if atoms.iter().any(|&atom| self.is_assumed_zero(atom)) => {}
                    Kind::Product(atoms) => {
                        let vars = atoms.iter().map(|&atom| self.variable(side, atom));
                        products.push((vars.collect::<Option<_>>()?, factor));
                    }
                    _ if self.is_assumed_zero(atom) => {}
                    _ => linear.add_term(self.variable(side, atom)?, factor),
                }
            }
        }
        self.factorise(linear, products)
    }

    fn is_assumed_zero(&self, atom: Var) -> bool {
        self.without_wraps && self.atoms[atom].kind.is_wrap()
    }

    /// Writes a polynomial in Horner's form, so that `n*i - n*i' + n` is one product `n * (i - i' + 1)`.
    fn factorise(
        &mut self,
        mut linear: Linear,
        mut products: SmallVec<[Monomial; 6]>,
    ) -> Option<Linear> {
        // Each as a stride and a count in lowest terms.
        let mut found: SmallVec<[(Linear, Linear); 2]> = SmallVec::new();
        while let Some(stride) = self.likeliest_stride(&products) {
            let own = linear.factor(stride);
            linear.add_term(stride, -own);
            let (mut count, mut deeper) = (Linear::from(own), SmallVec::new());
            for (mut factors, factor) in std::mem::take(&mut products) {
                let Some(at) = factors.iter().position(|&var| var == stride) else {
                    products.push((factors, factor));
                    continue;
                };
                factors.remove(at);
                match factors[..] {
                    [single] => count.add_term(single, factor),
                    _ => deeper.push((factors, factor)),
                }
            }
            let count = self.factorise(count, deeper)?;
            let Some(&Term(_, leading)) = count.terms().first() else {
                linear.add_term(stride, count.constant);
                continue;
            };
            let unit = gcd(count.content(), count.constant) * leading.signum();
            let count = count.map_numbers(|number| number / unit);
            match found.iter_mut().find(|known| known.1 == count) {
                Some(known) => known.0.add_term(stride, unit),
                None => found.push((Linear::term(stride, unit), count)),
            }
        }
        for (stride, count) in found {
            let unit = stride.content() * stride.terms().first()?.1.signum();
            linear.add_term(
                self.problem.product(stride.map_numbers(|number| number / unit), count),
                unit,
            );
        }
        Some(linear)
    }

    /// The factor that changes least often, and among those the one that occurs most.
    fn likeliest_stride(&self, products: &[Monomial]) -> Option<Var> {
        products.iter().flat_map(|term| term.0.iter().copied()).min_by_key(|var| {
            let atom = self
                .variables
                .iter()
                .find(|entry| entry.2 == *var)
                .map(|entry| &self.atoms[entry.0]);
            let uses = products.iter().filter(|term| term.0.contains(var)).count();
            (
                atom.map(|atom| (matches!(atom.kind, Kind::Counter(_)), atom.summary.depth)),
                Reverse(uses),
                *var,
            )
        })
    }

    /// Says that every counter and every integer input is from 0 to `most`.
    pub fn small_integers(&self, most: i128) -> Formula {
        let is_integer = |atom: &Atom| {
            matches!(atom.kind, Kind::Counter(_) | Kind::Value { .. })
                && !atom.summary.has(Traits::POINTER)
        };
        let integers = self.variables.iter().filter(|entry| is_integer(&self.atoms[entry.0]));
        Formula::all(integers.map(|entry| Formula::within(&entry.2.into(), Interval::new(0, most))))
    }

    pub fn variable(&mut self, side: Side, atom: Var) -> Option<Var> {
        let atoms = self.atoms;
        let is_shared = atoms[atom].summary.depth <= self.shared;
        let side = if is_shared { Side::Src } else { side };
        if let Some(known) = self.variables.iter().find(|entry| entry.0 == atom && entry.1 == side)
        {
            return Some(known.2);
        }
        let mut range = self.ranges[side as usize].of_atom(atoms, atom);
        if is_shared {
            range = range.meet(self.ranges[1].of_atom(atoms, atom));
        }
        if range.is_empty() {
            self.problem.require(Formula::FALSE);
            range = atoms[atom].range;
        }
        let var = self.problem.variable(range);
        self.variables.push((atom, side, var));
        let definition = match &atoms[atom].kind {
            Kind::Floor { of, by, .. } => {
                let remainder = &self.expression(side, of)? - &Linear::term(var, *by);
                Formula::within(&remainder, Interval::new(0, by - 1))
            }
            Kind::Choice { when, then, otherwise, .. } => {
                let when = self.formula(side, when)?;
                let mut is = |arm| Some(Formula::zero(&self.expression(side, arm)? - &var.into()));
                let (then, otherwise) = (is(then)?, is(otherwise)?);
                Formula::select(when, then, otherwise)
            }
            _ => return Some(var),
        };
        self.problem.require(definition);
        Some(var)
    }
}
