use std::rc::Rc;

use super::{Interval, Linear, Var};

/// A condition on integers, with negation pushed into the comparisons.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    Constant(bool),
    NonNegative(Linear),
    Zero(Linear),
    All(Rc<[Formula]>),
    Any(Rc<[Formula]>),
}

impl Formula {
    pub const TRUE: Self = Self::Constant(true);
    pub const FALSE: Self = Self::Constant(false);

    pub fn non_negative(expression: Linear) -> Self {
        match expression.content() {
            0 => Self::Constant(expression.constant >= 0),
            1 => Self::NonNegative(expression),
            content => Self::NonNegative(expression.divided(content)),
        }
    }

    pub fn positive(expression: Linear) -> Self {
        Self::non_negative(expression - 1)
    }

    pub fn negative(expression: Linear) -> Self {
        Self::positive(-expression)
    }

    pub fn at_most(small: &Linear, large: &Linear) -> Self {
        Self::non_negative(large - small)
    }

    pub fn zero(expression: Linear) -> Self {
        match expression.content() {
            0 => Self::Constant(expression.constant == 0),
            1 => Self::Zero(expression),
            content if expression.constant % content != 0 => Self::FALSE,
            content => Self::Zero(expression.divided(content)),
        }
    }

    pub fn within(expression: &Linear, range: Interval) -> Self {
        let lower = range.lower().map(|lo| Self::non_negative(expression.clone() - lo));
        let upper = range.upper().map(|hi| Self::non_negative(-expression.clone() + hi));
        Self::all(lower.into_iter().chain(upper))
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(parts, false)
    }

    pub fn select(when: Self, then: Self, otherwise: Self) -> Self {
        Self::any([Self::all([when.negated(), otherwise]), Self::all([when, then])])
    }

    /// Joins with "and" if `neutral` is true, else with "or".
    fn joined(parts: impl IntoIterator<Item = Self>, neutral: bool) -> Self {
        let mut kept = smallvec::SmallVec::<[Self; 2]>::new();
        for part in parts {
            match (part, neutral) {
                (Self::Constant(value), _) if value == neutral => {}
                (decisive @ Self::Constant(_), _) => return decisive,
                (Self::All(inner), true) | (Self::Any(inner), false) => {
                    kept.extend(inner.iter().cloned());
                }
                (part, _) if kept.contains(&part) => {}
                (part, _) => kept.push(part),
            }
        }
        match (kept.len(), neutral) {
            (0 | 1, _) => kept.pop().unwrap_or(Self::Constant(neutral)),
            (_, true) => Self::All(kept.into_iter().collect()),
            (_, false) => Self::Any(kept.into_iter().collect()),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::NonNegative(e) => Self::NonNegative(-e.clone() - 1),
            Self::Zero(e) => Self::any([Self::positive(e.clone()), Self::negative(e.clone())]),
            Self::All(parts) => Self::any(parts.iter().map(Self::negated)),
            Self::Any(parts) => match self.as_nonzero() {
                Some(e) => Self::Zero(e),
                None => Self::all(parts.iter().map(Self::negated)),
            },
        }
    }

    /// The `e` of a formula that says `e != 0`.
    pub fn as_nonzero(&self) -> Option<Linear> {
        let Self::Any(parts) = self else { return None };
        let [Self::NonNegative(above), Self::NonNegative(below)] = &parts[..] else {
            return None;
        };
        ((above + below).as_constant() == Some(-2)).then(|| above.clone() + 1)
    }

    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::Constant(true) => &[],
            Self::All(parts) => parts,
            single => std::slice::from_ref(single),
        }
    }

    /// Rebuilds the formula with each expression replaced.
    pub fn map(&self, map: &mut impl FnMut(&Linear) -> Option<Linear>) -> Option<Self> {
        Some(match self {
            Self::Constant(_) => self.clone(),
            Self::NonNegative(e) => Self::non_negative(map(e)?),
            Self::Zero(e) => Self::zero(map(e)?),
            Self::All(parts) | Self::Any(parts) => {
                let parts: Option<Vec<_>> = parts.iter().map(|part| part.map(map)).collect();
                Self::joined(parts?, matches!(self, Self::All(_)))
            }
        })
    }

    /// Folds an accumulator over every expression.
    pub fn fold<T>(&self, start: T, step: &impl Fn(T, &Linear) -> T) -> T {
        match self {
            Self::Constant(_) => start,
            Self::NonNegative(e) | Self::Zero(e) => step(start, e),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().fold(start, |sum, part| part.fold(sum, step))
            }
        }
    }

    pub fn comparisons(&self) -> usize {
        self.fold(0, &|count, _| count + 1)
    }

    /// Drops the comparisons that the variables' ranges decide.
    pub fn simplified(self, range_of: &impl Fn(Var) -> Interval) -> Self {
        match &self {
            Self::Constant(_) => self,
            Self::NonNegative(e) => match e.range(range_of) {
                range if range.lo >= 0 => Self::TRUE,
                range if range.hi < 0 => Self::FALSE,
                _ => self,
            },
            Self::Zero(e) => match e.range(range_of) {
                range if range.as_point() == Some(0) => Self::TRUE,
                range if !range.contains(0) => Self::FALSE,
                range if range.lo == 0 => Self::NonNegative(-e.clone()),
                range if range.hi == 0 => Self::NonNegative(e.clone()),
                _ => self,
            },
            Self::All(parts) | Self::Any(parts) => {
                let parts = parts.iter().map(|part| part.clone().simplified(range_of));
                Self::joined(parts, matches!(self, Self::All(_)))
            }
        }
    }

    /// Whether a point satisfies the formula. A comparison that overflows counts as failed.
    pub fn holds_at(&self, point: &[i128]) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::NonNegative(e) => e.value_at(point).is_some_and(|value| value >= 0),
            Self::Zero(e) => e.value_at(point) == Some(0),
            Self::All(parts) => parts.iter().all(|part| part.holds_at(point)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_at(point)),
        }
    }
}
