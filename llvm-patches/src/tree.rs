//! Finds the LLVM tree that the user means, its version, and whether git tracks it.

use std::fs::{self, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::applied::Applied;
use crate::file::Snapshot;
use crate::git::Checkout;
use crate::kit::{Kit, MARKER};
use crate::tarball::Tarball;

pub(crate) const LLVM_BUILD_FILE: &str = "llvm/CMakeLists.txt";

#[derive(Debug, Clone, Serialize)]
pub struct TreeInfo {
    pub root: String,
    pub version: String,
    pub major: u32,
    pub git: bool,
}

pub struct Tree {
    pub(crate) root: PathBuf,
    pub(crate) info: TreeInfo,
    pub(crate) store: Store,
}

pub(crate) enum Store {
    Git(Checkout),
    Tarball(Tarball),
}

/// What a tree holds, as far as can be told.
pub(crate) enum Found {
    Nothing,
    Recorded(Applied),
    /// There are no commits and no record, but the content is that of the kit at hand.
    Recognised(Applied),
    Unknown,
}

impl Tree {
    /// `no_git` takes the folder as a tarball, whatever repository is around it.
    pub fn open(folder: &Path, no_git: bool) -> Result<Self> {
        let given = folder.canonicalize();
        let given = given.with_context(|| format!("cannot open {}", folder.display()))?;
        let parent = given.parent().filter(|_| given.ends_with("llvm"));
        let root = [Some(given.as_path()), parent].into_iter().flatten();
        let root = root.into_iter().find(|root| root.join(LLVM_BUILD_FILE).is_file());
        let root = root.map(Path::to_owned).with_context(|| {
            format!(
                "{} is not an LLVM tree: it has no {LLVM_BUILD_FILE}\n\
                 Name the root of llvm-project with --llvm. A sparse checkout must include llvm/.",
                given.display()
            )
        })?;
        let checkout = if no_git { None } else { Checkout::open(&root)? };
        let store = checkout.map_or_else(|| Store::Tarball(Tarball::new(&root)), Store::Git);
        let version = read_version(&*store.snapshot()?)?.with_context(|| {
            format!(
                "{} is not an LLVM tree: neither {LLVM_BUILD_FILE} nor {VERSION_FILE} sets \
                 LLVM_VERSION_MAJOR",
                root.display()
            )
        })?;
        let info = TreeInfo {
            root: root.display().to_string(),
            version: version.map(|number| number.to_string()).join("."),
            major: version[0],
            git: matches!(store, Store::Git(_)),
        };
        Ok(Self { root, info, store })
    }

    /// Shuts out other runs for as long as the result lives, and clears up after a killed one.
    pub(crate) fn lock(&self) -> Result<fs::File> {
        let folder = fs::File::open(&self.root)?;
        // A file system that has no locks should not stop the run.
        if let Err(TryLockError::WouldBlock) = folder.try_lock() {
            bail!("another 'myanalysis patch' is working on {}; wait for it", self.info.root);
        }
        match &self.store {
            Store::Git(checkout) => checkout.recover()?,
            Store::Tarball(tarball) => tarball.recover()?,
        }
        Ok(folder)
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        match &self.store {
            Store::Git(checkout) => checkout.journal().is_pending(),
            Store::Tarball(tarball) => tarball.journal().is_pending(),
        }
    }

    pub(crate) fn ensure_not_interrupted(&self) -> Result<()> {
        ensure!(!self.is_interrupted(), "an earlier run was interrupted; repeat it first");
        Ok(())
    }

    pub(crate) fn checkout(&self) -> Result<&Checkout> {
        match &self.store {
            Store::Git(checkout) => Ok(checkout),
            Store::Tarball(_) => bail!(
                "this needs git, which does not track {}\n\
                 Run 'git init', 'git add --force .' and 'git commit' there first.",
                self.info.root
            ),
        }
    }

    pub(crate) fn find(&self, kit: &Kit) -> Result<Found> {
        let snapshot = self.store.snapshot()?;
        let recorded = match &self.store {
            Store::Git(checkout) => checkout.applied()?,
            Store::Tarball(tarball) => tarball.applied()?,
        };
        if let Some(applied) = recorded {
            return Ok(Found::Recorded(applied));
        }
        if !snapshot.has(MARKER) {
            return Ok(Found::Nothing);
        }
        let payload = kit.payload(&kit.series_nearest(self.info.major)?, &*snapshot)?;
        Ok(Applied::recognise(&payload, &*snapshot)?.map_or(Found::Unknown, Found::Recognised))
    }

    pub(crate) fn applied(&self, kit: &Kit) -> Result<Option<Applied>> {
        match self.find(kit)? {
            Found::Nothing => Ok(None),
            Found::Recorded(applied) | Found::Recognised(applied) => Ok(Some(applied)),
            Found::Unknown => bail!(
                "the tree has {MARKER}, but nothing says what was applied, and it is not this kit\n\
                 In a shallow clone, run 'git fetch --unshallow'. Otherwise take it out with \
                 'myanalysis patch revert' and the kit that it came from."
            ),
        }
    }
}

impl Store {
    /// HEAD, or the files of a tarball.
    pub fn snapshot(&self) -> Result<Box<dyn Snapshot + '_>> {
        Ok(match self {
            Self::Git(checkout) => Box::new(checkout.at(checkout.head()?)?),
            Self::Tarball(tarball) => Box::new(tarball.clone()),
        })
    }
}

const VERSION_FILE: &str = "cmake/Modules/LLVMVersion.cmake";

fn read_version(tree: &dyn Snapshot) -> Result<Option<[u32; 3]>> {
    for path in [VERSION_FILE, LLVM_BUILD_FILE] {
        let Some(file) = tree.read(path)? else { continue };
        let text = String::from_utf8_lossy(&file.bytes);
        let number = |part: &str| {
            text.lines().find_map(|line| {
                let mut words =
                    line.split([' ', '\t', '(', ')', '"']).filter(|word| !word.is_empty());
                let is_setting = words.next()?.eq_ignore_ascii_case("set")
                    && words.next()?.strip_prefix("LLVM_VERSION_")? == part;
                words.next().filter(|_| is_setting)?.parse().ok()
            })
        };
        if let Some(major) = number("MAJOR") {
            return Ok(Some([major, number("MINOR").unwrap_or(0), number("PATCH").unwrap_or(0)]));
        }
    }
    Ok(None)
}
