//! The one code generator: makes a tree of loops that visits a schedule's instances in its order.
//!
//! A loop takes as bounds what holds of every statement in it. Whatever else a statement needs becomes
//! a test, as far out as it can stand.

mod split;

use index_vec::IndexVec;
use itertools::Itertools;

use super::evaluate::{Evaluator, name_of};
use super::plan::{self, Effort, Expression, Name, Preparation, Step, Test};
use super::projection::{self, substituted};
use super::schedule::{Entry, Role, Schedule};
use super::statements::Program;
use crate::budget::Budget;
use crate::math::{Formula, Interval, Linear, Term, Var, floor_div, gcd};
use crate::model::LoopId;
use crate::solver::Problem;

/// With a larger parameter the original runs. That keeps the new loops' arithmetic from overflowing.
const LARGEST_PARAMETER: i128 = 1 << 36;
const LARGEST_VALUE: i128 = 1 << 62;
const MOST_CONSTRAINTS: usize = 300;
const MOST_COPIES: usize = 1500;
const STEPS: u64 = 20_000;

/// The variables of the schedule, and after them one for each parameter.
struct Names {
    ranges: IndexVec<Var, Interval>,
    parameters: Vec<(Linear, Var)>,
}

impl Names {
    /// A constraint on an entry's counters, in its levels' variables and one parameter.
    fn translate(
        &mut self,
        evaluator: &mut Evaluator,
        constraint: &Linear,
        counters: &[(Var, &Linear)],
    ) -> Option<Linear> {
        let mut result = Linear::from(constraint.constant);
        counters.iter().try_for_each(|(counter, value)| {
            result.add_scaled(value, constraint.factor(*counter))
        })?;
        let rest = constraint.only(|var, _| counters.iter().all(|counter| counter.0 != var));
        let Some(&Term(_, leading)) = rest.terms().first() else { return Some(result) };
        let unit = rest.content() * leading.signum();
        let parameter = rest.map_numbers(|factor| factor / unit);
        let known = self.parameters.iter().find(|known| known.0 == parameter).map(|known| known.1);
        let var = match known {
            Some(var) => var,
            None => {
                let ordinary = Interval::new(-LARGEST_PARAMETER, LARGEST_PARAMETER);
                let check = evaluator.space.atoms().simplify(Formula::within(&parameter, ordinary));
                evaluator.require(&check)?;
                let value = evaluator.before(&parameter)?;
                let var =
                    self.ranges.push(ordinary.meet(evaluator.space.atoms().range(&parameter)));
                evaluator.prologue.push(Preparation::Define(var.index(), value));
                self.parameters.push((parameter, var));
                var
            }
        };
        result.add_term(var, unit);
        Some(result)
    }
}

pub fn linear(expression: &Linear) -> Option<Expression> {
    let term = |&Term(var, factor): &Term| {
        Some(Expression::Product(vec![
            Expression::Name(var.index()),
            Expression::Constant(factor.try_into().ok()?),
        ]))
    };
    let constant = expression.constant.try_into().ok().map(Expression::Constant);
    expression
        .terms()
        .iter()
        .map(term)
        .chain([constant])
        .collect::<Option<_>>()
        .map(Expression::Sum)
}

#[derive(Clone)]
struct Member {
    entry: Entry,
    /// The loop of the source that is right around it.
    innermost: Option<LoopId>,
    domain: Vec<Linear>,
    /// Its domain, and then what follows from that for each of its outer loops.
    constraints: Vec<Linear>,
    counters: Vec<Name>,
    indices: Vec<(usize, Expression)>,
}

struct Scanner {
    /// A loop's variable has its range once the loop is made.
    ranges: IndexVec<Var, Interval>,
    first_parameter: usize,
    /// What the enclosing loops and tests make sure of.
    context: Vec<Linear>,
    /// The copies that must be a loop here, as some of them may be missing.
    partial: Vec<Var>,
    copies: usize,
    effort: Effort,
    has_plain_remainders: bool,
}

/// `indices` has, for each entry, its index into each set of cells that it uses.
pub fn generate(
    evaluator: &mut Evaluator,

    program: &Program,
    schedule: &Schedule,
    indices: Vec<Vec<(usize, Expression)>>,
) -> Option<Vec<Step>> {
    let ranges = index_vec::index_vec![Interval::ALL; schedule.variables];
    let (mut names, mut members) = (Names { ranges, parameters: Vec::new() }, Vec::new());
    for (entry, indices) in schedule.entries.iter().zip(indices) {
        let loops = &program.statements[entry.statement].loops;
        let counters =
            loops.iter().map(|&id| evaluator.space.counter(id)).zip(&entry.counters).collect_vec();
        let mut constraints = Vec::new();
        for constraint in evaluator.space.constraints(loops) {
            projection::add(&mut constraints, names.translate(evaluator, &constraint, &counters)?);
        }
        entry.ties.iter().for_each(|tie| projection::add(&mut constraints, tie.clone()));
        members.push(Member {
            entry: entry.clone(),
            innermost: loops.last().copied(),
            domain: constraints,
            constraints: Vec::new(),
            counters: counters.iter().map(|counter| name_of(counter.0)).collect(),
            indices,
        });
    }
    let mut scanner = Scanner {
        ranges: names.ranges,
        first_parameter: schedule.variables,
        context: Vec::new(),
        partial: Vec::new(),
        copies: 0,
        effort: Effort::Usual,
        has_plain_remainders: schedule.has_plain_remainders,
    };
    members.iter_mut().try_for_each(|member| scanner.project(member))?;
    scanner.steps(&members, 0)
}

impl Scanner {
    fn project(&self, member: &mut Member) -> Option<()> {
        member.constraints.clone_from(&member.domain);
        let mut outer = member.domain.clone();
        for level in member.entry.levels.iter().rev() {
            outer = projection::eliminate(&outer, level.var)?.0;
            (outer.len() <= MOST_CONSTRAINTS).then_some(())?;
            outer = self.essential(outer);
            outer.iter().for_each(|constraint| {
                projection::add(&mut member.constraints, constraint.clone())
            });
        }
        Some(())
    }

    fn implies<'l>(&'l self, known: impl Iterator<Item = &'l Linear>, constraint: &Linear) -> bool {
        let known = known.chain(&self.context).collect_vec();
        if known.iter().any(|known| {
            known.terms() == constraint.terms() && known.constant <= constraint.constant
        }) {
            return true;
        }
        let mut problem = Problem::default();
        for (var, &range) in self.ranges.iter_enumerated() {
            problem.variable(if var.index() < self.first_parameter {
                Interval::ALL
            } else {
                range
            });
        }
        known.into_iter().for_each(|known| problem.require(Formula::non_negative(known.clone())));
        problem.solve_with(Formula::negative(constraint.clone()), &mut Budget::new(STEPS))
            == Ok(None)
    }

    /// Drops what follows from the rest. Later constraints are the more derived, and go first.
    fn essential(&self, mut constraints: Vec<Linear>) -> Vec<Linear> {
        for index in (0..constraints.len()).rev() {
            if self.implies(
                constraints[..index].iter().chain(&constraints[index + 1..]),
                &constraints[index],
            ) {
                constraints.remove(index);
            }
        }
        constraints
    }

    /// Whether a constraint can be tested inside the first `depth` loops of a member.
    fn is_known(&self, constraint: &Linear, member: &Member, depth: usize) -> bool {
        constraint.vars().all(|var| {
            var.index() >= self.first_parameter
                || member.entry.levels[..depth].iter().any(|level| level.var == var)
        })
    }

    /// What holds of all the members, can be tested at `depth`, and is news.
    fn common(&self, members: &[Member], depth: usize) -> Vec<Linear> {
        let mut common = Vec::new();
        for candidate in members.iter().flat_map(|member| &member.constraints).unique() {
            if self.is_known(candidate, &members[0], depth)
                && members.iter().all(|member| self.implies(member.constraints.iter(), candidate))
            {
                projection::add(&mut common, candidate.clone());
            }
        }
        common.retain(|constraint| !self.implies([].iter(), constraint));
        common
    }

    fn assuming<T>(&mut self, constraints: &[Linear], work: impl FnOnce(&mut Self) -> T) -> T {
        self.context.extend_from_slice(constraints);
        let result = work(self);
        self.context.truncate(self.context.len() - constraints.len());
        result
    }

    fn expression(&self, expression: &Linear) -> Option<Expression> {
        let sizes = expression
            .terms()
            .iter()
            .map(|&Term(var, factor)| self.ranges[var].scale(factor).magnitude());
        (sizes.fold(expression.constant.abs(), i128::saturating_add) < LARGEST_VALUE)
            .then(|| linear(expression))?
    }

    fn test(&self, constraints: &[Linear]) -> Option<Test> {
        let test =
            |constraint| Some(Test::AtMost(Expression::Constant(0), self.expression(constraint)?));
        constraints.iter().map(test).collect::<Option<_>>().map(Test::All)
    }

    fn steps(&mut self, members: &[Member], depth: usize) -> Option<Vec<Step>> {
        let var = |member: &Member| member.entry.levels.get(depth).map(|level| level.var);
        let mut steps = Vec::new();
        for group in members.chunk_by(|a, b| var(a).is_some() && var(a) == var(b)) {
            // A group with no instances here needs no code, and may have no bounds.
            if group.iter().all(|member| self.implies(member.constraints.iter(), &(-1).into())) {
                continue;
            }
            let guards = self.essential(self.common(group, depth));
            let test = self.test(&guards)?;
            let inner = self.assuming(&guards, |scanner| {
                match group[0].entry.levels.get(depth).map(|level| (level.var, level.role)) {
                    None => scanner.run(&group[0]),
                    Some((var, Role::Copies(count))) if !scanner.partial.contains(&var) => {
                        scanner.unroll(group, depth, var, count)
                    }
                    Some((var, _)) => scanner.iterate(group, depth, var),
                }
            })?;
            if guards.is_empty() {
                steps.extend(inner)
            } else {
                steps.push(Step::If(test, inner, Vec::new()))
            }
        }
        Some(steps)
    }

    fn run(&mut self, member: &Member) -> Option<Vec<Step>> {
        self.copies += 1;
        (self.copies <= MOST_COPIES).then_some(())?;
        let counters = member
            .counters
            .iter()
            .zip(&member.entry.counters)
            .map(|(&name, value)| Some(Step::Define(name, self.expression(value)?)));
        let indices = member
            .indices
            .iter()
            .map(|(cells, index)| Some(Step::Define(plan::index_of(*cells), index.clone())));
        counters.chain(indices).chain([Some(Step::Run(member.entry.statement))]).collect()
    }

    fn unroll(
        &mut self,
        group: &[Member],
        depth: usize,
        var: Var,
        count: i64,
    ) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        self.ranges[var] = Interval::new(0, count.into());
        for copy in 0..count {
            let gap = Linear::from(var) - i128::from(copy);
            steps.push(Step::Define(var.index(), Expression::Constant(copy)));
            steps.extend(
                self.assuming(&[gap.clone(), -gap], |scanner| scanner.steps(group, depth + 1))?,
            );
        }
        Some(steps)
    }

    fn iterate(&mut self, group: &[Member], depth: usize, var: Var) -> Option<Vec<Step>> {
        let bounds_of = |members: &[Member]| {
            self.essential(
                self.common(members, depth + 1)
                    .into_iter()
                    .filter(|bound| bound.factor(var) != 0)
                    .collect(),
            )
        };
        let bounds = bounds_of(group);
        let mut ends = Vec::new();
        for sign in [1, -1] {
            ends.push(match self.end(&bounds, var, sign) {
                Some(end) => end,
                None => {
                    let alive = group
                        .chunks(1)
                        .filter(|member| !self.implies(member[0].constraints.iter(), &(-1).into()));
                    let each = alive
                        .map(|member| self.end(&bounds_of(member), var, sign))
                        .collect::<Option<Vec<_>>>()?;
                    let (ends, reach): (Vec<_>, Vec<_>) = each.into_iter().unzip();
                    (
                        if sign > 0 { Expression::Least(ends) } else { Expression::Greatest(ends) },
                        reach.into_iter().reduce(Interval::hull)?,
                    )
                }
            });
        }
        let [(first, low), (last, high)]: [_; 2] = ends.try_into().ok()?;
        self.ranges[var] = Interval::new(low.lo, high.hi.max(low.lo));
        self.assuming(&bounds, |scanner| scanner.split(group, depth, first, last))
    }

    fn make_loop(
        &self,
        group: &[Member],
        depth: usize,
        [first, last]: [Expression; 2],
        body: Vec<Step>,
        is_edge: bool,
    ) -> Step {
        let level = &group[0].entry.levels[depth];
        // A hint can license a reordered sum, so it stays only with the statements that it was given for.
        let is_own = |member: &Member| {
            member.entry.depth() == depth + 1 && member.innermost == Some(level.source)
        };
        Step::Loop(Box::new(plan::Loop {
            counter: level.var.index(),
            first,
            last,
            body,
            source: level.source,
            inherits_hints: group.iter().all(is_own) && level.role == Role::Plain && !is_edge,
            // The proof covers only the pairs with a marked statement in them.
            is_parallel: group.iter().all(|member| member.entry.levels[depth].is_parallel),
            effort: match level.role {
                _ if is_edge => Effort::Nothing,
                Role::Copies(_) => Effort::Nothing,
                _ if group[0].entry.depth() < group[0].entry.levels.len() => {
                    self.effort.min(Effort::Interleave)
                }
                _ => self.effort,
            },
        }))
    }

    /// The first value of a variable if the sign is positive, and else its last, with a range for that.
    fn end(&self, bounds: &[Linear], var: Var, sign: i128) -> Option<(Expression, Interval)> {
        let (mut ends, mut reach) = (Vec::new(), None::<Interval>);
        for bound in bounds.iter().filter(|bound| bound.factor(var).signum() == sign) {
            let (factor, rest) = (bound.factor(var).abs(), substituted(bound, var, &0.into())?);
            let scaled = if sign > 0 { -rest + (factor - 1) } else { rest };
            let own = scaled.range(|var| self.ranges[var]).floor_div(factor);
            reach = Some(reach.map_or(own, |known| {
                if sign > 0 {
                    Interval::new(known.lo.max(own.lo), known.hi.max(own.hi))
                } else {
                    Interval::new(known.lo.min(own.lo), known.hi.min(own.hi))
                }
            }));
            ends.push(match gcd(scaled.content(), factor) == factor {
                true => self.expression(
                    &(scaled.only(|_, _| true).divided(factor)
                        + floor_div(scaled.constant, factor)),
                )?,
                false => {
                    Expression::Floor(Box::new(self.expression(&scaled)?), factor.try_into().ok()?)
                }
            });
        }
        Some((if sign > 0 { Expression::Greatest(ends) } else { Expression::Least(ends) }, reach?))
    }
}
