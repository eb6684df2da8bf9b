//! Makes loop IR from a kernel and its proved schedules.
//!
//! | File | Job |
//! |---|---|
//! | `index` | integer expressions |
//! | `checks` | what the entry tests |
//! | `storage` | room for scalars |
//! | `polyhedra`, `scan` | loops that visit a schedule's instances in order |
//! | `skipping` | tests that can stand outside a loop |
//! | `block`, `edges` | the innermost loop with its register block, and the iterations that lack part of that |
//! | `conflicts` | which accesses of a block can meet |
//! | `accumulators`, `padding`, `panels` | what a block keeps in registers, and what it reads from copies |
//! | `body`, `memory`, `addresses` | one iteration, as scalars or vectors |

mod accumulators;
mod addresses;
mod block;
mod body;
mod checks;
mod conflicts;
mod edges;
mod index;
mod memory;
mod padding;
mod panels;
mod polyhedra;
mod scan;
mod skipping;
mod storage;

use rustc_hash::{FxHashMap, FxHashSet};

use self::addresses::Addresses;
pub use self::block::{MOST_UNROLLED_NODES, MOST_UNROLLED_TRIPS};
pub use self::checks::is_colliding;
use self::conflicts::Conflicts;
use self::index::Emitter;
pub use self::memory::PART_BYTES;
use self::panels::Reset;
use self::polyhedra::Context;
use self::storage::Storage;
use super::dependences::Dependences;
use super::kernel::{Kernel, Names, StatementId};
use super::loops::{Program, Reg, Step, Version};
use super::machine::Machine;
use super::obstacle::Obstacle;
use super::schedule::{Checker, Schedule};
use crate::directive::Conditions;
use crate::math::Var;
use crate::symbolic::atoms::Atoms;

/// All that new code may add to the stack.
const MOST_FRAME_BYTES: u32 = 4096;
/// Past this many instructions, LLVM would take seconds.
const MOST_INSTRUCTIONS: usize = 60_000;

/// One way to run a nest. The first whose conditions hold is taken.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub conditions: &'a Conditions,
    /// With unit steps, if the conditions ask for them.
    pub kernel: &'a Kernel,
    pub dependences: &'a Dependences,
    pub schedule: &'a Schedule,
}

type Lowered<T = ()> = Result<T, Obstacle>;

/// The work on one plan.
struct Lowerer<'a> {
    kernel: &'a Kernel,
    checker: Checker<'a>,
    schedule: Schedule,
    machine: &'a Machine,
    out: &'a mut Emitter,
    storage: Storage,
    addresses: Addresses,
    context: Context,
    /// Those of the whole nest.
    conflicts: std::rc::Rc<Conflicts>,
    /// The present values of the schedule's variables.
    bound: FxHashMap<Var, Reg>,
    /// The loops that run over only a part of their range here.
    clipped: FxHashMap<Var, [Reg; 2]>,
    /// We are at an edge, which gets as little code as will do.
    is_compact: bool,
    resets: Vec<Reset>,
    has_panels: bool,
    in_cores: FxHashSet<StatementId>,
}

/// `kernel` is the one whose steps may be anything. Only a directive `may_allocate`.
pub fn lower(
    kernel: &Kernel,
    plans: &[Plan],
    atoms: &mut Atoms,
    machine: &Machine,
    may_allocate: bool,
) -> Lowered<Program> {
    let uses_avx2 = machine.is_dispatched();
    let size_tests = checks::size_tests(kernel, plans, atoms, uses_avx2)?;
    let (mut out, mut has_cores) = (Emitter::default(), true);
    out.check_assumptions(Names { kernel, atoms });
    for plan in plans {
        let is_chosen = out.conditions(kernel, plan.conditions, plans.len() > 1, atoms)?;
        let storage = Storage::new(machine, may_allocate);
        out.code.open(false);
        let are_apart = out.separations(plan, atoms);
        let mut lowerer = Lowerer {
            kernel: plan.kernel,
            checker: Checker::new(plan.kernel, plan.dependences, atoms),
            schedule: plan.schedule.clone(),
            machine,
            out: &mut out,
            storage,
            addresses: Addresses::default(),
            context: Context::default(),
            conflicts: Conflicts::anywhere(plan.dependences).into(),
            bound: FxHashMap::default(),
            clipped: FxHashMap::default(),
            is_compact: false,
            resets: Vec::new(),
            has_panels: false,
            in_cores: FxHashSet::default(),
        };
        lowerer.allot_scalars()?;
        lowerer.scan_all()?;
        let mut levels = plan.schedule.entries.iter().flat_map(|entry| &entry.levels);
        if !lowerer.has_panels && levels.any(|level| level.packs) {
            return Err(Obstacle::NothingToPack);
        }
        let mut statements = kernel.statements.iter_enumerated();
        let depth = kernel.deepest_loops().len();
        has_cores &=
            statements.all(|(id, own)| own.loops.len() < depth || lowerer.in_cores.contains(&id));
        let results = kernel.results.iter().map(|own| lowerer.register(own.1, 1)).collect();
        let (slot, buffers) = (lowerer.storage.slot(), lowerer.storage.buffers);
        let (body, condition) = (out.code.close(), out.code.all([is_chosen, are_apart]));
        out.decide();
        out.code.push(Step::Version(Box::new(Version { condition, buffers, slot, body, results })));
    }
    let nest = out.code.finish();
    if nest.frame_bytes(machine.vector_bytes, machine.vector_registers) > MOST_FRAME_BYTES {
        return Err(Obstacle::LargeFrame);
    }
    Ok(Program { size_tests, nest, has_cores, uses_avx2 })
}
