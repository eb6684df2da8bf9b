//! How tests steer the automatic optimiser and read its remarks, and its checks on others' code.

pub mod csmith;
pub mod libraries;

use anyhow::Result;

use crate::robustness::ensure_no_fault;

pub const OFF: [&str; 2] = ["-mllvm", "-myanalysis-optimize=off"];
/// Takes any legal plan, at any size. Otherwise the small nests of tests would stay as they are.
pub const EAGER: [&str; 2] = ["-mllvm", "-myanalysis-optimize=eager"];
/// The missed remarks are where a fault that the plugin caught would show.
pub const REMARKS: [&str; 3] =
    ["-Rpass=myAnalysis", "-Rpass-missed=myAnalysis", "-fno-caret-diagnostics"];

/// The remark of each nest that was changed. It is an error if any message tells of a fault.
pub fn changed_nests(messages: &str) -> Result<Vec<&str>> {
    ensure_no_fault(messages)?;
    Ok(messages.lines().filter(|line| line.contains("optimised this nest")).collect())
}
