//! The plans that are worth an estimate. They are built around the busiest statement, from how its
//! loops move its accesses and from the sizes of the machine.
//!
//! A register block either *accumulates*: the loops that do not move the statement's write go
//! innermost, and the block's results stay in registers. Or it *streams*: some loop that does move
//! the write is innermost, and outer loops are jammed into that.

use itertools::Itertools;

use super::model::Model;
use crate::directive::{Directive, LoopName};
use crate::model::LoopId;
use crate::optimiser::kernel::{Array, Op, StatementId};
use crate::optimiser::loops::SLOT_BYTES;
use crate::optimiser::lower::PART_BYTES;
use crate::optimiser::schedule::{Entry, Schedule};

/// Of the loops that could be jammed or vectorised, only so many of the innermost are tried.
const MOST_TRIED: usize = 4;
/// The iterations of a tile that bounds an expanded scalar, or keeps rows in the cache.
const LONG_TILE: i64 = 512;
const SMALL_BLOCK: i64 = 4;

/// Each loop is given by its depth around the busiest statement.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct Blocking {
    pub order: Vec<usize>,
    pub jams: Vec<(usize, i64)>,
    pub vector: Option<(usize, i64)>,
    /// In the order of their loops, which stand outside the first of the loops that they tile.
    pub tiles: Vec<(usize, i64)>,
    /// Each with whether it is the loop over the tiles that packs.
    pub packs: Vec<(usize, bool)>,
}

/// The busiest statement of a schedule.
pub struct Busiest<'a> {
    model: &'a Model<'a>,
    pub statement: StatementId,
    /// For each depth, its loop and those that are to be treated alike.
    loops: Vec<Vec<LoopId>>,
    /// For each access, its size and what each loop moves it by. The write is last.
    accesses: Vec<(i64, Vec<i64>)>,
    writes_scalar: bool,
    /// The scalars that may need a copy for each element of a tile.
    sums: i64,
}

fn multiple_below(most: i64, of: i64) -> i64 {
    (most / of).max(1) * of
}

impl Blocking {
    /// Whether it leaves the outermost loop as it is.
    pub fn is_inside(&self) -> bool {
        self.order[0] == 0
            && !self.jams.iter().chain(&self.vector).chain(&self.tiles).any(|own| own.0 == 0)
            && self.packs.iter().all(|own| own.0 != 0)
    }

    /// Whether short loops can fill several of its blocks.
    pub fn is_small(&self) -> bool {
        (0..self.order.len()).all(|depth| self.count(depth) <= SMALL_BLOCK)
    }

    fn count(&self, depth: usize) -> i64 {
        self.jams.iter().chain(&self.vector).filter(|own| own.0 == depth).map(|own| own.1).product()
    }
}

impl<'a> Busiest<'a> {
    pub fn new(model: &'a Model<'a>, base: &Schedule, within: &[LoopId]) -> Option<Self> {
        let kernel = model.kernel;
        let usual = model.sizes.scenario(&vec![200.0; model.sizes.classes]);
        let weight = |entry: &&Entry| {
            let own = &kernel.statements[entry.statement];
            own.loops.iter().map(|&id| usual.trips[kernel.nest.position(id)]).product::<f64>()
                * own.nodes.len() as f64
        };
        let is_within = |own: &&Entry| {
            kernel.statements[own.statement].loops.first().is_some_and(|own| within.contains(own))
        };
        let entry = base
            .entries
            .iter()
            .filter(is_within)
            .rev()
            .max_by(|a, b| weight(a).total_cmp(&weight(b)))
            .filter(|own| own.depth() > 0)?;
        let (statement, last) = (&kernel.statements[entry.statement], entry.depth() - 1);
        let mut loops = entry.levels.iter().map(|own| vec![own.source]).collect_vec();
        let is_sibling = |own: &&Entry| {
            own.depth() == last + 1
                && (0..last).all(|at| own.levels[at].var == entry.levels[at].var)
        };
        loops[last] = base
            .entries
            .iter()
            .filter(is_sibling)
            .map(|own| own.levels[last].source)
            .unique()
            .collect();
        let loads = statement.nodes.iter().filter_map(|&id| {
            if let Op::Load(own) = kernel.nodes[id].op { Some((own, id)) } else { None }
        });
        let accesses = loads.chain([(statement.store?, statement.value)]).map(|(access, node)| {
            let steps = entry.levels.iter().map(|own| model.accesses[access].step(entry, own.var));
            (kernel.nodes[node].ty.bytes().into(), steps.collect())
        });
        let writes_scalar = kernel.is_scalar(statement.store?);
        let is_sum = |own: &&Array| matches!(own, Array::Scalar { scope, .. } if scope.len() + 1 == statement.loops.len());
        Some(Self {
            model,
            statement: entry.statement,
            loops,
            accesses: accesses.collect(),
            writes_scalar,
            sums: kernel.arrays.iter().filter(is_sum).count().max(1) as i64,
        })
    }

    fn moves_write(&self, depth: usize) -> bool {
        self.accesses[self.accesses.len() - 1].1[depth] != 0
    }

    fn most_trips(&self, depth: usize) -> f64 {
        self.model.sizes.loops[self.model.kernel.nest.position(self.loops[depth][0])].most
    }

    fn element_bytes(&self) -> i64 {
        self.model.kernel.widest_bytes(self.statement).min(8).into()
    }

    /// How many copies of one loop let the accesses that another walks across be transposed.
    fn transposing(&self, lanes: usize, along: usize) -> Option<i64> {
        let across = self.accesses.iter().filter(|(size, steps)| {
            steps[along] == *size && steps[lanes].unsigned_abs() > 2 * *size as u64
        });
        across.map(|own| i64::from(PART_BYTES) / own.0).max().filter(|&own| own > 1)
    }

    /// Rows and vectors of accumulators that leave room for the operands, the largest first.
    fn register_blocks(&self) -> Vec<(i64, i64)> {
        let room = i64::from(self.model.machine.free_registers());
        let fullest =
            [2, 4].into_iter().map(|vectors| (((room - vectors) / vectors).min(8), vectors));
        fullest.filter(|own| own.0 % 2 == 0).chain([(4, 2), (4, 1), (2, 2)]).unique().collect()
    }

    pub fn blockings(&self) -> Vec<Blocking> {
        let (depth, lanes) =
            (self.loops.len(), i64::from(self.model.machine.vector_bytes) / self.element_bytes());
        let (outputs, sums): (Vec<_>, Vec<_>) = (0..depth).partition(|&at| self.moves_write(at));
        let tried = &outputs[outputs.len().saturating_sub(MOST_TRIED)..];
        let mut all = Vec::new();
        let mut add = |order: &[usize], jams: &[(usize, i64)], vector| {
            all.push(Blocking {
                order: order.into(),
                jams: jams.into(),
                vector,
                ..Blocking::default()
            })
        };
        let last = |order: &[usize], inner: &[usize]| {
            order.iter().filter(|own| !inner.contains(own)).chain(inner).copied().collect_vec()
        };
        // A loop outside all outputs, such as one over time, may also stay where it is.
        let inner_sums = sums
            .iter()
            .copied()
            .filter(|&at| outputs.first().is_some_and(|&own| own < at))
            .collect_vec();
        for sums in [&sums, &inner_sums].into_iter().filter(|own| !own.is_empty()).dedup() {
            let (order, innermost) = (last(&(0..depth).collect_vec(), sums), sums[sums.len() - 1]);
            for &v in tried {
                let near = last(&order, &[&[v], &sums[..]].concat());
                for order in [&order, &near].into_iter().dedup() {
                    [8, 4].into_iter().for_each(|count| add(order, &[(v, count)], None));
                    [8, 4, 2, 1]
                        .into_iter()
                        .for_each(|count| add(order, &[], Some((v, count * lanes))));
                    if let Some(side) = self.transposing(v, innermost) {
                        [2, 1].into_iter().for_each(|count| {
                            add(order, &[(innermost, side)], Some((v, count * lanes)))
                        });
                    }
                }
                for (&u, (rows, vectors)) in
                    tried.iter().filter(|&&own| own != v).cartesian_product(self.register_blocks())
                {
                    add(
                        &last(&order, &[&[u, v], &sums[..]].concat()),
                        &[(u, rows)],
                        Some((v, vectors * lanes)),
                    );
                }
            }
        }
        for t in (0..depth).rev().take(MOST_TRIED) {
            let order = last(&(0..depth).collect_vec(), &[t]);
            // The innermost loop gets vectors if they pay.
            add(&order, &[], None);
            for u in (0..depth).rev().filter(|&own| own != t).take(MOST_TRIED - 1) {
                // Rows that the innermost loop is moved to walk across may collide, and then a line
                // that one block leaves half used is gone by the next.
                let walks_across = t + 1 < depth && self.transposing(t, u).is_some();
                let walks_along =
                    self.accesses.iter().any(|own| own.1[t].unsigned_abs() <= own.0 as u64);
                let counts = match (walks_across, walks_along) {
                    (false, _) => &[4, 2, 8][..],
                    (true, true) => &[8],
                    (true, false) => &[],
                };
                counts.iter().for_each(|&count| add(&order, &[(u, count)], None));
                if let Some(side) = self.transposing(t, u) {
                    add(&order, &[(u, side)], Some((t, lanes)));
                    add(&last(&order, &[t, u]), &[(u, side)], Some((t, lanes)));
                }
                if self.moves_write(u) && self.moves_write(t) {
                    [1, 2, 4]
                        .into_iter()
                        .for_each(|count| add(&order, &[], Some((u, count * lanes))));
                }
            }
        }
        let fits = |own: &Blocking| {
            (0..depth).all(|at| own.count(at) as f64 <= self.most_trips(at) && own.count(at) <= 128)
        };
        all.into_iter().filter(fits).unique().collect()
    }

    /// A tile for each loop that another now stands outside, which bounds the scalars that live across that one.
    pub fn with_room_for_scalars(&self, blocking: &Blocking) -> Blocking {
        let order = &blocking.order;
        let is_passed =
            |&(place, depth): &(usize, &usize)| order[..place].iter().any(|outer| outer > depth);
        let passed = order.iter().enumerate().filter(is_passed).map(|own| *own.1).collect_vec();
        let size = |depth| {
            multiple_below(if passed.len() > 1 { 64 } else { LONG_TILE }, blocking.count(depth))
        };
        Blocking {
            tiles: passed.iter().map(|&depth| (depth, size(depth))).collect(),
            ..blocking.clone()
        }
    }

    /// Its likeliest tiling comes first.
    pub fn tilings(&self, blocking: &Blocking) -> Vec<Blocking> {
        let (caches, size, order) =
            (self.model.machine.cache_bytes.map(i64::from), self.element_bytes(), &blocking.order);
        let with = |tiles: &[(usize, i64)], packs: &[(usize, bool)]| {
            let tiles =
                tiles.iter().map(|&(at, most)| (at, multiple_below(most, blocking.count(at))));
            Blocking { tiles: tiles.collect(), packs: packs.into(), ..blocking.clone() }
        };
        let mut all = Vec::new();
        if let ([.., i, j, k], Some((v, _))) = (&order[..], blocking.vector)
            && !self.moves_write(*k)
            && *j == v
            && self.moves_write(*i)
        {
            // As in Low et al. (2016): the rows of one block keep to a third of the first level of the
            // cache, and the panels that they all meet to half of the second.
            let (i, j, k, panels) = (*i, *j, *k, self.loops[*k].len() as i64);
            let depth = multiple_below(caches[0] / 3 / (6 * size), 24).min(384);
            let columns =
                (caches[1] / 2).min(i64::from(SLOT_BYTES[1]) / 2) / (depth * size * panels);
            let rest = i64::from(SLOT_BYTES[1]) * 15 / 16 - columns * depth * size * panels;
            let sums = (rest / (columns * size * self.sums)).min(1024);
            match self.writes_scalar {
                true => all.extend(
                    [&[(i, false)][..], &[(i, false), (j, false)]]
                        .map(|packs| with(&[(j, columns), (i, sums), (k, depth)], packs)),
                ),
                false => {
                    all.extend(
                        [&[(i, false)][..], &[(i, false), (j, false)]]
                            .map(|packs| with(&[(j, columns), (k, depth)], packs).outermost(i)),
                    );
                    all.push(with(
                        &[(k, depth), (i, rest / (depth * size * panels)), (j, columns)],
                        &[(i, false), (j, true)],
                    ));
                }
            }
            all.push(with(&[(j, columns)], &[]));
        }
        if let [.., outer, inner] = order[..] {
            let line = 64 / self.accesses.iter().map(|own| own.0).min().unwrap_or(8).clamp(1, 8);
            all.push(with(&[(inner, LONG_TILE)], &[]).outermost(outer));
            all.extend([(1, 4), (4, 4), (4, 16)].map(|(a, b)| {
                with(&[(outer, (a * line).min(64)), (inner, (b * line).min(128))], &[])
            }));
            all.extend([8, 32].map(|rows| with(&[(inner, rows)], &[]).outermost(outer)));
        }
        all.retain(|own| {
            own.tiles
                .iter()
                .all(|&(at, size)| !own.packs.is_empty() || (size as f64) < self.most_trips(at))
        });
        all
    }

    /// In the order in which they apply.
    pub fn directives(&self, blocking: &Blocking, with_siblings: bool) -> Vec<Directive> {
        let names = |depth: usize, tile| {
            let loops = self.loops[depth].iter().take(if with_siblings { usize::MAX } else { 1 });
            loops.map(move |&id| LoopName { number: self.model.kernel.nest.position(id) + 1, tile })
        };
        let (mut all, tiles) = (Vec::new(), blocking.tiles.iter().filter(|own| own.1 > 0));
        let tiled =
            tiles.clone().flat_map(|&(depth, size)| names(depth, 0).map(move |name| (name, size)));
        let (loops, sizes): (Vec<_>, Vec<_>) = tiled.unzip();
        let first = blocking
            .order
            .iter()
            .position(|own| blocking.tiles.iter().any(|tile| tile.0 == *own))
            .unwrap_or(0);
        let mut order = blocking.order.iter().map(|&own| (own, 0)).collect_vec();
        order.splice(first..first, tiles.clone().map(|own| (own.0, 1)));
        let mut as_tiled = (0..self.loops.len()).map(|own| (own, 0)).collect_vec();
        let first = tiles.clone().map(|own| own.0).min().unwrap_or(0);
        as_tiled.splice(first..first, tiles.map(|own| (own.0, 1)));
        all.extend((!loops.is_empty()).then(|| Directive::Tile(sizes).on(loops)));
        let moved = order
            .iter()
            .zip(&as_tiled)
            .skip_while(|(new, old)| new == old)
            .flat_map(|(new, _)| names(new.0, new.1))
            .collect_vec();
        all.extend((!moved.is_empty()).then(|| Directive::Interchange(Vec::new()).on(moved)));
        for &(depth, count) in &blocking.jams {
            all.extend(names(depth, 0).map(|name| Directive::UnrollAndJam(count).on([name])));
        }
        all.extend(blocking.vector.into_iter().flat_map(|(depth, width)| {
            names(depth, 0).map(move |name| Directive::Vectorize(width).on([name]))
        }));
        all.extend(blocking.packs.iter().flat_map(|&(depth, is_tile)| {
            names(depth, is_tile.into()).map(|name| Directive::Pack.on([name]))
        }));
        all
    }
}

impl Blocking {
    /// The loops over its tiles stand outside this loop too. A tile of no size only marks that place.
    fn outermost(mut self, depth: usize) -> Self {
        self.tiles.push((depth, 0));
        self
    }
}
