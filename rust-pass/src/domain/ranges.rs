//! The ranges that atoms keep to at one place in a function.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::math::{Formula, Interval, Linear, Term, Var, floor_div};
use crate::symbolic::atoms::{Atoms, Summary, Traits};

/// Older ranges are forgotten, so that a long chain of tests costs linear time.
const MOST_RANGES: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Ranges {
    known: SmallVec<[(Var, Interval); 6]>,
    /// Covers the masks of those atoms.
    mask: u64,
    /// Changes with the contents, so that atoms can remember their ranges under it.
    edition: u64,
}

impl PartialEq for Ranges {
    fn eq(&self, other: &Self) -> bool {
        self.known == other.known
    }
}

impl Eq for Ranges {}

impl Hash for Ranges {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.known.hash(state);
    }
}

impl Ranges {
    pub fn of_atom(&self, atoms: &Atoms, var: Var) -> Interval {
        let atom = &atoms[var];
        if atom.summary.mask & self.mask == 0 {
            return atom.range;
        }
        let known =
            self.known.iter().find(|entry| entry.0 == var).map_or(atom.range, |entry| entry.1);
        if !atom.summary.has(Traits::PIECEWISE | Traits::PRODUCT) {
            return known;
        }
        if atom.latest_range.get().0 != self.edition {
            let range =
                known.meet(atoms.range_of_parts(&atom.kind, &|part| self.of_atom(atoms, part)));
            atom.latest_range.set((self.edition, range));
        }
        atom.latest_range.get().1
    }

    pub fn of(&self, atoms: &Atoms, expression: &Linear) -> Interval {
        atoms.range_given(expression, &|var| self.of_atom(atoms, var))
    }

    pub fn simplify(&self, atoms: &Atoms, formula: Formula) -> Formula {
        formula.simplified(&|var| self.of_atom(atoms, var))
    }

    pub fn mask(&self) -> u64 {
        self.mask
    }

    pub fn only(&self, atoms: &Atoms, keep: impl Fn(Summary) -> bool) -> Self {
        let known: SmallVec<[(Var, Interval); 6]> =
            self.known.iter().copied().filter(|entry| keep(atoms[entry.0].summary)).collect();
        Self {
            mask: known.iter().fold(0, |mask, entry| mask | atoms[entry.0].summary.mask),
            known,
            edition: atoms.new_edition(),
        }
    }

    /// Whether the two leave no value for some atom that is the same in the outer `shared` loops.
    pub fn conflict(&self, other: &Self, atoms: &Atoms, shared: u32) -> bool {
        self.known.iter().any(|&(var, range)| {
            atoms[var].summary.depth <= shared
                && other.known.iter().any(|entry| entry.0 == var && entry.1.meet(range).is_empty())
        })
    }

    /// Whether a fact only restates the range of a simple atom.
    pub fn imply(&self, atoms: &Atoms, fact: &Formula) -> bool {
        let (Formula::NonNegative(e) | Formula::Zero(e)) = fact else { return false };
        matches!(*e.terms(), [Term(var, _)] if atoms[var].summary.weight == 1)
            && self.simplify(atoms, fact.clone()) == Formula::TRUE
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
        for &Term(var, factor) in expression.terms().iter().take(6) {
            let rest = expression.range_without(var, |other| self.of_atom(atoms, other));
            let Some(slack) = rest.upper() else { continue };
            let bound = floor_div(slack, factor.abs());
            let old = self.of_atom(atoms, var);
            let new = old.meet(if factor > 0 {
                Interval::at_least(-bound)
            } else {
                Interval::at_most(bound)
            });
            // An empty range means dead code, which the facts themselves will show.
            if new != old && !new.is_empty() {
                self.known.retain(|entry| entry.0 != var);
                if self.known.len() == MOST_RANGES {
                    self.known.remove(0);
                }
                self.known.push((var, new));
                self.mask |= atoms[var].summary.mask;
                self.edition = atoms.new_edition();
            }
        }
    }
}
