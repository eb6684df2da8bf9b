//! A scratch folder to report on.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use myanalysis_tests::toolchain::{Toolchain, root, run};
use serde_json::Value;
use tempfile::TempDir;

pub struct Project {
    folder: TempDir,
    pub llvm: Toolchain,
}

impl Project {
    /// With copies of some files of the repository.
    pub fn of(files: &[&str]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("café report ").tempdir()?;
        let project = Self { folder, llvm: Toolchain::from_env()? };
        for file in files {
            let name = file.rsplit('/').next().unwrap_or(file);
            project.write(name, fs::read(root().join(file))?)?;
        }
        Ok(project)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.path(name))?)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::create_dir_all(self.path(name).with_file_name(""))?;
        Ok(fs::write(self.path(name), content)?)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Output> {
        let mut command = Command::new(self.llvm.prefix().join("bin/myanalysis"));
        Ok(command.current_dir(&self.folder).arg("report").args(arguments).output()?)
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        let output = self.run(arguments)?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        validated(self.text(&[&["--format=json"], arguments].concat())?.as_bytes())
    }
}

/// Every JSON report of these tests is held to the schema.
pub fn validated(json: &[u8]) -> Result<Value> {
    let report = serde_json::from_slice(json)?;
    let mut schema = serde_json::from_slice(&fs::read(root().join("docs/report.schema.json"))?)?;
    close(&mut schema);
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("schema.json"), schema.to_string())?;
    fs::write(folder.path().join("report.json"), json)?;
    // Debian's validator, as those in Rust take long to compile.
    run(Command::new("/usr/bin/python3")
        .args(["-m", "jsonschema", "--instance", "report.json", "schema.json"])
        .current_dir(&folder))
    .context("the report must fit its schema, by Debian's package 'python3-jsonschema'")?;
    Ok(report)
}

/// The schema leaves room for later fields, but must describe every field of today.
fn close(schema: &mut Value) {
    let Value::Object(parts) = schema else { return };
    parts.values_mut().for_each(close);
    if parts.contains_key("required") {
        parts.insert("additionalProperties".into(), false.into());
    }
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().expect("an array")
}

pub fn string(value: &Value) -> &str {
    value.as_str().expect("a string")
}

/// "function: verdict" for each loop.
pub fn verdicts(report: &Value) -> Vec<String> {
    let line = |own: &Value| format!("{}: {}", string(&own["function"]), string(&own["verdict"]));
    items(&report["loops"]).iter().map(line).collect()
}

/// The worst instance of a function's first loop.
pub fn instance<'a>(report: &'a Value, function: &str) -> Result<&'a Value> {
    let found = items(&report["loops"]).iter().find(|own| own["function"] == function);
    Ok(&found.with_context(|| format!("no loop in {function}"))?["instances"][0])
}

pub const DEMO: &str = "examples/loops.c";
pub const DEMO_VERDICTS: [&str; 6] = [
    "scale: parallel",
    "scale: parallel",
    "dot: reduction",
    "add: conditional",
    "echo: carried",
    "count: unknown",
];
