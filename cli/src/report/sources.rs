//! Finds and reads the files that remarks name.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::model::Location;
use super::record::Position;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Finds what to underline in a line, from the byte that the compiler points at.
pub type Widen<'a> = &'a dyn Fn(&str, usize) -> Range<usize>;

pub struct File {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

impl File {
    /// Lines end as they do for clang: at LF, CR or both.
    fn new(bytes: Vec<u8>) -> Self {
        let (mut lines, mut start) = (Vec::new(), 0);
        while start < bytes.len() {
            let length =
                bytes[start..].iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
            lines.push(start..start + length);
            start += length + if bytes[start + length..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        Self { bytes, lines }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, number: usize) -> Option<String> {
        self.line_up_to(number, usize::MAX)
    }

    fn line_up_to(&self, number: usize, bytes: usize) -> Option<String> {
        let line = &self.bytes[self.lines.get(number.checked_sub(1)?)?.clone()];
        let part = &line[..bytes.min(line.len())];
        Some(
            String::from_utf8_lossy(part.strip_prefix(BYTE_ORDER_MARK).unwrap_or(part))
                .into_owned(),
        )
    }
}

pub struct Sources {
    home: PathBuf,
    /// By a unit's directory, and a remark's name for the file.
    found: HashMap<(PathBuf, String), PathBuf>,
    /// By their names in the report.
    files: HashMap<String, Option<File>>,
}

impl Sources {
    pub fn new() -> Result<Self> {
        let home = std::env::current_dir()?.canonicalize()?;
        Ok(Self { home, found: HashMap::new(), files: HashMap::new() })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn file(&self, name: &str) -> Option<&File> {
        self.files.get(name)?.as_ref()
    }

    /// Debug information names a file from its unit's directory, or from one above it.
    pub fn find(&mut self, directory: &Path, name: &str) -> PathBuf {
        let search = || {
            let places = directory.ancestors().chain([self.home.as_path()]);
            places
                .flat_map(|place| place.join(name).canonicalize())
                .next()
                .unwrap_or_else(|| directory.join(name).components().collect())
        };
        self.found.entry((directory.into(), name.into())).or_insert_with(search).clone()
    }

    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.home).unwrap_or(path).display().to_string()
    }

    pub fn short_name(&self, path: &str) -> String {
        self.name(&std::fs::canonicalize(path).unwrap_or(path.into()))
    }

    pub fn locate(&mut self, directory: &Path, position: &Position, widen: Widen) -> Location {
        let &Position { line, column, .. } = position;
        let path = self.find(directory, &position.file);
        let name = self.name(&path);
        let file = self
            .files
            .entry(name.clone())
            .or_insert_with(|| std::fs::read(path).ok().map(File::new));
        let spans = file.as_ref().and_then(|file| {
            let (text, before) =
                (file.line(line)?, file.line_up_to(line, column.saturating_sub(1))?);
            let bytes = widen(&text, text.floor_char_boundary(before.len()));
            let units = |end| text[..end].encode_utf16().count();
            Some((units(bytes.start)..units(bytes.end), bytes))
        });
        let (span, bytes) = spans.unzip();
        Location { file: name, line, column, span, bytes }
    }
}
