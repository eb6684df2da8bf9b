//! Lines and line ends. Sources are bytes: LLVM has files that are not UTF-8.

use similar::{Algorithm, DiffTag};

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// Whether the text has line ends, and every one is CRLF.
pub fn is_crlf(text: &[u8]) -> bool {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let mut ended = lines.filter(|line| line.ends_with(b"\n")).peekable();
    ended.peek().is_some() && ended.all(|line| line.ends_with(b"\r\n")) && !is_binary(text)
}

pub fn with_line_ends(text: &[u8], end: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for line in lines(text) {
        result.extend(without_line_end(line));
        if line.ends_with(b"\n") {
            result.extend(end);
        }
    }
    result
}

/// A CRLF text with LF line ends. Any other text stays as it is.
pub fn to_lf(text: &[u8]) -> Vec<u8> {
    if is_crlf(text) { with_line_ends(text, b"\n") } else { text.to_vec() }
}

pub fn to_crlf(text: &[u8]) -> Vec<u8> {
    if is_binary(text) { text.to_vec() } else { with_line_ends(text, b"\r\n") }
}

/// The index pairs of the lines that two texts have in common, in order.
pub fn align(left: &[&[u8]], right: &[&[u8]]) -> Vec<(usize, usize)> {
    similar::capture_diff_slices(Algorithm::Myers, left, right)
        .iter()
        .map(|operation| operation.as_tag_tuple())
        .filter(|(tag, ..)| *tag == DiffTag::Equal)
        .flat_map(|(_, left, right)| left.zip(right))
        .collect()
}

/// Blank lines and lone braces are everywhere, and say nothing about a place.
pub fn is_telling(line: &[u8]) -> bool {
    line.iter().any(u8::is_ascii_alphanumeric)
}
