//! Expands the file's own `.macro`s, and turns `.if` into guards.

use std::cell::Cell;
use std::rc::Rc;

use mortise_c_scanner::CodeLine;
use mortise_sdk::outline::GuardId;
use rustc_hash::FxHashMap;

use crate::draft::Draft;
use crate::statements::{Statement, outside_quotes, split, split_name};

/// The assembler's own limit.
const MAX_DEPTH: usize = 100;
/// From this depth on, a macro does not call itself again. The condition that ends it may be open.
const MAX_RECURSION: usize = 16;
/// The macros of one file may expand to this many bytes.
const MAX_EXPANSION: usize = 8 << 20;
const TOO_LARGE: &str = "its assembler macros expand to more than 8 MB";

struct Macro<'a> {
    /// Each with its default value.
    parameters: Vec<(String, String)>,
    body: &'a [CodeLine],
    is_running: Cell<bool>,
}

/// An `.if` that is not closed yet.
struct Conditional {
    /// The guard of the current branch, or `None` if it is skipped.
    current: Option<GuardId>,
    /// The guard under which no branch so far was taken, or `None` if one certainly was.
    remaining: Option<GuardId>,
}

struct Expander<'a> {
    draft: &'a mut Draft,
    /// A name has several definitions if `#if` chooses among them.
    macros: FxHashMap<String, Vec<Rc<Macro<'a>>>>,
    statements: Vec<Statement>,
    expanded: usize,
}

/// The use of a macro.
struct Invocation {
    arguments: Vec<(String, String)>,
    line: u32,
    guard: GuardId,
    depth: usize,
}

pub fn expand(lines: &[CodeLine], draft: &mut Draft) -> Result<Vec<Statement>, &'static str> {
    let mut expander =
        Expander { draft, macros: FxHashMap::default(), statements: Vec::new(), expanded: 0 };
    expander.run(lines, &Invocation { arguments: Vec::new(), line: 0, guard: 0, depth: 0 })?;
    Ok(expander.statements)
}

impl<'a> Expander<'a> {
    fn run(&mut self, mut lines: &'a [CodeLine], outer: &Invocation) -> Result<(), &'static str> {
        let mut open = Vec::<Conditional>::new();
        while let Some((code, rest)) = lines.split_first() {
            lines = rest;
            let text = substitute(&code.text, &outer.arguments);
            self.expanded += if outer.depth > 0 { text.len() + 1 } else { 0 };
            if self.expanded > MAX_EXPANSION {
                return Err(TOO_LARGE);
            }
            let line = if outer.depth > 0 { outer.line } else { code.line };
            for text in split(&text) {
                let (word, operand) = split_name(text);
                let current = open.last().map_or(Some(outer.guard), |it| it.current);
                match word {
                    ".macro" => lines = self.define(operand, lines),
                    ".endif" => _ = open.pop(),
                    ".else" | ".elseif" => open
                        .last_mut()
                        .into_iter()
                        .for_each(|it| self.branch(it, word, operand, line)),
                    _ if word.starts_with(".if") => {
                        let mut conditional = Conditional { current: None, remaining: current };
                        self.branch(&mut conditional, word, operand, line);
                        open.push(conditional);
                    }
                    _ => {
                        let Some(current) = current else { continue };
                        let guard = self.draft.both(current, code.guard);
                        self.emit(Statement { text: text.to_owned(), line, guard }, outer.depth)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Defines the macro whose body starts at `lines`, and returns the lines after it.
    fn define(&mut self, header: &str, lines: &'a [CodeLine]) -> &'a [CodeLine] {
        let mut depth = 1;
        let length = lines.iter().position(|it| {
            let (word, _) = split_name(&it.text);
            depth += i32::from(word == ".macro")
                - i32::from(word == ".endm" || it.text.ends_with(" .endm"));
            depth == 0
        });
        let (body, rest) = lines.split_at(length.map_or(lines.len(), |it| it + 1));
        let (name, parameters) = split_name(header.trim_start());
        let parameter = |text: &str| {
            let default = text.split_once('=').map_or("", |(_, value)| value.trim());
            (split_name(text).0.to_owned(), default.to_owned())
        };
        let parameters = words(parameters).into_iter().map(parameter).collect();
        let known = self.macros.entry(name.to_owned()).or_default();
        known.retain(|it| it.body.first().map(|it| it.guard) != body.first().map(|it| it.guard));
        known.push(Rc::new(Macro { parameters, body, is_running: Cell::new(false) }));
        rest
    }

    fn branch(&mut self, conditional: &mut Conditional, word: &str, operand: &str, line: u32) {
        let operand = operand.trim();
        conditional.current = match (conditional.remaining, test(word, operand)) {
            (None, _) | (_, Some(false)) => None,
            (Some(_), Some(true)) => conditional.remaining.take(),
            (Some(remaining), None) => {
                // The assembler's own symbols are not known, but the preprocessor's options are.
                let is_option = matches!(word, ".if" | ".elseif") && operand.contains("CONFIG_");
                let texts = if is_option {
                    [operand.to_owned(), format!("!({operand})")]
                } else {
                    ["?", "?"].map(String::from)
                };
                let [holds, fails] = texts.map(|text| {
                    let expression = self.draft.text(&text);
                    self.draft.guard(remaining, expression, line)
                });
                conditional.remaining = Some(fails);
                Some(holds)
            }
        };
    }

    fn emit(&mut self, statement: Statement, depth: usize) -> Result<(), &'static str> {
        let (name, operands) = split_name(&statement.text);
        let definitions = self.macros.get(name).filter(|_| operands.trim() != ":");
        let Some(definitions) = definitions.cloned() else {
            self.statements.push(statement);
            return Ok(());
        };
        if depth == MAX_DEPTH {
            return Err("its assembler macros nest more than 100 deep");
        }
        for definition in definitions {
            let was_running = definition.is_running.replace(true);
            if was_running && depth >= MAX_RECURSION {
                continue;
            }
            let mut arguments = definition.parameters.clone();
            for (position, given) in words(operands).into_iter().enumerate() {
                let named = given.split_once('=').and_then(|(name, value)| {
                    Some((arguments.iter().position(|it| it.0 == name)?, value))
                });
                let (index, value) = named.unwrap_or((position, given));
                if let Some(argument) = arguments.get_mut(index).filter(|_| !value.is_empty()) {
                    argument.1 = value.trim_matches('"').to_owned();
                }
            }
            let Statement { line, guard, .. } = statement;
            self.expanded += 1 + arguments.len();
            self.run(definition.body, &Invocation { arguments, line, guard, depth: depth + 1 })?;
            definition.is_running.set(was_running);
        }
        Ok(())
    }
}

/// Commas separate parameters and arguments, and so do spaces unless they surround an operator.
fn words(text: &str) -> Vec<&str> {
    let is_operator = |word: &str| word.chars().all(|it| it.is_ascii_punctuation() && it != '"');
    let mut words = Vec::new();
    for part in outside_quotes(text.trim_start_matches([' ', ',']), ',') {
        let parts: Vec<&str> = outside_quotes(part, ' ').collect();
        words.extend(if parts.iter().any(|it| is_operator(it)) { vec![part] } else { parts });
    }
    words
}

fn substitute(text: &str, arguments: &[(String, String)]) -> String {
    let mut parts = text.split('\\');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let length =
            part.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(part.len());
        let (value, rest) =
            match arguments.iter().find(|(name, _)| length > 0 && *name == part[..length]) {
                Some((_, value)) => (value.as_str(), &part[length..]),
                None => part.strip_prefix("()").map_or(("\\", part), |rest| ("", rest)),
            };
        if result.len() < MAX_EXPANSION {
            result.extend([value, rest]);
        }
    }
    result
}

/// The outcome of a conditional, if its operand alone decides that.
fn test(word: &str, operand: &str) -> Option<bool> {
    let number = |text: &str| text.trim_matches([' ', '(', ')']).parse::<i64>().ok();
    let are_equal = |separator: &str| {
        let (left, right) = operand.split_once(separator)?;
        Some(number(left)? == number(right)?)
    };
    let are_same = || {
        operand
            .split_once(',')
            .map(|(a, b)| a.trim_matches([' ', '"']) == b.trim_matches([' ', '"']))
    };
    match word {
        ".else" => Some(true),
        ".ifb" | ".ifnb" => Some(operand.is_empty() == (word == ".ifb")),
        ".ifc" | ".ifnc" => are_same().map(|same| same == (word == ".ifc")),
        ".ifeq" => number(operand).map(|it| it == 0),
        ".if" | ".ifne" | ".elseif" => number(operand)
            .map(|it| it != 0)
            .or_else(|| are_equal("=="))
            .or_else(|| are_equal("!=").map(|it| !it)),
        _ => None,
    }
}
