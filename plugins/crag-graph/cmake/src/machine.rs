//! Runs CMake's commands. All branches of an `if` run, each under its condition.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_kbuild::{Plan, Tree};
use mortise_make::{Budget, Kind, Origin, Value, Word, bounded};
use mortise_text::path;
use rustc_hash::FxHashMap;

use crate::record::Record;
use crate::syntax::{self, Argument, Command};
use crate::{Build, Setting};

/// All lists together may take this much work, counted in words.
const BUDGET: usize = 20_000_000;
const MAX_DEPTH: usize = 96;

/// The variables of a directory or of a function's call.
#[derive(Default)]
struct Scope {
    variables: FxHashMap<Rc<str>, Value>,
}

pub struct Function {
    pub parameters: Vec<String>,
    pub body: Rc<[Command]>,
    pub is_macro: bool,
    pub file: Rc<str>,
}

pub struct Machine<'a> {
    pub tree: &'a dyn Tree,
    pub build: &'a Build<'a>,
    pub record: Record,
    pub functions: FxHashMap<String, Rc<Function>>,
    /// The condition under which the current command runs.
    pub condition: Cond,
    /// The lines whose conditions make that up.
    pub tests: Vec<(Origin, Cond)>,
    pub at: Origin,
    /// The directory whose `CMakeLists.txt` is being run.
    pub directory: String,
    pub budget: Budget,
    scopes: Vec<Scope>,
    /// For each `return`, `break` or `continue` that has been passed, its line and its condition.
    pub exits: Vec<(Origin, Cond, Exit)>,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Exit {
    Continue,
    Break,
    Return,
}

pub fn word(text: &str) -> Value {
    Value::one_of([Word::new(text, Kind::Plain, Cond::True)])
}

impl<'a> Machine<'a> {
    pub fn new(tree: &'a dyn Tree, build: &'a Build<'a>) -> Self {
        Self {
            tree,
            build,
            record: Record::default(),
            functions: FxHashMap::default(),
            condition: Cond::True,
            tests: Vec::new(),
            at: Origin { file: "".into(), line: 0 },
            directory: build.application.to_owned(),
            budget: Budget::new(BUDGET),
            scopes: vec![Scope::default()],
            exits: Vec::new(),
            depth: 0,
        }
    }

    pub fn finish(self) -> Plan {
        self.record.finish(self.tree)
    }

    /// The known files at any depth in a directory.
    pub fn files_under(&self, directory: &str) -> &'a [String] {
        crate::record::files_under(self.tree, directory)
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.tree.paths().binary_search_by(|it| it.as_str().cmp(path)).is_ok()
    }

    pub fn assigned(&self, name: &str) -> Option<&Value> {
        self.scopes.iter().rev().find_map(|scope| scope.variables.get(name))
    }

    /// The value of a variable, or `None` if nothing has set it.
    pub fn variable(&self, name: &str) -> Option<Value> {
        Some(match name {
            "CMAKE_CURRENT_SOURCE_DIR" => word(&self.directory),
            _ if let Some(value) = self.assigned(name) => value.clone(),
            _ => match (self.build.setting)(name) {
                Setting::Text(text) => Value::text(&text),
                Setting::Unset if name.starts_with("CONFIG_") => Value::default(),
                Setting::Unset if !name.starts_with("CMAKE_") => return None,
                _ => Value::opaque(format!("$({name})")),
            },
        })
    }

    /// Sets a variable under the current condition, in this scope or in the one that is `up` above.
    pub fn set_in(&mut self, up: usize, name: &str, value: Value) {
        let Some(level) = self.scopes.len().checked_sub(1 + up) else { return };
        let old = self.scopes[..=level].iter().rev().find_map(|it| it.variables.get(name));
        let entered = if up == 0 { Cond::True } else { self.record.entered.clone() };
        let (is_set, old) = (entered.and(self.condition.clone()), old.cloned().unwrap_or_default());
        let value = Value::choose(&is_set, self.stamped(value), old);
        self.budget.spend(value.words().iter().map(|it| mortise_make::leaves(&it.condition)).sum());
        self.scopes[level].variables.insert(name.into(), value);
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.set_in(0, name, value);
    }

    /// Replaces a variable by a value that already has its conditions.
    pub fn replace(&mut self, name: &str, value: Value) {
        self.budget.spend(value.words().len());
        let scope = self.scopes.len() - 1;
        self.scopes[scope].variables.insert(name.into(), value);
    }

    /// Records the current line in each word that has none yet.
    pub fn stamped(&self, value: Value) -> Value {
        value.map(|word| {
            let mut word = word.clone();
            word.origin.get_or_insert_with(|| self.at.clone());
            Some(word)
        })
    }

    /// Substitutes the variables in one argument, and splits it into a list.
    pub fn expand(&self, text: &str) -> Value {
        let mut list = Value::default();
        text.split(';').for_each(|item| list.append(self.expand_item(item, 0)));
        self.budget.spend(1 + list.words().len());
        list
    }

    fn expand_item(&self, mut text: &str, depth: usize) -> Value {
        let (is_whole, mut value) =
            (text.starts_with("${") && text.ends_with('}'), Value::default());
        if text.contains("$<") || text.contains("$ENV{") || depth > 8 {
            return Value::opaque(format!("$({text})"));
        }
        while let Some((start, end)) = reference(text).filter(|_| !self.budget.is_spent()) {
            let names = self.expand_item(&text[start + 2..end], depth + 1);
            let own = match names.words() {
                [name] if name.is_plain() && name.condition.is_true() => {
                    self.variable(&name.text).unwrap_or_else(|| {
                        // A list that nothing has set is empty. A part of a path must come from elsewhere.
                        let is_list = is_whole && end + 1 == text.len();
                        if is_list {
                            Value::default()
                        } else {
                            Value::opaque(format!("$({})", name.text))
                        }
                    })
                }
                _ => Value::opaque(format!("$({})", &text[start + 2..end])),
            };
            value = value.concatenated(word(&text[..start])).concatenated(own);
            self.budget.spend(value.words().len());
            text = &text[end + 1..];
        }
        value.concatenated(word(text))
    }

    pub fn expand_all(&self, arguments: &[Argument]) -> Value {
        let mut list = Value::default();
        arguments.iter().for_each(|it| list.append(self.expand(&it.text)));
        list
    }

    /// The text of an argument that is the same under every config.
    pub fn text_of(&self, argument: Option<&Argument>) -> Option<String> {
        match self.expand(&argument?.text).words() {
            [] => Some(String::new()),
            [only] if only.is_plain() && self.condition.implies(&only.condition) => {
                Some(only.text.to_string())
            }
            _ => None,
        }
    }

    /// Does the work as if inside `if(test)`, or not at all if that cannot hold.
    pub fn under(&mut self, test: Cond, work: impl FnOnce(&mut Self)) {
        let inner = bounded(self.condition.clone().and(test.clone()));
        if inner.is_false() {
            return;
        }
        if self.depth == MAX_DEPTH {
            self.budget.spend(BUDGET);
            return;
        }
        let (outer, tests) = (std::mem::replace(&mut self.condition, inner), self.tests.len());
        self.tests.extend((!test.is_true()).then(|| (self.at.clone(), test)));
        self.depth += 1;
        work(self);
        self.depth -= 1;
        self.tests.truncate(tests);
        self.condition = outer;
    }

    pub fn in_new_scope(&mut self, work: impl FnOnce(&mut Self)) {
        self.scopes.push(Scope::default());
        self.under(Cond::True, work);
        self.scopes.pop();
    }

    /// Runs some commands. Those after an exit run only where that exit was not taken.
    pub fn run(&mut self, commands: &[Command]) {
        let (outer, tests, mut seen) = (self.condition.clone(), self.tests.len(), self.exits.len());
        for command in commands {
            for (at, taken, _) in &self.exits[seen..] {
                let own = taken.conjuncts().iter().filter(|it| !outer.implies(it));
                let test = Cond::all(own.cloned()).negated();
                self.condition = bounded(self.condition.clone().and(test.clone()));
                self.tests.push((at.clone(), test));
            }
            seen = self.exits.len();
            if self.condition.is_false() || !self.budget.spend(1 + self.tests.len()) {
                break;
            }
            self.at.line = command.line;
            self.execute(command);
        }
        self.tests.truncate(tests);
        self.condition = outer;
    }

    /// Runs some commands, and forgets the exits up to `strongest` that they take.
    pub fn run_catching(&mut self, commands: &[Command], strongest: Exit) {
        let before = self.exits.len();
        self.run(commands);
        self.exits.extract_if(before.., |(.., exit)| *exit <= strongest).for_each(drop);
    }

    /// Runs a file in the current scope. Returns whether it could be read.
    pub fn run_file(&mut self, file: &str) -> bool {
        let Some(bytes) = self.tree.read(file) else { return false };
        let outer = std::mem::replace(&mut self.at, Origin { file: file.into(), line: 1 });
        let outer_directory = self.variable("CMAKE_CURRENT_LIST_DIR").unwrap_or_default();
        self.replace("CMAKE_CURRENT_LIST_DIR", word(path::directory(file)));
        let parsed = self
            .budget
            .spend(64 + bytes.len() / 16)
            .then(|| syntax::parse(&mortise_text::decode_source(&bytes)));
        match parsed {
            Some(Ok(commands)) => {
                self.under(Cond::True, |this| this.run_catching(&commands, Exit::Return))
            }
            Some(Err(line)) => {
                self.at.line = line;
                self.doubt_all("a line of CMake that is invalid or nests too deeply");
            }
            None => {}
        }
        if self.budget.is_spent() {
            self.doubt_all("a list that takes too much work");
        }
        self.replace("CMAKE_CURRENT_LIST_DIR", outer_directory);
        self.at = outer;
        true
    }

    /// Runs a directory's `CMakeLists.txt` in a scope of its own, after `prepare`.
    pub fn enter(&mut self, directory: &str, prepare: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.directory, directory.to_owned());
        self.record.visited.insert(directory.to_owned());
        // Variables inside need not repeat the condition under which the directory is entered.
        let entered = bounded(self.record.entered.clone().and(self.condition.clone()));
        let outer_entered = std::mem::replace(&mut self.record.entered, entered);
        let condition = std::mem::replace(&mut self.condition, Cond::True);
        self.in_new_scope(|this| {
            prepare(this);
            this.run_file(&path::join(directory, "CMakeLists.txt"));
        });
        (self.condition, self.record.entered, self.directory) = (condition, outer_entered, outer);
    }
}

/// Where the first `${…}` starts, and where its closing brace is.
fn reference(text: &str) -> Option<(usize, usize)> {
    let (start, mut depth) = (text.find("${")?, 0);
    let closes = |&byte: &u8| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        byte == b'}' && depth == 0
    };
    Some((start, start + text.as_bytes()[start..].iter().position(closes)?))
}
