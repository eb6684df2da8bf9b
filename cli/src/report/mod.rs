//! `myanalysis report`: runs the pass on a project, and sets out its remarks for people or tools.
//!
//!     input -> compilers -> records -> instances -> report -> text, JSON, SARIF or HTML

mod explain;
mod filter;
mod html;
mod input;
mod merge;
mod model;
mod record;
mod run;
mod sarif;
mod sources;
mod spans;
mod summary;
mod text;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use self::filter::Filter;
use self::model::{Failure, Report};
use self::sources::Sources;

#[derive(Args)]
pub struct Command {
    /// A source file, an IR file, a compile_commands.json, or a build directory that holds one
    input: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
    /// The compiler. The default is the project's own clang, or else the newest that has a plugin
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// The work allowed for one loop's verdict
    #[arg(long, value_name = "STEPS")]
    budget: Option<NonZero<u64>>,
    /// How many files to compile at once. The default is the number of cores
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// More flags for the compiler
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Html,
}

pub fn run(command: &Command) -> ExitCode {
    match execute(command) {
        Ok(report) => ExitCode::from(u8::from(!report.failures.is_empty())),
        Err(error) => {
            eprintln!("myanalysis: error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn execute(command: &Command) -> Result<Report> {
    let plan = input::plan(&command.input, &command.flags, command.clang.as_deref())?;
    if let Some(output) = &command.output {
        // Found out now, and not after a long analysis.
        let folder = std::path::absolute(output)?.with_file_name("");
        ensure!(folder.is_dir(), "cannot write '{}': there is no such folder", output.display());
        let target = output.canonicalize().ok();
        ensure!(
            target != command.input.canonicalize().ok(),
            "the output would overwrite the input"
        );
    }
    let outcome = run::all(plan, command.budget, command.jobs)?;
    ensure!(outcome.analysed > 0, "no file could be analysed, so there is no report");

    let mut sources = Sources::new()?;
    let (loops, hidden) = command.filter.apply(merge::loops(outcome.records, &mut sources));
    let report = Report {
        version: model::VERSION,
        input: command.input.display().to_string(),
        directory: sources.home().display().to_string(),
        summary: summary::Summary::of(&loops, outcome.analysed, hidden),
        notes: outcome.notes,
        failures: outcome
            .failures
            .into_iter()
            .map(|failure| Failure { file: sources.short_name(&failure.file), ..failure })
            .collect(),
        loops: merge::ranked(loops),
    };
    let text = match command.format {
        Format::Text => text::render(&report, &sources)?,
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        Format::Sarif => serde_json::to_string_pretty(&sarif::log(&report))? + "\n",
        Format::Html => html::page(&report, &sources)?,
    };
    let written = match (&command.output, command.format) {
        (Some(path), format) => File::create(path).and_then(|file| write(file, format, &text)),
        (None, format) => write(io::stdout().lock(), format, &text),
    };
    match written {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        other => other.with_context(|| match &command.output {
            Some(path) => format!("cannot write '{}'", path.display()),
            None => "cannot write the report".into(),
        })?,
    }
    Ok(report)
}

/// Text keeps its colours only on a terminal.
fn write(mut to: impl anstream::stream::RawStream, format: Format, text: &str) -> io::Result<()> {
    match format {
        Format::Text if anstream::AutoStream::choice(&to) == anstream::ColorChoice::Never => {
            to.write_all(anstream::adapter::strip_str(text).to_string().as_bytes())
        }
        _ => to.write_all(text.as_bytes()),
    }
}
