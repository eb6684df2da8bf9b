//! Which values LLVM may come to know while it compiles, by inlining, unrolling and peeling.

use rustc_hash::FxHashMap;

use super::{MOST_LANES, MOST_UNROLLED, Nest};
use crate::model::Operator::{FloatAdd, FloatDiv, FloatMul, FloatMulAdd, FloatSub};
use crate::model::{AccessId, BlockId, Call, Form, Op, ValueId};
use crate::symbolic::Reading;

/// The most elements that unrolled loops may read from a constant table, and from memory that
/// nearby code has just filled.
const MOST_IN_TABLE: i128 = MOST_LANES * MOST_UNROLLED;
const MOST_FORWARDED: i128 = 36;
/// Behind this many operations, a value is taken to be one that may be known.
const MOST_DEPTH: usize = 200;

#[derive(Default)]
pub struct Constants {
    known: FxHashMap<ValueId, bool>,
    depth: usize,
}

impl Nest<'_, '_, '_> {
    pub(super) fn may_be_constant(&mut self, id: ValueId) -> bool {
        if let Some(&known) = self.constants.known.get(&id) {
            return known;
        }
        self.constants.depth += 1;
        let found = self.constants.depth > MOST_DEPTH || self.may_fold(id);
        self.constants.depth -= 1;
        self.constants.known.insert(id, found);
        found
    }

    /// Whether the back end may come to know that a value is no NaN.
    pub(super) fn may_be_known_number(&mut self, id: ValueId, depth: u32) -> bool {
        let (value, form) =
            (&self.space.analysis.function.values[id], self.space.analysis.host.details(id).form);
        let passes_it_on = !matches!(
            value.op,
            Op::Load(_)
                | Op::Phi(_)
                | Op::Compare(_)
                | Op::Arithmetic(FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMulAdd, _)
        );
        matches!(form, Form::FromInteger(_))
            || self.may_be_constant(id)
            || passes_it_on
                && depth > 0
                && value.operands.iter().any(|&own| self.may_be_known_number(own, depth - 1))
    }

    /// Whether LLVM may fold a `fmuladd` to other bits than it gives when it runs. With FMA, a product
    /// of constants is folded and so rounded. Without, only a whole expression of constants is, and so
    /// rounded just once.
    pub(super) fn may_be_folded(&mut self, id: ValueId) -> bool {
        let operands = &self.space.analysis.function.values[id].operands;
        let folded = if self.may_fuse() { &operands[..2] } else { operands };
        folded.iter().all(|&own| self.may_be_constant(own)) && !self.has_exact_product(id)
    }

    /// Whether the product in a multiply-add needs no rounding, as in `3.0 * i`.
    pub(super) fn has_exact_product(&mut self, id: ValueId) -> bool {
        let value = &self.space.analysis.function.values[id];
        let (factors, Some(block)) = (&value.operands[..2], value.block) else { return false };
        let precision = match self.space.analysis.host.details(factors[0]).bytes {
            4 => f32::MANTISSA_DIGITS,
            8 => f64::MANTISSA_DIGITS,
            _ => return false,
        };
        let bits =
            factors.iter().map(|&own| Some(self.significant_bits(own, block)?.min(precision)));
        bits.sum::<Option<u32>>().is_some_and(|all| all <= precision)
    }

    /// How many bits a factor can add to a product. Absent if it might make that overflow or underflow.
    fn significant_bits(&mut self, id: ValueId, block: BlockId) -> Option<u32> {
        let (function, region) = (self.space.analysis.function, self.space.region);
        match self.space.analysis.host.details(id).form {
            Form::Constant(Some(number)) if (1e-9..1e9).contains(&number.abs()) => {
                let zeros = (number.to_bits() | 1 << 52).trailing_zeros();
                Some(if zeros == 52 { 0 } else { f64::MANTISSA_DIGITS - zeros })
            }
            Form::FromInteger(order) => {
                let integer = function.values[id].operands[0];
                let number =
                    self.space.analysis.symbols().number(integer, Reading::Exact(order), block)?;
                let (loops, mut largest) = (region.loops_around(function, block), 0);
                for end in [number.clone(), -number] {
                    let bounds = self.space.upper_bounds(&end, &loops).unwrap_or_else(|| vec![end]);
                    largest = bounds
                        .iter()
                        .map(|own| self.space.atoms().range(own).hi)
                        .fold(largest, i128::max);
                }
                Some(
                    (i128::BITS - largest.leading_zeros())
                        .min(function.values[integer].ty.width()?),
                )
            }
            _ => None,
        }
    }

    fn may_fold(&mut self, id: ValueId) -> bool {
        let (function, host) = (self.space.analysis.function, self.space.analysis.host);
        let (value, form) = (&function.values[id], host.details(id).form);
        let is_inside = value.block.is_some_and(|block| self.space.region.holds(block));
        match (&value.op, form) {
            (_, Form::Argument) => self.environment.may_learn_parameters(),
            (_, Form::Constant(_) | Form::ConstantGlobal) => true,
            (&Op::Load(access), _) => {
                self.may_be_known(access) || self.may_read_back_constant(id, access)
            }
            (Op::Select, _) => self.may_choose_constant(&value.operands[1..]),
            (_, Form::Phi) => {
                // A variable's next value depends on itself. So one that starts as a constant, such as
                // a counter, may stay one, and any other only if the loop assigns it afresh.
                self.constants.known.insert(id, false);
                let own = value.block.and_then(|block| function.headed_by(block));
                let start = function
                    .incoming(id)
                    .find(|way| own.is_some_and(|own| !function.contains(own, way.0)));
                let may_start_so = start.is_none_or(|start| self.may_be_constant(start.1));
                self.constants.known.insert(id, may_start_so);
                self.may_choose_constant(&value.operands)
            }
            // A call through a pointer, or into another file, may yet be inlined.
            (_, Form::Call(Call { intrinsic: None, .. })) if !is_inside => true,
            // A volatile load.
            (Op::Input(_), Form::Other) => false,
            _ => value.operands.iter().all(|&operand| self.may_be_constant(operand)),
        }
    }

    /// LLVM may copy the code for one of the ways. A zero there leaves nothing to round.
    fn may_choose_constant(&mut self, ways: &[ValueId]) -> bool {
        let host = self.space.analysis.host;
        let is_zero = |id: ValueId| host.details(id).form == Form::Constant(Some(0.0));
        ways.iter().any(|&way| !is_zero(way) && self.may_be_constant(way))
    }

    /// LLVM gives a load the value of a write to its place, if the two are or become near each other.
    fn may_read_back_constant(&mut self, id: ValueId, load: AccessId) -> bool {
        let (function, region) = (self.space.analysis.function, self.space.region);
        // A value that is only made from the load itself is no constant.
        self.constants.known.insert(id, false);
        let base = |access: AccessId| function.base_of(function.accesses[access].address);
        let group = self.footprints.group(load);
        let writes = region.accesses(function).filter(|&own| {
            function.accesses[own].writes
                && (base(own) == base(load)
                    || group.is_some() && self.footprints.group(own) == group)
        });
        let written = writes.filter_map(|own| {
            let effect = &function.effects[function.accesses[own].effect];
            let value = &function.values[effect.instruction?];
            // What `memset` writes, or where `memcpy` reads, is its second operand.
            let data = value.operands[usize::from(!matches!(value.op, Op::Store(_)))];
            Some(function.base_of(data))
        });
        self.may_choose_constant(&written.collect::<Vec<_>>())
    }

    /// Only a load at a constant address can be folded, so each loop that moves it must be unrolled.
    fn may_be_known(&mut self, access: AccessId) -> bool {
        let (function, host) = (self.space.analysis.function, self.space.analysis.host);
        let address = &function.values[function.accesses[access].address];
        let moves_in_a_loop = address.block.is_some_and(|own| function.blocks[own].owner.is_some());
        let most = match host.details(function.base_of(function.accesses[access].address)).form {
            Form::Argument if !self.environment.may_learn_parameters() => return false,
            Form::ConstantGlobal => MOST_IN_TABLE,
            // We count no iterations outside the region, and take such a loop to be a long one.
            _ if !self.space.region.holds(function.block_of(access)) && moves_in_a_loop => {
                return false;
            }
            _ => MOST_FORWARDED,
        };
        let mut elements = 1;
        for id in self.space.region.loops_around(function, function.block_of(access)) {
            if self.moves(access, id) {
                elements *= self.space.most_trips(id).map_or(most + 1, |own| own.min(most + 1));
            }
        }
        elements <= most
    }
}
