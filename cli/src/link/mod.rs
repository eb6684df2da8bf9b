//! `myanalysis link`: a link in which the pass sees the whole program once.
//!
//! Objects compiled with `embed=on` are ordinary objects that also hold their bitcode. We run the
//! link as given, and read from its output which of them it took. Their bitcode is joined, analysed
//! and compiled, and the link runs again with that one object in their place.

mod inputs;
mod merge;
mod rebound;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command as Process;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::inputs::Input;
use crate::clang::Clang;
use crate::flags::{LISTEN, Wishes};
use crate::process::{capture, run_aloud};

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    wishes: Wishes,
    /// The usual link command, with its -o. Its -fpass-plugin flags count as --plugin
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(command: &Command) -> Result<()> {
    let (linker, arguments) = command.command.split_first().context("no link command")?;
    let mut arguments =
        argfile::expand_args_from(arguments.iter().cloned(), argfile::parse_response, '@')?;
    let mut plugins = command.wishes.plugins.clone();
    arguments.retain(|argument| {
        let plugin = argument.to_str().and_then(|text| text.strip_prefix("-fpass-plugin="));
        plugins.extend(plugin.map(String::from));
        plugin.is_none()
    });
    let wishes = Wishes { plugins, ..command.wishes.clone() };
    let at = arguments.iter().rposition(|argument| argument == "-o");
    let output =
        at.and_then(|at| arguments.get(at + 1)).context("the link command has no '-o FILE'")?;
    let clang = wishes.clang.resolve()?;
    let scratch = tempfile::tempdir()?;

    // A later -o wins, so a run that stops here leaves no output that looks up to date.
    let trial = scratch.path().join("trial");
    capture(
        Process::new(linker).arg(response_file(&arguments, scratch.path())?).arg("-o").arg(&trial),
    )?;
    let taken = inputs::stamps(&fs::read(&trial)?);
    let inputs = arguments.iter().map(|argument| Input::read(argument, output, &taken));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let modules = inputs::in_link_order(&inputs, &taken);
    ensure!(
        !modules.is_empty(),
        "no object in this link holds bitcode; compile with 'myanalysis flags --whole-program'"
    );

    let rebound = rebound::symbols(&arguments)?;
    let parts = merge::plan(&modules, &inputs, &rebound, &clang, scratch.path())?;
    for part in &parts {
        if let Some(why) = &part.apart {
            eprintln!("note: {} is linked as it is, and no pass sees it: {why}", part.module.name);
        }
    }

    let kept = PathBuf::from(output).with_added_extension("whole.bc");
    let whole = scratch.path().join("whole.o");
    let joined = Vec::from_iter(parts.iter().filter(|part| part.apart.is_none()));
    if joined.is_empty() {
        // An earlier link's would pass for this one's.
        _ = fs::remove_file(&kept);
    } else {
        merge::join(&joined, &clang, scratch.path(), &kept)?;
        analyse_and_compile(&wishes, &clang, &target_flags(&arguments), &kept, &whole)
            .with_context(|| format!("cannot analyse and compile {}", kept.display()))?;
    }

    let (mut relink, mut unplaced, mut placed) = (Vec::new(), Some(whole.clone()), 0);
    for (index, input) in inputs.iter().enumerate() {
        // Archive members are named outright, as the linker might now take them in another order.
        let end = parts.iter().rposition(|part| part.input == index).map_or(0, |last| last + 1);
        for part in parts.iter().take(end).skip(placed) {
            let folder = scratch.path().join(format!("member{placed}"));
            relink.extend(match part.apart {
                Some(_) => Some(part.module.file(&inputs[part.input], &folder)?),
                None => unplaced.take(),
            });
            placed += 1;
        }
        relink.extend(input.remainder(&clang, &scratch.path().join(index.to_string()))?);
    }
    run_aloud(Process::new(linker).arg(response_file(&relink, scratch.path())?)).with_context(
        || {
            let (whole, kept) = (whole.display(), kept.display());
            format!("the program links as usual, but not with {whole}, which is the code of {kept}")
        },
    )
}

fn analyse_and_compile(
    wishes: &Wishes,
    clang: &Clang,
    target: &[&OsString],
    bitcode: &Path,
    object: &Path,
) -> Result<()> {
    let analysed = object.with_extension("bc");
    let mut opt = Process::new(clang.tool("opt")?);
    opt.args(clang.opt_flags(&wishes.with_passes()));
    for plugin in &wishes.plugins {
        opt.args(["-load", plugin, "-load-pass-plugin", plugin]);
    }
    opt.arg("-passes=myAnalysis-end");
    run_aloud(opt.args(wishes.remarks.then_some(LISTEN)).arg(bitcode).arg("-o").arg(&analysed))?;

    // The IR says which symbols are local, so -fPIC suits programs and libraries alike.
    let flags = [
        "-c",
        "-O3",
        "-Xclang",
        "-disable-llvm-passes",
        "-fPIC",
        "-ffunction-sections",
        "-fdata-sections",
    ];
    run_aloud(
        Process::new(&clang.path).args(flags).args(target).arg(&analysed).arg("-o").arg(object),
    )
}

/// Those of the link's flags that choose the target, which clang would otherwise set to its own.
fn target_flags(arguments: &[OsString]) -> Vec<&OsString> {
    let is_target = |index: usize| {
        let text = arguments[index].to_string_lossy();
        text.starts_with("--target=")
            || ["-target", "-m32", "-m64", "-mx32"].contains(&&*text)
            || index > 0 && arguments[index - 1] == "-target"
    };
    (0..arguments.len()).filter(|&index| is_target(index)).map(|index| &arguments[index]).collect()
}

/// Thousands of objects are too many for a command line.
fn response_file(arguments: &[impl AsRef<OsStr>], folder: &Path) -> Result<OsString> {
    let file = folder.join("arguments");
    fs::write(
        &file,
        shlex::bytes::try_join(arguments.iter().map(|path| path.as_ref().as_encoded_bytes()))?,
    )?;
    Ok([OsString::from("@"), file.into()].into_iter().collect())
}
