//! Times kernels that several compilers have built, side by side. `tests/bench/driver` runs them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::toolchain::{root, run};
use crate::usage::Usage;

/// One compiler's build of a set of kernels.
pub struct Program {
    path: PathBuf,
    pub compile_seconds: f64,
}

#[derive(Clone)]
pub struct Timing {
    pub seconds: f64,
    /// Of all the data after one call.
    pub hash: String,
}

impl Program {
    /// `compiler` gives a C compiler with its flags. It takes C++ too, by the file's name.
    pub fn build(name: &str, compiler: impl Fn() -> Command, sources: &[PathBuf]) -> Result<Self> {
        let (folder, driver) =
            (root().join("build/bench").join(name), root().join("tests/bench/driver"));
        std::fs::create_dir_all(&folder)?;
        let (mut objects, mut compile_seconds) = (Vec::new(), 0.0);
        for source in sources {
            let object =
                folder.join(source.file_name().context("a source is a file")?).with_extension("o");
            compile_seconds += Usage::of(
                compiler().arg("-I").arg(&driver).arg("-c").arg(source).arg("-o").arg(&object),
            )?
            .seconds();
            objects.push(object);
        }
        let path = folder.join("kernels");
        run(Command::new("cc")
            .arg("-O2")
            .arg(driver.join("driver.c"))
            .args(objects)
            .args(["-lstdc++", "-lm", "-o"])
            .arg(&path))?;
        Ok(Self { path, compile_seconds })
    }

    /// Each kernel with each of its sizes.
    pub fn cases(&self) -> Result<Vec<(String, String)>> {
        let mut cases = Vec::new();
        for line in output(&self.path, &[])?.lines() {
            let (name, sizes) = line.split_once(", ").context("a kernel has sizes")?;
            cases.extend(sizes.split(", ").map(|size| (name.into(), size.into())));
        }
        Ok(cases)
    }

    fn time(&self, kernel: &str, size: &str) -> Result<Timing> {
        let printed = output(&self.path, &[kernel, size])?;
        let (seconds, hash) = printed.trim().split_once(' ').context("a time and a hash")?;
        Ok(Timing { seconds: seconds.parse()?, hash: hash.into() })
    }
}

fn output(program: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8(run(Command::new(program).args(arguments))?.stdout)?)
}

/// The best time of each program. They take turns, so that a busy spell hits them alike.
pub fn race(programs: &[Program], kernel: &str, size: &str, rounds: usize) -> Result<Vec<Timing>> {
    let mut best =
        programs.iter().map(|program| program.time(kernel, size)).collect::<Result<Vec<_>>>()?;
    for _ in 1..rounds {
        for (program, best) in programs.iter().zip(&mut best) {
            best.seconds = best.seconds.min(program.time(kernel, size)?.seconds);
        }
    }
    Ok(best)
}
