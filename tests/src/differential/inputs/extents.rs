//! Bounds a kernel's subscripts and its work by interval arithmetic. Over rectangles the bounds
//! are exact, so a guard page can begin right after the last element that is accessed.

use std::ops::Range;

use crate::differential::kernel::{
    ARRAYS, Action, Affine, Arguments, FILLED, Kernel, Loop, Node, Place, Statement, Subscript,
    Variable,
};

/// The greatest entry of the harness's `table`.
const GREATEST_LOADED: i64 = 10;

#[derive(Clone, Copy)]
pub struct Interval {
    pub least: i64,
    pub greatest: i64,
}

impl Interval {
    fn between(a: i64, b: i64) -> Self {
        Self { least: a.min(b), greatest: a.max(b) }
    }

    fn times(self, factor: i64) -> Self {
        Self::between(self.least * factor, self.greatest * factor)
    }
}

pub struct Access {
    pub row: Interval,
    pub column: Interval,
}

#[derive(Default)]
pub struct Extents {
    /// For each array, those that may run.
    pub accesses: [Vec<Access>; ARRAYS],
    /// No more statement instances run.
    pub work: i64,
    /// The most iterations of any loop.
    pub longest_loop: i64,
}

impl Extents {
    pub fn of(kernel: &Kernel, arguments: &Arguments) -> Self {
        let mut bounder = Bounder { arguments, counters: Vec::new(), extents: Self::default() };
        bounder.node(&kernel.nest, 1);
        bounder.extents
    }

    /// How many rows and columns an array needs.
    pub fn shape(&self, array: usize) -> [i64; 2] {
        self.accesses[array].iter().fold([0, 0], |[rows, columns], access| {
            [rows.max(access.row.greatest + 1), columns.max(access.column.greatest + 1)]
        })
    }

    /// The elements that are accessed, counted from the array's pointer.
    pub fn elements(&self, array: usize, pitch: i64) -> Option<Range<i64>> {
        let of_access = |Access { row, column }: &Access| {
            let row = row.times(pitch);
            row.least + column.least..row.greatest + column.greatest + 1
        };
        self.accesses[array].iter().map(of_access).reduce(hull)
    }
}

pub fn hull(a: Range<i64>, b: Range<i64>) -> Range<i64> {
    a.start.min(b.start)..a.end.max(b.end)
}

struct Bounder<'a> {
    arguments: &'a Arguments,
    counters: Vec<Interval>,
    extents: Extents,
}

impl Bounder<'_> {
    fn node(&mut self, node: &Node, runs: i64) {
        match node {
            Node::Loop(a_loop) => self.a_loop(a_loop, runs),
            Node::Block(_, loops) => loops.iter().for_each(|a_loop| self.a_loop(a_loop, runs)),
            Node::Statement(statement) => self.statement(statement, runs),
        }
    }

    fn a_loop(&mut self, Loop { header, body, .. }: &Loop, runs: i64) {
        // A loop that counts down is mirrored.
        let (sign, step) = (header.step.signum(), header.step.abs());
        let [first, last] =
            [header.first(), header.last()].map(|end| self.affine(&end).times(sign));
        let mut span = last.greatest - first.least;
        if span < 0 {
            return;
        }
        if first.least == first.greatest {
            span -= span % step;
        }
        let trips = span / step + 1;
        self.extents.longest_loop = self.extents.longest_loop.max(trips);
        self.counters.push(Interval::between(first.least, first.least + span).times(sign));
        body.iter().for_each(|node| self.node(node, runs.saturating_mul(trips)));
        self.counters.pop();
    }

    fn statement(&mut self, statement: &Statement, runs: i64) {
        self.extents.work = self.extents.work.saturating_add(runs);
        statement.for_each_read(|place| self.access(place, 1));
        if let Some(target) = statement.target() {
            let is_fill = matches!(statement.action, Action::Fill(_));
            self.access(target, if is_fill { FILLED } else { 1 });
        }
    }

    fn access(&mut self, place: &Place, elements: i64) {
        let Place::Element(array, subscripts) = place else { return };
        let [row, mut column] = [0, subscripts.len() - 1].map(|at| self.subscript(&subscripts[at]));
        column.greatest += elements - 1;
        self.extents.accesses[*array].push(Access { row, column });
    }

    fn subscript(&self, subscript: &Subscript) -> Interval {
        let wrapped = |affine, most: i64| (0, self.affine(affine).greatest.min(most));
        let (least, greatest) = match subscript {
            Subscript::Affine(affine) => (self.affine(affine).least, self.affine(affine).greatest),
            Subscript::Remainder(affine, by) => wrapped(affine, self.affine(by).greatest - 1),
            Subscript::Masked(affine, mask) => wrapped(affine, self.affine(mask).greatest),
            Subscript::Quotient(affine, by) => (0, self.affine(affine).greatest / by),
            Subscript::Loaded(_) => (0, GREATEST_LOADED),
        };
        // The generator makes no negative subscript, though intervals cannot always tell.
        Interval::between(least.max(0), greatest.max(0))
    }

    fn affine(&self, affine: &Affine) -> Interval {
        let constant = |value| Interval::between(value, value);
        affine.terms.iter().fold(constant(affine.constant), |sum, &(factor, variable)| {
            let term = match variable {
                Variable::Counter(level) => self.counters[level].times(factor),
                Variable::Parameter(parameter) => constant(factor * self.arguments[parameter]),
            };
            Interval { least: sum.least + term.least, greatest: sum.greatest + term.greatest }
        })
    }
}
