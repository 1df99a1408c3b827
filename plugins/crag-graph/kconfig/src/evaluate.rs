//! Gives each symbol its value, as `make olddefconfig` does.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use crate::assignments::Assignments;
use crate::model::{Expr, Model, Property, Relation, ScopeId, Symbol, SymbolId, Type};
use crate::project::Dialect;
use crate::value::{Certainty, Tristate, Value, number};

/// Symbols are evaluated in order of dependency, so only a cycle recurses this far.
const MAX_DEPTH: usize = 64;

/// The value of every symbol of a model.
pub struct Configuration {
    pub model: Rc<Model>,
    pub assignments: Assignments,
    values: Vec<OnceCell<Value>>,
    scopes: Vec<OnceCell<Value>>,
    pub(crate) selections: Vec<OnceCell<(Option<SymbolId>, Certainty)>>,
    is_open: Vec<Cell<bool>>,
    took_record: Vec<Cell<bool>>,
    depth: Cell<usize>,
}

impl Configuration {
    pub fn new(model: Rc<Model>, assignments: Assignments) -> Self {
        let count = model.symbols.len();
        let configuration = Self {
            assignments,
            values: vec![OnceCell::new(); count],
            scopes: vec![OnceCell::new(); model.scopes.len()],
            selections: vec![OnceCell::new(); count],
            is_open: vec![Cell::new(false); count],
            took_record: vec![Cell::new(false); count],
            depth: Cell::new(0),
            model,
        };
        configuration.model.order.iter().for_each(|&id| _ = configuration.value(id));
        configuration
    }

    pub fn value(&self, id: SymbolId) -> Value {
        let index = id.0 as usize;
        if let Some(value) = self.values[index].get() {
            return value.clone();
        }
        // In a cycle, Kconfig too reads `n` for the symbol that it is working on.
        if self.is_open[index].replace(true) {
            return Value::default();
        }
        self.depth.set(self.depth.get() + 1);
        let mut value = match self.assignments.forced.get(&id) {
            Some(forced) => forced.clone(),
            None if self.depth.get() > MAX_DEPTH => Value::default().resting_on(Certainty::Unknown),
            None => self.compute(id),
        };
        self.depth.set(self.depth.get() - 1);
        if value.certainty != Certainty::Certain
            && let Some(recorded) = self.assignments.recorded.get(&id)
            && (value.certainty == Certainty::Unknown || self.tests_toolchain(id))
        {
            value = recorded.clone();
            self.took_record[index].set(true);
        }
        self.values[index].get_or_init(|| value).clone()
    }

    /// Whether a value of [`Assignments::recorded`] replaced an assumption.
    pub fn took_record(&self, id: SymbolId) -> bool {
        self.took_record[id.0 as usize].get()
    }

    /// Whether an option has a test of its own. One that only depends on such options follows from them.
    fn tests_toolchain(&self, id: SymbolId) -> bool {
        let symbol = self.model.symbol(id);
        let properties = symbol
            .definitions
            .iter()
            .chain(&symbol.prompts)
            .chain(symbol.defaults.iter().map(|it| &it.1))
            .chain(symbol.selected_by.iter().map(|it| &it.1));
        properties
            .flat_map(|it| self.model.conditions_of(it))
            .chain(symbol.defaults.iter().map(|it| &it.0))
            .any(Expr::has_test)
    }

    fn compute(&self, id: SymbolId) -> Value {
        let symbol = self.model.symbol(id);
        match symbol.kind {
            _ if symbol.is_choice => self.mode_of_choice(id),
            Type::Bool | Type::Tristate => {
                self.as_member(id).unwrap_or_else(|| self.logical_value(id))
            }
            Type::Int | Type::Hex | Type::String => self.text_value(id),
            // Zephyr generates these from the devicetree.
            Type::Undeclared if symbol.name.starts_with("DT_HAS_") => {
                Value::default().resting_on(Certainty::Unknown)
            }
            Type::Undeclared
                if self.assignments.has_other_options && number(&symbol.name, 0).is_none() =>
            {
                let unknown = || Value::default().resting_on(Certainty::Unknown);
                self.assignments.written(id).cloned().unwrap_or_else(unknown)
            }
            Type::Undeclared => Value::of_text(&symbol.name),
        }
    }

    pub(crate) fn of(&self, expression: &Expr) -> Value {
        match expression {
            Expr::Constant(value) => value.clone(),
            Expr::Symbol(id) => self.value(*id),
            Expr::IsSet(id) => {
                let value = self.value(*id);
                Value::from(Tristate::from(value.text.is_some())).resting_on(value.certainty)
            }
            Expr::Not(inner) => self.of(inner).negated(),
            Expr::And(parts) => all(parts.iter().map(|it| self.of(it))),
            Expr::Or(parts) => any(parts.iter().map(|it| self.of(it))),
            Expr::Compare(relation, sides) => {
                let [left, right] = sides.each_ref().map(|it| self.of(it));
                let holds = self.compare(*relation, sides, [&left, &right]);
                Value::from(Tristate::from(holds)).resting_on(left.certainty.max(right.certainty))
            }
        }
    }

    /// Compares as numbers if both sides are, and otherwise as text.
    pub(crate) fn compare(
        &self,
        relation: Relation,
        sides: &[Expr; 2],
        values: [&Value; 2],
    ) -> bool {
        let kinds = sides.each_ref().map(|side| match side {
            Expr::Symbol(id) => self.model.kind(*id),
            _ => Type::Undeclared,
        });
        let texts = [0, 1].map(|side| self.text_of(kinds[side], values[side]));
        let numbers = [0, 1].map(|side| match Tristate::parse(texts[side]) {
            Some(tristate) if kinds[side] != Type::String => Some(tristate as i128),
            _ => number(texts[side], kinds[side].radix()),
        });
        let order = match numbers {
            [Some(left), Some(right)] if kinds != [Type::String; 2] => left.cmp(&right),
            _ => texts[0].cmp(texts[1]),
        };
        match relation {
            Relation::Equal => order.is_eq(),
            Relation::Unequal => order.is_ne(),
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
            Relation::Greater => order.is_gt(),
            Relation::GreaterOrEqual => order.is_ge(),
        }
    }

    /// A value as other expressions see it, even if the option is not set.
    fn text_of<'v>(&self, kind: Type, value: &'v Value) -> &'v str {
        match (kind, &value.text) {
            (Type::Int, None)
                if matches!(self.model.dialect, Dialect::Linux | Dialect::BusyBox) =>
            {
                "0"
            }
            (Type::Hex, None) if self.model.dialect == Dialect::Linux => "0x0",
            (Type::Int | Type::Hex | Type::String, None) => "",
            _ => value.as_str(),
        }
    }

    pub(crate) fn as_text(&self, expression: &Expr) -> Value {
        let value = self.of(expression);
        match expression {
            Expr::Symbol(id) if value.text.is_none() => {
                Value::of_text(self.text_of(self.model.kind(*id), &value))
                    .resting_on(value.certainty)
            }
            _ if value.text.is_none() => Value::of_text(value.as_str()).resting_on(value.certainty),
            _ => value,
        }
    }

    fn scope(&self, id: ScopeId) -> Value {
        self.scopes[id].get().cloned().unwrap_or_else(|| {
            let scope = &self.model.scopes[id];
            let outer = scope.parent.iter().map(|&parent| self.scope(parent));
            let value = all(outer.chain(scope.depends.iter().map(|it| self.of(it))));
            self.scopes[id].get_or_init(|| value).clone()
        })
    }

    pub(crate) fn applies(&self, property: &Property) -> Value {
        let own = std::iter::once_with(|| self.of(&property.condition));
        all(std::iter::once(self.scope(property.scope)).chain(own))
    }

    /// The highest value that the user can give.
    pub(crate) fn visibility(&self, id: SymbolId) -> Value {
        let symbol = self.model.symbol(id);
        let of_prompt = |prompt: &Property| {
            let menus = self.model.scopes_around(prompt.scope).flat_map(|it| &it.visible);
            all(std::iter::once(self.applies(prompt)).chain(menus.map(|it| self.of(it))))
        };
        self.rounded_up(symbol, any(symbol.prompts.iter().map(of_prompt)))
    }

    pub(crate) fn dependencies(&self, symbol: &Symbol) -> Value {
        self.rounded_up(symbol, any(symbol.definitions.iter().map(|it| self.applies(it))))
    }

    pub(crate) fn can_be_module(&self, symbol: &Symbol) -> bool {
        symbol.kind == Type::Tristate && self.model.modules.is_some_and(|id| self.value(id).is_on())
    }

    /// Turns `m` into `y` for a symbol that cannot be a module.
    pub(crate) fn rounded_up(&self, symbol: &Symbol, value: Value) -> Value {
        match value.tristate == Tristate::Module && !self.can_be_module(symbol) {
            true => Value { tristate: Tristate::Yes, ..value },
            false => value,
        }
    }

    /// The lower bound that one `select` or `imply` sets.
    pub(crate) fn bound(&self, (by, property): &(SymbolId, Property)) -> Value {
        // A forced option selects as if its dependencies were met.
        let applies = || match self.assignments.forced.contains_key(by) {
            true => self.of(&property.condition),
            false => self.applies(property),
        };
        all(std::iter::once(self.value(*by)).chain(std::iter::once_with(applies)))
    }

    /// Chooses between what the user wrote and the default. A user who asks for an option whose
    /// dependencies are unknown is taken to have met them.
    fn written_or(
        &self,
        id: SymbolId,
        accept: impl FnOnce(&Value, &Value) -> Value,
        default: impl FnOnce() -> Value,
    ) -> Value {
        let Some(written) = self.assignments.written(id) else { return default() };
        let mut visibility = self.visibility(id);
        if visibility.certainty == Certainty::Unknown {
            visibility = Value::from(Tristate::Yes).resting_on(Certainty::Assumed);
        }
        // If it is not visible, this is what the value would be.
        let highest = if visibility.is_on() { visibility.clone() } else { Tristate::Yes.into() };
        visibility.choose(|| accept(written, &highest), default)
    }

    pub(crate) fn logical_value(&self, id: SymbolId) -> Value {
        let symbol = self.model.symbol(id);
        // Nothing selects or implies a member of a choice.
        let is_free = |_: &_| symbol.choice.is_none();
        let default = || {
            let as_logical = |value: &Expr, applies: &Value| {
                let highest = if applies.is_on() { applies.clone() } else { Tristate::Yes.into() };
                self.rounded_up(symbol, self.of(value).and(&highest))
            };
            let default = self.first_default(symbol, as_logical, Value::default());
            let implied = any(symbol.implied_by.iter().filter(is_free).map(|it| self.bound(it)));
            implied
                .choose(|| default.or(&implied).and(&self.dependencies(symbol)), || default.clone())
        };
        let own = self.written_or(id, Value::and, default);
        let selected = symbol
            .selected_by
            .iter()
            .filter(is_free)
            .map(|it| self.rounded_up(symbol, self.bound(it)));
        self.rounded_up(symbol, any(std::iter::once(self.rounded_up(symbol, own)).chain(selected)))
    }

    /// The value of the first default that applies. Those that only may apply add their doubt.
    fn first_default(
        &self,
        symbol: &Symbol,
        value_of: impl Fn(&Expr, &Value) -> Value,
        mut result: Value,
    ) -> Value {
        let mut candidates = Vec::new();
        for (value, property) in &symbol.defaults {
            let applies = self.applies(property);
            match (applies.certainty, applies.is_on()) {
                (Certainty::Certain, false) => {}
                (Certainty::Certain, true) => {
                    result = value_of(value, &applies);
                    break;
                }
                _ => candidates.push((value_of(value, &applies), applies)),
            }
        }
        candidates
            .into_iter()
            .rfold(result, |later, (own, applies)| applies.choose(|| own, || later))
    }

    fn text_value(&self, id: SymbolId) -> Value {
        let symbol = self.model.symbol(id);
        let default = || {
            let blank = || Value::of_text(self.text_of(symbol.kind, &Value::default()));
            let without = match self.model.dialect {
                // BusyBox writes every option, even one whose dependencies are not met.
                Dialect::BusyBox => blank(),
                _ => self.visibility(id).choose(blank, Value::default),
            };
            self.first_default(symbol, |value, _| self.as_text(value), without)
        };
        let accept = |written: &Value, _: &Value| {
            let clamped = self.clamped(symbol, written.clone());
            // Only Linux moves a value into its range. The others fall back on the default.
            match clamped.is_same(written) || self.model.dialect == Dialect::Linux {
                true => clamped,
                false => default().resting_on(clamped.certainty),
            }
        };
        self.clamped(symbol, self.written_or(id, accept, default))
    }

    fn clamped(&self, symbol: &Symbol, value: Value) -> Value {
        let (radix, Some(text)) = (symbol.kind.radix(), value.text.clone()) else { return value };
        let mut certainty = Certainty::Certain;
        for (ends, property) in symbol.ranges.iter().filter(|_| radix != 0) {
            let applies = self.applies(property);
            certainty = certainty.max(applies.certainty);
            if !applies.is_on() {
                continue;
            }
            let [low, high] = ends.each_ref().map(|it| self.as_text(it));
            let of = |text: &str| number(text, radix).or(number(text, 0)).unwrap_or(0);
            let doubt = certainty.max(low.certainty).max(high.certainty);
            let end = match of(&text) {
                _ if doubt == Certainty::Unknown => return value.resting_on(Certainty::Assumed),
                own if own < of(low.as_str()) => low,
                own if own > of(high.as_str()) => high,
                _ => return value.resting_on(doubt),
            };
            let text = match (self.model.dialect, symbol.kind) {
                (Dialect::Linux, _) => end.as_str().to_owned(),
                (_, Type::Hex) => format!("{:#x}", of(end.as_str())),
                _ => of(end.as_str()).to_string(),
            };
            return Value::of_text(&text).resting_on(doubt.max(value.certainty));
        }
        value.resting_on(certainty.min(Certainty::Assumed))
    }
}

/// The minimum of the values. It reads no further than a certain `n`.
pub(crate) fn all(values: impl Iterator<Item = Value>) -> Value {
    let mut result = Value::from(Tristate::Yes);
    for value in values {
        result = result.and(&value);
        if !result.is_on() && result.certainty == Certainty::Certain {
            break;
        }
    }
    result
}

pub(crate) fn any(values: impl Iterator<Item = Value>) -> Value {
    all(values.map(|it| it.negated())).negated()
}
