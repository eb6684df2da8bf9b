//! The results of racing compilers on one target, and their tables in Markdown.

use std::fmt;

use super::programs::MOST_COMPILE_SECONDS;
use super::report::{Table, geometric_mean};

/// The places of the entrants.
pub const PLAIN: usize = 0;
pub const OURS: usize = 1;
pub const PLAIN_AGAIN: usize = 2;
/// The first of the peers, if there are any.
pub const PEERS: usize = 3;

pub struct Standings {
    pub suite: String,
    pub march: String,
    pub entrants: Vec<Entrant>,
    pub cases: Vec<Case>,
}

pub struct Entrant {
    pub name: String,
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

impl Case {
    /// Plain clang counts as a peer, so that beating only a slower compiler earns nothing.
    fn best_peer(&self) -> f64 {
        self.speed_ups[PEERS..].iter().copied().fold(self.speed_ups[PLAIN], f64::max)
    }

    /// Our speed over that of the peer that is best in this very case.
    fn lead(&self) -> f64 {
        self.speed_ups[OURS] / self.best_peer()
    }
}

fn mean_speed_up(cases: &[Case], entrant: usize) -> f64 {
    geometric_mean(cases.iter().map(|case| case.speed_ups[entrant]))
}

fn mean_lead<'a>(cases: impl IntoIterator<Item = &'a Case>) -> f64 {
    geometric_mean(cases.into_iter().map(Case::lead))
}

/// Our mean lead on each target: in each suite, and over the cases of all. Every target must have
/// run the same suites.
pub fn headline(races: &[Standings]) -> Table {
    let on = |march| races.iter().filter(move |race| race.march == march);
    let suites = on(&*races[0].march).map(|race| &*race.suite);
    let rows = races.iter().filter(|race| race.suite == races[0].suite).map(
        |Standings { march, .. }| {
            let each = on(march).map(|race| format!("{:.2}", mean_lead(&race.cases)));
            let all = format!("**{:.2}**", mean_lead(on(march).flat_map(|race| &race.cases)));
            [march.clone()].into_iter().chain(each).chain([all]).collect()
        },
    );
    Table::new(["-march"].into_iter().chain(suites).chain(["all"]), rows)
}

impl Standings {
    pub fn title(&self) -> String {
        format!("{}, -march={}", self.suite, self.march)
    }

    pub fn mean(&self, entrant: usize) -> f64 {
        mean_speed_up(&self.cases, entrant)
    }

    /// The mean speed-up of whichever peer is best in each case.
    pub fn mean_of_best_peers(&self) -> f64 {
        geometric_mean(self.cases.iter().map(Case::best_peer))
    }

    /// The cases in which our result is not plain clang's.
    pub fn wrong_cases(&self) -> impl Iterator<Item = String> {
        let wrong = self.cases.iter().filter(|case| !case.is_identical[OURS]);
        wrong.map(|case| format!("{} at {} ({})", case.kernel, case.size, self.title()))
    }

    fn kernels_table(&self) -> Table {
        let peers = self.entrants[PEERS..].iter().map(|peer| &*peer.name);
        let titles = ["kernel", "sizes", "small", "medium", "large"].into_iter().chain(peers);
        let rows = self.cases.chunk_by(|a, b| a.kernel == b.kernel).map(|cases| {
            let sizes = Vec::from_iter(cases.iter().map(|case| &*case.size)).join(", ");
            let ours = cases.iter().map(|case| match case.speed_ups[OURS] {
                speed_up if is_slower(speed_up) => format!("**{speed_up:.2}**"),
                speed_up => format!("{speed_up:.2}"),
            });
            let peers = (PEERS..self.entrants.len())
                .map(|peer| format!("{:.2}", mean_speed_up(cases, peer)));
            let lead = format!("{:.2}", mean_lead(cases));
            [cases[0].kernel.clone(), sizes]
                .into_iter()
                .chain(ours)
                .chain(peers)
                .chain([lead])
                .collect()
        });
        Table::new(titles.chain(["ours over the best"]), rows)
    }

    fn entrants_table(&self) -> Table {
        let titles = ["compiler", "geometric mean", "over 5% slower", "other bits", "compile time"];
        let rows = self.entrants.iter().enumerate().map(|(place, entrant)| {
            let share = |counts: &dyn Fn(&&Case) -> bool| {
                format!("{} of {}", self.cases.iter().filter(counts).count(), self.cases.len())
            };
            let compile_time = entrant.compile_seconds / self.entrants[PLAIN].compile_seconds;
            let bound = if entrant.abandoned.is_empty() { "" } else { "over " };
            vec![
                entrant.name.clone(),
                format!("{:.2}", self.mean(place)),
                share(&|case| is_slower(case.speed_ups[place])),
                share(&|case| !case.is_identical[place]),
                format!("{bound}{compile_time:.2}"),
            ]
        });
        Table::new(titles, rows)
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
        writeln!(f, "\n### {}\n", self.title())?;
        writeln!(f, "Speed-up over clang -O3: ours at each size, and each peer's mean of them.\n")?;
        writeln!(f, "{}\n{}", self.kernels_table(), self.entrants_table())?;
        self.write_notes(f)
    }
}
