//! Proves that an iteration has written every byte that it reads of an array.
//!
//! For each store we guess the instance that writes a byte, by dividing the byte's offset by the
//! store's strides. A formula says that this instance exists, covers the byte and comes before the
//! load. The solver then shows that no byte of the load escapes all the formulas. A bad guess only
//! fails to prove.
//!
//! For `line[c] = ...` with `c < 256`, and then a load of `line[k + 1]`, the guess is `c = k + 1`.

use itertools::Itertools;

use super::Judge;
use super::conditions::below;
use crate::budget::Budget;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Interval, Linear, Var};
use crate::model::{AccessId, BlockId, EffectKind, LoopId};
use crate::symbolic::atoms::{Atoms, Kind, Traits};

/// Bytes from `start` on.
#[derive(Clone, PartialEq)]
pub(super) struct Extent {
    pub start: Linear,
    pub size: Linear,
}

/// A store, or two on the two arms of a branch, which then count as one at the branch.
struct Fill {
    extent: Extent,
    /// It happens whenever this block runs.
    block: BlockId,
    stores: Vec<AccessId>,
}

impl Judge<'_, '_> {
    /// `whole` is the array's extent if we know it, for loads whose subscripts we cannot follow.
    pub(super) fn fills_before_reading(
        &mut self,
        id: LoopId,
        accesses: &[AccessId],
        whole: Option<Extent>,
        budget: &mut Budget,
    ) -> bool {
        let function = self.analysis.function;
        let fills = self.fills(accesses);
        accesses.iter().filter(|&&access| !function.accesses[access].writes).all(|&load| {
            [self.extent(load), whole.clone()]
                .into_iter()
                .flatten()
                .any(|extent| self.is_covered(id, load, &extent, &fills, budget) == Some(true))
        })
    }

    pub(super) fn extent(&mut self, access: AccessId) -> Option<Extent> {
        let footprint = self.analysis.footprint(access).ok()?;
        Some(Extent { start: footprint.address.clone(), size: footprint.size.clone() })
    }

    fn fills(&mut self, accesses: &[AccessId]) -> Vec<Fill> {
        let function = self.analysis.function;
        let mut fills: Vec<Fill> = Vec::new();
        for &store in accesses {
            let own = &function.accesses[store];
            let is_sure = own.writes
                && !own.partial
                && function.effects[own.effect].kind == EffectKind::Plain;
            let Some(extent) = is_sure.then(|| self.extent(store)).flatten() else { continue };
            let mut fill = Fill { extent, block: function.block_of(store), stores: vec![store] };
            while let Some((other, branch)) = self.other_arm(fill.block)
                && let Some(at) =
                    fills.iter().position(|own| own.block == other && own.extent == fill.extent)
            {
                fill.stores.extend(fills.remove(at).stores);
                fill.block = branch;
            }
            fills.push(fill);
        }
        fills
    }

    /// The block that runs instead of this one, and the block that chooses between them.
    fn other_arm(&mut self, block: BlockId) -> Option<(BlockId, BlockId)> {
        let function = self.analysis.function;
        let branch = function.blocks[block].dominator?;
        let [a, b] = function.blocks[branch].successors[..] else { return None };
        let flow = &self.analysis.symbols().flow;
        let is_arm = |arm: BlockId| {
            flow.predecessors[arm][..] == [branch]
                && function.blocks[arm].owner == function.blocks[branch].owner
        };
        ([a, b].contains(&block) && is_arm(a) && is_arm(b))
            .then_some((if block == a { b } else { a }, branch))
    }

    fn is_covered(
        &mut self,
        id: LoopId,
        load: AccessId,
        extent: &Extent,
        fills: &[Fill],
        budget: &mut Budget,
    ) -> Option<bool> {
        budget.spend(1 + fills.len()).ok()?;
        let block = self.analysis.function.block_of(load);
        let offset = self.unknown(load, 0, Interval::at_least(0));
        let byte = &extent.start + &offset.into();
        let covers =
            fills.iter().filter_map(|fill| self.covers(id, fill, load, &byte)).collect_vec();
        let domains = self.analysis.domains();
        let domain = domains.of(block);
        let covers = domains.settle_formula(&domain, &Formula::any(covers));
        let mut lowering = Lowering::new(&domains.symbols.atoms, [&domain.ranges; 2], u32::MAX);
        for &fact in &domain.facts {
            lowering.require(Side::Src, &domains.facts[fact].formula)?;
        }
        lowering.require(Side::Src, &Formula::positive(&extent.size - &offset.into()))?;
        lowering.require(Side::Src, &covers.negated())?;
        Some(lowering.problem.solve(budget).ok()?.is_none())
    }

    /// An atom that stands for no value of the program: none is seen from such a depth.
    fn unknown(&mut self, load: AccessId, index: u32, range: Interval) -> Var {
        let id = self.analysis.function.accesses[load].address;
        let kind = Kind::Value { id, signed: true, depth: u32::MAX - index };
        self.analysis.symbols().atoms.simple(kind, range, 0, Traits::empty())
    }

    /// When the guessed instance of a fill writes a byte before a load, in one iteration of a loop.
    fn covers(
        &mut self,
        id: LoopId,
        fill: &Fill,
        load: AccessId,
        byte: &Linear,
    ) -> Option<Formula> {
        let function = self.analysis.function;
        let reader = function.block_of(load);
        let inner =
            function.outwards(function.blocks[fill.block].owner).take_while(|&own| own != id);
        let loops = inner.collect_vec().into_iter().rev().collect_vec();
        let common = loops.iter().take_while(|&&own| function.contains(own, reader)).count();
        let counters = loops.iter().map(|&own| self.analysis.symbols().counter(own)).collect_vec();
        let runs = self.runs(id, fill.block, &loops)?;
        let is_above = fill.stores.iter().all(|&store| self.comes_first(store, load));

        let atoms = &mut self.analysis.symbols().atoms;
        let mut guesses = guess(atoms, &fill.extent.start, &counters, byte)?;
        for (level, guess) in guesses.iter_mut().enumerate().filter(|guess| guess.1.is_none()) {
            *guess = Some(if level < common { counters[level].into() } else { Linear::default() });
        }
        let guesses = guesses.into_iter().flatten().collect_vec();
        let leads =
            (0..common).map(|level| &Linear::from(counters[level]) - &guesses[level]).collect_vec();
        let into = atoms.summary(&fill.extent.start).join(atoms.summary(&fill.extent.size));
        // Data is the same for the store and the load only within one iteration.
        let together = function.loops[id].depth
            + leads.iter().take_while(|lead| lead.is_zero()).count() as u32;
        (into.join(atoms.formula_summary(&runs)).data_depth <= together).then_some(())?;
        let is_earlier = leads.into_iter().rfold(Formula::Constant(is_above), |rest, lead| {
            Formula::any([
                Formula::positive(lead.clone()),
                Formula::all([Formula::zero(lead), rest]),
            ])
        });

        // The guesses may mention the counters that they replace, so those are renamed first.
        let anything = Interval::new(i64::MIN.into(), i64::MAX.into());
        let names = (1..=counters.len() as u32)
            .map(|index| self.unknown(load, index, anything))
            .collect_vec();
        let atoms = &mut self.analysis.symbols().atoms;
        let renamed = counters.iter().zip(&names).map(|(&counter, &name)| (counter, name.into()));
        let steps = renamed.chain(names.iter().copied().zip(guesses.iter().cloned())).collect_vec();
        let mut at_guess = |expression: &Linear| {
            steps.iter().try_fold(expression.clone(), |own, (var, value)| {
                atoms.substitute(&own, *var, value)
            })
        };
        let (gap, size) = (byte - &at_guess(&fill.extent.start)?, at_guess(&fill.extent.size)?);
        let holds = [
            Formula::positive(&size - &gap),
            Formula::non_negative(gap),
            runs.map(&mut at_guess)?,
            is_earlier,
        ];
        Some(Formula::all(guesses.into_iter().map(Formula::non_negative).chain(holds)))
    }

    /// A condition under which an iteration of a loop is sure to run a block, inside the given inner loops.
    fn runs(&mut self, id: LoopId, block: BlockId, loops: &[LoopId]) -> Option<Formula> {
        let function = self.analysis.function;
        let domains = self.analysis.domains();
        let mut parts = Vec::new();
        // The tests inside a loop that has ended decide nothing.
        let is_on_the_way = |&own: &BlockId| {
            let owner = function
                .headed_by(own)
                .map_or(function.blocks[own].owner, |own| function.loops[own].parent);
            owner.is_some_and(|owner| function.contains(owner, block))
        };
        let above = function.dominators(block).take_while(|&own| own != function.loops[id].header);
        for own in above.filter(is_on_the_way) {
            let (guard, above) =
                (domains.symbols.guard(own), domains.of(function.blocks[own].dominator?));
            parts.push(domains.settle_formula(&above, &guard));
        }
        for &own in loops {
            let header = function.loops[own].header;
            let (counter, iterations) =
                (domains.symbols.counter(own), domains.symbols.iterations(own));
            let last = iterations.last(&mut domains.symbols.atoms)?;
            let entered = domains.of(header);
            parts.push(Formula::at_most(&counter.into(), &domains.settle(&entered, &last)));
        }
        Some(Formula::all(parts))
    }

    /// Whether one access comes before another, in an iteration of all the loops around both.
    fn comes_first(&mut self, first: AccessId, second: AccessId) -> bool {
        let function = self.analysis.function;
        let depth = function.common_depth(function.block_of(first), function.block_of(second));
        let flow = &self.analysis.symbols().flow;
        let [first, second] = [first, second].map(|access| {
            let block = function.block_of(access);
            let own = function.ancestor(function.blocks[block].owner, depth + 1);
            (
                flow.rank[own.map_or(block, |id| function.loops[id].header)],
                function.accesses[access].effect,
            )
        });
        first < second
    }
}

/// For each counter that moves an address, a value with which the address may reach a byte.
fn guess(
    atoms: &mut Atoms,
    address: &Linear,
    counters: &[Var],
    byte: &Linear,
) -> Option<Vec<Option<Linear>>> {
    let (mut start, mut strides) = (atoms.without_wraps(address), Vec::new());
    for (level, &counter) in counters.iter().enumerate().rev() {
        let (rest, stride) = atoms.as_line(&start, counter)?;
        strides.extend((!stride.is_zero()).then_some((level, stride)));
        start = rest;
    }
    let degree = |stride: &Linear| stride.vars().map(|var| atoms.factors(var).len()).max();
    strides.sort_by_cached_key(|(_, stride)| {
        std::cmp::Reverse((degree(stride), stride.constant.abs()))
    });
    let mut rest = &atoms.without_wraps(byte) - &start;
    let mut guesses = vec![None; counters.len()];
    for (level, stride) in strides {
        let count = match stride.as_constant() {
            Some(bytes) => atoms.floor(&rest, bytes.abs())?.scaled(bytes.signum())?,
            None => below(atoms, &rest, &stride)?.0,
        };
        rest = &rest - &atoms.multiply(&count, &stride)?;
        guesses[level] = Some(count);
    }
    Some(guesses)
}
