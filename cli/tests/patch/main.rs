//! `myanalysis patch` on a mock LLVM tree, with the real `git` as the judge.

mod apply;
mod bad_input;
mod checkouts;
mod drift;
mod export;
mod fixture;
mod killed;
mod rebase;
mod tarball;
mod twins;
mod update;
