//! Fits the weights of the planner's cost model to timings of generated kernels.
//!
//! | File | Job |
//! |---|---|
//! | `planner` | the candidates and profiles of a kernel, from its fixture |
//! | `measure` | times candidates, pasted as pragmas, beside the original |
//! | `timings` | the file that keeps the results |
//! | `samples` | timings beside the profiles that should predict them |
//! | `fit` | the weights that predict them best |
//! | `report` | how good the predictions are |

mod fit;
mod measure;
mod planner;
pub mod report;
mod samples;
mod timings;

use std::fs;

use anyhow::{Result, ensure};
use regex::Regex;
pub use rust_pass::optimiser::planner::Weights;

pub use self::fit::fit;
pub use self::measure::Campaign;
pub use self::samples::Samples;
pub use self::timings::Timings;
use crate::toolchain::root;

/// Rewrites the numbers in the planner's source.
pub fn write_weights(mut weights: Weights) -> Result<()> {
    let path = root().join("rust-pass/src/optimiser/planner/weights.rs");
    let mut text = fs::read_to_string(&path)?;
    for (name, value) in weights.each() {
        let line = Regex::new(&format!(r"(?m)^    {name} = [^,]+,"))?;
        ensure!(line.is_match(&text), "{} does not set '{name}'", path.display());
        text = line.replace(&text, format!("    {name} = {value:?},")).into();
    }
    Ok(fs::write(path, text)?)
}
