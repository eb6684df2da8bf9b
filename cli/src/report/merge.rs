//! Gathers the remarks on each loop of the source, from every function and file that it went into.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use super::explain::{self, demangled};
use super::model::{Loop, Verdict};
use super::record::Remark;
use super::run::Record;
use super::sources::Sources;
use super::spans;

/// What a remark writes where the optimiser has lost a name.
const UNNAMED: [&str; 4] = ["...", "a scalar", "iter", "'<"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    /// The loops of one macro share a place, and differ in how many of them are around.
    Written {
        file: String,
        line: usize,
        column: usize,
        nesting: u32,
    },
    InIr {
        function: &'a str,
        header: Option<&'a str>,
    },
}

struct Sighting<'a> {
    remark: &'a Remark,
    unit: String,
    /// Where the remark's paths start.
    directory: PathBuf,
    in_system_header: bool,
}

/// The loops in the order of their files and lines.
pub fn loops(records: Vec<Record>, sources: &mut Sources) -> Vec<Loop> {
    let mut groups: BTreeMap<Identity, Vec<Sighting>> = BTreeMap::new();
    for record in &records {
        let unit = record.file.canonicalize().unwrap_or(record.file.clone());
        for remark in &record.remarks {
            let directory = record.directory.join(remark.get("Directory").unwrap_or_default());
            let mut in_system_header = false;
            let identity = match remark.debug_loc.as_ref().filter(|at| at.line > 0) {
                Some(at) => {
                    let path = sources.find(&directory, &at.file);
                    in_system_header = path != unit
                        && record.system_folders.iter().any(|folder| path.starts_with(folder));
                    let nesting = remark.number("Nesting").unwrap_or(0);
                    Identity::Written {
                        file: sources.name(&path),
                        line: at.line,
                        column: at.column,
                        nesting,
                    }
                }
                None => Identity::InIr { function: &remark.function, header: remark.get("Header") },
            };
            let sighting =
                Sighting { remark, unit: sources.name(&unit), directory, in_system_header };
            groups.entry(identity).or_default().push(sighting);
        }
    }
    groups.into_values().map(|sightings| merged(sightings, sources)).collect()
}

fn merged(mut sightings: Vec<Sighting>, sources: &mut Sources) -> Loop {
    // Of the worst, the one to show is in the loop's own function, and has the most names.
    sightings.sort_by_cached_key(|&Sighting { remark, .. }| {
        let (message, is_inlined) =
            (remark.message(), remark.get("WrittenIn") != Some(&remark.function));
        let unnamed: usize = UNNAMED.iter().map(|word| message.matches(word).count()).sum();
        (Reverse(remark.verdict), is_inlined, unnamed)
    });
    let mut alike = sightings.iter().into_group_map_by(|sighting| sighting.remark.message());
    let groups = sightings.iter().filter_map(|sighting| alike.remove(&sighting.remark.message()));
    let instances = groups.map(|group| {
        let mut instance = explain::instance(group[0].remark, &group[0].directory, sources);
        instance.functions =
            group.iter().map(|own| demangled(&own.remark.function)).unique().collect();
        instance.units = group.iter().map(|own| own.unit.clone()).unique().collect();
        instance.shape.hotness = group.iter().filter_map(|own| own.remark.hotness).max();
        instance
    });
    let instances = instances.collect();
    let Sighting { remark, unit, directory, .. } = &sightings[0];
    let position = remark.debug_loc.as_ref().filter(|at| at.line > 0);
    let location = position.map(|at| sources.locate(directory, at, &spans::word));
    Loop {
        rank: 0,
        file: location.as_ref().map_or(unit, |location| &location.file).clone(),
        location_is_guessed: location.is_some()
            && sightings.iter().all(|own| own.remark.get("Guessed").is_some()),
        location,
        header: remark.get("Header").map(String::from),
        function: demangled(remark.get("WrittenIn").unwrap_or(&remark.function)),
        system: sightings.iter().all(|sighting| sighting.in_system_header),
        verdict: remark.verdict,
        instances,
        plan: sightings
            .iter()
            .map(|own| &own.remark.plan)
            .find(|plan| !plan.is_empty())
            .cloned()
            .unwrap_or_default(),
    }
}

/// Without a profile we cannot know where time goes. Counted loops in deep nests are the best guess.
pub fn ranked(mut loops: Vec<Loop>) -> Vec<Loop> {
    let by_promise = loops.iter_mut().sorted_by_key(|own| {
        let (worst, shape) = (own.worst(), &own.worst().shape);
        let hotness = own.instances.iter().filter_map(|instance| instance.shape.hotness).max();
        // Inlining puts loops into any number of others, so only the nest from here inwards counts.
        let height = shape.nest_depth.saturating_sub(shape.depth);
        let is_open = !matches!(own.verdict, Verdict::Carried);
        Reverse((
            worst.obstacle.is_some(),
            hotness,
            !worst.fixes.is_empty(),
            shape.counted,
            height,
            is_open,
            shape.accesses,
        ))
    });
    for (index, own) in by_promise.enumerate() {
        own.rank = index + 1;
    }
    loops
}
