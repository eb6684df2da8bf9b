//! `myanalysis doctor`: tries each part of an installation.

use std::fs;
use std::process::Command as Process;

use anyhow::{Result, ensure};
use clap::Args;

use crate::clang::Clang;
use crate::prefix::Prefix;
use crate::process::capture;

const SAMPLE: &str = "void f(int n, float *x) { for (int i = 3; i < n; i++) x[i] = x[i - 3] * 2; }";

#[derive(Args)]
pub struct Command {
    /// Try this compiler. The default is each clang on the PATH that has a plugin
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<String>,
}

pub fn run(command: &Command) -> Result<()> {
    let prefix = Prefix::own()?;
    println!("myAnalysis {} in {}", env!("CARGO_PKG_VERSION"), prefix.root.display());
    let mut faults = 0;
    for part in [
        "lib/cmake/myAnalysis/myAnalysisConfig.cmake",
        "include/myAnalysis/Analysis.h",
        "share/myAnalysis/llvm-patches",
    ] {
        let is_there = prefix.root.join(part).exists();
        println!("{}  {part}", if is_there { "ok     " } else { "MISSING" });
        faults += usize::from(!is_there);
    }
    let compilers = match &command.clang {
        Some(name) => vec![Clang::inspect(name, &prefix)?],
        None => installed_compilers(&prefix),
    };
    for clang in &compilers {
        let how =
            clang.plugin.as_ref().map_or("built in".into(), |plugin| plugin.display().to_string());
        match try_sample(clang) {
            Ok(()) => {
                println!("ok       {} finds a known dependence ({how})", clang.path.display())
            }
            Err(error) => {
                println!("BROKEN   {} ({how}): {error:#}", clang.path.display());
                faults += 1;
            }
        }
        for (tool, purpose) in [
            ("ld.lld", "LTO"),
            ("opt", "IR files and whole programs"),
            ("llvm-link", "whole programs"),
            ("llvm-ar", "whole programs"),
        ] {
            if let Err(error) = clang.tool(tool) {
                println!("note     {error}; it is needed only for {purpose}");
            }
        }
    }
    ensure!(
        !compilers.is_empty(),
        "no clang here can run the pass; install one of the majors above, or name one with --clang"
    );
    ensure!(faults == 0, "{faults} of the checks failed");
    Ok(())
}

fn installed_compilers(prefix: &Prefix) -> Vec<Clang> {
    let mut compilers = Vec::new();
    for major in prefix.plugins().into_keys() {
        match Clang::find(Some(major), prefix) {
            Ok(clang) if clang.major == major => compilers.push(clang),
            _ => println!(
                "note     there is a plugin for LLVM {major}, but no clang {major} on the PATH"
            ),
        }
    }
    compilers.extend(Clang::inspect("clang", prefix).ok().filter(|clang| clang.plugin.is_none()));
    compilers
}

fn try_sample(clang: &Clang) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("sample.c"), SAMPLE)?;
    let mut compile = Process::new(&clang.path);
    compile.current_dir(&folder).args(clang.flags(&["budget=100000".into()]));
    let output = capture(compile.args(["-O2", "-Rpass-analysis=myAnalysis", "-c", "sample.c"]))?;
    let remarks = String::from_utf8_lossy(&output.stderr);
    ensure!(
        remarks.contains("flow dependence, distance 3"),
        "expected a distance of 3, and got: {remarks}"
    );
    Ok(())
}
