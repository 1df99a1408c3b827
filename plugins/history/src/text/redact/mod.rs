//! Redacts secrets. A secret is recognized by its format, by its label, or by the command that it
//! is passed to.

mod commands;
mod cues;
mod labels;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::ops::Range;

pub use labels::is_secret_name;

pub const MARK: &str = "[redacted]";

pub fn secrets(text: &str) -> Cow<'_, str> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let [of_shapes, of_labels, of_commands] = cues::find(text);
    shapes::find(text, &of_shapes, &mut found);
    labels::find(text, &of_labels, &mut found);
    commands::find(text, &of_commands, &mut found);
    if found.is_empty() {
        return text.into();
    }
    found.sort_unstable_by_key(|secret| secret.start);
    let (mut kept, mut done) = (String::new(), 0);
    for secret in found {
        if secret.start > done || kept.is_empty() {
            kept.extend([&text[done..secret.start], MARK]);
        }
        done = done.max(secret.end);
    }
    (kept + &text[done..]).into()
}

pub fn in_place(text: &mut String) {
    if let Cow::Owned(redacted) = secrets(text) {
        *text = redacted;
    }
}

/// The end of the run of bytes from `start` that pass `fits`.
fn run(text: &str, start: usize, fits: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|&&byte| fits(byte)).count()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
