//! Runs other programs.

use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a command to its end. Failure is an error that quotes the command's own messages.
pub fn capture(command: &mut Command) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run '{program}'"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "'{program}' failed ({})\n{}",
        output.status,
        messages.trim_end()
    );
    Ok(output)
}

/// Runs a command whose messages are for the user.
pub fn run_aloud(command: &mut Command) -> Result<()> {
    capture(command.stdout(Stdio::inherit()).stderr(Stdio::inherit())).map(drop)
}
