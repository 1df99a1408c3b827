//! Prepares a file's bytes for the lexer.

use std::borrow::Cow;

use mortise_sdk::outline::Refusal;

use crate::runs::is_word_byte;

/// Like git, look this far for a NUL.
const BINARY_PROBE: usize = 8000;

/// Decodes the file, and moves line continuations out of tokens. Line numbers do not change.
pub fn prepare(content: &[u8]) -> Result<Cow<'_, [u8]>, Refusal> {
    let mut source = mortise_sdk::outline::plain_source(content);
    if memchr::memchr(0, &source[..source.len().min(BINARY_PROBE)]).is_some() {
        return Err(Refusal::Skipped("binary".to_owned()));
    }
    let mut from = 0;
    while let Some(at) = memchr::memchr(b'\\', &source[from..]).map(|offset| from + offset) {
        from = at + 1;
        let Some(length) = splice_length(&source, at) else { continue };
        let before = at.checked_sub(1).map(|index| source[index]);
        let rest = cut_off_length(before, &source[at + length..]);
        if rest > 0 {
            // Move the continuation to the end of the token that it cuts in two.
            source.to_mut()[at..at + length + rest].rotate_left(length);
            from = at + rest + length;
        }
    }
    Ok(source)
}

/// The length of the backslash at `at` and the line end after it, if it continues the line.
pub fn splice_length(source: &[u8], at: usize) -> Option<usize> {
    let blanks = source[at + 1..].iter().take_while(|byte| b" \t\r".contains(byte)).count();
    (source.get(at + 1 + blanks) == Some(&b'\n')).then_some(blanks + 2)
}

fn cut_off_length(before: Option<u8>, after: &[u8]) -> usize {
    match (before, after.first()) {
        (Some(before), _) if is_word_byte(before) => {
            after.iter().take_while(|&&byte| is_word_byte(byte)).count()
        }
        (Some(before), Some(&next)) => {
            let pairs: [&[u8]; 10] =
                [b"/*", b"*/", b"//", b"->", b"&&", b"||", b"==", b"!=", b"<=", b">="];
            usize::from(pairs.contains(&[before, next].as_slice()))
        }
        _ => 0,
    }
}
