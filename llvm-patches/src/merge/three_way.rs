//! A three-way merge that keeps each change in its own definition.
//!
//! A merge of lines pairs whatever makes the shortest diff, and that may be a function with its
//! look-alike. So definitions are paired by signature, and each is merged with its own versions.
//! The rest is merged as a *skeleton*, in which a whole definition is one line. A definition that
//! one side changes and the other has lost is then an ordinary conflict.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use anyhow::Result;
use git2::{MergeFileInput, MergeFileOptions};

use super::outline::{Definition, Outline};
use super::{OURS, THEIRS, append_conflict, append_lines};
use crate::text;

/// Merges the base, ours and theirs. Returns the text, and whether it has no conflict.
pub fn merge(texts: [&[u8]; 3]) -> Result<(Vec<u8>, bool)> {
    let lines = texts.map(text::lines);
    let outlines = lines.each_ref().map(|lines| {
        Outline::of(&lines.iter().copied().map(text::without_line_end).collect::<Vec<_>>())
    });
    merge_parts([0, 1, 2].map(|side| Part {
        file: &lines[side],
        scopes: &outlines[side].scopes,
        lines: 0..lines[side].len(),
        definitions: &outlines[side].definitions,
    }))
}

/// One version of a file, or of a definition.
struct Part<'a> {
    file: &'a [&'a [u8]],
    /// Empty for a definition, which is a scope of its own.
    scopes: &'a [String],
    lines: Range<usize>,
    definitions: &'a [Definition],
}

impl<'a> Part<'a> {
    fn text(&self) -> Vec<u8> {
        self.file[self.lines.clone()].concat()
    }

    fn definition(&self, index: usize) -> Part<'a> {
        let Definition { lines, members, .. } = &self.definitions[index];
        Part { lines: lines.clone(), definitions: members, scopes: &[], file: self.file }
    }
}

/// A line of a skeleton.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    /// A definition of the base, by its index, in any version.
    Paired(usize),
    /// Equal only to the same text in the same scope.
    Text { scope: String, text: Vec<u8> },
}

/// What comes of a definition of the base.
enum Fate {
    Merged {
        text: Vec<u8>,
        is_clean: bool,
    },
    /// At most one side has it still.
    Lost {
        text: Vec<u8>,
        is_ours: bool,
    },
}

fn merge_parts(parts: [Part; 3]) -> Result<(Vec<u8>, bool)> {
    let [old, kept, new] = parts.each_ref().map(Part::text);
    if old == new || kept == new {
        return Ok((kept, true));
    }
    let [base, ours, theirs] = &parts;
    let (in_ours, in_theirs) = (pair(base, ours), pair(base, theirs));
    // For each side, the base's index of each definition that is merged on its own.
    let mut paired = [(); 3].map(|()| HashMap::new());
    let mut fates = Vec::new();
    for (index, pair) in in_ours.into_iter().zip(in_theirs).enumerate() {
        let own = base.definition(index);
        let (ours_at, theirs_at) = if let (Some(left), Some(right)) = pair {
            let (text, is_clean) =
                merge_parts([own, ours.definition(left), theirs.definition(right)])?;
            fates.push(Fate::Merged { text, is_clean });
            pair
        } else {
            let text = own.text();
            let unchanged = |side: &Part, at: Option<usize>| {
                at.filter(|&at| side.definition(at).text() == text)
            };
            let kept = (unchanged(ours, pair.0), unchanged(theirs, pair.1));
            fates.push(Fate::Lost { text, is_ours: kept.0.is_some() });
            kept
        };
        for (side, at) in paired.iter_mut().zip([Some(index), ours_at, theirs_at]) {
            side.extend(at.map(|at| (at, index)));
        }
    }

    let mut skeletons = [0, 1, 2].map(|side| skeleton(&parts[side], &paired[side]));
    if !base.scopes.is_empty() {
        tell_repeats_apart(&mut skeletons);
    }
    merge_skeletons(skeletons, &fates)
}

fn merge_skeletons(skeletons: [Vec<Item>; 3], fates: &[Fate]) -> Result<(Vec<u8>, bool)> {
    let mut numbers = HashMap::new();
    let skeletons = skeletons.map(|items| {
        let numbered = items.into_iter().map(|item| {
            let next = numbers.len();
            format!("{}\n", numbers.entry(item).or_insert(next))
        });
        numbered.collect::<String>().into_bytes()
    });
    let items: HashMap<_, _> =
        numbers.iter().map(|(item, number)| (format!("{number}\n").into_bytes(), item)).collect();
    let (merged, mut is_clean) = merge_lines(&skeletons)?;
    let (mut text, mut is_in_conflict) = (Vec::new(), false);
    for line in text::lines(&merged) {
        match items.get(line) {
            Some(Item::Text { text: lines, .. }) => append_lines(&mut text, lines, "\n"),
            Some(&&Item::Paired(index)) => match &fates[index] {
                Fate::Merged { text: lines, is_clean: is_merged } => {
                    append_lines(&mut text, lines, "\n");
                    is_clean &= is_merged;
                }
                Fate::Lost { text: lines, .. } if is_in_conflict => {
                    append_lines(&mut text, lines, "\n");
                }
                // It has outlived its deletion, because the other side has moved it.
                Fate::Lost { text: lines, is_ours } => {
                    let [left, right] = if *is_ours { [&lines[..], b""] } else { [&[][..], lines] };
                    append_conflict(&mut text, left, right, "\n");
                    is_clean = false;
                }
            },
            None => {
                is_in_conflict = !line.starts_with(b">");
                append_lines(&mut text, line, "\n");
            }
        }
    }
    Ok((text, is_clean))
}

fn skeleton(part: &Part, paired: &HashMap<usize, usize>) -> Vec<Item> {
    let item = |lines: Range<usize>| Item::Text {
        scope: part.scopes.get(lines.start).cloned().unwrap_or_default(),
        text: part.file[lines].concat(),
    };
    let (mut items, mut next) = (Vec::new(), part.lines.start);
    for (index, Definition { lines, .. }) in part.definitions.iter().enumerate() {
        items.extend((next..lines.start).map(|line| item(line..line + 1)));
        items.push(paired.get(&index).map_or_else(|| item(lines.clone()), |&at| Item::Paired(at)));
        next = lines.end;
    }
    items.extend((next..part.lines.end).map(|line| item(line..line + 1)));
    items
}

/// A flat file, such as a `.def`, may have look-alike sections. So a line that the base repeats
/// gets for its scope the last line above that the base has only once.
fn tell_repeats_apart(skeletons: &mut [Vec<Item>; 3]) {
    let mut counts = HashMap::new();
    for item in &skeletons[0] {
        *counts.entry(item.clone()).or_insert(0) += 1;
    }
    for items in skeletons {
        let mut anchor = String::new();
        for item in items {
            match (counts.get(item), item) {
                (_, Item::Text { text, .. }) if !text::is_telling(text) => {}
                (Some(1), Item::Text { text, .. }) => anchor = String::from_utf8_lossy(text).into(),
                (Some(_), Item::Text { scope, .. }) => scope.push_str(&anchor),
                _ => {}
            }
        }
    }
}

/// For each definition of `base`, its index in `other`.
fn pair(base: &Part, other: &Part) -> Vec<Option<usize>> {
    let mut pairs = vec![None; base.definitions.len()];
    let parts = [base, other];
    let signature = |part: &Part, index: usize| part.definitions[index].signature.clone();
    pair_by(&mut pairs, parts, |part, index| {
        Some((signature(part, index), part.definition(index).text()))
    });
    pair_by(&mut pairs, parts, |part, index| Some(signature(part, index)));
    // With overloads about, a changed signature may as well be another function.
    pair_by(&mut pairs, parts, |part, index| {
        let name = &part.definitions[index].name;
        let namesakes = part.definitions.iter().filter(|other| other.name == *name);
        (namesakes.count() == 1).then(|| name.clone())
    });
    pairs
}

/// Pairs the definitions that are left, in order, where both sides have as many with a key.
fn pair_by<Key: Eq + Hash>(
    pairs: &mut [Option<usize>],
    [base, other]: [&Part; 2],
    key: impl Fn(&Part, usize) -> Option<Key>,
) {
    let mut is_taken = vec![false; other.definitions.len()];
    pairs.iter().flatten().for_each(|&index| is_taken[index] = true);
    let left = (0..pairs.len()).filter(|&index| pairs[index].is_none()).map(|at| (0, base, at));
    let right = (0..is_taken.len()).filter(|&index| !is_taken[index]).map(|at| (1, other, at));
    let mut groups: HashMap<Key, [Vec<usize>; 2]> = HashMap::new();
    for (side, part, index) in left.chain(right) {
        if let Some(key) = key(part, index) {
            groups.entry(key).or_default()[side].push(index);
        }
    }
    for [left, right] in groups.into_values().filter(|[left, right]| left.len() == right.len()) {
        left.into_iter().zip(right).for_each(|(left, right)| pairs[left] = Some(right));
    }
}

fn merge_lines(texts: &[Vec<u8>; 3]) -> Result<(Vec<u8>, bool)> {
    let [base, ours, theirs] = texts.each_ref().map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label(OURS)?.their_label(THEIRS)?;
    let result = git2::merge_file(&base, &ours, &theirs, Some(&mut options))?;
    Ok((result.content().to_vec(), result.is_automergeable()))
}
