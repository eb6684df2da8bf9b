//! Runs an affine kernel without its data. A statement under a condition on data is taken to run.

use std::ops::ControlFlow;

use super::kernel::{
    Action, Affine, Arguments, Comparison, Condition, DEEPEST, Kernel, Loop, Node, Statement,
    Subscript, Variable,
};

pub struct Point<'a> {
    pub arguments: &'a Arguments,
    pub counters: [i64; DEEPEST],
    /// For each loop, counted from 0.
    pub iterations: [i64; DEEPEST],
}

/// Visits the statement instances in the order of the source.
pub fn walk(kernel: &Kernel, arguments: &Arguments, mut visit: impl FnMut(&Statement, &Point)) {
    let mut point = Point { arguments, counters: [0; DEEPEST], iterations: [0; DEEPEST] };
    _ = point.node(&kernel.nest, 0, &mut visit);
}

type Visit<'a> = dyn FnMut(&Statement, &Point) + 'a;

impl Point<'_> {
    /// Breaks if the rest of the body is skipped.
    fn node(&mut self, node: &Node, level: usize, visit: &mut Visit) -> ControlFlow<()> {
        match node {
            Node::Loop(a_loop) => self.a_loop(a_loop, level, visit),
            Node::Block(_, loops) => loops.iter().for_each(|own| self.a_loop(own, level, visit)),
            Node::Statement(statement) if !self.may_hold(&statement.guard) => {}
            Node::Statement(Statement {
                action: Action::Continue,
                guard: Some(Condition::Compare(..)),
                ..
            }) => return ControlFlow::Break(()),
            Node::Statement(statement) => visit(statement, self),
        }
        ControlFlow::Continue(())
    }

    fn a_loop(&mut self, Loop { guard, header, body, .. }: &Loop, level: usize, visit: &mut Visit) {
        if !self.may_hold(guard) {
            return;
        }
        let (first, last) = (self.value(&header.first()), self.value(&header.last()));
        for iteration in 0.. {
            let counter = first + iteration * header.step;
            if (last - counter) * header.step < 0 {
                break;
            }
            (self.counters[level], self.iterations[level]) = (counter, iteration);
            _ = body.iter().try_for_each(|node| self.node(node, level + 1, visit));
        }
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

    /// A vector's one subscript is both.
    pub fn row_and_column(&self, subscripts: &[Subscript]) -> [i64; 2] {
        [0, subscripts.len() - 1].map(|at| match &subscripts[at] {
            Subscript::Affine(affine) => self.value(affine),
            _ => unreachable!("the kernel is affine"),
        })
    }

    fn value(&self, affine: &Affine) -> i64 {
        let term = |&(factor, variable): &(i64, Variable)| match variable {
            Variable::Counter(level) => factor * self.counters[level],
            Variable::Parameter(parameter) => factor * self.arguments[parameter],
        };
        affine.terms.iter().map(term).sum::<i64>() + affine.constant
    }
}
