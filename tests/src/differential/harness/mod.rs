//! The C program that calls the kernels: its source, its input and its output.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::inputs::Input;
use super::kernel::Kernel;
use super::write::PRELUDE;
use crate::toolchain::run;

pub const EMULATOR: &str = "qemu-aarch64";

/// What a program is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    X86_64,
    X86,
    Aarch64,
}

pub fn source() -> String {
    [include_str!("breakpoints.c"), PRELUDE, include_str!("main.c")].concat()
}

pub struct Call<'a> {
    pub kernel: &'a Kernel,
    pub input: Input,
}

pub struct Return {
    /// A hash of all that the call left, or the signal that stopped it.
    pub result: Result<u64, String>,
    pub ran_new_loops: bool,
    pub stack_bytes: u64,
}

impl Call<'_> {
    fn line(&self) -> String {
        let Input { parameters, arrays, .. } = &self.input;
        let places = arrays.iter().flat_map(|array| {
            [array.area, array.origin, array.window.start, array.window.end - array.window.start]
        });
        let numbers = parameters.0.into_iter().chain(places).map(|number| number.to_string());
        let Kernel { seed, element, .. } = self.kernel;
        format!("run{seed} {} {}\n", *element as u8, Vec::from_iter(numbers).join(" "))
    }
}

impl Return {
    fn parse(line: &str) -> Result<Self> {
        let words = Vec::from_iter(line.split(' '));
        Ok(match words[..] {
            [hash, ran, stack_bytes] if hash.starts_with("0x") => Self {
                result: Ok(u64::from_str_radix(&hash[2..], 16)?),
                ran_new_loops: ran == "1",
                stack_bytes: stack_bytes.parse()?,
            },
            _ => Self { result: Err(line.into()), ran_new_loops: false, stack_bytes: 0 },
        })
    }
}

/// Runs a program that has been linked with the harness.
pub fn make_calls(program: &Path, platform: Platform, calls: &[Call]) -> Result<Vec<Return>> {
    let list = program.with_file_name("calls.txt");
    fs::write(&list, calls.iter().map(Call::line).collect::<String>())?;
    let is_emulated = platform == Platform::Aarch64;
    let mut command = Command::new(if is_emulated { Path::new(EMULATOR) } else { program });
    let printed =
        run(command.args(is_emulated.then_some(program)).stdin(File::open(list)?))?.stdout;
    let returns: Vec<_> =
        String::from_utf8(printed)?.lines().map(Return::parse).collect::<Result<_>>()?;
    ensure!(returns.len() == calls.len(), "the harness did not print a line for each call");
    Ok(returns)
}
