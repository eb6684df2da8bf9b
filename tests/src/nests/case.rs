//! A program with its truth, named by one seed.

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;

use super::generate::{Family, Generated, generate};
use super::program::{Flags, GLOBAL_REACH, Program, Storage};
use super::truth::Truth;

/// What is asked of the answer for a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Bounds and strides are constants.
    Constant,
    /// Subscripts divide, mask or wrap.
    Modular,
    /// Sizes are parameters.
    Symbolic,
    /// Parameters too large to enumerate might show more, so only soundness can be judged.
    Unbounded,
    /// The program is not affine, so only soundness is asked.
    Opaque,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

pub struct Case {
    pub seed: u64,
    pub family: Family,
    pub program: Program,
    pub truth: Truth,
    unbounded: bool,
}

/// Families take turns, so that a short run has them all.
pub fn family_of(seed: u64) -> Family {
    let all = Family::value_variants();
    all[(seed % all.len() as u64) as usize]
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let family = family_of(seed);
        let mut rng = Rng::with_seed(seed);
        let pointer_bits = if rng.u32(..4) == 0 { 32 } else { 64 };
        loop {
            let Generated { mut program, unbounded } = generate(&mut rng, family, pointer_bits);
            let extremes = unbounded && family == Family::Symbolic && program.flags == Flags::None;
            let Ok(truth) = Truth::enumerate(&program, extremes, 1) else {
                continue;
            };
            // An access that never runs is worth testing, but makes its pairs trivial.
            let dead = truth.live.iter().filter(|live| !**live).count();
            if dead > 1 || dead == 1 && rng.u32(..4) != 0 {
                continue;
            }
            // Sparse subscripts seldom meet, and proving that they do not is the easier half.
            if truth.percent_dependent() < 35 && rng.u32(..4) != 0 {
                continue;
            }
            let fits = truth.observed.reach < GLOBAL_REACH && program.parameters.is_empty();
            if fits && program.storage == Storage::Restrict && rng.u32(..4) == 0 {
                program.storage = Storage::Global;
            }
            return Self { seed, family, program, truth, unbounded };
        }
    }

    pub fn name(&self) -> String {
        format!("nest{}", self.seed)
    }

    pub fn class(&self, src: usize, dst: usize) -> Class {
        match self.family {
            Family::Opaque => Class::Opaque,
            _ if self.unbounded || !self.truth.is_stable(src, dst) => Class::Unbounded,
            Family::Symbolic | Family::Flattened | Family::Vla => Class::Symbolic,
            Family::Division | Family::Wrapping => Class::Modular,
            _ if self.truth.observed.wraps => Class::Modular,
            _ => Class::Constant,
        }
    }
}
