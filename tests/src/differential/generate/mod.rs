//! Makes the kernel of a seed: here, the shape of its nest.
//!
//! No counter or subscript is negative, whatever the sizes. The inputs are then made to fit.

mod headers;
mod plans;
mod signature;
mod statements;
mod subscripts;
mod textbook;
mod values;

use std::mem::take;

use fastrand::Rng;

use super::inputs::effective_types;
use super::kernel::{
    ARRAYS, Action, Arguments, DEEPEST, Header, Kernel, Loop, Node, Parameter, Passing, Place,
    Style, Update, Value,
};
use super::stack::{self, Directive};

/// What a kernel is meant to exercise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Pragmas,
    /// A whole plan before the outermost loop.
    Blocks,
    Planner,
    /// The planner, with only what Fortran can say.
    Fortran,
    /// LLVM's interchange and unroll-and-jam.
    LoopPasses,
    /// LLVM's loop fusion.
    Fusion,
}

impl Audience {
    pub fn is_c(self) -> bool {
        self != Self::Fortran
    }

    pub fn is_planned(self) -> bool {
        matches!(self, Self::Planner | Self::Fortran)
    }
}

/// A lean kernel has only integers, five arguments and no `alloca`, as BPF demands.
pub fn kernel(seed: u64, audience: Audience, is_lean: bool) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let style = signature::style(&mut rng, audience);
    loop {
        let kernel = Generator::new(rng.fork(), seed, style, audience).finish();
        let is_rich = kernel.passing == Passing::Arguments
            || !kernel.surroundings.is_empty()
            || (0..ARRAYS).any(|array| kernel.element_of(array).is_floating());
        if !(is_lean && is_rich) && (kernel.retyping.is_none() || works_in_place(&kernel)) {
            return kernel;
        }
    }
}

fn works_in_place(kernel: &Kernel) -> bool {
    let mut arguments = Arguments::with_sizes([7, 9, 6]);
    arguments[Parameter::Stride(0)] = 24;
    effective_types::are_respected(kernel, &arguments, 0)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[derive(Clone, Copy)]
enum Mark {
    Loop,
    Block,
}

/// What carries a stack at each level. Without pragmas, a block is just loops in a row.
fn marks(rng: &mut Rng, kernel: &Kernel, audience: Audience) -> [Option<Mark>; DEEPEST] {
    let depth = kernel.depth;
    let levels = match rng.u8(..8) {
        _ if audience != Audience::Pragmas => vec![0],
        0 if depth > 1 => vec![rng.usize(1..depth)],
        1 if depth > 1 => vec![0, rng.usize(1..depth)],
        _ => vec![0],
    };
    let mut marks = [None; DEEPEST];
    for level in levels {
        let fuses = match (audience, kernel.style) {
            (Audience::Fusion, _) => true,
            (Audience::LoopPasses | Audience::Blocks, _)
            | (_, Style::Interleaved | Style::Retyped) => false,
            (Audience::Planner | Audience::Fortran, _) if depth == 1 => true,
            // Deep nests in a row take long to compile.
            (Audience::Planner | Audience::Fortran, _) => depth == 2 && rng.u8(..16) == 0,
            _ => rng.u8(..40) < [16, 4, 1, 0][depth - level - 1],
        };
        marks[level] = Some(if fuses { Mark::Block } else { Mark::Loop });
    }
    marks
}

struct Generator {
    rng: Rng,
    audience: Audience,
    /// All but its nest.
    kernel: Kernel,
    /// The levels that each array's subscripts mostly follow, so that many stacks are legal.
    usual_counters: [Vec<usize>; ARRAYS],
    /// The size that the loops at each level mostly run to.
    usual_sizes: [Parameter; DEEPEST],
    /// Those that are not placed yet.
    marks: [Option<Mark>; DEEPEST],
    may_be_irregular: bool,
    /// For each array of a textbook kernel.
    is_transposed: [bool; ARRAYS],
    /// The loops around the current place, outermost first.
    scope: Vec<Header>,
    /// Scalars for the next statement to read, so that no code is dead.
    unread: Vec<Place>,
    /// Scalars for the next innermost body to add to.
    accumulators: Vec<Place>,
    next_id: usize,
}

impl Generator {
    fn new(mut rng: Rng, seed: u64, style: Style, audience: Audience) -> Self {
        let mut kernel = signature::kernel(&mut rng, seed, style, audience);
        let is_square = rng.u8(..6) == 0;
        let usual_sizes =
            std::array::from_fn(|level| Parameter::Size(if is_square { 0 } else { level % 3 }));
        let usual_counters = subscripts::usual_counters(&mut rng, &kernel);
        let column_sizes = usual_counters.each_ref().map(|own| usual_sizes[own[1 % own.len()]]);
        kernel.arrays = signature::arrays(&mut rng, &kernel, audience, column_sizes);
        let marks = marks(&mut rng, &kernel, audience);
        kernel.stacks = marks.iter().flatten().count();
        Self {
            may_be_irregular: style == Style::Mixed && rng.u8(..4) == 0,
            is_transposed: [false; ARRAYS],
            scope: Vec::new(),
            unread: Vec::new(),
            accumulators: Vec::new(),
            next_id: 0,
            rng,
            audience,
            kernel,
            usual_counters,
            usual_sizes,
            marks,
        }
    }

    fn finish(mut self) -> Kernel {
        let nest = if self.kernel.style == Style::Textbook { self.textbook() } else { self.nest() };
        let mut kernel = Kernel { nest, ..self.kernel };
        let plan =
            (self.audience == Audience::Blocks).then(|| plans::random(&mut self.rng, &kernel));
        if let (Some(plan), Node::Loop(outermost)) = (plan, &mut kernel.nest) {
            outermost.stack = plan;
        }
        kernel
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    /// Whether to keep to the most common form. The styles with a theme mostly do, so that the
    /// theme is not lost in a nest that nothing can change.
    fn stays_plain(&mut self) -> bool {
        match self.kernel.style {
            Style::Mixed => false,
            Style::Regular => self.rng.bool(),
            _ => !self.one_in(5),
        }
    }

    fn nest(&mut self) -> Node {
        let level = self.scope.len();
        let mark = self.marks[level].take();
        let stack = mark.map_or(Vec::new(), |mark| self.stack(mark));
        if let Some(Mark::Block) = mark {
            return Node::Block(stack, self.loops_in_a_row());
        }
        let guard = (level > 0 && self.one_in(20)).then(|| self.comparison());
        let header = self.header();
        Node::Loop(Loop { stack, guard, ..self.plain_loop(header) })
    }

    fn stack(&mut self, mark: Mark) -> Vec<Directive> {
        if self.audience != Audience::Pragmas {
            return Vec::new();
        }
        let (depth, fuses) = (self.kernel.depth - self.scope.len(), matches!(mark, Mark::Block));
        let is_usual = !fuses && self.stays_plain();
        match self.kernel.style {
            Style::Interleaved if is_usual && depth == 1 => vec![Directive::Parallel],
            Style::Ring if is_usual && depth > 1 => vec![Directive::Interchange(vec![1, 0])],
            _ => stack::random(&mut self.rng, depth, fuses),
        }
    }

    fn loops_in_a_row(&mut self) -> Vec<Loop> {
        let usual = self.header();
        (0..pick(&mut self.rng, if self.kernel.depth == 1 { &[2, 2, 3] } else { &[2] }))
            .map(|_| {
                let differs = self.one_in(3) && !self.stays_plain();
                let header = if differs { self.header() } else { usual.clone() };
                // The counter of a `while` would be declared between the loops.
                self.plain_loop(Header { is_while: false, ..header })
            })
            .collect()
    }

    fn plain_loop(&mut self, header: Header) -> Loop {
        self.scope.push(header.clone());
        let body = match self.kernel.style {
            _ if self.scope.len() < self.kernel.depth => self.outer_body(),
            Style::Interleaved => self.interleaved_body(),
            _ => self.innermost_body(),
        };
        self.scope.pop();
        Loop { stack: Vec::new(), guard: None, header, body }
    }

    fn outer_body(&mut self) -> Vec<Node> {
        let is_next_to_last = self.scope.len() + 1 == self.kernel.depth;
        match (self.kernel.style, self.rng.u8(..20)) {
            (Style::Interleaved, _) => vec![self.nest()],
            (Style::Algebra, 0..7) if is_next_to_last => self.accumulation(),
            (Style::Retyped, 0..10) if is_next_to_last => {
                let (accumulator, mut body) = self.sum();
                self.unread.push(accumulator);
                body.push(self.nest());
                body
            }
            _ if self.stays_plain() => vec![self.nest()],
            (_, 0..3) => self.accumulation(),
            (_, 3) => vec![self.temporary(), self.nest()],
            (_, 4 | 5) => vec![self.assignment(), self.nest()],
            (_, 6) => vec![self.nest(), self.assignment()],
            (_, 7) => vec![self.nest(), self.nest()],
            _ => vec![self.nest()],
        }
    }

    /// A scalar, and the inner loops that add to it.
    fn sum(&mut self) -> (Place, Vec<Node>) {
        let start = if self.rng.bool() { Value::Literal(0, 0.25) } else { self.value() };
        let (accumulator, declaration) = self.declaration(start);
        self.accumulators.push(accumulator.clone());
        (accumulator, vec![declaration, self.nest()])
    }

    fn accumulation(&mut self) -> Vec<Node> {
        let (accumulator, mut body) = self.sum();
        self.unread.push(accumulator);
        body.push(self.assignment());
        body
    }

    fn innermost_body(&mut self) -> Vec<Node> {
        let mut body = Vec::from_iter(self.jump());
        if self.one_in(7) {
            body.push(self.temporary());
        }
        let accumulators = take(&mut self.accumulators);
        let counts: &[u8] = match (accumulators.is_empty(), self.stays_plain()) {
            (true, true) => &[1],
            (true, false) => &[1, 1, 1, 1, 2, 2, 3],
            (false, true) => &[0],
            (false, false) => &[0, 0, 1],
        };
        for accumulator in accumulators {
            let update = self.update(&[Update::Add, Update::Add, Update::Blend]);
            let value = self.value();
            body.push(self.guarded(Action::Assign(accumulator, update, value)));
        }
        for _ in 0..pick(&mut self.rng, counts) {
            body.push(self.assignment());
        }
        body
    }

    /// Loads and stores of one group of elements in any order, and then a use of all the loads.
    fn interleaved_body(&mut self) -> Vec<Node> {
        let (mut body, mut loaded) = (Vec::new(), Vec::new());
        let first = self.rng.i64(0..self.kernel.modulus);
        let mut is_store = [false, true, false, self.rng.bool()];
        self.rng.shuffle(&mut is_store[1..]);
        for &is_store in &is_store[..self.rng.usize(3..=4)] {
            let is_fixed = self.rng.u8(..6) < if is_store { 2 } else { 5 };
            let place = self.member_of_group(is_fixed.then_some(first + loaded.len() as i64));
            if is_store {
                let last = Value::Read(loaded.last().cloned().expect("a load comes first"));
                let action = Action::Assign(place, Update::Set, last * self.literal());
                body.push(self.statement(None, action));
            } else {
                let (scalar, declaration) = self.declaration(Value::Read(place));
                loaded.push(scalar);
                body.push(declaration);
            }
        }
        let sum = loaded.into_iter().map(Value::Read).reduce(|sum, term| sum + term);
        let action = Action::Assign(self.element(1), Update::Set, sum.expect("there is a load"));
        body.push(self.statement(None, action));
        body
    }
}
