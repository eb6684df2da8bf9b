//! The material that goes into a tree: the sources, and a series for each major.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::entry::Origin;
use crate::file::{File, Snapshot, blob_id, digest, ensure_inside_tree, project_of};
use crate::patch::{self, Patch};

/// Every kit has this file, so a tree without it has nothing applied.
pub const MARKER: &str = "llvm/lib/Transforms/MyAnalysis/CMakeLists.txt";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KitId {
    pub version: String,
    /// Of the sources and of the one series in use.
    pub digest: String,
}

pub struct Kit {
    folder: PathBuf,
    chosen_series: Option<PathBuf>,
}

/// The sources and one series, cut down to the projects that a tree has.
pub(crate) struct Payload {
    pub sources: BTreeMap<String, File>,
    pub sources_digest: String,
    pub patches: Vec<Patch>,
    pub origin: Origin,
    pub absent_projects: BTreeSet<String>,
}

impl Kit {
    /// `series` is a folder of patches to use in place of the kit's own.
    pub fn new(folder: PathBuf, series: Option<PathBuf>) -> Self {
        Self { folder, chosen_series: series }
    }

    pub fn with_series_of(mut self, major: u32) -> Result<Self> {
        self.chosen_series = Some(self.series_for(major, None)?);
        Ok(self)
    }

    pub(crate) fn ensure_present(&self) -> Result<()> {
        ensure!(
            self.folder.join("tree").join(MARKER).is_file(),
            "{} is not a kit: it has no tree/{MARKER}\nName the kit's folder with --kit.",
            self.folder.display()
        );
        Ok(())
    }

    fn majors(&self) -> Result<BTreeSet<u32>> {
        self.ensure_present()?;
        let names = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.file_name());
        Ok(names.filter_map(|name| name.to_str()?.parse().ok()).collect())
    }

    /// A tree on a major with no series keeps to the one that it was rebased from.
    pub(crate) fn series_for(&self, major: u32, applied: Option<&str>) -> Result<PathBuf> {
        if let Some(series) = &self.chosen_series {
            return Ok(series.clone());
        }
        let majors = self.majors()?;
        let wishes = [Some(major), applied.and_then(|name| name.parse().ok())];
        let found = wishes.into_iter().flatten().find(|major| majors.contains(major));
        let found = found.with_context(|| {
            let known: Vec<_> = majors.iter().map(u32::to_string).collect();
            format!(
                "there is no series for LLVM {major}; the kit has {}\n\
                 Carry one over with 'myanalysis patch rebase', or name your own with --series.",
                if known.is_empty() { "none".to_owned() } else { known.join(", ") }
            )
        })?;
        Ok(self.folder.join(found.to_string()))
    }

    /// Of two that are equally near, the newer.
    pub(crate) fn series_nearest(&self, major: u32) -> Result<PathBuf> {
        let nearest = self.majors()?.into_iter().rev().min_by_key(|other| other.abs_diff(major));
        self.series_for(nearest.unwrap_or(major), None)
    }

    pub(crate) fn payload(&self, series: &Path, tree: &dyn Snapshot) -> Result<Payload> {
        self.ensure_present()?;
        let mut sources = read_sources(&self.folder.join("tree"))?;
        let mut patches = read_series(series)?;

        let edited = patches.iter().flat_map(|patch| &patch.files);
        let edited = edited.filter_map(|file| file.old_path.as_deref());
        let mut absent_projects: BTreeSet<_> = edited.filter_map(project_of).collect();
        absent_projects.retain(|project| !tree.has(project));
        let absent_projects: BTreeSet<_> = absent_projects.into_iter().map(String::from).collect();
        let is_wanted =
            |path: &str| project_of(path).is_none_or(|project| !absent_projects.contains(project));
        sources.retain(|path, _| is_wanted(path));
        patches.iter_mut().for_each(|patch| patch.retain_files(is_wanted));

        let listing: Vec<_> = sources
            .iter()
            .map(|(path, file)| format!("{} {} {path}", blob_id(&file.bytes), file.executable))
            .collect();
        let sources_digest = digest(listing.join("\n").as_bytes());
        let patch_digests: String = patches.iter().map(|patch| patch.digest.as_str()).collect();
        let kit = KitId {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            digest: digest(format!("{sources_digest}{patch_digests}").as_bytes()),
        };
        let series = series.canonicalize()?;
        let series = series.file_name().unwrap_or(series.as_os_str()).to_string_lossy().into();
        let origin = Origin { kit, series };
        Ok(Payload { sources, sources_digest, patches, origin, absent_projects })
    }
}

fn read_sources(folder: &Path) -> Result<BTreeMap<String, File>> {
    let mut sources = BTreeMap::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.context("cannot read the kit")?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(folder)?.to_str();
            let path = path.with_context(|| format!("the name {:?} is not UTF-8", entry.path()))?;
            ensure_inside_tree(path)?;
            let file = File::load(&entry.path().canonicalize()?)?;
            sources.extend(file.map(|file| (path.to_owned(), file)));
        }
    }
    Ok(sources)
}

fn read_series(folder: &Path) -> Result<Vec<Patch>> {
    let names = patch::files_in(folder)?;
    ensure!(!names.is_empty(), "the series {} has no NNNN-subject.patch files", folder.display());
    let read = |name: &String| {
        ensure!(patch::is_numbered(name), "its name must have the form NNNN-subject.patch");
        Patch::parse(name, &fs::read(folder.join(name))?)
    };
    let cannot_use = |name| format!("cannot use {}", folder.join(name).display());
    names.iter().map(|name| read(name).with_context(|| cannot_use(name))).collect()
}
