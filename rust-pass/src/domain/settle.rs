//! Simplifies expressions by what holds where they are used. Most wraps vanish here.

use index_vec::IndexVec;

use super::{Domain, Domains, Fact, FactId, related};
use crate::budget::Budget;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Var};
use crate::symbolic::atoms::{Atoms, Kind, Summary, Traits};
use crate::symbolic::rewrite::Rewriter;

/// Simplifying is optional, so a proof that does not come quickly is dropped.
const PROOF_STEPS: u64 = 1500;

struct Context<'a> {
    domain: &'a Domain,
    facts: &'a IndexVec<FactId, Fact>,
}

impl Context<'_> {
    fn rules_out(&self, atoms: &Atoms, formula: &Formula) -> bool {
        let ranges = &self.domain.ranges;
        let formula = ranges.simplify(atoms, formula.clone());
        if let Formula::Constant(holds) = formula {
            return !holds;
        }
        let summary = atoms.formula_summary(&formula);
        let facts = self.domain.facts.iter().map(|&id| &self.facts[id]);
        if let Formula::NonNegative(margin) = &formula {
            let conflicts = |fact: &Fact| matches!(&fact.formula, Formula::NonNegative(known) if ranges.of(atoms, &(margin + known)).hi < 0);
            if facts.clone().any(|fact| fact.summary.mask & summary.mask != 0 && conflicts(fact)) {
                return true;
            }
        }
        // Without a fact that ties atoms together, the solver knows little more than the ranges.
        let ties = |fact: &Fact| {
            fact.summary.mask & summary.mask != 0
                && (fact.summary.mask.count_ones() > 1 || fact.summary.has(Traits::PIECEWISE))
        };
        let is_compound = matches!(formula, Formula::Any(_)) && summary.has(Traits::PIECEWISE);
        if summary.has(Traits::PRODUCT) || !(is_compound || facts.clone().any(ties)) {
            return false;
        }
        let mask = related(self.facts, &self.domain.facts, summary.mask);
        let mut lowering = Lowering::new(atoms, [ranges; 2], u32::MAX);
        let relevant = facts.filter(|fact| fact.summary.mask & mask != 0);
        let formulas = relevant.map(|fact| &fact.formula).chain([&formula]);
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
            Kind::Floor { .. } | Kind::Choice { .. } if range.lo == range.hi => Some(range.lo.into()),
            Kind::Floor { of, by, is_wrap: true } => {
                let bounds = Formula::within(of, Interval::new(0, by - 1));
                let holds = |bound: &Formula| self.rules_out(atoms, &bound.negated());
                bounds.conjuncts().iter().all(holds).then(Linear::default)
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
                cases.into_iter().find(|(other, _)| self.rules_out(atoms, other)).map(|case| case.1.clone())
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

    pub(super) fn settle_formula(&mut self, domain: &Domain, formula: &Formula) -> Formula {
        let mut context = Context { domain, facts: &self.facts };
        self.symbols.atoms.rewrite_formula(formula, &mut context).unwrap_or_else(|| formula.clone())
    }

    pub(super) fn rules_out(&self, domain: &Domain, formula: &Formula) -> bool {
        Context { domain, facts: &self.facts }.rules_out(&self.symbols.atoms, formula)
    }
}
