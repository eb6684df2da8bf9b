//! Files and changes to them, as plain data. Paths are relative to the root of llvm-project.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::{FileMode, ObjectType, Oid};
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// `None` is a file that does not exist.
#[derive(Debug, Clone)]
pub struct Change {
    pub before: Option<File>,
    pub after: Option<File>,
}

pub type Changes = BTreeMap<String, Change>;

/// One state of an LLVM tree: a commit, or a folder.
pub trait Snapshot {
    fn read(&self, path: &str) -> Result<Option<File>>;

    fn has(&self, path: &str) -> bool;

    /// Some earlier content, by the id on a patch's `index` line.
    fn blob(&self, _id: &str) -> Option<Vec<u8>> {
        None
    }
}

impl File {
    pub fn plain(bytes: Vec<u8>) -> Self {
        Self { bytes, executable: false }
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        let cannot_read = || format!("cannot read {}", path.display());
        let metadata = match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.with_context(cannot_read)?,
        };
        ensure!(
            metadata.is_file(),
            "{} is a link or a folder, and must be an ordinary file",
            path.display()
        );
        let bytes = fs::read(path).with_context(cannot_read)?;
        Ok(Some(Self { bytes, executable: metadata.permissions().mode() & 0o100 != 0 }))
    }

    pub fn mode(&self) -> FileMode {
        if self.executable { FileMode::BlobExecutable } else { FileMode::Blob }
    }

    pub fn map(&self, convert: impl FnOnce(&[u8]) -> Vec<u8>) -> Self {
        Self { bytes: convert(&self.bytes), executable: self.executable }
    }
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone() }
    }
}

/// Equality but for line ends and modes, which a checkout may convert.
pub fn same_text(left: Option<&File>, right: Option<&File>) -> bool {
    let plain = |file: &File| text::with_line_ends(&file.bytes, b"\n");
    left == right || left.map(plain) == right.map(plain)
}

pub fn blob_id(bytes: &[u8]) -> String {
    let id = Oid::hash_object(ObjectType::Blob, bytes);
    id.expect("hashing a buffer as a blob cannot fail").to_string()
}

/// A short name for some content.
pub fn digest(bytes: &[u8]) -> String {
    blob_id(bytes)[..12].to_owned()
}

/// The top folder of a path, such as `clang`.
pub fn project_of(path: &str) -> Option<&str> {
    path.split_once('/').map(|(project, _)| project)
}

pub fn ensure_inside_tree(path: &str) -> Result<()> {
    let leaves = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
    ensure!(!path.split('/').any(leaves), "the path '{path}' is not inside the LLVM tree");
    Ok(())
}
