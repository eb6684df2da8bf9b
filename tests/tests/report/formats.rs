//! Text, JSON and SARIF, and the filters.

use anyhow::Result;
use serde_json::{Value, json};

use crate::project::{DEMO, DEMO_VERDICTS, Project, instance, items, string, verdicts};

#[test]
fn text() -> Result<()> {
    insta::assert_snapshot!(Project::of(&[DEMO])?.text(&["loops.c"])?);
    Ok(())
}

#[test]
fn only_a_proved_dependence_is_one_in_json() -> Result<()> {
    let report = Project::of(&["tests/verdicts/kinds.c"])?.json(&["kinds.c"])?;
    assert_eq!(report["summary"]["loops"], 30);
    for own in items(&report["loops"]) {
        let is_proved = own["instances"][0]["dependence"].is_object();
        assert_eq!(is_proved, own["verdict"] == "carried", "{own}");
    }
    let dependence = &instance(&report, "fields")?["dependence"];
    assert_eq!((&dependence["kind"], &dependence["distance"]), (&json!("anti"), &json!(2)));
    assert_eq!(dependence["source"], json!({ "access": "p[i+2].position", "iteration": "i=0" }));
    assert_eq!(dependence["sink"], json!({ "access": "p[i].position", "iteration": "i=2" }));
    Ok(())
}

#[test]
fn a_list_is_walked_in_its_own_words() -> Result<()> {
    let project = Project::of(&[])?;
    project.write(
        "list.c",
        "struct node { struct node *next; int count; };
         void walk(struct node *list) { for (struct node *p = list->next; p; p = p->next) p->count = 0; }",
    )?;
    let text = project.text(&["list.c"])?;
    assert!(text.contains("'p' in iteration 1 has the value computed in iteration 0"), "{text}");
    Ok(())
}

#[test]
fn sarif() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    project.write("a b/é.c", project.read("loops.c")?)?;
    let log: Value = serde_json::from_str(&project.text(&["a b/é.c", "--format=sarif"])?)?;
    let results = items(&log["runs"][0]["results"]);
    let kinds: Vec<_> = results.iter().map(|result| string(&result["kind"])).collect();
    assert_eq!(kinds, ["pass", "pass", "informational", "review", "fail", "open"]);
    assert!(string(&results[4]["message"]["text"]).starts_with("proved dependent: "));
    assert!(string(&results[5]["message"]["text"]).starts_with("could not prove: "));
    assert_eq!(
        results[4]["relatedLocations"][1]["physicalLocation"],
        json!({
            "artifactLocation": { "uri": "a%20b/%C3%A9.c", "uriBaseId": "SRCROOT" },
            "region": { "startLine": 23, "startColumn": 24, "endColumn": 36 },
        })
    );
    Ok(())
}

#[test]
fn filters() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    let only = |filters: &[&str]| project.json(&[&["loops.c"], filters].concat());
    assert_eq!(verdicts(&only(&["--verdict=carried,unknown"])?), DEMO_VERDICTS[4..]);
    assert_eq!(verdicts(&only(&["--function=d?t", "--function=add"])?), DEMO_VERDICTS[2..4]);
    assert_eq!(verdicts(&only(&["--file=*.c"])?), DEMO_VERDICTS);
    assert_eq!(verdicts(&only(&["--file=."])?), DEMO_VERDICTS);
    let none = only(&["--file=oops.c"])?;
    assert_eq!(none["loops"], json!([]));
    assert_eq!(none["summary"]["hidden"]["by_filters"], 6);
    Ok(())
}

#[test]
fn instances_that_disagree_and_system_headers() -> Result<()> {
    let project = Project::of(&["tests/report/instances.cpp"])?;
    let report = project.json(&["instances.cpp"])?;
    assert_eq!(verdicts(&report), ["image::shift<2>: carried"]);
    assert_eq!(report["summary"]["hidden"]["in_system_headers"], 1);
    let text = project.text(&["instances.cpp", "--function=shift"])?;
    assert!(text.contains("this is the instance in 'image::shift<2>'"), "{text}");
    assert!(text.contains("another instance, in 'image::shift<0>': parallel"), "{text}");
    let all = project.json(&["instances.cpp", "--system-headers", "--function=total"])?;
    assert_eq!(all["loops"][0]["system"], true);
    assert_eq!(all["loops"][0]["verdict"], "reduction");
    Ok(())
}

#[test]
fn marks_fit_lines_of_any_spelling() -> Result<()> {
    let project = Project::of(&[])?;
    let line = b"void f(int n, int *a) { /* caf\xE9 \xF0\x9F\x98\x80 */\tfor (int i = 1; i < n; i++) a[i] = a[i - 1] / 3; }";
    for (lead, number) in [(&b"\xEF\xBB\xBF"[..], 1), (b"\r\n\r\n", 3), (b"\r", 2)] {
        project.write("odd.c", [lead, line, b"\r\n"].concat())?;
        let report = project.json(&["odd.c"])?;
        let units: Vec<_> = String::from_utf8_lossy(line).encode_utf16().collect();
        let marked = items(&instance(&report, "f")?["marks"]).iter().map(|mark| {
            assert_eq!(mark["location"]["line"], number);
            let end = |name| mark["location"]["span"][name].as_u64().unwrap() as usize;
            String::from_utf16_lossy(&units[end("start")..end("end")])
        });
        assert_eq!(Vec::from_iter(marked), ["a[i]", "a[i - 1]"]);
        assert!(project.text(&["odd.c"])?.contains("-------- then read at i=2"));
    }
    Ok(())
}
