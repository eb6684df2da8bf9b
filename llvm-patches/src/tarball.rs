//! A tree with no git. A record in it holds the files before and after each of our changes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::applied::Applied;
use crate::entry::{Entry, Origin, Role};
use crate::file::{Change, Changes, File, Snapshot, blob_id, ensure_inside_tree};
use crate::patch::Mail;
use crate::transaction::{Journal, Write, load_json, to_json};

const RECORD_FOLDER: &str = ".myanalysis-patch";

#[derive(Clone)]
pub struct Tarball {
    root: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    origin: Origin,
    entries: Vec<RecordedEntry>,
}

#[derive(Serialize, Deserialize)]
struct RecordedEntry {
    role: Role,
    origin: Origin,
    mail: Mail,
    /// Before and after.
    files: BTreeMap<String, [Option<RecordedFile>; 2]>,
}

#[derive(Serialize, Deserialize)]
struct RecordedFile {
    blob: String,
    executable: bool,
}

impl Snapshot for Tarball {
    fn read(&self, path: &str) -> Result<Option<File>> {
        File::load(&self.root.join(path))
    }

    fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }
}

impl Tarball {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    fn in_record(&self, name: &str) -> PathBuf {
        self.root.join(RECORD_FOLDER).join(name)
    }

    pub fn journal(&self) -> Journal {
        Journal::new(&self.root.join(RECORD_FOLDER), &self.root)
    }

    pub fn recover(&self) -> Result<()> {
        self.journal().roll_back()?;
        // This succeeds only if the folder is empty.
        fs::remove_dir(self.root.join(RECORD_FOLDER)).ok();
        Ok(())
    }

    pub fn applied(&self) -> Result<Option<Applied>> {
        let Some(record) = load_json::<Record>(&self.in_record("record.json"))? else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        for RecordedEntry { role, origin, mail, files } in record.entries {
            let mut changes = Changes::new();
            for (path, sides) in files {
                ensure_inside_tree(&path)?;
                let [before, after] =
                    sides.map(|side| side.map(|file| self.load(file)).transpose());
                changes.insert(path, Change { before: before?, after: after? });
            }
            entries.push(Entry::new(role, &origin, mail, changes));
        }
        Ok(Applied::after(None, entries)?
            .map(|applied| Applied { origin: record.origin, ..applied }))
    }

    fn load(&self, RecordedFile { blob, executable }: RecordedFile) -> Result<File> {
        let path = self.in_record("blobs").join(&blob);
        let bytes = fs::read(&path).ok().filter(|bytes| blob_id(bytes) == blob);
        let bytes = bytes.with_context(|| {
            format!("{} is missing or damaged; restore it, or unpack LLVM again", path.display())
        })?;
        Ok(File { bytes, executable })
    }

    /// Makes the changes, after which the tree holds `applied`.
    pub fn land(&self, changes: &Changes, applied: Option<&Applied>) -> Result<()> {
        let mut files = BTreeMap::new();
        for blob in fs::read_dir(self.in_record("blobs")).into_iter().flatten() {
            files.insert(blob?.path(), None);
        }
        let record = applied.map(|applied| {
            let entries = applied.entries().map(|entry| self.store(entry, &mut files)).collect();
            to_json(&Record { origin: applied.origin.clone(), entries })
        });
        files.retain(|path, file| file.is_none() || !path.exists());
        files.insert(self.in_record("record.json"), record.transpose()?);
        files.insert(self.in_record(".gitignore"), applied.map(|_| File::plain(b"*\n".into())));
        files.extend(
            changes.iter().map(|(path, change)| (self.root.join(path), change.after.clone())),
        );

        let writes: Vec<_> = files.into_iter().map(|(path, file)| Write { path, file }).collect();
        let result = self.journal().run(None, |transaction| transaction.write(&writes));
        result.and(self.recover())
    }

    fn store(&self, entry: &Entry, blobs: &mut BTreeMap<PathBuf, Option<File>>) -> RecordedEntry {
        let mut store = |file: &File| {
            let blob = blob_id(&file.bytes);
            blobs
                .insert(self.in_record("blobs").join(&blob), Some(File::plain(file.bytes.clone())));
            RecordedFile { blob, executable: file.executable }
        };
        let files = entry.changes.iter().map(|(path, Change { before, after })| {
            (path.clone(), [before, after].map(|side| side.as_ref().map(&mut store)))
        });
        let (role, origin, mail) = (entry.role.clone(), entry.origin.clone(), entry.mail.clone());
        RecordedEntry { role, origin, mail, files: files.collect() }
    }
}
