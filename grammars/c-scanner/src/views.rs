//! The directives of C++ and C#, and the text that is left for their parsers.
//!
//! A parser cannot follow an `#if` that splits a statement. So it is given views: copies of the
//! source in which the directives, and all but one branch of each such group, are blanked out.

use std::ops::Range;

use mortise_sdk::outline::Outline;

use crate::builder::OutlineBuilder;
use crate::passes::{Pass, Passes};
use crate::token::{Kind, Stream};
use crate::{annotations, brackets, leftovers};

/// The parser's budget is this many tokens, plus `MAX_FULL_READS` times the file's. Beyond it,
/// `leftovers` finds the calls in the remaining branches, so that time stays linear.
const BASE_BUDGET: usize = 400_000;
const MAX_FULL_READS: usize = 4;
/// The parser skips about this many blanks in the time that it takes for a token.
const BLANKS_PER_TOKEN: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Cpp,
    CSharp,
}

/// Returns an outline with the guards, regions, macros and includes, and at least one view to
/// parse. A view has the same offsets and lines as the source. An error is a reason to skip the
/// file. After adding the views' definitions, pass the outline to
/// [`assign_leftovers`](crate::assign_leftovers).
pub fn preprocess(source: &str, dialect: Dialect) -> Result<(Outline, Vec<String>), String> {
    let mut builder = OutlineBuilder::new(source.as_bytes());
    let mut code = source.as_bytes().to_vec();
    let (tokens, groups) = crate::scan(&mut builder, |directive| {
        blank(&mut code, directive.span.start - 1..directive.span.end);
    });
    let mut seen = vec![false; tokens.len()];
    let mut views = Vec::new();
    let mut work_left =
        BASE_BUDGET + MAX_FULL_READS * (tokens.len() + code.len() / BLANKS_PER_TOKEN);
    let mut passes = Passes::new(tokens.len(), &groups);
    for Pass { taken, is_disabled } in passes.by_ref() {
        let indexes = || taken.iter().flat_map(Range::clone);
        let has_unseen = indexes().any(|at| !seen[at] && tokens[at].kind == Kind::Name);
        if !views.is_empty() && (is_disabled || !has_unseen) {
            continue;
        }
        let mut view = code.clone();
        let mut from = 0;
        for range in taken.iter().chain([&(tokens.len()..tokens.len())]) {
            if from < range.start {
                blank(&mut view, tokens[from].start as usize..tokens[range.start - 1].end as usize);
            }
            from = range.end;
        }
        let mut parsed = indexes().count();
        if dialect == Dialect::Cpp {
            let own = brackets::matched(indexes().map(|at| tokens[at]).collect(), builder.source);
            let stream = Stream { tokens: &own, source: builder.source };
            annotations::find(stream, |span| blank(&mut view, span));
            if !views.is_empty() {
                let unseen: Vec<u32> =
                    indexes().filter(|&at| !seen[at]).map(|at| tokens[at].start).collect();
                parsed = parsed.saturating_sub(empty_known_blocks(stream, &unseen, &mut view));
            }
        }
        taken.iter().for_each(|range| seen[range.clone()].fill(true));
        views.push(String::from_utf8(view).unwrap_or_else(|_| source.to_owned()));
        work_left = work_left.saturating_sub(parsed + code.len() / BLANKS_PER_TOKEN);
        if work_left == 0 {
            break;
        }
    }
    leftovers::read(&tokens, &seen, b"?", work_left == 0 || passes.is_exhausted(), &mut builder)?;
    Ok((builder.finish(), views))
}

/// Blanks the inside of each block that an earlier view had with the same header, and returns the
/// number of tokens blanked. `unseen` has the offsets of the tokens that no earlier view had.
fn empty_known_blocks(stream: Stream, unseen: &[u32], view: &mut [u8]) -> usize {
    let has_unseen = |first: usize, last: usize| {
        let next = unseen.partition_point(|&start| start < stream.tokens[first].start);
        unseen.get(next).is_some_and(|&start| start <= stream.tokens[last].start)
    };
    let (mut header, mut at, mut emptied) = (0, 0, 0);
    while at < stream.tokens.len() {
        let kind = stream.kind(at);
        if kind == Kind::OpenBrace {
            let close = stream.partner(at);
            // In `f() : a{1}, b{2} {`, the header goes on.
            let goes_on =
                matches!(stream.kind(close + 1), Kind::Comma | Kind::OpenBrace | Kind::CloseParen);
            if has_unseen(header, at) {
                at = close + 1;
                header = if goes_on { header } else { at };
                continue;
            }
            if !has_unseen(at, close) {
                blank(view, stream.tokens[at].end as usize..stream.tokens[close].start as usize);
                (emptied, at) = (emptied + close - at - 1, close);
            }
        }
        at += 1;
        if matches!(kind, Kind::OpenBrace | Kind::CloseBrace | Kind::Semicolon) {
            header = at;
        }
    }
    emptied
}

fn blank(text: &mut [u8], span: Range<usize>) {
    text[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}
