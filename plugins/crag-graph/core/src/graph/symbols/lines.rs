//! Single lines of source.

use std::rc::Rc;

use crate::graph::CallGraph;
use crate::index::FileId;
use crate::index::external::is_external;

const MAX_FILES: usize = 256;
const MAX_LINE_BYTES: usize = 160;

#[derive(Default)]
pub struct Lines {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl CallGraph {
    /// A line without its indentation, shortened if it is long. It is empty for a file outside the
    /// index, whose text is not the workspace's to show.
    pub fn source_line(&self, file: FileId, line: u32) -> String {
        self.symbols.texts.limit(MAX_FILES);
        let lines = self.symbols.texts.get_or(file, || {
            let text =
                (!is_external(file)).then(|| self.index.text(file)).flatten().unwrap_or_default();
            let ends = memchr::memchr_iter(b'\n', &text).chain([text.len()]).collect();
            Rc::new(Lines { text, ends })
        });
        let end = |line: u32| lines.ends.get((line as usize).checked_sub(1)?).copied();
        let start = end(line.saturating_sub(1)).map_or(0, |it| it + 1);
        let bytes =
            end(line).and_then(|end| lines.text.get(start..end)).unwrap_or_default().trim_ascii();
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_LINE_BYTES + 4)])
            .replace('\t', " ");
        match text.len() > MAX_LINE_BYTES {
            true => format!("{} …", &text[..text.floor_char_boundary(MAX_LINE_BYTES)]),
            false => text,
        }
    }
}
