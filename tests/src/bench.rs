//! Times our analysis beside LLVM's, and the code that we make. `bin/bench.rs` is the command.

pub mod inputs;
pub mod pragmas;
pub mod programs;
pub mod timer;
