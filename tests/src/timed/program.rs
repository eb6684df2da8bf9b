//! Compiles a batch of functions, and links them with the timer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::kernel::Kernel;
use super::{timer, write};
use crate::toolchain::{Toolchain, messages, run};

/// Where a function starts must not decide which of two is faster.
const FLAGS: [&str; 5] =
    ["-O3", "-fno-math-errno", "-falign-functions=64", "-fno-caret-diagnostics", "-fno-pie"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Target {
    Native,
    #[value(name = "x86-64")]
    Baseline,
}

pub struct Compiler {
    llvm: Toolchain,
    target: Target,
    /// It has the timer's object file, and a folder for each batch.
    folder: PathBuf,
    temporary: Option<TempDir>,
}

pub struct Function {
    pub name: String,
    source: String,
}

pub struct Program<'a> {
    compiler: &'a Compiler,
    folder: PathBuf,
    objects: Vec<String>,
    messages: String,
    /// What clang said of each function that it could not compile.
    pub failures: Vec<String>,
}

impl Function {
    pub fn plain(kernel: &Kernel) -> Self {
        Self::new(kernel, "plain", &[])
    }

    /// One version of a kernel, with directives before its nest.
    pub fn new(kernel: &Kernel, version: &str, directives: &[String]) -> Self {
        let name = format!("{version}_{}", kernel.seed);
        Self { source: write::c(kernel, &name, directives), name }
    }
}

impl Compiler {
    pub fn new(llvm: Toolchain, target: Target, keep: Option<&Path>) -> Result<Self> {
        let (folder, temporary) = match keep {
            Some(folder) => (std::path::absolute(folder)?, None),
            None => tempfile::tempdir().map(|own| (own.path().into(), Some(own)))?,
        };
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("timer.c"), timer::SOURCE)?;
        run(llvm.tool("clang").current_dir(&folder).args(["-O2", "-c", "timer.c"]))?;
        Ok(Self { llvm, target, folder, temporary })
    }

    pub fn keeps_files(&self) -> bool {
        self.temporary.is_none()
    }

    fn clang(&self) -> Command {
        let mut clang = self.llvm.tool("clang");
        clang.args(FLAGS).arg(match self.target {
            Target::Native => "-march=native",
            Target::Baseline => "-march=x86-64",
        });
        clang
    }

    /// What plain clang makes of some C.
    pub fn ir_of(&self, source: &str) -> Result<String> {
        let file = self.folder.join("probe.c");
        fs::write(&file, source)?;
        let output = run(self.clang().args(["-S", "-emit-llvm", "-o", "-"]).arg(file))?;
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn program(&self, name: u64) -> Result<Program<'_>> {
        let folder = self.folder.join(name.to_string());
        fs::create_dir_all(&folder)?;
        let (objects, messages, failures) = Default::default();
        Ok(Program { compiler: self, folder, objects, messages, failures })
    }
}

impl Program<'_> {
    pub fn add_plain(&mut self, functions: &[Function]) -> Result<()> {
        self.compile(functions, &[])
    }

    /// A function that stops the compiler is left out, and noted among the failures.
    pub fn add_optimised(&mut self, functions: &[Function]) {
        let flags =
            [&self.compiler.llvm.plugin_flags()[..], &["-Rpass=myAnalysis".into()]].concat();
        if self.compile(functions, &flags).is_err() {
            for function in functions.chunks(1) {
                if let Err(error) = self.compile(function, &flags) {
                    self.failures.push(format!("{}: {error}", function[0].name));
                }
            }
        }
    }

    /// Each function has a file of its own, so that messages name it.
    fn compile(&mut self, functions: &[Function], flags: &[String]) -> Result<()> {
        let (unit, mut includes) = (format!("unit{}", self.objects.len()), String::new());
        for Function { name, source } in functions {
            fs::write(self.folder.join(format!("{name}.c")), source)?;
            includes += &format!("#include \"{name}.c\"\n");
        }
        fs::write(self.folder.join(format!("{unit}.c")), includes)?;
        let mut clang = self.compiler.clang();
        clang.current_dir(&self.folder).args(flags).args(["-c", &format!("{unit}.c")]);
        self.messages += &messages(&mut clang)?;
        self.objects.push(format!("{unit}.o"));
        Ok(())
    }

    /// The plugin's remarks on a function. It has some only if it has new code.
    pub fn remarks(&self, function: &str) -> Vec<&str> {
        let place = format!("./{function}.c:");
        let starts = self.messages.match_indices(&place).map(|(at, _)| &self.messages[at..]);
        let remarks = starts.filter(|rest| rest.split(' ').nth(1) == Some("remark:"));
        remarks.filter_map(|rest| Some(rest.split_once(" [-Rpass")?.0)).collect()
    }

    pub fn link(&self) -> Result<PathBuf> {
        let mut clang = self.compiler.llvm.tool("clang");
        clang.current_dir(&self.folder).args(&self.objects);
        run(clang.args(["../timer.o", "-no-pie", "-lm", "-o", "timer"]))?;
        Ok(self.folder.join("timer"))
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if !self.compiler.keeps_files() {
            _ = fs::remove_dir_all(&self.folder);
        }
    }
}
