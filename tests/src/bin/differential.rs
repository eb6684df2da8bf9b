//! Runs the differential test at any size, on `LLVM_CONFIG`'s major.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use myanalysis_tests::differential::{self, Host, Outcome, Run, Suite};
use myanalysis_tests::toolchain::Toolchain;

const BETWEEN_REPORTS: Duration = Duration::from_secs(20);

/// Compares generated kernels under our passes with the same kernels under plain clang or flang.
#[derive(Parser)]
struct Arguments {
    #[arg(default_value_t = Suite::Mix)]
    suite: Suite,
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 1000)]
    kernels: u64,
    /// Test this plugin, and not that of scripts/build
    #[arg(long, value_name = "FILE", group = "host")]
    plugin: Option<PathBuf>,
    /// Test the patched clang, as the suites for the loop passes do by default
    #[arg(long, group = "host")]
    patched: bool,
    /// Test the stock tools' loop passes
    #[arg(long, group = "host")]
    stock: bool,
    /// Leave each batch's source, programs and calls in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Print the first kernel and run nothing
    #[arg(long)]
    print: bool,
}

fn main() -> Result<ExitCode> {
    let Arguments { suite, seed, kernels, plugin, patched, stock, keep, print } =
        Arguments::parse();
    if print {
        print!("{}", differential::source(suite, seed));
        return Ok(ExitCode::SUCCESS);
    }
    let llvm = Toolchain::from_env()?;
    let host = match plugin {
        Some(plugin) => Host::Plugin(plugin),
        None if stock => Host::Stock,
        None if patched || suite.tests_loop_passes() => Host::Patched,
        None => Host::Plugin(llvm.plugin()),
    };
    let mut run = Run::new(&llvm, &host, suite)?;
    let keep = keep.map(std::path::absolute).transpose()?;
    run.keep = keep.as_deref();

    let (start, last_report) = (Instant::now(), Mutex::new(Instant::now()));
    let outcome = run.check(seed..seed + kernels, |so_far| {
        let mut last_report = last_report.lock().expect("no worker panics");
        if last_report.elapsed() >= BETWEEN_REPORTS {
            *last_report = Instant::now();
            report_progress(so_far, kernels, start.elapsed());
        }
    });
    print!("{outcome}");
    println!("failures: {}", outcome.failures());
    Ok(if outcome.failures() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report_progress(so_far: &Outcome, wanted: u64, spent: Duration) {
    let (total, seconds, failing) = (so_far.total(), spent.as_secs(), so_far.failing_kernels());
    eprintln!(
        "{seconds} s: {} of {wanted} kernels, {} changed, {} entered, {failing} failing",
        total.kernels, total.changed, total.entered
    );
}
