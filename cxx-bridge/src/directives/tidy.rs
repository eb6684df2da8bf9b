//! Undoes what LLVM's early passes do to the shape of a loop.

use llvm_sys::LLVMOpcode::{LLVMPHI, LLVMSwitch, LLVMUnreachable};

use crate::ffi;
use crate::ir::Value;

/// The default of a switch that has every case looks like a way out of its loop. As it is never
/// taken, it may as well lead to the first case.
pub fn redirect_impossible_defaults(function: &ffi::Value) {
    for block in Value::from(function).blocks() {
        let switch = block.terminator();
        if switch.opcode() != LLVMSwitch || switch.successor_count() < 2 {
            continue;
        }
        let (default, case) = (switch.successor(0), switch.successor(1));
        if default.first_instruction().is_some_and(|first| first.opcode() == LLVMUnreachable) {
            for phi in case.instructions().take_while(|phi| phi.opcode() == LLVMPHI) {
                let edge = (0..phi.operand_count()).find(|&edge| phi.incoming_block(edge) == block);
                phi.add_incoming(
                    phi.operand(edge.expect("a phi has a value for each edge")),
                    block,
                );
            }
            switch.set_successor(0, case);
        }
    }
}
