//! Counts the verdicts, and what holds loops back.

use std::cmp::Reverse;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use super::filter::Hidden;
use super::model::{Loop, Verdict};

#[derive(Serialize)]
pub struct Summary {
    pub files: usize,
    pub loops: usize,
    pub hidden: Hidden,
    pub verdicts: Vec<Tally>,
}

#[derive(Serialize)]
pub struct Tally {
    pub verdict: Verdict,
    pub title: &'static str,
    pub meaning: &'static str,
    pub loops: usize,
    /// The most common first.
    pub obstacles: Vec<Obstacle>,
}

#[derive(Serialize)]
pub struct Obstacle {
    pub obstacle: &'static str,
    pub loops: usize,
}

impl Summary {
    pub fn of(loops: &[Loop], files: usize, hidden: Hidden) -> Self {
        let tally = |&verdict: &Verdict| {
            let own = || loops.iter().filter(move |own| own.verdict == verdict);
            let counts = own().filter_map(|own| own.worst().obstacle).counts().into_iter();
            let ordered = counts.sorted_by_key(|&(obstacle, loops)| (Reverse(loops), obstacle));
            Tally {
                verdict,
                title: verdict.title(),
                meaning: verdict.meaning(),
                loops: own().count(),
                obstacles: ordered.map(|(obstacle, loops)| Obstacle { obstacle, loops }).collect(),
            }
        };
        let verdicts = Verdict::value_variants().iter().map(tally).collect();
        Self { files, loops: loops.len(), hidden, verdicts }
    }
}
