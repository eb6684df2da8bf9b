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
    argument: PathBuf,
    modules: Vec<(Stamp, Vec<u8>)>,
    /// An archive's other members.
    others: Vec<Vec<u8>>,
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
        for object in
            objects_in(&input.argument).with_context(|| format!("cannot read {argument:?}"))?
        {
            // An object that 'ld -r' made of several stays as it is.
            match (&stamps(&object)[..], section(&object, BITCODE_SECTION)) {
                (&[stamp], Some(bitcode)) if taken.contains(&stamp) => {
                    input.modules.push((stamp, bitcode.into()))
                }
                _ => input.others.push(object),
            }
        }
        Ok(input)
    }

    pub fn gave_bitcode(&self) -> bool {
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

/// An archive's members, or else the file itself.
fn objects_in(file: &Path) -> Result<Vec<Vec<u8>>> {
    let bytes = fs::read(file)?;
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return Ok(vec![bytes]) };
    let content = |member: object::read::archive::ArchiveMember| {
        if member.is_thin() {
            return Ok(fs::read(file.with_file_name("").join(str::from_utf8(member.name())?))?);
        }
        Ok(member.data(&*bytes)?.to_vec())
    };
    archive.members().map(|member| content(member?)).collect()
}

/// Writes the modules in the order of the first link, which is that of their constructors.
pub fn write_modules(inputs: &[Input], taken: &[Stamp], folder: &Path) -> Result<Vec<PathBuf>> {
    let modules: HashMap<_, _> = inputs
        .iter()
        .flat_map(|input| &input.modules)
        .map(|(stamp, bitcode)| (stamp, bitcode))
        .collect();
    let write = |(index, bitcode)| {
        let file = folder.join(format!("{index}.bc"));
        fs::write(&file, bitcode)?;
        Ok(file)
    };
    taken.iter().filter_map(|stamp| modules.get(stamp)).enumerate().map(write).collect()
}
