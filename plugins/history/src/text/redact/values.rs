//! Reading the value after a label or an option, and telling a literal from code.

use std::ops::Range;

use super::{MARK, is_listed, run};

/// Only this much of a value is examined, which keeps the time linear.
const MAX_EXAMINED_BYTES: usize = 256;
const MAX_QUOTED_BYTES: usize = 8192;

/// Words that stand where a value would: literals, types and keywords of common languages.
const KEYWORDS: &str = "any async await bool boolean bytes changed char empty false function hidden \
    incorrect input int invalid lambda missing new nil no none not null number object optional \
    password redacted required secret self str string text this token true undefined unknown value \
    varchar vault yes";

/// A name that holds one of these is a variable that refers to a secret.
const LABEL_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "cred", "auth"];

pub struct Value<'t> {
    /// The value without its quotes. A long unquoted value may continue past this range.
    range: Range<usize>,
    pub text: &'t str,
    pub is_quoted: bool,
    /// What follows it.
    pub rest: &'t str,
}

impl<'t> Value<'t> {
    /// An unquoted value ends at a space, at a quote, or at one of `stops`.
    pub fn at(text: &'t str, start: usize, stops: &[u8]) -> Option<Self> {
        let rest = &text[start..];
        let rest = rest.strip_prefix('b').filter(|it| it.starts_with(['"', '\''])).unwrap_or(rest);
        let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote));
        let range = match quote {
            Some(quote) => {
                let start = text.len() - rest.len() + quote.len();
                start..start + quoted_length(&text[start..], quote)?
            }
            None => {
                let limit = text.floor_char_boundary(start + MAX_EXAMINED_BYTES);
                let word = &text[start..word_end(&text[..limit], start, stops)];
                start..start + without_punctuation(word).len()
            }
        };
        let value = Self {
            text: &text[range.clone()],
            rest: &text[range.end..],
            is_quoted: quote.is_some(),
            range,
        };
        (!value.text.is_empty()).then_some(value)
    }

    /// The range of the whole value, including any part that was not examined.
    pub fn whole(&self, text: &str) -> Range<usize> {
        let is_cut = !self.is_quoted && self.text.len() + 8 > MAX_EXAMINED_BYTES;
        self.range.start..if is_cut { word_end(text, self.range.end, b"") } else { self.range.end }
    }

    pub fn ends_line(&self) -> bool {
        let rest = self.rest.trim_start_matches([' ', '\t']);
        rest.is_empty() || rest.starts_with(['\n', '\r', '#']) || rest.starts_with("\\n")
    }

    /// Whether the value is a variable, a template placeholder, a mask or a path.
    pub fn is_placeholder(&self) -> bool {
        let text = self.text;
        let is_variable = text.strip_prefix('$').is_some_and(|name| {
            let name = name.split(['[', '-', ':', '.', '/']).next().unwrap_or_default();
            is_name(name) && (!has_digit(name) || !name.bytes().any(|it| it.is_ascii_lowercase()))
        });
        let is_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start))
            && !(looks_random(text) && text.bytes().any(|it| it.is_ascii_uppercase()));
        let is_bracketed = |open, close| text.starts_with(open) && text.ends_with(close);
        is_variable
            || is_path
            || ["${", "$(", "{{", "%(", "#{", "<%", "http://", "https://", &MARK[..5]]
                .iter()
                .any(|start| text.starts_with(start))
            || is_bracketed('<', '>')
            || is_bracketed('{', '}')
            || is_bracketed('%', '%')
            || matches!(text, "%s" | "%v")
            || !text.chars().any(|it| it.is_alphanumeric() && !matches!(it, 'x' | 'X'))
    }

    /// Whether the value is code: a call, an index, a member, a keyword, or a variable named like a
    /// secret.
    pub fn is_code(&self) -> bool {
        let text = self.text.trim_start_matches(['&', '*', '!', '@', ':']);
        let (name, after) = text.split_at(run(text, 0, is_name_byte));
        let is_plain = is_name(name) && !looks_random(name);
        let is_member = [".", "::", "->", "?."].iter().any(|dot| {
            after.strip_prefix(dot).is_some_and(|member| {
                let (member, rest) = member.split_at(run(member, 0, is_name_byte));
                is_name(member) && (!has_digit(member) || rest.starts_with('('))
            })
        });
        let is_call = ["(", "[", "<", "!(", "{"].iter().any(|open| after.starts_with(open))
            && (after.ends_with([')', ']', '>', '(', '[', '{']) || !has_digit(name));
        !self.is_quoted
            && (text.starts_with(['(', '[', '{', '<', '|', '>'])
                || (is_plain && (is_member || is_call))
                || (after.is_empty() && self.rest.starts_with(['"', '\'']) && name.len() <= 2)
                || is_listed(KEYWORDS, text)
                || (after.is_empty() && !has_digit(name) && mentions_secret(name)))
    }

    /// Whether the value has only letters and underscores.
    pub fn is_word(&self) -> bool {
        is_name(self.text) && !has_digit(self.text)
    }
}

fn quoted_length(text: &str, quote: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len().min(MAX_QUOTED_BYTES) && bytes[at] != b'\n' {
        if bytes[at..].starts_with(quote.as_bytes()) {
            return Some(at);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}

/// In text that was escaped twice, a line ends in `\n`.
fn word_end(text: &str, start: usize, stops: &[u8]) -> usize {
    let end = run(text, start, |it| it > b' ' && !b"\"'`".contains(&it) && !stops.contains(&it));
    let word = text[start..end].split("\\n").next().unwrap_or_default();
    start + word.trim_end_matches('\\').len()
}

/// Drops what belongs to the sentence or the expression around the word.
fn without_punctuation(word: &str) -> &str {
    let is_outer = |it: char| match it {
        ')' => !word.contains('('),
        '}' => !word.contains('{'),
        ']' => !word.contains('['),
        _ => matches!(it, ',' | ';' | '.'),
    };
    word.trim_end_matches(is_outer)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| !it.is_ascii_digit()) && text.bytes().all(is_name_byte)
}

pub fn has_digit(text: &str) -> bool {
    text.bytes().any(|it| it.is_ascii_digit())
}

pub fn mentions_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    LABEL_WORDS.iter().any(|word| text.contains(word))
}

/// Whether digits and letters alternate more often than they do in a name such as `sha256_sum`.
pub fn looks_random(text: &str) -> bool {
    let is_change = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    text.len() >= 12
        && !text.contains(' ')
        && text.as_bytes().windows(2).filter(is_change).count() >= 4
}
