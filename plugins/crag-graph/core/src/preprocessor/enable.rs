//! Finds the config changes that would compile some code.

use mortise_conditions::{Cond, Meaning, Solution, Value, solve};

use super::{Preprocessor, State};
use crate::config::Overrides;
use crate::index::{FileId, GuardId};

/// A change can pull in other headers, so each solution is checked and refined up to this many
/// times.
const MAX_ROUNDS: usize = 3;

impl Preprocessor {
    /// Finds config changes under which this code is compiled. They are empty if it already is.
    pub fn enabling_changes(&self, file: FileId, guards: &[GuardId]) -> Option<Overrides> {
        let mut changes = Overrides::new();
        let mut changed: Option<Self> = None;
        for _ in 0..=MAX_ROUNDS {
            let current = changed.as_ref().unwrap_or(self);
            let state = current.state(file, guards);
            if state == State::Active {
                return Some(changes);
            }
            let unset = || current.config.is_closed().then_some(Value::Off);
            let value_of = |name: &str| match current.config.is_hidden(name) {
                // The solver would offer the text as a name to set. Each solution is checked
                // anyway.
                true => Some(Value::Text("0".into())),
                false => current.config.setting(name).map(|setting| setting.value()).or_else(unset),
            };
            let needs = current.needs_to_be_compiled(file, guards);
            // Setting the option that a macro is derived from is better than setting the macro.
            let by_options = needs.resolve(&mut |name: &str| {
                let is_derived = !name.starts_with("CONFIG_")
                    && current.config.setting(name).is_none()
                    && current.is_macro_name(name);
                vec![(Cond::True, if is_derived { Meaning::Undefined } else { Meaning::Free })]
            });
            // Failing both, an override can stand in for a header's `#define`.
            let of_macro = |name: &str| value_of(name).filter(|_| !current.is_macro_name(name));
            let changes_for = |needs: &Cond, value_of: &dyn Fn(&str) -> Option<Value>| match solve(
                needs, value_of,
            ) {
                Solution::Changes(changes) => Some(changes),
                Solution::Impossible | Solution::Undecided => None,
            };
            let more = changes_for(&by_options, &value_of)
                .or_else(|| changes_for(&needs, &value_of))
                .or_else(|| changes_for(&current.condition(file, guards), &of_macro))?;
            if more.is_empty() {
                return state.is_live().then_some(changes);
            }
            changes.extend(more.into_iter().map(|(name, value)| (name, value.into())));
            changed =
                Some(Self::new(self.index.clone(), self.config.with_overrides(changes.clone())));
        }
        None
    }
}
