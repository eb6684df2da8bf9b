//! The installation that this program is part of.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub struct Prefix {
    pub root: PathBuf,
}

impl Prefix {
    /// The folder above the one that really holds this program, so a prefix can be moved.
    pub fn own() -> Result<Self> {
        let program = std::env::current_exe()?.canonicalize()?;
        let root = program.ancestors().nth(2).context("this program is not in a bin/ folder")?;
        Ok(Self { root: root.into() })
    }

    pub fn kit(&self) -> PathBuf {
        self.root.join("share/myAnalysis/llvm-patches")
    }

    /// The plugin for each major of LLVM that has one.
    pub fn plugins(&self) -> BTreeMap<u32, PathBuf> {
        let folders = std::fs::read_dir(self.root.join("lib/myAnalysis")).into_iter().flatten();
        let plugin = |folder: std::fs::DirEntry| {
            let major = folder.file_name().to_str()?.parse().ok()?;
            Some((major, folder.path().join("myAnalysis.so").canonicalize().ok()?))
        };
        folders.flatten().filter_map(plugin).collect()
    }
}
