//! The options, defined once. They arrive as pass parameters or as `-myanalysis-KEY=VALUE` flags.

use itertools::Itertools;
use wildmatch::WildMatch;

use crate::directive::is_free_name;
use crate::optimiser::Stage;

/// Where `embed=on` puts a module's bitcode, and eight bytes that stand for it.
pub const BITCODE_SECTION: &str = ".myanalysis.bitcode";
pub const STAMP_SECTION: &str = ".myanalysis.stamp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Last,
    BeforeVectorizer,
}

/// What the optimiser does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Off,
    On,
    /// It says what it would do, and changes no loop.
    Advise,
    Eager,
}

#[derive(Clone, Debug)]
pub struct Options {
    filter: Vec<WildMatch>,
    pub budget: u64,
    pub position: Position,
    pub enabled: Option<bool>,
    pub answers_for_llvm: bool,
    /// Pipelines to run last, one after the other.
    pub then: Vec<String>,
    pub embeds_bitcode: bool,
    applies_directives: bool,
    /// By default it is on at `-O3`.
    mode: Option<Mode>,
    /// How many nests the optimiser may change.
    pub most_optimised: u64,
    /// The stages of the optimiser to print.
    pub printed: Vec<Stage>,
    /// In place of the processor's own.
    pub cache_bytes: Option<[u32; 3]>,
    /// Whether new code may use AVX2 behind a test of the processor.
    pub dispatches: bool,
    /// The directives that a vendor adds.
    pub clauses: Vec<String>,
}

pub struct Definition {
    pub key: &'static str,
    /// What a value looks like.
    pub values: &'static str,
    pub help: &'static str,
    set: fn(&mut Options, &str) -> Option<()>,
}

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        key: "filter",
        values: "NAME|NAME...",
        help: "Report only on these functions; '*' and '?' are wildcards",
        set: |options, value| {
            let names =
                value.split('|').map(|name| Some(name.trim()).filter(|name| !name.is_empty()));
            options.filter = names.map(|name| name.map(WildMatch::new)).collect::<Option<_>>()?;
            Some(())
        },
    },
    Definition {
        key: "budget",
        values: "STEPS",
        help: "The work allowed for one loop's verdict, or for one pair (default 1000000)",
        set: |options, value| value.parse().ok().map(|steps| options.budget = steps),
    },
    Definition {
        key: "at",
        values: "last|before-vectorizer",
        help: "Where the analysis runs in the -O pipelines (default last)",
        set: |options, value| {
            options.position = match value {
                "last" => Position::Last,
                "before-vectorizer" | "before-vectoriser" => Position::BeforeVectorizer,
                _ => return None,
            };
            Some(())
        },
    },
    Definition {
        key: "enable",
        values: "on|off",
        help: "Whether the pass runs (default: at -O3, or at every level as a plugin)",
        set: |options, value| switch(value).map(|on| options.enabled = Some(on)),
    },
    Definition {
        key: "da",
        values: "on|off",
        help: "Whether a patched LLVM's DependenceInfo gives our answers or its own (default on)",
        set: |options, value| switch(value).map(|on| options.answers_for_llvm = on),
    },
    Definition {
        key: "then",
        values: "PIPELINE",
        help: "Passes to run at the end of the -O pipeline, written as for opt's -passes",
        set: |options, value| (!value.is_empty()).then(|| options.then = outermost_passes(value)),
    },
    Definition {
        key: "embed",
        values: "on|off",
        help: "Whether an object file also holds its bitcode, for 'myanalysis link' (default off)",
        set: |options, value| switch(value).map(|on| options.embeds_bitcode = on),
    },
    Definition {
        key: "directives",
        values: "on|off",
        help: "Whether '#pragma xTool' is acted on, or only checked (default on)",
        set: |options, value| switch(value).map(|on| options.applies_directives = on),
    },
    Definition {
        key: "optimize",
        values: "on|off|advise|eager",
        help: "Whether nests without pragmas are optimised (default: at -O3)",
        set: |options, value| {
            options.mode = Some(match value {
                "advise" => Mode::Advise,
                "eager" => Mode::Eager,
                _ if switch(value)? => Mode::On,
                _ => Mode::Off,
            });
            Some(())
        },
    },
    Definition {
        key: "optimize-limit",
        values: "COUNT",
        help: "Optimise only the first COUNT nests, to find one that is at fault",
        set: |options, value| value.parse().ok().map(|count| options.most_optimised = count),
    },
    Definition {
        key: "caches",
        values: "KIB,KIB,KIB",
        help: "The three levels of cache that the optimiser plans for (default: the processor's)",
        set: |options, value| {
            let bytes = |kib: &str| {
                kib.trim().parse::<u32>().ok().filter(|&own| own > 0)?.checked_mul(1024)
            };
            let [first, second, third] = value.split([',', '|']).map(bytes).collect_array()?;
            options.cache_bytes = Some([first?, second?, third?]);
            Some(())
        },
    },
    Definition {
        key: "dispatch",
        values: "on|off",
        help: "Whether new code for plain x86-64 may use AVX2 where the processor has it (default on)",
        set: |options, value| switch(value).map(|on| options.dispatches = on),
    },
    Definition {
        key: "print",
        values: "kernel|dependences|candidates|schedule|loops",
        help: "Print these stages of each nest that is changed, on standard error",
        set: |options, value| {
            value.split([',', '|']).try_for_each(|stage| {
                options.printed.push(match stage.trim() {
                    "kernel" => Stage::Kernel,
                    "dependences" => Stage::Dependences,
                    "candidates" => Stage::Candidates,
                    "schedule" => Stage::Schedule,
                    "loops" => Stage::Loops,
                    _ => return None,
                });
                Some(())
            })
        },
    },
    Definition {
        key: "clauses",
        values: "NAME,NAME...",
        help: "Directives of your own, which '#pragma xTool' turns into metadata",
        set: |options, value| {
            let mut names = value.split([',', '|']).map(str::trim);
            names.try_for_each(|name| is_free_name(name).then(|| options.clauses.push(name.into())))
        },
    },
];

/// LLVM takes a list to be of its first pass's kind. One at a time, passes of any kinds can mix.
fn outermost_passes(pipeline: &str) -> Vec<String> {
    let mut depth = 0;
    let is_outer_comma = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    pipeline.split(is_outer_comma).map(|pass| pass.trim().into()).collect()
}

fn switch(value: &str) -> Option<bool> {
    match value {
        "on" | "true" | "1" => Some(true),
        "off" | "false" | "0" => Some(false),
        _ => None,
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            filter: Vec::new(),
            budget: 1_000_000,
            position: Position::Last,
            enabled: None,
            answers_for_llvm: true,
            then: Vec::new(),
            embeds_bitcode: false,
            applies_directives: true,
            mode: None,
            most_optimised: u64::MAX,
            printed: Vec::new(),
            cache_bytes: None,
            dispatches: true,
            clauses: Vec::new(),
        }
    }
}

impl Options {
    /// Applies one `KEY=VALUE`. The error names the cause and lists the valid options.
    pub fn set(&mut self, assignment: &str) -> Result<(), String> {
        let (key, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        let (key, value) = (key.trim(), value.trim());
        let cause = match DEFINITIONS.iter().find(|definition| definition.key == key) {
            Some(definition) if (definition.set)(self, value).is_some() => return Ok(()),
            Some(_) if value.is_empty() => format!("option '{key}' needs a value"),
            Some(_) => format!("'{value}' is not a value of option '{key}'"),
            None => format!("unknown option '{key}'"),
        };
        let valid = DEFINITIONS
            .iter()
            .map(|definition| format!("{}={}", definition.key, definition.values));
        Err(format!("{cause}; the valid options are {}", valid.format(", ")))
    }

    /// Applies pass parameters: `KEY=VALUE;KEY=VALUE`.
    pub fn set_all(&mut self, parameters: &str) -> Result<(), String> {
        parameters
            .split(';')
            .filter(|part| !part.trim().is_empty())
            .try_for_each(|part| self.set(part))
    }

    /// Whether the pass is part of the pipeline of an `-O` level.
    pub fn runs_at(&self, level: u32) -> bool {
        self.enabled.unwrap_or(level == 3)
    }

    pub fn mode_at(&self, level: u32) -> Mode {
        self.mode.unwrap_or(if level == 3 && self.enabled != Some(false) {
            Mode::On
        } else {
            Mode::Off
        })
    }

    pub fn why_directives_are_off(&self, is_optimised: bool) -> Option<&'static str> {
        match (self.applies_directives, is_optimised) {
            (false, _) => Some("directives are off under -myanalysis-directives=off"),
            (_, false) => Some("directives are off at -O0 and under optnone"),
            _ => None,
        }
    }

    /// Whether the filter admits a function, given its symbol and its demangled name.
    pub fn admits(&self, names: impl FnOnce() -> [String; 2]) -> bool {
        if self.filter.is_empty() {
            return true;
        }
        let [symbol, demangled] = names();
        let qualified = without_signature(&demangled);
        let bare = qualified.rsplit("::").next().unwrap_or_default();
        let names = [&symbol, &demangled, &qualified, bare];
        names.iter().any(|name| self.filter.iter().any(|pattern| pattern.matches(name)))
    }
}

/// Turns `void ns::blur<int>(int*) const` into `ns::blur`.
pub fn without_signature(demangled: &str) -> String {
    if demangled.contains("operator") {
        return demangled.into();
    }
    let mut depth = 0u32;
    let outside = demangled.chars().filter(|&c| {
        let was = depth;
        depth = (depth + u32::from(matches!(c, '<' | '(')))
            .saturating_sub(matches!(c, '>' | ')').into());
        was == 0 && depth == 0
    });
    let outside: String = outside.collect();
    let mut words =
        outside.split(' ').filter(|word| !matches!(*word, "const" | "volatile" | "&" | "&&" | ""));
    words.next_back().unwrap_or(demangled).trim_start_matches("::").into()
}
