//! Runs the tests in `tests/lit` with the lit and FileCheck of the LLVM under test.

use std::process::Command;

use anyhow::{Context, Result};
use myanalysis_tests::toolchain::{Toolchain, root};

#[test]
fn lit_suite() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    // Debian has moved it between majors.
    let places = ["lit", "../build/utils/lit/lit.py"].map(|place| llvm.bin.join(place));
    let lit = places.iter().find(|place| place.exists()).context("install llvm-N-tools for lit")?;
    let mut command = Command::new("python3");
    command.arg(lit).args(["--verbose", "--succinct"]).arg(root().join("tests/lit"));
    command.arg(format!("-Dmajor={}", llvm.major));
    command
        .arg(format!("-Dbin={}", llvm.bin.display()))
        .arg(format!("-Droot={}", root().display()));
    let output = command.output()?;
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{out}{errors}");
    Ok(())
}
