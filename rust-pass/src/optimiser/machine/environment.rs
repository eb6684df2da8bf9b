//! The targets, functions and instructions that we know enough about to transform. New code is a
//! function of its own that computes in 64 bits, so all else is left as it is.

use itertools::Itertools;

use crate::model::Environment;

/// The calling conventions of ordinary functions, by LLVM's numbers: C, `fastcc`, `coldcc`, and on
/// x86-64 System V, Windows and `vectorcall`.
const CONVENTIONS: [u32; 6] = [0, 8, 9, 78, 79, 80];

/// A function with one of these may not call an ordinary one, or has a state that a call would
/// lose. Here and below, a name that ends in `*` stands for all that begin so.
const SPECIAL_FUNCTIONS: [&str; 10] = [
    "naked",
    "interrupt",
    "no_caller_saved_registers",
    "strictfp",
    "use-soft-float",
    "aarch64_pstate_*",
    "aarch64_new_*",
    "aarch64_in*",
    "aarch64_out_*",
    "aarch64_preserves_*",
];

/// These say which processor a function is for and where its code goes. The function of a nest
/// has them from the function that calls it in the end.
pub const PLACING_ATTRIBUTES: [&str; 5] = [
    "target-cpu",
    "tune-cpu",
    "target-features",
    "min-legal-vector-width",
    "implicit-section-name",
];

/// These say how to compile any code of a function, and nothing of how it is entered or left.
const INHERITED_ATTRIBUTES: [&str; 43] = [
    "prefer-vector-width",
    "vscale_range",
    "optsize",
    "minsize",
    "no-builtin*",
    "no-jump-tables",
    "noimplicitfloat",
    "null_pointer_is_valid",
    // Floating point.
    "denormal-fp-math*",
    "no-trapping-math",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "approx-func-fp-math",
    "unsafe-fp-math",
    "reciprocal-estimates",
    // The frame.
    "uwtable",
    "frame-pointer",
    "noredzone",
    "stackrealign",
    "alignstack",
    "split-stack",
    "probe-stack",
    "stack-probe-size",
    "no-stack-arg-probe",
    // Hardening and sanitizers.
    "sspreq",
    "safestack",
    "shadowcallstack",
    "speculative_load_hardening",
    "fn_ret_thunk_extern",
    "branch-target-enforcement",
    "branch-protection-pauth-lr",
    "guarded-control-stack",
    "sign-return-address*",
    "ptrauth-*",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_thread",
    "nosanitize_*",
    "disable_sanitizer_instrumentation",
    "noprofile",
];

/// The function of a nest has these in any case. With the last four, LLVM turns none of its loops
/// into a call of a library that the program may not have.
pub const OWN_ATTRIBUTES: [&str; 8] = [
    "noinline",
    "nounwind",
    "willreturn",
    "mustprogress",
    "no-builtin-memset",
    "no-builtin-memcpy",
    "no-builtin-memmove",
    "no-builtin-memset_pattern16",
];

/// LLVM's vectorisers leave a function with this alone. Vectors that it has already are no matter.
pub const FINAL_ATTRIBUTE: &str = "noimplicitfloat";

/// The intrinsics that give the same in any function. These have one right result.
const EXACT_INTRINSICS: &str = "\
    abs smin smax umin umax scmp ucmp sadd uadd ssub usub smul umul sshl ushl ctpop ctlz cttz bswap \
    bitreverse fshl fshr ptrmask fabs copysign sqrt fma fmuladd floor ceil trunc rint nearbyint round \
    roundeven lround llround lrint llrint minnum maxnum minimum maximum minimumnum maximumnum fptosi \
    fptoui is.fpclass ldexp frexp modf arithmetic.fence memcpy memmove memset masked vector expect \
    assume prefetch threadlocal.address experimental.noalias.scope.decl dbg fake.use pseudoprobe \
    x86.sse x86.sse2 x86.sse3 x86.ssse3 x86.sse41 x86.sse42 x86.avx x86.avx2 x86.avx512 x86.fma \
    x86.bmi aarch64.neon";
/// The result of these is that of some maths library.
const LIBRARY_INTRINSICS: &str = "\
    sin cos tan sincos asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow powi";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
    /// The module names no target, so it may be compiled for either.
    Unnamed,
}

/// Why a function is not understood.
#[derive(Debug)]
pub enum Unfamiliar {
    Target(String),
    /// Without SSE2, a sum has more precision in a register than in memory.
    NoVectorUnit,
    Convention,
    Attribute(String),
}

fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|own| own.strip_suffix('*').map_or(*own == name, |own| name.starts_with(own)))
}

pub fn is_inherited_attribute(name: &str) -> bool {
    is_listed(&INHERITED_ATTRIBUTES, name)
}

/// Whether a full name, such as `llvm.sadd.sat.i32`, is in one of these families.
pub fn is_of_family(families: &str, intrinsic: &str) -> bool {
    let rest = |family| intrinsic.strip_prefix("llvm.")?.strip_prefix(family);
    families
        .split_whitespace()
        .filter_map(rest)
        .any(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn is_exact_intrinsic(name: &str) -> bool {
    is_of_family(EXACT_INTRINSICS, name)
}

pub fn is_known_intrinsic(name: &str) -> bool {
    is_exact_intrinsic(name) || is_of_family(LIBRARY_INTRINSICS, name)
}

pub fn architecture(environment: &Environment) -> Option<Architecture> {
    let found = match environment.triple.split('-').next()? {
        "x86_64" | "x86_64h" | "amd64" => Architecture::X86,
        "aarch64" | "arm64" | "arm64e" => Architecture::Arm,
        "" => Architecture::Unnamed,
        _ => return None,
    };
    (environment.pointer_bits == 64).then_some(found)
}

/// Whether the features that a function lists hold this one, such as `+fma` or `-sse2`.
pub fn has_feature(environment: &Environment, feature: &str) -> bool {
    environment
        .attribute("target-features")
        .is_some_and(|all| all.split(',').any(|own| own == feature))
}

/// Whether the program runs under a system where static memory costs nothing until it is used.
pub fn has_virtual_memory(environment: &Environment) -> bool {
    let systems = ["linux", "apple", "windows", "bsd", "fuchsia", "solaris", "illumos"];
    environment.triple.is_empty() || systems.iter().any(|own| environment.triple.contains(own))
}

/// Whether a function's author has left open that it calls code for AVX2, after asking the processor.
/// Freestanding code may run where that question traps, or where nothing saves the wider registers.
pub fn may_dispatch(environment: &Environment) -> bool {
    let forbidding = ["-sse3", "-ssse3", "-sse4.1", "-sse4.2", "-avx", "-avx2"];
    let has = |name| environment.attribute(name).is_some();
    architecture(environment) == Some(Architecture::X86)
        && has_virtual_memory(environment)
        && has("target-cpu")
        && !["no-builtins", "noimplicitfloat", "prefer-vector-width"].into_iter().any(has)
        && !forbidding.iter().any(|own| has_feature(environment, own))
}

/// The features of a nest's function, from those of its caller. Its atomics must call no library.
/// AVX2 brings no FMA with it, so each product is still rounded as in the caller.
pub fn nest_features(callers: &str, uses_avx2: bool) -> String {
    let kept = callers.split(',').filter(|&own| !matches!(own, "+outline-atomics" | ""));
    kept.chain(uses_avx2.then_some("+avx2")).join(",")
}

pub fn is_elf(environment: &Environment) -> bool {
    !["apple", "windows", "cygwin", "uefi"].iter().any(|own| environment.triple.contains(own))
}

pub fn check(environment: &Environment) -> Result<(), Unfamiliar> {
    if architecture(environment).is_none() {
        return Err(Unfamiliar::Target(environment.triple.clone()));
    }
    if ["-sse", "-sse2", "-fp-armv8", "+soft-float"].iter().any(|own| has_feature(environment, own))
    {
        return Err(Unfamiliar::NoVectorUnit);
    }
    if !CONVENTIONS.contains(&environment.calling_convention) || environment.has_collector {
        return Err(Unfamiliar::Convention);
    }
    let mut attributes = environment.attributes.iter().filter(|own| own.1 != "false");
    match attributes.find(|own| is_listed(&SPECIAL_FUNCTIONS, &own.0)) {
        Some((name, _)) => Err(Unfamiliar::Attribute(name.clone())),
        None => Ok(()),
    }
}
