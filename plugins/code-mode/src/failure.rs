//! Why a script failed: the line, the cause, and where possible the right signature.

use std::fmt;

use crate::api::Api;

const MESSAGE_CHARACTERS: usize = 500;
const QUOTED_CHARACTERS: usize = 160;
const HINT_CHARACTERS: usize = 1500;

/// Globals of Node.js, Deno and browsers, which a script may wrongly expect.
const OTHER_RUNTIME_GLOBALS: [&str; 8] =
    ["Buffer", "Deno", "fetch", "fs", "process", "require", "setInterval", "setTimeout"];
const SANDBOXED: &str =
    "A script has no modules, files, network or timers. It can only call tools.";
/// What QuickJS says when a script guesses wrong at the shape of a value.
const WRONG_SHAPE: [&str; 3] = ["not a function", "not iterable", "cannot read property"];

#[derive(Default)]
pub struct Failure {
    pub message: String,
    /// The number and the text of the line that failed.
    pub line: Option<(usize, String)>,
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Finds the failing line in a QuickJS stack trace, in which the script's frames are named
    /// `script`.
    pub fn locate(mut self, stack: &str, code: &str) -> Self {
        let number = stack.lines().find_map(|frame| {
            let (_, place) = frame.split_once("(script:").or(frame.split_once("at script:"))?;
            place.split([':', ')']).next()?.parse::<usize>().ok()
        });
        // An unclosed bracket is noticed after the last line.
        let number = number.map(|it| it.clamp(1, code.trim_end().lines().count().max(1)));
        self.line = number.zip(number.and_then(|it| code.lines().nth(it - 1)).map(str::to_owned));
        self
    }

    /// Adds a hint. `bad_callee` is the tool or function that threw, if its name or arguments were
    /// wrong.
    pub fn with_hint(
        mut self,
        bad_callee: Option<String>,
        code: &str,
        api: impl FnOnce() -> Api,
    ) -> Self {
        let line = self.line.as_ref().map_or("", |(_, text)| text);
        let undefined = self
            .message
            .strip_prefix("ReferenceError: ")
            .and_then(|it| it.strip_suffix(" is not defined"));
        self.hint = match (bad_callee, undefined) {
            (Some(name), _) => api().similar_signature(&name),
            (_, Some(name)) if OTHER_RUNTIME_GLOBALS.contains(&name) => Some(SANDBOXED.to_owned()),
            (_, Some(name)) => {
                api().similar_signature(name).map(|signature| format!("Did you mean:\n{signature}"))
            }
            _ if self.message.starts_with("SyntaxError")
                && line.trim_start().starts_with("import ") =>
            {
                Some(SANDBOXED.to_owned())
            }
            _ if self.message.contains("not initialized") => shadowed(line, code, &api()),
            _ if WRONG_SHAPE.iter().any(|it| self.message.contains(it)) => {
                let api = api();
                let is_call = self.message.contains("not a function");
                shadowed(line, code, &api).filter(|_| is_call).or_else(|| api.result_keys(code))
            }
            _ => None,
        };
        self
    }
}

/// A hint for when `line` calls a function that one of the script's variables shadows.
fn shadowed(line: &str, code: &str, api: &Api) -> Option<String> {
    let words: Vec<_> = code
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| !it.is_empty())
        .collect();
    api.functions().find_map(|(plugin, function)| {
        let name = &function.name;
        let is_declared = words.windows(2).any(|pair| matches!(pair[0], "const" | "let" | "var") && pair[1] == name);
        (is_declared && line.contains(&format!("{name}("))).then(|| {
            format!(
                "The script's own `{name}` hides the function. Rename it, or call env.{plugin}.{name}:\n{}",
                function.declaration
            )
        })
    })
}

fn truncate_chars(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some(_) => text.chars().take(characters - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = truncate_chars(&self.message, MESSAGE_CHARACTERS);
        match &self.line {
            Some((number, text)) => {
                write!(
                    formatter,
                    "line {number}: {message}\n  {}",
                    truncate_chars(text.trim(), QUOTED_CHARACTERS)
                )?;
            }
            None => formatter.write_str(&message)?,
        }
        self.hint
            .iter()
            .try_for_each(|hint| write!(formatter, "\n{}", truncate_chars(hint, HINT_CHARACTERS)))
    }
}
