//! A quick slice of `scripts/check-real`.

use anyhow::{Context, Result};
use myanalysis_tests::toolchain::Toolchain;
use myanalysis_tests::{robustness, sources};

#[test]
fn llvm_stress_modules_cause_no_fault() -> Result<()> {
    robustness::stress(&Toolchain::from_env()?, 0..100)
}

#[test]
fn templates_compile_to_the_same_code() -> Result<()> {
    let remarks = robustness::compile(&Toolchain::from_env()?, &sources::templates(), &["-g"])?;
    assert!(remarks > 0);
    Ok(())
}

#[test]
fn a_file_of_zstd_compiles_to_the_same_code() -> Result<()> {
    let mut units = sources::zstd()?.into_iter();
    let unit = units.find(|unit| unit.name() == "huf_compress");
    let unit = unit.context("zstd has no huf_compress.c")?;
    let remarks = robustness::compile(&Toolchain::from_env()?, &unit, &["-g0"])?;
    assert!(remarks > 0);
    Ok(())
}
