//! Turns a dependence that a schedule would break into an example that a valid call can have, or into
//! the reason why it is only suspected. This uses all that the analysis knows, and decides nothing.

use itertools::Itertools;

use crate::budget::{Budget, GaveUp};
use crate::domain::footprint::Footprint;
use crate::lowering::Lowering;
use crate::math::Linear;
use crate::model::AccessId;
use crate::optimiser::extract::{Extractor, Region};
use crate::optimiser::obstacle::{Instances, Obstacle};
use crate::pair::answer::Doubt;
use crate::pair::meeting::{Pair, View};
use crate::pair::{Analysis, Screening};
use crate::report::Cause;
use crate::solver::Point;
use crate::verdict::Conflict;
use crate::verdict::conditions::{Row, SHORTEST_ROW, columns, declared_strides};
use crate::verdict::examples::believable;
use crate::verdict::opaque::Tests;

struct Search<'a, 'f> {
    analysis: &'a mut Analysis<'f>,
    region: &'a Region,
    accesses: [AccessId; 2],
    footprints: [Footprint; 2],
    conditions: &'a [Instances; 2],
}

pub fn explain(extractor: &mut Extractor, region: &Region, obstacle: Obstacle) -> Cause {
    let Obstacle::Reordered(reordering) = &obstacle else { return Cause::Other(obstacle) };
    let [Some(a), Some(b)] = reordering.accesses else { return Cause::Other(obstacle) };
    let (footprints, analysis) =
        (extractor.footprint(a).zip(extractor.footprint(b)), extractor.analysis());
    let found = match (analysis.screen_objects(a, b, region.depth), footprints) {
        (Screening::MayOverlap, _) => Err(Doubt::MayOverlap),
        (_, None) => Err(Doubt::Opaque),
        (_, Some((src, dst))) => Search {
            analysis,
            region,
            accesses: [a, b],
            footprints: [src, dst],
            conditions: &reordering.conditions,
        }
        .example(),
    };
    found.map_or_else(|doubt| Cause::Doubt(a, b, doubt), Cause::Conflict)
}

impl Search<'_, '_> {
    /// One that a valid call can have, or else any, marked as not sure.
    fn example(&mut self) -> Result<Box<Conflict>, Doubt> {
        let rows = self.rows_of_valid_calls();
        let mut within =
            rows.iter().filter(|own| !own.is_empty()).filter_map(|own| self.meet(own).ok()?);
        let mut conflict = match within.find(|own| own.is_sure) {
            Some(found) => found,
            None => {
                let mut any = self.meet(&[])?.ok_or(Doubt::NotAffine)?;
                any.is_sure &= rows[1].is_empty();
                any
            }
        };
        let tests = Tests::before(self.analysis.domains(), self.accesses);
        conflict.is_sure &= !tests.may_exclude_each_other(self.analysis.symbols());
        Ok(conflict)
    }

    /// What a valid call keeps to, whether or not that can be checked: the rows that the source declares
    /// or multiplies by a variable do not run into each other. The first list also keeps each subscript
    /// within its stride, which makes for an example that is easier to believe.
    fn rows_of_valid_calls(&mut self) -> [Vec<Row>; 2] {
        let (function, addresses) =
            (self.analysis.function, self.footprints.each_ref().map(|own| own.address.clone()));
        let size =
            self.footprints.iter().filter_map(|own| own.size.as_constant()).max().unwrap_or(1);
        let declared = self.accesses.iter().flat_map(|&own| declared_strides(function, own));
        let mut strides =
            declared.filter(|&own| own >= SHORTEST_ROW * size).map(Linear::from).collect_vec();
        for (&access, address) in self.accesses.iter().zip(&addresses) {
            for id in function.outwards(function.blocks[function.block_of(access)].owner) {
                let (counter, atoms) =
                    (self.analysis.symbols().counter(id), &mut self.analysis.symbols().atoms);
                let own = address.only(|var, _| atoms.factors(var).contains(&counter));
                let step = atoms
                    .substitute(&own, counter, &1.into())
                    .filter(|own| atoms.summary(own).depth <= self.region.depth);
                if let Some(&[term]) = step.as_ref().map(Linear::terms)
                    && term.1.abs() >= size
                {
                    strides.push(Linear::term(term.0, size));
                }
            }
        }
        let (mut within, mut apart) = (Vec::new(), Vec::new());
        for stride in strides.into_iter().unique() {
            let Some(columns) =
                columns(&mut self.analysis.symbols().atoms, &addresses, &stride, self.region.depth)
            else {
                continue;
            };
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

    fn meet(&mut self, rows: &[Row]) -> Result<Option<Box<Conflict>>, Doubt> {
        let (shared, budget) = (self.region.depth, &mut Budget::new(self.analysis.steps));
        let counters =
            self.analysis.counters(self.analysis.function.blocks[self.region.entry.0].owner);
        let (domains, [src, dst]) = (&*self.analysis.domains(), &self.footprints);
        let pair = Pair { src, dst, counters: &counters };
        let Some(mut meeting) = pair.meeting(domains, shared, View::Exact)? else {
            return Ok(None);
        };
        let lowering = &mut meeting.lowering;
        pair.confirm(domains, lowering)?;
        let imposed = self.conditions.iter().try_for_each(|own| own.impose(lowering).map(drop));
        imposed
            .and_then(|()| rows.iter().try_for_each(|row| row.impose(lowering)))
            .ok_or(Doubt::Solver(GaveUp::Overflow))?;
        let Some(point) = lowering.problem.solve(budget).map_err(Doubt::Solver)? else {
            return Ok(None);
        };
        meeting.doubt.map_or(Ok(()), Err)?;
        lowering.problem.require(believable(&domains.symbols, lowering, pair));
        let sure = smaller(lowering, budget).or_else(|| lowering.problem.solve(budget).ok()?);
        let (is_sure, point) = (sure.is_some(), sure.unwrap_or(point));
        Ok(Some(Box::new(
            Conflict::at(&point, lowering, domains, pair, self.accesses, shared).sure_if(is_sure),
        )))
    }
}

/// An example that is easier to read, if there is one.
fn smaller(lowering: &mut Lowering, budget: &mut Budget) -> Option<Point> {
    [3, 300].into_iter().find_map(|most| {
        let small = lowering.small_integers(most);
        lowering.problem.solve_with(small, budget).ok()?
    })
}
