//! The objects and archives of a link, and the bitcode in them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use rust_pass::options::{BITCODE_SECTION, STAMP_SECTION};

use crate::clang::Clang;
use crate::process::capture;

type Stamp = [u8; 8];

/// One argument of the link.
pub struct Input {
    pub argument: PathBuf,
    modules: Vec<Module>,
    /// An archive's other members, or a file with no bitcode.
    pub others: Vec<Vec<u8>>,
}

/// An object that the link took, and that holds bitcode.
pub struct Module {
    pub stamp: Stamp,
    /// As a linker would write it: `main.o` or `libm.a(sin.o)`.
    pub name: String,
    pub object: Vec<u8>,
    is_member: bool,
}

impl Module {
    pub fn bitcode(&self) -> &[u8] {
        section(&self.object, BITCODE_SECTION).unwrap_or_default()
    }

    /// A file with which to link it as it is. `folder` need not exist yet.
    pub fn file(&self, input: &Input, folder: &Path) -> Result<PathBuf> {
        if !self.is_member {
            return Ok(input.argument.clone());
        }
        fs::create_dir(folder)?;
        let file = folder.join(Path::new(&self.name).file_name().unwrap_or_default());
        let file = file.with_added_extension("o");
        fs::write(&file, &self.object)?;
        Ok(file)
    }
}

fn section<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    object::File::parse(object).ok()?.section_by_name(name)?.data().ok()
}

/// Those of an object, or of all the objects that went into a program, in the link's order.
pub fn stamps(object: &[u8]) -> Vec<Stamp> {
    section(object, STAMP_SECTION).unwrap_or_default().as_chunks().0.to_vec()
}

impl Input {
    pub fn read(argument: &OsStr, output: &OsStr, taken: &[Stamp]) -> Result<Self> {
        let mut input = Self { argument: argument.into(), modules: Vec::new(), others: Vec::new() };
        if argument == output || !input.argument.is_file() {
            return Ok(input);
        }
        for (member, object) in
            objects_in(&input.argument).with_context(|| format!("cannot read {argument:?}"))?
        {
            // An object that 'ld -r' made of several stays as it is.
            match (&stamps(&object)[..], section(&object, BITCODE_SECTION)) {
                (&[stamp], Some(_)) if taken.contains(&stamp) => {
                    let (file, is_member) = (argument.display(), member.is_some());
                    let name = member.map_or(file.to_string(), |own| format!("{file}({own})"));
                    input.modules.push(Module { stamp, name, object, is_member })
                }
                _ => input.others.push(object),
            }
        }
        Ok(input)
    }

    fn gave_bitcode(&self) -> bool {
        !self.modules.is_empty()
    }

    /// What stands for this argument in the second link. `folder` need not exist yet.
    pub fn remainder(&self, clang: &Clang, folder: &Path) -> Result<Option<PathBuf>> {
        if !self.gave_bitcode() {
            return Ok(Some(self.argument.clone()));
        }
        if self.others.is_empty() {
            return Ok(None);
        }
        fs::create_dir(folder)?;
        // The name stays, for --exclude-libs and for messages.
        let archive = folder.join(self.argument.file_name().unwrap_or_default());
        let mut archiver = Command::new(clang.tool("llvm-ar")?);
        archiver.current_dir(folder).arg("qcs").arg(&archive);
        for (index, member) in self.others.iter().enumerate() {
            fs::write(folder.join(format!("{index}.o")), member)?;
            archiver.arg(format!("{index}.o"));
        }
        capture(&mut archiver)?;
        Ok(Some(archive))
    }
}

/// An archive's members with their names, or else the file itself.
fn objects_in(file: &Path) -> Result<Vec<(Option<String>, Vec<u8>)>> {
    let bytes = fs::read(file)?;
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return Ok(vec![(None, bytes)]) };
    let content = |member: object::read::archive::ArchiveMember| {
        let name = Some(String::from_utf8_lossy(member.name()).into_owned());
        if member.is_thin() {
            let path = file.with_file_name("").join(str::from_utf8(member.name())?);
            return Ok((name, fs::read(path)?));
        }
        Ok((name, member.data(&*bytes)?.to_vec()))
    };
    archive.members().map(|member| content(member?)).collect()
}

/// The modules in the order of the first link, which is that of their constructors, each with
/// the first argument that has it.
pub fn in_link_order<'a>(inputs: &'a [Input], taken: &[Stamp]) -> Vec<(usize, &'a Module)> {
    let mut modules = HashMap::new();
    for (index, input) in inputs.iter().enumerate() {
        for module in &input.modules {
            modules.entry(module.stamp).or_insert((index, module));
        }
    }
    taken.iter().filter_map(|stamp| modules.get(stamp).copied()).collect()
}
