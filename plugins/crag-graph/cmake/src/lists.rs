//! CMake's commands that compute variables.

use mortise_conditions::Cond;
use mortise_make::{Kind, Value, Word};
use mortise_text::path;

use crate::machine::Machine;
use crate::syntax::Argument;

impl Machine<'_> {
    /// Returns false if the command is not one of these, or has a form that is not understood.
    pub fn change_variable(&mut self, command: &str, arguments: &[Argument]) -> bool {
        let words: Vec<&str> = arguments.iter().map(|it| it.text.as_str()).collect();
        let named = |this: &Self, place: usize| this.text_of(arguments.get(place));
        let result = match (command, &words[..]) {
            ("set", [_, .., "PARENT_SCOPE"]) => {
                let value = self.expand_all(&arguments[1..arguments.len() - 1]);
                return named(self, 0).map(|name| self.set_in(1, &name, value)).is_some();
            }
            ("set" | "unset" | "set_ifndef" | "option", [_, rest @ ..]) => {
                named(self, 0).map(|name| {
                    let end = 1 + rest.iter().position(|it| *it == "CACHE").unwrap_or(rest.len());
                    let start = if command == "option" { end.min(2) } else { 1 };
                    let old =
                        self.assigned(&name).filter(|_| matches!(command, "set_ifndef" | "option"));
                    let value =
                        old.cloned().unwrap_or_else(|| self.expand_all(&arguments[start..end]));
                    (name, value)
                })
            }
            ("list", [operation @ ("APPEND" | "PREPEND" | "INSERT"), _, rest @ ..]) => {
                let skipped = 2 + usize::from(*operation == "INSERT" && !rest.is_empty());
                let more =
                    self.stamped(self.expand_all(&arguments[skipped..])).under(&self.condition);
                let Some(name) = named(self, 1) else { return false };
                let mut list = self.assigned(&name).cloned().unwrap_or_default();
                list.append(more);
                self.replace(&name, list);
                return true;
            }
            ("list", ["REMOVE_DUPLICATES" | "SORT" | "REVERSE", ..]) => return true,
            ("list", ["REMOVE_ITEM", _, ..]) => {
                let (Some(name), gone) = (named(self, 1), self.expand_all(&arguments[2..])) else {
                    return false;
                };
                let list = self.assigned(&name).cloned().unwrap_or_default().map(|item| {
                    let matches =
                        gone.words().iter().map(|it| item.equals(it).and(it.condition.clone()));
                    Some(item.under(&Cond::any(matches).and(self.condition.clone()).negated()))
                });
                self.replace(&name, list);
                return true;
            }
            ("list", ["TRANSFORM", _, "PREPEND", _]) => {
                named(self, 1).zip(named(self, 3)).map(|(name, start)| {
                    let list = self.assigned(&name).cloned().unwrap_or_default();
                    (name, rewritten(&list, |it| format!("{start}{it}")))
                })
            }
            ("add_prefix", [_, _, ..]) => {
                named(self, 0).zip(named(self, 1)).map(|(name, start)| {
                    (
                        name,
                        rewritten(&self.expand_all(&arguments[2..]), |it| format!("{start}{it}")),
                    )
                })
            }
            ("string", [case @ ("TOLOWER" | "TOUPPER"), text, _]) => {
                let change = if *case == "TOLOWER" { str::to_lowercase } else { str::to_uppercase };
                named(self, 2).map(|name| (name, rewritten(&self.expand(text), change)))
            }
            ("string", ["REPLACE", _, _, _, ..]) => (|| {
                let (from, to) = (named(self, 1).filter(|it| !it.is_empty())?, named(self, 2)?);
                Some((
                    named(self, 3)?,
                    rewritten(&self.expand_all(&arguments[4..]), |it| it.replace(&from, &to)),
                ))
            })(),
            ("get_filename_component", [_, file, part, ..]) => (|| {
                let part: &dyn Fn(&str) -> String = match *part {
                    "DIRECTORY" | "PATH" => &|it| path::directory(it).to_owned(),
                    "NAME" => &|it| path::file_name(it).to_owned(),
                    "ABSOLUTE" | "REALPATH" => &|it| path::join(&self.directory, it),
                    _ => return None,
                };
                Some((named(self, 0)?, rewritten(&self.expand(file), part)))
            })(),
            ("file", [mode @ ("GLOB" | "GLOB_RECURSE"), _, rest @ ..])
                if !rest.contains(&"RELATIVE") =>
            {
                let patterns = self.expand_all(&arguments[2..]);
                named(self, 1).map(|name| (name, self.glob(&patterns, *mode != "GLOB")))
            }
            _ => None,
        };
        result.map(|(name, value)| self.set(&name, value)).is_some()
    }

    pub fn glob(&self, patterns: &Value, is_recursive: bool) -> Value {
        let matches = |pattern: &Word| {
            let whole = path::join(&self.directory, &pattern.text);
            let (directory, name) = path::split(&whole);
            let fixed = path::directory(whole.split(['*', '?', '[']).next().unwrap_or_default());
            let glob = if is_recursive { format!("{directory}/**/{name}") } else { whole.clone() };
            // A variable that is empty in some config must not make this search everything.
            let is_inside = self
                .build
                .base
                .into_iter()
                .chain([self.build.application])
                .any(|it| path::is_within(fixed, it));
            let files = if is_inside || path::is_within(fixed, &self.directory) {
                self.files_under(fixed)
            } else {
                &[]
            };
            match pattern.is_plain() && self.budget.spend(files.len() / 4) {
                true => {
                    let found = files.iter().filter(|it| {
                        fast_glob::glob_match(&glob[fixed.len()..], &it[fixed.len()..])
                    });
                    found.map(|it| pattern.with_text(it.as_str())).collect()
                }
                false => vec![pattern.clone()],
            }
        };
        patterns
            .words()
            .iter()
            .filter(|it| &*it.text != "CONFIGURE_DEPENDS")
            .flat_map(matches)
            .collect()
    }
}

/// Changes each word's text. One that was not evaluated stays so.
fn rewritten(list: &Value, change: impl Fn(&str) -> String) -> Value {
    const MAX_BYTES: usize = 4096;
    list.map(|word| {
        Some(match change(&word.text) {
            text if text.len() <= MAX_BYTES => word.with_text(text),
            _ => Word::new(mortise_make::TOO_BIG, Kind::Opaque, word.condition.clone()),
        })
    })
}
