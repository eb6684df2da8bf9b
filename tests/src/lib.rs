//! What the tests and the benchmark share. Everything here drives real LLVM tools.

pub mod cache;
pub mod da_text;
pub mod sources;
pub mod toolchain;
