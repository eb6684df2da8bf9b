//! The `myanalysis` command: arguments and printing.

mod clang;
mod patch;
mod prefix;
mod process;

use std::process::ExitCode;

use clap::Parser;

/// Tools for myAnalysis, an exact loop dependence analysis for LLVM.
#[derive(Parser)]
#[command(name = "myanalysis", version)]
enum Command {
    /// Build myAnalysis into an llvm-project tree, and keep it up to date
    #[command(subcommand)]
    Patch(patch::Command),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Patch(command) => patch::run(&command),
    }
}
