//! Answers the analysis's questions from LLVM's own analyses.

use rust_pass::model::{Function, Host, LoopId, TypeTag, ValueId};

use crate::ffi;
use crate::reader::{self, Detail, Handles};

/// A function's model, and the way back to its IR.
pub struct Subject<'a> {
    pub function: Function,
    pub handles: Handles,
    llvm: &'a ffi::Host,
}

impl<'a> Subject<'a> {
    pub fn read(llvm: &'a ffi::Host, detail: Detail) -> Self {
        let (function, handles) = reader::read(llvm, detail);
        Self { function, handles, llvm }
    }
}

impl Host for Subject<'_> {
    fn may_overlap(&self, a: ValueId, b: ValueId) -> bool {
        self.llvm.mayOverlap(self.handles.values[a].cxx(), self.handles.values[b].cxx())
    }

    fn types_may_alias(&self, a: TypeTag, b: TypeTag) -> bool {
        self.llvm.typesMayAlias(self.handles.type_tags[a], self.handles.type_tags[b])
    }

    fn may_return_twice(&self) -> bool {
        self.llvm.mayReturnTwice()
    }

    fn most_repeats(&self, id: LoopId) -> Option<u64> {
        Some(self.llvm.mostRepeats(self.handles.headers[id].cxx())).filter(|&most| most != u64::MAX)
    }

    fn can_always_load(&self, load: ValueId) -> bool {
        self.llvm.canAlwaysLoad(self.handles.values[load].cxx())
    }

    fn can_allocate(&self) -> bool {
        self.llvm.canAllocate()
    }
}
