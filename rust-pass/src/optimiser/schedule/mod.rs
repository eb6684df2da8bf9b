//! When each instance of each statement runs. A directive only edits this.
//!
//! Each statement has a list of levels, outermost first. Neighbours share the levels with which both
//! their lists begin, and that makes the tree. So a statement that a directive leaves behind gets
//! loops of its own, with nothing more said.
//!
//! Serial loops come first in a list, then the copies of jammed loops, and last the lanes of a
//! vector. Together those last ones are a *register block*.

mod align;
mod directions;
mod edit;
mod expansion;
mod legality;
mod text;

use std::ops::Range;

use itertools::Itertools;

pub use self::directions::Directions;
pub use self::edit::Request;
pub use self::expansion::{Dimension, Expansion};
pub use self::legality::{Checker, Violation};
use super::kernel::{AccessId, Address, Kernel, StatementId};
use crate::math::projection::substituted;
use crate::math::{Linear, Var};
use crate::model::LoopId;
use crate::symbolic::atoms::{Atoms, Traits};

/// The variables of a schedule start here, above all atoms, so one expression can have both.
const FIRST_VARIABLE: usize = 1 << 28;

pub fn is_variable(var: Var) -> bool {
    var.index() >= FIRST_VARIABLE
}

#[derive(Clone)]
pub struct Schedule {
    pub entries: Vec<Entry>,
    /// How many variables there are.
    variables: usize,
}

#[derive(Clone)]
pub struct Entry {
    pub statement: StatementId,
    pub levels: Vec<Level>,
    /// The statement's own counters, in the levels' variables and the parameters.
    pub counters: Vec<Linear>,
    /// What else holds of those, such as what ties a tile to its points. Each is at least zero.
    pub ties: Vec<Linear>,
    /// Its levels are those of another statement.
    pub is_aligned: bool,
}

#[derive(Clone)]
pub struct Level {
    pub var: Var,
    /// The variable's value, in the statement's own counters.
    pub value: Linear,
    /// The loop of the source that it is a part of.
    pub source: LoopId,
    /// From 1 for a loop over tiles.
    pub tile: usize,
    /// The iterations of the source loop that one iteration stands for.
    pub step: i64,
    pub role: Role,
    pub is_parallel: bool,
    /// What its iterations compute again and again is kept in panels.
    pub packs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Serial,
    /// One of so many copies, of those that an iteration of this serial level runs.
    Unrolled(i64, Var),
    Lanes(i64, Var),
}

impl Level {
    /// How many copies or lanes it has, and the serial level that they belong to.
    pub fn copies(&self) -> Option<(i64, Var)> {
        match self.role {
            Role::Serial => None,
            Role::Unrolled(count, owner) | Role::Lanes(count, owner) => Some((count, owner)),
        }
    }
}

impl Entry {
    /// How many serial loops it has.
    pub fn depth(&self) -> usize {
        self.levels.iter().take_while(|level| level.role == Role::Serial).count()
    }

    pub fn lanes(&self) -> Option<(Var, i64)> {
        let last = self.levels.last()?;
        if let Role::Lanes(count @ 2.., _) = last.role { Some((last.var, count)) } else { None }
    }

    /// Whether the other levels settle its lane, as on a diagonal. It then never runs in a vector.
    pub fn is_pinned(&self) -> bool {
        let mut ties =
            self.ties.iter().filter(|tie| self.lanes().is_some_and(|own| tie.factor(own.0) != 0));
        ties.any(|tie| self.ties.contains(&-tie.clone()))
    }

    /// Whether the hints on its innermost loop still suit that. A hint can license a reordered sum, so
    /// it stays only with the statements that it was given for. From LLVM 20 on, the loop passes can
    /// take a subscript such as `i & 3` for `i`, so all addresses must be plain too.
    pub fn keeps_hints(&self, kernel: &Kernel, atoms: &Atoms) -> bool {
        let (statement, depth) = (&kernel.statements[self.statement], self.depth());
        let is_plain = |&id: &AccessId| {
            let own = &kernel.accesses[id];
            let moving = own.offset.only(|var, _| kernel.nest.varies(atoms, var));
            !matches!(own.address, Address::Computed(_))
                && !atoms.summary(&moving).has(Traits::PIECEWISE)
        };
        statement.loops.last().is_some_and(|&id| {
            let level = &self.levels[depth - 1];
            kernel.nest[id].has_hints && level.source == id && level.step == 1
        }) && self.lanes().is_none()
            && statement.accesses.iter().all(is_plain)
    }

    /// Puts an expression where a variable stood.
    fn replace(&mut self, var: Var, value: &Linear) -> Option<()> {
        let mut all =
            self.counters.iter_mut().chain(&mut self.ties).filter(|own| own.factor(var) != 0);
        all.try_for_each(|own| substituted(own, var, value).map(|new| *own = new))
    }

    fn rename(&mut self, at: usize, var: Var) -> Option<()> {
        let old = std::mem::replace(&mut self.levels[at].var, var);
        for level in &mut self.levels {
            if let Role::Unrolled(_, owner) | Role::Lanes(_, owner) = &mut level.role
                && *owner == old
            {
                *owner = var;
            }
        }
        self.replace(old, &var.into())
    }

    /// An expression that is linear in the statement's counters, in the levels' variables.
    pub fn in_levels(&self, kernel: &Kernel, expression: &Linear) -> Option<Linear> {
        let mut counters = kernel.statements[self.statement].loops.iter().zip(&self.counters);
        counters.try_fold(expression.clone(), |own, (&id, value)| {
            substituted(&own, kernel.nest[id].counter, value)
        })
    }

    /// The reverse of that.
    pub fn in_counters(&self, expression: &Linear) -> Option<Linear> {
        self.levels
            .iter()
            .try_fold(expression.clone(), |own, level| substituted(&own, level.var, &level.value))
    }

    /// All that holds of the levels' variables. Each is at least zero.
    pub fn domain(&self, kernel: &Kernel) -> Option<Vec<Linear>> {
        let bounds = kernel.nest.constraints(&kernel.statements[self.statement].loops);
        let bounds = bounds.iter().map(|own| self.in_levels(kernel, own));
        bounds.chain(self.ties.iter().cloned().map(Some)).collect()
    }
}

impl Schedule {
    pub fn original(kernel: &Kernel) -> Self {
        let nest = &kernel.nest;
        let entries = kernel.statements.iter_enumerated().map(|(statement, own)| {
            let mut entry = Entry {
                statement,
                levels: Vec::new(),
                counters: Vec::new(),
                ties: Vec::new(),
                is_aligned: false,
            };
            for &source in &own.loops {
                let var = Var::new(FIRST_VARIABLE + nest.position(source));
                let start = entry
                    .in_levels(kernel, &nest[source].head_start)
                    .expect("a head start is small");
                entry.counters.push(&Linear::from(var) - &start);
                let (value, role) = (nest[source].variable(), Role::Serial);
                entry.levels.push(Level {
                    var,
                    value,
                    source,
                    tile: 0,
                    step: 1,
                    role,
                    is_parallel: false,
                    packs: false,
                });
            }
            entry
        });
        Self { entries: entries.collect(), variables: nest.loops.len() }
    }

    pub fn fresh(&mut self) -> Var {
        self.variables += 1;
        Var::new(FIRST_VARIABLE + self.variables - 1)
    }

    /// Where each statement stands.
    pub fn places(&self) -> index_vec::IndexVec<StatementId, usize> {
        (0..self.entries.len()).sorted_by_key(|&at| self.entries[at].statement).collect()
    }

    /// How many levels two entries share.
    pub fn common_depth(&self, a: usize, b: usize) -> usize {
        let shared = |pair: &[Entry]| {
            pair[0].levels.iter().zip(&pair[1].levels).take_while(|(a, b)| a.var == b.var).count()
        };
        let pairs = self.entries[a.min(b)..=a.max(b)].windows(2);
        pairs.map(shared).min().unwrap_or(self.entries[a].levels.len())
    }

    /// The runs of neighbours that have the same levels.
    pub fn groups(&self) -> Vec<Range<usize>> {
        let is_alike = |a: &Entry, b: &Entry| {
            itertools::equal(a.levels.iter().map(|own| own.var), b.levels.iter().map(|own| own.var))
        };
        let lengths = self.entries.chunk_by(is_alike).map(<[_]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
    }

    /// The entries of each innermost serial loop.
    pub fn innermost_loops(&self) -> Vec<Range<usize>> {
        let (mut loops, mut start) = (Vec::new(), 0);
        while let Some(first) = self.entries.get(start) {
            let (depth, is_inside) =
                (first.depth(), |at| self.common_depth(at, at + 1) >= first.depth());
            let end = 1
                + (start..self.entries.len() - 1)
                    .find(|&at| !is_inside(at))
                    .unwrap_or(self.entries.len() - 1);
            let is_whole = depth > 0
                && (start == 0 || !is_inside(start - 1))
                && self.entries[start..end].iter().all(|own| own.depth() == depth);
            loops.extend(is_whole.then_some(start..end));
            start = if is_whole { end } else { start + 1 };
        }
        loops
    }
}
