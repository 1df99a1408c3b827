//! A C header's `#define` and `#undef` lines, as the preprocessor would leave them.

mod lines;
mod preprocess;

use mortise_config_text as text;
use mortise_sdk::config::{Configuration, Refusal};

use crate::lines::Line;

const PATTERNS: [&str; 5] = ["*.h", "*.hh", "*.hpp", "*.hxx", "*.h.in"];

mortise_sdk::export_config_parser!(parse, format: "header", patterns: PATTERNS);

pub fn parse(file_name: &str, content: &[u8]) -> Result<Configuration, Refusal> {
    let content = text::decode_or_refuse(content)?;
    let (lines, open_comment) = lines::split(&content);
    if !is_header(&content, &lines, text::is_named(file_name, &PATTERNS)) {
        return Err(Refusal::OtherFormat);
    }
    match open_comment {
        Some(line) => Err(text::malformed(line, "this comment never ends: close it with */")),
        None => preprocess::run(&lines),
    }
}

/// Whether the content is a C header. One directive is not proof, since `# define the compiler` is
/// a comment in a Makefile or a `.config`.
fn is_header(content: &str, lines: &[Line], is_named: bool) -> bool {
    let (mut directives, mut foreign) = (0, 0);
    for line in lines.iter().filter(|line| !line.is_comment) {
        match line.directive() {
            Some((word, _)) if preprocess::is_directive(word) => directives += 1,
            None if line.text.ends_with([';', ',', '{', '}', ')']) && !line.text.contains('$') => {}
            _ => foreign += 1,
        }
    }
    let has_define = content.lines().any(text::is_c_define);
    if is_named {
        let is_json = lines.first().is_some_and(|line| line.text.starts_with(['{', '[']));
        has_define || (!is_json && foreign <= directives)
    } else {
        let spaced_define = |line: &Line| {
            line.directive()
                .is_some_and(|(word, rest)| text::is_c_define(&format!("#{word} {rest}")))
        };
        (has_define && foreign < directives) || (foreign == 0 && lines.iter().any(spaced_define))
    }
}
