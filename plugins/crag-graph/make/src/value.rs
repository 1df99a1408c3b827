//! What a variable holds, for every config at once.

use std::rc::Rc;

use mortise_conditions::Cond;

use crate::limits::{TOO_BIG, leaves, too_big, unknown};

/// A value with more possible texts than this is not compared or concatenated exactly.
const MAX_CASES: usize = 256;
const MAX_WORD_BYTES: usize = 4096;
/// Words with larger conditions than this are too costly to concatenate exactly.
const MAX_CONCATENATED_LEAVES: usize = 96;

/// The line that put a word into a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub file: Rc<str>,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Holds something that was not evaluated, as it was written: `lib/$(shell uname).o`.
    Opaque,
    /// A numeric option or a version, which is never empty, written `$(NAME)`.
    Number,
    /// The value of a string option, written `$(NAME)`.
    String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: Rc<str>,
    pub kind: Kind,
    pub condition: Cond,
    pub origin: Option<Origin>,
    /// Whether it shares a slot with the previous word. Their conditions are mutually exclusive.
    pub(crate) is_alternative: bool,
}

/// A list of slots. Each slot has alternative words, of which at most one is present under any
/// config.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value(pub(crate) Vec<Word>);

impl Word {
    pub fn new(text: impl Into<Rc<str>>, kind: Kind, condition: Cond) -> Self {
        Self { text: text.into(), kind, condition, origin: None, is_alternative: false }
    }

    pub fn is_plain(&self) -> bool {
        self.kind == Kind::Plain
    }

    pub fn under(&self, condition: &Cond) -> Self {
        Self { condition: condition.clone().and(self.condition.clone()), ..self.clone() }
    }

    /// Replaces the text. The result is no longer treated as an option's value.
    pub fn with_text(&self, text: impl Into<Rc<str>>) -> Self {
        let kind = if self.is_plain() { Kind::Plain } else { Kind::Opaque };
        Self { text: text.into(), kind, ..self.clone() }
    }

    fn option(&self) -> &str {
        self.text.trim_start_matches("$(").trim_end_matches(')')
    }

    /// The condition that the word equals `other`, given that it is present.
    pub fn equals(&self, other: &Word) -> Cond {
        let literal = other.text.trim_matches('"');
        let test = |text: String| Cond::Test(text.into());
        match (self.kind, other.kind) {
            (Kind::Plain, Kind::Plain) => (self.text == other.text).into(),
            (Kind::Plain, _) => other.equals(self),
            (Kind::Number, Kind::Plain) if !literal.starts_with(|c: char| c.is_ascii_digit()) => {
                Cond::False
            }
            (Kind::Number, Kind::Plain) if self.text.starts_with("$(CONFIG_") => {
                test(format!("{} == {literal}", self.option()))
            }
            (Kind::String, Kind::Plain) => test(format!("{} == \"{literal}\"", self.option())),
            (_, Kind::Plain) if other.text.is_empty() && self.text.contains(")/$(") => Cond::False,
            (_, Kind::Plain) if other.text.is_empty() => unknown(&self.text).negated(),
            _ => unknown(&format!("{} == {}", self.text, other.text)),
        }
    }

    fn concatenated(&self, next: &Word) -> Word {
        let condition = self.condition.clone().and(next.condition.clone());
        if self.text.is_empty() || next.text.is_empty() {
            return Word { condition, ..if self.text.is_empty() { next } else { self }.clone() };
        }
        if self.text.len() + next.text.len() > MAX_WORD_BYTES {
            return Word::new(TOO_BIG, Kind::Opaque, condition);
        }
        let kind = if self.is_plain() && next.is_plain() { Kind::Plain } else { Kind::Opaque };
        Word::new([&*self.text, &*next.text].concat(), kind, condition)
    }
}

impl FromIterator<Word> for Value {
    fn from_iter<T: IntoIterator<Item = Word>>(words: T) -> Self {
        let mut value = Self::default();
        words.into_iter().for_each(|word| value.push([word]));
        value
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        text.split_whitespace().map(|word| Word::new(word, Kind::Plain, Cond::True)).collect()
    }

    pub fn opaque(text: impl Into<Rc<str>>) -> Self {
        Self(vec![Word::new(text, Kind::Opaque, Cond::True)])
    }

    /// Makes one slot from words whose conditions are mutually exclusive.
    pub fn one_of(words: impl IntoIterator<Item = Word>) -> Self {
        let mut value = Self::default();
        value.push(words);
        value
    }

    pub fn words(&self) -> &[Word] {
        &self.0
    }

    pub fn slots(&self) -> impl DoubleEndedIterator<Item = &[Word]> {
        self.0.chunk_by(|_, next| next.is_alternative)
    }

    /// Adds one slot of words whose conditions are mutually exclusive.
    pub(crate) fn push(&mut self, words: impl IntoIterator<Item = Word>) {
        let start = self.0.len();
        for word in words.into_iter().filter(|w| !w.text.is_empty() && !w.condition.is_false()) {
            let mut earlier = self.0[start..].iter_mut().take(MAX_CASES);
            match earlier.find(|old| old.text == word.text && old.kind == word.kind) {
                Some(old) => old.condition = old.condition.clone().or(word.condition),
                None => self.0.push(Word { is_alternative: self.0.len() > start, ..word }),
            }
        }
    }

    pub fn append(&mut self, more: Value) {
        if self.0.is_empty() { *self = more } else { self.0.extend(more.0) }
    }

    pub fn map(&self, mut change: impl FnMut(&Word) -> Option<Word>) -> Value {
        let mut mapped = Value(Vec::with_capacity(self.0.len()));
        self.slots().for_each(|slot| mapped.push(slot.iter().filter_map(&mut change)));
        mapped
    }

    pub fn under(self, condition: &Cond) -> Value {
        if condition.is_true() { self } else { self.map(|word| Some(word.under(condition))) }
    }

    pub fn choose(condition: &Cond, then: Value, otherwise: Value) -> Value {
        if condition.is_true() || otherwise.0.is_empty() {
            return then.under(condition);
        }
        let negation = condition.negated();
        let (mut then, mut otherwise) = (then.slots(), otherwise.slots());
        let mut chosen = Value::default();
        loop {
            match (then.next().unwrap_or(&[]), otherwise.next().unwrap_or(&[])) {
                ([], []) => return chosen,
                (a, b) if a == b => chosen.0.extend_from_slice(a),
                (a, b) => {
                    let a = a.iter().map(|word| word.under(condition));
                    chosen.push(a.chain(b.iter().map(|word| word.under(&negation))));
                }
            }
        }
    }

    pub fn is_not_empty(&self) -> Cond {
        let nothing = Word::new("", Kind::Plain, Cond::True);
        let is_there = |word: &Word| match word.kind {
            Kind::Plain => word.condition.clone(),
            _ => word.condition.clone().and(word.equals(&nothing).negated()),
        };
        if self.0.iter().any(|word| word.is_plain() && word.condition.is_true()) {
            return Cond::True;
        }
        if self.0.len() > MAX_CASES {
            return too_big();
        }
        Cond::any(self.0.iter().map(is_there))
    }

    /// Each text that the whole value can be, the empty one included. They exclude each other.
    pub fn cases(&self) -> Vec<Word> {
        let mut slots = self.slots();
        let mut cases = with_absence(slots.next().unwrap_or(&[]));
        for slot in slots {
            if (weight(&cases) + weight(slot)) * (slot.len() + 1) > 4 * MAX_CASES {
                return Value::opaque(TOO_BIG).0;
            }
            let options = with_absence(slot);
            let spaced =
                |head: &Word, tail: &Word| match head.text.is_empty() || tail.text.is_empty() {
                    true => head.concatenated(tail),
                    false => head.with_text(format!("{} ", head.text)).concatenated(tail),
                };
            let pairs = cases.iter().flat_map(|head| options.iter().map(|tail| spaced(head, tail)));
            cases = pairs.filter(|case| !case.condition.is_false()).collect();
        }
        cases
    }

    pub fn equals(&self, other: &Value) -> Cond {
        if self.0.is_empty() || other.0.is_empty() {
            return self.is_not_empty().or(other.is_not_empty()).negated();
        }
        let (left, right) = (self.cases(), other.cases());
        if left.len() * right.len() > MAX_CASES {
            return too_big();
        }
        let both =
            |a: &Word, b: &Word| Cond::all([a.equals(b), a.condition.clone(), b.condition.clone()]);
        Cond::any(left.iter().flat_map(|a| right.iter().map(|b| both(a, b))))
    }

    pub(crate) fn reversed(&self) -> Value {
        Value(self.slots().rev().flatten().cloned().collect())
    }

    /// Splits off the first word, whichever slot it is in. Returns `None` if that is too costly to
    /// decide.
    pub(crate) fn split_first(&self) -> Option<(Value, Value)> {
        let (mut first, mut rest) = (Vec::new(), Value::default());
        let mut found = Cond::False;
        for slot in self.slots() {
            if found.is_true() {
                rest.0.extend_from_slice(slot);
                continue;
            }
            if weight(&first) + weight(slot) > MAX_CONCATENATED_LEAVES {
                return None;
            }
            let missing = found.negated();
            first.extend(slot.iter().map(|word| word.under(&missing)));
            rest.push(slot.iter().map(|word| word.under(&found)));
            found = found.or(presence(slot));
        }
        Some((Value::one_of(first), rest))
    }

    /// Joins two values with no space between them.
    pub fn concatenated(self, next: Value) -> Value {
        if self.0.is_empty() || next.0.is_empty() {
            return if self.0.is_empty() { next } else { self };
        }
        let too_big = || (Value::opaque(TOO_BIG), Value::default());
        let is_simple = |value: &Value| {
            value.0[1..].iter().all(|word| word.is_alternative)
                && weight(&value.0) <= MAX_CONCATENATED_LEAVES
        };
        let (last, mut concatenated) = match is_simple(&self) {
            true => (self, Value::default()),
            false => {
                let (last, before) = self.reversed().split_first().unwrap_or_else(too_big);
                (last, before.reversed())
            }
        };
        let (first, after) = match is_simple(&next) {
            true => (next, Value::default()),
            false => next.split_first().unwrap_or_else(too_big),
        };
        if last.0.len() * first.0.len() > MAX_CASES {
            return Value::opaque(TOO_BIG);
        }
        let (heads, tails) = (with_absence(&last.0), with_absence(&first.0));
        concatenated
            .push(heads.iter().flat_map(|head| tails.iter().map(|tail| head.concatenated(tail))));
        concatenated.append(after);
        concatenated
    }
}

fn weight(words: &[Word]) -> usize {
    words.iter().map(|word| leaves(&word.condition)).sum()
}

fn presence(slot: &[Word]) -> Cond {
    Cond::any(slot.iter().map(|word| word.condition.clone()))
}

/// The words of a slot, plus an empty word for the configs in which none is present.
fn with_absence(slot: &[Word]) -> Vec<Word> {
    let absence = presence(slot).negated();
    let absent = (!absence.is_false()).then(|| Word::new("", Kind::Plain, absence));
    slot.iter().cloned().chain(absent).collect()
}
