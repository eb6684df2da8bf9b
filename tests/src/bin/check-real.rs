//! The long checks on real code, for one LLVM. Run it through `scripts/check-real`.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use myanalysis_tests::optimiser::{csmith, libraries};
use myanalysis_tests::robustness::{self, REMARKS};
use myanalysis_tests::sources::{self, Unit};
use myanalysis_tests::toolchain::Toolchain;
use myanalysis_tests::usage::{Usage, percent_more};

/// Checks that the plugin does no harm to real and random code, and reports its cost.
#[derive(Parser)]
#[command(override_usage = "scripts/check-real [MAJOR]... [OPTIONS]")]
struct Options {
    /// The checks to run
    #[arg(long, value_delimiter = ',')]
    #[arg(default_value = "templates,zstd,sqlite,cost,stress,optimised,csmith")]
    only: Vec<Check>,
    /// Take the best of this many compiles for each time that is reported
    #[arg(long, default_value = "2")]
    runs: NonZeroUsize,
    /// How many llvm-stress modules to analyse
    #[arg(long, default_value_t = 3000)]
    modules: u32,
    /// How many of Csmith's programs to compare
    #[arg(long, default_value_t = 1000)]
    programs: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Check {
    Templates,
    Zstd,
    Sqlite,
    /// Time and peak memory on SQLite, against plain -O3
    Cost,
    Stress,
    /// SQLite and zstd with the optimiser: its cost in time and code, and whether they work
    Optimised,
    /// Csmith's programs under the eager optimiser
    Csmith,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let llvm = Toolchain::from_env()?;
    println!("LLVM {}", llvm.major);
    for check in options.only {
        match check {
            Check::Templates => compile(&llvm, "templates", &[sources::templates()])?,
            Check::Zstd => compile(&llvm, "zstd", &sources::zstd()?)?,
            Check::Sqlite => compile(&llvm, "sqlite", &[sources::sqlite()?])?,
            Check::Cost => print_cost(&llvm, options.runs.get())?,
            Check::Optimised => libraries::check(&llvm, options.runs.get())?,
            Check::Csmith => csmith::check(&llvm, 0..options.programs)?,
            Check::Stress => {
                robustness::stress(&llvm, 0..options.modules)?;
                println!("  {} llvm-stress modules: no fault", options.modules);
            }
        }
    }
    Ok(())
}

fn compile(llvm: &Toolchain, name: &str, units: &[Unit]) -> Result<()> {
    for debug in ["-g0", "-g"] {
        let counts = units.iter().map(|u| robustness::compile(llvm, u, &[debug]));
        let remarks: usize = counts.sum::<Result<_>>()?;
        ensure!(remarks > 0, "the plugin said nothing about {name}");
        println!("  {name} at -O3 {debug}: {remarks} remarks, no fault, same object code");
    }
    Ok(())
}

/// Reports, but does not judge: on a busy machine the noise is as large as what is measured.
fn print_cost(llvm: &Toolchain, runs: usize) -> Result<()> {
    let sqlite = sources::sqlite()?;
    let plugin = llvm.plugin_flags();
    let plugin = plugin.each_ref().map(String::as_str);
    let variants = [
        ("plain -O3", vec![]),
        ("plugin, no remarks", plugin.to_vec()),
        // What clang itself spends on tracking source locations.
        ("remark flags, no plugin", REMARKS.to_vec()),
        ("plugin and remarks", [REMARKS, plugin].concat()),
    ];
    let mut best: [Option<Usage>; 4] = Default::default();
    // In turns, so that a slow spell of the machine does not fall on one variant alone.
    for _ in 0..runs {
        for ((_, flags), best) in variants.iter().zip(&mut best) {
            let mut clang = sqlite.clang(llvm);
            let usage = Usage::of(clang.args(["-O3", "-o", "/dev/null"]).args(flags))?;
            if best.is_none_or(|best| usage.user_time < best.user_time) {
                *best = Some(usage);
            }
        }
    }
    let best = best.map(|usage| usage.expect("there was a run"));
    println!("  sqlite, user time and peak memory, best of {runs}:");
    for ((name, _), usage) in variants.iter().zip(best) {
        println!(
            "    {name:24}{:7.1} s {:+6.1}%{:7.0} MiB {:+6.1}%",
            usage.seconds(),
            percent_more(usage.seconds(), best[0].seconds()),
            usage.mebibytes(),
            percent_more(usage.mebibytes(), best[0].mebibytes()),
        );
    }
    Ok(())
}
