//! The processor that new code is for. LLVM knows its registers, and a table here the rest: LLVM's
//! own cost tables give every x86 processor the same caches.

pub mod environment;

use self::environment::{Architecture, architecture, has_feature};
use crate::model::Environment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    pub has_fma: bool,
    /// It can load and store some lanes of a vector of 32 or 64 bits.
    pub has_masks: bool,
    /// It can load a scalar into every lane with one instruction.
    pub has_broadcast: bool,
    /// For data, as one core has them.
    pub cache_bytes: [u32; 3],
    /// The instructions that start in one cycle.
    pub issue_width: u32,
    /// Of a floating-point multiply-add, in cycles.
    pub latency: u32,
    /// It has pipes for floating-point sums beside those for products.
    pub has_adders: bool,
    /// Its author asks for small code.
    pub is_for_size: bool,
    /// Static memory costs nothing there until it is used.
    pub has_slots: bool,
    /// It lacks AVX2, but new code may ask at run time whether the real processor has that.
    pub may_dispatch: bool,
}

/// What LLVM says of a function's target.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub vector_bytes: u32,
    pub count: u32,
}

struct Processor {
    /// Each stands for all that begin so.
    names: &'static [&'static str],
    cache_kib: [u32; 3],
    issue_width: u32,
    latency: u32,
    has_adders: bool,
}

const fn processor(
    names: &'static [&'static str],
    cache_kib: [u32; 3],
    issue_width: u32,
    latency: u32,
    has_adders: bool,
) -> Processor {
    Processor { names, cache_kib, issue_width, latency, has_adders }
}

/// The first that matches counts. Code for no processor in particular will likely run on a recent one.
const PROCESSORS: [Processor; 12] = [
    processor(&["znver1", "znver2"], [32, 512, 16 << 10], 5, 5, true),
    processor(&["znver3"], [32, 512, 32 << 10], 6, 4, true),
    processor(&["znver4"], [32, 1024, 32 << 10], 6, 4, true),
    processor(&["znver"], [48, 1024, 32 << 10], 8, 4, true),
    processor(&["skylake-avx512", "cascadelake", "cooperlake"], [32, 1024, 8 << 10], 4, 4, false),
    processor(
        &["haswell", "broadwell", "skylake", "sandybridge", "ivybridge"],
        [32, 256, 8 << 10],
        4,
        5,
        false,
    ),
    processor(&["icelake-client", "rocketlake"], [48, 512, 8 << 10], 5, 4, false),
    processor(&["icelake", "tigerlake"], [48, 1280, 12 << 10], 5, 4, false),
    processor(
        &[
            "alderlake",
            "raptorlake",
            "meteorlake",
            "arrowlake",
            "sapphirerapids",
            "emeraldrapids",
            "graniterapids",
        ],
        [48, 1280, 16 << 10],
        6,
        4,
        true,
    ),
    processor(&["neoverse", "cortex-x", "grace"], [64, 1024, 8 << 10], 5, 4, false),
    processor(&["apple"], [128, 2048, 8 << 10], 8, 4, false),
    processor(&[""], [32, 512, 16 << 10], 5, 4, true),
];

impl Machine {
    /// Whether masks cost next to nothing, as with the mask registers of AVX-512.
    pub fn has_cheap_masks(&self) -> bool {
        self.has_masks && self.vector_registers > 16
    }

    /// What new code is for if it may use AVX2.
    pub fn dispatched(self) -> Self {
        let wider = Self { vector_bytes: 32, has_masks: true, has_broadcast: true, ..self };
        if self.may_dispatch { wider } else { self }
    }

    pub fn is_dispatched(&self) -> bool {
        self.may_dispatch && *self == self.dispatched()
    }

    /// An x86-64 processor with AVX2, or one with only SSE2.
    pub fn named(name: &str, has_avx2: bool) -> Self {
        let is_own = |own: &&Processor| own.names.iter().any(|start| name.starts_with(start));
        let known = PROCESSORS.iter().find(is_own).expect("the last matches all");
        Self {
            vector_bytes: if has_avx2 { 32 } else { 16 },
            vector_registers: 16,
            has_fma: has_avx2,
            has_masks: has_avx2,
            has_broadcast: has_avx2,
            cache_bytes: known.cache_kib.map(|kib| kib << 10),
            issue_width: known.issue_width,
            latency: known.latency,
            has_adders: known.has_adders,
            is_for_size: false,
            has_slots: true,
            may_dispatch: false,
        }
    }

    pub fn new(
        environment: &Environment,
        registers: Registers,
        cache_bytes: Option<[u32; 3]>,
    ) -> Self {
        let is_arm = architecture(environment) == Some(Architecture::Arm);
        let tuned = environment.attribute("tune-cpu").filter(|&own| own != "generic");
        let name = tuned.or(environment.attribute("target-cpu")).unwrap_or("");
        let has_avx = !is_arm && (registers.vector_bytes >= 32 || has_feature(environment, "+avx"));
        let known = Self::named(name, has_avx);
        Self {
            vector_bytes: registers.vector_bytes.clamp(16, 64),
            vector_registers: registers.count.clamp(16, 32),
            has_fma: is_arm
                || has_avx
                    && (has_feature(environment, "+fma") || !has_feature(environment, "+avx")),
            has_broadcast: is_arm || has_avx,
            cache_bytes: cache_bytes.unwrap_or(known.cache_bytes),
            is_for_size: ["optsize", "minsize"]
                .iter()
                .any(|own| environment.attribute(own).is_some()),
            has_slots: environment::has_virtual_memory(environment),
            may_dispatch: !has_avx && environment::may_dispatch(environment),
            ..known
        }
    }
}
