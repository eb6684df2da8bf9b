//! Runs a kernel in the source's order, one instance at a time.

use rustc_hash::FxHashMap;

use super::arithmetic::{apply, from_float, truncated};
use super::{Fault, State};
use crate::math::{Formula, Linear, Var, floor_div};
use crate::optimiser::kernel::{AccessId, Address, Array, ArrayId, Kernel, NodeId, Op, Statement};
use crate::symbolic::atoms::{Atoms, Kind};

struct Run<'a> {
    kernel: &'a Kernel,
    atoms: &'a Atoms,
    state: &'a mut State,
    /// The present values of the counters, and of the data in addresses.
    values: FxHashMap<Var, i128>,
    scalars: FxHashMap<ArrayId, u64>,
}

pub fn run_kernel(kernel: &Kernel, atoms: &Atoms, state: &mut State) -> Result<(), Fault> {
    let (values, scalars) = Default::default();
    Run { kernel, atoms, state, values, scalars }.statements(&kernel.statements.raw, 0)
}

impl Atoms {
    /// `known` has the values of the atoms that have no parts.
    pub fn evaluate(&self, expression: &Linear, known: &dyn Fn(Var) -> i128) -> i128 {
        let value = |var: Var| match &self[var].kind {
            Kind::Product(factors) => {
                factors.iter().map(|&own| self.evaluate(&own.into(), known)).product()
            }
            Kind::Floor { of, by, .. } => floor_div(self.evaluate(of, known), *by),
            Kind::Choice { when, then, otherwise, .. } => {
                let holds = when.map(&mut |side| Some(self.evaluate(side, known).into()))
                    == Some(Formula::TRUE);
                self.evaluate(if holds { then } else { otherwise }, known)
            }
            _ => known(var),
        };
        expression.constant
            + expression.terms().iter().map(|term| value(term.0) * term.1).sum::<i128>()
    }
}

impl Run<'_> {
    fn number(&self, expression: &Linear) -> i128 {
        self.atoms.evaluate(expression, &|var| match self.atoms[var].kind {
            Kind::Value { id, .. } if let Some(&input) = self.state.inputs.get(&id) => {
                (input as i64).into()
            }
            _ => self.values[&var],
        })
    }

    fn statements(&mut self, statements: &[Statement], depth: usize) -> Result<(), Fault> {
        for group in statements.chunk_by(|a, b| a.loops.get(depth) == b.loops.get(depth)) {
            let Some(own) = group[0].loops.get(depth).map(|&id| &self.kernel.nest[id]) else {
                group.iter().try_for_each(|own| self.statement(own))?;
                continue;
            };
            for iteration in 0.. {
                self.values.insert(own.counter, iteration);
                if own.bounds.iter().any(|bound| self.number(bound) < 0) {
                    break;
                }
                self.statements(group, depth + 1)?;
            }
        }
        Ok(())
    }

    fn holds(&mut self, guard: Option<NodeId>) -> Result<bool, Fault> {
        guard.map_or(Ok(true), |own| Ok(self.value(own)? != 0))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Fault> {
        if !self.holds(statement.guard)? {
            return Ok(());
        }
        let (value, store) = (self.value(statement.value)?, statement.store.ok_or(Fault::Foreign)?);
        match self.address(store)? {
            Some(address) => {
                self.state.write(address, self.kernel.nodes[statement.value].ty.bytes(), value)?
            }
            None => _ = self.scalars.insert(self.kernel.accesses[store].array, value),
        }
        Ok(())
    }

    /// A scalar has none.
    fn address(&mut self, id: AccessId) -> Result<Option<u64>, Fault> {
        let access = &self.kernel.accesses[id];
        match (&self.kernel.arrays[access.array], &access.address) {
            (Array::Scalar { .. }, _) => Ok(None),
            (&Array::Strided { pointer, .. }, Address::Offset(data)) => {
                for &(var, node) in data {
                    let value = self.value(node)? as i64;
                    self.values.insert(var, value.into());
                }
                Ok(Some(self.number(&(&access.offset + &pointer.into())) as u64))
            }
            (_, &Address::Computed(node)) => self.value(node).map(Some),
            _ => Err(Fault::Foreign),
        }
    }

    fn value(&mut self, id: NodeId) -> Result<u64, Fault> {
        let (kernel, node) = (self.kernel, &self.kernel.nodes[id]);
        if !self.holds(node.guard)? {
            return Ok(0);
        }
        let mut operands = [0; 3];
        for (value, &own) in operands.iter_mut().zip(&node.operands) {
            *value = self.value(own)?;
        }
        let bits = match &node.op {
            Op::Input(id) => self.state.inputs[id],
            &Op::Constant(bits) => bits,
            Op::HiddenOne => from_float(1.0, node.ty),
            Op::Index(index) => self.number(index) as u64,
            Op::Pointer(base) => self.state.inputs[base].wrapping_add(operands[0]),
            &Op::Load(access) => match self.address(access)? {
                Some(address) => self.state.read(address, node.ty.bytes())?,
                None => self.scalars.get(&kernel.accesses[access].array).copied().unwrap_or(0),
            },
            &Op::Apply(operation) => {
                let from = kernel.nodes[node.operands[node.operands.len() - 1]].ty;
                apply(operation, from, node.ty, &operands)?
            }
            Op::Foreign { .. } => return Err(Fault::Foreign),
        };
        Ok(truncated(bits, node.ty))
    }
}
