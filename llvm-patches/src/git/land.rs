//! Moves the working files, the index and HEAD together.
//!
//! Only the paths that change are looked at. libgit2's checkout and status would visit them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use git2::{
    AttrCheckFlags, AttrValue, Index, IndexEntry, IndexEntryExtendedFlag, IndexTime, ObjectType,
    Oid,
};

use super::Checkout;
use crate::draft::changes_to;
use crate::file::{Change, Changes, File, Snapshot, same_text};
use crate::merge::Unmerged;
use crate::refusal::Refusal;
use crate::text;
use crate::transaction::{HeadMove, Write, remove_if_present};

const STAGE_SHIFT: u16 = 12;

#[derive(Default)]
pub struct Landing {
    /// From what the index should hold now to what it will hold.
    pub changes: Changes,
    pub unmerged: BTreeMap<String, Unmerged>,
    /// Paths whose uncommitted state the user has asked to throw away.
    pub discarded: BTreeSet<String>,
    /// Files of our own in git's folder.
    pub state: Vec<Write>,
}

impl Checkout {
    fn read_index(&self, path: &Path) -> Result<Index> {
        Index::open_ext(path, self.repo.object_format()).context(
            "cannot read git's index; if it is split or sparse, run 'git update-index \
             --no-split-index' or 'git sparse-checkout reapply --no-sparse-index'",
        )
    }

    fn index(&self) -> Result<Index> {
        self.read_index(&self.index_path())
    }

    /// Fails where `land` would, and writes nothing.
    pub fn check(&self, landing: &Landing) -> Result<()> {
        self.ensure_index_unlocked()?;
        self.ensure_nothing_lost(&self.index()?, landing)
    }

    /// `head` is the commit that the landing was planned from, and `target` the new HEAD.
    pub fn land(&self, mut landing: Landing, head: Oid, target: Oid, action: &str) -> Result<()> {
        let _lock = self.lock_index()?;
        let copy = self.scratch_folder().join("index");
        remove_if_present(&copy.with_extension("lock"))?;
        fs::copy(self.index_path(), &copy).context("cannot copy git's index")?;
        let mut index = self.read_index(&copy)?;
        self.ensure_nothing_lost(&index, &landing)?;

        let mut writes = std::mem::take(&mut landing.state);
        let merged =
            || landing.changes.iter().filter(|(path, _)| !landing.unmerged.contains_key(*path));
        let is_hidden = |path: &&String| self.is_outside_sparse_checkout(&index, path);
        let hidden: BTreeSet<_> = landing.changes.keys().filter(is_hidden).collect();
        for (path, Change { before, after }) in merged().filter(|(path, _)| !hidden.contains(path))
        {
            writes.extend(self.working_write(path, before.as_ref(), after.as_ref())?);
        }
        for (path, Unmerged { ours, marked, .. }) in &landing.unmerged {
            writes.extend(self.working_write(path, ours.as_ref(), marked.as_ref())?);
        }

        let head_move = HeadMove { from: head.to_string(), to: target.to_string() };
        self.journal().run(Some(head_move), |transaction| {
            transaction.write(&writes)?;
            for (path, Change { after, .. }) in merged() {
                self.stage(&mut index, path, [after, &None, &None, &None], hidden.contains(path))?;
            }
            for (path, Unmerged { base, ours, theirs, .. }) in &landing.unmerged {
                self.stage(&mut index, path, [&None, base, ours, theirs], false)?;
            }
            index.write()?;
            transaction.write(&[Write { path: self.index_path(), file: File::load(&copy)? }])?;

            let mut reference = self.repo.head()?;
            ensure!(reference.target() == Some(head), "HEAD moved during the run; try again");
            if target != head {
                reference.set_target(target, &format!("myanalysis patch {action}"))?;
            }
            Ok(())
        })
    }

    /// A file that is already as we would write it has nothing to lose.
    fn ensure_nothing_lost(&self, index: &Index, landing: &Landing) -> Result<()> {
        let mut known = BTreeMap::<_, Vec<_>>::new();
        for (path, change) in &landing.changes {
            known.entry(path).or_default().extend([change.before.as_ref(), change.after.as_ref()]);
        }
        for (path, unmerged) in &landing.unmerged {
            known.entry(path).or_default().push(unmerged.ours.as_ref());
        }
        let mut at_risk = Vec::new();
        for (path, forms) in
            known.into_iter().filter(|(path, _)| !landing.discarded.contains(*path))
        {
            let entry = |stage| index.get_path(Path::new(&self.in_repo(path)), stage);
            let staged = entry(0).map(|entry| entry.id);
            let working = File::load(&self.root.join(path))?;
            let is_safe = (1..=3).all(|stage| entry(stage).is_none())
                && forms.iter().any(|form| form.and_then(|file| self.id_of(file)) == staged)
                && (forms.iter().any(|&form| same_text(working.as_ref(), form))
                    || self.is_outside_sparse_checkout(index, path));
            if !is_safe {
                at_risk.push(path.clone());
            }
        }
        Ok(Refusal::unless_none_uncommitted(at_risk)?)
    }

    fn id_of(&self, file: &File) -> Option<Oid> {
        Oid::hash_object_ext(ObjectType::Blob, &file.bytes, self.repo.object_format()).ok()
    }

    fn is_outside_sparse_checkout(&self, index: &Index, path: &str) -> bool {
        let entry = index.get_path(Path::new(&self.in_repo(path)), 0);
        let flags =
            IndexEntryExtendedFlag::from_bits_truncate(entry.map_or(0, |e| e.flags_extended));
        flags.is_skip_worktree() && !self.root.join(path).exists()
    }

    /// Sets stages 0 to 3 of a path whose working file is written.
    fn stage(
        &self,
        index: &mut Index,
        path: &str,
        stages: [&Option<File>; 4],
        is_hidden: bool,
    ) -> Result<()> {
        let metadata = fs::metadata(self.root.join(path)).ok().filter(|_| stages[0].is_some());
        // The index keeps the low 32 bits of each field.
        let stat = |field: fn(&fs::Metadata) -> u64| metadata.as_ref().map_or(0, field) as u32;
        let path = self.in_repo(path);
        for (stage, file) in (0u16..).zip(stages) {
            if index.get_path(Path::new(&path), stage.into()).is_some() {
                index.remove(Path::new(&path), stage.into())?;
            }
            let Some(file) = file else { continue };
            let hidden = IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
            index.add(&IndexEntry {
                ctime: IndexTime::new(
                    stat(|m| m.ctime() as u64) as i32,
                    stat(|m| m.ctime_nsec() as u64),
                ),
                mtime: IndexTime::new(
                    stat(|m| m.mtime() as u64) as i32,
                    stat(|m| m.mtime_nsec() as u64),
                ),
                dev: stat(MetadataExt::dev),
                ino: stat(MetadataExt::ino),
                mode: file.mode().into(),
                uid: stat(|m| m.uid().into()),
                gid: stat(|m| m.gid().into()),
                file_size: stat(MetadataExt::size),
                id: self.repo.blob(&file.bytes)?,
                flags: stage << STAGE_SHIFT,
                flags_extended: if is_hidden { hidden } else { 0 },
                path: path.clone().into_bytes(),
            })?;
        }
        Ok(())
    }

    /// Gives the new content the line ends and the mode that the working file has.
    fn working_write(
        &self,
        path: &str,
        old: Option<&File>,
        new: Option<&File>,
    ) -> Result<Option<Write>> {
        let working = File::load(&self.root.join(path))?;
        let wants_crlf = match &working {
            Some(working) => {
                text::is_crlf(&working.bytes) && old.is_none_or(|old| !text::is_crlf(&old.bytes))
            }
            None => new.is_some() && self.checks_out_as_crlf(path)?,
        };
        let mut file = new.map(|new| if wants_crlf { new.map(text::to_crlf) } else { new.clone() });
        if let (Some(file), Some(old), Some(working)) = (&mut file, old, &working)
            && file.executable == old.executable
        {
            file.executable = working.executable;
        }
        Ok((file != working).then(|| Write { path: self.root.join(path), file }))
    }

    fn checks_out_as_crlf(&self, path: &str) -> Result<bool> {
        if !self.repo.config()?.get_bool("core.autocrlf").unwrap_or(false) {
            return Ok(false);
        }
        let path = self.in_repo(path);
        let attribute = |name| {
            let value = self.repo.get_attr(Path::new(&path), name, AttrCheckFlags::FILE_THEN_INDEX);
            value.map(AttrValue::from_string)
        };
        Ok(attribute("text")? != AttrValue::False && attribute("eol")? != AttrValue::String("lf"))
    }

    /// What is staged in the LLVM tree, and the paths that are still unmerged.
    pub fn staged(&self) -> Result<(Changes, Vec<String>)> {
        let (index, head) = (self.index()?, self.at(self.head()?)?);
        let (mut files, mut unmerged) = (Vec::new(), Vec::new());
        for delta in self.repo.diff_tree_to_index(Some(&head.tree), Some(&index), None)?.deltas() {
            let new = delta.new_file();
            let path = new.path().and_then(Path::to_str).context("a staged path is not UTF-8")?;
            match path.strip_prefix(&self.prefix).map(String::from) {
                None => {}
                Some(path) if delta.status() == git2::Delta::Conflicted => unmerged.push(path),
                Some(path) if !new.exists() => files.push((path, None)),
                Some(path) => {
                    let bytes = self.repo.find_blob(new.id())?.content().to_vec();
                    let executable = new.mode() == git2::FileMode::BlobExecutable;
                    files.push((path, Some(File { bytes, executable })));
                }
            }
        }
        Ok((changes_to(&head, files)?, unmerged))
    }

    /// Those of `paths` whose working file differs from HEAD's.
    pub fn edited<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<Vec<String>> {
        let head = self.at(self.head()?)?;
        let is_sparse = self.git_folder().join("info/sparse-checkout").exists();
        let mut edited = Vec::new();
        for path in paths {
            let working = File::load(&self.root.join(path))?;
            let is_hidden = is_sparse && working.is_none();
            if !is_hidden && !same_text(working.as_ref(), head.read(path)?.as_ref()) {
                edited.push(path.clone());
            }
        }
        Ok(edited)
    }
}
