//! Picks the loops that the user asked for.

use clap::Args;
use serde::Serialize;
use wildmatch::WildMatch;

use super::model::{Loop, Verdict};

#[derive(Args)]
pub struct Filter {
    /// Only loops in this file or folder. `*` and `?` are wildcards. May be repeated
    #[arg(long = "file", value_name = "PATTERN")]
    files: Vec<String>,
    /// Only loops of this function, or inlined into it. May be repeated
    #[arg(long = "function", value_name = "PATTERN")]
    functions: Vec<String>,
    /// Only loops with these verdicts
    #[arg(long = "verdict", value_name = "VERDICT,...", value_enum, value_delimiter = ',')]
    verdicts: Vec<Verdict>,
    /// Show loops in system headers too
    #[arg(long)]
    system_headers: bool,
}

/// How many loops were left out, and why.
#[derive(Serialize)]
pub struct Hidden {
    pub in_system_headers: usize,
    pub by_filters: usize,
}

impl Filter {
    pub fn apply(&self, mut loops: Vec<Loop>) -> (Vec<Loop>, Hidden) {
        let in_system_headers =
            loops.extract_if(.., |own| own.system && !self.system_headers).count();
        // A pattern may name any run of whole parts of a path, and may leave out scopes and template arguments.
        let files = patterns(&self.files, |own| {
            let whole = std::path::absolute(own).unwrap_or(own.into());
            let own = own.trim_start_matches("./").trim_matches('/');
            [own.into(), whole.display().to_string()]
                .iter()
                .flat_map(|own| {
                    let own = own.trim_matches('/');
                    [format!("*/{own}"), format!("*/{own}/*")]
                })
                .collect()
        });
        let functions = patterns(&self.functions, |own| {
            [own.into(), format!("*::{own}")]
                .into_iter()
                .flat_map(|name| [format!("{name}<*>"), name])
                .collect()
        });
        let is_wanted = |own: &Loop| {
            let holders = own.instances.iter().flat_map(|instance| &instance.functions);
            let path = std::path::absolute(&own.file).unwrap_or_default();
            passes(&files, &path.to_string_lossy())
                && holders.chain([&own.function]).any(|name| passes(&functions, name))
                && (self.verdicts.is_empty() || self.verdicts.contains(&own.verdict))
        };
        let by_filters = loops.extract_if(.., |own| !is_wanted(own)).count();
        (loops, Hidden { in_system_headers, by_filters })
    }
}

fn patterns(given: &[String], forms: impl Fn(&str) -> Vec<String>) -> Vec<WildMatch> {
    given.iter().flat_map(|own| forms(own)).map(|form| WildMatch::new(&form)).collect()
}

fn passes(patterns: &[WildMatch], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(text))
}
