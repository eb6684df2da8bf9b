//! Installs the peers that Debian lacks, from conda-forge into `build/conda/`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::sources;
use crate::toolchain::{root, run};

pub struct Package {
    pub version: String,
}

impl Package {
    /// Installs the newest version, unless some version is there already.
    pub fn install(name: &str) -> Result<Self> {
        if let Some(package) = Self::installed(name) {
            return Ok(package);
        }
        eprintln!("Installing {name} from conda-forge");
        let action = if path("conda-meta").exists() { "install" } else { "create" };
        let mut micromamba = Command::new("micromamba");
        micromamba.args([action, "--yes", "--quiet", "--override-channels"]);
        micromamba.args(["--channel", "conda-forge", name, "--prefix"]).arg(prefix());
        run(&mut micromamba).with_context(|| format!("cannot install {name} with micromamba"))?;
        Self::installed(name).with_context(|| format!("micromamba did not install {name}"))
    }

    /// Each package has a record named `<name>-<version>-<build>.json`.
    fn installed(name: &str) -> Option<Self> {
        let records = sources::files(&path("conda-meta"), &format!("{name}-[0-9]*.json")).ok()?;
        let version = records[0].file_name()?.to_str()?.rsplit('-').nth(1)?;
        Some(Self { version: version.into() })
    }
}

fn prefix() -> PathBuf {
    root().join("build/conda")
}

/// A file or a folder of the installed packages.
pub fn path(name: &str) -> PathBuf {
    prefix().join(name)
}
