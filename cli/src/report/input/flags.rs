//! Keeps those of a command's flags that say what the source means.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::read_text;

const SOURCES: &[&str] =
    &["c", "cc", "cp", "cpp", "cxx", "c++", "C", "CC", "CPP", "i", "ii", "m", "mm"];
const OTHER_INPUTS: &[&str] = &["s", "S", "o", "a", "so"];
const LANGUAGES: &[&str] = &["c", "c++", "objective-c", "objective-c++"];
/// Response files that are nested deeper than this name each other.
const MOST_NESTING: usize = 16;

const DROPPED: &[&str] = &[
    "--",
    "-c",
    "-S",
    "-E",
    "-v",
    "-p",
    "-pg",
    "-pipe",
    "-emit-llvm",
    "-fsyntax-only",
    "-pedantic-errors",
    "-funroll-loops",
];
const DROPPED_WITH_VALUE: &[&str] = &[
    "-o",
    "--output",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-dependency-file",
    "-dumpdir",
    "-dumpbase",
    "-aux-info",
    "--serialize-diagnostics",
    "-serialize-diagnostics",
    "-Xlinker",
    "-Xassembler",
    "--param",
    "-load",
    "-plugin",
    "-add-plugin",
    "-fdebug-compilation-dir",
];
const DROPPED_PREFIXES: &[&[&str]] = &[
    // They write files.
    &["-o", "--output=", "-M", "-Wp,-M", "--write-", "-save-", "--save-", "-fdepfile-entry"],
    &["-ftime-", "-fdump-", "-fstack-usage", "-fproc-stat-report", "-fcrash-diagnostics"],
    &["-fmodule-output", "-fmodules-cache-path", "-fthin-link-bitcode", "-fcallgraph-info"],
    // We set the level, the debug information and the remarks.
    &["-O", "-g", "-R", "-fsave-optimization-record", "-foptimization-record", "-fopt-info"],
    &[
        "-fdebug-prefix-map",
        "-ffile-prefix-map",
        "-fdebug-compilation-dir",
        "-ffile-compilation-dir",
    ],
    &["-Werror", "-fdiagnostics-color", "-fcolor-diagnostics"],
    // They put code into loops that the author did not write.
    &["-fsanitize", "--coverage", "-coverage", "-ftest-coverage", "-fcoverage-", "-fprofile-arcs"],
    &["-fprofile-generate", "-fprofile-instr-generate", "-fcs-profile-generate"],
    &["-finstrument-function", "-fmemory-profile"],
    // They put the optimiser off until the link, or add passes to it.
    &["-flto", "-ffat-lto-objects", "-fwhole-program", "-fvirtual-function-elimination"],
    &["-fplugin", "-fpass-plugin", "-fembed-bitcode"],
];
/// Their values may look like inputs or like other flags.
const KEPT_WITH_VALUE: &[&str] =
    &["-D", "-I", "-imacros", "-isystem", "-iquote", "-gcc-toolchain", "-Xpreprocessor"];

#[derive(Default)]
pub struct Sifted {
    pub flags: Vec<String>,
    /// Those of the pass's options that bear on verdicts, as `KEY=VALUE`.
    pub options: Vec<String>,
    pub runs_the_pass: bool,
}

impl Sifted {
    fn keep<'a>(&mut self, words: impl IntoIterator<Item = &'a str>, is_for_front_end: bool) {
        for word in words {
            self.flags.extend(is_for_front_end.then(|| "-Xclang".into()));
            self.flags.push(word.into());
        }
    }

    fn llvm_flag(&mut self, flag: &str) {
        let Some(option) = flag.trim_start_matches('-').strip_prefix("myanalysis-") else { return };
        self.runs_the_pass |= option == "enable=on";
        if option.starts_with("filter=") || option.starts_with("budget=") {
            self.options.push(option.into());
        }
    }
}

pub fn sift(words: &[String]) -> Sifted {
    let mut words = words.iter().map(String::as_str);
    let mut next = || match words.next()? {
        "-Xclang" => Some((words.next()?, true)),
        word => Some((word, false)),
    };
    let mut sifted = Sifted::default();
    while let Some((word, is_for_front_end)) = next() {
        let mut value = || next().map_or("", |next| next.0);
        sifted.runs_the_pass |=
            word.starts_with("-fpass-plugin=") && word.ends_with("myAnalysis.so");
        match word {
            "-mllvm" => sifted.llvm_flag(value()),
            _ if let Some(flag) = word.strip_prefix("-mllvm=") => sifted.llvm_flag(flag),
            "-Ofast" => sifted.keep(["-ffast-math"], is_for_front_end),
            // A precompiled header may be absent, another compiler's, or for another level. The
            // driver would look for one beside this header, but the front end does not.
            "-include" => sifted.keep([word, value()], true),
            // CMake names the header too.
            "-include-pch" if is_for_front_end => _ = value(),
            "-include-pch" => sifted.keep([word, value(), "-fno-validate-pch"], true),
            _ if KEPT_WITH_VALUE.contains(&word) => sifted.keep([word, value()], is_for_front_end),
            _ if DROPPED_WITH_VALUE.contains(&word) || word.starts_with("-plugin-arg-") => {
                _ = value()
            }
            _ if is_dropped(word) => {}
            _ => sifted.keep([word], is_for_front_end),
        }
    }
    sifted
}

fn is_dropped(word: &str) -> bool {
    DROPPED.contains(&word)
        || DROPPED_PREFIXES.iter().copied().flatten().any(|prefix| word.starts_with(prefix))
        || is_input(word)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|&extension| own == extension))
}

pub fn is_input(word: &str) -> bool {
    !word.starts_with('-')
        && [SOURCES, OTHER_INPUTS].iter().any(|all| has_extension(word.as_ref(), all))
}

/// False for assembly, other languages, and the command that precompiles a header.
pub fn is_c_family(file: &Path, flags: &[String]) -> bool {
    let language =
        flags.iter().enumerate().rev().find_map(|(index, flag)| match flag.strip_prefix("-x")? {
            "" => flags.get(index + 1).map(String::as_str),
            joined => Some(joined),
        });
    match language {
        None | Some("none") => has_extension(file, SOURCES),
        Some(language) => LANGUAGES.contains(&language),
    }
}

/// Puts the words of each `@file` in its place.
pub fn expand(words: &[String], directory: &Path) -> Result<Vec<String>> {
    expand_within(words, directory, MOST_NESTING)
}

fn expand_within(words: &[String], directory: &Path, levels: usize) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for word in words {
        let Some(file) = word.strip_prefix('@') else {
            all.push(word.clone());
            continue;
        };
        ensure!(levels > 0, "the response file '{file}' includes itself");
        let inner = shlex::split(&read_text(&directory.join(file))?.replace("\r\n", "\n"))
            .with_context(|| {
                format!("the response file '{file}' has a quote that is not closed")
            })?;
        all.extend(expand_within(&inner, directory, levels - 1)?);
    }
    Ok(all)
}
