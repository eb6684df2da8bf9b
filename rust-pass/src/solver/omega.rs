//! Finds an integer point in a conjunction of linear constraints, or proves that there is none.
//!
//! This is the Omega test (Pugh, 1991), keeping a trail so that it can name the point.
//!
//! * An *equality* is solved for a variable whose factor is 1, after Euclid's algorithm has made
//!   one by changes of variables.
//! * A variable is then *eliminated*: each lower bound `a*x >= L` is paired with each upper bound
//!   `b*x <= U`. The pairs `b*L <= a*U` are the *real shadow*. If `a` or `b` is always 1, each of
//!   its points extends to an integer `x`.
//! * Otherwise the *dark shadow*, `a*U - b*L >= (a-1)*(b-1)`, holds only points that extend.
//!   Any other solution lies on one of a few planes beside a lower bound, the *splinters*.
//!
//! For `3x >= y + 1`, `3x <= y + 2`, `y = 3z`: the equality leaves `3x - 3z >= 1` and
//! `3x - 3z <= 2`, which tighten to `x - z >= 1` and `x - z <= 0`. There is no point.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::number::Number;
use super::rows::{Rows, content, divide, dot};
use crate::budget::{Budget, GaveUp};

/// A value for each column. Entry 0, which meets the constants, is one.
pub type Point<T> = SmallVec<[T; 16]>;
type Outcome<T> = Result<Option<Point<T>>, GaveUp>;

/// Past this many rows, an elimination is hopeless.
const MOST_ROWS: usize = 2000;
/// A projection keeps a variable that would add more rows than this.
const MOST_GROWTH: i64 = 8;
/// Past this many splinters, the caller had better try the values of one variable.
const MOST_PLANES: i128 = 300;

#[derive(Clone)]
pub struct System<T> {
    /// Each row is zero.
    pub equalities: Rows<T>,
    /// Each row is not negative.
    pub inequalities: Rows<T>,
}

/// How to give a variable its value once the later ones have theirs.
enum Step {
    Shifted { column: usize, row: usize },
    Bounded { column: usize, rows: std::ops::Range<usize> },
}

struct Trail<T> {
    steps: SmallVec<[Step; 16]>,
    rows: Rows<T>,
}

/// How a variable appears in the inequalities.
#[derive(Clone, Copy, Default)]
struct Bounds {
    lower: u32,
    upper: u32,
    steep_lower: bool,
    steep_upper: bool,
}

impl<T: Number> System<T> {
    pub fn solve(mut self, budget: &mut Budget) -> Outcome<T> {
        let width = self.inequalities.width();
        let rows = Rows::new(width, self.inequalities.len() * 2);
        let mut trail = Trail { steps: SmallVec::new(), rows };
        // Rows before this index are in lowest terms, and no two of them are parallel.
        let mut tidy = 0;
        let mut point = loop {
            budget.spend(1 + self.inequalities.len() * (1 + width / 16))?;
            if self.equalities.len() > 0 {
                if !self.solve_equality(&mut trail)? {
                    return Ok(None);
                }
                tidy = 0;
            } else if tidy < self.inequalities.len() {
                if !self.tidy_from(tidy, budget)? {
                    return Ok(None);
                }
                tidy = self.inequalities.len();
            } else {
                match self.easiest_column(|_| true)? {
                    None => break smallvec![T::ZERO; width],
                    Some((false, _, column)) => tidy = self.eliminate(column, false, &mut trail)?,
                    Some((true, _, column)) => match self.solve_inexact(column, budget)? {
                        Some(point) => break point,
                        None => return Ok(None),
                    },
                }
            }
        };
        point[0] = T::ONE;
        let extended = trail.extend(&mut point)?;
        assert!(extended, "an exact elimination lost its point");
        Ok(Some(point))
    }

    /// Removes those of the free variables that go exactly and cheaply. False if there is no point.
    pub fn project(&mut self, is_free: &[bool], budget: &mut Budget) -> Result<bool, GaveUp> {
        let width = self.inequalities.width();
        let mut trail =
            Trail { steps: SmallVec::new(), rows: Rows::new(width, self.inequalities.len()) };
        let (mut tidy, minus_one) = (0, T::ONE.negated()?);
        loop {
            budget.spend(1 + self.inequalities.len() * (1 + width / 16))?;
            trail.steps.clear();
            trail.rows.clear();
            let pivot = self.equalities.iter().enumerate().find_map(|(index, row)| {
                Some((
                    index,
                    (1..width).rfind(|&column| {
                        is_free[column] && (row[column] == T::ONE || row[column] == minus_one)
                    })?,
                ))
            });
            if let Some((index, column)) = pivot {
                let shift = trail.rows.push(self.equalities.row(index));
                if shift[column] == minus_one {
                    shift
                        .iter_mut()
                        .try_for_each(|cell| cell.negated().map(|negated| *cell = negated))?;
                }
                self.equalities.swap_remove(index);
                self.equalities.substitute(column, shift, true)?;
                self.inequalities.substitute(column, shift, true)?;
                tidy = 0;
            } else if tidy < self.inequalities.len() {
                if !self.tidy_from(tidy, budget)? {
                    return Ok(false);
                }
                tidy = self.inequalities.len();
            } else {
                match self.easiest_column(|column| {
                    is_free[column] && self.equalities.iter().all(|row| row[column] == T::ZERO)
                })? {
                    Some((false, ..=MOST_GROWTH, column)) => {
                        tidy = self.eliminate(column, false, &mut trail)?
                    }
                    _ => return Ok(true),
                }
            }
        }
    }

    /// One step of Euclid's algorithm on the last equality. False if it cannot hold.
    fn solve_equality(&mut self, trail: &mut Trail<T>) -> Result<bool, GaveUp> {
        let last = self.equalities.len() - 1;
        let row = self.equalities.row_mut(last);
        let common = content(row)?;
        if common == T::ZERO {
            let holds = row[0] == T::ZERO;
            self.equalities.swap_remove(last);
            return Ok(holds);
        }
        if common != T::ONE && row[0] % common != T::ZERO {
            return Ok(false);
        }
        divide(row, common);

        let (mut column, mut pivot) = (0, T::ZERO);
        for (index, factor) in row.iter().enumerate().skip(1) {
            let size = factor.magnitude()?;
            if size != T::ZERO && (column == 0 || size <= pivot) {
                (column, pivot) = (index, size);
            }
        }
        let flip = row[column] < T::ZERO;
        trail.steps.push(Step::Shifted { column, row: trail.rows.len() });
        let shift = trail.rows.push(row);
        let half = pivot.floor_div(T::ONE.plus(T::ONE)?);
        for cell in shift.iter_mut().filter(|cell| **cell != T::ZERO) {
            let signed = if flip { cell.negated()? } else { *cell };
            *cell = signed.plus(half)?.floor_div(pivot);
        }
        shift[column] = T::ZERO;

        let solved = pivot == T::ONE;
        if solved {
            self.equalities.swap_remove(last);
        }
        self.equalities.substitute(column, shift, solved)?;
        self.inequalities.substitute(column, shift, solved)?;
        Ok(true)
    }

    /// Tightens the rows from `start` on and compares them with all before. False on a conflict.
    fn tidy_from(&mut self, start: usize, budget: &mut Budget) -> Result<bool, GaveUp> {
        let rows = &mut self.inequalities;
        budget.spend((rows.len() - start) * rows.len() / 32)?;
        let mut keys: SmallVec<[u64; 32]> = rows.iter().take(start).map(direction_key).collect();
        while keys.len() < rows.len() {
            let index = keys.len();
            let common = content(rows.row(index))?;
            if common == T::ZERO {
                if rows.row(index)[0] < T::ZERO {
                    return Ok(false);
                }
                rows.swap_remove(index);
                continue;
            }
            divide(rows.row_mut(index), common);
            let key = direction_key(rows.row(index));
            let mut twin = None;
            for (earlier, &other_key) in keys.iter().enumerate() {
                if other_key == key && rows.row(earlier)[1..] == rows.row(index)[1..] {
                    twin = Some(earlier);
                } else if other_key == key.wrapping_neg() {
                    match gap(rows.row(index), rows.row(earlier)) {
                        Some(gap) if gap < T::ZERO => return Ok(false),
                        Some(gap) if gap == T::ZERO => _ = self.equalities.push(rows.row(index)),
                        _ => {}
                    }
                }
            }
            if let Some(twin) = twin {
                rows.row_mut(twin)[0] = rows.row(twin)[0].min(rows.row(index)[0]);
                rows.swap_remove(index);
                continue;
            }
            keys.push(key);
        }
        Ok(true)
    }

    /// The variable to eliminate next: whether that is inexact, how many rows it adds, and its column.
    fn easiest_column(
        &self,
        allowed: impl Fn(usize) -> bool,
    ) -> Result<Option<(bool, i64, usize)>, GaveUp> {
        let minus_one = T::ONE.negated()?;
        let mut bounds: SmallVec<[Bounds; 16]> =
            smallvec![Bounds::default(); self.inequalities.width()];
        for row in self.inequalities.iter() {
            for (seen, &factor) in bounds.iter_mut().zip(row).filter(|cell| *cell.1 != T::ZERO) {
                seen.lower += u32::from(factor > T::ZERO);
                seen.upper += u32::from(factor < T::ZERO);
                seen.steep_lower |= factor > T::ONE;
                seen.steep_upper |= factor < minus_one;
            }
        }
        let used = bounds
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(column, b)| b.lower + b.upper > 0 && allowed(*column));
        let costs = used.map(|(column, b)| {
            let growth = i64::from(b.lower * b.upper) - i64::from(b.lower + b.upper);
            (b.steep_lower && b.steep_upper, growth, column)
        });
        Ok(costs.min())
    }

    /// Replaces the rows that use a variable by its shadow. Returns how many rows were kept.
    fn eliminate(
        &mut self,
        column: usize,
        dark: bool,
        trail: &mut Trail<T>,
    ) -> Result<usize, GaveUp> {
        let first = trail.rows.len();
        for index in (0..self.inequalities.len()).rev() {
            if self.inequalities.row(index)[column] != T::ZERO {
                trail.rows.push(self.inequalities.row(index));
                self.inequalities.swap_remove(index);
            }
        }
        let kept = self.inequalities.len();
        let rows = first..trail.rows.len();
        let bounds = || rows.clone().map(|index| trail.rows.row(index));
        for lower in bounds().filter(|row| row[column] > T::ZERO) {
            for upper in bounds().filter(|row| row[column] < T::ZERO) {
                let (a, b) = (lower[column], upper[column].negated()?);
                let pair = self.inequalities.push(lower);
                for (cell, &other) in pair.iter_mut().zip(upper) {
                    *cell = T::ZERO.plus_product(*cell, b)?.plus_product(other, a)?;
                }
                if dark {
                    pair[0] = pair[0].minus(a.minus(T::ONE)?.times(b.minus(T::ONE)?)?)?;
                }
            }
            if self.inequalities.len() > MOST_ROWS {
                return Err(GaveUp::Budget);
            }
        }
        trail.steps.push(Step::Bounded { column, rows });
        Ok(kept)
    }

    fn solve_inexact(&self, column: usize, budget: &mut Budget) -> Outcome<T> {
        let planes = self.fewest_planes(column, budget)?;
        // Each plane removes a variable, so two of them cost no more than the two shadows.
        let is_thin = planes.is_slab && planes.count <= 2;
        for dark in [false, true].into_iter().filter(|_| !is_thin) {
            let mut shadow = self.clone();
            let rows = Rows::new(self.inequalities.width(), 4);
            let mut trail = Trail { steps: SmallVec::new(), rows };
            shadow.eliminate(column, dark, &mut trail)?;
            if let Some(mut point) = shadow.solve(budget)? {
                if trail.extend(&mut point)? {
                    return Ok(Some(point));
                }
            } else if !dark {
                return Ok(None);
            }
        }
        if planes.count > MOST_PLANES {
            return Err(GaveUp::Budget);
        }
        for (row, farthest) in planes.rows {
            let mut distance = T::ZERO;
            while distance <= farthest {
                let mut slice = self.clone();
                let plane = slice.equalities.push(self.inequalities.row(row));
                plane[0] = plane[0].minus(distance)?;
                if let Some(point) = slice.solve(budget)? {
                    return Ok(Some(point));
                }
                distance = distance.plus(T::ONE)?;
            }
        }
        Ok(None)
    }

    /// The splinters of either side of a variable, or all of the thinnest slab, whichever are fewest.
    fn fewest_planes(&self, column: usize, budget: &mut Budget) -> Result<Planes<T>, GaveUp> {
        let rows = &self.inequalities;
        budget.spend(rows.len() * rows.len() / 32)?;
        let mut fewest = Planes::new(SmallVec::new(), false);
        for side in [T::ONE, T::ONE.negated()?] {
            let mut steepest = T::ONE;
            for row in rows.iter() {
                steepest = steepest.max(row[column].times(side)?.negated()?);
            }
            let mut splinters = SmallVec::new();
            for (index, row) in rows.iter().enumerate() {
                let a = row[column].times(side)?;
                if a > T::ONE {
                    splinters
                        .push((index, a.minus(T::ONE)?.plus(a.negated()?.floor_div(steepest))?));
                }
            }
            let splinters = Planes::new(splinters, false);
            if side == T::ONE || splinters.count < fewest.count {
                fewest = splinters;
            }
        }
        let keys: SmallVec<[u64; 32]> = rows.iter().map(direction_key).collect();
        for [index, other] in
            (0..rows.len()).array_combinations().filter(|&[a, b]| keys[a] == keys[b].wrapping_neg())
        {
            let slab = gap(rows.row(index), rows.row(other))
                .map(|gap| Planes::new(smallvec![(index, gap)], true));
            fewest = slab.filter(|slab| slab.count <= fewest.count.max(2)).unwrap_or(fewest);
        }
        Ok(fewest)
    }
}

/// Parallel planes that hold every point outside the dark shadow. Those of a slab hold every point.
struct Planes<T> {
    /// Each a row, and the largest value that it takes on them.
    rows: SmallVec<[(usize, T); 4]>,
    count: i128,
    is_slab: bool,
}

impl<T: Number> Planes<T> {
    fn new(rows: SmallVec<[(usize, T); 4]>, is_slab: bool) -> Self {
        let sizes = rows.iter().map(|plane| plane.1.to_wide().unwrap_or(i128::MAX));
        Self { count: sizes.fold(rows.len() as i128, i128::saturating_add), rows, is_slab }
    }
}

impl<T: Number> Trail<T> {
    /// Gives each removed variable the value nearest zero. False if one has no integer value.
    fn extend(&self, point: &mut [T]) -> Result<bool, GaveUp> {
        for step in self.steps.iter().rev() {
            match *step {
                Step::Shifted { column, row } => {
                    point[column] = point[column].minus(dot(self.rows.row(row), point)?)?;
                }
                Step::Bounded { column, ref rows } => {
                    let (mut least, mut most) = (None, None::<T>);
                    for row in rows.clone().map(|index| self.rows.row(index)) {
                        let slack = dot(row, point)?.floor_div(row[column].magnitude()?);
                        if row[column] > T::ZERO {
                            least = least.max(Some(slack.negated()?));
                        } else {
                            most = Some(most.map_or(slack, |most| most.min(slack)));
                        }
                    }
                    let value = most.map_or(T::ZERO, |most| most.min(T::ZERO));
                    point[column] = least.map_or(value, |least| least.max(value));
                    if most.is_some_and(|most| point[column] > most) {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }
}

/// A hash of a row's factors that is negated when they are.
fn direction_key<T: Number>(row: &[T]) -> u64 {
    let mix = |key: u64, factor: &T| key.wrapping_mul(0x9e37_79b9).wrapping_add(factor.low_bits());
    row[1..].iter().fold(0, mix)
}

/// If two rows bound one expression from opposite sides, the distance between the bounds.
fn gap<T: Number>(row: &[T], other: &[T]) -> Option<T> {
    let opposite = row.iter().zip(other).skip(1).all(|(&a, &b)| a.plus(b) == Ok(T::ZERO));
    if opposite { row[0].plus(other[0]).ok() } else { None }
}
