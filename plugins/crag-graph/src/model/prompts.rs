//! Builds the model's prompts, and parses its replies, which are untrusted.
//!
//! A small model follows an example better than an instruction, so each prompt has some.

use crag_graph_core::{Error, Result};

const QUESTION_BYTES: usize = 500;
const SOURCE_BYTES: usize = 1200;
const TERMS: usize = 8;
const TERM_BYTES: usize = 40;
const LINE_BYTES: usize = 200;

pub struct Prompt {
    /// The role and the text of each message.
    pub messages: Vec<(&'static str, String)>,
    pub max_tokens: u32,
}

fn prompt(task: &str, examples: &[(&str, &str)], input: &str, max_tokens: u32) -> Prompt {
    let shown =
        examples.iter().flat_map(|&(input, output)| [("user", input), ("assistant", output)]);
    let messages = [("system", task)].into_iter().chain(shown).chain([("user", input)]);
    Prompt { messages: messages.map(|(role, text)| (role, text.to_owned())).collect(), max_tokens }
}

pub fn widen(question: &str) -> Prompt {
    let task = "You help to search source code. Reply with up to eight related words that may be in \
                the names of matching functions, with commas between them, and nothing else.";
    let examples = [
        ("shrink a picture", "image, resize, scale, thumbnail, crop, pixel"),
        ("send a letter later", "mail, message, queue, schedule, delay, smtp"),
    ];
    prompt(task, &examples, prefix(question, QUESTION_BYTES), 40)
}

pub fn summarize(source: &str) -> Prompt {
    let task = "Say in one short sentence what the function does. Reply with that sentence alone.";
    let examples = [
        (
            "def mean(xs):\n    return sum(xs) / len(xs)",
            "Computes the average of a list of numbers.",
        ),
        ("void led_off(int pin) {\n\tgpio_write(pin, 0);\n}", "Turns off the LED on a pin."),
    ];
    prompt(task, &examples, prefix(source, SOURCE_BYTES), 48)
}

/// Extracts the items of a list in any layout, and skips whole sentences.
pub fn terms(reply: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for item in reply.split([',', ';', ':', '\n']) {
        let words = item
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.contains(char::is_alphabetic));
        let words: Vec<_> = words.collect();
        let term = words.join(" ");
        if (1..=3).contains(&words.len()) && term.len() <= TERM_BYTES && !terms.contains(&term) {
            terms.push(term);
        }
    }
    terms.truncate(TERMS);
    terms
}

/// The first sentence that is not code.
pub fn summary(reply: &str) -> Result<String> {
    let prose = reply.split("```").step_by(2).flat_map(str::lines);
    let line = prose.map(one_line).find(|line| line.contains(char::is_alphabetic));
    let mut line =
        line.ok_or_else(|| Error::failed("the model gave code in place of a summary"))?;
    line.truncate(line.find(". ").map_or(line.len(), |end| end + 1));
    Ok(line)
}

/// Makes one short line, without control or invisible characters.
pub fn one_line(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || is_hidden(c))
        .filter(|word| !word.is_empty())
        .collect();
    prefix(&words.join(" "), LINE_BYTES).to_owned()
}

fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_are_read_from_any_kind_of_list() {
        for reply in [
            "login, check token, login",
            "Here are some related words:\n1. **login**\n2. `check_token`",
            r#"["login", "check token"]"#,
        ] {
            assert_eq!(terms(reply), ["login", "check token"], "{reply}");
        }
        assert_eq!(terms("a, b, c, d, e, f, g, h, i").len(), TERMS);
    }

    #[test]
    fn a_summary_is_one_plain_sentence() {
        assert_eq!(
            summary("```c\nint a;\n```\n\n Adds\u{1b}\u{202e} a.b. It then stops.\nMore").unwrap(),
            "Adds a.b."
        );
        assert_eq!(summary(&"é".repeat(500)).unwrap().len(), LINE_BYTES);
        assert!(summary("```\nint a;").is_err());
    }
}
