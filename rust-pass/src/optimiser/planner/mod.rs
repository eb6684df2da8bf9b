//! Chooses directives for a nest that has none. They are then checked and applied like any others.
//!
//! | File | Job |
//! |---|---|
//! | `hazards` | the nests on which no estimate can be trusted |
//! | `candidates` | register blocks, tiles and panels that suit the nest and the machine |
//! | `model`, `profile` | what the estimates need of a kernel, and of a schedule |
//! | `cost` | a profile's cycles, from `throughput`, `traffic` and `weights`, at any of `sizes` |
//! | `vectors` | vectors for the loops that no directive names |
//! | `conditions` | the calls for which a plan pays |

mod candidates;
mod conditions;
mod cost;
mod hazards;
mod model;
mod operations;
mod profile;
mod sizes;
mod throughput;
mod traffic;
mod vectors;
mod weights;

use itertools::Itertools;

use self::candidates::{Blocking, Busiest};
use self::conditions::Race;
pub use self::hazards::{check_hazards, is_tiled};
pub use self::model::Model;
pub use self::profile::{Author, Profile};
pub use self::sizes::Scenario;
pub use self::weights::Weights;
use super::kernel::{Kernel, StatementId};
use super::machine::Machine;
use super::schedule::{Checker, Directions, Request, Schedule};
use crate::directive::{Conditions, Directive, LARGEST_SKEW, LoopName};
use crate::model::LoopId;

/// At the usual sizes, a plan must be estimated to take less than this share of the time.
pub const WORTH_IT: f64 = 0.75;
/// How many register blocks get their tiles and a full estimate.
const MOST_REFINED: usize = 5;
/// How many small ones are kept beside those, for small calls.
const MOST_SMALL: usize = 2;
/// A block of so many instructions costs as much as a tenth more time would.
const LARGE_BODY: f64 = 600.0;
/// How much a small size counts, a middling one, a large one, and a large one whose rows collide.
const IMPORTANCE: [f64; 4] = [0.2, 0.3, 0.35, 0.15];
/// A fusion must take less than this share of the best time without it.
const WORTH_FUSING: f64 = 0.85;

/// The directives of one plan, in the order in which they apply.
#[derive(Clone)]
pub struct Candidate {
    pub directives: Vec<Directive>,
    pub profile: std::rc::Rc<Profile>,
    /// Its time as a share of the original's, at the usual sizes.
    pub share: f64,
    /// It leaves the outermost loop as it is.
    pub is_inside: bool,
    blocks: Vec<f64>,
}

pub struct Planner<'p, 'a> {
    pub checker: &'p mut Checker<'a>,
    model: &'p Model<'a>,
    /// The outermost loop, or those that are to be fused.
    roots: &'p [LoopId],
    pub original: Profile,
    usual: Vec<(Scenario, f64)>,
    /// The directives of the most promising plan that the dependences forbid.
    pub forbidden: Option<(f64, Vec<Directive>)>,
}

/// A schedule that blocks are tried on.
struct Base<'a> {
    directives: Vec<Directive>,
    schedule: Schedule,
    directions: Directions,
    busiest: Busiest<'a>,
}

fn name(kernel: &Kernel, id: LoopId) -> LoopName {
    LoopName { number: kernel.nest.position(id) + 1, tile: 0 }
}

/// A window such as `for (k = i - r; k <= i + r; k++)` moves with an outer loop and keeps its length.
/// These skews make each such loop count from its own start, so that the nest is a box.
fn straightening(kernel: &Kernel) -> Vec<Directive> {
    let nest = &kernel.nest;
    let pairs = nest
        .loops
        .iter()
        .flat_map(|own| nest.path(own.id).into_iter().map(move |id| (&nest[id], own)));
    let skews = pairs.filter_map(|(outer, inner)| {
        let factor = i64::try_from(-inner.head_start.factor(outer.counter)).ok()?;
        let is_window = inner.bounds.iter().any(|bound| {
            nest.loops.iter().all(|own| own.id == inner.id || bound.factor(own.counter) == 0)
        });
        (is_window && outer.head_start.is_zero() && (1..=LARGEST_SKEW).contains(&factor.abs()))
            .then(|| Directive::Skew(factor).on([outer, inner].map(|own| name(kernel, own.id))))
    });
    skews.collect()
}

fn applied(
    from: &Schedule,
    directives: &[Directive],
    roots: &[LoopId],
    checker: &mut Checker,
) -> Option<Schedule> {
    let mut schedule = from.clone();
    for directive in directives.iter().cloned() {
        schedule.apply(&Request { directive, loops: roots.to_vec() }, checker).ok()?;
    }
    Some(schedule)
}

impl<'p, 'a> Planner<'p, 'a> {
    /// `target` is the machine that the original is compiled for.
    pub fn new(
        checker: &'p mut Checker<'a>,
        model: &'p Model<'a>,
        target: &Machine,
        roots: &'p [LoopId],
    ) -> Self {
        let (kernel, source) = (model.kernel, Schedule::original(model.kernel));
        let straight = applied(&source, &straightening(kernel), roots, checker).unwrap_or(source);
        let directions = Directions::new(&straight, checker).that_bind_llvm();
        let mut as_llvm_would = |machine: &Machine| {
            let model = Model { machine, interleaves: true, ..model.clone() };
            let mut schedule = model.as_llvm_unrolls(straight.clone());
            if !model.has_reloads {
                model.vectorise(&mut schedule, checker.atoms, Author::Llvm, |own, scope, _| {
                    directions.allow(own, scope)
                });
            }
            model.profile(&schedule, checker.atoms, Author::Llvm, |_| true)
        };
        let original = as_llvm_would(target);
        // Wider vectors alone are no cause to change a nest, so plans are ranked against the original with those.
        let widened = model.machine.is_dispatched().then(|| as_llvm_would(model.machine));
        // Lengths at which the data is in the second level of the cache, and beyond it.
        let is_open = |id: &&LoopId| model.sizes.loops[kernel.nest.position(**id)].class.is_some();
        let lengths = match kernel.deepest_loops().iter().filter(is_open).count() {
            0 | 1 => [1e3, 3e4, 2e6],
            2 => [60.0, 300.0, 1900.0],
            3 => [75.0, 233.0, 1100.0],
            _ => [20.0, 44.0, 100.0],
        };
        let usual = itertools::izip!([0, 1, 2, 2], [false, false, false, true]).map(
            |(at, has_colliding_strides)| {
                let scenario = Scenario {
                    has_colliding_strides,
                    ..model.sizes.scenario(&vec![lengths[at]; model.sizes.classes])
                };
                let cycles =
                    widened.as_ref().unwrap_or(&original).cycles(&scenario, &Weights::default());
                (scenario, cycles)
            },
        );
        let usual = usual.collect();
        Self { checker, model, roots, original, usual, forbidden: None }
    }

    /// Of the original's time, at each of the usual sizes.
    pub fn shares(&self, profile: &Profile) -> impl Iterator<Item = f64> {
        self.usual.iter().map(|(own, original)| profile.cycles(own, &Weights::default()) / original)
    }

    /// A geometric mean.
    fn share(&self, profile: &Profile) -> f64 {
        let each = self.shares(profile).zip(IMPORTANCE);
        each.map(|(share, importance)| importance * share.ln()).sum::<f64>().exp()
    }

    fn applied(&mut self, from: &Schedule, directives: &[Directive]) -> Option<Schedule> {
        applied(from, directives, self.roots, self.checker)
    }

    fn base(&mut self, directives: Vec<Directive>, within: &[LoopId]) -> Option<Base<'p>> {
        let directives = [straightening(self.model.kernel), directives].concat();
        let schedule = self.applied(&Schedule::original(self.model.kernel), &directives)?;
        let (busiest, directions) = (
            Busiest::new(self.model, &schedule, within)?,
            Directions::new(&schedule, self.checker),
        );
        Some(Base { directives, schedule, directions, busiest })
    }

    /// With `only`, the estimate is of one statement's loop alone. It is quicker.
    fn estimate(
        &mut self,
        base: &Base,
        blocking: &Blocking,
        only: Option<StatementId>,
    ) -> Option<Candidate> {
        let made =
            [true, false].map(|with_siblings| base.busiest.directives(blocking, with_siblings));
        let mut each = made.into_iter().dedup().filter_map(|directives| {
            let schedule = self.applied(&base.schedule, &directives)?;
            Some((
                base.directions.allow(&schedule, 0..schedule.entries.len()),
                directives,
                schedule,
            ))
        });
        let first = each.next()?;
        let (is_allowed, directives, mut schedule) =
            if first.0 { first } else { each.find(|own| own.0).unwrap_or(first) };
        // A plain change of order is what an author would try, so the remark says what forbids it.
        let is_plain = blocking.jams.is_empty()
            && blocking.vector.is_none()
            && blocking.tiles.is_empty()
            && base.directives.is_empty();
        (is_allowed || is_plain).then_some(())?;
        let is_wanted = |id| only.is_none_or(|own| own == id);
        let (model, atoms) = (self.model, &mut *self.checker.atoms);
        model.vectorise(&mut schedule, atoms, Author::Us, |own, scope, _| {
            own.entries[scope.clone()].iter().any(|own| is_wanted(own.statement))
                && base.directions.allow(own, scope)
        });
        let profile = Some(model.profile(&schedule, atoms, Author::Us, is_wanted))
            .filter(|own| !own.allocates)?;
        let share = self.share(&profile) * (1.0 + 0.1 * profile.size / LARGE_BODY);
        let directives = [base.directives.clone(), directives].concat();
        if !is_allowed {
            self.forbidden =
                self.forbidden.take().filter(|own| own.0 < share).or(Some((share, directives)));
            return None;
        }
        let mut blocks = vec![1.0f64; model.sizes.loops.len()];
        for level in schedule.entries.iter().flat_map(|own| &own.levels) {
            let at = model.kernel.nest.position(level.source);
            blocks[at] =
                blocks[at].max(level.copies().map_or(1.0, |own| (own.0 * level.step) as f64));
        }
        let is_inside = blocking.is_inside()
            && base
                .directives
                .iter()
                .all(|own| matches!(own, Directive::On(names, _) if names[0].number > 1));
        Some(Candidate { directives, profile: profile.into(), share, is_inside, blocks })
    }

    fn bases(&mut self) -> Vec<Base<'p>> {
        let kernel = self.model.kernel;
        let mut all = Vec::from_iter(self.base(Vec::new(), self.roots));
        let Some(first) = all.first() else { return all };
        let loops = &kernel.statements[first.busiest.statement].loops;
        let name = |id| [name(kernel, id)];
        let mut others = Vec::new();
        // A loop can be jammed or moved unless the dependences stand in the way.
        let mut is_free = |depth: usize| {
            let jammed =
                self.applied(&first.schedule, &[Directive::UnrollAndJam(2).on(name(loops[depth]))]);
            jammed.is_some_and(|own| first.directions.allow(&own, 0..own.entries.len()))
        };
        let may_align = loops.len() > 2 && !(is_free(0) && is_free(1));
        // Each row may then start before the one above it has ended.
        if let Some(outer) = loops.len().checked_sub(2).filter(|&own| !is_free(own)) {
            others.push(Directive::Skew(1).on(name(loops[outer])));
        }
        if kernel.statements.iter().filter(|own| own.loops == *loops).count() > 1 {
            others.push(Directive::Distribute.on(name(loops[loops.len() - 1])));
        }
        all.extend(others.into_iter().filter_map(|own| self.base(vec![own], self.roots)));
        // The elements may have to be taken in the opposite order.
        let reversed =
            loops.iter().map(|&id| vec![Directive::Align, Directive::Reverse.on(name(id))]);
        for directives in [vec![Directive::Align]].into_iter().chain(reversed).filter(|_| may_align)
        {
            let Some(base) = self.base(directives, self.roots) else { break };
            let tiling = Directive::Tile(vec![2; loops.len()]);
            if self
                .applied(&base.schedule, &[tiling])
                .is_some_and(|own| base.directions.allow(&own, 0..own.entries.len()))
            {
                all.push(base);
                break;
            }
        }
        all
    }

    /// Whether two of the loops are equally long and pass over one array in one order, with no more work than such a pass.
    fn repeats_a_pass(&self) -> bool {
        let (model, kernel) = (self.model, self.model.kernel);
        let deepest = kernel.statements.iter().max_set_by_key(|own| own.loops.len());
        let passes = deepest.into_iter().flat_map(|statement| {
            let moving = statement.accesses.iter().filter(|&&own| {
                !kernel.is_scalar(own) && model.accesses[own].moves_with_all(statement.loops.len())
            });
            moving.map(|&own| {
                ((kernel.accesses[own].array, &model.accesses[own].slopes), statement.loops.first())
            })
        });
        self.roots
            .iter()
            .map(|&id| &kernel.nest[id].bounds)
            .zip(self.roots)
            .map(|(bounds, &id)| {
                bounds
                    .iter()
                    .map(|own| own.only(|var, _| var != kernel.nest[id].counter) + own.constant)
                    .collect_vec()
            })
            .all_equal()
            && !passes.unique().map(|own| own.0).all_unique()
    }

    /// Those that beat the best plans of the loops by themselves.
    fn fusions(&mut self, is_eager: bool) -> Vec<Candidate> {
        let fused = (is_eager || self.repeats_a_pass())
            .then(|| self.base(vec![Directive::Fuse], self.roots));
        let mut found = self.best_on(fused.flatten().as_slice());
        if !is_eager && found.first().is_some_and(|own| own.share < WORTH_IT) {
            let mut apart = 1.0;
            for root in self.roots {
                let base = self.base(Vec::new(), std::slice::from_ref(root));
                apart -= 1.0
                    - self.best_on(base.as_slice()).first().map_or(1.0, |own| own.share.min(1.0));
            }
            found.retain(|own| own.share < WORTH_FUSING * apart);
        }
        found
    }

    /// The plans that the distances of the dependences allow, the best first.
    pub fn candidates(&mut self, is_eager: bool) -> Vec<Candidate> {
        if self.roots.len() > 1 {
            return self.fusions(is_eager);
        }
        let bases = self.bases();
        self.best_on(&bases)
    }

    fn best_on(&mut self, bases: &[Base]) -> Vec<Candidate> {
        let (mut ranked, mut found) = (Vec::new(), Vec::new());
        for base in bases {
            let is_distributed =
                base.directives.iter().any(|own| *own.bare() == Directive::Distribute);
            let only = Some(base.busiest.statement).filter(|_| !is_distributed);
            for blocking in base.busiest.blockings() {
                let plain =
                    self.estimate(base, &blocking, only).map(|own| (own.share, blocking.clone()));
                let plain = plain.or_else(|| {
                    let bounded = base.busiest.with_room_for_scalars(&blocking);
                    self.estimate(base, Some(&bounded).filter(|own| **own != blocking)?, only)
                        .map(|own| (own.share, bounded))
                });
                let packed = base
                    .busiest
                    .tilings(&blocking)
                    .into_iter()
                    .take(2)
                    .filter(|own| !own.packs.is_empty());
                let packed =
                    packed.filter_map(|own| self.estimate(base, &own, only)).map(|own| own.share);
                let least = plain.iter().map(|own| own.0).chain(packed).reduce(f64::min);
                ranked
                    .extend(least.map(|least| (least, base, plain.map_or(blocking, |own| own.1))));
            }
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let small =
            ranked.iter().skip(MOST_REFINED).filter(|own| own.2.is_small()).take(MOST_SMALL);
        found.extend(small.filter_map(|(_, base, blocking)| self.estimate(base, blocking, None)));
        for (_, base, blocking) in ranked.into_iter().take(MOST_REFINED) {
            let tilings = [blocking.clone()].into_iter().chain(base.busiest.tilings(&blocking));
            found.extend(tilings.filter_map(|own| {
                // Of two that are alike, the simpler is the surer.
                let extras = 1.0 + 0.01 * (own.tiles.len() + own.packs.len()) as f64;
                self.estimate(base, &own, None)
                    .map(|found| Candidate { share: found.share * extras, ..found })
            }));
        }
        let unchanged = straightening(self.model.kernel);
        found.retain(|own| own.directives != unchanged || self.model.has_reloads);
        found.sort_by(|a, b| a.share.total_cmp(&b.share));
        found
    }
}

impl Candidate {
    /// Absent if it is sure to pay nowhere.
    pub fn conditions(&self, model: &Model, original: &Profile) -> Option<Conditions> {
        Race { model, original, plan: &self.profile, blocks: self.blocks.clone() }.conditions()
    }
}
