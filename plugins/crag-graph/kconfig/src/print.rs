//! Writes expressions in Kconfig's syntax.

use crate::evaluate::Configuration;
use crate::expressions::RELATIONS;
use crate::model::{Expr, Type};
use crate::value::Certainty;

pub struct Printer<'a> {
    pub configuration: &'a Configuration,
    /// Whether each logical option is followed by its value, as in `menuconfig`: `NET [=y]`.
    pub shows_values: bool,
}

impl Printer<'_> {
    /// Joins conditions with `&&`.
    pub fn print_all(&self, conditions: &[&Expr]) -> String {
        let is_shown = |it: &&&Expr| match it {
            Expr::And(parts) => !parts.is_empty(),
            Expr::Symbol(id) => !self.configuration.model.symbol(*id).is_choice,
            _ => true,
        };
        let shown: Vec<&&Expr> = conditions.iter().filter(is_shown).collect();
        let mut parts: Vec<String> =
            shown.iter().map(|it| self.print(it, shown.len() > 1)).collect();
        parts.dedup();
        parts.join(" && ")
    }

    pub fn print(&self, expression: &Expr, is_operand: bool) -> String {
        let joined = |parts: &[Expr], operator: &str| {
            parts
                .iter()
                .map(|it| self.print(it, operator == " && "))
                .collect::<Vec<_>>()
                .join(operator)
        };
        match expression {
            Expr::Constant(value) => match (value.certainty, &value.text) {
                (Certainty::Unknown, _) => "$(unknown)".to_owned(),
                (Certainty::Assumed, _) => format!("$(toolchain) [={}]", value.as_str()),
                (_, Some(text)) => format!("\"{text}\""),
                (_, None) => value.as_str().to_owned(),
            },
            Expr::Symbol(id) | Expr::IsSet(id) => {
                let (name, value) =
                    (self.configuration.model.name(*id), self.configuration.value(*id));
                match self.configuration.model.kind(*id) {
                    _ if !self.shows_values => name.to_owned(),
                    _ if value.certainty == Certainty::Unknown => format!("{name} [=?]"),
                    Type::Bool | Type::Tristate => format!("{name} [={}]", value.as_str()),
                    // Other values may be secrets.
                    _ => name.to_owned(),
                }
            }
            Expr::Not(inner) if matches!(**inner, Expr::Symbol(_) | Expr::Constant(_)) => {
                format!("!{}", self.print(inner, true))
            }
            Expr::Not(inner) => format!("!({})", self.print(inner, false)),
            Expr::And(parts) => joined(parts, " && "),
            Expr::Or(parts) if is_operand => format!("({})", joined(parts, " || ")),
            Expr::Or(parts) => joined(parts, " || "),
            Expr::Compare(relation, sides) => {
                let operator = RELATIONS.iter().find(|it| it.1 == *relation).map_or("", |it| it.0);
                joined(&**sides, &format!(" {operator} "))
            }
        }
    }
}
