//! What keeps a point of a problem from being an example of something that a call can do.

use itertools::Itertools;

use super::Judge;
use crate::domain::Role;
use crate::lowering::Lowering;
use crate::math::{Formula, Interval, Linear};
use crate::model::{Block, BlockId, Exit, Function, Op, ValueId};
use crate::pair::meeting::Pair;
use crate::symbolic::Symbols;
use crate::symbolic::atoms::{Atom, Kind, Traits};

const MOST_DEPTH: u32 = 6;
const MOST_VISITS: usize = 256;

/// An example that needs a larger input rests on an overflow, or on more memory than programs have.
const HUGE: i128 = 1 << 30;

/// What we take to hold in every valid call. A conflict that needs otherwise proves nothing.
pub fn believable(symbols: &Symbols, lowering: &Lowering, pair: Pair) -> Formula {
    let atoms = &symbols.atoms;
    let of_kind = |is_wanted: fn(&Atom) -> bool| {
        let wanted = lowering.variables.iter().filter(move |entry| is_wanted(&atoms[entry.0]));
        wanted.map(|entry| (entry.0, Linear::from(entry.2)))
    };
    let modest = of_kind(is_input).map(|own| Formula::within(&own.1, Interval::new(-HUGE, HUGE)));
    let is_stride =
        |extent| [pair.src, pair.dst].iter().any(|own| atoms.multiplies(&own.address, extent));
    let strides = of_kind(|atom| atom.kind.is_extent()).filter(|own| is_stride(own.0));
    let counters = of_kind(|atom| matches!(atom.kind, Kind::Counter(_))).collect_vec();
    let roomy = strides
        .cartesian_product(&counters)
        .map(|(stride, counter)| Formula::positive(&stride.1 - &counter.1));
    Formula::all(modest.chain(roomy).chain([equal_loads(symbols, lowering)]))
}

pub(super) fn is_input(atom: &Atom) -> bool {
    matches!(atom.kind, Kind::Value { .. }) && !atom.summary.has(Traits::POINTER)
}

/// Says that the inputs which were loaded from one place are equal, as they are unless it changed between.
fn equal_loads(symbols: &Symbols, lowering: &Lowering) -> Formula {
    let function = symbols.function;
    let loads =
        lowering.variables.iter().filter_map(|&(atom, _, var)| match symbols.atoms[atom].kind {
            Kind::Value { id, depth, .. }
                if depth <= lowering.shared && matches!(function.values[id].op, Op::Load(_)) =>
            {
                Some((id, var))
            }
            _ => None,
        });
    let twins =
        loads.array_combinations().filter(|[a, b]| is_same(function, [a.0, b.0], MOST_DEPTH));
    Formula::all(twins.map(|[a, b]| Formula::zero(&Linear::from(a.1) - &b.1.into())))
}

fn is_same(function: &Function, values: [ValueId; 2], depth: u32) -> bool {
    let [a, b] = values.map(|value| &function.values[value]);
    let same = |a, b| depth > 0 && is_same(function, [a, b], depth - 1);
    values[0] == values[1]
        || match (&a.op, &b.op) {
            (&Op::Load(first), &Op::Load(second)) => {
                a.ty == b.ty
                    && same(function.accesses[first].address, function.accesses[second].address)
            }
            (
                Op::Offset { constant, scales, .. },
                Op::Offset { constant: other, scales: others, .. },
            ) => {
                (constant, scales) == (other, others)
                    && a.operands.iter().zip(&b.operands).all(|(&a, &b)| same(a, b))
            }
            (Op::Constant(first), Op::Constant(second)) => first == second,
            (Op::Copy, Op::Copy) => same(a.operands[0], b.operands[0]),
            _ => false,
        }
}

impl Judge<'_, '_> {
    /// Whether a test on counters picks the iterations that use a scalar. Its statement runs in
    /// all of them, so two of its instances need not be two of the source.
    pub fn is_used_selectively(&mut self, scalar: ValueId) -> bool {
        let function = self.analysis.function;
        let mut web = vec![scalar];
        for next in 0..MOST_VISITS {
            let Some(&value) = web.get(next) else { return false };
            let own = &function.values[value];
            let Some(block) = own.block.filter(|&block| function.blocks[block].owner.is_some())
            else {
                continue;
            };
            let test = match (&own.op, function.blocks[block].dominator) {
                (Op::Select, _) => Some((own.operands[0], block)),
                (Op::Phi(_), Some(above))
                    if function.headed_by(block).is_none() && own.operands.len() > 1 =>
                {
                    match function.blocks[above].exit {
                        Exit::Branch(test) => Some((test, above)),
                        _ => return true,
                    }
                }
                _ => None,
            };
            let symbols = self.analysis.symbols();
            let truth = test.and_then(|(test, user)| symbols.truth(test, user));
            if truth.is_some_and(|truth| symbols.atoms.formula_summary(&truth).has(Traits::COUNTER))
            {
                return true;
            }
            let users = self.users[value].iter().filter_map(|&user| function.values[user].block);
            if users.collect_vec().into_iter().any(|block| self.is_behind_a_test_on_counters(block))
            {
                return true;
            }
            if !matches!(own.op, Op::Load(_)) {
                let new =
                    own.operands.iter().filter(|operand| !web.contains(operand)).collect_vec();
                web.extend(new);
            }
        }
        true
    }

    /// The tests that end loops do not count.
    pub(super) fn is_behind_a_test_on_counters(&mut self, block: BlockId) -> bool {
        let (function, domains) = (self.analysis.function, self.analysis.domains());
        let domain = domains.of(block);
        domain.facts.iter().map(|&id| &domains.facts[id]).any(|fact| {
            let Role::Guard { tested_in } = fact.role else { return false };
            let Block { owner, successors, .. } = &function.blocks[tested_in];
            let stays = |id| successors.iter().all(|&next| function.contains(id, next));
            fact.summary.has(Traits::COUNTER) && owner.is_some_and(stays)
        })
    }
}
