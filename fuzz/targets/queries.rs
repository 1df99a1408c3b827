//! A query on the first line, and the text that it is to be found in.

#![no_main]

use std::sync::LazyLock;

use history::fuzz::{self as past, redact, snippet};
use opengrok::fuzz::{Field, PathFilter, Query, Scope, Search, clean_path, pattern, served};
use regex::Regex;

const SNIPPET_CHARS: usize = 200;

/// It names no line, so the plugin must read the file and the query to find them.
const ONE_FILE: &[u8] = br#"{"time": 1, "resultCount": 1, "results": {"/shop/src/cart.c": []}}"#;

/// How the server splits ASCII text.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[a-z_][a-z0-9_]*|[0-9]+\.[0-9]+|[0-9]+").unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(input: &str) {
    let (typed, text) = input.split_once('\n').unwrap_or((input, input));
    check_history(typed, text);
    check_redaction(input);
    check_path(typed);
    check_search(typed, text);
    check_pattern(typed, text);
}

fn check_history(typed: &str, text: &str) {
    let first = past::Query::parse(typed);
    for query in first.loosened().into_iter().chain([first]) {
        assert!(query.root.wanted().iter().all(|&leaf| leaf < query.leaves.len()));
        let spellings = query.leaves.iter().flat_map(|it| &it.pattern.phrases).flat_map(|it| &it.0);
        for term in spellings.flat_map(|it| &it.terms) {
            assert!(!term.contains(['"', ' ']), "{term:?} would be syntax to FTS5");
        }
        let shown = snippet::of(text, &query);
        assert!(shown.chars().count() <= SNIPPET_CHARS, "{shown}");
        let is_balanced = shown.matches('«').count() == shown.matches('»').count();
        assert!(is_balanced || text.contains(['«', '»']), "{shown}");
    }
}

fn check_redaction(text: &str) {
    let secret = format!("ghp_{}", "aB3".repeat(12));
    let leaky = format!("{text}\n{secret}");
    assert!(!redact::secrets(&leaky).ends_with(&secret), "earlier text hides a secret");
    let redacted = redact::secrets(text);
    assert!(redacted == text || redacted.contains(redact::MARK));
}

fn check_path(typed: &str) {
    let Ok(path) = clean_path(typed) else { return };
    assert!(path.is_empty() || path.split('/').all(|part| !matches!(part, "" | "." | "..")));
    assert_eq!(clean_path(&path).as_ref(), Ok(&path));
}

fn check_search(typed: &str, text: &str) {
    for field in [Field::Defs, Field::Refs, Field::Hist] {
        _ = Query::name(field, typed);
    }
    let scope = Scope::default();
    let by = |field| Search::new(Query::new(field, typed)?, &scope);
    let under = || -> mortise_sdk::Result<Search> {
        Ok(Search::new(Query::everything(), &scope)?.within(PathFilter::prefix(typed)?))
    };
    // A search of definitions would ask the host for an outline.
    let searches = [
        by(Field::Full),
        by(Field::Refs),
        by(Field::Path),
        Search::by_name(typed, &scope),
        under(),
    ];
    for search in searches.iter().flatten() {
        let results = served(ONE_FILE, text, async |_| search.first(1).await);
        for line in results.iter().flat_map(|it| &it.files).flat_map(|it| &it.lines) {
            assert!(line.text.get(line.mark.clone()).is_some(), "{:?} {:?}", line.text, line.mark);
        }
    }
}

/// The query finds every line that the pattern matches.
fn check_pattern(typed: &str, text: &str) {
    let Ok((regex, query)) = pattern::compile(typed) else { return };
    if query.field != Field::Full {
        return;
    }
    for line in text.lines().filter(|line| line.is_ascii() && regex.is_match(line)) {
        let lower = line.to_ascii_lowercase();
        let holds = |term: &str| TOKEN.find_iter(&lower).any(|it| matches(term, it.as_str()));
        let mut branches = query.terms.split(" OR ").map(|it| it.trim_matches(['(', ')']));
        assert!(branches.any(|it| it.split(' ').all(holds)), "{} misses {line:?}", query.terms);
    }
}

fn matches(term: &str, token: &str) -> bool {
    let word = term.trim_matches(['/', '.', '*']);
    match (term.starts_with('/'), term.trim_end_matches('/').ends_with('*')) {
        (true, true) => token.contains(word),
        (true, false) => token.ends_with(word),
        (false, true) => token.starts_with(word),
        (false, false) => token == word,
    }
}
