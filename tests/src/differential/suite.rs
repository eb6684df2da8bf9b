//! The suites, and how each batch of a suite is compiled.
//!
//! That depends on the seed alone, so that a failure repeats when its kernel runs by itself.

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;

use super::generate::{self, Audience};
use super::harness::Platform;
use super::kernel::Kernel;
use super::write::Language;

/// Kernels in one file, to hide the start-up of the compiler and the linker.
pub const BATCH: u64 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Suite {
    /// Those from pragmas to x87, in turns
    Mix,
    /// Random stacks of directives
    Pragmas,
    /// Whole plans as one block of directives, with vectors, panels and conditions
    Blocks,
    /// The optimiser, as users get it at -O3
    Optimiser,
    /// The optimiser, taking any legal change at any size
    Eager,
    /// The optimiser in flang, eager in two batches of three
    Fortran,
    /// Pragmas and the optimiser, with the kernels and their callers joined by ThinLTO
    ThinLto,
    /// Pragmas and the optimiser on 32-bit x86 without SSE
    X87,
    /// Pragmas, blocks and the optimiser on AArch64, under qemu-user
    Aarch64,
    /// Compiles only, for each of clang's targets in turn
    Targets,
    /// The patched clang -O3, with LLVM's interchange and unroll-and-jam on
    LoopPasses,
    /// The same, with nothing to unroll or vectorise the inner loops first
    EagerLoopPasses,
    /// The patched loop fusion, in opt, as no -O pipeline has it
    Fusion,
}

/// The dearer a suite's kernels are to compile, the fewer turns it has.
const MIX: [Suite; 37] = {
    use Suite::{Blocks, Eager, Fortran, Optimiser, Pragmas as P, ThinLto, X87};
    [
        P, Optimiser, P, Eager, Fortran, P, Optimiser, P, ThinLto, P, Eager, P, X87, P, P,
        Optimiser, P, P, Fortran, P, P, Eager, P, P, Optimiser, P, P, P, Optimiser, P, P, Blocks,
        P, Blocks, P, Blocks, Blocks,
    ]
};

const NATIVE: &str = "-march=native";
const UNCONTRACTED: &str = "-ffp-contract=off";
/// `-O1` compiles fastest, and the others have the vectorisers.
const PRAGMA_TURNS: [&[&str]; 11] = [
    &["-O2"],
    &["-O1"],
    &["-O2", NATIVE],
    &["-O1", "-g", UNCONTRACTED],
    &["-O3"],
    &["-O1", NATIVE],
    &["-O1", UNCONTRACTED],
    &["-O1"],
    &["-O2", NATIVE],
    &["-O1", NATIVE],
    &["-O1"],
];
/// Vectors of 64, 16 and 32 bytes, where the machine has them.
const BLOCK_TURNS: [&[&str]; 5] = [
    &["-O1", NATIVE],
    &["-O2"],
    &["-O1", NATIVE, "-mno-avx512f", UNCONTRACTED],
    &["-O3", NATIVE],
    &["-O1", "-g"],
];
pub const AARCH64: &str = "--target=aarch64-linux-gnu";
/// `neoverse-v1` and `a64fx` have SVE.
const AARCH64_TURNS: [&str; 7] = [
    "-mcpu=generic",
    "-mcpu=neoverse-n1",
    "-mcpu=apple-m1",
    "-mcpu=neoverse-v1",
    "-mcpu=cortex-a53",
    "-mcpu=cortex-a72",
    "-mcpu=a64fx",
];
/// The planner's tiles for these are a few dozen iterations long, so that most calls cross several.
pub const SMALL_CACHES: [&str; 2] = ["-mllvm", "-myanalysis-caches=4,16,64"];
/// With no flag, new code is for AVX2 behind a test of the processor.
const OPTIMISER_TURNS: [&[&str]; 7] =
    [&[], &[NATIVE], &["-mno-avx"], &[NATIVE], &[], &[NATIVE], &[NATIVE, "-g"]];

/// How a batch is compiled, by plain clang or flang too.
#[derive(Clone)]
pub struct Build {
    /// Never the mix.
    pub suite: Suite,
    pub audience: Audience,
    pub flags: Vec<&'static str>,
    pub is_eager: bool,
    pub has_small_caches: bool,
    is_lean: bool,
}

impl Suite {
    pub fn build(self, seed: u64) -> Build {
        use Audience::{Blocks, Fortran, Fusion, LoopPasses, Planner, Pragmas};
        let batch = (seed / BATCH) as usize;
        let mut rng = Rng::with_seed(!seed);
        // The periods are coprime, so that each choice meets all the others.
        let optimiser = [&["-O3"], OPTIMISER_TURNS[batch % OPTIMISER_TURNS.len()]].concat();
        let either = |turn: usize| [(Planner, false), (Pragmas, false), (Planner, true)][turn % 3];
        let ((audience, is_eager), flags) = match self {
            Self::Mix => return MIX[batch % MIX.len()].build(seed),
            Self::Pragmas => ((Pragmas, false), PRAGMA_TURNS[batch % PRAGMA_TURNS.len()].to_vec()),
            Self::Blocks => ((Blocks, false), BLOCK_TURNS[batch % BLOCK_TURNS.len()].to_vec()),
            Self::Optimiser | Self::Eager => ((Planner, self == Self::Eager), optimiser),
            Self::Fortran => {
                // Without FMA hardware, flang has nothing to contract with.
                let flags = if batch % 5 == 2 { vec!["-O3"] } else { vec!["-O3", NATIVE] };
                ((Fortran, !batch.is_multiple_of(3)), flags)
            }
            Self::ThinLto => (either(batch), [&optimiser[..], &["-flto=thin"]].concat()),
            Self::X87 => (either(batch), vec!["-O3", "-m32", "-march=i686"]),
            Self::Aarch64 => {
                let turn = if batch % 5 < 3 { either(batch % 5) } else { (Blocks, false) };
                let level = if turn.0 == Planner { "-O3" } else { "-O2" };
                let mut flags = vec![level, AARCH64, AARCH64_TURNS[batch % AARCH64_TURNS.len()]];
                // Most contracted sums are refused there, as LLVM's vectoriser may split them.
                flags.extend((batch % 3 != 2).then_some(UNCONTRACTED));
                (turn, flags)
            }
            Self::Targets => (either(rng.usize(..)), vec!["-O3"]),
            Self::LoopPasses | Self::EagerLoopPasses => {
                ((LoopPasses, false), vec!["-O3", UNCONTRACTED])
            }
            Self::Fusion => ((Fusion, false), vec!["-O1", UNCONTRACTED]),
        };
        let is_lean = self == Self::Targets && rng.bool();
        let has_small_caches = audience.is_planned() && batch % 2 == 1;
        Build { suite: self, audience, flags, is_eager, has_small_caches, is_lean }
    }

    pub fn tests_loop_passes(self) -> bool {
        matches!(self, Self::LoopPasses | Self::EagerLoopPasses | Self::Fusion)
    }

    /// Whether a run fails if it does not get into new loops. Few nests may change on x87.
    pub fn must_run_new_loops(self) -> bool {
        use Suite::*;
        matches!(self, Pragmas | Blocks | Optimiser | Eager | Fortran | ThinLto | Aarch64)
    }
}

impl Build {
    pub fn kernel(&self, seed: u64) -> Kernel {
        generate::kernel(seed, self.audience, self.is_lean)
    }

    pub fn language(&self) -> Language {
        match self.suite {
            Suite::Fortran => Language::Fortran,
            Suite::ThinLto => Language::SplitC,
            _ => Language::C,
        }
    }

    pub fn platform(&self) -> Platform {
        match self.suite {
            Suite::X87 => Platform::X86,
            Suite::Aarch64 => Platform::Aarch64,
            _ => Platform::X86_64,
        }
    }

    pub fn contracts(&self) -> bool {
        !self.flags.contains(&UNCONTRACTED)
    }

    /// Whether the planner's tests on sizes stand before the new loops.
    pub fn has_size_guards(&self) -> bool {
        self.audience.is_planned() && !self.is_eager
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no suite is hidden").get_name())
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_eager = self.is_eager && self.suite != Suite::Eager;
        let eagerness = if is_eager { " (eager)" } else { "" };
        write!(f, "{}{eagerness} {}", self.suite, self.flags.join(" "))?;
        if self.has_small_caches {
            write!(f, " {}", SMALL_CACHES.join(" "))?;
        }
        Ok(())
    }
}
