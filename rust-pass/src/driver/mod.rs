//! Runs the [optimiser](crate::optimiser) on a function, for its pragmas or by itself, and words the
//! outcome. The host reads the function once, and then writes each [`Replacement`].

mod automatic;
mod examples;
pub mod marks;
mod outline;
mod pragmas;
mod verdicts;

use rustc_hash::FxHashSet;

pub use self::automatic::first_look;
pub use self::pragmas::Notice;
pub use self::verdicts::verdicts;
use crate::model::{BlockId, Function, Host, LoopId, Source, ValueId};
use crate::optimiser::extract::{self, Edits, Extractor, Invariants, Region};
use crate::optimiser::kernel::Kernel;
use crate::optimiser::loops::Program;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::{Compiled, Settings, Stage};
use crate::pair::Analysis;
use crate::verdict::Condition;

/// New code, to stand beside a region.
pub struct Replacement {
    /// The edge by which control enters the region, and the one by which it leaves.
    pub entry: (BlockId, BlockId),
    pub exit: (BlockId, BlockId),
    pub blocks: Vec<BlockId>,
    /// The values of the region that later code uses.
    pub results: Vec<ValueId>,
    pub program: Program,
}

/// The work on one function.
pub struct Driver<'a> {
    pub function: &'a mut Function,
    host: &'a dyn Host,
    source: &'a dyn Source,
    settings: Settings,
    printed: &'a [Stage],
    /// The stages that were asked for, of each nest.
    pub text: String,
    /// The blocks of the regions that have a replacement.
    replaced: FxHashSet<BlockId>,
}

/// One region, in a model that has been changed to suit it.
struct Subject<'a, 'f> {
    analysis: &'a mut Analysis<'f>,
    prepared: Result<(Region, Invariants), Obstacle>,
    source: &'a dyn Source,
    settings: Settings,
    printer: Printer<'a>,
}

struct Printer<'a> {
    stages: &'a [Stage],
    text: &'a mut String,
}

impl<'a> Driver<'a> {
    pub fn new(
        function: &'a mut Function,
        host: &'a dyn Host,
        source: &'a dyn Source,
        settings: Settings,
        printed: &'a [Stage],
    ) -> Self {
        Self {
            function,
            host,
            source,
            settings,
            printed,
            text: String::new(),
            replaced: FxHashSet::default(),
        }
    }

    /// A panic is a fault of ours, whose text is the error. The model is as it was afterwards.
    fn with_region<T>(
        &mut self,
        loops: &[LoopId],
        work: impl FnOnce(Subject) -> T,
    ) -> Result<T, String> {
        let mut edits = Edits::default();
        let result = crate::faults::contain(|| {
            let prepared =
                extract::prepare(self.function, self.host, loops, &self.replaced, &mut edits);
            let mut settings = self.settings;
            settings.machine.may_dispatch = settings.machine.may_dispatch
                && prepared
                    .as_ref()
                    .is_ok_and(|own| !own.0.has_compound_values(self.function, self.host));
            let analysis = &mut Analysis::new(self.function, self.host, self.settings.steps);
            let printer = Printer { stages: self.printed, text: &mut self.text };
            work(Subject { analysis, prepared, source: self.source, settings, printer })
        });
        edits.undo(self.function);
        result
    }

    /// Where a loop stands in an order in which each comes after all that can give it a value.
    fn rank(&self, id: LoopId) -> usize {
        self.function.dominators(self.function.loops[id].header).count()
    }
}

impl Printer<'_> {
    /// Gives a kernel the source's names, if it is to be printed.
    fn label(&self, kernel: &mut Kernel, analysis: &Analysis, source: &dyn Source) {
        let name = |id| source.variable(id).map_or_else(|| source.label(id), |own| own.name);
        let values = analysis.function.values.indices().filter(|_| !self.stages.is_empty());
        kernel.labels = values.map(|id| (id, name(id))).collect();
    }

    fn print(&mut self, stage: Stage, place: &str, text: impl FnOnce() -> String) {
        if self.stages.contains(&stage) {
            *self.text += &format!(
                "*** {} of the nest at {place}\n{}",
                format!("{stage:?}").to_lowercase(),
                text()
            );
        }
    }

    fn print_all(&mut self, place: &str, compiled: &Compiled, extractor: &mut Extractor) {
        for stage in [Stage::Kernel, Stage::Dependences, Stage::Schedule, Stage::Loops] {
            self.print(stage, place, || compiled.text(stage, extractor.atoms()));
        }
    }
}

fn place(source: &dyn Source, id: LoopId) -> String {
    source.nearby_location(id).map_or_else(|| source.loop_label(id), |own| own.to_string())
}

/// With the chief of what its entry checks.
fn replacement(region: &Region, compiled: Compiled) -> (Replacement, Vec<Condition>) {
    let mut conditions = Vec::new();
    for (analysed, _) in &compiled.plans {
        let (kernel, dependences) = (&analysed.kernel, &analysed.dependences);
        let first = |array| {
            kernel
                .accesses
                .iter()
                .filter(|own| own.array == array)
                .filter_map(|own| own.source)
                .min()
        };
        let pairs = dependences.separations.iter().filter_map(|&(a, b)| first(a).zip(first(b)));
        conditions.extend(pairs.map(|(a, b)| Condition::NoOverlap(a, b)));
        let rows = dependences
            .row_checks
            .iter()
            .filter_map(|own| Some((kernel.accesses[own.0].source?, own.1.clone())));
        conditions.extend(rows.map(|(access, stride)| Condition::RowFits(access, stride)));
    }
    let results = compiled.plans[0].0.kernel.results.iter().map(|own| own.0).collect();
    (
        Replacement {
            entry: region.entry,
            exit: region.exit,
            blocks: region.blocks.clone(),
            results,
            program: compiled.program,
        },
        conditions,
    )
}
