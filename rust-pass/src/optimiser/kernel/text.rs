//! The text form of a kernel, and of the expressions in all stages.

use std::fmt::Write;

use itertools::Itertools;

use super::{AccessId, Array, ArrayId, Kernel, NodeId, Op, StatementId, Type};
use crate::math::{Formula, Linear, Term, Var};
use crate::model::{LoopId, Number, Operation, Order, Outcomes, ValueId};
use crate::symbolic::atoms::{Atoms, Kind};

/// Spells what a kernel holds. The counter of the first loop is `i1`.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub kernel: &'a Kernel,
    pub atoms: &'a Atoms,
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(Number::Integer(bits)) => write!(f, "i{bits}"),
            Self::Number(Number::Float) => write!(f, "f32"),
            Self::Number(Number::Double) => write!(f, "f64"),
            Self::Address => write!(f, "address"),
            Self::Other { bytes, .. } => write!(f, "other{bytes}"),
        }
    }
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = |order| if order == Order::Signed { "" } else { "unsigned " };
        let words = |outcomes: Outcomes| outcomes.iter_names().map(|own| own.0).join("|");
        let text = match *self {
            Self::Intrinsic(name) => name.into(),
            Self::Compare(outcomes, order) => format!("{}{}", sign(order), words(outcomes)),
            Self::FloatCompare(outcomes) => words(outcomes),
            _ => format!("{self:?}").replace("(Signed)", "").replace("(Unsigned)", "_unsigned"),
        };
        write!(f, "{}", text.to_lowercase())
    }
}

impl Names<'_> {
    pub fn value(&self, id: ValueId) -> String {
        self.kernel.labels.get(&id).cloned().unwrap_or_else(|| format!("v{}", id.index()))
    }

    pub fn array(&self, id: ArrayId) -> String {
        match self.kernel.arrays[id] {
            Array::Strided { pointer, .. } => self.atom(pointer),
            Array::Indirect => format!("memory{}", id.index()),
            Array::Scalar { value, .. } => self.value(value),
        }
    }

    fn counter(&self, id: LoopId) -> String {
        match self.kernel.nest.loops.iter().position(|own| own.id == id) {
            Some(at) => format!("i{}", at + 1),
            None => format!("outer{}", id.index()),
        }
    }

    fn atom(&self, var: Var) -> String {
        match &self.atoms[var].kind {
            &Kind::Counter(id) => self.counter(id),
            &Kind::Value { id, .. } => self.value(id),
            Kind::Product(factors) => factors.iter().map(|&own| self.atom(own)).join("*"),
            Kind::Floor { of, by, .. } => format!("floor({}, {by})", self.linear(of)),
            Kind::Choice { when, then, otherwise, .. } => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.linear(arm));
                format!("({} ? {then} : {otherwise})", self.formula(when))
            }
            Kind::Path(..) | Kind::Last(_) => format!("unknown{}", var.index()),
        }
    }

    pub fn linear(&self, expression: &Linear) -> String {
        let term = |&Term(var, factor): &Term| match factor {
            1 => self.atom(var),
            -1 => format!("-{}", self.atom(var)),
            _ => format!("{factor}*{}", self.atom(var)),
        };
        let has_constant = expression.constant != 0 || expression.is_zero();
        let constant = has_constant.then(|| expression.constant.to_string());
        expression.terms().iter().map(term).chain(constant).join(" + ").replace("+ -", "- ")
    }

    pub fn formula(&self, formula: &Formula) -> String {
        let each = |parts: &[Formula], by| parts.iter().map(|own| self.formula(own)).join(by);
        match formula {
            Formula::Constant(holds) => holds.to_string(),
            Formula::NonNegative(margin) => format!("{} >= 0", self.linear(margin)),
            Formula::Zero(gap) => format!("{} == 0", self.linear(gap)),
            Formula::All(parts) => each(parts, " && "),
            Formula::Any(parts) => format!("({})", each(parts, " || ")),
        }
    }

    /// Offsets are in bytes.
    pub fn access(&self, id: AccessId) -> String {
        let access = &self.kernel.accesses[id];
        match self.kernel.arrays[access.array] {
            Array::Strided { .. } => {
                format!("{}[{}]", self.array(access.array), self.linear(&access.offset))
            }
            _ => self.array(access.array),
        }
    }

    /// A leaf is written out, and any other node has a number.
    fn operand(&self, id: NodeId) -> String {
        let node = &self.kernel.nodes[id];
        match &node.op {
            &Op::Input(value) => self.value(value),
            Op::Constant(bits) => format!("{bits:#x}"),
            Op::HiddenOne => "one".into(),
            Op::Index(index) => self.linear(index),
            &Op::Load(access) if self.kernel.inputs_of(id).is_empty() => self.access(access),
            _ => format!("t{}", id.index()),
        }
    }

    fn statement(&self, id: StatementId) -> Vec<String> {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[id]);
        let guard = |guard: Option<NodeId>| {
            guard.map_or(String::new(), |own| format!(" if {}", self.operand(own)))
        };
        let mut lines = Vec::new();
        for &id in &statement.nodes {
            let (node, name) = (&kernel.nodes[id], format!("t{}", id.index()));
            let operands = node.operands.iter().map(|&own| self.operand(own)).join(", ");
            let definition = match &node.op {
                _ if self.operand(id) != name => continue,
                &Op::Load(access) => self.access(access),
                &Op::Pointer(base) => format!("{} + {operands}", self.value(base)),
                Op::Apply(operation) => format!("{operation}({operands})"),
                _ => format!("foreign({operands})"),
            };
            lines.push(format!("{name}: {} = {definition}{}", node.ty, guard(node.guard)));
        }
        let place = statement.store.map_or(String::new(), |own| format!("{} = ", self.access(own)));
        let (value, guard) = (self.operand(statement.value), guard(statement.guard));
        let order = if statement.reduction.is_some() { " in any order" } else { "" };
        lines.push(format!("S{}: {place}{value}{guard}{order}", id.index() + 1));
        lines
    }

    pub fn kernel(&self) -> String {
        let (kernel, mut text) = (self.kernel, String::new());
        let mut line =
            |depth: usize, line: String| _ = writeln!(text, "{:1$}{line}", "", 2 * depth);
        for own in &kernel.hoisted {
            line(0, format!("hoist {} if {}", self.value(own.value), self.formula(&own.condition)));
        }
        kernel.assumptions.iter().for_each(|own| line(0, format!("assume {}", self.formula(own))));
        for &(a, b) in &kernel.overlaps {
            line(0, format!("{} may overlap {}", self.array(a), self.array(b)));
        }
        for &(step, usual) in &kernel.steps {
            line(0, format!("{} is usually {usual}", self.atom(step)));
        }
        let mut open: &[LoopId] = &[];
        for (id, statement) in kernel.statements.iter_enumerated() {
            let shared = open.iter().zip(&statement.loops).take_while(|(a, b)| a == b).count();
            for (depth, &id) in statement.loops.iter().enumerate().skip(shared) {
                let bounds = kernel.nest[id].bounds.iter().cloned().map(Formula::non_negative);
                let bounds = self.formula(&Formula::all(bounds));
                line(depth, format!("for {} from 0 while {bounds}", self.counter(id)));
            }
            open = &statement.loops;
            self.statement(id).into_iter().for_each(|own| line(open.len(), own));
        }
        text
    }
}
