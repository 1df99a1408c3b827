//! From the bytes of a file to its text.

/// Every character of the file, from UTF-8, UTF-16 or Latin-1. None if it is broken UTF-16.
pub fn characters(bytes: &[u8]) -> Option<String> {
    match bytes {
        [0xFF, 0xFE, ..] | [1..=127, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=127, 0, ..] => utf16(bytes, u16::from_be_bytes),
        _ => Some(utf8_or_latin1(bytes)),
    }
}

/// The text with `\n` ending each line. None if it is binary.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = characters(bytes)?;
    // DOS editors end a file with Ctrl-Z, and files joined by `cat` keep their marks.
    let text = text.trim_end_matches(['\x1A', '\0']).replace(['\u{FEFF}', '\u{200B}'], "");
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    let text = without_pasted_marks(text);
    let is_binary = bytes.starts_with(&[0, 0])
        || text.contains(|c| matches!(c, '\0'..='\x08' | '\x0E'..='\x1A' | '\x1C'..='\x1F'));
    (!is_binary).then_some(text)
}

/// Takes out what comes along from a terminal or a web page: colours, fences and hard spaces.
fn without_pasted_marks(text: String) -> String {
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

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).map(Result::ok).collect()
}

fn utf8_or_latin1(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

#[test]
fn every_way_of_saving_gives_the_same_text() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    for saved in [
        "\u{FEFF}a é\r\nb\r\n".into(),
        b"a \xE9\rb\r\x1A".to_vec(),
        utf16("\u{FEFF}a é\r\nb\r\n", u16::to_le_bytes),
        utf16("\u{FEFF}a é\nb\n", u16::to_be_bytes),
        utf16("a é\nb\n", u16::to_le_bytes),
        utf16("a é\nb\n", u16::to_be_bytes),
    ] {
        assert_eq!(decode(&saved).as_deref(), Some("a é\nb\n"), "{saved:?}");
    }
    assert_eq!(decode(b"\x7FELF\x02\x01\0\0A=y\n"), None);
    assert_eq!(decode(&[0; 64]), None);
    let pasted = "```json\n\x1B[1;32ma\x1B[m\u{A0}b\n```";
    assert_eq!(decode(pasted.as_bytes()).as_deref(), Some("\na b\n"));
}
