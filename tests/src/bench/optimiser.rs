//! Kernels with no pragmas: the automatic optimiser beside plain clang, Polly and gcc.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::programs::{Program, race};
use super::standings::{Case, Entrant, OURS, PEERS, PLAIN, PLAIN_AGAIN, Standings, is_slower};
use crate::toolchain::{Toolchain, root};
use crate::{parallel, sources};

/// How many times as many rounds a case gets before we believe that it is slower.
const RETRIAL_FACTOR: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "The suites optimiser and unseen")]
#[group(id = "optimiser")]
pub struct Options {
    /// Only the kernels whose names contain this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Leave out Polly and gcc
    #[arg(long)]
    no_peers: bool,
    /// The targets
    #[arg(long, value_delimiter = ',', default_value = "native,x86-64")]
    pub march: Vec<String>,
    /// Take the best of this many runs of each program
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    /// Write an SVG bar chart of the geometric means
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
}

/// Races the kernels of `tests/bench/<suite>` on one target.
pub fn measure(llvm: &Toolchain, suite: &str, march: &str, options: &Options) -> Result<Standings> {
    let title = format!("{suite}, -march={march}");
    eprintln!("Building and racing: {title}");
    let (names, programs): (Vec<_>, Vec<_>) =
        build(llvm, suite, march, options)?.into_iter().unzip();
    let mut cases = programs[PLAIN].cases()?;
    cases.retain(|(kernel, _)| kernel.contains(&options.filter));
    let cases = cases.into_iter().map(|(kernel, size)| time(&programs, kernel, size, options));
    let cases = cases.collect::<Result<_>>()?;
    let entrants = names.into_iter().zip(programs).map(|(name, program)| Entrant {
        name,
        compile_seconds: program.compile_seconds,
        abandoned: program.abandoned,
    });
    Ok(Standings { title, entrants: entrants.collect(), cases })
}

/// The named programs, in the order of [`Standings`].
fn build(
    llvm: &Toolchain,
    suite: &str,
    march: &str,
    options: &Options,
) -> Result<Vec<(&'static str, Program)>> {
    let files = files_with(suite, &options.filter)?;
    let (clang, gcc) = (llvm.bin.join("clang"), PathBuf::from("gcc"));
    let compiler = |program: &PathBuf, flags: &[&str]| {
        let mut compiler = Command::new(program);
        // Otherwise equal code differs by a third at tiny sizes, just from where it lands.
        compiler.args(["-O3", "-falign-functions=64", &format!("-march={march}")]).args(flags);
        compiler
    };
    let plugin = llvm.plugin_flags();
    let plugin = plugin.each_ref().map(String::as_str);
    let stripmine = ["-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"];
    let compilers: [(_, _, &[&str]); _] = [
        ("clang", &clang, &[]),
        ("myAnalysis", &clang, &plugin),
        ("Polly", &clang, &stripmine[..2]),
        ("Polly stripmine", &clang, &stripmine),
        ("gcc", &gcc, &[]),
    ];
    let wanted = if options.no_peers { &compilers[..=OURS] } else { &compilers };
    let built = parallel::map(wanted.iter().enumerate(), |(place, &(name, program, flags))| {
        let folder = format!("{suite}/{march}/{}", name.replace(' ', "-"));
        let own = || compiler(program, flags);
        let program = if place > OURS {
            Program::build_or_fall_back(&folder, own, || compiler(&clang, &[]), &files)
        } else {
            Program::build(&folder, own, &files)
        };
        Ok((name, program?))
    });
    let mut built = built.into_iter().collect::<Result<Vec<_>>>()?;
    built.insert(PLAIN_AGAIN, ("clang again (noise)", built[PLAIN].1.duplicate()?));
    Ok(built)
}

/// Leaves out the files with no wanted kernel, since Polly can take minutes over them.
fn files_with(suite: &str, filter: &str) -> Result<Vec<PathBuf>> {
    let mut wanted = Vec::new();
    for file in sources::files(&root().join("tests/bench").join(suite), "*.c*")? {
        let text = fs::read_to_string(&file)?;
        let mut kernels =
            text.lines().filter_map(|line| line.strip_prefix("BENCH(")?.split_once(','));
        if kernels.any(|(name, _)| name.contains(filter)) {
            wanted.push(file);
        }
    }
    ensure!(!wanted.is_empty(), "no kernel of '{suite}' has '{filter}' in its name");
    Ok(wanted)
}

fn time(programs: &[Program], kernel: String, size: String, options: &Options) -> Result<Case> {
    let rounds = options.rounds.get();
    let first = race(programs, &kernel, &size, rounds)?;
    let mut speed_ups =
        Vec::from_iter(first.iter().map(|timing| first[PLAIN].seconds / timing.seconds));
    // The copy gets the same second chance, or it would overstate the noise.
    if is_slower(speed_ups[OURS]) || is_slower(speed_ups[PLAIN_AGAIN]) {
        let second = race(&programs[..PEERS], &kernel, &size, RETRIAL_FACTOR * rounds)?;
        let best = |place: usize| first[place].seconds.min(second[place].seconds);
        for place in [OURS, PLAIN_AGAIN] {
            speed_ups[place] = best(PLAIN) / best(place);
        }
    }
    let is_identical = first.iter().map(|timing| timing.hash == first[PLAIN].hash).collect();
    Ok(Case { kernel, size, speed_ups, is_identical })
}
