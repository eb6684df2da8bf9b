//! Which values LLVM may come to know while it compiles, by inlining, unrolling and peeling.

use rustc_hash::FxHashMap;

use super::Nest;
use crate::model::{AccessId, Form, Op, ValueId};

/// The most elements that unrolled loops may read from a constant table, and from memory that
/// nearby code has just filled.
const MOST_IN_TABLE: i128 = 256;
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
        // That also holds of a counter, whose next value depends on itself.
        self.constants.known.insert(id, true);
        self.constants.depth += 1;
        let found = self.constants.depth > MOST_DEPTH || self.may_fold(id);
        self.constants.depth -= 1;
        self.constants.known.insert(id, found);
        found
    }

    fn may_fold(&mut self, id: ValueId) -> bool {
        let (function, host) = (self.space.analysis.function, self.space.analysis.host);
        let (value, form) = (&function.values[id], host.details(id).form);
        let is_pure = || function.effects.iter().all(|effect| effect.instruction != Some(id));
        match (&value.op, form) {
            (_, Form::Argument) => self.environment.may_be_inlined,
            (_, Form::Constant { .. } | Form::ConstantGlobal) => true,
            (&Op::Load(access), _) => self.may_be_known(access),
            (Op::Select, _) => self.may_choose_constant(&value.operands[1..]),
            (_, Form::Phi) => {
                // A variable that starts as data stays so, unless the loop assigns it afresh.
                let own = value.block.and_then(|block| function.headed_by(block));
                let start = function
                    .incoming(id)
                    .find(|way| own.is_some_and(|own| !function.contains(own, way.0)));
                if start.is_some_and(|start| !self.may_be_constant(start.1)) {
                    self.constants.known.insert(id, false);
                }
                self.may_choose_constant(&value.operands)
            }
            (Op::Input(_), _) if !is_pure() => false,
            _ => value.operands.iter().all(|&operand| self.may_be_constant(operand)),
        }
    }

    /// LLVM may copy the code for one of the ways. A zero there leaves nothing to round.
    fn may_choose_constant(&mut self, ways: &[ValueId]) -> bool {
        let host = self.space.analysis.host;
        let is_zero = |id: ValueId| host.details(id).form == Form::Constant { is_zero: true };
        ways.iter().any(|&way| !is_zero(way) && self.may_be_constant(way))
    }

    /// Only a load at a constant address can be folded, so each loop that moves it must be unrolled.
    fn may_be_known(&mut self, access: AccessId) -> bool {
        let (function, host) = (self.space.analysis.function, self.space.analysis.host);
        let most = match host.details(function.base_of(function.accesses[access].address)).form {
            Form::Argument if !self.environment.may_be_inlined => return false,
            Form::ConstantGlobal => MOST_IN_TABLE,
            _ => MOST_FORWARDED,
        };
        let mut elements = 1;
        for id in self.space.region.loops_around(function, function.block_of(access)) {
            if self.moves(access, id) {
                elements *= self.unrolled_trips(id).unwrap_or(most + 1);
            }
        }
        elements <= most
    }
}
