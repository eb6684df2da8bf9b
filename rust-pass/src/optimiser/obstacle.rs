//! What can stand in the way of a change, at any stage.

use super::machine::environment::Unfamiliar;
use crate::directive::LoopName;
use crate::lowering::{Lowering, Side};
use crate::math::{Formula, Linear};
use crate::model::{AccessId, EffectId, LoopId, ValueId};

/// Why a directive is not applied. Only the first two can prove it wrong.
#[derive(Debug)]
pub enum Obstacle {
    /// Two accesses to memory would change order. The host's analysis can find an example.
    Reordered(Box<Reordering>),
    Scalar(ValueId, [Vec<(LoopId, i128)>; 2]),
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
    /// The nest has no loop of this name.
    NoSuchLoop(LoopName),
    /// A statement is in vectors already, or has a value that no vector can hold.
    NoVectors,
    NoAlignment,
    NothingToPack,
    LargePanels,
    /// A `when` line stands on a loop inside one that has directives of its own.
    InnerConditions,
    /// Some plans of a nest are for AVX2, and some are not.
    MixedProcessors,
    /// Only the planner minds this: one test can skip a whole loop.
    Skips(LoopId),
    TooLarge,
}

/// Why the bits of a value cannot be foretold.
#[derive(Clone, Copy, Debug)]
pub enum Uncertainty {
    /// Whether a product and a sum are fused.
    Contraction,
    /// Whether LLVM works out a library's function itself, or calls a vector library.
    Library,
    /// What LLVM makes of a flag such as `arcp` or `nsz`.
    Liberty,
}

#[derive(Debug)]
pub struct Reordering {
    /// The earlier first. A kernel that was read from text has none.
    pub accesses: [Option<AccessId>; 2],
    /// That the source runs two instances in this order, and that the schedule does not.
    pub conditions: [Instances; 2],
}

/// A condition on two instances of statements, the source and the destination.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instances {
    /// What each is subject to by itself.
    pub each: [Vec<Formula>; 2],
    /// Expressions of the source and of the destination.
    pub pairs: Vec<[Linear; 2]>,
    /// Conditions in which variable `n` is how far the destination is ahead in pair `n`.
    pub between: Vec<Formula>,
}

impl Instances {
    /// Adds a pair, and gives its variable.
    pub fn distance(&mut self, pair: [Linear; 2]) -> Linear {
        let at = self.pairs.iter().position(|known| *known == pair).unwrap_or(self.pairs.len());
        self.pairs.extend((at == self.pairs.len()).then_some(pair));
        crate::math::Var::new(at).into()
    }

    /// Gives the distances in the problem's variables.
    pub fn impose(&self, lowering: &mut Lowering) -> Option<Vec<Linear>> {
        for (side, own) in [Side::Src, Side::Dst].into_iter().zip(&self.each) {
            own.iter().try_for_each(|formula| lowering.require(side, formula))?;
        }
        let distances = self.pairs.iter().map(|[src, dst]| Some(-lowering.difference(src, dst)?));
        let distances = distances.collect::<Option<Vec<_>>>()?;
        for formula in &self.between {
            let lowered = formula.map(&mut |expression| {
                let mut sum = Linear::from(expression.constant);
                let mut terms = expression.terms().iter();
                terms
                    .try_for_each(|term| sum.add_scaled(&distances[{ term.0 }.index()], term.1))?;
                Some(sum)
            })?;
            lowering.problem.require(lowering.problem.simplify(lowered));
        }
        Some(distances)
    }
}
