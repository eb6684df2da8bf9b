//! Nests whose subscripts are plain counters: products, sums along axes, distances and transposes.

use super::{Axis, Generator, alpha, lengths, nest, variable, weighted};
use crate::timed::kernel::{Complex, Statement, Value};

/// A real number, or the two parts of a complex one.
type Parts = Vec<Value>;

#[derive(Clone, Copy, PartialEq)]
enum Reduction {
    Products,
    ScaledProducts,
    SquaredDistances,
    GreatestDistance,
    LeastSum,
}

fn product(a: Parts, b: Parts) -> Parts {
    let term = |x: usize, y: usize| a[x].clone() * b[y].clone();
    match a.len() {
        1 => vec![term(0, 0)],
        _ => vec![term(0, 0) - term(1, 1), term(0, 1) + term(1, 0)],
    }
}

fn each(to: &Parts, from: Parts, make: impl Fn(Value, Value) -> Statement) -> Vec<Statement> {
    to.iter().cloned().zip(from).map(|(to, from)| make(to, from)).collect()
}

impl Reduction {
    fn term(self, mut operands: Vec<Parts>) -> Parts {
        let real = || operands.iter().map(|parts| parts[0].clone());
        let difference = || real().reduce(|a, b| a - b).expect("there is an operand");
        match self {
            Self::SquaredDistances => vec![difference() * difference()],
            Self::GreatestDistance => vec![difference()],
            Self::LeastSum => Vec::from_iter(real().reduce(|a, b| a + b)),
            Self::Products => operands.into_iter().reduce(product).expect("there is an operand"),
            Self::ScaledProducts => {
                operands[0] = operands[0].iter().map(|part| alpha() * part.clone()).collect();
                Self::Products.term(operands)
            }
        }
    }

    fn update(self, total: Value, term: Value) -> Statement {
        let name = match self {
            Self::GreatestDistance => "max",
            Self::LeastSum => "min",
            _ => return Statement::Add(total, term),
        };
        Statement::Assign(total.clone(), Value::Call(name, vec![total, term]))
    }
}

impl Generator {
    fn choose_complex(&mut self) {
        if self.chance(0.13) {
            self.use_floats();
            self.complex = Some(self.pick(&[Complex::Struct, Complex::Interleaved]));
        }
    }

    /// An element of a new array.
    fn parts(&mut self, axes: &[Axis], is_written: bool) -> Parts {
        let lengths = lengths(axes);
        let tensor = if is_written { self.output(&lengths) } else { self.input(&lengths) };
        (0..tensor.array.parts() as usize).map(|part| tensor.part(axes, part)).collect()
    }

    /// As in a product of matrices, each of two operands may lack one axis of the result.
    fn operands(&mut self, kept: &[Axis], reduced: &[Axis]) -> Vec<Parts> {
        let count = if kept.len() > 1 && self.chance(0.85) { 2 } else { self.pick(&[1, 2, 2, 3]) };
        let lacking = self.shuffled(kept);
        let each = (0..count).map(|at| {
            let lacks = match lacking.len() {
                0 => None,
                1 => lacking.first().filter(|_| at == 1),
                _ => lacking.get(at % lacking.len()).filter(|_| count > 1),
            };
            let mut axes = [kept, reduced].concat();
            axes.retain(|axis| Some(axis) != lacks);
            if at == 2 {
                axes = vec![self.pick(&axes)];
            }
            let axes = self.reordered(&axes);
            self.parts(&axes, false)
        });
        each.collect()
    }
}

pub fn contraction(generator: &mut Generator) -> Vec<Statement> {
    generator.choose_complex();
    let shapes = [(1, (0, 2)), (10, (1, 1)), (14, (2, 1)), (2, (1, 2)), (3, (3, 1)), (2, (2, 2))];
    let (kept, reduced) = weighted(&mut generator.random, &shapes);
    let axes = generator.axes(kept + reduced);
    let (kept, reduced) = axes.split_at(kept);
    let reductions = [
        (12, Reduction::Products),
        (3, Reduction::ScaledProducts),
        (2, Reduction::SquaredDistances),
        (1, Reduction::GreatestDistance),
        (1, Reduction::LeastSum),
    ];
    let choices = if generator.complex.is_some() { &reductions[..2] } else { &reductions };
    let reduction = weighted(&mut generator.random, choices);
    let term = reduction.term(generator.operands(kept, reduced));
    let result = generator.parts(kept, true);
    let zeros = vec![Value::Number(0.0); result.len()];
    let update = |generator: &mut Generator, total: &Parts| {
        generator.guarded(&axes, each(total, term.clone(), |a, b| reduction.update(a, b)))
    };
    match generator.random.u32(..10) {
        // In memory, in any order.
        0..5 => {
            let order = generator.shuffled(&axes);
            nest(generator.free_loops(&order), update(generator, &result))
        }
        // Cleared first, an element or a row at a time.
        5 | 6 => {
            let (outer, row) =
                kept.split_at(kept.len().saturating_sub(generator.random.usize(..2)));
            let mut loops = generator.loops(&[outer, reduced, row].concat());
            let inner = loops.split_off(outer.len());
            let clear = each(&result, zeros, Statement::Assign);
            let clear = nest(row.iter().map(|axis| axis.all()), clear);
            nest(loops, [clear, nest(inner, update(generator, &result))].concat())
        }
        // In a variable.
        _ => {
            let sum = Vec::from_iter(["s", "t"][..result.len()].iter().map(|name| variable(name)));
            let order = [&generator.reordered(kept), reduced].concat();
            let mut loops = generator.loops(&order);
            let inner = nest(loops.split_off(kept.len()), update(generator, &sum));
            let store = generator.pick::<fn(Value, Value) -> Statement>(&[
                Statement::Assign,
                Statement::Add,
                |to, sum| Statement::Add(to, alpha() * sum),
                |to, sum| Statement::Assign(to, Value::Call("max", vec![sum, Value::Number(0.0)])),
            ]);
            let start = each(&sum, zeros, Statement::Let);
            nest(loops, [start, inner, each(&result, sum, store)].concat())
        }
    }
}

/// Copies, transposes, broadcasts and updates of rank one.
pub fn map(generator: &mut Generator) -> Vec<Statement> {
    generator.choose_complex();
    let depth = generator.pick(&[2, 2, 2, 2, 3, 3, 4]);
    let (axes, mut body) = (generator.axes(depth), Vec::new());
    for _ in 0..generator.pick(&[1, 1, 1, 2, 3]) {
        let operands = match generator.random.bool() {
            true => generator.operands(&axes, &[]),
            false => {
                let order = generator.shuffled(&axes);
                vec![generator.parts(&order, false)]
            }
        };
        let store =
            generator.pick::<fn(Value, Value) -> Statement>(&[Statement::Assign, Statement::Add]);
        body.extend(each(&generator.parts(&axes, true), Reduction::Products.term(operands), store));
        if generator.kernel.arrays.len() > 5 {
            break;
        }
    }
    let order = generator.reordered(&axes);
    nest(generator.free_loops(&order), generator.guarded(&axes, body))
}
