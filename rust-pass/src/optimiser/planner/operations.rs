//! What an operation asks of a core. The figures are those of recent x86-64 and AArch64 processors,
//! which differ less among themselves than plans do.

use std::ops::AddAssign;

use super::weights::Weights;
use crate::model::{Number, Operation, Order};
use crate::optimiser::kernel::{Kernel, Node, Op, Type};
use crate::optimiser::machine::Machine;

/// The instructions of one iteration, by the units that run them.
#[derive(Clone, Copy, Default, Debug)]
pub struct Work {
    pub loads: f64,
    pub stores: f64,
    pub products: f64,
    pub sums: f64,
    pub shuffles: f64,
    /// Any vector unit can run these.
    pub simple: f64,
    /// These need no vector unit.
    pub scalar: f64,
    /// In cycles.
    pub divider: f64,
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.each().into_iter().zip({ other }.each()).for_each(|(own, other)| *own += *other);
    }
}

impl Work {
    fn each(&mut self) -> [&mut f64; 8] {
        let Self { loads, stores, products, sums, shuffles, simple, scalar, divider } = self;
        [loads, stores, products, sums, shuffles, simple, scalar, divider]
    }

    pub fn times(mut self, factor: f64) -> Self {
        self.each().into_iter().for_each(|own| *own *= factor);
        self
    }

    pub fn instructions(&self) -> f64 {
        self.loads
            + self.stores
            + self.products
            + self.sums
            + self.shuffles
            + self.simple
            + self.scalar
    }

    pub fn cycles(&self, machine: &Machine, weights: &Weights) -> f64 {
        let (arithmetic, units) = match machine.has_adders {
            true => (self.products.max(self.sums), 4.0),
            false => (self.products + self.sums, 3.0),
        };
        let limits = [
            self.loads * weights.load,
            self.stores * weights.store,
            arithmetic / 2.0,
            self.shuffles * weights.shuffle,
            (self.products + self.sums + self.shuffles + self.simple) / units,
            self.divider,
            self.instructions() * weights.issue / f64::from(machine.issue_width),
        ];
        limits.into_iter().fold(0.0, f64::max)
    }
}

impl Machine {
    /// The vector registers that can hold a value for a whole loop. One more takes each operand in turn.
    /// Without FMA the back end keeps two products under way too, and spills a sum to make room.
    pub fn free_registers(&self) -> u32 {
        self.vector_registers - if self.has_fma { 1 } else { 3 }
    }

    /// How many registers a value takes.
    pub fn registers_for(&self, ty: Type, lanes: i64) -> f64 {
        (lanes as f64 * f64::from(ty.bytes()) / f64::from(self.vector_bytes)).ceil().max(1.0)
    }
}

/// The cycles until a node's result.
pub fn latency(machine: &Machine, node: &Node) -> f64 {
    use Operation::*;
    match node.op {
        Op::Apply(FloatDiv | Div(_) | Rem(_)) => 12.0,
        Op::Apply(Intrinsic("sqrt")) => 17.0,
        Op::Apply(Intrinsic("fmuladd" | "fma")) if machine.has_fma => machine.latency.into(),
        // That of the quickest processors, on which a sum in order has the least to gain.
        Op::Apply(FloatAdd | FloatSub) => 2.0,
        Op::Apply(FloatMul | Mul | Intrinsic(_) | ToFloat(_) | ToInteger(_) | ResizeFloat) => 3.0,
        Op::Apply(Freeze | Reinterpret | Resize(_) | Negate) => 0.0,
        Op::Apply(_) => 1.0,
        Op::Foreign { may_trap: true, .. } => 30.0,
        _ => 0.0,
    }
}

/// The work of a node that is no load.
pub fn work(kernel: &Kernel, machine: &Machine, node: &Node, lanes: i64) -> Work {
    use Operation::*;
    let operand = |at: usize| &kernel.nodes[node.operands[at]];
    let widest = node
        .operands
        .iter()
        .map(|&own| kernel.nodes[own].ty)
        .chain([node.ty])
        .max_by_key(|own| own.bytes())
        .unwrap_or(node.ty);
    let (none, count, is_vector) =
        (Work::default(), machine.registers_for(widest, lanes), lanes > 1);
    let (is_wide, is_old) = (widest.bytes() == 8, !machine.has_broadcast);
    let is_float = matches!(widest, Type::Number(Number::Float | Number::Double));
    let simple = |own: f64| {
        if is_vector || is_float {
            Work { simple: own, ..none }
        } else {
            Work { scalar: own, ..none }
        }
    };
    // Each lane is taken out, worked on and put back.
    let one_by_one = |own: Work| {
        Work { shuffles: own.shuffles + 2.0 * f64::from(is_vector), ..own }
            .times(lanes as f64 / count)
    };
    let each = match node.op {
        Op::Apply(FloatAdd | FloatSub) => Work { sums: 1.0, ..none },
        Op::Apply(FloatMul) => Work { products: 1.0, scalar: f64::from(is_old), ..none },
        Op::Apply(Intrinsic("fmuladd" | "fma")) if machine.has_fma => {
            Work { products: 1.0, ..none }
        }
        Op::Apply(Intrinsic("fmuladd")) => Work { products: 1.0, sums: 1.0, scalar: 0.5, ..none },
        Op::Apply(FloatDiv) => {
            Work { divider: if is_wide { 4.5 } else { 3.5 }, products: 1.0, ..none }
        }
        Op::Apply(Intrinsic("sqrt")) => {
            Work { divider: if is_wide { 8.5 } else { 5.0 }, products: 1.0, ..none }
        }
        Op::Apply(Intrinsic("fabs")) => simple(1.0),
        Op::Apply(Intrinsic(
            "fma" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven",
        )) if is_old => one_by_one(Work { scalar: 25.0, ..none }),
        Op::Apply(Intrinsic(_)) => simple(3.0),
        Op::Apply(Div(_) | Rem(_)) => match operand(1).op {
            Op::Constant(by) if by.is_power_of_two() => simple(3.0),
            Op::Constant(_) if is_wide => one_by_one(Work { scalar: 6.0, ..none }),
            Op::Constant(_) => simple(if is_vector { 10.0 } else { 6.0 }),
            _ => one_by_one(Work { divider: 6.5, scalar: 3.0, ..none }),
        },
        Op::Apply(Mul) if !is_vector => Work { divider: 1.0, scalar: 1.0, ..none },
        Op::Apply(Mul) if is_wide || widest.bytes() == 1 || is_old && widest.bytes() == 4 => {
            Work { products: 2.5, shuffles: 3.0, simple: 1.0, ..none }
        }
        Op::Apply(Mul) => Work { products: 1.0, ..none },
        Op::Apply(ToFloat(_) | ToInteger(_))
            if is_vector && [node.ty, operand(0).ty].contains(&Type::INDEX) =>
        {
            one_by_one(Work { sums: 2.0, ..none })
        }
        Op::Apply(ToFloat(Order::Unsigned) | ToInteger(Order::Unsigned)) if is_vector => {
            simple(5.0)
        }
        Op::Apply(ToFloat(_) | ToInteger(_) | ResizeFloat) => {
            Work { sums: 1.0, shuffles: 1.0, ..none }
        }
        Op::Apply(Resize(_)) if is_vector => {
            Work { shuffles: if is_old || node.ty != widest { 1.5 } else { 0.7 }, ..none }
        }
        Op::Apply(Resize(_) | Freeze | Reinterpret | Negate) => none,
        Op::Apply(Min(_) | Max(_) | Select) if is_old && (is_vector || is_float) => simple(3.0),
        Op::Apply(Min(_) | Max(_)) if !is_vector || is_wide => simple(2.0),
        Op::Apply(ShiftLeft | ShiftRight(_))
            if is_vector
                && (is_old || widest.bytes() < 4)
                && !matches!(operand(1).op, Op::Constant(_)) =>
        {
            simple(6.0)
        }
        Op::Apply(_) | Op::Index(_) | Op::Pointer(_) => simple(1.0),
        Op::Foreign { may_trap, .. } => {
            one_by_one(Work { scalar: if may_trap { 60.0 } else { 1.0 }, ..none })
        }
        _ => none,
    };
    each.times(count)
}
