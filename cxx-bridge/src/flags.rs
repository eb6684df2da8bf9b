//! Hands the options of `rust-pass` to LLVM's command line and pipeline parser.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rust_pass::options::{self, DEFINITIONS, Mode, Position};

use crate::ffi::{self, OptionDefinition};
use crate::ir::Value;

pub struct Options(options::Options);

/// What the flags have set. Each pass starts from a copy.
fn flags() -> MutexGuard<'static, options::Options> {
    static FLAGS: LazyLock<Mutex<options::Options>> = LazyLock::new(Mutex::default);
    FLAGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn option_definitions() -> Vec<OptionDefinition> {
    let describe = |definition: &options::Definition| OptionDefinition {
        flag: format!("myanalysis-{}", definition.key),
        values: definition.values.into(),
        help: format!("myAnalysis: {}", definition.help),
    };
    DEFINITIONS.iter().map(describe).collect()
}

pub fn set_flag(assignment: &[u8]) -> String {
    flags().set(&String::from_utf8_lossy(assignment)).err().unwrap_or_default()
}

pub fn flag_options() -> Box<Options> {
    Box::new(Options(flags().clone()))
}

impl Options {
    pub fn set_parameters(&mut self, parameters: &[u8]) -> String {
        self.0.set_all(&String::from_utf8_lossy(parameters)).err().unwrap_or_default()
    }

    pub fn budget(&self) -> u64 {
        self.0.budget
    }

    pub fn runs_before_vectorizer(&self) -> bool {
        self.0.position == Position::BeforeVectorizer
    }

    pub fn runs_at(&self, level: u32) -> bool {
        self.0.runs_at(level)
    }

    pub fn answers_for_llvm(&self) -> bool {
        self.0.answers_for_llvm
    }

    pub fn then(&self) -> &[String] {
        &self.0.then
    }

    pub fn embeds_bitcode(&self) -> bool {
        self.0.embeds_bitcode
    }

    pub fn mode_at(&self, level: u32) -> Mode {
        self.0.mode_at(level)
    }

    pub fn optimises_at(&self, level: u32) -> bool {
        self.mode_at(level) != Mode::Off
    }

    pub fn most_optimised(&self) -> u64 {
        self.0.most_optimised
    }

    pub fn printed(&self) -> &[rust_pass::optimiser::Stage] {
        &self.0.printed
    }

    pub fn cache_bytes(&self) -> Option<[u32; 3]> {
        self.0.cache_bytes
    }

    pub fn dispatches(&self) -> bool {
        self.0.dispatches
    }

    pub fn clauses(&self) -> &[String] {
        &self.0.clauses
    }

    pub fn why_directives_are_off(&self, is_optimised: bool) -> Option<&'static str> {
        self.0.why_directives_are_off(is_optimised)
    }

    pub fn runs_on(&self, function: &ffi::Value) -> bool {
        let function = Value::from(function);
        self.0.enabled != Some(false)
            && self.0.admits(|| {
                [String::from_utf8_lossy(function.name()).into(), function.source_name()]
            })
    }
}
