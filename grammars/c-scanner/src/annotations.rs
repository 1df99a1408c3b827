//! Finds attribute-like macros in C++, such as `EXPORT` in `class EXPORT Table`. They are blanked
//! out before parsing, since tree-sitter would lose the declaration and recover slowly.

use std::ops::Range;

use crate::token::{Kind, Stream};
use mortise_cpp::runs::is_upper_case;

/// Reports the byte range of each such macro, including its arguments.
pub fn find(stream: Stream, mut report: impl FnMut(Range<usize>)) {
    // The last token that is not an annotation.
    let mut before = usize::MAX;
    let mut at = 0;
    while at < stream.tokens.len() {
        if is_macro(stream, at) && is_annotation(stream, before, at) {
            let end = behind_arguments(stream, at);
            report(stream.tokens[at].start as usize..stream.tokens[end - 1].end as usize);
            at = end;
        } else {
            before = at;
            at += 1;
        }
    }
}

fn is_macro(stream: Stream, at: usize) -> bool {
    stream.kind(at) == Kind::Name && stream.text(at).len() > 2 && is_upper_case(stream.text(at))
}

fn behind_arguments(stream: Stream, name: usize) -> usize {
    if stream.kind(name + 1) == Kind::OpenParen { stream.after(name + 1) } else { name + 1 }
}

fn text<'s>(stream: Stream<'_, 's>, at: usize) -> &'s [u8] {
    if stream.kind(at) == Kind::End { b"" } else { stream.text(at) }
}

fn is_annotation(stream: Stream, before: usize, at: usize) -> bool {
    use Kind::*;
    let next = behind_arguments(stream, at);
    let ends_declarator = matches!(stream.kind(next), OpenBrace | Semicolon | Assign | Colon)
        || is_macro(stream, next)
        || matches!(text(stream, next), b"override" | b"noexcept");
    match (stream.kind(before), text(stream, before)) {
        (Tag, _) | (_, b"class") => names_a_class(stream, next),
        (CloseParen, _) => ends_declarator && closes_parameters(stream, before),
        (_, b"const" | b"override" | b"noexcept" | b"final") if ends_declarator => {
            text(stream, before) != b"const" || stream.kind_before(before) == CloseParen
        }
        (End | Semicolon | OpenBrace | CloseBrace, _) => {
            stands_alone(stream, at, next)
                || precedes_declaration(stream, next)
                || (stream.kind(before) != OpenBrace && ends_section(stream, next))
        }
        (Colon, _) if stream.kind_before(before) == Colon => false,
        (Colon | Static | Extern | Qualifier, _) | (_, b">" | b"virtual" | b"explicit") => {
            precedes_declaration(stream, next)
        }
        (_, b"constexpr" | b"friend") => precedes_declaration(stream, next),
        (Type | Star | Ampersand, _) if next == at + 1 => stream.kind(next) == Name,
        (Name, _) => stream.text(at).ends_with(b"GUARDED_BY") || is_final(stream, before, at),
        _ => false,
    }
}

fn names_a_class(stream: Stream, at: usize) -> bool {
    let goes_on = matches!(stream.kind(at + 1), Kind::OpenBrace | Kind::Colon)
        || matches!(text(stream, at + 1), b"final" | b"<")
        || is_final(stream, at, at + 1);
    stream.kind(at) == Kind::Name && stream.text(at) != b"final" && goes_on
}

/// Whether a macro stands for `final`, as in `class Table SEALED : Base`.
fn is_final(stream: Stream, class: usize, at: usize) -> bool {
    let keyword = (1..=2).map(|back| class.wrapping_sub(back));
    is_macro(stream, at)
        && !is_macro(stream, class)
        && matches!(stream.kind(at + 1), Kind::OpenBrace | Kind::Colon)
        && keyword.map(|it| text(stream, it)).any(|it| matches!(it, b"class" | b"struct"))
}

/// Whether this `)` ends a parameter list, rather than a cast or a statement's condition.
fn closes_parameters(stream: Stream, close: usize) -> bool {
    let name = stream.partner(close).wrapping_sub(1);
    stream.kind(name) == Kind::Name && text(stream, name) != b"constexpr" && !is_macro(stream, name)
}

/// Whether the macro has a line of its own, like `BEGIN_NAMESPACE` or `Q_OBJECT`. A return type on
/// its own line differs in that a name and parameters follow it.
fn stands_alone(stream: Stream, at: usize, next: usize) -> bool {
    let starts_item = match stream.kind(next) {
        Kind::End => return next == at + 1,
        Kind::CloseBrace => stream.kind_before(at) != Kind::OpenBrace,
        Kind::Name => stream.kind(next + 1) != Kind::OpenParen || is_macro(stream, next),
        kind => kind.starts_declaration() || matches!(kind, Kind::If | Kind::For | Kind::Return),
    };
    next == at + 1 && starts_item && stream.tokens[at].line < stream.tokens[next].line
}

/// Whether a class ends here, or one of its sections does.
fn ends_section(stream: Stream, at: usize) -> bool {
    match stream.kind(at) {
        Kind::CloseBrace => stream.kind(at + 1) == Kind::Semicolon,
        _ => matches!(text(stream, at), b"public" | b"protected" | b"private"),
    }
}

/// Whether a type and a name follow, so that the macro cannot be the type.
fn precedes_declaration(stream: Stream, start: usize) -> bool {
    use Kind::*;
    let is_qualifier = |at: &usize| stream.kind(*at) == Qualifier && stream.text(*at) != b"auto";
    let at = (start..start + 4).find(|at| !is_qualifier(at)).unwrap_or(start);
    let has_arguments = stream.kind_before(start) == CloseParen;
    let is_on_same_line = || stream.tokens[start - 1].line == stream.tokens[start].line;
    let follows = match stream.kind(at) {
        Type | Qualifier | Static | Extern | Tag => true,
        Name => {
            matches!(stream.kind(at + 1), Name | Type | Qualifier | Star | Ampersand | AndAnd)
                || (stream.kind(at + 1), stream.kind(at + 2)) == (Colon, Colon)
                || text(stream, at + 1) == b"<"
        }
        _ => text(stream, at) == b"~",
    };
    // On a line of its own, a macro with arguments may be a statement that calls something.
    follows && (!has_arguments || is_on_same_line())
}
