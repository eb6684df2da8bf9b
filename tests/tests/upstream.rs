//! LLVM 19's tests of its own dependence analysis: we must be as precise, except where LLVM is
//! unsound. `tests/upstream-exceptions.toml` lists those places.
//!
//! Both printers run with default options. Some of the files' `RUN` lines switch off LLVM's
//! validity checks, and what it says then is not meant to be true.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use myanalysis_tests::da_text::{self, Answer, Dependence, Directions, Level};
use myanalysis_tests::toolchain::{Toolchain, messages, root};
use myanalysis_tests::{robustness, sources};
use serde::Deserialize;

/// The major that the tests were written for.
const MAJOR: u32 = 19;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default)]
    exception: Vec<Exception>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    file: String,
    function: String,
    pairs: Vec<usize>,
    reason: String,
}

/// A file, a function and the index of a pair.
type Place = (String, String, usize);

#[test]
fn llvms_own_tests() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let files = sources::llvm_tests()?;
    let flags: &[&str] = match llvm.major {
        ..15 => &["-opaque-pointers"],
        _ => &[],
    };
    let mut parsed = 0;
    let mut differences = BTreeMap::new();
    for file in &files {
        if llvm.major != MAJOR && !parses(&llvm, file, flags)? {
            continue;
        }
        parsed += 1;
        robustness::analyse(&llvm, file, flags)?;
        if llvm.major == MAJOR {
            differences.extend(where_we_admit_more(&llvm, file)?);
        }
    }
    ensure!(parsed > files.len() * 3 / 4, "opt could read only {parsed} of {} files", files.len());
    if llvm.major == MAJOR {
        check_against_table(differences)?;
    }
    Ok(())
}

fn parses(llvm: &Toolchain, file: &Path, flags: &[&str]) -> Result<bool> {
    let mut opt = llvm.tool("opt");
    let output = opt.arg("-disable-output").args(flags).arg(file).output()?;
    Ok(output.status.success())
}

/// Each pair for which we admit something that LLVM excludes, with a description.
fn where_we_admit_more(llvm: &Toolchain, file: &Path) -> Result<Vec<(Place, String)>> {
    let print = |pass| da_text::parse(&messages(llvm.opt(pass).arg(file))?);
    let (ours, theirs) = (print("print<myAnalysis>")?, print("print<da>")?);
    let file = file.file_name().unwrap_or_default().to_string_lossy();
    ensure!(!theirs.is_empty(), "{file}: print<da> printed nothing");
    ensure!(ours.len() == theirs.len(), "{file}: the functions differ");

    let mut found = Vec::new();
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let name = &theirs.name;
        ensure!(
            ours.name == *name && ours.pairs.len() == theirs.pairs.len(),
            "{file}: the pairs of {name} differ"
        );
        // Two instructions can have the same text, so only its position shows that a pair is of
        // an access with itself. n accesses make n (n + 1) / 2 pairs.
        let n = (2 * theirs.pairs.len()).isqrt();
        ensure!(n * (n + 1) / 2 == theirs.pairs.len(), "{file}: {name} lacks pairs");
        let diagonal = (0..n).flat_map(|src| (src..n).map(move |dst| src == dst));
        let pairs = ours.pairs.iter().zip(&theirs.pairs).zip(diagonal);
        for (index, ((ours, theirs), itself)) in pairs.enumerate() {
            ensure!(
                (&ours.src, &ours.dst) == (&theirs.src, &theirs.dst),
                "{file}: pair {index} of {name} has other instructions"
            );
            if !covers(&theirs.answer, &ours.answer, itself) {
                let description = format!(
                    "  Src:  {}\n  Dst:  {}\n  ours: {}\n  LLVM: {}",
                    ours.src, ours.dst, ours.answer, theirs.answer
                );
                found.push(((file.to_string(), name.clone(), index), description));
            }
        }
    }
    Ok(found)
}

/// Whether `theirs` admits all that `ours` does. `itself` is for the pair of an access with itself.
fn covers(theirs: &Answer, ours: &Answer, itself: bool) -> bool {
    match (theirs, ours) {
        // A vector that excludes nothing says no more than `confused`.
        (Answer::Dependent(vector), Answer::Confused) => {
            theirs.covers(&Answer::Dependent(Dependence {
                kind: vector.kind,
                levels: vec![Level::Directions(Directions::ALL); vector.levels.len()],
                loop_independent: !itself,
            }))
        }
        _ => theirs.covers(ours),
    }
}

fn check_against_table(mut differences: BTreeMap<Place, String>) -> Result<()> {
    let text = fs::read_to_string(root().join("tests/upstream-exceptions.toml"))?;
    let mut problems = Vec::new();
    for entry in toml::from_str::<Table>(&text)?.exception {
        let (file, function) = (entry.file, entry.function);
        if entry.reason.trim().is_empty() || entry.pairs.is_empty() {
            problems.push(format!("incomplete: {file}, {function}"));
        }
        for pair in entry.pairs {
            let place = (file.clone(), function.clone(), pair);
            if differences.remove(&place).is_none() {
                problems.push(format!("stale: {file}, {function}, pair {pair}"));
            }
        }
    }
    for ((file, function, pair), description) in differences {
        problems.push(format!("unlisted: {file}, {function}, pair {pair}\n{description}"));
    }
    ensure!(
        problems.is_empty(),
        "{} problems with tests/upstream-exceptions.toml:\n{}",
        problems.len(),
        problems.join("\n")
    );
    Ok(())
}
