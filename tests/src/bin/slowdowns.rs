//! Looks for calls that the optimiser slows down, on `LLVM_CONFIG`'s major.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use myanalysis_tests::timed::slowdowns::Report;
use myanalysis_tests::timed::{self, Compiler, Target};
use myanalysis_tests::toolchain::Toolchain;

const MOST_IN_BATCH: u64 = 24;
/// About so many of a kernel's cases enter new code.
const ENTERED_PER_KERNEL: usize = 3;

/// Times generated kernels under clang -O3, with and without the plugin. Fails if a case that enters
/// new code is over 1.25 times slower, if more than 1 in 100 are over 1.1, or if a result differs.
#[derive(Parser)]
struct Arguments {
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Go on until so many cases have entered new code
    #[arg(long, default_value_t = 2000)]
    cases: usize,
    /// Stop after so many kernels; 1 runs only the seed's
    #[arg(long)]
    kernels: Option<u64>,
    #[arg(long, value_enum, default_value_t = Target::Native)]
    target: Target,
    /// How many of the slowest kernels to show
    #[arg(long, default_value_t = 20)]
    worst: usize,
    /// Leave sources and programs in this folder, and print the command that reruns each case
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Print the first kernel and its cases, and run nothing
    #[arg(long)]
    print: bool,
}

fn main() -> Result<ExitCode> {
    let Arguments { mut seed, cases, kernels, target, worst, keep, print } = Arguments::parse();
    if print {
        print!("{}", timed::source(seed));
        return Ok(ExitCode::SUCCESS);
    }
    let compiler = Compiler::new(Toolchain::from_env()?, target, keep.as_deref())?;
    // A plugin that changes nothing must not keep us for ever.
    let end = seed + kernels.unwrap_or(MOST_IN_BATCH + 10 * cases as u64);
    let mut report = Report::new(worst);
    while report.entered() < cases && seed < end {
        let wanted = (cases - report.entered()).div_ceil(ENTERED_PER_KERNEL) as u64;
        let batch = seed..end.min(seed + wanted.min(MOST_IN_BATCH));
        seed = batch.end;
        report.add_batch(&compiler, batch)?;
        eprintln!("before seed {seed}: {} of {cases} cases", report.entered());
    }
    print!("{report}");
    let is_complete = kernels.is_some() || report.entered() >= cases;
    Ok(if is_complete && report.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
