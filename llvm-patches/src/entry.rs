//! One change of ours, and the trailers by which its commit is recognised.

use std::collections::{BTreeMap, BTreeSet};

use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::file::{Change, Changes, File, digest};
use crate::kit::KitId;
use crate::patch::Mail;
use crate::text;

const TRAILER_PREFIX: &str = "MyAnalysis-";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Adds or updates the files of the kit's `tree` folder.
    Sources {
        digest: String,
    },
    Patch {
        digest: String,
        name: String,
    },
    /// Undoes the patches with these digests.
    Withdrawal {
        digests: Vec<String>,
    },
    /// Undoes everything.
    Removal,
}

/// Where a change comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub kit: KitId,
    /// The name of the series' folder.
    pub series: String,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub role: Role,
    pub origin: Origin,
    pub mail: Mail,
    pub changes: Changes,
    pub commit: Option<Oid>,
    /// In the files that it was made with, the commit no longer changes the same lines.
    pub amended: bool,
    /// The files that an amendment has added to the commit.
    pub foreign: BTreeSet<String>,
}

pub struct Trailers {
    pub role: Role,
    pub origin: Origin,
    pub fingerprint: String,
    path_digests: BTreeSet<String>,
}

impl Entry {
    pub fn new(role: Role, origin: &Origin, mail: Mail, changes: Changes) -> Self {
        let (origin, foreign) = (origin.clone(), BTreeSet::new());
        Self { role, origin, mail, changes, commit: None, amended: false, foreign }
    }

    pub fn is_as_made(&self) -> bool {
        !self.amended && self.foreign.is_empty()
    }

    pub fn name(&self) -> &str {
        match &self.role {
            Role::Patch { name, .. } => name,
            _ => &self.mail.subject,
        }
    }

    pub fn digest(&self) -> &str {
        match &self.role {
            Role::Sources { digest } | Role::Patch { digest, .. } => digest,
            Role::Withdrawal { .. } | Role::Removal => "",
        }
    }

    pub fn commit_message(&self) -> String {
        let change = match &self.role {
            Role::Sources { digest } => format!("sources {digest}"),
            Role::Patch { digest, name } => format!("patch {digest} {name}"),
            Role::Withdrawal { digests } => format!("withdrawal {}", digests.join(" ")),
            Role::Removal => "removal".to_owned(),
        };
        let mut message = self.mail.message();
        // A paragraph of our own would hide a Signed-off-by from git.
        if !git2::message_trailers_strs(&message).is_ok_and(|trailers| !trailers.is_empty()) {
            message.push('\n');
        }
        let Origin { kit, series } = &self.origin;
        let paths: Vec<_> = self.changes.keys().map(|path| path_digest(path)).collect();
        for (key, value) in [
            ("Change", change),
            ("Kit", format!("{} {}", kit.version, kit.digest)),
            ("Series", series.clone()),
            ("Files", if paths.is_empty() { "none".into() } else { paths.join(" ") }),
            ("Lines", fingerprint(&self.changes)),
        ] {
            message += &format!("{TRAILER_PREFIX}{key}: {value}\n");
        }
        message
    }
}

impl Trailers {
    /// A message with two sets comes from a squash, and belongs to whoever squashed.
    pub fn parse(message: &str) -> Option<Self> {
        let only = |key: &str| {
            let mut values = message.lines().filter_map(|line| {
                line.strip_prefix(TRAILER_PREFIX)?.strip_prefix(key)?.strip_prefix(": ")
            });
            values.next().filter(|_| values.next().is_none()).map(str::trim)
        };
        let change = only("Change")?;
        let role = match change.split_once(' ').unwrap_or((change, "")) {
            ("sources", digest) => Role::Sources { digest: digest.into() },
            ("patch", rest) => {
                let (digest, name) = rest.split_once(' ')?;
                Role::Patch { digest: digest.into(), name: name.into() }
            }
            ("withdrawal", rest) => {
                Role::Withdrawal { digests: rest.split(' ').map(String::from).collect() }
            }
            ("removal", _) => Role::Removal,
            _ => return None,
        };
        let (version, digest) = only("Kit")?.split_once(' ')?;
        let kit = KitId { version: version.into(), digest: digest.into() };
        let origin = Origin { kit, series: only("Series")?.into() };
        let path_digests = only("Files")?.split(' ').filter(|&word| word != "none");
        let path_digests = path_digests.map(String::from).collect();
        Some(Self { role, origin, fingerprint: only("Lines")?.into(), path_digests })
    }

    /// The files of `changes` that the commit was not made with. If one of ours is gone, git may
    /// have followed a move, and then any of them could be ours.
    pub fn foreign_files(&self, changes: &Changes) -> BTreeSet<String> {
        let present = changes.keys().map(|path| path_digest(path)).collect();
        if !self.path_digests.is_subset(&present) {
            return BTreeSet::new();
        }
        let is_foreign = |path: &&String| !self.path_digests.contains(&path_digest(path));
        changes.keys().filter(is_foreign).cloned().collect()
    }
}

fn path_digest(path: &str) -> String {
    digest(path.as_bytes())[..6].to_owned()
}

pub fn without_trailers(message: &str) -> String {
    let is_ours = |line: &str| {
        let key = line.strip_prefix(TRAILER_PREFIX).and_then(|rest| rest.split_once(": "));
        matches!(key, Some(("Change" | "Kit" | "Series" | "Files" | "Lines", _)))
    };
    message.split_inclusive('\n').filter(|line| !is_ours(line)).collect()
}

/// A digest of the lines gained and lost. Unlike a diff, it is the same after a clean rebase.
pub fn fingerprint<'a>(changes: impl IntoIterator<Item = (&'a String, &'a Change)>) -> String {
    fn lines_of(file: &Option<File>) -> impl Iterator<Item = &[u8]> {
        file.iter().flat_map(|file| text::lines(&file.bytes)).map(text::without_line_end)
    }
    let mut summary = Vec::new();
    for (path, change) in changes {
        let mut gains = BTreeMap::<&[u8], i64>::new();
        lines_of(&change.before).for_each(|line| *gains.entry(line).or_default() -= 1);
        lines_of(&change.after).for_each(|line| *gains.entry(line).or_default() += 1);
        summary.extend(path.bytes());
        for (line, gain) in gains.into_iter().filter(|&(_, gain)| gain != 0) {
            summary.extend(format!("\n{gain} ").bytes());
            summary.extend(line);
        }
    }
    digest(&summary)
}
