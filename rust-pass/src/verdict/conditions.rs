//! Conditions on strides under which a dependence may vanish.
//!
//! Neither `inbounds` nor an array's type keeps a subscript within its row, so `A[i][j]` with
//! `j < n` does depend on itself when `n` is too large. The verdict says so as a condition.

use itertools::Itertools;

use super::Condition;
use super::conflict::Search;
use crate::budget::Budget;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Linear, Term, gcd};
use crate::pair::meeting::View;
use crate::symbolic::atoms::{Atoms, Kind, Traits};

/// A shorter constant stride is more likely a step than a row.
pub const SHORTEST_ROW: i128 = 3;

#[derive(Clone, Debug, Default)]
pub(super) struct Assumptions {
    pub without_wraps: bool,
    pub ordinary_inputs: bool,
    pub rows: Vec<Row>,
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
        self.rows.iter().try_for_each(|row| row.impose(lowering))
    }
}

impl Search<'_, '_, '_> {
    /// Adds the assumption that each row fits its stride, for the strides where it can hold.
    pub(super) fn assume_rows(
        &mut self,
        assumptions: &mut Assumptions,
        budget: &mut Budget,
    ) -> Vec<Condition> {
        let Some(size) = self
            .footprints
            .iter()
            .map(|footprint| footprint.size.as_constant())
            .collect::<Option<Vec<_>>>()
        else {
            return self.assume_rows_of_size(&self.footprints[0].size, assumptions, budget);
        };
        self.assume_rows_of_size(&size[0].max(size[1]).into(), assumptions, budget)
    }

    fn assume_rows_of_size(
        &mut self,
        size: &Linear,
        assumptions: &mut Assumptions,
        budget: &mut Budget,
    ) -> Vec<Condition> {
        let shared = self.shared();
        let addresses = self.footprints.each_ref().map(|footprint| {
            let mut address = footprint.address.clone();
            if assumptions.without_wraps {
                address = self.judge.analysis.symbols().atoms.without_wraps(&address);
            }
            address
        });
        let mut conditions = Vec::new();
        for stride in self.strides(&addresses) {
            let atoms = &mut self.judge.analysis.symbols().atoms;
            let Some(columns) = columns(atoms, &addresses, &stride, shared) else { continue };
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
            } else if is_long
                && budget.lend(5000, |budget| self.is_worth_assuming(&row, budget)) == Some(true)
            {
                assumptions.rows.push(row);
                conditions.push(Condition::RowFits(self.accesses[0], stride));
            }
        }
        conditions
    }

    /// How far each address moves in one source iteration of the loop or of one inside it, made positive.
    fn strides(&mut self, addresses: &[Linear; 2]) -> Vec<Linear> {
        let (function, shared) = (self.judge.analysis.function, self.shared());
        let mut strides = Vec::new();
        for (footprint, address) in self.footprints.iter().zip(addresses) {
            for id in function
                .outwards(footprint.owner)
                .take_while(|&id| function.loops[id].depth > shared)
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
    fn is_worth_assuming(&mut self, row: &Row, budget: &mut Budget) -> Option<bool> {
        let (pair, shared) = (self.pair(), self.shared());
        let function = self.judge.analysis.function;
        let mut ends = [row.columns.clone(), row.columns.clone()];
        let mut works = Vec::new();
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
                if !ends.iter().any(|end| moves(&end[side])) {
                    continue;
                }
                let last = iterations.last(&mut domains.symbols.atoms)?;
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

/// What is left of two addresses without their common start and their multiples of a stride.
pub fn columns(
    atoms: &mut Atoms,
    addresses: &[Linear; 2],
    stride: &Linear,
    shared: u32,
) -> Option<[Linear; 2]> {
    let start =
        addresses[1].only(|var, _| atoms[var].summary.depth <= shared) + addresses[1].constant;
    let [src, dst] = addresses.each_ref().map(|address| below(atoms, &(address - &start), stride));
    let columns = [src?, dst?];
    // A division of the counter that makes the stride is no column.
    let is_divided = |&Term(var, _): &Term| {
        matches!(atoms[var].kind, Kind::Floor { .. }) && atoms[var].summary.depth == shared + 1
    };
    let is_column = |column: &Linear| {
        !atoms.summary(column).has(Traits::POINTER) && !column.terms().iter().any(is_divided)
    };
    columns.iter().all(is_column).then_some(columns)
}

/// The remainder of a polynomial division, with a constant as near zero as it can be.
fn below(atoms: &mut Atoms, offset: &Linear, stride: &Linear) -> Option<Linear> {
    let Some(&Term(leading, unit)) =
        stride.terms().iter().max_by_key(|term| atoms.factors(term.0).len())
    else {
        let (stride, half) = (stride.constant, stride.constant / 2);
        return Some(
            offset.beside_multiples(stride) + ((offset.constant + half).rem_euclid(stride) - half),
        );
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
    Some(offset - &atoms.multiply(&rows, stride)?)
}
