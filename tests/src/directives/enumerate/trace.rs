//! Runs an affine kernel without its data, and lists what each statement instance touches.

use std::collections::HashMap;
use std::ops::ControlFlow;

use crate::directives::kernel::{
    Action, Affine, Comparison, Condition, DEEPEST, Kernel, Loop, Node, Place, Statement, Storage,
    Subscript, Test, Variable,
};

pub struct Trace {
    /// In the order of the source.
    pub instances: Vec<Instance>,
    /// How many places in memory and scalars they touch.
    pub cells: usize,
}

pub struct Instance {
    pub statement: usize,
    pub counters: [i64; DEEPEST],
    /// For each loop, counted from 0.
    pub iterations: [i64; DEEPEST],
    /// Without the read of an update, whose write has all its dependences.
    pub reads: Vec<usize>,
    pub write: Option<usize>,
}

impl Trace {
    pub fn of(kernel: &Kernel, n: i64, m: i64) -> Self {
        let mut machine = Machine {
            kernel,
            n,
            m,
            counters: [0; DEEPEST],
            iterations: [0; DEEPEST],
            cells: HashMap::new(),
            instances: Vec::new(),
        };
        _ = machine.node(&kernel.nest, 0);
        Self { instances: machine.instances, cells: machine.cells.len() }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Cell {
    Element { array: usize, row: i64, column: i64 },
    Private(usize, Vec<i64>),
    Returned,
}

struct Machine<'a> {
    kernel: &'a Kernel,
    n: i64,
    m: i64,
    counters: [i64; DEEPEST],
    iterations: [i64; DEEPEST],
    cells: HashMap<Cell, usize>,
    instances: Vec<Instance>,
}

impl Machine<'_> {
    /// Breaks if the rest of the body is skipped.
    fn node(&mut self, node: &Node, level: usize) -> ControlFlow<()> {
        match node {
            Node::Loop(a_loop) => self.a_loop(a_loop, level),
            Node::Block(_, loops) => loops.iter().for_each(|a_loop| self.a_loop(a_loop, level)),
            Node::Statement(statement) => return self.statement(statement),
        }
        ControlFlow::Continue(())
    }

    fn a_loop(&mut self, Loop { guard, header, body, .. }: &Loop, level: usize) {
        if !self.may_hold(guard) {
            return;
        }
        let first = self.value(&header.start) - i64::from(header.test == Test::PostDecrement);
        let limit = self.value(&header.limit);
        let reaches_limit = matches!(header.test, Test::Inclusive | Test::PostDecrement);
        for iteration in 0.. {
            let counter = first + iteration * header.step;
            if (limit - counter) * header.step.signum() < i64::from(!reaches_limit) {
                break;
            }
            (self.counters[level], self.iterations[level]) = (counter, iteration);
            _ = body.iter().try_for_each(|node| self.node(node, level + 1));
        }
    }

    fn statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        if !self.may_hold(&statement.guard) {
            return ControlFlow::Continue(());
        }
        let mut reads = Vec::new();
        if let Some(Condition::Data(place)) = &statement.guard {
            reads.push(self.cell(place));
        }
        let write = match &statement.action {
            Action::Assign(target, _, value) => {
                reads.extend(value.operands.iter().map(|operand| self.cell(operand)));
                Some(self.cell(target))
            }
            Action::Continue if reads.is_empty() => return ControlFlow::Break(()),
            Action::Continue => None,
            Action::Break => unreachable!("the kernel is affine"),
        };
        let Self { counters, iterations, .. } = *self;
        self.instances.push(Instance {
            statement: statement.id,
            counters,
            iterations,
            reads,
            write,
        });
        ControlFlow::Continue(())
    }

    fn may_hold(&self, guard: &Option<Condition>) -> bool {
        let Some(Condition::Compare(left, comparison, right)) = guard else { return true };
        let (left, right) = (self.value(left), self.value(right));
        match comparison {
            Comparison::Less => left < right,
            Comparison::AtLeast => left >= right,
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
        }
    }

    fn cell(&mut self, place: &Place) -> usize {
        let cell = match *place {
            Place::Returned => Cell::Returned,
            Place::Private { id, depth } => Cell::Private(id, self.counters[..depth].to_vec()),
            Place::Element(array, ref subscripts) => {
                let [row, column] = [0, subscripts.len() - 1].map(|at| match &subscripts[at] {
                    Subscript::Affine(affine) => self.value(affine),
                    _ => unreachable!("the kernel is affine"),
                });
                if self.kernel.arrays[array] == Storage::Packed {
                    Cell::Element { array, row: 0, column: row * self.m + column }
                } else {
                    Cell::Element { array, row, column }
                }
            }
        };
        let next = self.cells.len();
        *self.cells.entry(cell).or_insert(next)
    }

    fn value(&self, affine: &Affine) -> i64 {
        let term = |&(factor, variable): &(i64, Variable)| match variable {
            Variable::Counter(level) => factor * self.counters[level],
            Variable::N => factor * self.n,
            Variable::M => factor * self.m,
        };
        affine.terms.iter().map(term).sum::<i64>() + affine.constant
    }
}
