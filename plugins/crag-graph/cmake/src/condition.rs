//! Evaluates the arguments of `if`.

use mortise_conditions::{Cond, States};
use mortise_make::{Value, Word};
use mortise_text::path;

use crate::Setting;
use crate::machine::{Machine, word};
use crate::syntax::Argument;

const MAX_DEPTH: usize = 32;

fn is_keyword(argument: &Argument, keyword: &str) -> bool {
    !argument.is_quoted && argument.text == keyword
}

/// The truth of one of CMake's constants, such as `ON` or `0`.
fn constant(text: &str) -> Option<bool> {
    match text.to_uppercase().as_str() {
        "ON" | "YES" | "TRUE" | "Y" => Some(true),
        "OFF" | "NO" | "FALSE" | "N" | "IGNORE" | "" => Some(false),
        text if text.ends_with("NOTFOUND") => Some(false),
        text => number(text).map(|it| it != 0),
    }
}

fn number(text: &str) -> Option<i64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Splits at each `keyword` outside parentheses.
fn split<'a>(arguments: &'a [Argument], keyword: &str) -> Vec<&'a [Argument]> {
    let mut depth = 0;
    let is_separator = |it: &Argument| {
        depth += i32::from(is_keyword(it, "(")) - i32::from(is_keyword(it, ")"));
        depth == 0 && is_keyword(it, keyword)
    };
    arguments.split(is_separator).collect()
}

impl Machine<'_> {
    pub fn unknown(&self, what: &str) -> Cond {
        Cond::Unknown(format!("{what} at {}:{}", self.at.file, self.at.line).into())
    }

    pub fn test(&self, arguments: &[Argument]) -> Cond {
        mortise_make::bounded(self.logic(arguments, 0))
    }

    /// `AND` and `OR` have the same precedence, and are read from the left.
    fn logic(&self, arguments: &[Argument], depth: usize) -> Cond {
        let mut result = Cond::False;
        for alternative in split(arguments, "OR") {
            let mut parts = split(alternative, "AND").into_iter().map(|it| self.operand(it, depth));
            let first = result.or(parts.next().unwrap_or(Cond::False));
            result = mortise_make::bounded(Cond::all([first].into_iter().chain(parts)));
        }
        result
    }

    fn operand(&self, arguments: &[Argument], depth: usize) -> Cond {
        let written =
            || self.unknown(&arguments.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" "));
        let known = match arguments {
            _ if depth == MAX_DEPTH => None,
            [] => Some(Cond::False),
            [not, rest @ ..] if is_keyword(not, "NOT") => {
                Some(self.operand(rest, depth + 1).negated())
            }
            [open, inner @ .., close] if is_keyword(open, "(") && is_keyword(close, ")") => {
                Some(self.logic(inner, depth + 1))
            }
            [only] => self.truth(only),
            [operator, operand] => self.unary(&operator.text, operand),
            [left, operator, right] => self.binary(left, &operator.text, right),
            _ => None,
        };
        known.unwrap_or_else(written)
    }

    /// The condition that `holds` is true of a value. It is `None` if that is not known.
    fn by_case(&self, value: &Value, holds: impl Fn(&str) -> Option<Cond>) -> Option<Cond> {
        let case =
            |it: Word| Some(holds(Some(&*it.text).filter(|_| it.is_plain())?)?.and(it.condition));
        let possible = value
            .cases()
            .into_iter()
            .filter(|it| !self.condition.clone().and(it.condition.clone()).is_false());
        possible.map(case).collect::<Option<Vec<_>>>().map(Cond::any)
    }

    /// Whether `if(name)` holds.
    pub fn is_true(&self, name: &str) -> Cond {
        let is_option = name.starts_with("CONFIG_") || name == crate::esp_idf::BOOTLOADER;
        if is_option && self.assigned(name).is_none() {
            return match (self.build.setting)(name) {
                Setting::Text(text) if text != "1" => (constant(&text) != Some(false)).into(),
                _ => Cond::is(name, States::ENABLED),
            };
        }
        let value = self.variable(name).unwrap_or_default();
        match value.slots().count() {
            0 | 1 => self
                .by_case(&value, |it| Some((constant(it) != Some(false)).into()))
                .unwrap_or_else(|| self.unknown(name)),
            _ => value.is_not_empty(),
        }
    }

    fn truth(&self, argument: &Argument) -> Option<Cond> {
        let name = argument.text.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
        if let Some(option) = name.filter(|it| it.starts_with("CONFIG_") && !it.contains('$')) {
            return Some(self.is_true(option));
        }
        self.by_case(&self.expand(&argument.text), |text| {
            let as_variable = || if argument.is_quoted { Cond::False } else { self.is_true(text) };
            Some(constant(text).map_or_else(as_variable, Cond::from))
        })
    }

    fn unary(&self, operator: &str, operand: &Argument) -> Option<Cond> {
        self.by_case(&self.expand(&operand.text), |text| match operator {
            "DEFINED" if text.starts_with("CONFIG_") => Some(Cond::is(text, States::SET)),
            "DEFINED" if !text.starts_with("ENV{") => {
                Some(self.variable(text).unwrap_or_default().is_not_empty())
            }
            "EXISTS" | "IS_DIRECTORY" => {
                let path = path::join(&self.directory, text);
                let is_file = || self.is_file(&path) || self.tree.read(&path).is_some();
                Some(
                    (!self.files_under(&path).is_empty() || (operator == "EXISTS" && is_file()))
                        .into(),
                )
            }
            _ => None,
        })
    }

    /// An unquoted side of a comparison is a variable's name, if there is such a variable.
    fn side(&self, argument: &Argument) -> Value {
        let value = self.expand(&argument.text);
        match value.words() {
            [only] if only.is_plain() && only.condition.is_true() && !argument.is_quoted => {
                self.variable(&only.text).unwrap_or(value)
            }
            _ => value,
        }
    }

    /// The option that an argument stands for, if that is off or on. Then CMake has it as `y`.
    fn boolean_option<'a>(&self, argument: &'a Argument) -> Option<&'a str> {
        let braced = argument.text.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
        let name = braced.or((!argument.is_quoted).then_some(&*argument.text))?;
        let is_other = matches!((self.build.setting)(name), Setting::Text(text) if text != "1");
        (name.starts_with("CONFIG_") && !name.contains('$') && !is_other).then_some(name)
    }

    fn binary(&self, left: &Argument, operator: &str, right: &Argument) -> Option<Cond> {
        if operator == "IN_LIST" {
            let list = self.variable(&self.text_of(Some(right))?)?;
            let has = |text: &str| {
                let equal =
                    list.words().iter().map(|it| word(text).equals(&Value::one_of([it.clone()])));
                Some(Cond::any(equal))
            };
            return self.by_case(&self.side(left), has);
        }
        let compared = [(left, right), (right, left)].into_iter().find(|(_, it)| it.text == "y");
        if let Some(option) = compared.and_then(|(it, _)| self.boolean_option(it))
            && matches!(operator, "STREQUAL" | "MATCHES")
        {
            return Some(self.is_true(option));
        }
        let right = if operator == "MATCHES" { self.expand(&right.text) } else { self.side(right) };
        self.by_case(&self.side(left), |a| {
            self.by_case(&right, |b| compare(a, operator, b).map(Cond::from))
        })
    }
}

fn compare(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = number(left).zip(number(right)).map(|(a, b)| a.cmp(&b));
    Some(match operator {
        "STREQUAL" => left == right,
        "EQUAL" => order.is_some_and(|it| it.is_eq()),
        "LESS" => order.is_some_and(|it| it.is_lt()),
        "LESS_EQUAL" => order.is_some_and(|it| it.is_le()),
        "GREATER" => order.is_some_and(|it| it.is_gt()),
        "GREATER_EQUAL" => order.is_some_and(|it| it.is_ge()),
        // Only a pattern that is plain text, or several with `|`, is understood.
        "MATCHES" if right.chars().all(|it| it.is_alphanumeric() || "_-|".contains(it)) => {
            right.split('|').any(|part| left.contains(part))
        }
        _ => return None,
    })
}
