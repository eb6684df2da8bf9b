//! The failures that a script can tell apart. Each leaves the tree as it was.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Conflict {
    /// The patch's file name, or the subject of a change that is not a patch.
    pub patch: String,
    pub file: String,
    /// The first and last line of each place, in the tree's own copy of the file.
    pub lines: Vec<[usize; 2]>,
    pub reason: &'static str,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Refusal {
    Conflict { conflicts: Vec<Conflict>, advice: &'static str },
    Uncommitted { files: Vec<String> },
}

impl Refusal {
    pub(crate) fn unless_none_uncommitted(files: Vec<String>) -> Result<(), Self> {
        if files.is_empty() { Ok(()) } else { Err(Self::Uncommitted { files }) }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let span = |&[first, last]: &[usize; 2]| {
            if first == last { format!("{first}") } else { format!("{first}-{last}") }
        };
        let spans: Vec<_> = self.lines.iter().map(span).collect();
        let colon = if spans.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}: {} ({})", self.file, spans.join(","), self.reason, self.patch)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conflict { conflicts, advice } => {
                writeln!(f, "there is a conflict, so nothing was changed")?;
                conflicts.iter().try_for_each(|conflict| writeln!(f, "  {conflict}"))?;
                f.write_str(advice)
            }
            Self::Uncommitted { files } => {
                writeln!(f, "uncommitted work is in the way, so nothing was changed")?;
                files.iter().try_for_each(|file| writeln!(f, "  {file}"))?;
                f.write_str("Commit it, stash it or move it away, and try again.")
            }
        }
    }
}

impl std::error::Error for Refusal {}
