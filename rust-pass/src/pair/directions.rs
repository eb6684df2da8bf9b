//! Finds exactly the directions and distances with which two footprints meet.
//!
//! Meetings are taken loop by loop: first those that the outermost loop carries, then those in one
//! of its iterations that the next loop carries, and so on. Each point that the solver names shows
//! a direction at every level, so we ask again only about what has not been seen.

use super::answer::{Directions, Doubt, Level, Vector};
use super::meeting::{Meeting, Pair};
use crate::budget::{Budget, GaveUp};
use crate::domain::Domains;
use crate::math::{Formula, Interval, Linear};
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

/// Considers only instances that share fewer than `apart_within` outer iterations.
pub fn find(domains: &Domains, pair: Pair, apart_within: u32, budget: &mut Budget) -> Meetings {
    let depth = pair.counters.len() as u32;
    let mut found = Meetings { carried: Vector::empty(depth), doubt: None, within_iteration: None };
    let is_symmetric = std::ptr::eq(pair.src, pair.dst);
    let signs = &SIGNS[..if is_symmetric { 1 } else { 2 }];
    for shared in 0..depth.min(apart_within) {
        let mut meeting = match pair.meeting(domains, shared, false) {
            // What cannot meet at all does not meet in fewer iterations either.
            Ok(None) => return found.mirrored_if(is_symmetric),
            Ok(Some(meeting)) => Ok(meeting),
            Err(doubt) => Err(doubt),
        };
        for &(direction, sign) in signs {
            let outcome = match &mut meeting {
                Ok(meeting) => explore(meeting, sign, &mut found.carried, budget),
                Err(doubt) => Err(*doubt),
            };
            let doubt = outcome.unwrap_or_else(|doubt| {
                let outer = std::iter::repeat_n(Level::at(0), shared as usize);
                let inner = std::iter::repeat(Level::towards(Directions::all()));
                found.carried.include(outer.chain([Level::towards(direction)]).chain(inner));
                Some(doubt)
            });
            found.doubt = found.doubt.or(doubt);
        }
    }
    if depth < apart_within {
        found.within_iteration = match pair.meeting(domains, depth, false) {
            Ok(None) => None,
            Ok(Some(mut meeting)) => match meeting.lowering.problem.solve(budget) {
                Ok(point) => point.map(|_| meeting.doubt),
                Err(why) => Some(Some(Doubt::Solver(why))),
            },
            Err(doubt) => Some(Some(doubt)),
        };
    }
    found.mirrored_if(is_symmetric)
}

impl Meetings {
    fn mirrored_if(mut self, is_symmetric: bool) -> Self {
        if is_symmetric {
            self.carried.levels.iter_mut().for_each(|level| level.include(level.reversed()));
        }
        self
    }
}

/// Adds the meetings whose first distance has the given sign. Returns any doubt about them.
fn explore(meeting: &mut Meeting, sign: Interval, vector: &mut Vector, budget: &mut Budget) -> Result<Option<Doubt>, Doubt> {
    let distances = &meeting.distances;
    let shared = vector.levels.len() - distances.len();
    let mut doubt = meeting.doubt;
    // Whether the problem has a point with a distance in a range. Any such point is recorded.
    let mut probe = |problem: &mut Problem, vector: &mut Vector, distance: &Linear, range| {
        let Some(point) = problem.solve_with(Formula::within(distance, range), budget)? else { return Ok(false) };
        let levels = distances.iter().map(|distance| distance.value_at(&point).map(Level::at).ok_or(GaveUp::Overflow));
        let levels: smallvec::SmallVec<[Level; 4]> = levels.collect::<Result<_, _>>()?;
        vector.include(std::iter::repeat_n(Level::at(0), shared).chain(levels));
        Ok::<_, GaveUp>(true)
    };
    let region = Formula::within(&distances[0], sign);
    meeting.lowering.problem.assuming(region, |problem| {
        if !probe(problem, vector, &distances[0], Interval::ALL).map_err(Doubt::Solver)? {
            return Ok(None);
        }
        for (index, distance) in distances.iter().enumerate() {
            let allowed = if index == 0 { sign } else { Interval::ALL };
            for (direction, sign) in SIGNS {
                let level = vector.levels[shared + index];
                // With the direction seen, all that is left to learn is a second distance.
                let ranges = match level.distance.map(i128::from) {
                    _ if !level.directions.contains(direction) => [Some(Interval::ALL), None],
                    Some(known) => [Some(Interval::at_least(known + 1)), Some(Interval::at_most(known - 1))],
                    None => [None; 2],
                };
                for range in ranges.into_iter().flatten().map(|range| range.meet(sign).meet(allowed)) {
                    if !range.is_empty() && let Err(why) = probe(problem, vector, distance, range) {
                        vector.levels[shared + index].include(Level::towards(direction));
                        doubt = doubt.or(Some(Doubt::Solver(why)));
                    }
                }
            }
        }
        Ok(doubt)
    })
}
