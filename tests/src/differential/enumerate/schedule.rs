//! When each statement instance runs, and what each directive does to that.
//!
//! A time alternates between a rank among siblings and a position in a loop, from the outside in.
//! Times compare as words do. Statements in a row share a rank, and so stay together.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;
use std::ops::Range;
use std::slice;

use super::trace::Instance;
use crate::differential::kernel::{Kernel, Loop, Node};
use crate::differential::stack::Directive;

#[derive(Clone, Default)]
pub struct Schedule<'a> {
    /// The kernel's only stack.
    pub stack: &'a [Directive],
    pub has_unclear_positions: bool,
    /// How many loops are around the stack.
    level: usize,
    statements: BTreeMap<usize, Timing>,
}

#[derive(Clone, Default)]
struct Timing {
    is_under_stack: bool,
    /// One more than the loops. A rank is a sequence, so that there is room between any two.
    ranks: Vec<Vec<usize>>,
    loops: Vec<Position>,
}

#[derive(Clone)]
enum Position {
    Iteration(usize),
    Counter(usize),
    Reversed(Box<Self>),
    Skewed { inner: Box<Self>, factor: i64, outer: Box<Self> },
    Tile(Box<Self>, i64),
}

impl Position {
    fn of(&self, instance: &Instance, origin: i64) -> i64 {
        match self {
            Self::Iteration(level) => instance.iterations[*level],
            Self::Counter(level) => instance.counters[*level],
            Self::Reversed(position) => -position.of(instance, origin),
            Self::Skewed { inner, factor, outer } => {
                inner.of(instance, origin) + factor * outer.of(instance, origin)
            }
            Self::Tile(position, size) => {
                (position.of(instance, origin) - origin).div_euclid(*size)
            }
        }
    }
}

impl<'a> Schedule<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        let mut schedule = Self::default();
        schedule.add_body(slice::from_ref(&kernel.nest), &Timing::default());
        schedule
    }

    fn add_body(&mut self, body: &'a [Node], around: &Timing) {
        for (at, node) in body.iter().enumerate() {
            let (stack, loops) = match node {
                Node::Loop(a_loop) => (&a_loop.stack, slice::from_ref(a_loop)),
                Node::Block(stack, loops) => (stack, &loops[..]),
                Node::Statement(statement) => {
                    let is_statement = |node: &&Node| matches!(node, Node::Statement(_));
                    let in_a_row = body[..at].iter().rev().take_while(is_statement).count();
                    let mut timing = around.clone();
                    timing.ranks.push(vec![at - in_a_row]);
                    self.statements.insert(statement.id, timing);
                    continue;
                }
            };
            if !stack.is_empty() {
                (self.stack, self.level) = (stack, around.loops.len());
            }
            for (within_block, a_loop) in loops.iter().enumerate() {
                let mut timing = around.clone();
                timing.is_under_stack |= !stack.is_empty();
                timing.ranks.push(vec![at, within_block]);
                self.add_loop(a_loop, timing);
            }
        }
    }

    fn add_loop(&mut self, Loop { header, body, .. }: &'a Loop, mut timing: Timing) {
        let level = timing.loops.len();
        let follows_counter = header.start.has_counter();
        self.has_unclear_positions |= follows_counter && header.step.abs() != 1;
        timing.loops.push(match header.step {
            _ if !follows_counter => Position::Iteration(level),
            0.. => Position::Counter(level),
            _ => Position::Reversed(Position::Counter(level).into()),
        });
        self.add_body(body, &timing);
    }

    pub fn after(&self, directive: &Directive) -> Self {
        let mut schedule = self.clone();
        for timing in schedule.statements.values_mut().filter(|timing| timing.is_under_stack) {
            timing.apply(directive, self.level);
        }
        schedule
    }

    pub fn times(&self, instances: &[Instance], tile_origin: i64) -> Vec<Vec<i64>> {
        let ranks = BTreeSet::from_iter(self.statements.values().flat_map(|timing| &timing.ranks));
        let number = |rank| ranks.iter().take_while(|other| **other < rank).count() as i64;
        let numbered = BTreeMap::from_iter(self.statements.iter().map(|(id, timing)| {
            (id, (Vec::from_iter(timing.ranks.iter().map(number)), &timing.loops))
        }));
        let time = |instance: &Instance| {
            let (ranks, loops) = &numbered[&instance.statement];
            let positions = loops.iter().map(|position| position.of(instance, tile_origin));
            let inside = positions.zip(&ranks[1..]).flat_map(|(position, &rank)| [position, rank]);
            once(ranks[0]).chain(inside).collect()
        };
        instances.iter().map(time).collect()
    }
}

impl Timing {
    fn apply(&mut self, directive: &Directive, level: usize) {
        let outer = Box::new(self.loops[level].clone());
        match directive {
            Directive::Interchange(order) => {
                let moved = Vec::from_iter((0..order.len()).filter(|&new| order[new] != new));
                self.separate(level + moved[0]..level + moved[moved.len() - 1] + 1);
                let own = order.iter().filter_map(|old| self.loops.get(level + old).cloned());
                let own = Vec::from_iter(own);
                self.loops.splice(level..level + own.len(), own);
            }
            Directive::Tile(sizes) => {
                self.separate(level..level + sizes.len());
                let tiles = self.loops[level..].iter().zip(sizes);
                let tiles = Vec::from_iter(
                    tiles.map(|(own, &size)| Position::Tile(own.clone().into(), size)),
                );
                self.ranks.splice(level + 1..level + 1, vec![Vec::new(); tiles.len()]);
                self.loops.splice(level..level, tiles);
            }
            Directive::Reverse => self.loops[level] = Position::Reversed(outer),
            &Directive::Skew(factor) => {
                if let Some(inner) = self.loops.get_mut(level + 1) {
                    *inner = Position::Skewed { inner: inner.clone().into(), factor, outer };
                }
            }
            Directive::Fuse => {
                let within_block = self.ranks[level].pop();
                self.ranks[level + 1].splice(..0, within_block);
                self.loops[level] = Position::Iteration(level);
            }
            &Directive::UnrollAndJam(factor) => {
                self.loops.push(self.loops[level].clone());
                self.ranks.push(Vec::new());
                self.loops[level] = Position::Tile(outer, factor);
            }
            Directive::Distribute | Directive::Parallel => {}
            _ => unreachable!("whole plans are not enumerated"),
        }
    }

    /// Makes a nest of their own for the statements that share all the loops at these levels.
    fn separate(&mut self, levels: Range<usize>) {
        for inner in levels.start + 1..levels.end.min(self.ranks.len()) {
            let rank = std::mem::take(&mut self.ranks[inner]);
            self.ranks[levels.start].extend(rank);
        }
    }
}
