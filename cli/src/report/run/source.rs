//! Compiles a source file as far as the verdicts, writing only into a scratch folder.

use std::path::Path;

use anyhow::Result;

use super::{AS_WRITTEN, driver};
use crate::process::capture;
use crate::report::input::Job;
use crate::report::record::{self, Remark};

const OURS: &[&[&str]] = &[
    // -O3 would also split loops on their tests, and rewrite functions' parameters.
    &["-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-c", "-emit-llvm"],
    // Recursion would become a loop that the author cannot find.
    &["-fno-optimize-sibling-calls"],
    // With any other directory, clang cuts what a path shares with it out of the path.
    &["-g", "-fdebug-compilation-dir=.", "-foptimization-record-passes=^myAnalysis$"],
    // With a profile, this says how often each loop ran.
    &["-fdiagnostics-show-hotness"],
    // Some warnings are errors by default in clang, but not in the project's own compiler.
    &["-w", "-Wno-everything", "-fno-crash-diagnostics", "-ferror-limit=3"],
];

pub fn analyse<'a>(
    job: &Job,
    flags: impl Iterator<Item = &'a String>,
    options: &[String],
    scratch: &Path,
) -> Result<Vec<Remark>> {
    let record = scratch.join("record.yaml");
    capture(
        driver::clang(job)
            .args(flags)
            .args(OURS.concat())
            .args(AS_WRITTEN.iter().flat_map(|flag| ["-mllvm", flag]))
            .args(job.clang.flags(options))
            .arg(format!("-foptimization-record-file={}", record.display()))
            .arg(format!("-fmodules-cache-path={}", scratch.display()))
            .arg("-o")
            .args([&scratch.join("unit.bc"), &job.file]),
    )?;
    record::read(&record)
}
