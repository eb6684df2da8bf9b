//! What the cost model needs of a schedule. It is made once, and is then quick to evaluate at any size.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::model::Model;
use super::throughput::Throughput;
use super::traffic::{Axis, Region};
use crate::optimiser::kernel::{Array, ArrayId, StatementId};
use crate::optimiser::loops::SLOT_BYTES;
use crate::optimiser::lower::{MOST_UNROLLED_NODES, MOST_UNROLLED_TRIPS};
use crate::optimiser::machine::Machine;
use crate::optimiser::schedule::{Entry, Expansion, Role, Schedule};
use crate::symbolic::atoms::Atoms;

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Llvm,
    Us,
}

pub struct LevelShape {
    /// The place of its source loop in the nest.
    pub source: usize,
    pub step: f64,
    pub is_slanted: bool,
    pub is_constant: bool,
    /// With its count, and the level that it belongs to.
    pub copies: Option<(f64, Option<usize>)>,
}

/// Statements that run together.
pub struct Group {
    /// Its first entry.
    pub place: usize,
    pub levels: Vec<LevelShape>,
    pub serial: usize,
    pub lanes: Option<usize>,
    pub hardware_lanes: f64,
    pub is_innermost: bool,
    /// From this level on, the accumulators stay in their registers.
    pub accumulates_from: usize,
    /// From this one on, the loops are unrolled.
    pub unrolled_from: usize,
    /// The copies whose existence depends on the innermost loop, and whether that of any depends on another level.
    pub triangular: Vec<usize>,
    pub has_diagonal: bool,
    pub is_padded: bool,
    /// Its partial blocks go through the stage in masked vectors.
    pub is_masked: bool,
    pub throughput: Throughput,
    pub regions: Vec<Region>,
    /// Those that are only read to fill a panel, with the level that packs them.
    pub sources: Vec<(Region, usize)>,
    /// For a statement that runs only at the edges of others, its own loops.
    pub own_loops: Option<Vec<(usize, bool)>>,
}

pub struct Profile {
    pub author: Author,
    pub machine: Machine,
    pub groups: Vec<Group>,
    /// How many levels each two groups share.
    pub shared: Vec<Vec<usize>>,
    pub checks: f64,
    /// The nodes of all cores, which LLVM's time grows with.
    pub size: f64,
    /// Its scalars would need the heap.
    pub allocates: bool,
}

impl Model<'_> {
    /// Of the groups that have a wanted statement.
    pub fn profile(
        &self,
        schedule: &Schedule,
        atoms: &Atoms,
        author: Author,
        is_wanted: impl Fn(StatementId) -> bool,
    ) -> Profile {
        let (kernel, mut expansions, mut bytes) = (self.kernel, FxHashMap::default(), 0.0);
        for (id, array) in kernel.arrays.iter_enumerated().filter(|_| author == Author::Us) {
            let Array::Scalar { ty, scope, .. } = array else { continue };
            let expansion = schedule.expansion(kernel, atoms, id);
            let lengths = expansion.dimensions.iter().map(|own| {
                let whole = scope.iter().find(|&&id| kernel.nest[id].counter == own.counter);
                let whole = whole
                    .map_or(f64::INFINITY, |&id| self.sizes.loops[kernel.nest.position(id)].most);
                own.window().map_or(whole, |own| own as f64)
            });
            bytes += lengths.product::<f64>() * f64::from(ty.bytes());
            expansions.insert(id, expansion);
        }
        let allocates =
            bytes > if self.machine.has_slots { f64::from(SLOT_BYTES[1]) } else { 512.0 };
        let (innermost, mut groups) = (schedule.innermost_loops(), Vec::new());
        for range in schedule.groups() {
            let (entries, is_innermost) = (
                &schedule.entries[range.clone()],
                innermost.iter().any(|own| own.contains(&range.start)),
            );
            // Aligned statements from different loops have different iterations.
            let key =
                |own: &&Entry| own.is_aligned.then(|| &kernel.statements[own.statement].loops);
            for key_of_part in entries.iter().map(|own| key(&own)).unique() {
                let part = entries.iter().filter(|own| key(own) == key_of_part).collect_vec();
                if part.iter().any(|own| is_wanted(own.statement)) {
                    groups.push(self.group(range.start, &part, is_innermost, &expansions, author));
                }
            }
        }
        let shared = groups
            .iter()
            .map(|a| groups.iter().map(|b| schedule.common_depth(a.place, b.place)).collect())
            .collect();
        let size = groups
            .iter()
            .map(|own| own.throughput.work.iter().map(|own| own.instructions()).sum::<f64>())
            .sum();
        Profile {
            author,
            machine: *self.machine,
            groups,
            shared,
            checks: self.checks as f64,
            size,
            allocates,
        }
    }

    fn group(
        &self,
        place: usize,
        entries: &[&Entry],
        is_innermost: bool,
        expansions: &FxHashMap<ArrayId, Expansion>,
        author: Author,
    ) -> Group {
        let (kernel, first, serial) = (self.kernel, entries[0], entries[0].depth());
        let (throughput, loops) = (
            self.throughput(entries, is_innermost, expansions),
            &kernel.statements[first.statement].loops,
        );
        let levels = first.levels.iter().map(|level| {
            let source = kernel.nest.position(level.source);
            let owner = |var| first.levels[..serial].iter().position(|own| own.var == var);
            let (size, copies) = (
                &self.sizes.loops[source],
                level.copies().map(|(count, var)| (count as f64, owner(var))),
            );
            LevelShape {
                source,
                step: level.step as f64,
                is_slanted: size.is_slanted,
                is_constant: size.class.is_none(),
                copies,
            }
        });
        let levels = levels.collect_vec();
        let is_blocked =
            |at: usize| levels.iter().any(|own| own.copies.is_some_and(|own| own.1 == Some(at)));
        let stores = || {
            throughput.streams.iter().filter(|own| {
                kernel.accesses[own.access].writes
                    && !(own.is_in_register && own.steps[..serial].last() != Some(&0))
            })
        };
        let is_reduced = |&at: &usize| {
            is_innermost
                && !is_blocked(at)
                && levels[at].step == 1.0
                && stores().all(|own| own.steps[at] == 0)
        };
        let accumulates_from =
            (0..serial).rev().take_while(is_reduced).last().unwrap_or(serial.saturating_sub(1));
        let copies: f64 = levels
            .iter()
            .zip(&first.levels)
            .filter(|own| matches!(own.1.role, Role::Unrolled(..)))
            .filter_map(|own| own.0.copies)
            .map(|own| own.0)
            .product();
        let mut nodes = copies
            * entries
                .iter()
                .map(|own| kernel.statements[own.statement].nodes.len() as f64)
                .sum::<f64>();
        let is_unrolled = |&at: &usize| {
            let trips = self.sizes.loops[levels[at].source].most / levels[at].step;
            nodes *= trips;
            is_innermost
                && levels[at].is_constant
                && trips <= MOST_UNROLLED_TRIPS as f64
                && nodes <= MOST_UNROLLED_NODES as f64
        };
        let unrolled_from =
            (accumulates_from..serial).rev().take_while(is_unrolled).last().unwrap_or(serial);
        let (mut triangular, mut has_diagonal) = (Vec::new(), false);
        let is_plain = serial == levels.len()
            || !loops.iter().any(|&id| self.sizes.loops[kernel.nest.position(id)].is_slanted)
                && first.counters.iter().all(|own| own.terms().len() <= 2);
        for bound in first.domain(kernel).filter(|_| !is_plain).unwrap_or_default() {
            let has = |at: usize| bound.factor(first.levels[at].var) != 0;
            for copy in (serial..levels.len()).filter(|&at| has(at) && author == Author::Us) {
                let is_other = |at: usize| has(at) && levels[at].source != levels[copy].source;
                match is_innermost && is_other(serial - 1) {
                    true => triangular.push(copy),
                    false => has_diagonal |= (0..levels.len()).any(is_other),
                }
            }
        }
        let is_harmless = entries
            .iter()
            .flat_map(|own| &kernel.statements[own.statement].nodes)
            .all(|&id| kernel.nodes[id].guard.is_none());
        let is_padded = author == Author::Us
            && throughput.only_accumulates
            && is_harmless
            && !is_blocked(serial - 1)
            && stores().all(|own| own.steps[serial..].iter().all(|&step| step != 0));
        let is_masked = self.machine.has_cheap_masks()
            && first.lanes().is_some()
            && stores().all(|own| own.steps.last() == Some(&own.ty.bytes().into()));
        let (regions, sources) = self.regions(first, &throughput, expansions);
        let is_pinned = first.is_aligned
            && (loops.len() < kernel.deepest_loops().len()
                && first.ties.iter().any(|own| first.ties.contains(&-own.clone())));
        let own_loops = loops
            .iter()
            .map(|&id| kernel.nest.position(id))
            .map(|at| (at, self.sizes.loops[at].is_slanted));
        Group {
            place,
            serial,
            lanes: first.lanes().filter(|_| !first.is_pinned()).map(|_| levels.len() - 1),
            hardware_lanes: entries
                .iter()
                .map(|own| self.machine.vector_bytes / kernel.widest_bytes(own.statement))
                .min()
                .unwrap_or(1)
                .max(1)
                .into(),
            is_innermost,
            accumulates_from,
            unrolled_from,
            triangular: triangular.into_iter().unique().collect(),
            has_diagonal,
            is_padded,
            is_masked,
            levels,
            throughput,
            regions,
            sources,
            own_loops: is_pinned.then(|| own_loops.collect()),
        }
    }

    fn regions(
        &self,
        entry: &Entry,
        throughput: &Throughput,
        expansions: &FxHashMap<ArrayId, Expansion>,
    ) -> (Vec<Region>, Vec<(Region, usize)>) {
        let mut all: Vec<(Region, Option<usize>)> = Vec::new();
        for stream in throughput.streams.iter().filter(|own| !own.is_in_register) {
            let (access, mut axes) =
                (&self.kernel.accesses[stream.access], SmallVec::<[Axis; 4]>::new());
            // A source loop's last level is the one that takes single steps.
            for (level, &step) in
                entry.levels.iter().zip(&stream.steps).filter(|own| own.0.step == 1)
            {
                // Nothing is known of the lines that `a[i / 2]` or `a[b[i]]` touches, so none is counted.
                let stride = match self.kernel.is_scalar(stream.access) {
                    true => step,
                    false => self.accesses[stream.access].regular_step(entry, level.var),
                };
                if stride == 0 {
                    continue;
                }
                let levels =
                    entry.levels.iter().positions(|own| own.source == level.source).collect();
                let stride = stride.wrapping_abs();
                match axes.iter_mut().find(|own| own.stride == stride) {
                    Some(axis) => axis.loops.push(levels),
                    None => axes.push(Axis {
                        stride,
                        halo: [0; 2],
                        loops: [levels].into_iter().collect(),
                    }),
                }
            }
            let shape = axes.iter().map(|own| own.stride).fold(0, i64::wrapping_add);
            let is_same = |own: &&mut (Region, Option<usize>)| {
                own.0.key.0 == access.array.index()
                    && own.1 == stream.packed_at
                    && own
                        .0
                        .axes
                        .iter()
                        .map(|own| (own.stride, &own.loops))
                        .eq(axes.iter().map(|own| (own.stride, &own.loops)))
            };
            if let Some((region, _)) = all.iter_mut().find(is_same) {
                region.include(stream.origin);
                region.writes |= access.writes;
                continue;
            }
            let twins = all.iter().filter(|own| own.0.key.0 == access.array.index()).count() as i64;
            let (key, buffer_depth) = (
                (access.array.index(), shape.wrapping_add(twins)),
                expansions.get(&access.array).map(|own| own.depth),
            );
            let region = Region {
                key,
                bytes: stream.ty.bytes().into(),
                axes,
                origins: smallvec![stream.origin],
                writes: access.writes,
                buffer_depth,
            };
            all.push((region, stream.packed_at));
        }
        let sources = all.iter().filter_map(|own| Some((own.0.clone(), own.1?))).collect();
        let regions = all
            .into_iter()
            .map(|(own, packed_at)| Region { buffer_depth: packed_at.or(own.buffer_depth), ..own });
        (regions.collect(), sources)
    }
}
