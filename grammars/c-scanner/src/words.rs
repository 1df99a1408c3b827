//! Lists a file's names, so that a search for references knows which files to parse.

use mortise_sdk::outline::{DefinitionKind, Usage, UsageKind};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::builder::OutlineBuilder;
use crate::spellings::{GOLDEN_RATIO, Head, head, slot};
use crate::token::{Kind, Stream, Token};

const CACHE_BITS: u32 = 9;

/// Adds the names that are no calls, and apart from them those that may be declared here.
pub fn add<'s>(stream: Stream<'_, 's>, builder: &mut OutlineBuilder<'s>) {
    let code = builder.outline.definitions.iter().filter(|it| it.kind != DefinitionKind::Macro);
    let mut bodies: Vec<(u32, u32)> = code.map(|it| (it.line + 1, it.last_line)).collect();
    bodies.sort_unstable_by(|a, b| b.cmp(a));
    let mut names = stream.indexes_of(|kind| kind == Kind::Name);
    let (mut declared, mut kept) = (Vec::new(), 0);
    let (mut parentheses, mut counted) = (0u32, 0);
    for index in 0..names.len() {
        let at = names[index] as usize;
        let line = stream.tokens[at].line;
        while bodies.pop_if(|(_, last)| *last < line).is_some() {}
        names[kept] = at as u32;
        if bodies.last().is_some_and(|(first, _)| *first <= line) {
            let is_call =
                (stream.kind(at + 1) == Kind::OpenParen) & (stream.kind(at + 2) != Kind::Star);
            kept += usize::from(!is_call);
            continue;
        }
        kept += 1;
        let since = &stream.tokens[std::mem::replace(&mut counted, at)..at];
        parentheses = open_parentheses(parentheses, since);
        if may_declare(stream, at, parentheses > 0) {
            declared.push(at as u32);
        }
    }
    names.truncate(kept);
    for (mark, names) in [("@words", names), ("@declares", declared)] {
        if names.is_empty() {
            continue;
        }
        let mut list = Vec::from(mark);
        let names = without_most_repeats(stream, names);
        let mut seen = FxHashSet::with_capacity_and_hasher(names.len(), FxBuildHasher);
        for at in names.into_iter().map(|at| at as usize).filter(|&at| seen.insert(stream.text(at)))
        {
            list.push(b' ');
            stream.append(at, &mut list);
        }
        let qualifier = builder.strings.push(&list);
        builder.usage(Usage {
            kind: UsageKind::Reference,
            name: 0,
            qualifier,
            within: 0,
            line: 1,
            guard: 0,
        });
    }
}

/// How many parentheses are open after `tokens`. A statement or a block starts with none.
fn open_parentheses(before: u32, tokens: &[Token]) -> u32 {
    let start = tokens.iter().rposition(|it| matches!(it.kind, Kind::OpenBrace | Kind::Semicolon));
    let step = |open: u32, token: &Token| {
        (open + u32::from(token.kind == Kind::OpenParen))
            .saturating_sub((token.kind == Kind::CloseParen).into())
    };
    tokens[start.unwrap_or(0)..].iter().fold(start.map_or(before, |_| 0), step)
}

/// This over-estimates. The front end decides what is declared.
fn may_declare(stream: Stream, at: usize, is_in_parentheses: bool) -> bool {
    use Kind::*;
    match (stream.kind_before(at), stream.kind(at + 1)) {
        (_, OpenBrace) => true,
        (Tag | Member, _) => false,
        (Star, CloseParen | OpenSquare) if stream.kind_before(at - 1) == OpenParen => true,
        (OpenParen | Comma, Comma | CloseParen) => true,
        (_, Name | Unevaluated | Asm)
            if stream.text(at + 1).starts_with(b"__")
                || stream.kind(at + 2) == OpenParen
                    && stream.text(at + 1)[0].is_ascii_uppercase() =>
        {
            true
        }
        (_, OpenParen) => stream.kind_before(at.wrapping_sub(1)) == Typedef,
        (_, next) => {
            !is_in_parentheses
                && matches!(next, Semicolon | Comma | OpenSquare | Assign | Colon | CloseBrace)
        }
    }
}

/// Drops each short name that a small cache has just seen. That takes no branch, and so is several
/// times as fast as asking a set.
fn without_most_repeats(stream: Stream, mut names: Vec<u32>) -> Vec<u32> {
    let (mut recent, mut kept) = ([Head::default(); 1 << CACHE_BITS], 0);
    for index in 0..names.len() {
        let Token { start, end, .. } = stream.tokens[names[index] as usize];
        let length = (end - start) as usize;
        let [low, high] = head(&stream.source[start as usize..], length);
        let slot = slot([low, high], GOLDEN_RATIO, CACHE_BITS);
        let earlier = std::mem::replace(&mut recent[slot], [low, high]);
        names[kept] = names[index];
        kept +=
            usize::from((earlier[0] != low) | (earlier[1] != high) | (length >= size_of::<Head>()));
    }
    names.truncate(kept);
    names
}
