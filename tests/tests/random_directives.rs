//! Random stacks of directives change no result, are all answered, and are applied when legal.
//! Nor do the directives that the optimiser chooses change any result, or break any build.
//!
//! `differential SUITE --seed SEED --print` shows a kernel that fails.

use std::ops::Range;

use anyhow::Result;
use myanalysis_tests::differential::{BATCH, Host, Outcome, Run, Suite};
use myanalysis_tests::toolchain::Toolchain;

/// The one whose flang `scripts/test` installs.
const MAJOR_WITH_FLANG: u32 = 22;

fn check(suite: Suite, seeds: impl FnOnce(&Run) -> Range<u64>) -> Result<Outcome> {
    let llvm = Toolchain::from_env()?;
    let run = Run::new(&llvm, &Host::Plugin(llvm.plugin()), suite)?;
    let outcome = run.check(seeds(&run), |_| {});
    println!("{outcome}");
    assert_eq!(outcome.failures(), 0);
    Ok(outcome)
}

/// Each batch has flags of its own.
fn check_batches(suite: Suite, batches: Range<u64>) -> Result<Outcome> {
    check(suite, |_| batches.start * BATCH..batches.end * BATCH)
}

#[test]
fn random_stacks_keep_results_and_legal_ones_are_applied() -> Result<()> {
    let outcome = check_batches(Suite::Pragmas, 0..7)?;
    assert!(outcome.stacks.percent_of_legal_applied() >= 95.0);
    Ok(())
}

#[test]
fn whole_plans_keep_results() -> Result<()> {
    let total = check_batches(Suite::Blocks, 0..1)?.total();
    assert!(total.entered_vectorised * 4 >= total.kernels && total.entered_packed > 0);
    Ok(())
}

#[test]
fn the_optimiser_keeps_results() -> Result<()> {
    check_batches(Suite::Optimiser, 0..3).map(drop)
}

#[test]
fn the_eager_optimiser_keeps_results() -> Result<()> {
    check_batches(Suite::Eager, 5..7).map(drop)
}

#[test]
fn fortran_keeps_its_results() -> Result<()> {
    if Toolchain::from_env()?.major == MAJOR_WITH_FLANG {
        check_batches(Suite::Fortran, 0..2)?;
    }
    Ok(())
}

#[test]
fn thin_lto_keeps_results() -> Result<()> {
    check_batches(Suite::ThinLto, 7..9).map(drop)
}

#[test]
fn x87_keeps_results() -> Result<()> {
    check_batches(Suite::X87, 10..12).map(drop)
}

#[test]
fn every_target_builds_and_needs_no_new_symbol() -> Result<()> {
    let outcome = check(Suite::Targets, |run| 0..run.targets())?;
    assert!(outcome.total().changed > 0);
    Ok(())
}
