//! Finds room for the instances of a scalar that a schedule keeps alive at once.

use rustc_hash::FxHashMap;

use super::polyhedra::Member;
use super::{Lowered, Lowerer};
use crate::math::{Formula, Interval, Linear};
use crate::optimiser::kernel::{Array, ArrayId, Names};
use crate::optimiser::loops::{Buffer, BufferId, LINE_BYTES, Op, Reg, SLOT_BYTES, Shape, Variable};
use crate::optimiser::machine::Machine;
use crate::optimiser::obstacle::Obstacle;
use crate::optimiser::schedule::{Dimension, Schedule};

const STACK_BYTES: i128 = 1024;
const MOST_ON_HEAP: i128 = 1 << 25;

pub enum Home {
    /// One instance at a time. If it is private, each lane of a vector has one.
    Register { is_private: bool },
    /// An expanded scalar, with the bytes between neighbours in each dimension.
    Buffer { start: Reg, dimensions: Vec<(Dimension, Linear)> },
}

pub struct Storage {
    pub homes: FxHashMap<ArrayId, Home>,
    /// By the number of lanes.
    registers: FxHashMap<(ArrayId, u32), Variable>,
    pub buffers: Vec<BufferId>,
    /// The buffer through which partial register blocks go, and its size.
    pub stage: Option<(Reg, i128)>,
    stack_bytes: i128,
    slot_bytes: i128,
    most_slot_bytes: i128,
    may_allocate: bool,
}

impl Storage {
    pub fn new(machine: &Machine, may_allocate: bool) -> Self {
        Self {
            homes: FxHashMap::default(),
            registers: FxHashMap::default(),
            buffers: Vec::new(),
            stage: None,
            stack_bytes: 0,
            slot_bytes: 0,
            most_slot_bytes: if machine.has_slots { SLOT_BYTES[1].into() } else { 0 },
            may_allocate,
        }
    }

    pub fn slot(&self) -> Option<usize> {
        SLOT_BYTES
            .iter()
            .position(|&own| self.slot_bytes <= i128::from(own))
            .filter(|_| self.slot_bytes > 0)
    }
}

impl Lowerer<'_> {
    /// Memory for the whole of a version, on the stack or in its slot.
    pub fn buffer(&mut self, bytes: i128) -> Option<Reg> {
        let (storage, bytes) = (&mut self.storage, bytes + (-bytes).rem_euclid(LINE_BYTES.into()));
        let buffer = if storage.stack_bytes + bytes <= STACK_BYTES {
            storage.stack_bytes += bytes;
            Buffer::Stack { bytes: bytes as u32 }
        } else if storage.slot_bytes + bytes <= storage.most_slot_bytes {
            storage.slot_bytes += bytes;
            Buffer::Slot { offset: (storage.slot_bytes - bytes) as u32 }
        } else {
            return None;
        };
        Some(self.add_buffer(buffer))
    }

    fn add_buffer(&mut self, buffer: Buffer) -> Reg {
        let id = self.out.code.code.buffers.push(buffer);
        self.storage.buffers.push(id);
        self.out.code.in_version(Op::Buffer(id), Shape::ADDRESS)
    }

    pub fn register(&mut self, array: ArrayId, lanes: u32) -> Variable {
        let Array::Scalar { ty, .. } = self.kernel.arrays[array] else { unreachable!() };
        let known = self.storage.registers.entry((array, lanes));
        *known.or_insert_with(|| self.out.code.variable(Shape { ty, lanes }))
    }

    /// Whether the scalars can keep their homes under another order of a group's levels.
    pub fn has_room_for(&self, schedule: &Schedule, group: &[Member]) -> bool {
        let accesses =
            group.iter().flat_map(|own| &self.kernel.statements[own.entry.statement].accesses);
        accesses.filter(|&&own| self.kernel.is_scalar(own)).all(|&own| {
            let id = self.kernel.accesses[own].array;
            let [old, new] = [&self.schedule, schedule]
                .map(|own| own.expansion(self.kernel, self.checker.atoms, id));
            old.is_private == new.is_private
                && new.dimensions.iter().all(|own| old.dimensions.contains(own))
        })
    }

    pub fn allot_scalars(&mut self) -> Lowered {
        for (id, array) in self.kernel.arrays.iter_enumerated() {
            if let &Array::Scalar { value, ty, .. } = array {
                let home = match self.schedule.expansion(self.kernel, self.checker.atoms, id) {
                    own if own.dimensions.is_empty() => {
                        Home::Register { is_private: own.is_private }
                    }
                    own => self
                        .expand(id, own.dimensions, ty.bytes().into())
                        .ok_or(Obstacle::NoRoom(value))?,
                };
                self.storage.homes.insert(id, home);
            }
        }
        Ok(())
    }

    fn expand(&mut self, id: ArrayId, dimensions: Vec<Dimension>, size: i128) -> Option<Home> {
        let (kernel, atoms) = (self.kernel, &mut *self.checker.atoms);
        let Array::Scalar { scope, .. } = &kernel.arrays[id] else { return None };
        let (mut bytes, mut most, mut strided) = (Linear::from(size), size, Vec::new());
        for dimension in dimensions.into_iter().rev() {
            let length = match dimension.window() {
                Some(size) => size.into(),
                None => {
                    let ends = kernel.nest.upper_bounds(
                        atoms,
                        &(Linear::from(dimension.counter) + 1),
                        scope,
                    )?;
                    ends.iter().try_fold(Linear::from(1), |most, end| atoms.maximum(&most, end))?
                }
            };
            most = most.saturating_mul(atoms.range(&length).hi).min(1 << 62);
            let all = atoms.multiply(&bytes, &length)?;
            strided.push((dimension, std::mem::replace(&mut bytes, all)));
        }
        let start = match self.buffer(most) {
            Some(start) => start,
            None if self.storage.may_allocate => {
                let names = Names { kernel, atoms: self.checker.atoms };
                self.out.require(
                    names,
                    &Formula::within(&bytes, Interval::new(0, size * MOST_ON_HEAP)),
                );
                let bytes = self.out.at_entry(names, &bytes);
                self.add_buffer(Buffer::Heap { bytes })
            }
            None => return None,
        };
        Some(Home::Buffer { start, dimensions: strided })
    }
}
