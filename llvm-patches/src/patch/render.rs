//! The canonical form of a patch file. It depends on nothing but the change and its message.

use anyhow::{Context, Result, ensure};
use git2::build::TreeUpdateBuilder;
use git2::{Config, DiffOptions, Email, EmailCreateOptions, Odb, Oid, Repository, Time, Tree};

use super::Mail;
use crate::file::{Change, Changes, File};
use crate::text;

const DATE_LINE: usize = 2;

pub fn render(mail: &Mail, changes: &Changes) -> Result<Vec<u8>> {
    let objects = Odb::new()?;
    objects.add_new_mempack_backend(1)?;
    let scratch = Repository::from_odb(objects)?;
    scratch.set_config(&Config::new()?)?;
    let before = tree_of(&scratch, changes, |change| &change.before)?;
    let after = tree_of(&scratch, changes, |change| &change.after)?;
    let mut options = DiffOptions::new();
    options.id_abbrev(40).indent_heuristic(true).force_text(true);
    let diff = scratch.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?;

    let author = mail.author.as_ref().context("the change has no author")?.signature()?;
    let (subject, body) = (mail.subject.as_str(), mail.body.as_str());
    let ends_message = |line: &str| line.trim_end() == "---" || line.starts_with("diff -");
    ensure!(
        !body.lines().any(ends_message),
        "its message has a line of '---' or 'diff -', where 'git am' would cut it; reword it"
    );
    // As "1 of 1" it has no number, and stays the same when the series grows.
    let mut options = EmailCreateOptions::new();
    let email =
        Email::from_diff(&diff, 1, 1, &Oid::ZERO_SHA1, subject, body, &author, &mut options)?;
    let mut lines = text::lines(email.as_slice());
    let date = with_zone(str::from_utf8(lines[DATE_LINE])?, author.when());
    lines[DATE_LINE] = date.as_bytes();
    let signature = lines.iter().rposition(|line| line == b"--\n").unwrap_or(lines.len());
    Ok(lines[..signature].concat())
}

/// libgit2 writes the zone -0330 as -03-30.
fn with_zone(date_line: &str, time: Time) -> String {
    let clock = date_line.rsplit_once(' ').map_or(date_line, |(clock, _)| clock);
    let minutes = time.offset_minutes().abs();
    format!("{clock} {}{:02}{:02}\n", time.sign(), minutes / 60, minutes % 60)
}

fn tree_of<'repo>(
    scratch: &'repo Repository,
    changes: &Changes,
    side: fn(&Change) -> &Option<File>,
) -> Result<Tree<'repo>> {
    let mut builder = TreeUpdateBuilder::new();
    for (path, change) in changes {
        let Some(file) = side(change) else { continue };
        ensure!(!text::is_binary(&file.bytes), "{path} is binary, and a series holds only text");
        // A fork's CRLF is no part of the series.
        let is_converted = change.before.as_ref().is_some_and(|file| text::is_crlf(&file.bytes));
        let bytes = if is_converted { &text::to_lf(&file.bytes) } else { &file.bytes };
        builder.upsert(path.as_str(), scratch.blob(bytes)?, file.mode())?;
    }
    let empty = scratch.find_tree(scratch.treebuilder(None)?.write()?)?;
    Ok(scratch.find_tree(builder.create_updated(scratch, &empty)?)?)
}

/// The name that `git format-patch` gives.
pub fn file_name(number: usize, subject: &str) -> String {
    const LONGEST_STEM: usize = 57;
    let words = subject.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_');
    let mut slug: Vec<_> =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").into();
    slug.dedup_by(|left, right| *left == b'.' && *right == b'.');
    let slug = String::from_utf8_lossy(&slug);
    let stem = format!("{number:04}-{}", slug.trim_end_matches(['.', '-']));
    format!("{stem:.LONGEST_STEM$}.patch")
}
