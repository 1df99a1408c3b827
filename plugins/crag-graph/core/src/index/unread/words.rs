//! Finds the words of a file that has no outline.

use std::borrow::Cow;

use memchr::memmem;
use mortise_text::decode_source;
use rustc_hash::FxHashSet;

use super::kinds::{self, ContentKind};
use crate::Result;
use crate::index::postings::{Key, Occurs};

const MAX_BYTES: u32 = 64 << 20;
const MAX_XML_BYTES: u64 = 1 << 20;
/// This much is read first, to avoid reading all of a large binary file.
const HEAD_BYTES: u32 = 64 << 10;
/// Like git, look this far to tell text from binary.
const BINARY_PROBE: usize = 8000;

const LINKER_OPTIONS: [&str; 6] =
    ["-Wl,", "--wrap", "--defsym", "--entry", "--undefined", "EXPORTED_FUNCTIONS"];

pub enum WordScan {
    /// The file's words. The list is empty for prose, data and binary files.
    Words(Vec<(Key, Occurs)>),
    TooLarge,
}

/// Finds the words of a file. `read(n)` returns up to `n` bytes from its start.
pub fn search(path: &str, size: u64, read: impl Fn(u32) -> Result<Vec<u8>>) -> Result<WordScan> {
    let (kind, nothing) = (kinds::of(path), WordScan::Words(Vec::new()));
    if kind == ContentKind::Data || (kind == ContentKind::Xml && size > MAX_XML_BYTES) {
        return Ok(nothing);
    }
    let head = read(HEAD_BYTES)?;
    let Some(mut text) =
        as_text(&head).filter(|it| kind != ContentKind::NoEnding || is_program(it))
    else {
        return Ok(nothing);
    };
    if size > MAX_BYTES.into() {
        return Ok(WordScan::TooLarge);
    }
    let whole;
    if head.len() == HEAD_BYTES as usize {
        whole = read(MAX_BYTES)?;
        text = as_text(&whole).unwrap_or_default();
    }
    let code = match kind {
        ContentKind::BuildFile => linker_options(&text),
        ContentKind::M4 if text.contains("AC_DEFUN") => linker_options(&text),
        ContentKind::Html if is_generated_manual(&text) => Vec::new(),
        ContentKind::Html => without_prose(&text),
        _ => vec![&*text],
    };
    let ignores_case = kinds::ignores_case(path);
    let words: FxHashSet<&str> = code.into_iter().flat_map(split).collect();
    let mut postings: Vec<(Key, Occurs)> = (words.into_iter().map(Occurs::of))
        .map(|(key, spelling)| (key, if ignores_case { Occurs::IN_ANY_CASE } else { spelling }))
        .collect();
    postings.sort_unstable();
    postings.dedup();
    Ok(WordScan::Words(postings))
}

/// The identifiers in `text`.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| word.starts_with(|it: char| !it.is_ascii_digit()))
}

/// Decodes a file, or returns `None` if it is binary. A stray NUL, or UTF-16 without a byte order
/// mark, still counts as text.
fn as_text(content: &[u8]) -> Option<Cow<'_, str>> {
    let source = decode_source(content);
    let probe = &source.as_bytes()[..source.len().min(BINARY_PROBE)];
    if memchr::memchr(0, probe).is_none() {
        return Some(source);
    }
    let is_control = |byte: &u8| matches!(byte, 1..=8 | 14..=25 | 28..=31 | 127);
    (!probe.iter().any(is_control) && probe.iter().any(u8::is_ascii_alphabetic))
        .then(|| source.replace('\0', "").into())
}

/// Whether a file without an extension is a script or a C++ header.
fn is_program(text: &str) -> bool {
    let starts = ["#include <", "#include \"", "#ifndef ", "#pragma "];
    text.starts_with("#!")
        || text.starts_with("<?php")
        || text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
}

/// Whether a page was made from the sources, which it may list in full.
fn is_generated_manual(page: &str) -> bool {
    let Some((_, generator)) = page.split_once("name=\"generator\" content=\"") else {
        return false;
    };
    ["Doxygen", "GTK-Doc", "Docutils", "rustdoc", "javadoc"]
        .iter()
        .any(|it| generator.starts_with(it))
}

/// What follows each linker option, to the end of its line.
fn linker_options(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for option in LINKER_OPTIONS {
        let mut rest = text;
        while let Some(at) = memmem::find(rest.as_bytes(), option.as_bytes()) {
            let after = &rest[at + option.len()..];
            let line;
            (line, rest) = after.split_once('\n').unwrap_or((after, ""));
            // Emscripten names a function with an underscore before it.
            found.extend(split(line).flat_map(|word| [word, word.trim_start_matches('_')]));
        }
    }
    found
}

/// The tags and scripts of a page, and the text between them that has a template's braces.
fn without_prose(page: &str) -> Vec<&str> {
    let (mut code, mut rest) = (Vec::new(), page);
    while !rest.is_empty() {
        let (text, markup) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
        code.extend(text.find(['{', '}']).map(|_| text));
        let is_script = markup.get(..7).is_some_and(|it| it.eq_ignore_ascii_case("<script"));
        let end = match markup.as_bytes().get(1) {
            Some(b'%') => markup.find("%>"),
            Some(b'?') => markup.find("?>"),
            _ if is_script => {
                markup.as_bytes().windows(8).position(|it| it.eq_ignore_ascii_case(b"</script"))
            }
            _ => end_of_tag(markup),
        };
        let tag;
        (tag, rest) = markup.split_at(end.unwrap_or(markup.len()));
        code.push(tag);
    }
    code
}

/// An attribute may hold a `>`, as in `onclick="() => f()"`.
fn end_of_tag(markup: &str) -> Option<usize> {
    let mut quote = None;
    markup.bytes().position(|byte| {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    })
}
