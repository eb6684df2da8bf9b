//! Takes a kernel through the stages: applies directives, proves the schedule, and makes loop IR.

use std::rc::Rc;

use itertools::Itertools;

use super::dependences::{Dependences, Rows};
use super::kernel::{Kernel, Names};
use super::loops::Program;
use super::lower::{self, Plan};
use super::machine::Machine;
use super::obstacle::Obstacle;
use super::planner::{Author, Model};
use super::schedule::{Checker, Request, Schedule, Violation};
use crate::directive::{Conditions, Directive};
use crate::symbolic::atoms::Atoms;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Kernel,
    Dependences,
    Candidates,
    Schedule,
    Loops,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub machine: Machine,
    /// The work allowed for one question to the solver.
    pub steps: u64,
    pub may_allocate: bool,
}

/// A kernel with its dependences.
pub struct Analysed {
    pub kernel: Rc<Kernel>,
    pub dependences: Dependences,
}

pub struct Engine {
    pub kernel: Rc<Kernel>,
    pub settings: Settings,
    rows: Rows,
    /// For any steps, and for unit steps.
    analysed: [Option<Rc<Analysed>>; 2],
}

pub struct Compiled {
    pub program: Program,
    /// In the order in which they are tried.
    pub plans: Vec<(Rc<Analysed>, Schedule)>,
}

impl From<Obstacle> for Violation {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, savable: Vec::new() }
    }
}

/// Each `when` heads the requests below it on its loop, as far as the next. The topmost comes first.
/// Requests on inner loops, and those above all `when` lines, belong to every plan.
fn plans(requests: &[Request]) -> Result<Vec<(Conditions, Vec<&Request>)>, Obstacle> {
    let is_heading = |own: &Request| matches!(own.directive, Directive::When(_));
    let outermost = requests
        .iter()
        .rposition(|own| own.loops != requests[requests.len() - 1].loops)
        .map_or(0, |at| at + 1);
    let (inner, outer) = requests.split_at(outermost);
    if inner.iter().any(is_heading) {
        return Err(Obstacle::InnerConditions);
    }
    let (headed, above) = outer.split_at(outer.iter().rposition(is_heading).map_or(0, |at| at + 1));
    let each =
        headed.split_inclusive(is_heading).rev().filter_map(|own| match own.split_last()? {
            (Request { directive: Directive::When(conditions), .. }, below) => {
                Some((conditions.clone(), below))
            }
            _ => None,
        });
    let each = each.pad_using(1, |_| (Conditions::default(), &[][..]));
    Ok(each
        .map(|(conditions, own)| (conditions, inner.iter().chain(own).chain(above).collect()))
        .collect())
}

impl Engine {
    pub fn new(kernel: Kernel, rows: Rows, settings: Settings) -> Self {
        Self { kernel: kernel.into(), settings, rows, analysed: [None, None] }
    }

    pub fn analysed(
        &mut self,
        atoms: &mut Atoms,
        has_unit_steps: bool,
    ) -> Result<Rc<Analysed>, Obstacle> {
        let has_unit_steps = has_unit_steps && !self.kernel.steps.is_empty();
        if let Some(known) = &self.analysed[usize::from(has_unit_steps)] {
            return Ok(known.clone());
        }
        let kernel = match has_unit_steps {
            true => self.kernel.with_unit_steps(atoms).ok_or(Obstacle::TooLarge)?.into(),
            false => self.kernel.clone(),
        };
        let dependences = Dependences::new(&kernel, atoms, self.rows, self.settings.steps)?;
        Ok(self.analysed[usize::from(has_unit_steps)]
            .insert(Analysed { kernel, dependences }.into())
            .clone())
    }

    /// The requests come in the order in which they apply.
    pub fn compile(
        &mut self,
        atoms: &mut Atoms,
        requests: &[Request],
    ) -> Result<Compiled, Violation> {
        let (plans, target, mut all) = (plans(requests)?, self.settings.machine, Vec::new());
        // All plans share one function.
        let may_use_avx2 = plans.iter().map(|own| own.0.may_use_avx2).all_equal_value();
        let may_use_avx2 = may_use_avx2.map_err(|_| Obstacle::MixedProcessors)?;
        let machine = if may_use_avx2 { target.dispatched() } else { target };
        for (conditions, requests) in plans {
            let analysed = self.analysed(atoms, conditions.has_unit_steps == Some(true))?;
            let Analysed { kernel, dependences } = &*analysed;
            let (mut schedule, mut checker) =
                (Schedule::original(kernel), Checker::new(kernel, dependences, atoms));
            requests.into_iter().try_for_each(|own| schedule.apply(own, &mut checker))?;
            checker.check(&schedule)?;
            let model = Model::new(kernel, dependences, atoms, &machine)?;
            // Only what is proved is kept.
            model.vectorise(&mut schedule, atoms, Author::Us, |own, scope, atoms| {
                Checker::new(kernel, dependences, atoms).keeps(own, scope)
            });
            all.push((conditions, analysed.clone(), schedule));
        }
        let each = all.iter().map(|(conditions, own, schedule)| Plan {
            conditions,
            kernel: &own.kernel,
            dependences: &own.dependences,
            schedule,
        });
        let program = lower::lower(
            &self.kernel,
            &each.collect_vec(),
            atoms,
            &machine,
            self.settings.may_allocate,
        )?;
        Ok(Compiled { program, plans: all.into_iter().map(|own| (own.1, own.2)).collect() })
    }
}

impl Compiled {
    /// The planner's candidates are its own to print.
    pub fn text(&self, stage: Stage, atoms: &Atoms) -> String {
        let each = self.plans.iter().map(|(own, schedule)| {
            let names = Names { kernel: &own.kernel, atoms };
            match stage {
                Stage::Kernel => names.kernel(),
                Stage::Dependences => own.dependences.text(names),
                Stage::Candidates => String::new(),
                Stage::Schedule => schedule.text(names),
                Stage::Loops => self.program.text(names),
            }
        });
        each.unique().join("or\n")
    }
}
