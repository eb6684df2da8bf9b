//! The properties of loops, which LLVM keeps on the branch of each latch.

use rust_pass::model::{Function, LoopId};

use crate::ir::Value;
use crate::metadata::Module;
use crate::reader::Handles;

const LOOP: &str = "llvm.loop";

pub struct Latches(Vec<Value>);

impl Latches {
    /// Those of every loop.
    pub fn find(function: &Function, handles: &Handles) -> index_vec::IndexVec<LoopId, Self> {
        let mut all: index_vec::IndexVec<_, _> =
            function.loops.iter().map(|_| Self(Vec::new())).collect();
        for (id, block) in function.blocks.iter_enumerated() {
            let repeated = block.successors.iter().filter_map(|&next| function.headed_by(next));
            for own in repeated.filter(|&own| function.contains(own, id)) {
                all[own].0.push(handles.blocks[id].terminator());
            }
        }
        all
    }

    pub fn of(branch: Value) -> Self {
        Self(vec![branch])
    }

    pub fn properties(&self) -> Vec<Value> {
        let node = self.0.iter().find_map(|branch| branch.attachment(LOOP));
        node.map_or(Vec::new(), |node| node.parts().into_iter().skip(1).collect())
    }

    pub fn have_one_node(&self) -> bool {
        let nodes: Vec<_> = self.0.iter().map(|branch| branch.attachment(LOOP)).collect();
        nodes.iter().all(|node| node.is_some() && *node == nodes[0])
    }

    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.properties().into_iter().filter_map(Value::key)
    }

    pub fn mark(&self, module: Module, key: &str) {
        let mark = module.node(&[module.string(key)]);
        self.edit(module, |properties| {
            properties.extend((!properties.contains(&mark)).then_some(mark))
        });
    }

    pub fn edit(&self, module: Module, change: impl FnOnce(&mut Vec<Value>)) {
        let before = self.properties();
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            let node = (!after.is_empty()).then(|| module.identity(&after));
            self.0.iter().for_each(|branch| branch.attach(LOOP, node));
        }
    }
}
