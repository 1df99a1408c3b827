//! What a path says about a source file. Paths have `/` between their components.

pub use mortise_text::path::{
    ancestors, directory, ends_with, extension, file_name, is_absolute, is_within, join,
    join_in_tree, relative_to, with_forward_slashes, without_extension,
};

/// How many directories two paths share from the top.
pub fn shared_depth(a: &str, b: &str) -> usize {
    directory(a).split('/').zip(directory(b).split('/')).take_while(|(a, b)| a == b).count()
}

/// Splits `file:line`.
pub fn with_line(place: &str) -> Option<(&str, u32)> {
    let (file, line) = place.trim().rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// Whether the file is a C or C++ header, which is compiled only as part of its includers.
pub fn is_header(path: &str) -> bool {
    path.ends_with(".h")
        || matches!(extension(path), "hpp" | "hh" | "hxx" | "h++" | "inl" | "ipp" | "tcc" | "cuh")
}

pub fn is_assembly(path: &str) -> bool {
    matches!(extension(path), "S" | "s" | "sx")
}

pub fn is_cpp_source(path: &str) -> bool {
    matches!(extension(path), "cc" | "cpp" | "cxx" | "c++" | "C" | "cu" | "hip" | "ino")
}

/// Whether the file's name matches one of these globs.
pub fn matches_any(path: &str, patterns: &[impl AsRef<str>]) -> bool {
    let name = file_name(path);
    // Nearly every pattern ends in a plain letter, which rules out most names at once.
    let may_match = |pattern: &&str| {
        let last = pattern.as_bytes().last().filter(|it| it.is_ascii_alphanumeric());
        last.is_none() || pattern.starts_with('!') || last == name.as_bytes().last()
    };
    patterns.iter().map(AsRef::as_ref).filter(may_match).any(|it| fast_glob::glob_match(it, name))
}

/// The directory of examples, benchmarks or scripts that a file is in. Nothing outside imports those.
pub fn side_directory(path: &str) -> Option<&str> {
    let is_side = |part: &str| {
        matches!(
            part,
            "example"
                | "examples"
                | "sample"
                | "samples"
                | "demo"
                | "demos"
                | "bench"
                | "benches"
                | "benchmark"
                | "benchmarks"
                | "docs"
                | "fixtures"
                | "scripts"
                | "testutils"
        )
    };
    let mut end = 0;
    directory(path).split('/').find_map(|part| {
        end += part.len() + 1;
        is_side(part).then(|| &path[..end])
    })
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
