//! The wording of verdicts, on the loops in `tests/verdicts`.

use anyhow::Result;
use myanalysis_tests::toolchain::{Toolchain, messages, root};

fn report(file: &str, flags: &[&str]) -> Result<String> {
    let mut clang = Toolchain::from_env()?.listening_clang();
    clang.current_dir(root()).args(flags).args([
        "--target=x86_64-linux-gnu",
        "-c",
        "-o/dev/null",
        file,
    ]);
    let text = messages(&mut clang)?;
    let lines = text
        .lines()
        .filter_map(|line| line.strip_prefix(file)?.strip_suffix(" [-Rpass-analysis=myAnalysis]"));
    Ok(lines.map(|line| line[1..].replace(" remark:", "") + "\n").collect())
}

/// These leave the loops as the source has them, so that all majors agree.
const PLAIN: [&str; 4] = ["-O2", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize"];

#[test]
fn with_debug_information() -> Result<()> {
    insta::assert_snapshot!(report("tests/verdicts/kinds.c", &[&PLAIN[..], &["-g"]].concat())?);
    Ok(())
}

#[test]
fn in_cxx() -> Result<()> {
    insta::assert_snapshot!(report("tests/verdicts/classes.cpp", &[&PLAIN[..], &["-g"]].concat())?);
    Ok(())
}

#[test]
fn of_the_demo() -> Result<()> {
    insta::assert_snapshot!(report("examples/loops.c", &["-O3", "-g"])?);
    Ok(())
}

#[test]
fn without_debug_information() -> Result<()> {
    insta::assert_snapshot!(report("examples/loops.c", &PLAIN)?);
    Ok(())
}
