//! Picks the clang for each command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::clang::Clang;
use crate::prefix::Prefix;

pub struct Compilers {
    prefix: Prefix,
    /// The user's choice, which overrides the project's.
    named: Option<Arc<Clang>>,
    newest: Option<Arc<Clang>>,
    /// The project's compilers, with nothing for those that the pass does not run in.
    own: BTreeMap<PathBuf, Option<Arc<Clang>>>,
}

impl Compilers {
    pub fn new(named: Option<&Path>) -> Result<Self> {
        let prefix = Prefix::own()?;
        let named = named.map(|name| Clang::inspect(name, &prefix)).transpose()?.map(Arc::new);
        Ok(Self { prefix, named, newest: None, own: BTreeMap::new() })
    }

    pub fn of_major(&self, wanted: Option<u32>) -> Result<Arc<Clang>> {
        self.named.clone().map_or_else(|| Clang::find(wanted, &self.prefix).map(Arc::new), Ok)
    }

    /// The clang for a command of `compiler`, and whether it is that very compiler.
    pub fn in_place_of(&mut self, compiler: &Path) -> Result<(Arc<Clang>, bool)> {
        if self.named.is_none() {
            let inspect = || Clang::inspect(compiler, &self.prefix).ok().map(Arc::new);
            if let Some(own) = self.own.entry(compiler.into()).or_insert_with(inspect) {
                return Ok((own.clone(), true));
            }
        }
        let newest = self.newest.take().map_or_else(|| self.of_major(None), Ok)?;
        Ok((self.newest.insert(newest).clone(), false))
    }

    pub fn notes(&self) -> Vec<String> {
        let replaced = self.own.iter().filter(|own| own.1.is_none()).map(|own| own.0.display());
        let note = |(own, used): (_, &Arc<Clang>)| {
            format!("The pass cannot run in '{own}', so '{}' stood in for it.", used.path.display())
        };
        replaced.zip(self.newest.iter().cycle()).map(note).collect()
    }
}

/// What a compiler's name says, as in `aarch64-linux-gnu-g++-12`, as flags for any clang.
pub fn flags_in_name(compiler: &Path) -> Vec<String> {
    let name = compiler.file_name().unwrap_or_default().to_string_lossy();
    let drivers = ["-gcc", "-g++", "-clang", "-cc", "-c++"];
    let target = drivers.iter().find_map(|driver| Some(name.split_once(driver)?.0));
    let target = target.filter(|target| target.contains('-'));
    let mode = name.contains("++").then(|| "--driver-mode=g++".into());
    mode.into_iter().chain(target.map(|target| format!("--target={target}"))).collect()
}
