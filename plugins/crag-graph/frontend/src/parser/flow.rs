//! Tracks the condition under which control reaches each point of a function.

use std::ops::Range;

use mortise_conditions::Cond;
use mortise_cpp::Symbol;
use rustc_hash::FxHashMap;

use super::Parser;
use super::operand::{Operand, Truth, Value};

/// A longer condition is weakened to `True`, which can only keep a call that is dead.
const MAX_TERMS: usize = 12;

/// A label's name, and the index of the `__label__` that makes it local, or 0.
type Label = (Symbol, usize);

#[derive(Default)]
pub struct Flow {
    /// The condition of the jumps to each label.
    jumps: FxHashMap<Label, Cond>,
    /// The condition with which each label was passed.
    passed: FxHashMap<Label, Cond>,
    pub local_labels: Vec<Label>,
    /// Whether a jump went back to a label that had seemed harder to reach.
    pub needs_another_pass: bool,
    /// For each loop and `switch` around the current token, the condition of its `break`s.
    pub breaks: Vec<Cond>,
    pub continues: Vec<Cond>,
    pub switches: Vec<Switch>,
}

pub struct Switch {
    pub reach: Cond,
    /// The controlling value, if it is a constant.
    pub value: Option<i64>,
    /// The condition under which even a constant may choose any case.
    pub otherwise: Cond,
    /// Whether some case has the constant's value.
    pub is_matched: bool,
    pub has_default: bool,
}

impl Switch {
    /// The condition for jumping to a case, given whether a constant would choose it.
    pub fn entry(&self, is_chosen: bool) -> Cond {
        if is_chosen { self.reach.clone() } else { and(&self.reach, &self.otherwise) }
    }
}

#[inline]
pub fn and(a: &Cond, b: &Cond) -> Cond {
    match (a, b) {
        (Cond::False, _) | (_, Cond::False) => Cond::False,
        (Cond::True, other) | (other, Cond::True) => other.clone(),
        _ if size(a) + size(b) > MAX_TERMS => a.clone(),
        _ => a.clone().and(b.clone()),
    }
}

#[inline]
pub fn or(a: &Cond, b: &Cond) -> Cond {
    match (a, b) {
        (Cond::True, _) | (_, Cond::True) => Cond::True,
        (Cond::False, other) | (other, Cond::False) => other.clone(),
        _ if a == b => a.clone(),
        _ => Some(a.clone().or(b.clone())).filter(|it| size(it) <= MAX_TERMS).unwrap_or(Cond::True),
    }
}

fn size(cond: &Cond) -> usize {
    let mut leaves = 0;
    cond.each_leaf(&mut |_| leaves += 1);
    leaves
}

impl Flow {
    fn label(&self, name: Symbol) -> Label {
        self.local_labels.iter().rfind(|(local, _)| *local == name).copied().unwrap_or((name, 0))
    }

    /// Prepares for another pass over the same function. The jumps are kept.
    pub fn restart(&mut self) {
        *self = Self { jumps: std::mem::take(&mut self.jumps), ..Self::default() };
    }
}

impl Parser<'_> {
    pub fn jump_to(&mut self, name: Symbol) {
        let label = self.flow.label(name);
        let is_new = self.flow.passed.get(&label).is_some_and(|passed| !self.reach.implies(passed));
        self.flow.needs_another_pass |= is_new;
        // Weakening a backward jump at once makes the passes end soon.
        let reach = if is_new { &Cond::True } else { &self.reach };
        let jumps = self.flow.jumps.entry(label).or_insert(Cond::False);
        *jumps = or(jumps, reach);
    }

    pub fn pass_label(&mut self, name: Symbol) {
        let label = self.flow.label(name);
        self.reach = or(&self.reach, self.flow.jumps.get(&label).unwrap_or(&Cond::False));
        self.flow.passed.insert(label, self.reach.clone());
    }

    /// Control does not get past these tokens, if they exist.
    pub fn stop(&mut self, tokens: Range<usize>) {
        self.reach = and(&self.reach, &self.exist(tokens).negated());
    }

    /// The truth of an operand that started at `start`. A constant holds only as long as the macros
    /// and the branches that gave its tokens do.
    pub fn truth(&self, operand: &Operand, start: usize) -> Truth {
        let truth = match (&operand.truth, operand.value) {
            (Some(truth), _) => (**truth).clone(),
            (None, Value::Variable | Value::Constant) => return Truth::of(None),
            (None, value) => Truth::of(value.truth()),
        };
        match self.exist(start..self.at).negated() {
            Cond::False => truth,
            otherwise => {
                Truth { holds: or(&truth.holds, &otherwise), fails: or(&truth.fails, &otherwise) }
            }
        }
    }

    /// Parses code that runs only if `cond` holds. Returns the condition at its end too.
    pub fn under<T>(&mut self, cond: &Cond, parse: impl FnOnce(&mut Self) -> T) -> (T, Cond) {
        let inner = and(&self.reach, cond);
        let outer = std::mem::replace(&mut self.reach, inner);
        let result = parse(self);
        (result, std::mem::replace(&mut self.reach, outer))
    }

    /// The condition after two branches. If neither stopped control, it is what it was before.
    pub fn join(&mut self, truth: &Truth, ends: [Cond; 2]) {
        let is_unchanged =
            ends[0] == and(&self.reach, &truth.holds) && ends[1] == and(&self.reach, &truth.fails);
        if !is_unchanged {
            self.reach = or(&ends[0], &ends[1]);
        }
    }
}
