//! Finds all the tokens in 64 bytes of plain code at once, as bit masks.
//!
//! A lexer that looks at each token's first byte mispredicts about once for each token. This has no
//! branch that depends on a token's kind, and leaves whatever is rare to that lexer.

use wide::u8x16;

use crate::runs::{is, is_between, word_bytes};

/// A block's bytes, and one more to tell what its last byte is joined to.
pub const BYTES: usize = 65;

/// Bit `n` of each mask is for byte `n`.
pub struct Block {
    /// The first bytes of the tokens that are certain and whole.
    pub starts: u64,
    /// The bytes whose token goes on after them.
    pub joined: u64,
    pub line_ends: u64,
    /// Whether it stops at something that only the lexer can read.
    pub is_cut: bool,
}

impl Block {
    /// `text` must not start inside a token.
    #[inline(always)]
    pub fn scan(text: &[u8; BYTES]) -> Self {
        let (mut words, mut blanks, mut line_ends) = (0, 0, 0);
        let (mut digits, mut pairs, mut suffixes, mut rare) = (0, 0, 0, 0);
        macro_rules! classify {
            ($($offset:literal)*) => {$({
                let load = |at: usize| u8x16::from_array(*text[at..].first_chunk().expect("fits"));
                let (bytes, next) = (load($offset), load($offset + 1));
                let bits = |mask: u8x16| u64::from(mask.to_bitmask()) << $offset;
                let (is_minus, is_dot) = (is(bytes, b'-'), is(bytes, b'.'));
                let is_sign = is(bytes, b'+') | is_minus;
                let doubles = is_sign | is(bytes | u8x16::splat(2), b'>') | is(bytes, b'&') | is(bytes, b'|');
                let assigns = doubles | is(bytes, b'=') | is(bytes, b'!') | is(bytes, b'*') | is(bytes, b'%') | is(bytes, b'^');
                words |= bits(word_bytes(bytes));
                digits |= bits(is_between(bytes, b'0', b'9'));
                blanks |= bits(is(bytes, b' ') | is_between(bytes, b'\t', b'\r'));
                line_ends |= bits(is(bytes, b'\n'));
                pairs |= bits(
                    (doubles & bytes.simd_eq(next)) | (assigns & is(next, b'=')) | (is_minus & is(next, b'>')),
                );
                suffixes |= bits(is_sign | is_dot);
                rare |= bits(
                    is_between(bytes, b'"', b'#') | is(bytes, b'\'') | is(bytes, b'/') | is(bytes, b'\\')
                        | (is_dot & (is(next, b'.') | is_between(next, b'0', b'9'))),
                );
            })*};
        }
        classify!(0 16 32 48);
        let joined = (words & words >> 1) | pairs;
        let starts = !blanks & !(joined << 1);
        // The carry runs from a number's first digit to the byte after its letters and digits.
        let after_numbers = words.wrapping_add(starts & digits) & !words;
        let stops = rare | (pairs & pairs >> 1) | (after_numbers & suffixes);
        // A word that touches the stop, or the last byte, may go on.
        let before = (1 << (stops | 1 << 63).trailing_zeros()) - 1;
        let touches = ((before + 1) >> 1) & words != 0;
        let starts = starts & before;
        let last = if touches { 1 << starts.ilog2() } else { 0 };
        Self { starts: starts ^ last, joined, line_ends, is_cut: stops != 0 }
    }
}
