//! Finds the fewest changes to a config that make a resolved condition hold.

use std::fmt;
use std::rc::Rc;

use crate::{Cond, Meaning, States, arithmetic, tokens};

/// After this many attempts, the search returns its best solution so far.
const MAX_TRIES: usize = 5_000;

/// The value of an option, as a config would state it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Off,
    Module,
    Text(Rc<str>),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Off => "n",
            Self::Module => "m",
            Self::Text(text) if &**text == "1" => "y",
            Self::Text(text) => text,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Solution {
    Changes(Vec<(String, Value)>),
    Impossible,
    /// No solution was found, but one may exist.
    Undecided,
}

/// Finds the fewest changes that satisfy `cond`. `current` returns an option's present value, or
/// `None` if any value counts as a change. A [`Cond::Unknown`] leaf is assumed to be satisfiable.
pub fn solve(cond: &Cond, current: &dyn Fn(&str) -> Option<Value>) -> Solution {
    Search { current, tries: 0, is_exhaustive: true, fewest: true, best: None }.run(cond)
}

/// False only if no config can make the condition hold.
pub fn is_satisfiable(cond: &Cond) -> bool {
    let search =
        Search { current: &|_| None, tries: 0, is_exhaustive: true, fewest: false, best: None };
    search.run(cond) != Solution::Impossible
}

struct Search<'a> {
    current: &'a dyn Fn(&str) -> Option<Value>,
    tries: usize,
    is_exhaustive: bool,
    fewest: bool,
    best: Option<Vec<(String, Value)>>,
}

impl Search<'_> {
    fn run(mut self, cond: &Cond) -> Solution {
        self.extend(cond, &mut Vec::new());
        match self.best {
            Some(changes) => Solution::Changes(changes),
            None if self.is_exhaustive => Solution::Impossible,
            None => Solution::Undecided,
        }
    }

    fn extend(&mut self, cond: &Cond, changes: &mut Vec<(String, Value)>) {
        let is_beaten = |best: &Vec<_>| !self.fewest || best.len() <= changes.len();
        if cond.is_false() || self.best.as_ref().is_some_and(is_beaten) {
            return;
        }
        self.tries += 1;
        if self.tries > MAX_TRIES || changes.len() > crate::parse::MAX_DEPTH {
            self.is_exhaustive = false;
            return;
        }
        let Some(name) = next_name(cond) else {
            self.best = Some(changes.clone());
            return;
        };
        let current = (self.current)(&name);
        if let Some(value) = &current {
            self.extend(&assign(cond, &name, value), changes);
        }
        for value in self.candidates(cond, &name) {
            if Some(&value) != current.as_ref() {
                let rest = assign(cond, &name, &value);
                changes.push((name.clone(), value));
                self.extend(&rest, changes);
                changes.pop();
            }
        }
    }

    /// One representative of each class of values of `name` that the condition can distinguish.
    fn candidates(&mut self, cond: &Cond, name: &str) -> Vec<Value> {
        let text = |text: &str| Value::Text(text.into());
        let mut values = vec![text("1"), Value::Off, Value::Module];
        let mut add = |value| {
            if !values.contains(&value) {
                values.push(value);
            }
        };
        cond.each_leaf(&mut |leaf| match leaf {
            Cond::Is(tested, states)
                if **tested == *name
                    && states.contains(States::ONE) != states.contains(States::OTHER) =>
            {
                add(text("2"));
            }
            Cond::Test(test) => {
                let tokens = tokens::split(test);
                if !tokens.contains(&name) {
                    return;
                }
                self.is_exhaustive &= is_plain_comparison(&tokens);
                for token in tokens {
                    match arithmetic::integer(token) {
                        Some(bound) => [0, 1, -1]
                            .into_iter()
                            .for_each(|step| add(text(&bound.wrapping_add(step).to_string()))),
                        None if token.starts_with('"') => add(text(token)),
                        None => add(text("0")),
                    }
                }
            }
            _ => {}
        });
        values
    }
}

fn is_plain_comparison(tokens: &[&str]) -> bool {
    match tokens {
        [_] => true,
        [left, "==" | "!=" | "<" | ">" | "<=" | ">=", right] => {
            tokens::is_name(left) != tokens::is_name(right)
        }
        _ => false,
    }
}

/// Picks the next name to branch on. A name that is required outright prunes the most. Otherwise
/// the last name is picked, so that the change falls on the earliest alternative.
fn next_name(cond: &Cond) -> Option<String> {
    let mut found = None;
    let mut required = cond.conjuncts().iter().filter(|part| !matches!(part, Cond::Any(_)));
    while let (None, Some(part)) = (&found, required.next()) {
        part.each_name(&mut |name| _ = found.get_or_insert_with(|| name.to_owned()));
    }
    if found.is_none() {
        cond.each_name(&mut |name| found = Some(name.to_owned()));
    }
    found
}

fn assign(cond: &Cond, option: &str, value: &Value) -> Cond {
    cond.resolve(&mut |name: &str| {
        let meaning = match (name.strip_prefix(option), value) {
            (Some(""), Value::Text(text)) => Meaning::Object(text.clone()),
            (Some("_MODULE"), Value::Module) => Meaning::Object("1".into()),
            (Some("" | "_MODULE"), _) => Meaning::Undefined,
            _ => Meaning::Free,
        };
        vec![(Cond::True, meaning)]
    })
}
