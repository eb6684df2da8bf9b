//! Writes the commits of the series back as patch files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::rebase;
use crate::applied::Applied;
use crate::file::{Changes, File};
use crate::git::Checkout;
use crate::kit::Kit;
use crate::patch::{self, Mail};
use crate::transaction::{create_folder, remove_if_present, replace};
use crate::tree::{Store, Tree};

/// Which of the user's own commits join the series.
pub enum OwnCommits {
    /// Commits and ranges, in git's notation.
    Named(Vec<String>),
    /// All that come after the sources.
    All,
}

#[derive(Debug, Default, Serialize)]
pub struct Exported {
    /// The whole series, in order.
    pub patches: Vec<String>,
    /// Those that are new or differ from what the folder had.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    pub notes: Vec<String>,
}

pub fn export(tree: &Tree, kit: &Kit, folder: &Path, own: &OwnCommits) -> Result<Exported> {
    tree.ensure_not_interrupted()?;
    if let Store::Git(checkout) = &tree.store {
        rebase::ensure_none_in_progress(checkout)?;
    }
    let applied = tree.applied(kit)?;
    let applied = applied.context("myAnalysis is not applied, so there is nothing to export")?;
    let mut exported = Exported::default();
    let wants_own = !matches!(own, OwnCommits::Named(names) if names.is_empty());
    let series = if wants_own || (tree.info.git && applied.sources.commit.is_some()) {
        series_in_history(tree.checkout()?, &applied, own, &mut exported.notes)?
    } else {
        applied.patches.iter().map(|entry| (entry.mail.clone(), entry.changes.clone())).collect()
    };

    let current = tree.store.snapshot()?;
    if let Ok(series) = kit.series_for(tree.info.major, Some(&applied.origin.series))
        && let Ok(payload) = kit.payload(&series, &*current)
    {
        let note =
            |project| format!("the tree has no {project}/, so the series has nothing for it");
        exported.notes.extend(payload.absent_projects.iter().map(note));
    }

    let mut files = BTreeMap::new();
    for (mail, mut changes) in series {
        let subject = &mail.subject;
        for (path, _) in
            changes.extract_if(.., |path, _| applied.sources.changes.contains_key(path))
        {
            exported.notes.push(format!("'{subject}' changes the kit's {path}, which is left out"));
        }
        if changes.is_empty() {
            exported.notes.push(format!("'{subject}' has no change to export, and is left out"));
            continue;
        }
        let bytes =
            patch::render(&mail, &changes).with_context(|| format!("cannot export '{subject}'"))?;
        files.insert(patch::file_name(files.len() + 1, subject), File::plain(bytes));
    }
    ensure!(!files.is_empty(), "no patch is applied, so there is nothing to export");

    create_folder(folder)?;
    for (name, file) in &files {
        if std::fs::read(folder.join(name)).ok().as_ref() != Some(&file.bytes) {
            replace(&folder.join(name), file)?;
            exported.written.push(name.clone());
        }
    }
    for name in patch::files_in(folder)? {
        if patch::is_numbered(&name) && !files.contains_key(&name) {
            remove_if_present(&folder.join(&name))?;
            exported.removed.push(name);
        }
    }
    exported.patches = files.into_keys().collect();
    Ok(exported)
}

fn series_in_history(
    checkout: &Checkout,
    applied: &Applied,
    own: &OwnCommits,
    notes: &mut Vec<String>,
) -> Result<Vec<(Mail, Changes)>> {
    ensure!(applied.sources.commit.is_some(), "the commits of myAnalysis are not in this history");
    let history = checkout.commits_after_sources()?;
    let mut others: HashSet<_> =
        history.iter().filter(|(_, is_ours)| !is_ours).map(|&(id, _)| id).collect();
    let mut chosen: HashSet<_> = applied.patches.iter().filter_map(|entry| entry.commit).collect();
    match own {
        OwnCommits::All => chosen.extend(others.drain()),
        OwnCommits::Named(names) => {
            for name in names {
                for id in checkout.resolve(name)? {
                    ensure!(
                        history.iter().any(|&(known, _)| known == id),
                        "cannot include {id}: it is a merge, or not between the sources and HEAD"
                    );
                    chosen.extend(others.take(&id));
                }
            }
        }
    }
    if !others.is_empty() {
        notes.push(format!("commits of your own left out: {}; see --include", others.len()));
    }
    let ids = history.into_iter().map(|(id, _)| id).filter(|id| chosen.contains(id));
    ids.map(|id| checkout.read_commit(id)).collect()
}
