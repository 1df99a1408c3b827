//! Paths as agents on any system record them, compared with `/` between their parts.

/// Without a directory, a word is taken for a file only with one of these endings.
const EXTENSIONS: &str = "c cc cfg conf cpp cs css csv dart ex go gradle h hpp html ini java js json jsx \
    kt lock log lua md mjs php pl png proto ps1 py rb rs rst scala scss sh sql svelte svg swift tf toml ts \
    tsx txt vue xml yaml yml zig";

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// `path` as seen from `directory`, with no `.`, `..` or closing slash.
pub fn resolve(directory: &str, path: &str) -> String {
    let base = if is_absolute(path) { "" } else { directory };
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split(['/', '\\']).chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let is_rooted = if base.is_empty() { path } else { base }.starts_with(['/', '\\']);
    [if is_rooted { "/" } else { "" }, &parts.join("/")].concat()
}

/// The form in which directories are compared. Windows ignores case.
pub fn comparable(directory: &str) -> String {
    let plain = resolve("", directory);
    if has_drive(directory) { plain.to_lowercase() } else { plain }
}

/// Whether `path` is `directory` or lies below it.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory == "/"
        || path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether `wanted` occurs in `path` as whole parts.
pub fn has_whole_parts(path: &str, wanted: &str) -> bool {
    path.match_indices(wanted).any(|(at, _)| {
        let (before, after) = (&path[..at], &path[at + wanted.len()..]);
        (before.is_empty() || before.ends_with('/') || wanted.starts_with('/'))
            && (after.is_empty() || after.starts_with('/'))
    })
}

/// The files that prose or a command names.
pub fn named_in(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/\\._-@+".contains(byte);
    let mut done = 0;
    memchr::memchr_iter(b'.', bytes).filter_map(move |dot| {
        if dot < done || !bytes.get(dot + 1)?.is_ascii_alphabetic() {
            return None;
        }
        let start = dot - bytes[..dot].iter().rev().take_while(is_in_path).count();
        done = dot + bytes[dot..].iter().take_while(is_in_path).count();
        let word = text[start..done].trim_start_matches('@').trim_end_matches(['.', '-']);
        let (stem, extension) = word.rsplit_once('.')?;
        let has_directory = stem.contains('/')
            && extension.len() <= 8
            && extension.bytes().all(|it| it.is_ascii_alphanumeric());
        let is_file =
            has_directory || (!stem.is_empty() && EXTENSIONS.split(' ').any(|it| it == extension));
        (is_file && !word.starts_with("//") && word.len() <= 300).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_any_system_are_resolved() {
        assert_eq!(resolve("/a/b/", "./c/../../d.ts"), "/a/d.ts");
        assert_eq!(resolve("/a", "C:\\Dev\\x.ts"), "C:/Dev/x.ts");
        assert_eq!(
            (comparable("C:\\Dev\\"), comparable("/")),
            ("c:/dev".to_owned(), "/".to_owned())
        );
    }

    #[test]
    fn files_are_told_from_versions_members_and_links() {
        let text = "See src/auth.ts:12, `cart.ts` and @ci/.env. Not v2.10.3, e.g. Date.now() or https://a.io/b.js.";
        assert_eq!(named_in(text).collect::<Vec<_>>(), ["src/auth.ts", "cart.ts", "ci/.env"]);
    }
}
