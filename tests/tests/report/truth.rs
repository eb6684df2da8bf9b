//! Fixes are applied, and arrows are checked against what the loops do.

use anyhow::Result;
use myanalysis_tests::toolchain::{Toolchain, messages};
use serde_json::Value;

use crate::project::{Project, instance, items, string};

#[test]
fn every_fix_works() -> Result<()> {
    let project = Project::of(&["tests/report/fixes.c"])?;
    let report = project.json(&["fixes.c"])?;
    assert_eq!(items(&report["loops"]).len(), 11);
    for own in items(&report["loops"]) {
        let (function, found) = (string(&own["function"]), &own["instances"][0]);
        assert!(found["obstacle"].is_string(), "{own}");
        assert_eq!(items(&found["fixes"]).is_empty(), function.starts_with("no_fix"), "{own}");
        let Some(fix) = items(&found["fixes"]).first() else { continue };

        let mut lines: Vec<_> = project.read("fixes.c")?.lines().map(String::from).collect();
        for mark in items(&found["marks"]).iter().rev().filter(|mark| mark["role"] == "fix") {
            let number = |value: &Value| value.as_u64().unwrap() as usize;
            let at = &mark["location"];
            lines[number(&at["line"]) - 1].insert_str(number(&at["span"]["start"]), "restrict ");
        }
        project.write("fixed.c", lines.join("\n"))?;
        let flags = items(&fix["flags"]).iter().map(string);
        let fixed = project.json(&Vec::from_iter(["fixed.c", "--"].into_iter().chain(flags)))?;
        assert_eq!(instance(&fixed, function)?["obstacle"], Value::Null, "{function}");
    }
    let restricted = |function| {
        Ok::<_, anyhow::Error>(items(&instance(&report, function)?["fixes"][0]["parameters"]).len())
    };
    assert_eq!((restricted("two_inputs")?, restricted("two_outputs")?), (1, 2));
    Ok(())
}

#[test]
fn stores_to_one_place_stay_in_their_loops() -> Result<()> {
    let loops = [
        ("global", "g = p[i]; o[i] = g * 2;", "carried"),
        ("pointer", "*l = p[i]; o[i] = *l * 2;", "carried"),
        ("array", "s[0] = p[i]; s[1] = p[i] + 1; o[i] = s[0] * s[1];", "carried"),
        ("deleted", "static int d; d = p[i]; o[i] = d * 2;", "carried"),
        ("put_back", "int old = *l; *l = p[i]; o[i] = *l * 2; *l = old;", "carried"),
        ("global_sum", "g += p[i];", "reduction"),
        ("pointer_sum", "*l += p[i];", "reduction"),
        ("element_sum", "o[n] += p[i];", "reduction"),
        ("some_sum", "if (p[i] > 0) g += p[i];", "reduction"),
        ("two_sums", "g += p[i]; o[i] = 0; g += l[i];", "reduction"),
        ("maximum", "g = p[i] > g ? p[i] : g;", "reduction"),
    ];
    let functions = loops.map(|(name, body, _)| {
        format!(
            "void {name}(int *restrict o, int *restrict p, int *restrict l, int n) {{\n\
             for (int i = 0; i < n; i++) {{ {body} }} }}\n"
        )
    });
    let project = Project::of(&[])?;
    project.write("cells.c", format!("int g, s[2];\n{}", functions.concat()))?;
    let report = project.json(&["cells.c"])?;
    for (name, _, verdict) in loops {
        assert_eq!(instance(&report, name)?["verdict"], verdict, "{name}");
    }
    Ok(())
}

#[test]
fn every_arrow_is_a_dependence() -> Result<()> {
    type Depends = fn(&[i64], &[i64]) -> bool;
    let truths: [(&str, usize, Depends); 4] = [
        ("wavefront", 16, |a, b| a[0] >= 1 && b[1] >= 0 && [b[0] - 1, b[1] + 1] == a),
        ("short_run", 3, |a, b| a[0] >= 2 && b[0] < 7 && b[0] - 2 == a[0]),
        ("in_twos", 3, |a, b| 0 <= a[0] && a[0] < b[0] && a[0] / 2 == b[0] / 2),
        ("backwards", 6, |a, b| a[0] <= 90 && a[0] % 3 == 0 && a[0] - 3 == b[0]),
    ];
    let report = Project::of(&["tests/report/patterns.c"])?.json(&["patterns.c"])?;
    for (function, count, depends) in truths {
        let pattern = &instance(&report, function)?["dependence"]["pattern"];
        let number = |value: &Value| value.as_i64().unwrap();
        let counters = |point: &Value| -> Vec<_> {
            let along = items(point).iter().zip(items(&pattern["axes"]));
            along
                .map(|(k, axis)| number(&axis["start"]) + number(k) * number(&axis["step"]))
                .collect()
        };
        assert_eq!(items(&pattern["pairs"]).len(), count, "{function}: {pattern}");
        for pair in items(&pattern["pairs"]) {
            assert!(depends(&counters(&pair[0]), &counters(&pair[1])), "{function}: {pattern}");
        }
    }
    Ok(())
}

#[test]
fn a_plan_can_be_pasted() -> Result<()> {
    let project = Project::of(&["examples/product.c"])?;
    let report = project.json(&["product.c"])?;
    let plan = items(&report["loops"][0]["plan"]);
    assert_eq!(plan.len(), 1, "{report}");
    let mut lines: Vec<_> = project.read("product.c")?.lines().map(String::from).collect();
    let mut pasted = 0;
    for stack in plan {
        let pragmas = items(&stack["pragmas"]).iter().map(|line| format!("{}\n", string(line)));
        pasted += pragmas.len();
        lines[stack["line"].as_u64().unwrap() as usize - 1]
            .insert_str(0, &pragmas.collect::<String>());
    }
    let (llvm, folder) = (Toolchain::from_env()?, tempfile::tempdir()?);
    std::fs::write(folder.path().join("pasted.c"), lines.join("\n"))?;
    let mut clang = llvm.tool("clang");
    clang.current_dir(&folder).args(llvm.plugin_flags());
    let answers = messages(clang.args(["-O2", "-Rpass=myAnalysis", "-c", "pasted.c"]))?;
    assert_eq!(answers.matches("remark: applied").count(), pasted, "{answers}");
    Ok(())
}
