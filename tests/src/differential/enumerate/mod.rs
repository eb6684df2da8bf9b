//! Decides whether a stack is legal by running the nest's statement instances, for separate arrays
//! at a few sizes, and seeing whether the new order keeps every dependence.
//!
//! A statement under a condition on data is taken to run. A scalar that is declared in a loop is a
//! new place in each iteration. These are left out, as their meaning is not plain enough to model:
//!
//! - kernels that are not affine, have two stacks, or use one buffer under two types;
//! - stacks that go on after `distribute`, `unroll_and_jam` or `parallel`;
//! - nests with a loop that starts at an outer counter and has a step other than 1;
//! - stacks whose legality depends on where the tiles, or the groups of copies, begin.

mod schedule;
mod trace;

use std::cell::LazyCell;

use super::kernel::{Arguments, Kernel};
use super::stack::Directive;
use schedule::Schedule;
use trace::Trace;

/// Where the first whole tile may begin. These also put an edge in a loop that one tile would cover.
const TILE_ORIGINS: [i64; 4] = [0, 1, 2, -1];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Legality {
    Legal,
    Illegal,
    LeftOut,
}

pub fn legality(kernel: &Kernel) -> Legality {
    if !kernel.is_affine || kernel.stacks != 1 || kernel.retyping.is_some() {
        return Legality::LeftOut;
    }
    let original = Schedule::of(kernel);
    let stack = original.stack;
    if original.has_unclear_positions || stack.iter().rev().skip(1).any(Directive::is_finishing) {
        return Legality::LeftOut;
    }
    let mut schedules = vec![original];
    for directive in stack {
        // A loop carries nothing if it may run both ways.
        if *directive == Directive::Parallel {
            schedules.push(schedules[0].after(&Directive::Reverse));
        }
        schedules[0] = schedules[0].after(directive);
    }
    let long =
        if kernel.depth < 3 { [[17, 20, 18], [22, 15, 19]] } else { [[9, 12, 10], [12, 9, 11]] };
    // Some dependences need a size of one parity, or a small one.
    let short = [[2, 5, 3], [3, 4, 6], [4, 2, 5], [6, 7, 2], [7, 3, 4], [7, 1, 1], [1, 7, 5]];
    let trace = |sizes| Trace::of(kernel, &Arguments::with_sizes(sizes));
    // Most illegal stacks show at a short size, and need no long trace.
    let sizes = short.into_iter().chain(long);
    let traces = Vec::from_iter(sizes.map(|sizes| LazyCell::new(move || trace(sizes))));
    let is_legal = |origin| {
        let keeps = |schedule: &Schedule, trace: &Trace| {
            keeps_dependences(trace, &schedule.times(&trace.instances, origin))
        };
        traces.iter().all(|trace| schedules.iter().all(|schedule| keeps(schedule, trace)))
    };
    let has_tiles =
        stack.iter().any(|line| matches!(line, Directive::Tile(_) | Directive::UnrollAndJam(_)));
    let verdict = is_legal(TILE_ORIGINS[0]);
    if has_tiles && TILE_ORIGINS[1..].iter().any(|&origin| is_legal(origin) != verdict) {
        return Legality::LeftOut;
    }
    if verdict { Legality::Legal } else { Legality::Illegal }
}

/// Instances with equal times keep their order.
fn keeps_dependences(trace: &Trace, times: &[Vec<i64>]) -> bool {
    let mut latest_write: Vec<&[i64]> = vec![&[]; trace.cells];
    let mut latest_access = latest_write.clone();
    for (instance, time) in trace.instances.iter().zip(times) {
        for &cell in &instance.reads {
            if time[..] < *latest_write[cell] {
                return false;
            }
            latest_access[cell] = latest_access[cell].max(time);
        }
        if let Some(cell) = instance.write {
            if time[..] < *latest_access[cell] {
                return false;
            }
            (latest_write[cell], latest_access[cell]) = (time, time);
        }
    }
    true
}
