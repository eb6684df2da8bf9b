//! Writes the statements of one iteration, for each copy of a register block. A value that is the
//! same in all lanes stays a scalar, and one that is the same in several copies is made once.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowerer;
use super::addresses::Place;
use super::conflicts::Conflicts;
use super::index::Arithmetic;
use super::memory::Known;
use crate::math::{Linear, Var};
use crate::model::{Operation, Order};
use crate::optimiser::kernel::{self, Names, NodeId, StatementId, Type};
use crate::optimiser::loops::{Op, Reg, ScopeId, Shape, Step, Variable};
use crate::optimiser::schedule::Entry;

/// What is added to some variables' present values.
pub type Copy = SmallVec<[(Var, i64); 3]>;

#[derive(Clone)]
pub struct Body {
    pub lanes: Option<(Var, u32)>,
    /// Each variable with how many copies it has, the outermost first.
    pub unrolled: Vec<(Var, i64)>,
    pub copy: Copy,
    pub conflicts: Rc<Conflicts>,
    /// The places that are kept in registers throughout the loop.
    pub promoted: FxHashMap<Place, Variable>,
    /// The values that no write of the body changes.
    steady: FxHashMap<(StatementId, NodeId, Copy), Reg>,
    is_steady: FxHashMap<NodeId, bool>,
    /// The others, for the statement that is being written.
    current: FxHashMap<NodeId, Reg>,
    /// The guards that are true here.
    pub holding: Vec<NodeId>,
    pub memory: Vec<Known>,
    /// What runs in this scope always runs.
    pub scope: ScopeId,
}

impl Body {
    pub fn new(lowerer: &Lowerer, lanes: Option<(Var, u32)>, unrolled: Vec<(Var, i64)>) -> Self {
        Self {
            lanes,
            unrolled,
            copy: Copy::new(),
            conflicts: lowerer.conflicts.clone(),
            promoted: FxHashMap::default(),
            steady: FxHashMap::default(),
            is_steady: FxHashMap::default(),
            current: FxHashMap::default(),
            holding: Vec::new(),
            memory: Vec::new(),
            scope: lowerer.out.code.scope(),
        }
    }

    pub fn width(&self) -> u32 {
        self.lanes.map_or(1, |own| own.1)
    }

    /// The copies that differ in some variables, in their order.
    pub fn copies(&self, is_wanted: impl Fn(Var) -> bool) -> Vec<Copy> {
        let wanted = self.unrolled.iter().filter(|own| is_wanted(own.0));
        wanted
            .map(|&(var, count)| (0..count).map(move |number| (var, number)))
            .multi_cartesian_product()
            .map(Copy::from)
            .collect()
    }

    /// The present copy, in one of its lanes.
    pub fn in_lane(&self, lane: u32) -> Copy {
        self.copy.iter().copied().chain(self.lanes.map(|own| (own.0, lane.into()))).collect()
    }
}

impl Lowerer<'_> {
    /// Whether no write of the body changes what a node gives.
    pub fn is_steady(&self, body: &mut Body, id: NodeId) -> bool {
        if let Some(&known) = body.is_steady.get(&id) {
            return known;
        }
        let kernel = self.kernel;
        let is_own = match &kernel.nodes[id].op {
            &kernel::Op::Load(access) => {
                body.conflicts.of(access).next().is_none() && !self.is_private(access)
            }
            _ => kernel.accesses_of(id).is_empty(),
        };
        let found = is_own && kernel.inputs_of(id).into_iter().all(|own| self.is_steady(body, own));
        *body.is_steady.entry(id).or_insert(found)
    }

    fn key(&mut self, body: &Body, entry: &Entry, id: NodeId) -> (StatementId, NodeId, Copy) {
        let variables = self.variables(entry, id);
        (
            entry.statement,
            id,
            body.copy.iter().copied().filter(|own| variables.contains(&own.0)).collect(),
        )
    }

    /// Gives a steady node its value for the present copy.
    pub fn provide(&mut self, body: &mut Body, entry: &Entry, id: NodeId, value: Reg) {
        let key = self.key(body, entry, id);
        body.steady.insert(key, value);
    }

    pub fn value(&mut self, body: &mut Body, entry: &Entry, id: NodeId) -> Reg {
        let key = self.is_steady(body, id).then(|| self.key(body, entry, id));
        let known = key.as_ref().map_or(body.current.get(&id), |key| body.steady.get(key));
        if let Some(&known) = known.filter(|&&own| self.out.code.is_visible(own)) {
            return known;
        }
        let value = self.compute(body, entry, id);
        match key {
            Some(key) => body.steady.insert(key, value),
            None => body.current.insert(id, value),
        };
        value
    }

    fn compute(&mut self, body: &mut Body, entry: &Entry, id: NodeId) -> Reg {
        let (kernel, node) = (self.kernel, &self.kernel.nodes[id]);
        let operands = node.operands.iter().map(|&own| self.value(body, entry, own)).collect_vec();
        let lanes = operands.iter().map(|&own| self.out.code.shape(own).lanes).max().unwrap_or(1);
        let (names, shape) =
            (Names { kernel, atoms: self.checker.atoms }, Shape { ty: node.ty, lanes });
        let code = &mut self.out.code;
        match &node.op {
            &kernel::Op::Input(value) => self.out.input(names, value, node.ty),
            &kernel::Op::Constant(bits) => code.constant(shape, bits),
            kernel::Op::HiddenOne => code.pure(Op::HiddenOne, shape, &[], None),
            kernel::Op::Index(index) => self.index(body, entry, index, node.ty),
            &kernel::Op::Pointer(base) => {
                let base = self.out.input(names, base, Type::Address);
                let address = self.out.code.offset(base, operands);
                self.out.code.apply(Operation::Reinterpret, shape, &[address])
            }
            &kernel::Op::Load(access) => {
                let guard = self.open_guard(body, entry, node.guard);
                self.read(body, entry, access, node.ty, guard)
            }
            &kernel::Op::Apply(operation) => {
                let mut operands = operands;
                if let Operation::Intrinsic("fmuladd" | "fma") = operation {
                    code.negate_vector_instead(&mut operands[..2]);
                }
                let operands = operands.iter().map(|&own| code.widen(own, lanes)).collect_vec();
                match operation.may_trap() && code.as_number(operands[1]).is_none_or(|by| by <= 0) {
                    true => code.ordered(Op::Apply(operation), shape, &operands, node.origin),
                    false => code.pure(Op::Apply(operation), shape, &operands, node.origin),
                }
            }
            kernel::Op::Foreign { replaces, accesses, may_trap } => {
                if accesses.iter().any(|&own| kernel.accesses[own].writes) {
                    body.memory.clear();
                }
                accesses.iter().for_each(|&own| self.expose(body, own, None));
                let guard = self.open_guard(body, entry, node.guard);
                let lanes = guard.map_or(lanes, |own| lanes.max(self.out.code.shape(own).lanes));
                self.lane_by_lane(Shape { lanes, ..shape }, guard, |this, lane| {
                    let (code, op, shape) =
                        (&mut this.out.code, Op::Foreign(replaces.clone()), Shape::scalar(node.ty));
                    let operands = operands.iter().map(|&own| code.lane(own, lane)).collect_vec();
                    match may_trap {
                        true => code.ordered(op, shape, &operands, node.origin),
                        false => code.pure(op, shape, &operands, node.origin),
                    }
                })
            }
        }
    }

    /// A guard's value, unless it is known to be true here.
    fn open_guard(&mut self, body: &mut Body, entry: &Entry, guard: Option<NodeId>) -> Option<Reg> {
        let is_open = |&own: &NodeId| {
            self.kernel.conjuncts(own).iter().any(|part| !body.holding.contains(part))
        };
        guard.filter(is_open).map(|own| self.value(body, entry, own))
    }

    /// Works each lane out by itself, where a guard is true. The other lanes are zero.
    pub fn lane_by_lane(
        &mut self,
        shape: Shape,
        guard: Option<Reg>,
        mut work: impl FnMut(&mut Self, u32) -> Reg,
    ) -> Reg {
        let each = (0..shape.lanes).map(|lane| match guard {
            None => work(self, lane),
            Some(guard) => {
                let test = self.out.code.lane(guard, lane);
                self.only_if(test, Shape::scalar(shape.ty), |this| work(this, lane))
            }
        });
        let each = each.collect_vec();
        if shape.lanes == 1 { each[0] } else { self.out.code.gather(shape.ty, &each) }
    }

    pub fn only_if(&mut self, test: Reg, shape: Shape, work: impl FnOnce(&mut Self) -> Reg) -> Reg {
        let code = &mut self.out.code;
        // A call that gives nothing has no bytes.
        let result =
            (shape.ty.bytes() > 0).then(|| (code.variable(shape), code.constant(shape, 0)));
        result.inspect(|&(variable, zero)| _ = code.push(Step::Set(variable, zero)));
        code.open(false);
        let (value, code) = (work(self), &mut self.out.code);
        result.inspect(|own| _ = code.push(Step::Set(own.0, value)));
        code.close_if(test);
        result.map_or(value, |own| code.get(own.0))
    }

    fn index(&mut self, body: &Body, entry: &Entry, index: &Linear, ty: Type) -> Reg {
        let line = self.line_of(entry, index);
        let narrow = |this: &mut Self, wide: Reg| match ty {
            Type::INDEX => wide,
            _ => this.out.code.apply(Operation::Resize(Order::Signed), Shape::scalar(ty), &[wide]),
        };
        let at = |this: &mut Self, lane| {
            let terms = this.terms(entry, &line, &body.in_lane(lane), &[]);
            let wide = this.out.code.sum(terms);
            narrow(this, wide)
        };
        let Some((var, lanes)) = body.lanes.filter(|own| line.moves_with(own.0)) else {
            return at(self, 0);
        };
        let shape = Shape { ty, lanes };
        let Some(slope) = line.slope(var).filter(|_| !line.curved_by.contains(&var)) else {
            return self.lane_by_lane(shape, None, at);
        };
        let slope = self.out.sum(
            Names { kernel: self.kernel, atoms: self.checker.atoms },
            slope,
            Arithmetic::Wrapping,
            &[],
        );
        let (first, slope, code) = (at(self, 0), narrow(self, slope), &mut self.out.code);
        let ([first, slope], numbers) = (
            [first, slope].map(|own| code.widen(own, lanes)),
            code.pure(Op::LaneNumbers, shape, &[], None),
        );
        let steps = code.apply(Operation::Mul, shape, &[numbers, slope]);
        code.apply(Operation::Add, shape, &[first, steps])
    }

    /// One instance of a statement, or one for each lane.
    pub fn run(&mut self, body: &mut Body, entry: &Entry) {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[entry.statement]);
        body.current.clear();
        // Where nothing can go wrong, a select is quicker than a branch.
        let is_harmless =
            statement.store.is_some_and(|own| self.variable(body, entry, own).is_some())
                && statement.nodes.iter().all(|&own| kernel.nodes[own].guard.is_none());
        let (mut tests, mut mask, held) = (Vec::new(), None, body.holding.len());
        for part in statement.guard.map_or(Vec::new(), |own| kernel.conjuncts(own)) {
            let (test, code) = (self.value(body, entry, part), &mut self.out.code);
            if mask.is_none() && !is_harmless && code.shape(test).lanes == 1 {
                code.open(false);
                tests.push(test);
                body.holding.push(part);
                continue;
            }
            mask = Some(mask.map_or(test, |so_far| {
                let lanes = code.shape(so_far).lanes.max(code.shape(test).lanes);
                let no = code.truth(false);
                let [so_far, test, no] = [so_far, test, no].map(|own| code.widen(own, lanes));
                code.select(so_far, test, no)
            }));
        }
        // A rare condition then costs no more than its test.
        if let Some(mask) = mask.filter(|_| !is_harmless) {
            tests.push(self.out.code.pure(Op::Reduce(Operation::Or), Shape::BOOL, &[mask], None));
            self.out.code.open(false);
        }
        let value = self.value(body, entry, statement.value);
        if let Some(store) = statement.store {
            self.write(body, entry, store, value, mask);
        }
        tests.into_iter().rev().for_each(|test| self.out.code.close_if(test));
        body.holding.truncate(held);
    }
}
