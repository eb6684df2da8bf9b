//! Measures the processor time and the memory that a command takes.

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait4::{ResUse, Wait4};

/// The same program and arguments, killed after some processor time. A limit on the clock would
/// depend on how busy the machine is.
pub fn cpu_limited(command: &Command, seconds: u32) -> Command {
    let mut limited = Command::new("prlimit");
    limited.arg(format!("--cpu={seconds}")).arg(command.get_program()).args(command.get_args());
    limited
}

pub fn percent_more(value: f64, plain: f64) -> f64 {
    100.0 * (value / plain - 1.0)
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// Other work on the machine disturbs this less than it does the clock.
    pub user_time: Duration,
    pub peak_bytes: u64,
}

impl Usage {
    /// Runs a command, which must succeed.
    pub fn of(command: &mut Command) -> Result<Self> {
        Ok(Self::with_messages(command)?.0)
    }

    /// The same, with its standard error.
    pub fn with_messages(command: &mut Command) -> Result<(Self, String)> {
        let (end, messages) = finish(command)?;
        Ok((Self::of_success(command, &end, &messages)?, messages))
    }

    /// Runs a command, which must succeed unless it is killed for taking over `seconds`.
    pub fn within(command: &Command, seconds: u32) -> Result<Option<Self>> {
        let (end, messages) = finish(&mut cpu_limited(command, seconds))?;
        // The kernel's two accounts of the time differ a little.
        let spent = (end.rusage.utime + end.rusage.stime).as_secs_f64();
        if !end.status.success() && spent > 0.9 * f64::from(seconds) {
            return Ok(None);
        }
        Self::of_success(command, &end, &messages).map(Some)
    }

    fn of_success(command: &Command, end: &ResUse, messages: &str) -> Result<Self> {
        ensure!(end.status.success(), "{command:?} ended with {}:\n{messages}", end.status);
        Ok(Self { user_time: end.rusage.utime, peak_bytes: end.rusage.maxrss })
    }

    pub fn seconds(&self) -> f64 {
        self.user_time.as_secs_f64()
    }

    pub fn mebibytes(&self) -> f64 {
        self.peak_bytes as f64 / f64::from(1 << 20)
    }
}

fn finish(command: &mut Command) -> Result<(ResUse, String)> {
    let started = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut child = started.with_context(|| format!("cannot start {command:?}"))?;
    let messages = read_to_string(child.stderr.take().expect("it is piped"));
    Ok((child.wait4()?, messages?))
}
