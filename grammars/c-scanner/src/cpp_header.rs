//! Decides whether a `.h` file is C++ or Objective-C.

use crate::builder::OutlineBuilder;
use crate::token::{Kind, Stream, Token};

/// Whether a line declares a class or a protocol, and the file is not written for C as well.
pub fn is_objective_c(source: &[u8]) -> bool {
    let declares = |at: usize| {
        (at == 0 || source[at - 1] == b'\n')
            && [&b"@interface "[..], b"@protocol ", b"@implementation "]
                .iter()
                .any(|it| source[at..].starts_with(it))
    };
    memchr::memchr_iter(b'@', source).any(declares)
        && memchr::memmem::find(source, b"__OBJC__").is_none()
}

/// Whether the header has syntax that C lacks, not counting code under `__cplusplus`.
pub fn is_cpp(tokens: &[Token], builder: &OutlineBuilder) -> bool {
    let stream = Stream { tokens, source: builder.source };
    let mut is_for_cpp = None;
    (0..tokens.len()).filter(|&at| is_cpp_at(stream, at)).any(|at| {
        let is_for_cpp = is_for_cpp.get_or_insert_with(|| builder.guards_within(is_not_for_c));
        !is_for_cpp[tokens[at].guard as usize]
    })
}

fn is_cpp_at(stream: Stream, at: usize) -> bool {
    use Kind::{Assign, Colon, End, Name, OpenBrace, Tag};
    let kind = |offset| stream.kind(at + offset);
    let text = |offset| if kind(offset) == End { &[][..] } else { stream.text(at + offset) };
    match stream.kind(at) {
        Name if kind(1) == Colon => {
            // `a::b`, but not C23's `[[gnu::cold]]`.
            let is_tight = |offset: usize| {
                stream.tokens[at + offset].end == stream.tokens[at + offset + 1].start
            };
            (kind(2), kind(3)) == (Colon, Name)
                && (0..3).all(is_tight)
                && !matches!(text(0), b"gnu" | b"clang" | b"__gnu__")
        }
        Name if starts_item(stream, at) => match text(0) {
            b"namespace" => kind(1) == OpenBrace || (kind(1), kind(2)) == (Name, OpenBrace),
            b"template" => text(1) == b"<" && matches!(text(2), b"typename" | b"class" | b">"),
            b"using" => text(1) == b"namespace" || (kind(1), kind(2)) == (Name, Assign),
            b"class" => {
                let name = if kind(2) == Name { 2 } else { 1 };
                kind(1) == Name && matches!(kind(name + 1), OpenBrace | Colon)
            }
            b"virtual" => kind(1).starts_declaration(),
            _ => false,
        },
        Tag => {
            text(1) == b"class" && text(0) == b"enum" && kind(2) == Name && kind(3) == OpenBrace
                || kind(2) == Colon && text(3) == b"public" && kind(4) == Name
        }
        _ => false,
    }
}

/// Whether a declaration can start here. A new line counts, since a macro such as `BEGIN_NAMESPACE`
/// ends without punctuation.
fn starts_item(stream: Stream, at: usize) -> bool {
    use Kind::{CloseBrace, Colon, End, OpenBrace, Semicolon};
    matches!(stream.kind_before(at), End | Semicolon | OpenBrace | CloseBrace | Colon)
        || stream.tokens[at - 1].line < stream.tokens[at].line && stream.kind(at - 1) != Kind::Tag
}

fn is_not_for_c(expression: &str) -> bool {
    expression == "0" || expression.contains("__cplusplus") || expression.contains("__OBJC__")
}
