//! The real code that we test on. What others wrote comes from the machine's own package
//! registries on first use, and stays in `build/sources/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cache;
use crate::toolchain::{Toolchain, root, run};

/// One translation unit.
pub struct Unit {
    pub path: PathBuf,
    flags: &'static [&'static str],
}

impl Unit {
    fn new(path: PathBuf, flags: &'static [&'static str]) -> Self {
        Self { path, flags }
    }

    pub fn name(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default();
        stem.to_string_lossy().into_owned()
    }

    /// `clang -c` on this unit, with no optimisation level and no output file yet.
    pub fn clang(&self, llvm: &Toolchain) -> Command {
        let mut clang = llvm.tool("clang");
        clang.args(["-c", "-w"]).args(self.flags).arg(&self.path);
        clang
    }
}

/// SQLite's amalgamation.
pub fn sqlite() -> Result<Unit> {
    let path = from_cargo("libsqlite3-sys", "0.41.0")?.join("sqlite3/sqlite3.c");
    Ok(Unit::new(path, &[]))
}

/// The folder of zstd's library.
pub fn zstd_library() -> Result<PathBuf> {
    Ok(from_cargo("zstd-sys", "2.2.1")?.join("zstd/lib"))
}

/// The zstd library, without the decoders of its legacy formats.
pub fn zstd() -> Result<Vec<Unit>> {
    let lib = zstd_library()?;
    let mut units = Vec::new();
    for part in ["common", "compress", "decompress", "dictBuilder"] {
        let paths = files(&lib.join(part), "*.c")?.into_iter();
        units.extend(paths.map(|path| Unit::new(path, &["-DZSTD_DISABLE_ASM"])));
    }
    Ok(units)
}

/// Our own template-heavy C++.
pub fn templates() -> Unit {
    Unit::new(root().join("tests/real/templates.cpp"), &["-std=c++17"])
}

/// Our own numeric kernels, one unit for each way to store an array.
pub fn kernels() -> Result<Vec<Unit>> {
    let paths = files(&root().join("tests/bench/kernels"), "*.c")?.into_iter();
    Ok(paths.map(|path| Unit::new(path, &[])).collect())
}

/// The tests of LLVM 19's own dependence analysis.
pub fn llvm_tests() -> Result<Vec<PathBuf>> {
    const TESTS: &str = "llvm/test/Analysis/DependenceAnalysis";
    let folder = cache::entry("sources/llvm-toolchain-19", TESTS, |folder| {
        unpack_llvm(19, &[TESTS], folder)
    })?;
    files(&folder.join(TESTS), "*.ll")
}

/// The files of `folder` that match `pattern`, in order. There must be some.
pub fn files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let pattern = format!("{folder}/{pattern}");
    let paths = glob::glob(&pattern)?.collect::<Result<Vec<_>, _>>()?;
    ensure!(!paths.is_empty(), "no file matches {pattern}");
    Ok(paths)
}

/// Unpacks a crate without building it, and returns its folder.
fn from_cargo(name: &str, version: &str) -> Result<PathBuf> {
    let manifest = format!(
        r#"[workspace]
           [package]
           name = "download"
           edition = "2021"
           [lib]
           path = "absent.rs"
           [dependencies]
           {name} = {{ version = "={version}", default-features = false }}"#
    );
    let folder = cache::entry(&format!("sources/{name}"), &manifest, |folder| {
        fs::create_dir(folder)?;
        fs::write(folder.join("Cargo.toml"), &manifest)?;
        run(Command::new("cargo").args(["vendor", "--respect-source-config"]).current_dir(folder))?;
        Ok(())
    })?;
    Ok(folder.join("vendor").join(name))
}

/// Unpacks some files and folders of upstream's llvm-project into a new folder.
pub fn unpack_llvm(major: u32, paths: &[impl AsRef<str>], folder: &Path) -> Result<()> {
    let fetched = run(Command::new(root().join("scripts/fetch-llvm")).arg(major.to_string()))?;
    fs::create_dir(folder)?;
    run(Command::new("tar")
        .args(["-xf", str::from_utf8(&fetched.stdout)?.trim_end()])
        .args(["--no-same-owner", "--strip-components=1"])
        .args(["--wildcards", "--no-wildcards-match-slash", "-C"])
        .arg(folder)
        .args(paths.iter().map(|path| format!("*/{}", path.as_ref()))))?;
    Ok(())
}
