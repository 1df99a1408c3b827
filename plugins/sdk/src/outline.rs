//! What a grammar returns, and its table of strings.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use crate::bindings::grammar::exports::mortise::plugin::parse_source::Refusal;
pub use crate::bindings::tool::mortise::plugin::outlines::*;

#[expect(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Outline {
    fn default() -> Self {
        Self {
            scoping: None,
            strings: String::new(),
            guards: Vec::new(),
            regions: Vec::new(),
            definitions: Vec::new(),
            usages: Vec::new(),
            dependencies: Vec::new(),
            macros: Vec::new(),
        }
    }
}

impl Outline {
    /// The strings, to be indexed by a [`Text`].
    pub fn texts(&self) -> Vec<&str> {
        let mut start = 0;
        let ends = memchr::memchr_iter(0, self.strings.as_bytes()).chain([self.strings.len()]);
        ends.map(|end| &self.strings[std::mem::replace(&mut start, end + 1)..end]).collect()
    }
}

/// Decodes a source file to UTF-8, without a byte order mark and with a `\n` in each line ending.
/// An outline's line numbers refer to this text.
///
/// The file may be UTF-8, or UTF-16 with a byte order mark. In any other encoding that extends
/// ASCII, the remaining bytes become U+FFFD. Valid UTF-8 is not copied.
pub fn plain_source(content: &[u8]) -> Cow<'_, [u8]> {
    match mortise_text::decode_source(content) {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    }
}

/// Builds [`Outline::strings`] from pieces of a source file, whatever its encoding.
#[derive(Default)]
pub struct Strings<'source> {
    joined: Vec<u8>,
    /// Where each string's separator is.
    separators: Vec<usize>,
    shared: FxHashMap<&'source [u8], Text>,
}

impl<'source> Strings<'source> {
    /// Adds a string without interning it. Use this for text that is unlikely to repeat.
    pub fn push(&mut self, text: &[u8]) -> Text {
        if text.is_empty() {
            return 0;
        }
        self.separators.push(self.joined.len());
        self.joined.push(0);
        self.joined.extend_from_slice(text);
        self.separators.len() as Text
    }

    /// Interns a name, so that equal names get the same index.
    pub fn share(&mut self, name: &'source [u8]) -> Text {
        if let Some(&known) = self.shared.get(name) {
            return known;
        }
        let text = self.push(name);
        self.shared.insert(name, text);
        text
    }

    pub fn finish(mut self) -> String {
        if memchr::memchr_iter(0, &self.joined).count() > self.separators.len() {
            self.joined.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b' ');
            self.separators.iter().for_each(|&at| self.joined[at] = 0);
        }
        String::from_utf8(self.joined)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_of_a_source_file_can_shift_the_indexes() {
        let mut strings = Strings::default();
        let added = [b"a\0b".as_slice(), b"", b"caf\xe9", b"f"].map(|text| strings.share(text));
        assert_eq!(strings.share(b"f"), added[3]);
        let outline = Outline { strings: strings.finish(), ..Outline::default() };
        let texts = outline.texts();
        assert_eq!(added.map(|text| texts[text as usize]), ["a b", "", "caf\u{fffd}", "f"]);
    }
}
