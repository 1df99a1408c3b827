//! Line continuations: a backslash at the end of a line.

use std::borrow::Cow;

use crate::lexer::punctuator_length;
use crate::runs::is_word_byte;

/// Moves each line continuation that cuts a token in two to the end of that token, so that the
/// lexer can treat all continuations as blanks. No later token changes its line.
pub fn without_split_tokens(mut source: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let mut from = 0;
    while let Some(at) = memchr::memchr(b'\\', &source[from..]).map(|offset| from + offset) {
        from = at + 1;
        let Some(length) = splice_length(&source, at) else { continue };
        let before = at.checked_sub(1).map(|index| source[index]);
        let rest = cut_off_length(before, &source[at + length..]);
        if rest > 0 {
            source.to_mut()[at..at + length + rest].rotate_left(length);
            from = at + rest + length;
        }
    }
    source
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
        (Some(b'/'), Some(b'*' | b'/')) | (Some(b'*'), Some(b'/')) => 1,
        (Some(before), Some(&next)) => punctuator_length(&[before, next]) - 1,
        _ => 0,
    }
}
