//! Finds the braces of Rust code without parsing it.

/// The offsets of the braces that are outside comments and literals.
pub fn braces(source: &str) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = from + source.get(from..)?.find(['{', '}', '"', '\'', '/'])?;
            let (before, rest) = source.split_at(at);
            let through = |closer: &str| {
                rest[1..].find(closer).map_or(rest.len(), |length| 1 + length + closer.len())
            };
            from = at
                + match rest.as_bytes() {
                    [b'{' | b'}', ..] => {
                        from = at + 1;
                        return Some(at);
                    }
                    [b'/', b'/', ..] => through("\n"),
                    [b'/', b'*', ..] => through("*/"),
                    [b'"', ..] if before.trim_end_matches('#').ends_with('r') => {
                        let hashes = &before[before.trim_end_matches('#').len()..];
                        through(&["\"", hashes].concat())
                    }
                    [b'"', ..] | [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => quoted_length(rest),
                    _ => 1,
                };
        }
    })
}

fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while bytes.get(at).is_some_and(|&byte| byte != bytes[0]) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
