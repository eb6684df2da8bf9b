//! The text form of the loop IR.

use std::fmt::Write;

use itertools::Itertools;

use super::{Code, Op, Program, Reg, Shape, Step};
use crate::optimiser::kernel::Names;

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.ty),
            lanes => write!(f, "{}x{lanes}", self.ty),
        }
    }
}

struct Printer<'a> {
    code: &'a Code,
    names: Names<'a>,
    text: String,
}

impl Printer<'_> {
    fn reg(&self, reg: Reg) -> String {
        match self.code.instructions[reg].op {
            Op::Constant(bits) => (bits as i64).to_string(),
            Op::LaneNumbers => "lanes".into(),
            Op::Input(id) => self.names.value(id),
            _ => format!("r{}", reg.index()),
        }
    }

    fn definition(&self, reg: Reg) -> String {
        let own = &self.code.instructions[reg];
        let op = match &own.op {
            &Op::Parameter(id, _) => self.names.value(id),
            &Op::Buffer(id) => format!("{:?}", self.code.buffers[id]).to_lowercase(),
            Op::Apply(operation) => operation.to_string(),
            Op::Overflows(operation) => format!("overflows {operation}"),
            Op::Reduce(operation) => format!("reduce {operation}"),
            Op::Get(variable) => format!("var{}", variable.index()),
            Op::Load { .. } => "load".into(),
            Op::Foreign(_) => "foreign".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        let operands = own.operands.iter().map(|&own| self.reg(own)).join(", ");
        format!("{}: {} = {op} {operands}", self.reg(reg), own.shape)
    }

    fn steps(&mut self, steps: &[Step], depth: usize) {
        for step in steps {
            let line = match step {
                &Step::Define(reg) => self.definition(reg),
                &Step::Set(variable, value) => {
                    format!("var{} = {}", variable.index(), self.reg(value))
                }
                Step::Store(own) => {
                    let mask =
                        own.mask.map_or(String::new(), |mask| format!(" where {}", self.reg(mask)));
                    format!("store {} at {}{mask}", self.reg(own.value), self.reg(own.address))
                }
                Step::Loop(own) => {
                    format!(
                        "for {} in {}..={}",
                        self.reg(own.counter),
                        self.reg(own.first),
                        self.reg(own.last)
                    )
                }
                &Step::If(test, ..) => format!("if {}", self.reg(test)),
                &Step::Hoist(id) => format!("hoist {}", self.names.value(id)),
                &Step::RefuseIf(test) => format!("refuse if {}", self.reg(test)),
                Step::Version(own) => format!("version if {}", self.reg(own.condition)),
                Step::Nothing => continue,
            };
            _ = writeln!(self.text, "{:1$}{2}", "", 2 * depth, line.trim_end());
            let [first, second] = step.inner();
            self.steps(first, depth + 1);
            if !second.is_empty() {
                _ = writeln!(self.text, "{:1$}else", "", 2 * depth);
                self.steps(second, depth + 1);
            }
        }
    }
}

impl Program {
    pub fn text(&self, names: Names) -> String {
        let part = |title: &str, code| {
            let mut printer = Printer { code, names, text: format!("{title}\n") };
            printer.steps(&code.steps, 1);
            printer.text
        };
        part("size tests", &self.size_tests) + &part("nest", &self.nest)
    }
}
