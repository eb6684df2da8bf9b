//! Directives, and random stacks of them.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, PartialEq, Eq)]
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
    /// With the text of each clause.
    When(Vec<String>),
    /// It applies to these loops. An `Interchange` with no order of its own puts them in this one.
    On(Vec<LoopName>, Box<Self>),
}

/// `2` is the second loop of a nest as it is written, and `2.1` the first loop over its tiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LoopName {
    pub number: usize,
    pub tile: usize,
}

impl Directive {
    pub fn on(self, loops: impl IntoIterator<Item = LoopName>) -> Self {
        Self::On(loops.into_iter().collect(), self.into())
    }

    /// Whether people mostly apply it last.
    pub fn is_finishing(&self) -> bool {
        matches!(self, Self::Distribute | Self::UnrollAndJam(_) | Self::Parallel)
    }
}

/// A stack for a nest of `depth` loops, in the order of application.
pub fn random(rng: &mut Rng, depth: usize, starts_with_fuse: bool) -> Vec<Directive> {
    let length = [1, 1, 1, 2, 2, 3][rng.usize(..6)];
    let mut stack = Vec::from_iter(starts_with_fuse.then_some(Directive::Fuse));
    while stack.len() < length {
        let directive = random_directive(rng, depth);
        let is_last = stack.len() + 1 == length;
        // Tiles of tiles take long to compile.
        let is_tile = |directive: &Directive| matches!(directive, Directive::Tile(_));
        let is_unusual = directive.is_finishing() && !is_last
            || is_tile(&directive) && stack.iter().any(is_tile)
            || stack.last() == Some(&directive);
        if !is_unusual || rng.u8(..5) == 0 {
            stack.push(directive);
        }
    }
    stack
}

fn random_directive(rng: &mut Rng, depth: usize) -> Directive {
    match rng.u8(if depth == 1 { 7..16 } else { 0..16 }) {
        0..5 => {
            let mut order = Vec::from_iter(0..rng.usize(2..=depth));
            while order.is_sorted() {
                rng.shuffle(&mut order);
            }
            Directive::Interchange(order)
        }
        5..7 => Directive::Skew([1, 1, 1, 2, -1, -2][rng.usize(..6)]),
        7..10 => {
            let loops = rng.usize(1..=depth.min(3)).max(rng.usize(1..=depth.min(2)));
            let size = |_| [1, 2, 3, 3, 4, 4, 4, 5, 8, 32][rng.usize(..10)];
            Directive::Tile((0..loops).map(size).collect())
        }
        10..12 => Directive::Reverse,
        12 => Directive::Distribute,
        13 => Directive::UnrollAndJam(rng.i64(2..=4)),
        14 if depth > 1 => Directive::UnrollAndJam(2),
        14 => Directive::Distribute,
        _ => Directive::Parallel,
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

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interchange(order) if order.len() <= 2 => write!(f, "interchange"),
            Self::Interchange(order) => {
                let places = Vec::from_iter(order.iter().map(|old| (old + 1).to_string()));
                write!(f, "interchange permutation({})", places.join(","))
            }
            Self::Tile(sizes) => {
                let sizes = Vec::from_iter(sizes.iter().map(i64::to_string));
                write!(f, "tile sizes({})", sizes.join(","))
            }
            Self::Reverse => write!(f, "reverse"),
            Self::Skew(factor) => write!(f, "skew factor({factor})"),
            Self::Distribute => write!(f, "distribute"),
            Self::Fuse => write!(f, "fuse"),
            Self::UnrollAndJam(factor) => write!(f, "unroll_and_jam factor({factor})"),
            Self::Parallel => write!(f, "parallel"),
            Self::Vectorize(width) => write!(f, "vectorize width({width})"),
            Self::Pack => write!(f, "pack"),
            Self::Align => write!(f, "align"),
            Self::When(clauses) => {
                write!(f, "when")?;
                clauses.iter().try_for_each(|clause| write!(f, " {clause}"))
            }
            Self::On(loops, directive) => {
                let text = directive.to_string();
                let (name, clause) = text.split_at(text.find(' ').unwrap_or(text.len()));
                let takes_several = matches!(**directive, Self::Interchange(_) | Self::Tile(_));
                let keyword = if takes_several { "loops" } else { "loop" };
                let loops = Vec::from_iter(loops.iter().map(LoopName::to_string)).join(",");
                write!(f, "{name} {keyword}({loops}){clause}")
            }
        }
    }
}
