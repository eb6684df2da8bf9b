//! Compiles a file of kernels with and without directives, and runs it in the harness.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::write_c::PRELUDE;
use crate::toolchain::{Toolchain, run};

pub const HARNESS: &str = include_str!("harness.c");
/// Past this, the compiler is taken to hang.
const MOST_SECONDS: &str = "300";

/// What applies the directives.
#[derive(Clone, Copy)]
pub enum Host {
    Plugin,
    Patched,
}

pub struct Compiler<'a> {
    stock: &'a Toolchain,
    patched: Option<Toolchain>,
    /// Holds `harness.o`.
    shared: TempDir,
}

pub struct Runs {
    /// A line for each kernel.
    pub expected: Vec<String>,
    pub found: Vec<String>,
    pub messages: String,
}

impl<'a> Compiler<'a> {
    pub fn new(stock: &'a Toolchain, host: Host) -> Result<Self> {
        let patched = match host {
            Host::Patched => Some(stock.patched()?),
            Host::Plugin => {
                ensure!(stock.plugin().exists(), "run 'scripts/build {}' first", stock.major);
                None
            }
        };
        let shared = tempfile::tempdir()?;
        fs::write(shared.path().join("harness.c"), format!("{PRELUDE}{HARNESS}"))?;
        run(stock.tool("clang").current_dir(&shared).args(["-O2", "-c", "harness.c"]))?;
        Ok(Self { stock, patched, shared })
    }

    pub fn run_both_ways(&self, source: &str, flags: &[&str]) -> Result<Runs> {
        let common = ["-ffp-contract=off", "-fno-caret-diagnostics", "-c", "kernels.c"];
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kernels.c"), source)?;
        let optimised =
            self.directed_clang().current_dir(&folder).args(common).args(flags).output()?;
        let messages = String::from_utf8_lossy(&optimised.stderr).into_owned();
        ensure!(
            optimised.status.success(),
            "clang ended with {}{}",
            optimised.status,
            gist(&messages)
        );
        let found = self.link_and_run(folder.path())?;
        run(self.stock.tool("clang").current_dir(&folder).args(common).args(["-w", "-O0"]))?;
        Ok(Runs { expected: self.link_and_run(folder.path())?, found, messages })
    }

    fn directed_clang(&self) -> Command {
        let mut clang = Command::new("timeout");
        clang.arg(MOST_SECONDS).arg(self.patched.as_ref().unwrap_or(self.stock).bin.join("clang"));
        if self.patched.is_none() {
            clang.args(self.stock.plugin_flags());
        }
        clang.args(["-Rpass=myAnalysis", "-fno-crash-diagnostics"]);
        clang.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        clang
    }

    fn link_and_run(&self, folder: &Path) -> Result<Vec<String>> {
        let mut link = self.stock.tool("clang");
        link.current_dir(folder).arg(self.shared.path().join("harness.o"));
        run(link.args(["kernels.o", "-no-pie", "-o", "kernels"]))?;
        let output = run(&mut Command::new(folder.join("kernels")))?;
        Ok(String::from_utf8(output.stdout)?.lines().map(String::from).collect())
    }
}

/// The few lines that tell one crash from another.
fn gist(messages: &str) -> String {
    let signs = ["error", "panicked", "Assertion", "Running pass"];
    let telling = messages.lines().filter(|line| signs.iter().any(|sign| line.contains(sign)));
    telling.take(3).map(|line| format!("\n    {line:.200}")).collect()
}
