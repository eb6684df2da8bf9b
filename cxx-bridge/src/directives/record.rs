//! A directive as the IR holds it. `docs/directives.md` documents these nodes.

use std::ffi::CStr;

use rust_pass::directive::Directive;
use rust_pass::report::{Message, cannot_apply};

use crate::ffi::{self, NoticeKind, Place};
use crate::ir::Value;
use crate::metadata::Module;
use crate::verdicts::arguments;

pub const DIRECTIVE: &str = "xTool.directive";
pub const KEEP: &str = "xTool.keep";
pub const CLAUSE: &str = "xTool.clause";
pub const CLAUSES: &str = "xTool.clauses";
/// The module's lists of the directives that were put on loops, and of those that got an answer.
pub const PENDING: &CStr = c"xTool.pending";
pub const SETTLED: &CStr = c"xTool.settled";

pub struct Record {
    pub text: String,
    pub place: Place,
    /// How many loops hold the node.
    pub loops: u32,
}

impl Record {
    /// `serial` tells apart the copies of a pragma in a template or a macro.
    pub fn to_node(&self, module: Module, serial: u32) -> Value {
        let texts = [DIRECTIVE, &self.text, &self.place.file].map(|text| module.string(text));
        let numbers = [self.place.line, self.place.column, self.loops, serial]
            .map(|number| module.integer(32, number.into()));
        module.node(&[&texts[..], &numbers].concat())
    }

    /// All but the first two parts may be missing.
    pub fn from_node(node: Value) -> Option<Self> {
        let parts = node.parts();
        let text = |at: usize| parts.get(at)?.as_text();
        let number = |at: usize| parts.get(at).and_then(|part| part.as_number()).unwrap_or(0);
        (text(0)? == DIRECTIVE).then(|| Self {
            text: text(1).unwrap_or_default(),
            place: Place {
                file: text(2).unwrap_or_default(),
                line: number(3),
                column: number(4),
                inlined_at: 0,
            },
            loops: number(5),
        })
    }

    pub fn directive(&self) -> Result<Directive, String> {
        Directive::from_text(&self.text).map_err(|mistake| mistake.message)
    }

    pub fn tell(&self, function: Value, kind: NoticeKind, message: &Message) {
        ffi::notify(function.cxx(), kind, &self.place, &arguments(message));
    }

    pub fn refuse(&self, function: Value, kind: NoticeKind, cause: &str) {
        self.tell(function, kind, &cannot_apply(&self.text).text(cause));
    }
}
