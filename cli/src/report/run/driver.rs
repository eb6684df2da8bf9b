//! Asks clang's driver which flags it lacks, and where the system's headers are.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::report::input::Job;

const SYSTEM_FLAGS: &[&str] = &[
    "-isystem",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-idirafter",
    "-cxx-isystem",
    "-c-isystem",
];

#[derive(Clone)]
pub struct Answer {
    pub lacking: Vec<String>,
    pub system_folders: Vec<PathBuf>,
}

/// Most files of a project share their flags, so each question is asked once.
#[derive(Default)]
pub struct Drivers(Mutex<HashMap<Vec<OsString>, Answer>>);

impl Drivers {
    pub fn ask(&self, job: &Job, flags: &[String], foreign: &[String]) -> Result<Answer> {
        let setting = [&job.clang.path, &job.directory].map(OsString::from).into_iter();
        let question = setting.chain(job.file.extension().map(OsString::from));
        let question = question.chain(flags.iter().map(OsString::from)).collect();
        if let Some(known) = self.known().get(&question) {
            return Ok(known.clone());
        }
        let mut lacking = Vec::new();
        let messages = loop {
            let accepted = flags.iter().filter(|flag| !lacking.contains(*flag));
            let output = clang(job).args(accepted).args(["-###", "-c"]).arg(&job.file).output();
            let output =
                output.with_context(|| format!("cannot run '{}'", job.clang.path.display()))?;
            let messages = String::from_utf8_lossy(&output.stderr).into_owned();
            let refused =
                foreign.iter().filter(|flag| !lacking.contains(*flag) && refuses(&messages, flag));
            match refused.cloned().collect_vec() {
                refused if refused.is_empty() => break messages,
                refused => lacking.extend(refused),
            }
        };
        let front_end = messages.lines().find(|line| line.contains("\"-cc1\""));
        let words = front_end.and_then(shlex::split).unwrap_or_default();
        let named =
            words.iter().tuple_windows().filter(|(flag, _)| SYSTEM_FLAGS.contains(&flag.as_str()));
        let system_folders =
            named.flat_map(|(_, folder)| job.directory.join(folder).canonicalize()).collect();
        let answer = Answer { lacking, system_folders };
        self.known().insert(question, answer.clone());
        Ok(answer)
    }

    pub fn lacking(&self) -> BTreeSet<String> {
        self.known().values().flat_map(|answer| answer.lacking.clone()).collect()
    }

    fn known(&self) -> std::sync::MutexGuard<'_, HashMap<Vec<OsString>, Answer>> {
        self.0.lock().expect("no thread fails while it holds the answers")
    }
}

/// The job's compiler, in the job's directory.
pub fn clang(job: &Job) -> Command {
    let mut clang = Command::new(&job.clang.path);
    // The compiler may be ccache under another name, which would keep the remarks from us.
    clang.current_dir(&job.directory).env("CCACHE_DISABLE", "1");
    clang
}

fn refuses(messages: &str, flag: &str) -> bool {
    let names = |error: &str| {
        let in_parts = |(name, value)| format!("'{value}' to option '{name}='");
        let whole = error.split("; did you mean").next().unwrap_or(error);
        whole.contains(&format!("'{flag}'"))
            || flag.split_once('=').is_some_and(|parts| error.contains(&in_parts(parts)))
    };
    flag.starts_with('-') && messages.lines().filter(|line| line.contains("error: ")).any(names)
}
