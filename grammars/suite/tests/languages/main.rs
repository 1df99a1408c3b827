//! The one test binary of all tree-sitter grammars.

mod bad_input;
mod conditions;
mod constructs;
mod limits;
mod matcher;
mod samples;

use grammar_suite::{Grammar, render};
use mortise_sdk::outline::{Outline, Refusal};

fn parse(file_name: &str, content: impl AsRef<[u8]>) -> Result<Outline, Refusal> {
    let outline = (Grammar::of(file_name).unwrap().parse)(file_name, content.as_ref())?;
    assert_is_sound(&outline);
    Ok(outline)
}

/// What `wit/outline.wit` promises of every outline.
fn assert_is_sound(outline: &Outline) {
    let texts = outline.texts();
    let guards = outline.guards.len() as u32;
    assert!(outline.scoping.is_some() && texts[0].is_empty());
    for (earlier, guard) in (0..).zip(&outline.guards) {
        assert!(guard.parent <= earlier && !texts[guard.expression as usize].is_empty());
    }
    for (earlier, item) in (0..).zip(&outline.definitions) {
        assert!(item.within <= earlier && item.guard <= guards);
        assert!(
            1 <= item.first_line && item.first_line <= item.line && item.line <= item.last_line
        );
        assert!(!texts[item.name as usize].is_empty());
        assert!(!texts[item.signature as usize].contains('\n'));
    }
    let mut names = std::collections::HashMap::new();
    for usage in &outline.usages {
        assert!(usage.within as usize <= outline.definitions.len() && usage.guard <= guards);
        assert_eq!(*names.entry(texts[usage.name as usize]).or_insert(usage.name), usage.name);
    }
}

/// The rendered outline on one line, without line numbers, signatures and comments.
fn summary(file_name: &str, source: &str) -> String {
    let text = render(&parse(file_name, source).unwrap());
    let lines = text.lines().map(|line| {
        let line = line.split("  `").next().unwrap().trim_start();
        line.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '-').trim()
    });
    lines.collect::<Vec<_>>().join("; ")
}

/// Each case is a file's name, its text with ` / ` for a line break, and its summary.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|&(name, source, expected)| {
        let given = summary(name, &(source.replace(" / ", "\n") + "\n"));
        (given != expected).then(|| format!("{name}: {source}\n  gave {given}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
