//! The directives of `#pragma xTool`, and their grammar.

mod parser;

use std::fmt;

use itertools::Itertools;

pub use self::parser::LARGEST_SKEW;
use self::parser::Parser;

/// No vendor may take one of these names.
const RESERVED: [&str; 10] = [
    "interchange",
    "tile",
    "reverse",
    "skew",
    "distribute",
    "fuse",
    "unroll_and_jam",
    "parallel",
    "keep",
    "report",
];
/// A vendor's clause of one of these names hides ours.
const UNRESERVED: [&str; 4] = ["vectorize", "pack", "align", "when"];

/// `2` is the second loop of a nest as it is written, and `2.1` the first loop over its tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopName {
    pub number: usize,
    pub tile: usize,
}

/// When the plan below a `when` line runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    /// The fewest iterations of each loop, in the order in which they are written.
    pub trips: Vec<i64>,
    /// The least product of the iterations of the loops around the deepest statement.
    pub work: i64,
    /// Whether each step that is a parameter makes its array contiguous.
    pub has_unit_steps: Option<bool>,
    /// Whether the rows of some array fall into the same few sets of the cache.
    pub has_colliding_strides: Option<bool>,
    /// New code may use AVX2 though its target lacks that, and then runs only where the processor has it.
    pub may_use_avx2: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Directive {
    /// For each new place, outermost first, the old place of its loop, from 0.
    Interchange(Vec<usize>),
    Tile(Vec<i64>),
    Reverse,
    Skew(i64),
    Distribute,
    Fuse,
    UnrollAndJam(i64),
    Parallel,
    Vectorize(i64),
    Pack,
    Align,
    When(Conditions),
    /// It applies to these loops, wherever they stand. `interchange` puts them in this order.
    On(Vec<LoopName>, Box<Self>),
    Keep,
    Report,
    Vendor {
        name: String,
        arguments: String,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The index of the token at fault. It is one past the last if the line ends early.
    pub token: usize,
    pub message: String,
    /// What that token should be.
    pub replacement: Option<String>,
}

impl Directive {
    /// Reads the tokens after `#pragma xTool`, with their macros expanded.
    pub fn parse(tokens: &[&str], vendor_clauses: &[String]) -> Result<Self, Mistake> {
        let mut parser = Parser::new(tokens);
        let directive = parser.directive(vendor_clauses)?;
        match parser.peek() {
            "" => Ok(directive),
            extra => Err(parser.mistake(format!("unexpected '{extra}' after '{directive}'"))),
        }
    }

    /// Reads what `Display` wrote. A name that is not ours is a vendor's.
    pub fn from_text(text: &str) -> Result<Self, Mistake> {
        let (name, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
        let is_ours =
            RESERVED.contains(&name) || UNRESERVED.contains(&name) && !rest.starts_with('(');
        if !is_ours {
            let arguments = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            return Ok(Self::Vendor {
                name: name.into(),
                arguments: arguments.unwrap_or("").into(),
            });
        }
        let spaced = ["(", ")", ",", "-"]
            .iter()
            .fold(text.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
        Self::parse(&spaced.split_whitespace().collect_vec(), &[])
    }

    pub fn goes_before_loop(&self) -> bool {
        *self != Self::Fuse
    }

    pub fn goes_before_block(&self) -> bool {
        matches!(self, Self::Fuse | Self::Keep | Self::Report | Self::Vendor { .. })
    }

    pub fn changes_code(&self) -> bool {
        !matches!(self, Self::Keep | Self::Report | Self::Vendor { .. })
    }

    pub fn on(self, loops: impl IntoIterator<Item = LoopName>) -> Self {
        Self::On(loops.into_iter().collect(), Box::new(self))
    }

    /// Without the names of its loops.
    pub fn bare(&self) -> &Self {
        if let Self::On(_, directive) = self { directive } else { self }
    }

    fn takes_several_loops(&self) -> bool {
        matches!(self, Self::Interchange(_) | Self::Tile(_))
    }

    /// How deep a nest it needs.
    pub fn depth(&self) -> usize {
        match self {
            Self::Interchange(order) => order.len(),
            Self::Tile(sizes) => sizes.len(),
            Self::Skew(_) => 2,
            _ => 1,
        }
    }
}

/// Whether a vendor may take a name.
pub fn is_free_name(name: &str) -> bool {
    let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_word && name.starts_with(|first: char| !first.is_ascii_digit()) && !RESERVED.contains(&name)
}

/// What the pragma leaves in the IR, as the text of an annotation.
#[derive(Debug, PartialEq, Eq)]
pub struct Marker {
    pub directive: Directive,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { directive, file, line, column } = self;
        write!(f, "xTool {line} {column} {} {file}{directive}", file.len())
    }
}

impl Marker {
    pub fn from_text(text: &str) -> Option<Self> {
        let (line, column, length, rest) =
            text.strip_prefix("xTool ")?.splitn(4, ' ').collect_tuple()?;
        let (file, directive) = rest.split_at_checked(length.parse().ok()?)?;
        let directive = Directive::from_text(directive).ok()?;
        Some(Self {
            directive,
            file: file.into(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }
}

impl fmt::Display for LoopName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tile {
            0 => write!(f, "{}", self.number),
            tile => write!(f, "{}.{tile}", self.number),
        }
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |is: bool, yes, no| if is { yes } else { no };
        let clauses = [
            self.may_use_avx2.then(|| "cpu(avx2)".into()),
            (!self.trips.is_empty()).then(|| format!("trips({})", self.trips.iter().format(","))),
            (self.work > 0).then(|| format!("work({})", self.work)),
            self.has_unit_steps.map(|is| format!("steps({})", word(is, "unit", "other"))),
            self.has_colliding_strides
                .map(|is| format!("strides({})", word(is, "colliding", "spread"))),
        ];
        clauses.into_iter().flatten().try_for_each(|clause| write!(f, " {clause}"))
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interchange(order) if order.is_empty() || order[..] == [1, 0] => {
                write!(f, "interchange")
            }
            Self::Interchange(order) => {
                let order = order.iter().map(|old| old + 1).format(",");
                write!(f, "interchange permutation({order})")
            }
            Self::Tile(sizes) => write!(f, "tile sizes({})", sizes.iter().format(",")),
            Self::Reverse => write!(f, "reverse"),
            Self::Skew(factor) => write!(f, "skew factor({factor})"),
            Self::Distribute => write!(f, "distribute"),
            Self::Fuse => write!(f, "fuse"),
            Self::UnrollAndJam(factor) => write!(f, "unroll_and_jam factor({factor})"),
            Self::Parallel => write!(f, "parallel"),
            Self::Vectorize(width) => write!(f, "vectorize width({width})"),
            Self::Pack => write!(f, "pack"),
            Self::Align => write!(f, "align"),
            Self::When(conditions) => write!(f, "when{conditions}"),
            Self::On(loops, directive) => {
                let text = directive.to_string();
                let (name, clause) = text.split_at(text.find(' ').unwrap_or(text.len()));
                let plural =
                    if directive.takes_several_loops() || loops.len() > 1 { "s" } else { "" };
                write!(f, "{name} loop{plural}({}){clause}", loops.iter().format(","))
            }
            Self::Keep => write!(f, "keep"),
            Self::Report => write!(f, "report"),
            Self::Vendor { name, arguments } => write!(f, "{name}({arguments})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<String, Mistake> {
        Directive::parse(&line.split(' ').collect_vec(), &["hot".into()])
            .map(|found| found.to_string())
    }

    #[test]
    fn arguments_are_evaluated() {
        assert_eq!(
            parse("tile sizes ( ( 1 << 3 ) + 2 * 4 , 0x10u , 010 )").unwrap(),
            "tile sizes(16,16,8)"
        );
        assert_eq!(parse("skew factor ( - 1 )").unwrap(), "skew factor(-1)");
        assert_eq!(parse("hot ( a , ( b ) )").unwrap(), "hot(a, ( b ))");
    }

    #[test]
    fn a_mistake_points_at_its_token() {
        for (line, token, replacement) in [
            ("interchnage", 0, Some("interchange")),
            ("unroll factor ( 4 )", 0, Some("unroll_and_jam")),
            ("tile size ( 4 )", 1, Some("sizes")),
            ("tile sizes ( 4 , 0 )", 5, None),
            ("tile sizes ( 1 / 0 )", 3, None),
            ("interchange permutation ( 1 , 1 )", 3, None),
            ("reverse now", 1, None),
            ("tile loops ( 1 , 2 ) sizes ( 4 )", 9, None),
            ("pack loop ( 2.x )", 3, None),
            ("interchange loops ( 2 , 2 )", 5, None),
            ("vectorize width ( 5 )", 3, None),
            ("when trip ( 6 )", 1, Some("trips")),
            ("skew factor ( 1", 4, None),
        ] {
            let mistake = parse(line).unwrap_err();
            assert_eq!(
                (mistake.token, mistake.replacement.as_deref()),
                (token, replacement),
                "{line}"
            );
        }
    }

    /// Random edits of right lines never panic, and what they leave valid is read back the same.
    #[test]
    fn fuzzed_lines_are_refused_or_round_trip() {
        let lines = [
            "interchange permutation ( 3 , 1 , 2 )",
            "tile sizes ( 8 * 4 , 32 )",
            "skew factor ( - 2 )",
            "hot ( x )",
            "interchange loops ( 2.1 , 1 , 2 )",
            "vectorize loop ( 2 ) width ( 8 )",
            "when trips ( 8 , 1 ) work ( 64 ) steps ( unit )",
            "fuse",
        ];
        let spare =
            "( ) , - << / % 0 1 2 64 0x 9223372036854775807 99999999999999999999 é \"s\" ' tile"
                .split(' ')
                .collect_vec();
        let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let mut tokens = random.choice(lines).unwrap().split(' ').collect_vec();
            for _ in 0..random.usize(1..4) {
                let (at, token) =
                    (random.usize(..tokens.len()), spare[random.usize(..spare.len())]);
                tokens.splice(at..at + random.usize(..2), vec![token; random.usize(1..3)]);
            }
            match Directive::parse(&tokens, &["hot".into()]) {
                Ok(directive) => {
                    assert_eq!(Directive::from_text(&directive.to_string()), Ok(directive));
                    valid += 1;
                }
                Err(mistake) => assert!(mistake.token <= tokens.len()),
            }
        }
        assert!(valid > 1000);
    }
}
