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
    files: RefCell<FxHashMap<FileId, String>>,
}

impl<'a> SourceText<'a> {
    pub fn new(workspace: &'a dyn Workspace, graph: &'a CallGraph) -> Self {
        Self { workspace, graph, files: RefCell::default() }
    }

    /// Returns the definition's lines, without trailing whitespace.
    pub fn of(&self, id: FunctionId) -> Option<String> {
        self.with_file(id.file, |content| {
            self.lines_of(id, content).filter(|_| !content.is_empty())
        })
    }

    /// A file that cannot be read is empty.
    pub fn with_file<T>(&self, file: FileId, read: impl FnOnce(&str) -> T) -> T {
        let mut files = self.files.borrow_mut();
        read(files.entry(file).or_insert_with(|| {
            let content = self.workspace.read(&self.graph.index.path(file)).unwrap_or_default();
            decode_source(&content).into_owned()
        }))
    }

    fn lines_of(&self, id: FunctionId, content: &str) -> Option<String> {
        let definition = self.graph.definition(id);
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
