//! Conditions on strides under which a dependence may vanish.
//!
//! Neither `inbounds` nor an array's type keeps a subscript within its row, so `A[i][j]` with
//! `j < n` does depend on itself when `n` is too large. The verdict says so as a condition.

use itertools::Itertools;

use super::Condition;
use super::conflict::Search;
use crate::budget::Budget;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Linear, Term, Var, gcd};
use crate::model::{AccessId, Function, Op};
use crate::pair::meeting::View;
use crate::symbolic::atoms::{Atoms, Kind, Traits};

/// A shorter constant stride is more likely a step than a row.
pub const SHORTEST_ROW: i128 = 3;
/// A condition that allows fewer rows than this holds only for tiny sizes.
pub const FEWEST_ROWS: i128 = 8;

/// Those by which the loop and its inner loops step, or the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strides {
    Inner,
    Outer,
}

pub(super) struct Rows {
    pub conditions: Vec<Condition>,
    /// We have shown that each can hold.
    pub are_possible: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Assumptions {
    pub without_wraps: bool,
    pub ordinary_inputs: bool,
    pub rows: Vec<Row>,
    /// The two row numbers for some of those. Accesses whose rows fit meet only in one row, which
    /// the solver cannot always find where a stride is a product.
    pub row_numbers: Vec<[Linear; 2]>,
    pub facts: Vec<Formula>,
}

/// The parts of two addresses that lie below a stride. They are assumed to differ by at most `room`.
#[derive(Clone, Debug)]
pub struct Row {
    pub columns: [Linear; 2],
    pub room: Linear,
}

impl Row {
    pub fn impose(&self, lowering: &mut Lowering) -> Option<()> {
        let gap = lowering.difference(&self.columns[0], &self.columns[1])?;
        let room = lowering.expression(Side::Src, &self.room)?;
        lowering
            .problem
            .require(Formula::all([&room - &gap, &room + &gap].map(Formula::non_negative)));
        Some(())
    }
}

impl Assumptions {
    pub fn view(&self) -> View {
        if self.without_wraps { View::WithoutWraps } else { View::Exact }
    }

    pub fn impose(&self, lowering: &mut Lowering) -> Option<()> {
        self.facts.iter().try_for_each(|fact| lowering.require(Side::Src, fact))?;
        for [src, dst] in &self.row_numbers {
            let apart = lowering.difference(src, dst)?;
            lowering.problem.require(Formula::zero(apart));
        }
        self.rows.iter().try_for_each(|row| row.impose(lowering))
    }
}

impl Search<'_, '_, '_> {
    /// Adds the assumption that each row fits its stride, for the strides where it can hold.
    pub(super) fn assume_rows(
        &mut self,
        strides: Strides,
        assumptions: &mut Assumptions,
        budget: &mut Budget,
    ) -> Rows {
        let sizes = self.footprints.each_ref().map(|footprint| footprint.size.as_constant());
        let largest = sizes[0].zip(sizes[1]).map(|(a, b)| a.max(b));
        let size = &largest.map_or_else(|| self.footprints[0].size.clone(), Linear::from);
        let shared = self.shared();
        let addresses = self.footprints.each_ref().map(|footprint| {
            let mut address = footprint.address.clone();
            if assumptions.without_wraps {
                address = self.judge.analysis.symbols().atoms.without_wraps(&address);
            }
            address
        });
        let atoms = &self.judge.analysis.symbols().atoms;
        let addresses = match addresses.each_ref().map(|own| without_rounding(atoms, own, largest?))
        {
            [Some(src), Some(dst)] => [src, dst],
            _ => addresses,
        };
        let mut found = self.strides(&addresses, shared);
        if strides == Strides::Outer {
            let inner = found;
            found = self.outer_strides(&addresses, largest.unwrap_or(1));
            found.retain(|stride| !inner.contains(stride));
        }
        let (mut conditions, mut are_possible) = (Vec::new(), true);
        let function = self.judge.analysis.function;
        for stride in found {
            let atoms = &mut self.judge.analysis.symbols().atoms;
            let Some([numbers, columns]) = subscripts(atoms, &addresses, &stride, shared) else {
                continue;
            };
            let is_plain = is_plain_step(function, self.accesses, &stride);
            if is_plain && !has_rows(atoms, &addresses, &columns, stride.constant) {
                continue;
            }
            let row = Row { columns, room: &stride - size };
            let is_point = row.columns.iter().all(Linear::is_zero);
            let is_long = stride
                .as_constant()
                .zip(size.as_constant())
                .is_none_or(|(stride, size)| stride >= SHORTEST_ROW * size);
            if is_point && size.as_constant().is_some_and(|size| stride.content() >= size) {
                let unit = gcd(stride.content(), stride.constant);
                let stride = stride.divided(unit);
                assumptions.facts.push(Formula::zero(stride.clone()).negated());
                conditions.push(Condition::StrideNotZero(self.accesses[0], stride));
            } else if is_long {
                let step = is_plain.then_some(stride.constant);
                let is_worth =
                    budget.lend(5000, |budget| self.is_worth_assuming(&row, step, budget));
                if is_worth.unwrap_or(!is_plain) {
                    are_possible &= is_worth.is_some();
                    assumptions.rows.push(row);
                    if stride.as_constant().is_none() && largest.is_some() {
                        assumptions.row_numbers.push(numbers);
                    }
                    conditions.push(Condition::RowFits(self.accesses[0], stride));
                }
            }
        }
        Rows { conditions, are_possible }
    }

    /// The strides of rows that the loop stays in, as in `a[k][j] = a[k - 1][j]` for the loop over `j`.
    fn outer_strides(&mut self, addresses: &[Linear; 2], size: i128) -> Vec<Linear> {
        let (function, shared) = (self.judge.analysis.function, self.shared());
        let mut strides = self.strides(addresses, 0);
        let declared = self.accesses.iter().flat_map(|&access| declared_strides(function, access));
        strides.extend(declared.filter(|&bytes| bytes > size).map(Linear::from));
        let atoms = &self.judge.analysis.symbols().atoms;
        let gap = (&addresses[0] - &addresses[1]).only(|var, _| atoms[var].summary.depth <= shared);
        if let &[Term(length, _)] = gap.terms()
            && (atoms[length].kind.is_extent() || atoms.multiplies(&addresses[0], length))
            && !strides.iter().any(|stride| stride.factor(length) != 0)
        {
            strides.push(Linear::term(length, size));
        }
        strides.retain(|stride| !is_plain_step(function, self.accesses, stride));
        strides.into_iter().unique().collect()
    }

    /// How far each address moves in one source iteration of each loop below a depth, made positive.
    fn strides(&mut self, addresses: &[Linear; 2], below: u32) -> Vec<Linear> {
        let (function, shared) = (self.judge.analysis.function, self.shared());
        let mut strides = Vec::new();
        for (footprint, address) in self.footprints.iter().zip(addresses) {
            for id in function
                .outwards(footprint.owner)
                .take_while(|&id| function.loops[id].depth > below)
            {
                let (width, counter) =
                    (self.judge.copies(id).width, self.judge.analysis.symbols().counter(id));
                let atoms = &mut self.judge.analysis.symbols().atoms;
                let own = address.only(|var, _| atoms.factors(var).contains(&counter));
                let Some(mut stride) = atoms.substitute(&own, counter, &1.into()) else { continue };
                if gcd(stride.content(), stride.constant) % width == 0 {
                    stride = stride.divided(width);
                }
                let sign = stride.terms().last().map_or(stride.constant, |term| term.1).signum();
                if sign != 0 && atoms.summary(&stride).depth <= shared {
                    strides.extend(stride.scaled(sign));
                }
            }
        }
        strides.into_iter().unique().collect()
    }

    /// Whether some inputs keep both ends of every row in place, while the loops do some work.
    /// With a stride that is only a `step`, that must include more than a few rows.
    fn is_worth_assuming(
        &mut self,
        row: &Row,
        step: Option<i128>,
        budget: &mut Budget,
    ) -> Option<bool> {
        let (pair, shared) = (self.pair(), self.shared());
        let function = self.judge.analysis.function;
        let mut ends = [row.columns.clone(), row.columns.clone()];
        let (mut works, mut many_rows) = (Vec::new(), Vec::new());
        for side in 0..2 {
            let block = function.block_of(self.accesses[side]);
            let domains = self.judge.analysis.domains();
            let domain = domains.of(block);
            for id in function
                .outwards(self.footprints[side].owner)
                .take_while(|&id| function.loops[id].depth > shared)
            {
                let (counter, iterations) =
                    (domains.symbols.counter(id), domains.symbols.iterations(id));
                let moves = |column: &Linear| {
                    domains.symbols.atoms.summary(column).mask
                        & domains.symbols.atoms[counter].summary.mask
                        != 0
                };
                if step
                    .is_some_and(|step| counts_rows(&self.footprints[side].address, counter, step))
                {
                    many_rows.push(([Side::Src, Side::Dst][side], counter));
                }
                if !ends.iter().any(|end| moves(&end[side])) {
                    continue;
                }
                let Some(last) = iterations.last(&mut domains.symbols.atoms) else { continue };
                let last = domains.settle(&domain, &last);
                for (index, end) in ends.iter_mut().enumerate() {
                    let at = if index == side { last.clone() } else { Linear::default() };
                    end[side] = domains.symbols.atoms.substitute(&end[side], counter, &at)?;
                }
                works.push(([Side::Src, Side::Dst][side], Formula::positive(last)));
            }
        }
        let domains = &*self.judge.analysis.domains();
        let mut meeting = pair.instances(domains, shared, View::WithoutWraps).ok()?;
        let lowering = &mut meeting.lowering;
        let fits = |lowering: &mut Lowering| {
            ends.iter().try_for_each(|columns| {
                Row { columns: columns.clone(), room: row.room.clone() }.impose(lowering)
            })
        };
        let gap = lowering.difference(&row.columns[0], &row.columns[1])?;
        let room = lowering.expression(Side::Src, &row.room)?;
        // A row that always fits needs no condition.
        let overruns = Formula::any([&gap - &room, -(&gap + &room)].map(Formula::positive));
        if lowering.problem.solve_with(overruns, budget) == Ok(None) {
            return Some(false);
        }
        works.iter().try_for_each(|(side, works)| lowering.require(*side, works))?;
        for (side, counter) in many_rows {
            let count = lowering.expression(side, &(Linear::from(counter) + 1))?;
            let many = Formula::at_most(&FEWEST_ROWS.into(), &count);
            if lowering.problem.solve_with(many.clone(), budget).ok()?.is_some() {
                lowering.problem.require(many);
            }
        }
        fits(lowering)?;
        Some(
            lowering
                .problem
                .solve_with(Formula::zero(meeting.distances[0].clone()).negated(), budget)
                .ok()?
                .is_some(),
        )
    }
}

/// flang divides the strides of an assumed shape, which are in bytes, by the element's size. This
/// undoes that. Elements that are the same are then still less than their size apart.
fn without_rounding(atoms: &Atoms, address: &Linear, size: i128) -> Option<Linear> {
    let offset = address - &atoms.pointer_part(address);
    (gcd(offset.content(), offset.constant) % size == 0).then_some(())?;
    offset.terms().iter().find_map(|&Term(var, factor)| {
        let Kind::Floor { of, by, is_wrap: false } = &atoms[var].kind else { return None };
        let has_stride = atoms.summary(of).traits.contains(Traits::PRODUCT | Traits::COUNTER);
        (has_stride && [*by, factor] == [size; 2])
            .then(|| &(address - &Linear::term(var, factor)) + of)
    })
}

/// Whether a stride is a constant that no array type of the two accesses has as the size of a row.
pub fn is_plain_step(function: &Function, accesses: [AccessId; 2], stride: &Linear) -> bool {
    let is_declared =
        |&access: &AccessId| declared_strides(function, access).contains(&stride.constant);
    stride.as_constant().is_some() && !accesses.iter().any(is_declared)
}

/// The sizes, in bytes, of the types that an access's subscripts step over.
pub fn declared_strides(function: &Function, access: AccessId) -> Vec<i128> {
    let mut strides = Vec::new();
    let mut pointer = &function.values[function.accesses[access].address];
    while let Op::Offset { .. } | Op::Copy = pointer.op {
        if let Op::Offset { scales, .. } = &pointer.op {
            strides.extend(scales.iter().map(|&scale| i128::from(scale).abs()));
        }
        pointer = &function.values[pointer.operands[0]];
    }
    strides
}

/// Whether a constant step can be read as a row. In `p[4*i + j]` it can. Where `p[4*i]` meets `p[i]`,
/// nothing moves along a row but an access that has none.
pub fn has_rows(atoms: &Atoms, addresses: &[Linear], columns: &[Linear], step: i128) -> bool {
    let moves = |column: &Linear| atoms.summary(column).has(Traits::COUNTER);
    let has_both = |address: &Linear| {
        let offset = address - &atoms.pointer_part(address);
        offset.terms().iter().any(|term| term.1 % step == 0)
            && moves(&offset.beside_multiples(step))
    };
    !columns.iter().any(moves) || addresses.iter().any(has_both)
}

/// Whether a counter moves an address by whole steps.
pub fn counts_rows(address: &Linear, counter: Var, step: i128) -> bool {
    address.factor(counter) != 0 && address.factor(counter) % step == 0
}

/// What is left of two addresses without their common start and their multiples of a stride.
pub fn columns(
    atoms: &mut Atoms,
    addresses: &[Linear; 2],
    stride: &Linear,
    shared: u32,
) -> Option<[Linear; 2]> {
    subscripts(atoms, addresses, stride, shared).map(|[_, columns]| columns)
}

/// The row numbers of two addresses, and their columns.
fn subscripts(
    atoms: &mut Atoms,
    addresses: &[Linear; 2],
    stride: &Linear,
    shared: u32,
) -> Option<[[Linear; 2]; 2]> {
    let start =
        addresses[1].only(|var, _| atoms[var].summary.depth <= shared) + addresses[1].constant;
    let [src, dst] = addresses.each_ref().map(|address| below(atoms, &(address - &start), stride));
    let (src, dst) = (src?, dst?);
    let (numbers, columns) = ([src.0, dst.0], [src.1, dst.1]);
    // A division of the counter that makes the stride is no column.
    let is_divided = |&Term(var, _): &Term| {
        matches!(atoms[var].kind, Kind::Floor { .. }) && atoms[var].summary.depth == shared + 1
    };
    let is_column = |column: &Linear| {
        !atoms.summary(column).has(Traits::POINTER) && !column.terms().iter().any(is_divided)
    };
    columns.iter().all(is_column).then_some([numbers, columns])
}

/// The quotient and the remainder of a polynomial division, with the remainder's constant as near
/// zero as it can be.
pub(super) fn below(
    atoms: &mut Atoms,
    offset: &Linear,
    stride: &Linear,
) -> Option<(Linear, Linear)> {
    let Some(&Term(leading, unit)) =
        stride.terms().iter().max_by_key(|term| atoms.factors(term.0).len())
    else {
        let (stride, half) = (stride.constant, stride.constant / 2);
        let rest =
            offset.beside_multiples(stride) + ((offset.constant + half).rem_euclid(stride) - half);
        return Some(((offset - &rest).map_numbers(|number| number / stride), rest));
    };
    let mut rows = Linear::default();
    for &Term(var, factor) in offset.terms().iter().filter(|term| term.1 % unit == 0) {
        let mut rest = atoms.factors(var);
        let divides = atoms.factors(leading).iter().all(|needed| {
            rest.iter().position(|own| own == needed).map(|at| rest.remove(at)).is_some()
        });
        if divides {
            rows.add_scaled(&atoms.monomial(rest)?, factor / unit)?;
        }
    }
    let rest = offset - &atoms.multiply(&rows, stride)?;
    Some((rows, rest))
}
