//! The build systems that choose C sources and that we do not evaluate.

use std::collections::BTreeMap;

use mortise_cmake::esp_idf::MANIFEST;

use crate::paths;

/// Each build system with its file names. If a directory has several, the first is reported.
const SYSTEMS: [(&str, &[&str]); 17] = [
    ("CMake", &["CMakeLists.txt"]),
    ("Meson", &["meson.build"]),
    ("automake", &["Makefile.am", "GNUmakefile.am"]),
    ("Autoconf", &["configure.ac"]),
    ("Bazel", &["BUILD.bazel", "BUILD", "MODULE.bazel"]),
    ("GN", &["BUILD.gn"]),
    ("SCons", &["SConstruct", "SConscript"]),
    ("Buck", &["BUCK"]),
    ("Soong", &["Android.bp"]),
    ("GYP", &["*.gyp"]),
    ("Waf", &["wscript"]),
    ("xmake", &["xmake.lua"]),
    ("Premake", &["premake5.lua"]),
    ("Zig", &["build.zig"]),
    ("PlatformIO", &["platformio.ini"]),
    ("MSBuild", &["*.vcxproj"]),
    ("an IDE's project", &["*.uvprojx", "*.ewp", ".cproject"]),
];

pub fn patterns() -> impl Iterator<Item = &'static str> {
    SYSTEMS.iter().flat_map(|(_, patterns)| patterns.iter().copied()).chain(["*.cmake", MANIFEST])
}

pub fn is_input(path: &str) -> bool {
    system_of(path).is_some() || path.ends_with(".cmake") || paths::file_name(path) == MANIFEST
}

fn system_of(path: &str) -> Option<usize> {
    let name = paths::file_name(path);
    let matches = |pattern: &&str| match pattern.strip_prefix('*') {
        Some(ending) => name.ends_with(ending),
        None => name == *pattern,
    };
    SYSTEMS.iter().position(|(_, patterns)| patterns.iter().any(matches))
}

/// The outermost directories that have such a build file, each with its system's name.
pub fn among(files: &[String]) -> Vec<(String, String)> {
    let mut systems: BTreeMap<&str, usize> = BTreeMap::new();
    for (path, system) in files.iter().filter_map(|path| Some((path, system_of(path)?))) {
        let first = systems.entry(paths::directory(path)).or_insert(system);
        *first = system.min(*first);
    }
    let is_outermost = |directory: &str| {
        std::iter::successors(Some(directory), |it| (!it.is_empty()).then(|| paths::directory(it)))
            .skip(1)
            .all(|outer| !systems.contains_key(outer))
    };
    (systems.iter().filter(|(directory, _)| is_outermost(directory)))
        .map(|(directory, &system)| ((*directory).to_owned(), SYSTEMS[system].0.to_owned()))
        .collect()
}
