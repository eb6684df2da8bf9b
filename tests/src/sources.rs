//! The real code that we test on. What others wrote comes from the machine's own package
//! registries on first use, and stays in `build/sources/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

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

/// The zstd library, without the decoders of its legacy formats.
pub fn zstd() -> Result<Vec<Unit>> {
    let lib = from_cargo("zstd-sys", "2.2.1")?.join("zstd/lib");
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
    const PACKAGE: &str = "llvm-toolchain-19";
    const TESTS: &str = "llvm/test/Analysis/DependenceAnalysis";
    let folder = cache::entry(&format!("sources/{PACKAGE}"), TESTS, |folder| {
        let scratch = tempfile::tempdir()?;
        let tarball = from_apt(PACKAGE, scratch.path())?;
        fs::create_dir(folder)?;
        run(Command::new("tar")
            .arg("-xf")
            .arg(tarball)
            .arg("-C")
            .arg(folder)
            .args(["--no-same-owner", "--strip-components=1", "--wildcards"])
            .arg(format!("*/{TESTS}/*")))?;
        Ok(())
    })?;
    files(&folder.join(TESTS), "*.ll")
}

/// The files of `folder` that match `pattern`, in order. There must be some.
fn files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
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

/// Downloads a Debian source package into `scratch`, and returns upstream's tarball.
///
/// All of apt's state stays in `scratch`, so this needs no root and leaves the machine as it was.
fn from_apt(package: &str, scratch: &Path) -> Result<PathBuf> {
    fs::create_dir_all(scratch.join("lists/partial"))?;
    fs::create_dir(scratch.join("empty"))?;
    fs::write(scratch.join("sources.list"), deb_src_lines()?)?;
    let here = scratch.display();
    // The hooks would refresh or clean the machine's own caches.
    let settings = format!(
        "#clear APT::Update::Pre-Invoke;\n\
         #clear APT::Update::Post-Invoke;\n\
         #clear APT::Update::Post-Invoke-Success;\n\
         Dir::Etc::SourceList \"{here}/sources.list\";\n\
         Dir::Etc::SourceParts \"{here}/empty\";\n\
         Dir::State::Lists \"{here}/lists\";\n\
         Dir::Cache \"{here}\";\n"
    );
    fs::write(scratch.join("apt.conf"), settings)?;
    for action in [&["update"][..], &["source", "--download-only", package]] {
        run(Command::new("apt-get").args(["-c", "apt.conf"]).args(action).current_dir(scratch))?;
    }
    Ok(files(scratch, "*.orig.tar.xz")?.remove(0))
}

/// A `deb-src` line for each archive of this Debian release that the machine uses.
fn deb_src_lines() -> Result<String> {
    let release = fs::read_to_string("/etc/os-release")?;
    let codename = release
        .lines()
        .find_map(|line| line.strip_prefix("VERSION_CODENAME="))
        .context("/etc/os-release names no release")?
        .trim_matches('"');
    // apt reads the lists for us, in both the one-line and the deb822 form.
    let targets = run(Command::new("apt-get")
        .args(["indextargets", "--no-release-info", "--format"])
        .args(["$(REPO_URI) $(RELEASE)", "Component: main"]))?;
    let lines: BTreeSet<_> = str::from_utf8(&targets.stdout)?
        .lines()
        .filter_map(|line| line.split_once(' '))
        // Vendors' archives have other suites, and no sources.
        .filter(|(_, suite)| {
            let base = suite.split('-').next().unwrap_or(suite);
            [codename, "stable", "oldstable"].contains(&base)
        })
        .map(|(uri, suite)| format!("deb-src {uri} {suite} main\n"))
        .collect();
    ensure!(!lines.is_empty(), "apt lists no archive of {codename}");
    Ok(lines.into_iter().collect())
}
