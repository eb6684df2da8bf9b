//! Turns what the user named into files to analyse, each with its compiler and flags.

mod compilers;
mod database;
mod flags;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use self::compilers::Compilers;
use super::model::Failure;
use crate::clang::Clang;

pub struct Job {
    pub file: PathBuf,
    /// Where relative paths start.
    pub directory: PathBuf,
    pub clang: Arc<Clang>,
    pub kind: Kind,
}

pub enum Kind {
    Source {
        flags: Vec<String>,
        /// Those of the flags that were written for another compiler, and that clang may lack.
        foreign: Vec<String>,
        /// The user's own `KEY=VALUE` options for the pass.
        options: Vec<String>,
    },
    Ir,
}

#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Commands that could not be read.
    pub failures: Vec<Failure>,
    pub notes: Vec<String>,
}

pub fn plan(input: &Path, extra: &[String], clang: Option<&Path>) -> Result<Plan> {
    let name = input.display();
    let compilers = Compilers::new(clang)?;
    if input.is_dir() {
        let path = input.join("compile_commands.json");
        ensure!(
            path.exists(),
            "'{name}' has no compile_commands.json: name a build directory that uses \
             myanalysis_enable, or configure it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        );
        return database::plan(&path, extra, compilers);
    }
    let extension = input.extension().and_then(|extension| extension.to_str());
    if extension.is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return database::plan(input, extra, compilers);
    }
    let bytes = fs::read(input).with_context(|| format!("cannot read '{name}'"))?;
    let (file, directory) = (std::path::absolute(input)?, std::env::current_dir()?);
    let job = if matches!(extension, Some("ll" | "bc")) || bytes.starts_with(b"BC\xC0\xDE") {
        ensure!(extra.is_empty(), "'{name}' is IR already, so it takes no compiler flags");
        Job { file, directory, clang: compilers.of_major(producer(&bytes))?, kind: Kind::Ir }
    } else {
        let given = flags::sift(&flags::expand(extra, &directory)?);
        if !flags::is_c_family(input, &given.flags) {
            bail!(
                "'{name}' is not C, C++, LLVM IR or a compile_commands.json; \
                 if it is source, such as a header, add '-- -x c' or '-- -x c++'"
            );
        }
        let kind = Kind::Source { flags: given.flags, foreign: Vec::new(), options: given.options };
        Job { file, directory, clang: compilers.of_major(None)?, kind }
    };
    Ok(Plan { jobs: vec![job], ..Plan::default() })
}

/// The major of the clang that wrote some IR. Bitcode too has that string as it is.
fn producer(ir: &[u8]) -> Option<u32> {
    let text = String::from_utf8_lossy(ir);
    text.split("clang version ")
        .skip(1)
        .filter_map(|rest| rest.split('.').next()?.parse().ok())
        .max()
}

/// A text file, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
