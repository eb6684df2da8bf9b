//! Reads one remark's arguments as a dependence, marks in the source, and fixes.

use std::path::Path;

use itertools::Itertools;

use super::model::{Axis, Dependence, End, Fix, Instance, Mark, Pattern, Role, Shape, Verdict};
use super::record::{Position, Remark};
use super::sources::Sources;
use super::spans;

const REASSOCIATE: &[&str] = &["-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"];
const NO_ERRNO: &[&str] = &["-fno-math-errno"];

/// A function's name as its author would write it.
pub fn demangled(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()).unwrap_or(symbol.into())
}

/// Its `functions` and `units` are left for the caller to fill.
pub fn instance(remark: &Remark, directory: &Path, sources: &mut Sources) -> Instance {
    let message = remark.message();
    let bare = ["carried: ", "unknown: "].iter().find_map(|lead| message.strip_prefix(lead));
    let dependence = dependence(remark);
    let mut marks = Vec::new();
    for (role, key, label) in labels(remark, dependence.as_ref()) {
        if let Some(position) = remark.get(key).and_then(Position::parse) {
            let widen = match (position.column, remark.get("Callee")) {
                (0, _) => spans::whole,
                // All of a macro has the place of its name.
                _ if remark.debug_loc.as_ref() == Some(&position) => spans::word,
                (_, Some(_)) => spans::word,
                (_, None) => spans::access,
            };
            let label = in_words(&label, remark);
            marks.push(Mark {
                role,
                label,
                location: sources.locate(directory, &position, &widen),
            });
        }
    }
    let declarations = remark.all("ParameterLocation").filter_map(Position::parse);
    for (name, position) in remark.all("Parameter").zip(declarations) {
        let location = sources.locate(directory, &position, &|line, _| spans::declared(line, name));
        marks.push(Mark { role: Role::Fix, label: "declare this restrict".into(), location });
    }
    Instance {
        verdict: remark.verdict,
        message: in_words(bare.unwrap_or(&message), remark),
        functions: Vec::new(),
        units: Vec::new(),
        obstacle: obstacle(remark),
        reason: remark.get("Reason").map(String::from),
        conditions: remark.all("Condition").unique().map(String::from).collect(),
        reductions: remark.all("Operation").map(String::from).collect(),
        dependence,
        marks,
        fixes: remark.all("Fix").filter_map(|kind| fix(kind, remark)).collect(),
        shape: Shape {
            depth: remark.number("Depth").unwrap_or(1),
            nest_depth: remark.number("NestDepth").unwrap_or(1),
            accesses: remark.number("Accesses").unwrap_or(0),
            counted: remark.get("Counted") == Some("true"),
            hotness: remark.hotness,
        },
    }
}

/// "In iteration 1" for "at iter2=1", unless a subscript uses that made-up counter too.
fn in_words(text: &str, remark: &Remark) -> String {
    let is_used = ["Source", "Sink"]
        .iter()
        .any(|key| remark.get(key).is_some_and(|own| own.contains("iter")));
    let iterations =
        ["SinkIteration", "SourceIteration"].into_iter().filter_map(|key| remark.get(key));
    iterations.filter(|_| !is_used).fold(text.into(), |text, iteration| {
        let number = iteration.strip_prefix("iter").and_then(|rest| rest.split_once('='));
        match number.filter(|(depth, number)| depth.parse::<u32>().is_ok() && !number.contains(','))
        {
            Some((_, number)) => {
                text.replacen(&format!("at {iteration}"), &format!("in iteration {number}"), 1)
            }
            None => text,
        }
    })
}

fn dependence(remark: &Remark) -> Option<Dependence> {
    (remark.verdict == Verdict::Carried).then_some(())?;
    let end = |access, iteration| {
        let access = remark.get(access).or(remark.get("Variable")).map(String::from);
        Some(End { access, iteration: remark.get(iteration)?.into() })
    };
    Some(Dependence {
        kind: remark.get("Kind")?.into(),
        distance: remark.number("Distance")?,
        through_register: remark.get("Source").is_none(),
        source: end("Source", "SourceIteration")?,
        sink: end("Sink", "SinkIteration")?,
        inputs: remark.get("Inputs").map(String::from),
        pattern: pattern(remark),
    })
}

fn pattern(remark: &Remark) -> Option<Pattern> {
    let axis = |text: &str| {
        let (name, start, step) = text.split(' ').collect_tuple()?;
        Some(Axis { name: name.into(), start: start.parse().ok()?, step: step.parse().ok()? })
    };
    let point =
        |text: &str| text.split(',').map(|number| number.parse().ok()).collect::<Option<_>>();
    let pair =
        |text: &str| text.split_once('>').and_then(|(from, to)| Some([point(from)?, point(to)?]));
    Some(Pattern {
        axes: remark.all("Axis").map(axis).collect::<Option<_>>()?,
        pairs: remark.get("Pairs")?.split(' ').map(pair).collect::<Option<_>>()?,
    })
}

/// What to write at each of a remark's locations.
fn labels(remark: &Remark, dependence: Option<&Dependence>) -> Vec<(Role, &'static str, String)> {
    if let Some(Dependence { kind, source, sink, through_register, .. }) = dependence {
        let (first, then) = match kind.as_str() {
            _ if *through_register => ("computed", "used"),
            "flow" => ("written", "read"),
            "anti" => ("read", "overwritten"),
            _ => ("written", "overwritten"),
        };
        let onward = if *through_register { ", for the next iteration" } else { "" };
        return vec![
            (Role::Source, "SourceLocation", format!("{first} at {}{onward}", source.iteration)),
            (Role::Sink, "SinkLocation", format!("then {then} at {}", sink.iteration)),
        ];
    }
    let first = match remark.get("Reason") {
        Some("Call") => "cannot see into this call",
        Some("EarlyExit") => "this test can end the loop",
        Some("Volatile") => "volatile",
        Some("Atomic") => "atomic",
        _ if remark.get("Sink").is_some() => "may or may not meet the other access",
        _ => "may or may not be a new place each time",
    };
    vec![
        (Role::Doubt, "SourceLocation", first.into()),
        (Role::Doubt, "SinkLocation", "the other access".into()),
    ]
}

fn obstacle(remark: &Remark) -> Option<&'static str> {
    Some(match remark.verdict {
        Verdict::Parallel => return None,
        Verdict::Reduction if remark.all("Fix").any(|fix| fix == "Reassociate") => {
            "the order of rounding"
        }
        Verdict::Reduction => return None,
        Verdict::Carried if remark.get("Source").is_some() => "memory that iterations share",
        Verdict::Carried => "a variable handed on",
        Verdict::Conditional if remark.all("Condition").any(|own| own == "NoOverlap") => {
            "pointers that may overlap"
        }
        Verdict::Conditional => match remark.get("Condition") {
            Some("RowFits" | "StrideNotZero") => "a stride that may be too short",
            Some("NoWrap") => "a subscript that may wrap",
            Some("Private") => "an array that needs a copy for each iteration",
            _ => "a value that could be worked out afresh",
        },
        Verdict::Unknown => match remark.get("Reason") {
            Some("Call") => "a call",
            Some("EarlyExit") => "an exit that depends on data",
            Some("Indirect") => "a subscript that depends on data",
            Some("BaseVaries") => "a pointer that changes in the loop",
            Some("Cached") => "a loaded value that is kept between iterations",
            Some("SameArray") => "two pointers into one array",
            Some("Volatile" | "Atomic") => "a volatile or atomic access",
            Some("NotAffine") => "arithmetic that is not affine",
            Some("Irreducible") => "a cycle with several entries",
            Some("Transformed") => "a nest that has been transformed",
            Some("Budget") => "the work budget",
            Some("Unoptimised") => "code that is not optimised",
            Some("Partial" | "VectorRegister" | "Hidden") => {
                "iterations that the optimiser regrouped"
            }
            _ => "a fault in the analysis",
        },
    })
}

fn fix(kind: &str, remark: &Remark) -> Option<Fix> {
    let (mut parameters, mut flags) = (Vec::new(), &[][..]);
    let text = match kind {
        "Restrict" => {
            parameters = remark.all("Parameter").map(String::from).collect();
            // Only C has the keyword, and a mangled name is C++.
            let keyword = if remark.function.starts_with("_Z") { "__restrict" } else { "restrict" };
            format!(
                "declare {} {keyword} in '{}', if that function reaches {} memory in no other way",
                parameters.iter().map(|name| format!("'{name}'")).join(" and "),
                demangled(&remark.function),
                if parameters.len() == 1 { "its" } else { "each one's" },
            )
        }
        "Reassociate" => {
            flags = REASSOCIATE;
            format!("compile with {}, if the result may round differently", flags.join(" "))
        }
        "NoMathErrno" => {
            flags = NO_ERRNO;
            format!("compile with {}, if nothing reads errno after a maths function", flags[0])
        }
        _ => return None,
    };
    Some(Fix { kind: kind.into(), text, parameters, flags })
}
