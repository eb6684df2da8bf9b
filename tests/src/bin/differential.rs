//! Runs the differential test at any size, on the patched toolchain of `LLVM_CONFIG`'s major.

use anyhow::{Result, ensure};
use clap::Parser;
use myanalysis_tests::programs::{self, Recipe};
use myanalysis_tests::toolchain::Toolchain;

/// Compares generated kernels, after LLVM's loop passes, with the same kernels at -O0.
#[derive(Parser)]
struct Arguments {
    recipe: Recipe,
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 1000)]
    kernels: u64,
    /// Use the stock tools
    #[arg(long)]
    stock: bool,
    /// Print the program and run nothing
    #[arg(long)]
    print: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let seeds = arguments.seed..arguments.seed + arguments.kernels;
    if arguments.print {
        print!("{}", programs::source(arguments.recipe, seeds));
        return Ok(());
    }
    let stock = Toolchain::from_env()?;
    let llvm = if arguments.stock { stock } else { stock.patched()? };
    let outcome = programs::compare(&llvm, arguments.recipe, seeds)?;
    println!("{outcome:?}");
    ensure!(outcome.wrong.is_empty(), "{} results changed", outcome.wrong.len());
    Ok(())
}
