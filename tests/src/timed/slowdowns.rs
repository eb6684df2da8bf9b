//! Times cases under plain clang and under clang with the plugin, and reports those that lose.

use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::case::{self, Case};
use super::kernel::Kernel;
use super::program::{Compiler, Function};
use super::{generate, timer};

/// At most one case in a hundred may take this many times as long, and none may take the second.
pub const SLOWER: f64 = 1.1;
const MUCH_SLOWER: f64 = 1.25;
const MILLISECONDS: u32 = 6;
/// A suspect is timed again, for longer, until most of so many runs agree.
const RETRIALS: usize = 5;
const RETRIAL_MILLISECONDS: u32 = 30;
/// Enough for `perf`.
const RERUN_MILLISECONDS: u32 = 1000;

struct Measurement {
    seed: u64,
    /// The time with the plugin, over that without.
    ratio: f64,
    description: String,
}

#[derive(Default)]
pub struct Report {
    /// How many kernels to show the worst case of.
    shown: usize,
    kernels: usize,
    changed: usize,
    entered: Vec<Measurement>,
    /// The cases of changed kernels that the tests at their entry sent to the original.
    declined: Vec<Measurement>,
    abnormal: usize,
    /// Crashes and wrong results.
    failures: Vec<String>,
}

fn optimised(kernel: &Kernel) -> Function {
    Function::new(kernel, "optimised", &[])
}

fn ratio(timings: &[timer::Timing]) -> f64 {
    timings[1].seconds / timings[0].seconds
}

/// Gives the median run. The first is left out if it was suspect, as it was picked for being slow.
fn measure(timer: &Path, case: &Case, names: &[&str]) -> Result<Option<Vec<timer::Timing>>> {
    let first = timer::time(timer, case, names, MILLISECONDS)?;
    if first.as_ref().is_none_or(|first| ratio(first) <= SLOWER) {
        return Ok(first);
    }
    let (mut runs, mut votes) = (Vec::new(), [0, 0]);
    while votes.iter().all(|&count| count <= RETRIALS / 2) {
        let Some(run) = timer::time(timer, case, names, RETRIAL_MILLISECONDS)? else {
            return Ok(None);
        };
        votes[usize::from(ratio(&run) > SLOWER)] += 1;
        runs.push(run);
    }
    runs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    Ok(Some(runs.swap_remove(runs.len() / 2)))
}

fn count_over(measurements: &[Measurement], limit: f64) -> usize {
    measurements.iter().filter(|own| own.ratio > limit).count()
}

impl Report {
    pub fn new(shown: usize) -> Self {
        Self { shown, ..Self::default() }
    }

    /// Times all cases of these kernels. Where files are kept, `cases.txt` lists them.
    pub fn add_batch(&mut self, compiler: &Compiler, seeds: Range<u64>) -> Result<()> {
        let mut program = compiler.program(seeds.start)?;
        let mut kernels = Vec::from_iter(seeds.map(generate::kernel));
        self.kernels += kernels.len();
        program.add_optimised(&Vec::from_iter(kernels.iter().map(optimised)));
        self.failures.append(&mut program.failures);
        kernels.retain(|kernel| !program.remarks(&optimised(kernel).name).is_empty());
        self.changed += kernels.len();
        program.add_plain(&Vec::from_iter(kernels.iter().map(Function::plain)))?;
        let (timer, mut listing) = (program.link()?, String::new());
        for case in kernels.iter().flat_map(case::all) {
            let names = [Function::plain, optimised].map(|version| version(case.kernel).name);
            let names = names.each_ref().map(String::as_str);
            let timings = match measure(&timer, &case, &names) {
                Ok(Some(timings)) => timings,
                Ok(None) => {
                    self.abnormal += 1;
                    continue;
                }
                Err(error) => {
                    self.failures.push(format!("{case}: {error}"));
                    continue;
                }
            };
            let (ratio, micros) = (ratio(&timings), timings[0].seconds * 1e6);
            let mut description = format!("{ratio:.2} times {micros:.3} us: {case}\n");
            if compiler.keeps_files() {
                let arguments = timer::arguments(&case, &names).join(" ");
                description += &format!("  {} {RERUN_MILLISECONDS} {arguments}\n", timer.display());
            }
            listing += &description;
            let has_entered = timings[1].ran_new_loops;
            description.extend(program.remarks(names[1]).iter().map(|own| format!("  {own}\n")));
            let group = if has_entered { &mut self.entered } else { &mut self.declined };
            group.push(Measurement { seed: case.kernel.seed, ratio, description });
        }
        Ok(fs::write(timer.with_file_name("cases.txt"), listing)?)
    }

    pub fn entered(&self) -> usize {
        self.entered.len()
    }

    pub fn passes(&self) -> bool {
        self.failures.is_empty()
            && count_over(&self.entered, MUCH_SLOWER) == 0
            && count_over(&self.entered, SLOWER) * 100 <= self.entered.len()
    }

    fn summary(&self) -> String {
        let groups = [("entered new code", &self.entered), ("ran the original", &self.declined)];
        let lines = groups.map(|(what, all)| {
            let logarithms = all.iter().map(|own| -own.ratio.ln());
            let gain = (logarithms.sum::<f64>() / all.len().max(1) as f64).exp();
            let [slower, much_slower] = [SLOWER, MUCH_SLOWER].map(|limit| count_over(all, limit));
            format!(
                "{} cases {what}: gain {gain:.2} (geometric mean), \
                 {slower} over {SLOWER} times slower, {much_slower} over {MUCH_SLOWER}\n",
                all.len()
            )
        });
        let Self { kernels, changed, abnormal, failures, .. } = self;
        format!(
            "{kernels} kernels, {changed} changed; {} crashes or wrong results; \
             {abnormal} cases dropped for denormals, infinities or NaNs\n{}",
            failures.len(),
            lines.concat()
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (title, all) in [("the original", &self.declined), ("new code", &self.entered)] {
            let mut slow = Vec::from_iter(all.iter().filter(|own| own.ratio > SLOWER));
            slow.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
            let mut seen = std::collections::HashSet::new();
            slow.retain(|own| seen.insert(own.seed));
            if !slow.is_empty() {
                writeln!(out, "Slower in {title}, with the worst case of each kernel:\n")?;
            }
            slow.iter()
                .take(self.shown)
                .try_for_each(|own| writeln!(out, "{}", own.description))?;
        }
        self.failures.iter().try_for_each(|failure| writeln!(out, "FAILED: {failure}\n"))?;
        out.write_str(&self.summary())
    }
}
