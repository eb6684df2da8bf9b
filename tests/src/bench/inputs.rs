//! The modules that are timed: inlined and in canonical loop form, but not unrolled or vectorised.

use std::path::PathBuf;

use anyhow::Result;

use crate::cache;
use crate::sources::{self, Unit};
use crate::toolchain::Toolchain;

/// One module for each way to store an array.
pub fn kernels(llvm: &Toolchain) -> Result<Vec<PathBuf>> {
    let units = sources::kernels()?.into_iter();
    units.map(|unit| module(llvm, &unit.name(), &[unit])).collect()
}

pub fn sqlite(llvm: &Toolchain) -> Result<PathBuf> {
    module(llvm, "sqlite", &[sources::sqlite()?])
}

pub fn zstd(llvm: &Toolchain) -> Result<PathBuf> {
    module(llvm, "zstd", &sources::zstd()?)
}

/// Makes `build/bench/<name>.bc`.
fn module(llvm: &Toolchain, name: &str, units: &[Unit]) -> Result<PathBuf> {
    let compile = |unit: &Unit| {
        let mut clang = unit.clang(llvm);
        clang.args(["-O2", "-emit-llvm", "-fno-unroll-loops"]);
        clang.args(["-fno-vectorize", "-fno-slp-vectorize"]);
        let part = format!("bench/parts/{name}/{}.bc", unit.name());
        cache::output(&part, &mut clang, &[&unit.path])
    };
    let parts = units.iter().map(compile).collect::<Result<Vec<_>>>()?;

    let mut link = llvm.tool("llvm-link");
    let linked = cache::output(&format!("bench/parts/{name}.bc"), link.args(&parts), &parts)?;

    // The end of -O2 undoes the canonical form.
    let mut opt = llvm.tool("opt");
    opt.arg("-passes=loop-simplify,lcssa").arg(&linked);
    cache::output(&format!("bench/{name}.bc"), &mut opt, &[linked])
}
