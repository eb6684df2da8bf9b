//! What the optimiser adds to the compile time of generated files.
//! `scripts/check-real --only optimised` measures the same on SQLite and zstd.

use std::fs;

use anyhow::{Result, ensure};

use super::compilers::Compiler;
use super::heavy_files::HeavyFile;
use super::options::Options;
use super::report::Table;
use crate::cache;
use crate::optimiser::{REMARKS, changed_nests};
use crate::toolchain::Toolchain;
use crate::usage::Usage;

pub fn print(llvm: &Toolchain, options: &Options) -> Result<()> {
    let files = Vec::from_iter(HeavyFile::all().filter(|file| options.wants(&file.name())));
    ensure!(!files.is_empty(), "no file of 'compile' matches the filter");
    let rounds = options.rounds.get();
    for march in &options.march {
        eprintln!("Compiling: -march={march}");
        let rows = files.iter().map(|file| row(llvm, file, march, rounds));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let titles = ["file", "clang", "myAnalysis", "ratio", "added for each", "nests changed"];
        println!("\n### compile, -march={march}\n");
        println!("User time at -O3, best of {rounds}. Growth is linear if each part adds alike.\n");
        print!("{}", Table::new(titles, rows));
    }
    Ok(())
}

fn row(llvm: &Toolchain, file: &HeavyFile, march: &str, rounds: usize) -> Result<Vec<String>> {
    let write = |path: &_| Ok(fs::write(path, &file.text)?);
    let source = cache::entry(&format!("bench/compile/{}.c", file.name()), &file.text, write)?;
    let compile = |compiler: Compiler| {
        let mut clang = compiler.command(march);
        // Both get the remark flags, because they alone make clang track locations.
        Usage::with_messages(clang.args(REMARKS).args(["-c", "-o", "/dev/null"]).arg(&source))
    };
    let (mut plain, mut ours, mut changed) = (f64::INFINITY, f64::INFINITY, 0);
    for _ in 0..rounds {
        plain = plain.min(compile(Compiler::plain(llvm))?.0.seconds());
        let (usage, remarks) = compile(Compiler::ours(llvm))?;
        ours = ours.min(usage.seconds());
        // Otherwise a nest that was refused would pass for a quick one.
        changed = changed_nests(&remarks)?.len();
    }
    Ok(vec![
        file.name(),
        format!("{plain:.2} s"),
        format!("{ours:.2} s"),
        format!("{:.1}", ours / plain),
        format!("{:.1} ms", 1e3 * (ours - plain) / file.count as f64),
        changed.to_string(),
    ])
}
