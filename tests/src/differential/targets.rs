//! Compiles a kernel for another target. What builds without the plugin must build with it, and
//! need no symbol that it did not need before.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::compile::{Compiler, Way, messages_of};
use super::suite::Build;
use crate::toolchain::{Toolchain, run};

/// The flags for each back end whose name is not a triple that works as it is.
const SPELLINGS: &[(&str, &str)] = &[
    ("aarch64_32", "--target=aarch64_32-apple-watchos"),
    ("amdgcn", "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib"),
    ("arm", "--target=armv7a-linux-gnueabihf"),
    ("arm64", "--target=arm64-apple-macos"),
    ("arm64_32", "--target=arm64_32-apple-watchos"),
    ("armeb", "--target=armebv7a-none-eabi"),
    ("avr", "--target=avr -mmcu=atmega2560"),
    ("nvptx", "--target=nvptx-nvidia-cuda"),
    ("nvptx64", "--target=nvptx64-nvidia-cuda"),
    ("ppc32", "--target=powerpc-linux-gnu"),
    ("ppc32le", "--target=powerpcle-linux-gnu"),
    ("r600", "--target=r600 -mcpu=cypress -nogpulib"),
    ("spirv", "--target=spirv-unknown-vulkan1.3-compute"),
    ("thumb", "--target=thumbv6m-none-eabi"),
    ("thumbeb", "--target=thumbebv7m-none-eabi"),
    ("x86", "--target=i686-linux-gnu"),
    ("x86-64", "--target=x86_64-linux-gnu"),
];

/// Other object formats and vector units, for back ends that every build has.
const VARIANTS: &[&str] = &[
    "--target=x86_64-pc-windows-msvc",
    "--target=i686-pc-windows-msvc",
    "--target=x86_64-apple-macos",
    "--target=x86_64-linux-gnu -ffreestanding",
    "--target=aarch64-pc-windows-msvc",
    "--target=aarch64-linux-gnu -march=armv8.2-a+sve",
];

/// The flags for each of clang's targets.
pub fn all(llvm: &Toolchain) -> Result<Vec<String>> {
    let listing = String::from_utf8(run(llvm.tool("clang").arg("-print-targets"))?.stdout)?;
    let names = listing.lines().filter_map(|line| Some(line.split_once(" - ")?.0.trim()));
    let flags = names.map(|name| match SPELLINGS.iter().find(|spelling| spelling.0 == name) {
        Some(spelling) => spelling.1.into(),
        None => format!("--target={name}"),
    });
    Ok(flags.chain(VARIANTS.iter().map(|&flags| flags.into())).collect())
}

/// Returns the plugin's messages on `kernels.c`, or none if plain clang cannot compile it.
pub fn compile(
    compiler: &Compiler,
    build: &Build,
    target: &str,
    folder: &Path,
) -> Result<Option<String>> {
    let compile = |way: Way, stage| {
        let mut clang = compiler.driver(build, way, folder);
        messages_of(clang.args(target.split(' ')).args([stage, "kernels.c", "-o", way.name()]))
    };
    // Some targets need an assembler that clang does not have.
    let Some(stage) = ["-c", "-S"].into_iter().find(|&stage| compile(Way::Plain, stage).is_ok())
    else {
        return Ok(None);
    };
    let messages = compile(Way::Tested, stage)?;
    let needs = |way: Way| undefined_symbols(compiler.stock, &folder.join(way.name()));
    let new = &needs(Way::Tested)? - &needs(Way::Plain)?;
    // The kernel's own arrays and callees may be unused in one of the two.
    let source = fs::read_to_string(folder.join("kernels.c"))?;
    let new = Vec::from_iter(new.iter().filter(|name| !is_declared(name, &source)));
    ensure!(new.is_empty(), "only with the plugin does it need {new:?}");
    Ok(Some(messages))
}

fn is_declared(symbol: &str, source: &str) -> bool {
    let name = symbol.strip_prefix('_').unwrap_or(symbol);
    source.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

/// Without weak references.
fn undefined_symbols(llvm: &Toolchain, file: &Path) -> Result<BTreeSet<String>> {
    let listing =
        llvm.tool("llvm-nm").args(["--undefined-only", "--portability"]).arg(file).output()?;
    if listing.status.success() {
        let lines = String::from_utf8(listing.stdout)?;
        return Ok(lines
            .lines()
            .filter_map(|line| Some(line.split_once(" U")?.0.into()))
            .collect());
    }
    // In assembly, or a format that has no reader, we look for the names of libraries' functions.
    let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    let is_library = |word: &&str| {
        let is_helper = word.starts_with("__") && word.ends_with(|c: char| c.is_ascii_digit());
        is_helper && !word.starts_with("__local_depot")
            || ["malloc", "free", "memset", "memcpy", "memmove"].contains(word)
    };
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(is_library);
    Ok(words.filter(|word| !text.contains(&format!(".weak\t{word}"))).map(String::from).collect())
}
