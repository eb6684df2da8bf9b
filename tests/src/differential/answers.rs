//! Reads what the compiler said of each directive.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::write::WrittenStack;

static ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^\S*kernels\.c:(\d+):\d+: (?:remark: (applied '.*)|warning: (cannot apply '.*))$",
    )
    .expect("the pattern is valid")
});

/// What differs between two refusals of one kind: names, places, and iterations.
static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"'[^']*'|\S*kernels\.c[:\d]*|(?:\w+=-?\d+(?:, )?)+|-?\d+")
        .expect("the pattern is valid")
});

/// The line of the kernels' file that a message is about.
pub fn line_of(message: &str) -> Option<usize> {
    message.split_once("kernels.")?.1.split(':').nth(1)?.parse().ok()
}

pub enum Fate {
    Applied {
        is_checked: bool,
    },
    /// With the kind of message.
    Refused(String),
}

/// The answers that no stack has claimed yet, by line.
pub struct Answers<'a>(BTreeMap<usize, Vec<&'a str>>);

impl<'a> Answers<'a> {
    pub fn read(messages: &'a str) -> Self {
        let mut by_line = BTreeMap::<_, Vec<_>>::new();
        for found in ANSWER.captures_iter(messages) {
            let text = found.get(2).or(found.get(3)).map_or("", |text| text.as_str());
            by_line.entry(found[1].parse().unwrap_or(0)).or_default().push(text);
        }
        Self(by_line)
    }

    pub fn unclaimed(&self) -> Option<&str> {
        self.0.values().flatten().next().copied()
    }

    /// What became of a stack, or what is wrong with its answers.
    pub fn claim(&mut self, stack: &WrittenStack) -> Result<Fate, String> {
        let claimed = Vec::from_iter(
            stack
                .directives
                .iter()
                .map(|(line, directive)| (directive, self.0.remove(line).unwrap_or_default())),
        );
        let mut answers = Vec::new();
        for (directive, found) in claimed {
            match found[..] {
                [answer] if answer.contains("internal error") => return Err(answer.into()),
                [answer] if answer.split('\'').nth(1) == Some(&directive.to_string()) => {
                    answers.push(answer);
                }
                [] => return Err(format!("no answer to '{directive}'")),
                _ => return Err(format!("'{directive}' was answered with {found:?}")),
            }
        }
        let refusals = Vec::from_iter(answers.iter().filter(|text| text.starts_with("cannot")));
        if refusals.is_empty() {
            let is_checked = answers.iter().any(|text| text.contains("run-time check"));
            return Ok(Fate::Applied { is_checked });
        }
        if refusals.len() < answers.len() {
            return Err(format!("only a part of a stack was applied: {answers:?}"));
        }
        match refusals.iter().find(|text| !text.contains("it is stacked with")) {
            Some(cause) => Ok(Fate::Refused(kind_of_refusal(cause))),
            None => Err(format!("no line of a refused stack says why: {answers:?}")),
        }
    }
}

fn kind_of_refusal(answer: &str) -> String {
    let proofs = ["it would change the result", "the loop carries a dependence"];
    if let Some(proof) = proofs.into_iter().find(|proof| answer.contains(proof)) {
        return proof.into();
    }
    let reason = answer.split_once("': ").map_or(answer, |parts| parts.1);
    let reason = reason.rsplit_once(" [-W").map_or(reason, |parts| parts.0);
    PARTICULARS.replace_all(reason, "_").into_owned()
}
