//! Paths as text, with `/` between their parts. Nothing here looks at a disk.

/// `path` as seen from `directory`, without `.` and `..`. The current directory is `""`.
pub fn join(directory: &str, path: &str) -> String {
    let directory = if is_absolute(path) { "" } else { directory };
    let is_rooted = directory.starts_with('/') || path.starts_with('/');
    let mut joined = String::with_capacity(directory.len() + path.len() + 1);
    for part in directory.split('/').chain(path.split('/')) {
        let (parent, last) = split(&joined);
        match part {
            "" | "." => {}
            ".." if !matches!(last, "" | "..") => joined.truncate(parent.len()),
            ".." if is_rooted => {}
            _ => {
                joined.push_str(if joined.is_empty() { "" } else { "/" });
                joined.push_str(part);
            }
        }
    }
    if is_rooted {
        joined.insert(0, '/');
    }
    joined
}

/// The directory and the file name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

#[test]
fn dots_are_resolved() {
    for (directory, path, joined) in [
        ("a/b", "../c/./d.c", "a/c/d.c"),
        ("", "./", ""),
        ("a", "../../b", "../b"),
        ("/a", "../../b", "/b"),
        ("a", "/b//c/", "/b/c"),
        ("C:/a", "D:/b/../c", "D:/c"),
    ] {
        assert_eq!(join(directory, path), joined);
    }
}
