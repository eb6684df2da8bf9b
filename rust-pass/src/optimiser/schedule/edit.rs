//! Applies one directive to a schedule. Distribution, fusion and alignment ask about dependences to
//! do so, but nothing here proves the result right.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Checker, Entry, Level, Role, Schedule};
use crate::directive::{Directive, LoopName};
use crate::math::{Linear, Var};
use crate::model::LoopId;
use crate::optimiser::kernel::{Array, Kernel, Op, StatementId, Type};
use crate::optimiser::obstacle::Obstacle;
use crate::symbolic::atoms::Atoms;

/// One directive, with its loop or the loops of its block.
#[derive(Clone)]
pub struct Request {
    pub directive: Directive,
    pub loops: Vec<LoopId>,
}

/// A loop of the source, and which of the loops over its tiles, if any.
type Name = (LoopId, usize);

/// Gives statements that share a loop the same new variable for it.
struct Partners<'s> {
    schedule: &'s mut Schedule,
    made: FxHashMap<Var, Var>,
}

impl Partners<'_> {
    fn of(&mut self, var: Var) -> Var {
        *self.made.entry(var).or_insert_with(|| self.schedule.fresh())
    }
}

impl Kernel {
    /// Whether vectors can hold all that a statement computes from the counters or from memory.
    pub fn fits_vectors(&self, id: StatementId) -> bool {
        let statement = &self.statements[id];
        let fits = |&node: &_| {
            let node: &crate::optimiser::kernel::Node = &self.nodes[node];
            match &node.op {
                Op::Input(_) => true,
                Op::Foreign { accesses, .. } if !accesses.is_empty() => false,
                _ => matches!(node.ty, Type::Number(_)),
            }
        };
        statement.store.is_some()
            && matches!(self.nodes[statement.value].ty, Type::Number(_))
            && statement.nodes.iter().all(fits)
    }
}

impl Entry {
    fn place_of(&self, name: Name) -> Option<usize> {
        self.levels[..self.depth()].iter().position(|own| (own.source, own.tile) == name)
    }

    /// Splits a serial level into one over blocks of its iterations, and copies or lanes.
    pub fn block(
        &mut self,
        at: usize,
        count: i64,
        copy: Var,
        is_vector: bool,
        atoms: &mut Atoms,
    ) -> Option<()> {
        let (old, size) = (self.levels[at].clone(), i128::from(count));
        let blocks = atoms.floor(&old.value, size)?;
        let value = &old.value - &blocks.scaled(size)?;
        self.replace(old.var, &(&Linear::term(old.var, size) + &copy.into()))?;
        self.ties.extend([copy.into(), -Linear::from(copy) + (size - 1)]);
        let (place, role) = match is_vector {
            true => (self.levels.len(), Role::Lanes(count, old.var)),
            false => (self.depth(), Role::Unrolled(count, old.var)),
        };
        self.levels.insert(place, Level { var: copy, value, role, packs: false, ..old.clone() });
        self.levels[at] = Level { value: blocks, step: old.step.checked_mul(count)?, ..old };
        Some(())
    }

    /// The loops over the tiles stand together, before the outermost of these levels.
    fn tile(
        &mut self,
        tiled: &[(usize, i64, usize)],
        partners: &mut Partners,
        atoms: &mut Atoms,
    ) -> Option<()> {
        let mut tiles = Vec::new();
        for &(at, count, tile) in tiled {
            let point = &self.levels[at];
            let (var, size) = (partners.of(point.var), i128::from(count));
            let offset = &point.var.into() - &Linear::term(var, size);
            self.ties.extend([-offset.clone() + (size - 1), offset]);
            let (value, step) = (atoms.floor(&point.value, size)?, point.step.checked_mul(count)?);
            tiles.push(Level {
                var,
                value,
                tile,
                step,
                is_parallel: false,
                packs: false,
                ..point.clone()
            });
        }
        let first = tiled.iter().map(|own| own.0).min().unwrap_or(0);
        self.levels.splice(first..first, tiles);
        Some(())
    }

    /// `places` are the levels that a directive names, or else the one that it stands before and those inside.
    fn edit(
        &mut self,
        directive: &Directive,
        places: &[Option<usize>],
        tiles: &FxHashMap<LoopId, usize>,
        partners: &mut Partners,
        atoms: &mut Atoms,
    ) -> Option<()> {
        let Some(&at) = places.iter().flatten().next() else { return Some(()) };
        let outer = self.levels[at].clone();
        match *directive {
            Directive::Interchange(ref order) => {
                let order = if order.is_empty() {
                    places.to_vec()
                } else {
                    order.iter().map(|&old| places[old]).collect()
                };
                let moved =
                    order.iter().flatten().map(|&old| self.levels[old].clone()).collect_vec();
                for (&new, level) in order.iter().flatten().sorted().zip(moved) {
                    self.levels[new] = level;
                }
            }
            Directive::Reverse => {
                // Less one, so that tiles end where they would have begun.
                self.levels[at].value = -outer.value - 1;
                self.replace(outer.var, &(-Linear::from(outer.var) - 1))?;
            }
            Directive::Skew(factor) => {
                let next = Some(at + 1).filter(|&own| own < self.depth());
                if let Some(skewed) = places[0].and(places.get(1).copied().unwrap_or(next)) {
                    let inner = self.levels[skewed].var;
                    self.levels[skewed].value.add_scaled(&outer.value, factor.into())?;
                    self.replace(
                        inner,
                        &(&inner.into() - &Linear::term(outer.var, factor.into())),
                    )?;
                }
            }
            Directive::Tile(ref sizes) => {
                let tiled = places.iter().zip(sizes).filter_map(|(&at, &size)| {
                    Some((at?, size, tiles.get(&self.levels[at?].source).map_or(1, |own| own + 1)))
                });
                self.tile(&tiled.collect_vec(), partners, atoms)?;
            }
            Directive::UnrollAndJam(factor @ 2..) => {
                self.block(at, factor, partners.of(outer.var), false, atoms)?
            }
            Directive::Vectorize(width) => {
                self.block(at, width, partners.of(outer.var), true, atoms)?
            }
            Directive::Parallel => self.levels[at].is_parallel = true,
            Directive::Pack => self.levels[at].packs = true,
            _ => {}
        }
        Some(())
    }
}

impl Schedule {
    /// The depth of some sibling loops, and the entries that are in them.
    pub fn scope(&self, kernel: &Kernel, loops: &[LoopId]) -> Option<(usize, Range<usize>)> {
        let at = kernel.nest.path(loops[0]).len() - 1;
        let is_inside = |entry: &Entry| {
            kernel.statements[entry.statement].loops.get(at).is_some_and(|id| loops.contains(id))
        };
        let (first, last) = self.entries.iter().positions(is_inside).minmax().into_option()?;
        Some((at, first..last + 1))
    }

    pub fn apply(&mut self, request: &Request, checker: &mut Checker) -> Result<(), Obstacle> {
        let (kernel, directive) = (checker.kernel, request.directive.bare());
        if *directive == Directive::Fuse && request.loops.len() < 2 {
            return Err(Obstacle::NothingToFuse);
        }
        let Some((at, scope)) = self.scope(kernel, &request.loops) else { return Ok(()) };
        let entries = &self.entries[scope.clone()];
        let resolve = |&name: &LoopName| {
            let first = request.loops.iter().map(|&id| kernel.nest.position(id)).min().unwrap_or(0);
            let own = kernel.nest.loops.get(first + name.number - 1).map(|own| (own.id, name.tile));
            own.filter(|&own| entries.iter().any(|entry| entry.place_of(own).is_some()))
                .ok_or(Obstacle::NoSuchLoop(name))
        };
        let names: Option<Vec<Name>> = match &request.directive {
            Directive::On(names, _) => Some(names.iter().map(resolve).try_collect()?),
            _ => None,
        };
        let places = |entry: &Entry| match &names {
            Some(names) => names.iter().map(|&name| entry.place_of(name)).collect_vec(),
            None => (at..at + directive.depth())
                .map(|own| Some(own).filter(|&own| own < entry.depth()))
                .collect(),
        };
        let depth = entries.iter().map(|entry| entry.depth().saturating_sub(at)).max().unwrap_or(0);
        if depth < request.directive.depth() {
            return Err(Obstacle::TooShallow(depth));
        }
        let mut affected = entries.iter().filter(|entry| places(entry).iter().any(Option::is_some));
        match directive {
            Directive::Distribute | Directive::Align => {
                let runs = match names {
                    Some(_) => self.runs(scope, |entry| places(entry)[0]),
                    None => vec![(scope, at)],
                };
                runs.into_iter().try_for_each(|(run, at)| match directive {
                    Directive::Align => self.align(run, at, checker).ok_or(Obstacle::NoAlignment),
                    _ => self.distribute(run, at, checker).ok_or(Obstacle::TooLarge),
                })
            }
            Directive::Fuse => self.fuse(scope, at, checker).ok_or(Obstacle::TooLarge),
            &Directive::Vectorize(width)
                if affected.any(|own| {
                    own.lanes().is_some() || width > 1 && !kernel.fits_vectors(own.statement)
                }) =>
            {
                Err(Obstacle::NoVectors)
            }
            _ => {
                let mut entries = std::mem::take(&mut self.entries);
                let levels =
                    entries.iter().flat_map(|entry| &entry.levels).filter(|own| own.tile > 0);
                let tiles = levels.map(|own| (own.source, own.tile)).sorted().collect();
                let mut partners = Partners { schedule: self, made: FxHashMap::default() };
                let edited = entries[scope].iter_mut().try_for_each(|entry| {
                    entry.edit(directive, &places(entry), &tiles, &mut partners, checker.atoms)
                });
                self.entries = entries;
                edited.ok_or(Obstacle::TooLarge)
            }
        }
    }

    /// The runs of entries that share the level which `place` gives, each with that level's depth.
    fn runs(
        &self,
        scope: Range<usize>,
        place: impl Fn(&Entry) -> Option<usize>,
    ) -> Vec<(Range<usize>, usize)> {
        let mut runs: Vec<(Range<usize>, usize)> = Vec::new();
        for index in scope {
            let Some(at) = place(&self.entries[index]) else { continue };
            match runs.last_mut() {
                Some((run, _)) if run.end == index && self.common_depth(index - 1, index) > at => {
                    run.end += 1
                }
                _ => runs.push((index..index + 1, at)),
            }
        }
        runs
    }

    /// Gives each cycle of the dependences a loop of its own, in an order that keeps those between them.
    fn distribute(&mut self, scope: Range<usize>, at: usize, checker: &mut Checker) -> Option<()> {
        let (kernel, count) = (checker.kernel, scope.len());
        let mut leads_to = checker.graph(self, scope.clone(), at);
        // Parting a temporary from its use would only move it through memory.
        let temporaries = self.entries[scope.clone()].iter().map(|entry| {
            let statement = &kernel.statements[entry.statement];
            let arrays = statement.accesses.iter().map(|&own| kernel.accesses[own].array);
            arrays.filter(|&own| matches!(&kernel.arrays[own], Array::Scalar { scope, .. } if *scope == statement.loops)).collect_vec()
        });
        let temporaries = temporaries.collect_vec();
        for (a, b) in (0..count).cartesian_product(0..count) {
            leads_to[a][b] |=
                a == b || temporaries[a].iter().any(|own| temporaries[b].contains(own));
        }
        for (via, from, to) in itertools::iproduct!(0..count, 0..count, 0..count) {
            leads_to[from][to] |= leads_to[from][via] && leads_to[via][to];
        }
        let (mut left, mut entries) = ((0..count).collect_vec(), Vec::new());
        while let Some(&ready) = left
            .iter()
            .find(|&&own| left.iter().all(|&other| !leads_to[other][own] || leads_to[own][other]))
        {
            let part = left.extract_if(.., |other| leads_to[*other][ready]);
            let mut part =
                part.map(|index| self.entries[scope.start + index].clone()).collect_vec();
            let mut partners = Partners { schedule: self, made: FxHashMap::default() };
            for entry in part.iter_mut().filter(|entry| entry.depth() > at) {
                entry.rename(at, partners.of(entry.levels[at].var))?;
            }
            entries.extend(part);
        }
        self.entries.splice(scope, entries);
        Some(())
    }

    /// Makes one loop of those at depth `at`. What stands between them goes before it, unless it needs
    /// something that cannot.
    fn fuse(&mut self, scope: Range<usize>, at: usize, checker: &mut Checker) -> Option<()> {
        let (leads_to, var) = (checker.graph(self, scope.clone(), at), self.fresh());
        let entries = &mut self.entries[scope];
        let source = entries.iter().find(|entry| entry.depth() > at)?.levels[at].source;
        let mut goes_first: Vec<bool> = Vec::new();
        for (index, entry) in entries.iter_mut().enumerate() {
            let is_free =
                (0..index).all(|earlier| goes_first[earlier] || !leads_to[earlier][index]);
            goes_first.push(entry.depth() == at && is_free);
            if entry.depth() > at {
                let old = entry.levels[at].source;
                entry
                    .levels
                    .iter_mut()
                    .filter(|own| own.source == old)
                    .for_each(|own| own.source = source);
                entry.rename(at, var)?;
            }
        }
        let side = |(entry, is_first): &(Entry, bool)| {
            if entry.depth() > at { 1 } else { 2 * usize::from(!is_first) }
        };
        let sorted = entries.iter().cloned().zip(goes_first).sorted_by_key(side).collect_vec();
        entries.iter_mut().zip(sorted).for_each(|(entry, new)| *entry = new.0);
        Some(())
    }
}
