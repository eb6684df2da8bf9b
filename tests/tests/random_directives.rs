//! Random stacks of directives change no result, are all answered, and are applied when legal.

use anyhow::Result;
use myanalysis_tests::directives::{self, Host};
use myanalysis_tests::toolchain::Toolchain;

#[test]
fn random_stacks_keep_results_and_legal_ones_are_applied() -> Result<()> {
    let outcome = directives::check(&Toolchain::from_env()?, Host::Plugin, 0..200)?;
    println!("{outcome}");
    assert_eq!(outcome.failures(), 0);
    assert!(outcome.percent_of_legal_applied() >= 95.0);
    Ok(())
}
