//! Compares a dependence printer with enumeration, on the LLVM that `LLVM_CONFIG` names.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use myanalysis_tests::nests::compare::Verdict;
use myanalysis_tests::nests::forms::{Form, Printer};
use myanalysis_tests::nests::generate::Family;
use myanalysis_tests::nests::{Plan, check};
use myanalysis_tests::toolchain::Toolchain;

/// Compares a dependence printer with enumeration on generated loop nests.
///
/// LLVM_CONFIG names the LLVM to use. The status is 1 if an answer is unsound.
#[derive(Parser)]
struct Arguments {
    /// The seed of the first program; the others follow it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after at least this many pairs
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    pairs: u32,
    /// Only these families of program
    #[arg(long, value_delimiter = ',')]
    family: Vec<Family>,
    /// Only these forms
    #[arg(long, value_delimiter = ',')]
    form: Vec<Form>,
    /// Whose answers to judge
    #[arg(long, default_value = "plugin")]
    printer: Printer,
    /// Write each program with a miss to this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Show at most this many unsound answers, and as many inexact ones [default: all]
    #[arg(long, value_name = "COUNT")]
    show: Option<usize>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let plan = Plan {
        seed: arguments.seed,
        pairs: arguments.pairs as usize,
        families: arguments.family,
        forms: arguments.form,
        printer: arguments.printer,
        keep: arguments.keep,
    };
    let report = check(&Toolchain::from_env()?, &plan)?;
    let mut out = std::io::stdout().lock();
    for verdict in [Verdict::Inexact, Verdict::Unsound] {
        for miss in report.misses(verdict).take(arguments.show.unwrap_or(usize::MAX)) {
            writeln!(out, "{miss}")?;
        }
    }
    write!(out, "{report}")?;
    Ok(ExitCode::from(u8::from(report.total.unsound > 0)))
}
