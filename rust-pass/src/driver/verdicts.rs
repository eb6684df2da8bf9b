//! The verdicts on nests that no loop pass has seen yet.

use crate::model::{Function, Host, LoopId, Source};
use crate::optimiser::extract::{self, Edits, Region};
use crate::pair::{Analysis, Screening};
use crate::report::{self, Remark};

/// Those on a loop and on all inside it.
pub fn verdicts(
    function: &mut Function,
    host: &dyn Host,
    source: &dyn Source,
    id: LoopId,
    steps: u64,
) -> Vec<Remark> {
    let judge = |analysis: &mut Analysis| {
        let function = analysis.function;
        report::remarks_on(analysis, source, |own| {
            function.contains(id, function.loops[own].header)
        })
    };
    with_invariants_hoisted(function, host, id, steps, judge)
        .unwrap_or_else(|| judge(&mut Analysis::new(function, host, steps)))
}

/// Makes up for the hoisting that LLVM has yet to do. Absent if a store may change what would be hoisted.
fn with_invariants_hoisted(
    function: &mut Function,
    host: &dyn Host,
    id: LoopId,
    steps: u64,
    judge: impl Fn(&mut Analysis) -> Vec<Remark>,
) -> Option<Vec<Remark>> {
    let (region, mut edits) = (Region::new(function, &[id]).ok()?, Edits::default());
    let invariants = extract::hoist(function, host, &region, &mut edits);
    let mut analysis = Analysis::new(function, host, steps);
    let stores =
        Vec::from_iter(region.accesses(function).filter(|&own| function.accesses[own].writes));
    let are_steady = invariants.values().filter_map(|own| own.load).all(|load| {
        let is_apart = |&store: &_| {
            analysis.types_differ(load, store)
                || analysis.screen(load, store, region.depth) == Screening::Apart
        };
        stores.iter().all(is_apart)
    });
    let remarks = are_steady.then(|| judge(&mut analysis));
    drop(analysis);
    edits.undo(function);
    remarks
}
