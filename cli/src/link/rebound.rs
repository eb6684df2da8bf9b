//! The symbols to which a link's flags give another meaning.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Those of `--wrap` and `--defsym`, and those that a `-T` script assigns.
pub fn symbols(arguments: &[OsString]) -> Result<HashSet<String>> {
    let words = linker_words(arguments)?;
    let folders = Vec::from_iter(values(&words, "-L", "library-path", 9));
    let mut symbols = HashSet::new();
    for name in values(&words, "--wrap=", "wrap", 2) {
        symbols.extend([name.into(), format!("__real_{name}")]);
    }
    symbols.extend(values(&words, "--defsym=", "defsym", 4).flat_map(assigned));
    let is_address = |value: &&str| {
        let name = value.split('=').next().unwrap_or_default().trim_end_matches("-segment");
        ["text", "data", "bss", "rodata", "ldata"].contains(&name)
    };
    for script in values(&words, "-T", "script", 2).filter(|value| !is_address(value)) {
        let mut places = [""].iter().chain(&folders).map(|folder| Path::new(folder).join(script));
        let text = places.find_map(|file| fs::read(file).ok()).with_context(|| {
            format!(
                "cannot find the linker script '{script}' to see what it defines; give its path"
            )
        })?;
        symbols.extend(assigned(&String::from_utf8_lossy(&text)));
    }
    Ok(symbols)
}

/// The arguments as the linker gets them, with its own response files read.
fn linker_words(arguments: &[OsString]) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
        if let Some(list) = argument.strip_prefix("-Wl,") {
            words.extend(list.split(',').map(OsString::from));
        } else if !["-Xlinker", "--for-linker"].contains(&&*argument) {
            words.push(argument.trim_start_matches("--for-linker=").into());
        }
    }
    let words = argfile::expand_args_from(words.into_iter(), argfile::parse_response, '@')?;
    Ok(words.iter().map(|word| word.to_string_lossy().into_owned()).collect())
}

/// An option's values. GNU ld takes one dash or two, and the `least` first letters of its name.
fn values<'a>(
    words: &'a [String],
    joined: &'a str,
    long: &'a str,
    least: usize,
) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        let next = || words.get(index + 1).map(String::as_str);
        if let Some(value) = word.strip_prefix(joined) {
            return if value.is_empty() { next() } else { Some(value) };
        }
        let option = word.strip_prefix('-')?.trim_start_matches('-');
        let (name, value) = option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
        (name.len() >= least && long.starts_with(name)).then(|| value.or_else(next))?
    })
}

/// The name before each `=`.
fn assigned(script: &str) -> impl Iterator<Item = String> {
    script.rsplit('=').skip(1).filter_map(|before| {
        let before = before.trim_end().trim_end_matches('"');
        before.rsplit(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).next().map(String::from)
    })
}
