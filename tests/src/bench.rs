//! Times our analysis beside LLVM's, and the code that we make. `bin/bench.rs` is the command.

pub mod chart;
pub mod compile_time;
pub mod compilers;
pub mod conda;
pub mod dense;
pub mod heavy_files;
pub mod inputs;
pub mod optimiser;
pub mod options;
pub mod pragmas;
pub mod programs;
pub mod report;
pub mod standings;
pub mod timer;
