//! Kernels with no pragmas: the automatic optimiser beside plain clang and other compilers.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::compilers::Compiler;
use super::options::Options;
use super::programs::{Program, race};
use super::standings::{Case, Entrant, OURS, PEERS, PLAIN, PLAIN_AGAIN, Standings, is_slower};
use crate::toolchain::{Toolchain, root};
use crate::{parallel, sources};

/// How many times as many rounds a case gets before we believe that it is slower.
const RETRIAL_FACTOR: usize = 4;

/// Races the kernels of `tests/bench/<suite>` on one target, unless none is wanted.
pub fn measure(
    llvm: &Toolchain,
    suite: &str,
    march: &str,
    options: &Options,
) -> Result<Option<Standings>> {
    let files = wanted_files(suite, options)?;
    if files.is_empty() {
        return Ok(None);
    }
    eprintln!("Building and racing: {suite}, -march={march}");
    let (names, programs): (Vec<_>, Vec<_>) =
        build(llvm, suite, &files, march, options)?.into_iter().unzip();
    let mut cases = programs[PLAIN].cases()?;
    cases.retain(|(kernel, _)| options.wants(kernel));
    let cases = cases.into_iter().map(|(kernel, size)| time(&programs, kernel, size, options));
    let cases = cases.collect::<Result<_>>()?;
    let entrants = names.into_iter().zip(programs).map(|(name, program)| Entrant {
        name,
        compile_seconds: program.compile_seconds,
        abandoned: program.abandoned,
    });
    Ok(Some(Standings {
        suite: suite.into(),
        march: march.into(),
        entrants: entrants.collect(),
        cases,
    }))
}

/// The named programs, in the order of [`Standings`].
fn build(
    llvm: &Toolchain,
    suite: &str,
    sources: &[PathBuf],
    march: &str,
    options: &Options,
) -> Result<Vec<(String, Program)>> {
    let mut compilers = vec![Compiler::plain(llvm), Compiler::ours(llvm)];
    for &peer in options.peers() {
        compilers.push(Compiler::peer(llvm, peer)?);
    }
    let built = parallel::map(compilers.iter().enumerate(), |(place, compiler)| {
        // The system's gcc may have the same name as conda-forge's.
        let folder = format!("{suite}/{march}/{place}-{}", compiler.name.replace(' ', "-"));
        let (own, files) = (|| compiler.command(march), [sources, &compiler.libraries].concat());
        let program = if place > OURS {
            Program::build_or_fall_back(&folder, own, || compilers[PLAIN].command(march), &files)
        } else {
            Program::build(&folder, own, &files)
        };
        Ok((compiler.name.clone(), program?))
    });
    let mut built = built.into_iter().collect::<Result<Vec<_>>>()?;
    built.insert(PLAIN_AGAIN, ("clang again (noise)".into(), built[PLAIN].1.duplicate()?));
    Ok(built)
}

/// Leaves out the files with no wanted kernel, since Polly can take minutes over them.
fn wanted_files(suite: &str, options: &Options) -> Result<Vec<PathBuf>> {
    let mut wanted = Vec::new();
    for file in sources::files(&root().join("tests/bench").join(suite), "*.c*")? {
        let text = fs::read_to_string(&file)?;
        let mut kernels =
            text.lines().filter_map(|line| line.strip_prefix("BENCH(")?.split_once(','));
        if kernels.any(|(name, _)| options.wants(name)) {
            wanted.push(file);
        }
    }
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
