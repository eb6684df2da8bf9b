//! The iterations of a kernel's loops, as linear constraints on their counters, and the extremes
//! that an expression takes over them. From those come the run-time checks.

use itertools::Itertools;

use crate::budget::Budget;
use crate::domain::ranges::Ranges;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Linear, Term, Var, projection};
use crate::model::LoopId;
use crate::symbolic::atoms::{Atoms, Factors, Kind};

const MOST_UPPER_BOUNDS: usize = 32;
/// A new upper bound is compared with so many of the last.
const MOST_RECENT: usize = 8;
/// An expression that its types keep this near to zero needs no closer look.
const SMALL: i128 = 1 << 16;
/// In ordinary use, a loop can get to this iteration.
const SOME_WORK: i128 = 2;
const STEPS: u64 = 20_000;

#[derive(Clone, Default)]
pub struct Nest {
    /// How many loops of the function are around it.
    pub depth: u32,
    /// In the order in which they are written. Directives number them so, from 1.
    pub loops: Vec<Loop>,
}

#[derive(Clone)]
pub struct Loop {
    pub id: LoopId,
    pub parent: Option<LoopId>,
    /// The number of the iteration, from 0.
    pub counter: Var,
    /// The upper bounds on that, each an expression that is at least zero.
    pub bounds: Vec<Linear>,
    /// How far the loop's own variable starts ahead, in steps, for the iterations of the loops
    /// around it. Directives follow that variable, as the author would, and not the counter.
    pub head_start: Linear,
    /// Its author has told LLVM how to vectorise or unroll it.
    pub has_hints: bool,
}

impl std::ops::Index<LoopId> for Nest {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[self.position(id)]
    }
}

impl Nest {
    pub fn position(&self, id: LoopId) -> usize {
        self.loops.iter().position(|own| own.id == id).expect("the loop is in the nest")
    }

    /// A loop after those around it.
    pub fn path(&self, id: LoopId) -> Vec<LoopId> {
        let mut path = Vec::from_iter(std::iter::successors(Some(id), |&id| self[id].parent));
        path.reverse();
        path
    }

    /// Whether an atom can change inside the nest.
    pub fn varies(&self, atoms: &Atoms, var: Var) -> bool {
        atoms[var].summary.depth > self.depth
    }

    /// The most iterations that a loop has, in the parameters.
    pub fn trips(&self, atoms: &mut Atoms, id: LoopId) -> Option<Linear> {
        let (own, outer) = (&self[id], self[id].parent.map_or(Vec::new(), |own| self.path(own)));
        let each =
            own.bounds.iter().filter(|bound| bound.factor(own.counter) < 0).filter_map(|bound| {
                let step = -bound.factor(own.counter);
                let room = bound + &Linear::term(own.counter, step);
                let mut rooms = self.upper_bounds(atoms, &room, &outer)?.into_iter();
                let first = rooms.next()?;
                let most = rooms.try_fold(first, |most, room| atoms.maximum(&most, &room))?;
                Some(atoms.floor(&most, step)? + 1)
            });
        let mut each = Vec::from_iter(each).into_iter();
        let first = each.next()?;
        each.try_fold(first, |least, trips| atoms.minimum(&least, &trips))
    }

    /// Splits an expression into what each of some counters is multiplied by, and the rest. The
    /// slopes are parameters.
    pub fn slopes(
        &self,
        atoms: &mut Atoms,
        expression: &Linear,
        loops: &[LoopId],
    ) -> (Vec<Linear>, Linear) {
        let (mut slopes, mut rest) = (vec![Linear::default(); loops.len()], expression.clone());
        for &Term(var, factor) in expression.terms() {
            let (moving, fixed): (Factors, Factors) =
                atoms.factors(var).into_iter().partition(|&own| self.varies(atoms, own));
            if let [only] = moving[..]
                && let Some(at) = loops.iter().position(|&id| self[id].counter == only)
                && let Some(slope) = atoms.monomial(fixed).and_then(|own| own.scaled(factor))
            {
                slopes[at] = &slopes[at] + &slope;
                rest.add_term(var, -factor);
            }
        }
        (slopes, rest)
    }

    /// All that holds of the counters of some nested loops.
    pub fn constraints(&self, loops: &[LoopId]) -> Vec<Linear> {
        let mut constraints: Vec<Linear> =
            loops.iter().map(|&id| self[id].counter.into()).collect();
        constraints.extend(loops.iter().flat_map(|id| self[*id].bounds.iter().cloned()));
        constraints
    }

    /// What the constraints say without the counters of some of the loops, and whether that is all.
    pub fn without(&self, loops: &[LoopId], dropped: &[LoopId]) -> Option<(Vec<Linear>, bool)> {
        dropped.iter().rev().try_fold(
            (self.constraints(loops), true),
            |(constraints, is_exact), &id| {
                let (rest, was_exact) = projection::eliminate(&constraints, self[id].counter)?;
                Some((rest, is_exact && was_exact))
            },
        )
    }

    /// Constraints on the counters, under which an expression has a value that some iteration gives it.
    /// They leave out the loops that do not move it.
    pub fn same_values(
        &self,
        atoms: &mut Atoms,
        expression: &Linear,
        loops: &[LoopId],
    ) -> Option<Vec<Linear>> {
        let is_needless = |id: &LoopId| !atoms.depends_on(expression, self[*id].counter);
        let needless = loops.iter().copied().filter(is_needless).collect_vec();
        let (mut slopes, rest) = self.slopes(atoms, expression, loops);
        // In `for j in i..n`, the counter of `i` moves `a[j]`, though its variable does not.
        for inner in (0..loops.len()).rev() {
            for outer in 0..inner {
                let factor = self[loops[inner]].head_start.factor(self[loops[outer]].counter);
                slopes[outer] = &slopes[outer] - &slopes[inner].scaled(factor)?;
            }
        }
        let still = loops.iter().zip(&slopes).filter(|own| own.1.is_zero()).collect_vec();
        if still.len() <= needless.len() || rest.vars().any(|var| self.varies(atoms, var)) {
            return self.without(loops, &needless).filter(|own| own.1).map(|own| own.0);
        }
        // For the projection, each counter's number stands for its variable.
        let shifted = |all: Vec<Linear>, id: &LoopId, sign| -> Option<Vec<_>> {
            let (counter, ahead) = (self[*id].counter, self[*id].head_start.scaled(sign)?);
            all.iter().map(|own| Some(own + &ahead.scaled(own.factor(counter))?)).collect()
        };
        let all = self.constraints(loops);
        let mut all = loops.iter().rev().try_fold(all, |all, id| shifted(all, id, -1))?;
        for (&id, _) in still.into_iter().rev() {
            all = projection::eliminate(&all, self[id].counter).filter(|own| own.1)?.0;
        }
        loops.iter().try_fold(all, |all, id| shifted(all, id, 1))
    }

    /// Expressions in the parameters, of which the greatest is at least every value of this one.
    pub fn upper_bounds(
        &self,
        atoms: &mut Atoms,
        expression: &Linear,
        loops: &[LoopId],
    ) -> Option<Vec<Linear>> {
        let depth = self.depth;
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
            Some(var) => self.at_extremes(atoms, expression, var, loops)?,
            None => self.at_ends(atoms, expression, loops)?,
        };
        let mut upper_bounds: Vec<Linear> = Vec::new();
        for bound in candidates
            .iter()
            .map(|candidate| self.upper_bounds(atoms, candidate, loops))
            .collect::<Option<Vec<_>>>()?
            .concat()
        {
            add_upper_bound(&mut upper_bounds, bound);
        }
        (upper_bounds.len() <= MOST_UPPER_BOUNDS).then_some(upper_bounds)
    }

    /// What is a line in some atom is greatest where that atom is least or greatest.
    fn at_extremes(
        &self,
        atoms: &mut Atoms,
        expression: &Linear,
        var: Var,
        loops: &[LoopId],
    ) -> Option<Vec<Linear>> {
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
                    for end in self.upper_bounds(atoms, &of.scaled(sign)?, loops)? {
                        values.push(atoms.floor(&end.scaled(sign)?, by)?);
                    }
                }
            }
            _ => return None,
        }
        values.iter().map(|value| Some(&rest + &atoms.multiply(&slope, value)?)).collect()
    }

    /// A line is greatest at an end of the innermost loop that moves it.
    fn at_ends(
        &self,
        atoms: &mut Atoms,
        expression: &Linear,
        loops: &[LoopId],
    ) -> Option<Vec<Linear>> {
        let level = loops.iter().rposition(|&id| {
            let counter = self[id].counter;
            atoms.mentions(expression, counter)
        })?;
        let counter = self[loops[level]].counter;
        // Inner loops that would be empty narrow it. Only the outermost can afford several bounds at one end.
        let own = self.constraints(&loops[level..=level]);
        let mut constraints = self.without(loops, &loops[level + 1..])?.0;
        let lowest = |bound: &Linear| Formula::non_negative(bound.clone());
        let is_like = |own: &Linear, narrowed: &Linear| matches!(lowest(own), Formula::NonNegative(own) if own.terms() == narrowed.terms());
        constraints.retain(|narrowed| level == 0 || own.iter().any(|own| is_like(own, narrowed)));
        let mut ends: [Option<Linear>; 2] = [None, None];
        for constraint in constraints.iter().filter(|constraint| constraint.factor(counter) != 0) {
            let factor = constraint.factor(counter);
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
        let slope = atoms.as_line(expression, counter)?.1;
        let slope = atoms.range(&slope);
        let wanted = [slope.lo < 0, slope.lo >= 0 || slope.hi > 0];
        let ends = ends.into_iter().zip(wanted).filter(|end| end.1);
        ends.map(|(end, _)| atoms.substitute(expression, counter, &end?)).collect()
    }

    /// A condition on the parameters under which a formula holds in every iteration.
    pub fn throughout(
        &self,
        atoms: &mut Atoms,
        formula: &Formula,
        loops: &[LoopId],
    ) -> Option<Formula> {
        if atoms.formula_summary(formula).depth <= self.depth {
            return Some(formula.clone());
        }
        let mut each = |parts: &[Formula]| {
            parts.iter().map(|part| self.throughout(atoms, part, loops)).collect::<Option<Vec<_>>>()
        };
        Some(match formula {
            Formula::All(parts) => Formula::all(each(parts)?),
            Formula::Any(parts) => Formula::any(each(parts)?),
            Formula::Zero(e) => Formula::all(each(&[
                Formula::non_negative(e.clone()),
                Formula::non_negative(-e.clone()),
            ])?),
            Formula::NonNegative(e) => Formula::all(
                self.upper_bounds(atoms, &-e.clone(), loops)?
                    .into_iter()
                    .map(|bound| Formula::non_negative(-bound)),
            ),
            Formula::Constant(_) => formula.clone(),
        })
    }

    pub fn is_ordinary(&self, atoms: &mut Atoms, condition: &Formula, loops: &[LoopId]) -> bool {
        self.allows(atoms, condition, loops, &[])
    }

    /// Whether a condition can hold while the loops do some work, and some of them get to a given iteration.
    pub fn allows(
        &self,
        atoms: &mut Atoms,
        condition: &Formula,
        loops: &[LoopId],
        far: &[(Var, i128)],
    ) -> bool {
        if let Formula::Constant(holds) = condition {
            return *holds;
        }
        let (constraints, anything) = (self.constraints(loops), Ranges::default());
        let counters: Vec<_> = loops.iter().map(|&id| self[id].counter).collect();
        let mut lowering = Lowering::new(atoms, [&anything; 2], u32::MAX);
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

/// Whether the second lies between the others.
fn are_in_line([first, middle, last]: [&Linear; 3]) -> bool {
    let direction = |step: Linear| {
        let length = crate::math::gcd(step.content(), step.constant).max(1);
        step.map_numbers(|own| own / length)
    };
    direction(middle - first) == direction(last - middle)
}

/// Of two upper bounds that differ by a constant, only the higher counts.
pub fn add_upper_bound(bounds: &mut Vec<Linear>, bound: Linear) {
    if let Some(known) = bounds.iter_mut().find(|known| known.terms() == bound.terms()) {
        known.constant = known.constant.max(bound.constant);
        return;
    }
    // A point between two others is no more than the greater. That thins out evenly spaced accesses.
    let mut recent = (bounds.len().saturating_sub(MOST_RECENT)..bounds.len()).permutations(2);
    if let Some(pair) = recent.find(|own| are_in_line([&bounds[own[0]], &bounds[own[1]], &bound])) {
        bounds.remove(pair[1]);
    }
    bounds.push(bound);
}

impl Loop {
    /// The loop's own variable, in steps, but for a part that is the same throughout the nest.
    pub fn variable(&self) -> Linear {
        &self.head_start + &self.counter.into()
    }
}
