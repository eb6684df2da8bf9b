//! The report for a terminal: a summary, then each loop as a compiler would show it.

use std::fmt::{self, Write};
use std::ops::Range;

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use itertools::Itertools;

use super::model::{Instance, Location, Loop, Report, Verdict};
use super::sources::{File, Sources};

const BOLD: Style = Style::new().bold();
const GUESSED: &str =
    "the loop runs through this line, but the compiler kept no record of where it starts";
const LEGEND: &str = "In subscripts, 'iter2' is the iteration number, from 0, of the loop at depth 2, and '...' is a part with no short form.";
/// How many loops the summary points to.
const MOST_RANKED: usize = 10;
const LONGEST_NAME: usize = 70;
/// How many functions or files are named before "and 4 more".
const MOST_NAMED: usize = 2;

pub fn render(report: &Report, sources: &Sources) -> Result<String, fmt::Error> {
    let mut text = String::new();
    summary(report, &mut text)?;
    ranking(&report.loops, &mut text)?;
    for own in &report.loops {
        let renderer = Renderer::styled().info(style(own.verdict));
        writeln!(text, "\n{}", renderer.render(&[diagnostic(own, sources)]))?;
    }
    Ok(text)
}

fn style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Parallel | Verdict::Reduction => AnsiColor::Green,
        Verdict::Conditional => AnsiColor::Cyan,
        Verdict::Unknown => AnsiColor::Yellow,
        Verdict::Carried => AnsiColor::Red,
    };
    colour.on_default().bold()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn summary(report: &Report, text: &mut String) -> fmt::Result {
    let summary = &report.summary;
    let (loops, files) = (counted(summary.loops, "loop"), counted(summary.files, "compiled file"));
    writeln!(text, "{BOLD}{loops} from {files}{BOLD:#}")?;
    for tally in summary.verdicts.iter().filter(|tally| tally.loops > 0) {
        let style = style(tally.verdict);
        writeln!(text, "{:6} {style}{:17}{style:#} {}", tally.loops, tally.title, tally.meaning)?;
        for own in &tally.obstacles {
            writeln!(text, "{:13} {}", own.loops, own.obstacle)?;
        }
    }
    let hidden = [
        (summary.hidden.in_system_headers, "in system headers (see --system-headers)"),
        (summary.hidden.by_filters, "that the filters leave out"),
    ];
    for (count, why) in hidden.into_iter().filter(|hidden| hidden.0 > 0) {
        writeln!(text, "Not shown: {} {why}.", counted(count, "loop"))?;
    }
    if report.loops.iter().any(|own| {
        ["iter1", "iter2", "iter3", "..."].iter().any(|word| own.worst().message.contains(word))
    }) {
        writeln!(text, "{LEGEND}")?;
    }
    report.notes.iter().try_for_each(|note| writeln!(text, "{note}"))?;
    report.failures.iter().try_for_each(|own| writeln!(text, "Could not be analysed: {}", own.file))
}

fn ranking(loops: &[Loop], text: &mut String) -> fmt::Result {
    let held_back = loops.iter().filter_map(|own| Some((own, own.worst().obstacle?)));
    let first = held_back.sorted_by_key(|own| own.0.rank).take(MOST_RANKED).collect_vec();
    // A short report is its own list.
    if loops.len() <= MOST_RANKED || first.is_empty() {
        return Ok(());
    }
    writeln!(text, "\n{BOLD}Look at these first{BOLD:#}")?;
    for (own, obstacle) in first {
        let (style, title) = (style(own.verdict), own.verdict.title());
        let fix = if own.worst().fixes.is_empty() { "" } else { "; has a fix" };
        writeln!(
            text,
            "  {} in '{}': {style}{title}{style:#} ({obstacle}{fix})",
            own.place(),
            shortened(&own.function)
        )?;
    }
    Ok(())
}

fn diagnostic<'a>(own: &'a Loop, sources: &Sources) -> Group<'a> {
    let worst = own.worst();
    let level = Level::INFO.with_name(own.verdict.title());
    let mut group =
        Group::with_title(level.primary_title(format!("loop in '{}'", shortened(&own.function))));

    let start = own.location.iter().map(|location| (location, None));
    let marks = worst.marks.iter().map(|mark| (&mark.location, Some(mark.label.as_str())));
    let all = start.chain(marks).filter(|mark| mark.0.bytes.is_some()).collect_vec();
    if own.location.as_ref().is_none_or(|location| location.bytes.is_none()) {
        group = group.element(Origin::path(own.place()));
    }
    for name in all.iter().map(|mark| &mark.0.file).unique() {
        let here = all.iter().copied().filter(|mark| mark.0.file == *name).collect_vec();
        group = group.elements(sources.file(name).map(|file| excerpt(name, file, &here)));
    }
    let message = (own.verdict != Verdict::Parallel).then(|| worst.message.clone());
    let notes = message
        .into_iter()
        .chain(instances(own))
        .chain(own.plan_in_words())
        .chain(own.location_is_guessed.then(|| GUESSED.into()))
        .map(|note| Level::NOTE.message(note));
    group.elements(notes).elements(worst.fixes.iter().map(|fix| Level::HELP.message(&fix.text)))
}

/// The lines from the first mark to the last. The mark with no label is the loop itself.
fn excerpt<'a>(
    name: &'a str,
    file: &File,
    marks: &[(&Location, Option<&'a str>)],
) -> Snippet<'a, Annotation<'a>> {
    let lines = marks.iter().map(|mark| mark.0.line).sorted().dedup().collect_vec();
    let (mut source, mut annotations) = (String::new(), Vec::new());
    for number in lines[0]..=lines[lines.len() - 1] {
        for (location, label) in marks.iter().filter(|mark| mark.0.line == number) {
            let Some(Range { start, end }) = location.bytes else { continue };
            let kind =
                if label.is_none() { AnnotationKind::Primary } else { AnnotationKind::Context };
            annotations.push(kind.span(source.len() + start..source.len() + end).label(*label));
        }
        // An inlined function can be far away, and lines far from any mark are folded.
        if lines.iter().any(|line| line.abs_diff(number) <= 2) {
            source += &file.line(number).unwrap_or_default();
        }
        source.push('\n');
    }
    Snippet::source(source).path(name).line_start(lines[0]).annotations(annotations)
}

/// Says where the verdict holds, and what holds of the loop's other instances.
pub fn instances(own: &Loop) -> Vec<String> {
    let worst = own.worst();
    if own.instances.len() == 1 {
        let is_inlined = worst.functions[0] != own.function && own.verdict != Verdict::Parallel;
        return Vec::from_iter(
            is_inlined.then(|| format!("as inlined into {}", named(&worst.functions))),
        );
    }
    // Functions tell instances apart, unless one was compiled differently in two files.
    let same_function = !own.instances.iter().map(|own| &own.functions).all_unique();
    let same_unit = own.instances.iter().map(|own| &own.units).all_equal();
    let place = |group: &[&Instance]| {
        let functions = named(group.iter().flat_map(|own| &own.functions));
        match same_function && !same_unit {
            true => format!("{functions} of {}", named(group.iter().flat_map(|own| &own.units))),
            false => functions,
        }
    };
    let others = own.instances[1..].iter().chunk_by(|instance| instance.verdict);
    let notes = others.into_iter().map(|(verdict, group)| {
        let how = if verdict == own.verdict { " too, with other details" } else { "" };
        format!("another instance, in {}: {}{how}", place(&group.collect_vec()), verdict.title())
    });
    [format!("this is the instance in {}", place(&[worst]))].into_iter().chain(notes).collect()
}

fn named<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names = names.into_iter().unique().collect_vec();
    let first = names.iter().take(MOST_NAMED).map(|name| format!("'{}'", shortened(name)));
    match names.len().saturating_sub(MOST_NAMED) {
        0 => first.format(" and ").to_string(),
        more => format!("{} and {more} more", first.format(", ")),
    }
}

/// A name without as many levels of template arguments as it takes to be short.
fn shortened(name: &str) -> String {
    let down_to = |levels: usize| {
        let (mut short, mut depth) = (String::new(), 0);
        for (at, c) in name.char_indices() {
            let is_operator =
                name[..at].trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
            let opens = c == '<' && !(is_operator && name[..at].ends_with(['r', '<']));
            depth -= usize::from(c == '>' && !is_operator && depth > 0);
            short.extend((depth <= levels).then_some(c));
            short.push_str(if opens && depth == levels { "..." } else { "" });
            depth += usize::from(opens);
        }
        short
    };
    let forms = [name.into(), down_to(2), down_to(1)];
    forms.into_iter().find(|form| form.len() <= LONGEST_NAME).unwrap_or_else(|| down_to(0))
}
