//! The engine and the planner, on kernels that are written as text. The truth is the interpreter's run
//! of the kernel itself.

mod random;

use fastrand::Rng;
use itertools::Itertools;

use super::dependences::Rows;
use super::interpreter::{State, run_kernel, run_program};
use super::kernel::{Array, Kernel, Op, Type};
use super::machine::Machine;
use super::schedule::Request;
use super::{Compiled, Engine, Selection, Settings, Stage};
use crate::directive::{Conditions, Directive};
use crate::model::{LoopId, Number};
use crate::symbolic::atoms::{Atoms, Kind};

struct Case {
    text: String,
    atoms: Atoms,
    engine: Engine,
}

fn textbook() -> impl Iterator<Item = &'static str> {
    include_str!("textbook.txt").split("\n\n")
}

fn named(name: &str) -> Case {
    Case::new(textbook().find(|own| own.starts_with(&format!("fn {name}("))).unwrap(), 32)
}

fn random_bits(random: &mut Rng, ty: Type) -> u64 {
    match ty {
        Type::Number(Number::Float) => (random.f32() * 2.0 - 0.9).to_bits().into(),
        Type::Number(Number::Double) => (random.f64() * 2.0 - 0.9).to_bits(),
        _ => random.i64(-3..100) as u64,
    }
}

impl Case {
    fn new(text: &str, vector_bytes: u32) -> Self {
        let mut atoms = Atoms::with_capacity(0);
        let kernel = Kernel::parse(text, &mut atoms).unwrap_or_else(|why| panic!("{why}:\n{text}"));
        let settings = Settings {
            machine: Machine {
                vector_bytes,
                vector_registers: if vector_bytes == 64 { 32 } else { 16 },
                ..Machine::named("znver3", vector_bytes > 16)
            },
            steps: 1_000_000,
            may_allocate: true,
        };
        Self { text: text.into(), atoms, engine: Engine::new(kernel, Rows::Guessed, settings) }
    }

    fn compile(&mut self, directives: &[Directive]) -> Option<Compiled> {
        let requests = directives
            .iter()
            .map(|own| Request { directive: own.clone(), loops: vec![LoopId::new(0)] });
        self.engine.compile(&mut self.atoms, &requests.collect_vec()).ok()
    }

    /// The topmost line applies last, as in a source file.
    fn with(&mut self, lines: &str) -> Option<Compiled> {
        self.compile(
            &lines.rsplit("; ").map(|own| Directive::from_text(own).unwrap()).collect_vec(),
        )
    }

    fn plan(&mut self) -> Option<(Vec<Directive>, Compiled)> {
        match self.engine.select(&mut self.atoms, &[LoopId::new(0)], false, None).unwrap() {
            Selection::Plan(requests, compiled) => {
                Some((requests.into_iter().map(|own| own.directive).collect(), compiled))
            }
            _ => None,
        }
    }

    /// Random arrays of so many elements, each on its own, and parameters by their names.
    fn state(
        &self,
        random: &mut Rng,
        elements: usize,
        mut parameter: impl FnMut(&str) -> u64,
    ) -> State {
        let (kernel, mut state) = (&self.engine.kernel, State::default());
        state.inputs.extend(
            kernel
                .labels
                .iter()
                .filter(|own| ["n", "m", "l", "w", "step"].contains(&&**own.1))
                .map(|own| (*own.0, parameter(own.1))),
        );
        for node in &kernel.nodes {
            if let Op::Input(id) = node.op {
                state.inputs.insert(id, random_bits(random, node.ty));
            }
        }
        let loads = kernel.nodes.iter().filter_map(|own| {
            if let Op::Load(access) = own.op { Some((access, own.ty)) } else { None }
        });
        let stores = kernel
            .statements
            .iter()
            .filter_map(|own| Some((own.store?, kernel.nodes[own.value].ty)));
        for (array, ty) in loads
            .chain(stores)
            .map(|own| (kernel.accesses[own.0].array, own.1))
            .unique_by(|own| own.0)
        {
            if let Array::Strided { pointer, .. } = kernel.arrays[array]
                && let Kind::Value { id, .. } = self.atoms[pointer].kind
            {
                let bytes = (0..elements).flat_map(|_| {
                    random_bits(random, ty).to_le_bytes().into_iter().take(ty.bytes() as usize)
                });
                let start = state.allocate(bytes);
                state.inputs.insert(id, start);
            }
        }
        state
    }

    /// Whether new code ran. If so, it has left the same bytes, and written and read no others.
    fn agrees(&self, compiled: &Compiled, start: &State, directives: &[Directive]) -> bool {
        let (mut expected, mut found) = (start.clone(), start.clone());
        let case =
            || format!("{}\n{}\n{:?}", self.text, directives.iter().rev().join("; "), start.inputs);
        if !run_program(&compiled.program, &mut found)
            .unwrap_or_else(|fault| panic!("{fault:?}\n{}", case()))
        {
            assert!(found.memory == start.memory, "it refused too late\n{}", case());
            return false;
        }
        run_kernel(&self.engine.kernel, &self.atoms, &mut expected).unwrap();
        assert!(found.memory == expected.memory, "the results differ\n{}", case());
        assert!(found.touched[1] == expected.touched[1], "other bytes were written\n{}", case());
        // A load of every other element reads the gaps too.
        let is_touched = |at: usize| expected.touched.iter().any(|own| own[at]);
        let is_gap = |at: usize| {
            (at.saturating_sub(8)..at).any(is_touched)
                && (at..(at + 9).min(start.memory.len())).any(is_touched)
        };
        let is_same = found.touched[0] == expected.touched[0];
        let read = found.touched[0].iter().take(if is_same { 0 } else { usize::MAX });
        let stray = read.positions(|&own| own).find(|&at| !is_touched(at) && !is_gap(at));
        assert_eq!(stray, None, "a byte was read that the nest never touches\n{}", case());
        true
    }
}

/// Tries random directives on one kernel. Gives how many schedules were legal and ran.
fn check(seed: u64) -> usize {
    let random = &mut Rng::with_seed(seed);
    let text = match random.u32(..4) {
        0 => random.choice(textbook().collect_vec()).unwrap().into(),
        _ => random::kernel(random),
    };
    let mut case = Case::new(&format!("// seed {seed}\n{text}"), 16 << random.u32(..3));
    let most = if case.engine.kernel.deepest_loops().len() > 2 { 20 } else { 38 };
    let sizes = &mut random.fork();
    let starts = [(); 3].map(|()| {
        case.state(random, 84 * 84, |name| match name {
            "w" => 83,
            "step" => sizes.u64(1..3),
            _ => sizes.u64(..most).max(sizes.u64(..most)),
        })
    });
    let each = (0..24).filter(|trial| {
        let directives = random::directives(random, case.engine.kernel.nest.loops.len());
        case.compile(&directives)
            .is_some_and(|own| case.agrees(&own, &starts[trial % 3], &directives))
    });
    each.count()
}

/// `SCHEDULES=1000000 SEED=1 cargo test --release -p rust-pass random_schedules` runs more.
#[test]
fn random_schedules_agree_with_their_kernels() {
    let number = |name, usual| std::env::var(name).map_or(usual, |own| own.parse().unwrap());
    let (wanted, first, mut ran) = (number("SCHEDULES", 1500), number("SEED", 0), 0);
    let seeds = (first..).take_while(|&seed| {
        ran += check(seed as u64);
        assert!(ran + 50 > seed - first, "few schedules are legal");
        ran < wanted
    });
    println!("{} kernels, {wanted} schedules", seeds.count());
}

/// The sizes cross the tiles of a machine with small caches, and leave partial blocks.
#[test]
fn plans_agree_with_their_kernels() {
    for (text, vector_bytes) in textbook().cartesian_product([16, 32, 64]) {
        let (mut case, random) = (Case::new(text, vector_bytes), &mut Rng::with_seed(1));
        case.engine.settings.machine.cache_bytes = [4 << 10, 16 << 10, 1 << 20];
        let mut directives = case.plan().unwrap_or_else(|| panic!("no plan for {text}")).0;
        for directive in &mut directives {
            if let Directive::When(own) = directive {
                *own = Conditions { has_unit_steps: own.has_unit_steps, ..Conditions::default() };
            }
        }
        let compiled = case.compile(&directives).unwrap();
        let size = if case.engine.kernel.deepest_loops().len() == 3 { 67 } else { 259 };
        let start = case.state(random, (size + 5) * (size + 5), |name| match name {
            "step" => 1,
            "m" => size as u64 + 2,
            _ => size as u64,
        });
        assert!(
            case.agrees(&compiled, &start, &directives),
            "{} does not run\n{text}",
            directives.iter().rev().join("; ")
        );
    }
}

#[test]
fn a_pasted_plan_gives_the_same_code() {
    for text in textbook() {
        let (mut planned, mut pasted) = (Case::new(text, 32), Case::new(text, 32));
        let (directives, compiled) = planned.plan().unwrap_or_else(|| panic!("no plan for {text}"));
        let again = pasted.with(&directives.iter().rev().join("; ")).unwrap();
        assert_eq!(
            compiled.text(Stage::Schedule, &planned.atoms),
            again.text(Stage::Schedule, &pasted.atoms)
        );
        assert_eq!(compiled.program.nest.instructions.len(), again.program.nest.instructions.len());
    }
}

#[test]
fn every_order_of_a_factorisation_gets_panels_and_a_register_block() {
    for name in [
        "product",
        "product_of_rows",
        "gram",
        "forward_solve",
        "backward_solve",
        "elimination",
        "doolittle",
        "cholesky",
        "cholesky_by_columns",
    ] {
        let plan = named(name).plan().unwrap().0.iter().join("; ");
        assert!(
            ["unroll_and_jam", "vectorize", "pack"].iter().all(|own| plan.contains(own)),
            "{name}: {plan}"
        );
    }
}

#[test]
fn an_innermost_loop_gets_vectors_though_its_sums_are_on_the_heap() {
    let mut case = Case::new(
        "fn sums(n: usize, a: [f64], y: [f64]) {
            for j in 0..n { let s = y[j]; for k in 0..n { s += a[k*n + j]; } y[j] = s; }
        }",
        32,
    );
    let compiled = case.with("interchange loops(2,1)").unwrap();
    assert!(compiled.plans[0].1.entries[1].lanes().is_some());
    assert!(case.agrees(&compiled, &case.state(&mut Rng::with_seed(1), 37 * 37, |_| 37), &[]));
}

#[test]
fn wrong_orders_are_refused() {
    for (name, lines) in [
        ("product", "reverse loop(3)"),
        ("product", "vectorize loop(3) width(4)"),
        ("relaxation", "vectorize loop(2) width(4)"),
        ("forward_solve", "unroll_and_jam loop(2) factor(2)"),
        ("elimination", "interchange loops(2,3,1)"),
    ] {
        assert!(named(name).with(lines).is_none(), "{name}: {lines}");
    }
    assert!(named("elimination").with("interchange loops(2,3,1); align").is_some());
}

#[test]
fn arrays_that_overlap_take_the_original() {
    let mut case = named("product");
    let (compiled, mut start) = (
        case.with("interchange loops(1,3,2)").unwrap(),
        case.state(&mut Rng::with_seed(1), 200, |_| 9),
    );
    assert!(case.agrees(&compiled, &start, &[]));
    let id = |name: &str| *case.engine.kernel.labels.iter().find(|own| own.1 == name).unwrap().0;
    start.inputs.insert(id("c"), start.inputs[&id("a")] + 80 * 8);
    assert!(!case.agrees(&compiled, &start, &[]));
}
