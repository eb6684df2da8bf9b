//! Which iterations of a loop happen. Iteration `k` does if no exit was taken before it.

use std::rc::Rc;

use num_integer::Integer;

use super::atoms::{Atoms, Kind, Summary, Traits, reduced};
use super::{Provisional, Reading, Symbols};
use crate::math::{Formula, Interval, Linear, Term, Var};
use crate::model::{BlockId, Exit, LoopId, Op, Order, Predicate, ValueId};

/// An exit test that involves only the counter is tried for this many iterations.
const MOST_TRIALS: i128 = 600;
/// A loop with more exits than this is taken to be steered by data.
const MOST_EXITS: usize = 3;

/// `step * k <= room`, unless the counter slips past the test.
#[derive(Debug)]
pub struct Limit {
    pub step: i128,
    pub room: Linear,
    pub slips: Formula,
    /// We do not know when the loop ends after a slip.
    pub ends_later: bool,
    /// The limit follows from passing the test in this block.
    pub implied_after: Option<BlockId>,
}

/// How well the limits describe a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Precision {
    #[default]
    Exact,
    /// Data can end the loop earlier.
    UpToData,
    /// Arithmetic that we do not model may end it earlier.
    Loose,
}

impl Precision {
    /// What is left when a test on these atoms is not understood.
    pub fn without(test: Summary) -> Self {
        if test.has(Traits::DATA | Traits::PATH) { Self::UpToData } else { Self::Loose }
    }
}

#[derive(Debug)]
pub struct Iterations {
    id: LoopId,
    depth: u32,
    pub limits: Vec<Limit>,
    /// What else holds in every iteration.
    pub facts: Vec<Formula>,
    pub precision: Precision,
    /// Once entered, the loop runs until its one exit test ends it.
    runs_to_end: bool,
    /// An exit whose iteration cannot be known when the loop starts.
    pub early_exit: Option<BlockId>,
}

impl Iterations {
    /// The number of the last iteration.
    pub fn last(&self, atoms: &mut Atoms) -> Option<Linear> {
        if self.precision != Precision::Exact || !self.facts.is_empty() {
            return None;
        }
        let mut last: Option<Linear> = None;
        for limit in &self.limits {
            let mut own = atoms.floor(&limit.room, limit.step)?;
            if limit.slips != Formula::FALSE {
                let range = Interval::at_least(0);
                let unknown =
                    atoms.simple(Kind::Last(self.id), range, self.depth - 1, Traits::DERIVED);
                own = atoms.choice(limit.slips.clone(), &unknown.into(), &own)?;
            }
            last = Some(match last {
                Some(other) => atoms.minimum(&other, &own)?,
                None => own,
            });
        }
        last
    }

    /// The limit that the loop is sure to reach once it is entered, unless its counter slips.
    pub fn sure_limit(&self) -> Option<&Limit> {
        let is_alone =
            self.limits.len() == 1 && self.facts.is_empty() && self.precision == Precision::Exact;
        self.limits.first().filter(|_| self.runs_to_end && is_alone)
    }

    fn is_finite(&self) -> bool {
        self.limits.iter().any(|limit| limit.slips == Formula::FALSE)
    }
}

/// The exit test being solved.
#[derive(Clone, Copy)]
struct Test {
    block: BlockId,
    counter: Var,
    runs_to_end: bool,
    /// Failing this test for ever is undefined.
    must_end: bool,
}

impl Limit {
    fn new(step: i128, room: Linear) -> Self {
        Self { step, room, slips: Formula::FALSE, ends_later: false, implied_after: None }
    }
}

impl Symbols<'_> {
    pub fn iterations(&mut self, id: LoopId) -> Rc<Iterations> {
        if let Some(known) = &self.iterations[id] {
            return known.clone();
        }
        let depth = self.function.loops[id].depth;
        let nothing = |precision| Iterations {
            id,
            depth,
            limits: vec![],
            facts: vec![],
            precision,
            runs_to_end: false,
            early_exit: None,
        };
        // A test may lead back to its own loop through the values that inner loops leave.
        self.iterations[id] = Some(Rc::new(nothing(Precision::Loose)));
        let mut iterations = nothing(Precision::Exact);
        let solved = self.nested(|symbols| {
            symbols.solve_exits(&mut iterations);
            Some(())
        });
        if solved.is_none() {
            iterations.precision = Precision::Loose;
            iterations.early_exit = Some(self.function.loops[id].header);
        }
        self.remember(Provisional::Iterations(id));
        self.iterations[id].insert(Rc::new(iterations)).clone()
    }

    /// Whether a loop's iterations are known exactly. Its shape alone often shows that they are not.
    pub fn is_counted(&mut self, id: LoopId) -> bool {
        if let Some(known) = self.counted[id] {
            return known;
        }
        let is_counted =
            self.flow.tests_every_exit(id) && self.iterations(id).precision == Precision::Exact;
        *self.counted[id].insert(is_counted)
    }

    pub fn tests_only_counters(&mut self, id: LoopId) -> bool {
        self.iterations(id).early_exit.is_none()
    }

    fn runs_to_end(&mut self, id: LoopId) -> bool {
        let (function, shape) = (self.function, &self.flow.loops[id]);
        shape.exits.len() == 1
            && !shape.irreducible
            && !shape.effects(function).any(|effect| function.effects[effect].may_stall())
            && self.inner_loops_end(id)
    }

    fn inner_loops_end(&mut self, id: LoopId) -> bool {
        self.flow.loops[id].children.clone().into_iter().all(|inner| {
            self.function.loops[inner].must_progress
                || (self.iterations(inner).is_finite() && self.inner_loops_end(inner))
        })
    }

    fn solve_exits(&mut self, iterations: &mut Iterations) {
        let (function, id) = (self.function, iterations.id);
        iterations.runs_to_end = self.runs_to_end(id);
        let mut exits = self.flow.loops[id].exits.clone();
        exits.dedup_by_key(|edge| edge.0);
        for (block, _) in exits {
            let test = Test {
                block,
                counter: self.counter(id),
                runs_to_end: iterations.runs_to_end,
                must_end: iterations.runs_to_end && function.loops[id].must_progress,
            };
            let solved =
                self.flow.runs_each_iteration(id, block).then(|| self.solve_exit(test, iterations));
            let precision = solved.flatten().unwrap_or_else(|| {
                iterations.early_exit = Some(block);
                self.conditional_exit(block, id)
            });
            iterations.precision = iterations.precision.max(precision);
        }
        if iterations.precision == Precision::Loose
            && self.flow.loops[id].exits.len() == 1
            && !iterations.is_finite()
            && let Some(most) = self.host.most_repeats(id).filter(|&most| most < 1 << 24)
        {
            iterations.limits.push(Limit::new(1, i128::from(most).into()));
        }
    }

    /// An exit that not every iteration tests is left out. This says how much that loses.
    fn conditional_exit(&mut self, block: BlockId, id: LoopId) -> Precision {
        let function = self.function;
        let is_small = self.flow.loops[id].exits.len() <= MOST_EXITS
            && !matches!(function.blocks[block].exit, Exit::Branch(test) if function.is_computed_from_data(test, id));
        match is_small.then(|| self.goes_to(block, |next| function.contains(id, next))).flatten() {
            Some(stays) => Precision::without(self.atoms.formula_summary(&stays)),
            None => Precision::UpToData,
        }
    }

    fn solve_exit(&mut self, mut test: Test, iterations: &mut Iterations) -> Option<Precision> {
        let (function, id) = (self.function, iterations.id);
        let block = &function.blocks[test.block];
        if let Exit::Branch(condition) = block.exit {
            let compare = &function.values[condition];
            if matches!(compare.op, Op::Compare(_)) && function.is_computed_from_data(condition, id)
            {
                iterations.early_exit = Some(test.block);
                return Some(Precision::UpToData);
            }
            let stays_while = if function.contains(id, block.successors[0]) {
                Predicate::NotEqual
            } else {
                Predicate::Equal
            };
            if matches!(compare.op, Op::Compare(predicate) if predicate == stays_while)
                && let Some(limit) =
                    self.until_equal(compare.operands[0], compare.operands[1], test)
            {
                iterations.limits.push(limit);
                return Some(Precision::Exact);
            }
        }
        let stays = self.goes_to(test.block, |next| function.contains(id, next))?;
        if stays.conjuncts().len() > 1 {
            (test.runs_to_end, test.must_end) = (false, false);
        }
        let parts = stays
            .conjuncts()
            .iter()
            .map(|part| self.solve_part(part, test, iterations).unwrap_or(Precision::Loose));
        Some(parts.max().unwrap_or_default())
    }

    fn solve_part(
        &mut self,
        stays: &Formula,
        test: Test,
        iterations: &mut Iterations,
    ) -> Option<Precision> {
        let (counter, depth) = (test.counter, iterations.depth);
        let summary = self.atoms.formula_summary(stays);
        if summary.data_depth >= depth {
            iterations.early_exit = Some(test.block);
            return Some(Precision::without(summary));
        }
        let mut limit = match stays {
            Formula::Constant(_) => Some(Limit::new(1, 0.into())),
            Formula::NonNegative(margin) => self.while_non_negative(margin, test),
            _ => stays.as_nonzero().and_then(|difference| self.until_zero(&difference, test)),
        };
        if limit.as_ref().is_none_or(|limit| limit.slips == Formula::TRUE) {
            limit = self.by_trial(stays, counter).or(limit);
        }
        if let Some(limit) = limit {
            iterations.limits.push(limit);
            return Some(Precision::Exact);
        }
        // The first and the latest test passed. For a line, so did all between them.
        let first = self.atoms.substitute_in(stays, counter, &0.into())?;
        let latest = self.atoms.substitute_in(stays, counter, &(Linear::from(counter) - 1))?;
        iterations
            .facts
            .push(Formula::any([Formula::all([latest, first]), Formula::zero(counter.into())]));
        let is_line = match stays {
            Formula::NonNegative(e) | Formula::Zero(e) => self.atoms.as_line(e, counter).is_some(),
            _ => summary.depth < depth,
        };
        Some(if is_line { Precision::Exact } else { Precision::Loose })
    }

    /// A loop that stays while `margin >= 0`. The margin is a line until one of its wraps happens.
    fn while_non_negative(&mut self, margin: &Linear, test: Test) -> Option<Limit> {
        let (atoms, counter) = (&mut self.atoms, test.counter);
        let depth = atoms[counter].summary.depth;
        let step = -margin.factor(counter);
        if step <= 0 {
            return None;
        }
        let first = atoms.substitute(margin, counter, &0.into())?;
        let mut limit = Limit::new(step, atoms.maximum(&(first + step), &0.into())?);
        let wraps = margin.only(|var, _| var != counter && atoms[var].summary.depth == depth);
        let &[Term(wrap, jump)] = wraps.terms() else {
            limit.implied_after = Some(test.block);
            return wraps.is_zero().then_some(limit);
        };
        // A wrap that moves one way has happened by the last test if it has happened at all.
        let (moving, period) = match atoms[wrap].kind.clone() {
            Kind::Floor { of, by, .. } => (of, Some(by)),
            Kind::Choice { when: Formula::NonNegative(e), then, otherwise, .. }
                if (&then - &otherwise).as_constant().is_some() =>
            {
                (e, None)
            }
            _ => return None,
        };
        let speed = atoms.as_line(&moving, counter)?.1.as_constant()?;
        let repeats =
            speed.abs() == 1 && period.is_some_and(|period| jump * speed == step * period);
        if !(repeats && test.must_end) {
            let last = atoms.floor(&limit.room, step)?;
            let change = &atoms.substitute(&wrap.into(), counter, &last)?
                - &atoms.substitute(&wrap.into(), counter, &0.into())?;
            limit.slips = atoms.simplify(Formula::zero(change).negated());
            limit.ends_later = !repeats;
        }
        Some(limit)
    }

    /// A loop that stays until a line of mathematical integers is zero.
    fn until_zero(&mut self, difference: &Linear, test: Test) -> Option<Limit> {
        let (start, slope) = self.atoms.as_line(difference, test.counter)?;
        let slope = slope.as_constant().filter(|&slope| slope != 0)?;
        let mut limit = Limit::new(slope.abs(), start.scaled(-slope.signum())?);
        // A line that misses zero overflows in the end, which its flags rule out.
        if !test.runs_to_end {
            let misses = Formula::positive(self.atoms.remainder(&limit.room, limit.step)?);
            limit.slips =
                self.atoms.simplify(Formula::any([Formula::negative(limit.room.clone()), misses]));
        }
        Some(limit)
    }

    /// A loop that stays until two machine integers are equal.
    fn until_equal(&mut self, a: ValueId, b: ValueId, test: Test) -> Option<Limit> {
        let exact = self.difference(a, b, test.block)?;
        if let Some(limit) = self.until_zero(&exact, test) {
            return Some(limit);
        }
        let width = self.width(a);
        let difference = &self.number(a, Reading::Modular, test.block)?
            - &self.number(b, Reading::Modular, test.block)?;
        let (start, slope) = self.atoms.as_line(&reduced(difference, width), test.counter)?;
        let slope = slope.as_constant().filter(|&slope| slope != 0)?;
        let room = self.atoms.wrap(start.scaled(-slope.signum())?, width, Order::Unsigned)?;
        let step = slope.abs();
        if let Some(room) = room.as_constant() {
            let euclid = step.extended_gcd(&(1 << width));
            if room % euclid.gcd == 0 {
                let last = (room / euclid.gcd)
                    .wrapping_mul(euclid.x)
                    .rem_euclid((1 << width) / euclid.gcd);
                return Some(Limit::new(1, last.into()));
            }
        }
        let mut limit = Limit::new(step, room);
        limit.ends_later = step.count_ones() != 1;
        if limit.ends_later || !test.must_end {
            let misses = self.atoms.remainder(&limit.room, step)?;
            limit.slips = self.atoms.simplify(Formula::positive(misses));
        }
        Some(limit)
    }

    fn by_trial(&mut self, stays: &Formula, counter: Var) -> Option<Limit> {
        for iteration in 0..MOST_TRIALS {
            match self.atoms.substitute_in(stays, counter, &iteration.into())? {
                Formula::Constant(true) => {}
                Formula::Constant(false) => return Some(Limit::new(1, iteration.into())),
                _ => break,
            }
        }
        None
    }
}
