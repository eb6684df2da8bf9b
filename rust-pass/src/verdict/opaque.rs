//! Tests that we cannot see into. The solver takes each as free, though they may exclude each other.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::domain::Domains;
use crate::math::{Formula, Linear, Var};
use crate::model::{AccessId, Function, Op, ValueId};
use crate::symbolic::Symbols;
use crate::symbolic::atoms::Kind;

const MOST_VISITS: usize = 32;

/// What the tests that lead to each of two accesses look at.
pub struct Tests {
    opaque: [FxHashSet<Var>; 2],
    /// Loaded integers, which we see into, though two loads may be of one element.
    loaded: [FxHashSet<Var>; 2],
}

impl Tests {
    pub fn before(domains: &mut Domains, accesses: [AccessId; 2]) -> Self {
        let function = domains.symbols.function;
        let all = accesses.map(|access| {
            let domain = domains.of(function.block_of(access));
            let guards =
                domain.facts.iter().map(|&id| &domains.facts[id]).filter(|fact| fact.is_guard());
            guards.flat_map(|fact| in_formula(&domains.symbols, &fact.formula)).collect_vec()
        });
        let is_loaded = |atom: &Var| matches!(domains.symbols.atoms[*atom].kind, Kind::Value { id, .. } if matches!(function.values[id].op, Op::Load(_)));
        let [opaque, loaded] = [false, true].map(|wanted| {
            all.each_ref()
                .map(|own| own.iter().copied().filter(|atom| is_loaded(atom) == wanted).collect())
        });
        Self { opaque, loaded }
    }

    /// Whether two opaque tests lead to the accesses, or one leads to only one of them.
    pub fn need_data(&self) -> bool {
        self.opaque[0] != self.opaque[1] || self.opaque[0].len() > 1
    }

    /// Whether two of them look at the same variable or array, so that no input may pass both.
    pub fn may_exclude_each_other(&self, symbols: &Symbols) -> bool {
        let inputs = |atom: &Var| match symbols.atoms[*atom].kind {
            Kind::Value { id, .. } => inputs_of(symbols.function, id),
            _ => FxHashSet::default(),
        };
        let varies = |atom: &&Var| symbols.atoms[**atom].summary.depth > 0;
        let only_before = |side: usize| {
            self.loaded[side].difference(&self.loaded[1 - side]).filter(varies).flat_map(inputs)
        };
        let opaque = self.opaque[0].union(&self.opaque[1]).map(inputs);
        let all = opaque.chain([0, 1].map(|side| only_before(side).collect()));
        !all.flatten().all_unique()
    }
}

/// The variables and the arrays that a value is computed from.
fn inputs_of(function: &Function, value: ValueId) -> FxHashSet<ValueId> {
    let (mut inputs, mut floats, mut work) = (FxHashSet::default(), Vec::new(), vec![value]);
    for _ in 0..MOST_VISITS {
        let Some(value) = work.pop() else { break };
        let own = &function.values[value];
        match own.op {
            Op::Load(access) => {
                _ = inputs.insert(function.base_of(function.accesses[access].address))
            }
            Op::Input(_) => _ = inputs.insert(value),
            // It may hold what the last iteration loaded.
            Op::Phi(_) => {
                let is_load = |id: &&ValueId| matches!(function.values[**id].op, Op::Load(_));
                work.extend(own.operands.iter().filter(is_load));
                inputs.insert(value);
            }
            Op::Other if own.block.is_none() => floats.push(value),
            _ => work.extend(&own.operands),
        }
    }
    // Floating-point arguments look like constants, and sharing a threshold ties no tests together.
    if inputs.is_empty() { floats.into_iter().collect() } else { inputs }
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
        Kind::Value { id, .. } if matches!(symbols.function.values[*id].op, Op::Input(_)) => {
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
