//! Keeps the bits of floating-point results.
//!
//! LLVM may round `a * b + c` once or twice, and settles that only after we have run: by what it
//! has folded, hoisted and unrolled by then. New loops change all three. So we work out what the
//! nest as written will get, and write just that. Where that cannot be told, the nest is left alone.
//!
//! An operation that may be reassociated has no one right result, and is free of all this.

mod constants;
mod contraction;
mod neighbours;
mod partings;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::constants::Constants;
use super::bounds::Space;
use super::footprints::Footprints;
use crate::model::{AccessId, Environment, Form, LoopId, Op, Operator, Type, ValueId};
use crate::optimiser::kernel::Probe;
use crate::optimiser::machine::environment::{
    self, Architecture, has_feature, is_exact_intrinsic, is_of_family,
};
use crate::optimiser::obstacle::{Obstacle, Uncertainty};

/// LLVM may unroll a loop completely up to about this many iterations.
const MOST_UNROLLED: i128 = 75;
/// It does so again after vectorising, when an iteration may stand for this many.
const MOST_LANES: i128 = 16;
/// The back end looks through so many operations to rule out a NaN.
const MOST_LOOKED_THROUGH: u32 = 6;

#[derive(Debug, Default)]
pub struct Rounding {
    pub sums: FxHashMap<ValueId, Contraction>,
    /// Those to write as `fma`: the target has one, but its vectoriser may part what only allows one.
    pub with_fma: FxHashSet<ValueId>,
    /// If the user's function fuses one of these, the original runs.
    pub probes: Vec<Probe>,
}

/// How to write a floating-point sum.
#[derive(Clone, Copy, Debug)]
pub enum Contraction {
    /// With the product that is this operand.
    Fused { product: usize },
    /// With no product.
    Apart,
    /// It is a multiply-add already.
    AsWritten,
}

/// A region, and the questions that all parts of this module ask about it.
struct Nest<'n, 'a, 'f> {
    space: &'n mut Space<'a, 'f>,
    footprints: &'n Footprints,
    environment: Environment,
    constants: Constants,
}

pub fn settle(space: &mut Space, footprints: &Footprints) -> Result<Rounding, Obstacle> {
    let (function, host, region) = (space.analysis.function, space.analysis.host, space.region);
    let environment = host.environment();
    let mut nest = Nest { space, footprints, environment, constants: Constants::default() };
    let mut rounding = Rounding::default();
    // Each operation whose rounding is fixed, and whether it may be contracted.
    let mut strict = Vec::new();
    for id in region.instructions(function) {
        let (value, details) = (&function.values[id], host.details(id));
        let Some(flags) = details.float.filter(|flags| !flags.reassociates) else { continue };
        let uncertain = |why| Err(Obstacle::Rounding(id, why));
        if (flags.approximates || flags.ignores_sign_of_zero)
            && matches!(value.op, Op::Arithmetic(..) | Op::Input(_))
        {
            return uncertain(Uncertainty::Liberty);
        }
        strict.push((id, flags.contracts));
        let Form::Call(call) = details.form else { continue };
        let is = |families| call.intrinsic.as_ref().is_some_and(|own| is_of_family(families, own));
        // An intrinsic that we model lists no callee among its operands.
        let arguments =
            &value.operands[..value.operands.len() - usize::from(matches!(value.op, Op::Input(_)))];
        if is("fmuladd") {
            if nest.may_be_folded(id) || nest.may_be_split(id) && !nest.has_exact_product(id) {
                return uncertain(Uncertainty::Contraction);
            }
            rounding.sums.extend(nest.needs_fma(id).then_some((id, Contraction::AsWritten)));
        } else if is("minnum maxnum") {
            // Of two zeros, folding and the processor pick different ones. So does the back end, if it
            // knows that the second operand is no NaN.
            let is_literal = |own: ValueId| matches!(host.details(own).form, Form::Constant(_));
            let is_never_tied =
                matches!(host.details(arguments[1]).form, Form::Constant(Some(own)) if own != 0.0);
            let may_differ = match is_literal(arguments[1]) {
                true => nest.may_be_constant(arguments[0]),
                false => nest.may_be_known_number(arguments[1], MOST_LOOKED_THROUGH),
            };
            if may_differ && !is_never_tied {
                return uncertain(Uncertainty::Library);
            }
        } else if !call.intrinsic.as_deref().is_some_and(is_exact_intrinsic) {
            let is_literal = |&own: &ValueId| matches!(host.details(own).form, Form::Constant(_));
            // A power is rewritten as soon as either of its operands is known.
            let is_rewritten = is("pow powi")
                && arguments.iter().any(|own| !is_literal(own) && nest.may_be_constant(*own));
            if call.has_vector_variant
                || is_rewritten
                || arguments.iter().all(|&own| nest.may_be_constant(own))
            {
                return uncertain(Uncertainty::Library);
            }
        }
    }
    let contracting = strict.iter().filter(|own| own.1).map(|own| own.0).collect_vec();
    if !contracting.is_empty() && nest.may_fuse() {
        let sums = nest.contractions(&contracting);
        rounding.sums.extend(sums.map_err(|id| Obstacle::Rounding(id, Uncertainty::Contraction))?);
    }
    rounding.with_fma = rounding.sums.keys().copied().filter(|&id| nest.needs_fma(id)).collect();
    rounding.probes.extend(nest.probe(&strict));
    match nest.disturbed_neighbour() {
        Some(id) => Err(Obstacle::Rounding(id, Uncertainty::Contraction)),
        None => Ok(rounding),
    }
}

impl Nest<'_, '_, '_> {
    fn is_arm(&self) -> bool {
        environment::architecture(&self.environment) == Some(Architecture::Arm)
    }

    /// AArch64 has FMA for every `float` and `double`.
    fn needs_fma(&self, sum: ValueId) -> bool {
        let analysis = &self.space.analysis;
        self.is_arm()
            && analysis.function.values[sum].ty != Type::Vector
            && matches!(analysis.host.details(sum).bytes, 4 | 8)
    }

    /// What the back end might fuse without our knowing, among operations that may be contracted or not.
    fn probe(&self, operations: &[(ValueId, bool)]) -> Option<Probe> {
        use Operator::{FloatAdd, FloatMul, FloatMulAdd, FloatSub};
        let values = &self.space.analysis.function.values;
        let flags = |wanted: &[Operator]| {
            let found = operations.iter().filter(
                |own| matches!(values[own.0].op, Op::Arithmetic(op, _) if wanted.contains(&op)),
            );
            found.map(|own| own.1).collect_vec()
        };
        let (products, sums) = (flags(&[FloatMul]), flags(&[FloatAdd, FloatSub]));
        let has_both = !products.is_empty() && !sums.is_empty();
        if self.may_fuse() {
            (has_both && (products.contains(&false) || sums.contains(&false)))
                .then_some(Probe::Separate)
        } else {
            (self.environment.is_for_lto && (has_both || !flags(&[FloatMulAdd]).is_empty()))
                .then_some(Probe::MultiplyAdd)
        }
    }

    /// False only if the code is sure to be compiled for a processor without FMA, a link aside.
    fn may_fuse(&self) -> bool {
        let environment = &self.environment;
        let has = |feature| has_feature(environment, feature);
        // clang lists every feature of the processor, and flang may name only the processor.
        let is_described = has("+sse2")
            || matches!(environment.attribute("target-cpu"), Some("x86-64" | "x86-64-v2"));
        !is_described
            || ["+fma", "+fma4", "+avx512f"].into_iter().any(has)
            || self.space.analysis.host.may_gain_features()
    }

    /// On AArch64, the vectoriser takes a sum in order by making vectors of its products alone. That
    /// parts them from their additions in some iterations, and not in the rest.
    fn may_be_split(&mut self, sum: ValueId) -> bool {
        let function = self.space.analysis.function;
        let owner = function.values[sum].block.and_then(|block| function.blocks[block].owner);
        self.is_arm() && owner.is_some_and(|id| self.accumulates(sum, id))
    }

    /// Whether a sum adds to what it gave in the loop's last iteration.
    fn accumulates(&mut self, sum: ValueId, id: LoopId) -> bool {
        let function = self.space.analysis.function;
        let (mut pending, mut seen) = (vec![sum], FxHashSet::default());
        while let Some(term) = pending.pop() {
            let own = &function.values[term];
            match own.op {
                _ if !function.is_defined_in(term, id) || !seen.insert(term) => {}
                Op::Arithmetic(Operator::FloatAdd | Operator::FloatSub, _) => {
                    pending.extend(&own.operands)
                }
                Op::Arithmetic(Operator::FloatMulAdd, _) => pending.push(own.operands[2]),
                Op::Phi(_) => return true,
                Op::Load(access) if !self.moves(access, id) && !self.is_unwritten(access, id) => {
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    /// The most iterations of a loop, if LLVM may unroll them all.
    fn unrolled_trips(&mut self, id: LoopId) -> Option<i128> {
        self.space.most_trips(id).filter(|&most| most <= MOST_UNROLLED)
    }

    fn moves(&mut self, access: AccessId, id: LoopId) -> bool {
        self.footprints.moves(self.space, access, id)
    }

    /// Whether LLVM, too, can see that no store of a loop changes what a load reads.
    fn is_unwritten(&mut self, load: AccessId, id: LoopId) -> bool {
        let (analysis, region) = (&mut *self.space.analysis, self.space.region);
        let function = analysis.function;
        let mut stores = region.accesses(function).filter(|&own| {
            function.accesses[own].writes && function.contains(id, function.block_of(own))
        });
        let shared = function.loops[id].depth - 1;
        stores.all(|store| analysis.screen(load, store, shared) == crate::pair::Screening::Apart)
    }
}
