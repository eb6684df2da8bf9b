//! Finds the dependences that repeat a conflict's example nearby, each proved as the example was.

use std::rc::Rc;

use itertools::Itertools;

use super::conditions::Assumptions;
use super::{Conflict, Instance, Judge};
use crate::budget::Budget;
use crate::domain::footprint::Footprint;
use crate::lowering::Side;
use crate::math::{Formula, Linear, Var};
use crate::model::LoopId;
use crate::pair::meeting::Pair;
use crate::symbolic::atoms::Kind;

/// All the work for one pattern. It is not the verdict's, which must not depend on it.
const STEPS: u64 = 20_000;
/// How many places are tried along one loop, and along each of two.
pub const PLACES: [i128; 2] = [6, 4];

/// What the solver was asked when it found a conflict.
#[derive(Debug)]
pub struct Question {
    pub(super) footprints: [Rc<Footprint>; 2],
    pub(super) assumptions: Assumptions,
    pub(super) earlier: Side,
}

/// An earlier and a later iteration, each with a number for every loop of a pattern.
pub type Arrow = [Vec<i128>; 2];

pub struct Pattern {
    /// The loop that carries the dependences, and perhaps one inside it.
    pub loops: Vec<LoopId>,
    /// The example comes first.
    pub arrows: Vec<Arrow>,
}

impl Judge<'_, '_> {
    /// There is none if the conflict's iterations are not the source's.
    pub fn pattern(&mut self, conflict: &Conflict, id: LoopId) -> Option<Pattern> {
        (conflict.widened_by == Some(1)).then_some(())?;
        let function = self.analysis.function;
        let number = |instance: &Instance, id| {
            instance.iterations.iter().find(|entry| entry.0 == id).map(|entry| entry.1)
        };
        let in_both = |id| Some((id, number(&conflict.earlier, id)?, number(&conflict.later, id)?));
        let children = conflict.earlier.iterations.iter().map(|entry| entry.0);
        let inner = children.filter(|&inner| function.loops[inner].parent == Some(id));
        let (loops, from, to): (Vec<_>, Vec<_>, Vec<_>) =
            [in_both(id)?].into_iter().chain(inner.filter_map(in_both)).multiunzip();
        let mut arrows = vec![[from, to]];
        if let Some(question) = conflict.question.as_ref().filter(|_| conflict.rerolled_by == 1) {
            let nearby = shifts(&arrows[0]);
            arrows.extend(self.proved(nearby, &loops, question, conflict).unwrap_or_default());
        }
        Some(Pattern { loops, arrows })
    }

    /// Those of `arrows` that happen with the example's inputs, in its iteration of the outer loops.
    fn proved(
        &mut self,
        mut arrows: Vec<Arrow>,
        loops: &[LoopId],
        question: &Question,
        conflict: &Conflict,
    ) -> Option<Vec<Arrow>> {
        let counters = self.analysis.counters(Some(loops[0]));
        let shared = counters.len() as u32 - 1;
        let [src, dst] = &question.footprints;
        let pair = Pair { src, dst, counters: &counters };
        let domains = &*self.analysis.domains();
        let atoms = &domains.symbols.atoms;
        let mut lowering =
            pair.meeting(domains, shared, question.assumptions.view()).ok()??.lowering;
        pair.confirm(domains, &mut lowering).ok()?;
        question.assumptions.impose(&mut lowering)?;

        let is = |var: Var, value: i128| Formula::zero(Linear::from(var) - value);
        for &(atom, _, var) in lowering.variables.iter().filter(|entry| entry.1 == Side::Src) {
            let value = match atoms[atom].kind {
                Kind::Counter(id) if atoms[atom].summary.depth <= shared => {
                    conflict.earlier.iterations.iter().find(|own| own.0 == id).map(|own| own.1)
                }
                _ => conflict.inputs.iter().find(|input| input.0 == atom).map(|input| input.1),
            };
            if let Some(value) = value {
                lowering.problem.require(is(var, value));
            }
        }
        let mut places = [Vec::new(), Vec::new()];
        for (&id, side) in loops.iter().cartesian_product([Side::Src, Side::Dst]) {
            let entry = lowering.variables.iter().find(|entry| {
                entry.1 == side && matches!(atoms[entry.0].kind, Kind::Counter(own) if own == id)
            })?;
            places[usize::from(side != question.earlier)].push(entry.2);
        }
        let mut budget = Budget::new(STEPS);
        arrows.retain(|arrow| {
            let both = places.iter().flatten().zip(arrow.iter().flatten());
            let there = Formula::all(both.map(|(&var, &number)| is(var, number)));
            matches!(lowering.problem.solve_with(there, &mut budget), Ok(Some(_)))
        });
        Some(arrows)
    }
}

/// An arrow moved to each other place around it.
fn shifts(example: &Arrow) -> Vec<Arrow> {
    let [from, to] = example;
    let places = PLACES[from.len() - 1];
    let along = from.iter().zip(to).map(|(&from, &to)| {
        let back = from.min(to).clamp(0, places / 2);
        -back..places - back
    });
    let moved = |shift: Vec<i128>| {
        example.each_ref().map(|end| end.iter().zip(&shift).map(|(at, by)| at + by).collect())
    };
    along.multi_cartesian_product().map(moved).filter(|arrow| arrow != example).collect()
}
