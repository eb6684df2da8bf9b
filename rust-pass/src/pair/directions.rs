//! Finds exactly the directions and distances with which two footprints meet.
//!
//! Meetings are taken loop by loop: first those that the outermost loop carries, then those in one
//! of its iterations that the next loop carries, and so on. Each point that the solver names shows
//! a direction at every level, so we ask again only about what has not been seen.

use smallvec::SmallVec;

use super::answer::{Directions, Doubt, Level, Vector};
use super::meeting::{Meeting, Pair, View};
use crate::budget::{Budget, GaveUp};
use crate::domain::Domains;
use crate::math::{Interval, Var};
use crate::solver::Problem;

/// How two footprints meet. The vector leaves out meetings within one iteration.
#[derive(Clone)]
pub struct Meetings {
    pub carried: Vector,
    pub doubt: Option<Doubt>,
    /// Whether they meet within one iteration, and why that is in doubt.
    pub within_iteration: Option<Option<Doubt>>,
}

const SIGNS: [(Directions, Interval); 3] = [
    (Directions::FORWARD, Interval::at_least(1)),
    (Directions::BACKWARD, Interval::at_most(-1)),
    (Directions::SAME, Interval::point(0)),
];

/// A meeting, cut down to its distances.
struct Distances {
    problem: Problem,
    /// For the loops from `shared` on.
    vars: SmallVec<[Var; 4]>,
    shared: u32,
    doubt: Option<Doubt>,
}

impl Distances {
    fn new(meeting: Meeting, shared: u32, budget: &mut Budget) -> Self {
        let mut problem = meeting.lowering.problem;
        let vars: SmallVec<_> =
            meeting.distances.iter().map(|distance| problem.name(distance)).collect();
        if !vars.is_empty() {
            problem.project(&vars, budget);
        }
        Self { problem, vars, shared, doubt: meeting.doubt }
    }
}

impl Meetings {
    pub fn none(depth: u32) -> Self {
        Self { carried: Vector::empty(depth), doubt: None, within_iteration: None }
    }

    /// With the source and the destination swapped.
    pub fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        reversed.carried.levels.iter_mut().for_each(|level| *level = level.reversed());
        reversed
    }

    /// Allows for anything that the loop below the `shared` ones could carry in these directions.
    pub fn cover(&mut self, shared: u32, directions: Directions, doubt: Doubt) {
        let outer = std::iter::repeat_n(Level::at(0), shared as usize);
        let inner = std::iter::repeat(Level::towards(Directions::all()));
        self.carried.include(outer.chain([Level::towards(directions)]).chain(inner));
        self.doubt.get_or_insert(doubt);
    }
}

/// Considers only instances that share fewer than `apart_within` outer iterations.
pub fn find(
    domains: &Domains,
    pair: Pair,
    is_symmetric: bool,
    apart_within: u32,
    budget: &mut Budget,
) -> Meetings {
    let depth = pair.counters.len() as u32;
    let mut found = Meetings::none(depth);
    let mut current: Result<Distances, Doubt> = Err(Doubt::Opaque);
    for shared in 0..(depth + 1).min(apart_within) {
        // Where data steers the loops no answer is exact, so the effort is kept small.
        let view = if pair.loops_are_counted(shared) { View::Exact } else { View::Rough };
        match &mut current {
            Ok(known) if known.doubt.is_none() && !pair.has_data_at(domains, shared) => {
                known
                    .problem
                    .narrow(known.vars[(shared - known.shared - 1) as usize], Interval::point(0));
            }
            _ => match pair.meeting(domains, shared, view).transpose() {
                Some(meeting) => {
                    current = meeting.map(|meeting| Distances::new(meeting, shared, budget))
                }
                // What cannot meet at all does not meet in fewer iterations either.
                None => break,
            },
        }
        if shared == depth {
            found.within_iteration = match &mut current {
                Ok(known) => known.problem.solve(budget).map_or_else(
                    |why| Some(Some(Doubt::Solver(why))),
                    |point| point.map(|_| known.doubt),
                ),
                Err(doubt) => Some(Some(*doubt)),
            };
            break;
        }
        for &(direction, sign) in &SIGNS[..if is_symmetric { 1 } else { 2 }] {
            match current
                .as_mut()
                .map_err(|doubt| *doubt)
                .and_then(|known| explore(known, shared, sign, &mut found.carried, budget))
            {
                Ok(doubt) => found.doubt = found.doubt.or(doubt),
                Err(doubt) => found.cover(shared, direction, doubt),
            }
        }
    }
    if is_symmetric {
        found.carried.levels.iter_mut().for_each(|level| level.include(level.reversed()));
    }
    found
}

/// Adds the meetings whose first distance after `shared` has the given sign. Returns any doubt about them.
fn explore(
    known: &mut Distances,
    shared: u32,
    sign: Interval,
    vector: &mut Vector,
    budget: &mut Budget,
) -> Result<Option<Doubt>, Doubt> {
    let vars = &known.vars[(shared - known.shared) as usize..];
    let (shared, mut doubt) = (shared as usize, known.doubt);
    // Whether the problem has a point with a distance in a range. Any such point is recorded.
    let mut probe = |problem: &mut Problem, vector: &mut Vector, var, range| {
        let Some(point) = problem.solve_in(var, range, budget)? else { return Ok(false) };
        let levels = vars.iter().map(|var| Level::at(point[var.index()]));
        vector.include(std::iter::repeat_n(Level::at(0), shared).chain(levels));
        Ok::<_, GaveUp>(true)
    };
    known.problem.assuming_in(vars[0], sign, |problem| {
        if !probe(problem, vector, vars[0], sign).map_err(Doubt::Solver)? {
            return Ok(None);
        }
        for (index, &var) in (shared..).zip(vars) {
            let allowed = problem.range(&var.into());
            for (direction, sign) in SIGNS {
                let level = vector.levels[index];
                // With the direction seen, all that is left to learn is a second distance.
                let ranges = match level.distance.map(i128::from) {
                    _ if !level.directions.contains(direction) => [Some(Interval::ALL), None],
                    Some(known) => {
                        [Some(Interval::at_least(known + 1)), Some(Interval::at_most(known - 1))]
                    }
                    None => [None; 2],
                };
                for range in
                    ranges.into_iter().flatten().map(|range| range.meet(sign).meet(allowed))
                {
                    if !range.is_empty()
                        && let Err(why) = probe(problem, vector, var, range)
                    {
                        vector.levels[index].include(Level::towards(direction));
                        doubt = doubt.or(Some(Doubt::Solver(why)));
                    }
                }
            }
        }
        Ok(doubt)
    })
}
