//! Writes kernels as source text, and notes the lines of each kernel and each directive.
//!
//! The harness calls `runSEED(parameters, p, q, r, results)`, in either language.

mod c;
mod c_function;
mod expressions;
mod fortran;

use super::kernel::Kernel;
use super::stack::Directive;

pub const PRELUDE: &str = include_str!("prelude.h");

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    /// With the callers in a second file, so that only a link can inline a kernel.
    SplitC,
    Fortran,
}

#[derive(Default)]
pub struct Source {
    language: Language,
    lines: Vec<String>,
    callers: String,
    indent: usize,
    pub stacks: Vec<WrittenStack>,
    /// For each kernel, the number of its last line.
    ends: Vec<usize>,
}

pub struct WrittenStack {
    pub seed: u64,
    /// Each directive with its line, from the top.
    pub directives: Vec<(usize, Directive)>,
}

impl Source {
    pub fn of(kernels: &[Kernel], language: Language) -> Self {
        let mut source = Self { language, ..Self::default() };
        if language != Language::Fortran {
            source.lines.extend(PRELUDE.lines().map(String::from));
        }
        for kernel in kernels {
            source.line("");
            match language {
                Language::Fortran => fortran::subroutine(&mut source, kernel),
                Language::C | Language::SplitC => c_function::function(&mut source, kernel),
            }
            source.ends.push(source.lines.len());
        }
        source
    }

    /// The place in the file of the kernel that has this line.
    pub fn kernel_at(&self, line: usize) -> usize {
        self.ends.partition_point(|&end| end < line)
    }

    /// Names and texts. The first has the kernels.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let (kernels, callers) = (self.lines.join("\n") + "\n", &self.callers);
        match self.language {
            Language::C => vec![("kernels.c", kernels + callers)],
            Language::SplitC => {
                vec![("kernels.c", kernels), ("callers.c", [PRELUDE, callers].concat())]
            }
            Language::Fortran => vec![("kernels.f90", kernels)],
        }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push("  ".repeat(self.indent) + text.as_ref());
    }

    fn open(&mut self, text: impl AsRef<str>) {
        self.line(text);
        self.indent += 1;
    }

    fn close(&mut self, text: &str) {
        self.indent -= 1;
        self.line(text);
    }
}
