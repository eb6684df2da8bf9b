//! Finds the addresses and variables that wrap around as a loop goes on, such as `a[i & 3]`.
//!
//! LLVM's loop passes assume that such a subscript does not wrap, and test that before the loop. From
//! LLVM 20 on they drop the test if the loop has a like one for a wider integer, and so miscompile.
//! New code therefore hides these values from them. A modulus counts even if it is not a constant
//! yet, as it may become one.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::reach::Reaches;
use super::space::Space;
use super::statements::Program;
use crate::model::{AccessId, Function, Op, Operator, ValueId};
use crate::transform::region::Region;

/// Narrower counters are given a test of their own.
const PLAIN_BITS: u32 = 32;

/// The loads and stores whose addresses may wrap, and the integers that make addresses or variables do so.
pub fn values(space: &mut Space, reaches: &Reaches, program: &Program) -> FxHashSet<ValueId> {
    let (function, region) = (space.analysis.function, space.region);
    let mut values = FxHashSet::default();
    for access in region.accesses(function).filter(|&access| wraps(space, reaches, access)) {
        values.extend(function.accesses[access].instruction);
        values.extend(cuts(function, region, function.accesses[access].address));
    }
    // LLVM takes a variable for a counter only if no data goes into it.
    let is_load = |id: ValueId| matches!(function.values[id].op, Op::Load(_));
    let counters =
        program.phis.iter().filter(|&&phi| !slice(function, region, phi).into_iter().any(is_load));
    values.extend(counters.flat_map(|&phi| cuts(function, region, phi)));
    values
}

pub fn wraps(space: &mut Space, reaches: &Reaches, access: AccessId) -> bool {
    let (function, region) = (space.analysis.function, space.region);
    let address = reaches.footprint(access).map(|footprint| &footprint.address);
    let Some(address) = address.filter(|own| space.atoms().summary(own).data_depth <= region.depth)
    else {
        return !cuts(function, region, function.accesses[access].address).is_empty();
    };
    // A remainder has the counter both by itself and under a floor.
    region.loops_around(function, function.block_of(access)).into_iter().any(|id| {
        let (counter, atoms) = (space.counter(id), &*space.atoms());
        let moving = address.vars().filter(|&var| atoms.mentions(&var.into(), counter));
        !moving.map(|var| atoms.factors(var).contains(&counter)).all_equal()
    })
}

/// The instructions of the region that lead to a value, back to the loads.
fn slice(function: &Function, region: &Region, value: ValueId) -> FxHashSet<ValueId> {
    let (mut pending, mut found) = (vec![value], FxHashSet::default());
    while let Some(id) = pending.pop() {
        let own = &function.values[id];
        if own.block.is_some_and(|block| region.holds(block))
            && found.insert(id)
            && !matches!(own.op, Op::Load(_))
        {
            pending.extend(&own.operands);
        }
    }
    found
}

/// Those among them that can drop bits of a loop's variable.
fn cuts(function: &Function, region: &Region, value: ValueId) -> Vec<ValueId> {
    use Operator::{And, Div, Rem, ShiftRight};
    let width = |id: ValueId| function.values[id].ty.width().unwrap_or(0);
    let is_variable = |id: ValueId| {
        let own = &function.values[id];
        matches!(own.op, Op::Phi(_))
            && own.block.is_some_and(|block| function.headed_by(block).is_some())
    };
    let is_cut = |&id: &ValueId| match function.values[id].op {
        Op::Arithmetic(And | Div(_) | Rem(_) | ShiftRight(_), _) => width(id) > 1,
        Op::ZeroExtend { .. } | Op::SignExtend => {
            (2..PLAIN_BITS).contains(&width(function.values[id].operands[0]))
        }
        _ => false,
    };
    let all = slice(function, region, value).into_iter().filter(is_cut);
    all.filter(|&id| slice(function, region, id).into_iter().any(is_variable)).collect()
}
