//! Random stacks of directives change no result, are all answered, and are applied when legal.
//! Nor do the directives that the optimiser chooses change any result.

use anyhow::Result;
use myanalysis_tests::directives::{self, Host, Mode};
use myanalysis_tests::toolchain::Toolchain;

#[test]
fn random_stacks_keep_results_and_legal_ones_are_applied() -> Result<()> {
    let outcome = directives::check(&Toolchain::from_env()?, Host::Plugin, Mode::Pragmas, 0..200)?;
    println!("{outcome}");
    assert_eq!(outcome.failures(), 0);
    assert!(outcome.percent_of_legal_applied() >= 95.0);
    Ok(())
}

#[test]
fn the_optimiser_keeps_results_and_changes_some_kernels() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let outcome = directives::check(&llvm, Host::Plugin, Mode::Automatic, 0..120)?;
    println!("{outcome}");
    assert_eq!(outcome.failures(), 0);
    assert!(outcome.changed_kernels * 10 >= outcome.kernels);
    Ok(())
}
