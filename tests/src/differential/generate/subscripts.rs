//! Array elements and their subscripts.

use fastrand::Rng;

use super::{Generator, pick};
use crate::differential::kernel::{
    ARRAYS, Affine, Kernel, Parameter, Passing, Place, Storage, Style, Subscript, Variable,
};

/// For each array, the levels that its subscripts mostly follow, the row's first.
pub fn usual_counters(rng: &mut Rng, kernel: &Kernel) -> [Vec<usize>; ARRAYS] {
    let in_order = Vec::from_iter(0..kernel.depth);
    let mut counters = [(); ARRAYS].map(|()| in_order.clone());
    counters.iter_mut().for_each(|levels| rng.shuffle(levels));
    // A walk down the columns is what makes an interchange pay.
    let by_columns = Vec::from_iter(in_order.iter().rev().copied());
    match kernel.style {
        Style::Ring | Style::Interleaved if rng.u8(..4) != 0 => counters.fill(by_columns),
        Style::Algebra if kernel.depth == 2 && rng.bool() => counters[0] = by_columns,
        Style::Interleaved | Style::Retyped => counters[1] = counters[0].clone(),
        _ => {}
    }
    counters
}

impl Generator {
    pub(super) fn element(&mut self, array: usize) -> Place {
        self.element_following(array, |_| true)
    }

    /// An element that moves only with the loops at some levels.
    pub(super) fn element_following(
        &mut self,
        array: usize,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Place {
        let rank = if self.kernel.arrays[array] == Storage::Vector { 1 } else { 2 };
        let usual = self.usual_counters[array].iter().copied();
        let usual =
            Vec::from_iter(usual.filter(|&level| level < self.scope.len() && is_wanted(level)));
        let subscripts = (0..rank).map(|dimension| {
            let Some(&level) = usual.get(dimension) else {
                return Subscript::Affine(Affine::constant(self.rng.i64(0..=1)));
            };
            let is_column = dimension + 1 == rank;
            match (self.kernel.style, array) {
                (Style::Interleaved, _) => Subscript::Affine(Affine::of(Variable::Counter(level))),
                (Style::Ring, 1) => self.in_ring(level, is_column),
                _ => self.subscript(level),
            }
        });
        Place::Element(array, subscripts.collect())
    }

    /// One of the first array's elements that belong to this iteration. If `member` is none, the
    /// choice is made at run time.
    pub(super) fn member_of_group(&mut self, member: Option<i64>) -> Place {
        let size = self.kernel.modulus;
        let Place::Element(array, mut subscripts) = self.element(0) else { unreachable!() };
        if let Some(Subscript::Affine(column)) = subscripts.last_mut() {
            column.terms.iter_mut().for_each(|term| term.0 *= size);
            column.constant = member.map_or(self.rng.i64(0..size - 1), |member| member % size);
            column
                .terms
                .extend(member.is_none().then_some((1, Variable::Parameter(Parameter::Lane))));
        }
        self.kernel.is_affine &= member.is_some();
        Place::Element(array, subscripts)
    }

    fn in_ring(&mut self, level: usize, is_column: bool) -> Subscript {
        self.kernel.is_affine = false;
        let affine = self.following(level);
        match (is_column, self.rng.bool()) {
            (true, _) => self.wrapping(affine),
            (false, true) => Subscript::Loaded(affine),
            (false, false) => Subscript::Affine(affine),
        }
    }

    fn wrapping(&mut self, affine: Affine) -> Subscript {
        let is_inlined = matches!(self.kernel.passing, Passing::Inlined(_));
        let modulus = if is_inlined || self.one_in(4) {
            Affine::parameter(Parameter::Modulus)
        } else {
            Affine::constant(self.kernel.modulus)
        };
        if self.rng.bool() {
            Subscript::Masked(affine, modulus.plus(-1))
        } else {
            Subscript::Remainder(affine, modulus)
        }
    }

    fn subscript(&mut self, level: usize) -> Subscript {
        let affine = self.following(level);
        if !self.turns_irregular(3) {
            return Subscript::Affine(affine);
        }
        match self.rng.u8(..4) {
            0 => Subscript::Remainder(affine, Affine::constant(pick(&mut self.rng, &[3, 5]))),
            1 if !self.kernel.element.is_floating() => self.wrapping(affine),
            2 => Subscript::Quotient(affine, self.rng.i64(2..=3)),
            _ => Subscript::Loaded(affine),
        }
    }

    fn following(&mut self, level: usize) -> Affine {
        let counter = Variable::Counter(level);
        match self.rng.u8(..32) {
            _ if self.stays_plain() => Affine::of(counter),
            0..4 => Affine::of(counter).plus(pick(&mut self.rng, &[1, 1, 2])),
            4..9 => Affine::of(counter).plus(-self.scope[level].least().min(self.rng.i64(1..=2))),
            9 => self.any_counter(),
            10 => self.sum_with(level),
            11 => Affine::constant(self.rng.i64(0..=1)).plus_term(2, counter),
            12 => self.scope[level].greatest().plus_term(-1, counter),
            _ => Affine::of(counter),
        }
    }

    pub(super) fn any_counter(&mut self) -> Affine {
        Affine::of(Variable::Counter(self.rng.usize(..self.scope.len())))
    }

    pub(super) fn sum_with(&mut self, level: usize) -> Affine {
        self.any_counter().plus_term(1, Variable::Counter(level))
    }
}
