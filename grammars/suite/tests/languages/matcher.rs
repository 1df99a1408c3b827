//! Compares our query matcher with tree-sitter's `QueryCursor`.
//!
//! tree-sitter reports every way in which a pattern fits a node, and ours reports one match. So
//! tree-sitter's matches at a node are merged first: a capture that repeats keeps all of its
//! nodes, and any other keeps the first.

use std::collections::{BTreeMap, BTreeSet};

use grammar_suite::{GRAMMARS, Grammar};
use mortise_grammar::Language;
use mortise_grammar::inspect::Capture;
use tree_sitter::{
    CaptureQuantifier, Parser, Query, QueryCursor, QueryMatch, QueryPredicate, QueryPredicateArg,
    StreamingIterator,
};

use crate::samples::samples;

type Span = (usize, usize);
/// The captured nodes, by the pattern's index and the node at which it matched.
type Matches = BTreeMap<(usize, Span), BTreeMap<Capture, BTreeSet<Span>>>;

fn our_matches(language: &Language, source: &str) -> Matches {
    let mut matches = Matches::new();
    for found in language.matches(source).unwrap() {
        let captures = matches.entry((found.pattern, (found.root.start, found.root.end)));
        let captures = captures.or_default();
        for (capture, node) in found.captures {
            captures.entry(capture).or_default().insert((node.start, node.end));
        }
    }
    matches
}

fn reference_matches(
    language: &Language,
    patterns: &[&str],
    source: &str,
) -> Result<Matches, String> {
    let grammar = language.parser.into();
    let rooted: String = patterns.iter().map(|pattern| format!("{pattern}\n@root\n")).collect();
    let query = Query::new(&grammar, &rooted).map_err(|error| error.to_string())?;
    assert_eq!(query.pattern_count(), patterns.len());
    let mut parser = Parser::new();
    parser.set_language(&grammar).unwrap();
    let tree = parser.parse(source, None).unwrap();

    let root = query.capture_index_for_name("root").unwrap();
    let span = |node: tree_sitter::Node| (node.start_byte(), node.end_byte());
    let (mut matches, mut cursor) = (Matches::new(), QueryCursor::new());
    let mut all = cursor.matches(&query, tree.root_node(), source.as_bytes());
    while let Some(found) = all.next() {
        let pattern = found.pattern_index;
        // The engine takes comments out of the tree, and does not match them.
        let is_comment = patterns[pattern].contains("@comment");
        if is_comment
            || !query.general_predicates(pattern).iter().all(|it| holds(it, found, source))
        {
            continue;
        }
        let root = span(found.nodes_for_capture_index(root).next().unwrap());
        let captures = matches.entry((pattern, root)).or_default();
        for index in 0..query.capture_names().len() {
            let Some(capture) = Capture::named(query.capture_names()[index]) else { continue };
            let repeats = matches!(
                query.capture_quantifiers(pattern)[index],
                CaptureQuantifier::ZeroOrMore | CaptureQuantifier::OneOrMore
            );
            for node in found.nodes_for_capture_index(index as u32) {
                let nodes = captures.entry(capture).or_default();
                nodes.insert(span(node));
                if !repeats && nodes.len() > 1 {
                    nodes.pop_last();
                }
            }
        }
    }
    Ok(matches)
}

/// Evaluates a predicate that tree-sitter leaves to its caller.
fn holds(predicate: &QueryPredicate, found: &QueryMatch, source: &str) -> bool {
    let [QueryPredicateArg::Capture(index), words @ ..] = &*predicate.args else {
        panic!("#{} has no capture", predicate.operator)
    };
    let any_word = |test: &dyn Fn(&str) -> bool| {
        words.iter().any(|it| matches!(it, QueryPredicateArg::String(word) if test(word)))
    };
    found.nodes_for_capture_index(*index).all(|node| {
        let text = &source[node.byte_range()];
        let is_true = match predicate.operator.trim_start_matches("not-") {
            "any-case-of?" => any_word(&|word| text.eq_ignore_ascii_case(word)),
            "starts-with?" => any_word(&|word| text.starts_with(word)),
            "ends-with?" => any_word(&|word| text.ends_with(word)),
            "contains?" => any_word(&|word| text.contains(word)),
            "capitalized?" => text.starts_with(char::is_uppercase),
            "upper-case?" => text == text.to_uppercase(),
            other => panic!("#{other} is not known to this test"),
        };
        is_true != predicate.operator.starts_with("not-")
    })
}

/// Describes each match on which the two matchers disagree.
fn differences(name: &str, language: &Language, source: &str) -> Vec<String> {
    let patterns = language.patterns().unwrap();
    let ours = our_matches(language, source);
    let theirs = match reference_matches(language, &patterns, source) {
        Ok(matches) => matches,
        Err(error) => return vec![format!("{name}: tree-sitter rejects the query: {error}")],
    };
    let used: BTreeSet<_> = theirs.keys().map(|(pattern, _)| pattern).collect();
    println!("{name}: {} matches of {} of {} patterns", theirs.len(), used.len(), patterns.len());
    assert!(!theirs.is_empty(), "{name}");

    let text = |&(start, end): &Span| source[start..end].lines().next().unwrap_or_default();
    let show = |captures: Option<&BTreeMap<Capture, BTreeSet<Span>>>| {
        let texts = |(capture, nodes): (&Capture, &BTreeSet<Span>)| {
            (*capture, Vec::from_iter(nodes.iter().map(text)))
        };
        captures.map(|it| Vec::from_iter(it.iter().map(texts)))
    };
    let keys: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    let differing = keys.into_iter().filter(|key| ours.get(key) != theirs.get(key));
    differing
        .map(|key @ (pattern, root)| {
            format!(
                "{name}: at `{}`\n{}\n  ours:        {:?}\n  tree-sitter: {:?}",
                text(root),
                patterns[*pattern].trim(),
                show(ours.get(key)),
                show(theirs.get(key))
            )
        })
        .collect()
}

#[test]
fn both_matchers_agree_on_the_sample_of_every_grammar() {
    let (mut tested, mut all) = (BTreeSet::new(), Vec::new());
    for (name, source) in samples() {
        let grammar = Grammar::of(&name).unwrap();
        tested.insert(grammar.reads().name);
        all.extend(differences(&name, (grammar.language)(&name), &source));
    }
    assert!(all.is_empty(), "{}", all.join("\n\n"));
    assert_eq!(tested.len(), GRAMMARS.len());
}
