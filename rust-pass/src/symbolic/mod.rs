//! What a function's values, branches and loops compute, as expressions over atoms.
//!
//! An expression gives a value's meaning *provided that the value is not poison*. Addresses and
//! branch conditions that run are never poison, so `nsw` and its kin count only for the very
//! instruction that carries them, and only where it is used. No range is ever inferred from a flag.
//!
//! Nothing here depends on where a value is used; the `domain` module adds that.

mod arithmetic;
pub mod atoms;
mod conditions;
pub mod exits;
mod phis;
pub mod rewrite;

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use self::atoms::{Atoms, Kind, Summary, Traits, type_range};
use self::exits::Iterations;
use crate::budget::Budget;
use crate::flow::Flow;
use crate::math::{Formula, Linear, Var};
use crate::model::{
    BlockId, Flags, Function, Host, LoopId, Op, Operator, Order, Predicate, Type, ValueId,
};

/// Deeper chains of instructions are cut off, which bounds the stack.
const MOST_NESTING: u32 = 80;
const STEPS_PER_VALUE: u64 = 200;

/// Which integer a value's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Exact(Order),
    /// Any integer with those low bits.
    Modular,
}

pub const SIGNED: Reading = Reading::Exact(Order::Signed);
pub const UNSIGNED: Reading = Reading::Exact(Order::Unsigned);

impl Reading {
    fn slot(self) -> usize {
        match self {
            Self::Exact(order) => order as usize,
            Self::Modular => 2,
        }
    }
}

/// A long computation that involves no counter is as good as an input, and much cheaper as one.
fn is_worth_keeping(summary: Summary) -> bool {
    summary.has(Traits::COUNTER) || summary.weight <= if summary.has(Traits::DATA) { 8 } else { 24 }
}

fn other(order: Order) -> Order {
    if order == Order::Signed { Order::Unsigned } else { Order::Signed }
}

/// Something remembered while a phi was only a placeholder.
enum Provisional {
    Number(ValueId, Reading),
    Truth(ValueId),
    Guard(BlockId),
    Iterations(LoopId),
}

pub struct Symbols<'f> {
    pub function: &'f Function,
    pub host: &'f dyn Host,
    pub flow: Flow<'f>,
    pub atoms: Atoms,
    /// Merges that are taken as always reached, and always from this predecessor.
    pub bypasses: FxHashMap<BlockId, BlockId>,
    orders: IndexVec<ValueId, Option<Order>>,
    /// For each reading, one more than an index into `expressions`; 0 if not known.
    numbers: IndexVec<ValueId, [u32; 3]>,
    expressions: Vec<Linear>,
    truths: FxHashMap<ValueId, Formula>,
    guards: FxHashMap<BlockId, Formula>,
    iterations: IndexVec<LoopId, Option<Rc<Iterations>>>,
    counted: IndexVec<LoopId, Option<bool>>,
    /// The phis whose recurrences are being worked out, and how their placeholders are read.
    pending: Vec<(ValueId, Order)>,
    provisional: Vec<Provisional>,
    nesting: u32,
    budget: Budget,
}

impl<'f> Symbols<'f> {
    pub fn new(function: &'f Function, host: &'f dyn Host) -> Self {
        let size = function.values.len() + function.blocks.len();
        Self {
            function,
            host,
            flow: Flow::new(function, host.may_return_twice()),
            atoms: Atoms::with_capacity(size / 4),
            bypasses: FxHashMap::default(),
            orders: likely_orders(function),
            numbers: index_vec![[0; 3]; function.values.len()],
            expressions: Vec::with_capacity(size / 2),
            truths: FxHashMap::default(),
            guards: FxHashMap::default(),
            iterations: index_vec![None; function.loops.len()],
            counted: index_vec![None; function.loops.len()],
            pending: Vec::new(),
            provisional: Vec::new(),
            nesting: 0,
            budget: Budget::new(STEPS_PER_VALUE * size as u64),
        }
    }

    pub fn counter(&mut self, id: LoopId) -> Var {
        self.atoms.counter(id, self.function.loops[id].depth)
    }

    /// The meaning of an integer or a pointer where `user` uses it.
    pub fn number(&mut self, id: ValueId, reading: Reading, user: BlockId) -> Option<Linear> {
        let value = &self.function.values[id];
        let width = value.ty.width()?;
        match value.op {
            Op::Undefined => return None,
            Op::Constant(bits) if reading == UNSIGNED => {
                return Some((i128::from(bits) & ((1 << width) - 1)).into());
            }
            Op::Constant(bits) => return Some(i128::from(bits).into()),
            _ => {}
        }
        let number = self.number_at_definition(id, reading);
        let Some(block) = value.block.filter(|&block| block != user) else { return Some(number) };
        let depth = self.function.common_depth(block, user);
        let inner = self.atoms.summary(&number).traits;
        let after_loops = self.after_loops(number, block, depth);
        Some(after_loops.unwrap_or_else(|| {
            self.opaque(id, reading, depth, Traits::DERIVED | inner & Traits::DATA)
        }))
    }

    /// What an expression of `block` is once the loops deeper than `depth` have ended.
    fn after_loops(&mut self, mut number: Linear, block: BlockId, depth: u32) -> Option<Linear> {
        loop {
            let summary = self.atoms.summary(&number);
            if summary.depth <= depth {
                return Some(number);
            }
            if summary.data_depth > depth {
                return None;
            }
            let id = self.function.ancestor(self.function.blocks[block].owner, summary.depth)?;
            self.flow.tests_every_exit(id).then_some(())?;
            let (counter, iterations) = (self.counter(id), self.iterations(id));
            let last = iterations.last(&mut self.atoms)?;
            number = self.atoms.substitute(&number, counter, &last)?;
        }
    }

    fn number_at_definition(&mut self, id: ValueId, reading: Reading) -> Linear {
        if let Some(&(_, order)) = self.pending.iter().find(|pending| pending.0 == id) {
            let placeholder = self.value_atom(id, order, self.own_depth(id), self.own_traits(id));
            return self
                .read_as(placeholder.into(), id, order, reading)
                .expect("one atom is small");
        }
        if let Some(index) = self.numbers[id][reading.slot()].checked_sub(1) {
            return self.expressions[index as usize].clone();
        }
        let computed = self.nested(|symbols| symbols.compute(id, reading));
        let number = match computed.filter(|number| {
            number.is_modest() && number.vars().all(|var| is_worth_keeping(self.atoms[var].summary))
        }) {
            Some(number) => number,
            None => self.unmodelled(id, reading),
        };
        self.expressions.push(number.clone());
        self.numbers[id][reading.slot()] = self.expressions.len() as u32;
        self.remember(Provisional::Number(id, reading));
        number
    }

    /// Runs `work` unless the stack or the budget has reached its limit.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.nesting == MOST_NESTING || self.budget.spend(1).is_err() {
            return None;
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    fn remember(&mut self, entry: Provisional) {
        if !self.pending.is_empty() {
            self.provisional.push(entry);
        }
    }

    /// Forgets what was worked out since `mark` from the placeholder with this mask.
    fn forget(&mut self, mark: usize, mask: u64) {
        for entry in self.provisional.split_off(mark) {
            match entry {
                Provisional::Number(id, reading) => {
                    let slot = &mut self.numbers[id][reading.slot()];
                    let number = slot.checked_sub(1).map(|index| &self.expressions[index as usize]);
                    if number.is_some_and(|number| self.atoms.summary(number).mask & mask == 0) {
                        self.remember(entry);
                    } else {
                        *slot = 0;
                    }
                }
                Provisional::Truth(id) => _ = self.truths.remove(&id),
                Provisional::Guard(block) => _ = self.guards.remove(&block),
                Provisional::Iterations(id) => self.iterations[id] = None,
            }
        }
    }

    fn own_depth(&self, id: ValueId) -> u32 {
        self.function.values[id].block.map_or(0, |block| self.function.block_depth(block))
    }

    fn own_traits(&self, id: ValueId) -> Traits {
        let value = &self.function.values[id];
        let data = if self.own_depth(id) > 0 { Traits::DATA } else { Traits::empty() };
        let is_merge =
            matches!(value.op, Op::Phi(_)) && self.function.headed_by(self.place(id)).is_none();
        match value.op {
            Op::Input(_)
            | Op::Load(_)
            | Op::Other
            | Op::Compare(_)
            | Op::AcrossLanes(..)
            | Op::Shuffle => data,
            _ if is_merge || matches!(value.ty, Type::Pointer(_)) => Traits::DERIVED | data,
            _ => Traits::DERIVED,
        }
    }

    /// An atom for a value that we cannot express. Arithmetic changes only when its operands do.
    fn unmodelled(&mut self, id: ValueId, reading: Reading) -> Linear {
        let value = &self.function.values[id];
        let (mut depth, mut traits) = (self.own_depth(id), self.own_traits(id));
        let owner = value.block.and_then(|block| self.function.blocks[block].owner);
        if owner.is_some_and(|owner| self.function.is_computed_from_data(id, owner)) {
            traits |= Traits::DATA;
        } else if let (Op::Arithmetic(..) | Op::Select, Some(block)) = (&value.op, value.block) {
            let operands = self.nested(|symbols| {
                value.operands.iter().try_fold(Summary::default(), |sum, &operand| {
                    let number = symbols.number(operand, Reading::Modular, block)?;
                    Some(sum.join(symbols.atoms.summary(&number)))
                })
            });
            depth = operands.map_or(depth, |operands| operands.depth);
            traits |= operands.map_or(Traits::empty(), |operands| operands.traits & Traits::DATA);
        }
        self.opaque(id, reading, depth, traits)
    }

    fn opaque(&mut self, id: ValueId, reading: Reading, depth: u32, traits: Traits) -> Linear {
        let order = self.likely_order(id);
        let atom = self.value_atom(id, order, depth, traits);
        self.read_as(atom.into(), id, order, reading).expect("one atom is small")
    }

    fn likely_order(&self, id: ValueId) -> Order {
        self.orders[id].unwrap_or(Order::Unsigned)
    }

    fn value_atom(&mut self, id: ValueId, order: Order, depth: u32, mut traits: Traits) -> Var {
        let ty = self.function.values[id].ty;
        traits.set(Traits::POINTER, matches!(ty, Type::Pointer(_)));
        let kind = Kind::Value { id, signed: order == Order::Signed, depth };
        self.atoms.simple(kind, type_range(self.width(id), order), depth, traits)
    }

    fn width(&self, id: ValueId) -> u32 {
        self.function.values[id].ty.width().expect("only integers and pointers are evaluated")
    }

    /// Turns the exact value of `id` in one order into the reading that is wanted.
    fn read_as(
        &mut self,
        number: Linear,
        id: ValueId,
        order: Order,
        wanted: Reading,
    ) -> Option<Linear> {
        if wanted == Reading::Exact(other(order)) {
            return self.atoms.reinterpret(number, self.width(id), order);
        }
        Some(number)
    }
}

/// How the function's own instructions read each value. A wrong guess costs only time.
fn likely_orders(function: &Function) -> IndexVec<ValueId, Option<Order>> {
    use Operator::{Div, Max, Min, Rem, ShiftRight};
    let mut orders = index_vec![None; function.values.len()];
    let mut indices = Vec::new();
    for value in &function.values {
        let order = match value.op {
            Op::Arithmetic(
                Div(order) | Rem(order) | ShiftRight(order) | Min(order) | Max(order),
                _,
            )
            | Op::Compare(Predicate::Less(order) | Predicate::AtMost(order)) => order,
            Op::Arithmetic(_, Flags::NO_SIGNED_WRAP)
            | Op::SignExtend
            | Op::ZeroExtend { non_negative: true } => Order::Signed,
            Op::ZeroExtend { .. } => Order::Unsigned,
            Op::Offset { .. } => {
                indices.extend_from_slice(&value.operands[1..]);
                continue;
            }
            _ => continue,
        };
        for &operand in &value.operands {
            let is_integer = matches!(function.values[operand].ty, Type::Integer(_));
            if is_integer && orders[operand] != Some(Order::Signed) {
                orders[operand] = Some(order);
            }
        }
    }
    for index in indices {
        orders[index].get_or_insert(Order::Signed);
    }
    orders
}
