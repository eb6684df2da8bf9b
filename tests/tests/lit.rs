//! Runs the tests in `tests/lit` with the lit and FileCheck of the LLVM under test.

use anyhow::Result;
use myanalysis_tests::toolchain::Toolchain;

#[test]
fn lit_suite() -> Result<()> {
    Toolchain::from_env()?.lit(&["tests/lit"])
}
