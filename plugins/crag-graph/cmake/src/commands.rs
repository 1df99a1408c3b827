//! CMake's commands for control flow.

use std::rc::Rc;

use mortise_conditions::Cond;
use mortise_make::{Value, Word};
use mortise_text::path;

use crate::machine::{Exit, Function, Machine, word};
use crate::syntax::{Argument, Command};

impl Machine<'_> {
    pub fn execute(&mut self, command: &Command) {
        let Command { name, arguments, body, .. } = command;
        let mut exit = |exit| self.exits.push((self.at.clone(), self.condition.clone(), exit));
        match name.as_str() {
            "return" => exit(Exit::Return),
            "break" => exit(Exit::Break),
            "continue" => exit(Exit::Continue),
            "if" => self.branches(command),
            "foreach" => self.for_each(arguments, body),
            "block" => self.in_new_scope(|this| this.run(body)),
            "while" => {
                self.under(self.unknown("while(…)"), |this| this.run_catching(body, Exit::Break))
            }
            "function" | "macro" => {
                let mut words = arguments.iter().map(|it| it.text.clone());
                let own = words.next().unwrap_or_default().to_lowercase();
                let (body, file) = (body.clone(), self.at.file.clone());
                let function =
                    Function { parameters: words.collect(), body, is_macro: name == "macro", file };
                self.functions.insert(own, Rc::new(function));
            }
            _ => self.call(name, arguments),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Argument]) {
        if let Some((plain, is_negated)) = without_option_suffix(name)
            && let Some((option, rest)) = arguments.split_first()
        {
            let holds =
                self.test(&[Argument { text: format!("${{{}}}", option.text), is_quoted: false }]);
            let holds = self.text_of(Some(option)).map_or(holds, |name| self.is_true(&name));
            let holds = if is_negated { holds.negated() } else { holds };
            return self.under(holds, |this| this.call(plain, rest));
        }
        match name {
            "include" => self.include(arguments),
            "add_subdirectory" => self.add_subdirectory(arguments),
            _ if self.change_variable(name, arguments) || self.change_target(name, arguments) => {}
            _ => match self.functions.get(name).cloned() {
                Some(function) => self.call_function(&function, arguments),
                None => self.pass_over(name, arguments),
            },
        }
    }

    fn branches(&mut self, first: &Command) {
        let is_branch = |it: &Command| matches!(it.name.as_str(), "elseif" | "else");
        let heads = [first].into_iter().chain(first.body.iter().filter(|it| is_branch(it)));
        let mut none_before = Cond::True;
        for (head, body) in heads.zip(first.body.split(is_branch)) {
            self.at.line = head.line;
            let holds = if head.name == "else" { Cond::True } else { self.test(&head.arguments) };
            self.under(none_before.clone().and(holds.clone()), |this| this.run(body));
            none_before = mortise_make::bounded(none_before.and(holds.negated()));
        }
    }

    fn for_each(&mut self, arguments: &[Argument], body: &[Command]) {
        let Some((name, rest)) = arguments.split_first() else { return };
        let mut items = Value::default();
        match rest.first().map(|it| it.text.as_str()) {
            Some("RANGE") => items = Value::opaque("$(RANGE)"),
            Some("IN") => {
                let mut names_lists = false;
                for argument in &rest[1..] {
                    match argument.text.as_str() {
                        "LISTS" | "ITEMS" => names_lists = argument.text == "LISTS",
                        "ZIP_LISTS" => items.append(Value::opaque("$(ZIP_LISTS)")),
                        text if names_lists => items.append(self.expand(&format!("${{{text}}}"))),
                        text => items.append(self.expand(text)),
                    }
                }
            }
            _ => items = self.expand_all(rest),
        }
        let before = self.exits.len();
        for item in items.words() {
            let not_left = Cond::any(self.exits[before..].iter().map(|it| it.1.clone())).negated();
            self.under(item.condition.clone().and(not_left), |this| {
                let mut item: Word = item.clone();
                item.condition = Cond::True;
                this.replace(&name.text, Value::one_of([item]));
                this.run_catching(body, Exit::Continue);
            });
        }
        self.exits.extract_if(before.., |(.., exit)| *exit == Exit::Break).for_each(drop);
    }

    fn call_function(&mut self, function: &Function, arguments: &[Argument]) {
        let all = self.stamped(self.expand_all(arguments));
        let named = function.parameters.len().min(arguments.len());
        let mut values: Vec<(&str, Value)> = (function.parameters.iter().zip(arguments))
            .map(|(name, it)| (name.as_str(), self.expand(&it.text)))
            .collect();
        values
            .extend([("ARGV", all), ("ARGN", self.stamped(self.expand_all(&arguments[named..])))]);
        let run = |this: &mut Self| {
            values.into_iter().for_each(|(name, value)| this.replace(name, value));
            let outer = this.at.clone();
            this.at.file = function.file.clone();
            this.run_catching(
                &function.body,
                if function.is_macro { Exit::Continue } else { Exit::Return },
            );
            this.at = outer;
        };
        if function.is_macro { self.under(Cond::True, run) } else { self.in_new_scope(run) }
    }

    fn include(&mut self, arguments: &[Argument]) {
        for file in self.expand_all(&arguments[..arguments.len().min(1)]).words() {
            let path = path::join(&self.directory, &file.text);
            let is_module = !file.text.contains(['/', '.']);
            // The SDKs' own modules define the commands that are built in here.
            let is_built_in = self.build.base.is_some_and(|base| {
                ["cmake", "tools/cmake"]
                    .iter()
                    .any(|it| path::is_within(&path, &path::join(base, it)))
            });
            if !file.is_plain() && !file.text.contains("/cmake/") {
                self.under(file.condition.clone(), |this| {
                    this.doubt_near(&format!("include({})", file.text))
                });
            } else if file.is_plain() && !is_module && !is_built_in {
                self.under(file.condition.clone(), |this| _ = this.run_file(&path));
            }
        }
    }

    fn add_subdirectory(&mut self, arguments: &[Argument]) {
        for directory in self.expand_all(&arguments[..arguments.len().min(1)]).words() {
            self.under(directory.condition.clone(), |this| match directory.is_plain() {
                true => this.enter(&path::join(&this.directory, &directory.text), |_| {}),
                false => this.doubt_subdirectories(&directory.text),
            });
        }
    }

    /// A command that is not understood may build the sources that it names, and may set any
    /// variable that it names.
    fn pass_over(&mut self, name: &str, arguments: &[Argument]) {
        const HARMLESS: [&str; 9] = [
            "message",
            "set_",
            "target_",
            "add_custom_",
            "add_dependencies",
            "configure_file",
            "spaces2list",
            "idf_component_optional_requires",
            "zephyr_",
        ];
        if HARMLESS.iter().any(|it| name.starts_with(it)) && !name.starts_with("zephyr_get") {
            return;
        }
        let sources = self.expand_all(arguments).map(|it| {
            Some(it.under(&self.unknown(&format!("{name}(…)"))))
                .filter(|it| crate::record::is_source(&it.text))
        });
        self.add_sources(&sources, None);
        for Argument { text, .. } in arguments.iter().filter(|it| !it.is_quoted) {
            let is_name = text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
            if is_name && !text.starts_with("CONFIG_") && !matches!(text.as_str(), "ARCH" | "BOARD")
            {
                let mut value = self.assigned(text).cloned().unwrap_or_default();
                value.append(Value::opaque(format!("$({text})")));
                self.set(text, value);
            }
        }
    }

    pub fn set_texts(&mut self, variables: &[(&str, &str)]) {
        variables.iter().for_each(|(name, text)| self.replace(name, word(text)));
    }
}

/// Zephyr's `x_ifdef(OPTION …)` is `x(…)` if the option is on, and `x_ifndef` if it is off.
fn without_option_suffix(name: &str) -> Option<(&str, bool)> {
    let negated = || name.strip_suffix("_ifndef").filter(|it| *it != "set").map(|it| (it, true));
    name.strip_suffix("_ifdef").map(|it| (it, false)).or_else(negated)
}
