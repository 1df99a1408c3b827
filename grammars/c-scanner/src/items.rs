//! Scans the top level of a file for functions, and for the initializers and macro calls that refer
//! to them.

use std::borrow::Cow;

use mortise_sdk::outline::{Definition, DefinitionKind, UsageKind};

use crate::body::Body;
use crate::builder::OutlineBuilder;
use crate::flow::Reachability;
use crate::header::{self, Header, ParenContents};
use crate::token::{Kind, Stream};

const MAX_SIGNATURE_TOKENS: usize = 200;
const MAX_COMMENT: usize = 300;

pub fn read<'s>(stream: Stream<'_, 's>, builder: &mut OutlineBuilder<'s>) {
    let (mut start, mut at) = (0, 0);
    // The latest `f(a, b) int a;`, in case it starts a K&R definition.
    let mut old_style = None;
    while at < stream.tokens.len() {
        let next = match stream.kind(at) {
            Kind::Semicolon => {
                old_style = old_style_end(stream, start, at).map(|end| (start, end)).or(old_style);
                macro_calls(stream, start, at, builder);
                alias(stream, start, at, builder);
                builder
                    .pointers
                    .extend(pointer_name(stream, start, at).map(|name_at| stream.text(name_at)));
                at + 1
            }
            Kind::Assign => {
                macro_calls(stream, start, at, builder);
                variable(stream, start, at, builder)
            }
            // The braces of `extern "C" {` hold ordinary items.
            Kind::OpenBrace if stream.kind_before(at) == Kind::Literal => at + 1,
            Kind::CloseBrace | Kind::Stray => at + 1,
            Kind::If
            | Kind::Else
            | Kind::For
            | Kind::While
            | Kind::Do
            | Kind::Switch
            | Kind::Case
            | Kind::Return
                if at == start =>
            {
                Body::new(stream, builder, 0).loose_statement(at)
            }
            Kind::OpenBrace => {
                let (from, to) = old_style.take().filter(|_| start == at).unwrap_or((start, at));
                if let Some(header) = header::read(stream, from, to) {
                    // A macro without a semicolon may be an attribute, or make functions of its own.
                    macro_calls(stream, from, header.name_at, builder);
                    function(stream, header, to, at, builder);
                } else if header::is_type_body(stream, from, to) {
                    macro_calls(stream, from, to, builder);
                } else {
                    // The header is a macro or is broken, so the body's calls are attributed to the
                    // file.
                    Body::new(stream, builder, 0).function(at);
                }
                stream.after(at)
            }
            _ => {
                at = stream.after(at);
                continue;
            }
        };
        (start, at) = (next, next);
    }
    macro_calls(stream, start, stream.tokens.len(), builder);
}

fn old_style_end(stream: Stream, start: usize, end: usize) -> Option<usize> {
    let open = stream.find(start, end, Kind::OpenParen)?;
    let next = stream.after(open);
    let starts_declaration =
        stream.kind(next).starts_declaration() || stream.kind(next) == Kind::Name;
    (starts_declaration
        && next + 1 < end
        && header::paren_contents(stream, open) == ParenContents::Names)
        .then_some(next)
}

fn function<'s>(
    stream: Stream<'_, 's>,
    header: Header<'s>,
    header_end: usize,
    open: usize,
    builder: &mut OutlineBuilder<'s>,
) {
    let Header { name, name_at, parameters, start } = header;
    let (first, is_made_by_macro) = (stream.tokens[start], *name != *stream.text(name_at));
    let defined = builder.define(stream.tokens[name_at].start, |strings| Definition {
        name: match name {
            Cow::Borrowed(name) => strings.share(name),
            Cow::Owned(name) => strings.push(&name),
        },
        signature: strings
            .push(&stream.one_line(start, header_end.min(start + MAX_SIGNATURE_TOKENS))),
        comment: strings.push(comment_before(&stream.source[..first.start as usize])),
        ..plain(stream, DefinitionKind::Function, start, name_at, stream.partner(open))
    });
    if let Some(id) = defined {
        let mut body = Body::new(stream, builder, id);
        if is_made_by_macro {
            body.macro_use(name_at);
        }
        body.declare_parameters(parameters);
        body.function(open);
    }
}

fn plain(
    stream: Stream,
    kind: DefinitionKind,
    start: usize,
    name_at: usize,
    last: usize,
) -> Definition {
    let is_static = |at| stream.kind(at) == Kind::Static || stream.text(at) == b"STATIC";
    Definition {
        kind,
        name: 0,
        owner: 0,
        within: 0,
        value: 0,
        signature: 0,
        comment: 0,
        is_private: stream.outer(start, name_at).any(is_static),
        line: stream.tokens[name_at].line,
        first_line: stream.tokens[start].line,
        last_line: stream.tokens[last].line,
        guard: stream.tokens[name_at].guard,
    }
}

/// Scans `name = initializer`, and returns the index at which it ends.
fn variable<'s>(
    stream: Stream<'_, 's>,
    start: usize,
    assign: usize,
    builder: &mut OutlineBuilder<'s>,
) -> usize {
    let is_end = |&at: &usize| match stream.kind(at) {
        Kind::OpenBrace => {
            stream.kind_before(at) == Kind::CloseParen && at > stream.after(assign + 1)
        }
        kind => matches!(kind, Kind::Semicolon | Kind::Static | Kind::CloseBrace),
    };
    let end =
        stream.outer(assign + 1, stream.tokens.len()).find(is_end).unwrap_or(stream.tokens.len());
    let names = || stream.outer(start, assign).filter(|&at| stream.kind(at) == Kind::Name);
    let name_at = pointer_name(stream, start, assign)
        .or_else(|| names().filter(|&at| !stream.text(at).starts_with(b"__")).last())
        .or_else(|| names().last());
    if let Some(name_at) = name_at {
        builder.pointers.insert(stream.text(name_at));
        table(stream, start, name_at, assign + 1, end, builder);
    }
    end
}

/// The name in `void (*name)(void)` or `hook_t *name`.
fn pointer_name(stream: Stream, start: usize, end: usize) -> Option<usize> {
    let name_at = match stream.find(start, end, Kind::OpenParen) {
        Some(open) if stream.kind(open + 1) == Kind::Star => stream.partner(open) - 1,
        Some(_) => return None,
        None => end.checked_sub(1).filter(|&last| stream.kind_before(last) == Kind::Star)?,
    };
    (stream.kind(name_at) == Kind::Name && stream.kind(start) != Kind::Typedef).then_some(name_at)
}

/// Scans top-level macro calls such as `module_init(f)`. Unlike a prototype, they refer to their
/// arguments.
fn macro_calls<'s>(
    stream: Stream<'_, 's>,
    start: usize,
    end: usize,
    builder: &mut OutlineBuilder<'s>,
) {
    let mut at = start;
    while at < end && matches!(stream.kind(at), Kind::Static | Kind::Qualifier) {
        at += 1;
    }
    while at + 1 < end && (stream.kind(at), stream.kind(at + 1)) == (Kind::Name, Kind::OpenParen) {
        table(stream, at, at, at + 2, stream.partner(at + 1), builder);
        at = stream.after(at + 1);
    }
}

/// Records both names of `void f(void) __attribute__((alias("g")))` as references. The preprocessor
/// then finds the alias by either.
fn alias<'s>(stream: Stream<'_, 's>, start: usize, end: usize, builder: &mut OutlineBuilder<'s>) {
    let is_attribute = |&at: &usize| {
        stream.kind(at + 1) == Kind::OpenParen
            && matches!(stream.text(at), b"alias" | b"__alias" | b"__alias__")
    };
    let Some(at) = (start.max(end.saturating_sub(16))..end).find(is_attribute) else { return };
    let attributes =
        stream.outer(start, at + 1).find(|&it| it == at || stream.kind(it) == Kind::Unevaluated);
    let Some(Header { name_at, .. }) = header::read(stream, start, attributes.unwrap_or(at)) else {
        return;
    };
    let defined = builder.define(stream.tokens[name_at].start, |strings| Definition {
        name: strings.share(stream.text(name_at)),
        ..plain(stream, DefinitionKind::Variable, start, name_at, end)
    });
    let target = stream.text(at + 2);
    let target = target.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(target);
    if let Some(id) = defined {
        let mut body = Body::new(stream, builder, id);
        body.record(UsageKind::Reference, name_at, stream.text(name_at), b"", Reachability::ALWAYS);
        body.record(UsageKind::Reference, at + 2, target, b"", Reachability::ALWAYS);
    }
}

fn table<'s>(
    stream: Stream<'_, 's>,
    start: usize,
    name_at: usize,
    from: usize,
    to: usize,
    builder: &mut OutlineBuilder<'s>,
) {
    let defined = builder.define(stream.tokens[name_at].start, |strings| Definition {
        name: strings.share(stream.text(name_at)),
        ..plain(stream, DefinitionKind::Variable, start, name_at, to - 1)
    });
    if let Some(id) = defined {
        let holder =
            if stream.kind_before(from) == Kind::Assign { stream.text(name_at) } else { b"" };
        let mut body = Body::new(stream, builder, id);
        if stream.kind(name_at + 1) == Kind::OpenParen {
            body.macro_use(name_at);
            body.macro_words(name_at + 1);
        }
        body.initializer(from, to, holder);
        builder.drop_if_unused(id);
    }
}

/// The start of the comment that ends at most one blank line above the end of `before`.
fn comment_before(before: &[u8]) -> &[u8] {
    let text = before.trim_ascii_end();
    let line_ends = before[text.len()..].iter().filter(|&&byte| byte == b'\n').count();
    // Looking back along a line that holds many functions would take quadratic time.
    if line_ends > 2 || line_ends == 0 && !text.ends_with(b"*/") {
        return &[];
    }
    let starts_line = |at: usize| {
        text[..at]
            .iter()
            .rev()
            .find(|byte| !b" \t".contains(byte))
            .is_none_or(|&byte| byte == b'\n')
    };
    let start = if let Some(inside) = text.strip_suffix(b"*/") {
        let mut slashes = memchr::memrchr_iter(b'/', inside);
        slashes.find(|&at| inside.get(at + 1) == Some(&b'*')).filter(|&at| starts_line(at))
    } else {
        let lines = text
            .rsplit(|&byte| byte == b'\n')
            .take_while(|line| line.trim_ascii().starts_with(b"//"));
        Some(text.len().saturating_sub(lines.map(|line| line.len() + 1).sum()))
    };
    let comment = &text[start.unwrap_or(text.len())..];
    &comment[..comment.len().min(MAX_COMMENT)]
}
