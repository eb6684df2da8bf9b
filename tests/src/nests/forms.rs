//! Brings cases to an IR file in each form, and runs a printer on it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use super::case::Case;
use super::program::Action;
use super::write_ir::{Dialect, TAG};
use super::{write_c, write_ir};
use crate::toolchain::{Toolchain, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Form {
    /// IR with opaque pointers
    Ir,
    /// IR with typed pointers, on LLVM 14
    TypedIr,
    /// C, brought to SSA form and no further
    C,
    /// C after instcombine, loop rotation and indvars
    OptimizedC,
}

impl Form {
    pub fn available(toolchain: &Toolchain) -> Vec<Self> {
        let all = Self::value_variants().iter().copied();
        all.filter(|form| *form != Self::TypedIr || toolchain.major == 14).collect()
    }

    pub fn is_c(self) -> bool {
        matches!(self, Self::C | Self::OptimizedC)
    }

    pub fn suits(self, case: &Case) -> bool {
        match self {
            Self::Ir | Self::TypedIr => true,
            // Pointer arithmetic in C is always `inbounds`.
            Self::C => !case.truth.observed.strays,
            // The optimiser may make a loop of a cycle, which would add a level.
            Self::OptimizedC => Self::C.suits(case) && !case.program.is_irreducible(),
        }
    }

    /// What a tool needs in order to read this form.
    pub fn flag(self, toolchain: &Toolchain) -> Option<&'static str> {
        (self == Self::Ir && toolchain.major == 14).then_some("-opaque-pointers")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Printer {
    /// `print<myAnalysis>`
    Plugin,
    /// LLVM's own `print<da>`
    Llvm,
    /// `print<da>` in the patched opt
    Patched,
}

impl Printer {
    pub fn command(self, toolchain: &Toolchain, form: Form, file: &Path) -> Result<Command> {
        let print_da = |tools: &Toolchain| {
            let mut opt = tools.tool("opt");
            opt.args(["-passes=print<da>", "-disable-output"]);
            opt
        };
        let mut opt = match self {
            Self::Plugin => toolchain.opt("print<myAnalysis>"),
            Self::Llvm => print_da(toolchain),
            Self::Patched => print_da(&toolchain.patched()?),
        };
        opt.args(form.flag(toolchain)).arg(file);
        Ok(opt)
    }
}

/// Writes `stem.ll`, and `stem.c` for a form of C. The cases have one width of pointer.
pub fn write(toolchain: &Toolchain, form: Form, cases: &[&Case], stem: &Path) -> Result<PathBuf> {
    let file = stem.with_extension("ll");
    if !form.is_c() {
        let dialect = Dialect { typed_pointers: form == Form::TypedIr, traced: false };
        fs::write(&file, write_ir::module(cases, dialect))?;
        return Ok(file);
    }
    let source = write_c::module(cases, false);
    fs::write(stem.with_extension("c"), &source)?;
    let target = if cases[0].program.pointer_bits == 32 { "i686" } else { "x86_64" };
    run(toolchain
        .tool("clang")
        .arg(format!("--target={target}-linux-gnu"))
        .args(["-w", "-O0", "-Xclang", "-disable-O0-optnone", "-gline-tables-only"])
        .args(["-fno-discard-value-names", "-c", "-emit-llvm", "-o"])
        .args([&file, &stem.with_extension("c")]))?;
    let once = if toolchain.major >= 18 { "<no-verify-fixpoint>" } else { "" };
    // No pass here peels, unrolls or deletes a loop, so iteration numbers keep their meaning.
    let passes = match form {
        Form::C => "sroa".to_owned(),
        _ => format!(
            "sroa,simplifycfg,instcombine{once},loop(loop-rotate,indvars),instcombine{once}"
        ),
    };
    let mut opt = toolchain.tool("opt");
    // Sinking would take a load out of a loop that runs once.
    opt.arg("-instcombine-code-sinking=false");
    let ir = run(opt.arg(format!("-passes=function({passes})")).arg("-S").arg(&file))?.stdout;
    fs::write(&file, tag_accesses(&String::from_utf8(ir)?, &source, cases))?;
    Ok(file)
}

/// Tags each instruction that its debug line shows to be a generated access. An access that the
/// optimiser has merged, split, copied or turned into another kind of instruction gets no tag.
fn tag_accesses(ir: &str, source: &str, cases: &[&Case]) -> String {
    let source: Vec<_> = source.lines().collect();
    let access_at: HashMap<&str, usize> = ir
        .lines()
        .filter_map(|line| {
            let (node, rest) = line.split_once(" = !DILocation(line: ")?;
            let number: usize = rest.split(',').next()?.parse().ok()?;
            let (_, id) = source.get(number.checked_sub(1)?)?.split_once(write_c::MARK)?;
            Some((node, id.parse().ok()?))
        })
        .collect();
    let mut lines: Vec<_> = ir.lines().map(str::to_owned).collect();
    let mut found: HashMap<_, Vec<usize>> = HashMap::new();
    let mut function = None;
    for (number, line) in ir.lines().enumerate() {
        if line.starts_with("define ") {
            let case = cases.iter().find(|case| line.contains(&format!("@{}(", case.name())));
            function = case.map(|case| (case.seed, case.program.sites()));
        } else if let Some((seed, sites)) = &function
            && let Some((_, rest)) = line.split_once(", !dbg ")
            && let Some(&id) = rest.split(',').next().and_then(|node| access_at.get(node))
            && line.contains(opcode(&sites[id].access.action))
        {
            found.entry((*seed, id)).or_default().push(number);
        }
    }
    for ((_, id), numbers) in found {
        if let [number] = numbers[..] {
            lines[number] += &format!(", {TAG}{id} !{{}}");
        }
    }
    lines.join("\n") + "\n"
}

fn opcode(action: &Action) -> &'static str {
    match action {
        Action::Load(_) => " = load ",
        Action::Store(_) => "  store ",
        Action::Fill { .. } | Action::Copy { .. } => " @llvm.mem",
        Action::Call => " @unknown(",
    }
}

/// The access that a printed instruction is.
pub fn access_of(instruction: &str) -> Option<usize> {
    instruction.split_once(TAG)?.1.split(' ').next()?.parse().ok()
}
