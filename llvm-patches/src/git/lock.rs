//! Holds git's `index.lock`, in a way that lets the next run tell our stale lock from git's.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::Checkout;
use crate::transaction::{create_folder, remove_if_present};

const OWNER: &[u8] = b"myanalysis patch\n";

pub struct IndexLock {
    path: PathBuf,
    scratch: PathBuf,
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        // What cannot be removed now, the next run removes.
        fs::remove_dir_all(&self.scratch).ok();
        self.scratch.parent().map(fs::remove_dir);
        fs::remove_file(&self.path).ok();
    }
}

impl Checkout {
    pub(super) fn scratch_folder(&self) -> PathBuf {
        self.state_folder().join("scratch")
    }

    fn index_lock_path(&self) -> PathBuf {
        self.git_folder().join("index.lock")
    }

    pub(super) fn ensure_index_unlocked(&self) -> Result<()> {
        let path = self.index_lock_path();
        if fs::read(&path).is_ok_and(|content| content != OWNER) {
            bail!(
                "{} exists: wait for git, or delete the file if no git is running",
                path.display()
            );
        }
        Ok(())
    }

    pub(super) fn lock_index(&self) -> Result<IndexLock> {
        self.ensure_index_unlocked()?;
        let (path, scratch) = (self.index_lock_path(), self.scratch_folder());
        create_folder(&scratch)?;
        let lock = NamedTempFile::new_in(&scratch)?;
        fs::write(&lock, OWNER)?;
        let taken = lock.persist_noclobber(&path).map_err(|failure| failure.error);
        taken.with_context(|| format!("cannot create {}", path.display()))?;
        Ok(IndexLock { path, scratch })
    }

    /// Clears up after a killed run. The caller has shut out other runs.
    pub fn recover(&self) -> Result<()> {
        let has_stale_lock = fs::read(self.index_lock_path()).is_ok_and(|content| content == OWNER);
        let journal = self.journal();
        if !has_stale_lock && !journal.is_pending() {
            return journal.discard();
        }
        let _lock = if has_stale_lock {
            IndexLock { path: self.index_lock_path(), scratch: self.scratch_folder() }
        } else {
            self.lock_index()?
        };
        match journal.head_move()? {
            Some(head) if self.head()?.to_string() == head.from => {
                self.remove_stale_head_lock(&head.to)?;
                journal.roll_back()
            }
            // The run got through, or the user has moved on.
            _ => journal.discard(),
        }
    }

    /// The lock is ours if it holds nothing but the commit that we were about to set.
    fn remove_stale_head_lock(&self, target: &str) -> Result<()> {
        let head = self.repo.head()?;
        let folder = if head.is_branch() { self.repo.commondir() } else { self.git_folder() };
        let path = folder.join(format!("{}.lock", head.name()?));
        if fs::read_to_string(&path).is_ok_and(|content| target.starts_with(content.trim())) {
            remove_if_present(&path)?;
        }
        Ok(())
    }
}
