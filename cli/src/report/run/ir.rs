//! Runs the pass on a file of IR.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;

use super::AS_WRITTEN;
use crate::process::capture;
use crate::report::input::Job;
use crate::report::record::{self, Remark};

pub fn analyse(job: &Job, options: &[String], scratch: &Path) -> Result<Vec<Remark>> {
    let opt = job.clang.tool("opt")?;
    let record = scratch.join("record.yaml");
    let judge = |file: &Path, passes: &[&str]| {
        capture(
            Command::new(&opt)
                .args(job.clang.opt_flags(options))
                .args(passes)
                .args([
                    "-disable-output",
                    "-pass-remarks-filter=^myAnalysis$",
                    "-pass-remarks-output",
                ])
                .args([&record, file]),
        )?;
        record::read(&record)
    };
    // Optimising it again would only take its loops further from the source.
    let remarks = judge(&job.file, &["-passes=myAnalysis"])?;
    if !remarks.iter().any(|remark| remark.get("Reason") == Some("Unoptimised")) {
        return Ok(remarks);
    }
    let text = capture(Command::new(&opt).arg("-S").arg(&job.file))?.stdout;
    let freed = scratch.join("freed.ll");
    fs::write(&freed, String::from_utf8_lossy(&text).lines().map(without_optnone).join("\n"))?;
    judge(&freed, &[&["-passes=default<O2>", "-disable-loop-unrolling"], &AS_WRITTEN[..]].concat())
}

/// Takes off the two attributes by which -O0 keeps the optimiser out. Older majors have no flag for it.
fn without_optnone(line: &str) -> String {
    match line.starts_with("attributes #") && line.contains(" optnone ") {
        // A group may not be empty, so another attribute that does no harm takes their place.
        true => line.replace(" noinline ", " ").replace(" optnone ", " \"was-optnone\" "),
        false => line.into(),
    }
}
