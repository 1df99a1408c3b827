//! Finds the fix for a common mistake in a line of TOML.

use serde::de::DeserializeOwned;

/// Each mistake's advice, and the rewrite of a line that mends it.
type Remedy = (&'static str, fn(&str) -> Option<String>);

const REMEDIES: [Remedy; 7] = [
    ("use straight quotes", |line| Some(straightened(line))),
    ("put a path with backslashes in single quotes", |line| Some(literal(&straightened(line)))),
    ("replace the invisible character with a space", |line| {
        Some(line.replace(['\u{a0}', '\u{3000}'], " ").replace(['\u{200b}', '\u{feff}'], ""))
    }),
    ("start a comment with #", |line| {
        Some(format!("#{}", line.trim().strip_prefix("//").or(line.trim().strip_prefix(';'))?))
    }),
    ("put = between a key and its value", |line| {
        line.split_once(": ")
            .filter(|(key, _)| !key.contains('='))
            .map(|(key, value)| format!("{key} = {value}"))
    }),
    ("write true, false and numbers bare, in lower case", |line| {
        with_value(line, |value| value.trim_matches(['"', '\'']).to_lowercase())
    }),
    ("put text in quotes, and a list in brackets", |line| with_value(line, quoted)),
];

/// The last remedy again, for a key that takes a list.
const AS_LIST: Remedy =
    (REMEDIES[6].0, |line| with_value(&literal(line), |value| format!("[{}]", quoted(value))));

fn straightened(line: &str) -> String {
    line.replace(['“', '”', '„', '«', '»'], "\"").replace(['‘', '’'], "'")
}

/// Rewrites each `"…"` that has a backslash as `'…'`, in which a backslash is no escape.
fn literal(line: &str) -> String {
    let parts = line.split('"').enumerate().map(|(index, part)| match index % 2 {
        0 => part.to_owned(),
        _ if !part.contains('\\') || part.contains(r"\\") && !part.starts_with(r"\\") => {
            format!("\"{part}\"")
        }
        _ if part.contains('\'') => format!("\"{}\"", part.replace('\\', "/")),
        _ => format!("'{part}'"),
    });
    parts.collect()
}

fn quoted(value: &str) -> String {
    match value.starts_with(['"', '\'', '[', '{']) {
        true => value.to_owned(),
        false => literal(&format!("\"{value}\"")),
    }
}

fn with_value(line: &str, rewrite: impl Fn(&str) -> String) -> Option<String> {
    let (key, value) = line.split_once('=')?;
    let value = value.split(" #").next().unwrap_or(value);
    Some(format!("{} = {}", key.trim_end(), rewrite(value.trim())))
}

fn advice(what: &str, mended: &str) -> String {
    let key = mended.to_lowercase();
    // The message may end in a log, so it repeats no line that could hold a secret.
    let is_secret =
        ["password", "token", "proxy", "secret", "key", "@"].iter().any(|it| key.contains(it));
    if is_secret { what.to_owned() } else { format!("{what}: {}", mended.trim()) }
}

/// The index of the line that an error is about.
pub fn line_of(text: &str, error: &toml::de::Error) -> usize {
    crate::text::prefix(text, error.span().map_or(0, |span| span.start)).matches('\n').count()
}

/// Says how to mend the line with this index, if a rewrite of it is accepted.
pub fn fix<T: DeserializeOwned>(text: &str, index: usize) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let line = *lines.get(index)?;
    REMEDIES.iter().chain([&AS_LIST]).find_map(|(what, rewrite)| {
        let mended = rewrite(line).filter(|it| it != line)?;
        let whole = [&lines[..index], &[&*mended], &lines[index + 1..]].concat().join("\n");
        let is_accepted = match toml::from_str::<T>(&whole) {
            Ok(_) => escaped_path(&whole).is_none_or(|(at, _)| at != index),
            Err(error) => line_of(&whole, &error) != index,
        };
        is_accepted.then(|| advice(what, &mended))
    })
}

/// Finds a Windows path such as `"C:\temp"`, which is valid TOML but holds a tab. Returns the index
/// of its line, and how to mend it.
pub fn escaped_path(text: &str) -> Option<(usize, String)> {
    let is_damaged = |written: &str| {
        let is_path = mortise_text::path::has_drive(written)
            || [r"~\", r".\", r"..\"].iter().any(|it| written.starts_with(it));
        is_path && written.replace(r"\\", "").contains('\\')
    };
    text.lines().enumerate().find_map(|(index, line)| {
        // Inside a comment or single quotes, a backslash does no harm.
        let parts: Vec<_> = line.split('"').collect();
        let mut strings = parts.chunks_exact(2).take_while(|pair| !pair[0].contains(['#', '\'']));
        strings
            .any(|pair| is_damaged(pair[1]))
            .then(|| (index, advice(REMEDIES[1].0, &literal(line))))
    })
}

#[cfg(test)]
mod tests {
    use crate::file::{File, parse};

    fn message(line: &str) -> String {
        let text = format!("[plugins.a]\r\n{line}\r\n");
        parse::<File>(text.as_bytes()).map(drop).map_or_else(|it| it.to_string(), |()| "ok".into())
    }

    #[test]
    fn a_common_mistake_gets_the_line_that_mends_it() {
        for (line, mended) in [
            (r#"path = "C:\Users\ada\a.wasm""#, r"path = 'C:\Users\ada\a.wasm'"),
            (r#"path = "C:\temp\new.wasm""#, r"path = 'C:\temp\new.wasm'"),
            (r#"path = "C:\Users\o'neil""#, r#"path = "C:/Users/o'neil""#),
            (r#"grants.files = ["a", "D:\src\"]"#, r#"grants.files = ["a", 'D:\src\']"#),
            (r#"grants.files = "D:\src""#, r"grants.files = ['D:\src']"),
            ("path = “a.wasm”", r#"path = "a.wasm""#),
            (r"path = “C:\Users\a”", r"path = 'C:\Users\a'"),
            ("path = ‘a.wasm’", "path = 'a.wasm'"),
            ("path = Plugins/a.wasm", r#"path = "Plugins/a.wasm""#),
            ("enabled = False", "enabled = false"),
            ("enabled = \"false\"", "enabled = false"),
            ("enabled: false", "enabled = false"),
            ("enabled\u{a0}= false", "enabled = false"),
            ("grants.files = \"~/a\"", r#"grants.files = ["~/a"]"#),
            ("// a note", "# a note"),
        ] {
            let message = message(line);
            assert!(
                message.starts_with("line 2: ") && message.ends_with(&format!(": {mended}")),
                "{message}"
            );
        }
    }

    #[test]
    fn a_correct_path_passes_and_no_secret_is_repeated() {
        for line in [r#"path = "C:\\temp""#, r"path = 'C:\temp'", r#"# path = "C:\temp""#] {
            assert_eq!(message(line), "ok");
        }
        let message = message("http.password = “hunter2”");
        assert!(
            message.ends_with("use straight quotes") && !message.contains("hunter2"),
            "{message}"
        );
    }
}
