//! The text form of a schedule: its tree, with each statement's place in the levels around it.

use std::fmt::Write;

use itertools::Itertools;

use super::{Role, Schedule};
use crate::directive::LoopName;
use crate::optimiser::kernel::Names;

impl Schedule {
    pub fn text(&self, names: Names) -> String {
        let mut text = String::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let shared = index.checked_sub(1).map_or(0, |before| self.common_depth(before, index));
            for (depth, level) in entry.levels.iter().enumerate().skip(shared) {
                let name = LoopName {
                    number: names.kernel.nest.position(level.source) + 1,
                    tile: level.tile,
                };
                let what = match level.role {
                    Role::Serial if level.step > 1 => format!("for {name} by {}", level.step),
                    Role::Serial => format!("for {name}"),
                    Role::Unrolled(count, _) => format!("{count} copies of {name}"),
                    Role::Lanes(count, _) => format!("{count} lanes of {name}"),
                };
                let marks = [(level.is_parallel, ", parallel"), (level.packs, ", packing")];
                let marks = marks.iter().filter(|own| own.0).map(|own| own.1).join("");
                _ = writeln!(text, "{:1$}{what}{marks}", "", 2 * depth);
            }
            let values = entry.levels.iter().map(|own| names.linear(&own.value)).join(", ");
            let number = entry.statement.index() + 1;
            _ = writeln!(text, "{:1$}S{number} at ({values})", "", 2 * entry.levels.len());
        }
        text
    }
}
