//! Runs the differential test of `#pragma xTool` at any size, on `LLVM_CONFIG`'s major.

use anyhow::{Result, ensure};
use clap::Parser;
use myanalysis_tests::directives::{self, Host, Mode};
use myanalysis_tests::toolchain::Toolchain;

/// Compares generated kernels, under random directives, with the same kernels at -O0.
#[derive(Parser)]
struct Arguments {
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 1000)]
    kernels: u64,
    /// Write no pragmas, and let the optimiser choose at -O3
    #[arg(long)]
    automatic: bool,
    /// Use the patched clang, with no plugin
    #[arg(long)]
    patched: bool,
    /// Print the program and run nothing. Given an argument, it prints a hash for each input
    #[arg(long)]
    print: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let seeds = arguments.seed..arguments.seed + arguments.kernels;
    let mode = if arguments.automatic { Mode::Automatic } else { Mode::Pragmas };
    if arguments.print {
        print!("{}", directives::program(mode, seeds));
        return Ok(());
    }
    let host = if arguments.patched { Host::Patched } else { Host::Plugin };
    let outcome = directives::check(&Toolchain::from_env()?, host, mode, seeds)?;
    print!("{outcome}");
    ensure!(outcome.failures() == 0, "{} failures", outcome.failures());
    Ok(())
}
