//! Reads our verdicts from an optimisation record.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_norway::{Deserializer, Mapping, Value};

use super::input::read_text;
use super::model::{Stack, Verdict};

/// Keys that are pieces of the message. All others come after it.
const IN_MESSAGE: &[&str] = &[
    "String",
    "Operation",
    "Reduction",
    "Array",
    "OtherArray",
    "Stride",
    "Variable",
    "More",
    "Kind",
    "Distance",
    "Source",
    "Sink",
    "SourceIteration",
    "SinkIteration",
    "Inputs",
    "Width",
    "Callee",
    "Fault",
];

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "PascalCase")]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// From `file:line:column`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { file: parts.next()?.into(), line, column })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Remark {
    #[serde(rename = "Name")]
    pub verdict: Verdict,
    pub debug_loc: Option<Position>,
    /// The symbol of the function that holds the loop, after inlining.
    pub function: String,
    pub hotness: Option<u64>,
    args: Vec<Mapping>,
    /// What the optimiser would do to the nest that starts here.
    #[serde(skip)]
    pub plan: Vec<Stack>,
}

impl Remark {
    fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.args.iter().flatten().filter_map(|(key, value)| key.as_str().zip(value.as_str()))
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.arguments().filter(move |argument| argument.0 == key).map(|argument| argument.1)
    }

    pub fn get<'a>(&'a self, key: &str) -> Option<&'a str> {
        self.arguments().find(|argument| argument.0 == key).map(|argument| argument.1)
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    /// With files by their names alone: marks have the paths, which units spell in different ways.
    pub fn message(&self) -> String {
        let pieces = self.arguments().take_while(|argument| IN_MESSAGE.contains(&argument.0));
        let places = ["SourceLocation", "SinkLocation"].map(|key| Position::parse(self.get(key)?));
        places.iter().flatten().fold(pieces.map(|piece| piece.1).collect(), |text: String, at| {
            let name = at.file.rsplit('/').next().unwrap_or_default();
            text.replace(&format!("({}:", at.file), &format!("({name}:"))
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<Remark>> {
    let text = read_text(path)?;
    let (mut remarks, mut plans) = (Vec::new(), HashMap::new());
    for document in Deserializer::from_str(&text) {
        let document =
            Value::deserialize(document).context("the optimisation record is not YAML")?;
        let Value::Tagged(remark) = document else { continue };
        if remark.tag == "Analysis" && Verdict::deserialize(&remark.value["Name"]).is_ok() {
            remarks.push(Remark::deserialize(remark.value).context("a remark lacks a field")?);
        } else if remark.value["Name"] == "Optimised"
            && let Ok(at) = Position::deserialize(&remark.value["DebugLoc"])
        {
            plans.entry(at).or_insert_with(|| plan(&remark.value["Args"]));
        }
    }
    for remark in &mut remarks {
        remark.plan =
            remark.debug_loc.as_ref().and_then(|at| plans.get(at)).cloned().unwrap_or_default();
    }
    Ok(remarks)
}

fn plan(arguments: &Value) -> Vec<Stack> {
    let mut stacks: Vec<Stack> = Vec::new();
    for argument in arguments.as_sequence().into_iter().flatten() {
        let line_at = |key: &str| argument[key].as_str().and_then(|line| line.parse().ok());
        if let Some(line) = line_at("Line") {
            stacks.push(Stack { line, last_line: None, pragmas: Vec::new() });
        } else if let Some(stack) = stacks.last_mut() {
            let directive = argument["Directive"].as_str();
            stack.last_line = stack.last_line.or(line_at("LastLine"));
            stack.pragmas.extend(directive.map(|directive| format!("#pragma xTool {directive}")));
        }
    }
    stacks
}
