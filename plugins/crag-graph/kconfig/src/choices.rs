//! Choices: which entries are members, and which member is chosen.

use std::cell::Cell;

use crate::evaluate::{Configuration, any};
use crate::model::{Expr, Model, ScopeId, SymbolId, Type};
use crate::project::Dialect;
use crate::value::{Certainty, Tristate, Value};

/// An entry may hang below one of this many entries before it.
const MAX_NESTING: usize = 16;

impl Model {
    /// Makes members of the entries of each choice. An entry that depends on the one before it is
    /// shown below that one, and is an ordinary option.
    pub(crate) fn add_members(&mut self, entries: &[(SymbolId, SymbolId, ScopeId)]) {
        let mut above: Vec<SymbolId> = Vec::new();
        for &(choice, id, scope) in entries {
            let prompts =
                self.symbol(id).prompts.iter().rev().take(4).filter(|it| it.scope == scope);
            let mut conditions: Vec<&Expr> = prompts.map(|it| &it.condition).collect();
            conditions.extend(self.scopes_around(scope).flat_map(|it| &it.depends));
            let is_below = |other: &SymbolId| conditions.iter().any(|it| it.requires(*other));
            while above.pop_if(|it| !is_below(it)).is_some() {}
            let is_first_level =
                above.first().is_none_or(|&first| self.symbol(first).choice != Some(choice));
            if is_first_level || !self.dialect.has_choice_modes() {
                above.clear();
                if self.symbol_mut(id).choice.replace(choice) != Some(choice) {
                    self.symbol_mut(choice).members.push(id);
                }
                let kind =
                    [self.kind(choice), self.kind(id)].into_iter().find(|it| it.is_logical());
                for untyped in
                    [choice, id].map(|it| (self.kind(it) == Type::Undeclared).then_some(it))
                {
                    untyped
                        .into_iter()
                        .for_each(|it| self.symbol_mut(it).kind = kind.unwrap_or(Type::Bool));
                }
            }
            above.truncate(MAX_NESTING);
            above.push(id);
        }
    }
}

impl Configuration {
    /// `y` if exactly one member is on, `m` if any may be modules, and `n` if all are off.
    pub(crate) fn mode_of_choice(&self, id: SymbolId) -> Value {
        let choice = self.model.symbol(id);
        let given = choice.members.iter().filter_map(|&it| {
            self.assignments.forced.get(&it).or(self.assignments.written(it)).cloned()
        });
        let least = if choice.is_optional { Tristate::No } else { Tristate::Module };
        self.rounded_up(choice, any(given).or(&least.into()).and(&self.visibility(id)))
    }

    /// The value of a member of a choice. It is `None` where the ordinary rules apply instead.
    pub(crate) fn as_member(&self, id: SymbolId) -> Option<Value> {
        let (symbol, dialect) = (self.model.symbol(id), self.model.dialect);
        let choice = symbol.choice?;
        let is_modular =
            dialect.has_choice_modes() && self.value(choice).tristate == Tristate::Module;
        if is_modular {
            return (symbol.kind == Type::Bool).then(Value::default);
        }
        let chosen = || {
            let (selection, certainty) = self.selection(choice);
            Value::from(Tristate::from(selection == Some(id))).resting_on(certainty)
        };
        // Older versions of Linux's Kconfig let a hidden member have a default.
        let hidden = || match dialect {
            Dialect::Classic | Dialect::BusyBox => self.logical_value(id),
            _ => Value::default(),
        };
        Some(self.visibility_as_member(id).choose(chosen, hidden))
    }

    /// Whether another member of this option's choice is on because a later line asks for it.
    pub fn is_outvoted(&self, id: SymbolId) -> bool {
        let members =
            self.model.symbol(id).choice.iter().flat_map(|&it| &self.model.symbol(it).members);
        members.into_iter().any(|&it| {
            self.value(it).is_on() && self.assignments.position(it) > self.assignments.position(id)
        })
    }

    fn visibility_as_member(&self, id: SymbolId) -> Value {
        let visibility = self.visibility(id);
        visibility.and(&Tristate::from(visibility.tristate != Tristate::Module).into())
    }

    fn selection(&self, choice: SymbolId) -> (Option<SymbolId>, Certainty) {
        let cell = &self.selections[choice.0 as usize];
        cell.get().copied().unwrap_or_else(|| {
            let certainty = Cell::new(Certainty::Certain);
            let holds = |value: Value| {
                certainty.set(certainty.get().max(value.certainty));
                value.is_on()
            };
            let chosen = self.select(choice, &holds);
            *cell.get_or_init(|| (chosen, certainty.get()))
        })
    }

    fn select(&self, choice: SymbolId, holds: &dyn Fn(Value) -> bool) -> Option<SymbolId> {
        let (choice, assignments) = (self.model.symbol(choice), &self.assignments);
        let members = || choice.members.iter().copied();
        if let Some(forced) =
            members().find(|it| assignments.forced.get(it).is_some_and(Value::is_on))
        {
            return Some(forced);
        }
        let is_visible = |id: &SymbolId| {
            !assignments.forced.contains_key(id) && holds(self.visibility_as_member(*id))
        };
        let is_written = |id: &SymbolId, is_on: bool| {
            assignments.written(*id).is_some_and(|it| it.is_on() == is_on)
        };
        let mut wanted: Vec<SymbolId> = members().filter(|it| is_written(it, true)).collect();
        wanted.sort_by_key(|&it| std::cmp::Reverse(assignments.position(it)));
        let default = || {
            let defaults = choice.defaults.iter().filter(|(_, it)| holds(self.applies(it)));
            let named = defaults.filter_map(|(value, _)| match value {
                Expr::Symbol(id) => Some(*id),
                _ => None,
            });
            named.chain(members()).find(is_visible)
        };
        if self.model.dialect.has_choice_modes() {
            return wanted.first().copied().filter(is_visible).or_else(default);
        }
        // Since Linux 6.11, a member that the user has turned off is chosen last.
        let is_allowed = |id: &SymbolId| !is_written(id, false);
        (wanted.into_iter().find(is_visible))
            .or_else(|| default().filter(is_allowed))
            .or_else(|| members().filter(is_allowed).find(is_visible))
            .or_else(|| members().filter(is_visible).min_by_key(|&it| assignments.position(it)))
    }
}
