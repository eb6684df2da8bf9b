//! Reads a `compile_commands.json`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::compilers::{Compilers, flags_in_name};
use super::flags::{self, Sifted};
use super::{Job, Kind, Plan, read_text};
use crate::report::model::Failure;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Entry {
    /// The compiler, past any launcher, and its flags.
    fn read(&self) -> Result<(PathBuf, Sifted)> {
        let words = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, command) => {
                let command = command.as_ref().context("it has no 'arguments' or 'command'")?;
                shlex::split(command).context("its command has a quote that is not closed")?
            }
        };
        let is_program = |word: &&String| !word.starts_with(['-', '@']) && !flags::is_input(word);
        let (programs, rest) = words.split_at(words.iter().take_while(is_program).count());
        let compiler = programs.last().context("its command names no compiler")?;
        let compiler =
            if compiler.contains('/') { self.directory.join(compiler) } else { compiler.into() };
        let mut rest = flags::expand(rest, &self.directory)?;
        rest.retain(|word| self.directory.join(word) != self.file);
        Ok((compiler, flags::sift(&rest)))
    }
}

pub fn plan(path: &Path, extra: &[String], mut compilers: Compilers) -> Result<Plan> {
    let name = path.display();
    let entries: Vec<Entry> = serde_json::from_str(&read_text(path)?)
        .with_context(|| format!("'{name}' is not a compile database"))?;
    let home = std::path::absolute(path)?.with_file_name("");
    let extra = flags::sift(&flags::expand(extra, &std::env::current_dir()?)?);

    let mut plan = Plan::default();
    let mut commands = Vec::new();
    for mut entry in entries {
        entry.directory = home.join(entry.directory);
        entry.file = entry.directory.join(entry.file);
        match entry.read() {
            Ok((compiler, own)) if flags::is_c_family(&entry.file, &own.flags) => {
                commands.push((entry, compiler, own));
            }
            Ok(_) => {}
            Err(error) => plan.failures.push(Failure::new(&entry.file, &error)),
        }
    }
    ensure!(
        !commands.is_empty() || !plan.failures.is_empty(),
        "'{name}' has no command for a C or C++ file"
    );
    let others = commands.iter().filter(|command| !command.2.runs_the_pass).count();
    if 0 < others && others < commands.len() {
        commands.retain(|command| command.2.runs_the_pass);
        plan.notes.push(format!("Commands left out as they do not enable myAnalysis: {others}."));
    }

    let mut seen = HashSet::new();
    for (Entry { directory, file, .. }, compiler, own) in commands {
        let (clang, is_own) = compilers.in_place_of(&compiler)?;
        let flags = [flags_in_name(&compiler), own.flags.clone(), extra.flags.clone()].concat();
        if seen.insert((directory.clone(), file.clone(), flags.clone())) {
            let foreign = if is_own { Vec::new() } else { own.flags };
            let options = [own.options, extra.options.clone()].concat();
            plan.jobs.push(Job {
                file,
                directory,
                clang,
                kind: Kind::Source { flags, foreign, options },
            });
        }
    }
    plan.notes.extend(compilers.notes());
    Ok(plan)
}
