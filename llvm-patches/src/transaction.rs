//! Writes a set of files so that a run which fails or is killed can be undone.
//!
//! A journal with the old content is complete before a file is touched, and each file is
//! replaced by a rename. Whoever finds a journal puts back the files that are still as written.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::file::File;

const MANIFEST: &str = "manifest.json";

pub struct Write {
    pub path: PathBuf,
    /// `None` deletes the file.
    pub file: Option<File>,
}

/// In a checkout, the run is complete once HEAD has made this move.
#[derive(Clone, Serialize, Deserialize)]
pub struct HeadMove {
    pub from: String,
    pub to: String,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Relative to the journal's root where they lie in it, so that the tree can be moved.
    paths: Vec<PathBuf>,
    head: Option<HeadMove>,
}

pub struct Journal {
    folder: PathBuf,
    root: PathBuf,
    timeless: Option<PathBuf>,
}

/// A run that has begun.
pub struct Transaction<'a> {
    journal: &'a Journal,
    manifest: Manifest,
}

impl Transaction<'_> {
    pub fn write(&mut self, writes: &[Write]) -> Result<()> {
        let journal = self.journal;
        create_folder(&journal.folder)?;
        for Write { path, file } in writes {
            let [old, new] = journal.copies(self.manifest.paths.len());
            if path.exists() {
                let copied = fs::copy(path, old);
                copied.with_context(|| format!("cannot save a copy of {}", path.display()))?;
            }
            if let Some(file) = file {
                fs::write(&new, &file.bytes).with_context(|| cannot_write(&new))?;
            }
            self.manifest.paths.push(path.strip_prefix(&journal.root).unwrap_or(path).to_owned());
        }
        replace(&journal.folder.join(MANIFEST), &to_json(&self.manifest)?)?;
        writes.iter().try_for_each(|write| journal.put(&write.path, write.file.as_ref()))
    }
}

impl Journal {
    pub fn new(state_folder: &Path, root: &Path) -> Self {
        Self { folder: state_folder.join("journal"), root: root.to_owned(), timeless: None }
    }

    /// That file will keep its modification time when it is replaced.
    pub fn keeping_time_of(self, path: PathBuf) -> Self {
        Self { timeless: Some(path), ..self }
    }

    pub fn is_pending(&self) -> bool {
        self.folder.join(MANIFEST).exists()
    }

    pub fn head_move(&self) -> Result<Option<HeadMove>> {
        Ok(self.manifest()?.and_then(|manifest| manifest.head))
    }

    /// If `work` fails, its writes are undone.
    pub fn run(
        &self,
        head: Option<HeadMove>,
        work: impl FnOnce(&mut Transaction) -> Result<()>,
    ) -> Result<()> {
        let result = work(&mut Transaction {
            journal: self,
            manifest: Manifest { paths: Vec::new(), head },
        });
        match result {
            Ok(()) => self.discard(),
            Err(error) => match self.roll_back() {
                Ok(()) => Err(error.context("nothing was changed")),
                Err(_) => {
                    Err(error.context("the run is half done; remove the cause and repeat it"))
                }
            },
        }
    }

    pub fn roll_back(&self) -> Result<()> {
        let paths = self.manifest()?.map(|manifest| manifest.paths).unwrap_or_default();
        for (index, path) in paths.iter().enumerate().rev() {
            let path = self.root.join(path);
            remove_if_present(&temporary_for(&path))?;
            let [old, new] = self.copies(index);
            let (old, current) = (File::load(&old)?, File::load(&path)?);
            let is_as_written =
                current.as_ref().map(|file| &file.bytes) == fs::read(new).ok().as_ref();
            if (is_as_written && current != old) || (current.is_none() && old.is_none()) {
                self.put(&path, old.as_ref())?;
            }
        }
        self.discard()
    }

    pub fn discard(&self) -> Result<()> {
        // The manifest goes first, since it must never outlive a copy.
        remove_if_present(&self.folder.join(MANIFEST))?;
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).with_context(|| cannot_write(&self.folder))?;
        }
        Ok(())
    }

    fn manifest(&self) -> Result<Option<Manifest>> {
        load_json(&self.folder.join(MANIFEST))
    }

    fn copies(&self, index: usize) -> [PathBuf; 2] {
        ["old", "new"].map(|side| self.folder.join(format!("{index}.{side}")))
    }

    fn put(&self, path: &Path, file: Option<&File>) -> Result<()> {
        if let Some(file) = file {
            return replace_file(path, file, self.timeless.as_deref() == Some(path));
        }
        remove_if_present(path)?;
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        for folder in folders.filter(|folder| folder.exists()) {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// Writes a file in one step, keeping the permissions of the one that it replaces.
pub fn replace(path: &Path, file: &File) -> Result<()> {
    replace_file(path, file, false)
}

fn replace_file(path: &Path, file: &File, keeps_time: bool) -> Result<()> {
    path.parent().map_or(Ok(()), create_folder)?;
    let temporary = temporary_for(path);
    remove_if_present(&temporary)?;
    let write = || -> std::io::Result<()> {
        let mode = if file.executable { 0o777 } else { 0o666 };
        let mut new =
            fs::File::options().write(true).create_new(true).mode(mode).open(&temporary)?;
        new.write_all(&file.bytes)?;
        if let Ok(old) = fs::metadata(path) {
            if (old.permissions().mode() & 0o100 != 0) == file.executable {
                new.set_permissions(old.permissions())?;
            }
            if keeps_time {
                new.set_modified(old.modified()?)?;
            }
        }
        fs::rename(&temporary, path)
    };
    write().with_context(|| cannot_write(path))
}

/// The name is fixed, so that the next run can find what a killed one left.
fn temporary_for(path: &Path) -> PathBuf {
    path.with_added_extension("myanalysis-new")
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot delete {}", path.display())),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

pub fn to_json(value: &impl Serialize) -> Result<File> {
    Ok(File::plain(serde_json::to_vec(value)?))
}

pub fn load_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = File::load(path)?.map(|file| serde_json::from_slice(&file.bytes)).transpose();
    parsed.with_context(|| format!("{} is damaged; restore it, or delete it", path.display()))
}
