//! Finds, in one pass, each place where one of the kinds of secret may start.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{commands, labels, shapes};

/// A text that one of the finders looks for, with that finder's own number for it.
pub struct Cue {
    pub range: Range<usize>,
    pub number: usize,
}

const LABELS: usize = 1;

/// A pattern's finder, its number there, and its exact text.
type Pattern = (usize, usize, &'static str);

static ALL: LazyLock<(AhoCorasick, Vec<Pattern>)> = LazyLock::new(|| {
    let lists = [shapes::cues(), labels::cues(), commands::cues()].into_iter().enumerate();
    let numbered = |(finder, list): (usize, Vec<&'static str>)| {
        list.into_iter().enumerate().map(move |(number, text)| (finder, number, text))
    };
    let (all, mut builder) = (Vec::from_iter(lists.flat_map(numbered)), AhoCorasick::builder());
    builder.kind(Some(AhoCorasickKind::DFA)).ascii_case_insensitive(true).prefilter(false);
    (builder.build(all.iter().map(|it| it.2)).expect("a few short patterns"), all)
});

/// The cues of shapes, labels and commands, each in the order of their ends. Only a label may be in
/// any case.
pub fn find(text: &str) -> [Vec<Cue>; 3] {
    let ((automaton, patterns), mut cues) = (&*ALL, <[Vec<Cue>; 3]>::default());
    for found in automaton.find_overlapping_iter(text) {
        let (finder, number, exact) = patterns[found.pattern()];
        if finder == LABELS || text[found.range()] == *exact {
            cues[finder].push(Cue { range: found.range(), number });
        }
    }
    cues
}
