//! The marks that the optimiser leaves on loops and functions.

/// The attribute of a function that holds a nest's new loops.
pub const NEST_FUNCTION: &str = "xTool.nest";
/// That of one which is compiled for AVX2, whatever its callers are.
pub const USES_AVX2: &str = "xTool.avx2";

/// The property of a loop that has had its turn, which the planner then leaves alone.
pub const DONE: &str = "xTool.done";
/// That of a new loop, and of the original beside it.
pub const TRANSFORMED: &str = "xTool.transformed";
/// That of a loop whose verdict has been given.
pub const JUDGED: &str = "xTool.judged";
/// That of a loop that had stores which all its iterations shared, when it was compiled for LTO.
pub const SHARED_STORES: &str = "myAnalysis.shared_stores";

/// Whether a new loop takes a property of its source loop.
pub fn is_inherited(key: &str, inherits_hints: bool) -> bool {
    match key {
        "xTool.directive" | "llvm.loop.parallel_accesses" => false,
        DONE | TRANSFORMED | JUDGED | "llvm.loop.mustprogress" | "xTool.clause" => true,
        _ => inherits_hints,
    }
}

/// Whether a property asks LLVM to vectorise or unroll a loop in some way of the author's.
pub fn is_hint(key: &str) -> bool {
    key.starts_with("llvm.loop.")
        && !matches!(key, "llvm.loop.mustprogress" | "llvm.loop.unroll.disable")
}

/// Whether a property leaves a loop to the planner. A report, which only advises, compiles with
/// `-fno-unroll-loops`, and that marks every loop.
pub fn is_neutral(key: &str, only_advises: bool) -> bool {
    matches!(key, "llvm.loop.mustprogress" | "xTool.clause" | JUDGED | SHARED_STORES)
        || only_advises && key == "llvm.loop.unroll.disable"
}
