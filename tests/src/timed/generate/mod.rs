//! Makes a kernel from a seed. A family gives the computation. The types, the layouts and the form of
//! the loops vary across all families.
//!
//! The timer calls a kernel thousands of times on its own results, so none may grow or decay
//! exponentially.

mod contractions;
mod passes;
mod solvers;
mod stencils;

use fastrand::Rng;

use super::kernel::{
    Array, Complex, Contents, Kernel, Layout, Length, Loop, Statement, Type, Value,
};
use super::write::factor;

type Family = fn(&mut Generator) -> Vec<Statement>;

/// Each with its weight.
const FAMILIES: [(u32, (&str, Family)); 12] = [
    (30, ("contraction", contractions::contraction)),
    (8, ("elementwise map", contractions::map)),
    (7, ("stencil", stencils::stencil)),
    (6, ("convolution", stencils::convolution)),
    (5, ("recurrence", stencils::recurrence)),
    (7, ("triangular solve or product", solvers::triangular)),
    (3, ("factorisation", solvers::factorisation)),
    (1, ("shortest paths", solvers::shortest_paths)),
    (5, ("two products with one matrix", passes::two_products)),
    (4, ("normalisation", passes::normalisation)),
    (4, ("passes over vectors", passes::vector_passes)),
    (4, ("resampling", passes::resampling)),
];

/// The types of inputs, of arithmetic and of outputs.
const FLOATS: [(u32, [Type; 3]); 3] =
    [(10, [Type::F32; 3]), (10, [Type::F64; 3]), (1, [Type::F32, Type::F64, Type::F64])];
const INTEGERS: [(u32, [Type; 3]); 8] = [
    (3, [Type::I32; 3]),
    (1, [Type::I64; 3]),
    (2, [Type::I8, Type::I32, Type::I32]),
    (2, [Type::I16, Type::I32, Type::I32]),
    (1, [Type::U8, Type::I32, Type::I32]),
    (2, [Type::U8, Type::I32, Type::U8]),
    (2, [Type::I16, Type::I32, Type::I16]),
    (1, [Type::U8, Type::F32, Type::F32]),
];

/// A counter, and how far it runs.
#[derive(Clone, Copy, PartialEq)]
struct Axis {
    name: &'static str,
    length: Length,
}

/// An array, as statements use it.
struct Tensor {
    number: usize,
    array: Array,
}

struct Generator {
    random: Rng,
    kernel: Kernel,
    input: Type,
    output: Type,
    complex: Option<Complex>,
    /// As in the BLAS, strides are arguments.
    has_strides: bool,
}

pub fn weighted<T: Copy>(random: &mut Rng, choices: &[(u32, T)]) -> T {
    let mut left = random.u32(..choices.iter().map(|choice| choice.0).sum::<u32>());
    let found =
        choices.iter().find(|choice| left.checked_sub(choice.0).map(|x| left = x).is_none());
    found.expect("the weights add up").1
}

pub fn kernel(seed: u64) -> Kernel {
    // Neighbouring seeds start with similar numbers.
    let mut random = Rng::with_seed(seed).fork();
    let (family, body) = weighted(&mut random, &FAMILIES);
    let index_types = [(12, "int"), (3, "long"), (4, "unsigned long"), (1, "unsigned")];
    let kernel = Kernel {
        seed,
        family,
        arithmetic: Type::F64,
        index_type: weighted(&mut random, &index_types),
        is_restrict: random.u32(..3) == 0,
        sizes: 0,
        arrays: Vec::new(),
        body: Vec::new(),
    };
    let (input, output, has_strides) = (Type::F64, Type::F64, random.u32(..3) == 0);
    let mut generator = Generator { random, kernel, input, output, complex: None, has_strides };
    let types = if generator.chance(0.3) { &INTEGERS[..] } else { &FLOATS };
    generator.choose_types(types);
    Kernel { body: body(&mut generator), ..generator.kernel }
}

fn variable(name: &str) -> Value {
    Value::Variable(name.into())
}

fn alpha() -> Value {
    variable("alpha")
}

fn nest(loops: impl IntoIterator<Item = Loop>, body: impl Into<Vec<Statement>>) -> Vec<Statement> {
    let inwards = Vec::from_iter(loops).into_iter();
    inwards.rfold(body.into(), |body, header| vec![header.around(body)])
}

fn lengths(axes: &[Axis]) -> Vec<Length> {
    axes.iter().map(|axis| axis.length).collect()
}

impl Axis {
    fn all(self) -> Loop {
        Loop {
            counter: self.name.into(),
            start: "0".into(),
            end: self.length.to_string(),
            step: 1,
            is_reversed: false,
            spans: vec![self.length],
        }
    }

    fn plus(self, offset: i64) -> String {
        if offset == 0 { self.name.into() } else { format!("{} + {offset}", self.name) }
    }
}

impl AsRef<str> for Axis {
    fn as_ref(&self) -> &str {
        self.name
    }
}

impl Tensor {
    fn at(&self, subscripts: &[impl AsRef<str>]) -> Value {
        self.part(subscripts, 0)
    }

    fn part(&self, subscripts: &[impl AsRef<str>], part: usize) -> Value {
        let Array { lengths, layout, .. } = &self.array;
        let mut index = subscripts.first().map_or("0", AsRef::as_ref).to_owned();
        for (at, subscript) in subscripts.iter().enumerate().skip(1) {
            let pitch = self.array.stride().filter(|_| at + 1 == lengths.len());
            let length = pitch.unwrap_or_else(|| factor(&lengths[at].to_string()));
            index = format!("{}*{length} + {}", factor(&index), subscript.as_ref());
        }
        if let Some(step) = self.array.stride().filter(|_| *layout == Layout::Stepped) {
            index = format!("{}*{step}", factor(&index));
        }
        Value::Element { array: self.number, index, part }
    }
}

impl Generator {
    fn chance(&mut self, probability: f64) -> bool {
        self.random.f64() < probability
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn shuffled(&mut self, axes: &[Axis]) -> Vec<Axis> {
        let mut axes = axes.to_vec();
        self.random.shuffle(&mut axes);
        axes
    }

    /// More often than not, as they are.
    fn reordered(&mut self, axes: &[Axis]) -> Vec<Axis> {
        if self.chance(0.4) { axes.to_vec() } else { self.shuffled(axes) }
    }

    fn choose_types(&mut self, choices: &[(u32, [Type; 3])]) {
        [self.input, self.kernel.arithmetic, self.output] = weighted(&mut self.random, choices);
    }

    fn use_floats(&mut self) {
        self.choose_types(&FLOATS[..2]);
    }

    fn is_float(&self) -> bool {
        self.kernel.arithmetic.is_float()
    }

    fn size(&mut self) -> Length {
        self.kernel.sizes += 1;
        Length::size(self.kernel.sizes - 1)
    }

    /// Most have sizes of their own. Some are as long as the first, and some are short constants.
    fn axes(&mut self, count: usize) -> Vec<Axis> {
        let (first, is_square) = (self.size(), self.chance(0.2));
        let mut lengths = vec![first];
        for _ in 1..count {
            lengths.push(match self.chance(0.1) {
                true => self.pick(&[2, 3, 3, 4, 4, 5, 8, 16, 64]).into(),
                false if is_square => first,
                false => self.size(),
            });
        }
        if lengths.iter().any(|length| length.is_constant()) {
            self.random.shuffle(&mut lengths);
        }
        let named = ["i", "j", "k", "h"].into_iter().zip(lengths);
        named.map(|(name, length)| Axis { name, length }).collect()
    }

    fn array(&mut self, lengths: &[Length], contents: Contents, is_written: bool) -> Tensor {
        let layout = match lengths {
            [_] if self.has_strides && self.chance(0.7) => Layout::Stepped,
            [_, .., last] if self.has_strides && !last.is_constant() => Layout::Pitched,
            _ => Layout::Dense,
        };
        let number = self.kernel.arrays.len();
        let array = Array {
            name: b"abcdefguvwxyz"[number].into(),
            element: if is_written { self.output } else { self.input },
            lengths: lengths.into(),
            layout,
            contents,
            complex: self.complex,
            is_written,
        };
        self.kernel.arrays.push(array.clone());
        Tensor { number, array }
    }

    fn input(&mut self, lengths: &[Length]) -> Tensor {
        self.array(lengths, Contents::Random, false)
    }

    fn output(&mut self, lengths: &[Length]) -> Tensor {
        self.array(lengths, Contents::Random, true)
    }

    /// An element of a new input.
    fn read(&mut self, axes: &[Axis]) -> Value {
        self.input(&lengths(axes)).at(axes)
    }

    /// An element of a new output.
    fn written(&mut self, axes: &[Axis]) -> Value {
        self.output(&lengths(axes)).at(axes)
    }

    /// Now and then, puts statements under a test of data.
    fn guarded(&mut self, axes: &[Axis], body: Vec<Statement>) -> Vec<Statement> {
        if !self.chance(0.12) {
            return body;
        }
        let mut axes = axes.to_vec();
        if axes.len() > 2 || axes.len() == 2 && self.chance(0.4) {
            axes.remove(self.random.usize(..axes.len()));
        }
        let flag = self.array(&lengths(&axes), Contents::Sparse, false).at(&axes);
        vec![Statement::If(flag.binary(">", Value::Number(0.0)), body)]
    }

    /// Loops in this order. Now and then they cover a triangle, or one counts down.
    fn loops(&mut self, axes: &[Axis]) -> Vec<Loop> {
        let mut loops = Vec::from_iter(axes.iter().map(|axis| axis.all()));
        for (at, header) in loops.iter_mut().enumerate() {
            let outer = axes[..at].iter().rfind(|outer| outer.length == axes[at].length);
            if let Some(outer) = outer.filter(|_| self.chance(0.35)) {
                let diagonal = outer.plus(self.random.i64(0..2));
                *(if self.random.bool() { &mut header.start } else { &mut header.end }) = diagonal;
            }
            header.is_reversed = self.chance(0.03);
        }
        loops
    }

    /// Loops in this order, of which some are tiled by hand.
    fn tiled_loops(&mut self, axes: &[Axis]) -> Vec<Loop> {
        let (mut tiles, mut points) = (Vec::new(), Vec::new());
        let step = self.pick(&[4, 8, 16, 16, 32, 32, 64, 128]);
        for axis in axes {
            let mut point = axis.all();
            if !axis.length.is_constant() && self.chance(0.85) {
                let counter = axis.name.repeat(2);
                point = point.starting(&counter);
                point.end = format!("min({counter} + {step}, {})", axis.length);
                point.spans.push(step.into());
                tiles.push(Loop { counter, step, ..axis.all() });
            }
            points.push(point);
        }
        [tiles, points].concat()
    }

    /// The loops of a perfect nest whose iterations may run in any order.
    fn free_loops(&mut self, axes: &[Axis]) -> Vec<Loop> {
        if self.chance(0.18) { self.tiled_loops(axes) } else { self.loops(axes) }
    }
}
