//! Finds room for the instances of a scalar that a schedule keeps alive at once.
//!
//! A loop that holds every use of the scalar, and that only its own counters steer, runs whole
//! lifetimes. If such a loop fixes a counter, instances that differ in it can share a cell. If it keeps
//! the counter within a tile, a tile's worth of cells is enough.

use itertools::Itertools;

use super::evaluate::Evaluator;
use super::plan::{Cells, Count, Expression, LINE_BYTES, Preparation, SLOT_BYTES, Test};
use super::scan::linear;
use super::schedule::{Entry, Level, Role, Schedule};
use super::statements::{Place, Program};
use super::understood::has_virtual_memory;
use crate::math::{Linear, Term, Var};
use crate::model::Environment;
use crate::symbolic::atoms::{Atoms, Kind};

/// Few cells are on the stack, where LLVM can turn them into registers.
pub const STACK_BYTES: i128 = 512;
const MOST_ON_HEAP: i64 = 1 << 25;

/// Where the cells of the next scalar may go.
pub struct Room {
    stack_bytes: i128,
    slot_bytes: i128,
    may_allocate: bool,
}

impl Room {
    pub fn new(environment: &Environment, may_allocate: bool) -> Self {
        let slot_bytes = if has_virtual_memory(environment) { SLOT_BYTES.into() } else { 0 };
        Self { stack_bytes: STACK_BYTES, slot_bytes, may_allocate }
    }

    /// The most that cells of a fixed number can take.
    pub fn bytes(&self) -> i128 {
        self.stack_bytes.max(self.slot_bytes)
    }

    fn take(&mut self, count: i128, size: i128) -> Option<Count> {
        // A single cell becomes a register.
        let bytes = if count == 1 { 0 } else { count * size };
        let in_lines = bytes + (-bytes).rem_euclid(LINE_BYTES.into());
        if bytes <= self.stack_bytes {
            self.stack_bytes -= bytes;
            Some(Count::OnStack(count as u32))
        } else if in_lines <= self.slot_bytes {
            self.slot_bytes -= in_lines;
            Some(Count::InSlot { offset: self.slot_bytes as u32 })
        } else {
            None
        }
    }
}

/// One dimension of a scalar's cells.
struct Axis {
    counter: usize,
    window: Option<Window>,
}

/// A level whose variable is `sign * floor(of / size) + shift`.
struct Window {
    var: Var,
    of: Linear,
    size: i128,
    sign: i128,
    shift: i128,
}

/// The cells, and the index into them of each entry that uses them.
pub fn allot(
    evaluator: &mut Evaluator,
    program: &Program,
    schedule: &Schedule,
    index: usize,
    room: &mut Room,
) -> Option<(Cells, Vec<(usize, Expression)>)> {
    let scalar = &program.scalars[index];
    let uses = |entry: &Entry| {
        program.statements[entry.statement]
            .touches
            .iter()
            .any(|touch| touch.place == Place::Scalar(index))
    };
    let users = schedule.entries.iter().positions(uses).collect_vec();
    let counters = scalar.scope.iter().map(|&id| evaluator.space.counter(id)).collect_vec();
    let depth = evaluator.space.region.depth + counters.len() as u32;
    let atoms = &*evaluator.space.atoms();

    let first = &schedule.entries[users[0]];
    let around = first.levels[..schedule.common_depth(users[0], users[users.len() - 1])]
        .iter()
        .enumerate()
        .take_while(|(at, level)| {
            atoms.summary(&level.value).depth <= depth
                && users.iter().all(|&user| schedule.entries[user].levels[*at].value == level.value)
        });
    let around = around.map(|level| level.1).collect_vec();
    let mut axes = Vec::new();
    for (counter, &var) in counters.iter().enumerate() {
        // The counters further out are known from the other axes.
        let settles = |value: &Linear| {
            value.factor(var) != 0
                && value.vars().all(|other| counters[..=counter].contains(&other))
        };
        if !around.iter().any(|level| settles(&level.value)) {
            let windows = around
                .iter()
                .filter_map(|level| window(level, atoms))
                .filter(|window| settles(&window.of));
            axes.push(Axis { counter, window: windows.min_by_key(|window| window.size) });
        }
    }
    // Neighbouring cells go to neighbouring iterations of the innermost loop.
    let busiest =
        users.iter().map(|&user| &schedule.entries[user]).max_by_key(|entry| entry.levels.len())?;
    axes.sort_by_key(|axis| {
        busiest.levels.iter().rposition(|level| {
            !matches!(level.role, Role::Copies(_))
                && level.value.factor(counters[axis.counter]) != 0
        })
    });

    let size = i128::from(evaluator.space.analysis.host.details(scalar.value).bytes);
    (size != i128::from(u64::MAX)).then_some(())?;
    let (mut lengths, mut fixed) = (Vec::new(), Some(1));
    for axis in &axes {
        let ends = match &axis.window {
            Some(window) => vec![Linear::from(window.size - 1)],
            None => evaluator.space.peaks(&counters[axis.counter].into(), &scalar.scope)?,
        };
        let most = ends
            .iter()
            .map(|end| evaluator.space.atoms().range(end).hi.clamp(0, room.bytes().max(1)) + 1)
            .max()?;
        fixed = fixed.map(|count| count * most).filter(|&count| count <= room.bytes().max(1));
        let ends = ends
            .into_iter()
            .map(|end| evaluator.before(&(end + 1)))
            .chain([Some(Expression::Constant(1))]);
        let length = Expression::Greatest(ends.collect::<Option<_>>()?);
        lengths.push(evaluator.define(length));
    }
    let count = match fixed.and_then(|count| room.take(count, size)) {
        Some(count) => count,
        None => {
            (room.may_allocate && evaluator.space.analysis.host.can_allocate()).then_some(())?;
            let count = evaluator.define(Expression::Product(
                lengths.iter().copied().map(Expression::Name).collect(),
            ));
            evaluator.prologue.push(Preparation::Require(Test::AtMost(
                Expression::Name(count),
                Expression::Constant(MOST_ON_HEAP),
            )));
            Count::OnHeap(count)
        }
    };
    let index = |entry: &Entry| {
        axes.iter().zip(&lengths).try_fold(Expression::Constant(0), |outer, (axis, &length)| {
            let own = match &axis.window {
                None => entry.counters[axis.counter].clone(),
                Some(Window { var, of, size, sign, shift }) => {
                    let mut offset =
                        (Linear::from(*var) - *shift).scaled(-size * sign)? + of.constant;
                    counters.iter().zip(&entry.counters).try_for_each(|(&counter, value)| {
                        offset.add_scaled(value, of.factor(counter))
                    })?;
                    offset
                }
            };
            Some(Expression::Sum(vec![
                Expression::Product(vec![outer, Expression::Name(length)]),
                linear(&own)?,
            ]))
        })
    };
    let indices = users
        .iter()
        .map(|&user| Some((user, index(&schedule.entries[user])?)))
        .collect::<Option<_>>()?;
    Some((Cells { like: scalar.value, count }, indices))
}

fn window(level: &Level, atoms: &Atoms) -> Option<Window> {
    let &[Term(floor, sign @ (1 | -1))] = level.value.terms() else { return None };
    let Kind::Floor { of, by, .. } = &atoms[floor].kind else { return None };
    Some(Window { var: level.var, of: of.clone(), size: *by, sign, shift: level.value.constant })
}
