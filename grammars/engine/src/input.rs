//! Decodes a file, and rejects it if it is too large, binary or minified.

/// A syntax tree takes up to a hundred times the size of its text.
pub const MAX_BYTES: usize = 4 << 20;

/// Like git, look this far for a NUL.
const BINARY_PROBE: usize = 8000;
const LONG_LINE: usize = 1000;

/// Returns the file's text with its line numbers unchanged, or the reason to skip it.
pub fn text(file_name: &str, content: &[u8]) -> Result<String, String> {
    if content.len() > MAX_BYTES {
        return Err(format!("larger than {} MiB", MAX_BYTES >> 20));
    }
    let text = mortise_text::decode_source(content);
    if memchr::memchr(0, &text.as_bytes()[..text.len().min(BINARY_PROBE)]).is_some() {
        return Err("binary".to_owned());
    }
    if file_name.contains(".min.") || is_minified(&text) {
        return Err("minified".to_owned());
    }
    Ok(text.into_owned())
}

/// Whether most of the text is in long lines of code. A long string, such as an image, has too few
/// brackets to count.
fn is_minified(text: &str) -> bool {
    let is_code = |line: &&str| {
        line.len() > LONG_LINE
            && memchr::memchr3_iter(b'(', b'{', b';', line.as_bytes()).count() * 100 > line.len()
    };
    text.lines().filter(is_code).map(str::len).sum::<usize>() * 2 > text.len()
}
