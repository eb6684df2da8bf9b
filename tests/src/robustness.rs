//! Checks that the plugin does no harm on input whose right answers we do not know.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::sources::Unit;
use crate::toolchain::{Toolchain, messages, root, run};
use crate::{cache, optimiser};

/// Asks for every remark. Without the source lines, whose words we could mistake for our own.
pub const REMARKS: [&str; 2] = ["-Rpass-analysis=myAnalysis", "-fno-caret-diagnostics"];

/// Runs a tool that has loaded the plugin, and returns its messages. A fault that the plugin
/// caught does not crash the tool, so look for those too.
pub fn without_faults(command: &mut Command) -> Result<String> {
    let text = messages(command.stdin(Stdio::null()))?;
    ensure_no_fault(&text).with_context(|| format!("in {command:?}"))?;
    Ok(text)
}

pub fn ensure_no_fault(messages: &str) -> Result<()> {
    match messages.lines().find(|line| line.contains("internal error")) {
        Some(line) => bail!("the plugin reported: {line}"),
        None => Ok(()),
    }
}

/// Compiles `unit` at -O3 with all remarks on, and checks that the plugin, with its optimiser off,
/// leaves the object file as it is. Returns the number of remarks.
pub fn compile(llvm: &Toolchain, unit: &Unit, flags: &[&str]) -> Result<usize> {
    // Both sides get the remark flags, because those alone make clang track source locations.
    let clang = || {
        let mut clang = unit.clang(llvm);
        clang.arg("-O3").args(flags).args(REMARKS);
        // Debug information records the working directory.
        clang.current_dir(root());
        clang
    };
    let name = format!("real/{}/{}{}.o", llvm.major, unit.name(), flags.concat());
    let expected = cache::output(&name, &mut clang(), &[&unit.path])?;

    let scratch = tempfile::tempdir()?;
    let object = scratch.path().join("with-plugin.o");
    let mut clang = clang();
    clang.args(llvm.plugin_flags()).args(optimiser::OFF);
    let remarks = without_faults(clang.arg("-o").arg(&object))?;
    if fs::read(&object)? != fs::read(&expected)? {
        let _ = scratch.keep();
        bail!("what {clang:?} wrote differs from {}", expected.display());
    }
    Ok(remarks.matches("[-Rpass-analysis=myAnalysis]").count())
}

/// Runs the verdict pass and the printer on a file of IR.
pub fn analyse(llvm: &Toolchain, module: &Path, flags: &[&str]) -> Result<()> {
    for passes in ["myAnalysis", "print<myAnalysis>"] {
        without_faults(llvm.opt(passes).args(flags).arg(module))?;
    }
    Ok(())
}

/// Analyses one `llvm-stress` module for each seed, both raw and optimised.
pub fn stress(llvm: &Toolchain, seeds: Range<u32>) -> Result<()> {
    // Starting opt costs more than analysing a module. Starting it for each would take minutes.
    const BATCH: u32 = 50;
    ensure!(!seeds.is_empty(), "no modules to analyse");
    for first in seeds.clone().step_by(BATCH as usize) {
        let raw = stress_batch(llvm, first..seeds.end.min(first + BATCH))?;
        analyse(llvm, &raw, &[])?;

        let name = format!("real/{}/stress/{first}.O2.bc", llvm.major);
        let mut opt = llvm.tool("opt");
        opt.arg("-passes=default<O2>").arg(&raw);
        analyse(llvm, &cache::output(&name, &mut opt, &[raw])?, &[])?;
    }
    Ok(())
}

/// Links the modules of `seeds` into one. Each has one function, whose name ends in its seed.
fn stress_batch(llvm: &Toolchain, seeds: Range<u32>) -> Result<PathBuf> {
    let name = format!("real/{}/stress/{}.bc", llvm.major, seeds.start);
    let sizes = [50, 100, 200, 400];
    cache::entry(&name, (&seeds, sizes), |batch| {
        let scratch = tempfile::tempdir()?;
        let mut link = llvm.tool("llvm-link");
        for (seed, size) in seeds.clone().zip(sizes.iter().cycle()) {
            let module = scratch.path().join(format!("{seed}.ll"));
            let mut generate = llvm.tool("llvm-stress");
            generate.args([format!("-seed={seed}"), format!("-size={size}")]);
            run(generate.arg("-o").arg(&module))?;
            link.arg(module);
        }
        run(link.arg("-o").arg(batch)).map(drop)
    })
}
