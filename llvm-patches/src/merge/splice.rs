//! Applies hunks to a text.

use std::ops::Range;

use super::locate::{Region, Search};
use super::outline::Outline;
use super::{LINES_DIFFER, Merged, Unmerged, append_conflict, append_lines};
use crate::file::{File, blob_id};
use crate::patch::{FileDiff, Hunk};
use crate::text;

/// Lines of the file, and what takes their place.
struct Replacement {
    range: Range<usize>,
    old: Vec<u8>,
    new: Vec<u8>,
    is_certain: bool,
}

/// Applies hunks at the very lines that they name.
pub fn apply_exactly(hunks: &[Hunk], bytes: &[u8]) -> Option<Vec<u8>> {
    let lines = text::lines(bytes);
    let (mut result, mut copied) = (Vec::new(), 0);
    for hunk in hunks {
        if *lines.get(hunk.start..)?.get(..hunk.old_lines.len())? != hunk.old_lines {
            return None;
        }
        for edit in &hunk.edits {
            result.extend(lines.get(copied..hunk.start + edit.removed.start)?.concat());
            result.extend(edit.added.concat());
            copied = hunk.start + edit.removed.end;
        }
    }
    result.extend(lines[copied..].concat());
    Some(result)
}

/// Applies each edit where it certainly belongs, and marks a conflict for each of the others.
/// Adds to `unconfirmed` the name of each function that was chosen by context.
pub fn apply_to_drifted(hunks: &[Hunk], ours: &File, unconfirmed: &mut Vec<String>) -> Merged {
    let lines = text::lines(&ours.bytes);
    let replacements = find_replacements(hunks, &lines, unconfirmed);
    let (mut base, mut theirs, mut marked) = (Vec::new(), Vec::new(), Vec::new());
    let (mut copied, mut is_clean) = (0, true);
    for Replacement { range, old, new, is_certain } in replacements {
        let is_certain = is_certain && range.start >= copied;
        let range = range.start.max(copied)..range.end.max(copied);
        let neighbour = lines.get(range.start.saturating_sub(1));
        let end = if neighbour.is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
        let [old, new] = [old, new].map(|text| text::with_line_ends(&text, end.as_bytes()));
        let between = lines[copied..range.start].concat();
        base.extend([&between[..], &old].concat());
        theirs.extend([&between[..], &new].concat());
        marked.extend(between);
        if is_certain {
            append_lines(&mut marked, &new, end);
        } else {
            is_clean = false;
            append_conflict(&mut marked, &lines[range.clone()].concat(), &new, end);
        }
        copied = range.end;
    }
    let rest = lines[copied..].concat();
    let [base, theirs, marked] = [base, theirs, marked].map(|mut bytes| {
        append_lines(&mut bytes, &rest, "\n");
        Some(File { bytes, executable: ours.executable })
    });
    if is_clean {
        return Merged::Clean(marked);
    }
    let ours = Some(ours.clone());
    Merged::Conflict(Unmerged { base, ours, theirs, marked, reason: LINES_DIFFER })
}

/// The file that the diff was made for, if `bytes` is exactly its result. The blob id proves it.
pub fn original_of(diff: &FileDiff, bytes: &[u8]) -> Option<Vec<u8>> {
    let original = apply_exactly(&diff.reversed().hunks, &text::to_lf(bytes))?;
    blob_id(&original).starts_with(diff.old_id.as_deref()?).then_some(original)
}

/// The reverse of the diff as if made for `bytes`, if that has the result of every hunk unchanged.
pub fn fitted_reversal(diff: &FileDiff, bytes: &[u8]) -> Option<FileDiff> {
    let bytes = text::to_lf(bytes);
    let mut fitted = FileDiff { old_id: Some(blob_id(&bytes)), ..diff.reversed() };
    if original_of(diff, &bytes).is_none() {
        let starts = starts_in(&fitted.hunks, &bytes)?;
        fitted.hunks.iter_mut().zip(starts).for_each(|(hunk, start)| hunk.start = start);
    }
    apply_exactly(&fitted.hunks, &bytes).map(|_| fitted)
}

/// Where each hunk starts, if that is certain.
fn starts_in(hunks: &[Hunk], bytes: &[u8]) -> Option<Vec<usize>> {
    let file: Vec<_> = text::lines(bytes).into_iter().map(text::without_line_end).collect();
    let (outline, mut shift) = (Outline::of(&file), 0);
    let start_of = |hunk: &Hunk| {
        let search =
            Search::new(&file, &outline, hunk, hunks, hunk.start.saturating_add_signed(shift));
        let mut starts =
            hunk.edits.iter().map(|edit| search.site_of(edit)?.checked_sub(edit.removed.start));
        let start = starts.next()??;
        shift = start as isize - hunk.start as isize;
        starts.all(|other| other == Some(start)).then_some(start)
    };
    hunks.iter().map(start_of).collect()
}

fn find_replacements(
    hunks: &[Hunk],
    lines: &[&[u8]],
    unconfirmed: &mut Vec<String>,
) -> Vec<Replacement> {
    let file: Vec<_> = lines.iter().copied().map(text::without_line_end).collect();
    let outline = Outline::of(&file);
    let results: Vec<_> = hunks.iter().map(|hunk| hunk.reversed(hunk.start)).collect();
    let (mut replacements, mut shift) = (Vec::new(), 0);
    for (hunk, reversed) in hunks.iter().zip(&results) {
        let expected_start = hunk.start.saturating_add_signed(shift);
        let search = Search::new(&file, &outline, hunk, hunks, expected_start);
        let search_result = Search::new(&file, &outline, reversed, &results, expected_start);
        let mut places: Vec<(Region, bool)> = Vec::new();
        for (index, edit) in hunk.edits.iter().enumerate() {
            let site = search.site_of(edit);
            let is_made = search_result.has_firm_site(&reversed.edits[index]);
            let region = match site {
                None if is_made && !search.is_pending(edit) => continue,
                Some(site) => {
                    unconfirmed.extend(search.unconfirmed_function(edit, site));
                    shift = site as isize - (hunk.start + edit.removed.start) as isize;
                    Region {
                        in_file: site..site + edit.removed.len(),
                        in_hunk: edit.removed.clone(),
                    }
                }
                None => {
                    let first = hunk.edits[..index].last().map_or(0, |edit| edit.removed.end);
                    let next = hunk.edits.get(index + 1);
                    let end = next.map_or(hunk.old_lines.len(), |edit| edit.removed.start);
                    search.likeliest_region(edit, first..end)
                }
            };
            match places.last_mut() {
                // Edits that claim the same lines are one conflict, with what lies between them.
                Some((last, is_certain)) if region.in_file.start < last.in_file.end => {
                    last.in_file = last.in_file.start.min(region.in_file.start)
                        ..last.in_file.end.max(region.in_file.end);
                    last.in_hunk.end = region.in_hunk.end;
                    *is_certain = false;
                }
                // With both the old and the new form in the file, either could be the one meant.
                _ => places.push((region, site.is_some() && !is_made)),
            }
        }
        replacements.extend(places.into_iter().map(|(region, is_certain)| Replacement {
            new: edited(hunk, region.in_hunk.clone()),
            old: hunk.old_lines[region.in_hunk].concat(),
            range: region.in_file,
            is_certain,
        }));
    }
    replacements.sort_by_key(|replacement| replacement.range.start);
    replacements
}

/// What the hunk makes of some of its old lines.
fn edited(hunk: &Hunk, old: Range<usize>) -> Vec<u8> {
    let (mut text, mut copied) = (Vec::new(), old.start);
    for edit in &hunk.edits {
        if old.start <= edit.removed.start && edit.removed.end <= old.end {
            text.extend(
                [&hunk.old_lines[copied..edit.removed.start], &edit.added].concat().concat(),
            );
            copied = edit.removed.end;
        }
    }
    text.extend(hunk.old_lines[copied..old.end].concat());
    text
}
