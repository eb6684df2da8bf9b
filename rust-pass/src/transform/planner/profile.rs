//! What the cost model knows of a nest: its trip counts, and what each statement touches and computes.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Target;
use crate::math::{Linear, Term, Var};
use crate::model::{Function, LoopId, Op, Operator, Type, ValueId};
use crate::transform::Obstacle;
use crate::transform::engine::Engine;
use crate::transform::plan::{Action, Expression, Name, Test};
use crate::transform::schedule::Schedule;
use crate::transform::space::Space;
use crate::transform::statements::{Place, Program, Statement};
use crate::transform::storage::Room;

/// A loop with such a step walks over tiles. A shorter one may be the size of an element.
const LONG_STEP: f64 = 16.0;

/// An address or a step, with all that is not a constant hashed into one number. Equal hashes mean
/// a known difference.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Offset {
    pub symbolic: i64,
    pub bytes: i64,
}

impl Offset {
    pub fn plus(self, step: Self, times: i64) -> Self {
        Self {
            symbolic: self.symbolic.wrapping_add(step.symbolic.wrapping_mul(times)),
            bytes: self.bytes.wrapping_add(step.bytes.wrapping_mul(times)),
        }
    }
}

/// A read or a write of a statement.
pub struct Stream {
    /// Streams with the same may meet.
    pub array: usize,
    pub scalar: Option<usize>,
    pub start: Offset,
    /// For each of the statement's loops.
    pub steps: Vec<Offset>,
    pub bytes: i64,
    pub writes: bool,
    /// The cycles from this read to the statement's write.
    pub latency: f64,
}

pub struct Work {
    pub loops: Vec<LoopId>,
    /// The reads come first.
    pub streams: Vec<Stream>,
    pub operations: f64,
    pub branches: f64,
    /// What it carries can be added up in any order.
    pub folds: bool,
}

pub struct Profile {
    pub target: Target,
    /// The outermost loop, or those that may be fused.
    pub roots: Vec<LoopId>,
    /// Outer ones first.
    pub loops: Vec<LoopId>,
    /// Those that are constants.
    pub trips: FxHashMap<LoopId, f64>,
    sizes: Sizes,
    pub statements: Vec<Work>,
    pub scopes: Vec<Vec<LoopId>>,
    pub scalar_bytes: Vec<f64>,
    /// The planner never allocates, so all cells must fit in this.
    pub room_bytes: f64,
    pub original: Schedule,
    /// LLVM must load a size or a pointer again after each store, and so vectorises nothing.
    pub reloads: bool,
}

/// The most trips of each loop.
#[derive(Clone, Default)]
pub struct Sizes {
    fixed: FxHashMap<LoopId, f64>,
    caps: FxHashMap<LoopId, f64>,
    steps: FxHashMap<LoopId, f64>,
    /// Those whose trips change with an outer counter.
    slanted: FxHashSet<LoopId>,
    peaks: FxHashMap<LoopId, Vec<Linear>>,
    names: FxHashMap<LoopId, Name>,
    /// How much of the prologue it takes to know them.
    pub defined_by: usize,
}

pub fn sizes(engine: &mut Engine) -> Result<Sizes, Obstacle> {
    let evaluator = &mut engine.evaluator;
    let (function, region) = (evaluator.space.analysis.function, evaluator.space.region);
    let mut sizes = Sizes::default();
    for (id, header) in
        region.blocks.iter().filter_map(|&block| Some((function.headed_by(block)?, block)))
    {
        let trips = Linear::from(evaluator.space.counter(id)) + 1;
        let around = region.loops_around(function, header);
        let peaks = evaluator.space.peaks(&trips, &around).ok_or(Obstacle::NoBounds)?;
        let most =
            peaks.iter().map(|peak| evaluator.space.atoms().range(peak).hi).max().unwrap_or(0);
        // A size that its type or a test keeps small is as good as a constant.
        if peaks.iter().all(|peak| peak.as_constant().is_some()) || most < 16 {
            sizes.fixed.insert(id, most.max(1) as f64);
        }
        let counter = evaluator.space.counter(id);
        let outer = around.iter().filter(|&&own| own != id);
        let outer = outer.map(|&own| evaluator.space.counter(own)).collect_vec();
        for bound in &evaluator.space.bounds[&id] {
            if outer.iter().any(|&own| bound.factor(own).abs() == 1) {
                sizes.slanted.insert(id);
            }
            // In a nest that is tiled by hand, constants cap some loops and are the steps of others.
            let step = -bound.factor(counter) as f64;
            if let [_] = bound.terms() {
                sizes.caps.insert(id, (bound.constant as f64 / step).floor().max(0.0) + 1.0);
            } else if step >= LONG_STEP {
                sizes.steps.insert(id, step);
            }
        }
        sizes.peaks.insert(id, peaks.clone());
        let peaks = peaks
            .iter()
            .map(|peak| evaluator.before(peak))
            .collect::<Option<_>>()
            .ok_or(Obstacle::NoBounds)?;
        sizes.names.insert(id, evaluator.define(Expression::Greatest(peaks)));
    }
    sizes.defined_by = evaluator.prologue.len();
    Ok(sizes)
}

impl Sizes {
    /// Whether the nest is large enough. `loops` are those of its busiest statement, the innermost last.
    pub fn guard(&self, loops: &[LoopId], least_trips: i64, least_work: i64) -> Vec<Test> {
        let trips = |id: &LoopId| Expression::Name(self.names[id]);
        let inner = loops.last().filter(|id| !self.fixed.contains_key(id));
        let is_long = inner.map(|id| Test::AtMost(Expression::Constant(least_trips), trips(id)));
        let work = Expression::Product(loops.iter().unique().map(trips).collect());
        is_long.into_iter().chain([Test::AtMost(Expression::Constant(least_work), work)]).collect()
    }
}

impl Profile {
    pub fn is_tiled(&self) -> bool {
        !self.sizes.steps.is_empty()
    }

    pub fn depth(&self) -> usize {
        self.statements.iter().map(|work| work.loops.len()).max().unwrap_or(0)
    }

    /// Whether two roots pass over one array, and no statement does much more work than such a pass.
    pub fn repeats_a_pass(&self) -> bool {
        let deepest = self.statements.iter().max_set_by_key(|work| work.loops.len());
        let passes = deepest.into_iter().flat_map(|work| {
            let moving = work.streams.iter().filter(|own| !own.steps.contains(&Offset::default()));
            moving.map(|stream| (stream.array, work.loops.first()))
        });
        !passes.unique().map(|pass| pass.0).all_unique()
    }

    pub fn have_equal_trips(&self, loops: impl Iterator<Item = LoopId>) -> bool {
        loops.map(|id| &self.sizes.peaks[&id]).all_equal()
    }

    /// A loop's trips, if each size that is not a constant is this.
    pub fn trips_at(&self, id: LoopId, size: f64) -> f64 {
        let (step, cap) = (
            self.sizes.steps.get(&id).unwrap_or(&1.0),
            self.sizes.caps.get(&id).filter(|_| size.is_finite()),
        );
        self.trips.get(&id).copied().unwrap_or((size / step).ceil().min(*cap.unwrap_or(&size)))
    }

    /// The same, on average over the loops around it.
    pub fn mean_trips_at(&self, id: LoopId, size: f64) -> f64 {
        let is_halved = self.sizes.slanted.contains(&id) && !self.trips.contains_key(&id);
        self.trips_at(id, size) / if is_halved { 2.0 } else { 1.0 }
    }

    pub fn new(
        engine: &mut Engine,
        roots: &[LoopId],
        sizes: &Sizes,
        target: Target,
    ) -> Result<Self, Obstacle> {
        let (program, assumed) = engine.plain_program()?;
        let space = &mut engine.evaluator.space;
        let statements = program.statements.iter().map(|statement| {
            let mut work = computation(space.analysis.function, &program, statement);
            for (stream, touch) in work.streams.iter_mut().zip(&statement.touches) {
                if let Place::Memory(access) = touch.place {
                    stream.array = engine.reaches.group(access).unwrap_or(usize::MAX);
                    let known = engine.reaches.footprint(access);
                    stream.bytes = known
                        .and_then(|known| known.size.as_constant())
                        .map_or(8, |bytes| bytes.clamp(1, 1 << 20) as i64);
                    let address = known.map(|known| known.address.clone());
                    (stream.start, stream.steps) =
                        trace(space, address.as_ref(), &statement.loops, hash(access));
                }
            }
            work.streams.sort_by_key(|stream| stream.writes);
            work
        });
        Ok(Self {
            statements: statements.collect(),
            target,
            roots: roots.to_vec(),
            loops: space.region.loops.keys().copied().sorted().collect(),
            trips: sizes.fixed.clone(),
            sizes: sizes.clone(),
            scopes: program.scalars.iter().map(|scalar| scalar.scope.clone()).collect(),
            scalar_bytes: program
                .scalars
                .iter()
                .map(|own| space.analysis.host.details(own.value).bytes as f64)
                .collect(),
            room_bytes: Room::new(&space.analysis.host.environment(), false).bytes() as f64,
            original: Schedule::original(&program, space),
            reloads: !assumed.separations.is_empty(),
        })
    }
}

fn hash(key: impl std::hash::Hash) -> i64 {
    (FxBuildHasher.hash_one((key, 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) | 1)
        as i64
}

/// An address, and how each loop moves it. What is not a line takes wide steps.
fn trace(
    space: &mut Space,
    address: Option<&Linear>,
    loops: &[LoopId],
    unknown: i64,
) -> (Offset, Vec<Offset>) {
    let wide = |id: LoopId| Offset { symbolic: hash((unknown, id)), bytes: 0 };
    let Some(address) = address else {
        return (Offset { symbolic: unknown, bytes: 0 }, loops.iter().copied().map(wide).collect());
    };
    let counters = loops.iter().map(|&id| space.counter(id)).collect_vec();
    let (depth, atoms) = (space.region.depth, &*space.atoms());
    // Loops of one depth have one name, so that addresses match once the loops are fused.
    let name = |var: &Var| hash(counters.iter().position(|own| own == var).ok_or(var));
    let term = |factors: &[Var], factor: i128| match factors {
        [] => Offset { symbolic: 0, bytes: factor as i64 },
        _ => Offset {
            symbolic: factors
                .iter()
                .fold(factor as i64, |product, var| product.wrapping_mul(name(var))),
            bytes: 0,
        },
    };
    let (mut start, mut steps) =
        (term(&[], address.constant), vec![Offset::default(); loops.len()]);
    for &Term(var, factor) in address.terms() {
        let factors = atoms.factors(var);
        start = start.plus(term(&factors, factor), 1);
        for (index, (step, &counter)) in steps.iter_mut().zip(&counters).enumerate() {
            let is_data = atoms[var].summary.data_depth == depth + index as u32 + 1;
            if let Some(at) = factors.iter().position(|&own| own == counter) {
                *step = step.plus(term(&[&factors[..at], &factors[at + 1..]].concat(), factor), 1);
            } else if is_data || atoms.mentions(&var.into(), counter) {
                *step = step.plus(wide(loops[index]), 1);
            }
        }
    }
    (start, steps)
}

/// A statement's arithmetic. Its streams are still those of scalars.
fn computation(function: &Function, program: &Program, statement: &Statement) -> Work {
    let mut to_write: FxHashMap<ValueId, f64> = FxHashMap::default();
    let (mut operations, mut adds_integers) = (0.0, false);
    for action in statement.recipe.iter().flat_map(|piece| &piece.actions).rev() {
        let (&Action::Copy(crate::transform::plan::Copy { value, .. })
        | &Action::Merge(value, _)
        | &Action::Compute(value, _)) = action
        else {
            continue;
        };
        let own = &function.values[value];
        let (issue, latency) = figures(&own.op);
        operations += issue;
        if let Op::Store(_) = own.op {
            let stored = &function.values[own.operands[0]];
            adds_integers = matches!(
                (stored.ty, &stored.op),
                (Type::Integer(_), Op::Arithmetic(Operator::Add, _))
            );
        }
        let so_far = to_write.get(&value).copied().unwrap_or(0.0) + latency;
        for &operand in &own.operands {
            let known = to_write.entry(operand).or_default();
            *known = known.max(so_far);
        }
    }
    let streams = statement.touches.iter().map(|touch| {
        let scalar = if let Place::Scalar(scalar) = touch.place { Some(scalar) } else { None };
        let own = scalar.map(|scalar| &program.scalars[scalar]);
        let step = |(at, id): (usize, _)| Offset {
            symbolic: 0,
            bytes: if own.is_some_and(|own| own.scope.contains(id)) { 1i64 << (7 * at) } else { 0 },
        };
        Stream {
            array: usize::MAX - 1 - scalar.unwrap_or(0),
            scalar,
            start: Offset { symbolic: hash(scalar), bytes: 0 },
            steps: statement.loops.iter().enumerate().map(step).collect(),
            bytes: own
                .and_then(|own| function.values[own.value].ty.width())
                .map_or(0, |bits| (bits / 8).into()),
            writes: touch.writes,
            latency: touch.value.and_then(|value| to_write.get(&value)).copied().unwrap_or(0.0),
        }
    });
    let is_fold = |touch: &crate::transform::statements::Touch| matches!(touch.place, Place::Scalar(scalar) if touch.writes && !program.scalars[scalar].fold.is_empty());
    Work {
        loops: statement.loops.clone(),
        streams: streams.collect(),
        operations,
        branches: statement.recipe.iter().filter(|piece| piece.branch.is_some()).count() as f64,
        folds: adds_integers || statement.touches.iter().any(is_fold),
    }
}

/// How many issue slots an operation takes, and how many cycles until its result.
fn figures(op: &Op) -> (f64, f64) {
    use Operator::*;
    match op {
        Op::Load(_)
        | Op::Store(_)
        | Op::Offset { .. }
        | Op::Copy
        | Op::Truncate
        | Op::SignExtend
        | Op::ZeroExtend { .. } => (0.0, 0.0),
        Op::Arithmetic(FloatDiv | Div(_) | Rem(_), _) => (8.0, 13.0),
        Op::Arithmetic(FloatAdd | FloatSub | FloatMul | FloatMulAdd | FloatMin | FloatMax, _)
        | Op::Other
        | Op::Input(_) => (1.0, 4.0),
        Op::Arithmetic(Mul, _) => (1.0, 3.0),
        _ => (0.7, 1.0),
    }
}
