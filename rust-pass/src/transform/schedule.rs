//! When each instance of each statement runs. A directive only edits this.
//!
//! Each statement has a list of loops. Neighbours share the loops with which both their lists begin,
//! so a statement that a directive leaves behind gets loops of its own, with nothing more said.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::projection::substituted;
use super::space::Space;
use super::statements::Program;
use crate::directive::Directive;
use crate::math::{Linear, Var};
use crate::model::LoopId;
use crate::symbolic::atoms::Atoms;

#[derive(Clone)]
pub struct Schedule {
    pub entries: Vec<Entry>,
    /// How many variables there are.
    pub variables: usize,
    /// It is legal too for the remainder of a jammed loop to run one iteration after another.
    pub has_plain_remainders: bool,
}

#[derive(Clone)]
pub struct Entry {
    pub statement: usize,
    pub levels: Vec<Level>,
    /// The statement's own counters, in the levels' variables.
    pub counters: Vec<Linear>,
    /// What ties a tile to its points, in the levels' variables. Each is at least zero.
    pub ties: Vec<Linear>,
}

#[derive(Clone)]
pub struct Level {
    pub var: Var,
    /// The variable's value, in the statement's own counters.
    pub value: Linear,
    pub source: LoopId,
    pub role: Role,
    /// Of a loop over tiles.
    pub tile_size: Option<i64>,
    pub is_parallel: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Tile,
    /// Each iteration runs some copies of the body, which the variable here numbers.
    Jammed(Var, i64),
    /// That variable. It stays innermost, and directives do not count it as a loop.
    Copies(i64),
}

/// Numbers too large for the schedule's arithmetic.
pub struct Overflow;

impl Entry {
    pub fn depth(&self) -> usize {
        self.levels.iter().take_while(|level| !matches!(level.role, Role::Copies(_))).count()
    }

    /// With the copies of each loop from a depth on put back right inside it.
    pub fn unjammed(&self, from: usize) -> Self {
        let mut entry = self.clone();
        for at in (from..self.depth()).rev() {
            if let Role::Jammed(copy, _) = std::mem::replace(&mut entry.levels[at].role, Role::Tile)
            {
                let copies = entry
                    .levels
                    .iter()
                    .position(|level| level.var == copy)
                    .expect("a jammed loop has copies");
                entry.levels[at + 1..=copies].rotate_right(1);
                entry.levels[at + 1].role = Role::Tile;
            } else {
                entry.levels[at].role = self.levels[at].role;
            }
        }
        entry
    }

    /// Puts an expression where a variable stood.
    fn replace(&mut self, var: Var, value: &Linear) -> Option<()> {
        self.counters
            .iter_mut()
            .chain(&mut self.ties)
            .try_for_each(|own| substituted(own, var, value).map(|new| *own = new))
    }

    fn rename(&mut self, at: usize, var: Var) -> Option<()> {
        let old = std::mem::replace(&mut self.levels[at].var, var);
        self.replace(old, &var.into())
    }
}

impl Schedule {
    pub fn original(program: &Program, space: &mut Space) -> Self {
        let var = |id: LoopId| Var::new(id.index());
        let entries = program.statements.iter().enumerate().map(|(statement, own)| {
            let mut entry =
                Entry { statement, levels: Vec::new(), counters: Vec::new(), ties: Vec::new() };
            for &id in &own.loops {
                let (head_start, mut counter) = (space.head_start(id), Linear::from(var(id)));
                for (&outer, known) in own.loops.iter().zip(&entry.counters) {
                    counter
                        .add_scaled(known, -head_start.factor(space.counter(outer)))
                        .expect("a head start is small");
                }
                let value = &head_start + &space.counter(id).into();
                entry.levels.push(Level {
                    var: var(id),
                    value,
                    source: id,
                    role: Role::Plain,
                    tile_size: None,
                    is_parallel: false,
                });
                entry.counters.push(counter);
            }
            entry
        });
        Self {
            entries: entries.collect(),
            variables: space.analysis.function.loops.len(),
            has_plain_remainders: false,
        }
    }

    /// The orders in which plain remainders would run.
    pub fn remainders(&self) -> impl Iterator<Item = Self> {
        let is_jammed = |level: &Level| matches!(level.role, Role::Jammed(..));
        let depths = self
            .entries
            .iter()
            .flat_map(move |entry| entry.levels.iter().positions(is_jammed))
            .unique();
        depths.map(|from| Self {
            entries: self.entries.iter().map(|entry| entry.unjammed(from)).collect(),
            ..*self
        })
    }

    /// How many loops two entries share.
    pub fn common_depth(&self, a: usize, b: usize) -> usize {
        let shared = |pair: &[Entry]| {
            pair[0].levels.iter().zip(&pair[1].levels).take_while(|(a, b)| a.var == b.var).count()
        };
        self.entries[a.min(b)..=a.max(b)]
            .windows(2)
            .map(shared)
            .min()
            .unwrap_or(self.entries[a].levels.len())
    }

    fn fresh(&mut self) -> Var {
        self.variables += 1;
        Var::new(self.variables - 1)
    }

    /// Edits the loops from depth `at` on of some entries. Distribution and fusion have their own methods.
    pub fn apply(
        &mut self,
        directive: &Directive,
        scope: Range<usize>,
        at: usize,
        atoms: &mut Atoms,
    ) -> Result<(), Overflow> {
        let mut made: FxHashMap<Var, Var> = FxHashMap::default();
        let variables = &mut self.variables;
        let mut partner = |var| {
            *made.entry(var).or_insert_with(|| {
                *variables += 1;
                Var::new(*variables - 1)
            })
        };
        let mut entries = self.entries[scope].iter_mut().filter(|entry| entry.depth() > at);
        entries
            .try_for_each(|entry| edit(entry, directive, at, atoms, &mut partner))
            .ok_or(Overflow)
    }

    /// Gives each part, a list of entries, a loop of its own at depth `at`.
    pub fn distribute(
        &mut self,
        scope: Range<usize>,
        at: usize,
        parts: &[Vec<usize>],
    ) -> Result<(), Overflow> {
        let mut entries = Vec::new();
        for part in parts {
            let mut made: FxHashMap<Var, Var> = FxHashMap::default();
            for &index in part {
                let mut entry = self.entries[index].clone();
                if entry.depth() > at {
                    let var = *made.entry(entry.levels[at].var).or_insert_with(|| self.fresh());
                    entry.rename(at, var).ok_or(Overflow)?;
                }
                entries.push(entry);
            }
        }
        self.entries.splice(scope, entries);
        Ok(())
    }

    /// Makes one loop of those at depth `at`. Of what stands between them, `goes_first` says which side it takes.
    pub fn fuse(
        &mut self,
        scope: Range<usize>,
        at: usize,
        goes_first: &[bool],
    ) -> Result<(), Overflow> {
        let var = self.fresh();
        for entry in self.entries[scope.clone()].iter_mut().filter(|entry| entry.depth() > at) {
            entry.rename(at, var).ok_or(Overflow)?;
        }
        let side = |(entry, is_first): &(Entry, &bool)| {
            if entry.depth() > at { 1 } else { 2 * usize::from(!**is_first) }
        };
        let sorted = self.entries[scope.clone()]
            .iter()
            .cloned()
            .zip(goes_first)
            .sorted_by_key(side)
            .map(|sided| sided.0)
            .collect_vec();
        self.entries.splice(scope, sorted);
        Ok(())
    }
}

fn edit(
    entry: &mut Entry,
    directive: &Directive,
    at: usize,
    atoms: &mut Atoms,
    partner: &mut impl FnMut(Var) -> Var,
) -> Option<()> {
    let (count, outer) = (entry.depth() - at, entry.levels[at].clone());
    match *directive {
        Directive::Interchange(ref order) => {
            let moved = order
                .iter()
                .filter(|&&old| old < count)
                .map(|old| entry.levels[at + old].clone())
                .collect_vec();
            entry.levels.splice(at..at + moved.len(), moved);
        }
        Directive::Reverse => {
            // Less one, so that tiles end where they would have begun.
            entry.levels[at].value = -outer.value - 1;
            entry.replace(outer.var, &(-Linear::from(outer.var) - 1))?;
        }
        Directive::Skew(factor) if count > 1 => {
            let inner = entry.levels[at + 1].var;
            entry.levels[at + 1].value.add_scaled(&outer.value, factor.into())?;
            entry.replace(inner, &(&inner.into() - &Linear::term(outer.var, factor.into())))?;
        }
        Directive::Tile(ref sizes) => {
            let mut tiles = Vec::new();
            for (point, &size) in entry.levels[at..at + count].iter().zip(sizes) {
                let (var, size) = (partner(point.var), i128::from(size));
                let offset = &point.var.into() - &Linear::term(var, size);
                entry.ties.extend([-offset.clone() + (size - 1), offset]);
                tiles.push(Level {
                    var,
                    value: atoms.floor(&point.value, size)?,
                    role: Role::Tile,
                    tile_size: Some(size as i64),
                    is_parallel: false,
                    ..point.clone()
                });
            }
            entry.levels.splice(at..at, tiles);
        }
        Directive::UnrollAndJam(factor) => {
            let (copy, size) = (partner(outer.var), i128::from(factor));
            let group = atoms.floor(&outer.value, size)?;
            let value = &outer.value - &group.scaled(size)?;
            entry.replace(outer.var, &(&Linear::term(outer.var, size) + &copy.into()))?;
            entry.ties.extend([copy.into(), -Linear::from(copy) + (size - 1)]);
            entry.levels.insert(
                at + count,
                Level {
                    var: copy,
                    value,
                    role: Role::Copies(factor),
                    is_parallel: false,
                    ..outer.clone()
                },
            );
            entry.levels[at] = Level { value: group, role: Role::Jammed(copy, factor), ..outer };
        }
        Directive::Parallel => entry.levels[at].is_parallel = true,
        _ => {}
    }
    Some(())
}
