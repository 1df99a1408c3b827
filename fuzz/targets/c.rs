//! A C file, which is also scanned for the directives of C++ and C#, and read as assembly.

#![no_main]

use std::collections::HashMap;

use mortise_c_scanner::{Dialect, parse, preprocess};
use mortise_fuzz::{as_utf16, last_line, unix_text, with_bom, with_crlf};
use mortise_sdk::outline::{Outline, plain_source};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Ok(outline) = parse("a.c", data) else { return };
    let source = plain_source(data);
    check_outline(&outline, last_line(&source));
    _ = parse("a.h", data);
    grammar_assembly::parse("a.S", data)
        .iter()
        .for_each(|it| check_outline(it, last_line(&source)));
    check_views(&String::from_utf8_lossy(&source));

    let Some(text) = unix_text(data) else { return };
    assert_eq!(parse("a.c", with_bom(text).as_bytes()).unwrap(), outline);
    assert_eq!(parse("a.c", &as_utf16(text)).unwrap(), outline);
    assert_eq!(places(&parse("a.c", with_crlf(text).as_bytes()).unwrap()), places(&outline));
}

/// What `wit/` asks of any outline.
fn check_outline(outline: &Outline, lines: u32) {
    let texts = outline.texts();
    assert_eq!(texts[0], "");
    let is_line = |line: u32| (1..=lines).contains(&line);
    let is_sound = |strings: &[u32], line: u32, guard: u32| {
        strings.iter().all(|&text| (text as usize) < texts.len())
            && is_line(line)
            && guard as usize <= outline.guards.len()
    };
    for (it, id) in outline.guards.iter().zip(1_u32..) {
        assert!(is_sound(&[it.expression], it.line, it.parent) && it.parent < id, "{it:?}");
    }
    for it in &outline.regions {
        assert!(is_sound(&[], it.first_line, it.guard), "{it:?}");
        assert!((it.first_line..=lines).contains(&it.last_line), "{it:?}");
    }
    for (it, id) in outline.definitions.iter().zip(1_u32..) {
        let strings = [it.name, it.owner, it.value, it.signature, it.comment];
        assert!(is_sound(&strings, it.line, it.guard) && it.within < id, "{it:?}");
        assert!(is_line(it.first_line), "{it:?}");
        assert!((it.first_line..=lines).contains(&it.last_line), "{it:?}");
    }
    let mut shared = HashMap::new();
    for it in &outline.usages {
        assert!(is_sound(&[it.name, it.qualifier], it.line, it.guard), "{it:?}");
        assert!(it.within as usize <= outline.definitions.len(), "{it:?}");
        // Names that are not UTF-8 may come out alike.
        let name = texts[it.name as usize];
        assert!(*shared.entry(name).or_insert(it.name) == it.name || name.contains('\u{fffd}'));
    }
    for it in &outline.dependencies {
        assert!(is_sound(&[it.path, it.name, it.alias], it.line, it.guard), "{it:?}");
    }
    for it in &outline.macros {
        assert!(is_sound(&[it.name, it.body], it.line, it.guard), "{it:?}");
    }
}

fn check_views(source: &str) {
    let line_ends = |text: &str| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>();
    for dialect in [Dialect::Cpp, Dialect::CSharp] {
        let Ok((mut outline, views)) = preprocess(source, dialect) else { continue };
        mortise_c_scanner::assign_leftovers(&mut outline);
        check_outline(&outline, last_line(source.as_bytes()));
        assert!(!views.is_empty());
        for view in &views {
            assert_eq!((view.len(), line_ends(view)), (source.len(), line_ends(source)));
        }
    }
}

/// The name, line and guard of each definition and usage.
fn places(outline: &Outline) -> Vec<(&str, u32, u32)> {
    let texts = outline.texts();
    let definitions = outline.definitions.iter().map(|it| (it.name, it.line, it.guard));
    let usages = outline.usages.iter().map(|it| (it.name, it.line, it.guard));
    definitions
        .chain(usages)
        .map(|(name, line, guard)| (texts[name as usize], line, guard))
        .collect()
}
