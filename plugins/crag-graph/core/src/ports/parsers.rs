//! What the source and config parsers return.

use mortise_conditions::Value;

use super::outline::Outline;
use crate::Result;

/// A parser for one language.
pub struct Grammar {
    pub name: String,
    /// Changes whenever the parser does, which invalidates the index.
    pub digest: String,
    /// Globs for the names of the files that it parses.
    pub patterns: Vec<String>,
}

pub struct ParsedSource {
    pub language: String,
    pub outline: Outline,
}

pub struct ParsedFile {
    pub path: String,
    /// The file's stamp from just before it was read. It is 0 after a transient failure.
    pub stamp: u64,
    pub outcome: Result<ParsedSource>,
}

pub struct ParsedConfig {
    /// The parser's name, such as `kconfig`.
    pub format: String,
    /// A later definition of a name overrides an earlier one.
    pub defines: Vec<(String, Value)>,
    /// If there are any, no other file is compiled.
    pub units: Vec<ParsedUnit>,
    pub warnings: Vec<Diagnostic>,
}

/// A source file that a config compiles, with the flags that apply only to it.
pub struct ParsedUnit {
    pub file: String,
    pub defines: Vec<(String, Value)>,
    pub include_directories: Vec<String>,
    /// The headers that are read before the file, as with `-include`.
    pub forced_includes: Vec<String>,
}

pub struct Diagnostic {
    /// Lines count from 1, and 0 refers to the whole file.
    pub line: u32,
    pub message: String,
}
