//! Runs the Csmith check at any size, on `LLVM_CONFIG`'s major.

use anyhow::Result;
use clap::Parser;
use myanalysis_tests::optimiser::csmith;
use myanalysis_tests::toolchain::Toolchain;

/// Compares the checksums of Csmith's programs under the eager optimiser and under plain -O3.
#[derive(Parser)]
struct Arguments {
    /// The first program's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 1000)]
    programs: u64,
    /// Print the first program and run nothing
    #[arg(long)]
    print: bool,
}

fn main() -> Result<()> {
    let Arguments { seed, programs, print } = Arguments::parse();
    if print {
        print!("{}", csmith::program(seed)?);
        return Ok(());
    }
    csmith::check(&Toolchain::from_env()?, seed..seed + programs)
}
