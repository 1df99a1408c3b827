//! `#define` and `#undef`. The graph looks into a macro's body itself.

use mortise_sdk::outline::{Definition, DefinitionKind, GuardId, MacroEvent, MacroKind};

use crate::builder::OutlineBuilder;
use crate::lexer::Directive;
use mortise_cpp::runs::{trim_start, word_length};

pub fn undefine(directive: &Directive, rest: &[u8], guard: GuardId, builder: &mut OutlineBuilder) {
    let name = builder.strings.push(&rest[..word_length(rest)]);
    let (kind, line) = (MacroKind::Undefine, directive.line);
    builder.outline.macros.push(MacroEvent { kind, name, body: 0, line, guard });
}

pub fn define(directive: &Directive, rest: &[u8], guard: GuardId, builder: &mut OutlineBuilder) {
    let (name, body) = rest.split_at(word_length(rest));
    let kind = if body.starts_with(b"(") { MacroKind::Function } else { MacroKind::Object };
    let (body, line) = (trim_start(body), directive.line);
    let name_text = builder.strings.push(name);
    let event = MacroEvent { kind, name: name_text, body: builder.strings.push(body), line, guard };
    builder.outline.macros.push(event);

    // Only a macro that can stand for a call is something to ask about like a function.
    let is_word = word_length(body) == body.len();
    let is_alias = is_word && body.first().is_some_and(|byte| !byte.is_ascii_digit());
    let may_call = !is_word && has_name_before_parenthesis(body);
    if name.is_empty() || !(is_alias || may_call || kind == MacroKind::Function) {
        return;
    }
    let header = memchr::memchr(b')', rest).filter(|_| kind == MacroKind::Function);
    let signature = header.map(|end| single_spaced(&rest[..=end]));
    builder.define(directive.span.start as u32, |strings| Definition {
        kind: DefinitionKind::Macro,
        name: name_text,
        owner: 0,
        within: 0,
        value: 0,
        signature: signature.map_or(0, |it| strings.push(it.as_bytes())),
        comment: 0,
        is_private: true,
        line,
        first_line: line,
        last_line: directive.last_line,
        guard,
    });
}

pub fn single_spaced(text: &[u8]) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in String::from_utf8_lossy(text).split_whitespace() {
        joined.extend((!joined.is_empty()).then_some(' '));
        joined.push_str(word);
    }
    joined
}

fn has_name_before_parenthesis(body: &[u8]) -> bool {
    memchr::memchr_iter(b'(', body).any(|at| {
        body[..at]
            .trim_ascii_end()
            .last()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    })
}
