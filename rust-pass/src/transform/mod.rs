//! Loop transformations that are proved before they are applied.
//!
//! ```text
//! region -> statements -> schedule -> legality -> loop tree -> plan
//!                 directives -^
//! ```

mod edit;
mod engine;
mod evaluate;
mod frame;
mod interleaving;
mod invariants;
mod legality;
pub mod plan;
pub mod planner;
mod projection;
mod reach;
mod recipe;
mod region;
mod rounding;
mod rows;
mod scalars;
mod scan;
mod schedule;
mod scopes;
mod space;
mod statements;
mod storage;
pub mod understood;
mod wrapping;

use itertools::Itertools;

use self::engine::{Engine, Success};
use self::invariants::Invariants;
use self::plan::Plan;
use self::region::Region;
pub(crate) use self::rounding::Uncertainty;
use self::understood::Unfamiliar;
use crate::directive::Directive;
use crate::model::{AccessId, EffectId, Function, Host, LoopId, Source, ValueId};
use crate::pair::answer::Doubt;
use crate::pair::{Analysis, Screening};
use crate::report::{self, Message, Remark};
use crate::verdict::Conflict;

/// One directive, with its loop or the loops of its block.
pub struct Request {
    pub directive: Directive,
    pub loops: Vec<LoopId>,
}

pub enum Notice {
    Applied(Message),
    Refused(Message),
}

pub struct Decision {
    pub plan: Option<Plan>,
    /// For each request that is now settled. The others are for a later call.
    pub notices: Vec<(usize, Notice)>,
}

/// Why a directive is not applied. Only the first two prove it wrong.
#[derive(Debug)]
pub(crate) enum Obstacle {
    Conflict(Box<Conflict>),
    Scalar(ValueId, [Vec<(LoopId, i128)>; 2]),
    Doubt(AccessId, AccessId, Doubt),
    /// A store may change what a load gives to an address or a bound.
    Unsteady(AccessId, AccessId),
    Effect(EffectId),
    Allocates,
    Unfamiliar(Unfamiliar),
    AddressSpace(AccessId),
    /// A call that may do something else in another function, with its name if it is an intrinsic.
    Immovable(ValueId, Option<String>),
    /// The bits of this value depend on what LLVM's later passes do.
    Rounding(ValueId, Uncertainty),
    Irreducible,
    Uncounted(LoopId),
    /// Later code uses a value of the loop's last iteration.
    Outlives(LoopId),
    NotInARow,
    Kept,
    /// It is legal, but a loop that is marked `parallel` would then carry a dependence.
    UndoesParallel,
    NothingToFuse,

    /// The nest is only this deep.
    TooShallow(usize),
    NoRoom(ValueId),
    NoBounds,
    /// The new loops would keep too much on the stack.
    LargeFrame,
    /// The bytes that an access can reach are not known before the region.
    NoExtent(AccessId),
    /// Only the planner minds these: a test that can skip a whole loop, and a subscript that wraps.
    Skips(LoopId),
    Ring(AccessId),
    TooLarge,
}

impl Obstacle {
    fn has_example(&self) -> bool {
        match self {
            Self::Conflict(conflict) => conflict.is_sure,
            _ => matches!(self, Self::Scalar(..)),
        }
    }
}

/// Settles the outermost stack of directives, and if it is applied, those inside it. Within a stack,
/// requests come in the order in which they apply. The model is of no further use afterwards.
pub fn decide(
    function: &mut Function,
    host: &dyn Host,
    source: &dyn Source,
    requests: &[Request],
    steps: u64,
) -> Option<Decision> {
    let stacks = stacks(function, requests);
    let root = stacks.last()?;
    let prepared = prepare(function, host, &requests[root[0]].loops);
    let analysis = &mut Analysis::new(function, host, steps);
    let prepared = prepared.and_then(|(region, invariants)| {
        let is_kept = |request: &Request| {
            request.directive == Directive::Keep
                && request.loops.iter().any(|id| region.loops.contains_key(id))
        };
        if requests.iter().any(is_kept) { Err(Obstacle::Kept) } else { Ok((invariants, region)) }
    });
    let (invariants, region) = match prepared {
        Ok(prepared) => prepared,
        Err(obstacle) => {
            return Some(Decision {
                plan: None,
                notices: refusal(analysis, source, requests, root, (0, obstacle, None)),
            });
        }
    };
    let run = |analysis: &mut Analysis, chosen: &[usize], first: Option<&Request>| {
        let (last, rest) = chosen.split_last().expect("something is attempted");
        let chosen =
            rest.iter().map(|&index| &requests[index]).chain(first).chain([&requests[*last]]);
        let mut engine = Engine::new(analysis, &region, &invariants)?;
        let proof = engine.prove(&chosen.collect_vec())?;
        engine.finish(proof, true)
    };

    let stacks = stacks
        .iter()
        .filter(|stack| region.loops.contains_key(&requests[stack[0]].loops[0]))
        .collect_vec();
    let mut accepted = stacks.iter().copied().flatten().copied().collect_vec();
    let (mut outcome, mut notices) = (run(analysis, &accepted, None).ok(), Vec::new());
    if outcome.is_none() {
        accepted.clear();
        for stack in stacks {
            let up_to = |count: usize| [&accepted, &stack[..count]].concat();
            match run(analysis, &up_to(stack.len()), None) {
                Ok(success) => {
                    accepted = up_to(stack.len());
                    outcome = Some(success);
                }
                Err(obstacle) => {
                    let earlier = (1..stack.len()).find_map(|count| {
                        Some((count - 1, run(analysis, &up_to(count), None).err()?))
                    });
                    // A later directive may undo what an earlier one breaks.
                    let earlier = earlier
                        .filter(|earlier| !earlier.1.has_example() || obstacle.has_example());
                    let (culprit, obstacle) = earlier.unwrap_or((stack.len() - 1, obstacle));
                    let unmarked = up_to(culprit + 1)
                        .into_iter()
                        .filter(|&index| requests[index].directive != Directive::Parallel)
                        .collect_vec();
                    let undoes_parallel = unmarked.last() == Some(&stack[culprit])
                        && unmarked.len() <= accepted.len() + culprit
                        && run(analysis, &unmarked, None).is_ok();
                    let obstacle =
                        if undoes_parallel { Obstacle::UndoesParallel } else { obstacle };
                    let skews = (1..=2).map(|factor| Request {
                        directive: Directive::Skew(factor),
                        loops: requests[stack[0]].loops.clone(),
                    });
                    let mut skews = skews.filter(|_| {
                        matches!(obstacle, Obstacle::Conflict(_))
                            && requests[stack[culprit]].directive.depth() > 1
                    });
                    let remedy = skews
                        .find(|skew| run(analysis, &up_to(culprit + 1), Some(skew)).is_ok())
                        .map(|skew| skew.directive);
                    let refused =
                        refusal(analysis, source, requests, stack, (culprit, obstacle, remedy));
                    // The inner stacks may do better in smaller regions.
                    if stack == root {
                        return Some(Decision { plan: None, notices: refused });
                    }
                    notices.extend(refused);
                }
            }
        }
    }
    let Success { plan, conditions } = outcome.expect("the outermost stack was accepted");
    for index in accepted {
        notices.push((
            index,
            Notice::Applied(report::applied(analysis, source, &requests[index], &conditions)),
        ));
    }
    Some(Decision { plan: Some(plan), notices })
}

/// Finds the region of some sibling loops, and changes the model to suit it.
fn prepare(
    function: &mut Function,
    host: &dyn Host,
    loops: &[LoopId],
) -> Result<(Region, Invariants), Obstacle> {
    let region = Region::new(function, loops)?;
    understood::check(function, host, &region)?;
    invariants::hide_earlier_phis(function, &region);
    let invariants = invariants::hoist(function, host, &region);
    Ok((region, invariants))
}

/// The requests that change code, by their loops, inner ones first.
fn stacks(function: &Function, requests: &[Request]) -> Vec<Vec<usize>> {
    let changes = requests.iter().positions(|request| request.directive.changes_code());
    let key = |&index: &usize| {
        let loops = &requests[index].loops;
        (
            std::cmp::Reverse(function.loops[loops[0]].depth),
            loops.len(),
            std::cmp::Reverse(loops[0]),
        )
    };
    let sorted = changes.sorted_by_key(key).collect_vec();
    sorted.chunk_by(|a, b| key(a) == key(b)).map(<[usize]>::to_vec).collect()
}

/// A stack stands or falls as a whole.
fn refusal(
    analysis: &mut Analysis,
    source: &dyn Source,
    requests: &[Request],
    stack: &[usize],
    (culprit, obstacle, remedy): (usize, Obstacle, Option<Directive>),
) -> Vec<(usize, Notice)> {
    let refused = &requests[stack[culprit]];
    let cause = report::refused(analysis, source, refused, obstacle, remedy);
    let message = |index: usize| match index == stack[culprit] {
        true => cause.clone(),
        false => report::fell_with(&requests[index].directive, &refused.directive),
    };
    stack.iter().map(|&index| (index, Notice::Refused(message(index)))).collect()
}

/// The verdicts on a loop and those in it, before any loop pass has hoisted what does not change.
/// Absent if that cannot be made up for, in which case the model is of no further use.
pub fn verdicts(
    function: &mut Function,
    host: &dyn Host,
    source: &dyn Source,
    id: LoopId,
    steps: u64,
) -> Option<Vec<Remark>> {
    let region = Region::new(function, &[id]).ok()?;
    let invariants = invariants::hoist(function, host, &region);
    let analysis = &mut Analysis::new(function, host, steps);
    let stores = function.accesses.indices().filter(|&access| {
        function.accesses[access].writes && region.holds(function.block_of(access))
    });
    let mut pairs =
        invariants.values().filter_map(|invariant| invariant.load).cartesian_product(stores);
    pairs
        .all(|(load, store)| {
            analysis.types_differ(load, store)
                || analysis.screen(load, store, region.depth) == Screening::Apart
        })
        .then(|| report::remarks(analysis, source, &[]))
}
