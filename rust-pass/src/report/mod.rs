//! One remark for each loop of the source, however many copies the optimiser made of it.

mod directives;
mod earlier;
mod expressions;
mod facts;
mod message;
mod places;
mod registers;
mod wording;

use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(crate) use self::directives::{
    Cause, applied, fell_with, function_left_alone, left_alone, optimised, refused,
};
pub use self::directives::{cannot_apply, fault, not_optimised};
use self::earlier::Identity;
pub use self::earlier::correct;
pub use self::message::{Message, Piece};
use crate::model::{Location, LoopId, Source};
use crate::pair::Analysis;
use crate::symbolic::atoms::Atoms;
use crate::verdict::{Carry, Judge, Verdict};

/// A verdict names at most this many conditions, and as many reductions.
const MOST_LISTED: usize = 6;

/// A location, and how many loops of the same macro are around the one that is meant.
type Place = (Location, usize);

#[derive(Debug)]
pub struct Remark {
    /// One of the loop's copies.
    pub id: LoopId,
    pub location: Option<Location>,
    /// How to tell the loop from others when it has no location.
    pub label: String,
    /// `Parallel`, `Reduction`, `Conditional`, `Carried` or `Unknown`.
    pub name: &'static str,
    pub message: Message,
    /// Those that its copies have or suggest.
    identities: Vec<Identity>,
    /// It shows two accesses that meet. A value in a register may be the optimiser's doing.
    has_conflict: bool,
}

impl Remark {
    /// For a loop on which the analysis itself failed.
    pub fn of_fault(id: LoopId, source: &dyn Source, fault: &str) -> Self {
        let message = Message::of("unknown: internal error, please report it: ")
            .value("Fault", fault)
            .extra("Reason", Some("Fault"));
        Self {
            id,
            location: source.nearby_location(id),
            label: source.loop_label(id),
            name: "Unknown",
            message,
            identities: Vec::new(),
            has_conflict: false,
        }
    }

    /// As a line of a compiler's diagnostics.
    pub fn line(&self, file: &str, function: &str) -> String {
        match &self.location {
            Some(location) => format!("{location}: loop in '{function}': {}", self.message),
            None => format!("{file}: loop {} in '{function}': {}", self.label, self.message),
        }
    }
}

struct Writer<'a, 'f> {
    judge: Judge<'a, 'f>,
    /// The file of the loop being described.
    file: Option<String>,
    /// A loop whose counter stands for source iterations, and how many of those it runs at once.
    rerolled: Option<(LoopId, i128)>,
    nesting: u32,
}

/// The remarks of a function in the order of its source, given any from an earlier point in the pipeline.
pub fn remarks(analysis: &mut Analysis, source: &dyn Source, earlier: &[Remark]) -> Vec<Remark> {
    let mut remarks = remarks_on(analysis, source, |_| true);
    correct(&mut remarks, earlier);
    remarks
}

pub(crate) fn remarks_on(
    analysis: &mut Analysis,
    source: &dyn Source,
    is_wanted: impl Fn(LoopId) -> bool,
) -> Vec<Remark> {
    let function = analysis.function;
    let mut writer = Writer::new(analysis, source);
    let mut groups: Vec<(Option<Place>, Vec<LoopId>)> = Vec::new();
    let mut known = FxHashMap::default();
    for id in function.loops.indices() {
        let location_of = |id: LoopId| writer.judge.origins[id].as_ref().map(|origin| &origin.0);
        // The loops of one macro have one location, but are not copies if they are nested.
        let place = location_of(id).map(|location| {
            let around = function
                .outwards(function.loops[id].parent)
                .filter(|&outer| location_of(outer) == Some(location));
            (location.clone(), around.count())
        });
        let index =
            place.clone().map_or(groups.len(), |place| *known.entry(place).or_insert(groups.len()));
        if index == groups.len() {
            groups.push((place, Vec::new()));
        }
        groups[index].1.push(id);
    }
    let mut deepest = FxHashMap::default();
    for (location, nesting) in groups.iter().filter_map(|group| group.0.clone()) {
        let known = deepest.entry(location).or_insert(nesting);
        *known = nesting.max(*known);
    }
    groups.retain(|(_, copies)| {
        copies.iter().any(|&id| is_wanted(id))
            && copies.iter().all(|&id| !function.loops[id].judged)
    });
    let remarks = groups.into_iter().map(|(place, copies)| {
        let (location, nesting) = place.clone().unzip();
        let mut remark = writer.remark(location, nesting, &copies);
        if let Some((location, nesting)) = place {
            let levels = deepest[&location] + 1;
            let nearby = copies.iter().filter_map(|&id| source.nearby_location(id));
            let identity = |own| Identity::new(own, nesting, levels, source);
            remark.identities = nearby.chain([location]).unique().map(identity).collect();
        }
        remark
    });
    let mut remarks = remarks.collect_vec();
    remarks.sort_by(|a, b| {
        let [a, b] = [a, b].map(|remark| remark.location.as_ref().map(Location::in_source));
        a.cmp(&b)
    });
    remarks.retain(|remark| is_wanted(remark.id));
    remarks
}

/// A loop that was inlined twice is worth two remarks only if they differ.
pub fn distinct(remarks: &[Remark]) -> impl Iterator<Item = &Remark> {
    remarks.iter().unique_by(|remark| {
        (
            remark.location.as_ref().map(Location::in_source).ok_or(remark.id),
            remark.message.to_string(),
        )
    })
}

impl<'a, 'f> Writer<'a, 'f> {
    fn new(analysis: &'a mut Analysis<'f>, source: &'a dyn Source) -> Self {
        Self { judge: Judge::new(analysis, source), file: None, rerolled: None, nesting: 0 }
    }

    fn about(analysis: &'a mut Analysis<'f>, source: &'a dyn Source, id: LoopId) -> Self {
        Self {
            file: source.nearby_location(id).map(|location| location.file),
            ..Self::new(analysis, source)
        }
    }

    fn atoms(&mut self) -> &mut Atoms {
        &mut self.judge.analysis.symbols().atoms
    }

    /// What holds of a source loop is the worst that holds of any copy.
    fn remark(
        &mut self,
        location: Option<Location>,
        nesting: Option<usize>,
        copies: &[LoopId],
    ) -> Remark {
        let function = self.judge.analysis.function;
        self.file = location.as_ref().map(|location| location.file.clone());
        let judged =
            copies.iter().copied().filter(|&id| !self.judge.superseded.loops[id]).collect_vec();
        let verdicts = judged.iter().map(|&id| (id, self.judge.verdict(id, &judged))).collect_vec();
        let carries = verdicts.iter().filter_map(|(id, verdict)| {
            let Verdict::Carried(carry) = verdict else { return None };
            let message = self.carry(carry, *id);
            let rank =
                if let Carry::Memory(conflict) = carry { Ok(conflict.rank()) } else { Err(()) };
            // Some copies have lost the source's names.
            let unnamed =
                ["...", "a scalar", "iter"].map(|word| message.to_string().matches(word).count());
            Some(((rank, unnamed), (message, carry, *id)))
        });
        let carried = carries.min_by(|a, b| a.0.cmp(&b.0)).map(|carry| carry.1);
        let has_conflict = matches!(carried, Some((_, Carry::Memory(_), _)));
        let reason = verdicts.iter().find_map(|(id, verdict)| {
            if let Verdict::Unknown(reason) = verdict { Some((*id, *reason)) } else { None }
        });
        let (name, message) = match (carried, reason) {
            (Some((carried, carry, id)), _) => {
                ("Carried", Message::of("carried: ").then(carried).then(self.pattern(carry, id)))
            }
            (None, Some((id, reason))) => {
                ("Unknown", Message::of("unknown: ").then(self.reason(reason, id)))
            }
            (None, None) => self.parallel(&verdicts),
        };
        let id = self.judge.origins[copies[0]].as_ref().map_or(copies[0], |origin| origin.1);
        let role = match (
            function.loops[id].vectorised,
            location.is_none() && self.judge.copies(id).is_vector,
        ) {
            (true, true) => " (vector body)",
            (true, false) => " (scalar remainder)",
            _ => "",
        };
        let label = if location.is_none() {
            self.judge.source.loop_label(id) + role
        } else {
            String::new()
        };
        let message = message
            .then(self.fixes(&verdicts))
            .then(self.shape(id))
            .extra("Nesting", nesting.filter(|&around| around > 0))
            .extra("Guessed", self.judge.source.loop_location(id).is_none().then_some(true))
            .extra("Header", location.is_none().then_some(&label));
        Remark {
            id,
            location,
            label,
            name,
            message: message.extra("Copies", Some(copies.len())),
            has_conflict,
            identities: Vec::new(),
        }
    }

    fn parallel(&mut self, verdicts: &[(LoopId, Verdict)]) -> (&'static str, Message) {
        let (mut all_reductions, mut all_conditions) = (Vec::new(), Vec::new());
        for (_, verdict) in verdicts {
            let Verdict::Parallel { reductions, conditions } = verdict else { continue };
            // Copies have the same reductions, but may have lost their names.
            let reductions = reductions
                .iter()
                .map(|reduction| self.reduction(reduction))
                .unique_by(Message::to_string)
                .collect_vec();
            let detail = |reductions: &[Message]| {
                reductions.iter().map(|reduction| reduction.pieces.len()).max()
            };
            if detail(&reductions) > detail(&all_reductions) {
                all_reductions = reductions;
            }
            all_conditions.extend(conditions.iter().map(|condition| self.condition(condition)));
        }
        let conditions = all_conditions.into_iter().unique_by(Message::to_string).collect_vec();
        let (mut name, mut message) = ("Parallel", Message::of("parallel"));
        if !all_reductions.is_empty() {
            let lead = if all_reductions.len() == 1 {
                " but for a reduction ("
            } else {
                " but for reductions ("
            };
            (name, message) = (
                "Reduction",
                message.text(lead).list(all_reductions, MOST_LISTED, " and ").text(")"),
            );
        }
        if !conditions.is_empty() {
            (name, message) =
                ("Conditional", message.text(" if ").list(conditions, MOST_LISTED, ", and "));
        }
        (name, message)
    }
}
