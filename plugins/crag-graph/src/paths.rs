//! Paths relative to the workspace, with `/` between their parts.

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem)
}

fn extension(path: &str) -> &str {
    path[without_extension(path).len()..].trim_start_matches('.')
}

/// Whether `path` is `directory` or lies below it. Everything lies below the empty path.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory.is_empty()
        || path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether `path` ends with the whole parts of `tail`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// `path` as seen from `directory`, with no `.` or `..`. None if it leaves the workspace.
pub fn join(directory: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in directory.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A path as a user wrote it, absolute or not, made relative to `root`.
pub fn relative(root: &str, path: &str) -> Option<String> {
    let (root, path) = (root.replace('\\', "/"), path.replace('\\', "/"));
    match path
        .strip_prefix(root.trim_end_matches('/'))
        .filter(|_| is_within(&path, root.trim_end_matches('/')))
    {
        Some(rest) => join("", rest),
        None if path.starts_with('/') => None,
        None => join("", &path),
    }
}

/// How many directories two paths share from the top.
pub fn nearness(a: &str, b: &str) -> usize {
    directory(a).split('/').zip(directory(b).split('/')).take_while(|(a, b)| a == b).count()
}

/// The parts of `file:line`, as replies write a place.
pub fn with_line(place: &str) -> Option<(&str, u32)> {
    let (file, line) = place.trim().rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// A header is compiled only as part of the files that include it.
pub fn is_header(path: &str) -> bool {
    path.ends_with(".h")
        || matches!(extension(path), "hpp" | "hh" | "hxx" | "h++" | "inl" | "ipp" | "tcc")
}

pub fn is_cpp_source(path: &str) -> bool {
    matches!(extension(path), "cc" | "cpp" | "cxx" | "c++" | "C")
}

/// Whether the file's name matches one of these globs.
pub fn matches_any(path: &str, patterns: &[impl AsRef<str>]) -> bool {
    let name = file_name(path);
    patterns.iter().any(|pattern| fast_glob::glob_match(pattern.as_ref(), name))
}

/// Whether the usual conventions make this a file of tests.
pub fn is_test(path: &str) -> bool {
    let stem = file_name(without_extension(path));
    let is_test_directory =
        |part| matches!(part, "test" | "tests" | "__tests__" | "spec" | "testdata");
    directory(path).split('/').any(is_test_directory)
        || stem.starts_with("test_")
        || ["_test", "_unittest", "_spec", ".test", ".spec", "Test", "Tests"]
            .iter()
            .any(|end| stem.ends_with(end))
}
