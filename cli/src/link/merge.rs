//! Which objects can be joined with no change to the program, and their joining.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use object::elf::SHF_GROUP;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind};
use rayon::prelude::*;

use super::inputs::{Input, Module, stamps};
use super::response_file;
use crate::clang::Clang;
use crate::process::capture;

/// What an object's symbols and sections say.
#[derive(Default)]
struct Outline {
    /// The first word of each symbol, as assembly would name it.
    names: HashSet<String>,
    defined: Vec<String>,
    /// Weak definitions that need not be equal to their rivals, as inline functions are.
    weak: Vec<String>,
    has_constructors: bool,
    /// Inline variables and templates have these.
    has_grouped_constructors: bool,
    /// A flag that it was compiled with, and that bitcode does not record.
    lost_flag: Option<&'static str>,
}

impl Outline {
    fn of(object: &[u8]) -> Self {
        let mut outline = Self::default();
        // A shared library's constructors and symbols do not depend on its place among objects.
        let file = object::File::parse(object).ok();
        let Some(file) = file.filter(|file| file.kind() == ObjectKind::Relocatable) else {
            return outline;
        };
        for section in file.sections() {
            let kind = section.name().unwrap_or_default().split('.').nth(1).unwrap_or_default();
            if ["ctors", "dtors"].contains(&kind) {
                outline.lost_flag = Some("-fno-use-init-array");
            }
            if ["preinit_array", "init_array", "fini_array", "ctors", "dtors"].contains(&kind) {
                outline.has_constructors = true;
                outline.has_grouped_constructors |= is_grouped(&section);
            }
        }
        for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::File) {
            let name = symbol.name().unwrap_or_default();
            outline.names.extend(words(name).next().map(String::from));
            if name.starts_with("__emutls_") {
                outline.lost_flag = Some("-femulated-tls");
            }
            if symbol.is_global() && !symbol.is_undefined() {
                outline.defined.push(name.into());
                let section = symbol.section_index().and_then(|at| file.section_by_index(at).ok());
                if symbol.is_weak() && !section.as_ref().is_some_and(is_grouped) {
                    outline.weak.push(name.into());
                }
            }
        }
        outline
    }
}

fn is_grouped(section: &object::Section) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_GROUP))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| c.is_ascii() && !c.is_alphanumeric() && !"_.".contains(c));
    parts.filter(|word| !word.is_empty())
}

/// The first string in a line of IR.
fn quoted(line: &str) -> String {
    let mut parts = line.split('"').nth(1).unwrap_or_default().split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        bytes.extend(part.bytes().skip(if byte.is_some() { 2 } else { 0 }));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Whether assembly may use or make a name, which could mean something else among other files.
fn has_names_in_assembly(ir: &str, outline: &Outline) -> bool {
    let is_name = |word: &str| {
        outline.names.contains(word)
            || word.starts_with(".L")
            || [".macro", ".set", ".equ", ".equiv"].contains(&word)
    };
    // <iostream> has one such line, which is harmless unless it exports a symbol of this file.
    let only_declares = |text: &str| match Vec::from_iter(words(text))[..] {
        [] => true,
        [".globl", name] => !outline.defined.iter().any(|own| own == name),
        _ => false,
    };
    ir.lines().any(|line| match line.split_once(" asm ") {
        Some(("module", rest)) => !only_declares(&quoted(rest)),
        Some((start, rest)) => start.starts_with(' ') && words(&quoted(rest)).any(is_name),
        None => false,
    })
}

/// A module's constructors in a section group of their own. Otherwise all modules' share one
/// section, which comes before the groups of the later modules' inline variables.
fn with_own_group(ir: &str, key: &str) -> String {
    let mut text = String::new();
    for line in ir.lines() {
        if line.starts_with("@llvm.global_ctors ") || line.starts_with("@llvm.global_dtors ") {
            text += &line.replace(" null }", &format!(" @{key} }}"));
        } else {
            text += line;
        }
        text.push('\n');
    }
    text + &format!("@{key} = internal constant i8 0\n")
}

/// One of the objects that the link took.
pub struct Part<'a> {
    pub module: &'a Module,
    /// The argument that it came from.
    pub input: usize,
    /// Why it is linked as it is.
    pub apart: Option<String>,
    outline: Outline,
    bitcode: PathBuf,
}

fn as_text(opt: &Path, bitcode: &Path) -> Result<String> {
    let output = capture(Command::new(opt).args(["-S", "-o", "-"]).arg(bitcode))?;
    Ok(String::from_utf8(output.stdout)?)
}

/// `modules` are in the order of the first link, each with the index of its argument.
pub fn plan<'a>(
    modules: &[(usize, &'a Module)],
    inputs: &[Input],
    rebound: &HashSet<String>,
    clang: &Clang,
    folder: &Path,
) -> Result<Vec<Part<'a>>> {
    let opt = clang.tool("opt")?;
    let examine = |(index, &(input, module)): (usize, &(usize, &'a Module))| {
        let (outline, bitcode) = (Outline::of(&module.object), folder.join(format!("{index}.bc")));
        fs::write(&bitcode, module.bitcode())?;
        // The linker rebinds only references between objects.
        let apart = if let Some(name) = outline.defined.iter().find(|&own| rebound.contains(own)) {
            Some(format!("it defines '{name}', which the link's flags rebind"))
        } else if let Some(flag) = outline.lost_flag {
            Some(format!("it was compiled with {flag}"))
        } else {
            let ir = as_text(&opt, &bitcode).map_err(|error| error.context(module.name.clone()))?;
            has_names_in_assembly(&ir, &outline).then(|| "its assembly may name a symbol".into())
        };
        Ok(Part { module, input, apart, outline, bitcode })
    };
    let mut parts = modules.par_iter().enumerate().map(examine).collect::<Result<Vec<_>>>()?;
    keep_order(&mut parts, inputs);
    Ok(parts)
}

/// Joined objects move up to the first of them. None may overtake an object whose constructors
/// must run before its own, or whose definition must win over its own.
fn keep_order(parts: &mut [Part], inputs: &[Input]) {
    let Some(first) = parts.iter().position(|part| part.apart.is_none()) else { return };
    let mut next_input = parts[first].input + 1;
    let (mut constructs, mut defined) = (None, HashSet::new());
    for part in &mut parts[first + 1..] {
        for input in inputs.iter().take(part.input + 1).skip(next_input) {
            // A member with one stamp is here because the link did not take it.
            for other in input.others.iter().filter(|other| stamps(other).len() != 1) {
                let outline = Outline::of(other);
                if outline.has_constructors {
                    constructs = Some(input.argument.display().to_string());
                }
                defined.extend(outline.defined);
            }
        }
        next_input = next_input.max(part.input + 1);
        if part.apart.is_none() {
            let earlier = constructs.as_ref().filter(|_| part.outline.has_constructors);
            let rival = part.outline.weak.iter().find(|&name| defined.contains(name));
            part.apart = earlier
                .map(|name| format!("its constructors must run after those of {name}"))
                .or(rival.map(|name| format!("its weak '{name}' must yield to an earlier one")));
        }
        if part.apart.is_some() {
            if part.outline.has_constructors {
                constructs.get_or_insert_with(|| part.module.name.clone());
            }
            defined.extend(part.outline.defined.iter().cloned());
        }
    }
}

pub fn join(parts: &[&Part], clang: &Clang, folder: &Path, output: &Path) -> Result<()> {
    if parts.iter().any(|part| part.outline.has_grouped_constructors) {
        let opt = clang.tool("opt")?;
        parts.par_iter().filter(|part| part.outline.has_constructors).try_for_each(|part| {
            let key = format!("myanalysis.order.{:x}", u64::from_le_bytes(part.module.stamp));
            let text = with_own_group(&as_text(&opt, &part.bitcode)?, &key);
            // llvm-link tells text from bitcode by content.
            anyhow::Ok(fs::write(&part.bitcode, text)?)
        })?;
    }
    let files = Vec::from_iter(parts.iter().map(|part| &part.bitcode));
    let mut link = Command::new(clang.tool("llvm-link")?);
    link.arg("-v").arg(response_file(&files, folder)?).arg("-o").arg(output);
    capture(&mut link).map(drop).map_err(|error| {
        // Some messages name no file, but -v has said which one was being added.
        let text = error.to_string();
        let last = text.rsplit_once("Linking in '").and_then(|(_, rest)| rest.split_once("'\n"));
        let (file, message) = last.unwrap_or(("the objects", &text));
        let text = format!("cannot join {file} with the rest of the program\n{message}");
        anyhow!(parts.iter().fold(text, |text, part| {
            text.replace(&*part.bitcode.to_string_lossy(), &part.module.name)
        }))
    })
}
