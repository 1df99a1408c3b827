//! `#define` and `#undef`: what they do to later conditions, and what a macro's body calls.

use mortise_sdk::outline::{Definition, DefinitionKind, GuardId, MacroEvent, MacroKind};

use crate::body::Body;
use crate::brackets;
use crate::builder::OutlineBuilder;
use crate::lexer::{Directive, Lexer};
use crate::runs::{trim_start, word_length};
use crate::token::{Kind, Stream};

pub fn undefine(directive: &Directive, rest: &[u8], guard: GuardId, builder: &mut OutlineBuilder) {
    let name = builder.strings.push(&rest[..word_length(rest)]);
    let (kind, line) = (MacroKind::Undefine, directive.line);
    builder.outline.macros.push(MacroEvent { kind, name, body: 0, line, guard });
}

pub fn define(directive: &Directive, rest: &[u8], guard: GuardId, builder: &mut OutlineBuilder) {
    let (name, body) = rest.split_at(word_length(rest));
    let kind = if body.starts_with(b"(") { MacroKind::Function } else { MacroKind::Object };
    let body = trim_start(body);
    let is_word = word_length(body) == body.len();
    let can_be_constant =
        is_word || !body.iter().any(|byte| matches!(byte, b'{' | b';' | b'[' | b'"'));
    let event = MacroEvent {
        kind,
        name: builder.strings.push(name),
        body: builder.strings.push(if can_be_constant { body } else { b"?" }),
        line: directive.line,
        guard,
    };
    builder.outline.macros.push(event);

    let is_alias = is_word && body.first().is_some_and(|byte| !byte.is_ascii_digit());
    let may_call = !is_word && has_name_before_parenthesis(body);
    if is_alias || may_call || kind == MacroKind::Function {
        outline_body(directive, kind, guard, builder);
    }
}

fn has_name_before_parenthesis(body: &[u8]) -> bool {
    memchr::memchr_iter(b'(', body).any(|at| {
        body[..at]
            .trim_ascii_end()
            .last()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    })
}

fn outline_body(
    directive: &Directive,
    kind: MacroKind,
    guard: GuardId,
    builder: &mut OutlineBuilder,
) {
    // The tokens are `define`, the name, the parameters if any, and the body.
    const NAME: usize = 1;
    let tokens =
        brackets::matched(Lexer::tokens_of(builder.source, directive, guard), builder.source);
    let stream = Stream { tokens: &tokens, source: builder.source };
    let start = if kind == MacroKind::Function { stream.after(NAME + 1) } else { NAME + 1 };
    if stream.kind(NAME) != Kind::Name || start > tokens.len() {
        return;
    }
    let defined = builder.define(tokens[NAME].start, |strings| Definition {
        kind: DefinitionKind::Macro,
        name: strings.share(stream.text(NAME)),
        owner: 0,
        within: 0,
        value: 0,
        signature: match kind {
            MacroKind::Function => strings.push(&stream.one_line(NAME, start)),
            _ => 0,
        },
        comment: 0,
        is_private: true,
        line: directive.line,
        first_line: directive.line,
        last_line: directive.last_line,
        guard,
    });
    let Some(id) = defined else { return };
    let mut body = Body::new(stream, builder, id);
    body.declare_names(NAME + 1, start);
    if kind == MacroKind::Object && start + 1 == tokens.len() {
        body.alias(start);
    } else {
        body.initializer(start, tokens.len(), b"");
    }
    // A function-like macro is kept even if it uses nothing, since users look it up like a
    // function.
    if kind != MacroKind::Function {
        builder.drop_if_unused(id);
    }
}
