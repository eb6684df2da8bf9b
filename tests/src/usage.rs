//! Measures the processor time and the memory that a command takes.

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Usage {
    /// Other work on the machine disturbs this less than it does the clock.
    pub user_time: Duration,
    pub peak_bytes: u64,
}

impl Usage {
    /// Runs a command, which must succeed.
    pub fn of(command: &mut Command) -> Result<Self> {
        let started = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = started.with_context(|| format!("cannot start {command:?}"))?;
        let messages = read_to_string(child.stderr.take().expect("it is piped"));
        let end = child.wait4()?;
        let (status, messages) = (end.status, messages?);
        ensure!(status.success(), "{command:?} ended with {status}:\n{messages}");
        Ok(Self { user_time: end.rusage.utime, peak_bytes: end.rusage.maxrss })
    }

    pub fn seconds(&self) -> f64 {
        self.user_time.as_secs_f64()
    }

    pub fn mebibytes(&self) -> f64 {
        self.peak_bytes as f64 / f64::from(1 << 20)
    }
}
