//! Turns a config file into plain lines, however it was saved or pasted.

use mortise_sdk::config::Refusal;

/// The file's text, with `\n` ending each line. Returns `None` if the file is binary.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = mortise_text::decode(bytes);
    // DOS editors end a file with Ctrl-Z, and files joined by `cat` keep their byte order marks.
    let text = text.trim_end_matches(['\x1A', '\0']).replace(['\u{FEFF}', '\u{200B}'], "");
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    let text = strip_paste_artifacts(text);
    let is_binary = bytes.starts_with(&[0, 0])
        || text.contains(|c| matches!(c, '\0'..='\x08' | '\x0E'..='\x1A' | '\x1C'..='\x1F'));
    (!is_binary).then_some(text)
}

/// Like [`decode`], for a parser: a binary file is left to the other parsers.
pub fn decode_or_refuse(bytes: &[u8]) -> Result<String, Refusal> {
    decode(bytes).ok_or_else(|| match bytes {
        // Such a file looks fine in an editor, so "unknown format" would not help its owner.
        [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..] | [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..] => {
            crate::malformed(0, "the file is UTF-16 without a byte order mark: save it as UTF-8")
        }
        _ => Refusal::OtherFormat,
    })
}

/// Removes what is copied along from a terminal or a web page: ANSI colors, Markdown code fences
/// and non-breaking spaces.
fn strip_paste_artifacts(text: String) -> String {
    if !text.contains(['\x1B', '`', '\u{A0}']) {
        return text;
    }
    let mut pieces = text.split("\x1B[");
    let mut plain = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        plain.push_str(rest.strip_prefix(['m', 'K']).unwrap_or(piece));
    }
    let lines = plain.split('\n').map(|line| if line.starts_with("```") { "" } else { line });
    lines.collect::<Vec<_>>().join("\n").replace('\u{A0}', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn encodings_and_line_endings_give_the_same_lines() {
        for saved in [
            "a é\nb\n".into(),
            "\u{FEFF}a é\r\nb\r\n".into(),
            utf16("\u{FEFF}a é\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{FEFF}a é\nb\n", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&saved).as_deref(), Some("a é\nb\n"), "{saved:?}");
        }
        assert_eq!(decode(b"a \xE9\rb\r\x1A").as_deref(), Some("a \u{FFFD}\nb\n"));
    }

    #[test]
    fn a_binary_file_is_another_format() {
        assert_eq!(decode_or_refuse(b"\x7FELF\x02\x01\0\0A=y\n"), Err(Refusal::OtherFormat));
        assert_eq!(decode_or_refuse(&[0; 64]), Err(Refusal::OtherFormat));
    }

    #[test]
    fn utf_16_without_its_mark_is_refused_by_name() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let refusal = decode_or_refuse(&utf16("CONFIG_A=y\n", unit)).unwrap_err();
            assert!(crate::summary(&Err(refusal)).contains("UTF-16 without a byte order mark"));
        }
    }

    #[test]
    fn paste_artifacts_are_removed() {
        let pasted = "```json\n\x1B[1;32ma\x1B[m\u{A0}b\n```";
        assert_eq!(decode(pasted.as_bytes()).as_deref(), Some("\na b\n"));
    }
}
