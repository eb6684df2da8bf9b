//! A user's CMake project, in a scratch folder whose name has a space and an accent.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::toolchain::{Toolchain, run};

pub struct Project {
    folder: TempDir,
    /// For the compilers and their launchers.
    pub environment: Vec<(&'static str, PathBuf)>,
}

impl Project {
    /// Copies a project to `source/`, for the clang of `llvm`.
    pub fn new(source: &Path, llvm: &Toolchain) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("my projéct ").tempdir()?;
        let environment = vec![("CC", llvm.bin.join("clang")), ("CXX", llvm.bin.join("clang++"))];
        let project = Self { folder, environment };
        project.copy(source, "source")?;
        Ok(project)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn copy(&self, from: &Path, name: &str) -> Result<()> {
        run(Command::new("cp").arg("-RT").arg(from).arg(self.path(name))).map(drop)
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) -> Result<()> {
        Ok(fs::write(self.path(name), fs::read_to_string(self.path(name))?.replace(old, new))?)
    }

    /// Runs a program in the folder, and returns all that it prints.
    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).envs(self.environment.iter().cloned());
        let output = run(command.args(arguments))?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    /// Configures `build/`. A package in `prefix/` is found.
    pub fn configure(&self, settings: &[&str]) -> Result<String> {
        let prefix = format!("-DCMAKE_PREFIX_PATH={}", self.path("prefix").display());
        let usual = ["-S", "source", "-B", "build", "-DCMAKE_BUILD_TYPE=Release", &prefix];
        self.run("cmake", &[&usual, settings].concat())
    }

    pub fn build(&self) -> Result<String> {
        self.run("cmake", &["--build", "build", "--parallel", "4"])
    }
}
