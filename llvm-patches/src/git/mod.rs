//! An LLVM tree that git tracks: reading its commits, and making new ones.

mod history;
mod land;
mod lock;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{
    Commit, ErrorCode, FileMode, ObjectType, Oid, Repository, RepositoryOpenFlags, RepositoryState,
    Signature,
};

pub use land::Landing;

use crate::draft::changes_to;
use crate::entry::Entry;
use crate::file::{Changes, File, Snapshot};
use crate::transaction::Journal;
use crate::tree::LLVM_BUILD_FILE;

pub struct Checkout {
    repo: Repository,
    root: PathBuf,
    /// The way from the top of the repository to LLVM: empty, or ending in a slash.
    prefix: String,
}

/// The LLVM tree in one commit.
pub struct Revision<'a> {
    checkout: &'a Checkout,
    tree: git2::Tree<'a>,
}

impl Checkout {
    /// `None` if no repository tracks the tree, though one may lie around it.
    pub fn open(root: &Path) -> Result<Option<Self>> {
        let cannot_open = || {
            format!(
                "cannot read the git repository at or above {}; \
                 to patch the files without commits, give --no-git",
                root.display()
            )
        };
        let repo = match Repository::discover(root) {
            Err(error) if error.code() == ErrorCode::NotFound => None,
            other => Some(other.with_context(cannot_open)?),
        };
        let mut tracking = None;
        if let Some(repo) = repo
            && let Some(top) = repo.workdir().and_then(|top| top.canonicalize().ok())
            && let Ok(way) = root.strip_prefix(top)
        {
            let way = way.to_str().context("the path to the LLVM tree is not UTF-8")?;
            let prefix = if way.is_empty() { String::new() } else { format!("{way}/") };
            let is_unborn = repo.head().is_err_and(|error| error.code() == ErrorCode::UnbornBranch);
            let checkout = Self { repo, root: root.to_owned(), prefix };
            let at_head = || checkout.at(checkout.head()?);
            if !is_unborn && at_head().with_context(cannot_open)?.has(LLVM_BUILD_FILE) {
                tracking = Some(checkout);
            }
        }
        let has_own_git = root.join(".git").exists() || root.join("llvm/.git").exists();
        ensure!(
            tracking.is_some() || !has_own_git,
            "{} has a git repository, but no commit of it has {LLVM_BUILD_FILE}\n\
             Commit the tree first, or give --no-git to patch the files without commits.",
            root.display()
        );
        Ok(tracking)
    }

    /// Each linked worktree has its own.
    pub fn git_folder(&self) -> &Path {
        self.repo.path()
    }

    pub fn state_folder(&self) -> PathBuf {
        self.git_folder().join("myanalysis")
    }

    pub fn journal(&self) -> Journal {
        // Git trusts the recorded size and time only of files that are older than its index.
        // A newer index would make it trust some that nobody has checked.
        Journal::new(&self.state_folder(), &self.root).keeping_time_of(self.index_path())
    }

    fn index_path(&self) -> PathBuf {
        self.git_folder().join("index")
    }

    fn in_repo(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    pub fn head(&self) -> Result<Oid> {
        Ok(self.repo.head()?.peel_to_commit()?.id())
    }

    pub fn at(&self, commit: Oid) -> Result<Revision<'_>> {
        Ok(Revision { checkout: self, tree: self.repo.find_commit(commit)?.tree()? })
    }

    pub fn ensure_idle(&self) -> Result<()> {
        let operation = match self.repo.state() {
            RepositoryState::Clean => return Ok(()),
            RepositoryState::Merge => "merge",
            RepositoryState::Revert | RepositoryState::RevertSequence => "revert",
            RepositoryState::CherryPick | RepositoryState::CherryPickSequence => "cherry-pick",
            RepositoryState::Bisect => "bisect",
            RepositoryState::ApplyMailbox => "am",
            _ => "rebase",
        };
        bail!("a 'git {operation}' is in progress; finish it or abort it first")
    }

    pub fn committer(&self) -> Result<Signature<'static>> {
        // Only this flag heeds GIT_CONFIG_GLOBAL. For `repo` it would also let a hook's environment
        // swap the index and the working tree.
        let flags = RepositoryOpenFlags::FROM_ENV | RepositoryOpenFlags::NO_SEARCH;
        let configured = Repository::open_ext(self.git_folder(), flags, [] as [&Path; 0])?;
        configured.committer_from_env().ok().context(
            "git does not know who you are, so it cannot make commits\n\
             Run 'git config user.name NAME' and 'git config user.email ADDRESS' in the tree.",
        )
    }

    /// Writes a commit for each entry, without moving HEAD, and returns the last.
    pub fn commit(&self, onto: Oid, entries: &mut [Entry]) -> Result<Oid> {
        let mut parent = self.repo.find_commit(onto)?;
        for entry in entries {
            let mut builder = TreeUpdateBuilder::new();
            for (path, change) in &entry.changes {
                let path = self.in_repo(path);
                match &change.after {
                    Some(file) => builder.upsert(path, self.repo.blob(&file.bytes)?, file.mode()),
                    None => builder.remove(path),
                }?;
            }
            let tree = self.repo.find_tree(builder.create_updated(&self.repo, &parent.tree()?)?)?;
            let committer = self.committer()?;
            let author = entry.mail.author.as_ref().map(|author| author.signature()).transpose()?;
            let author = author.as_ref().unwrap_or(&committer);
            let message = entry.commit_message();
            let id = self.repo.commit(None, author, &committer, &message, &tree, &[&parent])?;
            entry.commit = Some(id);
            parent = self.repo.find_commit(id)?;
        }
        Ok(parent.id())
    }

    /// What differs between two commits, within the LLVM tree.
    pub fn changes_between(&self, old: Oid, new: Oid) -> Result<Changes> {
        let (old, new) = (self.at(old)?, self.at(new)?);
        let mut paths = Vec::new();
        self.differing_paths([old.llvm_tree(), new.llvm_tree()], "", &mut paths)?;
        let files = paths.into_iter().map(|path| Ok((path.clone(), new.read(&path)?)));
        changes_to(&old, files.collect::<Result<Vec<_>>>()?)
    }

    /// libgit2's own diff of two trees visits every file. This skips the folders that are equal.
    fn differing_paths(
        &self,
        ids: [Option<Oid>; 2],
        folder: &str,
        paths: &mut Vec<String>,
    ) -> Result<()> {
        if ids[0] == ids[1] {
            return Ok(());
        }
        let [old, new] = ids.map(|id| id.map(|id| self.repo.find_tree(id)).transpose());
        let trees = [old?, new?];
        let entries = trees.iter().flatten().flat_map(|tree| tree.iter());
        let names: std::collections::BTreeSet<_> =
            entries.map(|entry| entry.name_bytes().to_vec()).collect();
        for name in names {
            let sides = trees.each_ref().map(|tree| tree.as_ref()?.get_name_bytes(&name));
            let [old, new] =
                sides.each_ref().map(|side| side.as_ref().map(|e| (e.id(), e.filemode())));
            if old == new {
                continue;
            }
            let path = format!("{folder}{}", str::from_utf8(&name).context("a path is not UTF-8")?);
            let is_folder = |mode| mode == i32::from(FileMode::Tree);
            let folders =
                [old, new].map(|side| side.filter(|side| is_folder(side.1)).map(|side| side.0));
            self.differing_paths(folders, &format!("{path}/"), paths)?;
            if [old, new].iter().flatten().any(|side| !is_folder(side.1)) {
                paths.push(path);
            }
        }
        Ok(())
    }

    pub fn changes_of(&self, commit: &Commit) -> Result<Changes> {
        self.changes_between(commit.parent_id(0)?, commit.id())
    }
}

impl Revision<'_> {
    fn entry(&self, path: &str) -> Result<Option<git2::TreeEntry<'static>>> {
        match self.tree.get_path(Path::new(&self.checkout.in_repo(path))) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    fn llvm_tree(&self) -> Option<Oid> {
        if self.checkout.prefix.is_empty() {
            return Some(self.tree.id());
        }
        Some(self.entry("").ok()??.id())
    }
}

impl Snapshot for Revision<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        let Some(entry) = self.entry(path)? else { return Ok(None) };
        let executable = entry.filemode() == i32::from(FileMode::BlobExecutable);
        ensure!(
            executable || entry.filemode() == i32::from(FileMode::Blob),
            "{path} is a link or a folder, and must be an ordinary file"
        );
        let blob = self.checkout.repo.find_blob(entry.id()).with_context(|| {
            format!("the repository lacks {path}; in a partial clone, check that file out first")
        })?;
        Ok(Some(File { bytes: blob.content().to_vec(), executable }))
    }

    fn has(&self, path: &str) -> bool {
        self.entry(path).is_ok_and(|entry| entry.is_some())
    }

    fn blob(&self, id: &str) -> Option<Vec<u8>> {
        let object = self.checkout.repo.find_object_by_prefix(id, Some(ObjectType::Blob)).ok()?;
        Some(object.as_blob()?.content().to_vec())
    }
}
