//! The HTML page, in Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use anyhow::{Context, Result};
use myanalysis_tests::toolchain::run;
use serde_json::{Value, json};

use crate::project::{DEMO, Project, string};

const MARKUP: &str = "<img src=x onerror=injected=1>";

#[test]
fn sorts_filters_draws_and_keeps_markup_as_text() -> Result<()> {
    let project = Project::of(&[DEMO, "tests/report/drive-page.js"])?;
    // The page is the same for every major.
    if project.llvm.major != 22 {
        eprintln!("the browser is run only with LLVM 22");
        return Ok(());
    }
    let comment = format!("// </script><script>injected=1</script><!--<script> {MARKUP} &amp;");
    let named = format!(
        "void named(int *) __asm__(\"{MARKUP}\");\nvoid named(int *a) {{ for (int i = 0; i < 9; i++) a[i]++; }}"
    );
    let file = format!("{MARKUP}.c");
    project.write(&file, format!("{}{comment}\n{named}\n", project.read("loops.c")?))?;
    project.text(&[&file, "--format=html", "-o", "report.html"])?;
    let driver = format!("<script>{}</script></body>", project.read("drive-page.js")?);
    project.write("driven.html", project.read("report.html")?.replace("</body>", &driver))?;

    let is_root = project.path("driven.html").metadata()?.uid() == 0;
    let output = run(Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        // In the plain C locale it cannot open a path with an accent.
        .env("LC_ALL", "C.UTF-8")
        .arg(format!("--user-data-dir={}", project.path("profile").display()))
        .arg(project.path("driven.html")))
    .context("this test needs Debian's package 'chromium'")?;
    let dom = String::from_utf8(output.stdout)?;
    let title =
        dom.split(['<', '>']).skip_while(|&part| part != "title").nth(1).context("no title")?;
    let seen: Value =
        serde_json::from_str(&percent_encoding::percent_decode_str(title).decode_utf8()?)
            .context("the script did not reach its end")?;

    let mut functions = [MARKUP, "add", "count", "dot", "echo", "scale", "scale"];
    assert_eq!(seen["ascending"], json!(functions));
    functions.reverse();
    assert_eq!(seen["descending"], json!(functions));
    assert_eq!(seen["unknown"], json!(["count"]));
    assert_eq!(seen["found"], json!(["echo"]));
    assert_eq!(seen["fixable"], json!(["dot", "add"]));
    assert_eq!(
        seen["dependence"],
        json!({ "badge": "✕proved dependent", "pairs": 6, "arrows": 1, "marks": ["sound[t]", "sound[t - 3]"] })
    );
    assert_eq!(
        seen["doubt"],
        json!({ "badge": "?could not prove", "pairs": 0, "arrows": 0, "marks": ["counts[keys[i]]"] })
    );
    assert_eq!(seen["fix"]["marks"], json!(["to"]));
    assert_eq!(seen["input"], file);
    assert!(string(&seen["source"]).contains(&comment));
    assert_eq!(seen["injected"], 0);
    Ok(())
}
