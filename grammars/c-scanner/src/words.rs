//! Lists a file's names, so that a search for references knows which files to parse.

use mortise_sdk::outline::{DefinitionKind, Usage, UsageKind};
use rustc_hash::FxHashSet;

use crate::builder::OutlineBuilder;
use crate::token::{Kind, Stream};

/// Adds the names that are no calls, and apart from them those that may be declared here.
pub fn add<'s>(stream: Stream<'_, 's>, builder: &mut OutlineBuilder<'s>) {
    let code = builder.outline.definitions.iter().filter(|it| it.kind != DefinitionKind::Macro);
    let mut bodies: Vec<(u32, u32)> = code.map(|it| (it.line + 1, it.last_line)).collect();
    bodies.sort_unstable_by(|a, b| b.cmp(a));
    let (mut words, mut declared) = (Words::new("@words"), Words::new("@declares"));
    let mut parentheses = 0u32;
    for (at, token) in stream.tokens.iter().enumerate() {
        match token.kind {
            Kind::Name => {}
            Kind::OpenParen => parentheses += 1,
            Kind::CloseParen => parentheses = parentheses.saturating_sub(1),
            Kind::OpenBrace | Kind::Semicolon => parentheses = 0,
            _ => {}
        }
        if token.kind != Kind::Name {
            continue;
        }
        while bodies.pop_if(|(_, last)| *last < token.line).is_some() {}
        let is_in_body = bodies.last().is_some_and(|(first, _)| *first <= token.line);
        if !is_in_body
            || stream.kind(at + 1) != Kind::OpenParen
            || stream.kind(at + 2) == Kind::Star
        {
            words.add(stream.text(at));
        }
        if !is_in_body && may_declare(stream, at, parentheses > 0) {
            declared.add(stream.text(at));
        }
    }
    for list in [words, declared].into_iter().filter(|it| !it.seen.is_empty()) {
        let qualifier = builder.strings.push(&list.text);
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

struct Words<'s> {
    text: Vec<u8>,
    seen: FxHashSet<&'s [u8]>,
}

impl<'s> Words<'s> {
    fn new(mark: &str) -> Self {
        Self { text: mark.into(), seen: FxHashSet::default() }
    }

    fn add(&mut self, word: &'s [u8]) {
        if self.seen.insert(word) {
            self.text.push(b' ');
            self.text.extend_from_slice(word);
        }
    }
}
