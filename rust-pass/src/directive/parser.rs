//! Reads the tokens of one `#pragma xTool` line.

use itertools::Itertools;

use super::{Conditions, Directive, LoopName, Mistake, RESERVED, UNRESERVED};

const MOST_LOOPS: usize = 8;
const LARGEST_TILE: i64 = 1 << 16;
pub const LARGEST_SKEW: i64 = 64;
const LARGEST_JAM: i64 = 32;
const MOST_LANES: i64 = 128;
/// Loops and the loops over their tiles.
const MOST_LEVELS: usize = 4 * MOST_LOOPS;
const LARGEST_COUNT: i64 = 1 << 30;
const MOST_PARENTHESES: usize = 64;

pub struct Parser<'a> {
    tokens: &'a [&'a str],
    at: usize,
    /// How deep the current expression is, which bounds the stack.
    open: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [&'a str]) -> Self {
        Self { tokens, at: 0, open: 0 }
    }

    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.at).unwrap_or(&"")
    }

    fn take(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token;
        self.at += usize::from(is_there);
        is_there
    }

    pub fn mistake(&self, message: String) -> Mistake {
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

    pub fn directive(&mut self, vendor_clauses: &'a [String]) -> Result<Directive, Mistake> {
        let names =
            RESERVED.into_iter().chain(UNRESERVED).chain(vendor_clauses.iter().map(String::as_str));
        let name = self.word("directive", &names.unique().collect_vec())?;
        if vendor_clauses.iter().any(|own| own == name) {
            return Ok(Directive::Vendor { name: name.into(), arguments: self.free_arguments()? });
        }
        let loops = match name {
            "fuse" | "keep" | "report" | "when" => None,
            "interchange" | "tile" => self.take("loops").then(|| self.loops(MOST_LEVELS)),
            "skew" if self.take("loops") => Some(self.loops(2)),
            _ => self.take("loop").then(|| self.loops(1)),
        };
        let loops = loops.transpose()?;
        let directive = match name {
            "interchange" if loops.is_some() => Directive::Interchange(Vec::new()),
            "interchange" if self.peek().is_empty() => Directive::Interchange(vec![1, 0]),
            "interchange" => {
                self.word("clause", &["permutation"])?;
                Directive::Interchange(self.permutation()?)
            }
            "tile" => {
                self.word("clause", &["sizes"])?;
                let token = self.at + 1;
                let sizes = self.numbers("a tile size", 1, LARGEST_TILE, MOST_LOOPS)?;
                if loops.as_ref().is_some_and(|loops| loops.len() != sizes.len()) {
                    return Err(Mistake {
                        token,
                        ..self.mistake("expected one size for each loop".into())
                    });
                }
                Directive::Tile(sizes)
            }
            "skew" => Directive::Skew(self.clause("factor", -LARGEST_SKEW, LARGEST_SKEW)?),
            "unroll_and_jam" => Directive::UnrollAndJam(self.clause("factor", 1, LARGEST_JAM)?),
            "vectorize" => {
                let (token, width) = (self.at + 2, self.clause("width", 1, MOST_LANES)?);
                if width.count_ones() != 1 {
                    let message = "the width must be a power of two".into();
                    return Err(Mistake { token, ..self.mistake(message) });
                }
                Directive::Vectorize(width)
            }
            "when" => Directive::When(self.conditions()?),
            "reverse" => Directive::Reverse,
            "distribute" => Directive::Distribute,
            "fuse" => Directive::Fuse,
            "parallel" => Directive::Parallel,
            "pack" => Directive::Pack,
            "align" => Directive::Align,
            "keep" => Directive::Keep,
            _ => Directive::Report,
        };
        Ok(match loops {
            Some(loops) => directive.on(loops),
            None => directive,
        })
    }

    fn clause(&mut self, name: &'a str, lo: i64, hi: i64) -> Result<i64, Mistake> {
        self.word("clause", &[name])?;
        Ok(self.numbers(&format!("the {name}"), lo, hi, 1)?[0])
    }

    fn loops(&mut self, most: usize) -> Result<Vec<LoopName>, Mistake> {
        self.expect("(")?;
        let mut loops = Vec::new();
        loop {
            let (number, tile) = self.peek().split_once('.').unwrap_or((self.peek(), "0"));
            let [number, tile] = [number, tile].map(|own| own.parse::<u8>().ok().map(usize::from));
            let name = number.zip(tile).map(|(number, tile)| LoopName { number, tile });
            match name.filter(|name| name.number > 0) {
                Some(name) if !loops.contains(&name) => loops.push(name),
                Some(name) => return Err(self.mistake(format!("loop {name} is named twice"))),
                None => {
                    return Err(self.mistake("expected a loop's number, such as 2 or 2.1".into()));
                }
            }
            self.at += 1;
            if loops.len() == most || !self.take(",") {
                return self.expect(")").map(|()| loops);
            }
        }
    }

    fn conditions(&mut self) -> Result<Conditions, Mistake> {
        let mut conditions = Conditions::default();
        while !self.peek().is_empty() {
            match self.word("clause", &["trips", "work", "steps", "strides", "cpu"])? {
                "trips" => {
                    conditions.trips = self.numbers("a count", 0, LARGEST_COUNT, u8::MAX.into())?
                }
                "work" => conditions.work = self.numbers("a count", 0, LARGEST_COUNT, 1)?[0],
                "cpu" => conditions.may_use_avx2 = self.is_first(["avx2"])?,
                "steps" => conditions.has_unit_steps = Some(self.is_first(["unit", "other"])?),
                _ => {
                    conditions.has_colliding_strides = Some(self.is_first(["colliding", "spread"])?)
                }
            }
        }
        Ok(conditions)
    }

    fn is_first<const N: usize>(&mut self, words: [&'a str; N]) -> Result<bool, Mistake> {
        self.expect("(")?;
        let word = self.word("word", &words)?;
        self.expect(")").map(|()| word == words[0])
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
