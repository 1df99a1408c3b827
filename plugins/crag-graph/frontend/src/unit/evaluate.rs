//! Evaluates the operands of `#if` and `#include`.

use std::cell::RefCell;
use std::rc::Rc;

use mortise_conditions::{Cases, Cond, Names, States, is_compiler_query};
use mortise_cpp::{Kind, Lookup, Macro, Macros, Symbol, Token, expand, spell, sym, tokenize};

use super::{Binding, Position, Unit};
use crate::source::{Expression, Outcome};
use crate::{Environment, FileId, Header};

/// An operand whose expansion copies more tokens than this is unknown.
const MAX_TOKENS: usize = 100_000;

/// The macros at one position of a unit.
pub(crate) struct Scope<'a> {
    pub unit: &'a Unit,
    pub environment: &'a dyn Environment,
    pub file: FileId,
    pub at: Position,
}

impl Unit {
    /// Resolves a condition with the macros that are defined at a position in `file`.
    pub fn resolve(
        &self,
        cond: &Cond,
        file: FileId,
        at: Position,
        environment: &dyn Environment,
    ) -> Cond {
        cond.resolve(&mut Scope { unit: self, environment, file, at })
    }

    /// Evaluates the text of an `#if`. `parsed` is that text as a condition.
    pub fn test(
        &self,
        text: &str,
        parsed: &Cond,
        file: FileId,
        at: Position,
        environment: &dyn Environment,
    ) -> Cond {
        let mut scope = Scope { unit: self, environment, file, at };
        scope
            .decide(text.as_bytes())
            .map_or_else(|| parsed.resolve(&mut scope), |(_, holds)| holds.into())
    }
}

impl Scope<'_> {
    /// The definition of a name in a condition. It is `None` if that is not certain.
    fn certain(&self, name: Symbol) -> Option<Option<Rc<Macro>>> {
        match self.unit.binding(name, self.at, self.environment) {
            Binding::Macro(definition) => Some(Some(definition)),
            Binding::Undefined if self.unit.history.latest(name, self.at.time) != 0 => Some(None),
            Binding::Undefined => self.environment.doubt(name, self.at).is_none().then_some(None),
            Binding::Open => None,
        }
    }

    /// `last` keeps the latest open result, since most units give a name the same meanings.
    pub fn is_defined(&mut self, name: Symbol, last: &RefCell<Option<(Cases, Cond)>>) -> Cond {
        if let Some(definition) = self.certain(name) {
            return definition.is_some().into();
        }
        let cases = self.unit.meanings(name, self.at, self.environment);
        let mut last = last.borrow_mut();
        last.take_if(|(earlier, _)| *earlier != cases);
        let resolve = || {
            let test = Cond::is(name.as_str(), States::DEFINED);
            let holds = test.resolve(&mut |_: &str| cases.clone());
            (cases, holds)
        };
        last.get_or_insert_with(resolve).1.clone()
    }

    pub fn expression(&mut self, expression: &Expression, text: &[u8]) -> Cond {
        let is_unchanged = |(name, earlier): &(Symbol, Option<Rc<Macro>>)| {
            self.certain(*name).is_some_and(|now| match (&now, earlier) {
                (Some(now), Some(earlier)) => now.is_equivalent(earlier),
                _ => now.is_none() && earlier.is_none(),
            })
        };
        if let Some((used, holds)) = &*expression.last_outcome.borrow()
            && used.iter().all(is_unchanged)
        {
            return (*holds).into();
        }
        if let Some(outcome @ (_, holds)) = self.decide(text) {
            expression.last_outcome.replace(Some(outcome));
            return holds.into();
        }
        let means_the_same = |(name, cases): &(Symbol, Cases)| {
            self.unit.meanings(*name, self.at, self.environment) == *cases
        };
        if let Some((used, residual)) = &*expression.last_residual.borrow()
            && used.iter().all(means_the_same)
        {
            return residual.clone();
        }
        let mut recorder = Recorder { scope: self, used: Some(Vec::new()) };
        let residual = expression
            .parsed
            .get_or_init(|| Cond::parse(&spell(&tokenize(text))))
            .resolve(&mut recorder);
        expression.last_residual.replace(recorder.used.map(|used| (used, residual.clone())));
        residual
    }

    /// Evaluates an expression exactly as a compiler does, if all of its names are certain.
    fn decide(&self, text: &[u8]) -> Option<Outcome> {
        let mut exact = Exact { scope: self, used: Vec::new(), is_certain: true };
        let tokens = expand(tokenize(text), &mut exact, MAX_TOKENS).ok()?.tokens;
        let (mut rest, mut words) = (&tokens[..], Vec::with_capacity(tokens.len()));
        while let Some((first, after)) = rest.split_first().filter(|_| exact.is_certain) {
            rest = after;
            words.push(match (first.symbol, after) {
                _ if first.kind != Kind::Name => first.symbol,
                (sym::DEFINED, [open, name, _, after @ ..]) if open.symbol == sym::LPAREN => {
                    rest = after;
                    truth(exact.definition(name.symbol).is_some())
                }
                (sym::DEFINED, [name, after @ ..]) => {
                    rest = after;
                    truth(exact.definition(name.symbol).is_some())
                }
                // A name that is left before a parenthesis leaves the expression invalid.
                (name, _) => truth(name.as_str() == "true"),
            });
        }
        let holds = mortise_conditions::holds(&words).filter(|_| exact.is_certain)?;
        Some((exact.used, holds))
    }

    /// Expands the operand of `#include MACRO`, with the latest definition of each macro.
    pub fn computed_header(&mut self, text: &[u8], is_next: bool) -> Option<Header> {
        header(&spell(&expand(tokenize(text), self, MAX_TOKENS).ok()?.tokens), is_next)
    }
}

fn truth(holds: bool) -> Symbol {
    if holds { sym::ONE } else { sym::ZERO }
}

fn header(operand: &str, is_next: bool) -> Option<Header> {
    let is_quoted = operand.starts_with('"');
    let path = match is_quoted {
        true => operand[1..].split_once('"')?.0.to_owned(),
        false => operand.strip_prefix('<')?.split_once('>')?.0.replace(' ', ""),
    };
    Some(Header { path: Symbol::new(path), is_quoted, is_next })
}

impl Macros for Scope<'_> {
    fn look_up(&mut self, name: Token) -> Lookup {
        let definition = match self.unit.binding(name.symbol, self.at, self.environment) {
            Binding::Macro(definition) => Some(definition),
            Binding::Undefined => None,
            Binding::Open => {
                let active = self.unit.active_macros(name.symbol, self.at, self.environment);
                active.into_iter().find_map(|it| it.definition)
            }
        };
        definition.map_or(Lookup::Undefined, Lookup::Macro)
    }
}

impl Names for Scope<'_> {
    fn meanings(&mut self, name: &str) -> Cases {
        self.unit.meanings(Symbol::new(name), self.at, self.environment)
    }

    fn ask_compiler(&mut self, operator: &str, operand: &str) -> Option<Cond> {
        match operator.strip_prefix("__has_include") {
            Some(ending) => {
                let header = header(operand, ending == "_next")?;
                self.environment.has_include(self.file, header).map(Cond::from)
            }
            None => self.environment.ask_compiler(operator, operand),
        }
    }
}

/// Remembers what each name meant. A question to the compiler makes the result unfit to reuse.
struct Recorder<'a, 's> {
    scope: &'a mut Scope<'s>,
    used: Option<Vec<(Symbol, Cases)>>,
}

impl Names for Recorder<'_, '_> {
    fn meanings(&mut self, name: &str) -> Cases {
        let (symbol, cases) = (Symbol::new(name), self.scope.meanings(name));
        if let Some(used) = self.used.as_mut().filter(|used| used.iter().all(|it| it.0 != symbol)) {
            used.push((symbol, cases.clone()));
        }
        cases
    }

    fn ask_compiler(&mut self, operator: &str, operand: &str) -> Option<Cond> {
        self.used = None;
        self.scope.ask_compiler(operator, operand)
    }
}

/// Looks up macros, and remembers which were used.
struct Exact<'a> {
    scope: &'a Scope<'a>,
    used: Vec<(Symbol, Option<Rc<Macro>>)>,
    is_certain: bool,
}

impl Exact<'_> {
    fn definition(&mut self, name: Symbol) -> Option<Rc<Macro>> {
        let found = self.scope.certain(name);
        self.is_certain &= found.is_some();
        let definition = found.flatten();
        self.used.push((name, definition.clone()));
        definition
    }
}

impl Macros for Exact<'_> {
    fn look_up(&mut self, name: Token) -> Lookup {
        if name.symbol == sym::DEFINED {
            return Lookup::Operator;
        }
        match self.definition(name.symbol) {
            Some(definition)
                if definition.parameters.is_some() || !is_compiler_query(name.symbol.as_str()) =>
            {
                Lookup::Macro(definition)
            }
            _ => Lookup::Undefined,
        }
    }
}
