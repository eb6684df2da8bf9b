//! A `git am` file as plain data.

mod diff;
mod mail;
mod render;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use diff::{Edit, FileDiff, Hunk};
pub use mail::Mail;
pub use render::{file_name, render};

use crate::entry::Role;
use crate::file::digest;
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Patch {
    pub name: String,
    pub digest: String,
    pub mail: Mail,
    pub files: Vec<FileDiff>,
}

impl Patch {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let bytes = as_first_written(bytes);
        let lines = text::lines(&bytes);
        let starts_diff = |line: &&[u8]| line.starts_with(b"diff --git ");
        let diff_start = lines.iter().position(starts_diff);
        let diff_start = diff_start.context("it has no diff; make it with 'git format-patch'")?;
        let (mail, diff) = lines.split_at(diff_start);
        let starts_mail = |line: &&[u8]| line.starts_with(b"From ");
        ensure!(!diff.iter().any(starts_mail), "it holds more than one patch; split it");
        let files =
            without_signature(diff).chunk_by(|_, next| !starts_diff(next)).map(FileDiff::parse);
        Ok(Self {
            name: name.to_owned(),
            digest: digest(&bytes),
            mail: Mail::parse(mail)?,
            files: files.collect::<Result<_>>()?,
        })
    }

    pub fn role(&self) -> Role {
        Role::Patch { digest: self.digest.clone(), name: self.name.clone() }
    }

    /// What is left has another digest, so that it is not taken for the whole patch.
    pub fn retain_files(&mut self, is_wanted: impl Fn(&str) -> bool) {
        for file in self.files.extract_if(.., |file| !is_wanted(file.path())) {
            self.digest = digest(format!("{} without {}", self.digest, file.path()).as_bytes());
        }
    }
}

/// Takes away the byte order mark and the carriage returns that an editor may have added.
fn as_first_written(bytes: &[u8]) -> Vec<u8> {
    text::to_lf(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// A mail's signature opens like a deleted line, but no line of a diff follows it.
fn without_signature<'a>(diff: &'a [&'a [u8]]) -> &'a [&'a [u8]] {
    let opens_signature = |pair: &[&[u8]]| {
        pair[0].trim_ascii_end() == b"--"
            && !b" +-@\\\r\n".contains(&pair[1][0])
            && !pair[1].starts_with(b"diff --git ")
    };
    &diff[..diff.windows(2).position(opens_signature).unwrap_or(diff.len())]
}

/// The names of a folder's patch files, in order.
pub fn files_in(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder);
    let entries =
        entries.with_context(|| format!("cannot read the series {}", folder.display()))?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.retain(|name| name.ends_with(".patch"));
    names.sort();
    Ok(names)
}

pub fn is_numbered(name: &str) -> bool {
    name.split_once('-')
        .is_some_and(|(number, _)| number.len() == 4 && number.parse::<u16>().is_ok())
}
