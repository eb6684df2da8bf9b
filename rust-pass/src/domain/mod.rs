//! What holds whenever a block runs: the bounds of its loops and the tests that lead to it.

pub mod footprint;
pub mod ranges;
mod settle;
mod walk;

use std::rc::Rc;

use index_vec::{IndexVec, define_index_type, index_vec};
use smallvec::SmallVec;

use self::ranges::Ranges;
use crate::math::{Formula, Linear};
use crate::model::{BlockId, LoopId};
use crate::symbolic::Symbols;
use crate::symbolic::atoms::{Summary, Traits};
use crate::symbolic::exits::Precision;

/// Past this many, the oldest test is forgotten.
const MOST_FACTS: usize = 40;
const MOST_DATA_WEIGHT: u32 = 4;
const MOST_INVARIANT_WEIGHT: u32 = 12;

define_index_type! { pub struct FactId = u32; }

pub type FactList = SmallVec<[FactId; 10]>;

#[derive(Debug)]
pub struct Fact {
    pub formula: Formula,
    pub summary: Summary,
    /// The loop depth at which it is tested.
    pub depth: u32,
    pub role: Role,
}

impl Fact {
    pub fn is_plain_bound(&self) -> bool {
        matches!(self.formula, Formula::NonNegative(_))
            && self.summary.has(Traits::COUNTER)
            && !self.summary.has(Traits::PIECEWISE)
    }

    pub fn is_guard(&self) -> bool {
        matches!(self.role, Role::Guard { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Guard {
        tested_in: BlockId,
    },
    /// It says which iterations exist. Passing the test in the given block makes it redundant.
    Bound {
        implied_after: Option<BlockId>,
    },
}

#[derive(Clone, Default)]
pub struct Domain {
    pub facts: FactList,
    pub ranges: Ranges,
    /// For each loop around the block, outermost first.
    pub precision: SmallVec<[Precision; 8]>,
    /// The loop depth of the deepest test that was forgotten.
    pub forgotten: u32,
}

pub struct Domains<'f> {
    pub symbols: Symbols<'f>,
    pub facts: IndexVec<FactId, Fact>,
    known: IndexVec<BlockId, Option<Rc<Domain>>>,
}

impl<'f> Domains<'f> {
    pub fn new(symbols: Symbols<'f>) -> Self {
        let known = index_vec![None; symbols.function.blocks.len()];
        Self { symbols, facts: IndexVec::with_capacity(16), known }
    }

    pub fn of(&mut self, block: BlockId) -> Rc<Domain> {
        let blocks = &self.symbols.function.blocks;
        let mut missing: SmallVec<[BlockId; 16]> = SmallVec::new();
        let mut above = Some(block);
        while let Some(block) = above.filter(|&block| self.known[block].is_none()) {
            missing.push(block);
            above = blocks[block].dominator;
        }
        let mut domain = above.and_then(|block| self.known[block].clone()).unwrap_or_default();
        for block in missing.into_iter().rev() {
            if let Some(dominator) = blocks[block].dominator {
                self.advance(&mut domain, dominator, block);
            }
            self.known[block] = Some(domain.clone());
        }
        domain
    }

    /// Turns the domain of a block's immediate dominator into the block's own.
    fn advance(&mut self, domain: &mut Rc<Domain>, dominator: BlockId, block: BlockId) {
        let function = self.symbols.function;
        let depth = function.common_depth(dominator, block);
        if domain.precision.len() > depth as usize {
            let domain = Rc::make_mut(domain);
            domain.precision.truncate(depth as usize);
            domain.forgotten = domain.forgotten.min(depth);
            domain.facts.retain(|&mut id| self.facts[id].depth <= depth);
            domain.ranges = domain.ranges.only(&self.symbols.atoms, |atom| atom.depth <= depth);
        }
        let guard = self.symbols.guard(block);
        if guard != Formula::TRUE {
            let domain = Rc::make_mut(domain);
            self.add(domain, &guard, depth, Role::Guard { tested_in: dominator });
            let implied = Role::Bound { implied_after: Some(dominator) };
            if self.symbols.flow.predecessors[block][..] == [dominator] {
                domain.facts.retain(|&mut id| self.facts[id].role != implied);
            }
        }
        if let Some(id) = function.headed_by(block) {
            self.enter(Rc::make_mut(domain), id);
        }
    }

    fn enter(&mut self, domain: &mut Domain, id: LoopId) {
        let depth = self.symbols.function.loops[id].depth;
        let (counter, iterations) = (self.symbols.counter(id), self.symbols.iterations(id));
        let mut precision = iterations.precision;
        let mut sure_end = None;
        for limit in &iterations.limits {
            let room = self.settle(domain, &limit.room);
            let mut slips = self.settle_formula(domain, &limit.slips);
            if slips != Formula::FALSE && self.rules_out(domain, &slips) {
                slips = Formula::FALSE;
            }
            let within = Formula::at_most(&Linear::term(counter, limit.step), &room);
            if slips == Formula::FALSE {
                sure_end = Some((room, limit.step)).filter(|_| iterations.sure_limit().is_some());
            } else if limit.ends_later {
                precision = Precision::Loose;
            }
            let role = Role::Bound { implied_after: limit.implied_after };
            self.add_settled(domain, Formula::any([within, slips]), depth, role);
        }
        let role = Role::Bound { implied_after: None };
        for fact in &iterations.facts {
            self.add(domain, fact, depth, role);
        }
        if let Some(most) = self.most_steps(domain, id) {
            if let Some((room, step)) = sure_end
                && let Some(most_room) = (most + 1).checked_mul(step)
            {
                self.add_settled(domain, Formula::at_most(&room, &most_room.into()), depth, role);
            }
            self.add_settled(domain, Formula::at_most(&counter.into(), &most.into()), depth, role);
        }
        domain.precision.push(precision);
        if iterations.sure_limit().is_some() {
            self.expect_inner_loops_to_end(domain, id);
        }
    }

    /// An inner loop that is sure to start, and that only its flags keep from running on, has room to end.
    fn expect_inner_loops_to_end(&mut self, domain: &mut Domain, id: LoopId) {
        let (function, depth) = (self.symbols.function, self.symbols.function.loops[id].depth);
        let shape = &self.symbols.flow.loops[id];
        let is_sure = |&inner: &LoopId| {
            self.symbols.flow.dominates(function.loops[inner].header, shape.exits[0].0)
        };
        for inner in shape.children.iter().copied().filter(is_sure).collect::<SmallVec<[_; 2]>>() {
            let iterations = self.symbols.iterations(inner);
            if let Some(limit) =
                iterations.sure_limit().filter(|limit| limit.slips == Formula::FALSE)
                && let room = self.symbols.atoms.summary(&limit.room)
                && room.depth < depth
                && !room.has(Traits::PIECEWISE)
            {
                self.add_settled(
                    domain,
                    Formula::non_negative(limit.room.clone()),
                    depth,
                    Role::Bound { implied_after: None },
                );
            }
        }
    }

    fn add(&mut self, domain: &mut Domain, formula: &Formula, depth: u32, role: Role) {
        for part in formula.conjuncts() {
            // Intricate tests that involve no counter cost much, and seldom say where an access is.
            let summary = self.symbols.atoms.formula_summary(part);
            let most = if summary.has(Traits::DATA) {
                MOST_DATA_WEIGHT
            } else if summary.has(Traits::COUNTER) {
                u32::MAX
            } else {
                MOST_INVARIANT_WEIGHT
            };
            if summary.weight > most && matches!(role, Role::Guard { .. }) {
                domain.forgotten = domain.forgotten.max(depth);
                continue;
            }
            let settled = self.settle_formula(domain, part);
            self.add_settled(domain, settled, depth, role);
        }
    }

    fn add_settled(&mut self, domain: &mut Domain, formula: Formula, depth: u32, role: Role) {
        for formula in domain.ranges.simplify(&self.symbols.atoms, formula).conjuncts() {
            // `i < min(a, b)` is two plain bounds.
            if let Formula::NonNegative(margin) = formula
                && let Some((false, arms)) = self.symbols.atoms.as_extremum(margin)
            {
                arms.into_iter().for_each(|arm| {
                    self.add_settled(domain, Formula::non_negative(arm), depth, role)
                });
                continue;
            }
            let atoms = &self.symbols.atoms;
            domain.ranges.learn(atoms, formula);
            if domain.facts.len() == MOST_FACTS {
                let oldest = domain.facts.iter().position(|&id| self.facts[id].is_guard());
                let forgotten = domain.facts.remove(oldest.unwrap_or(0));
                domain.forgotten = domain.forgotten.max(self.facts[forgotten].depth);
            }
            let summary = atoms.formula_summary(formula);
            domain.facts.push(self.facts.push(Fact {
                formula: formula.clone(),
                summary,
                depth,
                role,
            }));
        }
    }
}

/// Grows a mask of atoms by those that facts tie to them.
fn related(facts: &IndexVec<FactId, Fact>, list: &[FactId], mut mask: u64) -> u64 {
    loop {
        let masks = list.iter().map(|&id| facts[id].summary.mask);
        match masks.fold(mask, |mask, own| if own & mask == 0 { mask } else { mask | own }) {
            grown if grown == mask => return mask,
            grown => mask = grown,
        }
    }
}
