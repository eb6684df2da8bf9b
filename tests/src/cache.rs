//! Keeps downloads and slow compiles under `build/` from one run to the next.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::toolchain::{root, run};

/// Returns `build/<name>`, a file or a folder. Calls `make` to create it first, unless an earlier
/// call with the same `key` succeeded.
pub fn entry(
    name: &str,
    key: impl Hash,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let path = root().join("build").join(name);
    fs::create_dir_all(path.parent().expect("the path is inside build/"))?;
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let wanted = hasher.finish().to_string();

    // Tests run side by side and ask for the same entries.
    let stamp = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(root().join(format!("build/{name}.stamp")))?;
    let mut lock = fd_lock::RwLock::new(stamp);
    let mut stamp = lock.write()?;
    let mut found = String::new();
    stamp.read_to_string(&mut found)?;
    if found != wanted || !path.exists() {
        stamp.set_len(0)?;
        if path.is_dir() {
            fs::remove_dir_all(&path)?;
        }
        make(&path).with_context(|| format!("cannot make build/{name}"))?;
        stamp.rewind()?;
        stamp.write_all(wanted.as_bytes())?;
    }
    Ok(path)
}

/// Returns `build/<name>` as written by `command -o`. Runs the command again only if its
/// arguments, its program or one of `inputs` has changed.
pub fn output(name: &str, command: &mut Command, inputs: &[impl AsRef<Path>]) -> Result<PathBuf> {
    let contents = inputs.iter().map(|input| {
        let input = input.as_ref();
        fs::read(input).with_context(|| format!("cannot read {}", input.display()))
    });
    let contents = contents.collect::<Result<Vec<_>>>()?;
    let installed = fs::metadata(command.get_program()).and_then(|file| file.modified());
    let key = (format!("{command:?}"), installed.ok(), contents);
    entry(name, key, |path| run(command.arg("-o").arg(path)).map(drop))
}
