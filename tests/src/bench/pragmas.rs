//! Kernels with pragmas, beside plain clang and beside the same transformations written by hand.

use anyhow::{Result, ensure};

use super::programs::{Program, race};
use crate::toolchain::{Toolchain, root};

pub fn print(llvm: &Toolchain, rounds: usize) -> Result<()> {
    let build = |name, file: &str, flags: &[String]| {
        let clang = || {
            let mut clang = llvm.tool("clang");
            clang.args(["-O3", "-march=native", "-Werror=pass-failed"]).args(flags);
            clang
        };
        Program::build(name, clang, &[root().join("tests/bench/pragmas").join(file)])
    };
    let programs = [
        build("unmarked", "marked.c", &[])?,
        build("marked", "marked.c", &llvm.plugin_flags())?,
        build("by-hand", "by-hand.c", &[])?,
    ];
    println!(
        "\n{:20}{:>8}{:>12}{:>12}{:>12}{:>10}{:>14}",
        "ms a call", "n", "-O3", "pragmas", "by hand", "speed-up", "over by hand"
    );
    for (kernel, size) in programs[0].cases()? {
        let timings = race(&programs, &kernel, &size, rounds)?;
        ensure!(
            timings.iter().all(|timing| timing.hash == timings[0].hash),
            "the results of {kernel} differ"
        );
        let [plain, marked, by_hand] = [0, 1, 2].map(|at| timings[at].seconds * 1e3);
        println!(
            "{kernel:20}{size:>8}{plain:12.4}{marked:12.4}{by_hand:12.4}{:10.1}{:14.2}",
            plain / marked,
            marked / by_hand
        );
    }
    Ok(())
}
