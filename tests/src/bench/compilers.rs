//! The compilers that race: plain clang, clang with our plugin, and the peers.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::conda::{self, Package};
use crate::toolchain::{Toolchain, run};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Peer {
    Polly,
    PollyStripmine,
    /// The system's
    Gcc,
    /// conda-forge's
    NewGcc,
    /// Intel's, with -fp-model=precise
    Icx,
}

pub struct Compiler {
    pub name: String,
    program: PathBuf,
    flags: Vec<String>,
    /// What its code needs beyond the system's libraries.
    pub libraries: Vec<PathBuf>,
}

impl Compiler {
    pub fn plain(llvm: &Toolchain) -> Self {
        Self::new("clang", llvm.bin.join("clang"))
    }

    pub fn ours(llvm: &Toolchain) -> Self {
        Self::new("myAnalysis", llvm.bin.join("clang")).with_flags(llvm.plugin_flags())
    }

    /// Installs the peer if it is missing.
    pub fn peer(llvm: &Toolchain, peer: Peer) -> Result<Self> {
        let polly = |name| Self::new(name, llvm.bin.join("clang")).with_flags(["-mllvm", "-polly"]);
        Ok(match peer {
            Peer::Polly => polly("Polly"),
            Peer::PollyStripmine => {
                polly("Polly stripmine").with_flags(["-mllvm", "-polly-vectorizer=stripmine"])
            }
            Peer::Gcc => {
                let version = run(Command::new("gcc").arg("-dumpfullversion"))?.stdout;
                Self::new(&format!("gcc {}", str::from_utf8(&version)?.trim()), "gcc".into())
            }
            Peer::NewGcc => {
                let name = format!("gcc {}", Package::install("gxx_impl_linux-64")?.version);
                Self::from_conda(&name, "x86_64-conda-linux-gnu-gcc", &["libstdc++.so"])
            }
            Peer::Icx => {
                // It takes its C++ library from gcc.
                Package::install("gxx_impl_linux-64")?;
                let name = format!("icx {}", Package::install("dpcpp_impl_linux-64")?.version);
                let libraries = ["libsvml.a", "libimf.a", "libirc.a", "libstdc++.so"];
                // By default it reorders sums and writes position-dependent code. No other does.
                Self::from_conda(&name, "icx", &libraries)
                    .with_flags(["-fp-model=precise", "-fPIE"])
            }
        })
    }

    fn new(name: &str, program: PathBuf) -> Self {
        Self { name: name.into(), program, flags: Vec::new(), libraries: Vec::new() }
    }

    fn from_conda(name: &str, program: &str, libraries: &[&str]) -> Self {
        let libraries = libraries.iter().map(|file| conda::path("lib").join(file)).collect();
        Self { libraries, ..Self::new(name, conda::path("bin").join(program)) }
    }

    pub fn with_flags(mut self, flags: impl IntoIterator<Item: Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// The compiler at `-O3` for one target, with no files yet.
    pub fn command(&self, march: &str) -> Command {
        let mut command = Command::new(&self.program);
        // Otherwise equal code differs by a third at tiny sizes, just from where it lands.
        command.args(["-O3", "-falign-functions=64", &format!("-march={march}")]).args(&self.flags);
        command
    }
}
