//! The report as one page. It holds the JSON report, from which its script builds what is in view.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::model::Report;
use super::sources::Sources;

/// A file up to this many lines goes in whole.
const SHORT_FILE: usize = 1000;
/// Of a longer one, the lines before and after a loop's start, and on each side of a mark.
const BEFORE: usize = 12;
const AFTER: usize = 40;
const AROUND: usize = 3;

#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    /// The text of some lines of each file.
    sources: BTreeMap<&'a str, BTreeMap<usize, String>>,
}

pub fn page(report: &Report, sources: &Sources) -> Result<String> {
    let mut wanted: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
    for own in &report.loops {
        let start = own.location.iter().map(|location| (location, BEFORE, AFTER));
        let marks = own.instances.iter().flat_map(|instance| &instance.marks);
        for (at, before, after) in start.chain(marks.map(|mark| (&mark.location, AROUND, AROUND))) {
            wanted
                .entry(&at.file)
                .or_default()
                .extend(at.line.saturating_sub(before)..=at.line + after);
        }
    }
    let excerpts = wanted.into_iter().filter_map(|(name, mut lines)| {
        let file = sources.file(name)?;
        if file.line_count() <= SHORT_FILE {
            lines.extend(1..=file.line_count());
        }
        Some((name, lines.into_iter().filter_map(|line| Some((line, file.line(line)?))).collect()))
    });
    // Only a '<' can end the element that holds the data.
    let data = serde_json::to_string(&Data { report, sources: excerpts.collect() })?
        .replace('<', "\\u003c");
    Ok(format!(
        include_str!("page.html"),
        data = data,
        style = include_str!("page.css"),
        script = concat!(
            include_str!("dom.js"),
            include_str!("picture.js"),
            include_str!("listing.js"),
            include_str!("detail.js"),
            include_str!("table.js"),
        ),
    ))
}
