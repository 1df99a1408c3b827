//! Substitutes known names into a condition, expanding macros.

use std::rc::Rc;

use crate::arithmetic::{self, Outcome};
use crate::parse::{self, MAX_DEPTH};
use crate::{Cond, States, tokens};

/// An expression that can expand in more ways than this is left unknown.
const MAX_CASES: usize = 64;
/// An expansion that takes more steps than this is left unknown, since macros can double at each
/// level.
const MAX_STEPS: usize = 10_000;

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Undefined,
    /// An object-like macro with this body.
    Object(Rc<str>),
    /// A function-like macro: its parameter list, then its body.
    Function(Rc<str>),
    /// An option that a config could set either way.
    Free,
    /// It is not even known whether the name is defined.
    Unknown,
}

/// The meanings that a name may have. The first whose condition holds applies, and the last
/// condition is `True`. Each condition is already resolved.
pub type Cases = Vec<(Cond, Meaning)>;

pub trait Names {
    fn meanings(&mut self, name: &str) -> Cases;
}

impl<F: FnMut(&str) -> Cases> Names for F {
    fn meanings(&mut self, name: &str) -> Cases {
        self(name)
    }
}

impl Cond {
    /// Substitutes what `names` knows, and returns the residual condition over the free names.
    pub fn resolve(&self, names: &mut dyn Names) -> Cond {
        Resolver { names, at_run_time: false, steps: 0 }.cond(self)
    }
}

struct Resolver<'a> {
    names: &'a mut dyn Names,
    /// Whether this is ordinary code, where a name that is not a macro is a variable rather than 0.
    at_run_time: bool,
    steps: usize,
}

type Tokens = Vec<Rc<str>>;

/// The possible expansions of some tokens, under mutually exclusive conditions. `None` marks one
/// that cannot be known.
type Expansions = Vec<(Cond, Option<Tokens>)>;

impl Resolver<'_> {
    fn cond(&mut self, cond: &Cond) -> Cond {
        cond.map_leaves(&mut |leaf| match leaf {
            Cond::Is(name, states) => self.state(name, *states),
            Cond::Test(text) => self.test(text),
            Cond::Not(inner) => self.cond(inner).negated(),
            Cond::AtRunTime(inner) => self.run_time_test(inner),
            other => other.clone(),
        })
    }

    fn run_time_test(&mut self, test: &Cond) -> Cond {
        let outer = std::mem::replace(&mut self.at_run_time, true);
        let resolved = self.cond(test);
        self.at_run_time = outer;
        resolved.map_leaves(&mut |leaf| match leaf {
            Cond::Unknown(_) => Cond::True,
            Cond::Not(inner) if matches!(**inner, Cond::Unknown(_)) => Cond::True,
            other => other.clone(),
        })
    }

    fn cases(&mut self, name: &str) -> Cases {
        let mut earlier_failed = Cond::True;
        let mut cases = self.names.meanings(name);
        for (cond, _) in &mut cases {
            let failed = earlier_failed.clone().and(cond.negated());
            *cond = std::mem::replace(&mut earlier_failed, failed).and(cond.clone());
        }
        cases.retain(|(cond, _)| !cond.is_false());
        cases
    }

    fn state(&mut self, name: &Rc<str>, states: States) -> Cond {
        let holds = |state| Cond::from(states.contains(state));
        let cases = self.cases(name);
        Cond::any(cases.into_iter().map(|(cond, meaning)| {
            cond.and(match meaning {
                Meaning::Object(body) if &*body == "1" => holds(States::ONE),
                Meaning::Object(_) | Meaning::Function(_) => holds(States::OTHER),
                Meaning::Undefined if holds(States::OFF) == holds(States::MODULE) => {
                    holds(States::OFF)
                }
                Meaning::Undefined => {
                    let is_module = self.state(&format!("{name}_MODULE").into(), States::DEFINED);
                    if states.contains(States::MODULE) { is_module } else { is_module.negated() }
                }
                Meaning::Free => free_state(name, states),
                Meaning::Unknown => unknown_state(name, states),
            })
        }))
    }

    fn test(&mut self, text: &Rc<str>) -> Cond {
        let unknown = || Cond::Unknown(text.clone());
        let Some(mut expansions) = self.expand(&owned(text), &mut Vec::new()) else {
            return unknown();
        };
        if self.at_run_time {
            expansions
                .iter_mut()
                .for_each(|(_, tokens)| _ = tokens.take_if(|tokens| may_wrap(tokens)));
        }
        Cond::any(expansions.into_iter().map(|(cond, tokens)| {
            cond.and(tokens.map_or_else(unknown, |tokens| match arithmetic::evaluate(&tokens) {
                Outcome::Holds(holds) => holds.into(),
                Outcome::Open => Cond::parse(&tokens::join(&tokens)),
                Outcome::Invalid => unknown(),
            }))
        }))
    }

    /// Expands `rest`. `open` holds the macros that are being expanded, which are not expanded
    /// again. Returns `None` if a limit is reached.
    fn expand(&mut self, mut rest: &[Rc<str>], open: &mut Tokens) -> Option<Expansions> {
        let mut done: Expansions = vec![(Cond::True, Some(Vec::new()))];
        while !rest.is_empty() {
            self.steps += 1;
            if self.steps > MAX_STEPS || open.len() > MAX_DEPTH || done.len() > MAX_CASES {
                return None;
            }
            let (next, length) = self.expand_first(rest, open)?;
            rest = &rest[length..];
            done = product(done, &next);
        }
        Some(done)
    }

    /// Expands the first token with its arguments, and says how many tokens that took.
    fn expand_first(&mut self, rest: &[Rc<str>], open: &mut Tokens) -> Option<(Expansions, usize)> {
        let one = |token: &str| Some(vec![Rc::from(token)]);
        let name = &rest[0];
        if let Some((test, length)) = parse::name_test(rest) {
            let holds = self.cond(&test);
            return Some((vec![(holds.negated(), one("0")), (holds, one("1"))], length));
        }
        if !tokens::is_name(name) {
            return Some((vec![(Cond::True, Some(vec![name.clone()]))], 1));
        }
        let call = tokens::closing(rest, 1).map(|close| &rest[1..=close]);
        let cases = if open.contains(name) {
            vec![(Cond::True, Meaning::Undefined)]
        } else {
            self.cases(name)
        };
        let mut expansions = Vec::new();
        for (cond, meaning) in cases {
            let found = match (meaning, call) {
                (Meaning::Object(body), _) => {
                    self.expand_body(name, &[&owned(&body), call.unwrap_or(&[])].concat(), open)?
                }
                (Meaning::Function(text), Some(call)) => {
                    self.expand_call(name, &text, call, open)?
                }
                (Meaning::Unknown, _) | (_, Some(_)) => vec![(Cond::True, None)],
                _ if &**name == "true" => vec![(Cond::True, one("1"))],
                _ if &**name == "false" => vec![(Cond::True, one("0"))],
                (Meaning::Free, _) => vec![(Cond::True, one(name))],
                _ => vec![(Cond::True, one("0").filter(|_| !self.at_run_time))],
            };
            expansions
                .extend(found.into_iter().map(|(more, tokens)| (cond.clone().and(more), tokens)));
        }
        Some((expansions, 1 + call.map_or(0, <[_]>::len)))
    }

    fn expand_body(
        &mut self,
        name: &Rc<str>,
        body: &[Rc<str>],
        open: &mut Tokens,
    ) -> Option<Expansions> {
        open.push(name.clone());
        let expansions = self.expand(body, open);
        open.pop();
        expansions
    }

    fn expand_call(
        &mut self,
        name: &Rc<str>,
        text: &str,
        call: &[Rc<str>],
        open: &mut Tokens,
    ) -> Option<Expansions> {
        let Some(body) = substitute(&owned(text), &call[1..call.len() - 1]) else {
            return Some(vec![(Cond::True, None)]);
        };
        // An argument may use the macro again, as in MAX(MAX(a, b), c), so only the depth is
        // marked.
        let nested = call.contains(name);
        self.expand_body(&if nested { "".into() } else { name.clone() }, &body, open)
    }
}

/// Whether 32-bit arithmetic in C could give another result than the 64-bit arithmetic of `#if`.
fn may_wrap(tokens: &[Rc<str>]) -> bool {
    let numbers = || tokens.iter().filter_map(|token| Some((token, arithmetic::integer(token)?)));
    let is_extreme = numbers().any(|(_, value)| i32::try_from(value).is_err())
        || tokens.iter().any(|token| matches!(&**token, "~" | "<<"));
    is_extreme && numbers().count() > 1
}

fn owned(text: &str) -> Tokens {
    tokens::split(text).into_iter().map(Rc::from).collect()
}

fn product(heads: Expansions, tails: &Expansions) -> Expansions {
    let mut joined = Vec::new();
    for (cond, head) in heads {
        let Some(head) = head else {
            joined.push((cond, None));
            continue;
        };
        for (more, tail) in tails {
            let both = cond.clone().and(more.clone());
            if !both.is_false() {
                joined.push((both, tail.as_ref().map(|tail| [&head[..], tail].concat())));
            }
        }
    }
    joined
}

/// Substitutes the arguments into the body of a function-like macro, and applies `##`.
fn substitute(definition: &[Rc<str>], arguments: &[Rc<str>]) -> Option<Tokens> {
    let close = tokens::closing(definition, 0)?;
    let parameters = tokens::split_outside(&definition[1..close], ",");
    let arguments = tokens::split_outside(arguments, ",");
    let mut body: Tokens = Vec::new();
    let mut pasting = false;
    for token in &definition[close + 1..] {
        let own = std::slice::from_ref(token);
        let mut pieces = match parameters.iter().position(|parameter| *parameter == own) {
            Some(index) => *arguments.get(index)?,
            None if &**token == "__VA_ARGS__" => return None,
            None => own,
        };
        if &**token == "##" {
            pasting = true;
            continue;
        }
        if std::mem::take(&mut pasting)
            && let (Some(left), Some(right)) = (body.last_mut(), pieces.split_off_first())
        {
            *left = format!("{left}{right}").into();
        }
        body.extend_from_slice(pieces);
    }
    Some(body)
}

/// Tests a free name. `CONFIG_A_MODULE` is treated as a state of `CONFIG_A`, not as its own option.
fn free_state(name: &Rc<str>, states: States) -> Cond {
    match name.strip_suffix("_MODULE").filter(|option| option.starts_with("CONFIG_")) {
        Some(option) if states == States::DEFINED => Cond::is(option, States::MODULE),
        Some(option) if states == States::DEFINED.complement() => {
            Cond::is(option, States::MODULE.complement())
        }
        _ => Cond::Is(name.clone(), states),
    }
}

/// Tests an unknown name. The test is phrased positively, so that it still contradicts its
/// negation.
fn unknown_state(name: &Rc<str>, states: States) -> Cond {
    if states.contains(States::OFF) {
        return unknown_state(name, states.complement()).negated();
    }
    Cond::Unknown(Cond::Is(name.clone(), states).to_string().into())
}
