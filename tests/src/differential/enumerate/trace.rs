//! Lists what each statement instance of an affine kernel touches.

use std::collections::HashMap;

use crate::differential::kernel::{Arguments, DEEPEST, Kernel, Place, Storage};
use crate::differential::walk::{Point, walk};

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
    pub fn of(kernel: &Kernel, arguments: &Arguments) -> Self {
        let (mut cells, mut instances) = (HashMap::new(), Vec::new());
        walk(kernel, arguments, |statement, point| {
            let mut number = |place| {
                let next = cells.len();
                *cells.entry(Cell::of(kernel, place, point)).or_insert(next)
            };
            let mut reads = Vec::new();
            statement.for_each_read(|place| reads.push(number(place)));
            let write = statement.target().map(number);
            let Point { counters, iterations, .. } = *point;
            instances.push(Instance {
                statement: statement.id,
                counters,
                iterations,
                reads,
                write,
            });
        });
        Self { instances, cells: cells.len() }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Cell {
    Element { array: usize, row: i64, column: i64 },
    Private(usize, Vec<i64>),
    Returned(usize),
}

impl Cell {
    fn of(kernel: &Kernel, place: &Place, point: &Point) -> Self {
        match *place {
            Place::Returned(index) => Self::Returned(index),
            Place::Private { id, depth } => Self::Private(id, point.counters[..depth].to_vec()),
            Place::Element(array, ref subscripts) => {
                let [row, column] = point.row_and_column(subscripts);
                if matches!(kernel.arrays[array], Storage::Packed(_) | Storage::Pitched(_)) {
                    let column = row * kernel.pitch(array, point.arguments) + column;
                    Self::Element { array, row: 0, column }
                } else {
                    Self::Element { array, row, column }
                }
            }
        }
    }
}
