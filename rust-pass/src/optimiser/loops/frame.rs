//! Bounds the stack that new code takes: its buffers, and the values that registers cannot hold.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::{Buffer, Code, Op, Reg, Shape, Step, Variable};

/// Return addresses, saved registers, arguments and alignment.
const FIXED_BYTES: u32 = 512;
/// The back end gives an address or an index copies of its own to step through loops. An offset gets twice as many.
const SCALAR_BYTES: u32 = 12;

/// The steps from a value's definition to its last use.
#[derive(Clone, Copy)]
struct Life {
    start: usize,
    end: usize,
}

struct Lives<'a> {
    code: &'a Code,
    time: usize,
    registers: IndexVec<Reg, Option<Life>>,
    variables: IndexVec<Variable, Option<Life>>,
    /// The values that variables had before they were set again.
    ended: Vec<(Option<Life>, Variable)>,
    /// The loops that we are in, outermost first.
    loops: Vec<Life>,
}

fn length(steps: &[Step]) -> usize {
    steps.iter().map(|step| 1 + step.inner().map(length).iter().sum::<usize>()).sum()
}

/// What a loop uses from before it lives to its end.
fn extend(life: &mut Option<Life>, time: usize, loops: &[Life]) {
    let life = life.get_or_insert(Life { start: time, end: time });
    let end = loops.iter().find(|own| own.start > life.start).map_or(time, |own| own.end);
    life.end = life.end.max(end);
}

impl Lives<'_> {
    fn walk(&mut self, steps: &[Step]) {
        for step in steps {
            self.time += 1;
            let (mut registers, mut variable) = (Vec::new(), None);
            match step {
                &Step::Define(reg) => {
                    let own = &self.code.instructions[reg];
                    registers.extend(own.operands.iter().chain([&reg]));
                    variable = if let Op::Get(own) = own.op { Some(own) } else { None };
                }
                &Step::Set(own, value) => {
                    let old = self.variables[own].take_if(|life| life.end < self.time);
                    self.ended.extend(old.map(|life| (Some(life), own)));
                    (registers, variable) = (vec![value], Some(own));
                }
                Step::Store(own) => {
                    registers.extend([own.address, own.value].into_iter().chain(own.mask))
                }
                &Step::If(test, ..) | &Step::RefuseIf(test) => registers.push(test),
                Step::Loop(own) => {
                    extend(&mut self.registers[own.counter], self.time - 1, &self.loops);
                    self.loops.push(Life { start: self.time, end: self.time + length(&own.body) });
                    registers.extend([own.first, own.last, own.counter]);
                }
                Step::Version(_) | Step::Hoist(_) | Step::Nothing => {}
            }
            for reg in registers {
                let is_input = matches!(self.code.instructions[reg].op, Op::Input(_));
                let life = &mut self.registers[reg];
                *life = life.or(is_input.then_some(Life { start: 0, end: 0 }));
                extend(life, self.time, &self.loops);
            }
            variable
                .into_iter()
                .for_each(|own| extend(&mut self.variables[own], self.time, &self.loops));
            step.inner().into_iter().for_each(|inner| self.walk(inner));
            if let Step::Loop(_) = step {
                self.loops.pop();
            }
        }
    }
}

impl Code {
    /// On a machine with so many vector registers of this size.
    pub fn frame_bytes(&self, vector_bytes: u32, registers: u32) -> u32 {
        let mut lives = Lives {
            code: self,
            time: 0,
            registers: index_vec![None; self.instructions.len()],
            variables: index_vec![None; self.variables.len()],
            ended: Vec::new(),
            loops: Vec::new(),
        };
        lives.walk(&self.steps);
        // A mask takes as much as the values that it was made from.
        let bytes = |Shape { ty, lanes }| match lanes {
            1 => ty.bytes().max(SCALAR_BYTES),
            _ => (lanes * if ty.is_dense() { ty.bytes() } else { 4 }).next_multiple_of(16),
        };
        let offsets = self.instructions.iter().filter(|own| own.op == Op::Offset);
        let offsets: FxHashSet<_> = offsets.map(|own| own.operands[1]).collect();
        let sizes = self.instructions.iter_enumerated().map(|(reg, own)| match own.op {
            Op::Constant(_) | Op::LaneNumbers => 0,
            _ if offsets.contains(&reg) => 2 * SCALAR_BYTES,
            Op::Splat => bytes(own.shape).min(vector_bytes),
            _ => bytes(own.shape),
        });
        let sizes = sizes.chain(self.variables.iter().copied().map(bytes));
        let mut changes = vec![0i64; lives.time + 2];
        let ended = lives.ended.iter().map(|(life, own)| (life, bytes(self.variables[*own])));
        for (life, size) in lives.registers.iter().chain(&lives.variables).zip(sizes).chain(ended) {
            if let Some(Life { start, end }) = *life {
                changes[start] += i64::from(size);
                changes[end] -= i64::from(size);
            }
        }
        let live =
            changes.iter().scan(0, |live, change| Some(*live + change).inspect(|now| *live = *now));
        let spilled = live.max().unwrap_or(0) - i64::from(vector_bytes * registers / 2);
        let buffers = self
            .buffers
            .iter()
            .map(|own| if let Buffer::Stack { bytes } = own { *bytes } else { 0 });
        (FIXED_BYTES + buffers.sum::<u32>())
            .saturating_add(spilled.max(0).try_into().unwrap_or(u32::MAX))
    }
}
