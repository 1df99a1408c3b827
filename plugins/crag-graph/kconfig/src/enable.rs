//! Finds a few assignments that Kconfig accepts, and under which a condition holds.
//!
//! The search works backwards from the goal, and takes the cheapest way to each subgoal. That
//! ignores how the changes affect each other, so each plan is checked by evaluating it.

use std::collections::{BTreeMap, VecDeque};

use mortise_conditions::Cond;
use rustc_hash::FxHashMap;

use crate::assignments::Assignments;
use crate::evaluate::Configuration;
use crate::model::{Expr, Property, Relation, SymbolId, Type};
use crate::value::{Tristate, Value, number};

const MAX_DEPTH: usize = 24;
/// How often a plan is extended, when its own side effects leave the goal unmet.
const MAX_ROUNDS: usize = 6;
/// How many plans are tried, each without an option that an earlier one used.
const MAX_ATTEMPTS: usize = 24;
/// A way through an option's own prompt is preferred, unless it takes more changes than this.
const MAX_DIRECT_CHANGES: usize = 3;

type Plan = BTreeMap<SymbolId, Value>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Want {
    AtLeast(Tristate),
    AtMost(Tristate),
}

const ON: Want = Want::AtLeast(Tristate::Module);
const OFF: Want = Want::AtMost(Tristate::No);

impl Want {
    fn accepts(self, value: Tristate) -> bool {
        match self {
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::AtLeast(least) => Self::AtMost(least.negated()),
            Self::AtMost(most) => Self::AtLeast(most.negated()),
        }
    }
}

impl Configuration {
    /// Values for options with prompts, such that `make olddefconfig` keeps them and `condition`
    /// then holds. `other` decides the leaves that are not about options.
    pub fn changes_for(
        &self,
        condition: &Cond,
        other: &dyn Fn(&Cond) -> bool,
    ) -> Option<Vec<(SymbolId, Value)>> {
        let (goal, saved) = (self.model.goal(condition, other), self.saved());
        let apply = |plan: &Plan| {
            let mut assignments = saved.clone();
            plan.iter().for_each(|(&id, value)| assignments.write(id, value.clone()));
            Configuration::new(self.model.clone(), assignments)
        };
        let works = |plan: &Plan, result: &Configuration| {
            result.of(&goal).is_on() && plan.iter().all(|(&id, it)| result.value(id).is_same(it))
        };
        let start = apply(&Plan::new());
        // The second attempt meets one part of the goal at a time, since that may meet others too.
        let mut attempts = VecDeque::from([(Vec::new(), false), (Vec::new(), true)]);
        let parts =
            if let Expr::And(parts) = &goal { &parts[..] } else { std::slice::from_ref(&goal) };
        for _ in 0..MAX_ATTEMPTS {
            let ((banned, is_stepwise), mut plan, mut result) =
                (attempts.pop_front()?, Plan::new(), None);
            for _ in 0..MAX_ROUNDS {
                let now = result.as_ref().unwrap_or(&start);
                let fixed = banned.iter().chain(plan.keys()).copied().collect();
                let mut planner = Planner { now, fixed, known: FxHashMap::default(), depth: 0 };
                let unmet = parts.iter().rfind(|it| is_stepwise && !now.of(it).is_on());
                let Some(more) =
                    planner.expression(unmet.unwrap_or(&goal), ON).filter(|it| !it.is_empty())
                else {
                    break;
                };
                plan.extend(more);
                result = Some(apply(&plan));
            }
            let result = result.as_ref().unwrap_or(&start);
            let tried: Vec<SymbolId> = plan.keys().copied().collect();
            // A later change may have turned a `y` into `m`, or the reverse.
            for (&id, value) in
                plan.iter_mut().filter(|(id, it)| it.is_on() && result.value(**id).is_on())
            {
                *value = result.value(id).tristate.into();
            }
            if works(&plan, result) {
                for id in tried {
                    let mut shorter = plan.clone();
                    shorter.remove(&id);
                    if !shorter.is_empty() && works(&shorter, &apply(&shorter)) {
                        plan = shorter;
                    }
                }
                return Some(plan.into_iter().collect());
            }
            attempts.extend(tried.iter().map(|&id| ([&banned[..], &[id]].concat(), is_stepwise)));
        }
        None
    }

    /// The assignments that reading this configuration back from a `.config` would give.
    pub fn saved(&self) -> Assignments {
        let mut saved = Assignments::default();
        saved.recorded = self.assignments.recorded.clone();
        saved.has_other_options = self.assignments.has_other_options;
        let undeclared = self
            .assignments
            .written_options()
            .into_iter()
            .filter(|&id| self.model.kind(id) == Type::Undeclared);
        // A hidden option is saved too if it has a value or is implied, and that counts once it shows.
        let is_saved = |&id: &SymbolId| {
            let (value, implied_by) = (self.value(id), &self.model.symbol(id).implied_by);
            let has_value = || {
                value.is_on()
                    || value.text.is_some()
                    || implied_by.iter().any(|it| self.bound(it).is_on())
            };
            self.model.has_prompt(id) && (has_value() || self.visibility(id).is_on())
        };
        for id in self.model.options().filter(is_saved).chain(undeclared) {
            saved.write(id, Value { certainty: Default::default(), ..self.value(id) });
        }
        saved
    }
}

struct Planner<'a> {
    now: &'a Configuration,
    /// The options that this plan may not set.
    fixed: Vec<SymbolId>,
    known: FxHashMap<(SymbolId, Want), Option<Plan>>,
    depth: usize,
}

/// Joins plans, unless one is missing or two disagree.
fn joined(plans: impl IntoIterator<Item = Option<Plan>>) -> Option<Plan> {
    let mut whole = Plan::new();
    for plan in plans {
        for (id, value) in plan? {
            let known = whole.entry(id).or_insert_with(|| value.clone());
            if known.is_on() && value.is_on() {
                known.tristate = known.tristate.max(value.tristate);
            } else if !known.is_same(&value) {
                return None;
            }
        }
    }
    Some(whole)
}

/// The first of the shortest plans. It stops looking at one with a single change.
fn cheapest(plans: impl IntoIterator<Item = Option<Plan>>) -> Option<Plan> {
    let mut best: Option<Plan> = None;
    for plan in plans.into_iter().flatten() {
        if best.as_ref().is_none_or(|best| plan.len() < best.len()) {
            best = Some(plan);
        }
        if best.as_ref().is_some_and(|best| best.len() <= 1) {
            break;
        }
    }
    best
}

impl Planner<'_> {
    fn expression(&mut self, expression: &Expr, want: Want) -> Option<Plan> {
        if want.accepts(self.now.of(expression).tristate) {
            return Some(Plan::new());
        }
        let wants_on = matches!(want, Want::AtLeast(_));
        match expression {
            Expr::Constant(_) => None,
            Expr::Symbol(id) => self.symbol(*id, want),
            Expr::IsSet(id) => {
                let ways = &self.now.model.symbol(*id).definitions;
                let plans =
                    ways.iter().map(|it| self.property(it, if wants_on { ON } else { OFF }));
                if wants_on { cheapest(plans) } else { joined(plans) }
            }
            Expr::Not(inner) => self.expression(inner, want.negated()),
            Expr::And(parts) | Expr::Or(parts) => {
                let plans = parts.iter().map(|it| self.expression(it, want));
                let needs_all = wants_on == matches!(expression, Expr::And(_));
                if needs_all { joined(plans) } else { cheapest(plans) }
            }
            Expr::Compare(relation, sides) => self.comparison(*relation, sides, wants_on),
        }
    }

    fn conjunction(&mut self, conditions: &[&Expr], want: Want) -> Option<Plan> {
        // The innermost condition turns the least else off.
        let plans = conditions.iter().rev().map(|it| self.expression(it, want));
        if matches!(want, Want::AtLeast(_)) { joined(plans) } else { cheapest(plans) }
    }

    fn property(&mut self, property: &Property, want: Want) -> Option<Plan> {
        if want.accepts(self.now.applies(property).tristate) {
            return Some(Plan::new());
        }
        self.conjunction(&self.now.model.conditions_of(property), want)
    }

    fn comparison(&mut self, relation: Relation, sides: &[Expr; 2], holds: bool) -> Option<Plan> {
        let [left, right] = sides.each_ref().map(|it| self.now.of(it));
        let (lefts, rights) =
            (self.candidates(&sides[0], &right), self.candidates(&sides[1], &left));
        let now = self.now;
        let pairs = lefts.iter().flat_map(|a| rights.iter().map(move |b| [a, b]));
        let pairs = pairs.filter(|&pair| now.compare(relation, sides, pair) == holds);
        cheapest(
            pairs.map(|[a, b]| joined([self.exactly(&sides[0], a), self.exactly(&sides[1], b)])),
        )
    }

    /// The values worth trying for one side of a comparison with `other`.
    fn candidates(&self, side: &Expr, other: &Value) -> Vec<Value> {
        let mut values = vec![self.now.of(side)];
        let Expr::Symbol(id) = side else { return values };
        let symbol = self.now.model.symbol(*id);
        if symbol.kind.is_logical() {
            values.extend(Tristate::ALL.into_iter().rev().map(Value::from));
        } else if symbol.kind != Type::Undeclared {
            values.push(Value::of_text(other.as_str()));
            let near = number(other.as_str(), 0).into_iter().flat_map(|it| [it + 1, it - 1]);
            values.extend(near.map(|it| match symbol.kind {
                Type::Hex => Value::of_text(&format!("{it:#x}")),
                _ => Value::of_text(&it.to_string()),
            }));
            values.extend(symbol.defaults.iter().take(8).map(|(it, _)| self.now.as_text(it)));
        }
        values
    }

    fn exactly(&mut self, side: &Expr, value: &Value) -> Option<Plan> {
        let &Expr::Symbol(id) = side else { return Some(Plan::new()) };
        let (now, symbol) = (self.now, self.now.model.symbol(id));
        if now.value(id).is_same(value) {
            return Some(Plan::new());
        }
        if symbol.kind.is_logical() {
            let is_module = value.tristate == Tristate::Module;
            if is_module && !now.can_be_module(symbol) {
                return None;
            }
            let wants = [Want::AtLeast(value.tristate), Want::AtMost(value.tristate)];
            let mut plan = joined(wants.map(|want| self.expression(side, want)))?;
            plan.entry(id).and_modify(|own| *own = value.clone());
            return Some(plan);
        }
        self.nested(|this| {
            // A string such as a board's name has its default where the rest of that board is on.
            let fitting = symbol.defaults.iter().filter(|(it, _)| now.as_text(it).is_same(value));
            let has_say = now.assignments.written(id).is_none() || !now.visibility(id).is_on();
            let by_default =
                cheapest(fitting.filter(|_| has_say).map(|(_, it)| this.property(it, ON)));
            by_default.filter(|it| !it.is_empty()).or_else(|| this.assignment(id, value.clone()))
        })
    }

    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Option<Plan>) -> Option<Plan> {
        self.depth += 1;
        let plan = if self.depth > MAX_DEPTH { None } else { work(self) };
        self.depth -= 1;
        plan
    }

    fn symbol(&mut self, id: SymbolId, want: Want) -> Option<Plan> {
        if let Some(known) = self.known.get(&(id, want)) {
            return known.clone();
        }
        // This placeholder ends the recursion if options need each other.
        self.known.insert((id, want), None);
        let symbol = self.now.model.symbol(id);
        let plan = self.nested(|this| match want {
            _ if symbol.is_choice => this.prompt(id, want),
            _ if !symbol.kind.is_logical() || this.now.took_record(id) => None,
            Want::AtLeast(_) if !this.now.can_be_module(symbol) => this.raise(id, Tristate::Module),
            Want::AtLeast(least) => this.raise(id, least),
            Want::AtMost(_) if !this.now.can_be_module(symbol) => this.lower(id, Tristate::No),
            Want::AtMost(most) => this.lower(id, most),
        });
        self.known.insert((id, want), plan.clone());
        plan
    }

    fn prompt(&mut self, id: SymbolId, want: Want) -> Option<Plan> {
        let model = &self.now.model;
        let prompts = model.symbol(id).prompts.iter();
        cheapest(prompts.map(|it| self.conjunction(&model.conditions_of_prompt(it), want)))
    }

    /// Makes the prompt visible, and answers it.
    fn assignment(&mut self, id: SymbolId, value: Value) -> Option<Plan> {
        if self.fixed.contains(&id) || self.now.took_record(id) {
            return None;
        }
        let needs_yes =
            value.tristate == Tristate::Yes && self.now.can_be_module(self.now.model.symbol(id));
        let visible = self.prompt(id, if needs_yes { Want::AtLeast(Tristate::Yes) } else { ON });
        joined([visible, Some([(id, value)].into())])
    }

    /// For an option that cannot be a module, `least` is `m`, since Kconfig rounds that up.
    fn raise(&mut self, id: SymbolId, least: Tristate) -> Option<Plan> {
        let (symbol, want) = (self.now.model.symbol(id), Want::AtLeast(least));
        let as_module = least == Tristate::Module && self.now.can_be_module(symbol);
        let values = [Some(Tristate::Yes), as_module.then_some(Tristate::Module)];
        let direct =
            cheapest(values.into_iter().flatten().map(|it| self.assignment(id, it.into())));
        let is_short = direct.as_ref().is_some_and(|it| it.len() <= MAX_DIRECT_CHANGES);
        if is_short || symbol.choice.is_some() {
            return direct;
        }
        let has_say = !self.now.visibility(id).is_on();
        let by_default = cheapest(symbol.defaults.iter().filter(|_| has_say).map(|(value, it)| {
            joined([self.expression(value, want), self.property(it, want)])
                .filter(|it| !it.is_empty())
        }));
        // A selector would force the option on even with its own dependencies unmet.
        let allowed = cheapest(symbol.definitions.iter().map(|it| self.property(it, want)));
        let reverse = symbol.selected_by.iter().chain(symbol.implied_by.iter().filter(|_| has_say));
        let by_selector = cheapest(reverse.map(|(by, it)| {
            let selects =
                joined([self.expression(&Expr::Symbol(*by), want), self.property(it, want)]);
            joined([selects, allowed.clone().or(Some(Plan::new()))]).filter(|it| !it.is_empty())
        }));
        cheapest([direct, by_default, by_selector])
    }

    fn lower(&mut self, id: SymbolId, most: Tristate) -> Option<Plan> {
        let (now, symbol, want) = (self.now, self.now.model.symbol(id), Want::AtMost(most));
        if let Some(choice) = symbol.choice.filter(|_| now.visibility(id).is_on()) {
            let others = now.model.symbol(choice).members.iter().filter(|&&it| it != id);
            return cheapest(others.map(|&it| self.assignment(it, Tristate::Yes.into())));
        }
        let is_visible = now.visibility(id).is_on();
        let reverse =
            symbol.selected_by.iter().chain(symbol.implied_by.iter().filter(|_| !is_visible));
        let unselected =
            joined(reverse.filter(|it| !want.accepts(now.bound(it).tristate)).map(|(by, it)| {
                cheapest([self.expression(&Expr::Symbol(*by), want), self.property(it, want)])
            }));
        let default = symbol.defaults.iter().find(|(_, it)| now.applies(it).is_on());
        let own = match default {
            _ if is_visible => self.assignment(id, most.into()),
            Some((value, it)) => cheapest([
                self.expression(value, want),
                self.property(it, want),
                self.assignment(id, most.into()),
            ]),
            None => Some(Plan::new()),
        };
        joined([unselected, own])
    }
}
