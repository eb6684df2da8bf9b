//! Times generated loop nests, to find calls that the optimiser slows down and to fit its cost model.
//!
//! | File | Job |
//! |---|---|
//! | `kernel`, `generate` | a nest with run-time sizes, from a seed |
//! | `write` | a kernel as text |
//! | `case` | sizes at which to call it |
//! | `program` | many versions of many kernels, linked with the timer |
//! | `timer` | the versions of one case, side by side in one process |
//! | `slowdowns` | plain clang against clang with the plugin |
//! | `calibrate` | the planner's estimates against timings |

#[cfg(feature = "calibrate")]
pub mod calibrate;
pub mod case;
pub mod generate;
pub mod kernel;
mod program;
pub mod slowdowns;
pub mod timer;
pub mod write;

pub use self::program::{Compiler, Target};

/// A file of C that compiles by itself, and the cases of its kernel.
pub fn source(seed: u64) -> String {
    let kernel = generate::kernel(seed);
    let cases = case::all(&kernel).into_iter().map(|case| format!("// {case}\n"));
    write::c(&kernel, "kernel", &[]) + &String::from_iter(cases)
}
