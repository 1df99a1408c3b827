//! What the targets share.

/// Ends one part of an input that holds several. No format gives it a meaning.
pub const SEPARATOR: char = '\x0c';

/// The input, if it is text as a Unix editor saves it, which can then be saved in other ways.
pub fn unix_text(data: &[u8]) -> Option<&str> {
    str::from_utf8(data).ok().filter(|text| !text.contains(['\0', '\r', '\u{feff}']))
}

pub fn with_bom(text: &str) -> String {
    format!("\u{feff}{text}")
}

pub fn with_crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

pub fn as_utf16(text: &str) -> Vec<u8> {
    with_bom(text).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The number of the last line, even if that is empty.
pub fn last_line(text: &[u8]) -> u32 {
    1 + text.iter().filter(|&&byte| byte == b'\n').count() as u32
}
