//! Nests that read the neighbours of an element.

use super::{Axis, Generator, Tensor, alpha, lengths, nest, variable};
use crate::timed::kernel::{Length, Statement, Value};

fn with_border(axes: &[Axis], width: i64) -> Vec<Length> {
    axes.iter().map(|axis| axis.length + width).collect()
}

fn shifted(tensor: &Tensor, axes: &[Axis], offset: impl Fn(usize) -> i64) -> Value {
    tensor.at(&Vec::from_iter(axes.iter().enumerate().map(|(at, axis)| axis.plus(offset(at)))))
}

/// Jacobi or Gauss-Seidel, for one sweep or for many.
pub fn stencil(generator: &mut Generator) -> Vec<Statement> {
    let rank = generator.pick(&[1, 2, 2, 2, 3]);
    let (axes, radius) = (generator.axes(rank), generator.pick(&[1, 1, 1, 2]));
    let mut points = vec![vec![radius; rank]];
    for (axis, offset) in (0..rank).flat_map(|axis| (0..=2 * radius).map(move |own| (axis, own))) {
        if offset != radius {
            points.push((0..rank).map(|at| if at == axis { offset } else { radius }).collect());
        }
    }
    if rank == 2 && generator.chance(0.3) {
        points.extend([[0, 0], [0, 2], [2, 0], [2, 2]].map(|own| own.map(|x| x * radius).to_vec()));
    }
    let order = generator.reordered(&axes);
    let (is_float, count) = (generator.is_float(), points.len() as f64);
    let sweep = |to: &Tensor, from: &Tensor| {
        let terms = points.iter().map(|point| shifted(from, &axes, |at| point[at]));
        let sum = terms.reduce(|a, b| a + b).expect("there is a centre");
        let mean =
            if is_float { sum * Value::Number(1.0 / count) } else { sum / Value::Number(count) };
        [Statement::Assign(shifted(to, &axes, |_| radius), mean)]
    };
    let lengths = with_border(&axes, 2 * radius);
    let (grid, loops) = (generator.output(&lengths), || order.iter().map(|axis| axis.all()));
    if rank > 1 && generator.chance(0.5) {
        let body = sweep(&grid, &generator.input(&lengths)).into();
        return nest(generator.free_loops(&order), generator.guarded(&axes, body));
    }
    let sweeps = if generator.random.bool() {
        nest(loops(), sweep(&grid, &grid))
    } else {
        let other = generator.output(&lengths);
        [nest(loops(), sweep(&other, &grid)), nest(loops(), sweep(&grid, &other))].concat()
    };
    let has_time = rank == 1 || generator.random.bool();
    nest(has_time.then(|| Axis { name: "t", length: generator.size() }.all()), sweeps)
}

/// The window is a constant or an argument, and may lie along only one axis.
pub fn convolution(generator: &mut Generator) -> Vec<Statement> {
    let rank = generator.pick(&[1, 2, 2]);
    let axes = generator.axes(rank);
    let length = match generator.random.bool() {
        true => generator.size(),
        false => generator.pick(&[2, 3, 3, 5, 7, 16]).into(),
    };
    let (skipped, step) = (generator.random.usize(..2 * rank), generator.pick(&[1, 1, 1, 2]));
    let (mut taps, mut subscripts, mut extents) = (Vec::new(), Vec::new(), lengths(&axes));
    for (at, (axis, name)) in axes.iter().zip(["q", "r"]).enumerate() {
        if rank > 1 && at == skipped {
            subscripts.push(axis.name.to_owned());
            continue;
        }
        taps.push(Axis { name, length });
        subscripts.push(format!("{}{} + {name}", if step == 2 { "2*" } else { "" }, axis.name));
        extents[at] = (0..step).fold(length, |sum, _| sum + axis.length);
    }
    let term = generator.read(&taps) * generator.input(&extents).at(&subscripts);
    let result = generator.written(&axes);
    if generator.chance(0.35) {
        let order = generator.reordered(&[axes, taps].concat());
        return nest(order.into_iter().map(Axis::all), [Statement::Add(result, term)]);
    }
    let start = vec![Statement::Let(variable("s"), Value::Number(0.0))];
    let sum = nest(taps.into_iter().map(Axis::all), [Statement::Add(variable("s"), term)]);
    let body = [start, sum, vec![Statement::Assign(result, variable("s"))]].concat();
    nest(generator.reordered(&axes).into_iter().map(Axis::all), body)
}

/// Running sums, recursive filters and dynamic programming.
pub fn recurrence(generator: &mut Generator) -> Vec<Statement> {
    let rank = generator.pick(&[2, 2, 2, 3]);
    let axes = generator.axes(rank);
    let (term, order) = (generator.read(&axes), generator.reordered(&axes));
    let (table, along) = (generator.output(&with_border(&axes, 1)), generator.random.usize(..rank));
    let before = |axis: usize| shifted(&table, &axes, |at| i64::from(at != axis));
    let here = shifted(&table, &axes, |_| 1);
    let mut loops = Vec::from_iter(order.iter().map(|axis| axis.all()));
    let value = match generator.random.u32(..4) {
        0 => Value::Call("min", vec![before(0), before(1)]) + term,
        1 if generator.is_float() => alpha() * before(along) + term,
        2 => {
            let step =
                [Statement::Add(variable("s"), term), Statement::Assign(here, variable("s"))];
            let inner = loops.pop().expect("there are two loops").around(step);
            return nest(loops, [Statement::Let(variable("s"), Value::Number(0.0)), inner]);
        }
        _ => before(along) + term,
    };
    nest(loops, [Statement::Assign(here, value)])
}
