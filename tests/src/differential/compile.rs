//! Compiles a batch, with the code under test or without, and links it with the harness.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::harness::{self, Platform};
use super::suite::{AARCH64, Build, SMALL_CACHES, Suite};
use super::write::Source;
use crate::optimiser::EAGER;
use crate::toolchain::{Toolchain, run};

/// Past this, a compiler is taken to hang.
const MOST_SECONDS: &str = "300";
/// The first whose lld takes a plugin.
const FIRST_MAJOR_WITH_LINKER_PLUGINS: u32 = 15;
/// The emulator then needs no path to the target's libraries.
const AARCH64_LINK: [&str; 2] = ["-static", "-fuse-ld=lld"];

/// What is under test.
#[derive(Clone)]
pub enum Host {
    /// The stock tools, with this plugin.
    Plugin(PathBuf),
    /// What `scripts/toolchain` has made.
    Patched,
    /// The stock tools alone, to see how their own loop passes do.
    Stock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Tested,
    Plain,
    Unoptimised,
}

impl Way {
    /// Of what it makes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tested => "tested",
            Self::Plain => "plain",
            Self::Unoptimised => "unoptimised",
        }
    }
}

pub struct Compiler<'a> {
    pub stock: &'a Toolchain,
    patched: Option<Toolchain>,
    plugin: Option<PathBuf>,
    /// Holds the harness's object files, each made when it is first needed.
    shared: Mutex<TempDir>,
}

impl<'a> Compiler<'a> {
    pub fn new(stock: &'a Toolchain, host: &Host) -> Result<Self> {
        let patched = matches!(host, Host::Patched).then(|| stock.patched()).transpose()?;
        let plugin = match host {
            Host::Plugin(path) => Some(path.canonicalize().with_context(|| {
                format!("no {}: run 'scripts/build {}' first", path.display(), stock.major)
            })?),
            _ => None,
        };
        Ok(Self { stock, patched, plugin, shared: Mutex::new(tempfile::tempdir()?) })
    }

    /// Finds out now, and not in each batch, that a tool is missing.
    pub fn prepare(&self, suite: Suite) -> Result<()> {
        if matches!(suite, Suite::Mix | Suite::Fortran) {
            ensure!(self.patched.is_none(), "there is no patched flang: choose a suite in C");
            let advice = || format!("install flang-{}", self.stock.major);
            run(self.stock.tool("flang").arg("--version")).with_context(advice)?;
        }
        if matches!(suite, Suite::Mix | Suite::X87) {
            self.harness(Platform::X86).context("install gcc-multilib")?;
        }
        if suite == Suite::Aarch64 {
            self.prepare_aarch64()?;
        }
        Ok(())
    }

    fn prepare_aarch64(&self) -> Result<()> {
        run(Command::new(harness::EMULATOR).arg("--version")).context("install qemu-user")?;
        let advice = || format!("install lld-{}", self.stock.major);
        run(self.stock.tool("ld.lld").arg("--version")).with_context(advice)?;
        // gcc-aarch64-linux-gnu would bring both, but it conflicts with gcc-multilib.
        let libraries = "install libc6-dev-arm64-cross and libgcc-12-dev-arm64-cross";
        let harness = self.harness(Platform::Aarch64).context(libraries)?;
        let mut linker = self.c_compiler(Platform::Aarch64);
        linker.args(AARCH64_LINK).arg(&harness).arg("-o").arg(harness.with_extension("out"));
        run(&mut linker).map(drop).context(libraries)
    }

    pub fn tool(&self, name: &str, way: Way, folder: &Path) -> Command {
        let tools = self.patched.as_ref().filter(|_| way == Way::Tested).unwrap_or(self.stock);
        let mut tool = Command::new("timeout");
        tool.arg(MOST_SECONDS).arg(tools.bin.join(name)).current_dir(folder);
        tool.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        tool
    }

    /// clang or flang, with all but its files.
    pub fn driver(&self, build: &Build, way: Way, folder: &Path) -> Command {
        let is_c = build.audience.is_c();
        let mut driver = self.tool(if is_c { "clang" } else { "flang" }, way, folder);
        driver.args(&build.flags);
        if is_c {
            driver.args(["-fno-caret-diagnostics", "-fno-crash-diagnostics"]);
        }
        match way {
            Way::Plain => driver.arg("-w"),
            Way::Unoptimised => driver.args(["-w", "-O0"]),
            // The missed remarks are where a fault that the plugin caught would show.
            Way::Tested => driver.args(["-Rpass=myAnalysis", "-Rpass-missed=myAnalysis"]),
        };
        if let Some(plugin) = self.plugin.as_ref().filter(|_| way == Way::Tested) {
            driver.arg(format!("-fpass-plugin={}", plugin.display()));
            driver.args(is_c.then(|| format!("-fplugin={}", plugin.display())));
        }
        if way == Way::Tested && build.is_eager {
            driver.args(EAGER);
        }
        if way == Way::Tested && build.has_small_caches {
            driver.args(SMALL_CACHES);
        }
        driver
    }

    /// Makes the program `way.name()` of files that are in the folder, and returns the messages.
    pub fn program(
        &self,
        source: &Source,
        build: &Build,
        way: Way,
        folder: &Path,
    ) -> Result<String> {
        let files = Vec::from_iter(source.files().into_iter().map(|file| file.0));
        let messages = messages_of(self.driver(build, way, folder).arg("-c").args(&files))?;
        let objects = Vec::from_iter(files.iter().map(|file| Path::new(file).with_extension("o")));
        Ok(messages + &self.link(&objects, build, way, folder)?)
    }

    pub fn link(
        &self,
        objects: &[PathBuf],
        build: &Build,
        way: Way,
        folder: &Path,
    ) -> Result<String> {
        let platform = build.platform();
        let mut linker = if build.suite == Suite::ThinLto {
            self.thin_link(way, folder)
        } else {
            self.c_compiler(platform)
        };
        // Lazy binding would take stack in the middle of a kernel.
        linker.args(if platform == Platform::Aarch64 {
            AARCH64_LINK
        } else {
            ["-no-pie", "-Wl,-z,now"]
        });
        linker.current_dir(folder).args(["-o", way.name()]);
        messages_of(linker.args(objects).arg(self.harness(platform)?).arg("-lm"))
    }

    /// For the harness and for links.
    fn c_compiler(&self, platform: Platform) -> Command {
        let (mut compiler, flags): (_, &[_]) = match platform {
            Platform::X86_64 => (Command::new("cc"), &["-m64", "-march=native"]),
            Platform::X86 => (Command::new("cc"), &["-m32", "-march=native"]),
            Platform::Aarch64 => (self.stock.tool("clang"), &[AARCH64]),
        };
        compiler.args(flags);
        compiler
    }

    fn thin_link(&self, way: Way, folder: &Path) -> Command {
        let mut clang = self.tool("clang", way, folder);
        clang.args([if way == Way::Unoptimised { "-O0" } else { "-O3" }, "-flto=thin"]);
        clang.args(["-fuse-ld=lld", "-Wl,--thinlto-jobs=1,-mllvm,-import-instr-limit=1000"]);
        let takes_plugin =
            way == Way::Tested && self.stock.major >= FIRST_MAJOR_WITH_LINKER_PLUGINS;
        if let Some(plugin) = self.plugin.as_ref().filter(|_| takes_plugin) {
            clang.arg(format!("-Wl,--load-pass-plugin={}", plugin.display()));
            clang.arg("-Wl,-mllvm,-pass-remarks-missed=myAnalysis");
        }
        clang
    }

    fn harness(&self, platform: Platform) -> Result<PathBuf> {
        let shared = self.shared.lock().expect("no worker panics");
        let object = shared.path().join(format!("harness-{platform:?}.o"));
        if !object.exists() {
            fs::write(shared.path().join("harness.c"), harness::source())?;
            let mut cc = self.c_compiler(platform);
            cc.current_dir(shared.path()).args(["-O3", "-c", "harness.c"]);
            run(cc.arg("-o").arg(&object))?;
        }
        Ok(object)
    }
}

/// Runs a tool. Its failure is told in the few lines that tell one crash from another.
pub fn messages_of(tool: &mut Command) -> Result<String> {
    let output = tool.output().with_context(|| format!("cannot start {tool:?}"))?;
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    let signs = ["error", "panicked", "Assertion", "Running pass", "undefined"];
    let telling = messages.lines().filter(|line| signs.iter().any(|sign| line.contains(sign)));
    let gist: String = telling.take(3).map(|line| format!("\n      {line:.200}")).collect();
    ensure!(output.status.success(), "a tool ended with {}{gist}", output.status);
    Ok(messages)
}
