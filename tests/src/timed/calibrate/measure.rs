//! Pastes candidates before their nests, and times them beside the original.

use anyhow::{Context, Result};
use fastrand::Rng;
use regex::Regex;

use super::planner::{self, Planned};
use super::timings::{Processor, TimedCase, TimedKernel, Timings};
use crate::timed::kernel::Kernel;
use crate::timed::program::{Compiler, Function};
use crate::timed::{generate, timer};

const MOST_PLANS: usize = 5;
const MILLISECONDS_PER_VERSION: u32 = 3;

/// A run of measurements.
pub struct Campaign<'a> {
    compiler: &'a Compiler,
    next_seed: u64,
    pub timings: Timings,
    /// The plans that the engine accepts for the fixture, and the plugin refuses for the C.
    pub refused: usize,
    /// Crashes and wrong results.
    pub failures: Vec<String>,
}

/// LLVM does not print the width of its vectors, so we look at a loop that it has vectorised.
fn processor(compiler: &Compiler) -> Result<Processor> {
    let ir = compiler.ir_of("void f(float *a) { for (int i = 0; i < 4096; i++) a[i]++; }")?;
    let lanes = Regex::new(r"<(\d+) x float>")?.captures(&ir).context("clang makes no vectors")?;
    let attribute = Regex::new(r#""(target-cpu|tune-cpu|target-features)"="([^"]*)""#)?;
    Ok(Processor {
        attributes: attribute
            .captures_iter(&ir)
            .map(|own| (own[1].into(), own[2].into()))
            .collect(),
        vector_bytes: 4 * lanes[1].parse::<u32>()?,
        vector_registers: if ir.contains("+avx512f") { 32 } else { 16 },
    })
}

/// The best, and one from each part of the ranking. The model must know bad plans too.
fn spread(mut planned: Planned, seed: u64) -> Vec<Vec<String>> {
    let (candidates, mut random) = (planned.candidates.clone(), Rng::with_seed(seed));
    let (best, rest) = candidates.split_at(candidates.len().min(1));
    let parts = rest.chunks(rest.len().div_ceil(MOST_PLANS - 1).max(1));
    let mut plans = Vec::new();
    for plan in best.iter().chain(parts.filter_map(|part| random.choice(part))) {
        if !plans.contains(plan) && planned.profile(plan).is_some() {
            plans.push(plan.clone());
        }
    }
    plans
}

fn pasted((kernel, plans): &(Kernel, Vec<Vec<String>>)) -> impl Iterator<Item = Function> {
    plans.iter().enumerate().map(|(at, plan)| Function::new(kernel, &format!("plan{at}"), plan))
}

impl<'a> Campaign<'a> {
    pub fn new(compiler: &'a Compiler, first_seed: u64) -> Result<Self> {
        let timings = Timings { processor: processor(compiler)?, kernels: Vec::new() };
        Ok(Self { compiler, next_seed: first_seed, timings, refused: 0, failures: Vec::new() })
    }

    /// The next kernel that has candidates.
    fn next_kernel(&mut self) -> Result<(Kernel, Vec<Vec<String>>)> {
        loop {
            let kernel = generate::kernel(self.next_seed);
            self.next_seed += 1;
            let planned = Planned::new(&kernel, &self.timings.processor)?;
            let plans = planned.map_or(Vec::new(), |planned| spread(planned, kernel.seed));
            if !plans.is_empty() {
                return Ok((kernel, plans));
            }
        }
    }

    pub fn add_batch(&mut self, kernels: usize) -> Result<()> {
        let mut program = self.compiler.program(self.next_seed)?;
        let batch = (0..kernels).map(|_| self.next_kernel()).collect::<Result<Vec<_>>>()?;
        program.add_plain(&Vec::from_iter(batch.iter().map(|own| Function::plain(&own.0))))?;
        program.add_optimised(&Vec::from_iter(batch.iter().flat_map(pasted)));
        self.failures.append(&mut program.failures);
        let timer = program.link()?;
        for entry @ (kernel, all_plans) in &batch {
            let (mut names, mut plans) = (vec![Function::plain(kernel).name], Vec::new());
            for (Function { name, .. }, plan) in pasted(entry).zip(all_plans) {
                if program.remarks(&name).iter().any(|own| own.contains("remark: applied")) {
                    names.push(name);
                    plans.push(plan.clone());
                }
            }
            self.refused += all_plans.len() - plans.len();
            let (names, mut cases) = (Vec::from_iter(names.iter().map(String::as_str)), Vec::new());
            let milliseconds = MILLISECONDS_PER_VERSION * names.len() as u32;
            for case in planner::cases(kernel).into_iter().filter(|_| !plans.is_empty()) {
                match timer::time(&timer, &case, &names, milliseconds) {
                    Ok(timings) => cases.extend(timings.map(|timings| {
                        let each = timings[1..].iter();
                        let each =
                            each.map(|own| if own.ran_new_loops { own.cycles } else { f64::NAN });
                        let (original, plans) =
                            (timings[0].cycles.round(), each.map(f64::round).collect());
                        TimedCase { number: case.number, sizes: case.sizes, original, plans }
                    })),
                    Err(error) => self.failures.push(format!("{case}: {error}\n{plans:?}")),
                }
            }
            self.timings.kernels.push(TimedKernel { seed: kernel.seed, plans, cases });
        }
        Ok(())
    }
}
