//! Compares our query matcher with tree-sitter's `QueryCursor`.
//!
//! Both must match the same patterns at the same nodes. tree-sitter reports every way in which a
//! pattern fits a node, and ours reports one, so [`agrees`] says which one that must be.

use std::collections::{BTreeMap, BTreeSet};

use grammar_suite::{GRAMMARS, Grammar};
use mortise_grammar::Language;
use mortise_grammar::inspect::{Capture, Match};
use tree_sitter::CaptureQuantifier::{OneOrMore, ZeroOrMore};
use tree_sitter::{
    Parser, Query, QueryCursor, QueryMatch, QueryPredicate, QueryPredicateArg, StreamingIterator,
};

use crate::samples::samples;

type Span = (usize, usize);
type Captures = BTreeSet<(Capture, Span)>;
/// A pattern's index, and the span and kind of the node at which it matched.
type Site = (usize, Span, u16);

/// Our matcher lets a step with a field take a child that an earlier step took, and tree-sitter
/// does not. This part of a Perl pattern relies on that, so it may match in ours alone.
const REUSES_A_CHILD: &str = "(block . (_) @_start)]";

fn our_matches(language: &Language, source: &str) -> BTreeMap<Site, Captures> {
    let entry = |found: Match| {
        let captures = found.captures.into_iter().map(|(name, it)| (name, (it.start, it.end)));
        ((found.pattern, (found.root.start, found.root.end), found.root_kind), captures.collect())
    };
    language.matches(source).unwrap().into_iter().map(entry).collect()
}

/// Compiles the patterns with tree-sitter, adding a capture for the node at which each matches.
fn compile(language: &Language, patterns: &[&str]) -> Query {
    let rooted: String = patterns.iter().map(|pattern| format!("{pattern}\n@root\n")).collect();
    let query = Query::new(&language.parser.into(), &rooted).unwrap();
    assert_eq!(query.pattern_count(), patterns.len());
    query
}

fn reference_matches(
    language: &Language,
    query: &Query,
    source: &str,
) -> BTreeMap<Site, Vec<Captures>> {
    let mut parser = Parser::new();
    parser.set_language(&language.parser.into()).unwrap();
    let tree = parser.parse(source, None).unwrap();

    let span = |node: tree_sitter::Node| (node.start_byte(), node.end_byte());
    let (mut matches, mut cursor) = (BTreeMap::<_, Vec<_>>::new(), QueryCursor::new());
    let mut all = cursor.matches(query, tree.root_node(), source.as_bytes());
    while let Some(found) = all.next() {
        let nodes = |name| {
            let index = query.capture_index_for_name(name);
            index.into_iter().flat_map(|index| found.nodes_for_capture_index(index))
        };
        // The engine takes comments out of the tree, and does not match them.
        let is_comment = nodes("comment").next().is_some();
        let predicates = query.general_predicates(found.pattern_index);
        if is_comment || !predicates.iter().all(|it| holds(it, found, source)) {
            continue;
        }
        let mut captures = Captures::new();
        for &name in query.capture_names() {
            if let Some(capture) = Capture::named(name) {
                captures.extend(nodes(name).map(|node| (capture, span(node))));
            }
        }
        let root = nodes("root").next().unwrap();
        matches
            .entry((found.pattern_index, span(root), root.kind_id()))
            .or_default()
            .push(captures);
    }
    matches
}

/// Whether `ours` is the right choice among tree-sitter's matches of one pattern at one node.
///
/// A capture that repeats must have all of their nodes, and any other must have the first. In
/// `[a b]` ours takes the first alternative that fits, but tree-sitter does not say which one it
/// took. There, ours must include one whole match, and nothing that is in none.
fn agrees(ours: &Captures, theirs: &[Captures], query: &Query, pattern: usize, text: &str) -> bool {
    let repeats = |capture: Capture| {
        let mut all = query.capture_names().iter().zip(query.capture_quantifiers(pattern));
        all.any(|(name, quantifier)| {
            Capture::named(name) == Some(capture) && matches!(quantifier, ZeroOrMore | OneOrMore)
        })
    };
    let union: Captures = theirs.iter().flatten().copied().collect();
    let mut seen = BTreeSet::new();
    let expected = union.iter().filter(|(capture, _)| seen.insert(*capture) || repeats(*capture));
    ours.iter().eq(expected)
        || text.contains('[')
            && ours.is_subset(&union)
            && theirs.iter().any(|it| it.is_subset(ours))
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
    let query = compile(language, &patterns);
    let (ours, theirs) =
        (our_matches(language, source), reference_matches(language, &query, source));
    assert!(!theirs.is_empty(), "{name}");
    let used: BTreeSet<_> = theirs.keys().map(|(pattern, ..)| pattern).collect();
    println!("{name}: {} matches of {} of {} patterns", theirs.len(), used.len(), patterns.len());

    let text = |(start, end): Span| source[start..end].lines().next().unwrap_or_default();
    let show = |captures: &Captures| Vec::from_iter(captures.iter().map(|it| (it.0, text(it.1))));
    let mut differences = Vec::new();
    for site @ &(index, root, _) in BTreeSet::from_iter(ours.keys().chain(theirs.keys())) {
        let (ours, theirs, pattern) = (ours.get(site), theirs.get(site), patterns[index].trim());
        let is_same = match (ours, theirs) {
            (Some(ours), Some(theirs)) => agrees(ours, theirs, &query, index, pattern),
            (Some(_), None) => pattern.contains(REUSES_A_CHILD),
            (None, _) => false,
        };
        if !is_same {
            differences.push(format!(
                "{name}: at `{}`\n{pattern}\n  ours:        {:?}\n  tree-sitter: {:?}",
                text(root),
                ours.map(show),
                Vec::from_iter(theirs.into_iter().flatten().map(show))
            ));
        }
    }
    differences
}

#[test]
fn both_matchers_agree_on_the_sample_of_every_grammar() {
    let (mut tested, mut all) = (BTreeSet::new(), Vec::new());
    // The text of a component is parsed only after its markup is taken out.
    let is_plain = |name: &str| !name.ends_with(".vue") && !name.ends_with(".svelte");
    for (name, source) in samples().into_iter().filter(|(name, _)| is_plain(name)) {
        let grammar = Grammar::of(&name).unwrap();
        tested.insert(grammar.reads().name);
        all.extend(differences(&name, (grammar.language)(&name), &source));
    }
    assert!(all.is_empty(), "{}", all.join("\n\n"));
    assert_eq!(tested.len(), GRAMMARS.len());
}
