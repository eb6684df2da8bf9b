//! The LLVM under test, named by `LLVM_CONFIG`, and the prefix built for it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// Runs a command to its end. Failure is an error that quotes the command and its messages.
pub fn run(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} ended with {}:\n{}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr),
        String::from_utf8_lossy(
            output.stdout.last_chunk::<4000>().map_or(&output.stdout, |end| end)
        )
    );
    Ok(output)
}

/// Runs a command and returns its standard error, where LLVM's tools print.
pub fn messages(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command)?.stderr).into_owned())
}

pub struct Toolchain {
    pub major: u32,
    pub bin: PathBuf,
}

impl Toolchain {
    pub fn from_env() -> Result<Self> {
        let config = std::env::var("LLVM_CONFIG")
            .context("set LLVM_CONFIG to the llvm-config under test, or run scripts/test")?;
        let ask = |flag| -> Result<String> {
            let output = run(Command::new(&config).arg(flag))?;
            Ok(String::from_utf8(output.stdout)?.trim().to_owned())
        };
        let version = ask("--version")?;
        Ok(Self {
            major: version.split('.').next().unwrap_or_default().parse()?,
            bin: ask("--bindir")?.into(),
        })
    }

    /// The `opt`, `clang` and `ld.lld` that `scripts/toolchain` has made of this major.
    pub fn patched(&self) -> Result<Self> {
        let major = self.major;
        let bin = root().join(format!("build/{major}-patched/bin"));
        ensure!(bin.join("opt").exists(), "run 'scripts/toolchain {major}' first");
        Ok(Self { major, bin })
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }

    /// Runs lit on suites, given from the root of the repository.
    pub fn lit(&self, suites: &[impl AsRef<Path>]) -> Result<()> {
        // Debian has moved it between majors.
        let places = ["lit", "../build/utils/lit/lit.py"].map(|place| self.bin.join(place));
        let lit =
            places.iter().find(|place| place.exists()).context("install llvm-N-tools for lit")?;
        let output = Command::new("python3")
            .arg(lit)
            .args(["--verbose", "--succinct", &format!("-Dmajor={}", self.major)])
            .arg(format!("-Dbin={}", self.bin.display()))
            .arg(format!("-Droot={}", root().display()))
            .args(suites.iter().map(|suite| root().join(suite)))
            .output()?;
        let [out, errors] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        ensure!(output.status.success(), "{out}{errors}");
        Ok(())
    }

    pub fn prefix(&self) -> PathBuf {
        root().join(format!("build/{}", self.major))
    }

    pub fn plugin(&self) -> PathBuf {
        self.prefix().join("lib/myAnalysis.so")
    }

    /// The flags that load the plugin into clang, with its pragmas and its options.
    pub fn plugin_flags(&self) -> [String; 2] {
        ["-fplugin", "-fpass-plugin"].map(|flag| format!("{flag}={}", self.plugin().display()))
    }

    /// `clang` with the plugin loaded, printing one line for each verdict.
    pub fn listening_clang(&self) -> Command {
        let mut clang = self.tool("clang");
        clang.arg(format!("-fpass-plugin={}", self.plugin().display()));
        clang.args(["-Rpass-analysis=myAnalysis", "-fno-caret-diagnostics"]);
        clang
    }

    /// `opt` with the plugin loaded, running `passes` and writing no IR.
    pub fn opt(&self, passes: &str) -> Command {
        let mut opt = self.tool("opt");
        opt.arg("-load-pass-plugin").arg(self.plugin());
        opt.arg(format!("-passes={passes}")).arg("-disable-output");
        opt
    }
}
