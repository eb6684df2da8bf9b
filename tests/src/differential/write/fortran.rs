//! A kernel in Fortran. Its arrays count from 0, and a row of C's is a column here.

use super::Source;
use super::expressions::{COUNTERS, POINTERS, RETURNED, Speller};
use crate::differential::kernel::{Action, Integer, Kernel, Loop, Node, Statement, Storage};

pub fn subroutine(source: &mut Source, kernel: &Kernel) {
    let real = format!("real({})", kernel.element.bytes());
    let integer = if kernel.size_type == Integer::Int { "integer" } else { "integer(8)" };
    source.open(format!("subroutine run{}(given, p, q, r, results) bind(c)", kernel.seed));
    source.line(format!("implicit {real} (o, t), {integer} (h-n, q-s, w)"));
    source.line("integer(8) given(0:8)");
    source.line("integer table(0:262143)");
    source.line("common /loaded/ table");
    source.line("bind(c, name='table') /loaded/");
    for (array, name) in POINTERS.into_iter().enumerate() {
        let stride = kernel.stride_of(array).position();
        source.line(match kernel.arrays[array] {
            Storage::VariableLength => format!("{real} {name}(0:given({stride}) - 1, 0:*)"),
            _ => format!("{real} {name}(0:*)"),
        });
    }
    source.line(format!("{real} results(2)"));
    for parameter in kernel.parameters() {
        source.line(format!("{} = given({})", parameter.name(), parameter.position()));
    }
    let [total, other] = RETURNED;
    source.line(format!("{total} = 1; {other} = 2"));
    node(source, Speller { kernel, is_fortran: true }, &kernel.nest, 0);
    source.line(format!("results(1) = {total}; results(2) = {other}"));
    source.close("end");
}

fn node(source: &mut Source, speller: Speller, own: &Node, level: usize) {
    match own {
        Node::Loop(own) => a_loop(source, speller, own, level),
        Node::Block(_, loops) => loops.iter().for_each(|own| a_loop(source, speller, own, level)),
        Node::Statement(Statement { guard, action, .. }) => {
            let guard = guard.as_ref().map(|own| format!("if ({}) ", speller.condition(own)));
            let action = match action {
                Action::Assign(target, update, value) => speller.assignment(target, *update, value),
                Action::Continue => "cycle".into(),
                Action::Break => "exit".into(),
                Action::Fill(_) => unreachable!("only C kernels call memset"),
            };
            source.line(guard.unwrap_or_default() + &action);
        }
    }
}

fn a_loop(source: &mut Source, speller: Speller, own: &Loop, level: usize) {
    let Loop { guard, header, body, .. } = own;
    if let Some(guard) = guard {
        source.open(format!("if ({}) then", speller.condition(guard)));
    }
    let [first, last] = [header.first(), header.last()].map(|end| speller.affine(&end));
    source.open(format!("do {} = {first}, {last}, {}", COUNTERS[level], header.step));
    body.iter().for_each(|own| node(source, speller, own, level + 1));
    source.close("end do");
    if guard.is_some() {
        source.close("end if");
    }
}
