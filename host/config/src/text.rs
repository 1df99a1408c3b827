//! Helpers for text that is shown to a person or a model.

use mortise_text::suggest::similar_names;

/// Whether a character can move a terminal's cursor, or hide or reorder text.
pub fn is_hidden(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => true,
        '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    }
}

pub fn printable(text: &str) -> String {
    text.chars().filter(|&character| !is_hidden(character)).collect()
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most the first `bytes` of `text`, in whole characters.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns the end of an "unknown name" message: the similar names, or else all the known ones.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match &similar_names(name, known.iter().copied())[..] {
        _ if known.is_empty() => "there are none".to_owned(),
        [] => format!("choose from: {}", known.join(", ")),
        similar => format!("did you mean `{}`?", similar.join("` or `")),
    }
}

/// Whether `name` is short and made of `a-z`, `0-9` and `punctuation`, so that it cannot form a path.
pub fn is_plain_name(name: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || punctuation.contains(c);
    (1..=48).contains(&name.len()) && name.chars().all(allowed)
}

/// Whether `text` is a SHA-256 in hexadecimal.
pub fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_invisible_characters_are_dropped() {
        assert_eq!(printable("a\u{1b}[2J\u{202e}b\r\n\té"), "a[2Jb\n\té");
    }

    #[test]
    fn near_names_come_before_the_whole_list() {
        assert_eq!(suggest("dept", ["func", "depth"]), "did you mean `depth`?");
        assert_eq!(suggest("zzz", ["func", "depth"]), "choose from: func, depth");
    }
}
