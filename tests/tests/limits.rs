//! Huge nests end with a verdict for each loop. `scripts/bench limits` shows how long they take.

use anyhow::{Context, Result};
use myanalysis_tests::huge_nests::{DEEP, DEEP_AND_WIDE, DEEPER, HugeNest, WIDE, WIDER};
use myanalysis_tests::robustness::without_faults;
use myanalysis_tests::toolchain::Toolchain;
use regex::Regex;

/// The verdict on each loop, outermost first. An error if a loop has none.
fn verdicts(nest: HugeNest, passes: &str) -> Result<Vec<String>> {
    let llvm = Toolchain::from_env()?;
    let report = without_faults(llvm.opt(passes).arg(nest.bitcode(&llvm)?))?;
    let verdict_at = |line| {
        let pattern = format!(r"\.c:{line}:\d+: loop in 'nest': ((parallel|carried:|unknown:).*)");
        let found = Regex::new(&pattern)?.captures(&report);
        let found = found.with_context(|| format!("no verdict for line {line} in:\n{report}"))?;
        Ok(found[1].to_owned())
    };
    nest.loop_lines().map(verdict_at).collect()
}

fn is_out_of_budget(verdict: &str) -> bool {
    verdict.starts_with("unknown") && verdict.contains("budget")
}

/// The truth is known for these nests, and only the budget can excuse not finding it.
fn check_wide(nest: HugeNest, passes: &str) -> Result<()> {
    let verdicts = verdicts(nest, passes)?;
    for (verdict, truth) in verdicts.iter().zip(["parallel", "carried"]) {
        assert!(
            verdict.starts_with(truth) || is_out_of_budget(verdict),
            "a loop that is {truth} got: {verdict}"
        );
    }
    Ok(())
}

#[test]
fn twelve_deep() -> Result<()> {
    verdicts(DEEP, "myAnalysis").map(drop)
}

#[test]
fn ten_times_as_deep() -> Result<()> {
    verdicts(DEEPER, "myAnalysis").map(drop)
}

#[test]
fn twelve_deep_with_ten_thousand_accesses() -> Result<()> {
    verdicts(DEEP_AND_WIDE, "myAnalysis").map(drop)
}

#[test]
fn ten_thousand_accesses() -> Result<()> {
    check_wide(WIDE, "myAnalysis")
}

#[test]
fn ten_times_as_many_accesses() -> Result<()> {
    check_wide(WIDER, "myAnalysis")
}

#[test]
fn a_spent_budget_gives_no_wrong_verdict() -> Result<()> {
    check_wide(WIDE, "myAnalysis<budget=1>")
}

#[test]
fn a_spent_budget_is_named() -> Result<()> {
    let verdicts = verdicts(DEEP, "myAnalysis<budget=1>")?;
    assert!(verdicts.iter().any(|verdict| is_out_of_budget(verdict)), "{verdicts:#?}");
    Ok(())
}
