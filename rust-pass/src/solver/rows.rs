//! A dense table of linear expressions. Column 0 is the constant; the others are variables.

use super::number::Number;
use crate::budget::GaveUp;

#[derive(Clone)]
pub struct Rows<T> {
    width: usize,
    count: usize,
    cells: Vec<T>,
}

impl<T: Number> Rows<T> {
    pub fn new(width: usize, expected: usize) -> Self {
        Self { width, count: 0, cells: Vec::with_capacity(width * expected) }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn row(&self, index: usize) -> &[T] {
        &self.cells[index * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.cells[index * self.width..][..self.width]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        (0..self.count).map(|index| self.row(index))
    }

    pub fn push(&mut self, row: &[T]) -> &mut [T] {
        self.cells.extend_from_slice(row);
        self.count += 1;
        self.row_mut(self.count - 1)
    }

    pub fn push_zeros(&mut self) -> &mut [T] {
        self.cells.resize(self.cells.len() + self.width, T::ZERO);
        self.count += 1;
        self.row_mut(self.count - 1)
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.count = 0;
    }

    /// Removes a row by moving the last one into its place.
    pub fn swap_remove(&mut self, index: usize) {
        self.count -= 1;
        let last = self.count * self.width;
        if index != self.count {
            self.cells.copy_within(last.., index * self.width);
        }
        self.cells.truncate(last);
    }

    /// Replaces variable `column` by itself minus `shift`, in every row. With `vanishes`, the
    /// new variable is known to be zero.
    pub fn substitute(&mut self, column: usize, shift: &[T], vanishes: bool) -> Result<(), GaveUp> {
        for index in 0..self.count {
            let row = self.row_mut(index);
            let factor = row[column].negated()?;
            if factor == T::ZERO {
                continue;
            }
            for (cell, &amount) in row.iter_mut().zip(shift) {
                *cell = cell.plus_product(amount, factor)?;
            }
            if vanishes {
                row[column] = T::ZERO;
            }
        }
        Ok(())
    }
}

/// The value of a row at a point whose entry 0 is one.
pub fn dot<T: Number>(row: &[T], point: &[T]) -> Result<T, GaveUp> {
    row.iter().zip(point).try_fold(T::ZERO, |sum, (&a, &b)| sum.plus_product(a, b))
}

/// The greatest common divisor of a row's factors, or zero if it has no variable.
pub fn content<T: Number>(row: &[T]) -> Result<T, GaveUp> {
    let minus_one = T::ONE.negated()?;
    if row[1..].iter().any(|&factor| factor == T::ONE || factor == minus_one) {
        return Ok(T::ONE);
    }
    row[1..].iter().try_fold(T::ZERO, |common, factor| Ok(factor.magnitude()?.gcd(common)))
}

/// Divides a row by its content. Rounding the constant down tightens an inequality.
pub fn divide<T: Number>(row: &mut [T], content: T) {
    if content != T::ONE {
        for cell in row.iter_mut().filter(|cell| **cell != T::ZERO) {
            *cell = cell.floor_div(content);
        }
    }
}
