//! All of myAnalysis that touches LLVM. It reads IR into the model and carries answers back.

mod cpuid;
mod directives;
mod embed;
mod ffi;
mod flags;
mod function;
mod host;
mod ir;
mod loops;
mod metadata;
mod nest;
mod operations;
mod optimiser;
mod placement;
mod plugin;
mod reader;
mod session;
mod shared_stores;
mod source;
mod verdicts;
mod writer;

/// The analysis makes many small, short-lived objects. This serves only our own Rust code.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
