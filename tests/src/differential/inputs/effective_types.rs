//! C lets a store change the type of allocated memory, but no read may then use the old type.

use std::collections::HashSet;

use crate::differential::kernel::{Arguments, Kernel, Place};
use crate::differential::walk::walk;

/// No retyped element is smaller.
const WORD: i64 = 4;

/// Whether the second array is never read where the first, `distance` bytes on, has been written.
pub fn are_respected(kernel: &Kernel, arguments: &Arguments, distance: i64) -> bool {
    let (mut retyped, mut holds) = (HashSet::new(), true);
    walk(kernel, arguments, |statement, point| {
        let words = |place: &Place, wanted: usize, origin: i64| match place {
            Place::Element(array, subscripts) if *array == wanted && holds => {
                let [row, column] = point.row_and_column(subscripts);
                let size = kernel.element_of(wanted).bytes();
                let first = origin + size * (row * kernel.pitch(wanted, arguments) + column);
                first / WORD..(first + size) / WORD
            }
            _ => 0..0,
        };
        let mut is_stale = false;
        statement.for_each_read(|place| {
            is_stale |= words(place, 1, 0).any(|word| retyped.contains(&word));
        });
        retyped.extend(statement.target().into_iter().flat_map(|place| words(place, 0, distance)));
        holds &= !is_stale;
    });
    holds
}
