//! Paths as agents on any system record them, compared with `/` between their parts.

use mortise_text::path;

/// Without a directory, a word is taken for a file only with one of these endings.
const EXTENSIONS: &str = "c cc cfg conf cpp cs css csv dart ex go gradle h hpp html ini java js json jsx \
    kt lock log lua md mjs php pl png proto ps1 py rb rs rst scala scss sh sql svelte svg swift tf toml ts \
    tsx txt vue xml yaml yml zig";

/// Whether the path is absolute on Unix or on Windows.
pub fn is_absolute(path: &str) -> bool {
    path::is_absolute(&path::with_forward_slashes(path))
}

/// Resolves `path` against `directory`. Either may use `\`, and a `..` above the top is dropped.
pub fn resolve(directory: &str, path: &str) -> String {
    let joined =
        path::join(&path::with_forward_slashes(directory), &path::with_forward_slashes(path));
    path::without_leading_parents(&joined).to_owned()
}

/// Normalizes a directory for comparison. A Windows path is also put in lower case.
pub fn normalize(directory: &str) -> String {
    let plain = resolve("", directory);
    if path::has_drive(directory) { plain.to_lowercase() } else { plain }
}

/// Whether `path` is `directory` or lies below it.
///
/// `/` stands for every path, including those with a drive.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory == "/" || path::is_within(path, directory)
}

/// The path that a `file:` URL names. Any other text is returned as it is.
pub fn of_url(text: &str) -> String {
    let Some((_, rest)) = text.split_once("://") else { return text.to_owned() };
    let path = percent_encoding::percent_decode_str(&rest[rest.find('/').unwrap_or(0)..]);
    let path = path.decode_utf8_lossy();
    path.strip_prefix('/').filter(|it| path::has_drive(it)).unwrap_or(&path).to_owned()
}

/// Whether `wanted` occurs in `path` as whole components.
pub fn has_whole_parts(path: &str, wanted: &str) -> bool {
    path.match_indices(wanted).any(|(at, _)| {
        let (before, after) = (&path[..at], &path[at + wanted.len()..]);
        (before.is_empty() || before.ends_with('/') || wanted.starts_with('/'))
            && (after.is_empty() || after.starts_with('/'))
    })
}

/// Finds the words in prose or in a command that look like file names.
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
        assert_eq!((normalize("C:\\Dev\\"), normalize("/")), ("c:/dev".to_owned(), "/".to_owned()));
    }

    #[test]
    fn files_are_told_from_versions_members_and_links() {
        let text = "See src/auth.ts:12, `cart.ts` and @ci/.env. Not v2.10.3, e.g. Date.now() or https://a.io/b.js.";
        assert_eq!(named_in(text).collect::<Vec<_>>(), ["src/auth.ts", "cart.ts", "ci/.env"]);
    }
}
