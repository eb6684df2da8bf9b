//! Recovers the subscripts of an array from its offsets.
//!
//! If `offset = row * stride + column`, and all columns together span no more than the stride, two
//! accesses meet only in one row. So `8*(i*n + j)` becomes `[i, 8*j]`, with a check that the `j` fit in
//! `n`. Any such split is right where its check holds. A bad one only has a check that always fails.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::math::{Formula, Linear, Term, Var};
use crate::optimiser::kernel::{Access, AccessId, Array, ArrayId, Kernel, add_upper_bound};
use crate::symbolic::atoms::{Atoms, Kind};
use crate::verdict::conditions::{FEWEST_ROWS, SHORTEST_ROW, counts_rows, has_rows};

/// An array of five dimensions has this many strides.
const MOST_STRIDES: usize = 4;
/// How many lengths are tried for each.
const MOST_TRIED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    /// Those that a type declares, or that a parameter is the length of.
    Evident,
    /// Also those that only a constant step suggests, as in `a[4*i + j]`.
    Guessed,
}

pub struct Layout {
    /// Row numbers, the outermost first, and then the column in bytes.
    pub subscripts: FxHashMap<AccessId, Vec<Linear>>,
    /// Each stride, with the condition that what is below it fits.
    pub checks: Vec<(Linear, Formula)>,
    /// Some write to the array.
    pub written: AccessId,
}

struct Splitter<'a> {
    kernel: &'a Kernel,
    atoms: &'a mut Atoms,
    accesses: Vec<&'a Access>,
    declared: &'a [i128],
    size: i128,
}

impl Layout {
    pub fn new(kernel: &Kernel, atoms: &mut Atoms, array: ArrayId, rows: Rows) -> Option<Self> {
        let Array::Strided { declared_strides, .. } = &kernel.arrays[array] else { return None };
        let (ids, accesses): (Vec<AccessId>, Vec<_>) =
            kernel.accesses.iter_enumerated().filter(|own| own.1.array == array).unzip();
        let written = *ids.iter().find(|&&id| kernel.accesses[id].writes)?;
        let mut columns = accesses.iter().map(|own| own.offset.clone()).collect_vec();
        let sizes = accesses.iter().map(|own| own.size.as_constant().filter(|_| own.is_checkable));
        let size = sizes.map(|size| size.unwrap_or(i128::MAX)).min()?;
        let is_checkable =
            accesses.iter().all(|own| own.is_checkable) && (1..i128::MAX).contains(&size);
        let mut splitter = Splitter { kernel, atoms, accesses, declared: declared_strides, size };
        let (mut subscripts, mut checks) = (vec![Vec::new(); ids.len()], Vec::new());
        while is_checkable && checks.len() < MOST_STRIDES {
            let strides = splitter.strides(&columns, rows).into_iter().take(MOST_TRIED);
            let Some((stride, (parts, check))) =
                strides.cartesian_product([true, false]).find_map(|(stride, borrows)| {
                    Some((stride.clone(), splitter.split(&columns, &stride, borrows)?))
                })
            else {
                break;
            };
            for ([row, column], (all, rest)) in
                parts.into_iter().zip(subscripts.iter_mut().zip(&mut columns))
            {
                all.push(row);
                *rest = column;
            }
            checks.push((stride, check));
        }
        subscripts.iter_mut().zip(columns).for_each(|(all, column)| all.push(column));
        Some(Self { subscripts: ids.into_iter().zip(subscripts).collect(), checks, written })
    }
}

/// The term with the most factors.
fn leading(atoms: &Atoms, polynomial: &Linear) -> Option<Term> {
    polynomial.terms().iter().copied().max_by_key(|&Term(var, _)| (atoms.factors(var).len(), var))
}

/// The quotient and the remainder.
fn divide(atoms: &mut Atoms, dividend: &Linear, by: &Linear) -> Option<[Linear; 2]> {
    const MOST_TERMS: usize = 32;
    let Term(lead, unit) = leading(atoms, by)?;
    let (mut quotient, mut rest) = (Linear::default(), dividend.clone());
    for _ in 0..MOST_TERMS {
        let times = |&Term(var, factor): &Term| {
            let mut others = atoms.factors(var);
            for own in atoms.factors(lead) {
                others.remove(others.iter().position(|&other| other == own)?);
            }
            (factor % unit == 0).then_some((others, factor / unit))
        };
        let Some((factors, times)) =
            rest.terms().iter().filter_map(times).max_by_key(|own| own.0.len())
        else {
            return Some([quotient, rest]);
        };
        let term = atoms.monomial(factors)?.scaled(times)?;
        (rest, quotient) = (&rest - &atoms.multiply(&term, by)?, &quotient + &term);
    }
    None
}

impl Splitter<'_> {
    /// The lengths that the longest rows may have, in bytes, the likeliest first. A loop's step is no part of them.
    fn strides(&mut self, columns: &[Linear], rows: Rows) -> Vec<Linear> {
        let (kernel, size) = (self.kernel, self.size);
        let each = columns.iter().zip(&self.accesses);
        let slopes = each
            .flat_map(|(column, access)| kernel.nest.slopes(self.atoms, column, &access.loops).0);
        let (constant, symbolic): (Vec<_>, Vec<_>) =
            slopes.unique().partition(|own| own.as_constant().is_some());
        let atoms = &*self.atoms;
        let shortest = |slope: Linear| {
            let (content, sign) = (
                crate::math::gcd(slope.content(), slope.constant),
                leading(atoms, &slope)?.1.signum(),
            );
            Some(slope.map_numbers(|number| number / content * size.min(content) * sign))
        };
        // On a diagonal, the slope is a row and some more.
        let without_constants = symbolic.iter().map(|own| own.only(|_, _| true));
        let likeliest = symbolic.iter().cloned().sorted_by_key(|own| own.constant.abs());
        let is_step = |var: Var| kernel.steps.iter().any(|step| step.0 == var);
        let symbolic =
            likeliest.chain(without_constants).filter_map(shortest).unique().sorted_by_key(|own| {
                leading(atoms, own)
                    .map(|Term(var, _)| (std::cmp::Reverse(atoms.factors(var).len()), is_step(var)))
            });
        let steps = constant.iter().map(|own| own.constant.abs()).collect_vec();
        // A row that only a loop around the nest moves shows as a gap, as in `a[t][i] = a[t-1][j]`.
        let gaps = columns.iter().map(|own| (own.constant - columns[0].constant).abs());
        let widest = steps.iter().copied().chain(gaps).max().unwrap_or(0);
        let declared = self.declared.iter().copied().filter(|&own| widest >= own - own / 8);
        let is_declared = self.declared.iter().any(|&own| own > size);
        let guessed = steps.iter().copied().filter(|_| rows == Rows::Guessed && !is_declared);
        let constant = declared.chain(guessed).filter(|&own| own >= SHORTEST_ROW * size);
        symbolic.chain(constant.sorted().rev().dedup().map(Linear::from)).collect()
    }

    /// The row and the column of each offset, and the check, if that can pass in ordinary use. If it
    /// `borrows`, a column that would count back from the next row counts from its own.
    fn split(
        &mut self,
        offsets: &[Linear],
        stride: &Linear,
        borrows: bool,
    ) -> Option<(Vec<[Linear; 2]>, Formula)> {
        let (nest, atoms) = (&self.kernel.nest, &mut *self.atoms);
        let common = offsets[0].only(|var, factor| {
            !nest.varies(atoms, var) && offsets.iter().all(|own| own.factor(var) == factor)
        });
        let mut parts = Vec::new();
        for offset in offsets {
            let [mut row, mut column] = match stride.as_constant() {
                None => divide(atoms, offset, stride)?,
                Some(bytes) => {
                    let beside = offset.beside_multiples(bytes);
                    let is_forward =
                        !beside.is_zero() && beside.terms().iter().all(|term| term.1 > 0);
                    let (origin, slack) = if borrows {
                        (0, i128::from(is_forward) * bytes / 8)
                    } else {
                        (offsets[0].constant, bytes / 2)
                    };
                    let column = beside
                        + ((offset.constant - origin + slack).rem_euclid(bytes) - slack + origin);
                    [(offset - &column).divided(bytes), column]
                }
            };
            if borrows
                && atoms
                    .range(&(column.only(|var, _| common.factor(var) == 0) + column.constant))
                    .hi
                    < 0
            {
                (row, column) = (row - 1, &column + stride);
            }
            parts.push([row, column]);
        }
        let is_divided =
            |var: Var| matches!(atoms[var].kind, Kind::Floor { .. }) && nest.varies(atoms, var);
        if parts.iter().all(|own| own[0].as_constant().is_some() && own[0] == parts[0][0])
            || parts
                .iter()
                .any(|own| own[1].vars().any(is_divided) && stride.as_constant().is_some())
        {
            return None;
        }
        let (mut ends, mut below) = (Vec::new(), Vec::new());
        for ([_, column], access) in parts.iter().zip(&self.accesses) {
            for (bounds, end) in [(&mut ends, column + &access.size), (&mut below, -column.clone())]
            {
                let own = nest.upper_bounds(atoms, &end, &access.loops)?;
                own.into_iter().for_each(|bound| add_upper_bound(bounds, bound));
            }
        }
        let spans = ends.iter().cartesian_product(&below).map(|(end, start)| end + start);
        let check = atoms.simplify(Formula::all(spans.map(|span| Formula::at_most(&span, stride))));
        self.is_useful(offsets, &parts, stride, &check).then_some((parts, check))
    }

    fn is_useful(
        &mut self,
        offsets: &[Linear],
        parts: &[[Linear; 2]],
        stride: &Linear,
        check: &Formula,
    ) -> bool {
        if let Formula::Constant(holds) = *check {
            return holds;
        }
        let (nest, atoms) = (&self.kernel.nest, &mut *self.atoms);
        let guess = stride.as_constant().filter(|own| !self.declared.contains(own));
        let columns = parts.iter().map(|own| own[1].clone()).collect_vec();
        if guess.is_some_and(|step| !has_rows(atoms, offsets, &columns, step)) {
            return false;
        }
        // A check that passes only where some size is 0 or 1 is of no use.
        let factors = check.fold(Vec::new(), &|found, side| {
            [found, side.vars().flat_map(|var| atoms.factors(var)).collect()].concat()
        });
        let is_size =
            |&var: &Var| matches!(atoms[var].kind, Kind::Value { .. }) && atoms[var].range.hi >= 2;
        let sizes = factors.into_iter().unique().filter(is_size);
        let all = Formula::all(
            sizes.map(|var| Formula::non_negative(Linear::from(var) - 2)).chain([check.clone()]),
        );
        let each = offsets.iter().zip(&self.accesses).map(|(offset, access)| {
            let counters = access.loops.iter().map(|&id| nest[id].counter);
            let rows =
                counters.filter(|&own| guess.is_some_and(|step| counts_rows(offset, own, step)));
            (&access.loops, rows.map(|counter| (counter, FEWEST_ROWS - 1)).collect_vec())
        });
        each.unique().all(|(loops, far)| nest.allows(atoms, &all, loops, &far))
    }
}
