//! Finds the config changes that would compile some code.

use std::rc::Rc;

use mortise_conditions::{Cond, Meaning, Solution, States, Value, is_satisfiable, solve};
use mortise_kconfig::{Assignments, Configuration, Model, SymbolId, Tristate};

use super::{Mode, Preprocessor, State};
use crate::config::resolve::{macro_name, setting_of};
use crate::config::{Overrides, Setting};
use crate::index::{FileId, GuardId};

/// A change can pull in other headers, so each solution is checked and refined up to this many
/// times.
const MAX_ROUNDS: usize = 4;

fn overrides(model: &Model, changes: Vec<(SymbolId, mortise_kconfig::Value)>) -> Overrides {
    changes
        .into_iter()
        .map(|(id, value)| (macro_name(model, id), setting_of(model, id, &value)))
        .collect()
}

impl Preprocessor {
    /// Finds config changes under which this code is compiled. They are empty if it already is.
    /// In a tree with Kconfig, each is one that a user can make and that Kconfig keeps.
    pub fn enabling_changes(&self, file: FileId, guards: &[GuardId]) -> Option<Overrides> {
        let mut changes = Overrides::new();
        let mut changed: Option<Self> = None;
        for _ in 0..=MAX_ROUNDS {
            let current = changed.as_ref().unwrap_or(self);
            let state = current.state(file, guards);
            if state == State::Active {
                return Some(self.with_prompts_only(changes));
            }
            let more = current.next_changes(file, guards)?;
            if more.is_empty() {
                return state.is_live().then(|| self.with_prompts_only(changes));
            }
            changes.extend(more);
            let config = self.config.with_overrides(changes.clone()).resolved(&self.index);
            changed = Some(Self::new(self.index.clone(), config));
        }
        None
    }

    /// Sets of changes that together compile all of these places, each with the indexes of its
    /// places. Those that nothing was found to compile are in no set.
    pub fn covering_changes(&self, places: &[(FileId, GuardId)]) -> Vec<(Overrides, Vec<usize>)> {
        let with = |changes: &Overrides| {
            Self::new(
                self.index.clone(),
                self.config.with_overrides(changes.clone()).resolved(&self.index),
            )
        };
        let mut sets: Vec<(Overrides, Vec<usize>)> = Vec::new();
        for (at, &(file, guard)) in places.iter().enumerate() {
            let extended = |(changes, covered): &(Overrides, Vec<usize>)| {
                let mut changes = changes.clone();
                changes.extend(with(&changes).enabling_changes(file, &[guard])?);
                let after = with(&changes);
                covered
                    .iter()
                    .all(|&it| after.state(places[it].0, &[places[it].1]).is_live())
                    .then_some(changes)
            };
            match sets.iter().enumerate().find_map(|(index, set)| Some((index, extended(set)?))) {
                Some((index, changes)) => {
                    sets[index].0 = changes;
                    sets[index].1.push(at);
                }
                None => sets.extend(self.enabling_changes(file, &[guard]).map(|it| (it, vec![at]))),
            }
        }
        sets
    }

    /// Like [`Preprocessor::enabling_changes`], for a condition on options alone.
    pub fn changes_for_options(&self, goal: &Cond) -> Option<Overrides> {
        let declared = self.config.configuration(&self.index).filter(|it| {
            goal.requirements().iter().all(|(name, _)| it.model.find_macro(name).is_some())
        });
        match declared {
            Some(kconfig) => Some(overrides(&kconfig.model, kconfig.changes_for(goal, &|_| true)?)),
            None => {
                let each = goal
                    .requirements()
                    .into_iter()
                    .map(|(name, _)| (name, Setting::Text("1".into())));
                Some(self.with_prompts_only(each.collect()))
            }
        }
    }

    fn next_changes(&self, file: FileId, guards: &[GuardId]) -> Option<Overrides> {
        let needs = self.needs_to_be_compiled(file, guards);
        let Some(kconfig) = self.config.configuration(&self.index) else {
            return self.solved(file, guards, &needs, &|_| false);
        };
        let is_kconfigs = |name: &str| {
            kconfig.model.find_macro(name).is_some()
                || (name.starts_with("CONFIG_") && !kconfig.assignments.has_other_options)
        };
        let holds = |leaf: &Cond| !self.resolve_options(leaf, Mode::Configured).is_false();
        let may_hold = |leaf: &Cond| {
            let mut is_fixed = true;
            leaf.each_name(&mut |name| is_fixed &= is_kconfigs(name));
            !is_fixed || holds(leaf)
        };
        let changes = kconfig
            .changes_for(&needs, &holds)
            .or_else(|| kconfig.changes_for(&needs, &may_hold))?;
        match changes.is_empty() {
            true => self.solved(file, guards, &needs, &is_kconfigs),
            false => Some(overrides(&kconfig.model, changes)),
        }
    }

    /// Solves for the names that are not `is_fixed`, as if each could be set by itself.
    fn solved(
        &self,
        file: FileId,
        guards: &[GuardId],
        needs: &Cond,
        is_fixed: &dyn Fn(&str) -> bool,
    ) -> Option<Overrides> {
        let unset = || self.config.is_closed().then_some(Value::Off);
        let value_of = |name: &str| match self.config.is_hidden(name) {
            // The solver would offer the text as a name to set. Each solution is checked anyway.
            true => Some(Value::Text("0".into())),
            false => self.config.setting(name).map(|setting| setting.value()).or_else(unset),
        };
        // `is_off` picks further names that are not to be set.
        let changes_for = |needs: &Cond,
                           is_off: &dyn Fn(&str) -> bool,
                           value_of: &dyn Fn(&str) -> Option<Value>| {
            let open = needs.resolve(&mut |name: &str| {
                let meaning = match self.config.setting(name) {
                    setting if is_fixed(name) => {
                        setting.map_or(Meaning::Undefined, |it| it.meaning())
                    }
                    _ if is_off(name) => Meaning::Undefined,
                    _ => Meaning::Free,
                };
                vec![(Cond::True, meaning)]
            });
            match solve(&open, value_of) {
                Solution::Changes(changes) => Some(changes),
                Solution::Impossible | Solution::Undecided => None,
            }
        };
        // Setting the option that a macro is derived from is better than setting the macro.
        let is_derived = |name: &str| {
            !name.starts_with("CONFIG_")
                && self.config.setting(name).is_none()
                && self.is_macro_name(name)
        };
        // Failing both, an override can stand in for a header's `#define`.
        let of_macro = |name: &str| value_of(name).filter(|_| !self.is_macro_name(name));
        let changes = changes_for(needs, &is_derived, &value_of)
            .or_else(|| changes_for(needs, &|_| false, &value_of))
            .or_else(|| changes_for(&self.condition(file, guards), &|_| false, &of_macro))?;
        Some(changes.into_iter().map(|(name, value)| (name, value.into())).collect())
    }

    /// With no file for Kconfig to start from, this starts from a config that has nothing on. It
    /// adds what the changes depend on, and replaces those that have no prompt.
    fn with_prompts_only(&self, mut changes: Overrides) -> Overrides {
        let is_needed = !changes.is_empty() && self.config.configuration(&self.index).is_none();
        let Some((_, model)) = is_needed.then(|| self.config.model(&self.index)).flatten() else {
            return changes;
        };
        let mut assignments = Assignments::default();
        assignments.has_other_options = model.lacks_files;
        model
            .options()
            .filter(|&id| model.kind(id).is_logical())
            .for_each(|id| assignments.write(id, Tristate::No.into()));
        model.find("X86").into_iter().for_each(|id| assignments.write(id, Tristate::Yes.into()));
        let is_on = |(name, setting): &(&String, &Setting)| {
            **setting != Setting::Off
                && model.find_macro(name).is_some_and(|id| model.kind(id).is_logical())
        };
        let goal = Cond::all(
            changes.iter().filter(is_on).map(|(name, _)| Cond::is(name.as_str(), States::ENABLED)),
        );
        if let Some(found) =
            Configuration::new(Rc::clone(&model), assignments).changes_for(&goal, &|_| true)
        {
            changes.retain(|name, _| model.find_macro(name).is_none_or(|id| model.has_prompt(id)));
            overrides(&model, found)
                .into_iter()
                .for_each(|(name, it)| _ = changes.entry(name).or_insert(it));
        }
        changes
    }

    /// False only if no config of this tree satisfies the condition. It may contradict itself, or
    /// need two architectures, two members of a choice, or an option without its dependencies.
    pub fn is_possible(&self, condition: &Cond) -> bool {
        if matches!(condition, Cond::True | Cond::False) || !is_satisfiable(condition) {
            return condition.is_true();
        }
        let by_kconfig = self
            .config
            .model(&self.index)
            .map_or(Cond::True, |(_, it)| it.constraints_on(condition));
        let whole = condition.clone().and(by_kconfig);
        let (build, mut named) = (self.index.build(), Vec::new());
        let mut architectures = Vec::new();
        for (_, holds) in build.tops.iter().flat_map(|it| &it.exclusive) {
            holds.each_name(&mut |name| architectures.push(name.to_owned()));
        }
        whole.each_name(&mut |name| {
            let is_on = Cond::is(name, States::ENABLED).or(Cond::is(name, States::DEFINED));
            if architectures.iter().any(|it| it == name) && !named.contains(&is_on) {
                named.push(is_on);
            }
        });
        let pairs =
            named.iter().enumerate().flat_map(|(at, a)| named[..at].iter().map(move |b| (a, b)));
        is_satisfiable(
            &whole.and(Cond::all(pairs.map(|(a, b)| a.clone().and(b.clone()).negated()))),
        )
    }
}
