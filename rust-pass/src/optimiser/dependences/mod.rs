//! The pairs of accesses whose order matters, and what the nest's entry must check for those to be all.
//!
//! Two arrays that may overlap are checked not to, if their extents are known. Within an array, two
//! instances depend on each other if their [subscripts] are equal. Where neither can be told, any
//! two instances are taken to.

mod relation;
mod subscripts;
mod text;

use index_vec::{IndexVec, define_index_type};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::relation::{Distances, Relation, first_is_positive};
pub use self::subscripts::{Layout, Rows};
use super::kernel::{AccessId, Array, ArrayId, Kernel, StatementId, add_upper_bound};
use super::obstacle::Obstacle;
use crate::math::{Formula, Linear};
use crate::symbolic::atoms::Atoms;

define_index_type! { pub struct RelationId = u32; }

/// An access, as one statement makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub statement: StatementId,
    pub access: AccessId,
}

/// Some instance of `from` touches a place before some instance of `to` does, and one of them writes.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub from: Use,
    pub to: Use,
    pub relation: RelationId,
    /// Both are the same reduction in a scalar, so any order of its instances will do.
    pub is_reduction: bool,
}

/// The bytes of an array that the nest may touch.
#[derive(Clone, Default)]
pub struct Extent {
    /// The least of these is at most the first byte, and the greatest of those is past the last.
    pub starts: Vec<Linear>,
    pub ends: Vec<Linear>,
}

#[derive(Default)]
pub struct Dependences {
    pub all: Vec<Dependence>,
    /// Many dependences are alike, so questions are asked of these.
    pub relations: IndexVec<RelationId, Relation>,
    /// Bounds on each relation's distances, in the loops around both its statements.
    pub distances: IndexVec<RelationId, Vec<Distances>>,
    pub layouts: FxHashMap<ArrayId, Layout>,
    /// That each row of an access's array fits this stride.
    pub row_checks: Vec<(AccessId, Linear, Formula)>,
    pub separations: Vec<(ArrayId, ArrayId)>,
    pub extents: FxHashMap<ArrayId, Extent>,
    /// The work allowed for one question.
    pub steps: u64,
    known: FxHashMap<Relation, Option<RelationId>>,
}

/// A use, with the number that it shares with all that differ from it only in their constants.
struct Classified {
    own: Use,
    class: usize,
    constants: Constants,
}

type Constants = SmallVec<[i128; 4]>;

fn extent(kernel: &Kernel, atoms: &mut Atoms, array: ArrayId) -> Option<Extent> {
    let Array::Strided { pointer, .. } = kernel.arrays[array] else { return None };
    let (mut below, mut ends) = (Vec::new(), Vec::new());
    for access in kernel.accesses.iter().filter(|own| own.array == array) {
        let start = Some(&access.offset + &pointer.into()).filter(|_| access.is_checkable)?;
        for (bounds, end) in [(&mut ends, &start + &access.size), (&mut below, -start)] {
            let own = kernel.nest.upper_bounds(atoms, &end, &access.loops)?;
            own.into_iter().for_each(|bound| add_upper_bound(bounds, bound));
        }
    }
    Some(Extent { starts: below.into_iter().map(|own| -own).collect(), ends })
}

impl Dependences {
    pub fn new(
        kernel: &Kernel,
        atoms: &mut Atoms,
        rows: Rows,
        steps: u64,
    ) -> Result<Self, Obstacle> {
        let mut found = Self { steps, ..Self::default() };
        let mut uses = index_vec::index_vec![Vec::new(); kernel.arrays.len()];
        for (statement, own) in kernel.statements.iter_enumerated() {
            for &access in &own.accesses {
                uses[kernel.accesses[access].array].push(Use { statement, access });
            }
        }
        let uses: IndexVec<ArrayId, Vec<Use>> = uses;
        for array in kernel.overlaps.iter().flat_map(|&(a, b)| [a, b]).unique() {
            found.extents.extend(extent(kernel, atoms, array).map(|own| (array, own)));
        }
        let (separations, overlaps): (Vec<_>, Vec<_>) = kernel
            .overlaps
            .iter()
            .partition(|(a, b)| found.extents.contains_key(a) && found.extents.contains_key(b));
        found.separations = separations;
        for (array, own) in uses.iter_enumerated() {
            if own.iter().any(|own| kernel.accesses[own.access].writes) {
                found.add_layout(kernel, atoms, array, rows);
            }
        }
        for &(read, write) in &kernel.steady {
            let [a, b] = [read, write].map(|id| kernel.accesses[id].array);
            let is_apart = match a == b {
                true => !Relation::of_places(kernel, found.layouts.get(&a), [read, write])
                    .is_possible(atoms, steps),
                false => found.separations.contains(&(a.min(b), a.max(b))),
            };
            if let (false, Some(load), Some(store)) =
                (is_apart, kernel.accesses[read].source, kernel.accesses[write].source)
            {
                return Err(Obstacle::Unsteady(load, store));
            }
        }
        let (uses, mut relations) = (found.classify(kernel, uses), FxHashMap::default());
        let overlaps = overlaps.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        for (a, b) in kernel.arrays.indices().map(|own| (own, own)).chain(overlaps) {
            for (from, to) in uses[a].iter().cartesian_product(&uses[b]) {
                let [first, second] = [from, to].map(|end| &kernel.accesses[end.own.access]);
                if !(first.writes || second.writes) {
                    continue;
                }
                let gaps = from.constants.iter().zip(&to.constants).map(|(from, to)| to - from);
                let gaps = (a == b).then(|| Constants::from_iter(gaps));
                let key = (from.class, to.class, gaps, first.position < second.position);
                let (from, to) = (from.own, to.own);
                let relation = *relations
                    .entry(key)
                    .or_insert_with(|| found.relation(kernel, atoms, from, to));
                let is_reduction = from.statement == to.statement
                    && kernel.is_scalar(from.access)
                    && kernel.statements[from.statement].folds([from.access, to.access]);
                found.all.extend(relation.map(|relation| Dependence {
                    from,
                    to,
                    relation,
                    is_reduction,
                }));
            }
        }
        // A conflict is then reported for the first statements that have one.
        found.all.sort_by_key(|own| (own.from.statement, own.to.statement));
        Ok(found)
    }

    fn add_layout(&mut self, kernel: &Kernel, atoms: &mut Atoms, array: ArrayId, rows: Rows) {
        if let Some(layout) = Layout::new(kernel, atoms, array, rows) {
            let checks = layout.checks.iter().filter(|own| own.1 != Formula::TRUE);
            self.row_checks
                .extend(checks.map(|own| (layout.written, own.0.clone(), own.1.clone())));
            self.layouts.insert(array, layout);
        }
    }

    fn classify(
        &self,
        kernel: &Kernel,
        uses: IndexVec<ArrayId, Vec<Use>>,
    ) -> IndexVec<ArrayId, Vec<Classified>> {
        let mut classes = FxHashMap::default();
        let mut classify = |own: Use| {
            let access = &kernel.accesses[own.access];
            let layout = self.layouts.get(&access.array);
            let subscripts = layout.map_or(&[][..], |layout| &layout.subscripts[&own.access]);
            let scope = match &kernel.arrays[access.array] {
                Array::Scalar { scope, .. } => Some(scope),
                _ => None,
            };
            let key = (
                (&kernel.statements[own.statement].loops, &access.loops, scope),
                (&access.facts, &access.ranges, &access.size),
                subscripts.iter().map(|own| own.terms()).collect_vec(),
            );
            let count = classes.len();
            let constants = subscripts.iter().map(|own| own.constant).collect();
            Classified { own, class: *classes.entry(key).or_insert(count), constants }
        };
        uses.into_iter().map(|own| own.into_iter().map(&mut classify).collect()).collect()
    }

    /// Absent if it has no instances.
    fn relation(
        &mut self,
        kernel: &Kernel,
        atoms: &Atoms,
        from: Use,
        to: Use,
    ) -> Option<RelationId> {
        let [a, b] = [from, to].map(|own| &kernel.accesses[own.access]);
        let layout = self.layouts.get(&a.array).filter(|_| a.array == b.array);
        let loops = [from, to].map(|own| &kernel.statements[own.statement].loops[..]);
        let relation = Relation::of_places(kernel, layout, [from.access, to.access])
            .in_source_order(kernel, [a, b], loops);
        self.known.get(&relation).copied().unwrap_or_else(|| {
            let common = loops[0].iter().zip(loops[1]).take_while(|(a, b)| a == b);
            let variables = common.map(|(&id, _)| [(); 2].map(|()| kernel.nest[id].variable()));
            let distances = relation.distances(atoms, &variables.collect_vec(), self.steps);
            let id = (!distances.is_empty()).then(|| {
                self.distances.push(distances);
                self.relations.push(relation.clone())
            });
            *self.known.entry(relation).or_insert(id)
        })
    }
}
