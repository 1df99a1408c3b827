//! Says why an option has its value.

use crate::evaluate::{Configuration, all};
use crate::model::{Expr, Origin, Property, SymbolId};
use crate::print::Printer;
use crate::value::{Tristate, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum ReasonKind {
    Depends,
    Prompt,
    Default,
    Select,
    Imply,
    Range,
}

/// One line of Kconfig that bears on an option.
pub struct Reason {
    pub kind: ReasonKind,
    pub origin: Origin,
    pub text: String,
    /// Whether the line applies under the configuration.
    pub holds: Value,
    /// The option that selects or implies this one.
    pub by: Option<SymbolId>,
}

fn with_condition(start: String, condition: String) -> String {
    if condition.is_empty() { start } else { format!("{start} if {condition}") }
}

impl Configuration {
    /// Every line that bears on an option. `shows_values` puts each option's value after its name.
    pub fn reasons(&self, id: SymbolId, shows_values: bool) -> Vec<Reason> {
        let printer = Printer { configuration: self, shows_values };
        let (model, symbol, mut reasons) = (&self.model, self.model.symbol(id), Vec::new());
        let mut add = |kind, property: &Property, text, holds, by| {
            reasons.push(Reason { kind, origin: property.origin.clone(), text, holds, by });
        };
        let own = |start: String, it: &Property| {
            with_condition(start, printer.print_all(&[&it.condition]))
        };
        for it in &symbol.definitions {
            let needs = printer.print_all(&model.conditions_of(it));
            let text = match needs.as_str() {
                "" => format!("{}, with no dependencies", symbol.kind),
                needs => format!("{}, depends on {needs}", symbol.kind),
            };
            add(ReasonKind::Depends, it, text, self.applies(it), None);
        }
        for it in &symbol.prompts {
            let conditions = model.conditions_of_prompt(it);
            let extra = printer.print_all(&conditions[model.conditions_of(it).len() - 1..]);
            let holds = all(conditions.iter().map(|it| self.of(it)));
            add(ReasonKind::Prompt, it, with_condition("prompt".to_owned(), extra), holds, None);
        }
        for (value, it) in &symbol.defaults {
            let text = own(format!("default {}", printer.print(value, false)), it);
            add(ReasonKind::Default, it, text, self.applies(it), None);
        }
        for ([low, high], it) in &symbol.ranges {
            let text = own(
                format!("range {} {}", printer.print(low, true), printer.print(high, true)),
                it,
            );
            add(ReasonKind::Range, it, text, self.applies(it), None);
        }
        for (kind, verb, list) in [
            (ReasonKind::Select, "selected", &symbol.selected_by),
            (ReasonKind::Imply, "implied", &symbol.implied_by),
        ] {
            for entry @ (by, it) in list {
                let text =
                    own(format!("{verb} by {}", printer.print(&Expr::Symbol(*by), true)), it);
                add(kind, it, text, self.bound(entry), Some(*by));
            }
        }
        reasons
    }

    /// A phrase that follows "because".
    pub fn cause(&self, id: SymbolId) -> String {
        let (symbol, value) = (self.model.symbol(id), self.value(id));
        let is_visible = self.visibility(id).is_on();
        let is_as_written = self.assignments.written(id).is_some_and(|it| it.is_same(&value));
        let selectors = self.active(&symbol.selected_by);
        if self.assignments.forced.contains_key(&id) {
            "an override sets it".to_owned()
        } else if self.took_record(id) {
            "the config records this result of a test of the toolchain".to_owned()
        } else if is_visible && is_as_written && selectors.is_empty() {
            "the config sets it".to_owned()
        } else if let Some(choice) = symbol.choice.filter(|_| is_visible) {
            match self.model.symbol(choice).members.iter().find(|&&it| self.value(it).is_on()) {
                Some(&chosen) if chosen == id => "it is what its choice falls back on".to_owned(),
                Some(&chosen) => format!("its choice has {} instead", self.model.name(chosen)),
                None => "its choice is off".to_owned(),
            }
        } else if !selectors.is_empty() {
            format!("it is selected by {selectors}")
        } else if let Some(unmet) = self.unmet(id, Tristate::Module) {
            format!("it depends on {unmet}")
        } else if value.is_on() && !self.active(&symbol.implied_by).is_empty() {
            format!("it is implied by {}", self.active(&symbol.implied_by))
        } else if let Some(written) = self.assignments.written(id).filter(|_| is_visible) {
            match self.unmet(id, written.tristate) {
                Some(unmet) => format!("it depends on {unmet}"),
                None if symbol.kind.is_logical() => "it cannot be a module".to_owned(),
                None => "the value in the config is out of its range".to_owned(),
            }
        } else {
            let has_default = symbol.defaults.iter().any(|(_, it)| self.applies(it).is_on());
            let start = match (is_visible, symbol.prompts.is_empty()) {
                (true, _) => "the config does not set it",
                (false, true) => "it has no prompt",
                (false, false) => "its prompt is hidden",
            };
            let end = if has_default { "this is its default" } else { "no default applies" };
            format!("{start}, nothing selects it, and {end}")
        }
    }

    /// The names of those of these options whose `select` or `imply` is in force.
    fn active(&self, list: &[(SymbolId, Property)]) -> String {
        const MAX_NAMED: usize = 5;
        let active = list.iter().filter(|it| self.bound(it).is_on());
        let mut names: Vec<&str> = active.map(|(by, _)| self.model.name(*by)).collect();
        names.dedup();
        match names.len().saturating_sub(MAX_NAMED) {
            0 => names.join(", "),
            more => format!("{} and {more} more", names[..MAX_NAMED].join(", ")),
        }
    }

    /// The dependencies that keep an option below `wanted`, if any do.
    fn unmet(&self, id: SymbolId, wanted: Tristate) -> Option<String> {
        let symbol = self.model.symbol(id);
        let falls_short = |value: Value| self.rounded_up(symbol, value).tristate < wanted;
        let unmet_of = |definition| {
            let mut conditions = self.model.conditions_of(definition);
            conditions.retain(|it| falls_short(self.of(it)));
            conditions
        };
        let fewest = symbol.definitions.iter().map(unmet_of).min_by_key(Vec::len)?;
        Some(Printer { configuration: self, shows_values: true }.print_all(&fewest))
            .filter(|it| !it.is_empty())
    }
}
