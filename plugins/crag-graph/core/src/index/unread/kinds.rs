//! What a file's name says about whether it can call or name a function.
//!
//! An unlisted extension counts as code, so that a file in an unknown language is still reported.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::{paths, word_list};

#[derive(Clone, Copy, PartialEq)]
pub enum ContentKind {
    Code,
    /// Prose, plain data, or a binary format.
    Data,
    /// Only its tags, scripts and template expressions can name a function.
    Html,
    /// It is code if it is small, as a layout or a bean definition is, and data otherwise.
    Xml,
    /// Only its linker options can name a function. Its other words are mostly file names.
    BuildFile,
    /// It is a build file if it defines Autoconf's macros, and code otherwise.
    M4,
    /// The name has no extension, so the content decides.
    NoEnding,
}

const DATA_ENDINGS: &str = "\
    md markdown rst txt text adoc asciidoc asc org pod rdoc tex texi texinfo bib man rtf po pot \
    json jsonc json5 jsonl ndjson geojson har yaml yml toml ini cfg conf config properties env \
    csv tsv dat lock sum log out map snap golden plist strings xlf xliff resx sarif lcov gcov \
    css scss sass less svg dot dts dtsi dtso dtb dtbo overlay hex ihex srec pem crt cer der key pub \
    patch diff cocci orig rej bak swp tmp \
    png jpg jpeg gif bmp ico webp tif tiff psd pbm pgm ppm eps ps pdf doc docx xls xlsx ppt pptx odt \
    mp3 mp4 wav ogg flac avi mov mkv webm ttf otf woff woff2 eot \
    zip gz tgz bz2 xz zst 7z rar tar jar war whl deb rpm iso img \
    o a so ko obj lib dll dylib exe elf bin pdb class pyc pyo wasm rlib rmeta mo \
    db sqlite parquet npy npz pkl pt onnx safetensors h5";

/// The names of prose files. They may have any suffix, as in `COPYING.LIB` and `LICENSE-MIT`.
const PROSE_NAMES: &str = "README LICENSE LICENCE COPYING COPYRIGHT NOTICE AUTHORS CREDITS \
    MAINTAINERS CHANGES CHANGELOG ChangeLog Changelog NEWS TODO INSTALL THANKS Kconfig";
const BUILD_NAMES: &str = "Makefile makefile GNUmakefile Kbuild CMakeLists meson BUILD BUCK";
/// Autoconf's helpers. Like its macros, they hold small test programs that no build links.
const AUTOCONF_NAMES: &str = "configure.in config.guess config.sub config.status";
/// The names of programs that have neither an extension nor a `#!` line.
const CODE_NAMES: &str = "Rakefile Gemfile Guardfile Vagrantfile Podfile Fastfile Jenkinsfile \
    Snakefile Tiltfile SConstruct SConscript wscript";
/// A template is of the kind that it makes: `README.md.in` is prose, and `config.h.in` is code.
const TEMPLATE_ENDINGS: [&str; 5] = ["in", "dist", "example", "sample", "template"];
const PROSE_DIRECTORIES: [&str; 4] = ["doc", "docs", "Documentation", "man"];

pub fn of(path: &str) -> ContentKind {
    static DATA: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| DATA_ENDINGS.split_whitespace().collect());
    let name = paths::file_name(path);
    let ending = ending(name).to_ascii_lowercase();
    let stem = name.split(['.', '-']).next().unwrap_or(name);
    let is_documentation = || path.split('/').any(|part| PROSE_DIRECTORIES.contains(&part));
    match ending.as_str() {
        "mk" | "mak" | "cmake" | "gn" | "gni" | "bzl" | "ninja" | "ac" => ContentKind::BuildFile,
        _ if word_list::has(BUILD_NAMES, stem) || word_list::has(AUTOCONF_NAMES, name) => {
            ContentKind::BuildFile
        }
        _ if word_list::has(CODE_NAMES, name) => ContentKind::Code,
        _ if word_list::has(PROSE_NAMES, stem) => ContentKind::Data,
        _ if name.starts_with(".env") || name.ends_with('~') || name.ends_with("defconfig") => {
            ContentKind::Data
        }
        "" => ContentKind::NoEnding,
        ending if TEMPLATE_ENDINGS.contains(&ending) => of(paths::without_extension(path)),
        // Manual pages, rotated logs and licences such as `GPL-2.0`.
        ending if ending.bytes().all(|byte| byte.is_ascii_digit()) => ContentKind::Data,
        ending if DATA.contains(ending) => ContentKind::Data,
        "html" | "htm" | "xhtml" => ContentKind::Html,
        "xml" | "sgml" | "inc" if is_documentation() => ContentKind::Data,
        "xml" => ContentKind::Xml,
        "m4" => ContentKind::M4,
        _ => ContentKind::Code,
    }
}

pub fn is_data(path: &str) -> bool {
    of(path) == ContentKind::Data
}

/// Whether the file's language treats `Title` and `title` as the same function.
pub fn ignores_case(path: &str) -> bool {
    const ENDINGS: &str = "php phtml sql pls pks pkb ps1 psm1 bat cmd vb vbs bas asp \
        f for f77 f90 f95 f03 f08 pas adb ads cob cbl";
    let ending = ending(paths::file_name(path));
    ENDINGS.split_whitespace().any(|it| it.eq_ignore_ascii_case(ending))
}

/// The reason to give for a file that no grammar takes.
pub fn unknown_kind(path: &str) -> String {
    match (of(path), ending(paths::file_name(path))) {
        (ContentKind::BuildFile, _) => "a build file".to_owned(),
        (_, "") => "no ending".to_owned(),
        (_, ending) => format!("unknown ending .{ending}"),
    }
}

/// Globs for every file but plain data, of which a tree may hold millions. A later glob wins.
pub fn walk_patterns() -> impl Iterator<Item = String> {
    let data = DATA_ENDINGS.split_whitespace().map(|ending| format!("!*.{ending}"));
    std::iter::once("*".to_owned()).chain(data)
}

/// The extension of a file name. A leading dot, as in `.bashrc`, does not start one.
fn ending(name: &str) -> &str {
    name.trim_start_matches('.').rsplit_once('.').map_or("", |(_, ending)| ending)
}
