//! Times kernels that several compilers have built, side by side. `tests/bench/driver` runs them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::toolchain::{root, run};
use crate::usage::Usage;

/// What a compiler that has a fallback may spend on one file.
pub const MOST_COMPILE_SECONDS: u32 = 60;

/// One compiler's build of a set of kernels.
pub struct Program {
    path: PathBuf,
    pub compile_seconds: f64,
    /// The files that the fallback had to compile.
    pub abandoned: Vec<String>,
}

#[derive(Clone)]
pub struct Timing {
    pub seconds: f64,
    /// Of all the data after one call.
    pub hash: String,
    /// Of the same data, to compare results that need only be close.
    pub sum: f64,
}

enum Compiled {
    In(Usage),
    ByFallback,
}

impl Program {
    /// `compiler` gives a C compiler with its flags. It takes C++ too, by the file's name.
    /// `files` are the sources, and any libraries to link with them.
    pub fn build(name: &str, compiler: impl Fn() -> Command, files: &[PathBuf]) -> Result<Self> {
        Self::build_with(name, files, |arguments| {
            Ok(Compiled::In(Usage::of(compiler().args(arguments))?))
        })
    }

    /// The same, but `fallback` compiles each file on which `compiler` takes too long.
    pub fn build_or_fall_back(
        name: &str,
        compiler: impl Fn() -> Command,
        fallback: impl Fn() -> Command,
        files: &[PathBuf],
    ) -> Result<Self> {
        Self::build_with(name, files, |arguments| {
            match Usage::within(compiler().args(arguments), MOST_COMPILE_SECONDS)? {
                Some(usage) => Ok(Compiled::In(usage)),
                None => run(fallback().args(arguments)).map(|_| Compiled::ByFallback),
            }
        })
    }

    fn build_with(
        name: &str,
        files: &[PathBuf],
        compile: impl Fn(&[&Path]) -> Result<Compiled>,
    ) -> Result<Self> {
        let (folder, driver) =
            (root().join("build/bench").join(name), root().join("tests/bench/driver"));
        std::fs::create_dir_all(&folder)?;
        let (mut objects, mut compile_seconds, mut abandoned) = (Vec::new(), 0.0, Vec::new());
        let (libraries, sources): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| is_library(file));
        for source in sources {
            let file = source.file_name().context("a source is a file")?;
            let object = folder.join(file).with_extension("o");
            match compile(&["-I".as_ref(), &driver, "-c".as_ref(), source, "-o".as_ref(), &object])?
            {
                Compiled::In(usage) => compile_seconds += usage.seconds(),
                Compiled::ByFallback => {
                    compile_seconds += f64::from(MOST_COMPILE_SECONDS);
                    abandoned.push(file.display().to_string());
                }
            }
            objects.push(object);
        }
        let path = folder.join("kernels");
        let mut link = Command::new("cc");
        link.arg("-O2").arg(driver.join("driver.c")).args(objects).args(&libraries);
        for folder in libraries.iter().filter_map(|library| library.parent()) {
            link.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
        }
        run(link.args(["-lstdc++", "-lm", "-o"]).arg(&path))?;
        Ok(Self { path, compile_seconds, abandoned })
    }

    /// A second copy of the file. Racing the two shows the noise.
    pub fn duplicate(&self) -> Result<Self> {
        let path = self.path.with_extension("copy");
        std::fs::copy(&self.path, &path)?;
        Ok(Self { path, compile_seconds: self.compile_seconds, abandoned: self.abandoned.clone() })
    }

    /// Each kernel with each of its sizes.
    pub fn cases(&self) -> Result<Vec<(String, String)>> {
        let mut cases = Vec::new();
        for line in self.output(&[])?.lines() {
            let (name, sizes) = line.split_once(", ").context("a kernel has sizes")?;
            cases.extend(sizes.split(", ").map(|size| (name.into(), size.into())));
        }
        Ok(cases)
    }

    pub fn time(&self, kernel: &str, size: &str) -> Result<Timing> {
        let printed = self.output(&[kernel, size])?;
        let [seconds, hash, sum] = Vec::from_iter(printed.split_whitespace())[..] else {
            bail!("{kernel} printed '{printed}', not a time, a hash and a sum");
        };
        Ok(Timing { seconds: seconds.parse()?, hash: hash.into(), sum: sum.parse()? })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // The driver counts the time of one thread, so OpenBLAS must not use more.
        command.env("OPENBLAS_NUM_THREADS", "1");
        // Some machines set these, which keeps OpenBLAS from choosing its best kernels.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8(run(self.command().args(arguments))?.stdout)?)
    }
}

fn is_library(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "a" || extension == "so")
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
