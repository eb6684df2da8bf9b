//! Builds and runs `tests/bench/TimePairs.cpp`, and reads what it prints.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::cache;
use crate::toolchain::{Toolchain, root, run};

const OURS: &str = "time-ours";
const LLVM: &str = "time-llvm";

/// What one analysis spent, and how it answered.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub time: Duration,
    pub none: u64,
    pub vector: u64,
    pub confused: u64,
}

impl Tally {
    pub fn pairs(&self) -> u64 {
        self.none + self.vector + self.confused
    }

    pub fn microseconds_a_pair(&self) -> f64 {
        self.time.as_secs_f64() * 1e6 / self.pairs() as f64
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.time += other.time;
        self.none += other.none;
        self.vector += other.vector;
        self.confused += other.confused;
    }
}

/// Both analyses on a function, or on several.
#[derive(Clone)]
pub struct Comparison {
    pub name: String,
    pub ours: Tally,
    pub llvm: Tally,
}

impl Comparison {
    pub fn total(name: String, parts: &[Self]) -> Self {
        let (mut ours, mut llvm) = Default::default();
        for part in parts {
            Tally::add_assign(&mut ours, part.ours);
            Tally::add_assign(&mut llvm, part.llvm);
        }
        Self { name, ours, llvm }
    }
}

pub struct Timer<'a> {
    llvm: &'a Toolchain,
    plugin: PathBuf,
}

impl<'a> Timer<'a> {
    pub fn build(llvm: &'a Toolchain) -> Result<Self> {
        let source = root().join("tests/bench/TimePairs.cpp");
        let include = llvm.prefix().join("include");
        let flags = run(llvm.tool("llvm-config").arg("--cxxflags"))?.stdout;
        let mut clang = llvm.tool("clang++");
        clang.args(str::from_utf8(&flags)?.split_whitespace());
        clang.args(["-O2", "-DNDEBUG", "-fno-rtti", "-fPIC", "-shared"]);
        clang.arg("-I").arg(&include).arg(&source);
        let inputs = [source, include.join("myAnalysis/Analysis.h")];
        let plugin = cache::output("bench/TimePairs.so", &mut clang, &inputs)?;
        Ok(Self { llvm, plugin })
    }

    /// Each function's median over `runs` runs.
    ///
    /// A run is a new process, so that nothing an analysis remembers can help it with a repeat.
    /// The sides take turns to go first, because the second finds the IR in the processor's cache.
    pub fn compare(&self, module: &Path, runs: usize) -> Result<Vec<Comparison>> {
        let mut samples: BTreeMap<String, [Vec<Tally>; 2]> = BTreeMap::new();
        for order in [[OURS, LLVM], [LLVM, OURS]].iter().cycle().take(runs) {
            let passes = format!("function({})", order.join(","));
            let output = run(&mut self.opt(&passes, module))?;
            for line in str::from_utf8(&output.stdout)?.lines() {
                let (pass, function, tally) = parse(line)?;
                let [ours, llvm] = samples.entry(function.to_owned()).or_default();
                if pass == OURS { ours } else { llvm }.push(tally);
            }
        }
        ensure!(!samples.is_empty(), "{} has no pairs", module.display());
        let medians = samples.into_iter().map(|(name, [ours, llvm])| Comparison {
            name,
            ours: median(ours),
            llvm: median(llvm),
        });
        Ok(medians.collect())
    }

    /// The command that runs only our side, `runs` times in one process.
    pub fn ours_alone(&self, module: &Path, runs: usize) -> Command {
        self.opt(&vec![format!("function({OURS})"); runs].join(","), module)
    }

    fn opt(&self, passes: &str, module: &Path) -> Command {
        let mut opt = self.llvm.opt(passes);
        opt.arg("-load-pass-plugin").arg(&self.plugin);
        opt.arg("-disable-verify").arg(module);
        opt
    }
}

fn parse(line: &str) -> Result<(&str, &str, Tally)> {
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let [pass, time, none, vector, confused, function] = fields[..] else {
        bail!("cannot read the timing {line:?}");
    };
    let tally = Tally {
        time: Duration::from_nanos(time.parse()?),
        none: none.parse()?,
        vector: vector.parse()?,
        confused: confused.parse()?,
    };
    Ok((pass, function, tally))
}

fn median(mut samples: Vec<Tally>) -> Tally {
    samples.sort_by_key(|sample| sample.time);
    let (low, high) = (samples[(samples.len() - 1) / 2], samples[samples.len() / 2]);
    Tally { time: (low.time + high.time) / 2, ..low }
}
