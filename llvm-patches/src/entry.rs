//! One change of ours, and the trailers by which its commit is recognised.

use std::collections::BTreeMap;

use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::file::{Changes, File, digest};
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
    /// The commit no longer changes the lines that it was made with.
    pub amended: bool,
}

pub struct Trailers {
    pub role: Role,
    pub origin: Origin,
    pub fingerprint: String,
}

impl Entry {
    pub fn new(role: Role, origin: &Origin, mail: Mail, changes: Changes) -> Self {
        Self { role, origin: origin.clone(), mail, changes, commit: None, amended: false }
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
        for (key, value) in [
            ("Change", change),
            ("Kit", format!("{} {}", kit.version, kit.digest)),
            ("Series", series.clone()),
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
        Some(Self { role, origin, fingerprint: only("Lines")?.into() })
    }
}

pub fn without_trailers(message: &str) -> String {
    let is_ours = |line: &str| {
        let key = line.strip_prefix(TRAILER_PREFIX).and_then(|rest| rest.split_once(": "));
        matches!(key, Some(("Change" | "Kit" | "Series" | "Lines", _)))
    };
    message.split_inclusive('\n').filter(|line| !is_ours(line)).collect()
}

/// A digest of the lines gained and lost. Unlike a diff, it is the same after a clean rebase.
pub fn fingerprint(changes: &Changes) -> String {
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
