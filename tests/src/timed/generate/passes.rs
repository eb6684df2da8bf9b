//! Nests with several statements or several passes over their data, and those with odd subscripts.

use super::{Axis, Generator, alpha, lengths, nest, variable};
use crate::timed::kernel::{Statement, Value};

fn two_axes(generator: &mut Generator) -> [Axis; 2] {
    let axes = generator.axes(2);
    [axes[0], axes[1]]
}

/// As `symv`, `bicg`, `atax`, `mvt` and `gesummv`.
pub fn two_products(generator: &mut Generator) -> Vec<Statement> {
    let [i, j] = two_axes(generator);
    let (stored, sum) = (generator.reordered(&[i, j]), variable("s"));
    let (a, x, y) = (generator.read(&stored), generator.read(&[j]), generator.written(&[i]));
    let [outer, inner] = <[_; 2]>::try_from(generator.loops(&[i, j])).ok().expect("two axes");
    let start = Statement::Let(sum.clone(), Value::Number(0.0));
    let (dot, store) =
        (Statement::Add(sum.clone(), a.clone() * x.clone()), Statement::Add(y, sum.clone()));
    let form = generator.random.u32(..4);
    let second = match form {
        0 => Statement::Add(generator.written(&[i]), generator.read(&stored) * x),
        1 => Statement::Add(generator.written(&[j]), a * sum),
        _ => Statement::Add(generator.written(&[j]), a * generator.read(&[i])),
    };
    let first = |body: Vec<_>| vec![start, inner.clone().around(body), store];
    match form {
        1 => nest([outer], [first(vec![dot]), nest([inner], [second])].concat()),
        2 => [nest([outer.clone()], first(vec![dot])), nest([outer, inner], [second])].concat(),
        _ => nest([outer], first(vec![dot, second])),
    }
}

/// Sums each row or column, and then changes it by its sum.
pub fn normalisation(generator: &mut Generator) -> Vec<Statement> {
    let [i, j] = two_axes(generator);
    let (stored, sum) = (generator.shuffled(&[i, j]), variable("s"));
    let (a, result) = (generator.read(&stored), generator.written(&stored));
    let (total, value) = match generator.random.u32(..3) {
        0 if generator.is_float() => {
            let norm = Value::Call("sqrt", vec![sum.clone()]);
            (Statement::Add(sum.clone(), a.clone() * a.clone()), a / norm)
        }
        1 => {
            let greatest = Value::Call("max", vec![sum.clone(), a.clone()]);
            (Statement::Assign(sum.clone(), greatest), a - sum.clone())
        }
        _ => (Statement::Add(sum.clone(), a.clone()), a - alpha() * sum.clone()),
    };
    let start = Statement::Let(sum, Value::Number(1.0));
    let passes = [total, Statement::Assign(result, value)].map(|body| j.all().around([body]));
    nest([i.all()], [&[start], &passes[..]].concat())
}

/// Each statement uses the result of the one before. They share a loop, or have one each.
pub fn vector_passes(generator: &mut Generator) -> Vec<Statement> {
    let rank = generator.pick(&[1, 1, 2]);
    let axes = generator.axes(rank);
    let (mut last, mut body) = (generator.read(&axes), Vec::new());
    for _ in 0..generator.random.u32(2..5) {
        let (other, result) = (generator.read(&axes), generator.written(&axes));
        let value = match generator.random.u32(..4) {
            0 => last * other,
            1 => Value::Call("max", vec![last, other]),
            2 if rank == 1 => {
                let (i, sums) = (axes[0], generator.output(&[axes[0].length + 1]));
                body.push(Statement::Assign(sums.at(&[i.plus(1)]), sums.at(&[i]) + other));
                last + sums.at(&[i.plus(1)])
            }
            _ => alpha() * last + other,
        };
        body.push(Statement::Assign(result.clone(), value));
        last = result;
        if generator.kernel.arrays.len() > 8 {
            break;
        }
    }
    let loops = || axes.iter().map(|axis| axis.all());
    match generator.random.bool() {
        true => nest(loops(), generator.guarded(&axes, body)),
        false => body.into_iter().flat_map(|statement| nest(loops(), [statement])).collect(),
    }
}

/// Bins, enlargements, mirror images, diagonals, and terms that another order would hoist.
pub fn resampling(generator: &mut Generator) -> Vec<Statement> {
    let axes @ [i, j] = two_axes(generator);
    let by = generator.pick(&[2, 2, 3, 4]);
    let (coarse, both) = (format!("j / {by}"), lengths(&axes));
    let statement = match generator.random.u32(..6) {
        0 => {
            let bin = generator.pick(&[coarse, format!("j % {by}")]);
            Statement::Add(generator.output(&[j.length + by]).at(&[bin]), generator.read(&axes))
        }
        1 => {
            let source = generator.input(&both).at(&[format!("i / {by}"), coarse]);
            Statement::Assign(generator.written(&axes), source)
        }
        2 => {
            let turned = ["j".into(), format!("{} - 1 - i", i.length)];
            let result = generator.output(&[j.length, i.length]).at(&turned);
            Statement::Assign(result, generator.read(&axes))
        }
        3 => {
            let result = generator.output(&[i.length + j.length]).at(&["i + j"]);
            Statement::Add(result, generator.read(&[i]) * generator.read(&[j]))
        }
        4 => {
            let source = generator.input(&[i.length + i.length, j.length + j.length]);
            let sum = source.at(&["2*i", "2*j"]) + source.at(&["2*i + 1", "2*j + 1"]);
            Statement::Assign(generator.written(&axes), sum)
        }
        _ => {
            let term = Value::Index(format!("j % ({} + 1)", i.length));
            Statement::Add(generator.written(&[i]), term)
        }
    };
    nest(generator.reordered(&axes).into_iter().map(Axis::all), [statement])
}
