//! The analysis against enumeration, and enumeration against programs that really run.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use myanalysis_tests::nests::case::{Case, Class};
use myanalysis_tests::nests::execute::Input;
use myanalysis_tests::nests::forms::{Form, Printer};
use myanalysis_tests::nests::program::{Storage, TABLE};
use myanalysis_tests::nests::report::Report;
use myanalysis_tests::nests::truth::{Meetings, Truth, writes};
use myanalysis_tests::nests::write_ir::Dialect;
use myanalysis_tests::nests::{Plan, check, write_c, write_ir};
use myanalysis_tests::toolchain::{Toolchain, run};

fn report(printer: Printer, pairs: usize) -> Result<Report> {
    let plan =
        Plan { seed: 0, pairs, families: Vec::new(), forms: Vec::new(), printer, keep: None };
    check(&Toolchain::from_env()?, &plan)
}

#[test]
fn the_analysis_is_sound_and_exact() -> Result<()> {
    let report = report(Printer::Plugin, 14_000)?;
    println!("{report}");
    report.assert_sound_and_exact();
    Ok(())
}

/// If LLVM's analysis met the targets, the nests would be too easy. If it were seldom right, the
/// harness would be misreading it.
#[test]
fn llvms_analysis_is_often_but_not_always_exact() -> Result<()> {
    let report = report(Printer::Llvm, 2_000)?;
    assert!((10.0..80.0).contains(&report.total.percent_exact()), "{report}");
    Ok(())
}

/// An answer can be called inexact only if the inputs that were left out add nothing.
#[test]
fn larger_sizes_seldom_show_more() {
    let (mut pairs, mut changed) = (0, Vec::new());
    for case in (0..130).map(Case::new).filter(|case| !case.program.parameters.is_empty()) {
        let Ok(larger) = Truth::enumerate(&case.program, false, 8) else { continue };
        let count = case.program.sites().len();
        for (src, dst) in (0..count).flat_map(|src| (src..count).map(move |dst| (src, dst))) {
            if case.class(src, dst) == Class::Symbolic {
                pairs += 1;
                if larger.meetings(src, dst) != case.truth.meetings(src, dst) {
                    changed.push((case.seed, src, dst));
                }
            }
        }
    }
    assert!(pairs > 100 && changed.len() * 100 <= pairs, "of {pairs} pairs: {changed:?}");
}

/// Runs the traced IR and C natively, and compares every two instances with no short cut.
#[test]
fn enumeration_agrees_with_running_the_programs() -> Result<()> {
    let toolchain = Toolchain::from_env()?;
    let mut cases: Vec<_> = (0..200).map(Case::new).collect();
    cases.retain(|case| case.program.pointer_bits == usize::BITS);
    // Symbolic sizes have thousands of inputs, so a few such programs are enough.
    cases.retain(|case| case.truth.inputs.len() < 50 || case.seed < 40);
    let ir = if toolchain.major == 14 { Form::TypedIr } else { Form::Ir };
    for form in [ir, Form::C] {
        let cases: Vec<_> = cases.iter().filter(|case| form.suits(case)).collect();
        assert!(cases.len() > 80);
        let trace = run_traced(&toolchain, form, &cases)?;
        let mut runs = trace.split("run\n").skip(1);
        for case in cases {
            let mut seen = BTreeMap::new();
            for _ in &case.truth.inputs {
                add_meetings(case, runs.next().context("the trace ends early")?, &mut seen)?;
            }
            let sites = case.program.sites();
            for (src, dst) in
                (0..sites.len()).flat_map(|src| (0..sites.len()).map(move |dst| (src, dst)))
            {
                let nothing = Meetings::new(sites[src].common_levels(&sites[dst]));
                assert_eq!(
                    seen.remove(&(src, dst)).unwrap_or(nothing),
                    case.truth.meetings(src, dst),
                    "accesses {src} and {dst} of {} as {form:?}",
                    case.name()
                );
            }
        }
    }
    Ok(())
}

const TRACER: &str = r#"
#include <stdio.h>
static int depth, iteration[8];
void trace_loop(int change) {
  depth += change;
  if (change > 0) iteration[depth - 1] = 0;
  if (change == 0) iteration[depth - 1]++;
}
void trace_touch(int id, void *start, unsigned long long length, int writes) {
  printf("%d %d %lld %llu", id, writes, (long long)start, length);
  for (int level = 0; level < depth; level++) printf(" %d", iteration[level]);
  putchar('\n');
}
"#;

/// A `main` that runs each case on each of its inputs. No array is touched, so none need exist.
fn driver(cases: &[&Case]) -> String {
    let table = TABLE.map(|entry| entry.to_string()).join(", ");
    let mut text = format!("{TRACER}static const int table[] = {{{table}}};\nint main(void) {{\n");
    let first = 1_i128 << (usize::BITS - 2);
    for case in cases {
        let row = |input: &Input| {
            let overlap = case.program.storage == Storage::Overlapping;
            let second = first + if overlap { input.shift } else { first / 2 + 4096 };
            let values = [second].into_iter().chain(input.parameters.iter().copied());
            format!(
                "{{{}}},",
                values.map(|value| format!("{}ull,", value as u64)).collect::<String>()
            )
        };
        let rows: String = case.truth.inputs.iter().map(row).collect();
        let (mut types, mut arguments) = (String::new(), String::new());
        for (index, parameter) in case.program.parameters.iter().enumerate() {
            let ty = parameter.ty.expect("parameters are integers");
            types += &format!(", __{}INT{}_TYPE__", if ty.signed { "" } else { "U" }, ty.bits);
            arguments += &format!(", in[i][{}]", index + 1);
        }
        let (name, count) = (case.name(), case.truth.inputs.len());
        text += &format!(
            "{{ unsigned {name}(unsigned, void *, void *, const int *{types});
               static const unsigned long long in[][4] = {{{rows}}};
               for (int i = 0; i < {count}; i++) {{
                 puts(\"run\");
                 {name}(0, (void *){first}, (void *)in[i][0], table{arguments});
               }} }}\n"
        );
    }
    text + "}\n"
}

fn run_traced(toolchain: &Toolchain, form: Form, cases: &[&Case]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let dialect = Dialect { typed_pointers: form == Form::TypedIr, traced: true };
    // A false flag shows as a trap in C, and in IR it lets the optimiser change the trace.
    let (file, text, flags): (_, _, &[&str]) = match form.is_c() {
        true => (
            "nests.c",
            write_c::module(cases, true),
            &[
                "-fsanitize=signed-integer-overflow,shift,vla-bound,pointer-overflow",
                "-fsanitize-trap=all",
            ],
        ),
        false => ("nests.ll", write_ir::module(cases, dialect), &["-O1"]),
    };
    fs::write(folder.path().join(file), text)?;
    fs::write(folder.path().join("main.c"), driver(cases))?;
    let clang = || {
        let mut clang = toolchain.tool("clang");
        clang.current_dir(&folder).arg("-w");
        clang
    };
    run(clang().args(flags).args(["-c", file, "-o", "nests.o"]))?;
    run(clang().args(["main.c", "nests.o", "-o", "nests"]))?;
    Ok(String::from_utf8(run(&mut Command::new(folder.path().join("nests")))?.stdout)?)
}

struct Event {
    access: usize,
    instance: usize,
    writes: bool,
    bytes: std::ops::Range<i128>,
    iteration: Vec<i128>,
}

fn add_meetings(
    case: &Case,
    trace: &str,
    seen: &mut BTreeMap<(usize, usize), Meetings>,
) -> Result<()> {
    let sites = case.program.sites();
    let mut events = Vec::new();
    for (number, line) in trace.lines().enumerate() {
        let fields = line.split(' ').map(str::parse).collect::<Result<Vec<i128>, _>>()?;
        let (access, is_write) = (fields[0] as usize, fields[1] == 1);
        events.push(Event {
            access,
            // The read of a copy belongs to the write on the next line.
            instance: number + usize::from(writes(&sites[access]) && !is_write),
            writes: is_write,
            bytes: fields[2]..fields[2] + fields[3],
            iteration: fields[4..].to_vec(),
        });
    }
    events.retain(|event| !event.bytes.is_empty());
    events.sort_by_key(|event| event.bytes.start);
    for (index, first) in events.iter().enumerate() {
        let overlapping =
            events[index + 1..].iter().take_while(|next| next.bytes.start < first.bytes.end);
        for (src, dst) in overlapping.flat_map(|second| [(first, second), (second, first)]) {
            let (from, to) = (&sites[src.access], &sites[dst.access]);
            let counts = src.writes || dst.writes || !(writes(from) || writes(to));
            if src.instance == dst.instance || !counts {
                continue;
            }
            let depth = from.common_levels(to);
            let meetings =
                seen.entry((src.access, dst.access)).or_insert_with(|| Meetings::new(depth));
            meetings.any = true;
            for level in 0..depth {
                meetings.add(level, dst.iteration[level] - src.iteration[level]);
            }
            meetings.within_iteration |=
                src.access != dst.access && src.iteration[..depth] == dst.iteration[..depth];
        }
    }
    Ok(())
}
