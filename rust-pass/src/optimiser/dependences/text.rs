//! The text form of the dependences.

use itertools::Itertools;

use super::{Dependences, Use};
use crate::math::Interval;
use crate::optimiser::kernel::Names;

fn distance(range: &Interval) -> String {
    let end = |end: Option<i128>| end.map_or(String::new(), |own| own.to_string());
    range.as_point().map_or_else(
        || format!("{}..{}", end(range.lower()), end(range.upper())),
        |own| own.to_string(),
    )
}

impl Dependences {
    pub fn text(&self, names: Names) -> String {
        let separations = self
            .separations
            .iter()
            .map(|&(a, b)| format!("check {} is apart from {}\n", names.array(a), names.array(b)));
        let rows = self.row_checks.iter().map(|(access, stride, check)| {
            let array = names.array(names.kernel.accesses[*access].array);
            format!(
                "check the rows of {array} fit {}: {}\n",
                names.linear(stride),
                names.formula(check)
            )
        });
        let end = |own: Use| {
            let verb = if names.kernel.accesses[own.access].writes { "writes" } else { "reads" };
            format!("S{} {verb} {}", own.statement.index() + 1, names.access(own.access))
        };
        let all = self.all.iter().map(|own| {
            let boxes = self.distances[own.relation]
                .iter()
                .map(|own| format!("({})", own.iter().map(distance).format(", ")));
            let order = if own.is_reduction { " in any order" } else { "" };
            format!("{}, then {}: {}{order}\n", end(own.from), end(own.to), boxes.format(" "))
        });
        separations.chain(rows).chain(all).collect()
    }
}
