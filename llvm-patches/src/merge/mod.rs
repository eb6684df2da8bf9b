//! Makes a change to a file that may differ from the one that the change was made for.

mod locate;
mod outline;
mod owner;
mod splice;
mod three_way;

use anyhow::Result;

pub use splice::{apply_exactly, apply_to_drifted, fitted_reversal, original_of};

use crate::file::{Change, File, same_text};
use crate::text;

const OURS: &str = "HEAD";
const THEIRS: &str = "myAnalysis";
const LINES_DIFFER: &str = "these lines are not as the change expects";

pub enum Merged {
    Clean(Option<File>),
    Conflict(Unmerged),
}

/// The three stages of a conflict, and what the working file shows.
pub struct Unmerged {
    pub base: Option<File>,
    pub ours: Option<File>,
    pub theirs: Option<File>,
    pub marked: Option<File>,
    pub reason: &'static str,
}

/// The three-way merge of `change` and `current`, with the line ends of `current`.
pub fn carry(change: &Change, current: Option<&File>) -> Result<Merged> {
    let (base, theirs) = (change.before.as_ref(), change.after.as_ref());
    if current == base {
        return Ok(Merged::Clean(theirs.cloned()));
    }
    let conflict = |marked: Option<&File>, reason| {
        let [base, ours, theirs, marked] =
            [base, current, theirs, marked].map(|file| file.cloned());
        Ok(Merged::Conflict(Unmerged { base, ours, theirs, marked, reason }))
    };
    let (ours, theirs) = match (current, theirs) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (None, None) => return Ok(Merged::Clean(None)),
        (Some(_), None) if same_text(current, base) => return Ok(Merged::Clean(None)),
        (Some(_), None) => return conflict(current, "the file is to be deleted, but was edited"),
        (None, Some(_)) => return conflict(theirs, "the file is not in the tree"),
    };
    if ours.bytes == theirs.bytes {
        return Ok(Merged::Clean(Some(ours.clone())));
    }
    if text::is_binary(&ours.bytes) || text::is_binary(&theirs.bytes) {
        return conflict(current, "the file is binary, and was edited");
    }
    let base_bytes = base.map_or(&[][..], |file| &file.bytes);
    let texts = [base_bytes, &ours.bytes, &theirs.bytes].map(text::to_lf);
    let (bytes, is_clean) = three_way::merge(texts.each_ref().map(Vec::as_slice))?;
    let keeps_mode = base.is_none_or(|base| base.executable == theirs.executable);
    let merged = File {
        bytes: if text::is_crlf(&ours.bytes) { text::to_crlf(&bytes) } else { bytes },
        executable: if keeps_mode { ours.executable } else { theirs.executable },
    };
    match (is_clean && (base.is_some() || same_text(current, Some(theirs))), base) {
        (true, _) => Ok(Merged::Clean(Some(merged))),
        (false, Some(_)) => conflict(Some(&merged), LINES_DIFFER),
        (false, None) => conflict(Some(&merged), "the file exists already, with other content"),
    }
}

/// The last line of a file may have no end, and must not run into the next.
fn append_lines(text: &mut Vec<u8>, lines: &[u8], end: &str) {
    if !lines.is_empty() && text.last().is_some_and(|&byte| byte != b'\n') {
        text.extend(end.bytes());
    }
    text.extend(lines);
}

fn append_conflict(text: &mut Vec<u8>, ours: &[u8], theirs: &[u8], end: &str) {
    let [opening, middle, closing] =
        [format!("<<<<<<< {OURS}{end}"), format!("======={end}"), format!(">>>>>>> {THEIRS}{end}")];
    for part in [opening.as_bytes(), ours, middle.as_bytes(), theirs, closing.as_bytes()] {
        append_lines(text, part, end);
    }
}

impl Unmerged {
    /// The first and last line of each marked place, counted in `original`.
    pub fn lines_in(&self, original: &File) -> Vec<[usize; 2]> {
        let Some(marked) = &self.marked else { return Vec::new() };
        let [marked, original] = [marked, original].map(|file| {
            text::lines(&file.bytes).into_iter().map(text::without_line_end).collect::<Vec<_>>()
        });
        let (opening, closing) = (format!("<<<<<<< {OURS}"), format!(">>>>>>> {THEIRS}"));
        let (mut our_side, mut places) = (Vec::new(), Vec::new());
        let mut lines = marked.into_iter();
        while let Some(line) = lines.next() {
            if line == opening.as_bytes() {
                let start = our_side.len();
                our_side.extend(lines.by_ref().take_while(|line| line != b"======="));
                places.push(start..our_side.len());
                lines.find(|line| *line == closing.as_bytes());
            } else {
                our_side.push(line);
            }
        }
        let common = text::align(&our_side, &original);
        let lines_before = |index: usize| {
            common.iter().rfind(|(ours, _)| *ours < index).map_or(0, |(_, line)| line + 1)
        };
        let span = |place: std::ops::Range<usize>| {
            let first = (lines_before(place.start) + 1).min(original.len().max(1));
            [first, lines_before(place.end).max(first)]
        };
        places.into_iter().map(span).collect()
    }
}
