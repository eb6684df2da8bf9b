//! Finds the values that a region computes afresh though they never change, such as a
//! `std::vector`'s pointer or a matrix's width, and moves them in the model to before the region.
//!
//! That a load is such a value is an assumption here. It holds if no store of the region meets it,
//! which the legality check proves, or makes a condition.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::region::Region;
use crate::model::{
    AccessId, BlockId, Exit, Form, Function, Host, Op, Origin, Size, Value, ValueId,
};

/// What a moved value was.
pub struct Invariant {
    pub block: BlockId,
    /// Where the region works out the same again.
    pub twins: Vec<BlockId>,
    pub operands: SmallVec<[ValueId; 4]>,
    pub load: Option<AccessId>,
    /// It cannot trap, wherever it runs.
    pub is_harmless: bool,
}

pub type Invariants = FxHashMap<ValueId, Invariant>;

/// Changes to a model, which make way for those that the next region needs.
#[derive(Default)]
pub struct Edits(Vec<(ValueId, Value)>);

impl Edits {
    fn of<'f>(&mut self, function: &'f mut Function, id: ValueId) -> &'f mut Value {
        self.0.push((id, function.values[id].clone()));
        &mut function.values[id]
    }

    pub fn undo(self, function: &mut Function) {
        self.0.into_iter().rev().for_each(|(id, old)| function.values[id] = old);
    }
}

pub fn hoist(
    function: &mut Function,
    host: &dyn Host,
    region: &Region,
    edits: &mut Edits,
) -> Invariants {
    let steering = steering_values(function, region);
    let effects: FxHashSet<_> =
        function.effects.iter().filter_map(|effect| effect.instruction).collect();
    let mut invariants = Invariants::default();
    let mut firsts: FxHashMap<_, Vec<ValueId>> = FxHashMap::default();
    let mut twins = FxHashMap::default();
    for &block in &region.blocks {
        let instructions = function.blocks[block].instructions.clone();
        for &id in &instructions[..instructions.len() - 1] {
            let value = &function.values[id];
            let load = if let Op::Load(access) = value.op { Some(access) } else { None };
            let may_move = if load.is_some() {
                steering.contains(&id)
            } else {
                !effects.contains(&id) && !matches!(value.op, Op::Phi(_))
            };
            let is_inside = |&operand: &ValueId| {
                function.values[operand].block.is_some_and(|block| region.holds(block))
            };
            if !may_move || value.operands.iter().any(is_inside) {
                continue;
            }
            let operands: Vec<_> = value
                .operands
                .iter()
                .map(|operand| *twins.get(operand).unwrap_or(operand))
                .collect();
            // Two loads of one pointer must be one value to the analysis, or they would look like two arrays.
            let is_twin = |&first: &ValueId| match (&function.values[first].op, &value.op) {
                // Before LLVM 15, two pointers to one place can have different types.
                (Op::Load(_), Op::Load(_)) => {
                    let [a, b] = [first, id]
                        .map(|own| (function.values[own].ty, host.details(own).address_space));
                    a == b
                }
                (
                    own,
                    Op::Arithmetic(..)
                    | Op::Offset { .. }
                    | Op::Copy
                    | Op::SignExtend
                    | Op::ZeroExtend { .. },
                ) => own == &value.op && host.is_same_operation(first, id),
                _ => false,
            };
            let alike = firsts.entry(operands).or_default();
            let first = alike.iter().copied().find(is_twin).filter(|_| value.ty.width().is_some());
            let first = first.unwrap_or_else(|| *alike.push_mut(id));
            let is_harmless = match value.op {
                Op::Arithmetic(operator, _) => {
                    !operator.divides()
                        || matches!(function.values[value.operands[1]].op, Op::Constant(1..))
                }
                Op::Load(_) | Op::Input(_) => false,
                Op::Other => host.details(id).form == Form::Freeze,
                // A call may return its argument, and do more.
                Op::Copy => value.operands.len() == 1,
                _ => true,
            };
            invariants.insert(
                id,
                Invariant {
                    block,
                    twins: Vec::new(),
                    operands: value.operands.clone(),
                    load,
                    is_harmless,
                },
            );

            let value = edits.of(function, id);
            value.block = Some(region.entry.0);
            if first != id {
                (value.op, value.operands) = (Op::Copy, smallvec![first]);
                twins.insert(id, first);
                invariants.entry(first).and_modify(|first| first.twins.push(block));
            }
        }
    }
    invariants
}

/// What addresses, sizes and exit tests are computed from.
fn steering_values(function: &Function, region: &Region) -> FxHashSet<ValueId> {
    let mut work = Vec::new();
    for &block in &region.blocks {
        let own = &function.blocks[block];
        if let (Exit::Branch(test), Some(id)) = (&own.exit, own.owner) {
            work.extend(
                own.successors.iter().any(|&next| !function.contains(id, next)).then_some(*test),
            );
        }
        for access in
            function.effects_in(block).flat_map(|effect| function.effects[effect].accesses())
        {
            work.push(function.accesses[access].address);
            if let Size::Value(size) = function.accesses[access].size {
                work.push(size);
            }
        }
    }
    let mut found = FxHashSet::default();
    while let Some(id) = work.pop() {
        let value = &function.values[id];
        if value.block.is_some_and(|block| region.holds(block)) && found.insert(id) {
            work.extend(&value.operands);
        }
    }
    found
}

/// Makes plain inputs of the phis before the region. What the analysis would see behind them may be
/// on a path that was not taken, where a run-time check cannot read it. So may what is in the blocks
/// of `replaced` nests.
pub fn hide_earlier_values(
    function: &mut Function,
    region: &Region,
    replaced: &FxHashSet<BlockId>,
    edits: &mut Edits,
) {
    for id in function.values.indices() {
        let value = &function.values[id];
        let Some(block) = value.block.filter(|&block| !region.holds(block)) else { continue };
        let is_outer_header =
            || function.headed_by(block).is_some_and(|id| function.contains(id, region.entry.0));
        match value.op {
            Op::Phi(_) if !is_outer_header() => {
                edits.of(function, id).op = Op::Input(Origin::Unknown)
            }
            Op::Input(_) => {}
            _ if value.ty.width().is_some() && replaced.contains(&block) => {
                edits.of(function, id).op = Op::Other
            }
            _ => {}
        }
    }
}
