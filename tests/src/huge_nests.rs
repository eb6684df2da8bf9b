//! Nests that are far deeper or larger than people write.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::cache;
use crate::toolchain::Toolchain;

pub const DEEP: HugeNest = HugeNest::coupled(12, 12);
pub const DEEPER: HugeNest = HugeNest::coupled(120, 12);
pub const DEEP_AND_WIDE: HugeNest = HugeNest::coupled(12, 10_000);
pub const WIDE: HugeNest = HugeNest::unrolled(10_000);
pub const WIDER: HugeNest = HugeNest::unrolled(100_000);
pub const ALL: [HugeNest; 5] = [DEEP, DEEPER, DEEP_AND_WIDE, WIDE, WIDER];

/// A perfect nest in C. The loop at depth `d`, counted from 1, is on line `d + 2`.
#[derive(Clone, Copy)]
pub struct HugeNest {
    pub depth: usize,
    accesses: usize,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    /// Each subscript mixes the counters of many loops, which leaves the work to the solver.
    Coupled,
    /// The outer loop is parallel. The inner one is carried, but only by the last statement, so
    /// an analysis that stops early and assumes the best is caught.
    Unrolled,
}

impl HugeNest {
    const fn coupled(depth: usize, accesses: usize) -> Self {
        Self { depth, accesses, body: Body::Coupled }
    }

    const fn unrolled(accesses: usize) -> Self {
        Self { depth: 2, accesses, body: Body::Unrolled }
    }

    pub fn name(&self) -> String {
        format!("depth-{}-accesses-{}", self.depth, self.accesses)
    }

    /// The lines of the loops, outermost first.
    pub fn loop_lines(&self) -> impl Iterator<Item = usize> {
        3..3 + self.depth
    }

    /// Compiles the nest to canonical loops, with every access still there.
    pub fn bitcode(&self, llvm: &Toolchain) -> Result<PathBuf> {
        let stem = format!("huge-nests/{}/{}", llvm.major, self.name());
        let text = self.source();
        let write = |path: &_| Ok(fs::write(path, &text)?);
        let source = cache::entry(&format!("{stem}.c"), &text, write)?;

        let mut clang = llvm.tool("clang");
        clang.args(["-c", "-O1", "-emit-llvm", "-gline-tables-only"]);
        clang.args(["-Xclang", "-disable-llvm-passes"]).arg(&source);
        let raw = cache::output(&format!("{stem}.raw.bc"), &mut clang, &[source])?;

        let mut opt = llvm.tool("opt");
        opt.arg("-passes=function(mem2reg,simplifycfg,loop(loop-rotate))");
        cache::output(&format!("{stem}.bc"), opt.arg(&raw), &[&raw])
    }

    fn source(&self) -> String {
        let statements = self.accesses / 2;
        let (array, body): (_, Vec<_>) = match self.body {
            Body::Coupled => {
                let mut random = fastrand::Rng::with_seed(1);
                let mut access = || self.coupled_access(&mut random);
                let body = (0..statements).map(|_| format!("{} = {} + 1;", access(), access()));
                ("A[8192][8192][8192]".to_owned(), body.collect())
            }
            Body::Unrolled => {
                let row = self.accesses;
                let body = (0..statements).map(|k| {
                    let write = 2 * k;
                    let read = write + if k + 1 < statements { 1 } else { row };
                    format!("A[i0][{row} * i1 + {write}] = A[i0][{row} * i1 + {read}] + 1;")
                });
                (format!("A[8][{}]", 9 * row), body.collect())
            }
        };
        let loops = (0..self.depth).map(|d| format!("for (long i{d} = 0; i{d} < 8; i{d}++)\n"));
        let (loops, body) = (loops.collect::<String>(), body.join("\n"));
        format!("extern int {array};\nvoid nest(void) {{\n{loops}{{\n{body}\n}}\n}}\n")
    }

    fn coupled_access(&self, random: &mut fastrand::Rng) -> String {
        let mut access = "A".to_owned();
        for _ in 0..3 {
            access += &format!("[{}", random.u32(0..64));
            for _ in 0..self.depth / 3 {
                let (factor, counter) = (random.u32(1..8), random.usize(..self.depth));
                access += &format!(" + {factor} * i{counter}");
            }
            access += "]";
        }
        access
    }
}
