//! The condition that each row of an array fits its stride, and its run-time check.

use itertools::Itertools;

use super::space::Space;
use crate::domain::footprint::Footprint;
use crate::math::{Formula, Linear};
use crate::model::AccessId;
use crate::symbolic::atoms::Kind;
use crate::verdict::conditions::{
    FEWEST_ROWS, Row, SHORTEST_ROW, columns, counts_rows, declared_strides, has_rows, is_plain_step,
};

const MOST_STRIDES: usize = 5;

#[derive(Clone)]
pub struct RowFit {
    pub row: Row,
    pub stride: Linear,
    pub check: Formula,
}

/// One for each stride of the two accesses at which the check can pass in ordinary use.
pub fn that_may_fit(
    space: &mut Space,
    accesses: [AccessId; 2],
    footprints: [&Footprint; 2],
) -> Vec<RowFit> {
    let (function, region) = (space.analysis.function, space.region);
    let loops = accesses.map(|access| region.loops_around(function, function.block_of(access)));
    let addresses = footprints.map(|footprint| footprint.address.clone());
    let Some(size) = footprints[0]
        .size
        .as_constant()
        .zip(footprints[1].size.as_constant())
        .map(|(a, b)| a.max(b))
    else {
        return Vec::new();
    };
    let mut fits: Vec<RowFit> = Vec::new();
    let strides =
        [0, 1].map(|side| strides(space, accesses[side], &addresses[side], size)).concat();
    for stride in strides
        .into_iter()
        .unique()
        .filter(|stride| stride.as_constant().is_none_or(|bytes| bytes >= SHORTEST_ROW * size))
    {
        let fit = (|| {
            let row = Row {
                columns: columns(space.atoms(), &addresses, &stride, region.depth)?,
                room: stride.clone() - size,
            };
            let is_plain = is_plain_step(function, accesses, &stride);
            if is_plain && !has_rows(space.atoms(), &addresses, &row.columns, stride.constant) {
                return None;
            }
            let mut checks = Vec::new();
            for (far, near) in [(0, 1), (1, 0)] {
                let ends = [
                    space.peaks(&row.columns[far], &loops[far])?,
                    space.peaks(&-row.columns[near].clone(), &loops[near])?,
                ];
                checks.extend(
                    ends[0]
                        .iter()
                        .cartesian_product(&ends[1])
                        .map(|(high, low)| Formula::at_most(&(high + low), &row.room)),
                );
            }
            let check = Formula::all(checks);
            let allows_many_rows = |side: usize| {
                let counters = loops[side].iter().map(|&id| space.counter(id));
                let rows =
                    counters.filter(|&own| counts_rows(&addresses[side], own, stride.constant));
                let far = rows.map(|counter| (counter, FEWEST_ROWS - 1)).collect_vec();
                space.allows(&check, &loops[side], &far)
            };
            (!is_plain || (0..2).all(allows_many_rows)).then_some(RowFit { row, stride, check })
        })();
        let fit = fit.filter(|fit| may_fit_together(space, accesses, std::slice::from_ref(fit)));
        fits.extend(fit);
    }
    fits.truncate(MOST_STRIDES);
    fits
}

/// What a valid call keeps to, whether or not that can be checked: the rows that the source declares
/// or multiplies by a variable do not run into each other. The first list also keeps each subscript
/// within its stride, which makes for an example that is easier to believe.
pub fn of_valid_calls(
    space: &mut Space,
    accesses: [AccessId; 2],
    footprints: [&Footprint; 2],
) -> [Vec<Row>; 2] {
    let (function, depth) = (space.analysis.function, space.region.depth);
    let addresses = footprints.map(|footprint| footprint.address.clone());
    let size = footprints.iter().filter_map(|own| own.size.as_constant()).max().unwrap_or(1);
    let strides =
        [0, 1].map(|side| strides(space, accesses[side], &addresses[side], size)).concat();
    let (mut within, mut apart) = (Vec::new(), Vec::new());
    for stride in strides.into_iter().unique() {
        let is_row = match stride.as_constant() {
            Some(bytes) => {
                bytes >= SHORTEST_ROW * size && !is_plain_step(function, accesses, &stride)
            }
            None => {
                stride.constant == 0 && stride.terms().len() == 1 && stride.terms()[0].1 == size
            }
        };
        let columns = is_row.then(|| columns(space.atoms(), &addresses, &stride, depth));
        let Some(columns) = columns.flatten() else { continue };
        let room = stride.clone() - size;
        let [first, second] = columns.clone().map(|column| column + addresses[1].constant);
        let ends = [[first, Linear::default()], [Linear::default(), second]];
        if stride.as_constant().is_none() {
            within.extend(ends.map(|columns| Row { columns, room: room.clone() }));
        }
        apart.push(Row { columns, room });
    }
    within.extend(apart.clone());
    [within, apart]
}

pub fn may_fit_together(space: &mut Space, accesses: [AccessId; 2], fits: &[RowFit]) -> bool {
    let (function, region) = (space.analysis.function, space.region);
    let checks = Formula::all(fits.iter().map(|fit| fit.check.clone()));
    // A check that passes only for a stride of 0 or 1 is of no use.
    let atoms = &*space.atoms();
    let in_products = checks.fold(Vec::new(), &|found, side| {
        [found, side.vars().flat_map(|var| atoms.factors(var)).collect()].concat()
    });
    let sizes = in_products
        .into_iter()
        .unique()
        .filter(|&var| matches!(atoms[var].kind, Kind::Value { .. }) && atoms[var].range.hi >= 2);
    let all = Formula::all(
        sizes.map(|var| Formula::non_negative(Linear::from(var) - 2)).chain([checks.clone()]),
    );
    accesses.iter().all(|&access| {
        space.is_ordinary(&all, &region.loops_around(function, function.block_of(access)))
    })
}

/// The lengths that the rows of an array may have, in bytes. A loop's step is no part of them.
fn strides(space: &mut Space, access: AccessId, address: &Linear, size: i128) -> Vec<Linear> {
    let (function, region) = (space.analysis.function, space.region);
    let mut strides =
        declared_strides(function, access).into_iter().map(Linear::from).collect_vec();
    let is_declared = strides.iter().any(|stride| stride.constant > size);
    for id in function.outwards(function.blocks[function.block_of(access)].owner) {
        let (counter, atoms) = (space.counter(id), space.atoms());
        let own = address.only(|var, _| atoms.factors(var).contains(&counter));
        let Some(step) = atoms
            .substitute(&own, counter, &1.into())
            .filter(|step| atoms.summary(step).depth <= region.depth)
        else {
            continue;
        };
        match step.terms() {
            [] if is_declared => {}
            [] => strides.push(step.constant.abs().into()),
            // On a diagonal, the step is a row and some more.
            [.., last] => {
                let rows = step.only(|_, _| true);
                let unit = size.min(rows.content()) * last.1.signum();
                let exact = (step.constant % rows.content() == 0).then(|| step.clone());
                let shortest =
                    |row: Linear| row.map_numbers(|number| number / rows.content() * unit);
                strides.extend([Some(rows.clone()), exact].into_iter().flatten().map(shortest));
                strides.extend(step.scaled(last.1.signum()).filter(|step| step.constant == 0));
            }
        }
    }
    strides
}
