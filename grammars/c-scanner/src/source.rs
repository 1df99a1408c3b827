//! Prepares a file's bytes for the lexer.

use std::borrow::Cow;

use mortise_sdk::outline::Refusal;

/// Like git, look this far for a NUL.
const BINARY_PROBE: usize = 8000;

/// Decodes the file, and moves line continuations out of tokens. Line numbers do not change.
pub fn prepare(content: &[u8]) -> Result<Cow<'_, [u8]>, Refusal> {
    let source = mortise_sdk::outline::plain_source(content);
    if memchr::memchr(0, &source[..source.len().min(BINARY_PROBE)]).is_some() {
        return Err(Refusal::Skipped("binary".to_owned()));
    }
    Ok(mortise_cpp::without_split_tokens(source))
}
