//! Runs loop IR. Buffers and variables start with left-over bits, and a buffer cannot be overrun unseen.

use index_vec::IndexVec;

use super::arithmetic::{apply, from_float, truncated};
use super::{Fault, State};
use crate::model::Operation;
use crate::optimiser::loops::{
    Buffer, BufferId, Code, Op, Program, Reg, SLOT_BYTES, Shape, Step, Variable, Version,
};

const LEFT_OVER: u64 = 0x5a5a_5a5a_5a5a_5a5b;
/// A buffer's addresses start at its number, from 1, shifted by this.
const BUFFER_BITS: u32 = 48;

struct Run<'a> {
    code: &'a Code,
    state: &'a mut State,
    /// The lanes of all registers and variables, and where each starts.
    lanes: Vec<u64>,
    registers: IndexVec<Reg, usize>,
    variables: IndexVec<Variable, usize>,
    /// Each with its size. It has bytes only as far as it has been used.
    buffers: IndexVec<BufferId, (State, u64)>,
}

/// Whether the new code ran. If not, memory is as it was.
pub fn run_program(program: &Program, state: &mut State) -> Result<bool, Fault> {
    if Run::new(&program.size_tests, state).steps(&program.size_tests.steps)? == Some(false) {
        return Ok(false);
    }
    Ok(Run::new(&program.nest, state).steps(&program.nest.steps)? == Some(true))
}

impl<'a> Run<'a> {
    fn new(code: &'a Code, state: &'a mut State) -> Self {
        let mut lanes = Vec::new();
        let mut add = |shape: Shape, value: &dyn Fn(u64) -> u64| {
            lanes.extend((0..shape.lanes).map(|lane| truncated(value(lane.into()), shape.ty)));
            lanes.len() - shape.lanes as usize
        };
        let registers = code.instructions.iter().map(|own| {
            add(own.shape, &|lane| match own.op {
                Op::Constant(bits) => bits,
                Op::LaneNumbers => lane,
                Op::Input(id) => state.inputs[&id],
                _ => LEFT_OVER,
            })
        });
        let registers = registers.collect();
        let variables = code.variables.iter().map(|&shape| add(shape, &|_| LEFT_OVER)).collect();
        let buffers = code.buffers.iter().map(|_| Default::default()).collect();
        Self { code, state, lanes, registers, variables, buffers }
    }

    fn get(&self, reg: Reg, lane: u32) -> u64 {
        assert!(lane < self.code.instructions[reg].shape.lanes, "a register lacks a lane");
        self.lanes[self.registers[reg] + lane as usize]
    }

    /// Gives whether the nest ran, once that is settled.
    fn steps(&mut self, steps: &[Step]) -> Result<Option<bool>, Fault> {
        for step in steps {
            match step {
                &Step::Define(reg) => {
                    for lane in 0..self.code.instructions[reg].shape.lanes {
                        self.lanes[self.registers[reg] + lane as usize] = self.lane(reg, lane)?;
                    }
                }
                &Step::Set(variable, value) => {
                    let (shape, start) = (self.code.variables[variable], self.registers[value]);
                    assert_eq!(shape, self.code.instructions[value].shape);
                    self.lanes
                        .copy_within(start..start + shape.lanes as usize, self.variables[variable]);
                }
                Step::Store(own) => {
                    let Shape { ty, lanes } = self.code.instructions[own.value].shape;
                    for lane in 0..lanes {
                        if own.mask.is_none_or(|mask| self.get(mask, lane) != 0) {
                            let value = self.get(own.value, lane);
                            let (memory, address) = self.memory(own.address, lane, ty.bytes())?;
                            memory.write(address, ty.bytes(), value)?;
                        }
                    }
                }
                Step::Loop(own) => {
                    for number in self.get(own.first, 0) as i64..=self.get(own.last, 0) as i64 {
                        self.lanes[self.registers[own.counter]] = number as u64;
                        self.steps(&own.body)?;
                    }
                }
                Step::If(test, then, otherwise) => {
                    _ = self.steps(if self.get(*test, 0) != 0 { then } else { otherwise })?
                }
                &Step::RefuseIf(test) if self.get(test, 0) != 0 => return Ok(Some(false)),
                Step::Version(own) if self.get(own.condition, 0) != 0 => {
                    self.size_buffers(own);
                    return self.steps(&own.body).map(|_| Some(true));
                }
                Step::Hoist(_) => return Err(Fault::Foreign),
                _ => {}
            }
        }
        Ok(None)
    }

    fn size_buffers(&mut self, version: &Version) {
        let mut end = version.slot.map_or(0, |own| SLOT_BYTES[own]);
        for &id in version.buffers.iter().rev() {
            self.buffers[id].1 = match self.code.buffers[id] {
                Buffer::Stack { bytes } => bytes.into(),
                Buffer::Slot { offset } => (std::mem::replace(&mut end, offset) - offset).into(),
                Buffer::Heap { bytes } => self.get(bytes, 0),
            };
        }
    }

    fn memory(&mut self, address: Reg, lane: u32, size: u32) -> Result<(&mut State, u64), Fault> {
        let address = self.get(address, 0).wrapping_add((lane * size).into());
        let Some(number) = (address >> BUFFER_BITS).checked_sub(1) else {
            return Ok((self.state, address));
        };
        let offset = address % (1 << BUFFER_BITS);
        let end = offset + u64::from(size);
        let (buffer, _) = self
            .buffers
            .raw
            .get_mut(number as usize)
            .filter(|own| end <= own.1)
            .ok_or(Fault::OutOfBounds(address))?;
        buffer.allocate(std::iter::repeat_n(
            LEFT_OVER as u8,
            (end as usize).saturating_sub(buffer.memory.len()),
        ));
        Ok((buffer, offset))
    }

    fn lane(&mut self, reg: Reg, lane: u32) -> Result<u64, Fault> {
        let code = self.code;
        let (own, ty) = (&code.instructions[reg], code.instructions[reg].shape.ty);
        let shape = |at: usize| code.instructions[own.operands[at]].shape;
        let operand = |at: usize, lane| self.get(own.operands[at], lane);
        Ok(match &own.op {
            Op::Parameter(id, _) => self.state.inputs[id],
            Op::Buffer(id) => (id.index() as u64 + 1) << BUFFER_BITS,
            Op::HasAvx2 => 1,
            Op::HiddenOne => from_float(1.0, ty),
            &Op::Apply(operation) => {
                let mut operands = [0; 3];
                (0..own.operands.len()).for_each(|at| operands[at] = operand(at, lane));
                apply(operation, shape(own.operands.len() - 1).ty, ty, &operands)?
            }
            Op::Overflows(operation) => {
                let [a, b] = [0, 1].map(|at| operand(at, 0) as i64);
                if *operation == Operation::Add { a.checked_add(b) } else { a.checked_mul(b) }
                    .is_none()
                    .into()
            }
            Op::Offset => operand(0, 0).wrapping_add(operand(1, 0)),
            &Op::Get(variable) => self.lanes[self.variables[variable] + lane as usize],
            Op::Load { .. } if own.operands.len() > 1 && operand(1, lane) == 0 => 0,
            Op::Load { .. } => {
                let (memory, address) = self.memory(own.operands[0], lane, ty.bytes())?;
                truncated(memory.read(address, ty.bytes())?, ty)
            }
            Op::Splat => operand(0, 0),
            Op::Shuffle(picks) => operand(
                (picks[lane as usize] / shape(0).lanes) as usize,
                picks[lane as usize] % shape(0).lanes,
            ),
            &Op::Insert(at) => {
                if at == lane {
                    operand(1, 0)
                } else {
                    operand(0, lane)
                }
            }
            &Op::Extract(at) => operand(0, at),
            &Op::Reduce(operation) => (1..shape(0).lanes)
                .try_fold(operand(0, 0), |all, lane| {
                    apply(operation, ty, ty, &[all, operand(0, lane)])
                })?,
            _ => return Err(Fault::Foreign),
        })
    }
}
