//! Kconfig's macro language: variables, user functions and the built-in ones.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::model::Origin;
use crate::toolchain;
use crate::value::Certainty;

const MAX_DEPTH: usize = 48;
/// All expansions of one project together may produce this many bytes.
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct Text {
    pub text: String,
    pub certainty: Certainty,
}

impl Text {
    pub fn new(text: &str, certainty: Certainty) -> Self {
        Self { text: text.to_owned(), certainty }
    }

    pub fn push(&mut self, more: &Self) {
        self.text += &more.text;
        self.certainty = self.certainty.max(more.certainty);
    }
}

struct Variable {
    value: Rc<Text>,
    /// Whether it was assigned with `=`, and so is expanded at each use.
    is_recursive: bool,
}

pub struct Macros<'a> {
    pub environment: &'a FxHashMap<&'static str, Text>,
    pub at: Origin,
    variables: FxHashMap<String, Variable>,
    depth: usize,
    bytes: usize,
}

/// The length of the `$(…)` that `text` starts with, or `None` if it is never closed.
pub fn reference_length(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    let closes = |byte: &u8| {
        depth = depth + usize::from(*byte == b'(') - usize::from(*byte == b')' && depth > 0);
        *byte == b')' && depth == 0
    };
    text.as_bytes().iter().position(closes).map(|at| at + 1)
}

impl<'a> Macros<'a> {
    pub fn new(environment: &'a FxHashMap<&'static str, Text>) -> Self {
        let at = Origin { file: "".into(), line: 0 };
        Self { environment, at, variables: FxHashMap::default(), depth: 0, bytes: 0 }
    }

    /// Whether the limit has been reached, after which every expansion is unknown.
    pub fn is_spent(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    /// Runs `name operator text`, where the operator is `=`, `:=` or `+=`.
    pub fn assign(&mut self, name: String, operator: &str, text: &str) {
        let old = self.variables.get(&name).filter(|_| operator == "+=");
        let is_recursive = old.map_or(operator != ":=", |old| old.is_recursive);
        let mut value = old.map_or_else(Text::default, |old| Text {
            text: format!("{} ", old.value.text),
            ..*old.value
        });
        self.bytes += value.text.len();
        value.push(&match is_recursive {
            true => Text::new(text, Certainty::Certain),
            false => self.expand(text, &[]),
        });
        if !self.is_spent() {
            self.variables.insert(name, Variable { value: value.into(), is_recursive });
        }
    }

    pub fn expand(&mut self, mut text: &str, arguments: &[Text]) -> Text {
        let mut result = Text::default();
        while let Some((start, length)) =
            text.find("$(").and_then(|at| Some((at, reference_length(&text[at..])?)))
        {
            result.text += &text[..start];
            result.push(&self.reference(&text[start + 2..start + length - 1], arguments));
            text = &text[start + length..];
        }
        result.text += text;
        result
    }

    fn reference(&mut self, inside: &str, arguments: &[Text]) -> Text {
        self.bytes += 16 + inside.len();
        if self.depth == MAX_DEPTH || self.is_spent() {
            return Text::new("", Certainty::Unknown);
        }
        self.depth += 1;
        let mut depth = 0i32;
        let is_separator = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let parts: Vec<Text> =
            inside.split(is_separator).map(|part| self.expand(part, arguments)).collect();
        let place = parts[0].text.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        let mut result = match place {
            Some(place) => arguments.get(place).cloned().unwrap_or_default(),
            None => self.call(&parts[0].text, &parts[1..]),
        };
        result.certainty = result.certainty.max(parts[0].certainty);
        self.depth -= 1;
        self.bytes += result.text.len();
        result
    }

    fn call(&mut self, name: &str, arguments: &[Text]) -> Text {
        if let Some(Variable { value, is_recursive }) = self.variables.get(name) {
            let value = value.clone();
            return if *is_recursive {
                self.expand(&value.text, arguments)
            } else {
                (*value).clone()
            };
        }
        let certainty = arguments.iter().map(|it| it.certainty).max().unwrap_or_default();
        match (name, arguments) {
            ("shell", [command]) => toolchain::shell(command.clone()),
            ("info" | "warning-if" | "error-if", [_, ..]) => Text::default(),
            ("filename", []) => Text::new(&self.at.file, Certainty::Certain),
            ("lineno", []) => Text::new(&self.at.line.to_string(), Certainty::Certain),
            // The user's environment may set any other name.
            (_, []) => {
                self.environment.get(name).cloned().unwrap_or(Text::new("", Certainty::Assumed))
            }
            _ => match zephyr_function(name, arguments) {
                Some(text) => Text { text, certainty },
                None => Text::new("n", Certainty::Unknown),
            },
        }
    }
}

/// Those of Zephyr's functions that need no devicetree.
fn zephyr_function(name: &str, arguments: &[Text]) -> Option<String> {
    let numbers = || arguments.iter().map(|it| crate::value::number(it.text.trim(), 0));
    let fold = |step: fn(i128, i128) -> Option<i128>| {
        numbers().reduce(|a, b| step(a?, b?)).flatten().map(|it| it.to_string())
    };
    match name {
        "normalize_upper" => {
            let text = &arguments[0].text;
            Some(text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase())
        }
        "shields_list_contains" => Some("n".to_owned()),
        "add" => fold(i128::checked_add),
        "sub" => fold(i128::checked_sub),
        "mul" => fold(i128::checked_mul),
        "div" => fold(i128::checked_div),
        "mod" => fold(i128::checked_rem),
        "max" => fold(|a, b| Some(a.max(b))),
        "min" => fold(|a, b| Some(a.min(b))),
        "inc" => Some((numbers().next()?? + 1).to_string()),
        "dec" => Some((numbers().next()?? - 1).to_string()),
        _ => None,
    }
}
