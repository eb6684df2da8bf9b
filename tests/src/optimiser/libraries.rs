//! Builds SQLite and zstd at -O3 with and without the optimiser, reports its cost, and runs them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::changed_nests;
use crate::sources::{self, Unit};
use crate::toolchain::{Toolchain, root, run};
use crate::usage::{Usage, percent_more};

struct Library {
    name: &'static str,
    units: Vec<Unit>,
    headers: PathBuf,
    /// A program that fails unless the library works.
    client: PathBuf,
    client_arguments: Vec<PathBuf>,
}

struct Build {
    folder: TempDir,
    objects: Vec<PathBuf>,
    seconds: f64,
    changed_nests: usize,
}

/// The times are the best of `runs` compiles of each file.
pub fn check(llvm: &Toolchain, runs: usize) -> Result<()> {
    let amalgamation = sources::sqlite()?;
    let zstd = Library {
        name: "zstd",
        units: sources::zstd()?,
        headers: sources::zstd_library()?,
        client: root().join("tests/real/zstd/roundtrip.c"),
        client_arguments: vec![amalgamation.path.clone()],
    };
    let sqlite = Library {
        name: "sqlite",
        headers: amalgamation.path.parent().context("a file is in a folder")?.into(),
        units: vec![amalgamation],
        client: root().join("tests/src/optimiser/queries.c"),
        client_arguments: Vec::new(),
    };
    [zstd, sqlite].iter().try_for_each(|library| library.compare(llvm, runs))
}

impl Library {
    fn compare(&self, llvm: &Toolchain, runs: usize) -> Result<()> {
        let [plain, optimised] = self.build_both_ways(llvm, runs)?;
        let [plain_text, text] = [plain.text_bytes()?, optimised.text_bytes()?];
        println!("  {}, user time (best of {runs}) and machine code:", self.name);
        println!("    plain -O3  {:7.1} s{plain_text:18} bytes", plain.seconds);
        println!(
            "    optimiser  {:7.1} s {:+6.1}%{text:10} bytes {:+6.2}%, {} nests changed",
            optimised.seconds,
            percent_more(optimised.seconds, plain.seconds),
            percent_more(text as f64, plain_text as f64),
            optimised.changed_nests,
        );
        ensure!(
            self.run_client(llvm, &optimised)? == self.run_client(llvm, &plain)?,
            "the optimiser changed what {} prints",
            self.client.display()
        );
        println!("    both work");
        Ok(())
    }

    fn build_both_ways(&self, llvm: &Toolchain, runs: usize) -> Result<[Build; 2]> {
        let mut builds = [Build::new()?, Build::new()?];
        let plugin_flags = [&[][..], &llvm.plugin_flags()];
        for unit in &self.units {
            let mut best = [f64::INFINITY; 2];
            // In turns, so that a slow spell of the machine does not fall on one side alone.
            for round in 0..runs {
                for ((build, flags), best) in builds.iter_mut().zip(plugin_flags).zip(&mut best) {
                    let object = build.folder.path().join(unit.name() + ".o");
                    let mut clang = unit.clang(llvm);
                    // Both get the remark flag, because it alone makes clang track locations.
                    clang.args(["-O3", "-Rpass=myAnalysis"]).args(flags).arg("-o").arg(&object);
                    let (usage, remarks) = Usage::with_messages(&mut clang)?;
                    *best = best.min(usage.seconds());
                    if round == 0 {
                        build.changed_nests += changed_nests(&remarks)?.len();
                        build.objects.push(object);
                    }
                }
            }
            builds.iter_mut().zip(best).for_each(|(build, best)| build.seconds += best);
        }
        Ok(builds)
    }

    fn run_client(&self, llvm: &Toolchain, build: &Build) -> Result<Vec<u8>> {
        let program = build.folder.path().join("client");
        let mut link = llvm.tool("clang");
        link.arg("-I").arg(&self.headers).arg(&self.client).args(&build.objects);
        run(link.args(["-lm", "-pthread", "-o"]).arg(&program))?;
        Ok(run(Command::new(program).args(&self.client_arguments))?.stdout)
    }
}

impl Build {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { folder, objects: Vec::new(), seconds: 0.0, changed_nests: 0 })
    }

    fn text_bytes(&self) -> Result<u64> {
        self.objects.iter().map(|object| text_bytes(object)).sum()
    }
}

/// By section, because the summary of `size` counts constants as text.
fn text_bytes(object: &Path) -> Result<u64> {
    let table = String::from_utf8(run(Command::new("size").arg("-A").arg(object))?.stdout)?;
    let rows = table.lines().filter(|row| row.starts_with(".text"));
    rows.map(|row| Ok(row.split_whitespace().nth(1).context("a size")?.parse::<u64>()?)).sum()
}
