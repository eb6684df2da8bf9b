//! Turns the markers that the pragma leaves in the IR into metadata.
//!
//! The pragma stands for `if (__builtin_annotation(0, "...") && 0) {} else`, so its statement is
//! what the branch's second successor dominates.

use llvm_sys::LLVMOpcode::LLVMCall;
use rust_pass::directive::{Directive, Marker};
use rust_pass::model::{BlockId, Function};

use super::record::{CLAUSE, CLAUSES, KEEP, PENDING, Record};
use crate::ffi::{self, NoticeKind, Place};
use crate::flags::Options;
use crate::host::Subject;
use crate::ir::{self, Value};
use crate::loops::Latches;
use crate::metadata::Module;
use crate::reader::Detail;

fn marker(call: Value) -> Option<Marker> {
    let is_annotation = call.is_instruction()
        && call.opcode() == LLVMCall
        && call.callee()?.intrinsic_id() == ir::intrinsic_id("llvm.annotation");
    Marker::from_text(
        &Value::from(ffi::withoutCasts(is_annotation.then(|| call.operand(1))?.cxx())).as_text()?,
    )
}

/// # Safety
/// `module` must be live.
pub unsafe fn marked_functions(module: *const ffi::Module) -> Vec<ffi::Marked> {
    let (module, annotation) =
        (Module(module.cast_mut().cast()), ir::intrinsic_id("llvm.annotation"));
    let calls = module
        .functions()
        .filter(|function| function.intrinsic_id() == annotation)
        .flat_map(Value::users);
    let marked: rustc_hash::FxHashSet<_> =
        calls.filter(|&call| marker(call).is_some()).map(|call| call.parent().function()).collect();
    let in_order = module
        .functions()
        .take_while(|_| !marked.is_empty())
        .filter(|function| marked.contains(function));
    in_order.map(|function| ffi::Marked { function: function.raw().cast() }).collect()
}

pub fn lower_markers(host: &ffi::Host, options: &Options) {
    let own = Value::from(host.function());
    let (subject, module) = (Subject::read(host, Detail::Loops), Module::of(own));
    let (function, handles) = (&subject.function, &subject.handles);
    let latches = Latches::find(function, handles);
    let blocks = handles.blocks.iter_enumerated();
    let markers: Vec<_> = blocks
        .flat_map(|(id, block)| {
            block.instructions().filter_map(move |call| Some((id, call, marker(call)?)))
        })
        .collect();
    let serials = module.list(PENDING).len() as u32..;
    // The line nearest to a loop is the last to be reached, and the first to apply.
    for ((block, _, marker), serial) in markers.iter().rev().zip(serials) {
        let extent = function.blocks[*block]
            .successors
            .get(1)
            .map_or(Vec::new(), |&start| dominated(function, start));
        let loops: Vec<_> = function
            .loops
            .indices()
            .filter(|&id| extent[..].binary_search(&function.loops[id].header).is_ok())
            .collect();
        let outermost: Vec<_> = loops
            .iter()
            .copied()
            .filter(|&id| function.loops[id].parent.is_none_or(|parent| !loops.contains(&parent)))
            .collect();

        let place = Place {
            file: marker.file.clone(),
            line: marker.line,
            column: marker.column,
            inlined_at: 0,
        };
        let record =
            Record { text: marker.directive.to_string(), place, loops: outermost.len() as u32 };
        let (node, holders) = match &marker.directive {
            Directive::Vendor { name, arguments } => {
                let node = module.node(&[CLAUSE, name, arguments].map(|text| module.string(text)));
                for instruction in
                    extent.iter().flat_map(|&block| handles.blocks[block].instructions())
                {
                    let inner = instruction.attachment(CLAUSES).map_or(Vec::new(), Value::parts);
                    instruction.attach(CLAUSES, Some(module.node(&[inner, vec![node]].concat())));
                }
                (node, loops)
            }
            Directive::Keep => (module.node(&[module.string(KEEP)]), loops),
            _ if let Some(reason) = options.why_directives_are_off(function.optimised) => {
                record.refuse(own, NoticeKind::Missed, reason);
                continue;
            }
            _ if !function.is_reachable(*block) => continue,
            _ if outermost.is_empty() => {
                record.refuse(
                    own,
                    NoticeKind::Refused,
                    "no loop that can repeat follows it in this function",
                );
                continue;
            }
            _ => {
                let node = record.to_node(module, serial);
                module.append(PENDING, node);
                (node, outermost)
            }
        };
        holders.iter().for_each(|&id| latches[id].edit(module, |properties| properties.push(node)));
    }
    markers.iter().for_each(|&(_, call, _)| call.replace_and_erase(call.operand(0)));
}

/// In the order of their numbers.
fn dominated(function: &Function, start: BlockId) -> Vec<BlockId> {
    let (mut found, mut work) = (std::collections::BTreeSet::new(), vec![start]);
    while let Some(block) = work.pop() {
        let is_inside = block == start
            || function.blocks[block].dominator.is_some_and(|above| found.contains(&above));
        if is_inside && found.insert(block) {
            work.extend(&function.blocks[block].successors);
        }
    }
    found.into_iter().collect()
}
