//! Files with one JSON object on each line.

use std::io::Read;

use mortise_sdk::files::{self, Entry};
use mortise_sdk::{Error, Result};

use super::places::{if_granted, if_present};

const BLOCK_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 64 << 20;

pub const WHOLE: (u64, u64) = (0, u64::MAX);

/// Gets each line with the place of its first byte, and of the one after its last.
pub trait Reader {
    /// False if the line makes no sense.
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool;
}

/// The files below `root` with such names. None may be unreadable.
pub fn find(root: &str, start: &str, patterns: &[&str]) -> Result<Vec<Entry>> {
    let patterns: Vec<String> = patterns.iter().map(|&it| it.to_owned()).collect();
    let Some(listing) = if_granted(files::walk(root, &[start.to_owned()], &patterns))? else {
        return Ok(Vec::new());
    };
    match listing.problems.iter().find(|problem| problem.reason.starts_with("it cannot be read")) {
        Some(problem) => Err(Error::from(format!("{root}/{}: {}", problem.path, problem.reason))),
        None => Ok(listing.entries),
    }
}

/// Gives how many lines were skipped, or none if the file is gone.
pub fn read(
    root: &str,
    path: &str,
    span: (u64, u64),
    reader: &mut impl Reader,
) -> Result<Option<u32>> {
    if path.ends_with(".zst") {
        let Some(packed) = if_present(files::read(root, path))? else { return Ok(None) };
        let Ok(mut unpacked) = ruzstd::decoding::StreamingDecoder::new(&packed[..]) else {
            return Ok(Some(1));
        };
        let mut is_torn =
            std::io::copy(&mut (&mut unpacked).take(span.0), &mut std::io::sink()).is_err();
        let skipped = split(span, reader, |_, length| {
            let mut block = Vec::new();
            is_torn =
                is_torn || (&mut unpacked).take(length.into()).read_to_end(&mut block).is_err();
            Ok(Some(block))
        })?;
        return Ok(skipped.map(|skipped| skipped + u32::from(is_torn)));
    }
    split(span, reader, |start, length| if_present(files::read_range(root, path, start, length)))
}

fn split(
    (mut at, end): (u64, u64),
    reader: &mut impl Reader,
    mut block_at: impl FnMut(u64, u32) -> Result<Option<Vec<u8>>>,
) -> Result<Option<u32>> {
    let (mut line, mut line_start, mut skipped) = (Vec::new(), at, 0);
    let mut give = |line: &[u8], span: (u64, u64)| {
        let text = mortise_text::decode(line);
        let text = text.trim();
        skipped +=
            u32::from(line.len() > MAX_LINE_BYTES || !(text.is_empty() || reader.line(text, span)));
    };
    loop {
        let wanted = BLOCK_BYTES.min(end.saturating_sub(at));
        let Some(block) = block_at(at, wanted as u32)? else { return Ok(None) };
        for piece in block.split_inclusive(|&byte| byte == b'\n') {
            at += piece.len() as u64;
            if line.len() <= MAX_LINE_BYTES {
                line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                give(&line, (std::mem::replace(&mut line_start, at), at));
                line.clear();
            }
        }
        if (block.len() as u64) < BLOCK_BYTES {
            give(&line, (line_start, at));
            return Ok(Some(skipped));
        }
    }
}
