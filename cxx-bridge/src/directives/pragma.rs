//! Reads a pragma's tokens for the handler in clang.

use rust_pass::directive::{Directive, Marker};

use crate::ffi::{Place, Reading};
use crate::flags::flag_options;

pub fn read_pragma(tokens: &[String], place: &Place) -> Reading {
    let tokens: Vec<_> = tokens.iter().map(String::as_str).collect();
    match Directive::parse(&tokens, flag_options().clauses()) {
        Ok(directive) => Reading {
            goes_before_loop: directive.goes_before_loop(),
            goes_before_block: directive.goes_before_block(),
            marker: Marker {
                directive,
                file: place.file.clone(),
                line: place.line,
                column: place.column,
            }
            .to_string(),
            ..Reading::default()
        },
        Err(mistake) => Reading {
            mistake: mistake.message,
            token: mistake.token,
            replacement: mistake.replacement.unwrap_or_default(),
            ..Reading::default()
        },
    }
}
