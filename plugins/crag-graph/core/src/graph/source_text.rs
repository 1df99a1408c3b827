//! The text of definitions, read from their files.

use std::cell::RefCell;

use mortise_text::decode_source;
use rustc_hash::FxHashMap;

use super::{CallGraph, FunctionId};
use crate::index::FileId;
use crate::ports::Workspace;

/// Reads the text of definitions, and caches each file that it opens.
pub struct SourceText<'a> {
    workspace: &'a dyn Workspace,
    graph: &'a CallGraph,
    /// `None` marks a file that cannot be read.
    files: RefCell<FxHashMap<FileId, Option<String>>>,
}

impl<'a> SourceText<'a> {
    pub fn new(workspace: &'a dyn Workspace, graph: &'a CallGraph) -> Self {
        Self { workspace, graph, files: RefCell::default() }
    }

    /// Returns the definition's lines, without trailing whitespace.
    pub fn of(&self, id: FunctionId) -> Option<String> {
        let mut files = self.files.borrow_mut();
        let content = files.entry(id.file).or_insert_with(|| {
            let content = self.workspace.read(&self.graph.index.path(id.file)).ok()?;
            Some(decode_source(&content).into_owned())
        });
        let (content, definition) = (content.as_ref()?, self.graph.definition(id));
        let before = definition.first_line.saturating_sub(1) as usize;
        let start = match before.checked_sub(1) {
            Some(skipped) => memchr::memchr_iter(b'\n', content.as_bytes()).nth(skipped)? + 1,
            None => 0,
        };
        let count = (definition.last_line as usize).saturating_sub(before);
        let lines = content[start..].split('\n').take(count).map(str::trim_ascii_end);
        Some(lines.collect::<Vec<_>>().join("\n"))
    }
}
