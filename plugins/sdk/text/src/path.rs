//! Paths as strings, with `/` between their components. Nothing here touches a file system.
//!
//! `std::path` follows the rules of the platform that it runs on, but these paths come from
//! indexes, servers and other machines. The functions that return a slice or a `bool` expect a
//! normalized path and never allocate.

use std::borrow::Cow;

use relative_path::RelativePath;

/// Splits `a/b/c.h` into `a/b` and `c.h`.
#[inline]
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Everything after the last `/`.
#[inline]
pub fn file_name(path: &str) -> &str {
    split(path).1
}

/// Everything before the last `/`, or `""` if there is none.
#[inline]
pub fn directory(path: &str) -> &str {
    split(path).0
}

/// The path itself, and then each directory above it, down to `""`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |it| (!it.is_empty()).then(|| directory(it)))
}

/// Everything after the last `.` of the file name, or `""`. For `.config` it is `config`.
#[inline]
pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The path without its [`extension`] and the dot before it.
#[inline]
pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem)
}

/// Whether `path` is `directory` or lies below it. Every path lies below `""`.
#[inline]
pub fn is_within(path: &str, directory: &str) -> bool {
    let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/') || directory == "/";
    directory.is_empty() || path.strip_prefix(directory).is_some_and(is_below)
}

/// Whether the last components of `path` are `tail`: `a/bc` ends with `bc`, but not with `c`.
#[inline]
pub fn ends_with(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// Whether the path starts with `/` or with a Windows drive.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// Whether the path starts like `C:/` or `C:\`.
pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// Replaces each `\` with `/`.
pub fn with_forward_slashes(path: &str) -> Cow<'_, str> {
    if path.contains('\\') { path.replace('\\', "/").into() } else { path.into() }
}

/// Resolves `path` against `directory`, and removes `.`, `..` and repeated slashes.
///
/// An absolute `path` replaces `directory`. A relative result may start with `..`, and the current
/// directory is `""`.
pub fn join(directory: &str, path: &str) -> String {
    let (start, rest) = if is_absolute(path) { (path, "") } else { (directory, path) };
    // A directory that starts with two slashes is a Windows share. In a path, they are a slip.
    let is_share = directory.starts_with("//") && is_within(start, directory);
    let top = match () {
        () if has_drive(start) => &start[..3],
        () if is_share => "//",
        () if start.starts_with('/') => "/",
        () => return join_normalized(start, rest),
    };
    [top, without_leading_parents(&join_normalized(&start[top.len()..], rest))].concat()
}

/// Resolves `path` against `directory` inside a tree, such as the workspace. Returns `None` if the
/// result would leave the tree.
///
/// `path` may use `\`, and is taken as relative even if it starts with a slash.
pub fn join_in_tree(directory: &str, path: &str) -> Option<String> {
    let joined = join_normalized(directory, &with_forward_slashes(path));
    (!is_within(&joined, "..")).then_some(joined)
}

/// Makes a path that a user typed relative to `root`. Returns `None` if it lies outside `root`. A
/// Windows root matches in any letter case.
pub fn relative_to(root: &str, path: &str) -> Option<String> {
    let (root, path) = (with_forward_slashes(root), with_forward_slashes(path));
    let ignores_case = has_drive(&root) || root.starts_with("//");
    let (root, path) = (root.trim_end_matches('/'), path.strip_prefix("//?/").unwrap_or(&path));
    let is_root = |start: &str| {
        start == root || (ignores_case && start.to_lowercase() == root.to_lowercase())
    };
    match path.split_at_checked(root.len()) {
        Some((start, rest)) if is_root(start) && is_within(path, start) => join_in_tree("", rest),
        _ if is_absolute(path) => None,
        _ => join_in_tree("", path),
    }
}

/// Turns `../../a` into `a`.
pub fn without_leading_parents(path: &str) -> &str {
    match path.trim_start_matches("../") {
        ".." => "",
        rest => rest,
    }
}

fn join_normalized(directory: &str, path: &str) -> String {
    RelativePath::new(directory).join_normalized(path).into_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_split_at_its_last_slash_and_dot() {
        let parts =
            |path| (directory(path), file_name(path), without_extension(path), extension(path));
        assert_eq!(parts("a/b.tar.gz"), ("a", "b.tar.gz", "a/b.tar", "gz"));
        assert_eq!(parts("a.d/Makefile"), ("a.d", "Makefile", "a.d/Makefile", ""));
        assert_eq!(parts(".config"), ("", ".config", "", "config"));
    }

    #[test]
    fn only_whole_components_match() {
        assert!(is_within("a/b", "a") && is_within("a", "a") && !is_within("ab", "a"));
        assert!(is_within("a", "") && is_within("/a", "/") && !is_within("a", "/"));
        assert!(ends_with("a/bc", "bc") && ends_with("bc", "bc") && !ends_with("a/bc", "c"));
    }

    #[test]
    fn dots_are_resolved() {
        for (directory, path, joined) in [
            ("a/b", "../c/./d.c", "a/c/d.c"),
            ("", "./", ""),
            ("a", "..", ""),
            ("a", "../../b", "../b"),
            ("../a", "../../b", "../../b"),
            ("/a", "../../b", "/b"),
            ("/a", "../..", "/"),
            ("a", "/b//c/", "/b/c"),
            ("C:/a", "D:/b/../c", "D:/c"),
            ("C:/a", "../../b", "C:/b"),
            ("//nas/team", "a/../b", "//nas/team/b"),
            ("/a", "//usr/b", "/usr/b"),
        ] {
            assert_eq!(join(directory, path), joined);
        }
    }

    #[test]
    fn a_path_cannot_leave_its_tree() {
        assert_eq!(join_in_tree("a/b", "..\\c.h").as_deref(), Some("a/c.h"));
        assert_eq!(join_in_tree("a", "/..b").as_deref(), Some("a/..b"));
        assert_eq!(join_in_tree("a", "../../a/b"), None);
        assert_eq!(relative_to("/w/", "/w/a/./b").as_deref(), Some("a/b"));
        assert_eq!(relative_to("C:\\w", "C:\\w\\a").as_deref(), Some("a"));
        assert_eq!(relative_to("C:/Wé", "\\\\?\\c:\\wÉ\\A").as_deref(), Some("A"));
        assert_eq!(relative_to("C:/w", "D:/w/a"), None);
        assert_eq!(relative_to("/w", "/W/a"), None);
        assert_eq!(relative_to("/w", "a").as_deref(), Some("a"));
        assert_eq!(relative_to("/w", "/work/a"), None);
    }
}
