//! Runs statements. Both arms of a conditional run, each under its condition.

use std::cell::Cell;
use std::rc::Rc;

use mortise_conditions::Cond;
use rustc_hash::FxHashMap;

use crate::expression::Expression;
use crate::limits::{TOO_BIG, bounded, unknown};
use crate::statement::{Assignment, Operator, Statement, Test};
use crate::{Kind, Makefile, Origin, Value, Word};

const MAX_INCLUDE_DEPTH: usize = 16;

/// What lies outside the makefile.
pub trait Context {
    /// A variable that the makefile has not set, as from the environment.
    fn variable(&self, name: &str, used_at: &Origin) -> Option<Value>;

    /// Whether assignments to the variable are ignored, as if it came from the command line.
    fn is_fixed(&self, _name: &str) -> bool {
        false
    }

    /// Stands in for `$(call name,…)`.
    fn call(&self, _name: &str, _arguments: &[Value]) -> Option<Value> {
        None
    }

    fn include(&self, path: &Word, is_optional: bool, at: &Origin) -> Option<Rc<Makefile>>;

    /// The paths that match a glob. None if that cannot be known.
    fn wildcard(&self, _pattern: &str) -> Option<Vec<String>> {
        None
    }
}

/// The remaining work, counted in words. Several machines may share one budget.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(words: usize) -> Self {
        Self(Cell::new(words))
    }

    /// Deducts from the budget. Returns whether any is left.
    pub fn spend(&self, words: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(words));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }
}

#[derive(Clone)]
pub struct Rule {
    /// The targets, each of which carries the rule's condition.
    pub targets: Value,
    /// The middle of a static pattern rule.
    pub pattern: Option<Rc<str>>,
    pub prerequisites: Value,
    /// Lines as they were written, for [`Machine::expand_recipe`].
    pub recipe: Vec<(Cond, Rc<str>)>,
}

/// A target-specific variable: `targets: name += value`.
pub struct TargetVariable {
    pub targets: Value,
    pub name: Rc<str>,
    pub value: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Variable {
    /// The assignments that still matter, in order.
    pub steps: Rc<Vec<Step>>,
    pub is_simple: bool,
    pub block: Option<Rc<str>>,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub condition: Cond,
    pub appends: bool,
    pub body: Body,
    pub origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Body {
    Expanded(Value),
    Deferred(Rc<Expression>),
}

pub struct Machine<'a> {
    pub rules: Vec<Rule>,
    pub target_variables: Vec<TargetVariable>,
    /// Statements that could not be run, and so may have set any variable. Each word has the
    /// text, the condition and the line of one.
    pub skipped: Vec<Word>,
    pub(crate) context: &'a dyn Context,
    pub(crate) budget: &'a Budget,
    pub(crate) variables: FxHashMap<Rc<str>, Variable>,
    /// Bound by `foreach` and `call`; the last one wins.
    pub(crate) locals: Vec<(Rc<str>, Value)>,
    /// The variables being expanded.
    pub(crate) open: Vec<Rc<str>>,
    pub(crate) depth: usize,
    /// The condition under which the current statement runs.
    pub(crate) condition: Cond,
    pub(crate) at: Origin,
    assigned: Vec<Rc<str>>,
    exported: Vec<Rc<str>>,
    running: Vec<Rc<str>>,
}

/// A conditional that is still open.
struct Chain {
    outer: Cond,
    /// The condition that no earlier branch was taken.
    remaining: Cond,
}

impl<'a> Machine<'a> {
    pub fn new(context: &'a dyn Context, budget: &'a Budget) -> Self {
        Self {
            rules: Vec::new(),
            target_variables: Vec::new(),
            skipped: Vec::new(),
            context,
            budget,
            variables: FxHashMap::default(),
            locals: Vec::new(),
            open: Vec::new(),
            depth: 0,
            condition: Cond::True,
            at: Origin { file: "".into(), line: 0 },
            assigned: Vec::new(),
            exported: Vec::new(),
            running: Vec::new(),
        }
    }

    /// The variables that the makefile set, in the order of their first assignment.
    pub fn assigned(&self) -> &[Rc<str>] {
        &self.assigned
    }

    pub fn exported(&self) -> &[Rc<str>] {
        &self.exported
    }

    pub fn is_assigned(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// Runs a makefile. One that includes itself is read once. One that is nested too deeply
    /// exhausts the budget, which tells the caller that the result is incomplete.
    pub fn run(&mut self, makefile: &Makefile) {
        if self.running.contains(&makefile.path) {
            return;
        }
        if self.running.len() > MAX_INCLUDE_DEPTH {
            self.budget.spend(self.budget.left());
            return;
        }
        self.running.push(makefile.path.clone());
        let outer = std::mem::replace(&mut self.at.file, makefile.path.clone());
        if let Some(problem) = makefile.problems.first() {
            self.at.line = problem.line;
            self.skip("a line that is not valid make");
        }
        self.run_statements(makefile, true);
        self.at.file = outer;
        self.running.pop();
    }

    /// Notes that the current statement, or a part of it, was not run.
    pub(crate) fn skip(&mut self, text: &str) {
        let mut word = Word::new(text, Kind::Opaque, self.condition.clone());
        word.origin = Some(self.at.clone());
        if self.skipped.last() != Some(&word) {
            self.skipped.push(word);
        }
    }

    pub(crate) fn run_statements(&mut self, makefile: &Makefile, counts_lines: bool) {
        let outermost = self.condition.clone();
        let mut chains: Vec<Chain> = Vec::new();
        // Recipe lines belong to the last rule that was written, even if that one is dead.
        let mut rule_is_live = false;
        for (line, statement) in &makefile.statements {
            if !self.budget.spend(1) {
                break;
            }
            if counts_lines {
                self.at.line = *line;
            }
            match statement {
                Statement::If(test) => {
                    let outer = self.condition.clone();
                    let mut chain = Chain { remaining: outer.clone(), outer };
                    self.enter_arm(&mut chain, Some(test));
                    chains.push(chain);
                }
                Statement::Else(test) => {
                    if let Some(chain) = chains.last_mut() {
                        self.enter_arm(chain, test.as_ref());
                    }
                }
                Statement::EndIf => {
                    self.condition = chains.pop().map_or(outermost.clone(), |chain| chain.outer);
                }
                Statement::Rule { .. } if self.condition.is_false() => rule_is_live = false,
                Statement::Recipe(_) if !rule_is_live => {}
                _ if self.condition.is_false() => {}
                _ => {
                    rule_is_live |= matches!(statement, Statement::Rule { .. });
                    self.execute(statement);
                }
            }
        }
        self.condition = outermost;
    }

    fn enter_arm(&mut self, chain: &mut Chain, test: Option<&Test>) {
        self.condition = chain.remaining.clone();
        let holds = match test.filter(|_| !self.condition.is_false()) {
            Some(test) => self.test(test),
            None => Cond::True,
        };
        chain.remaining = bounded(self.condition.clone().and(holds.negated()));
        self.condition = bounded(self.condition.clone().and(holds));
    }

    fn test(&mut self, test: &Test) -> Cond {
        let holds = match &test.right {
            Some(right) => self.expand(&test.left).equals(&self.expand(right)),
            None => self.indirect(&test.left).is_not_empty(),
        };
        if test.is_negated { holds.negated() } else { holds }
    }

    fn execute(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(assignment) => self.assign(assignment),
            Statement::Include { paths, is_optional } => {
                for path in self.expand(paths).words() {
                    if let Some(makefile) = self.context.include(path, *is_optional, &self.at) {
                        self.under(&path.condition, |machine| machine.run(&makefile));
                    }
                }
            }
            Statement::Export(names) => {
                let names = self.expand(names);
                self.exported.extend(names.words().iter().map(|name| name.text.clone()));
            }
            Statement::Undefine(names) => {
                for name in self.expand(names).words() {
                    let condition = name.under(&self.condition).condition;
                    self.store(&name.text, condition, false, Body::Expanded(Value::default()));
                }
            }
            Statement::Rule { targets, pattern, prerequisites } => {
                let targets = self.expand(targets).under(&self.condition);
                let pattern = pattern.as_ref().map(|pattern| self.expand(pattern));
                let pattern = pattern.and_then(|pattern| Some(pattern.0.first()?.text.clone()));
                let prerequisites = self.expand(prerequisites);
                let prerequisites = with_origin(prerequisites, &self.at);
                self.rules.push(Rule { targets, pattern, prerequisites, recipe: Vec::new() });
            }
            Statement::Recipe(line) => {
                if let Some(rule) = self.rules.last_mut() {
                    rule.recipe.push((self.condition.clone(), line.clone()));
                }
            }
            Statement::TargetVariable { targets, assignment } => {
                if let Some(name) = assignment.name.literal().cloned() {
                    let targets = self.expand(targets).under(&self.condition);
                    let value = self.expand(&assignment.value);
                    let value = with_origin(value, &self.at);
                    self.target_variables.push(TargetVariable { targets, name, value });
                }
            }
            Statement::Expand(expression) => _ = self.expand(expression),
            Statement::If(_) | Statement::Else(_) | Statement::EndIf => {}
        }
    }

    /// Does the work as if inside a conditional, or not at all if that cannot hold.
    pub(crate) fn under<T: Default>(
        &mut self,
        more: &Cond,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let inner = self.condition.clone().and(more.clone());
        if inner.is_false() {
            return T::default();
        }
        let outer = std::mem::replace(&mut self.condition, inner);
        let result = work(self);
        self.condition = outer;
        result
    }

    fn assign(&mut self, assignment: &Assignment) {
        let Assignment { operator, value, .. } = assignment;
        let mut expanded = None;
        let names = self.expand(&assignment.name);
        if names.words().iter().any(|name| name.text.contains(TOO_BIG)) {
            self.skip(TOO_BIG);
        }
        for name in names.words().iter().flat_map(possible_names) {
            let mut condition = name.under(&self.condition).condition;
            if *operator == Operator::Default {
                condition = condition.and(self.is_defined(&name.text).negated());
            }
            if assignment.is_exported {
                self.exported.push(name.text.clone());
            }
            if condition.is_false() || self.context.is_fixed(&name.text) {
                continue;
            }
            let appends = *operator == Operator::Append;
            let is_simple = *operator == Operator::Simple
                || appends && self.variables.get(&name.text).is_some_and(|old| old.is_simple);
            // Under `eval`, what `call` and `foreach` bound would be gone by the time of use.
            let body = if is_simple || value.is_constant() || !self.locals.is_empty() {
                Body::Expanded(expanded.get_or_insert_with(|| self.expand(value)).clone())
            } else {
                Body::Deferred(value.clone())
            };
            let variable = self.store(&name.text, condition, appends, body);
            variable.is_simple = is_simple;
            variable.block = assignment.block.clone();
        }
    }

    /// Does `name := value`.
    pub fn set(&mut self, name: &str, value: Value) {
        self.store(&name.into(), Cond::True, false, Body::Expanded(value)).is_simple = true;
    }

    fn store(
        &mut self,
        name: &Rc<str>,
        condition: Cond,
        appends: bool,
        body: Body,
    ) -> &mut Variable {
        let variable = self.variables.entry(name.clone()).or_insert_with(|| {
            self.assigned.push(name.clone());
            Variable::default()
        });
        let steps = Rc::make_mut(&mut variable.steps);
        if condition.is_true() && !appends {
            steps.clear();
        }
        steps.push(Step { condition, appends, body, origin: self.at.clone() });
        variable
    }

    pub(crate) fn is_defined(&self, name: &str) -> Cond {
        let steps = self.variables.get(name).into_iter().flat_map(|variable| variable.steps.iter());
        let quiet = Origin { line: 0, ..self.at.clone() };
        let outside = self.context.variable(name, &quiet).map(|value| value.is_not_empty());
        bounded(Cond::any(steps.map(|step| step.condition.clone()).chain(outside)))
    }
}

/// The variables that an unevaluated name may be. For example, `obj-$(shell …)` may be `obj-y`.
fn possible_names(name: &Word) -> Option<Word> {
    if name.is_plain() {
        return Some(name.clone());
    }
    let (start, rest) = name.text.split_at(name.text.find("$(")?);
    let (text, holds) = match start {
        _ if start.ends_with('-') => (format!("{start}y"), unknown(rest)),
        _ if start.ends_with("-y") || start.ends_with("-m") => {
            (start.to_owned(), unknown(rest).negated())
        }
        _ => return None,
    };
    Some(Word::new(text, Kind::Plain, name.condition.clone().and(holds)))
}

pub(crate) fn with_origin(mut value: Value, origin: &Origin) -> Value {
    for word in value.0.iter_mut().filter(|word| word.origin.is_none() && !origin.file.is_empty()) {
        word.origin = Some(origin.clone());
    }
    value
}
