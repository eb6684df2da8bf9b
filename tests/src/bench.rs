//! Times our analysis beside LLVM's. `bin/bench.rs` is the command.

pub mod inputs;
pub mod timer;
