//! The differential test: generated C kernels must print the same however they are compiled.
//!
//! The truth is the program at `-O0`. Kernels compute in unsigned integers and strict floating
//! point, and stay inside their arrays, so each has one right result.

mod generate;

use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::toolchain::{Toolchain, messages, run};

/// Kernels in one file, to hide the compiler's start-up.
const BATCH: u64 = 50;

/// Which of LLVM's own loop passes run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Recipe {
    /// clang -O3 with interchange and unroll-and-jam on
    O3,
    /// The same, with nothing to unroll or vectorise the inner loops first
    Eager,
    /// Loop fusion in opt, as no -O pipeline has it
    Fusion,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// The seeds of the kernels whose result changed.
    pub wrong: Vec<u64>,
    pub interchanged: usize,
    pub jammed: usize,
    pub fused: usize,
}

pub fn compare(llvm: &Toolchain, recipe: Recipe, seeds: Range<u64>) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for first in seeds.clone().step_by(BATCH as usize) {
        let batch = first..seeds.end.min(first + BATCH);
        if let Err(together) = compare_batch(llvm, recipe, batch.clone(), &mut outcome) {
            for seed in batch {
                compare_batch(llvm, recipe, seed..seed + 1, &mut outcome)
                    .with_context(|| format!("in the kernel of seed {seed}"))?;
            }
            return Err(together);
        }
    }
    Ok(outcome)
}

fn compare_batch(
    llvm: &Toolchain,
    recipe: Recipe,
    seeds: Range<u64>,
    outcome: &mut Outcome,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernels.c"), source(recipe, seeds.clone()))?;
    run(llvm.tool("clang").current_dir(&folder).args(["-w", "-O0", "-c", "kernels.c"]))?;
    let expected = link_and_run(llvm, folder.path())?;
    optimise(llvm, recipe, folder.path(), outcome)?;
    let found = link_and_run(llvm, folder.path())?;
    ensure!(expected.len() == seeds.clone().count() && found.len() == expected.len());
    let results = seeds.zip(expected.iter().zip(&found));
    outcome.wrong.extend(results.filter(|(_, (a, b))| a != b).map(|(seed, _)| seed));
    Ok(())
}

/// A program that prints one hash for each kernel.
pub fn source(recipe: Recipe, seeds: Range<u64>) -> String {
    let mut text = String::from(include_str!("harness.c"));
    let mut calls = String::new();
    for seed in seeds {
        let kernel = generate::kernel(seed, recipe == Recipe::Fusion);
        text += &kernel.text;
        _ = writeln!(calls, "  check(kernel{seed}, {});", u8::from(kernel.allows_overlap));
    }
    text + &format!("int main(void) {{\n{calls}}}\n")
}

/// Writes `kernels.o`, and counts the transformations.
fn optimise(llvm: &Toolchain, recipe: Recipe, folder: &Path, outcome: &mut Outcome) -> Result<()> {
    let tool = |name| {
        let mut tool = llvm.tool(name);
        tool.current_dir(folder);
        tool
    };
    if recipe == Recipe::Fusion {
        let front = ["-w", "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"];
        run(tool("clang").args(front).arg("kernels.c"))?;
        // A release build's fusion makes no remarks, so we count the loops.
        let loops_after = |passes: &str, from: &str, to: &str| -> Result<usize> {
            run(tool("opt").args([&format!("-passes={passes}"), "-S", from, "-o", to]))?;
            Ok(fs::read_to_string(folder.join(to))?.matches("!llvm.loop").count())
        };
        let rotate = "sroa,early-cse,simplifycfg,loop(loop-rotate),early-cse,simplifycfg";
        outcome.fused += loops_after(rotate, "kernels.bc", "rotated.ll")?
            - loops_after("loop-simplify,loop-fusion", "rotated.ll", "fused.ll")?;
        run(tool("clang").args(["-w", "-O0", "-c", "fused.ll", "-o", "kernels.o"]))?;
        return Ok(());
    }
    let mut clang = tool("clang");
    clang.args(["-w", "-O3", "-c", "kernels.c", "-Rpass=loop-interchange|loop-unroll-and-jam"]);
    clang.args(["-fno-caret-diagnostics", "-fno-crash-diagnostics"]);
    let mut flags =
        vec!["-enable-loopinterchange", "-enable-unroll-and-jam", "-allow-unroll-and-jam"];
    flags.push("-unroll-and-jam-count=4");
    if recipe == Recipe::Eager {
        clang.args(["-fno-vectorize", "-fno-slp-vectorize"]);
        flags.extend(["-unroll-threshold-aggressive=1", "-unroll-runtime"]);
    }
    let remarks = messages(clang.args(flags.iter().flat_map(|flag| ["-mllvm", flag])))?;
    outcome.interchanged += remarks.matches("Loop interchanged").count();
    outcome.jammed += remarks.matches("unroll and jammed").count();
    Ok(())
}

fn link_and_run(llvm: &Toolchain, folder: &Path) -> Result<Vec<String>> {
    run(llvm.tool("clang").current_dir(folder).args(["-no-pie", "kernels.o", "-o", "kernels"]))?;
    let printed = run(&mut Command::new(folder.join("kernels")))?.stdout;
    Ok(String::from_utf8(printed)?.lines().map(String::from).collect())
}
