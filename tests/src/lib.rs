//! What the tests and the benchmark share. Everything here drives real LLVM tools.

pub mod bench;
pub mod cache;
pub mod cmake;
pub mod da_text;
pub mod differential;
pub mod huge_nests;
pub mod nests;
pub mod optimiser;
pub mod parallel;
pub mod robustness;
pub mod sources;
pub mod timed;
pub mod toolchain;
pub mod usage;
