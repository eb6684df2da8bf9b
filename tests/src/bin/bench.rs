//! The benchmark. Run it through `scripts/bench`.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use myanalysis_tests::bench::timer::{Comparison, Tally, Timer};
use myanalysis_tests::bench::{
    self, chart, compile_time, dense, inputs, optimiser, pragmas, standings,
};
use myanalysis_tests::huge_nests;
use myanalysis_tests::toolchain::{Toolchain, run};
use myanalysis_tests::usage::Usage;

const OTHER_COMMANDS: &str = "\
Other commands, each with its own --help:
  scripts/bench slowdowns ...  Look for generated kernels that the optimiser makes slower
  scripts/bench calibrate ...  Fit the cost model to timed, generated kernels";

/// Times the analysis beside LLVM 22's DependenceInfo::depends, and the code that we make.
#[derive(Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench", after_help = OTHER_COMMANDS)]
struct Options {
    #[arg(default_values = ["kernels", "sqlite", "zstd", "limits", "pragmas", "optimiser"])]
    suites: Vec<Suite>,
    /// Take the median of this many runs
    #[arg(long, default_value = "6")]
    runs: NonZeroUsize,
    /// List the N functions of each suite on which we spend the most time
    #[arg(long, value_name = "N", default_value_t = 0)]
    top: usize,
    /// Print no table: run only our side, N times in one process, for a profiler
    #[arg(long, value_name = "N")]
    profile: Option<NonZeroUsize>,
    #[command(flatten)]
    optimiser: bench::options::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Suite {
    Kernels,
    Sqlite,
    Zstd,
    /// Verdicts on huge nests, with no comparison
    Limits,
    /// Kernels with pragmas, beside plain clang and beside hand-written forms
    Pragmas,
    /// Kernels with no pragmas, beside plain clang, Polly, gcc and icx
    Optimiser,
    /// The same, on kernels that the optimiser was not tuned on
    Unseen,
    /// The same, on ten more such kernels, from signal processing to physics
    Applications,
    /// Textbook products, solves and factorisations, beside OpenBLAS
    Dense,
    /// The optimiser's compile time on generated files. `scripts/check-real --only optimised` has
    /// SQLite and zstd
    Compile,
}

impl Suite {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The modules whose pairs are timed.
    fn modules(self, llvm: &Toolchain) -> Result<Vec<PathBuf>> {
        Ok(match self {
            Self::Kernels => inputs::kernels(llvm)?,
            Self::Sqlite => vec![inputs::sqlite(llvm)?],
            Self::Zstd => vec![inputs::zstd(llvm)?],
            _ => Vec::new(),
        })
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let llvm = Toolchain::from_env()?;
    ensure!(llvm.major == 22, "the benchmark needs LLVM 22");
    compare_analyses(&llvm, &options)?;
    if options.suites.contains(&Suite::Limits) {
        print_limits(&llvm)?;
    }
    if options.suites.contains(&Suite::Pragmas) {
        pragmas::print(&llvm, options.runs.get())?;
    }
    if options.suites.contains(&Suite::Compile) {
        compile_time::print(&llvm, &options.optimiser)?;
    }
    if options.suites.contains(&Suite::Dense) {
        dense::print(&llvm, &options.optimiser)?;
    }
    compare_optimisers(&llvm, &options)
}

fn compare_optimisers(llvm: &Toolchain, options: &Options) -> Result<()> {
    let is_race =
        |suite: &&Suite| matches!(suite, Suite::Optimiser | Suite::Unseen | Suite::Applications);
    let suites = Vec::from_iter(options.suites.iter().filter(is_race).map(|suite| suite.name()));
    let options = &options.optimiser;
    if suites.is_empty() {
        ensure!(options.chart.is_none(), "--chart needs 'optimiser', 'unseen' or 'applications'");
        return Ok(());
    }
    let mut races = Vec::new();
    for suite in &suites {
        for march in &options.march {
            if let Some(standings) = optimiser::measure(llvm, suite, march, options)? {
                print!("{standings}");
                races.push(standings);
            }
        }
    }
    ensure!(!races.is_empty(), "no kernel of '{}' matches the filter", suites.join("' or '"));
    let peers = races[0].entrants[standings::PEERS..].iter().map(|peer| &*peer.name);
    let peers = Vec::from_iter(["clang"].into_iter().chain(peers)).join(", ");
    println!("\n### Our speed over the best peer for each kernel and size\n");
    print!("Geometric means. The peers: {peers}.\n\n{}", standings::headline(&races));
    if let Some(file) = &options.chart {
        std::fs::write(file, chart::svg(&races))?;
    }
    let wrong = Vec::from_iter(races.iter().flat_map(|standings| standings.wrong_cases()));
    ensure!(wrong.is_empty(), "our results differ from clang's:\n  {}", wrong.join("\n  "));
    Ok(())
}

fn compare_analyses(llvm: &Toolchain, options: &Options) -> Result<()> {
    let is_of_pairs =
        |suite: &&Suite| matches!(suite, Suite::Kernels | Suite::Sqlite | Suite::Zstd);
    if !options.suites.iter().any(|suite| is_of_pairs(&suite)) {
        return Ok(());
    }
    let timer = Timer::build(llvm)?;
    eprintln!("Preparing the inputs. The first time, this takes some minutes.");
    let mut suites = Vec::new();
    for suite in options.suites.iter().filter(is_of_pairs) {
        suites.push((suite.name(), suite.modules(llvm)?));
    }

    if let Some(runs) = options.profile {
        for module in suites.iter().flat_map(|(_, modules)| modules) {
            run(&mut timer.ours_alone(module, runs.get()))?;
        }
        return Ok(());
    }
    print_heading();
    for (name, modules) in suites {
        print_suite(&timer, name, &modules, options)?;
    }
    Ok(())
}

fn print_suite(timer: &Timer, name: String, modules: &[PathBuf], options: &Options) -> Result<()> {
    let (mut functions, mut subtotals) = (Vec::new(), Vec::new());
    for module in modules {
        let part = timer.compare(module, options.runs.get())?;
        let file = module.file_name().unwrap_or_default().display();
        subtotals.push(Comparison::total(file.to_string(), &part));
        functions.extend(part);
    }
    print_row("", &Comparison::total(name, &functions));
    if subtotals.len() > 1 {
        subtotals.iter().for_each(|row| print_row("  ", row));
    }
    functions.sort_by_key(|function| Reverse(function.ours.time));
    for function in functions.iter().take(options.top) {
        print_row("    ", function);
    }
    Ok(())
}

fn print_heading() {
    let answers = format!("{:>9}{:>9}{:>9}", "none", "vector", "confused");
    println!("{:45}{:>18}{:8}{:>27}{:>27}", "", "µs a pair", "", "our answers", "LLVM's answers");
    println!("{:36}{:>9}{:>9}{:>9}{:>8}{answers}{answers}", "", "pairs", "ours", "LLVM", "ratio");
}

fn print_row(indent: &str, row: &Comparison) {
    let answers = |t: Tally| format!("{:9}{:9}{:9}", t.none, t.vector, t.confused);
    let ours = row.ours.microseconds_a_pair();
    let llvm = row.llvm.microseconds_a_pair();
    println!(
        "{:36.36}{:9}{ours:9.3}{llvm:9.3}{:8.2}{}{}",
        format!("{indent}{}", row.name),
        row.ours.pairs(),
        llvm / ours,
        answers(row.ours),
        answers(row.llvm),
    );
}

fn print_limits(llvm: &Toolchain) -> Result<()> {
    println!("\n{:45}{:>18}{:>18}", "", "opt's seconds", "opt's MiB");
    let columns = format!("{:>9}{:>9}", "verdicts", "no pass");
    println!("{:45}{columns}{columns}", "");
    for nest in huge_nests::ALL {
        let bitcode = nest.bitcode(llvm)?;
        let with = Usage::of(llvm.opt("myAnalysis").arg(&bitcode))?;
        let without = Usage::of(llvm.opt("no-op-module").arg(&bitcode))?;
        println!(
            "{:45}{:9.2}{:9.2}{:9.0}{:9.0}",
            nest.name(),
            with.seconds(),
            without.seconds(),
            with.mebibytes(),
            without.mebibytes(),
        );
    }
    Ok(())
}
