//! What the suites' reports share: tables in Markdown, and means.

use std::fmt;

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms = Vec::from_iter(ratios.into_iter().map(f64::ln));
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// Padded, so that it reads well in a terminal too.
pub struct Table {
    lines: Vec<Vec<String>>,
}

impl Table {
    pub fn new(
        titles: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let titles = titles.into_iter().map(|title| title.to_string()).collect();
        Self { lines: [titles].into_iter().chain(rows).collect() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (titles, rows) = self.lines.split_first().expect("there are titles");
        let width = |column: usize| self.lines.iter().map(|line| line[column].len()).max();
        let widths = Vec::from_iter((0..titles.len()).filter_map(width));
        let rules = widths.iter().enumerate().map(|(column, &width)| match column {
            0 => "-".repeat(width),
            _ => "-".repeat(width - 1) + ":",
        });
        for line in [titles, &rules.collect()].into_iter().chain(rows) {
            write!(f, "| {:1$} |", line[0], widths[0])?;
            for (cell, width) in line.iter().zip(&widths).skip(1) {
                write!(f, " {cell:>width$} |")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
