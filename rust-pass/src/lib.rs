//! The thinking half of myAnalysis. It knows no LLVM and does no I/O.
//!
//! A host fills in a [`model::Function`]. [`Analysis::depends`] then answers for two instructions,
//! and [`report::remarks`] gives a verdict on each loop. `docs/architecture.md` is the map.

#![forbid(unsafe_code)]

mod alias;
mod budget;
pub mod directive;
mod domain;
pub mod driver;
pub mod faults;
mod flow;
mod lowering;
mod math;
pub mod model;
pub mod optimiser;
pub mod options;
mod pair;
mod reduction;
pub mod report;
mod solver;
mod symbolic;
mod verdict;

pub use self::budget::GaveUp;
pub use self::pair::Analysis;
pub use self::pair::answer::{Answer, Directions, Doubt, Level, Vector};
pub use self::symbolic::atoms::Atoms;
pub use self::verdict::shared_stores;
