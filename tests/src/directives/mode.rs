//! Who chooses the directives, and the flags that each batch of kernels is compiled with.

use super::BATCH;
use crate::optimiser::{EAGER, REMARKS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Pragmas,
    Automatic,
}

/// The lower levels compile faster.
const PRAGMA_TURNS: [&[&str]; 11] = [
    &["-O1"],
    &["-O2", "-g"],
    &["-O1", "-g"],
    &["-O2"],
    &["-O3"],
    &["-O1"],
    &["-O1", "-g"],
    &["-O2"],
    &["-O1"],
    &["-O3", "-g"],
    &["-O1"],
];
const AUTOMATIC_TURNS: [&[&str]; 4] =
    [&["-O3"], &["-O3", "-march=native", "-g"], &["-O3", "-g"], &["-O3", "-march=native"]];
/// Prime to the number of turns, so that the default meets each of them.
const DEFAULT_PERIOD: usize = 5;

impl Mode {
    /// They depend on the seed alone, so that a failure repeats when its kernel runs by itself.
    pub(super) fn flags(self, seed: u64) -> Vec<&'static str> {
        let batch = (seed / BATCH) as usize;
        match self {
            Self::Pragmas => PRAGMA_TURNS[batch % PRAGMA_TURNS.len()].to_vec(),
            Self::Automatic => {
                let is_eager = !(batch + 1).is_multiple_of(DEFAULT_PERIOD);
                let eagerness = if is_eager { &EAGER[..] } else { &[] };
                [AUTOMATIC_TURNS[batch % AUTOMATIC_TURNS.len()], eagerness, &REMARKS].concat()
            }
        }
    }
}
