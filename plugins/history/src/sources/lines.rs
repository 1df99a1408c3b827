//! Reads JSON Lines files, plain or compressed with zstd.

use std::io::Read;

use mortise_sdk::files::{self, Entry};
use mortise_sdk::{Error, Result};

use super::ListContext;
use super::locations::{if_granted, if_present, owned};
use crate::model::Message;

const BLOCK_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 64 << 20;

pub const WHOLE: (u64, u64) = (0, u64::MAX);

/// The bytes that hold all of these messages.
pub fn around(messages: &[&Message]) -> (u64, u64) {
    messages
        .iter()
        .map(|it| it.span)
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or_default()
}

/// Receives each line of a file, with its range of byte offsets.
pub trait LineHandler {
    /// Returns `false` if the line cannot be parsed.
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool;
}

impl<F: FnMut(&str, (u64, u64)) -> bool> LineHandler for F {
    fn line(&mut self, text: &str, span: (u64, u64)) -> bool {
        self(text, span)
    }
}

/// Finds the files below `starts` that match a pattern, and reports a directory that is unreadable.
pub fn find(
    root: &str,
    starts: &[String],
    patterns: &[&str],
    context: &mut ListContext,
) -> Result<Vec<Entry>> {
    if starts.is_empty() {
        return Ok(Vec::new());
    }
    let Some(listing) = if_granted(files::walk(root, starts, &owned(patterns)))? else {
        return Ok(Vec::new());
    };
    let problem = listing.problems.iter().find(|it| it.reason.starts_with("it cannot be read"));
    let problem = problem.map(|it| Error::from(format!("{root}/{}: {}", it.path, it.reason)));
    context.problem = context.problem.take().or(problem);
    Ok(listing.entries)
}

/// Passes each line in `span` to `handler`. Returns how many were skipped, or `None` if the file no
/// longer exists.
pub fn read(
    root: &str,
    path: &str,
    span: (u64, u64),
    handler: &mut impl LineHandler,
) -> Result<Option<u32>> {
    if path.ends_with(".zst") {
        let Some(packed) = if_present(files::read(root, path))? else { return Ok(None) };
        let Ok(mut unpacked) = ruzstd::decoding::StreamingDecoder::new(&packed[..]) else {
            return Ok(Some(1));
        };
        let mut is_truncated =
            std::io::copy(&mut (&mut unpacked).take(span.0), &mut std::io::sink()).is_err();
        let skipped = split(span, handler, |_, length| {
            let mut block = Vec::new();
            is_truncated = is_truncated
                || (&mut unpacked).take(length.into()).read_to_end(&mut block).is_err();
            Ok(Some(block))
        })?;
        return Ok(skipped.map(|skipped| skipped + u32::from(is_truncated)));
    }
    split(span, handler, |start, length| if_present(files::read_range(root, path, start, length)))
}

fn split(
    (mut at, end): (u64, u64),
    handler: &mut impl LineHandler,
    mut block_at: impl FnMut(u64, u32) -> Result<Option<Vec<u8>>>,
) -> Result<Option<u32>> {
    let (mut line, mut line_start, mut skipped) = (Vec::new(), at, 0);
    let mut emit = |line: &[u8], span: (u64, u64)| {
        let text = mortise_text::decode(line);
        let text = text.trim();
        skipped += u32::from(
            line.len() > MAX_LINE_BYTES || !(text.is_empty() || handler.line(text, span)),
        );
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
                emit(&line, (std::mem::replace(&mut line_start, at), at));
                line.clear();
            }
        }
        if (block.len() as u64) < BLOCK_BYTES {
            emit(&line, (line_start, at));
            return Ok(Some(skipped));
        }
    }
}
