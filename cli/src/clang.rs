//! Finds a clang, and says how the pass gets into it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::prefix::Prefix;
use crate::process::capture;

#[derive(clap::Args, Clone)]
pub struct ClangChoice {
    /// The compiler. The default is the newest clang on the PATH that has a plugin
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
}

impl ClangChoice {
    pub fn resolve(&self) -> Result<Clang> {
        let prefix = Prefix::own()?;
        self.clang
            .as_ref()
            .map_or_else(|| Clang::find(None, &prefix), |name| Clang::inspect(name, &prefix))
    }
}

pub struct Clang {
    pub path: PathBuf,
    pub major: u32,
    /// Absent if this clang has the pass built in.
    pub plugin: Option<PathBuf>,
    /// Where its own tools are.
    bin: PathBuf,
}

impl Clang {
    /// The error says why the pass cannot run in this compiler, and what to do.
    pub fn inspect(compiler: impl AsRef<OsStr>, prefix: &Prefix) -> Result<Self> {
        let name = compiler.as_ref().to_string_lossy().into_owned();
        let path = which::which(&compiler).with_context(|| format!("cannot run '{name}'"))?;
        let ask = |arguments: &[&str]| -> Result<String> {
            let output = capture(Command::new(&path).args(arguments))?;
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let plugins = prefix.plugins();
        let advice = || match plugins.keys().map(u32::to_string).collect::<Vec<_>>().join(", ") {
            majors if majors.is_empty() => format!("{} has no plugin", prefix.root.display()),
            majors => {
                format!("use clang {majors}, for which {} has a plugin", prefix.root.display())
            }
        };
        let macros = ask(&["-dM", "-E", "-xc", "/dev/null"])?;
        let major = macros.lines().find_map(|line| line.strip_prefix("#define __clang_major__ "));
        let Some(major) = major.and_then(|major| major.trim().parse().ok()) else {
            bail!("'{name}' is not clang, and myAnalysis runs only in clang: {}", advice());
        };
        let is_built_in =
            ask(&["-mllvm", "-myanalysis-enable=on", "-fsyntax-only", "-xc", "/dev/null"]).is_ok();
        let plugin = plugins.get(&major).filter(|_| !is_built_in).cloned();
        if plugin.is_none() && !is_built_in {
            bail!(
                "'{name}' is clang {major}, and has no plugin here: {}, or build one with \
                 'scripts/build {major}' in myAnalysis's source",
                advice()
            );
        }
        // A wrapper such as ccache is in another folder than the clang that it runs.
        let version = ask(&["--version"])?;
        let folder = version.lines().find_map(|line| line.strip_prefix("InstalledDir: "));
        let installed = folder.zip(path.file_name()).map(|(at, name)| Path::new(at).join(name));
        let real = installed.and_then(|file| file.canonicalize().ok());
        let bin = real.unwrap_or(path.canonicalize()?).with_file_name("");
        Ok(Self { path, major, plugin, bin })
    }

    /// The newest clang on the `PATH` that the pass runs in, or that of the `wanted` major.
    pub fn find(wanted: Option<u32>, prefix: &Prefix) -> Result<Self> {
        let majors: Vec<_> = prefix.plugins().into_keys().rev().collect();
        let names = wanted.iter().chain(&majors).map(|major| format!("clang-{major}"));
        let usable =
            || names.clone().chain(["clang".into()]).flat_map(|name| Self::inspect(name, prefix));
        usable().find(|clang| Some(clang.major) == wanted).or_else(|| usable().next()).with_context(
            || format!("no clang of a major in {majors:?} is on the PATH; install one, or name it with --clang"),
        )
    }

    /// A tool of the same LLVM, such as `opt`.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let major = self.major;
        which::which(self.bin.join(name))
            .or_else(|_| which::which(format!("{name}-{major}")))
            .ok()
            .with_context(|| {
                format!(
                    "'{name}' is not beside {}, and '{name}-{major}' is not on the PATH",
                    self.path.display()
                )
            })
    }

    /// The compiler flags that run the pass at every level, with `KEY=VALUE` options.
    pub fn flags(&self, options: &[String]) -> Vec<String> {
        let loads = self.plugin.iter().flat_map(|plugin| Self::loading(plugin.display()));
        loads.chain(self.settings(options).flat_map(|flag| ["-mllvm".into(), flag])).collect()
    }

    /// Only -fplugin makes a plugin's options known in time, and only that makes ccache hash it.
    pub fn loading(plugin: impl std::fmt::Display) -> [String; 2] {
        ["-fplugin", "-fpass-plugin"].map(|flag| format!("{flag}={plugin}"))
    }

    /// As `flags`, for `opt`.
    pub fn opt_flags(&self, options: &[String]) -> Vec<String> {
        let loads = self.plugin.iter().flat_map(|plugin| {
            ["-load", "-load-pass-plugin"].map(|flag| format!("{flag}={}", plugin.display()))
        });
        loads.chain(self.settings(options)).collect()
    }

    /// LLVM's own flags for the options. A plugin is on at every level already.
    pub fn settings(&self, options: &[String]) -> impl Iterator<Item = String> {
        let every_level = self.plugin.is_none().then_some("enable=on");
        let all = every_level.into_iter().chain(options.iter().map(String::as_str));
        all.map(|option| format!("-myanalysis-{option}"))
    }
}
