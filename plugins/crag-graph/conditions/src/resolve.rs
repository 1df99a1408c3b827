//! Substitutes known names into a condition.

use std::rc::Rc;

use crate::{Cond, States};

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

    /// The value of a question to the compiler, such as `__has_include(<a.h>)`, if it is known.
    fn ask_compiler(&mut self, _operator: &str, _operand: &str) -> Option<Cond> {
        None
    }
}

impl<F: FnMut(&str) -> Cases> Names for F {
    fn meanings(&mut self, name: &str) -> Cases {
        self(name)
    }
}

impl Cond {
    /// Substitutes what `names` knows, and returns the residual condition over the free names.
    pub fn resolve(&self, names: &mut dyn Names) -> Cond {
        Resolver { names, at_run_time: false }.cond(self)
    }
}

pub(crate) struct Resolver<'a> {
    pub names: &'a mut dyn Names,
    /// Whether this is ordinary code, where a name that is not a macro is a variable rather than 0.
    pub at_run_time: bool,
}

impl Resolver<'_> {
    pub fn cond(&mut self, cond: &Cond) -> Cond {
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

    /// The meanings of a name, under conditions that exclude each other.
    pub fn cases(&mut self, name: &str) -> Cases {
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
