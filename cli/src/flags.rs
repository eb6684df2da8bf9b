//! `myanalysis flags`: what to add to a compile or a link. The CMake package asks here too.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use clap::Args;
use rust_pass::options::Options;

use crate::clang::{Clang, ClangChoice};

/// lld 14 cannot load a pass plugin.
const FIRST_LLD_WITH_PLUGINS: u32 = 15;
pub const LISTEN: &str = "-pass-remarks-analysis=myAnalysis";

/// What the user wants run.
#[derive(Args, Clone)]
pub struct Wishes {
    #[command(flatten)]
    pub clang: ClangChoice,
    /// Print each loop's verdict during the build
    #[arg(long)]
    pub remarks: bool,
    /// Load this pass plugin of your own too
    #[arg(long = "plugin", value_name = "FILE")]
    pub plugins: Vec<String>,
    /// Run these passes last, written as for opt's -passes
    #[arg(long, value_name = "PIPELINE")]
    pub passes: Option<String>,
    /// Options of the pass, such as budget=5000
    #[arg(value_name = "KEY=VALUE", value_parser = checked_option)]
    pub options: Vec<String>,
}

fn checked_option(text: &str) -> Result<String> {
    Options::default().set(text).map_err(|message| anyhow!(message))?;
    Ok(text.into())
}

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    wishes: Wishes,
    /// For a compile whose object goes into an LTO link
    #[arg(long, group = "step")]
    lto: bool,
    /// For that link, through lld
    #[arg(long, group = "step")]
    link: bool,
    /// For a compile whose object goes to 'myanalysis link'
    #[arg(long, group = "step")]
    whole_program: bool,
}

pub fn run(command: &Command) -> Result<()> {
    let clang = command.wishes.clang.resolve()?;
    let flags = if command.link {
        link_flags(&command.wishes, &clang)?
    } else {
        compile_flags(command, &clang)
    };
    let words: Vec<_> = flags.iter().map(|flag| quoted(flag)).collect::<Result<_>>()?;
    println!("{}", words.join(" "));
    Ok(())
}

/// Meson and a shell's `$(...)` split the line and keep any quotes, so a plain flag gets none.
fn quoted(flag: &str) -> Result<Cow<'_, str>> {
    let is_plain = flag.chars().all(|c| c.is_alphanumeric() || "-_./=,:+@%".contains(c));
    Ok(if is_plain { flag.into() } else { shlex::try_quote(flag)? })
}

fn runs_in_lld(clang: &Clang) -> bool {
    clang.plugin.is_none() || clang.major >= FIRST_LLD_WITH_PLUGINS
}

impl Wishes {
    /// The options for the step that has the last word.
    pub fn with_passes(&self) -> Vec<String> {
        let then = self.passes.iter().map(|passes| format!("then={passes}"));
        self.options.iter().cloned().chain(then).collect()
    }
}

fn compile_flags(command: &Command, clang: &Clang) -> Vec<String> {
    let wishes = &command.wishes;
    let is_last_step = !(command.whole_program || command.lto && runs_in_lld(clang));
    let mut flags =
        clang.flags(&if is_last_step { wishes.with_passes() } else { wishes.options.clone() });
    let own_plugins = if command.whole_program { &[][..] } else { &wishes.plugins };
    flags.extend(own_plugins.iter().flat_map(Clang::loading));
    // Listed in the dependency file, a changed plugin makes any build system compile again.
    let ours = clang.plugin.iter().map(|plugin| plugin.display().to_string());
    for plugin in ours.chain(own_plugins.iter().cloned()) {
        flags.extend(["-Xclang".into(), format!("-fdepfile-entry={plugin}")]);
    }
    if command.whole_program {
        flags.extend(["-O3", "-fno-lto", "-mllvm", "-myanalysis-embed=on"].map(String::from));
    }
    if wishes.remarks {
        // The second shows no verdicts, but makes clang keep the locations for a later step's.
        flags.push(
            if is_last_step { "-Rpass-analysis=myAnalysis" } else { "-Rpass=myAnalysis" }.into(),
        );
    }
    flags
}

fn link_flags(wishes: &Wishes, clang: &Clang) -> Result<Vec<String>> {
    let lld = clang.tool("ld.lld")?;
    let mut flags = vec!["-fuse-ld=lld".into(), format!("--ld-path={}", lld.display())];
    if !runs_in_lld(clang) {
        eprintln!(
            "note: lld {} loads no plugins, so the passes run as each file is compiled",
            clang.major
        );
        return Ok(flags);
    }
    let ours = clang.plugin.iter().map(|plugin| plugin.display().to_string());
    let plugins: Vec<_> = ours.chain(wishes.plugins.iter().cloned()).collect();
    let options = wishes.with_passes();
    let early = plugins.iter().map(|plugin| format!("-load={plugin}"));
    let for_llvm =
        early.chain(clang.settings(&options)).chain(wishes.remarks.then(|| LISTEN.into()));
    let loads = plugins.iter().map(|plugin| format!("--load-pass-plugin={plugin}"));
    // -Wl would split a pipeline at its commas.
    let for_lld = loads.chain(for_llvm.map(|flag| format!("-mllvm={flag}")));
    flags.extend(for_lld.flat_map(|flag| ["-Xlinker".into(), flag]));
    Ok(flags)
}
