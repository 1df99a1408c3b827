//! The text of definitions, read from their files.

use std::cell::RefCell;

use mortise_sdk::outline::plain_source;
use rustc_hash::FxHashMap;

use crate::graph::{FunctionId, View};
use crate::index::FileId;
use crate::session::Session;

pub struct Sources<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    /// None for a file that cannot be read.
    files: RefCell<FxHashMap<FileId, Option<Vec<u8>>>>,
}

impl<'a> Sources<'a> {
    pub fn new(session: &'a Session<'a>, view: &'a View) -> Self {
        Self { session, view, files: RefCell::default() }
    }

    /// Without the spaces at the ends of its lines.
    pub fn of(&self, id: FunctionId) -> Option<String> {
        let mut files = self.files.borrow_mut();
        let content = files.entry(id.file).or_insert_with(|| {
            let content = self.session.workspace.read(&self.view.graph.path(id.file)).ok()?;
            Some(plain_source(&content).to_vec())
        });
        let (content, definition) = (content.as_ref()?, self.view.definition(id));
        let before = definition.first_line.saturating_sub(1) as usize;
        let start = match before.checked_sub(1) {
            Some(skipped) => memchr::memchr_iter(b'\n', content).nth(skipped)? + 1,
            None => 0,
        };
        let lines = content[start..].split(|&byte| byte == b'\n');
        let lines = lines.take((definition.last_line as usize).saturating_sub(before));
        let lines = lines.map(|line| String::from_utf8_lossy(line.trim_ascii_end()));
        Some(lines.collect::<Vec<_>>().join("\n"))
    }
}
