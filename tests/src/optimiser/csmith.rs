//! Csmith's programs must print the same checksum with the eager optimiser as under plain -O3.

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};

use super::{EAGER, REMARKS, changed_nests};
use crate::parallel;
use crate::toolchain::{Toolchain, messages, run};
use crate::usage::cpu_limited;

/// Small programs, without what keeps a loop from being moved at all.
const OPTIONS: &str = "--concise --no-argc --no-hash-value-printf --max-funcs 2 \
    --max-block-depth 4 --max-block-size 3 --max-expr-complexity 3 --max-array-len-per-dim 24 \
    --no-volatiles --no-jumps --no-structs --no-unions --no-pointers";
/// Mostly arrays, and loops over them. The numbers of the statements are cumulative.
const PROBABILITIES: &str = "new_array_var_prob=70
[statement_prob,statement_ifelse_prob=5,statement_for_prob=25,statement_return_prob=26,\
statement_continue_prob=27,statement_break_prob=28,statement_goto_prob=0,statement_block_prob=0,\
statement_arrayop_prob=60,statement_assign_prob=100]
";
/// Copies of the checksum, inlined and unrolled, would take a fifth of the compile time.
const PRELUDE: &str = "#include <stdint.h>
__attribute__((noinline)) static void transparent_crc(uint64_t, char *, int);
";
/// Csmith does not promise that a program ends.
const MOST_PLAIN_SECONDS: u32 = 1;
/// An eager plan may well be slower.
const MOST_OPTIMISED_SECONDS: u32 = 20;
const MOST_COMPILE_SECONDS: u32 = 120;

#[derive(Default)]
struct Outcome {
    compared: usize,
    skipped: usize,
    changed_programs: usize,
    changed_nests: usize,
    /// By seed.
    failures: BTreeMap<u64, String>,
}

pub fn program(seed: u64) -> Result<String> {
    // Csmith leaves a file in its working directory.
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("probabilities"), PROBABILITIES)?;
    let mut csmith = Command::new("csmith");
    csmith.current_dir(&folder).args(OPTIONS.split_whitespace());
    csmith.args(["--probability-configuration", "probabilities", "--seed", &seed.to_string()]);
    Ok(format!("{PRELUDE}{}", str::from_utf8(&run(&mut csmith)?.stdout)?))
}

/// Runs on all cores, prints the outcome, and fails if any program did.
pub fn check(llvm: &Toolchain, seeds: Range<u64>) -> Result<()> {
    run(Command::new("csmith").arg("--version")).context("install csmith and libcsmith-dev")?;
    let mut outcome = Outcome::default();
    for (seed, result) in parallel::map(seeds, |seed| (seed, compare(llvm, seed))) {
        match result {
            Ok(Some(changed_nests)) => {
                outcome.compared += 1;
                outcome.changed_programs += usize::from(changed_nests > 0);
                outcome.changed_nests += changed_nests;
            }
            Ok(None) => outcome.skipped += 1,
            Err(error) => _ = outcome.failures.insert(seed, format!("{error:#}")),
        }
    }
    print!("{outcome}");
    ensure!(outcome.failures.is_empty(), "{} of Csmith's programs failed", outcome.failures.len());
    ensure!(outcome.compared > 0, "no program was compared");
    Ok(())
}

/// Returns how many nests were changed, or nothing if the program is too slow to compare.
fn compare(llvm: &Toolchain, seed: u64) -> Result<Option<usize>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("random.c"), program(seed)?)?;
    let clang = || {
        let mut clang = llvm.tool("clang");
        clang.args(["-O3", "-w", "-I/usr/include/csmith", "random.c", "-o", "random"]);
        let mut clang = cpu_limited(&clang, MOST_COMPILE_SECONDS);
        clang.current_dir(&folder);
        clang
    };
    let checksum = |seconds| -> Result<String> {
        let mut program = cpu_limited(&Command::new(folder.path().join("random")), seconds);
        Ok(String::from_utf8(run(&mut program)?.stdout)?)
    };

    run(&mut clang())?;
    let Ok(expected) = checksum(MOST_PLAIN_SECONDS) else { return Ok(None) };
    let remarks = messages(clang().args(llvm.plugin_flags()).args(EAGER).args(REMARKS))?;
    // The nest in Csmith's header is the same in every program.
    let changed =
        changed_nests(&remarks)?.iter().filter(|remark| remark.starts_with("random.c")).count();
    let found = checksum(MOST_OPTIMISED_SECONDS)?;
    ensure!(found == expected, "it printed {found:?} instead of {expected:?}");
    Ok(Some(changed))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { compared, skipped, changed_programs, changed_nests, failures } = self;
        writeln!(
            f,
            "  Csmith: {compared} programs agree, {skipped} skipped, {} failed; \
             {changed_nests} nests changed in {changed_programs} programs",
            failures.len()
        )?;
        failures.iter().try_for_each(|(seed, what)| writeln!(f, "    seed {seed}: {what}"))
    }
}
