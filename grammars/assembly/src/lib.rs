//! The grammar for GNU-style assembly. It needs no architecture, since the mnemonics of calls and
//! jumps do not clash between the four that it knows.
//!
//! `statements` cuts the lines into statements, `macros` expands the assembler's own macros and
//! conditionals, `meaning` says what one statement does, and `functions` puts those together.

mod draft;
mod functions;
mod macros;
mod meaning;
mod statements;

use mortise_sdk::outline::{Outline, Refusal, plain_source};

use crate::draft::Draft;

pub fn parse(file_name: &str, content: &[u8]) -> Result<Outline, Refusal> {
    if file_name.ends_with(".lds.S") || file_name.ends_with(".ld.S") {
        return Err(Refusal::Skipped("a linker script".to_owned()));
    }
    let (outline, lines) = match file_name.ends_with(".s") {
        true => mortise_c_scanner::code_lines(&without_hash_lines(&plain_source(content)))?,
        false => mortise_c_scanner::code_lines(content)?,
    };
    let mut draft = Draft::new(outline);
    let statements =
        macros::expand(&lines, &mut draft).map_err(|it| Refusal::Skipped(it.into()))?;
    functions::add(&statements, &mut draft);
    Ok(draft.finish())
}

/// A `.s` file is not preprocessed, so `# if the carry is set` is a comment there.
fn without_hash_lines(source: &[u8]) -> Vec<u8> {
    let lines = source.split(|&byte| byte == b'\n');
    let code = lines.map(|line| if line.trim_ascii_start().starts_with(b"#") { &[] } else { line });
    code.collect::<Vec<_>>().join(&b'\n')
}

mortise_sdk::export_grammar!(parse, language: "assembly", patterns: ["*.S", "*.s"]);
