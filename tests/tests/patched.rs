//! The patched opt, clang and lld that `scripts/toolchain` makes. `scripts/test` runs this for the
//! majors that it has built them for.

use anyhow::Result;
use myanalysis_tests::differential::{Host, Outcome, Run, Suite};
use myanalysis_tests::nests::forms::Printer;
use myanalysis_tests::nests::{Plan, check};
use myanalysis_tests::toolchain::Toolchain;

/// What the series can change, of LLVM's own tests.
const TREE_TESTS: &[&str] = &[
    "Analysis/DependenceAnalysis",
    "Analysis/DDG",
    "Analysis/LoopCacheAnalysis",
    "Transforms/LoopFusion",
    "Transforms/LoopInterchange",
    "Transforms/LoopUnrollAndJam",
    "Transforms/MyAnalysis",
    "Other/new-pm-*.ll",
];

#[test]
fn the_tools_run_the_pass() -> Result<()> {
    Toolchain::from_env()?.lit(&["tests/patched/tools"])
}

#[test]
fn the_trees_own_tests_pass() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let folder = llvm.patched()?.bin.with_file_name("source/llvm/test");
    let prefix = glob::Pattern::escape(&folder.to_string_lossy());
    let mut suites = Vec::new();
    for pattern in TREE_TESTS {
        let found = glob::glob(&format!("{prefix}/{pattern}"))?.collect::<Result<Vec<_>, _>>()?;
        assert!(!found.is_empty(), "the tree has no {pattern}");
        for path in found {
            suites.push(format!("tests/patched/tree/{}", path.strip_prefix(&folder)?.display()));
        }
    }
    llvm.lit(&suites)
}

#[test]
fn print_da_is_sound_and_exact() -> Result<()> {
    let (families, forms) = (Vec::new(), Vec::new());
    let plan =
        Plan { seed: 0, pairs: 8_000, families, forms, printer: Printer::Patched, keep: None };
    check(&Toolchain::from_env()?, &plan)?.assert_sound_and_exact();
    Ok(())
}

/// `differential SUITE --seed SEED --print` shows a kernel that fails.
fn keeps_every_result(suite: Suite, kernels: u64) -> Result<Outcome> {
    let llvm = Toolchain::from_env()?;
    let outcome = Run::new(&llvm, &Host::Patched, suite)?.check(0..kernels, |_| {});
    println!("{outcome}");
    assert_eq!(outcome.failures(), 0);
    Ok(outcome)
}

#[test]
fn loop_passes_keep_every_result() -> Result<()> {
    keeps_every_result(Suite::LoopPasses, 120)?;
    let eager = keeps_every_result(Suite::EagerLoopPasses, 400)?.transformed;
    let fusion = keeps_every_result(Suite::Fusion, 280)?.transformed;
    // Passes that did nothing would keep every result too.
    assert!(eager.interchanged >= 20 && eager.jammed >= 20 && fusion.fused >= 20);
    Ok(())
}

#[test]
fn pragmas_and_the_optimiser_keep_every_result() -> Result<()> {
    keeps_every_result(Suite::Pragmas, 40)?;
    keeps_every_result(Suite::Optimiser, 40).map(drop)
}
