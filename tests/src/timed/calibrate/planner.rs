//! Shows a generated kernel to the planner that is linked in. The plugin's own planner plays no part.

use anyhow::{Result, anyhow};
use rust_pass::Atoms;
use rust_pass::directive::{Conditions, Directive};
use rust_pass::model::{Environment, LoopId};
use rust_pass::optimiser::dependences::Rows;
use rust_pass::optimiser::machine::{Machine, Registers};
use rust_pass::optimiser::planner::{Author, Model, Profile, Scenario};
use rust_pass::optimiser::schedule::Request;
use rust_pass::optimiser::{self, Engine, Settings, is_colliding};

use super::timings::Processor;
use crate::timed::case::{self, Case};
use crate::timed::kernel::{Kernel, loops};
use crate::timed::write;

const SOLVER_STEPS: u64 = 1_000_000;

pub struct Planned {
    atoms: Atoms,
    engine: Engine,
    pub original: Profile,
    /// The lines of each, the topmost first. The best comes first.
    pub candidates: Vec<Vec<String>>,
}

fn machine(processor: &Processor) -> Machine {
    let environment = Environment {
        triple: "x86_64-unknown-linux-gnu".into(),
        pointer_bits: 64,
        attributes: processor.attributes.clone(),
        calling_convention: 0,
        has_collector: false,
        may_be_inlined: false,
        is_for_lto: false,
    };
    let registers =
        Registers { vector_bytes: processor.vector_bytes, count: processor.vector_registers };
    Machine::new(&environment, registers, None)
}

fn roots() -> Vec<LoopId> {
    vec![LoopId::new(0)]
}

/// Those that the model has a scenario for: steps are 1, and tests nearly all pass or all fail.
pub fn cases(kernel: &Kernel) -> Vec<Case<'_>> {
    let mut cases = case::all(kernel);
    cases.retain(|case| !case.has_tests() || !(0.1..0.9).contains(&case.density));
    cases.iter_mut().for_each(|case| case.step = 1);
    cases
}

pub fn scenario(case: &Case) -> Scenario {
    Scenario {
        trips: loops(&case.kernel.body).iter().map(|own| own.most_trips(&case.sizes)).collect(),
        has_colliding_strides: case.row_bytes().any(is_colliding),
        passes_tests: !case.has_tests() || case.density > 0.5,
    }
}

impl Planned {
    /// Absent if the kernel has no fixture, or if the planner would leave it without a look.
    pub fn new(kernel: &Kernel, processor: &Processor) -> Result<Option<Self>> {
        let Some(text) = write::fixture(kernel) else { return Ok(None) };
        let mut atoms = Atoms::with_capacity(0);
        let parsed = optimiser::kernel::Kernel::parse(&text, &mut atoms)
            .map_err(|why| anyhow!("seed {}: {why}:\n{text}", kernel.seed))?;
        let settings =
            Settings { machine: machine(processor), steps: SOLVER_STEPS, may_allocate: false };
        Ok(Self::plan(Engine::new(parsed, Rows::Guessed, settings), atoms))
    }

    fn plan(mut engine: Engine, mut atoms: Atoms) -> Option<Self> {
        let (candidates, original) = engine.candidates(&mut atoms, &roots()).ok()?;
        let conditions = Conditions { has_unit_steps: Some(true), ..Conditions::default() };
        let heading = (!engine.kernel.steps.is_empty()).then_some(Directive::When(conditions));
        let candidates = candidates.iter().map(|candidate| {
            let lines = heading.iter().chain(candidate.directives.iter().rev());
            lines.map(Directive::to_string).collect()
        });
        Some(Self { candidates: candidates.collect(), atoms, engine, original })
    }

    /// Of any lines that the engine accepts, whether or not the planner still proposes them.
    pub fn profile(&mut self, lines: &[String]) -> Option<Profile> {
        let requests = lines.iter().rev().map(|line| {
            Some(Request { directive: Directive::from_text(line).ok()?, loops: roots() })
        });
        let (requests, atoms) = (requests.collect::<Option<Vec<_>>>()?, &mut self.atoms);
        let (analysed, schedule) = self.engine.compile(atoms, &requests).ok()?.plans.pop()?;
        let machine = self.engine.settings.machine;
        let model = Model::new(&analysed.kernel, &analysed.dependences, atoms, &machine).ok()?;
        Some(model.profile(&schedule, atoms, Author::Us, |_| true))
    }
}

#[test]
fn every_fixture_parses() {
    for text in (0..2000).filter_map(|seed| write::fixture(&crate::timed::generate::kernel(seed))) {
        let parsed = optimiser::kernel::Kernel::parse(&text, &mut Atoms::with_capacity(0));
        assert_eq!(parsed.err(), None, "{text}");
    }
}
