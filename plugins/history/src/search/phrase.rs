//! One word or quoted phrase of a query, as terms.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::text::words::{fold, is_single_char_term, parts, term, words};

/// A prefix may stop inside an ending that the stemmer takes off, as `migratio*` does.
const ENDINGS: [&str; 14] = [
    "able", "ance", "ation", "ative", "ed", "ence", "ing", "ion", "ity", "ive", "ization", "ize",
    "ment", "ness",
];

/// The forms of common verbs that stemming does not bring together.
const IRREGULAR: &str = "become became,begin began begun,break broke broken,bring brought,build built,\
    buy bought,catch caught,choose chose chosen,come came,draw drew drawn,drive drove driven,\
    eat ate eaten,fall fell fallen,feel felt,find found,fly flew flown,forget forgot forgotten,\
    freeze froze frozen,get got gotten,give gave given,go went gone,grow grew grown,hang hung,\
    hear heard,hide hid hidden,hold held,keep kept,know knew known,lead led,leave left,lose lost,\
    make made,mean meant,meet met,pay paid,run ran,say said,see saw seen,sell sold,send sent,\
    speak spoke spoken,spend spent,take took taken,teach taught,tell told,think thought,\
    throw threw thrown,win won,write wrote written";

/// One way to write a phrase, as consecutive terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub terms: Vec<String>,
    /// Whether the last term is a prefix.
    pub is_prefix: bool,
}

/// A word or phrase, which matches if any variant does. `getToken` has the variants `get token` and
/// `gettoken`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Phrase(pub Vec<Variant>);

impl Phrase {
    /// Returns `None` if the text has no words.
    pub fn new(text: &str, is_prefix: bool) -> Option<Self> {
        let whole: Vec<&str> = words(text).map(|range| &text[range]).collect();
        let split: Vec<&str> =
            whole.iter().flat_map(|word| parts(word).map(|range| &word[range])).collect();
        let mut variants = Vec::new();
        for row in [split, whole] {
            let (last, before) = row.split_last()?;
            let ending_in = |last: String, is_prefix| Variant {
                terms: before.iter().map(|it| term(it)).chain([last]).collect(),
                is_prefix,
            };
            let mut more = vec![ending_in(term(last), false)];
            if is_prefix {
                let start = fold(last);
                more.retain(|variant| !variant.terms[before.len()].starts_with(&start));
                more.insert(0, ending_in(start.clone(), true));
                more.extend(completions(&start).map(|it| ending_in(it, false)));
            }
            for variant in more {
                if !variants.contains(&variant) {
                    variants.push(variant);
                }
            }
        }
        Some(Self(variants))
    }

    /// Also matches the other forms of an irregular verb, as `broke` for `break`.
    pub fn with_forms_of(mut self, word: &str) -> Self {
        static FORMS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
            IRREGULAR.split(',').flat_map(|all| all.split(' ').map(move |it| (it, all))).collect()
        });
        let word = word.trim_end_matches(['?', ',', '.', '!']).to_ascii_lowercase();
        let others =
            FORMS.get(&*word).into_iter().flat_map(|all| all.split(' ')).filter(|it| *it != word);
        self.0.extend(others.map(|it| Variant { terms: vec![term(it)], is_prefix: false }));
        self
    }

    /// Splits the phrase into single terms. In scripts where each character is a term, it gives
    /// bigrams.
    pub fn loosened(&self) -> Vec<Self> {
        let Variant { terms, is_prefix } = &self.0[0];
        let is_character = |term: &String| term.starts_with(is_single_char_term);
        let runs = terms.chunk_by(|a, b| is_character(a) && is_character(b));
        let pieces = runs.flat_map(|run| run.windows(run.len().min(2)));
        let phrase = |piece: &[String]| {
            Self(vec![Variant {
                terms: piece.to_vec(),
                is_prefix: *is_prefix && piece.last() == terms.last(),
            }])
        };
        if terms.len() == 1 { vec![self.clone()] } else { pieces.map(phrase).collect() }
    }

    pub fn has_characters(&self) -> bool {
        self.0[0].terms.iter().any(|term| term.starts_with(is_single_char_term))
    }
}

/// The stems of words that start with `start` but are stemmed to something shorter: `migratio`
/// gives `migrat`.
fn completions(start: &str) -> impl Iterator<Item = String> {
    let rests = ENDINGS.iter().flat_map(move |ending| {
        (1..ending.len())
            .filter(move |&at| start.len() >= at + 3 && start.ends_with(&ending[..at]))
            .map(|at| &ending[at..])
    });
    rests
        .map(move |rest| term(&format!("{start}{rest}")))
        .filter(move |term| !term.starts_with(start))
}
