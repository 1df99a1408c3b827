//! Turns a question into concepts: for each word, the ways in which code may spell it.

use std::rc::Rc;

use super::vocabulary::{abbreviations, synonyms};
use crate::graph::CallGraph;
use crate::index::FileId;
use crate::index::postings::Described;
use crate::index::terms::{Field, stem, words};

/// Words past this many are ignored, in the question and again in its hints.
const MAX_WORDS: usize = 32;
/// Longer words are not taken apart.
const MAX_COMPOUND: usize = 24;
/// The exponent on inverse document frequency. It is below 1, so that common words still count.
const RARITY_POWER: f32 = 0.75;
/// The total weight of the hints. The question's own words total 1.
const HINTS: f32 = 0.35;

/// How a term is related to a word of the question.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Relation {
    Same,
    /// `look up` and `lookup`, either way round.
    Compound,
    /// `configure` and `cfg`, or `parse` and `parser`.
    Abbreviation,
    Synonym,
    /// `least recently used` and `lru`.
    Initials,
    /// `negotiate` and `nego`.
    Start,
}

impl Relation {
    fn share(self) -> f32 {
        match self {
            Self::Same => 1.0,
            Self::Compound => 0.9,
            Self::Abbreviation => 0.85,
            Self::Synonym => 0.75,
            Self::Initials => 0.6,
            Self::Start => 0.5,
        }
    }
}

pub struct Query<'a> {
    pub text: &'a str,
    pub concepts: Vec<Concept>,
    pub asks_for_tests: bool,
}

pub struct Concept {
    /// The concept's weight. The weights of the question's own words add up to 1.
    pub weight: f32,
    pub is_hint: bool,
    /// The word as it was written, in lower case.
    pub word: String,
    pub spellings: Vec<Spelling>,
}

pub struct Spelling {
    /// The term, or `None` if the spelling is two terms in one name.
    pub term: Option<String>,
    /// How much of the concept a match is worth, up to 1.
    pub share: f32,
    /// Whether it is the word itself in some form, and no guess.
    pub is_close: bool,
    pub postings: Rc<Vec<(FileId, Described)>>,
}

/// A word, and the terms that may stand for it. The first is its stem.
struct Word {
    text: String,
    terms: Vec<(String, Relation)>,
}

impl<'a> Query<'a> {
    pub fn new(graph: &CallGraph, text: &'a str, hints: &[String]) -> Self {
        let own = read(text);
        let is_own = |word: &Word| own.iter().any(|it| it.terms[0].0 == word.terms[0].0);
        let mut hinted = read(&hints.join(" "));
        hinted.retain(|word| !is_own(word));
        let concepts = |words: &[Word], is_hint: bool, worth: f32| {
            let mut concepts: Vec<_> =
                words.iter().map(|word| word.concept(graph, is_hint)).collect();
            let total: f32 = concepts.iter().map(|concept| concept.weight).sum();
            concepts.iter_mut().for_each(|concept| concept.weight *= worth / total);
            concepts
        };
        // A lone hint must not count for more than a word of the question.
        let hints_worth = HINTS.min(HINTS * hinted.len() as f32 / own.len().max(1) as f32);
        let mut all = concepts(&own, false, 1.0);
        all.extend(concepts(&hinted, true, hints_worth));
        let asks_for_tests = own.iter().any(|word| matches!(&*word.terms[0].0, "test" | "exampl"));
        Self { text, concepts: all, asks_for_tests }
    }
}

/// One word for each stem in `text`.
fn read(text: &str) -> Vec<Word> {
    let all: Vec<String> = words(text).take(MAX_WORDS).map(str::to_lowercase).collect();
    let mut found: Vec<Option<Word>> = all.iter().map(|text| Word::new(text)).collect();
    let mut relate = |at: usize, length: usize, spelled: &str, relation: Relation| {
        found[at..at + length].iter_mut().flatten().for_each(|word| word.add(spelled, relation));
    };
    for (at, pair) in all.windows(2).enumerate() {
        for first in with_short_forms(&pair[0]) {
            for second in with_short_forms(&pair[1]) {
                relate(at, 2, &[first, second].concat(), Relation::Compound);
            }
        }
    }
    // Short forms are joined in any order: an `integer` of `variable` length is a `varint`.
    let short: Vec<_> = (all.iter().enumerate())
        .flat_map(|(at, word)| with_short_forms(word).skip(1).map(move |form| (at, form)))
        .collect();
    for &(a, first) in &short {
        for &(b, second) in short.iter().filter(|(b, _)| *b != a) {
            let blend = [first, second].concat();
            relate(a, 1, &blend, Relation::Compound);
            relate(b, 1, &blend, Relation::Compound);
        }
    }
    for length in [3, 4] {
        for (at, run) in all.windows(length).enumerate() {
            if stem(&run[0]).is_some() && stem(&run[length - 1]).is_some() {
                let initials: String = run.iter().filter_map(|word| word.chars().next()).collect();
                relate(at, length, &initials, Relation::Initials);
            }
        }
    }
    let mut distinct: Vec<Word> = Vec::new();
    for word in found.into_iter().flatten() {
        if distinct.iter().all(|earlier| earlier.terms[0].0 != word.terms[0].0) {
            distinct.push(word);
        }
    }
    distinct
}

fn with_short_forms(word: &str) -> impl Iterator<Item = &str> {
    let forms = abbreviations(&stem(word).unwrap_or_default()).iter().map(String::as_str);
    [word].into_iter().chain(forms.filter(move |form| form.len() < word.len()))
}

impl Word {
    /// Returns `None` for a stop word.
    fn new(text: &str) -> Option<Self> {
        let own = stem(text)?;
        let mut word = Self { text: text.to_owned(), terms: vec![(own.clone(), Relation::Same)] };
        for form in abbreviations(&own) {
            word.add_term(form.clone(), Relation::Abbreviation);
        }
        for synonym in synonyms(&own) {
            word.add_term(synonym.clone(), Relation::Synonym);
        }
        // The stemmer does not relate a verb to its agent noun, such as `parse` to `parser`.
        let root = own.trim_end_matches('e');
        let doubled = root.chars().next_back().unwrap_or_default();
        for agent_noun in [format!("{root}er"), format!("{root}or"), format!("{root}{doubled}er")] {
            word.add(&agent_noun, Relation::Abbreviation);
        }
        let verb = own.strip_suffix("er").or(own.strip_suffix("or"));
        if let Some(verb) = verb.filter(|verb| verb.len() > 3) {
            word.add(&format!("{verb}ing"), Relation::Abbreviation);
        }
        // The stemmer does not relate `cyclic` to `cycle` either.
        let noun = text.strip_suffix("ical").or(text.strip_suffix("ic"));
        if let Some(noun) = noun.filter(|noun| noun.len() > 3) {
            word.add(&format!("{noun}e"), Relation::Abbreviation);
        }
        if let Some(plain) = text.strip_prefix("re").filter(|plain| plain.len() >= 5) {
            word.add(plain, Relation::Synonym);
        }
        for length in (3..=6).filter(|length| length + 2 <= text.len()) {
            word.add(text.get(..length).unwrap_or_default(), Relation::Start);
        }
        Some(word)
    }

    fn add(&mut self, spelled: &str, relation: Relation) {
        if let Some(term) = stem(spelled) {
            self.add_term(term, relation);
        }
    }

    fn add_term(&mut self, term: String, relation: Relation) {
        match self.terms.iter_mut().find(|(known, _)| *known == term) {
            Some((_, known)) if relation < *known => *known = relation,
            Some(_) => {}
            None => self.terms.push((term, relation)),
        }
    }

    fn concept(&self, graph: &CallGraph, is_hint: bool) -> Concept {
        let whole = self.terms.iter().map(|(term, relation)| {
            (Some(term.clone()), *relation, graph.index.postings::<Described>(term))
        });
        let split =
            self.in_two_parts(graph).map(|found| (None, Relation::Compound, Rc::new(found)));
        let found: Vec<_> = whole.chain(split).collect();
        let is_form = |relation| matches!(relation, Relation::Same | Relation::Abbreviation);
        let forms = found.iter().filter(|(_, relation, _)| is_form(*relation));
        let functions = graph.index.meta().functions.max(1) as f32;
        let rarity = |matches: usize| (1.0 + functions / (3.0 + matches as f32)).ln();
        let own_rarity = rarity(forms.map(|(.., postings)| postings.len()).sum());
        let spelling = |(term, relation, postings): (_, Relation, Rc<Vec<_>>)| {
            // A substitute that is more common than the word itself carries less information.
            let scale = if is_form(relation) { 1.0 } else { rarity(postings.len()) / own_rarity };
            let is_close = relation <= Relation::Abbreviation;
            Spelling { term, share: relation.share() * scale.min(1.0), is_close, postings }
        };
        let spellings = found.into_iter().map(spelling).collect();
        Concept {
            weight: own_rarity.powf(RARITY_POWER),
            is_hint,
            word: self.text.clone(),
            spellings,
        }
    }

    /// For each way to split the word, the names that have both parts, so `goaway` finds
    /// `onGoAway`.
    fn in_two_parts(&self, graph: &CallGraph) -> impl Iterator<Item = Vec<(FileId, Described)>> {
        let length = self.text.len();
        let cuts =
            (2..length.saturating_sub(1)).filter(move |_| (6..=MAX_COMPOUND).contains(&length));
        cuts.filter_map(|cut| {
            let (first, second) = self.text.split_at_checked(cut)?;
            let second = graph.index.postings::<Described>(&stem(second)?);
            let first = stem(first).filter(|_| !second.is_empty())?;
            let first = graph.index.postings::<Described>(&first);
            let place = |(file, found): &(FileId, Described)| (*file, found.index);
            let is_name = |(_, found): &&(FileId, Described)| found.marks & Field::Name.bit() != 0;
            let has_first = |entry: &&(FileId, Described)| {
                first
                    .binary_search_by_key(&place(entry), place)
                    .is_ok_and(|at| is_name(&&first[at]))
            };
            let both: Vec<_> = second.iter().filter(is_name).filter(has_first).copied().collect();
            (!both.is_empty()).then_some(both)
        })
    }
}
