//! How addresses and values change with the levels of a schedule.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowerer;
use super::body::Copy;
use super::index::Arithmetic;
use super::storage::Home;
use crate::math::{Linear, Term, Var};
use crate::optimiser::kernel::{AccessId, Address, Array, ArrayId, Names, NodeId, Op, StatementId};
use crate::optimiser::loops::Reg;
use crate::optimiser::schedule::{Entry, is_variable};

pub type Variables = SmallVec<[Var; 6]>;

/// An integer of one statement, as far as it is a line in the levels' variables.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Line {
    /// Each is in the parameters, and none is zero.
    pub slopes: Vec<(Var, Linear)>,
    pub start: Linear,
    /// The rest, in the statement's counters and its data.
    pub curve: Linear,
    pub curved_by: Variables,
}

/// Equal places have equal addresses, within one iteration.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub path: Path,
    pub start: Linear,
}

/// How a place moves. Two on one path differ by their starts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Path {
    array: ArrayId,
    pub slopes: Vec<(Var, Linear)>,
    pub curve: Option<(StatementId, Linear, Copy)>,
}

#[derive(Default)]
pub struct Addresses {
    lines: FxHashMap<(StatementId, AccessId), Rc<Line>>,
    variables: FxHashMap<(StatementId, NodeId), Variables>,
}

impl Line {
    pub fn slope(&self, var: Var) -> Option<&Linear> {
        self.slopes.iter().find(|own| own.0 == var).map(|own| &own.1)
    }

    pub fn moves_with(&self, var: Var) -> bool {
        self.slope(var).is_some() || self.curved_by.contains(&var)
    }

    /// By how much it grows from one value of a variable to the next, if that is a constant.
    pub fn step(&self, var: Var) -> Option<i128> {
        self.slope(var)
            .map_or(Some(0), Linear::as_constant)
            .filter(|_| !self.curved_by.contains(&var))
    }

    fn variables(&self) -> Variables {
        self.slopes.iter().map(|own| own.0).chain(self.curved_by.iter().copied()).collect()
    }

    fn start_of(&self, copy: &Copy) -> Linear {
        copy.iter().fold(self.start.clone(), |start, &(var, number)| match self.slope(var) {
            Some(slope) => &start + &slope.clone().map_numbers(|own| own * i128::from(number)),
            None => start,
        })
    }
}

impl Lowerer<'_> {
    /// The sum of some expressions in the levels' variables, each times one in the parameters.
    fn add_product(&mut self, line: &mut Line, index: &Linear, stride: &Linear) -> Option<()> {
        for &Term(var, factor) in index.terms().iter().filter(|own| is_variable(own.0)) {
            let at = line.slopes.iter().position(|own| own.0 == var);
            let at = at.unwrap_or_else(|| {
                (line.slopes.push((var, Linear::default())), line.slopes.len() - 1).1
            });
            line.slopes[at].1.add_scaled(stride, factor)?;
        }
        let rest = index.only(|var, _| !is_variable(var)) + index.constant;
        line.start = &line.start + &self.checker.atoms.multiply(&rest, stride)?;
        line.slopes.retain(|own| !own.1.is_zero());
        line.slopes.sort_by_key(|own| own.0);
        Some(())
    }

    /// The variables that move some of a statement's counters.
    fn moving(&self, entry: &Entry, is_wanted: impl Fn(usize, Var) -> bool) -> Variables {
        let loops = &self.kernel.statements[entry.statement].loops;
        let wanted =
            (0..loops.len()).filter(|&at| is_wanted(at, self.kernel.nest[loops[at]].counter));
        wanted
            .flat_map(|at| entry.counters[at].vars())
            .filter(|&own| is_variable(own))
            .unique()
            .collect()
    }

    pub fn line_of(&mut self, entry: &Entry, expression: &Linear) -> Line {
        let (nest, loops) = (&self.kernel.nest, &self.kernel.statements[entry.statement].loops);
        let (slopes, rest) = nest.slopes(self.checker.atoms, expression, loops);
        let curve = rest.only(|var, _| nest.varies(self.checker.atoms, var));
        let mut line = Line { start: &rest - &curve, curve, ..Line::default() };
        let mut each = entry.counters.iter().zip(&slopes).filter(|own| !own.1.is_zero());
        if each
            .try_for_each(|(counter, slope)| self.add_product(&mut line, counter, slope))
            .is_none()
        {
            line = Line { curve: expression.clone(), ..Line::default() };
        }
        line.curved_by =
            self.moving(entry, |_, counter| self.checker.atoms.depends_on(&line.curve, counter));
        line
    }

    /// The offset of an access into its array, or into the buffer of its scalar.
    pub fn line(&mut self, entry: &Entry, id: AccessId) -> Rc<Line> {
        if let Some(known) = self.addresses.lines.get(&(entry.statement, id)) {
            return known.clone();
        }
        let (kernel, access) = (self.kernel, &self.kernel.accesses[id]);
        let mut line = Line::default();
        match (self.storage.homes.get(&access.array), &access.address) {
            (Some(Home::Buffer { dimensions, .. }), _) => {
                let each = dimensions
                    .iter()
                    .map(|own| (own.0.index(kernel, entry), own.1.clone()))
                    .collect_vec();
                for (index, stride) in each {
                    index
                        .and_then(|own| self.add_product(&mut line, &own, &stride))
                        .expect("a buffer is small");
                }
            }
            (None, Address::Offset(_)) => line = self.line_of(entry, &access.offset),
            _ => {}
        }
        for node in kernel.address_nodes(id) {
            let own = self.variables(entry, node);
            line.curved_by = line.curved_by.iter().copied().chain(own).unique().collect();
        }
        self.addresses.lines.entry((entry.statement, id)).or_insert(line.into()).clone()
    }

    /// Absent if data goes into the address.
    pub fn place(&mut self, entry: &Entry, id: AccessId, copy: &Copy) -> Option<Place> {
        let (line, access) = (self.line(entry, id), &self.kernel.accesses[id]);
        matches!(&access.address, Address::Offset(data) if data.is_empty()).then_some(())?;
        let curved =
            || copy.iter().copied().filter(|own| line.curved_by.contains(&own.0)).collect();
        let curve =
            (!line.curve.is_zero()).then(|| (entry.statement, line.curve.clone(), curved()));
        Some(Place {
            path: Path { array: access.array, slopes: line.slopes.clone(), curve },
            start: line.start_of(copy),
        })
    }

    /// The variables with which a node changes, as long as nothing is written.
    pub fn variables(&mut self, entry: &Entry, id: NodeId) -> Variables {
        if let Some(known) = self.addresses.variables.get(&(entry.statement, id)) {
            return known.clone();
        }
        let kernel = self.kernel;
        let mut all = match &kernel.nodes[id].op {
            Op::Index(index) => self.line_of(entry, index).variables(),
            &Op::Load(access) => match &kernel.arrays[kernel.accesses[access].array] {
                Array::Scalar { scope, .. } => self.moving(entry, |at, _| at < scope.len()),
                _ => self.line(entry, access).variables(),
            },
            _ => Variables::new(),
        };
        for input in kernel.inputs_of(id) {
            all.extend(self.variables(entry, input));
        }
        let all = all.into_iter().unique().collect();
        self.addresses.variables.entry((entry.statement, id)).or_insert(all).clone()
    }

    /// The terms of a line for one copy, modulo 2^64. `data` has the values of its data.
    pub fn terms(
        &mut self,
        entry: &Entry,
        line: &Line,
        copy: &Copy,
        data: &[(Var, Reg)],
    ) -> Vec<Reg> {
        let (kernel, out) = (self.kernel, &mut *self.out);
        let (names, start) = (Names { kernel, atoms: self.checker.atoms }, line.start_of(copy));
        let constant = out.code.number(start.constant as i64);
        let mut terms =
            vec![constant, out.sum(names, &start.only(|_, _| true), Arithmetic::Wrapping, &[])];
        for (var, slope) in &line.slopes {
            let slope = out.sum(names, slope, Arithmetic::Wrapping, &[]);
            terms.push(out.code.multiply(self.bound[var], slope));
        }
        let mut bindings = data.to_vec();
        for (&id, value) in kernel.statements[entry.statement].loops.iter().zip(&entry.counters) {
            if names.atoms.depends_on(&line.curve, kernel.nest[id].counter) {
                let shift = copy
                    .iter()
                    .map(|&(var, number)| value.factor(var) * i128::from(number))
                    .sum::<i128>();
                let rest = value.only(|var, _| !is_variable(var)) + (value.constant + shift);
                let mut parts = vec![out.sum(names, &rest, Arithmetic::Wrapping, &[])];
                let moving = value.terms().iter().filter(|own| is_variable(own.0));
                parts.extend(
                    moving
                        .map(|&Term(var, factor)| out.code.times(self.bound[&var], factor as i64)),
                );
                bindings.push((kernel.nest[id].counter, out.code.sum(parts)));
            }
        }
        terms.push(out.sum(names, &line.curve, Arithmetic::Wrapping, &bindings));
        terms
    }
}
