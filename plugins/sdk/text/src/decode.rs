//! Turns the bytes of a file into text.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark. The mark is removed, and valid
/// UTF-8 is not copied.
///
/// Malformed bytes become U+FFFD, so a Latin-1 file keeps all of its ASCII and its line numbers.
/// UTF-16 without the mark comes out full of NULs, like a binary file.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Like [`decode`], but returns `None` rather than replace a byte. Use it for text that will be
/// written back.
pub fn decode_lossless(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, had_errors) = UTF_8.decode(bytes);
    (!had_errors).then_some(text)
}

/// Like [`decode`], but every line ends in `\n` or `\r\n`. Line numbers refer to this text.
///
/// A lone `\r` ends a line only in a file that has no `\n`.
pub fn decode_source(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    let has = |byte| memchr::memchr(byte, text.as_bytes()).is_some();
    if !has(b'\n') && has(b'\r') { text.replace('\r', "\n").into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_selects_the_encoding() {
        let marked = "\u{feff}a é\n";
        let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        let files: [Vec<u8>; 3] = [marked.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        for bytes in files {
            assert_eq!(decode(&bytes), "a é\n");
            assert_eq!(decode_lossless(&bytes).as_deref(), Some("a é\n"));
        }
    }

    #[test]
    fn latin_1_keeps_its_ascii() {
        assert_eq!(decode(b"\"caf\xe9\"\n"), "\"caf\u{fffd}\"\n");
        assert_eq!(decode_lossless(b"caf\xe9"), None);
    }

    #[test]
    fn valid_utf_8_is_not_copied() {
        for text in ["", "é", "a é\r\nb\n", "\u{feff}é\n"] {
            assert!(matches!(decode_source(text.as_bytes()), Cow::Borrowed(_)), "{text:?}");
        }
    }

    #[test]
    fn a_carriage_return_ends_a_line_only_without_line_feeds() {
        assert_eq!(decode_source(b"a\rb\r"), "a\nb\n");
        assert_eq!(decode_source(b"a\rb\n"), "a\rb\n");
    }
}
