//! What one iteration of a register block asks of the core, caches aside.
//!
//! It plays a few iterations on made-up addresses. That shows the loads and stores that registers
//! cannot save, and the longest chain from one iteration to the next.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::model::{Model, is_symbolic};
use super::operations::{self, Work};
use crate::math::Var;
use crate::model::{Number, Operation};
use crate::optimiser::kernel::{AccessId, Array, ArrayId, Node, NodeId, Op, Type};
use crate::optimiser::lower::PART_BYTES;
use crate::optimiser::schedule::{Entry, Expansion, Role};

/// The registers that can hold addresses.
const POINTERS: f64 = 11.0;
/// The most members of a struct that LLVM takes in whole vectors.
const MOST_INTERLEAVED: i64 = 8;
const PLAYED: i64 = 3;
/// A block with more copies than this is played in part.
const MOST_PLAYED: usize = 16;

/// An access of one statement.
pub struct Stream {
    pub access: AccessId,
    pub ty: Type,
    pub origin: i64,
    /// For each level.
    pub steps: SmallVec<[i64; 8]>,
    /// The depth of the level that packs it.
    pub packed_at: Option<usize>,
    pub is_in_register: bool,
}

/// A value that is packed.
pub struct Packed {
    pub depth: usize,
    /// One bit for each level with which it changes.
    pub levels: u64,
    pub ty: Type,
    pub is_transposed: bool,
}

#[derive(Default)]
pub struct Throughput {
    /// What always runs, and what only a test lets run.
    pub work: [Work; 2],
    /// For one copy alone, with nothing kept in registers: a scalar, and one of the machine's vectors.
    pub alone: [Work; 2],
    /// The cycles that an iteration adds to the longest chain, and how often that goes through memory.
    pub chain: [f64; 2],
    /// The registers that are loaded before the loop, and those that are stored after it.
    pub hoisted: f64,
    pub accumulators: f64,
    /// To load and store the accumulators.
    pub exchange: Work,
    /// It writes nothing but accumulators.
    pub only_accumulates: bool,
    pub has_reduction: bool,
    /// It stores its lanes one by one.
    pub scatters: bool,
    /// It stores to neighbouring elements.
    pub has_pairs: bool,
    /// How many unrolled copies store to neighbouring elements of one register. LLVM joins those.
    pub adjacent_copies: f64,
    pub has_narrow_sum: bool,
    pub streams: Vec<Stream>,
    pub packed: Vec<Packed>,
}

/// A read or a write in the play.
struct Event {
    stream: usize,
    writes: bool,
    is_guarded: bool,
    /// From the read to its statement's write.
    latency: f64,
}

/// The levels of a block.
struct Levels<'a> {
    first: &'a Entry,
    innermost: Option<usize>,
    unrolled: Vec<(usize, i64)>,
    lanes: Option<(usize, i64)>,
}

impl Levels<'_> {
    fn copies(&self, levels: u64) -> f64 {
        self.unrolled
            .iter()
            .filter(|own| levels >> own.0 & 1 == 1)
            .map(|own| own.1 as f64)
            .product()
    }

    fn width(&self, levels: u64) -> i64 {
        self.lanes.filter(|own| levels >> own.0 & 1 == 1).map_or(1, |own| own.1)
    }

    fn moves(&self, levels: u64) -> bool {
        self.innermost.is_none_or(|at| levels >> at & 1 == 1)
    }

    fn variables(&self) -> impl Iterator<Item = Var> {
        self.first.levels.iter().map(|own| own.var)
    }
}

impl Stream {
    fn levels(&self) -> u64 {
        bits(self.steps.iter().map(|&own| own != 0))
    }
}

fn bits(all: impl DoubleEndedIterator<Item = bool>) -> u64 {
    all.rfold(0, |all, own| all << 1 | u64::from(own))
}

impl Model<'_> {
    /// The entries have the same levels. With `is_innermost`, their last serial loop has nothing else in it.
    pub fn throughput(
        &self,
        entries: &[&Entry],
        is_innermost: bool,
        expansions: &FxHashMap<ArrayId, Expansion>,
    ) -> Throughput {
        let (kernel, first) = (self.kernel, entries[0]);
        let copies =
            first.levels.iter().enumerate().filter_map(|(at, own)| Some((at, own.copies()?.0)));
        let (lanes, unrolled): (Vec<_>, _) =
            copies.partition(|own| matches!(first.levels[own.0].role, Role::Lanes(2.., _)));
        let innermost = first.depth().checked_sub(1).filter(|_| is_innermost);
        let levels = Levels { first, innermost, unrolled, lanes: lanes.first().copied() };
        let stores = entries.iter().filter_map(|own| kernel.statements[own.statement].store);
        let written = stores.map(|own| kernel.accesses[own].array).collect_vec();
        let (mut found, mut events, mut seen) =
            (Throughput::default(), Vec::new(), FxHashMap::default());
        for entry in entries {
            self.add_statement(
                entry,
                &levels,
                (expansions, &written),
                &mut found,
                &mut events,
                &mut seen,
            );
        }
        self.play(&levels, &events, &mut found);
        let stores = found.streams.iter().filter(|own| kernel.accesses[own.access].writes);
        let adjacent = stores.clone().map(|own| {
            let (size, most) = (own.ty.bytes(), self.machine.vector_bytes / own.ty.bytes().max(1));
            let along = levels.unrolled.iter().find(|level| own.steps[level.0] == size.into());
            along.filter(|_| levels.lanes.is_none()).map_or(1, |level| level.1.min(most.into()))
        });
        found.adjacent_copies = adjacent.max().unwrap_or(1).max(1) as f64;
        let mut pairs = stores.sorted_by_key(|own| own.origin).tuple_windows();
        found.has_pairs =
            pairs.any(|(a, b)| b.origin.wrapping_sub(a.origin) == a.ty.bytes().into());
        let mut nodes = entries.iter().flat_map(|own| &kernel.statements[own.statement].nodes);
        found.has_narrow_sum = found.has_reduction
            && nodes.any(|&id| matches!(kernel.nodes[id].op, Op::Apply(Operation::Mul)))
            && found.streams.iter().any(|own| own.ty.bytes() < 4);
        found
    }

    fn stream(
        &self,
        entry: &Entry,
        levels: &Levels,
        access: AccessId,
        ty: Type,
        expansions: &FxHashMap<ArrayId, Expansion>,
    ) -> Stream {
        let (sample, array) = (&self.accesses[access], self.kernel.accesses[access].array);
        let mut steps: SmallVec<_> =
            levels.variables().map(|var| sample.step(entry, var)).collect();
        let is_scalar = matches!(self.kernel.arrays[array], Array::Scalar { .. });
        let is_in_register =
            is_scalar && expansions.get(&array).is_none_or(|own| own.dimensions.is_empty());
        // The buffer of a scalar is laid out to suit the lanes.
        if let Some((at, _)) = levels.lanes.filter(|own| is_scalar && steps[own.0] != 0) {
            steps[at] = ty.bytes().into();
        }
        Stream { access, ty, origin: sample.origin(entry), steps, packed_at: None, is_in_register }
    }

    fn add_statement(
        &self,
        entry: &Entry,
        levels: &Levels,
        (expansions, written): (&FxHashMap<ArrayId, Expansion>, &[ArrayId]),
        found: &mut Throughput,
        events: &mut Vec<Event>,
        seen: &mut FxHashMap<NodeId, ()>,
    ) {
        let (kernel, machine, statement) =
            (self.kernel, self.machine, &self.kernel.statements[entry.statement]);
        let place = |id: NodeId| statement.nodes.binary_search(&id).expect("it is the statement's");
        let store = statement.store.map(|own| {
            self.stream(entry, levels, own, kernel.nodes[statement.value].ty, expansions)
        });
        // For each node, the levels with which it changes, whether a write may change it, and its stream.
        let mut facts: Vec<(u64, bool, Option<usize>)> = Vec::new();
        for &id in &statement.nodes {
            let node = &kernel.nodes[id];
            let mut own = match node.op {
                Op::Index(_) => (
                    bits(entry.levels.iter().map(|own| self.indices[id].step(entry, own.var) != 0)),
                    false,
                    None,
                ),
                Op::Load(access) => {
                    let stream = found
                        .streams
                        .push_mut(self.stream(entry, levels, access, node.ty, expansions));
                    let is_stored = store.as_ref().is_some_and(|own| {
                        own.origin == stream.origin && own.steps == stream.steps
                    });
                    let is_written = is_stored
                        || self.unsteady.contains(&access)
                        || kernel.is_scalar(access)
                            && written.contains(&kernel.accesses[access].array);
                    (
                        if is_written { u64::MAX } else { stream.levels() },
                        is_written,
                        Some(found.streams.len() - 1),
                    )
                }
                _ => (0, false, None),
            };
            for input in kernel.inputs_of(id) {
                (own.0, own.1) = (own.0 | facts[place(input)].0, own.1 || facts[place(input)].1);
            }
            facts.push(own);
        }
        let is_selected = store.as_ref().is_some_and(|own| kernel.is_scalar(own.access))
            && statement.nodes.iter().all(|&own| kernel.nodes[own].guard.is_none());
        let tests = statement.guard.filter(|_| !is_selected).map(|own| kernel.slice([own]));
        let hardware = i64::from(machine.vector_bytes / kernel.widest_bytes(entry.statement));
        // From the write back: the latency of each node that the loop computes, and the level that packs it.
        let mut needs: Vec<Option<(f64, Option<usize>)>> = vec![None; facts.len()];
        let addresses = statement.store.into_iter().flat_map(|own| kernel.address_nodes(own));
        addresses
            .chain(statement.guard)
            .chain([statement.value])
            .for_each(|own| needs[place(own)] = Some((0.0, None)));
        for (at, &id) in statement.nodes.iter().enumerate().rev() {
            let (Some((latency, mut packed_at)), (changes, is_written, stream), node) =
                (needs[at], facts[at], &kernel.nodes[id])
            else {
                continue;
            };
            let (copies, width, is_new) =
                (levels.copies(changes), levels.width(changes), seen.insert(id, ()).is_none());
            let is_guarded = tests.as_ref().is_some_and(|own| !own.contains(&id));
            let (work, registers) =
                (&mut found.work[usize::from(is_guarded)], machine.registers_for(node.ty, width));
            if !levels.moves(changes) && !is_written {
                let is_in_vector_register =
                    levels.lanes.is_some() || !matches!(node.ty, Type::Number(Number::Integer(_)));
                found.hoisted += copies
                    * registers
                    * f64::from(is_new && is_in_vector_register && node.ty.is_dense());
                continue;
            }
            let packs = |&depth: &usize| {
                let own = entry
                    .levels
                    .iter()
                    .enumerate()
                    .skip(depth)
                    .filter(|own| own.1.source == entry.levels[depth].source);
                entry.levels[depth].packs && own.map(|own| changes >> own.0 & 1).sum::<u64>() == 0
            };
            if packed_at.is_none()
                && let Some(depth) = (0..entry.depth())
                    .find(packs)
                    .filter(|_| !is_written && node.ty.is_dense() && levels.innermost.is_some())
            {
                packed_at = Some(depth);
                work.loads += copies * registers;
                work.shuffles += copies
                    * f64::from(width == 1 && levels.lanes.is_some() && !machine.has_broadcast);
                found.packed.push(Packed {
                    depth,
                    levels: changes,
                    ty: node.ty,
                    is_transposed: false,
                });
            }
            if let Some(stream) = stream {
                let own = &mut found.streams[stream];
                own.packed_at = packed_at;
                let is_across = levels
                    .lanes
                    .is_some_and(|lanes| own.steps[lanes.0].unsigned_abs() > own.ty.bytes().into());
                found
                    .packed
                    .last_mut()
                    .into_iter()
                    .for_each(|own| own.is_transposed |= packed_at.is_some() && is_across);
                events.extend(packed_at.is_none().then_some(Event {
                    stream,
                    writes: false,
                    is_guarded: node.guard.is_some(),
                    latency,
                }));
                let own = &found.streams[stream];
                for (alone, lanes) in found.alone.iter_mut().zip([1, hardware]) {
                    *alone += self.transfer(
                        own,
                        levels.lanes.map(|own| (own.0, lanes)),
                        &[],
                        false,
                        false,
                    );
                }
            } else if is_new {
                if packed_at.is_none() {
                    *work += operations::work(kernel, machine, node, width).times(copies);
                    let is_scalar_input = |&own: &NodeId| {
                        let own = match &kernel.nodes[own] {
                            Node { op: Op::Apply(Operation::Negate), operands, .. } => operands[0],
                            _ => own,
                        };
                        levels.width(facts[place(own)].0) == 1
                            && levels.moves(facts[place(own)].0)
                            && (facts[place(own)].2.is_none() || !machine.has_broadcast)
                    };
                    // An integer must first leave the general registers.
                    let moves = |id: NodeId| {
                        if matches!(kernel.nodes[id].ty, Type::Number(Number::Integer(_))) {
                            3.0
                        } else {
                            1.0
                        }
                    };
                    let broadcasts =
                        node.operands.iter().filter(|own| width > 1 && is_scalar_input(own));
                    work.shuffles += broadcasts
                        .map(|&own| levels.copies(facts[place(own)].0) * moves(own))
                        .sum::<f64>();
                }
                for (alone, lanes) in found.alone.iter_mut().zip([1, hardware.min(width)]) {
                    *alone += operations::work(kernel, machine, node, lanes);
                }
            }
            for input in kernel.inputs_of(id) {
                let so_far = needs[place(input)].map_or(0.0, |own| own.0);
                needs[place(input)] =
                    Some((so_far.max(latency + operations::latency(machine, node)), packed_at));
            }
        }
        let all = levels.copies(u64::MAX);
        found.work[0].scalar += 2.0 * all * f64::from(tests.is_some());
        found.work[0].simple += all * f64::from(statement.guard.is_some());
        match store {
            Some(store) => {
                found.has_reduction |= levels.lanes.is_some_and(|own| store.steps[own.0] == 0);
                for (alone, lanes) in found.alone.iter_mut().zip([1, hardware]) {
                    *alone += self.transfer(
                        &store,
                        levels.lanes.map(|own| (own.0, lanes)),
                        &[],
                        true,
                        tests.is_some(),
                    );
                }
                events.push(Event {
                    stream: found.streams.len(),
                    writes: true,
                    is_guarded: tests.is_some(),
                    latency: 0.0,
                });
                found.streams.push(store);
            }
            None => found.work[0].stores += 4.0 * all,
        }
    }

    /// One load or store, of all lanes.
    fn transfer(
        &self,
        stream: &Stream,
        lanes: Option<(usize, i64)>,
        unrolled: &[(usize, i64)],
        writes: bool,
        is_guarded: bool,
    ) -> Work {
        let (machine, size) = (self.machine, i64::from(stream.ty.bytes()));
        let (step, width) =
            lanes.filter(|own| own.1 > 1).map_or((0, 1), |(at, width)| (stream.steps[at], width));
        let (registers, side) =
            (machine.registers_for(stream.ty, width), i64::from(PART_BYTES) / size.clamp(1, 16));
        let is_transposed = || {
            width % side == 0
                && unrolled.iter().any(|&(at, count)| stream.steps[at] == size && count % side == 0)
        };
        let has_masks = machine.has_masks && size >= 4;
        let (moves, shuffles, scalar) = match step {
            _ if stream.is_in_register => (0.0, 0.0, 0.0),
            0 => (1.0, 0.0, 0.0),
            _ if step == size && is_guarded && has_masks => (
                registers * if writes && !machine.has_cheap_masks() { 10.0 } else { 1.0 },
                0.0,
                0.0,
            ),
            _ if is_guarded => (width as f64, width as f64, 4.0 * width as f64),
            _ if step == size => (registers, 0.0, 0.0),
            _ if step == -size => (registers, 1.5 * registers, 0.0),
            _ if self.interleaves && (2 * size..=MOST_INTERLEAVED * size).contains(&step) => {
                (registers, 2.0 * registers, 0.0)
            }
            _ if step == 2 * size && !writes => (2.0 * registers, 2.5 * registers, 0.0),
            _ if !writes && is_transposed() => {
                let parts = (width / side) as f64;
                (parts, registers * f64::from(side.ilog2()), parts / side as f64)
            }
            _ => (width as f64, 1.5 * width as f64, 1.5 * width as f64),
        };
        let (loads, stores) = if writes { (0.0, moves) } else { (moves, 0.0) };
        Work { loads, stores, shuffles, scalar, ..Work::default() }
    }

    fn play(&self, levels: &Levels, events: &[Event], found: &mut Throughput) {
        #[derive(Default)]
        struct Cell {
            /// When its value is ready, and how often that value has gone through memory.
            ready: [f64; 2],
            held_in: Option<i64>,
            stored_in: Option<i64>,
        }
        let (machine, mut cells) = (self.machine, FxHashMap::<i64, Cell>::default());
        let copies = levels
            .unrolled
            .iter()
            .map(|&(at, count)| (0..count).map(move |own| (at, own)))
            .multi_cartesian_product();
        let copies = copies.take(MOST_PLAYED).collect_vec();
        let scale = levels.copies(u64::MAX) / copies.len() as f64;
        let (mut ends, mut pointers, mut shared) =
            ([[0.0; 2]; PLAYED as usize], Vec::new(), 0.0f64);
        let mut rows = 0.0;
        let has_unsteady = found.streams.iter().any(|own| self.unsteady.contains(&own.access));
        found.only_accumulates = levels.innermost.is_some();
        for iteration in 0..PLAYED {
            let (mut time, is_counted) = ([0.0f64; 2], iteration == 0);
            for (copy, event) in copies.iter().cartesian_product(events) {
                let stream = &found.streams[event.stream];
                let step = levels.innermost.map_or(i64::MAX >> 4, |at| stream.steps[at]);
                let start = copy.iter().fold(stream.origin, |sum, &(at, own)| {
                    sum.wrapping_add(stream.steps[at].wrapping_mul(own))
                });
                let cell =
                    cells.entry(start.wrapping_add(step.wrapping_mul(iteration))).or_default();
                let is_scalar = self.kernel.is_scalar(stream.access);
                let is_promoted = step == 0 && (is_scalar || !event.is_guarded && !has_unsteady);
                let is_new = if event.writes { cell.stored_in } else { cell.held_in }
                    != Some(iteration)
                    || self.unsteady.contains(&stream.access);
                let registers =
                    machine.registers_for(stream.ty, levels.lanes.map_or(1, |own| own.1));
                if is_counted && is_new && is_promoted {
                    found.exchange +=
                        self.transfer(stream, levels.lanes, &[], event.writes, false).times(scale);
                    found.accumulators += registers * f64::from(event.writes) * scale;
                } else if is_counted && is_new {
                    let own = self.transfer(
                        stream,
                        levels.lanes,
                        &levels.unrolled,
                        event.writes,
                        event.is_guarded,
                    );
                    found.work[usize::from(event.is_guarded)] +=
                        own.times(if levels.copies(stream.levels()) > 1.0 { scale } else { 1.0 });
                    found.only_accumulates &= !event.writes || stream.is_in_register;
                    let is_reused = levels.width(stream.levels()) > 1
                        && levels.copies(stream.levels()) < levels.copies(u64::MAX);
                    shared += f64::from(is_reused && !event.writes) * registers;
                    if !stream.is_in_register
                        && pointers.iter().all(|&own| is_symbolic(start.wrapping_sub(own)))
                    {
                        pointers.push(start);
                        let lanes = levels.lanes.filter(|own| is_symbolic(stream.steps[own.0]));
                        rows += lanes.map_or(
                            if levels.copies(stream.levels()) > 1.0 { scale } else { 1.0 },
                            |own| own.1 as f64,
                        );
                    }
                }
                if event.writes {
                    (cell.ready, cell.stored_in) = (std::mem::take(&mut time), Some(iteration));
                    ends[iteration as usize] = if cell.ready[0] > ends[iteration as usize][0] {
                        cell.ready
                    } else {
                        ends[iteration as usize]
                    };
                } else if cell.ready[0] + event.latency > time[0] {
                    let is_forwarded = is_new
                        && !is_promoted
                        && !stream.is_in_register
                        && cell.stored_in.is_some();
                    time = [cell.ready[0] + event.latency, cell.ready[1] + f64::from(is_forwarded)];
                }
                let is_scattered = event.writes
                    && !is_promoted
                    && !stream.is_in_register
                    && levels.lanes.is_some_and(|own| {
                        stream.steps[own.0].unsigned_abs() > stream.ty.bytes().into()
                    });
                found.scatters |= is_scattered;
                cell.held_in = Some(iteration);
            }
        }
        found.chain =
            [0, 1].map(|at| ends[PLAYED as usize - 1][at] - ends[PLAYED as usize - 2][at]);
        shared += found
            .packed
            .iter()
            .filter(|own| levels.width(own.levels) > 1 && !levels.unrolled.is_empty())
            .map(|own| machine.registers_for(own.ty, levels.width(own.levels)))
            .sum::<f64>();
        let room = f64::from(machine.free_registers());
        let spilled = (found.accumulators + shared - room).max(0.0);
        let reloaded = (found.accumulators + shared + found.hoisted - room).max(0.0);
        found.work[0].loads += reloaded + 2.0 * spilled + (rows - POINTERS).max(0.0);
        found.work[0].scalar += 2.0 * (rows - POINTERS).max(0.0);
        found.work[0].stores += 2.0 * spilled;
        found.chain[1] += f64::from(spilled > 0.0);
        found.work[0].scalar += 2.0;
    }
}
