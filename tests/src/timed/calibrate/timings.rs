//! The saved timings. They name kernels by seed and plans by directives, so they outlive changes to
//! the cost model. A change to the code that is generated for a plan makes them stale.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Timings {
    pub processor: Processor,
    pub kernels: Vec<TimedKernel>,
}

/// What clang tells the plugin of its target.
#[derive(Serialize, Deserialize)]
pub struct Processor {
    pub attributes: Vec<(String, String)>,
    pub vector_bytes: u32,
    pub vector_registers: u32,
}

#[derive(Serialize, Deserialize)]
pub struct TimedKernel {
    pub seed: u64,
    /// The lines of each, the topmost first.
    pub plans: Vec<Vec<String>>,
    pub cases: Vec<TimedCase>,
}

/// In cycles.
#[derive(Serialize, Deserialize)]
pub struct TimedCase {
    pub number: usize,
    /// To notice that the generator has changed.
    pub sizes: Vec<i64>,
    pub original: f64,
    /// NaN for a plan whose code did not run.
    pub plans: Vec<f64>,
}

impl Timings {
    pub fn load(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(path)?)?);
        read().with_context(|| format!("cannot read timings from {}", path.display()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        fs::write(path, toml::to_string(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
