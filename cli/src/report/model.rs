//! The report, as every format sees it. `docs/report.schema.json` describes it as JSON.

use std::ops::Range;
use std::path::Path;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::summary::Summary;

/// Raised when a field goes or changes its meaning, but not for a new one.
pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub input: String,
    /// Where relative paths start.
    pub directory: String,
    pub summary: Summary,
    pub notes: Vec<String>,
    pub failures: Vec<Failure>,
    pub loops: Vec<Loop>,
}

#[derive(Serialize)]
pub struct Failure {
    pub file: String,
    pub message: String,
}

impl Failure {
    pub fn new(file: &Path, error: &anyhow::Error) -> Self {
        Self { file: file.display().to_string(), message: format!("{error:#}") }
    }
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all(serialize = "lowercase"))]
pub enum Verdict {
    Parallel,
    Reduction,
    Conditional,
    #[value(alias = "unproved")]
    Unknown,
    #[value(alias = "dependent")]
    Carried,
}

impl Verdict {
    pub fn title(self) -> &'static str {
        match self {
            Self::Parallel => "parallel",
            Self::Reduction => "reduction",
            Self::Conditional => "conditional",
            Self::Unknown => "could not prove",
            Self::Carried => "proved dependent",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Parallel => "proved: no iteration depends on another",
            Self::Reduction => "proved parallel, but for sums and the like",
            Self::Conditional => "proved parallel, if the conditions named hold",
            Self::Unknown => "neither proved parallel nor proved dependent",
            Self::Carried => "an iteration depends on an earlier one, as an example shows",
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    /// In bytes and from 1, as compilers count. It is 0 where only the line is known.
    pub column: usize,
    /// What to underline, in UTF-16 units from 0. Absent if the source could not be read.
    pub span: Option<Range<usize>>,
    /// The same, in bytes of the line as `Sources` decodes it.
    #[serde(skip)]
    pub bytes: Option<Range<usize>>,
}

/// A loop of the source, however often it was compiled.
#[derive(Serialize)]
pub struct Loop {
    /// 1 for the loop to look at first.
    pub rank: usize,
    /// The IR file, if there is no location.
    pub file: String,
    pub location: Option<Location>,
    /// Names a loop that has no location.
    pub header: Option<String>,
    /// The loop statement's place was lost, or there is none, as with `goto`.
    pub location_is_guessed: bool,
    pub function: String,
    pub system: bool,
    /// That of the first instance.
    pub verdict: Verdict,
    /// Each different thing that was said of it, the worst first.
    pub instances: Vec<Instance>,
    /// What the optimiser does to the nest that starts here.
    pub plan: Vec<Stack>,
}

/// The lines to put before the loop on one line of the source.
#[derive(Clone, Serialize)]
pub struct Stack {
    pub line: usize,
    /// Where the last loop starts, if the pragmas go before a block around several.
    pub last_line: Option<usize>,
    pub pragmas: Vec<String>,
}

impl Loop {
    pub fn worst(&self) -> &Instance {
        &self.instances[0]
    }

    pub fn plan_in_words(&self) -> Option<String> {
        let stacks = self.plan.iter().map(|stack| {
            let place = match stack.last_line {
                Some(last) => {
                    format!("a block around the loops from line {} to line {last}", stack.line)
                }
                None => format!("line {}", stack.line),
            };
            format!("\nbefore {place}:\n  {}", stack.pragmas.join("\n  "))
        });
        (!self.plan.is_empty()).then(|| {
            format!("-O3 optimises this nest as these lines would:{}", stacks.collect::<String>())
        })
    }

    pub fn place(&self) -> String {
        match (&self.location, &self.header) {
            (Some(at), _) => format!("{}:{}:{}", at.file, at.line, at.column),
            (None, header) => format!("{}, block {}", self.file, header.as_deref().unwrap_or("?")),
        }
    }
}

#[derive(Serialize)]
pub struct Instance {
    pub verdict: Verdict,
    /// The remark's text, without a leading "carried: " or "unknown: ".
    pub message: String,
    /// The functions in which this holds, after inlining.
    pub functions: Vec<String>,
    /// The translation units in which this holds.
    pub units: Vec<String>,
    /// What holds it back, in a few words that other loops share.
    pub obstacle: Option<&'static str>,
    pub reason: Option<String>,
    pub conditions: Vec<String>,
    pub reductions: Vec<String>,
    /// Present only if it is proved.
    pub dependence: Option<Dependence>,
    pub marks: Vec<Mark>,
    pub fixes: Vec<Fix>,
    pub shape: Shape,
}

#[derive(Serialize)]
pub struct Dependence {
    pub kind: String,
    pub distance: u128,
    pub through_register: bool,
    pub source: End,
    pub sink: End,
    pub inputs: Option<String>,
    pub pattern: Option<Pattern>,
}

#[derive(Serialize)]
pub struct End {
    pub access: Option<String>,
    pub iteration: String,
}

/// Some of the pairs of iterations that are proved to depend on each other, the example first.
#[derive(Serialize)]
pub struct Pattern {
    pub axes: Vec<Axis>,
    pub pairs: Vec<[Vec<i64>; 2]>,
}

/// In iteration `k`, the counter is `start + k * step`.
#[derive(Serialize)]
pub struct Axis {
    pub name: String,
    pub start: i64,
    pub step: i64,
}

/// A place in the source that a verdict speaks of.
#[derive(Serialize)]
pub struct Mark {
    pub role: Role,
    pub label: String,
    pub location: Location,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The earlier access of a proved dependence.
    Source,
    Sink,
    /// What stood in the way of a proof.
    Doubt,
    Fix,
}

#[derive(Serialize)]
pub struct Fix {
    pub kind: String,
    pub text: String,
    /// Those to declare `restrict`.
    pub parameters: Vec<String>,
    /// Those to compile with.
    pub flags: &'static [&'static str],
}

#[derive(Serialize)]
pub struct Shape {
    pub depth: u32,
    /// The depth of the deepest loop inside it, or its own.
    pub nest_depth: u32,
    pub accesses: u32,
    /// It has no early exit, and nothing such as a call that we do not model.
    pub counted: bool,
    /// How often it ran, if the flags name a profile.
    pub hotness: Option<u64>,
}
