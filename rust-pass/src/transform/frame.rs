//! Bounds the stack that new loops take beside their cells.
//!
//! LLVM hoists out of an innermost loop all that does not change in it, as whole vectors, and gives
//! each stream of addresses pointers of its own. What the registers cannot hold goes on the stack.
//! Jamming and unrolling multiply both kinds. The figures here cover the frames that LLVM makes.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::plan::Action;
use super::reach::Reaches;
use super::schedule::{Entry, Role, Schedule};
use super::space::Space;
use super::statements::{Program, Statement};
use super::storage::STACK_BYTES;
use super::understood::has_feature;
use crate::math::Linear;
use crate::model::{LoopId, Op, ValueId};

/// All that new code may add to the stack.
const MOST_BYTES: i128 = 4096;
/// Return addresses, saved registers, arguments, bounds and alignment.
const FIXED_BYTES: i128 = 512;
/// The addresses and the scalar that lead to a hoisted vector.
const BYTES_BESIDE_VECTOR: i128 = 12;
const BYTES_OF_STREAM: i128 = 24;
/// Each lane of a strided access has an address of its own.
const BYTES_OF_LANE: i128 = 8;
/// LLVM unrolls the loops at the bottom of a nest while each, and all together, are this short.
pub const SHORT_LOOP: i128 = 16;
pub const SHORT_LOOPS: i128 = 64;

/// One bit for each loop of a statement with which a value changes.
type Variation = u32;

/// What takes room on the stack. Copies of a statement share it if it does not change between them.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Spill {
    Hoisted(ValueId),
    Stream(Result<Linear, ValueId>),
}

struct Frame<'p, 'a, 'f> {
    space: &'p mut Space<'a, 'f>,
    reaches: &'p Reaches,
    program: &'p Program,
    vector_bytes: i128,
}

pub fn fits(space: &mut Space, reaches: &Reaches, program: &Program, schedule: &Schedule) -> bool {
    let environment = space.analysis.host.environment();
    let (vector_bytes, free_registers) =
        match ["+avx512f", "+avx"].map(|own| has_feature(&environment, own)) {
            [true, _] => (64, 24),
            [_, true] => (32, 8),
            _ => (16, 8),
        };
    let room = MOST_BYTES - FIXED_BYTES - STACK_BYTES + free_registers * vector_bytes;
    let mut frame = Frame { space, reaches, program, vector_bytes };
    // The loops that run one after another share their room.
    let mut loops: FxHashMap<_, FxHashMap<Spill, i128>> = FxHashMap::default();
    for entry in schedule.entries.iter().filter(|entry| entry.depth() > 0) {
        let copies = frame.copies(entry);
        let innermost = copies.iter().rposition(Option::is_none).unwrap_or(0);
        loops
            .entry(entry.levels[innermost].var)
            .or_default()
            .extend(frame.spills(entry, &copies, innermost));
    }
    let bytes =
        |spills: &FxHashMap<_, i128>| spills.values().copied().fold(0, i128::saturating_add);
    loops.values().all(|spills| bytes(spills) <= room)
}

fn variation(statement: &Statement, changes_with: impl FnMut(LoopId) -> bool) -> Variation {
    statement.loops.iter().copied().positions(changes_with).fold(0, |all, own| all | 1 << own)
}

impl Space<'_, '_> {
    /// What the types of a loop's bounds, if nothing else, keep its iterations within.
    pub fn most_trips(&mut self, id: LoopId) -> Option<i128> {
        let function = self.analysis.function;
        let trips = Linear::from(self.counter(id)) + 1;
        let peaks =
            self.peaks(&trips, &self.region.loops_around(function, function.loops[id].header))?;
        peaks.iter().map(|peak| self.atoms().range(peak).hi.max(1)).max()
    }
}

impl Frame<'_, '_, '_> {
    /// For each level, how many copies of the body it becomes, unless it stays a loop.
    fn copies(&mut self, entry: &Entry) -> Vec<Option<i128>> {
        let mut unrolled = Some(1);
        let mut copies = entry
            .levels
            .iter()
            .rev()
            .map(|level| {
                if let Role::Copies(count) = level.role {
                    return Some(count.into());
                }
                let trips = self.space.most_trips(level.source).filter(|&own| own <= SHORT_LOOP);
                unrolled = unrolled
                    .zip(trips)
                    .map(|(all, own)| all * own)
                    .filter(|&all| all <= SHORT_LOOPS);
                unrolled.and(trips)
            })
            .collect_vec();
        copies.reverse();
        copies
    }

    fn spills(
        &mut self,
        entry: &Entry,
        copies: &[Option<i128>],
        innermost: usize,
    ) -> Vec<(Spill, i128)> {
        let function = self.space.analysis.function;
        let statement = &self.program.statements[entry.statement];
        let variations = self.variations(statement);
        let moved_by = |at: usize| {
            let counters =
                entry.counters.iter().positions(|own| own.factor(entry.levels[at].var) != 0);
            counters.fold(0, |all: Variation, own| all | 1 << own)
        };
        let times = |variation: Variation, bytes: i128| {
            let levels = (innermost + 1..copies.len()).filter(|&at| variation & moved_by(at) != 0);
            levels.filter_map(|at| copies[at]).fold(bytes, i128::saturating_mul)
        };
        let moves = |id: &ValueId| variations.get(id).map(|own| own & moved_by(innermost) != 0);
        let mut spills = Vec::new();
        for &id in variations.keys().filter(|&id| moves(id) == Some(true)) {
            let value = &function.values[id];
            let mut operands = &value.operands[..];
            if let Op::Load(access) | Op::Store(access) = value.op {
                let address = self.reaches.footprint(access).map(|own| own.address.clone());
                let data = if let Op::Store(_) = value.op { operands[0] } else { id };
                let own = variation(statement, |own| self.reaches.moves(self.space, access, own));
                let mut beside = self.bytes(data) - self.vector_bytes;
                if self.reaches.is_strided(self.space, access, &statement.loops, entry, innermost) {
                    let size = i128::from(self.space.analysis.host.details(data).bytes).max(1);
                    beside += BYTES_OF_LANE * (self.vector_bytes / size);
                }
                spills
                    .push((Spill::Stream(address.ok_or(id)), times(own, BYTES_OF_STREAM + beside)));
                operands = &operands[..operands.len() - 1];
            }
            for &held in operands.iter().filter(|&own| moves(own) == Some(false)) {
                spills.push((
                    Spill::Hoisted(held),
                    times(variations[&held], self.bytes(held) + BYTES_BESIDE_VECTOR),
                ));
            }
        }
        spills
    }

    /// What a value takes as a vector. The user's own vectors can be wider than a register.
    fn bytes(&self, id: ValueId) -> i128 {
        self.vector_bytes.max(self.space.analysis.host.details(id).bytes.into())
    }

    fn variations(&mut self, statement: &Statement) -> FxHashMap<ValueId, Variation> {
        let function = self.space.analysis.function;
        let mut known: FxHashMap<ValueId, Variation> = FxHashMap::default();
        for action in statement.recipe.iter().flat_map(|piece| &piece.actions) {
            let id = match *action {
                Action::Copy(ref copy) => copy.value,
                Action::Merge(id, _) | Action::Compute(id, _) | Action::Read { value: id, .. } => {
                    id
                }
                Action::Write { .. } => continue,
            };
            let value = &function.values[id];
            let changes_with = |own: LoopId| match (action, &value.op) {
                (&Action::Read { cells, .. }, _)
                    if self.program.scalars[cells].scope.contains(&own) =>
                {
                    true
                }
                (Action::Compute(..) | Action::Read { .. }, _) => {
                    value.block == Some(function.loops[own].header)
                }
                (_, &(Op::Load(access) | Op::Store(access))) => {
                    self.reaches.moves(self.space, access, own)
                }
                _ => false,
            };
            let own = variation(statement, changes_with);
            let inherited = value.operands.iter().filter_map(|operand| known.get(operand));
            known.insert(id, inherited.fold(own, |all, own| all | own));
        }
        known
    }
}
