//! The pairs of instances that make a dependence, and the questions that can be asked about them.

use smallvec::SmallVec;

use super::subscripts::Layout;
use crate::budget::{Budget, GaveUp};
use crate::domain::ranges::Ranges;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear};
use crate::model::LoopId;
use crate::optimiser::kernel::{Access, AccessId, Array, Kernel};
use crate::optimiser::obstacle::Instances;
use crate::solver::Problem;
use crate::symbolic::atoms::Atoms;

/// Bounds on how far the later instance is ahead, in each of some dimensions.
pub type Distances = SmallVec<[Interval; 4]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Relation {
    /// That both run, and in this order.
    pub order: Instances,
    /// That they touch one place.
    places: Instances,
    ranges: [Ranges; 2],
    /// The loops around the nest, whose iterations the two share.
    shared: u32,
}

/// The first of some numbers that is not zero is positive.
pub fn first_is_positive(
    numbers: impl DoubleEndedIterator<Item = Linear>,
    if_none: bool,
) -> Formula {
    numbers.rfold(Formula::Constant(if_none), |rest, number| {
        Formula::any([
            Formula::positive(number.clone()),
            Formula::all([Formula::zero(number), rest]),
        ])
    })
}

fn bounds(kernel: &Kernel, loops: &[LoopId]) -> Vec<Formula> {
    kernel.nest.constraints(loops).into_iter().map(Formula::non_negative).collect()
}

impl Relation {
    /// Any two instances that touch one place. With no layout, any two of memory are taken to.
    pub fn of_places(kernel: &Kernel, layout: Option<&Layout>, ids: [AccessId; 2]) -> Self {
        let accesses = ids.map(|id| &kernel.accesses[id]);
        let mut places =
            Instances { each: accesses.map(|own| own.facts.clone()), ..Default::default() };
        // Only the difference of the constants matters, and so more relations are alike.
        let mut distance = |a: &Linear, b: &Linear| {
            places.distance([a.clone() - a.constant, b.clone() - a.constant])
        };
        let mut between = Vec::new();
        if let Array::Scalar { scope, .. } = &kernel.arrays[accesses[0].array] {
            let counters = scope.iter().map(|&id| Linear::from(kernel.nest[id].counter));
            between.extend(counters.map(|own| Formula::zero(distance(&own, &own))));
        } else if let Some(layout) = layout {
            let [(a, a_rows), (b, b_rows)] =
                ids.map(|id| layout.subscripts[&id].split_last().expect("it has a column"));
            between.extend(a_rows.iter().zip(b_rows).map(|(a, b)| Formula::zero(distance(a, b))));
            let [a_size, b_size] = accesses.map(|own| &own.size);
            let (below, above) = match a_size.as_constant().zip(b_size.as_constant()) {
                Some((a_size, b_size)) => (distance(a, b) - a_size, distance(a, b) + b_size),
                None => (distance(&(a + a_size), b), distance(a, &(b + b_size))),
            };
            between.extend([Formula::negative(below), Formula::positive(above)]);
        }
        places.between = between;
        let order = Instances {
            each: accesses.map(|own| bounds(kernel, &own.loops)),
            ..Default::default()
        };
        Self {
            order,
            places,
            ranges: accesses.map(|own| own.ranges.clone()),
            shared: kernel.nest.depth,
        }
    }

    /// Only those of which the source runs the first before the second, as statements in `loops`.
    pub fn in_source_order(
        self,
        kernel: &Kernel,
        accesses: [&Access; 2],
        loops: [&[LoopId]; 2],
    ) -> Self {
        let mut order =
            Instances { each: loops.map(|own| bounds(kernel, own)), ..Default::default() };
        let common = accesses[0].loops.iter().zip(&accesses[1].loops).take_while(|(a, b)| a == b);
        let counters = common.map(|(&id, _)| [(); 2].map(|()| kernel.nest[id].counter.into()));
        let distances = Vec::from_iter(counters.map(|pair| order.distance(pair)));
        let is_above = accesses[0].position < accesses[1].position;
        order.between.push(first_is_positive(distances.into_iter(), is_above));
        Self { order, ..self }
    }

    fn lower<'a>(
        &'a self,
        atoms: &'a Atoms,
        also: &Instances,
    ) -> Option<(Lowering<'a>, Vec<Linear>)> {
        let mut lowering = Lowering::new(atoms, self.ranges.each_ref(), self.shared);
        self.places.impose(&mut lowering)?;
        self.order.impose(&mut lowering)?;
        let distances = also.impose(&mut lowering)?;
        Some((lowering, distances))
    }

    pub fn is_possible(&self, atoms: &Atoms, steps: u64) -> bool {
        self.allows(atoms, &Instances::default(), steps)
    }

    /// False only if no pair of its instances meets a further condition.
    pub fn allows(&self, atoms: &Atoms, also: &Instances, steps: u64) -> bool {
        self.example(atoms, also, &[[]; 2].each_ref().map(|own| &own[..]), steps) != Ok(None)
    }

    /// The values of some counters in such a pair.
    pub fn example(
        &self,
        atoms: &Atoms,
        also: &Instances,
        counters: &[&[crate::math::Var]; 2],
        steps: u64,
    ) -> Result<Option<[Vec<i128>; 2]>, GaveUp> {
        if self.order.between.iter().chain(&also.between).any(|own| *own == Formula::FALSE) {
            return Ok(None);
        }
        let (mut lowering, _) = self.lower(atoms, also).ok_or(GaveUp::Overflow)?;
        let Some(point) = lowering.problem.solve(&mut Budget::new(steps))? else { return Ok(None) };
        Ok(Some([Side::Src, Side::Dst].map(|side| {
            let variables = counters[side as usize].iter().map(|&own| lowering.variable(side, own));
            variables.map_while(|own| point.get(own?.index()).copied()).collect()
        })))
    }

    /// Boxes that hold all its distances in some dimensions: for each dimension in which the two can
    /// first differ, one for each sign, and one more if they can be equal in all.
    pub fn distances(
        &self,
        atoms: &Atoms,
        dimensions: &[[Linear; 2]],
        steps: u64,
    ) -> Vec<Distances> {
        if self.order.between.contains(&Formula::FALSE) {
            return Vec::new();
        }
        let also = Instances { pairs: dimensions.to_vec(), ..Default::default() };
        let Some((mut lowering, distances)) = self.lower(atoms, &also) else {
            return vec![dimensions.iter().map(|_| Interval::ALL).collect()];
        };
        let mut search = Search { budget: Budget::new(steps), found: Vec::new() };
        search.descend(&mut lowering.problem, &distances, 0);
        search.found
    }
}

struct Search {
    budget: Budget,
    found: Vec<Distances>,
}

impl Search {
    /// With the first `equal` distances at zero.
    fn descend(&mut self, problem: &mut Problem, distances: &[Linear], equal: usize) {
        if problem.solve(&mut self.budget) == Ok(None) {
            return;
        }
        let zeros = || Distances::from_elem(Interval::point(0), equal);
        let Some(own) = distances.get(equal) else { return self.found.push(zeros()) };
        for sign in [1, -1] {
            let Some(first) = self.signed_range(problem, own, sign) else { continue };
            let mut all = zeros();
            all.push(first);
            problem.assuming(Formula::within(own, first), |problem| {
                all.extend(distances[equal + 1..].iter().map(|later| self.range(problem, later)));
            });
            self.found.push(all);
        }
        problem.assuming(Formula::zero(own.clone()), |own| self.descend(own, distances, equal + 1));
    }

    fn is_possible(&mut self, problem: &mut Problem, formula: Formula) -> bool {
        problem.solve_with(formula, &mut self.budget) != Ok(None)
    }

    fn range(&mut self, problem: &mut Problem, distance: &Linear) -> Interval {
        let ends = [1, -1].map(|sign| self.signed_range(problem, distance, sign));
        let can_be_zero = ends.iter().all(Option::is_none)
            || self.is_possible(problem, Formula::zero(distance.clone()));
        let all = ends.into_iter().flatten().chain(can_be_zero.then_some(Interval::point(0)));
        all.reduce(Interval::hull).unwrap_or(Interval::ALL)
    }

    /// The values of one sign. An end is exact if the first value that is found is that end.
    fn signed_range(
        &mut self,
        problem: &mut Problem,
        distance: &Linear,
        sign: i128,
    ) -> Option<Interval> {
        let size = distance.clone().map_numbers(|number| number * sign);
        let point = match problem.solve_with(Formula::positive(size.clone()), &mut self.budget) {
            Ok(point) => point?,
            Err(_) => return Some(Interval::at_least(1).scale(sign)),
        };
        let (found, mut range) = (size.value_at(&point).unwrap_or(1), Interval::at_least(1));
        if found > 1
            && !self.is_possible(problem, Formula::within(&size, Interval::new(1, found - 1)))
        {
            range.lo = found;
        }
        if !self.is_possible(problem, Formula::positive(size - found)) {
            range.hi = found;
        }
        Some(range.scale(sign))
    }
}
