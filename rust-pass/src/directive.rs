//! The directives of `#pragma xTool`, and their grammar.

use std::fmt;

use itertools::Itertools;

const MOST_LOOPS: usize = 8;
const LARGEST_TILE: i64 = 1 << 16;
const LARGEST_SKEW: i64 = 64;
const LARGEST_JAM: i64 = 32;
const MOST_PARENTHESES: usize = 64;

/// Each name, with its clause.
const GRAMMAR: &[(&str, Option<&str>)] = &[
    ("interchange", Some("permutation")),
    ("tile", Some("sizes")),
    ("reverse", None),
    ("skew", Some("factor")),
    ("distribute", None),
    ("fuse", None),
    ("unroll_and_jam", Some("factor")),
    ("parallel", None),
    ("keep", None),
    ("report", None),
];

#[derive(Clone, Debug, PartialEq, Eq)]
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
        let mut parser = Parser { tokens, at: 0, open: 0 };
        let directive = parser.directive(vendor_clauses)?;
        match parser.peek() {
            "" => Ok(directive),
            extra => Err(parser.mistake(format!("unexpected '{extra}' after '{directive}'"))),
        }
    }

    /// Reads what `Display` wrote. A name that is not ours is a vendor's.
    pub fn from_text(text: &str) -> Result<Self, Mistake> {
        let (name, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
        if !is_directive(name) {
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
    is_word && name.starts_with(|first: char| !first.is_ascii_digit()) && !is_directive(name)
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

fn is_directive(name: &str) -> bool {
    GRAMMAR.iter().any(|entry| entry.0 == name)
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interchange(order) if order[..] == [1, 0] => write!(f, "interchange"),
            Self::Interchange(order) => {
                write!(
                    f,
                    "interchange permutation({})",
                    order.iter().map(|old| old + 1).format(",")
                )
            }
            Self::Tile(sizes) => write!(f, "tile sizes({})", sizes.iter().format(",")),
            Self::Reverse => write!(f, "reverse"),
            Self::Skew(factor) => write!(f, "skew factor({factor})"),
            Self::Distribute => write!(f, "distribute"),
            Self::Fuse => write!(f, "fuse"),
            Self::UnrollAndJam(factor) => write!(f, "unroll_and_jam factor({factor})"),
            Self::Parallel => write!(f, "parallel"),
            Self::Keep => write!(f, "keep"),
            Self::Report => write!(f, "report"),
            Self::Vendor { name, arguments } => write!(f, "{name}({arguments})"),
        }
    }
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    at: usize,
    /// How deep the current expression is, which bounds the stack.
    open: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).unwrap_or(&"")
    }

    fn take(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token;
        self.at += usize::from(is_there);
        is_there
    }

    fn mistake(&self, message: String) -> Mistake {
        Mistake { token: self.at, message, replacement: None }
    }

    /// One of some words. The mistake suggests the nearest, if it is near.
    fn word(&mut self, what: &str, words: &[&'a str]) -> Result<&'a str, Mistake> {
        let found = self.peek();
        if let Some(word) = words.iter().find(|word| self.take(word)) {
            return Ok(word);
        }
        let distance = |word: &&&str| strsim::damerau_levenshtein(&found.to_lowercase(), word);
        let is_near = |word: &&&str| {
            distance(word) <= word.len().div_ceil(3) || found.len() > 3 && word.starts_with(found)
        };
        Err(match words.iter().filter(is_near).min_by_key(distance) {
            Some(word) => Mistake {
                replacement: Some(word.to_string()),
                ..self.mistake(format!("unknown {what} '{found}'; did you mean '{word}'?"))
            },
            None => self.mistake(format!("expected a {what}: '{}'", words.iter().format("', '"))),
        })
    }

    fn directive(&mut self, vendor_clauses: &'a [String]) -> Result<Directive, Mistake> {
        let names =
            GRAMMAR.iter().map(|entry| entry.0).chain(vendor_clauses.iter().map(String::as_str));
        let name = self.word("directive", &names.collect_vec())?;
        let Some(&(_, clause)) = GRAMMAR.iter().find(|entry| entry.0 == name) else {
            return Ok(Directive::Vendor { name: name.into(), arguments: self.free_arguments()? });
        };
        if name == "interchange" && self.peek().is_empty() {
            return Ok(Directive::Interchange(vec![1, 0]));
        }
        if let Some(clause) = clause {
            self.word("clause", &[clause])?;
        }
        Ok(match name {
            "interchange" => Directive::Interchange(self.permutation()?),
            "tile" => Directive::Tile(self.numbers("a tile size", 1, LARGEST_TILE, MOST_LOOPS)?),
            "skew" => {
                Directive::Skew(self.numbers("the factor", -LARGEST_SKEW, LARGEST_SKEW, 1)?[0])
            }
            "unroll_and_jam" => {
                Directive::UnrollAndJam(self.numbers("the factor", 1, LARGEST_JAM, 1)?[0])
            }
            "reverse" => Directive::Reverse,
            "distribute" => Directive::Distribute,
            "fuse" => Directive::Fuse,
            "parallel" => Directive::Parallel,
            "keep" => Directive::Keep,
            _ => Directive::Report,
        })
    }

    fn permutation(&mut self) -> Result<Vec<usize>, Mistake> {
        let token = self.at + 1;
        let order = self.numbers("a loop's place", 1, MOST_LOOPS as i64, MOST_LOOPS)?;
        let count = order.len().max(2) as i64;
        if !order.iter().copied().sorted().eq(1..=count) {
            let message = format!("a permutation of {count} loops has each of 1 to {count} once");
            return Err(Mistake { token, message, replacement: None });
        }
        Ok(order.iter().map(|&place| place as usize - 1).collect())
    }

    fn free_arguments(&mut self) -> Result<String, Mistake> {
        if !self.take("(") {
            return Ok(String::new());
        }
        let (start, mut depth) = (self.at, 1);
        while depth > 0 {
            match self.peek() {
                "" => return Err(self.mistake("expected ')'".into())),
                token => depth += i32::from(token == "(") - i32::from(token == ")"),
            }
            self.at += 1;
        }
        Ok(self.tokens[start..self.at - 1].join(" ").replace(" ,", ","))
    }

    fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        self.take(token).then_some(()).ok_or_else(|| self.mistake(format!("expected '{token}'")))
    }

    fn numbers(&mut self, what: &str, lo: i64, hi: i64, most: usize) -> Result<Vec<i64>, Mistake> {
        self.expect("(")?;
        let mut numbers = Vec::new();
        loop {
            let token = self.at;
            let number = self.expression(0)?.filter(|number| (lo..=hi).contains(number));
            let message = format!("{what} must be from {lo} to {hi}");
            numbers.push(number.ok_or(Mistake { token, message, replacement: None })?);
            if numbers.len() == most || !self.take(",") {
                return self.expect(")").map(|()| numbers);
            }
        }
    }

    /// Operators that bind at least as tightly as `level`. The value is absent if it overflows.
    fn expression(&mut self, level: usize) -> Result<Option<i64>, Mistake> {
        const LEVELS: [&[&str]; 3] = [&["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut value = self.expression(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.take(operator)) {
            value = value.zip(self.expression(level + 1)?).and_then(|(a, b)| match operator {
                "<<" => a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?),
                ">>" => a.checked_shr(b.try_into().ok()?),
                "+" => a.checked_add(b),
                "-" => a.checked_sub(b),
                "*" => a.checked_mul(b),
                "/" => a.checked_div(b),
                _ => a.checked_rem(b),
            });
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Option<i64>, Mistake> {
        self.open += 1;
        if self.open > MOST_PARENTHESES {
            return Err(self.mistake("this expression is nested too deeply".into()));
        }
        let value = if self.take("-") {
            self.operand()?.and_then(i64::checked_neg)
        } else if self.take("+") {
            self.operand()?
        } else if self.take("(") {
            let value = self.expression(0)?;
            self.expect(")")?;
            value
        } else {
            self.literal()?
        };
        self.open -= 1;
        Ok(value)
    }

    fn literal(&mut self) -> Result<Option<i64>, Mistake> {
        let text = self.peek().to_lowercase().replace('\'', "");
        let digits = text.trim_end_matches(['u', 'l', 'z']);
        let prefixed = [("0x", 16), ("0b", 2), ("0", 8)].into_iter().find_map(|(prefix, radix)| {
            Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix))
        });
        let (digits, radix) = prefixed.unwrap_or((digits, 10));
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(self.mistake("expected an integer, or a macro that expands to one".into()));
        }
        self.at += 1;
        Ok(i64::from_str_radix(digits, radix).ok())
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
