//! Expands expressions: variables, and the functions that control evaluation.

use std::rc::Rc;

use mortise_conditions::Cond;

use crate::expression::{Call, Expression, Part};
use crate::limits::{TOO_BIG, bounded, leaves};
use crate::machine::{Body, with_origin};
use crate::{Kind, Machine, Makefile, Value, Word, functions};

const MAX_DEPTH: usize = 64;
const MAX_WORDS: usize = 50_000;

impl Machine<'_> {
    /// The value of a variable now.
    pub fn value(&mut self, name: &str) -> Value {
        if let Some((_, value)) = self.locals.iter().rfind(|(local, _)| **local == *name) {
            return value.clone();
        }
        let Some((name, variable)) = self.variables.get_key_value(name) else {
            return self.context.variable(name, &self.at).unwrap_or_default();
        };
        let (name, steps) = (name.clone(), variable.steps.clone());
        // Only through `call` may a variable use itself.
        if self.locals.is_empty() && self.open.contains(&name) {
            return Value::opaque(format!("$({name})"));
        }
        let mut value = match steps.first() {
            Some(first) if first.condition.is_true() && !first.appends => Value::default(),
            _ => self.inherited(&name),
        };
        self.open.push(name);
        for step in steps.iter() {
            let new = match &step.body {
                Body::Expanded(new) => new.clone(),
                Body::Deferred(expression) => {
                    let outer = std::mem::replace(&mut self.at, step.origin.clone());
                    let new = self.expand(expression);
                    self.at = outer;
                    new
                }
            };
            let new = with_origin(new, &step.origin);
            if step.appends {
                value.append(self.charged(new.under(&step.condition)));
            } else {
                value = self.charged(Value::choose(&step.condition, new, value));
            }
            if self.budget.is_spent() {
                break;
            }
        }
        self.open.pop();
        value
    }

    /// The variable's value before the makefile set it. This does not count as a use at any line.
    fn inherited(&self, name: &str) -> Value {
        let nowhere = crate::Origin { line: 0, ..self.at.clone() };
        self.context.variable(name, &nowhere).unwrap_or_default()
    }

    /// A line of a recipe, as it is run for `target`.
    pub fn expand_recipe(&mut self, line: &str, target: &str) -> Value {
        self.with_locals([("@".into(), Value::text(target))], |machine| {
            machine.expand(&Expression::parse(line))
        })
    }

    pub(crate) fn expand(&mut self, expression: &Expression) -> Value {
        if self.depth >= MAX_DEPTH {
            // What lies deeper may be an `eval`.
            self.skip(TOO_BIG);
            return Value::opaque(TOO_BIG);
        }
        self.depth += 1;
        let (mut value, mut current) = (Value::default(), Value::default());
        for part in &expression.0 {
            let next = match part {
                _ if self.budget.is_spent() => break,
                Part::Space => {
                    value.append(std::mem::take(&mut current));
                    continue;
                }
                Part::Text(text) => Value(vec![Word::new(text.clone(), Kind::Plain, Cond::True)]),
                Part::Invalid(text) => Value::opaque(text.clone()),
                Part::Variable(name) => self.indirect(name),
                Part::Substitution(parts) => {
                    let [name, from, to] = &**parts;
                    let arguments = [self.expand(from), self.expand(to), self.indirect(name)];
                    functions::apply(":", &arguments, self.context, self.budget).unwrap_or_default()
                }
                Part::Call(call) => self.call(call),
            };
            current = self.charged(current.concatenated(next));
        }
        value.append(current);
        self.depth -= 1;
        if value.0.len() > MAX_WORDS { Value::opaque(TOO_BIG) } else { value }
    }

    /// Charges the budget for a value, and keeps its conditions small.
    fn charged(&self, mut value: Value) -> Value {
        let mut cost = 1;
        for word in &mut value.0 {
            let size = leaves(&word.condition);
            cost += size * size.div_ceil(8) + word.text.len() / 64;
            if size > 1 {
                word.condition = bounded(word.condition.clone());
            }
        }
        if self.budget.spend(cost) { value } else { Value::opaque(TOO_BIG) }
    }

    /// The value of the variable that the expression names.
    pub(crate) fn indirect(&mut self, name: &Expression) -> Value {
        if let Some(name) = name.literal() {
            return self.value(name);
        }
        let names = self.expand(name).cases();
        self.by_case(&names, |machine, name| match name.kind {
            Kind::Plain => machine.value(&name.text),
            _ => Value::opaque(format!("$({})", name.text)),
        })
    }

    fn by_case(
        &mut self,
        cases: &[Word],
        mut work: impl FnMut(&mut Self, &Word) -> Value,
    ) -> Value {
        let mut values = Vec::new();
        for case in cases {
            let value = self.under(&case.condition, |machine| work(machine, case));
            values.push(self.charged(value.under(&case.condition)));
        }
        functions::side_by_side(values)
    }

    fn with_locals(
        &mut self,
        locals: impl IntoIterator<Item = (Rc<str>, Value)>,
        work: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let value = work(self);
        self.locals.truncate(outer);
        value
    }

    fn call(&mut self, call: &Call) -> Value {
        let opaque = || Value::opaque(format!("$({})", call.source));
        match (call.function, &call.arguments[..]) {
            ("error" | "warning" | "info", _) => Value::default(),
            ("shell" | "file" | "let" | "intcmp" | "flavor", _) => opaque(),
            ("if", [test, then, otherwise @ ..]) => {
                let holds = self.expand(test).is_not_empty();
                let then = self.under(&holds, |machine| machine.expand(then));
                let otherwise = otherwise.first().map(|otherwise| {
                    self.under(&holds.negated(), |machine| machine.expand(otherwise))
                });
                Value::choose(&holds, then, otherwise.unwrap_or_default())
            }
            ("and", [tests @ .., last]) => {
                let holds = Cond::all(tests.iter().map(|test| self.expand(test).is_not_empty()));
                self.under(&holds, |machine| machine.expand(last)).under(&holds)
            }
            ("or", options) => options.iter().fold(Value::default(), |found, option| {
                let is_missing = found.is_not_empty().negated();
                let next = self.under(&is_missing, |machine| machine.expand(option));
                functions::side_by_side(vec![found, self.charged(next.under(&is_missing))])
            }),
            ("foreach", [name, list, body]) => match name.literal() {
                Some(name) => self.foreach(name, list, body),
                None => opaque(),
            },
            ("call", [name, arguments @ ..]) => self.call_variable(name, arguments, Self::value),
            ("eval", [text]) => {
                // It gives a value only if it could not be run.
                if !self.eval(text, &call.source["eval".len()..]).0.is_empty() {
                    self.skip(&format!("$({})", call.source));
                }
                Value::default()
            }
            ("value", [name]) => self.indirect(name),
            ("origin", [name]) => {
                let names = self.expand(name).cases();
                self.by_case(&names, |machine, name| {
                    let is_defined = machine.is_defined(&name.text);
                    Value::choose(&is_defined, Value::text("file"), Value::text("undefined"))
                })
            }
            (function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|text| self.expand(text)).collect();
                functions::apply(function, &arguments, self.context, self.budget)
                    .unwrap_or_else(opaque)
            }
        }
    }

    fn foreach(&mut self, name: &Rc<str>, list: &Expression, body: &Expression) -> Value {
        let mut value = Value::default();
        for slot in self.expand(list).slots() {
            value.append(self.by_case(slot, |machine, word| {
                let item = Value::one_of([Word { condition: Cond::True, ..word.clone() }]);
                let result = machine.with_locals([(name.clone(), item)], |m| m.expand(body));
                word.origin.iter().fold(result, with_origin)
            }));
            if self.budget.is_spent() {
                break;
            }
        }
        value
    }

    fn call_variable(
        &mut self,
        name: &Expression,
        arguments: &[Expression],
        run: fn(&mut Self, &str) -> Value,
    ) -> Value {
        let names = self.expand(name).cases();
        let arguments: Vec<Value> = arguments.iter().map(|text| self.expand(text)).collect();
        self.by_case(&names, |machine, name| {
            if let Some(value) = machine.context.call(&name.text, &arguments) {
                return value;
            }
            if !machine.is_assigned(&name.text) {
                return Value::opaque(format!("$(call {})", name.text));
            }
            // The arguments of an outer call must not show through.
            let padded = arguments.iter().cloned().chain(std::iter::repeat(Value::default()));
            let numbered = (1..=arguments.len().max(4)).map(|n| n.to_string().into()).zip(padded);
            machine.with_locals(numbered, |machine| run(machine, &name.text))
        })
    }

    /// Implements `$(eval …)`. Values keep no line breaks, so it runs the source instead of its
    /// expansion.
    fn eval(&mut self, text: &Expression, source: &str) -> Value {
        match &text.0[..] {
            [Part::Call(call)] if call.function == "call" => {
                self.call_variable(&call.arguments[0], &call.arguments[1..], Self::run_block)
            }
            [Part::Call(call)] if matches!(call.function, "shell" | "file") => self.call(call),
            [Part::Variable(name)] => self.call_variable(name, &[], Self::run_block),
            _ => self.run_source(source),
        }
    }

    fn run_block(&mut self, name: &str) -> Value {
        match self.variables.get(name).and_then(|variable| variable.block.clone()) {
            Some(block) => self.run_source(&block),
            None => {
                let lines = self.value(name).cases();
                self.by_case(&lines, |machine, line| match line.text.contains(TOO_BIG) {
                    true => Value::opaque(TOO_BIG),
                    false => machine.run_source(&line.text),
                })
            }
        }
    }

    fn run_source(&mut self, source: &str) -> Value {
        if self.budget.spend(source.len()) {
            self.run_statements(&Makefile::parse("", &source.replace("$$", "$")), false);
        }
        Value::default()
    }
}
