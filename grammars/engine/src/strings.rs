//! The outline's strings. A route names another by its index, which it may get before its text.

use std::ops::Range;

use mortise_sdk::outline::Text;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Strings {
    joined: String,
    /// Where each string but the first is in `joined`.
    spans: Vec<Range<usize>>,
    shared: FxHashMap<Box<str>, Text>,
}

impl Strings {
    /// Adds a string without interning it.
    pub fn push(&mut self, text: &str) -> Text {
        if text.is_empty() {
            return 0;
        }
        self.spans.push(0..0);
        let added = self.spans.len() as Text;
        self.replace(added, text);
        added
    }

    pub fn replace(&mut self, index: Text, text: &str) {
        self.spans[index as usize - 1] = self.joined.len()..self.joined.len() + text.len();
        self.joined.push_str(text);
    }

    pub fn share(&mut self, text: &str) -> Text {
        self.shared.get(text).copied().unwrap_or_else(|| {
            let added = self.push(text);
            self.shared.insert(text.into(), added);
            added
        })
    }

    /// Makes a string that is there already the one that [`Strings::share`] gives.
    pub fn intern(&mut self, text: &str, index: Text) {
        self.shared.insert(text.into(), index);
    }

    pub fn finish(self) -> String {
        let joined = self.joined.replace('\0', " ");
        self.spans.into_iter().flat_map(|span| ["\0", &joined[span]]).collect()
    }
}
