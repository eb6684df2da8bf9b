//! The condition that each row of an array fits its stride, and its run-time check.

use itertools::Itertools;

use super::space::Space;
use crate::domain::footprint::Footprint;
use crate::math::{Formula, Linear};
use crate::model::AccessId;
use crate::verdict::conditions::{Row, SHORTEST_ROW, columns};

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
    let mut strides = Vec::new();
    for (address, loops) in addresses.iter().zip(&loops) {
        for &id in loops {
            let (counter, atoms) = (space.counter(id), space.atoms());
            let own = address.only(|var, _| atoms.factors(var).contains(&counter));
            let stride = atoms
                .substitute(&own, counter, &1.into())
                .filter(|stride| atoms.summary(stride).depth <= region.depth);
            strides.extend(stride.and_then(|stride| {
                stride.scaled(stride.terms().last().map_or(stride.constant, |term| term.1).signum())
            }));
        }
    }
    let mut fits: Vec<RowFit> = Vec::new();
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
            Some(RowFit { row, stride, check: Formula::all(checks) })
        })();
        let together =
            |fit: &RowFit| Formula::all(fits.iter().chain([fit]).map(|fit| fit.check.clone()));
        let fit =
            fit.filter(|fit| loops.iter().all(|loops| space.is_ordinary(&together(fit), loops)));
        fits.extend(fit);
    }
    fits
}
