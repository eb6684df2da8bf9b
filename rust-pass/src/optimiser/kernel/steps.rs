//! Steps that are arguments, as `inc` is in `x[i * inc]`, or that a Fortran descriptor holds. In most
//! calls they make the array contiguous.

use super::{Array, Kernel};
use crate::math::{Formula, Linear, Term, Var};
use crate::symbolic::atoms::{Atoms, Kind};

impl Kernel {
    /// Finds the step of each array that no loop walks by a constant. Of several, it is the one that
    /// `rank` puts first, or else that of the innermost loop.
    pub fn find_steps(&mut self, atoms: &mut Atoms, rank: impl Fn(&Atoms, Var) -> i128) {
        let (mut steps, mut strides) = (Vec::new(), Vec::new());
        for (id, array) in self.arrays.iter_enumerated() {
            let (mut own, mut is_contiguous) = (Vec::new(), false);
            let accesses = self.accesses.iter().filter(|access| access.array == id);
            for access in accesses.filter(|_| matches!(array, Array::Strided { .. })) {
                let size = access.size.as_constant().unwrap_or(1);
                for slope in self.nest.slopes(atoms, &access.offset, &access.loops).0.iter().rev() {
                    is_contiguous |= slope.constant != 0;
                    if let &[Term(var, factor)] = slope.terms()
                        && matches!(atoms[var].kind, Kind::Value { .. })
                    {
                        // A descriptor gives a step in bytes.
                        own.push((var, if factor.abs() == 1 { size } else { 1 }));
                    }
                }
            }
            let step = own.iter().copied().min_by_key(|step| rank(atoms, step.0));
            let step = step.filter(|_| !is_contiguous);
            strides.extend(
                own.iter().map(|own| own.0).filter(|&var| step.is_none_or(|own| own.0 != var)),
            );
            steps.extend(step.filter(|step| !steps.contains(step)));
        }
        // The length of a loop, or of some array's rows, is no step.
        let bounds = || self.nest.loops.iter().flat_map(|own| &own.bounds);
        steps.retain(|step| {
            !strides.contains(&step.0) && !bounds().any(|bound| atoms.mentions(bound, step.0))
        });
        self.steps = steps;
    }

    /// That all steps have their usual values.
    pub fn has_unit_steps(&self) -> Formula {
        Formula::all(
            self.steps.iter().map(|&(var, usual)| Formula::zero(Linear::from(var) - usual)),
        )
    }

    /// The kernel as it is where [`Self::has_unit_steps`] holds.
    pub fn with_unit_steps(&self, atoms: &mut Atoms) -> Option<Self> {
        let mut kernel = self.clone();
        for &(var, usual) in &self.steps {
            for access in &mut kernel.accesses {
                access.offset = atoms.substitute(&access.offset, var, &usual.into())?;
            }
        }
        Some(kernel)
    }
}
