//! Reads a [`Kernel`] out of a function's model. No later stage looks at the model.

mod arrays;
mod bounds;
mod control;
mod footprints;
mod graph;
mod inputs;
mod invariants;
mod region;
mod rounding;
mod scalars;
mod statements;

use rustc_hash::FxHashSet;

use self::bounds::Space;
use self::footprints::Footprints;
use self::graph::Graph;
use self::inputs::{Inputs, Setting};
pub use self::invariants::{Edits, Invariants, hoist};
pub use self::region::Region;
use self::rounding::Rounding;
use super::kernel::Kernel;
use super::machine::environment;
use super::obstacle::Obstacle;
use crate::model::{BlockId, Function, Host, LoopId, Op, ValueId};
use crate::pair::Analysis;
use crate::symbolic::atoms::{Atoms, Kind};

/// Finds the region of some sibling loops, and changes the model to suit it. New code will stand
/// beside the `replaced` blocks.
pub fn prepare(
    function: &mut Function,
    host: &dyn Host,
    loops: &[LoopId],
    replaced: &FxHashSet<BlockId>,
    edits: &mut Edits,
) -> Result<(Region, Invariants), Obstacle> {
    let region = Region::new(function, loops)?;
    environment::check(&host.environment()).map_err(Obstacle::Unfamiliar)?;
    region.check_instructions(function, host)?;
    invariants::hide_earlier_values(function, &region, replaced, edits);
    let invariants = hoist(function, host, &region, edits);
    Ok((region, invariants))
}

pub struct Extractor<'a, 'f> {
    inputs: Inputs<'a, 'f>,
    footprints: Footprints,
    rounding: Rounding,
}

impl<'a, 'f> Extractor<'a, 'f> {
    pub fn new(
        analysis: &'a mut Analysis<'f>,
        region: &'a Region,
        invariants: &'a Invariants,
    ) -> Result<Self, Obstacle> {
        if region.blocks.iter().any(|&block| analysis.symbols().flow.is_repeated(block)) {
            return Err(Obstacle::Irreducible);
        }
        let mut space = Space::new(analysis, region).map_err(Obstacle::Uncounted)?;
        let footprints = Footprints::new(&mut space);
        let rounding = rounding::settle(&mut space, &footprints)?;
        Ok(Self { inputs: Inputs::new(space, invariants), footprints, rounding })
    }

    pub fn analysis(&mut self) -> &mut Analysis<'f> {
        self.inputs.space.analysis
    }

    pub fn atoms(&mut self) -> &mut Atoms {
        self.inputs.space.atoms()
    }

    pub fn footprint(
        &self,
        id: crate::model::AccessId,
    ) -> Option<crate::domain::footprint::Footprint> {
        self.footprints.footprint(id).cloned()
    }

    /// Each statement repeats the reads that it needs, but for the `saved` values. Those are read
    /// once, where the original reads them, and kept in scalars.
    pub fn kernel(&mut self, saved: &FxHashSet<ValueId>) -> Result<Kernel, Obstacle> {
        let mut saved = saved.clone();
        let mut kernel = loop {
            let kernel = Graph::build(&mut self.inputs, &self.footprints, &self.rounding, &saved)?;
            let (count, inputs) = (saved.len(), &mut self.inputs);
            saved.extend(statements::long_chains(&kernel));
            let freezes = statements::repeated_freezes(&kernel, inputs).into_iter();
            let mut has_hoisted = false;
            for id in freezes {
                match inputs.make_available(id) {
                    Some(()) => has_hoisted = true,
                    None => _ = saved.insert(id),
                }
            }
            if saved.len() == count && !has_hoisted {
                break kernel;
            }
        };
        let (function, inputs) = (self.inputs.space.analysis.function, &mut self.inputs);
        for bound in inputs.space.nest.loops.clone().iter().flat_map(|own| &own.bounds) {
            inputs.admit_parameters(bound).ok_or(Obstacle::NoBounds)?;
        }
        kernel.assumptions = inputs.space.checks.clone();
        for check in &kernel.assumptions {
            inputs.admit_formula(check, Setting::Entry).ok_or(Obstacle::NoBounds)?;
        }
        kernel.nest = inputs.space.nest.clone();
        (kernel.hoisted, kernel.must_fit) = (inputs.hoisted.clone(), inputs.must_fit.clone());
        kernel.probes = self.rounding.probes.clone();
        // A descriptor lists the step of its first dimension first.
        let place_in_memory = |atoms: &Atoms, var| {
            let Kind::Value { id, .. } = atoms[var].kind else { return 0 };
            let Op::Load(access) = function.values[id].op else { return 0 };
            self.footprints.footprint(access).map_or(0, |own| own.address.constant)
        };
        kernel.find_steps(inputs.space.atoms(), place_in_memory);
        Ok(kernel)
    }
}
