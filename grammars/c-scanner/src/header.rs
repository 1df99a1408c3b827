//! Finds a function's name in the tokens before its body, without a list of known attribute macros.

use std::borrow::Cow;

use crate::token::{Kind, Stream};
use mortise_cpp::runs::is_upper_case;

pub struct Header<'s> {
    pub name: Cow<'s, [u8]>,
    pub name_at: usize,
    /// The `(` of the parameters.
    pub parameters: usize,
    /// The first token, past any macro calls that lack a semicolon.
    pub start: usize,
}

/// What a pair of parentheses contains, ordered from least to most like a parameter list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ParenContents {
    /// `(1, 2)` or `(&p->lock)`
    Values,
    /// `(a, b)`, as in an attribute or an old-style definition.
    Names,
    Empty,
    /// `(void)` or `(item_t *p)`
    Typed,
}

pub fn paren_contents(stream: Stream, open: usize) -> ParenContents {
    let close = stream.partner(open);
    let mut paren_contents =
        if close == open + 1 { ParenContents::Empty } else { ParenContents::Names };
    for at in stream.outer(open + 1, close) {
        let is_first = matches!(stream.kind_before(at), Kind::OpenParen | Kind::Comma);
        match (stream.kind(at), stream.kind(at + 1)) {
            (kind, _) if kind.starts_declaration() => return ParenContents::Typed,
            (Kind::Name, Kind::Name | Kind::Star | Kind::Qualifier) if is_first => {
                return ParenContents::Typed;
            }
            (Kind::Name | Kind::Comma, _) => {}
            _ => paren_contents = ParenContents::Values,
        }
    }
    paren_contents
}

/// Parses the function header in `start..end`. Returns `None` if the brace at `end` starts
/// something else.
pub fn read<'s>(stream: Stream<'_, 's>, start: usize, end: usize) -> Option<Header<'s>> {
    if is_type_body(stream, start, end) {
        return None;
    }
    let (_, name_at, parameters) = best_declarator(stream, start, end, 0)?;
    let start = own_start(stream, start, name_at);
    let word = stream.text(name_at);
    let name = if stream.kind(name_at + 1) == Kind::OpenParen && parameters != name_at + 1 {
        let name = stream.span_in_line(name_at, parameters - 1);
        name.map_or_else(|| stream.one_line(name_at, parameters).into(), Cow::Borrowed)
    } else if is_upper_case(word) && is_macro_header(stream, start, name_at, parameters) {
        Cow::Owned(made_by_macro(stream, name_at))
    } else {
        Cow::Borrowed(word)
    };
    Some(Header { name, name_at, parameters, start })
}

/// Whether the brace at `end` opens a type, as in `struct __aligned(8) item {` but not in `struct
/// item f(void) {`.
pub fn is_type_body(stream: Stream, start: usize, end: usize) -> bool {
    let tag = stream.outer(start, end).filter(|&at| stream.kind(at) == Kind::Tag).last();
    tag.is_some_and(|tag| {
        let is_declarator = |at: usize| match stream.kind(at) {
            Kind::OpenParen => {
                at > tag + 2 && stream.kind_before(at) == Kind::Name && {
                    let is_last = stream.after(at) == end;
                    is_last || paren_contents(stream, at) >= ParenContents::Empty
                } || (at > tag + 1 && stream.kind(stream.after(at)) == Kind::OpenParen)
            }
            kind => kind == Kind::Star,
        };
        !stream.outer(tag, end).any(is_declarator)
    })
}

/// Finds the most likely name and parameter list. In a tie the last wins, since a macro call often
/// precedes a function, unless the last directly follows a declarator.
fn best_declarator(
    stream: Stream,
    start: usize,
    end: usize,
    depth: usize,
) -> Option<(ParenContents, usize, usize)> {
    let mut best: Option<(ParenContents, usize, usize)> = None;
    let mut offer = |found: (ParenContents, usize, usize)| {
        let trails = |&(paren_contents, name_at, _): &(ParenContents, usize, usize)| {
            let has_type = name_at > start && stream.kind_before(name_at) != Kind::CloseParen;
            paren_contents == found.0 && has_type && stream.kind_before(found.1) == Kind::CloseParen
        };
        if best.is_none_or(|best| found.0 >= best.0 && !trails(&best)) {
            best = Some(found);
        }
    };
    for open in stream.outer(start, end).filter(|&at| stream.kind(at) == Kind::OpenParen) {
        let (next, close) = (stream.after(open), stream.partner(open));
        let follows_name = open > start && stream.kind_before(open) == Kind::Name;
        let is_doubled =
            stream.kind(open + 1) == Kind::OpenParen && stream.after(open + 1) == close;
        if follows_name && is_doubled && open > start + 1 && stream.kind(open - 2) == Kind::Name {
            offer((paren_contents(stream, open + 1), open - 2, open + 1)); // name OF((int level))
        } else if next < end && matches!(stream.kind(next), Kind::OpenParen | Kind::OpenSquare) {
            let holds_one_name = close == open + 2 && stream.kind(open + 1) == Kind::Name;
            let is_macro = || {
                is_upper_case(stream.text(open - 1))
                    || stream.tokens[open - 1].end == stream.tokens[open].start
            };
            if follows_name && is_macro() && stream.kind(open + 1) != Kind::Star {
                offer((paren_contents(stream, next), open - 1, next)); // NAME(walk)(int level)
            } else if holds_one_name {
                offer((paren_contents(stream, next), open + 1, next)); // (name)(int level)
            } else if depth < 8
                && let Some(inner) = best_declarator(stream, open + 1, close, depth + 1)
            {
                offer(inner); // void (*name(int level))(void)
            }
        } else if follows_name && stream.find(open + 1, close, Kind::Assign).is_none() {
            offer((paren_contents(stream, open), open - 1, open));
        }
    }
    best
}

/// Finds the function's first token, skipping earlier tokens that a blank line separates from it.
fn own_start(stream: Stream, start: usize, name_at: usize) -> usize {
    let follows_gap = |&at: &usize| {
        at > start && stream.tokens[at].line > stream.tokens[at - 1].line + 1 && {
            let is_own =
                stream.kind(at).starts_declaration() || stream.kind_before(at) == Kind::CloseParen;
            is_own
                && stream
                    .find(start, at, Kind::Static)
                    .is_none_or(|_| stream.kind(at) == Kind::Static)
        }
    };
    stream.outer(start, name_at + 1).filter(follows_gap).last().unwrap_or(start)
}

/// Whether the header is a macro call, such as `SYSCALL_DEFINE1(ping, int, fd)`: it has no return
/// type, or its arguments declare nothing.
fn is_macro_header(stream: Stream, start: usize, name_at: usize, parameters: usize) -> bool {
    let has_type =
        name_at > start && !matches!(stream.kind_before(name_at), Kind::CloseParen | Kind::Static);
    let starts_with_name = stream.kind(parameters + 1) == Kind::Name
        && matches!(stream.kind(parameters + 2), Kind::Comma | Kind::CloseParen);
    parameters == name_at + 1
        && (starts_with_name
            || (!has_type && paren_contents(stream, parameters) != ParenContents::Empty))
}

/// The conventional name of a function whose header is a macro: `SYSCALL_DEFINE1(ping, …)` gives
/// `sys_ping`.
fn made_by_macro(stream: Stream, name_at: usize) -> Vec<u8> {
    let (word, open) = (stream.text(name_at), name_at + 1);
    let close = stream.partner(open);
    if stream.kind(open + 1) != Kind::Name {
        return stream.one_line(name_at, close + 1);
    }
    let first = stream.text(open + 1);
    if let Some(at) = memchr::memmem::find(word, b"SYSCALL_DEFINE") {
        [&word[..at].to_ascii_lowercase(), b"sys_".as_slice(), first].concat()
    } else if word.starts_with(b"TEST") && close == open + 4 {
        [first, b"_", stream.text(open + 3)].concat()
    } else {
        first.to_vec()
    }
}
