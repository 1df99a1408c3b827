//! A scanner for C that reads every arm of every `#if`, and expands no macro.
//!
//! `lexer` makes tokens and hands directives to `directives`. `passes` picks token streams
//! whose brackets match, `items` finds the functions in one, and `statements` and
//! `expressions` find what each body uses and when it can be reached.

mod annotations;
mod body;
mod brackets;
mod cpp_header;
mod defines;
mod directives;
mod expressions;
mod flow;
mod header;
mod items;
mod keywords;
mod leftovers;
mod lexer;
mod locals;
mod passes;
mod runs;
mod sink;
mod source;
mod statements;
mod token;
mod views;

use mortise_sdk::outline::{Outline, Refusal};

use crate::directives::{Directives, Group};
pub use crate::leftovers::assign_leftovers;
use crate::lexer::{Directive, Lexer};
use crate::sink::Sink;
use crate::token::Token;
pub use crate::views::{Dialect, preprocess};

pub fn parse(file_name: &str, content: &[u8]) -> Result<Outline, Refusal> {
    let source = source::prepare(content)?;
    let mut sink = Sink::new(&source);
    let (tokens, groups) = scan(&mut sink, |_| {});
    if file_name.ends_with(".h") && cpp_header::is_cpp(&tokens, &sink) {
        return Err(Refusal::OtherLanguage);
    }
    passes::run(tokens, &groups, &mut sink).map_err(Refusal::Skipped)?;
    let mut outline = sink.finish();
    assign_leftovers(&mut outline);
    Ok(outline)
}

/// Reads the directives, and leaves the tokens between them.
fn scan(sink: &mut Sink, mut on_directive: impl FnMut(&Directive)) -> (Vec<Token>, Vec<Group>) {
    let mut lexer = Lexer::new(sink.source);
    lexer.tokens.reserve(sink.source.len().min(1 << 20) / 4);
    let mut directives = Directives::default();
    while let Some(directive) = lexer.next_directive() {
        on_directive(&directive);
        directives.read(&directive, &mut lexer, sink);
    }
    let groups = directives.finish(&mut lexer, sink);
    (lexer.tokens, groups)
}
