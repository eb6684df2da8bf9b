//! Rebuilds expressions with some atoms replaced, at any depth.

use super::atoms::{Atoms, Kind, Summary, Traits};
use crate::math::{Formula, Linear, Term, Var};

pub trait Rewriter {
    /// Whether anything in an atom with this summary can change.
    fn concerns(&self, summary: Summary) -> bool;

    /// What to put in an atom's place, before its parts are looked at.
    fn replace(&mut self, _atoms: &Atoms, _var: Var) -> Option<Linear> {
        None
    }

    /// What to put in the place of a floor or a choice whose parts are rewritten.
    fn resolve(&mut self, _atoms: &Atoms, _var: Var) -> Option<Linear> {
        None
    }
}

/// Puts an expression in the place of a simple atom.
pub struct Substitution<'a> {
    var: Var,
    mask: u64,
    value: &'a Linear,
}

impl<'a> Substitution<'a> {
    pub fn new(atoms: &Atoms, var: Var, value: &'a Linear) -> Self {
        Self { var, mask: atoms[var].summary.mask, value }
    }
}

impl Rewriter for Substitution<'_> {
    fn concerns(&self, summary: Summary) -> bool {
        summary.mask & self.mask != 0
    }

    fn replace(&mut self, _: &Atoms, var: Var) -> Option<Linear> {
        (var == self.var).then(|| self.value.clone())
    }
}

struct WithoutWraps;

impl Rewriter for WithoutWraps {
    fn concerns(&self, summary: Summary) -> bool {
        summary.has(Traits::WRAP)
    }

    fn replace(&mut self, atoms: &Atoms, var: Var) -> Option<Linear> {
        atoms[var].kind.is_wrap().then(Linear::default)
    }
}

impl Atoms {
    /// What an expression is when no wide integer in it wraps.
    pub fn without_wraps(&mut self, expression: &Linear) -> Linear {
        self.rewrite(expression, &mut WithoutWraps).unwrap_or_else(|| expression.clone())
    }

    pub fn substitute(&mut self, expression: &Linear, var: Var, value: &Linear) -> Option<Linear> {
        self.rewrite(expression, &mut Substitution::new(self, var, value))
    }

    pub fn substitute_in(
        &mut self,
        formula: &Formula,
        var: Var,
        value: &Linear,
    ) -> Option<Formula> {
        self.rewrite_formula(formula, &mut Substitution::new(self, var, value))
    }

    pub fn rewrite(&mut self, expression: &Linear, rewriter: &mut dyn Rewriter) -> Option<Linear> {
        let mut result = expression.clone();
        for &Term(var, factor) in expression.terms() {
            if rewriter.concerns(self[var].summary) {
                result.add_term(var, -factor);
                result.add_scaled(&self.rewrite_atom(var, rewriter)?, factor)?;
            }
        }
        result.is_modest().then_some(result)
    }

    pub fn rewrite_formula(
        &mut self,
        formula: &Formula,
        rewriter: &mut dyn Rewriter,
    ) -> Option<Formula> {
        if !rewriter.concerns(self.formula_summary(formula)) {
            return Some(formula.clone());
        }
        let rewritten = formula.map(&mut |expression| self.rewrite(expression, rewriter))?;
        Some(self.simplify(rewritten))
    }

    fn rewrite_atom(&mut self, var: Var, rewriter: &mut dyn Rewriter) -> Option<Linear> {
        if let Some(replacement) = rewriter.replace(self, var) {
            return Some(replacement);
        }
        let rebuilt = match self[var].kind.clone() {
            Kind::Product(factors) => {
                return factors.iter().try_fold(Linear::from(1), |product, &factor| {
                    let factor = self.rewrite(&factor.into(), rewriter)?;
                    self.multiply(&product, &factor)
                });
            }
            Kind::Floor { of, by, is_wrap } => match self.rewrite(&of, rewriter)? {
                same if same == of => var.into(),
                of if is_wrap => self.floor_atom(of, by, true)?,
                of => self.floor(&of, by)?,
            },
            Kind::Choice { when, then, otherwise, is_wrap } => {
                match self.rewrite_formula(&when, rewriter)? {
                    Formula::Constant(true) => return self.rewrite(&then, rewriter),
                    Formula::Constant(false) => return self.rewrite(&otherwise, rewriter),
                    when => {
                        let then = self.rewrite(&then, rewriter)?;
                        let otherwise = self.rewrite(&otherwise, rewriter)?;
                        self.choice_atom(when, &then, &otherwise, is_wrap)?
                    }
                }
            }
            _ => return Some(var.into()),
        };
        let mut result = rebuilt.clone();
        for &Term(var, factor) in rebuilt.terms() {
            if let Some(resolved) = rewriter.resolve(self, var) {
                result.add_term(var, -factor);
                result.add_scaled(&resolved, factor)?;
            }
        }
        Some(result)
    }
}
