//! What the tests and the benchmark share. Everything here drives real LLVM tools.

pub mod da_text;
pub mod toolchain;
