//! Compact JSON, handled as text, so that numbers and depth stay exactly as a script made them.

/// Each character, and whether it is outside every string.
fn scan(json: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    json.char_indices().map(move |(at, character)| {
        let is_bare = !is_quoted && character != '"';
        if character == '"' && !is_escaped {
            is_quoted = !is_quoted;
        }
        is_escaped = is_quoted && !is_escaped && character == '\\';
        (at, character, is_bare)
    })
}

/// The elements of an array, or the `"key":value` members of an object.
pub fn parts(json: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, character, _) in scan(json).filter(|(.., is_bare)| *is_bare) {
        depth +=
            i32::from(matches!(character, '[' | '{')) - i32::from(matches!(character, ']' | '}'));
        if ((depth == 1 && character == ',') || depth == 0) && at > start {
            parts.push(&json[start..at]);
            start = at + 1;
        }
    }
    parts
}

/// The key of a member, in its quotes.
pub fn key(member: &str) -> &str {
    let end = scan(member).find(|(.., is_bare)| *is_bare);
    &member[..end.map_or(0, |(at, ..)| at)]
}

/// Indents JSON by two spaces. Returns `None` if that takes more than `max` bytes.
pub fn indented(json: &str, max: usize) -> Option<String> {
    let (mut text, mut depth, mut last) = (String::new(), 0_usize, ' ');
    for (_, character, is_bare) in scan(json) {
        let mark = if is_bare { character } else { ' ' };
        let (opened, closes) = (matches!(last, '[' | '{'), matches!(mark, ']' | '}'));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
        if opened != closes || last == ',' {
            text.push('\n');
            text.extend(std::iter::repeat_n("  ", depth));
        } else if last == ':' {
            text.push(' ');
        }
        text.push(character);
        if text.len() > max {
            return None;
        }
        last = mark;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = r#"{"a:\\":[1,{"b":"],\"{"},[]],"c":{},"d":[[null]]}"#;

    #[test]
    fn punctuation_in_a_string_is_text() {
        let members = parts(SAMPLE);
        assert_eq!(
            members.iter().map(|it| key(it)).collect::<Vec<_>>(),
            [r#""a:\\""#, "\"c\"", "\"d\""]
        );
        assert_eq!(parts("[]"), [""; 0]);
        assert_eq!(parts("[1,[2,3]]"), ["1", "[2,3]"]);
    }

    #[test]
    fn indenting_agrees_with_serde() {
        let expected = format!("{:#}", serde_json::from_str::<serde_json::Value>(SAMPLE).unwrap());
        assert_eq!(indented(SAMPLE, expected.len()).unwrap(), expected);
        assert_eq!(indented(SAMPLE, expected.len() - 1), None);
    }
}
