//! The commands that add sources, include directories and defines to the build.

use mortise_compiler_flags::{Flag as Parsed, is_identifier};
use mortise_conditions::Cond;
use mortise_kbuild::{Effect, Flag};
use mortise_make::{Kind, Value, Word, compiler_flags};
use mortise_text::path;

use crate::machine::Machine;
use crate::record::{Doubt, Reach, is_source};
use crate::syntax::Argument;

/// The variable that names the library which `zephyr_library_sources` adds to.
pub const LIBRARY: &str = "ZEPHYR_CURRENT_LIBRARY";

impl Machine<'_> {
    /// Returns false if the command is not one of these.
    pub fn change_target(&mut self, command: &str, arguments: &[Argument]) -> bool {
        let current =
            || self.variable(LIBRARY).and_then(|it| Some(it.words().first()?.text.to_string()));
        let (target, arguments) = match command {
            _ if command.starts_with("target_") || command == "add_library" => {
                (self.text_of(arguments.first()), arguments.get(1..).unwrap_or_default())
            }
            _ if command.starts_with("zephyr_library") => (current(), arguments),
            _ => (None, arguments),
        };
        let target = target.as_deref().filter(|it| *it != "zephyr_interface");
        let plain = command.trim_start_matches("zephyr_").trim_start_matches("library_");
        match plain.trim_start_matches("target_") {
            "sources" => self.add_sources(&self.expand_all(arguments), target),
            "add_library" => {
                let list =
                    self.expand_all(arguments).map(|it| is_source(&it.text).then(|| it.clone()));
                self.add_sources(&list, target);
            }
            "include_directories" | "system_include_directories" => {
                for (list, is_public) in self.by_visibility(arguments) {
                    self.add_directories(&list, target.filter(|_| !is_public));
                }
            }
            "compile_definitions" | "add_definitions" | "add_compile_definitions" => {
                for (list, is_public) in self.by_visibility(arguments) {
                    self.add_defines(&list, target.filter(|_| !is_public));
                }
            }
            "compile_options" | "add_compile_options" => {
                for (list, is_public) in self.by_visibility(arguments) {
                    self.add_options(&list, target.filter(|_| !is_public));
                }
            }
            "set_source_files_properties" => self.set_source_properties(arguments),
            "library" | "named" => {
                let directory = self.directory.clone();
                self.set_texts(&[(LIBRARY, &directory)]);
            }
            _ => return crate::esp_idf::execute(self, command, arguments),
        }
        true
    }

    /// Splits the arguments at `PUBLIC`, `PRIVATE` and `INTERFACE`.
    fn by_visibility(&self, arguments: &[Argument]) -> Vec<(Value, bool)> {
        let (mut done, mut current) = (Vec::new(), (Value::default(), false));
        for Argument { text, .. } in arguments {
            match text.as_str() {
                "PUBLIC" | "INTERFACE" | "PRIVATE" => done
                    .push(std::mem::replace(&mut current, (Value::default(), text != "PRIVATE"))),
                "BEFORE" | "AFTER" | "SYSTEM" => {}
                text => current.0.append(self.expand(text)),
            }
        }
        done.push(current);
        done
    }

    /// Each source counts as a target of its own, which is named by its path.
    fn set_source_properties(&mut self, arguments: &[Argument]) {
        let Some(split) = arguments.iter().position(|it| it.text == "PROPERTIES") else { return };
        for file in self.expand_all(&arguments[..split]).words() {
            let target = path::join(&self.directory, &file.text);
            for [name, value] in arguments[split + 1..].as_chunks().0 {
                let list = self.expand(&value.text).under(&file.condition);
                match name.text.as_str() {
                    "COMPILE_DEFINITIONS" => self.add_defines(&list, Some(&target)),
                    "COMPILE_OPTIONS" => self.add_options(&list, Some(&target)),
                    "COMPILE_FLAGS" => {
                        for text in list.words().iter().filter(|it| it.is_plain()) {
                            let split = Value::text(&text.text).under(&text.condition);
                            self.add_options(&split, Some(&target));
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    fn reached(&self, condition: &Cond) -> Cond {
        Cond::all([self.record.entered.clone(), self.condition.clone(), condition.clone()])
    }

    pub fn add_sources(&mut self, list: &Value, target: Option<&str>) {
        for word in list.words() {
            let is_generated =
                word.text.contains("BINARY_DIR)") || word.text.contains("BUILD_DIR)");
            if word.is_plain() && is_source(&word.text) {
                let mut lines = self.tests.clone();
                let own =
                    word.condition.conjuncts().iter().filter(|it| !self.condition.implies(it));
                lines.push((
                    word.origin.clone().unwrap_or(self.at.clone()),
                    Cond::all(own.cloned()),
                ));
                let (path, built) =
                    (path::join(&self.directory, &word.text), self.reached(&word.condition));
                self.budget.spend(8 + lines.len());
                self.record.add_source(path, built, lines, target);
            } else if !word.is_plain() && !is_generated {
                self.under(word.condition.clone(), |this| {
                    this.doubt(this.known_directory(&word.text), Reach::OwnFiles, &word.text)
                });
            }
        }
    }

    pub fn add_directories(&mut self, list: &Value, target: Option<&str>) {
        for word in list.words().iter().filter(|it| it.is_plain()) {
            let directory = path::join(&self.directory, &word.text);
            if !self.files_under(&directory).is_empty() {
                let flag = Flag {
                    condition: self.reached(&word.condition),
                    effect: Effect::IncludeDirectory(directory),
                };
                self.record.add_flag(flag, target);
            }
        }
    }

    pub fn add_defines(&mut self, list: &Value, target: Option<&str>) {
        for word in self.without_generators(list).words() {
            let text = word.text.trim_start_matches("-D");
            let (name, body) = text.split_once('=').unwrap_or((text, "1"));
            if !name.contains(['$', '(']) {
                let body = if word.is_plain() { body } else { "?" };
                let effect = Effect::Define { name: name.to_owned(), body: body.to_owned() };
                self.record
                    .add_flag(Flag { condition: self.reached(&word.condition), effect }, target);
            }
        }
    }

    /// Takes what matters to the preprocessor from a list of the compiler's arguments.
    pub fn add_options(&mut self, list: &Value, target: Option<&str>) {
        let list = self.without_generators(list);
        let list = list.map(|it| Some(it.with_text(it.text.trim_start_matches("SHELL:"))));
        for found in compiler_flags(&list) {
            let effect = match found.flag {
                Some(Parsed::Define { name, body }) if is_identifier(&name) => Effect::Define {
                    name,
                    body: if found.is_plain { body } else { "?".to_owned() },
                },
                Some(Parsed::Undefine(name)) => Effect::Undefine(name),
                Some(Parsed::ForcedInclude(path)) if found.is_plain => Effect::ForcedInclude(path),
                Some(Parsed::IncludeDirectory(_, path)) if found.is_plain => {
                    Effect::IncludeDirectory(path)
                }
                _ => continue,
            };
            self.record
                .add_flag(Flag { condition: self.reached(&found.condition), effect }, target);
        }
    }

    /// Turns each `$<test:text>` into its text, under an unknown condition.
    fn without_generators(&self, list: &Value) -> Value {
        list.map(|word| {
            let inside = word.text.strip_prefix("$($<").and_then(|it| it.strip_suffix(">)"));
            Some(match inside.and_then(|it| it.rsplit_once(">:")) {
                Some((test, text)) if !text.contains('$') => {
                    let condition = word.condition.clone().and(self.unknown(&format!("{test}>")));
                    Word::new(text, Kind::Plain, condition)
                }
                _ => word.clone(),
            })
        })
    }

    /// The directory that a partly evaluated path is sure to be in.
    fn known_directory(&self, path: &str) -> String {
        path::join(&self.directory, path::directory(path.split("$(").next().unwrap_or_default()))
    }

    fn doubt(&mut self, directory: String, reach: Reach, what: &str) {
        let condition = Cond::all([self.record.entered.clone(), self.condition.clone()]);
        let doubt =
            Doubt { directory, reach, condition, unknown: self.unknown(what), at: self.at.clone() };
        self.record.doubts.push(doubt);
    }

    /// Records that the unlisted sources of this directory may be built.
    pub fn doubt_near(&mut self, what: &str) {
        self.doubt(self.directory.clone(), Reach::OwnFiles, what);
    }

    pub fn doubt_all(&mut self, what: &str) {
        self.doubt(self.directory.clone(), Reach::Everything, what);
    }

    /// Records that a subdirectory, whose name is not fully known, is added.
    pub fn doubt_subdirectories(&mut self, name: &str) {
        let what = format!("add_subdirectory({name})");
        self.doubt(self.known_directory(name), Reach::Subdirectories, &what);
    }
}
