//! Turns a submitted script into a function body, keeping its line numbers.

use mortise_sdk::{Error, Result};

const CHARACTERS: usize = 65_536;

pub fn prepare(code: &str) -> Result<String> {
    let code = code.strip_prefix('\u{feff}').unwrap_or(code);
    if code.trim().is_empty() {
        return Err(Error::invalid("the script is empty"));
    }
    if code.len() > CHARACTERS && code.chars().count() > CHARACTERS {
        return Err(Error::invalid("a script may have at most 65,536 characters"));
    }
    if let Some((at, character)) = code.char_indices().find(|&(at, it)| is_hidden(it, &code[..at]))
    {
        let (line, number) = (code[..at].matches('\n').count() + 1, u32::from(character));
        return Err(Error::invalid(format!(
            "line {line}: the script holds the invisible character U+{number:04X}, and was not run; \
             remove it, or write it as \\u{{{number:x}}}"
        )));
    }
    Ok(match code.strip_prefix("#!") {
        Some(rest) => format!("//{rest}"),
        None => unfenced(code).unwrap_or_else(|| code.to_owned()),
    })
}

/// Whether a character is NUL, has no width, or changes the direction of text.
fn is_hidden(character: char, before: &str) -> bool {
    // Emoji and languages such as Persian need joiners. After ASCII, a joiner can only disguise
    // text.
    if matches!(character, '\u{200c}' | '\u{200d}') {
        return before.chars().next_back().is_none_or(|it| it.is_ascii());
    }
    matches!(
        character,
        '\0' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}'
    )
}

fn unfenced(code: &str) -> Option<String> {
    let opened = code.trim_start();
    let mark =
        ['`', '~'].into_iter().find(|&it| opened.chars().take_while(|c| *c == it).count() >= 3)?;
    let inside = opened.trim_start_matches(mark);
    let fence = &opened[..opened.len() - inside.len()];
    let inside = inside.trim_end();
    let inside = inside.strip_suffix(fence).unwrap_or(inside);
    let word = inside.split(char::is_whitespace).next().unwrap_or_default();
    let is_language = ["js", "javascript", "ts", "typescript", "jsx", "tsx", "mjs", "node"]
        .contains(&word.to_lowercase().as_str());
    let body = if is_language { &inside[word.len()..] } else { inside };
    Some([&code[..code.len() - opened.len()], body].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_goes_and_the_lines_stay() {
        for (code, expected) in [
            ("```ts\nreturn `a`\n```\n", "\nreturn `a`\n"),
            ("\n````JavaScript\r\nreturn '```'\r\n````", "\n\r\nreturn '```'\r\n"),
            ("```return 1```", "return 1"),
            ("~~~\nreturn 1", "\nreturn 1"),
            ("`a`.length", "`a`.length"),
            ("\u{feff}#!/bin/mortise\n1", "///bin/mortise\n1"),
        ] {
            assert_eq!(prepare(code).unwrap(), expected);
        }
    }

    #[test]
    fn a_joiner_may_spell_an_emoji_or_a_word() {
        let code = "/** 👩\u{200d}💻 */ return '\u{6cc}\u{200c}\u{631}'";
        assert_eq!(prepare(code).unwrap(), code);
    }

    #[test]
    fn an_invisible_character_is_named_with_its_line() {
        for character in ['\0', '\u{200b}', '\u{200d}', '\u{202e}', '\u{2066}', '\u{feff}'] {
            let message = prepare(&format!("1\n'{character}'")).unwrap_err().message;
            assert!(message.starts_with("line 2: ") && message.contains("U+"), "{message}");
        }
    }
}
