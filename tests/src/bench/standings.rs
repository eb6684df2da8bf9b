//! The results of racing compilers on one target, and their tables in Markdown.

use std::fmt;

use super::programs::MOST_COMPILE_SECONDS;

/// The places of the entrants.
pub const PLAIN: usize = 0;
pub const OURS: usize = 1;
pub const PLAIN_AGAIN: usize = 2;
/// The first of the peers, if there are any.
pub const PEERS: usize = 3;

pub struct Standings {
    pub title: String,
    pub entrants: Vec<Entrant>,
    pub cases: Vec<Case>,
}

pub struct Entrant {
    pub name: &'static str,
    pub compile_seconds: f64,
    /// The files on which it ran out of time.
    pub abandoned: Vec<String>,
}

/// One kernel at one size. The lists have an item for each entrant, against plain clang.
pub struct Case {
    pub kernel: String,
    pub size: String,
    pub speed_ups: Vec<f64>,
    pub is_identical: Vec<bool>,
}

/// Whether it takes over 5% more time.
pub fn is_slower(speed_up: f64) -> bool {
    speed_up * 1.05 < 1.0
}

fn geometric_mean(cases: &[Case], entrant: usize) -> f64 {
    let logarithms: f64 = cases.iter().map(|case| case.speed_ups[entrant].ln()).sum();
    (logarithms / cases.len() as f64).exp()
}

impl Standings {
    pub fn mean(&self, entrant: usize) -> f64 {
        geometric_mean(&self.cases, entrant)
    }

    /// The cases in which our result is not plain clang's.
    pub fn wrong_cases(&self) -> impl Iterator<Item = String> {
        let wrong = self.cases.iter().filter(|case| !case.is_identical[OURS]);
        wrong.map(|case| format!("{} at {} ({})", case.kernel, case.size, self.title))
    }

    fn write_kernels(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peers = self.entrants[PEERS..].iter().map(|peer| peer.name);
        let titles = ["kernel", "sizes", "small", "medium", "large"].into_iter().chain(peers);
        let rows = self.cases.chunk_by(|a, b| a.kernel == b.kernel).map(|cases| {
            let sizes = Vec::from_iter(cases.iter().map(|case| &*case.size)).join(", ");
            let ours = cases.iter().map(|case| match case.speed_ups[OURS] {
                speed_up if is_slower(speed_up) => format!("**{speed_up:.2}**"),
                speed_up => format!("{speed_up:.2}"),
            });
            let peers = (PEERS..self.entrants.len())
                .map(|peer| format!("{:.2}", geometric_mean(cases, peer)));
            [cases[0].kernel.clone(), sizes].into_iter().chain(ours).chain(peers).collect()
        });
        write_table(f, titles, rows)
    }

    fn write_entrants(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles = ["compiler", "geometric mean", "over 5% slower", "other bits", "compile time"];
        let rows = self.entrants.iter().enumerate().map(|(place, entrant)| {
            let share = |counts: &dyn Fn(&&Case) -> bool| {
                format!("{} of {}", self.cases.iter().filter(counts).count(), self.cases.len())
            };
            let compile_time = entrant.compile_seconds / self.entrants[PLAIN].compile_seconds;
            let bound = if entrant.abandoned.is_empty() { "" } else { "over " };
            vec![
                entrant.name.into(),
                format!("{:.2}", self.mean(place)),
                share(&|case| is_slower(case.speed_ups[place])),
                share(&|case| !case.is_identical[place]),
                format!("{bound}{compile_time:.2}"),
            ]
        });
        write_table(f, titles, rows)
    }

    fn write_notes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = |case: &Case| 100.0 * case.speed_ups[PLAIN_AGAIN].ln().abs().exp_m1();
        let mut gaps = Vec::from_iter(self.cases.iter().map(gap));
        gaps.sort_by(f64::total_cmp);
        let [median, most, worst] = [50, 95, 100].map(|rank| gaps[(gaps.len() - 1) * rank / 100]);
        writeln!(
            f,
            "Noise: two copies of clang's program differ by {median:.1}% at the median, \
             {most:.1}% at the 95th percentile and {worst:.1}% at worst."
        )?;
        for Entrant { name, abandoned, .. } in &self.entrants {
            if !abandoned.is_empty() {
                writeln!(
                    f,
                    "{name} was stopped after {MOST_COMPILE_SECONDS} s, and plain clang took its \
                     place, on: {}.",
                    abandoned.join(", ")
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Standings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n### {}\n", self.title)?;
        writeln!(f, "Speed-up over clang -O3: ours at each size, and each peer's mean of them.\n")?;
        self.write_kernels(f)?;
        self.write_entrants(f)?;
        self.write_notes(f)
    }
}

/// Padded, so that it reads well in a terminal too.
fn write_table<'a>(
    f: &mut fmt::Formatter<'_>,
    titles: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let mut lines = vec![Vec::from_iter(titles.into_iter().map(String::from))];
    lines.extend(rows);
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..lines[0].len()).map(width));
    let rules = widths.iter().enumerate().map(|(column, &width)| match column {
        0 => "-".repeat(width),
        _ => "-".repeat(width - 1) + ":",
    });
    lines.insert(1, rules.collect());
    for line in lines {
        write!(f, "| {:1$} |", line[0], widths[0])?;
        line.iter()
            .zip(&widths)
            .skip(1)
            .try_for_each(|(cell, width)| write!(f, " {cell:>width$} |"))?;
        writeln!(f)?;
    }
    writeln!(f)
}
