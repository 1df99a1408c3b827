//! A scanner for C that reads every branch of every `#if`, and expands no macros.
//!
//! `lexer` makes tokens and hands directives to `directives`. `passes` selects `#if` branches so
//! that the brackets match, `items` finds the functions in the resulting tokens, and `statements`
//! and `expressions` find what each body uses and when that is reachable.

mod annotations;
mod body;
mod brackets;
mod builder;
mod code_lines;
mod cpp_header;
mod defines;
mod directives;
mod expressions;
mod flow;
mod header;
mod items;
mod leftovers;
mod lexer;
mod locals;
mod passes;
mod source;
mod spellings;
mod statements;
mod token;
mod views;
mod words;

use mortise_sdk::outline::{Outline, Refusal};

use crate::builder::OutlineBuilder;
pub use crate::code_lines::{CodeLine, code_lines};
pub use crate::cpp_header::is_objective_c;
use crate::directives::{Directives, Group};
pub use crate::leftovers::assign_leftovers;
use crate::lexer::{Directive, Lexer};
use crate::token::Token;
pub use crate::views::{Dialect, preprocess};

pub fn parse(file_name: &str, content: &[u8]) -> Result<Outline, Refusal> {
    let source = source::prepare(content)?;
    let mut builder = OutlineBuilder::new(&source);
    let (tokens, groups) = scan(&mut builder, |_| {});
    if file_name.ends_with(".h")
        && (cpp_header::is_cpp(&tokens, &builder) || is_objective_c(&source))
    {
        return Err(Refusal::OtherLanguage);
    }
    let tokens = passes::run(tokens, &groups, &mut builder).map_err(Refusal::Skipped)?;
    words::add(token::Stream { tokens: &tokens, source: builder.source }, &mut builder);
    let mut outline = builder.finish();
    assign_leftovers(&mut outline);
    Ok(outline)
}

/// Processes the directives. Returns the remaining tokens and the `#if` groups.
fn scan(
    builder: &mut OutlineBuilder,
    mut on_directive: impl FnMut(&Directive),
) -> (Vec<Token>, Vec<Group>) {
    let mut lexer = Lexer::new(builder.source);
    lexer.tokens.reserve(builder.source.len().min(1 << 20) / 4);
    let mut directives = Directives::default();
    while let Some(directive) = lexer.next_directive() {
        on_directive(&directive);
        directives.read(&directive, &mut lexer, builder);
    }
    let groups = directives.finish(&mut lexer, builder);
    (lexer.tokens, groups)
}
