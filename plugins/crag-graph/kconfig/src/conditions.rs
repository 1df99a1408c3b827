//! Translates between Kconfig's expressions and the conditions of C code and makefiles.

use mortise_conditions::{Cond, States};
use rustc_hash::FxHashSet;

use crate::expressions::RELATIONS;
use crate::model::{Expr, Model, Property, Relation, SymbolId, Type};
use crate::value::{Certainty, Tristate};

/// The constraints on a condition take in at most this many options.
const MAX_CONSTRAINED: usize = 48;
/// An option that more others select is taken to be possible whatever it depends on.
const MAX_SELECTORS: usize = 4;

impl Model {
    /// Finds an option by the name of its macro.
    pub fn find_macro(&self, name: &str) -> Option<SymbolId> {
        self.find(name.strip_prefix("CONFIG_")?)
    }

    /// Translates a condition. `other` decides each leaf that is not a plain test of an option.
    pub(crate) fn goal(&self, condition: &Cond, other: &dyn Fn(&Cond) -> bool) -> Expr {
        let each = |parts: &[Cond]| parts.iter().map(|it| self.goal(it, other)).collect();
        let translated = match condition {
            Cond::All(parts) => Some(Expr::And(each(parts))),
            Cond::Any(parts) => Some(Expr::Or(each(parts))),
            Cond::AtRunTime(inner)
                if matches!(**inner, Cond::Is(..) | Cond::All(_) | Cond::Any(_)) =>
            {
                Some(self.goal(inner, other))
            }
            Cond::Is(name, states) => self.in_states(name, *states),
            Cond::Test(text) => self.test(text),
            Cond::Not(inner) => match &**inner {
                Cond::Test(text) => self.test(text).map(|it| Expr::Not(it.into())),
                _ => None,
            },
            _ => None,
        };
        translated.unwrap_or_else(|| Expr::Constant(Tristate::from(other(condition)).into()))
    }

    fn in_states(&self, name: &str, states: States) -> Option<Expr> {
        let either = |holds: Expr, when: States, otherwise: States| {
            let cases = [(holds.clone(), when), (Expr::Not(holds.into()), otherwise)];
            let allowed =
                cases.into_iter().filter(|(_, it)| states.intersection(*it) != States::NONE);
            Expr::Or(allowed.map(|(case, _)| case).collect())
        };
        let Some(id) = self.find_macro(name) else {
            let id = self.find_macro(name.strip_suffix("_MODULE")?)?;
            return Some(either(Expr::equals(id, Tristate::Module), States::ONE, States::OFF));
        };
        if !self.kind(id).is_logical() {
            return Some(either(Expr::IsSet(id), States::DEFINED, States::OFF));
        }
        let all =
            [States::ONE, States::MODULE, States::OFF].into_iter().zip(Tristate::ALL.iter().rev());
        let allowed = all.filter(|(state, _)| states.contains(*state));
        Some(Expr::Or(allowed.map(|(_, &value)| Expr::equals(id, value)).collect()))
    }

    /// Translates `CONFIG_A`, or a comparison of an option with a constant.
    fn test(&self, text: &str) -> Option<Expr> {
        let mut words = text.splitn(3, ' ');
        let id = self.find_macro(words.next()?)?;
        let (operator, constant) = (words.next().unwrap_or("!="), words.next().unwrap_or("0"));
        if self.kind(id).is_logical() {
            let is_on = Expr::equals(id, Tristate::Yes);
            return match (operator, constant) {
                ("!=" | ">", "0") | ("==", "1") => Some(is_on),
                ("==", "0") => Some(Expr::Not(is_on.into())),
                _ => None,
            };
        }
        let relation = RELATIONS.iter().find(|it| it.0 == operator.replace("==", "="))?.1;
        let constant = match constant.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(text) => text,
            None => crate::value::number(constant, 0).map(|_| constant)?,
        };
        let sides = [Expr::Symbol(id), Expr::constant(constant, Certainty::Certain)];
        Some(Expr::Compare(relation, sides.into()))
    }

    /// What Kconfig requires of the options in `condition`: each needs its dependencies or a
    /// selector, and a choice has one member. Every real config satisfies the result.
    pub fn constraints_on(&self, condition: &Cond) -> Cond {
        let mut options = Vec::new();
        condition.each_name(&mut |name| options.extend(self.find_macro(name)));
        let (mut seen, mut next, mut parts) = (FxHashSet::default(), 0, Vec::new());
        while let Some(&id) = options.get(next).filter(|_| seen.len() < MAX_CONSTRAINED) {
            next += 1;
            let symbol = self.symbol(id);
            if !symbol.kind.is_logical()
                || symbol.selected_by.len() > MAX_SELECTORS
                || !seen.insert(id)
            {
                continue;
            }
            let ways = symbol.definitions.iter().map(|it| self.needed_by(it));
            let needs = Cond::any(
                ways.chain(symbol.selected_by.iter().map(|it| self.is(it.0, States::ENABLED))),
            );
            needs.each_name(&mut |name| options.extend(self.find_macro(name)));
            parts.push(self.is(id, States::ENABLED).negated().or(needs));
            // Kconfig defines such a macro as 1, or not at all.
            parts.push(self.is(id, States::DEFINED).negated().or(self.is(id, States::ONE)));
            let is_rival = |other: &&SymbolId| {
                **other != id
                    && symbol.choice.is_some()
                    && self.symbol(**other).choice == symbol.choice
            };
            let both =
                |&other: &SymbolId| self.is(id, States::ONE).and(self.is(other, States::ONE));
            parts.extend(seen.iter().filter(is_rival).map(|other| both(other).negated()));
        }
        Cond::all(parts)
    }

    fn is(&self, id: SymbolId, states: States) -> Cond {
        Cond::is(format!("CONFIG_{}", self.name(id)), states)
    }

    fn needed_by(&self, property: &Property) -> Cond {
        Cond::all(self.conditions_of(property).into_iter().map(|it| self.necessary(it)))
    }

    /// A condition that holds whenever the expression is not `n`.
    fn necessary(&self, expression: &Expr) -> Cond {
        let option = |it: &Expr| match it {
            Expr::Symbol(id) if self.kind(*id).is_logical() && !self.symbol(*id).is_choice => {
                Some(*id)
            }
            _ => None,
        };
        let condition = match expression {
            Expr::And(parts) => Some(Cond::all(parts.iter().map(|it| self.necessary(it)))),
            Expr::Or(parts) => Some(Cond::any(parts.iter().map(|it| self.necessary(it)))),
            Expr::Not(inner) => option(inner).map(|id| match self.kind(id) {
                Type::Bool => self.is(id, States::ENABLED).negated(),
                _ => self.is(id, States::ONE).negated(),
            }),
            Expr::Compare(Relation::Equal, sides) => option(&sides[0])
                .filter(|&id| expression.requires(id))
                .map(|id| self.is(id, States::ENABLED)),
            other => option(other).map(|id| self.is(id, States::ENABLED)),
        };
        condition.unwrap_or(Cond::True)
    }

    /// The options that these turn on in every config, through `select`s without a condition.
    pub fn always_selected_by(&self, options: &[SymbolId]) -> Vec<SymbolId> {
        let mut found = FxHashSet::from_iter(options.iter().copied());
        // The order has each selector before what it selects.
        for &id in &self.order {
            let is_certain = |(by, select): &(SymbolId, Property)| {
                found.contains(by)
                    && matches!(&select.condition, Expr::And(parts) if parts.is_empty())
                    && self.symbol(*by).definitions.len() == 1
            };
            if self.kind(id).is_logical() && self.symbol(id).selected_by.iter().any(is_certain) {
                found.insert(id);
            }
        }
        found.into_iter().filter(|it| !options.contains(it)).collect()
    }
}
