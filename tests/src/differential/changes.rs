//! Which kernels were changed, and with what, as the remarks say.

use std::collections::{BTreeMap, BTreeSet};

/// Kernels are known by their seeds.
#[derive(Default)]
pub struct Changes {
    pub all: BTreeSet<u64>,
    pub vectorised: BTreeSet<u64>,
    pub packed: BTreeSet<u64>,
    /// The counts of iterations that the planner's conditions ask for.
    pub least_trips: BTreeMap<u64, BTreeSet<i64>>,
}

impl Changes {
    /// Takes one line of a message about a kernel.
    pub fn read(&mut self, seed: u64, line: &str) {
        if line.contains("optimised this nest") || line.contains("applied '") {
            self.all.insert(seed);
        }
        for rest in line.split("#pragma xTool when trips(").skip(1) {
            let counts = rest.split([',', ')']).map_while(|count| count.parse::<i64>().ok());
            self.least_trips.entry(seed).or_default().extend(counts);
        }
        for (name, seeds) in [("vectorize", &mut self.vectorised), ("pack", &mut self.packed)] {
            let leads = ["applied '", "#pragma xTool "];
            if leads.iter().any(|lead| line.contains(&format!("{lead}{name}"))) {
                seeds.insert(seed);
            }
        }
    }
}
