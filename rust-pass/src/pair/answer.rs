//! What can be said of two instructions. The types keep "unknown" from being read as "none".

use smallvec::{SmallVec, smallvec};

use crate::budget::GaveUp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Independent,
    /// For some input, the instructions meet in just these ways.
    Dependent(Vector),
    /// With a vector that covers every possibility, where one says anything.
    Unknown(Doubt, Option<Vector>),
}

impl Answer {
    /// Adds more ways to meet, and any doubt about them.
    pub(super) fn include(&mut self, mut vector: Vector, mut doubt: Option<Doubt>) {
        if vector.is_empty() {
            return;
        }
        if let Self::Unknown(earlier, _) = *self {
            doubt = Some(earlier);
        }
        if let Self::Dependent(earlier) | Self::Unknown(_, Some(earlier)) = self {
            vector.include(earlier.levels.iter().copied());
            vector.same_iteration |= earlier.same_iteration;
        }
        *self = match doubt {
            None => Self::Dependent(vector),
            Some(doubt) => Self::Unknown(doubt, Some(vector)),
        };
    }
}

/// Why two accesses could not be decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A call, or a volatile or atomic access.
    Opaque,
    Irreducible,
    /// They go through different pointers.
    MayOverlap,
    /// A pointer changes from one iteration to the next.
    BaseVaries,
    /// An address depends on data that changes from one iteration to the next.
    Indirect,
    /// An address, a bound or a test uses arithmetic that we do not model.
    NotAffine,
    /// Only some of the bytes may be used.
    Partial,
    Solver(GaveUp),
}

bitflags::bitflags! {
    /// The signs of the destination's iteration number minus the source's. The bits are LLVM's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Directions: u8 {
        const FORWARD = 1;
        const SAME = 2;
        const BACKWARD = 4;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    pub directions: Directions,
    /// Present if every meeting has this distance.
    pub distance: Option<i64>,
}

impl Level {
    pub fn at(distance: i128) -> Self {
        let directions = [Directions::BACKWARD, Directions::SAME, Directions::FORWARD]
            [(distance.signum() + 1) as usize];
        Self { directions, distance: distance.try_into().ok() }
    }

    pub fn towards(directions: Directions) -> Self {
        Self { directions, distance: None }
    }

    pub fn include(&mut self, other: Self) {
        if self.directions.is_empty() {
            *self = other;
        } else if !other.directions.is_empty() {
            self.directions |= other.directions;
            self.distance = self.distance.filter(|_| self.distance == other.distance);
        }
    }

    pub fn reversed(self) -> Self {
        let bits = self.directions.bits();
        let directions = Directions::from_bits_truncate(bits & 2 | bits << 2 | bits >> 2);
        Self { directions, distance: self.distance.and_then(i64::checked_neg) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vector {
    /// One for each loop around both instructions, outermost first.
    pub levels: SmallVec<[Level; 4]>,
    /// The two can meet within one iteration of all those loops.
    pub same_iteration: bool,
}

impl Vector {
    pub fn empty(depth: u32) -> Self {
        Self { levels: smallvec![Level::default(); depth as usize], same_iteration: false }
    }

    pub fn is_empty(&self) -> bool {
        !self.same_iteration && self.levels.first().is_none_or(|level| level.directions.is_empty())
    }

    pub fn include(&mut self, levels: impl IntoIterator<Item = Level>) {
        self.levels.iter_mut().zip(levels).for_each(|(own, other)| own.include(other));
    }
}
