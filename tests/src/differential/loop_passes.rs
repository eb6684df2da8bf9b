//! Compiles a batch with LLVM's own loop passes, which ask the patched `DependenceInfo`.

use std::fs;
use std::ops::AddAssign;
use std::path::Path;

use anyhow::Result;

use super::compile::{Compiler, Way, messages_of};
use super::suite::{Build, Suite};

#[derive(Clone, Copy, Debug, Default)]
pub struct Transformed {
    pub interchanged: usize,
    pub jammed: usize,
    pub fused: usize,
}

impl AddAssign for Transformed {
    fn add_assign(&mut self, more: Self) {
        self.interchanged += more.interchanged;
        self.jammed += more.jammed;
        self.fused += more.fused;
    }
}

/// Makes the tested program of `kernels.c`.
pub fn program(compiler: &Compiler, build: &Build, folder: &Path) -> Result<Transformed> {
    let compile = if build.suite == Suite::Fusion { fuse } else { interchange_and_jam };
    let transformed = compile(compiler, build, folder)?;
    compiler.link(&["kernels.o".into()], build, Way::Tested, folder)?;
    Ok(transformed)
}

fn interchange_and_jam(compiler: &Compiler, build: &Build, folder: &Path) -> Result<Transformed> {
    let mut clang = compiler.driver(build, Way::Tested, folder);
    clang.args(["-c", "kernels.c", "-Rpass=loop-interchange|loop-unroll-and-jam"]);
    let mut flags =
        vec!["-enable-loopinterchange", "-enable-unroll-and-jam", "-allow-unroll-and-jam"];
    flags.push("-unroll-and-jam-count=4");
    if build.suite == Suite::EagerLoopPasses {
        clang.args(["-fno-vectorize", "-fno-slp-vectorize"]);
        flags.extend(["-unroll-threshold-aggressive=1", "-unroll-runtime"]);
    }
    let remarks = messages_of(clang.args(flags.iter().flat_map(|flag| ["-mllvm", flag])))?;
    let count = |words| remarks.matches(words).count();
    Ok(Transformed {
        interchanged: count("Loop interchanged"),
        jammed: count("unroll and jammed"),
        fused: 0,
    })
}

fn fuse(compiler: &Compiler, build: &Build, folder: &Path) -> Result<Transformed> {
    let tool = |name| compiler.tool(name, Way::Tested, folder);
    let front = ["-w", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "kernels.c"];
    messages_of(tool("clang").args(&build.flags).args(front))?;
    // A release build's fusion makes no remarks, so we count the loops.
    let loops_after = |passes: &str, from: &str, to: &str| -> Result<usize> {
        messages_of(tool("opt").args([&format!("-passes={passes}"), "-S", from, "-o", to]))?;
        Ok(fs::read_to_string(folder.join(to))?.matches("!llvm.loop").count())
    };
    let rotate = "sroa,early-cse,simplifycfg,loop(loop-rotate),early-cse,simplifycfg";
    let fused = loops_after(rotate, "kernels.bc", "rotated.ll")?
        - loops_after("loop-simplify,loop-fusion", "rotated.ll", "fused.ll")?;
    messages_of(tool("clang").args(["-w", "-O0", "-c", "fused.ll", "-o", "kernels.o"]))?;
    Ok(Transformed { fused, ..Transformed::default() })
}
