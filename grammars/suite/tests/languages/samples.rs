//! Each sample has definitions, calls and imports, and its whole outline is kept beside it.

use std::path::{Path, PathBuf};

use grammar_suite::{GRAMMARS, Grammar, render};

const SUITE: &str = env!("CARGO_MANIFEST_DIR");

/// The file name and the text of each sample.
pub fn samples() -> Vec<(String, String)> {
    let files = std::fs::read_dir(Path::new(SUITE).join("samples")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let read = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        (name, std::fs::read_to_string(path).unwrap())
    };
    paths.iter().map(read).collect()
}

#[test]
fn each_sample_gives_its_outline() {
    for (name, source) in samples() {
        let outline = crate::parse(&name, source).unwrap();
        expect_test::expect_file![format!("{SUITE}/outlines/{name}.txt")]
            .assert_eq(&render(&outline));
    }
}

#[test]
fn each_language_shows_definitions_calls_and_imports() {
    for language in GRAMMARS.iter().map(|grammar| grammar.reads().name) {
        let is_shown = samples().iter().any(|(name, source)| {
            Grammar::of(name).unwrap().reads().name == language && {
                let outline = crate::parse(name, source).unwrap();
                let counts =
                    [outline.definitions.len(), outline.usages.len(), outline.dependencies.len()];
                !counts.contains(&0)
            }
        });
        assert!(is_shown, "{language} needs a sample");
    }
}

#[test]
fn each_grammar_is_in_the_suite_with_a_current_manifest() {
    let grammars = Path::new(SUITE).parent().unwrap();
    for grammar in GRAMMARS {
        let directory = grammars.join(grammar.reads().name);
        mortise_sdk::assert_manifest_is_current(
            directory.to_str().unwrap(),
            &(grammar.manifest)(),
            false,
        );
    }
    let directories = std::fs::read_dir(grammars).unwrap().map(|entry| entry.unwrap().path());
    let with_queries = directories.filter(|path| path.join("src/outline.scm").is_file());
    assert_eq!(with_queries.count(), GRAMMARS.len());
}

#[test]
fn the_readme_lists_each_pattern() {
    let readme = std::fs::read_to_string(format!("{SUITE}/../../README.md")).unwrap();
    for grammar in GRAMMARS {
        let endings = grammar.reads().patterns.into_iter().map(|it| it.replace('*', ""));
        let cell = format!("| `{}` |", endings.collect::<Vec<_>>().join(" "));
        assert!(readme.contains(&cell), "the table of languages lacks {cell}");
    }
}
