//! Makes the kernel of a seed: here, the shape of its nest.
//!
//! Sizes are at most 13 and counters stay in `0..=24`, so every subscript is in `0..=50` and fits
//! the arrays of `prelude.h`.

mod headers;
mod statements;

use std::mem::take;

use fastrand::Rng;

use super::kernel::{
    Action, DEEPEST, Element, Header, Integer, Kernel, Loop, Node, Place, Storage, Update, Value,
};
use super::stack;

pub fn kernel(seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let depth = match rng.u8(..50) {
        0..10 => 1,
        10..38 => 2,
        38..49 => 3,
        _ => DEEPEST,
    };
    let size_type = {
        use Integer::*;
        pick(&mut rng, &[Int, Int, Int, Long, Unsigned, Size])
    };
    let element = {
        use Element::*;
        pick(&mut rng, &[Unsigned, Unsigned, Byte, Wide, Double, Double, Float])
    };
    let sizes_in_struct = rng.u8(..8) == 0;
    let mut generator = Generator {
        arrays: arrays(&mut rng, depth, sizes_in_struct),
        usual_counters: std::array::from_fn(|_| {
            let mut levels = Vec::from_iter(0..depth);
            rng.shuffle(&mut levels);
            levels
        }),
        marks: marks(&mut rng, depth),
        may_be_irregular: rng.u8(..6) == 0,
        is_affine: true,
        takes_negative_sizes: size_type.is_signed(),
        scope: Vec::new(),
        unread: Vec::new(),
        accumulators: Vec::new(),
        next_id: 0,
        size_type,
        depth,
        rng,
    };
    let stacks = generator.marks.iter().flatten().count();
    let nest = generator.nest();
    let Generator { arrays, is_affine, takes_negative_sizes, .. } = generator;
    Kernel {
        seed,
        element,
        size_type,
        sizes_in_struct,
        arrays,
        nest,
        depth,
        stacks,
        is_affine,
        takes_negative_sizes,
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn arrays(rng: &mut Rng, depth: usize, sizes_in_struct: bool) -> [Storage; 3] {
    use Storage::*;
    let by_parameter = if sizes_in_struct { Strided } else { VariableLength };
    let usual = pick(rng, &[Global, Global, Strided, Strided, Packed, by_parameter, Accessor]);
    std::array::from_fn(|_| match rng.u8(..10) {
        0 => Global,
        1 => Vector,
        2..8 if depth == 1 => Vector,
        _ => usual,
    })
}

#[derive(Clone, Copy)]
enum Mark {
    Loop,
    Block,
}

/// What carries a stack at each level.
fn marks(rng: &mut Rng, depth: usize) -> [Option<Mark>; DEEPEST] {
    let levels = match rng.u8(..8) {
        0 if depth > 1 => vec![rng.usize(1..depth)],
        1 if depth > 1 => vec![0, rng.usize(1..depth)],
        _ => vec![0],
    };
    let mut marks = [None; DEEPEST];
    for level in levels {
        let fuses = rng.u8(..20) < [8, 2, 1, 0][depth - level - 1];
        marks[level] = Some(if fuses { Mark::Block } else { Mark::Loop });
    }
    marks
}

struct Generator {
    rng: Rng,
    depth: usize,
    size_type: Integer,
    arrays: [Storage; 3],
    /// The levels that each array's subscripts mostly follow, so that many stacks are legal.
    usual_counters: [Vec<usize>; 3],
    /// Those that are not placed yet.
    marks: [Option<Mark>; DEEPEST],
    may_be_irregular: bool,
    is_affine: bool,
    takes_negative_sizes: bool,
    /// The loops around the current place, outermost first.
    scope: Vec<Header>,
    /// Scalars for the next statement to read, so that no code is dead.
    unread: Vec<Place>,
    /// Scalars for the next innermost body to add to.
    accumulators: Vec<Place>,
    next_id: usize,
}

impl Generator {
    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    fn nest(&mut self) -> Node {
        let level = self.scope.len();
        let mark = self.marks[level].take();
        let stack = mark.map_or(Vec::new(), |mark| {
            stack::random(&mut self.rng, self.depth - level, matches!(mark, Mark::Block))
        });
        if let Some(Mark::Block) = mark {
            return Node::Block(stack, self.loops_in_a_row());
        }
        let guard = (level > 0 && self.one_in(20)).then(|| self.comparison());
        let header = self.header();
        Node::Loop(Loop { stack, guard, ..self.plain_loop(header) })
    }

    fn loops_in_a_row(&mut self) -> Vec<Loop> {
        let usual = self.header();
        (0..pick(&mut self.rng, &[2, 2, 2, 3]))
            .map(|_| {
                let header = if self.one_in(3) { self.header() } else { usual.clone() };
                // The counter of a `while` would be declared between the loops.
                self.plain_loop(Header { is_while: false, ..header })
            })
            .collect()
    }

    fn plain_loop(&mut self, header: Header) -> Loop {
        self.scope.push(header.clone());
        let body =
            if self.scope.len() == self.depth { self.innermost_body() } else { self.outer_body() };
        self.scope.pop();
        Loop { stack: Vec::new(), guard: None, header, body }
    }

    fn outer_body(&mut self) -> Vec<Node> {
        match self.rng.u8(..20) {
            0..3 => {
                let start = if self.rng.bool() { Value::default() } else { self.value() };
                let (accumulator, declaration) = self.declaration(start);
                self.accumulators.push(accumulator.clone());
                let nest = self.nest();
                self.unread.push(accumulator);
                vec![declaration, nest, self.assignment()]
            }
            3 => vec![self.temporary(), self.nest()],
            4 | 5 => vec![self.assignment(), self.nest()],
            6 => vec![self.nest(), self.assignment()],
            7 => vec![self.nest(), self.nest()],
            _ => vec![self.nest()],
        }
    }

    fn innermost_body(&mut self) -> Vec<Node> {
        let mut body = Vec::from_iter(self.jump());
        if self.one_in(7) {
            body.push(self.temporary());
        }
        let accumulators = take(&mut self.accumulators);
        let counts: &[u8] =
            if accumulators.is_empty() { &[1, 1, 1, 1, 2, 2, 3] } else { &[0, 0, 1] };
        for accumulator in accumulators {
            let update = pick(&mut self.rng, &[Update::Add, Update::Blend]);
            let value = self.value();
            body.push(self.guarded(Action::Assign(accumulator, update, value)));
        }
        for _ in 0..pick(&mut self.rng, counts) {
            body.push(self.assignment());
        }
        body
    }
}
