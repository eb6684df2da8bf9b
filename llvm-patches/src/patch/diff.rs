//! What a patch does to one file.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use diffy::Line;
use diffy::patch_set::{FileMode, FileOperation, ParseOptions, PatchSet};
use serde::{Deserialize, Serialize};

use crate::file::ensure_inside_tree;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileDiff {
    /// `None` if the patch creates the file.
    pub old_path: Option<String>,
    /// `None` if the patch deletes the file.
    pub new_path: Option<String>,
    /// The id of the blob that the patch was made against, which may be abbreviated.
    pub old_id: Option<String>,
    pub set_executable: Option<bool>,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hunk {
    /// The index of its first line in the old file.
    pub start: usize,
    /// The text after `@@`, which usually names the enclosing function.
    pub heading: Vec<u8>,
    /// The context and the removed lines.
    pub old_lines: Vec<Vec<u8>>,
    pub edits: Vec<Edit>,
}

/// A run of changed lines with no context in between.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    /// Indices into the hunk's old lines.
    pub removed: Range<usize>,
    pub added: Vec<Vec<u8>>,
}

impl FileDiff {
    pub fn parse(lines: &[&[u8]]) -> Result<Self> {
        let first_line = String::from_utf8_lossy(lines[0]);
        Self::parse_section(lines).with_context(|| format!("in '{}'", first_line.trim_end()))
    }

    fn parse_section(lines: &[&[u8]]) -> Result<Self> {
        let bytes = lines.concat();
        let parsed = PatchSet::parse_bytes(&bytes, ParseOptions::gitdiff()).next();
        let parsed = parsed.context("the diff is empty")?.map_err(anyhow::Error::msg)?;
        let path = |bytes: &[u8]| -> Result<_> {
            let path = str::from_utf8(bytes).context("the path is not UTF-8")?;
            ensure_inside_tree(path)?;
            Ok(Some(path.to_owned()))
        };
        let prefixes = usize::from(!parsed.operation().is_rename());
        let (old_path, new_path) = match parsed.operation().strip_prefix(prefixes) {
            FileOperation::Create(new) => (None, path(&new)?),
            FileOperation::Delete(old) => (path(&old)?, None),
            FileOperation::Modify { original: old, modified: new }
            | FileOperation::Rename { from: old, to: new } => (path(&old)?, path(&new)?),
            FileOperation::Copy { .. } => bail!("a copy is not supported; use --no-renames"),
        };
        let set_executable = parsed.new_mode().map(|mode| match mode {
            FileMode::Regular => Ok(false),
            FileMode::Executable => Ok(true),
            FileMode::Symlink | FileMode::Gitlink => bail!("a link is not supported"),
        });
        let old_id = lines.iter().find_map(|line| {
            let ids = str::from_utf8(line.strip_prefix(b"index ")?).ok()?;
            Some(ids.split_once("..")?.0.to_owned()).filter(|id| id.len() >= 7)
        });
        let text = parsed.patch().as_text().context("a binary diff is not supported")?;
        let hunks: Vec<_> = text.hunks().iter().map(Hunk::from).collect();
        let is_bare_edit = old_path == new_path && set_executable.is_none() && hunks.is_empty();
        ensure!(!is_bare_edit, "the diff has no hunks; the file may be cut short");
        Ok(Self { old_path, new_path, old_id, set_executable: set_executable.transpose()?, hunks })
    }

    pub fn path(&self) -> &str {
        self.new_path.as_deref().or(self.old_path.as_deref()).unwrap_or_default()
    }

    pub fn reversed(&self) -> Self {
        let mut growth = 0;
        let reverse = |hunk: &Hunk| {
            let reversed = hunk.reversed(hunk.start.saturating_add_signed(growth));
            growth += reversed.old_lines.len() as isize - hunk.old_lines.len() as isize;
            reversed
        };
        Self {
            old_path: self.new_path.clone(),
            new_path: self.old_path.clone(),
            old_id: None,
            set_executable: self.set_executable.map(|executable| !executable),
            hunks: self.hunks.iter().map(reverse).collect(),
        }
    }
}

impl Hunk {
    pub fn reversed(&self, start: usize) -> Self {
        let (mut new_lines, mut edits, mut copied) = (Vec::new(), Vec::new(), 0);
        for edit in &self.edits {
            new_lines.extend_from_slice(&self.old_lines[copied..edit.removed.start]);
            let removed = new_lines.len()..new_lines.len() + edit.added.len();
            edits.push(Edit { removed, added: self.old_lines[edit.removed.clone()].to_vec() });
            new_lines.extend_from_slice(&edit.added);
            copied = edit.removed.end;
        }
        new_lines.extend_from_slice(&self.old_lines[copied..]);
        Self { start, heading: self.heading.clone(), old_lines: new_lines, edits }
    }
}

impl From<&diffy::Hunk<'_, [u8]>> for Hunk {
    fn from(hunk: &diffy::Hunk<[u8]>) -> Self {
        let is_context = |line: &Line<[u8]>| matches!(line, Line::Context(_));
        let (mut old_lines, mut edits) = (Vec::new(), Vec::new());
        for run in hunk.lines().chunk_by(|left, right| is_context(left) == is_context(right)) {
            let (first, mut added) = (old_lines.len(), Vec::new());
            for line in run {
                match line {
                    Line::Context(line) | Line::Delete(line) => old_lines.push(line.to_vec()),
                    Line::Insert(line) => added.push(line.to_vec()),
                }
            }
            if !is_context(&run[0]) {
                edits.push(Edit { removed: first..old_lines.len(), added });
            }
        }
        // An empty range names the line before it.
        let range = hunk.old_range();
        let start = range.start().saturating_sub(usize::from(!range.is_empty()));
        let heading = hunk.function_context().unwrap_or_default().trim_ascii().to_vec();
        Self { start, heading, old_lines, edits }
    }
}
