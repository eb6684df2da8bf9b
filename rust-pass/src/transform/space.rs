//! The iterations of a region's loops, as linear constraints on their counters, and the extremes
//! that an expression takes over them. From those come the run-time checks.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::projection;
use super::region::Region;
use crate::budget::Budget;
use crate::domain::ranges::Ranges;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::model::{LoopId, Op, Type};
use crate::pair::Analysis;
use crate::symbolic::Reading;
use crate::symbolic::atoms::{Atoms, Kind, Traits};
use crate::symbolic::exits::Precision;

const MOST_PEAKS: usize = 32;
/// An expression that its types keep this near to zero needs no closer look.
const SMALL: i128 = 1 << 16;
/// In ordinary use, a loop can get to this iteration.
const SOME_WORK: i128 = 2;
const STEPS: u64 = 20_000;

pub struct Space<'a, 'f> {
    pub analysis: &'a mut Analysis<'f>,
    pub region: &'a Region,
    /// The upper bounds on each loop's counter, each an expression that is at least zero.
    pub bounds: FxHashMap<LoopId, Vec<Linear>>,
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
            bounds: FxHashMap::default(),
            checks: Vec::new(),
            checks_of_bounds: FxHashMap::default(),
        };
        for id in region.blocks.iter().filter_map(|&block| function.headed_by(block)) {
            let bounds = space.solve(id).ok_or(id)?;
            space.bounds.insert(id, bounds);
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

    /// All that holds of the counters of some nested loops.
    pub fn constraints(&mut self, loops: &[LoopId]) -> Vec<Linear> {
        let mut constraints: Vec<Linear> =
            loops.iter().map(|&id| self.counter(id).into()).collect();
        constraints.extend(loops.iter().flat_map(|id| self.bounds[id].iter().cloned()));
        constraints
    }

    /// What the constraints say without the counters of some of the loops, and whether that is all.
    pub fn without(&mut self, loops: &[LoopId], dropped: &[LoopId]) -> Option<(Vec<Linear>, bool)> {
        dropped.iter().rev().try_fold(
            (self.constraints(loops), true),
            |(constraints, is_exact), &id| {
                let (rest, was_exact) = projection::eliminate(&constraints, self.counter(id))?;
                Some((rest, is_exact && was_exact))
            },
        )
    }

    /// How far a loop's own variable starts ahead, in steps, for each iteration of the loops around it.
    /// Directives follow that variable, as the author would, and not the iteration number.
    pub fn head_start(&mut self, id: LoopId) -> Linear {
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

    /// Expressions in the parameters, of which the greatest is at least every value of this one.
    pub fn peaks(&mut self, expression: &Linear, loops: &[LoopId]) -> Option<Vec<Linear>> {
        let depth = self.region.depth;
        let atoms = self.atoms();
        let moving = expression.only(|var, _| atoms[var].summary.depth > depth);
        let mut factors = moving.vars().flat_map(|var| atoms.factors(var));
        let bent = factors.find(|&factor| {
            atoms[factor].summary.depth > depth && !matches!(atoms[factor].kind, Kind::Counter(_))
        });
        let candidates = match bent {
            _ if moving.is_zero() => return Some(vec![expression.clone()]),
            Some(_) if atoms.range(&moving).magnitude() < SMALL => {
                return Some(vec![expression - &moving + atoms.range(&moving).hi]);
            }
            Some(var) => self.at_extremes(expression, var, loops)?,
            None => self.at_ends(expression, loops)?,
        };
        let mut peaks: Vec<Linear> = Vec::new();
        for peak in candidates
            .iter()
            .map(|candidate| self.peaks(candidate, loops))
            .collect::<Option<Vec<_>>>()?
            .concat()
        {
            add_peak(&mut peaks, peak);
        }
        (peaks.len() <= MOST_PEAKS).then_some(peaks)
    }

    /// What is a line in some atom is greatest where that atom is least or greatest.
    fn at_extremes(
        &mut self,
        expression: &Linear,
        var: Var,
        loops: &[LoopId],
    ) -> Option<Vec<Linear>> {
        let atoms = self.atoms();
        let (mut slope, mut rest) = (Linear::default(), Linear::from(expression.constant));
        for &Term(term, factor) in expression.terms() {
            let mut others = atoms.factors(term);
            match others.iter().position(|&other| other == var) {
                Some(at) => {
                    others.remove(at);
                    (!others.contains(&var)).then_some(())?;
                    slope.add_scaled(&atoms.monomial(others)?, factor)?;
                }
                None => rest.add_term(term, factor),
            }
        }
        let (slopes, own) = (atoms.range(&slope), atoms[var].range);
        let signs =
            [(slopes.lo < 0).then_some(-1), (slopes.hi >= 0).then_some(1)].into_iter().flatten();
        let mut values = Vec::new();
        match atoms[var].kind.clone() {
            Kind::Choice { then, otherwise, .. } => values = vec![then, otherwise],
            _ if own.magnitude() < SMALL => values
                .extend(signs.map(|sign| Linear::from(if sign > 0 { own.hi } else { own.lo }))),
            Kind::Floor { of, by, .. } => {
                for sign in signs {
                    for end in self.peaks(&of.scaled(sign)?, loops)? {
                        values.push(self.atoms().floor(&end.scaled(sign)?, by)?);
                    }
                }
            }
            _ => return None,
        }
        values.iter().map(|value| Some(&rest + &self.atoms().multiply(&slope, value)?)).collect()
    }

    /// A line is greatest at an end of the innermost loop that moves it.
    fn at_ends(&mut self, expression: &Linear, loops: &[LoopId]) -> Option<Vec<Linear>> {
        let level = loops.iter().rposition(|&id| {
            let counter = self.counter(id);
            self.atoms().mentions(expression, counter)
        })?;
        let counter = self.counter(loops[level]);
        // Inner loops that would be empty narrow it. Only the outermost can afford several bounds at one end.
        let own = self.constraints(&loops[level..=level]);
        let mut constraints = self.without(loops, &loops[level + 1..])?.0;
        let lowest = |bound: &Linear| Formula::non_negative(bound.clone());
        let is_like = |own: &Linear, narrowed: &Linear| matches!(lowest(own), Formula::NonNegative(own) if own.terms() == narrowed.terms());
        constraints.retain(|narrowed| level == 0 || own.iter().any(|own| is_like(own, narrowed)));
        let mut ends: [Option<Linear>; 2] = [None, None];
        for constraint in constraints.iter().filter(|constraint| constraint.factor(counter) != 0) {
            let (factor, atoms) = (constraint.factor(counter), self.atoms());
            let is_upper = factor < 0;
            let end = atoms
                .floor(&projection::substituted(constraint, counter, &0.into())?, factor.abs())?
                .scaled(-factor.signum())?;
            ends[usize::from(is_upper)] = Some(match ends[usize::from(is_upper)].take() {
                None => end,
                Some(known) if level > 0 => known,
                Some(known) if is_upper => atoms.minimum(&known, &end)?,
                Some(known) => atoms.maximum(&known, &end)?,
            });
        }
        let atoms = self.atoms();
        let slope = atoms.as_line(expression, counter)?.1;
        let slope = atoms.range(&slope);
        let wanted = [slope.lo < 0, slope.lo >= 0 || slope.hi > 0];
        let ends = ends.into_iter().zip(wanted).filter(|end| end.1);
        ends.map(|(end, _)| atoms.substitute(expression, counter, &end?)).collect()
    }

    /// A condition on the parameters under which a formula holds in every iteration.
    pub fn throughout(&mut self, formula: &Formula, loops: &[LoopId]) -> Option<Formula> {
        if self.atoms().formula_summary(formula).depth <= self.region.depth {
            return Some(formula.clone());
        }
        let mut each = |parts: &[Formula]| {
            parts.iter().map(|part| self.throughout(part, loops)).collect::<Option<Vec<_>>>()
        };
        Some(match formula {
            Formula::All(parts) => Formula::all(each(parts)?),
            Formula::Any(parts) => Formula::any(each(parts)?),
            Formula::Zero(e) => Formula::all(each(&[
                Formula::non_negative(e.clone()),
                Formula::non_negative(-e.clone()),
            ])?),
            Formula::NonNegative(e) => Formula::all(
                self.peaks(&-e.clone(), loops)?
                    .into_iter()
                    .map(|peak| Formula::non_negative(-peak)),
            ),
            Formula::Constant(_) => formula.clone(),
        })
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
        if !self.is_ordinary(&condition, loops) {
            return false;
        }
        for part in condition.conjuncts() {
            if *part != Formula::TRUE && !self.checks.contains(part) {
                self.checks.push(part.clone());
            }
        }
        true
    }

    pub fn is_ordinary(&mut self, condition: &Formula, loops: &[LoopId]) -> bool {
        self.allows(condition, loops, &[])
    }

    /// Whether a condition can hold while the loops do some work, and some of them get to a given iteration.
    pub fn allows(&mut self, condition: &Formula, loops: &[LoopId], far: &[(Var, i128)]) -> bool {
        if let Formula::Constant(holds) = condition {
            return *holds;
        }
        let (constraints, anything) = (self.constraints(loops), Ranges::default());
        let counters: Vec<_> = loops.iter().map(|&id| self.counter(id)).collect();
        let mut lowering = Lowering::new(self.atoms(), [&anything; 2], u32::MAX);
        let budget = &mut Budget::new(STEPS);
        let is_ruled_out = || {
            constraints.into_iter().try_for_each(|constraint| {
                lowering.require(Side::Src, &Formula::non_negative(constraint))
            })?;
            let goals = counters.into_iter().map(|counter| (counter, SOME_WORK));
            for (counter, iteration) in goals.chain(far.iter().copied()) {
                let works = lowering.formula(
                    Side::Src,
                    &Formula::non_negative(Linear::from(counter) - iteration),
                )?;
                if let Ok(Some(_)) = lowering.problem.solve_with(works.clone(), budget) {
                    lowering.problem.require(works);
                }
            }
            let runs = lowering.problem.solve(budget).ok()?.is_some();
            lowering.require(Side::Src, condition)?;
            Some(runs && lowering.problem.solve(budget) == Ok(None))
        };
        is_ruled_out() != Some(true)
    }
}

/// Of two peaks that differ by a constant, only the higher counts.
pub fn add_peak(peaks: &mut Vec<Linear>, peak: Linear) {
    match peaks.iter_mut().find(|known| known.terms() == peak.terms()) {
        Some(known) => known.constant = known.constant.max(peak.constant),
        None => peaks.push(peak),
    }
}
