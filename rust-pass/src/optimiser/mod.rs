//! The loop optimiser. Each stage is plain data with a text form, made from the stage before:
//!
//! ```text
//! model -> kernel -> dependences -> schedule -> loop IR -> the host's IR
//!                         |            ^            \-> interpreter
//!                         \-> planner -> directives <- pragmas
//! ```
//!
//! [`Engine`] runs the stages from the kernel on, and needs no host.

pub mod dependences;
mod engine;
pub mod extract;
#[cfg(any(test, feature = "fixtures"))]
pub mod interpreter;
pub mod kernel;
pub mod loops;
mod lower;
pub mod machine;
pub mod obstacle;
pub mod planner;
pub mod schedule;
mod selection;
#[cfg(test)]
mod tests;

pub use self::engine::{Compiled, Engine, Settings, Stage};
#[cfg(feature = "fixtures")]
pub use self::lower::is_colliding;
pub use self::selection::Selection;
