//! Atoms: the unknowns that every expression of a function is linear in.
//!
//! A compound atom is a total function of its parts, so defining it asserts nothing about them.
//! Constructors fold what they can, and return `None` when a result would be too large.

use std::cell::Cell;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use index_vec::IndexVec;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::math::{self, Formula, Interval, Linear, Term, Var};
use crate::model::{BlockId, LoopId, Order, ValueId};

const MOST_WEIGHT: u32 = 120;
const MOST_DEGREE: usize = 5;
/// Wraps at this width and above do not happen in ordinary use, so a condition may rule them out.
const WIDE: u32 = 31;

pub type Factors = SmallVec<[Var; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "choices are too common to allocate for")]
pub enum Kind {
    /// The number of the current iteration, from 0.
    Counter(LoopId),
    /// A value that we do not see into, as seen from this loop depth.
    Value {
        id: ValueId,
        signed: bool,
        depth: u32,
    },
    /// 1 if control gets to a block from its dominator, through the given edge if there is one.
    Path(Option<BlockId>, BlockId),
    /// The number of a loop's last iteration.
    Last(LoopId),
    Product(Factors),
    /// `of / by`, rounded down. With `is_wrap`, it counts overflows.
    Floor {
        of: Linear,
        by: i128,
        is_wrap: bool,
    },
    Choice {
        when: Formula,
        then: Linear,
        otherwise: Linear,
        is_wrap: bool,
    },
}

impl Kind {
    /// The arms of a choice that picks the larger one (true) or the smaller one (false).
    pub fn as_extremum(&self) -> Option<(bool, [&Linear; 2])> {
        let Self::Choice { when: Formula::NonNegative(margin), then, otherwise, .. } = self else {
            return None;
        };
        let gap = then - otherwise;
        let is_gap = |gap: &Linear| matches!((gap - margin).as_constant(), Some(0 | 1));
        let is_maximum = is_gap(&gap);
        (is_maximum || is_gap(&-gap)).then_some((is_maximum, [then, otherwise]))
    }

    /// Whether it is `max(n, 0)`, which is how flang works out the extent of a dimension.
    pub fn is_extent(&self) -> bool {
        self.as_extremum()
            .is_some_and(|(is_maximum, arms)| is_maximum && arms.iter().any(|arm| arm.is_zero()))
    }

    pub fn is_wrap(&self) -> bool {
        matches!(self, Self::Floor { is_wrap: true, .. } | Self::Choice { is_wrap: true, .. })
    }
}

bitflags::bitflags! {
    /// What an expression holds, at any depth.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u8 {
        const COUNTER = 1;
        const POINTER = 2;
        /// A value that is not free: it follows from others in a way that we do not model.
        const DERIVED = 4;
        const PRODUCT = 8;
        /// A floor or a choice.
        const PIECEWISE = 16;
        const WRAP = 32;
        /// A value that a loop gets from memory or from a call.
        const DATA = 64;
        /// Which way control went, where we do not know why.
        const PATH = 128;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The depth of the innermost loop in which the expression changes.
    pub depth: u32,
    /// The same, counting only what is not a counter.
    pub data_depth: u32,
    pub traits: Traits,
    /// One bit for each simple atom; atoms may share a bit.
    pub mask: u64,
    /// How many atoms it would take to write the expression out.
    pub weight: u32,
}

impl Summary {
    pub fn join(self, other: Self) -> Self {
        Self {
            depth: self.depth.max(other.depth),
            data_depth: self.data_depth.max(other.data_depth),
            traits: self.traits | other.traits,
            mask: self.mask | other.mask,
            weight: self.weight + other.weight,
        }
    }

    pub fn has(self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }
}

pub struct Atom {
    pub kind: Kind,
    /// Holds wherever the atom is used.
    pub range: Interval,
    pub summary: Summary,
    /// Its narrower range at the place that asked last, and the edition of that place's ranges.
    pub latest_range: Cell<(u64, Interval)>,
}

pub struct Atoms {
    table: IndexVec<Var, Atom>,
    /// Each atom, with the hash of its kind.
    known: HashTable<(u64, Var)>,
    simple: u32,
    editions: Cell<u64>,
}

impl std::ops::Index<Var> for Atoms {
    type Output = Atom;

    fn index(&self, var: Var) -> &Atom {
        &self.table[var]
    }
}

/// The values of an integer type.
pub fn type_range(width: u32, order: Order) -> Interval {
    let lo = if order == Order::Signed { -(1 << (width - 1)) } else { 0 };
    Interval::new(lo, lo + (1 << width) - 1)
}

/// An expression that is equal modulo `2^width`, with the smallest numbers.
pub fn reduced(expression: Linear, width: u32) -> Linear {
    expression.map_numbers(|number| number << (128 - width) >> (128 - width))
}

impl Atoms {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            table: IndexVec::with_capacity(capacity),
            known: HashTable::with_capacity(capacity),
            simple: 0,
            editions: Cell::new(0),
        }
    }

    pub fn new_edition(&self) -> u64 {
        self.editions.update(|edition| edition + 1);
        self.editions.get()
    }

    /// The atom of this kind, or else the hash under which to add it.
    fn find(&self, kind: &Kind) -> Result<Var, u64> {
        let hash = FxBuildHasher.hash_one(kind);
        self.known.find(hash, |entry| self[entry.1].kind == *kind).map(|entry| entry.1).ok_or(hash)
    }

    fn add(&mut self, hash: u64, kind: Kind, range: Interval, summary: Summary) -> Var {
        let atom = Atom { kind, range, summary, latest_range: Cell::new((0, range)) };
        self.known.insert_unique(hash, (hash, self.table.push(atom)), |entry| entry.0).get().1
    }

    pub fn range(&self, expression: &Linear) -> Interval {
        self.range_given(expression, &|var| self[var].range)
    }

    /// The range of an expression, given those of its atoms. It knows `x - 8*floor(x/8)` for a remainder.
    pub fn range_given(
        &self,
        expression: &Linear,
        range_of: &impl Fn(Var) -> Interval,
    ) -> Interval {
        let plain = expression.range(range_of);
        for &Term(var, factor) in expression.terms().iter().rev() {
            if let Kind::Floor { of, by, .. } = &self[var].kind
                && let Some((times, rest)) =
                    without_remainder(expression, Term(var, factor), of, *by)
            {
                return plain.meet(
                    Interval::new(0, by - 1).scale(times) + self.range_given(&rest, range_of),
                );
            }
        }
        plain
    }

    pub fn summary(&self, expression: &Linear) -> Summary {
        expression.vars().fold(Summary::default(), |sum, var| sum.join(self[var].summary))
    }

    pub fn formula_summary(&self, formula: &Formula) -> Summary {
        formula.fold(Summary::default(), &|sum, expression| sum.join(self.summary(expression)))
    }

    pub fn simplify(&self, formula: Formula) -> Formula {
        formula.simplified(&|var| self[var].range)
    }

    /// An atom with no parts, which changes in the loops down to `depth`.
    pub fn simple(&mut self, kind: Kind, range: Interval, depth: u32, traits: Traits) -> Var {
        self.find(&kind).unwrap_or_else(|hash| {
            let data_depth = if traits.contains(Traits::COUNTER) { 0 } else { depth };
            let mask = 1 << (self.simple % 64);
            self.simple += 1;
            self.add(hash, kind, range, Summary { depth, data_depth, traits, mask, weight: 1 })
        })
    }

    pub fn counter(&mut self, id: LoopId, depth: u32) -> Var {
        self.simple(Kind::Counter(id), Interval::at_least(0), depth, Traits::COUNTER)
    }

    fn compound(&mut self, kind: Kind, mut summary: Summary, traits: Traits) -> Option<Linear> {
        let hash = match self.find(&kind) {
            Ok(known) => return Some(known.into()),
            Err(hash) => hash,
        };
        let range = self.range_of_parts(&kind, &|var| self[var].range);
        if let Some(value) = range.as_point() {
            return Some(value.into());
        }
        summary.traits |= traits;
        summary.weight += 1;
        (summary.weight <= MOST_WEIGHT).then(|| self.add(hash, kind, range, summary).into())
    }

    /// The range of a compound atom, given those of its parts.
    pub fn range_of_parts(&self, kind: &Kind, range_of: &impl Fn(Var) -> Interval) -> Interval {
        match kind {
            Kind::Product(factors) => {
                factors.iter().fold(Interval::point(1), |r, &f| r * range_of(f))
            }
            Kind::Floor { of, by, .. } => self.range_given(of, range_of).floor_div(*by),
            Kind::Choice { when: Formula::NonNegative(margin), then, otherwise, .. } => {
                // The test often bounds the arm that it picks, as in a minimum.
                let given = |arm: &Linear, margin: &Linear| {
                    let (least, most) =
                        ((arm - margin).range(range_of), (arm + margin).range(range_of));
                    self.range_given(arm, range_of).meet(Interval::new(least.lo, most.hi))
                };
                given(then, margin).hull(given(otherwise, &(-margin.clone() - 1)))
            }
            Kind::Choice { then, otherwise, .. } => {
                self.range_given(then, range_of).hull(self.range_given(otherwise, range_of))
            }
            _ => Interval::ALL,
        }
    }

    /// Whether an atom is a factor of some product in an expression.
    pub fn multiplies(&self, expression: &Linear, atom: Var) -> bool {
        expression.vars().any(|var| var != atom && self.factors(var).contains(&atom))
    }

    pub fn factors(&self, var: Var) -> Factors {
        if let Kind::Product(factors) = &self[var].kind { factors.clone() } else { smallvec![var] }
    }

    /// The product of sorted atoms, none of which is a product.
    pub fn monomial(&mut self, factors: Factors) -> Option<Linear> {
        match factors[..] {
            [] => Some(1.into()),
            [single] => Some(single.into()),
            _ if factors.len() > MOST_DEGREE => None,
            _ => {
                let summary =
                    factors.iter().fold(Summary::default(), |s, &f| s.join(self[f].summary));
                self.compound(Kind::Product(factors), summary, Traits::PRODUCT)
            }
        }
    }

    pub fn multiply(&mut self, left: &Linear, right: &Linear) -> Option<Linear> {
        let mut product = right.scaled(left.constant)?;
        product.add_scaled(&left.only(|_, _| true), right.constant)?;
        for &Term(a, a_factor) in left.terms() {
            for &Term(b, b_factor) in right.terms() {
                let mut factors = self.factors(a);
                factors.extend(self.factors(b));
                factors.sort();
                product.add_scaled(&self.monomial(factors)?, math::product(a_factor, b_factor)?)?;
            }
        }
        product.is_modest().then_some(product)
    }

    /// `of / by`, rounded down, for a positive `by`.
    pub fn floor(&mut self, of: &Linear, by: i128) -> Option<Linear> {
        let whole = (of.only(|_, factor| factor % by == 0) + of.constant).divided(by);
        let rest = of.only(|_, factor| factor % by != 0) + of.constant.rem_euclid(by);
        Some(&whole + &self.floor_atom(rest, by, false)?)
    }

    pub(super) fn floor_atom(&mut self, of: Linear, by: i128, is_wrap: bool) -> Option<Linear> {
        if let Some(value) = self.range(&of).floor_div(by).as_point() {
            return Some(value.into());
        }
        let common = math::gcd(of.content(), by);
        if common == by {
            return Some(of.divided(by));
        }
        let summary = self.summary(&of);
        let kind = Kind::Floor { of: of.divided(common), by: by / common, is_wrap };
        self.compound(kind, summary, piecewise(is_wrap))
    }

    /// `of` modulo a positive `by`, never negative.
    pub fn remainder(&mut self, of: &Linear, by: i128) -> Option<Linear> {
        // All tests of one parity come down to one atom.
        if by == 2 {
            let odd =
                of.only(|_, factor| factor % 2 != 0).map_numbers(|number| number.abs().min(1));
            let parity = &odd + &self.floor(&odd, 2)?.scaled(-2)?;
            return Some(if of.constant % 2 == 0 { parity } else { -parity + 1 });
        }
        Some(of + &self.floor(of, by)?.scaled(-by)?)
    }

    pub fn choice(&mut self, when: Formula, then: &Linear, otherwise: &Linear) -> Option<Linear> {
        self.choice_atom(when, then, otherwise, false)
    }

    pub(super) fn choice_atom(
        &mut self,
        when: Formula,
        then: &Linear,
        otherwise: &Linear,
        is_wrap: bool,
    ) -> Option<Linear> {
        let when = match self.simplify(when) {
            Formula::Constant(holds) => return Some(if holds { then } else { otherwise }.clone()),
            _ if then == otherwise => return Some(then.clone()),
            when => when,
        };
        if !is_wrap
            && let Some(line) = choice_as_line(&when, then, otherwise, |margin| self.range(margin))
        {
            return Some(line);
        }
        let common = then.only(|var, factor| otherwise.factor(var) == factor);
        let (then, otherwise) = (then - &common, otherwise - &common);
        // Keep what both arms are a multiple of in sight, for the divisibility tests.
        let numbers = [then.content(), then.constant, otherwise.content(), otherwise.constant];
        let unit = numbers.into_iter().fold(0, math::gcd);
        let summary = self.formula_summary(&when);
        let mut summary = summary.join(self.summary(&then)).join(self.summary(&otherwise));
        summary.traits.remove(Traits::POINTER);
        let kind = Kind::Choice {
            when,
            then: then.divided(unit),
            otherwise: otherwise.divided(unit),
            is_wrap,
        };
        Some(&common + &self.compound(kind, summary, piecewise(is_wrap))?.scaled(unit)?)
    }

    pub fn minimum(&mut self, a: &Linear, b: &Linear) -> Option<Linear> {
        self.choice(Formula::at_most(a, b), a, b)
    }

    pub fn maximum(&mut self, a: &Linear, b: &Linear) -> Option<Linear> {
        self.choice(Formula::at_most(b, a), a, b)
    }

    /// The value of a `width`-bit integer that equals `expression` modulo `2^width`.
    pub fn wrap(&mut self, expression: Linear, width: u32, order: Order) -> Option<Linear> {
        let range = type_range(width, order);
        if range.covers(self.range(&expression)) {
            return Some(expression);
        }
        let above_least = reduced(expression, width) - range.lo;
        let wrapped = match width {
            WIDE.. => {
                &above_least
                    + &self
                        .floor_atom(above_least.clone(), 1 << width, true)?
                        .scaled(-1 << width)?
            }
            _ => self.remainder(&above_least, 1 << width)?,
        };
        Some(wrapped + range.lo)
    }

    /// Reads the bits of a `width`-bit integer in the other order.
    pub fn reinterpret(&mut self, mut value: Linear, width: u32, from: Order) -> Option<Linear> {
        if value.terms().iter().any(|term| term.1.trailing_zeros() >= width) {
            return self.wrap(value, width, super::other(from));
        }
        let (flips, change) = match from {
            Order::Signed => (Formula::negative(value.clone()), 1 << width),
            Order::Unsigned => {
                (Formula::non_negative(value.clone() - (1 << (width - 1))), -1 << width)
            }
        };
        value.add_scaled(&self.choice_atom(flips, &1.into(), &0.into(), width >= WIDE)?, change)?;
        Some(value)
    }

    /// If an expression holds a minimum or a maximum: whether it is the larger of two others, and those.
    pub fn as_extremum(&self, expression: &Linear) -> Option<(bool, [Linear; 2])> {
        expression.terms().iter().find_map(|&Term(var, factor)| {
            let (is_maximum, arms) = self[var].kind.as_extremum()?;
            let rest = expression - &Linear::term(var, factor);
            let [a, b] = arms.map(|arm| Some(&rest + &arm.scaled(factor)?));
            Some((is_maximum == (factor > 0), [a?, b?]))
        })
    }

    /// Whether an expression holds a simple atom, at any depth outside the tests of choices.
    pub fn mentions(&self, expression: &Linear, atom: Var) -> bool {
        expression.vars().any(|var| match &self[var].kind {
            Kind::Product(factors) => {
                factors.iter().any(|&factor| self.mentions(&factor.into(), atom))
            }
            Kind::Floor { of, .. } => self.mentions(of, atom),
            Kind::Choice { then, otherwise, .. } => {
                self.mentions(then, atom) || self.mentions(otherwise, atom)
            }
            _ => var == atom,
        })
    }

    /// The same, with the tests of choices.
    pub fn depends_on(&self, expression: &Linear, atom: Var) -> bool {
        expression.vars().any(|var| match &self[var].kind {
            Kind::Product(factors) => factors.iter().any(|&own| self.depends_on(&own.into(), atom)),
            Kind::Floor { of, .. } => self.depends_on(of, atom),
            Kind::Choice { when, then, otherwise, .. } => {
                [then, otherwise].iter().any(|arm| self.depends_on(arm, atom))
                    || when.fold(false, &|found, side| found || self.depends_on(side, atom))
            }
            _ => var == atom,
        })
    }

    /// The terms that are pointers themselves.
    pub fn pointer_part(&self, expression: &Linear) -> Linear {
        expression.only(|var, _| {
            matches!(self[var].kind, Kind::Value { .. }) && self[var].summary.has(Traits::POINTER)
        })
    }

    /// Splits an expression into `start + slope * counter`, if neither part changes with it.
    pub fn as_line(&mut self, expression: &Linear, counter: Var) -> Option<(Linear, Linear)> {
        let depth = self[counter].summary.depth;
        let start = expression.only(|var, _| self[var].summary.depth < depth) + expression.constant;
        let mut slope = Linear::default();
        for &Term(var, factor) in (expression - &start).terms() {
            let mut others = self.factors(var);
            others.remove(others.iter().position(|&other| other == counter)?);
            if others.iter().any(|&other| self[other].summary.depth >= depth) {
                return None;
            }
            slope.add_scaled(&self.monomial(others)?, factor)?;
        }
        Some((start, slope))
    }
}

/// A choice between constants is linear if its test is of one bit.
pub fn choice_as_line(
    when: &Formula,
    then: &Linear,
    otherwise: &Linear,
    range_of: impl Fn(&Linear) -> Interval,
) -> Option<Linear> {
    let Formula::NonNegative(margin) = when else { return None };
    let is_bit = then.terms() == otherwise.terms() && range_of(margin) == Interval::new(-1, 0);
    Some(then + &is_bit.then(|| margin.scaled(then.constant - otherwise.constant))??)
}

/// Splits an expression into a multiple of `of` modulo `by`, whose floor is `term`, and the rest.
pub fn without_remainder(
    expression: &Linear,
    Term(floor, factor): Term,
    of: &Linear,
    by: i128,
) -> Option<(i128, Linear)> {
    let times = -math::floor_div(factor, by);
    let is_there = math::product(times, by) == Some(-factor)
        && of
            .terms()
            .iter()
            .all(|&Term(var, own)| math::product(own, times) == Some(expression.factor(var)));
    let mut rest = is_there.then(|| expression.clone())?;
    rest.add_term(floor, -factor);
    rest.add_scaled(of, -times)?;
    Some((times, rest))
}

fn piecewise(is_wrap: bool) -> Traits {
    if is_wrap { Traits::PIECEWISE | Traits::WRAP } else { Traits::PIECEWISE }
}
