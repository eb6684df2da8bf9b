//! The stretch of a function that a stack of directives rewrites: one loop, or several in a row.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{AccessId, BlockId, EffectKind, Exit, Function, LoopId, Op, Origin, ValueId};
use crate::model::{Form, Host};
use crate::optimiser::machine::environment::is_known_intrinsic;
use crate::optimiser::obstacle::Obstacle;

/// Past these sizes a region is left as it is.
const MOST_BLOCKS: usize = 400;
const MOST_INSTRUCTIONS: usize = 5000;
const MOST_ACCESSES: usize = 300;
const MOST_DEPTH: usize = 8;

pub struct Region {
    pub entry: (BlockId, BlockId),
    pub exit: (BlockId, BlockId),
    /// Each after all that can run before it in one iteration, and the blocks of a loop together.
    pub blocks: Vec<BlockId>,
    pub loops: FxHashMap<LoopId, Shape>,
    /// How many loops are around the region.
    pub depth: u32,
    ranks: FxHashMap<BlockId, usize>,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub preheader: BlockId,
    pub latch: BlockId,
    /// Where control goes after the loop.
    pub exit: BlockId,
    /// The header decides whether the body runs. Otherwise the latch decides whether it runs again.
    pub tests_first: bool,
}

impl Region {
    /// From the start of the first of some sibling loops to the end of the last.
    pub fn new(function: &Function, siblings: &[LoopId]) -> Result<Self, Obstacle> {
        let mut predecessors: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
        for (id, block) in
            function.blocks.iter_enumerated().filter(|block| function.is_reachable(block.0))
        {
            block
                .successors
                .iter()
                .for_each(|&next| predecessors.entry(next).or_default().push(id));
        }
        let header = |id: LoopId| function.loops[id].header;
        let ordinal = |&&id: &&LoopId| function.dominators(header(id)).count();
        let first = *siblings.iter().min_by_key(ordinal).expect("a directive has a loop");
        let last = *siblings.iter().max_by_key(ordinal).expect("a directive has a loop");
        let (start, end) =
            (shape(function, first, &predecessors)?, shape(function, last, &predecessors)?);
        let mut region = Self {
            entry: (start.preheader, header(first)),
            exit: (if end.tests_first { header(last) } else { end.latch }, end.exit),
            blocks: Vec::new(),
            loops: FxHashMap::default(),
            depth: function.loops[first].depth - 1,
            ranks: FxHashMap::default(),
        };
        let mut walk = Walk {
            function,
            predecessors: &predecessors,
            region: &mut region,
            seen: FxHashSet::default(),
        };
        walk.visit(header(first), function.loops[first].parent, end.exit)?;
        region.blocks.reverse();
        region.ranks.extend(region.blocks.iter().copied().zip(0..));

        let is_closed = |block: BlockId| {
            predecessors[&block]
                .iter()
                .all(|&from| region.holds(from) || (from, block) == region.entry)
        };
        let leaves_once = predecessors[&end.exit]
            .iter()
            .all(|&from| !region.holds(from) || from == region.exit.0);
        if !(region.blocks.iter().all(|&block| is_closed(block))
            && leaves_once
            && siblings.iter().all(|id| region.loops.contains_key(id)))
        {
            return Err(Obstacle::NotInARow);
        }
        region.check_contents(function)?;
        Ok(region)
    }

    pub fn holds(&self, block: BlockId) -> bool {
        self.ranks.contains_key(&block)
    }

    /// From 1. The block after the region comes last.
    pub fn rank(&self, block: BlockId) -> usize {
        1 + self.ranks.get(&block).copied().unwrap_or(self.blocks.len())
    }

    /// The region's loops around a block, outermost first.
    pub fn loops_around(&self, function: &Function, block: BlockId) -> Vec<LoopId> {
        let around = function.outwards(function.blocks[block].owner);
        let mut loops: Vec<_> = around.take_while(|id| self.loops.contains_key(id)).collect();
        loops.reverse();
        loops
    }

    pub fn instructions<'r>(
        &'r self,
        function: &'r Function,
    ) -> impl Iterator<Item = ValueId> + 'r {
        self.blocks.iter().flat_map(|&block| &function.blocks[block].instructions).copied()
    }

    pub fn accesses<'r>(&'r self, function: &'r Function) -> impl Iterator<Item = AccessId> + 'r {
        let effects = self.blocks.iter().flat_map(|&block| function.effects_in(block));
        effects.flat_map(|effect| function.effects[effect].accesses())
    }

    /// Whether new code, which is a function of its own, can do all that this does.
    pub fn check_instructions(&self, function: &Function, host: &dyn Host) -> Result<(), Obstacle> {
        // Pointers into different address spaces cannot be compared.
        let mut accesses = self.accesses(function);
        if let Some(access) =
            accesses.find(|&id| host.details(function.accesses[id].address).address_space != 0)
        {
            return Err(Obstacle::AddressSpace(access));
        }
        for id in self.instructions(function) {
            let Form::Call(call) = host.details(id).form else { continue };
            // No hint is copied, so one may have operand bundles.
            let is_hint = call.intrinsic.as_deref() == Some("llvm.assume");
            if call.is_tied_to_its_place && !is_hint
                || !call.intrinsic.as_deref().is_none_or(is_known_intrinsic)
            {
                return Err(Obstacle::Immovable(id, call.intrinsic));
            }
        }
        Ok(())
    }

    /// Whether it has a vector or a struct, which a function for AVX2 may pass in other registers.
    pub fn has_compound_values(&self, function: &Function, host: &dyn Host) -> bool {
        let with_operands = |id: ValueId| function.values[id].operands.iter().copied().chain([id]);
        let values = self.instructions(function).flat_map(with_operands);
        let mut others = values.filter(|&id| function.values[id].ty.width().is_none());
        others.any(|id| {
            let details = host.details(id);
            details.number.is_none() && (1..u64::MAX).contains(&details.bytes)
        })
    }

    fn check_contents(&self, function: &Function) -> Result<(), Obstacle> {
        let (mut accesses, mut instructions) = (0, 0);
        for &block in &self.blocks {
            let before_test = function.headed_by(block).filter(|id| self.loops[id].tests_first);
            for id in function.effects_in(block) {
                let effect = &function.effects[id];
                if !matches!(effect.kind, EffectKind::Plain | EffectKind::Hint) {
                    return Err(Obstacle::Effect(id));
                }
                if let Some(id) =
                    before_test.filter(|_| effect.accesses().any(|id| function.accesses[id].writes))
                {
                    return Err(Obstacle::Uncounted(id));
                }
                accesses += effect.accesses.len();
            }
            let own = &function.blocks[block];
            if own
                .instructions
                .iter()
                .any(|&value| matches!(function.values[value].op, Op::Input(Origin::Local)))
            {
                return Err(Obstacle::Allocates);
            }
            instructions += own.instructions.len();
            if accesses > MOST_ACCESSES
                || instructions > MOST_INSTRUCTIONS
                || function.block_depth(block) > self.depth + MOST_DEPTH as u32
            {
                return Err(Obstacle::TooLarge);
            }
        }
        Ok(())
    }
}

fn shape(
    function: &Function,
    id: LoopId,
    predecessors: &FxHashMap<BlockId, Vec<BlockId>>,
) -> Result<Shape, Obstacle> {
    let header = function.loops[id].header;
    let inside = |block: &BlockId| function.contains(id, *block);
    let (latches, entries): (Vec<_>, Vec<_>) =
        predecessors[&header].iter().copied().partition(inside);
    let (&[latch], &[preheader]) = (&latches[..], &entries[..]) else {
        return Err(Obstacle::Uncounted(id));
    };
    let blocks = function.blocks.indices().filter(inside);
    let edges =
        blocks.flat_map(|from| function.blocks[from].successors.iter().map(move |&to| (from, to)));
    match edges.filter(|edge| !inside(&edge.1)).collect::<Vec<_>>()[..] {
        [(from, exit)]
            if (from == header || from == latch)
                && function.blocks[preheader].successors.len() == 1 =>
        {
            Ok(Shape { preheader, latch, exit, tests_first: from != latch })
        }
        _ => Err(Obstacle::Uncounted(id)),
    }
}

struct Walk<'a> {
    function: &'a Function,
    predecessors: &'a FxHashMap<BlockId, Vec<BlockId>>,
    region: &'a mut Region,
    seen: FxHashSet<BlockId>,
}

impl Walk<'_> {
    /// Lists in postorder the blocks of `level` from `block` up to `end`, and the loops among them.
    fn visit(
        &mut self,
        block: BlockId,
        level: Option<LoopId>,
        end: BlockId,
    ) -> Result<(), Obstacle> {
        let function = self.function;
        if block == end || !self.seen.insert(block) {
            return Ok(());
        }
        if self.seen.len() > MOST_BLOCKS {
            return Err(Obstacle::TooLarge);
        }
        let own = &function.blocks[block];
        let mut within = (level, end);
        if own.owner != level {
            let id = function
                .headed_by(block)
                .filter(|&id| function.loops[id].parent == level)
                .ok_or(Obstacle::NotInARow)?;
            let shape = shape(function, id, self.predecessors)?;
            self.region.loops.insert(id, shape);
            self.visit(shape.exit, level, end)?;
            within = (Some(id), shape.exit);
        }
        if matches!(own.exit, Exit::Other) && own.successors.len() != 1 {
            return Err(Obstacle::NotInARow);
        }
        own.successors.iter().rev().try_for_each(|&next| self.visit(next, within.0, within.1))?;
        self.region.blocks.push(block);
        Ok(())
    }
}
