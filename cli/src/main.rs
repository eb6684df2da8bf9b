//! The `myanalysis` command: arguments and printing.

mod clang;
mod doctor;
mod flags;
mod link;
mod patch;
mod prefix;
mod process;
mod report;

use std::process::ExitCode;

use clap::Parser;

/// Tools for myAnalysis, an exact loop dependence analysis for LLVM.
#[derive(Parser)]
#[command(name = "myanalysis", version)]
enum Command {
    /// Build myAnalysis into an llvm-project tree, and keep it up to date
    #[command(subcommand)]
    Patch(patch::Command),
    /// Show the verdict on each loop of a file or a project, and what holds it back
    Report(report::Command),
    /// Print the compiler's or the linker's flags, for Make and Meson
    Flags(flags::Command),
    /// Run a link in which the pass sees the whole program once
    Link(link::Command),
    /// Check this installation
    Doctor(doctor::Command),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Patch(command) => patch::run(&command),
        Command::Report(command) => report::run(&command),
        Command::Flags(command) => conclude(flags::run(&command)),
        Command::Link(command) => conclude(link::run(&command)),
        Command::Doctor(command) => conclude(doctor::run(&command)),
    }
}

fn conclude(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("myanalysis: error: {error:#}");
    ExitCode::FAILURE
}
