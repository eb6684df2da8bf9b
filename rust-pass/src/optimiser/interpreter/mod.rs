//! Runs a kernel, and its loop IR, with no compiler. Tests compare the two.

mod arithmetic;
mod kernel;
mod loops;

use rustc_hash::FxHashMap;

pub use self::kernel::run_kernel;
pub use self::loops::run_program;
use crate::model::ValueId;

/// The inputs of a nest, and all the memory that it can reach. An address is an index into that.
#[derive(Clone, Default)]
pub struct State {
    pub inputs: FxHashMap<ValueId, u64>,
    pub memory: Vec<u8>,
    /// Which bytes have been read, and which written.
    pub touched: [Vec<bool>; 2],
}

/// The program has done something that is undefined.
#[derive(Debug, PartialEq)]
pub enum Fault {
    OutOfBounds(u64),
    DivisionByZero,
    /// It has an instruction that only the host knows.
    Foreign,
}

impl State {
    /// Gives the address of the new bytes.
    pub fn allocate(&mut self, bytes: impl IntoIterator<Item = u8>) -> u64 {
        let start = self.memory.len();
        self.memory.extend(bytes);
        self.touched.iter_mut().for_each(|own| own.resize(self.memory.len(), false));
        start as u64
    }

    fn bytes(&mut self, address: u64, size: u32, writes: bool) -> Result<&mut [u8], Fault> {
        let range = address as usize..(address as usize).saturating_add(size as usize);
        self.touched[usize::from(writes)]
            .get_mut(range.clone())
            .ok_or(Fault::OutOfBounds(address))?
            .fill(true);
        Ok(&mut self.memory[range])
    }

    fn read(&mut self, address: u64, size: u32) -> Result<u64, Fault> {
        Ok(self
            .bytes(address, size, false)?
            .iter()
            .rfold(0, |all, &byte| all << 8 | u64::from(byte)))
    }

    fn write(&mut self, address: u64, size: u32, bits: u64) -> Result<(), Fault> {
        self.bytes(address, size, true)?.copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        Ok(())
    }
}
