//! Textbook loops of dense linear algebra, beside OpenBLAS on one thread.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::compilers::Compiler;
use super::conda::{self, Package};
use super::options::Options;
use super::programs::{Program, race};
use super::report::{Table, geometric_mean};
use crate::sources;
use crate::toolchain::{Toolchain, messages, root};

/// OpenBLAS adds in another order, so its data's sum may differ from ours by this fraction.
const TOLERANCE: f64 = 1e-6;

struct Row {
    kernel: String,
    /// Our speed over OpenBLAS's, at each size.
    shares: Vec<f64>,
}

pub fn print(llvm: &Toolchain, options: &Options) -> Result<()> {
    let version = Package::install("openblas")?.version;
    eprintln!("Building and racing: dense");
    let headers = format!("-I{}", conda::path("include").display());
    let calling_library = Compiler::plain(llvm).with_flags(["-DLIBRARY", &headers]);
    let library = build("OpenBLAS", calling_library, &[conda::path("lib/libopenblas.so")])?;
    let core = chosen_core(&library)?;
    let plain = build("clang", Compiler::plain(llvm), &[])?;
    let rivals = [build("myAnalysis", Compiler::ours(llvm), &[])?, library];

    let mut kernels = Vec::from_iter(plain.cases()?.into_iter().map(|(kernel, _)| kernel));
    kernels.dedup();
    kernels.retain(|kernel| options.wants(kernel));
    ensure!(!kernels.is_empty(), "no kernel of 'dense' matches the filter");

    let (mut rows, mut faults) = (Vec::new(), Vec::new());
    for kernel in kernels {
        let mut shares = Vec::new();
        for &n in &options.sizes {
            let size = n.to_string();
            let timings = race(&rivals, &kernel, &size, options.rounds.get())?;
            let (ours, theirs) = (&timings[0], &timings[1]);
            shares.push(theirs.seconds / ours.seconds);
            if n <= options.check_up_to && ours.hash != plain.time(&kernel, &size)?.hash {
                faults.push(format!("{kernel} at {n} does not have plain clang's bits"));
            }
            let is_close = (ours.sum / theirs.sum - 1.0).abs() <= TOLERANCE;
            if !is_close {
                faults.push(format!("{kernel} at {n} is not close to OpenBLAS's result"));
            }
        }
        rows.push(Row { kernel, shares });
    }
    println!("\n### dense, -march=native\n");
    println!("Share of the speed of OpenBLAS {version}, on one thread with its {core} kernels.\n");
    print!("{}", table(&rows, &options.sizes));
    ensure!(faults.is_empty(), "our results are wrong:\n  {}", faults.join("\n  "));
    Ok(())
}

fn build(name: &str, compiler: Compiler, libraries: &[PathBuf]) -> Result<Program> {
    // Otherwise the sqrt in Cholesky is a call that may write to errno.
    let compiler = compiler.with_flags(["-fno-math-errno"]);
    let mut files = sources::files(&root().join("tests/bench/dense"), "*.c")?;
    files.extend_from_slice(libraries);
    Program::build(&format!("dense/{name}"), || compiler.command("native"), &files)
}

/// The processor whose kernels OpenBLAS runs. On one that it does not know, they can be slow ones.
fn chosen_core(library: &Program) -> Result<String> {
    let printed = messages(library.command().env("OPENBLAS_VERBOSE", "2"))?;
    let core = printed.lines().find_map(|line| line.strip_prefix("Core: "));
    Ok(core.context("OpenBLAS did not name its kernels")?.into())
}

fn table(rows: &[Row], sizes: &[u32]) -> Table {
    // The means of some rows: at each size, and then over all sizes.
    let line = |name: &str, rows: &[&Row]| {
        let mean_at = |size| geometric_mean(rows.iter().map(|row| row.shares[size]));
        let mut means = Vec::from_iter((0..sizes.len()).map(mean_at));
        means.push(geometric_mean(means.iter().copied()));
        [name.into()].into_iter().chain(means.iter().map(|mean| format!("{mean:.2}"))).collect()
    };
    let mut lines = Vec::from_iter(rows.iter().map(|row| line(&row.kernel, &[row])));
    for (name, prefix) in [("**products**", "product_"), ("**all**", "")] {
        let group = Vec::from_iter(rows.iter().filter(|row| row.kernel.starts_with(prefix)));
        if !group.is_empty() {
            lines.push(line(name, &group));
        }
    }
    let sizes = sizes.iter().map(|n| format!("n = {n}"));
    Table::new(["kernel".into()].into_iter().chain(sizes).chain(["geometric mean".into()]), lines)
}
