//! What the entry tests: the kernel's assumptions, those of its dependences, and a plan's conditions.

use itertools::Itertools;

use super::index::{Arithmetic, Emitter};
use super::{Lowered, Plan};
use crate::directive::Conditions;
use crate::math::Formula;
use crate::model::Operation;
use crate::optimiser::kernel::{Array, Kernel, Names};
use crate::optimiser::loops::{Code, Op, Reg, Shape};
use crate::optimiser::obstacle::Obstacle;
use crate::symbolic::atoms::Atoms;

/// Rows that are a multiple of this apart have only a few sets of a cache to share.
const COLLIDING_BYTES: i64 = 1024;
/// One element more or less does not help.
const NEARLY: i64 = 8;
/// Counts are capped at this, so that their products cannot overflow.
const LARGEST_COUNT: i64 = (1 << 31) - 1;

pub fn is_colliding(stride: i64) -> bool {
    stride.unsigned_abs() > NEARLY as u64
        && stride.wrapping_add(NEARLY) & (COLLIDING_BYTES - 1) <= 2 * NEARLY
}

pub fn size_tests(
    kernel: &Kernel,
    plans: &[Plan],
    atoms: &mut Atoms,
    uses_avx2: bool,
) -> Lowered<Code> {
    let mut out = Emitter::default();
    let each: Vec<_> = plans
        .iter()
        .map(|plan| out.conditions(kernel, plan.conditions, true, atoms))
        .try_collect()?;
    let any = out.code.any(each);
    let none = out.code.not(any);
    out.fail_if(none);
    for &probe in &kernel.probes {
        let is_fused = out.code.pure(Op::IsFused(probe), Shape::BOOL, &[], None);
        out.fail_if(is_fused);
    }
    out.decide();
    if uses_avx2 {
        let has_it = out.code.ordered(Op::HasAvx2, Shape::BOOL, &[], None);
        let lacks_it = out.code.not(has_it);
        out.fail_if(lacks_it);
        out.decide();
    }
    Ok(out.code.finish())
}

impl Emitter {
    pub fn check_assumptions(&mut self, names: Names) {
        names.kernel.assumptions.iter().for_each(|own| self.require(names, own));
        names.kernel.must_fit.iter().for_each(|own| _ = self.at_entry(names, own));
    }

    /// Unless it `chooses`, it tests only what the plan needs to be right.
    pub fn conditions(
        &mut self,
        kernel: &Kernel,
        conditions: &Conditions,
        chooses: bool,
        atoms: &mut Atoms,
    ) -> Lowered<Reg> {
        let mut tests = Vec::new();
        if let Some(are_unit) = conditions.has_unit_steps {
            let test = self.test(
                Names { kernel, atoms },
                &kernel.has_unit_steps(),
                Arithmetic::Checked,
                &[],
            );
            tests.push(if are_unit { test } else { self.code.not(test) });
        }
        if !chooses {
            return Ok(self.code.all(tests));
        }
        let mut trips = |this: &mut Self, id| {
            let trips = kernel.nest.trips(atoms, id).ok_or(Obstacle::NoBounds)?;
            let most = atoms.range(&trips).hi;
            Lowered::Ok((this.at_entry(Names { kernel, atoms }, &trips), most))
        };
        for (own, &least) in
            kernel.nest.loops.iter().zip(&conditions.trips).filter(|own| *own.1 > 1)
        {
            let (trips, least) = (trips(self, own.id)?.0, self.code.number(least));
            tests.push(self.code.at_most(least, trips));
        }
        if conditions.work > 0 {
            let [mut work, cap, least] =
                [1, LARGEST_COUNT, conditions.work].map(|own| self.code.number(own));
            for (index, &id) in kernel.deepest_loops().iter().enumerate() {
                let (mut trips, most) = trips(self, id)?;
                trips = if most > i128::from(LARGEST_COUNT) {
                    self.code.min(trips, cap)
                } else {
                    trips
                };
                work = if index > 1 { self.code.min(work, cap) } else { work };
                work = self.code.multiply(work, trips);
            }
            tests.push(self.code.at_most(least, work));
        }
        if let Some(collide) = conditions.has_colliding_strides {
            let test = self.has_colliding_strides(kernel, atoms);
            tests.push(if collide { test } else { self.code.not(test) });
        }
        Ok(self.code.all(tests))
    }

    fn has_colliding_strides(&mut self, kernel: &Kernel, atoms: &mut Atoms) -> Reg {
        let is_known = |own: &&crate::optimiser::kernel::Access| {
            own.is_checkable && matches!(kernel.arrays[own.array], Array::Strided { .. })
        };
        let slopes = kernel
            .accesses
            .iter()
            .filter(is_known)
            .flat_map(|own| kernel.nest.slopes(atoms, &own.offset, &own.loops).0);
        let strides = slopes.filter(|own| own.as_constant().is_none()).unique().collect_vec();
        let [mask, slack] = [COLLIDING_BYTES - 1, 2 * NEARLY].map(|own| self.code.number(own));
        let tests = strides.iter().map(|stride| {
            let stride = self.sum(Names { kernel, atoms }, stride, Arithmetic::Wrapping, &[]);
            let code = &mut self.code;
            let shifted = code.plus(stride, NEARLY);
            let rest = code.apply(Operation::And, Shape::INDEX, &[shifted, mask]);
            let is_small = code.equals(rest, shifted);
            let tests = [code.at_most(rest, slack), code.not(is_small)];
            code.all(tests)
        });
        let tests = tests.collect_vec();
        self.code.any(tests)
    }

    /// Whether the rows fit, and the arrays that may overlap do not.
    pub fn separations(&mut self, plan: &Plan, atoms: &Atoms) -> Reg {
        let (names, dependences) = (Names { kernel: plan.kernel, atoms }, plan.dependences);
        let rows = Formula::all(dependences.row_checks.iter().map(|own| own.2.clone()));
        let mut holds = self.test(names, &rows, Arithmetic::Checked, &[]);
        let arrays = dependences.separations.iter().flat_map(|&(a, b)| [a, b]).unique();
        let extents = arrays.map(|array| {
            let extent = &dependences.extents[&array];
            let ends = [(false, &extent.starts), (true, &extent.ends)].map(|(is_greatest, all)| {
                let extreme = all.iter().fold(None, |so_far, own| {
                    let own = self.at_entry(names, own);
                    self.code.extreme(is_greatest, so_far.into_iter().chain([own]))
                });
                extreme.expect("an array has an access")
            });
            (array, ends)
        });
        let extents: rustc_hash::FxHashMap<_, _> = extents.collect();
        for (a, b) in &dependences.separations {
            let ([start, end], [other_start, other_end]) = (extents[a], extents[b]);
            let orders = [self.code.at_most(end, other_start), self.code.at_most(other_end, start)];
            let are_apart = self.code.any(orders);
            holds = self.code.all([holds, are_apart]);
        }
        holds
    }
}
