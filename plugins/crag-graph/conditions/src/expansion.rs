//! Evaluates an integer expression once for each combination of the meanings that its macros may
//! have.

use std::rc::Rc;

use mortise_cpp::{Lookup, Macro, Macros, Symbol, Token, expand, spell, tokenize};

use crate::arithmetic::{self, Outcome};
use crate::resolve::{Cases, Meaning, Resolver};
use crate::{Cond, parse, tokens};

/// An expression that can expand in more ways than this is left unknown.
const MAX_CASES: usize = 64;
/// An expansion that copies more tokens than this is left unknown.
const MAX_TOKENS: usize = 100_000;

/// Whether `name(…)` is a question to the compiler, such as `__has_include(<a.h>)`.
pub fn is_compiler_query(name: &str) -> bool {
    name.starts_with("__has_")
}

impl Resolver<'_> {
    pub fn test(&mut self, text: &Rc<str>) -> Cond {
        let (input, unknown) = (tokenize(text.as_bytes()), Cond::Unknown(text.clone()));
        let (mut outcomes, mut choices) = (Vec::new(), Vec::new());
        while outcomes.len() < MAX_CASES {
            let (meanings, assumed) = (Vec::new(), Cond::True);
            let mut run = Run { resolver: self, choices: &mut choices, made: 0, meanings, assumed };
            let value = run.evaluate(input.clone()).unwrap_or(unknown.clone());
            outcomes.push(run.assumed.and(value));
            while choices.pop_if(|(chosen, count)| *chosen + 1 == *count).is_some() {}
            let Some((chosen, _)) = choices.last_mut() else { return Cond::any(outcomes) };
            *chosen += 1;
        }
        unknown
    }
}

/// One evaluation. The next one repeats its choices, except for the last that has an alternative.
struct Run<'a, 'r> {
    resolver: &'a mut Resolver<'r>,
    /// For each choice in turn, the alternative to take and how many there are.
    choices: &'a mut Vec<(usize, usize)>,
    made: usize,
    meanings: Vec<(Symbol, Meaning)>,
    assumed: Cond,
}

impl Run<'_, '_> {
    fn choose<T>(&mut self, mut alternatives: Vec<(Cond, T)>) -> Option<T> {
        alternatives.retain(|(cond, _)| !cond.is_false());
        let mut index = 0;
        if alternatives.len() > 1 {
            if self.made == self.choices.len() {
                self.choices.push((0, alternatives.len()));
            }
            index = self.choices[self.made].0;
            self.made += 1;
        }
        let (cond, chosen) = alternatives.into_iter().nth(index)?;
        self.assumed = self.assumed.clone().and(cond);
        Some(chosen)
    }

    fn meaning(&mut self, name: Symbol) -> Meaning {
        if let Some((_, meaning)) = self.meanings.iter().find(|(known, _)| *known == name) {
            return meaning.clone();
        }
        let cases: Cases = self.resolver.cases(name.as_str());
        let meaning = self.choose(cases).unwrap_or(Meaning::Unknown);
        self.meanings.push((name, meaning.clone()));
        meaning
    }

    fn evaluate(&mut self, input: Vec<Token>) -> Option<Cond> {
        let expanded = expand(input, self, MAX_TOKENS).ok()?.tokens;
        let (mut rest, mut words) = (&expanded[..], Vec::new());
        while !rest.is_empty() {
            let (word, length) = self.first_operand(rest)?;
            words.push(word);
            rest = &rest[length..];
        }
        if self.resolver.at_run_time && may_wrap(&words) {
            return None;
        }
        match arithmetic::evaluate(&words) {
            Outcome::Holds(holds) => Some(holds.into()),
            Outcome::Open => Some(Cond::parse(&tokens::join(&words))),
            Outcome::Invalid => None,
        }
    }

    /// The value of the first token, or of the test that it starts, and how many tokens that took.
    fn first_operand(&mut self, rest: &[Token]) -> Option<(&'static str, usize)> {
        let word = rest[0].symbol.as_str();
        if !tokens::is_name(word) || word.ends_with(['\'', '"']) {
            return Some((word, 1));
        }
        let (holds, length) = match (parse::name_test(rest), tokens::closing(rest, 1)) {
            (Some((test, length)), _) => (self.resolver.cond(&test), length),
            (None, Some(close)) if is_compiler_query(word) => {
                (self.resolver.names.ask_compiler(word, &spell(&rest[2..close]))?, close + 1)
            }
            (None, Some(_)) => return None,
            (None, None) => {
                return Some((
                    match (self.meaning(rest[0].symbol), word) {
                        (Meaning::Unknown, _) => return None,
                        (_, "true") => "1",
                        (_, "false") => "0",
                        (Meaning::Free, _) => word,
                        _ if self.resolver.at_run_time => return None,
                        _ => "0",
                    },
                    1,
                ));
            }
        };
        Some((self.choose(vec![(holds.negated(), "0"), (holds, "1")])?, length))
    }
}

impl Macros for Run<'_, '_> {
    fn look_up(&mut self, name: Token) -> Lookup {
        let word = name.symbol.as_str();
        if parse::states_of(word).is_some() {
            return Lookup::Operator;
        }
        match self.meaning(name.symbol) {
            Meaning::Function(text) => {
                Lookup::Macro(Rc::new(Macro::parse(name.symbol, text.as_bytes(), None)))
            }
            _ if is_compiler_query(word) => Lookup::Operator,
            Meaning::Object(body) => Lookup::Macro(Rc::new(Macro::object(name.symbol, &body))),
            _ => Lookup::Undefined,
        }
    }
}

/// Whether 32-bit arithmetic in C could give another result than the 64-bit arithmetic of `#if`.
fn may_wrap(words: &[&str]) -> bool {
    let numbers = || words.iter().filter_map(|word| arithmetic::integer(word));
    let is_extreme = numbers().any(|value| i32::try_from(value).is_err())
        || words.iter().any(|word| matches!(*word, "~" | "<<"));
    is_extreme && numbers().count() > 1
}
