//! Runs `timer.c` on one case. Each run is a process of its own, with new pages and new addresses.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::case::Case;
use super::kernel::{Contents, Type};
use crate::toolchain::run;

pub const SOURCE: &str =
    concat!(include_str!("../differential/harness/breakpoints.c"), include_str!("timer.c"));

/// How large the entries beside the diagonal of a dominant matrix are.
const SMALL: f64 = 1.0 / 4096.0;

pub struct Timing {
    pub seconds: f64,
    pub cycles: f64,
    pub ran_new_loops: bool,
}

/// Those of the timer, after the time that it may take.
pub fn arguments(case: &Case, functions: &[&str]) -> Vec<String> {
    let functions = Vec::from_iter(functions.iter().map(|name| format!("call_{name}")));
    let integers = Vec::from_iter(case.integers().map(|integer| integer.to_string()));
    let arrays = case.kernel.arrays.iter().zip(&case.offsets).map(|(array, offset)| {
        let (density, low, high, diagonal) = match (array.contents, array.element) {
            // Some test must pass, or new code would change nothing and go unseen.
            (Contents::Sparse, _) => (case.density, 1.0, 3.0, case.numbers(array) / 2 + 1),
            (Contents::Dominant, _) => (1.0, -SMALL, SMALL, case.stride(array) + 1),
            (_, Type::F32 | Type::F64) => (1.0, -1.0, 1.0, 0),
            // So that no sum overflows.
            (_, Type::U8) => (1.0, 0.0, 5.0, 0),
            _ => (1.0, -5.0, 5.0, 0),
        };
        let [is_float, is_written] = [array.element.is_float(), array.is_written].map(u8::from);
        let (size, count) = (array.element.bytes(), case.numbers(array));
        format!("{is_float},{is_written},{size},{count},{offset},{density},{low},{high},{diagonal}")
    });
    [functions.join(","), integers.join(",")].into_iter().chain(arrays).collect()
}

/// The first function is the original. It is an error if another crashes or has other results.
/// There are no timings if the original met a number that is not normal.
pub fn time(
    program: &Path,
    case: &Case,
    functions: &[&str],
    milliseconds: u32,
) -> Result<Option<Vec<Timing>>> {
    let mut timer = Command::new(program);
    let printed = run(timer.arg(milliseconds.to_string()).args(arguments(case, functions)))?.stdout;
    let printed = String::from_utf8(printed)?;
    let (heading, lines) = printed.split_once('\n').context("the timer printed nothing")?;
    let Some((cycle, "1")) = heading.split_once(' ') else { return Ok(None) };
    let (cycle, mut expected) = (cycle.parse::<f64>()?, None);
    let timings = lines.lines().zip(functions).map(|(line, name)| {
        let [seconds, hash, ran] = Vec::from_iter(line.split(' '))[..] else {
            bail!("the timer printed '{line}'")
        };
        ensure!(hash == *expected.get_or_insert(hash), "{name} has wrong results: {timer:?}");
        let seconds = seconds.parse()?;
        Ok(Timing { seconds, cycles: seconds / cycle, ran_new_loops: ran == "1" })
    });
    timings.collect::<Result<_>>().map(Some)
}
