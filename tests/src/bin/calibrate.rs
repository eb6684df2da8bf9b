//! Fits the weights of the planner's cost model to this processor, on `LLVM_CONFIG`'s major.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use myanalysis_tests::timed::calibrate::{self, Campaign, Samples, Timings, report};
use myanalysis_tests::timed::{self, Compiler, Target};
use myanalysis_tests::toolchain::{Toolchain, root};

const MOST_IN_BATCH: usize = 8;

/// Times the planner's candidates for generated kernels, and fits its weights to the timings.
/// Fails if a plan crashes or changes a result.
#[derive(Parser)]
struct Arguments {
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Each gives up to 50 timings
    #[arg(long, default_value_t = 300)]
    kernels: usize,
    #[arg(long, value_enum, default_value_t = Target::Native)]
    target: Target,
    /// Where to save the timings [default: build/timings.toml]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Time nothing, and fit to these saved timings, which may be of several targets
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["seed", "kernels", "target", "save", "keep"])]
    load: Vec<PathBuf>,
    /// How many of the worst estimates to show, in each direction
    #[arg(long, default_value_t = 12)]
    worst: usize,
    /// Leave sources and programs in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Put the fitted weights into the planner's source
    #[arg(long)]
    write: bool,
    /// Print the first kernel, as a fixture and as C, and run nothing
    #[arg(long)]
    print: bool,
}

/// Also says whether all results were right.
fn measure(arguments: &Arguments) -> Result<(Timings, bool)> {
    let Arguments { seed, kernels, target, save, keep, .. } = arguments;
    let compiler = Compiler::new(Toolchain::from_env()?, *target, keep.as_deref())?;
    let file = save.clone().unwrap_or_else(|| root().join("build/timings.toml"));
    let mut campaign = Campaign::new(&compiler, *seed)?;
    while let left @ 1.. = kernels - campaign.timings.kernels.len() {
        campaign.add_batch(left.min(MOST_IN_BATCH))?;
        // A run that is stopped early is still of use.
        campaign.timings.save(&file)?;
        eprintln!("{} of {kernels} kernels", campaign.timings.kernels.len());
    }
    campaign.failures.iter().for_each(|failure| println!("FAILED: {failure}\n"));
    println!("Saved {}. The plugin refused {} plans.\n", file.display(), campaign.refused);
    Ok((campaign.timings, campaign.failures.is_empty()))
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    if arguments.print {
        let fixture = timed::write::fixture(&timed::generate::kernel(arguments.seed));
        print!("{}\n{}", fixture.unwrap_or_default(), timed::source(arguments.seed));
        return Ok(ExitCode::SUCCESS);
    }
    let (mut samples, mut is_right) = (Samples::default(), true);
    if arguments.load.is_empty() {
        let timings;
        (timings, is_right) = measure(&arguments)?;
        samples.add(&timings)?;
    }
    for file in &arguments.load {
        samples.add(&Timings::load(file)?)?;
    }
    ensure!(!samples.fitted.is_empty(), "there are no timings to fit to");
    let fitted = calibrate::fit(&samples.fitted);
    print!("{}", report::worst(&samples, &fitted, arguments.worst));
    print!("{}\n{}", report::weights(fitted), report::errors(&samples, &fitted));
    if arguments.write {
        calibrate::write_weights(fitted)?;
    }
    Ok(if is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
