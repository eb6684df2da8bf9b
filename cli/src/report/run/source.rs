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
    // Some warnings are errors by default in clang, but not in the project's own compiler.
    &["-w", "-Wno-everything", "-fno-crash-diagnostics", "-ferror-limit=3"],
];

const PROFILES: &[&str] =
    &["-fprofile-use", "-fprofile-instr-use", "-fprofile-sample-use", "-fauto-profile"];

pub fn analyse<'a>(
    job: &Job,
    flags: impl Iterator<Item = &'a String>,
    options: &[String],
    scratch: &Path,
) -> Result<Vec<Remark>> {
    let record = scratch.join("record.yaml");
    let flags = Vec::from_iter(flags);
    // Asking how often each loop ran slows every pass, so it is done only with a profile.
    let has_profile = flags.iter().any(|flag| PROFILES.iter().any(|name| flag.starts_with(name)));
    capture(
        driver::clang(job)
            .args(flags)
            .args(OURS.concat())
            .args(has_profile.then_some("-fdiagnostics-show-hotness"))
            .args(AS_WRITTEN.iter().flat_map(|flag| ["-mllvm", flag]))
            .args(job.clang.flags(options))
            .arg(format!("-foptimization-record-file={}", record.display()))
            .arg(format!("-fmodules-cache-path={}", scratch.display()))
            .arg("-o")
            .args([&scratch.join("unit.bc"), &job.file]),
    )?;
    record::read(&record)
}
