//! The ranges that atoms keep to at one place in a function.

use smallvec::SmallVec;

use crate::math::{Formula, Interval, Linear, Var, floor_div};
use crate::symbolic::atoms::{Atoms, Traits};

/// Older ranges are forgotten, so that a long chain of tests costs linear time.
const MOST_RANGES: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ranges(SmallVec<[(Var, Interval); 6]>);

impl Ranges {
    pub fn of_atom(&self, atoms: &Atoms, var: Var) -> Interval {
        let atom = &atoms[var];
        let known = self.0.iter().find(|entry| entry.0 == var).map_or(atom.range, |entry| entry.1);
        if !atom.summary.has(Traits::PIECEWISE | Traits::PRODUCT) {
            return known;
        }
        known.meet(atoms.range_of_parts(&atom.kind, &|part| self.of_atom(atoms, part)))
    }

    pub fn of(&self, atoms: &Atoms, expression: &Linear) -> Interval {
        expression.range(|var| self.of_atom(atoms, var))
    }

    pub fn simplify(&self, atoms: &Atoms, formula: Formula) -> Formula {
        formula.simplified(&|var| self.of_atom(atoms, var))
    }

    pub fn only(&self, keep: impl Fn(Var) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|entry| keep(entry.0)).collect())
    }

    /// Narrows the range of each atom of a fact, given those of the others.
    pub fn learn(&mut self, atoms: &Atoms, fact: &Formula) {
        match fact {
            Formula::NonNegative(e) => self.learn_non_negative(atoms, e),
            Formula::Zero(e) => {
                self.learn_non_negative(atoms, e);
                self.learn_non_negative(atoms, &-e.clone());
            }
            _ => {}
        }
    }

    fn learn_non_negative(&mut self, atoms: &Atoms, expression: &Linear) {
        for &(var, factor) in expression.terms().iter().take(6) {
            let others = |other| if other == var { Interval::point(0) } else { self.of_atom(atoms, other) };
            let Some(slack) = expression.range(others).upper() else { continue };
            let bound = floor_div(slack, factor.abs());
            let old = self.of_atom(atoms, var);
            let new = old.meet(if factor > 0 { Interval::at_least(-bound) } else { Interval::at_most(bound) });
            // An empty range means dead code, which the facts themselves will show.
            if new != old && !new.is_empty() {
                self.0.retain(|entry| entry.0 != var);
                if self.0.len() == MOST_RANGES {
                    self.0.remove(0);
                }
                self.0.push((var, new));
                // A bound on a maximum from above, or on a minimum from below, holds of both arms.
                if let Some((is_maximum, arms)) = atoms[var].kind.as_extremum() && is_maximum == (factor < 0) {
                    arms.into_iter().for_each(|arm| self.learn_non_negative(atoms, &(if is_maximum { -arm.clone() } else { arm.clone() } + bound)));
                }
            }
        }
    }
}
