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
use crate::model::{AccessId, Function, Op, Operator, Type, ValueId};
use crate::transform::region::Region;

/// Narrower counters are given a test of their own.
const PLAIN_BITS: u32 = 32;

/// The loads and stores whose addresses may wrap, and the phis that may.
pub fn values(space: &mut Space, reaches: &Reaches, program: &Program) -> FxHashSet<ValueId> {
    let (function, region) = (space.analysis.function, space.region);
    let accesses = region.accesses(function).filter(|&access| wraps(space, reaches, access));
    let instructions = accesses.filter_map(|access| function.accesses[access].instruction);
    let phis = program.phis.iter().copied().filter(|&phi| {
        matches!(function.values[phi].ty, Type::Integer(2..))
            && Slice::of(function, region, phi).is_some_and(|slice| !slice.has_moving_load)
    });
    instructions.chain(phis).collect()
}

pub fn wraps(space: &mut Space, reaches: &Reaches, access: AccessId) -> bool {
    let (function, region) = (space.analysis.function, space.region);
    let address = reaches.footprint(access).map(|footprint| &footprint.address);
    let Some(address) = address.filter(|own| space.atoms().summary(own).data_depth <= region.depth)
    else {
        return Slice::of(function, region, function.accesses[access].address).is_some();
    };
    // A remainder has the counter both by itself and under a floor.
    region.loops_around(function, function.block_of(access)).into_iter().any(|id| {
        let (counter, atoms) = (space.counter(id), &*space.atoms());
        let moving = address.vars().filter(|&var| atoms.mentions(&var.into(), counter));
        !moving.map(|var| atoms.factors(var).contains(&counter)).all_equal()
    })
}

/// The arithmetic of the region that leads to a value.
struct Slice {
    has_moving_load: bool,
}

impl Slice {
    /// Present if some loop's variable reaches the value through an operation that can drop its high bits.
    fn of(function: &Function, region: &Region, value: ValueId) -> Option<Self> {
        let (mut pending, mut seen) = (vec![(value, false)], FxHashSet::default());
        let (mut wraps, mut has_moving_load) = (false, false);
        while let Some((id, is_cut)) = pending.pop() {
            let own = &function.values[id];
            let Some(block) = own.block.filter(|&block| region.holds(block)) else { continue };
            if !seen.insert((id, is_cut)) {
                continue;
            }
            if let Op::Load(_) = own.op {
                has_moving_load = true;
                continue;
            }
            use Operator::{And, Div, Rem, ShiftRight};
            let is_cut = is_cut
                || own.ty.width().is_some_and(|bits| (2..PLAIN_BITS).contains(&bits))
                || matches!(own.op, Op::Arithmetic(And | Div(_) | Rem(_) | ShiftRight(_), _));
            wraps |= is_cut && matches!(own.op, Op::Phi(_)) && function.headed_by(block).is_some();
            pending.extend(own.operands.iter().map(|&operand| (operand, is_cut)));
        }
        wraps.then_some(Self { has_moving_load })
    }
}
