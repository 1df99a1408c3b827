//! Validates paths from callers, and encodes them for URLs.

use mortise_sdk::{Error, Result};
pub use mortise_text::path::{directory, ends_with, extension, file_name, without_extension};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::text;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Removes leading, trailing and repeated slashes. It rejects `.`, `..` and invisible characters,
/// even if they are percent-encoded.
pub fn clean(path: &str) -> Result<String> {
    let refuse =
        |what| Err(Error::invalid(format!("the path {} holds {what}", text::quoted(path))));
    let once = decode(path);
    for form in [path, &once, &decode(&once)] {
        if form.contains(is_hidden) {
            return refuse("a control or invisible character; remove it");
        }
        if form.split(['/', '\\']).any(|part| matches!(part.split(';').next(), Some("." | ".."))) {
            return refuse("a `.` or `..`; write it from the project's top");
        }
    }
    Ok(path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
}

pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn encode_segments(path: &str) -> String {
    path.split('/').map(encode).collect::<Vec<_>>().join("/")
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs = pairs.into_iter().map(|(key, value)| format!("{}={}", encode(key), encode(value)));
    let query = pairs.collect::<Vec<_>>().join("&");
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub fn is_header(path: &str) -> bool {
    matches!(extension(path), "h" | "hh" | "hpp" | "hxx")
}

pub fn mime_type(path: &str) -> &'static str {
    match extension(path) {
        "c" | "h" => "text/x-c",
        "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => "text/x-c++",
        "cs" => "text/x-csharp",
        "css" => "text/css",
        "go" => "text/x-go",
        "htm" | "html" => "text/html",
        "java" => "text/x-java",
        "js" | "jsx" | "mjs" => "text/javascript",
        "json" => "application/json",
        "md" => "text/markdown",
        "py" => "text/x-python",
        "rb" => "text/x-ruby",
        "rs" => "text/x-rust",
        "sh" => "text/x-shellscript",
        "ts" | "tsx" => "text/typescript",
        "xml" => "application/xml",
        "yaml" | "yml" => "application/yaml",
        _ => "text/plain",
    }
}

#[test]
fn no_spelling_of_a_dot_segment_passes() {
    for path in
        ["../a", "a/./b", "a/%2e%2E/b", "a/%252e%252e", "a\\..\\b", "a/..;x/b", "a\0", "a\u{202e}"]
    {
        assert!(clean(path).is_err(), "{path}");
    }
    assert_eq!(clean("/a//b..c/(100%).txt/").unwrap(), "a/b..c/(100%).txt");
}
