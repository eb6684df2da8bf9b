//! Facts about a function's control flow.

use std::cell::RefCell;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::model::{BlockId, EffectId, Function, LoopId};

/// How far [`Flow::always_reaches`] looks.
const MOST_VISITS: usize = 64;

type BlockSet = IndexVec<BlockId, bool>;

#[derive(Clone, Default)]
pub struct LoopShape {
    /// With those of inner loops, in reverse post-order.
    pub blocks: SmallVec<[BlockId; 6]>,
    pub latches: SmallVec<[BlockId; 2]>,
    /// The edges that leave the loop.
    pub exits: SmallVec<[(BlockId, BlockId); 2]>,
    pub children: SmallVec<[LoopId; 2]>,
    /// It holds a cycle that has several entries.
    pub irreducible: bool,
}

impl LoopShape {
    pub fn effects(&self, function: &Function) -> impl Iterator<Item = EffectId> {
        self.blocks.iter().flat_map(|&block| function.effects_in(block))
    }
}

pub struct Flow<'f> {
    function: &'f Function,
    /// The place of each reachable block in reverse post-order.
    pub rank: IndexVec<BlockId, u32>,
    /// Each once, and without the latches of a header.
    pub predecessors: IndexVec<BlockId, SmallVec<[BlockId; 4]>>,
    pub loops: IndexVec<LoopId, LoopShape>,
    /// Blocks that an irreducible cycle may run many times in one iteration of their own loop.
    pub tangled: BlockSet,
    /// Those, the loops among them, and all that `longjmp` may run again. Empty if there are none.
    repeated: BlockSet,
    reached: RefCell<FxHashMap<(BlockId, Option<LoopId>), BlockSet>>,
}

impl<'f> Flow<'f> {
    pub fn new(function: &'f Function, returns_twice: bool) -> Self {
        let count = function.blocks.len();
        let mut flow = Self {
            function,
            rank: index_vec![u32::MAX; count],
            predecessors: index_vec![SmallVec::new(); count],
            loops: index_vec![LoopShape::default(); function.loops.len()],
            tangled: index_vec![false; count],
            repeated: index_vec![true; if returns_twice { count } else { 0 }],
            reached: RefCell::default(),
        };
        let order = reverse_post_order(function);
        for (rank, &block) in (0..).zip(&order) {
            flow.rank[block] = rank;
        }
        for (id, inner) in function.loops.iter_enumerated() {
            inner.parent.inspect(|&parent| flow.loops[parent].children.push(id));
        }
        let mut irreducible = Vec::new();
        for &block in &order {
            let owner = function.blocks[block].owner;
            function.outwards(owner).for_each(|id| flow.loops[id].blocks.push(block));
            for &next in &function.blocks[block].successors {
                let common = function.common_loop(owner, function.blocks[next].owner);
                for left in function.outwards(owner).take_while(|&id| Some(id) != common) {
                    flow.loops[left].exits.push((block, next));
                }
                let sources = match common.filter(|&id| function.loops[id].header == next) {
                    Some(id) => {
                        flow.loops[id].latches.push(block);
                        continue;
                    }
                    None => &mut flow.predecessors[next],
                };
                if sources.last() != Some(&block) {
                    sources.push(block);
                }
                if flow.rank[next] <= flow.rank[block] {
                    irreducible.push((next, common));
                }
            }
        }
        for (target, common) in irreducible {
            flow.tangle(target, common);
        }
        flow
    }

    /// Marks the cycles through `target` that stay within one iteration of `within`.
    fn tangle(&mut self, target: BlockId, within: Option<LoopId>) {
        let function = self.function;
        function.outwards(within).for_each(|id| self.loops[id].irreducible = true);
        self.repeated.resize(function.blocks.len(), false);
        let mut after = self.reachable_from(target, within);
        let mut work = vec![target];
        while let Some(block) = work.pop() {
            if std::mem::take(&mut after[block]) {
                self.tangled[block] |= function.blocks[block].owner == within;
                self.repeated[block] = true;
                work.extend(&self.predecessors[block]);
                work.extend(
                    function.headed_by(block).iter().flat_map(|&id| &self.loops[id].latches),
                );
            }
        }
    }

    /// The blocks that can follow `start` before `within` starts another iteration.
    fn reachable_from(&self, start: BlockId, within: Option<LoopId>) -> BlockSet {
        let function = self.function;
        let inside = |block| {
            within
                .is_none_or(|id| function.loops[id].header != block && function.contains(id, block))
        };
        let mut reached = index_vec![false; function.blocks.len()];
        let mut work = vec![start];
        while let Some(block) = work.pop() {
            for &next in &function.blocks[block].successors {
                if !reached[next] && inside(next) {
                    reached[next] = true;
                    work.push(next);
                }
            }
        }
        reached
    }

    /// Whether something other than its loops may run a block again.
    pub fn is_repeated(&self, block: BlockId) -> bool {
        self.repeated.get(block) == Some(&true)
    }

    pub fn has_only_natural_loops(&self) -> bool {
        self.repeated.is_empty()
    }

    /// Whether one iteration of the innermost loop around both blocks can run both.
    pub fn can_both_run(&self, a: BlockId, b: BlockId) -> bool {
        let (first, second) = if self.rank[a] <= self.rank[b] { (a, b) } else { (b, a) };
        if self.dominates(first, second) {
            return true;
        }
        let blocks = &self.function.blocks;
        let within = self.function.common_loop(blocks[a].owner, blocks[b].owner);
        let mut reached = self.reached.borrow_mut();
        // Reverse post-order can put the rest of a loop after the block that follows the loop.
        [(first, second), (second, first)].into_iter().any(|(from, to)| {
            (from == first || blocks[from].owner != within)
                && reached
                    .entry((from, within))
                    .or_insert_with(|| self.reachable_from(from, within))[to]
        })
    }

    pub fn dominates(&self, above: BlockId, mut block: BlockId) -> bool {
        while self.rank[block] > self.rank[above] {
            let Some(dominator) = self.function.blocks[block].dominator else { return false };
            block = dominator;
        }
        block == above
    }

    /// Whether every iteration that is completed runs the block, and just once.
    pub fn runs_each_iteration(&self, id: LoopId, block: BlockId) -> bool {
        self.function.blocks[block].owner == Some(id)
            && !self.tangled[block]
            && self.loops[id].latches.iter().all(|&latch| self.dominates(block, latch))
    }

    /// The blocks on the paths from a block's dominator to the block, without either.
    pub fn between(&self, dominator: BlockId, block: BlockId) -> Vec<BlockId> {
        let mut seen = FxHashSet::from_iter([dominator, block]);
        let mut found = vec![block];
        let mut visited = 0;
        while let Some(&next) = found.get(visited) {
            visited += 1;
            let latches =
                self.function.headed_by(next).into_iter().flat_map(|id| &self.loops[id].latches);
            found.extend(
                self.predecessors[next].iter().chain(latches).filter(|&&from| seen.insert(from)),
            );
        }
        found.split_off(1)
    }

    /// Whether each completed iteration has passed the test of every exit.
    pub fn tests_every_exit(&self, id: LoopId) -> bool {
        self.loops[id].exits.iter().all(|edge| self.runs_each_iteration(id, edge.0))
    }

    /// Whether every path from `start` is seen to lead to `goal` within the same iteration.
    pub fn always_reaches(&self, start: BlockId, goal: BlockId) -> bool {
        let function = self.function;
        let mut seen: SmallVec<[BlockId; 16]> = smallvec![start];
        let mut visited = 0;
        while let Some(&block) = seen.get(visited) {
            visited += 1;
            let successors = &function.blocks[block].successors;
            if successors.is_empty() || seen.len() + successors.len() > MOST_VISITS {
                return false;
            }
            for &next in successors.iter().filter(|&&next| next != goal) {
                if function.headed_by(next).is_some_and(|id| function.contains(id, goal)) {
                    return false;
                }
                if !seen.contains(&next) {
                    seen.push(next);
                }
            }
        }
        true
    }
}

fn reverse_post_order(function: &Function) -> Vec<BlockId> {
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut seen = index_vec![false; function.blocks.len()];
    let entry = BlockId::new(0);
    let mut stack = vec![(entry, function.blocks[entry].successors.iter())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(&next) if std::mem::replace(&mut seen[next], true) => {}
            Some(&next) => stack.push((next, function.blocks[next].successors.iter())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
