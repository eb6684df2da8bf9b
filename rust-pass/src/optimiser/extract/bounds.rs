//! Reads the bounds of a region's loops from the analysis, and collects the conditions under which
//! they, and other expressions, are free of wraps.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::region::Region;
use crate::math::{Formula, Interval, Linear, Term, Var, projection};
use crate::model::{LoopId, Op, Type};
use crate::optimiser::kernel::{Loop, Nest};
use crate::pair::Analysis;
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Atoms, Kind, Traits};
use crate::symbolic::exits::Precision;

pub struct Space<'a, 'f> {
    pub analysis: &'a mut Analysis<'f>,
    pub region: &'a Region,
    pub nest: Nest,
    /// What must hold of the parameters for the bounds to be right, and for what was assumed since.
    pub checks: Vec<Formula>,
    /// Those that each loop's bounds need.
    pub checks_of_bounds: FxHashMap<LoopId, Vec<Formula>>,
}

impl<'a, 'f> Space<'a, 'f> {
    /// The error is a loop whose iterations cannot be put that way.
    pub fn new(analysis: &'a mut Analysis<'f>, region: &'a Region) -> Result<Self, LoopId> {
        let function = analysis.function;
        let mut space = Self {
            analysis,
            region,
            nest: Nest { depth: region.depth, loops: Vec::new() },
            checks: Vec::new(),
            checks_of_bounds: FxHashMap::default(),
        };
        for id in region.blocks.iter().filter_map(|&block| function.headed_by(block)) {
            let bounds = space.solve(id).ok_or(id)?;
            let own = Loop {
                id,
                parent: function.loops[id].parent.filter(|own| region.loops.contains_key(own)),
                counter: space.counter(id),
                bounds,
                head_start: space.head_start(id),
                has_hints: function.loops[id].has_hints,
            };
            space.nest.loops.push(own);
            space.checks_of_bounds.insert(id, std::mem::take(&mut space.checks));
        }
        let loops = region.blocks.iter().filter_map(|&block| function.headed_by(block));
        space.checks = loops.flat_map(|id| space.checks_of_bounds[&id].clone()).unique().collect();
        Ok(space)
    }

    pub fn atoms(&mut self) -> &mut Atoms {
        &mut self.analysis.symbols().atoms
    }

    pub fn counter(&mut self, id: LoopId) -> Var {
        self.analysis.symbols().counter(id)
    }

    /// Whether an atom can change inside the region.
    pub fn varies(&mut self, var: Var) -> bool {
        self.atoms()[var].summary.depth > self.region.depth
    }

    fn solve(&mut self, id: LoopId) -> Option<Vec<Linear>> {
        let (shape, counter) = (self.region.loops[&id], self.counter(id));
        let outer = self.region.loops_around(self.analysis.function, shape.preheader);
        let iterations = self.analysis.symbols().iterations(id);
        (iterations.precision == Precision::Exact
            && iterations.facts.is_empty()
            && !iterations.limits.is_empty())
        .then_some(())?;
        let entered = self.analysis.domains().of(shape.preheader);
        let mut bounds = Vec::new();
        for limit in &iterations.limits {
            let room = self.analysis.domains().settle(&entered, &limit.room);
            let room = self.unwrapped(&room, &outer).unwrap_or(room);
            let slips = limit.slips.map(&mut |side| {
                Some(self.unwrapped(side, &outer).unwrap_or_else(|| side.clone()))
            })?;
            let stays_in_step = self.throughout(&slips.negated(), &outer)?;
            self.assume(stays_in_step, &outer).then_some(())?;
            let taken =
                Linear::term(counter, limit.step) + limit.step * i128::from(shape.tests_first);
            self.make_linear(&room - &taken, &mut bounds)?;
        }
        Some(bounds)
    }

    /// Writes `margin >= 0` as constraints that are linear in the counters.
    fn make_linear(&mut self, margin: Linear, constraints: &mut Vec<Linear>) -> Option<()> {
        for &Term(var, factor) in margin.terms() {
            let kind = self.atoms()[var].kind.clone();
            let with = |value: &Linear| projection::substituted(&margin, var, value);
            if let Some((is_maximum, arms)) = kind.as_extremum() {
                let arms = [with(arms[0])?, with(arms[1])?];
                let is_possible = arms.each_ref().map(|arm| self.atoms().range(arm).hi >= 0);
                if is_maximum != (factor > 0) {
                    return arms.into_iter().try_for_each(|arm| self.make_linear(arm, constraints));
                } else if is_possible.contains(&false) {
                    return self
                        .make_linear(arms[usize::from(is_possible[1])].clone(), constraints);
                }
            }
            if let (Kind::Choice { when, then, otherwise, .. }, true) = (&kind, self.varies(var)) {
                for (test, arm, other) in
                    [(when.clone(), then, otherwise), (when.negated(), otherwise, then)]
                {
                    if let (Formula::NonNegative(test), true) =
                        (test, self.atoms().range(&with(other)?).hi < 0)
                    {
                        return [test, with(arm)?]
                            .into_iter()
                            .try_for_each(|part| self.make_linear(part, constraints));
                    }
                }
            }
            match kind {
                Kind::Counter(_) => {}
                _ if !self.varies(var) => {}
                Kind::Floor { of, by, .. } if factor.abs() == 1 => {
                    let rest = with(&0.into())?.scaled(by)?;
                    return self.make_linear(
                        if factor > 0 { &rest + &of } else { &rest - &of + (by - 1) },
                        constraints,
                    );
                }
                _ => return None,
            }
        }
        constraints.push(margin);
        Some(())
    }

    fn head_start(&mut self, id: LoopId) -> Linear {
        let (function, counter) = (self.analysis.function, self.counter(id));
        let header = function.loops[id].header;
        let mut starts = function.blocks[header].instructions.iter().filter_map(|&phi| {
            matches!(
                (&function.values[phi].op, function.values[phi].ty),
                (Op::Phi(_), Type::Integer(_))
            )
            .then_some(())?;
            let value = self.analysis.symbols().number(phi, Reading::Modular, header)?;
            let (atoms, depth) = (&self.analysis.symbols().atoms, self.region.depth);
            let step = Some(value.factor(counter)).filter(|&step| step != 0)?;
            let outer = value.only(|var, _| {
                var != counter
                    && matches!(atoms[var].kind, Kind::Counter(_))
                    && atoms[var].summary.depth > depth
            });
            (outer.content() % step == 0).then(|| outer.map_numbers(|factor| factor / step))
        });
        // Of several variables, one that is only an offset into an array starts furthest ahead.
        starts
            .by_ref()
            .min_by_key(|start| start.terms().iter().map(|term| term.1.abs()).sum::<i128>())
            .unwrap_or_default()
    }

    pub fn upper_bounds(&mut self, expression: &Linear, loops: &[LoopId]) -> Option<Vec<Linear>> {
        self.nest.upper_bounds(&mut self.analysis.symbols().atoms, expression, loops)
    }

    pub fn throughout(&mut self, formula: &Formula, loops: &[LoopId]) -> Option<Formula> {
        self.nest.throughout(&mut self.analysis.symbols().atoms, formula, loops)
    }

    /// What the types of a loop's bounds, if nothing else, keep its iterations within.
    pub fn most_trips(&mut self, id: LoopId) -> Option<i128> {
        let atoms = &mut self.analysis.symbols().atoms;
        let trips = self.nest.trips(atoms, id)?;
        Some(atoms.range(&trips).hi.max(1))
    }

    /// The expression as it is if no wide integer wraps, which becomes a check. Absent if one must.
    pub fn unwrapped(&mut self, expression: &Linear, loops: &[LoopId]) -> Option<Linear> {
        let mut conditions = Vec::new();
        self.find_wraps(expression, &mut conditions)?;
        let conditions =
            Formula::all(conditions).map(&mut |side| Some(self.atoms().without_wraps(side)))?;
        let check = self.throughout(&conditions, loops)?;
        self.assume(check, loops).then(|| self.atoms().without_wraps(expression))
    }

    /// Lists what keeps each wrap in an expression from happening.
    fn find_wraps(&mut self, expression: &Linear, conditions: &mut Vec<Formula>) -> Option<()> {
        for var in expression.vars() {
            if !self.atoms()[var].summary.has(Traits::WRAP) {
                continue;
            }
            let parts = match self.atoms()[var].kind.clone() {
                Kind::Product(factors) => factors.iter().map(|&factor| factor.into()).collect(),
                Kind::Floor { of, by, is_wrap } => {
                    conditions
                        .extend(is_wrap.then(|| Formula::within(&of, Interval::new(0, by - 1))));
                    vec![of]
                }
                Kind::Choice { when, then, otherwise, is_wrap } => {
                    if is_wrap {
                        let is_zero = [&then, &otherwise].map(Linear::is_zero);
                        conditions.push(if is_zero[0] {
                            when.clone()
                        } else {
                            is_zero[1].then(|| when.negated())?
                        });
                    }
                    when.fold(vec![then, otherwise], &|mut parts, side| {
                        parts.push(side.clone());
                        parts
                    })
                }
                _ => Vec::new(),
            };
            parts.iter().try_for_each(|part| self.find_wraps(part, conditions))?;
        }
        Some(())
    }

    /// Makes a check of a condition, unless it would fail whenever the loops have some work to do.
    pub fn assume(&mut self, condition: Formula, loops: &[LoopId]) -> bool {
        let condition = self.atoms().simplify(condition);
        if !self.nest.is_ordinary(&mut self.analysis.symbols().atoms, &condition, loops) {
            return false;
        }
        for part in condition.conjuncts() {
            if *part != Formula::TRUE && !self.checks.contains(part) {
                self.checks.push(part.clone());
            }
        }
        true
    }
}
