//! Tests that we cannot see into. The solver takes each as free, though they may exclude each other.

use rustc_hash::FxHashSet;

use super::Judge;
use crate::math::{Formula, Linear, Var};
use crate::model::{AccessId, Op};
use crate::symbolic::Symbols;
use crate::symbolic::atoms::Kind;

impl Judge<'_, '_> {
    /// Whether two such tests lead to the accesses, or one leads to only one of them.
    pub(super) fn rests_on_opaque_tests(&mut self, accesses: [AccessId; 2]) -> bool {
        let function = self.analysis.function;
        let domains = self.analysis.domains();
        let [first, second] = accesses.map(|access| {
            let mut found = FxHashSet::default();
            for &id in &domains.of(function.block_of(access)).facts {
                if domains.facts[id].is_guard() {
                    found.extend(in_formula(&domains.symbols, &domains.facts[id].formula));
                }
            }
            found
        });
        first != second || first.len() > 1
    }
}

fn in_formula(symbols: &Symbols, formula: &Formula) -> Vec<Var> {
    formula.fold(Vec::new(), &|found, part| [found, in_expression(symbols, part)].concat())
}

fn in_expression(symbols: &Symbols, expression: &Linear) -> Vec<Var> {
    expression.vars().flat_map(|atom| in_atom(symbols, atom)).collect()
}

fn in_atom(symbols: &Symbols, atom: Var) -> Vec<Var> {
    match &symbols.atoms[atom].kind {
        Kind::Counter(_) | Kind::Last(_) => Vec::new(),
        Kind::Value { id, .. }
            if matches!(symbols.function.values[*id].op, Op::Input(_) | Op::Load(_)) =>
        {
            Vec::new()
        }
        Kind::Value { .. } | Kind::Path(..) => vec![atom],
        Kind::Product(factors) => factors.iter().flat_map(|&own| in_atom(symbols, own)).collect(),
        Kind::Floor { of, .. } => in_expression(symbols, of),
        Kind::Choice { when, then, otherwise, .. } => {
            let arms = [then, otherwise].map(|arm| in_expression(symbols, arm));
            [in_formula(symbols, when), arms.concat()].concat()
        }
    }
}
