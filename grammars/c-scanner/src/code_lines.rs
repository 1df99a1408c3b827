//! The directives of a line-based language that uses C's preprocessor, and the code between them.

use mortise_sdk::outline::{GuardId, Outline, Refusal};

use crate::builder::OutlineBuilder;
use crate::source;

/// A line that is not a directive, without its C comments. Each gap in it is one space.
pub struct CodeLine {
    pub text: String,
    pub line: u32,
    pub guard: GuardId,
}

/// Returns an outline with the guards, regions, macros and includes, and the lines that are left.
pub fn code_lines(content: &[u8]) -> Result<(Outline, Vec<CodeLine>), Refusal> {
    let source = source::prepare(content)?;
    let mut builder = OutlineBuilder::new(&source);
    let (tokens, _) = crate::scan(&mut builder, |_| {});
    let guards = builder.final_guards();
    let lines = tokens.chunk_by(|a, b| a.line == b.line).map(|tokens| {
        let (mut text, mut end) = (Vec::new(), tokens[0].start);
        for token in tokens {
            text.extend((token.start != end).then_some(b' '));
            text.extend_from_slice(&source[token.start as usize..token.end as usize]);
            end = token.end;
        }
        let text = String::from_utf8_lossy(&text).into_owned();
        CodeLine { text, line: tokens[0].line, guard: guards[tokens[0].guard as usize] }
    });
    let lines = lines.collect();
    Ok((builder.finish(), lines))
}
