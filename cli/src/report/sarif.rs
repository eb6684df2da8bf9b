//! The report as SARIF 2.1.0, for editors and code review.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::model::{Location, Loop, Report, Verdict};
use super::text;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const BASE: &str = "SRCROOT";

pub fn log(report: &Report) -> Value {
    let rules = report.summary.verdicts.iter().map(|tally| {
        json!({
            "id": tally.verdict,
            "shortDescription": { "text": tally.title },
            "fullDescription": { "text": tally.meaning },
        })
    });
    let failures = report.failures.iter().map(|failure| {
        json!({
            "level": "error",
            "message": message(&failure.message),
            "locations": [{ "physicalLocation": { "artifactLocation": artifact(&failure.file) } }],
        })
    });
    let notes =
        report.notes.iter().map(|note| json!({ "level": "note", "message": message(note) }));
    let home = format!("{}/", report.directory.trim_end_matches('/'));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "myAnalysis",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules),
            } },
            "invocations": [{
                "executionSuccessful": report.failures.is_empty(),
                "toolExecutionNotifications": Vec::from_iter(failures.chain(notes)),
            }],
            "originalUriBaseIds": { BASE: artifact(&home) },
            "columnKind": "utf16CodeUnits",
            "results": Vec::from_iter(report.loops.iter().map(result)),
        }],
    })
}

fn result(own: &Loop) -> Value {
    // SARIF's "open" is for what a tool could not decide, and only a "fail" has a level.
    let (kind, level) = match own.verdict {
        Verdict::Parallel => ("pass", "none"),
        Verdict::Reduction => ("informational", "none"),
        Verdict::Conditional => ("review", "none"),
        Verdict::Unknown => ("open", "none"),
        Verdict::Carried => ("fail", "warning"),
    };
    let worst = own.worst();
    let mut lines = vec![match own.verdict {
        Verdict::Unknown | Verdict::Carried => {
            format!("{}: {}", own.verdict.title(), worst.message)
        }
        _ => worst.message.clone(),
    }];
    lines.extend(own.header.iter().map(|header| format!("note: the loop's header is {header}")));
    lines.extend(text::instances(own).iter().map(|note| format!("note: {note}")));
    lines.extend(own.plan_in_words());
    lines.extend(worst.fixes.iter().map(|fix| format!("help: {}", fix.text)));
    let related = worst.marks.iter().enumerate().map(|(id, mark)| {
        json!({ "id": id, "physicalLocation": physical(&mark.location), "message": message(&mark.label) })
    });
    let whole_file = || json!({ "artifactLocation": artifact(&own.file) });
    json!({
        "ruleId": own.verdict,
        "kind": kind,
        "level": level,
        "message": message(&lines.join("\n")),
        "locations": [{
            "physicalLocation": own.location.as_ref().map_or_else(whole_file, physical),
            "logicalLocations": [{ "fullyQualifiedName": own.function, "kind": "function" }],
        }],
        "relatedLocations": Vec::from_iter(related),
    })
}

/// Single braces would be read as placeholders.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn physical(location: &Location) -> Value {
    let mut region = json!({ "startLine": location.line });
    if let Some(span) = &location.span {
        region["startColumn"] = json!(span.start + 1);
        region["endColumn"] = json!(span.end + 1);
    }
    json!({ "artifactLocation": artifact(&location.file), "region": region })
}

fn artifact(path: &str) -> Value {
    let uri = utf8_percent_encode(path, ESCAPED);
    match Path::new(path).is_absolute() {
        true => json!({ "uri": format!("file://{uri}") }),
        false => json!({ "uri": uri.to_string(), "uriBaseId": BASE }),
    }
}
