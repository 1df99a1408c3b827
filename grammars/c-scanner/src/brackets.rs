//! Pairs brackets, repairing unbalanced source so that later stages can rely on the pairs.

use crate::token::{Kind, Stream, Token};

/// Pairs each bracket with its partner, or marks it as [`Kind::Stray`].
pub fn matched(mut tokens: Vec<Token>, source: &[u8]) -> Vec<Token> {
    let Pairing { is_all_closed, has_stray_brace } = pair(&mut tokens);
    if !is_all_closed {
        tokens = close_before_declarations(&tokens, source);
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

fn is_in_first_column(token: &Token, source: &[u8]) -> bool {
    source[..token.start as usize].ends_with(b"\n")
}

/// Repairs a function with one `}` too many, as when a macro holds the `{`. It would end early at
/// an indented brace, so this extends it to the stray brace that follows.
fn reopen(tokens: &mut [Token], source: &[u8]) {
    let (mut at, mut cut_short) = (0, None::<usize>);
    while let Some(&token) = tokens.get(at) {
        let is_stray_brace = token.kind == Kind::Stray && source[token.start as usize] == b'}';
        if let Some(open) = cut_short.filter(|_| is_stray_brace) {
            let early = std::mem::replace(&mut tokens[open].partner, at as u32);
            tokens[early as usize].kind = Kind::Stray;
            tokens[at] = Token { kind: Kind::CloseBrace, partner: open as u32, ..token };
        }
        cut_short = cut_short.filter(|_| !is_in_first_column(&token, source));
        if token.kind == Kind::OpenBrace && cut_short.is_none() {
            let close = &tokens[token.partner as usize];
            let is_indented = close.line > token.line && !is_in_first_column(close, source);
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

/// Pairs brackets with a stack. A `}` also discards any unclosed `(` or `[` inside its block.
fn pair(tokens: &mut [Token]) -> Pairing {
    let brackets = Stream { tokens, source: b"" }.indexes_of(|kind| kind.opens() | kind.closes());
    let (mut open, mut has_stray_brace) = (Vec::<usize>::new(), false);
    for at in brackets.into_iter().map(|at| at as usize) {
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

/// Inserts the missing closing brackets before each declaration in the first column, and at the end
/// of the file.
fn close_before_declarations(tokens: &[Token], source: &[u8]) -> Vec<Token> {
    let mut repaired: Vec<Token> = Vec::with_capacity(tokens.len() + 8);
    let mut open = Vec::new();
    let close_all = |repaired: &mut Vec<Token>, open: &mut Vec<Kind>| {
        let Some(&last) = repaired.last() else { return };
        repaired.extend(open.drain(..).rev().map(|kind| Token { kind, start: last.end, ..last }));
    };
    for (at, token) in tokens.iter().enumerate() {
        let is_label = tokens.get(at + 1).is_some_and(|next| next.kind == Kind::Colon);
        if (token.kind.starts_declaration() || (token.kind == Kind::Name && !is_label))
            && is_in_first_column(token, source)
            && repaired
                .last()
                .is_some_and(|last| matches!(last.kind, Kind::Semicolon | Kind::CloseBrace))
        {
            close_all(&mut repaired, &mut open);
        }
        let mut token = *token;
        if token.kind.opens() {
            open.push(closer(token.kind));
        } else if token.kind.closes() && open.pop_if(|kind| *kind == token.kind).is_none() {
            token.kind = Kind::Stray;
        }
        repaired.push(token);
    }
    close_all(&mut repaired, &mut open);
    repaired
}
