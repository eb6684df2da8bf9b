//! Nests that update an array in place from its own earlier rows.

use super::{Axis, Generator, Tensor, lengths, nest, variable};
use crate::timed::kernel::{Contents, Loop, Statement, Value};

fn square(generator: &mut Generator) -> [Axis; 3] {
    let length = generator.size();
    ["i", "j", "k"].map(|name| Axis { name, length })
}

/// Gives its elements, as it is stored by rows or by columns.
fn matrix(
    generator: &mut Generator,
    axis: Axis,
    is_written: bool,
) -> impl Fn(Axis, Axis) -> Value + use<> {
    let matrix: Tensor = generator.array(&[axis.length; 2], Contents::Dominant, is_written);
    let is_by_rows = generator.chance(0.6);
    move |row, column| matrix.at(&if is_by_rows { [row, column] } else { [column, row] })
}

fn subtract(from: Value, term: Value) -> Statement {
    Statement::Assign(from.clone(), from - term)
}

fn divide(place: Value, by: Value) -> Statement {
    Statement::Assign(place.clone(), place / by)
}

fn below(axis: Axis, end: Axis) -> Loop {
    axis.all().ending(end.name)
}

fn above(axis: Axis, start: Axis) -> Loop {
    axis.all().starting(start.plus(1))
}

/// As `trsv`, `trmv`, `trsm` and `trmm`.
pub fn triangular(generator: &mut Generator) -> Vec<Statement> {
    generator.use_floats();
    let [i, _, k] = square(generator);
    let columns = generator.chance(0.6).then(|| Axis { name: "j", length: generator.size() });
    let (a, is_by_rows) = (matrix(generator, i, false), generator.chance(0.7));
    let axes = |row: Axis| match columns {
        Some(column) if !is_by_rows => vec![column, row],
        _ => Vec::from_iter([row].into_iter().chain(columns)),
    };
    let unknowns = generator.output(&lengths(&axes(i)));
    let x = |row| unknowns.at(&axes(row));
    let (is_upper, is_solve) = (generator.random.bool(), generator.chance(0.7));
    // A solve reads finished elements, and a product untouched ones.
    let outer = |axis: Axis| Loop { is_reversed: is_upper == is_solve, ..axis.all() };
    let diagonal = |row, value| if is_solve { value / a(row, row) } else { value * a(row, row) };
    let (row, is_outside) = (columns.map(Axis::all), generator.random.bool());
    let (outside, inside) = if is_outside { (row, None) } else { (None, row) };
    let scale = |row| nest(inside.clone(), [Statement::Assign(x(row), diagonal(row, x(row)))]);
    let update = |to| [subtract(to, a(i, k) * x(k))];
    let others = if is_upper { above(k, i) } else { below(k, i) };
    let sweep = match generator.random.u32(..3) {
        0 => {
            let rest = variable("s");
            let body = [
                Statement::Let(rest.clone(), x(i)),
                others.around(update(rest.clone())),
                Statement::Assign(x(i), diagonal(i, rest)),
            ];
            outer(i).around(nest(inside.clone(), body))
        }
        1 => {
            let updates = others.around(nest(inside.clone(), update(x(i))));
            outer(i).around([vec![updates], scale(i)].concat())
        }
        _ => {
            let rows = if is_upper { below(i, k) } else { above(i, k) };
            let updates = rows.around(nest(inside.clone(), update(x(i))));
            outer(k).around([scale(k), vec![updates]].concat())
        }
    };
    nest(outside, [sweep])
}

/// LU and Cholesky, each in two orders.
pub fn factorisation(generator: &mut Generator) -> Vec<Statement> {
    generator.use_floats();
    let [i, j, k] = square(generator);
    let a = matrix(generator, i, true);
    let root = |at| Statement::Assign(a(at, at), Value::Call("sqrt", vec![a(at, at)]));
    let (lu, cholesky) =
        (|| [subtract(a(i, j), a(i, k) * a(k, j))], |j| [subtract(a(i, j), a(i, k) * a(j, k))]);
    let left_of_diagonal =
        |update| below(j, i).around([below(k, j).around(update), divide(a(i, j), a(j, j))]);
    let eliminate = |columns: Loop, update| [divide(a(i, k), a(k, k)), columns.around(update)];
    vec![match generator.random.u32(..4) {
        0 => k.all().around([above(i, k).around(eliminate(above(j, k), lu()))]),
        1 => {
            let rest = j.all().starting(i.name).around([below(k, i).around(lu())]);
            i.all().around([left_of_diagonal(lu()), rest])
        }
        2 => {
            let rows = eliminate(above(j, k).ending(i.plus(1)), cholesky(j));
            k.all().around([root(k), above(i, k).around(rows)])
        }
        _ => i.all().around([
            left_of_diagonal(cholesky(j)),
            below(k, i).around(cholesky(i)),
            root(i),
        ]),
    }]
}

/// Floyd and Warshall's, with the capacity of a path for its length, as that cannot run away.
pub fn shortest_paths(generator: &mut Generator) -> Vec<Statement> {
    let [i, j, k] = square(generator);
    let paths = generator.output(&[i.length; 2]);
    let through = Value::Call("min", vec![paths.at(&[i, k]), paths.at(&[k, j])]);
    let best = Value::Call("max", vec![paths.at(&[i, j]), through]);
    let order = [vec![k], generator.reordered(&[i, j])].concat();
    nest(order.into_iter().map(Axis::all), [Statement::Assign(paths.at(&[i, j]), best)])
}
