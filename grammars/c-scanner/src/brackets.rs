//! Pairing brackets, whatever the source, so that nothing later has to doubt them.

use crate::token::{Kind, Token};

/// The tokens with each bracket paired or turned stray.
pub fn matched(mut tokens: Vec<Token>, source: &[u8]) -> Vec<Token> {
    let Pairing { is_all_closed, has_stray_brace } = pair(&mut tokens);
    if !is_all_closed {
        tokens = close_at_margin(&tokens, source);
        pair(&mut tokens);
    }
    if has_stray_brace {
        reopen(&mut tokens, source);
    }
    tokens
}

struct Pairing {
    is_all_closed: bool,
    /// Whether a `}` closes nothing.
    has_stray_brace: bool,
}

fn is_at_margin(token: &Token, source: &[u8]) -> bool {
    source[..token.start as usize].ends_with(b"\n")
}

/// A function that has one `}` too many, as when a macro holds the `{`, ends early at an indented
/// brace. This makes it last until the stray brace that follows it.
fn reopen(tokens: &mut [Token], source: &[u8]) {
    let (mut at, mut cut_short) = (0, None::<usize>);
    while let Some(&token) = tokens.get(at) {
        let is_stray_brace = token.kind == Kind::Stray && source[token.start as usize] == b'}';
        if let Some(open) = cut_short.filter(|_| is_stray_brace) {
            let early = std::mem::replace(&mut tokens[open].partner, at as u32);
            tokens[early as usize].kind = Kind::Stray;
            tokens[at] = Token { kind: Kind::CloseBrace, partner: open as u32, ..token };
        }
        cut_short = cut_short.filter(|_| !is_at_margin(&token, source));
        if token.kind == Kind::OpenBrace && cut_short.is_none() {
            let close = &tokens[token.partner as usize];
            let is_indented = close.line > token.line && !is_at_margin(close, source);
            cut_short = is_indented.then_some(at);
        }
        at = if token.kind.opens() { token.partner as usize } else { at } + 1;
    }
}

fn closer(open: Kind) -> Kind {
    match open {
        Kind::OpenParen => Kind::CloseParen,
        Kind::OpenSquare => Kind::CloseSquare,
        _ => Kind::CloseBrace,
    }
}

/// Only a brace can close over an open bracket of another kind.
fn pair(tokens: &mut [Token]) -> Pairing {
    // Picked out without a branch, since there is no predicting which tokens are brackets.
    let (mut brackets, mut count) = (vec![0; tokens.len()], 0);
    for (at, token) in tokens.iter().enumerate() {
        brackets[count] = at;
        count += usize::from(token.kind.opens() | token.kind.closes());
    }
    let (mut open, mut has_stray_brace) = (Vec::<usize>::new(), false);
    for &at in &brackets[..count] {
        let kind = tokens[at].kind;
        if kind.opens() {
            open.push(at);
        } else {
            while kind == Kind::CloseBrace
                && let Some(inner) = open.pop_if(|inner| tokens[*inner].kind != Kind::OpenBrace)
            {
                tokens[inner].kind = Kind::Stray;
            }
            match open.pop_if(|opener| closer(tokens[*opener].kind) == kind) {
                Some(opener) => {
                    tokens[opener].partner = at as u32;
                    tokens[at].partner = opener as u32;
                }
                None => {
                    tokens[at].kind = Kind::Stray;
                    has_stray_brace |= kind == Kind::CloseBrace;
                }
            }
        }
    }
    Pairing { is_all_closed: open.is_empty(), has_stray_brace }
}

/// Closes whatever is open where a declaration starts in the first column, and at the end.
fn close_at_margin(tokens: &[Token], source: &[u8]) -> Vec<Token> {
    let mut mended: Vec<Token> = Vec::with_capacity(tokens.len() + 8);
    let mut open = Vec::new();
    let close_all = |mended: &mut Vec<Token>, open: &mut Vec<Kind>| {
        let Some(&last) = mended.last() else { return };
        mended.extend(open.drain(..).rev().map(|kind| Token { kind, start: last.end, ..last }));
    };
    for (at, token) in tokens.iter().enumerate() {
        let is_label = tokens.get(at + 1).is_some_and(|next| next.kind == Kind::Colon);
        if (token.kind.declares() || (token.kind == Kind::Name && !is_label))
            && is_at_margin(token, source)
            && mended
                .last()
                .is_some_and(|last| matches!(last.kind, Kind::Semicolon | Kind::CloseBrace))
        {
            close_all(&mut mended, &mut open);
        }
        let mut token = *token;
        if token.kind.opens() {
            open.push(closer(token.kind));
        } else if token.kind.closes() && open.pop_if(|kind| *kind == token.kind).is_none() {
            token.kind = Kind::Stray;
        }
        mended.push(token);
    }
    close_all(&mut mended, &mut open);
    mended
}
