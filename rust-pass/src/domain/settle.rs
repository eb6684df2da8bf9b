//! Simplifies expressions by what holds where they are used. Most wraps vanish here.

use index_vec::IndexVec;

use super::{Domain, Domains, Fact, FactId, related};
use crate::budget::Budget;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::symbolic::atoms::{Atoms, Kind, Summary, Traits, choice_as_line};
use crate::symbolic::rewrite::Rewriter;

/// Simplifying is optional, so a proof that does not come quickly is dropped.
const PROOF_STEPS: u64 = 500;
const MOST_FACTS_IN_A_PROOF: u32 = 3;
const MOST_WEIGHT: u32 = 40;

struct Context<'a> {
    domain: &'a Domain,
    facts: &'a IndexVec<FactId, Fact>,
}

impl Context<'_> {
    /// Whether the ranges, alone or with one or two facts, show that a formula is false.
    fn plainly_rules_out(&self, atoms: &Atoms, formula: &Formula) -> bool {
        match formula {
            Formula::NonNegative(margin) => self.is_negative(atoms, margin, MOST_FACTS_IN_A_PROOF),
            Formula::All(parts) => parts.iter().any(|part| self.plainly_rules_out(atoms, part)),
            Formula::Any(parts) => parts.iter().all(|part| self.plainly_rules_out(atoms, part)),
            _ => self.domain.ranges.simplify(atoms, formula.clone()) == Formula::FALSE,
        }
    }

    /// Adds facts that cancel the newest atom of an expression, until its range is below zero.
    fn is_negative(&self, atoms: &Atoms, expression: &Linear, facts_left: u32) -> bool {
        let range = self.domain.ranges.of(atoms, expression);
        if range.hi < 0 || range.lo >= 0 || facts_left == 0 {
            return range.hi < 0;
        }
        if let Some((is_larger, arms)) = atoms.as_extremum(expression) {
            let mut arms = arms.iter().map(|arm| self.is_negative(atoms, arm, facts_left - 1));
            let follows = if is_larger {
                arms.all(|negative| negative)
            } else {
                arms.any(|negative| negative)
            };
            if follows {
                return true;
            }
        }
        let Some(&Term(var, factor)) =
            expression.terms().iter().max_by_key(|term| (atoms[term.0].summary.depth, term.0))
        else {
            return false;
        };
        self.domain.facts.iter().rev().any(|&id| match &self.facts[id].formula {
            Formula::NonNegative(known)
                if known.terms().len() > 1 && known.factor(var).signum() == -factor.signum() =>
            {
                let sum =
                    expression.scaled(known.factor(var).abs()).zip(known.scaled(factor.abs()));
                sum.is_some_and(|(own, known)| {
                    self.is_negative(atoms, &(&own + &known), facts_left - 1)
                })
            }
            _ => false,
        })
    }

    /// The same, with the solver as a last resort.
    fn rules_out(&self, atoms: &Atoms, formula: &Formula) -> bool {
        let summary = atoms.formula_summary(formula);
        if self.plainly_rules_out(atoms, formula) {
            return true;
        }
        if *formula == Formula::TRUE
            || summary.has(Traits::PRODUCT | Traits::DATA)
            || summary.weight > MOST_WEIGHT
        {
            return false;
        }
        let mask = related(self.facts, &self.domain.facts, summary.mask);
        let mut lowering = Lowering::new(atoms, [&self.domain.ranges; 2], u32::MAX);
        let facts = self.domain.facts.iter().map(|&id| &self.facts[id]);
        let relevant = facts.filter(|fact| {
            fact.summary.mask & mask != 0
                && matches!(fact.formula, Formula::NonNegative(_) | Formula::Zero(_))
        });
        let formulas = relevant.map(|fact| &fact.formula).chain([formula]);
        formulas.into_iter().try_for_each(|formula| lowering.require(Side::Src, formula)).is_some()
            && lowering.problem.solve(&mut Budget::new(PROOF_STEPS)) == Ok(None)
    }
}

impl Rewriter for Context<'_> {
    fn concerns(&self, summary: Summary) -> bool {
        summary.has(Traits::PIECEWISE)
    }

    fn resolve(&mut self, atoms: &Atoms, var: Var) -> Option<Linear> {
        let range = self.domain.ranges.of_atom(atoms, var);
        match &atoms[var].kind {
            Kind::Floor { .. } | Kind::Choice { .. } if range.lo == range.hi => {
                Some(range.lo.into())
            }
            Kind::Floor { of, by, is_wrap: true } => {
                let bounds = Formula::within(of, Interval::new(0, by - 1));
                let holds = |bound: &Formula| self.plainly_rules_out(atoms, &bound.negated());
                bounds.conjuncts().iter().all(holds).then(Linear::default)
            }
            Kind::Choice { when, then, otherwise, is_wrap: false }
                if let Some(line) = choice_as_line(
                    &self.domain.ranges.simplify(atoms, when.clone()),
                    then,
                    otherwise,
                    |margin| self.domain.ranges.of(atoms, margin),
                ) =>
            {
                Some(line)
            }
            Kind::Choice { when, then, otherwise, is_wrap } => {
                // Where the arms are equal either will do, as in `max(n, 1)` given `n >= 1`.
                let (first, second) = match atoms[var].kind.as_extremum() {
                    Some((is_maximum, _)) => {
                        let lead = if is_maximum { then - otherwise } else { otherwise - then };
                        (Formula::positive(lead.clone()), Formula::negative(lead))
                    }
                    None => (when.clone(), when.negated()),
                };
                let mut cases = [(second, then), (first, otherwise)];
                if *is_wrap {
                    cases.reverse();
                }
                cases
                    .into_iter()
                    .find(|(other, _)| self.plainly_rules_out(atoms, other))
                    .map(|case| case.1.clone())
            }
            _ => None,
        }
    }
}

impl Domains<'_> {
    pub fn settle(&mut self, domain: &Domain, expression: &Linear) -> Linear {
        let mut context = Context { domain, facts: &self.facts };
        self.symbols.atoms.rewrite(expression, &mut context).unwrap_or_else(|| expression.clone())
    }

    pub fn settle_formula(&mut self, domain: &Domain, formula: &Formula) -> Formula {
        let mut context = Context { domain, facts: &self.facts };
        self.symbols.atoms.rewrite_formula(formula, &mut context).unwrap_or_else(|| formula.clone())
    }

    pub(super) fn rules_out(&self, domain: &Domain, formula: &Formula) -> bool {
        Context { domain, facts: &self.facts }.rules_out(&self.symbols.atoms, formula)
    }
}
