//! `myanalysis report`, run as a user runs it.

mod formats;
mod inputs;
mod page;
mod project;
mod truth;
