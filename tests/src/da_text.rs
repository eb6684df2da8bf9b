//! Reads the text that `print<da>` and `print<myAnalysis>` write.
//!
//! ```text
//! 'Dependence Analysis' for function 'f':
//! Src:  store i32 0, ptr %p, align 4 --> Dst:  %v = load i32, ptr %q, align 4
//!   da analyze - flow [1 <=|<]!
//! ```

use std::fmt;

use anyhow::{Context, Result, bail};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub src: String,
    pub dst: String,
    pub answer: Answer,
    /// The answer holds only under run-time assumptions, which LLVM 22 lists after it.
    pub conditional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    None,
    Confused,
    Dependent(Dependence),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub kind: Kind,
    /// One for each common loop, outermost first.
    pub levels: Vec<Level>,
    /// `|<`: the two may meet within one iteration of all the common loops.
    pub loop_independent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Flow,
    Anti,
    Output,
    Input,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Level {
    /// Dst's iteration number minus Src's.
    Distance(i128),
    Directions(Directions),
    /// `S`: no subscript mentions this loop, so every direction is possible.
    Scalar,
    /// A distance given as a SCEV expression. It hides the direction, so all are possible.
    Symbolic(String),
}

/// The signs that a distance may have. `less` is a positive one: Src's iteration is the earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Directions {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Directions {
    pub const ALL: Self = Self { less: true, equal: true, greater: true };

    pub fn of(distance: i128) -> Self {
        Self { less: distance > 0, equal: distance == 0, greater: distance < 0 }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            less: self.less || other.less,
            equal: self.equal || other.equal,
            greater: self.greater || other.greater,
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }
}

impl Level {
    pub fn directions(&self) -> Directions {
        match self {
            Self::Distance(distance) => Directions::of(*distance),
            Self::Directions(directions) => *directions,
            Self::Scalar | Self::Symbolic(_) => Directions::ALL,
        }
    }

    /// The only distance that this level admits, if there is just one. `=` is the distance 0.
    pub fn distance(&self) -> Option<i128> {
        match self {
            Self::Distance(distance) => Some(*distance),
            _ => (self.directions() == Directions::of(0)).then_some(0),
        }
    }

    pub fn admits(&self, distance: i128) -> bool {
        self.covers(&Self::Distance(distance))
    }

    /// Whether this level admits every distance that `other` admits.
    pub fn covers(&self, other: &Self) -> bool {
        match self.distance() {
            Some(distance) => other.distance() == Some(distance),
            None => self.directions().contains(other.directions()),
        }
    }
}

impl Answer {
    /// Whether the two accesses may meet at these distances, one for each common loop.
    ///
    /// A meeting at all zeros needs `|<`. Do not ask that of an access and itself.
    pub fn admits(&self, distances: &[i128]) -> bool {
        match self {
            Self::None => false,
            Self::Confused => true,
            Self::Dependent(dependence) => {
                let mut levels = dependence.levels.iter().zip(distances);
                dependence.levels.len() == distances.len()
                    && levels.all(|(level, distance)| level.admits(*distance))
                    && (dependence.loop_independent || distances.iter().any(|d| *d != 0))
            }
        }
    }

    /// Whether this answer admits all that `other` does, level by level and for `|<`.
    /// Kinds are not compared, and only `confused` covers `confused`.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Confused, _) | (_, Self::None) => true,
            (Self::None, _) | (_, Self::Confused) => false,
            (Self::Dependent(this), Self::Dependent(other)) => {
                let mut levels = this.levels.iter().zip(&other.levels);
                this.levels.len() == other.levels.len()
                    && levels.all(|(this, other)| this.covers(other))
                    && (this.loop_independent || !other.loop_independent)
            }
        }
    }
}

/// Reads a printer's whole output. Lines that are not part of the format are passed over.
pub fn parse(text: &str) -> Result<Vec<Function>> {
    let mut functions: Vec<Function> = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(instructions) = line.strip_prefix("Src:") {
            // An `invoke` takes two lines.
            let mut instructions = instructions.to_owned();
            let answer = loop {
                let next =
                    lines.next().with_context(|| format!("no answer follows {line:?}"))?.trim();
                match next.strip_prefix("da analyze - ") {
                    Some(answer) => break answer,
                    None if next.starts_with("Src:") => bail!("no answer follows {line:?}"),
                    None => instructions.extend([" ", next]),
                }
            };
            let (src, dst) = instructions
                .split_once(" --> Dst:")
                .with_context(|| format!("no Dst in {line:?}"))?;
            let pair = Pair {
                src: src.trim().to_owned(),
                dst: dst.trim().to_owned(),
                answer: answer.parse()?,
                conditional: lines.next_if_eq(&"  Runtime Assumptions:").is_some(),
            };
            let function = functions.last_mut();
            let function = function.with_context(|| format!("no function before {line:?}"))?;
            function.pairs.push(pair);
        } else if let Some((_, name)) = line.split_once(" for function '") {
            functions.push(Function {
                name: name.trim_end_matches(':').trim_end_matches('\'').to_owned(),
                pairs: Vec::new(),
            });
        }
    }
    Ok(functions)
}

impl std::str::FromStr for Answer {
    type Err = anyhow::Error;

    /// Reads what follows `da analyze - `.
    fn from_str(text: &str) -> Result<Self> {
        let bad = || format!("cannot read the answer {text:?}");
        let body = text.trim().strip_suffix('!').with_context(bad)?;
        let body = body.trim_start_matches("normalized - ");
        // LLVM 22 adds what it would say if sibling loops were fused. They are not.
        let body = body.split(" / assuming ").next().unwrap_or(body);
        match body {
            "none" => return Ok(Self::None),
            "confused" => return Ok(Self::Confused),
            _ => {}
        }
        let body = body.trim_start_matches("consistent ");
        let (kind, vector) = body.split_once(" [").with_context(bad)?;
        let vector = vector.trim_end_matches(" splitable");
        let vector = vector.strip_suffix(']').with_context(bad)?;
        let levels = vector.trim_end_matches("|<");
        Ok(Self::Dependent(Dependence {
            kind: match kind {
                "flow" => Kind::Flow,
                "anti" => Kind::Anti,
                "output" => Kind::Output,
                "input" => Kind::Input,
                _ => bail!(bad()),
            },
            levels: split_levels(levels).map(parse_level).collect(),
            loop_independent: levels.len() != vector.len(),
        }))
    }
}

/// Splits at the spaces that are outside the brackets of a SCEV expression.
fn split_levels(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split_terminator(move |c| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ' ' && depth == 0
    })
}

fn parse_level(text: &str) -> Level {
    // A `p` on either side is a hint that peeling would help, and excludes nothing.
    let bare = text.trim_matches('p');
    match bare {
        "S" => Level::Scalar,
        "*" => Level::Directions(Directions::ALL),
        _ if bare.chars().all(|c| "<=>".contains(c)) => Level::Directions(Directions {
            less: bare.contains('<'),
            equal: bare.contains('='),
            greater: bare.contains('>'),
        }),
        _ => bare.parse().map_or_else(|_| Level::Symbolic(text.to_owned()), Level::Distance),
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Distance(distance) => write!(f, "{distance}"),
            Self::Scalar => f.write_str("S"),
            Self::Symbolic(text) => f.write_str(text),
            Self::Directions(Directions::ALL) => f.write_str("*"),
            Self::Directions(set) => [(set.less, "<"), (set.equal, "="), (set.greater, ">")]
                .iter()
                .filter(|(present, _)| *present)
                .try_for_each(|(_, sign)| f.write_str(sign)),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none!"),
            Self::Confused => f.write_str("confused!"),
            Self::Dependent(dependence) => {
                let kind = format!("{:?}", dependence.kind).to_lowercase();
                let levels: Vec<_> = dependence.levels.iter().map(Level::to_string).collect();
                let within = if dependence.loop_independent { "|<" } else { "" };
                write!(f, "{kind} [{}{within}]!", levels.join(" "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &str) -> Answer {
        text.parse().unwrap()
    }

    #[test]
    fn reads_llvms_decorations() {
        for (text, plain) in [
            ("consistent input [0 S]!", "input [0 S]!"),
            ("anti [p=> <=p -3|<] splitable!", "anti [=> <= -3|<]!"),
            ("normalized - flow [<> *]!", "flow [<> *]!"),
            ("output [|<]!", "output [|<]!"),
            ("flow [(-1 * %n) %p]!", "flow [(-1 * %n) %p]!"),
            ("flow [1|<] / assuming 1 loop level(s) fused:  [1 -2|<]!", "flow [1|<]!"),
        ] {
            assert_eq!(answer(text).to_string(), plain);
        }
        assert!("flow [1".parse::<Answer>().is_err());
    }

    #[test]
    fn says_what_an_answer_admits() {
        assert!(answer("flow [2 =>]!").admits(&[2, -5]));
        assert!(!answer("flow [2 =>]!").admits(&[1, 0]));
        assert!(answer("flow [(1 + %n) S]!").admits(&[-4, 0]));
        assert!(!answer("flow [*]!").admits(&[0]));
        assert!(answer("flow [*|<]!").admits(&[0]));
        assert!(answer("flow [<= 0]!").covers(&answer("flow [3 =]!")));
        assert!(!answer("flow [3]!").covers(&answer("flow [<]!")));
    }

    #[test]
    fn reads_functions_and_assumptions() {
        let functions = parse(
            "Printing analysis 'Dependence Analysis' for function 'f':
Src:  store i8 0, ptr %p --> Dst:  %v = load i8, ptr %q
  da analyze - flow [*] splitable!
  da analyze - split level = 1, iteration = 10!
Src:  %v = load i8, ptr %q --> Dst:  %v = load i8, ptr %q
  da analyze - input [*]!
  Runtime Assumptions:
  Equal predicate: (zext i2 (trunc i64 %n to i2) to i64) == 0
'Dependence Analysis' for function 'g':",
        )
        .unwrap();
        let [f, g] = &functions[..] else { panic!() };
        assert_eq!((&*f.name, &*g.name), ("f", "g"));
        assert_eq!(f.pairs[0].dst, "%v = load i8, ptr %q");
        assert!(!f.pairs[0].conditional && f.pairs[1].conditional);
    }
}
