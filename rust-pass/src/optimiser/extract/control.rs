//! Turns the branches within an iteration into guards, and its phis into selects.
//!
//! A guard is built from selects, and never with `and`: where the original would not have made a
//! test, that test may be poison.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::graph::{Built, Graph};
use crate::model::{BlockId, Exit, Operation, ValueId};
use crate::optimiser::kernel::{ArrayId, NodeId, Op, Type};
use crate::optimiser::obstacle::Obstacle;

/// With no node, it always holds.
type Condition = Result<Option<NodeId>, Obstacle>;

impl Graph<'_, '_, '_> {
    /// Whether a block runs in an iteration of its loops.
    pub fn guard(&mut self, block: BlockId) -> Condition {
        self.path(block, None)
    }

    /// Whether control gets to a block from one that dominates it, or from the region's entry.
    fn path(&mut self, block: BlockId, from: Option<BlockId>) -> Condition {
        if Some(block) == from || !self.region.holds(block) || block == self.region.entry.1 {
            return Ok(None);
        }
        if let Some(&known) = self.paths.get(&(block, from)) {
            return Ok(known);
        }
        let dominator = self.function.blocks[block].dominator.expect("it is not the entry");
        let condition = if Some(dominator) != from {
            let [first, second] = [self.path(dominator, from)?, self.path(block, Some(dominator))?];
            self.both(first, second)?
        } else if self.always_leads(dominator, block) {
            None
        } else {
            let earlier = &self.region.blocks[..self.region.rank(block) - 1];
            let function = self.function;
            let ways =
                earlier.iter().filter(|&&own| function.blocks[own].successors.contains(&block));
            let ways: Vec<_> = ways.map(|&own| self.edge(own, block, dominator)).try_collect()?;
            self.any(ways)?
        };
        self.paths.insert((block, from), condition);
        Ok(condition)
    }

    /// Whether control takes an edge, once it is at a block that dominates the edge's start.
    fn edge(&mut self, start: BlockId, end: BlockId, from: BlockId) -> Condition {
        let (own, path) = (&self.function.blocks[start], self.path(start, Some(from))?);
        let stays = |&&next: &&BlockId| own.owner.is_none_or(|id| self.function.contains(id, next));
        // A statement runs only in iterations that pass its loop's test, and every loop ends.
        if !stays(&&end) || own.successors.iter().filter(stays).all_equal() {
            return Ok(path);
        }
        let test = match own.exit {
            Exit::Branch(test) => {
                let test = self.value(test, start)?;
                if own.successors[0] == end { test } else { self.not(test)? }
            }
            Exit::Switch(selector, ref cases) => {
                let (ty, is_default) = (self.type_of(selector), own.successors[0] == end);
                if !matches!(ty, Type::Number(_)) {
                    return Err(Obstacle::TooLarge);
                }
                let (selector, mut matches) = (self.value(selector, start)?, Vec::new());
                let cases = cases.iter().zip(&own.successors[1..]);
                for (&case, _) in cases.filter(|case| (*case.1 == end) != is_default) {
                    let case = self.constant(ty, case as u64)?;
                    matches.push(Some(self.apply(
                        Operation::EQUAL,
                        Type::BOOL,
                        &[selector, case],
                    )?));
                }
                let any = self.any(matches)?.expect("each case has a test");
                if is_default { self.not(any)? } else { any }
            }
            Exit::Other => return Err(Obstacle::NotInARow),
        };
        self.both(path, Some(test))
    }

    /// Whether no path from one block gets past another in the same iteration without running it.
    fn always_leads(&self, from: BlockId, to: BlockId) -> bool {
        let (function, region) = (self.function, self.region);
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(block) = pending.pop() {
            let owner = function.blocks[block].owner.filter(|&id| function.contains(id, to));
            for &next in &function.blocks[block].successors {
                let leaves = owner.is_some_and(|id| !function.contains(id, next));
                if leaves || next == to || region.rank(next) <= region.rank(block) {
                    continue;
                }
                if region.rank(next) > region.rank(to) {
                    return false;
                }
                pending.extend(seen.insert(next).then_some(next));
            }
        }
        true
    }

    /// A phi that is not at the top of a loop.
    pub fn merge(&mut self, phi: ValueId, block: BlockId) -> Built {
        let dominator = self.function.blocks[block].dominator.expect("it is not the entry");
        let mut ways = self.function.incoming(phi).unique().collect_vec();
        let mut merged = self.value(ways.pop().expect("a phi has a value").1, block)?;
        for (from, value) in ways.into_iter().rev() {
            let value = self.value(value, block)?;
            if value != merged {
                merged = match self.edge(from, block, dominator)? {
                    Some(test) => {
                        self.apply(Operation::Select, self.type_of(phi), &[test, value, merged])?
                    }
                    None => value,
                };
            }
        }
        Ok(merged)
    }

    /// The value and the guard of an assignment. Where a branch leaves a scalar as it is, so does the
    /// guard, and the reads behind that branch then need no tests of their own.
    pub fn where_it_changes(
        &mut self,
        scalar: ArrayId,
        value: NodeId,
        block: BlockId,
    ) -> Result<(NodeId, Option<NodeId>), Obstacle> {
        let (guard, kernel) = (self.guard(block)?, &self.kernel);
        let loops = self.region.loops_around(self.function, block);
        // A read further out gives what the scalar was before this loop.
        let is_old = |id: NodeId| {
            let Op::Load(read) = kernel.nodes[id].op else { return false };
            kernel.accesses[read].array == scalar && kernel.accesses[read].loops == loops
        };
        let is_branch =
            kernel.slice([value]).into_iter().any(|id| kernel.nodes[id].guard.is_some());
        let (test, new) = match (&kernel.nodes[value].op, &kernel.nodes[value].operands[..]) {
            (Op::Apply(Operation::Select), &[test, new, old]) if is_branch && is_old(old) => {
                (test, new)
            }
            (Op::Apply(Operation::Select), &[test, old, new]) if is_branch && is_old(old) => {
                (self.not(test)?, new)
            }
            _ => return Ok((value, guard)),
        };
        Ok((new, self.both(guard, Some(test))?))
    }

    fn not(&mut self, test: NodeId) -> Built {
        let nodes = &self.kernel.nodes;
        if let (Op::Apply(Operation::Xor), &[inner, yes]) =
            (&nodes[test].op, &nodes[test].operands[..])
            && matches!(nodes[yes].op, Op::Constant(1))
        {
            return Ok(inner);
        }
        let yes = self.constant(Type::BOOL, 1)?;
        self.apply(Operation::Xor, Type::BOOL, &[test, yes])
    }

    fn both(&mut self, first: Option<NodeId>, second: Option<NodeId>) -> Condition {
        let Some((first, second)) = first.zip(second) else { return Ok(first.or(second)) };
        let no = self.constant(Type::BOOL, 0)?;
        self.apply(Operation::Select, Type::BOOL, &[first, second, no]).map(Some)
    }

    fn any(&mut self, ways: Vec<Option<NodeId>>) -> Condition {
        let Some(mut ways) = ways.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
        let mut any = ways.pop().map_or_else(|| self.constant(Type::BOOL, 0), Ok)?;
        for way in ways {
            let yes = self.constant(Type::BOOL, 1)?;
            any = self.apply(Operation::Select, Type::BOOL, &[way, yes, any])?;
        }
        Ok(Some(any))
    }
}
