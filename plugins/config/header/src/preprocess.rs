//! Runs the directives in order.

use std::collections::HashMap;

use mortise_conditions::{Cond, Meaning, States};
use mortise_config_text::{self as text, diagnostic, excerpt, is_identifier, malformed};
use mortise_sdk::config::{Configuration, Define, Diagnostic, Refusal, Value};

use crate::lines::{Line, split_name};

pub fn is_directive(word: &str) -> bool {
    "define undef if ifdef ifndef elif elifdef elifndef else endif include include_next import \
     pragma error warning line ident cmakedefine cmakedefine01"
        .split(' ')
        .any(|directive| directive == word)
}

/// An `#if` that is still open.
struct Chain {
    line: u32,
    is_active: bool,
    /// Whether no later branch can be active.
    is_decided: bool,
    has_else: bool,
}

#[derive(Default)]
struct Preprocessor<'a> {
    macros: HashMap<&'a str, Meaning>,
    chains: Vec<Chain>,
    defines: Vec<Define>,
    warnings: Vec<Diagnostic>,
}

pub fn run(lines: &[Line]) -> Result<Configuration, Refusal> {
    let mut state = Preprocessor::default();
    let guard = include_guard(lines);
    for line in lines {
        let Some((word, rest)) = line.directive() else {
            state.check_code(line)?;
            continue;
        };
        let number = line.number;
        match word {
            "if" | "ifdef" | "ifndef" => {
                let is_decided = !state.is_active();
                state.chains.push(Chain {
                    line: number,
                    is_active: false,
                    is_decided,
                    has_else: false,
                });
                state.enter_branch(number, word, rest)?;
            }
            "elif" | "elifdef" | "elifndef" | "else" => state.enter_branch(number, word, rest)?,
            "endif" => _ = state.chains.pop().ok_or_else(|| unopened(number, word))?,
            _ if !state.is_active() => {}
            "undef" if line.is_comment && state.macros.contains_key(rest) => {}
            "define" | "undef" => state.set(number, word, rest)?,
            _ => state.skip_directive(number, word, rest)?,
        }
    }
    if let Some(chain) = state.chains.last() {
        return Err(malformed(chain.line, "this #if is never closed: add its #endif"));
    }
    state.defines.retain(|define| Some(&*define.name) != guard);
    Ok(text::configuration(state.defines, state.warnings))
}

impl<'a> Preprocessor<'a> {
    fn is_active(&self) -> bool {
        self.chains.last().is_none_or(|chain| chain.is_active)
    }

    /// Ignores C code, but rejects a `define` or `undef` that lacks its `#`.
    fn check_code(&self, line: &Line) -> Result<(), Refusal> {
        match line.text.split_once(char::is_whitespace) {
            Some((word @ ("define" | "undef"), _)) if self.is_active() => {
                Err(malformed(line.number, format!("`{word}` lacks its #: write #{word}")))
            }
            _ => Ok(()),
        }
    }

    fn enter_branch(&mut self, line: u32, word: &str, test: &str) -> Result<(), Refusal> {
        let mut chain = self.chains.pop().ok_or_else(|| unopened(line, word))?;
        if chain.has_else {
            return Err(malformed(line, format!("#{word} comes after #else: move it before that")));
        }
        chain.has_else = word == "else";
        let holds = if chain.is_decided { Some(false) } else { self.holds(line, word, test)? };
        chain.is_active = holds == Some(true);
        chain.is_decided |= holds != Some(false);
        self.chains.push(chain);
        Ok(())
    }

    /// Evaluates a condition. Returns `None`, with a warning, if the header alone does not decide
    /// it.
    fn holds(&mut self, line: u32, word: &str, test: &str) -> Result<Option<bool>, Refusal> {
        let cond = match word.trim_start_matches("el") {
            "if" if test.is_empty() => {
                return Err(malformed(line, format!("#{word} has no condition: add one")));
            }
            "if" => Cond::parse(test),
            "ifdef" => Cond::is(name_in(line, word, test)?.0, States::DEFINED),
            "ifndef" => Cond::is(name_in(line, word, test)?.0, States::DEFINED).negated(),
            _ => Cond::True,
        };
        let resolved = cond.resolve(&mut |name: &str| {
            if !self.macros.contains_key(name) && word != "ifndef" && is_predefined(name) {
                let message =
                    format!("{name} is the compiler's to define, and was taken as undefined");
                self.warnings.push(diagnostic(line, message));
            }
            vec![(Cond::True, self.macros.get(name).cloned().unwrap_or(Meaning::Undefined))]
        });
        if resolved.is_true() || resolved.is_false() {
            return Ok(Some(resolved.is_true()));
        }
        let test = excerpt(test);
        let message =
            format!("`{test}` cannot be evaluated, so all up to its #endif was passed over");
        self.warnings.push(diagnostic(line, message));
        Ok(None)
    }

    fn set(&mut self, line: u32, word: &str, rest: &'a str) -> Result<(), Refusal> {
        let (name, body) = name_in(line, word, rest)?;
        let (meaning, value) = if word == "undef" {
            (Meaning::Undefined, Some(Value::Off))
        } else if body.starts_with('(') {
            let message = format!("the function-like macro {name} was passed over");
            self.warnings.push(diagnostic(line, message));
            (Meaning::Function(body.into()), None)
        } else if body.trim_start().starts_with('=') {
            return Err(malformed(
                line,
                format!("#define takes no `=`: write #define {name} VALUE"),
            ));
        } else {
            (Meaning::Object(body.trim().into()), Some(Value::Text(body.trim().to_owned())))
        };
        self.macros.insert(name, meaning);
        self.defines.extend(value.map(|value| Define { name: name.to_owned(), value }));
        Ok(())
    }

    fn skip_directive(&mut self, line: u32, word: &str, rest: &str) -> Result<(), Refusal> {
        let rest = excerpt(rest);
        let message = match word {
            "include" | "include_next" | "import" => {
                format!("{rest} was not read, so what it defines is missing")
            }
            "error" => format!("the compiler would stop here: #error {rest}"),
            "cmakedefine" | "cmakedefine01" => {
                return Err(malformed(
                    line,
                    "this is CMake's template: use the header made from it",
                ));
            }
            _ if is_directive(word) || !is_identifier(word) => return Ok(()),
            _ => {
                let fix = "correct it, or write a comment as /* … */";
                return Err(malformed(line, format!("#{word} is not a directive: {fix}")));
            }
        };
        self.warnings.push(diagnostic(line, message));
        Ok(())
    }
}

fn is_predefined(name: &str) -> bool {
    name.starts_with('_') && name != "__cplusplus" && !name.ends_with("_MODULE")
}

fn name_in<'a>(line: u32, word: &str, rest: &'a str) -> Result<(&'a str, &'a str), Refusal> {
    Some(split_name(rest))
        .filter(|(name, _)| is_identifier(name))
        .ok_or_else(|| malformed(line, format!("#{word} has no name: write #{word} NAME")))
}

fn unopened(line: u32, word: &str) -> Refusal {
    malformed(line, format!("this #{word} has no #if: add one, or remove it"))
}

/// Finds the include guard: `#ifndef N`, `#define N` and an `#endif` around everything else. With
/// nothing inside, the same lines set a default value.
fn include_guard(lines: &[Line]) -> Option<&str> {
    let directives = lines.iter().filter(|line| !line.is_comment).filter_map(Line::directive);
    let directives: Vec<_> = directives.filter(|(word, _)| *word != "pragma").collect();
    let [(test @ ("ifndef" | "if"), tested), ("define", define), inside @ .., ("endif", _)] =
        &directives[..]
    else {
        return None;
    };
    let (name, body) = split_name(define);
    let is_tested = match *test {
        "ifndef" => *tested == name,
        _ => Cond::parse(tested) == Cond::is(name, States::DEFINED).negated(),
    };
    let mut depth = 0;
    let stays_open = inside.iter().all(|(word, _)| {
        depth += i32::from(word.starts_with("if")) - i32::from(*word == "endif");
        depth >= 0
    });
    let is_default = inside.is_empty() && !name.trim_end_matches('_').ends_with("_H");
    (is_tested && stays_open && !is_default && matches!(body.trim(), "" | "1")).then_some(name)
}
