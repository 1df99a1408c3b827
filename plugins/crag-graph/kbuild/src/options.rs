//! The type of each option, from the Kconfig files, and so its value in a makefile.

use std::rc::Rc;

use mortise_conditions::{Cond, States};
use mortise_make::{Kind, Value, Word};
use mortise_text::path;
use rustc_hash::FxHashMap;

use crate::files::Files;

/// An option's type. If architectures declare it differently, the later variant wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    Bool,
    Tristate,
    Number,
    String,
}

pub struct Options {
    /// The types, keyed by option name without `CONFIG_`.
    types: FxHashMap<Box<[u8]>, Type>,
    undeclared: Type,
    y: Rc<str>,
    m: Rc<str>,
}

impl Options {
    pub fn scan(files: &Files, directory: &str, has_modules: bool) -> Self {
        let undeclared = if has_modules { Type::Tristate } else { Type::Bool };
        let mut options =
            Self { types: Default::default(), undeclared, y: "y".into(), m: "m".into() };
        let declares_options = |path: &&String| {
            let name = path::split(path).1;
            name.starts_with("Kconfig") || matches!(name, "Config.in" | "Config.src")
        };
        for path in files.under(directory).iter().filter(declares_options) {
            options.read(&files.bytes(path).unwrap_or_default());
        }
        options
    }

    fn read(&mut self, text: &[u8]) {
        let (mut name, mut start) = (None, 0);
        for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
            let line = text[start..end].trim_ascii();
            start = end + 1;
            if let Some(rest) = line.strip_prefix(b"menu").unwrap_or(line).strip_prefix(b"config") {
                let mut words = rest.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
                name = words.next().filter(|_| words.next().is_none_or(|more| more[0] == b'#'));
            } else if let Some(option) = name {
                let found = match line.split(|&c| c.is_ascii_whitespace() || c == b'"').next() {
                    Some(b"bool" | b"boolean" | b"def_bool") => Some(Type::Bool),
                    Some(b"tristate" | b"def_tristate") => Some(Type::Tristate),
                    Some(b"int" | b"hex") => Some(Type::Number),
                    Some(b"string") => Some(Type::String),
                    Some(b"help" | b"---help---" | b"choice" | b"menu") => None,
                    _ => continue,
                };
                if let Some(found) = found {
                    let known = self.types.entry(option.into()).or_insert(found);
                    *known = found.max(*known);
                }
                name = None;
            }
        }
    }

    pub fn is_string(&self, variable: &str) -> bool {
        let name = variable.strip_prefix("CONFIG_").unwrap_or_default();
        self.types.get(name.as_bytes()) == Some(&Type::String)
    }

    pub fn is_declared(&self, name: &str) -> bool {
        self.types.contains_key(name.as_bytes())
    }

    /// The symbolic value of a make variable, or `None` if it is not an option.
    pub fn value(&self, variable: &str) -> Option<Value> {
        let name = variable.strip_prefix("CONFIG_")?;
        let option: Rc<str> = variable.into();
        let word = |text: &Rc<str>, kind, states| {
            Word::new(text.clone(), kind, Cond::is(option.clone(), states))
        };
        let symbol = |kind| word(&format!("$({variable})").into(), kind, States::DEFINED);
        Some(match self.types.get(name.as_bytes()).unwrap_or(&self.undeclared) {
            Type::Bool => Value::one_of([word(&self.y, Kind::Plain, States::ENABLED)]),
            Type::Tristate => Value::one_of([
                word(&self.y, Kind::Plain, States::ONE),
                word(&self.m, Kind::Plain, States::MODULE),
            ]),
            Type::Number => Value::one_of([symbol(Kind::Number)]),
            Type::String => Value::one_of([symbol(Kind::String)]),
        })
    }
}

/// The condition that the option `CONFIG_{name}` is enabled.
pub fn is_set(name: &str) -> Cond {
    Cond::is(format!("CONFIG_{name}"), States::ENABLED)
}
