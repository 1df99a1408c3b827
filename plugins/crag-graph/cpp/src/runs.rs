//! Measures runs of similar bytes with SIMD, sixteen at a time.
//!
//! A loop over bytes mispredicts its exit once for each token, and a kernel has 150 million.

use wide::u8x16;

/// The first sixteen bytes, with zeros past the end.
#[inline(always)]
pub fn window(text: &[u8]) -> [u8; 16] {
    #[cold]
    fn padded(text: &[u8]) -> [u8; 16] {
        let mut window = [0; 16];
        window[..text.len()].copy_from_slice(text);
        window
    }
    text.first_chunk().copied().unwrap_or_else(|| padded(text))
}

/// The length of the run of bytes for which `belongs` is true. It must be false for a zero byte.
#[inline(always)]
fn run(text: &[u8], belongs: impl Fn(u8x16) -> u8x16) -> usize {
    let step = |text: &[u8]| {
        belongs(u8x16::from_array(window(text))).to_bitmask().trailing_ones() as usize
    };
    let mut length = step(text);
    if length == 16 {
        loop {
            let more = step(&text[length..]);
            length += more;
            if more < 16 {
                break;
            }
        }
    }
    length
}

#[inline(always)]
pub(crate) fn is(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub(crate) fn is_between(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    is((bytes - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)), 0)
}

#[inline]
pub const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// Only the top bit of each lane counts, and a byte beyond ASCII has it already.
#[inline(always)]
pub(crate) fn word_bytes(bytes: u8x16) -> u8x16 {
    is_between(bytes | u8x16::splat(0x20), b'a', b'z')
        | is_between(bytes, b'0', b'9')
        | is(bytes, b'_')
        | is(bytes, b'$')
        | bytes
}

#[inline(always)]
pub fn word_length(text: &[u8]) -> usize {
    run(text, word_bytes)
}

#[inline(always)]
pub fn blank_length(text: &[u8]) -> usize {
    run(text, |bytes| is(bytes, b' ') | is(bytes, b'\t'))
}

/// The length up to a newline, a NUL, or anything that may start a comment, a literal or a line
/// continuation.
pub fn plain_length(text: &[u8]) -> usize {
    run(text, |bytes| {
        !(is(bytes, b'\n')
            | is(bytes, b'/')
            | is(bytes, b'\\')
            | is(bytes, b'"')
            | is(bytes, b'\'')
            | is(bytes, 0))
    })
}

/// Appends the first `length` bytes of `text`. In WebAssembly, a copy of unknown length calls the
/// host, so a short one copies too much and cuts it back.
#[inline(always)]
pub fn append_start(to: &mut Vec<u8>, text: &[u8], length: usize) {
    match text.first_chunk::<32>().filter(|chunk| length <= chunk.len()) {
        Some(chunk) => {
            let end = to.len() + length;
            to.extend_from_slice(chunk);
            to.truncate(end);
        }
        None => to.extend_from_slice(&text[..length]),
    }
}

pub fn trim_start(text: &[u8]) -> &[u8] {
    text[blank_length(text)..].trim_ascii_start()
}

/// Whether a name is in upper case, which by convention makes it a macro or a constant.
pub fn is_upper_case(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase) && name.iter().any(u8::is_ascii_uppercase)
}
